//! A trial fits some candidates on one fold and predicts its held-out rows. Any worker with the
//! job's inputs gives the same outcome for it.

use std::{sync::Arc, time::Instant};

use ndarray::{ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

use super::{
    Inputs, Method,
    candidate::Candidate,
    fitting::{Assignment, Fits},
    plan::Plan,
    sheet::Sheet,
    split::{Fold, Splitter},
};
use crate::{
    compute::{Context, Monitor, Point, Rows},
    features::Encoded,
    learn::{Block, Packed, Subset, map_blocks},
    model::{Fitted, Goal, Params},
    problem::{Code, Problem, Result},
    table::Input,
};

/// Trials on up to this many rows run side by side, since one alone cannot keep the cores busy.
pub(super) const MOST_ROWS_SIDE_BY_SIDE: usize = 100_000;
const MOST_HISTORY_POINTS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// They all share work with each other.
    pub(super) candidates: Vec<Candidate>,
    pub(super) fold: usize,
    /// Inputs to do without.
    pub(super) without: Vec<usize>,
}

/// One attempt per candidate of the trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome(pub(super) Vec<Attempt>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Attempt {
    pub result: Result<Scored>,
    pub seconds: f64,
    /// Kept for the first fold only.
    pub history: Vec<Point>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Scored {
    /// Held-out rows × outputs.
    pub outputs: Packed<f64>,
    pub params: Params,
    pub iterations: usize,
}

/// Other workers that may take some of a large search's trials.
pub trait Fleet: Sync {
    /// One outcome per trial, in order. `here` runs those that no other worker took, several at
    /// once if `side_by_side`.
    fn share(
        &self,
        trials: &[Trial],
        side_by_side: bool,
        here: &(dyn Fn(&Trial) -> Result<Outcome> + Sync),
    ) -> Result<Vec<Outcome>>;
}

/// A job's rows, read and divided once for all its fits.
pub struct TrialRunner<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) goal: Goal,
    pub(super) sheet: Sheet,
    pub(super) validation: Option<Sheet>,
    /// `None` when the job divides no rows.
    pub(super) splitter: Option<Splitter>,
    folds: Vec<Fold>,
}

impl<'a> TrialRunner<'a> {
    pub fn new(inputs: Inputs<'a>, context: &Context) -> Result<Self> {
        let Inputs { request, dataset, validation } = inputs;
        let plan =
            Plan::new(request, dataset.description, validation.map(|other| other.description))?;
        let (sheet, goal) = Sheet::for_training(&plan, dataset, context)?;
        let read = |other: super::Dataset<'_>| {
            let target =
                plan.target.map(|target| Input { name: target.name.clone(), kind: target.kind });
            let columns = Vec::from_iter(plan.columns.inputs.iter().cloned().chain(target));
            let (own, trained) = (&other.description.read_as, &dataset.description.read_as);
            let table = other.table.conformed(own, &columns, trained)?;
            Sheet::for_scoring(&table, &plan.columns.inputs, &goal, context)
        };
        let validation = validation.map(read).transpose().map_err(|problem| Problem {
            detail: format!("In the validation dataset: {problem}"),
            ..problem
        })?;
        let divides = matches!(plan.scheme.method, Method::Kfold | Method::Holdout)
            || request.learning_curve == Some(true)
            || plan.candidates.iter().any(|candidate| candidate.params.stops_early());
        let splitter = divides
            .then(|| Splitter::new(&plan.scheme, dataset.table, &sheet, request.seed.unwrap_or(0)));
        let splitter = splitter.transpose()?;
        let folds = splitter
            .as_ref()
            .map_or_else(Vec::new, |splitter| splitter.folds(&plan.scheme, &sheet));
        Ok(Self { plan, goal, sheet, validation, splitter, folds })
    }

    pub(super) fn folds(&self) -> usize {
        self.folds.len() + usize::from(self.validation.is_some())
    }

    /// A fold's training rows.
    pub(super) fn trained(&self, fold: usize) -> Rows<'_> {
        self.folds.get(fold).map_or_else(|| self.sheet.rows(), |fold| Rows::Picked(&fold.train))
    }

    /// A fold's held-out rows, and the sheet that they are in.
    pub(super) fn held(&self, fold: usize) -> (&Sheet, Rows<'_>) {
        match &self.validation {
            Some(sheet) => (sheet, sheet.rows()),
            None => (&self.sheet, Rows::Picked(&self.folds[fold].held)),
        }
    }

    /// Fails only if the job is cancelled. A candidate's own failure is part of the outcome.
    pub fn run(&self, trial: &Trial, context: &Context) -> Result<Outcome> {
        let started = Instant::now();
        let context = context.quiet().with_seed(self.plan.request.seed.unwrap_or(0));
        let is_first = trial.fold == 0;
        let own = || {
            if is_first {
                context.recording_to(Arc::new(Monitor::default()))
            } else {
                context.clone()
            }
        };
        let candidates: Vec<_> =
            trial.candidates.iter().map(|candidate| (candidate, own())).collect();
        let columns = self.plan.columns.without(&trial.without);
        let on = Assignment {
            columns: &columns,
            rows: self.trained(trial.fold),
            watched: is_first.then(|| self.held(0)),
        };
        let results = self
            .fit(&candidates, &on, &context)
            .and_then(|fits| self.predict_held(fits, trial.fold, &context));
        let results = results.unwrap_or_else(|problem| vec![Err(problem); candidates.len()]);
        context.check()?;
        let seconds = started.elapsed().as_secs_f64() / candidates.len() as f64;
        let attempt = |(result, (_, context)): (_, (_, Context))| Attempt {
            result,
            seconds,
            history: thin(context.history()),
        };
        Ok(Outcome(results.into_iter().zip(candidates).map(attempt).collect()))
    }

    /// One pass over the held-out rows serves every candidate.
    fn predict_held(
        &self,
        fits: Fits,
        fold: usize,
        context: &Context,
    ) -> Result<Vec<Result<Scored>>> {
        let Fits { features, response, fitted } = fits;
        let (sheet, rows) = self.held(fold);
        let width = self.goal.baseline().len();
        let write = |block: &Block, mut out: ArrayViewMut2<'_, f64>| {
            let mut own = ndarray::Array2::zeros((block.rows(), width));
            for (at, fitted) in fitted
                .iter()
                .enumerate()
                .filter_map(|(at, fit)| Some((at * width, fit.as_ref().ok()?)))
            {
                fitted.learner.predict(block, own.view_mut());
                response.undo_rows(own.view_mut());
                out.slice_mut(s![.., at..at + width]).assign(&own);
            }
        };
        let source = Encoded::new(&features, &sheet.frame);
        let all =
            map_blocks(&Subset { source: &source, rows }, context, width * fitted.len(), &write)?;
        let score = |(at, fitted): (usize, Result<Fitted>)| {
            let Fitted { params, iterations, .. } = fitted?;
            let outputs: Packed<f64> =
                all.slice(s![.., at * width..(at + 1) * width]).iter().copied().collect();
            if outputs.iter().any(|output| !output.is_finite()) {
                return Err(Problem::new(
                    Code::Diverged,
                    "Its predictions of held-out rows overflow.",
                ));
            }
            Ok(Scored { outputs, params, iterations })
        };
        Ok(fitted.into_iter().enumerate().map(score).collect())
    }
}

/// Keeps the first point, the last, and evenly spaced ones between, without their θ.
fn thin(history: Vec<Point>) -> Vec<Point> {
    let (count, step) = (history.len(), history.len().div_ceil(MOST_HISTORY_POINTS));
    let kept = history.into_iter().enumerate().filter(|(at, _)| at % step == 0 || at + 1 == count);
    kept.map(|(_, point)| Point { theta: None, ..point }).collect()
}
