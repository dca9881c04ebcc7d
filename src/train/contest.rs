//! Running candidates over all folds, here or on a fleet, and gathering what each predicted.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array2;
use rayon::prelude::*;

use super::{
    Fleet, Outcome, Trial, TrialRunner,
    candidate::Candidate,
    sheet::Truth,
    trial::{Attempt, MOST_ROWS_SIDE_BY_SIDE},
};
use crate::{
    compute::{Context, Point},
    features::Encoding,
    model::Params,
    problem::{Code, Problem, Result},
};

/// A search is worth sharing from this many fits.
const LEAST_FITS_TO_SHARE: usize = 20;
/// Linear candidates share nearly all their work. Trees share only their binning, so fewer go
/// together, which leaves threads and workers more to balance.
const MOST_LINEAR_PER_TRIAL: usize = 250;
const MOST_OTHERS_PER_TRIAL: usize = 2;

/// One candidate over all folds.
pub(super) struct Entrant {
    /// Every fold's held-out rows, one fold after another, × outputs.
    pub outputs: Result<Array2<f64>>,
    /// The parameters of the fold whose fit had the median length.
    pub params: Option<Params>,
    pub seconds: f64,
    pub history: Vec<Point>,
}

impl TrialRunner<'_> {
    /// The truth of the held-out rows, in the order of [`Entrant::outputs`].
    pub(super) fn held_truth(&self) -> Truth {
        let mut all = Truth::default();
        for (sheet, rows) in (0..self.folds()).map(|fold| self.held(fold)) {
            let Truth { targets, weights } = sheet.truth(&rows);
            all.targets.extend(targets);
            all.weights.extend(weights);
        }
        all
    }

    /// The outputs for the held-out rows of a model that knows only each fold's training targets.
    pub(super) fn held_baseline(&self) -> Array2<f64> {
        let mut outputs = Array2::zeros((0, self.goal.baseline().len()));
        for fold in 0..self.folds() {
            let constant = match self.goal.classes() {
                // Stratified folds have the same shares, and their slight differences would rank rows.
                Some(_) if self.plan.scheme.order_by.is_none() => self.goal.baseline().to_vec(),
                Some(classes) => self.sheet.class_shares(&self.trained(fold), classes.values.len()),
                None => vec![self.sheet.target_moments(&self.trained(fold)).mean()],
            };
            (0..self.held(fold).1.len()).for_each(|_| {
                outputs.push_row(constant.as_slice().into()).expect("the widths agree")
            });
        }
        outputs
    }

    /// One entrant per candidate. Under a time limit the first candidate always has a result, and
    /// later ones run while there is time.
    pub(super) fn contest(
        &self,
        candidates: &[Candidate],
        without: &[usize],
        fleet: Option<&dyn Fleet>,
        context: &Context,
    ) -> Result<Vec<Entrant>> {
        let teams = teams(candidates);
        let trial = |team: &Vec<usize>, fold| Trial {
            candidates: team.iter().map(|&at| candidates[at].clone()).collect(),
            fold,
            without: without.to_vec(),
        };
        let folds = self.folds();
        let trials: Vec<Trial> =
            teams.iter().flat_map(|team| (0..folds).map(|fold| trial(team, fold))).collect();
        let done = AtomicUsize::new(0);
        let run = |trial: &Trial, context: &Context| {
            let outcome = self.run(trial, context);
            context
                .advance((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / trials.len() as f64);
            outcome
        };
        let run_in_time = |(at, trial): (usize, &Trial)| {
            if at < folds {
                return Ok((at, Some(run(trial, &context.within(1.0 / (folds - at) as f64))?)));
            }
            let outcome = (!context.is_out_of_time()).then(|| run(trial, context)).transpose()?;
            // A fit that the clock cut short says nothing of its settings.
            Ok((at, outcome.filter(|_| !context.is_out_of_time())))
        };
        let side_by_side = self.sheet.rows().len() <= MOST_ROWS_SIDE_BY_SIDE;
        let is_large = candidates.len() * folds >= LEAST_FITS_TO_SHARE
            && self.plan.request.time_limit_s.is_none();
        let mut outcomes: Vec<(usize, Option<Outcome>)> = match fleet.filter(|_| is_large) {
            Some(fleet) => fleet
                .share(&trials, side_by_side, &|trial| run(trial, context))?
                .into_iter()
                .map(Some)
                .enumerate()
                .collect(),
            None if side_by_side => {
                trials.iter().enumerate().par_bridge().map(run_in_time).collect::<Result<_>>()?
            }
            None => trials.iter().enumerate().map(run_in_time).collect::<Result<_>>()?,
        };
        outcomes.sort_by_key(|(at, _)| *at);
        let mut attempts = vec![Vec::new(); candidates.len()];
        for (at, outcome) in outcomes {
            let pairs =
                teams[at / folds].iter().zip(outcome.into_iter().flat_map(|outcome| outcome.0));
            pairs.for_each(|(&candidate, attempt)| attempts[candidate].push(attempt));
        }
        Ok(attempts.into_iter().map(|attempts| self.gather(attempts)).collect())
    }

    fn gather(&self, mut attempts: Vec<Attempt>) -> Entrant {
        let seconds = attempts.iter().map(|attempt| attempt.seconds).sum();
        let history = attempts
            .first_mut()
            .map(|first| std::mem::take(&mut first.history))
            .unwrap_or_default();
        let scored = if attempts.len() == self.folds() {
            attempts.into_iter().map(|attempt| attempt.result).collect::<Result<Vec<_>>>()
        } else {
            Err(Problem::new(Code::Timeout, "Time ran out before it was tried on every fold."))
        };
        let mut params = None;
        let outputs = scored.map(|mut scored| {
            let cells: Vec<f64> =
                scored.iter().flat_map(|fold| fold.outputs.iter().copied()).collect();
            scored.sort_by_key(|fold| fold.iterations);
            params = Some(scored.swap_remove(scored.len() / 2).params);
            let width = self.goal.baseline().len();
            Array2::from_shape_vec((cells.len() / width, width), cells).expect("rows are whole")
        });
        Entrant { outputs, params, seconds, history }
    }
}

/// Positions of the candidates that are fitted together, in order of their first.
fn teams(candidates: &[Candidate]) -> Vec<Vec<usize>> {
    let mut teams: Vec<Vec<usize>> = Vec::new();
    for (at, candidate) in candidates.iter().enumerate() {
        let is_linear = candidate.params.encoding() == Encoding::Linear;
        let most = if is_linear { MOST_LINEAR_PER_TRIAL } else { MOST_OTHERS_PER_TRIAL };
        match teams
            .iter_mut()
            .find(|team| team.len() < most && candidates[team[0]].shares_work_with(candidate))
        {
            Some(team) => team.push(at),
            None => teams.push(vec![at]),
        }
    }
    teams
}
