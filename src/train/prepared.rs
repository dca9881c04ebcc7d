//! A job's rows, read and divided once for all its fits.

use ndarray::{Array2, Axis};

use super::{
    examples::{DescribedTable, Examples, Truth},
    folds::{Fold, Repeats, Splitter, overlap},
    inspect::{RowFacts, Slip, find_slips},
    plan::Plan,
    request::{Method, Request},
};
use crate::{
    compute::{Context, Rows},
    model::Goal,
    problem::{Problem, Result, Warning},
    table::{ColumnType, Input},
};

/// `auto` sets slips aside if they are at most this share of the rows, or of their class's.
const MOST_SET_ASIDE: f64 = 0.04;
/// With fewer rows of its own left, a validation dataset says nothing.
const LEAST_NEW_ROWS: usize = 10;

/// All that a job is made from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub request: &'a Request,
    pub dataset: DescribedTable<'a>,
    /// The one that `request.validation` names.
    pub validation: Option<DescribedTable<'a>>,
}

impl<'a> Inputs<'a> {
    pub(super) fn plan(self) -> Result<Plan<'a>> {
        let facts = RowFacts::of(self.request, self.dataset)?;
        let validation = self.validation.map(|other| other.description);
        Plan::new(self.request, self.dataset.description, validation, &facts)
    }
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
    /// Cells that look like slips. Their rows are among the examples unless those have some set aside.
    pub(super) slips: Vec<Slip>,
}

impl<'a> PreparedJob<'a> {
    pub fn new(inputs: Inputs<'a>, context: &Context) -> Result<Self> {
        let Inputs { request, dataset, validation } = inputs;
        let mut plan = inputs.plan()?;
        let (inputs, weights) = (&plan.columns.inputs[..], request.weights.as_deref());
        let mut examples =
            Examples::for_training(dataset.table, (inputs, plan.profiles()), weights, context)?;
        let mut goal = plan.rules.label(&mut examples, dataset)?;
        let slips = slips(&plan, dataset, &examples)?;
        if plan.is_auto() && can_do_without(&slips, &examples, &goal) {
            examples.set_aside(slips.iter().map(|slip| slip.row).collect());
            examples.warnings.clear();
            goal = plan.rules.label(&mut examples, dataset)?;
        }
        let mut repeats = None;
        let read = |other| {
            let repeats = repeats.insert(Repeats::of(&examples));
            read_validation(&mut plan, (&examples, repeats, &goal), [other, dataset], context)
        };
        let validation = validation.map(read).transpose().map_err(|problem| Problem {
            detail: format!("In the validation dataset: {problem}"),
            ..problem
        })?;
        let validation = validation.flatten();
        let divides = matches!(plan.scheme.method, Method::Kfold | Method::Holdout)
            || request.learning_curve == Some(true)
            || plan.candidates.iter().any(|candidate| candidate.params.stops_early());
        let seed = request.seed.unwrap_or(0);
        let repeats = || repeats.unwrap_or_else(|| Repeats::of(&examples));
        let splitter = divides
            .then(|| Splitter::new(&plan.scheme, dataset.table, repeats, seed))
            .transpose()?;
        let folds = splitter
            .as_ref()
            .map_or_else(Vec::new, |splitter| splitter.folds(&plan.scheme, &examples));
        Ok(Self { plan, goal, examples, validation, splitter, folds, slips })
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

    /// Every fold's held-out rows, one fold after another.
    pub(super) fn held_out_rows(&self) -> Vec<u32> {
        let of_fold = |fold| self.held_out(fold).1.iter().map(|row| row as u32).collect::<Vec<_>>();
        (0..self.folds()).flat_map(of_fold).collect()
    }

    /// For each of these held-out rows, a key that it shares with those whose errors go with its own.
    pub(super) fn groups_of(&self, rows: &[u32]) -> Vec<u64> {
        let splitter = self.splitter.as_ref().filter(|_| self.validation.is_none());
        rows.iter()
            .map(|&row| splitter.map_or(row.into(), |by| by.group_of(row as usize)))
            .collect()
    }

    /// The truth of every fold's held-out rows, one fold after another.
    pub(super) fn held_out_truth(&self) -> Truth {
        let mut all = Truth::default();
        for (examples, rows) in (0..self.folds()).map(|fold| self.held_out(fold)) {
            let Truth { targets, weights, exposures } = examples.truth(&rows);
            all.targets.extend(targets);
            all.weights.extend(weights);
            all.exposures.extend(exposures);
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
            let (examples, rows) = self.held_out(fold);
            let own = examples.truth(&rows).baseline(&constant);
            outputs.append(Axis(0), own.view()).expect("the widths agree");
        }
        outputs
    }
}

fn slips(plan: &Plan<'_>, dataset: DescribedTable<'_>, examples: &Examples) -> Result<Vec<Slip>> {
    let Some(target) = plan.rules.target() else { return Ok(Vec::new()) };
    let mut columns: Vec<_> = examples.frame.table().columns.iter().zip(plan.profiles()).collect();
    if plan.rules.loss().is_some_and(|loss| loss.classes().is_none()) {
        columns.push((dataset.table.column(&target.name)?, target));
    }
    let mut slips = find_slips(&columns);
    if let Rows::Picked(usable) = examples.rows() {
        slips.retain(|slip| usable.binary_search(&slip.row).is_ok());
    }
    Ok(slips)
}

/// Whether the rows of these slips are few enough to be missed by nothing.
fn can_do_without(slips: &[Slip], examples: &Examples, goal: &Goal) -> bool {
    let mut rows: Vec<u32> = slips.iter().map(|slip| slip.row).collect();
    rows.sort_unstable();
    rows.dedup();
    let share = goal.classes().map_or(1.0, |classes| {
        let targets = examples.truth(&Rows::Picked(&rows)).targets;
        let shares = targets.iter().filter_map(|&class| classes.shares.get(class as usize));
        shares.copied().fold(1.0, f64::min)
    });
    !rows.is_empty() && rows.len() as f64 <= MOST_SET_ASIDE * share * examples.rows().len() as f64
}

/// The validation dataset's rows that training lacks. If too few are left, the plan changes to
/// dividing the training rows.
fn read_validation(
    plan: &mut Plan<'_>,
    (training, repeats, goal): (&Examples, &Repeats, &Goal),
    [other, dataset]: [DescribedTable<'_>; 2],
    context: &Context,
) -> Result<Option<Examples>> {
    let inputs = &plan.columns.inputs;
    let target = plan.rules.target().map(|it| Input { name: it.name.clone(), kind: it.kind });
    let mut columns = Vec::from_iter(inputs.iter().cloned().chain(target));
    let (own, trained) = (&other.description.read_as, &dataset.description.read_as);
    let table = other.table.conformed(own, &columns, trained)?;
    let mut examples = Examples::for_scoring(&table, inputs, goal, context)?;
    if let Some(target) = columns.last_mut() {
        target.kind = goal.classes().map_or(ColumnType::Number, |_| ColumnType::Category);
    }
    let seen = overlap([&table, dataset.table], &columns, repeats.are_copies)?;
    let (count, all) = (seen.len(), table.rows);
    if count == 0 {
        return Ok(Some(examples));
    }
    examples.set_aside(seen);
    let is_usable = examples.rows().len() >= LEAST_NEW_ROWS.min(all.div_ceil(2));
    let outcome = if is_usable {
        "so they are left out of the validation"
    } else {
        plan.scheme.do_without_dataset(plan.request, training.rows().len());
        "so it is not used, and the training rows are divided instead"
    };
    let message =
        format!("{count} of the validation dataset's {all} rows are training rows too, {outcome}.");
    plan.warnings.push(Warning::new("validation_overlap", message));
    Ok(is_usable.then_some(examples))
}
