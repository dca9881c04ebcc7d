//! Running candidates over all folds, here or on a fleet, and gathering what each predicted.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array2;
use rayon::prelude::*;

use super::{
    once::response,
    smearing,
    trial::{CandidateOutcome, Fleet, Outcome, Trial},
};
use crate::{
    compute::{Context, Point},
    features::Encoding,
    model::Params,
    problem::{Code, Problem, Result},
    train::{
        plan::{Candidate, MOST_ROWS_SIDE_BY_SIDE},
        prepared::PreparedJob,
    },
};

/// A search is worth sharing from this many fits.
const LEAST_FITS_TO_SHARE: usize = 20;
/// Linear candidates share nearly all their work. Trees share only their binning, so fewer go
/// together, which leaves threads and workers more to balance.
const MOST_LINEAR_PER_TRIAL: usize = 250;
const MOST_OTHERS_PER_TRIAL: usize = 2;

/// One candidate over all folds.
pub struct CrossValidated {
    /// The out-of-fold predictions: every fold's held-out rows, one fold after another, × outputs.
    pub outputs: Result<Array2<f64>>,
    /// The parameters of the fold whose fit had the median length.
    pub params: Option<Params>,
    /// For a log target: what makes its medians means. The outputs include it.
    pub smearing: Option<f64>,
    pub seconds: f64,
    pub history: Vec<Point>,
}

/// One result for each candidate, fitted `without` those inputs. Under a time limit the first
/// candidate always has a result, and later ones run while there is time.
pub fn cross_validate(
    job: &PreparedJob<'_>,
    candidates: &[Candidate],
    without: &[usize],
    fleet: Option<&dyn Fleet>,
    context: &Context,
) -> Result<Vec<CrossValidated>> {
    let (groups, folds) = (groups_that_share_work(candidates), job.folds());
    let trial = |group: &Vec<usize>, fold| Trial {
        candidates: group.iter().map(|&at| candidates[at].clone()).collect(),
        fold,
        without: without.to_vec(),
    };
    let trials: Vec<Trial> =
        groups.iter().flat_map(|group| (0..folds).map(|fold| trial(group, fold))).collect();
    let is_large =
        candidates.len() * folds >= LEAST_FITS_TO_SHARE && job.plan.request.time_limit_s.is_none();
    let outcomes = run_all(job, &trials, fleet.filter(|_| is_large), context)?;
    let mut by_candidate = vec![Vec::new(); candidates.len()];
    for (at, outcome) in outcomes.into_iter().enumerate() {
        let own = outcome.into_iter().flat_map(|outcome| outcome.0);
        groups[at / folds].iter().zip(own).for_each(|(&of, one)| by_candidate[of].push(one));
    }
    Ok(by_candidate.into_iter().zip(candidates).map(|(own, it)| gather(job, it, own)).collect())
}

/// Each trial's outcome, or `None` where time ran out.
fn run_all(
    job: &PreparedJob<'_>,
    trials: &[Trial],
    fleet: Option<&dyn Fleet>,
    context: &Context,
) -> Result<Vec<Option<Outcome>>> {
    let (folds, done) = (job.folds(), AtomicUsize::new(0));
    let run = |trial: &Trial, context: &Context| {
        let outcome = trial.run(job, context);
        context.advance((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / trials.len() as f64);
        outcome
    };
    let side_by_side = job.examples.rows().len() <= MOST_ROWS_SIDE_BY_SIDE;
    if let Some(fleet) = fleet {
        let outcomes = fleet.share(trials, side_by_side, &|trial| run(trial, context))?;
        return Ok(outcomes.into_iter().map(Some).collect());
    }
    let run_in_time = |(at, trial): (usize, &Trial)| {
        if at < folds {
            return Ok((at, Some(run(trial, &context.within(1.0 / (folds - at) as f64))?)));
        }
        let outcome = (!context.is_out_of_time()).then(|| run(trial, context)).transpose()?;
        // A fit that the clock cut short says nothing of its settings.
        Ok((at, outcome.filter(|_| !context.is_out_of_time())))
    };
    let mut outcomes: Vec<(usize, Option<Outcome>)> = if side_by_side {
        trials.iter().enumerate().par_bridge().map(run_in_time).collect::<Result<_>>()?
    } else {
        trials.iter().enumerate().map(run_in_time).collect::<Result<_>>()?
    };
    outcomes.sort_by_key(|(at, _)| *at);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}

fn gather(
    job: &PreparedJob<'_>,
    candidate: &Candidate,
    mut outcomes: Vec<CandidateOutcome>,
) -> CrossValidated {
    let seconds = outcomes.iter().map(|outcome| outcome.seconds).sum();
    let history =
        outcomes.first_mut().map(|first| std::mem::take(&mut first.history)).unwrap_or_default();
    let fits = if outcomes.len() == job.folds() {
        outcomes.into_iter().map(|outcome| outcome.result).collect::<Result<Vec<_>>>()
    } else {
        Err(Problem::new(Code::Timeout, "Time ran out before it was tried on every fold."))
    };
    let mut params = None;
    let mut outputs = fits.map(|mut fits| {
        let cells: Vec<f64> = fits.iter().flat_map(|fold| fold.outputs.iter().copied()).collect();
        fits.sort_by_key(|fold| fold.iterations);
        params = Some(fits.swap_remove(fits.len() / 2).params);
        let width = job.goal.baseline().len();
        Array2::from_shape_vec((cells.len() / width, width), cells).expect("rows are whole")
    });
    let folded = outputs.as_mut().ok().filter(|_| candidate.log_target && job.validation.is_none());
    let smearing =
        folded.and_then(|outputs| smearing::on_folds(job, response(job, candidate).ok()?, outputs));
    CrossValidated { outputs, params, smearing, seconds, history }
}

/// Positions of the candidates that are fitted together, in order of their first.
fn groups_that_share_work(candidates: &[Candidate]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, candidate) in candidates.iter().enumerate() {
        let is_linear = candidate.params.encoding() == Encoding::Linear;
        let most = if is_linear { MOST_LINEAR_PER_TRIAL } else { MOST_OTHERS_PER_TRIAL };
        let has_room = |group: &&mut Vec<usize>| {
            group.len() < most && candidates[group[0]].shares_work_with(candidate)
        };
        match groups.iter_mut().find(has_room) {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    groups
}
