//! The task `recommend`: from a log of who viewed, bought or rated what, to a model that lists items.

mod compare;
mod evaluate;
mod log;
mod review;
mod settings;

use std::sync::Arc;

use self::{log::Log, settings::JobSettings};
use super::{
    Assessment, Comparison, DescribedTable, Evidence, Inputs, Outline, ReadParts, Request, Scores,
    TaskJob, Trained,
};
use crate::{
    compute::Context,
    learn::recommend::{Holdout, choose},
    model::{AlgorithmName, Goal, Model, RecommendModel, Task},
    problem::{Problem, Result},
    table::{ColumnType, Description, Input},
};

/// The share of the time, and of the progress, that choosing the settings may take.
const SEARCH_SHARE: f64 = 0.7;

pub struct RecommendJob;

impl TaskJob for RecommendJob {
    fn task(&self) -> Task {
        Task::Recommend
    }

    fn own_fields(&self) -> &'static [&'static str] {
        &["user", "item", "time"]
    }

    fn shared_fields(&self) -> &'static [&'static str] {
        &["target", "weights", "types", "validation"]
    }

    fn algorithms(&self) -> &'static [AlgorithmName] {
        &[AlgorithmName::Factorisation, AlgorithmName::ItemSimilarity, AlgorithmName::Popular]
    }

    fn check(
        &self,
        request: &Request,
        dataset: &Description,
        validation: Option<&Description>,
        _: usize,
    ) -> Result<Outline> {
        let settings = JobSettings::new(request, dataset, validation)?;
        // A profile counts only so many values. With more, the rows will tell the rest.
        let least = [settings.user, settings.item].map(|ids| ids.distinct.unwrap_or(1000) as usize);
        Ok(settings.outline(least))
    }

    fn outline(&self, inputs: Inputs<'_>, _: usize) -> Result<Outline> {
        let settings = JobSettings::of(inputs)?;
        Ok(settings.outline(log::estimate_ids(&settings, inputs.dataset.table)?))
    }

    fn train(&self, inputs: Inputs<'_>, context: &Context) -> Result<Trained> {
        context.set_stage("preparing");
        let settings = JobSettings::of(inputs)?;
        let log = Log::read(&settings, inputs.dataset.table, context)?;
        let holdouts = match (inputs.validation, settings.held_share) {
            (Some(other), _) => vec![log.against(&settings, other.table, context)?],
            (None, Some(share)) => Holdout::of(&log.interactions, share, context),
            (None, None) => Vec::new(),
        };
        let (stage, share) = match settings.named {
            _ if holdouts.is_empty() => ("preparing", 0.0),
            Some(_) => ("validating", 0.5),
            None => ("searching", SEARCH_SHARE),
        };
        context.set_stage(stage);
        let search = context.part(0.0..share).within(share);
        let choice = choose(&log.interactions, &holdouts, settings.named.as_ref(), &search)?;
        let splits = Vec::from_iter(holdouts.into_iter().map(|holdout| holdout.split));
        context.set_stage("fitting");
        let (recommender, ending) =
            choice.plan.fit(&log.interactions, &context.part(share..0.97))?;
        context.set_stage("reporting");
        let report = review::report(&settings, &log, (&choice, &splits), ending);
        let own = RecommendModel {
            users: log.users,
            items: log.items,
            histories: log.interactions.histories,
            recommender,
            target: inputs.request.target.clone(),
            plan: Some(choice.plan),
        };
        let columns = [settings.user, settings.item]
            .map(|ids| Input { name: ids.name.clone(), kind: ColumnType::Text });
        let model = Model::of_task(
            columns.into(),
            &inputs.dataset.description.read_as,
            Goal::Recommend(Arc::new(own)),
        );
        Ok(Trained::new(model, report, Evidence::default()))
    }

    fn compare(
        &self,
        inputs: Inputs<'_>,
        trained: &Trained,
        current: &Model,
        _: Option<DescribedTable<'_>>,
        context: &Context,
    ) -> Result<Comparison> {
        compare::compare(inputs, [own_model(&trained.model)?, own_model(current)?], context)
    }

    fn evaluation_inputs(&self, model: &Model) -> Result<Vec<Input>> {
        let ratings =
            model.target().map(|name| Input { name: name.to_owned(), kind: ColumnType::Number });
        Ok(model.inputs.iter().cloned().chain(ratings).collect())
    }

    fn evaluate(
        &self,
        model: &Model,
        validated: Option<&Scores>,
        context: &Context,
        read: &mut ReadParts<'_>,
    ) -> Result<Assessment> {
        evaluate::evaluate((own_model(model)?, &model.inputs), validated, context, read)
    }
}

fn own_model(model: &Model) -> Result<&RecommendModel> {
    model.goal.recommender().ok_or_else(|| Problem::internal("The model does not recommend."))
}
