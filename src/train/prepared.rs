//! A job's rows, read and divided once for all its fits.

use ndarray::Array2;

use super::{
    examples::{Dataset, Examples, Truth},
    folds::{Fold, Splitter},
    plan::Plan,
    request::{Method, Request},
};
use crate::{
    compute::{Context, Rows},
    model::Goal,
    problem::{Problem, Result},
    table::Input,
};

/// All that a job is made from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub request: &'a Request,
    pub dataset: Dataset<'a>,
    /// The one that `request.validation` names.
    pub validation: Option<Dataset<'a>>,
}

pub struct PreparedJob<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) goal: Goal,
    pub(super) examples: Examples,
    /// The rows of a second dataset, which make the only fold.
    pub(super) validation: Option<Examples>,
    /// `None` when the job divides no rows.
    pub(super) splitter: Option<Splitter>,
    folds: Vec<Fold>,
}

impl<'a> PreparedJob<'a> {
    pub fn new(inputs: Inputs<'a>, context: &Context) -> Result<Self> {
        let Inputs { request, dataset, validation } = inputs;
        let plan =
            Plan::new(request, dataset.description, validation.map(|other| other.description))?;
        let (inputs, weights) = (&plan.columns.inputs[..], request.weights.as_deref());
        let mut examples =
            Examples::for_training(dataset.table, (inputs, plan.profiles()), weights, context)?;
        let goal = plan.rules.label(&mut examples, dataset)?;
        let read = |other: Dataset<'_>| {
            let target =
                plan.rules.target().map(|it| Input { name: it.name.clone(), kind: it.kind });
            let columns = Vec::from_iter(inputs.iter().cloned().chain(target));
            let (own, trained) = (&other.description.read_as, &dataset.description.read_as);
            let table = other.table.conformed(own, &columns, trained)?;
            Examples::for_scoring(&table, inputs, &goal, context)
        };
        let validation = validation.map(read).transpose().map_err(|problem| Problem {
            detail: format!("In the validation dataset: {problem}"),
            ..problem
        })?;
        let divides = matches!(plan.scheme.method, Method::Kfold | Method::Holdout)
            || request.learning_curve == Some(true)
            || plan.candidates.iter().any(|candidate| candidate.params.stops_early());
        let seed = request.seed.unwrap_or(0);
        let splitter = divides
            .then(|| Splitter::new(&plan.scheme, dataset.table, &examples, seed))
            .transpose()?;
        let folds = splitter
            .as_ref()
            .map_or_else(Vec::new, |splitter| splitter.folds(&plan.scheme, &examples));
        Ok(Self { plan, goal, examples, validation, splitter, folds })
    }

    pub(super) fn folds(&self) -> usize {
        self.folds.len() + usize::from(self.validation.is_some())
    }

    pub(super) fn training_rows(&self, fold: usize) -> Rows<'_> {
        self.folds.get(fold).map_or_else(|| self.examples.rows(), |fold| Rows::Picked(&fold.train))
    }

    /// A fold's held-out rows, and the examples that they are among.
    pub(super) fn held_out(&self, fold: usize) -> (&Examples, Rows<'_>) {
        match &self.validation {
            Some(examples) => (examples, examples.rows()),
            None => (&self.examples, Rows::Picked(&self.folds[fold].held)),
        }
    }

    /// The truth of every fold's held-out rows, one fold after another.
    pub(super) fn held_out_truth(&self) -> Truth {
        let mut all = Truth::default();
        for (examples, rows) in (0..self.folds()).map(|fold| self.held_out(fold)) {
            let Truth { targets, weights } = examples.truth(&rows);
            all.targets.extend(targets);
            all.weights.extend(weights);
        }
        all
    }

    /// The out-of-fold outputs of a model that knows only each fold's training targets.
    pub(super) fn held_out_baseline(&self) -> Array2<f64> {
        // Stratified folds have the same shares, and their slight differences would rank rows.
        let is_stratified = self.goal.classes().is_some() && self.plan.scheme.order_by.is_none();
        let mut outputs = Array2::zeros((0, self.goal.baseline().len()));
        for fold in 0..self.folds() {
            let constant = if is_stratified {
                self.goal.baseline().to_vec()
            } else {
                self.examples.baseline(&self.goal, &self.training_rows(fold))
            };
            for _ in 0..self.held_out(fold).1.len() {
                outputs.push_row(constant.as_slice().into()).expect("the widths agree");
            }
        }
        outputs
    }
}
