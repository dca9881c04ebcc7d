//! A trial fits some candidates on one fold and predicts its held-out rows. Any worker with the
//! job's inputs gives the same outcome for it.

use std::{sync::Arc, time::Instant};

use ndarray::{ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

use super::{
    once::{FitRows, Fits, fit},
    smearing,
};
use crate::{
    compute::{Context, Point},
    features::Encoded,
    learn::{Block, Packed, Subset, map_blocks},
    model::{Fitted, Params},
    problem::{Code, Problem, Result},
    train::{plan::Candidate, prepared::PreparedJob},
};

const MOST_HISTORY_POINTS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// They all share work with each other.
    pub(super) candidates: Vec<Candidate>,
    pub(super) fold: usize,
    /// Inputs to do without.
    pub(super) without: Vec<usize>,
    /// Its position among the trials that run together.
    pub(super) place: usize,
}

/// One for each candidate of the trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome(pub(super) Vec<CandidateOutcome>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CandidateOutcome {
    pub result: Result<FoldFit>,
    pub seconds: f64,
    /// Kept for the first fold only.
    pub history: Vec<Point>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoldFit {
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

impl Trial {
    /// Fails only if the job is cancelled. A candidate's own failure is part of the outcome.
    pub fn run(&self, job: &PreparedJob<'_>, context: &Context) -> Result<Outcome> {
        let started = Instant::now();
        let context = context.with_seed(job.plan.request.seed.unwrap_or(0));
        let is_first = self.fold == 0;
        let own = |step: Context| if is_first { step.recording_to(Arc::default()) } else { step };
        let steps = context.side_by_side(&vec![1.0; self.candidates.len()]);
        let candidates: Vec<_> = self.candidates.iter().zip(steps.into_iter().map(own)).collect();
        let context = context.quiet();
        let columns = job.plan.columns.without(&self.without);
        let on = FitRows {
            columns: &columns,
            rows: job.training_rows(self.fold),
            watched: is_first.then(|| job.held_out(0)),
        };
        let results = fit(job, &candidates, &on, &context)
            .and_then(|fits| self.predict_held_out(job, fits, &context));
        let results = results.unwrap_or_else(|problem| vec![Err(problem); candidates.len()]);
        context.check()?;
        let seconds = started.elapsed().as_secs_f64() / candidates.len() as f64;
        let outcome = |(result, (_, context)): (_, (_, Context))| CandidateOutcome {
            result,
            seconds,
            history: thin(context.history()),
        };
        Ok(Outcome(results.into_iter().zip(candidates).map(outcome).collect()))
    }

    /// One pass over the held-out rows serves every candidate.
    fn predict_held_out(
        &self,
        job: &PreparedJob<'_>,
        fits: Fits,
        context: &Context,
    ) -> Result<Vec<Result<FoldFit>>> {
        let Fits { features, response, fitted } = fits;
        let (examples, rows) = job.held_out(self.fold);
        let width = job.goal.baseline().len();
        let own_response = |fitted: &Result<Fitted>| match fitted {
            Ok(fitted) if !smearing::is_from_held_out(job) => {
                let fit = (&features, response, &fitted.learner);
                smearing::on_own_rows(job, fit, &job.training_rows(self.fold), context)
            }
            _ => Ok(response),
        };
        let responses = fitted.iter().map(own_response).collect::<Result<Vec<_>>>()?;
        let write = |block: &Block, mut out: ArrayViewMut2<'_, f64>| {
            let mut own = ndarray::Array2::zeros((block.rows(), width));
            for (at, fitted) in fitted
                .iter()
                .enumerate()
                .filter_map(|(at, fit)| Some((at * width, fit.as_ref().ok()?)))
            {
                fitted.learner.predict(block, own.view_mut());
                responses[at / width].undo_rows(own.view_mut());
                out.slice_mut(s![.., at..at + width]).assign(&own);
            }
        };
        let source = Encoded::new(&features, &examples.frame);
        let mut all = map_blocks(
            &Subset { source: &source, rows: rows.clone() },
            context,
            width * fitted.len(),
            &write,
        )?;
        job.goal.apply_exposure(&examples.frame, &rows, &mut all);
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
            Ok(FoldFit { outputs, params, iterations })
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
