//! Running candidates over all folds, here or on a fleet, and gathering what each predicted.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::{
    once::response,
    smearing,
    trial::{CandidateOutcome, Fleet, Outcome, Trial},
};
use crate::{
    compute::{Context, Point},
    features::{Encoding, Moments},
    model::Params,
    problem::{Code, Problem, Result},
    train::{
        plan::{Candidate, MOST_ROWS_SIDE_BY_SIDE, expected_work},
        prepared::PreparedJob,
    },
};

/// A search is worth sharing from this many fits.
const LEAST_FITS_TO_SHARE: usize = 20;
/// Linear candidates share nearly all their work. Trees share only their binning, so fewer go
/// together, which leaves threads and workers more to balance.
const MOST_LINEAR_PER_TRIAL: usize = 250;
const MOST_OTHERS_PER_TRIAL: usize = 2;
/// `auto` drops a candidate whose loss on the first fold is this many times the best, and is clearly so.
const HOPELESS: f64 = 1.5;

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
    let (folds, is_timed) = (job.folds(), job.plan.request.time_limit_s.is_some());
    let fleet = fleet.filter(|_| candidates.len() * folds >= LEAST_FITS_TO_SHARE && !is_timed);
    let run = |chosen: &[usize],
               folds: Range<usize>,
               outcomes: &mut [Vec<_>],
               context: &Context|
     -> Result<()> {
        let groups = groups_that_share_work(candidates, chosen);
        let planned = groups.iter().flat_map(|group| folds.clone().map(move |fold| (group, fold)));
        let trial = |(place, (group, fold)): (usize, (&Vec<usize>, usize))| Trial {
            candidates: group.iter().map(|&at| candidates[at].clone()).collect(),
            fold,
            without: without.to_vec(),
            place,
        };
        let trials: Vec<Trial> = planned.clone().enumerate().map(trial).collect();
        for ((group, _), outcome) in planned.zip(run_all(job, &trials, fleet, context)?) {
            let own = outcome.into_iter().flat_map(|outcome| outcome.0);
            group.iter().zip(own).for_each(|(&of, one)| outcomes[of].push(one));
        }
        Ok(())
    };
    let (all, mut outcomes) =
        (Vec::from_iter(0..candidates.len()), vec![Vec::new(); candidates.len()]);
    // Under a time limit, it is better to finish some candidates than to start them all.
    if job.plan.is_auto() && folds > 1 && candidates.len() > 1 && !is_timed {
        let first = 1.0 / folds as f64;
        run(&all, 0..1, &mut outcomes, &context.part(0.0..first))?;
        let hopeful = drop_hopeless(job, &mut outcomes);
        run(&hopeful, 1..folds, &mut outcomes, &context.part(first..1.0))?;
    } else {
        run(&all, 0..folds, &mut outcomes, context)?;
    }
    Ok(outcomes.into_iter().zip(candidates).map(|(own, it)| gather(job, it, own)).collect())
}

/// Fails the candidates that are far behind after one fold, and returns the others' positions. The
/// first is never dropped, since the others are shown beside it.
fn drop_hopeless(job: &PreparedJob<'_>, outcomes: &mut [Vec<CandidateOutcome>]) -> Vec<usize> {
    let ((examples, rows), loss) = (job.held_out(0), job.goal.loss().expect("`auto` has a target"));
    let truth = examples.truth(&rows);
    let losses_of = |own: &Vec<CandidateOutcome>| -> Option<Vec<f64>> {
        let rows = own[0].result.as_ref().ok()?.outputs.chunks_exact(loss.outputs());
        Some(rows.zip(&truth.targets).map(|(row, &target)| loss.deviance(row, target)).collect())
    };
    let losses: Vec<Option<Vec<f64>>> = outcomes.iter().map(losses_of).collect();
    let mean = |losses: &[f64]| Moments::of(losses, &truth.weights).mean();
    let best = losses.iter().flatten().min_by(|a, b| mean(a).total_cmp(&mean(b)));
    for (own, outcomes) in losses.iter().zip(&mut *outcomes).skip(1) {
        let Some((own, best)) = own.as_ref().zip(best) else { continue };
        let excess: Vec<f64> =
            own.iter().zip(best).map(|(own, best)| own - HOPELESS * best).collect();
        let excess = Moments::of(&excess, &truth.weights);
        if excess.mean() > 2.0 * excess.sd() / (excess.count as f64).sqrt() {
            let detail = "It was far behind the best on the first fold.";
            outcomes[0].result = Err(Problem::new(Code::Cancelled, detail));
        }
    }
    (0..outcomes.len()).filter(|&at| outcomes[at][0].result.is_ok()).collect()
}

/// Each trial's outcome, or `None` where time ran out.
fn run_all(
    job: &PreparedJob<'_>,
    trials: &[Trial],
    fleet: Option<&dyn Fleet>,
    context: &Context,
) -> Result<Vec<Option<Outcome>>> {
    let work =
        |trial: &Trial| trial.candidates.iter().map(|own| expected_work(&job.plan, own)).sum();
    let (folds, steps) =
        (job.folds(), context.side_by_side(&Vec::from_iter(trials.iter().map(work))));
    let run = |trial: &Trial, context: &Context| {
        trial.run(job, context).inspect(|_| context.advance(1.0))
    };
    let side_by_side = job.examples.rows().len() <= MOST_ROWS_SIDE_BY_SIDE;
    if let Some(fleet) = fleet {
        let outcomes =
            fleet.share(trials, side_by_side, &|trial| run(trial, &steps[trial.place]))?;
        return Ok(outcomes.into_iter().map(Some).collect());
    }
    let run_in_time = |trial: &Trial| {
        let (at, context) = (trial.place, &steps[trial.place]);
        if at < folds {
            return Ok((at, Some(run(trial, &context.within(1.0 / (folds - at) as f64))?)));
        }
        let outcome = (!context.is_out_of_time()).then(|| run(trial, context)).transpose()?;
        // A fit that the clock cut short says nothing of its settings.
        Ok((at, outcome.filter(|_| !context.is_out_of_time())))
    };
    let mut outcomes: Vec<(usize, Option<Outcome>)> = if side_by_side {
        trials.iter().par_bridge().map(run_in_time).collect::<Result<_>>()?
    } else {
        trials.iter().map(run_in_time).collect::<Result<_>>()?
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
    let fits = outcomes.into_iter().map(|outcome| outcome.result).collect::<Result<Vec<_>>>();
    let fits = fits.and_then(|fits| match fits.len() == job.folds() {
        true => Ok(fits),
        false => {
            Err(Problem::new(Code::Timeout, "Time ran out before it was tried on every fold."))
        }
    });
    let mut params = None;
    let mut outputs = fits.map(|mut fits| {
        let cells: Vec<f64> = fits.iter().flat_map(|fold| fold.outputs.iter().copied()).collect();
        fits.sort_by_key(|fold| fold.iterations);
        params = Some(fits.swap_remove(fits.len() / 2).params);
        let width = job.goal.baseline().len();
        Array2::from_shape_vec((cells.len() / width, width), cells).expect("rows are whole")
    });
    let folded =
        outputs.as_mut().ok().filter(|_| candidate.log_target && smearing::is_from_held_out(job));
    let smearing =
        folded.and_then(|outputs| smearing::on_folds(job, response(job, candidate).ok()?, outputs));
    CrossValidated { outputs, params, smearing, seconds, history }
}

/// Positions of the `chosen` candidates that are fitted together, in order of their first.
fn groups_that_share_work(candidates: &[Candidate], chosen: &[usize]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, candidate) in chosen.iter().map(|&at| (at, &candidates[at])) {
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
