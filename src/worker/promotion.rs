//! Deciding whether `default` moves to a new version.

use std::sync::Arc;

use super::{JobInputs, Workers, inputs::view};
use crate::{
    compute::Context,
    model::Model,
    problem::{Code, Result, Warning},
    prose::short,
    store::{Claim, ModelRef, OpenTable, Project, Promotion, Selector},
    train::{self, Comparison, Promote, Trained},
};

/// For `if_better`, compares both versions on rows that neither has seen, and says how that came out.
pub(super) async fn decide(
    workers: &Workers,
    Claim { project, lease, .. }: &Claim,
    inputs: &Arc<JobInputs>,
    trained: &Arc<Trained>,
    context: &Context,
) -> Result<(Promotion, Option<Warning>)> {
    if inputs.request.promote != Some(Promote::IfBetter) {
        return Ok((Promotion::Stated(inputs.request.promote == Some(Promote::Always)), None));
    }
    project.refresh().await?;
    let incumbent = match project.load_model(ModelRef::parse(inputs.model()), false).await {
        Err(problem) if problem.code == Code::NotFound => {
            return Ok((Promotion::Compared { incumbent: None, wins: true }, None));
        }
        incumbent => incumbent?,
    };
    let version = incumbent.version;
    let learnt_from = training_table(project, &incumbent.name, version).await?;
    let stay = |column: &str, reason: String| {
        let message = format!("`default` stayed at version {version}, since {reason}");
        let promotion = Promotion::Compared { incumbent: Some(version), wins: false };
        Ok((promotion, Some(Warning::new("not_promoted", message).in_column(column))))
    };
    if let Some(column) = added_leak(trained, &incumbent.model) {
        return stay(
            column,
            format!(
                "this one also uses `{column}`, which may give the target away. If it is known when \
             you predict, promote this version by hand."
            ),
        );
    }
    if inputs.request.features.is_none()
        && let Some(column) = added_input(&trained.model, &incumbent.model, learnt_from.as_deref())
        && project.is_scheduled(&lease.job).await?
    {
        return stay(
            column,
            format!(
                "this one needs the new column `{column}` and would refuse requests without it. \
             Promote it by hand once apps send that column."
            ),
        );
    }
    let (inputs, trained, context) = (inputs.clone(), trained.clone(), context.quiet());
    let compare = move || {
        let earlier = learnt_from.as_deref().map(view);
        let (wins, reason) = match train::compare(
            inputs.view(),
            &trained,
            &incumbent.model,
            earlier,
            &context,
        ) {
            Ok(Comparison { new, current, .. })
                if new == current && train::wins_a_tie(&trained.model, &incumbent.model) =>
            {
                (true, format!("It does as well as version {version}, and has later history."))
            }
            Ok(Comparison { rows, new, current }) => {
                // The digits must show which is the lower.
                let differ = |&digits: &usize| short(new, digits) != short(current, digits);
                let digits = (3..=17).find(differ).unwrap_or(3);
                let [own, other] = [new, current].map(|loss| short(loss, digits));
                let reason = format!(
                    "On {rows} rows that neither had seen, its loss is {own}, and version {version}'s is {other}."
                );
                (new < current, reason)
            }
            Err(problem) if problem.code == Code::Cancelled => return Err(problem),
            Err(problem) => {
                (false, format!("Version {version} could not be compared with it. {problem}"))
            }
        };
        let verdict = if wins {
            Warning::new("promoted", format!("`default` moved to this version. {reason}"))
        } else {
            Warning::new(
                "not_promoted",
                format!("`default` stayed at version {version}, not this one. {reason}"),
            )
        };
        Ok((Promotion::Compared { incumbent: Some(version), wins }, Some(verdict)))
    };
    workers.threads.run(compare).await
}

/// A suspected leak that the `current` version does without. It would win any comparison.
fn added_leak<'a>(new: &'a Trained, current: &Model) -> Option<&'a String> {
    let leaks = new.report.diagnosis.iter().filter(|finding| finding.code == "leak");
    let is_added = |name: &&String| !current.inputs.iter().any(|input| input.name == **name);
    leaks.flat_map(|finding| &finding.exclude).find(is_added)
}

/// An input of `new` that the `current` version's table did not have.
fn added_input<'a>(new: &'a Model, current: &Model, table: Option<&OpenTable>) -> Option<&'a str> {
    let was_there = |name: &str| {
        current.inputs.iter().any(|input| input.name == name)
            || table.is_some_and(|open| open.table.column(name).is_ok())
    };
    new.inputs.iter().map(|input| &*input.name).find(|name| !was_there(name))
}

/// The rows that a version was trained on, unless it was imported or they have been deleted.
async fn training_table(
    project: &Project,
    name: &str,
    version: u64,
) -> Result<Option<Arc<OpenTable>>> {
    let open = async {
        let reference = ModelRef { name, selector: Selector::Version(version) };
        match project.model_document(reference).await?.identity.dataset {
            Some(id) => project.open_table(&project.dataset_by_id(&id).await?).await.map(Some),
            None => Ok(None),
        }
    };
    open.await
        .or_else(|problem| if problem.code == Code::NotFound { Ok(None) } else { Err(problem) })
}
