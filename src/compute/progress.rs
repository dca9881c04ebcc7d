//! What a running job shows to the outside, and how the outside stops it.

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering},
};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A history is thinned to half whenever it reaches this many points.
const MOST_POINTS: usize = 2048;
/// Before this fraction, the pace says too little of the time that is left.
const LEAST_TO_ESTIMATE: f64 = 0.03;

/// The cost after one iteration. Iteration 0 is the starting cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    pub iteration: u64,
    pub cost: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation_cost: Option<f64>,
    /// The parameters on the scaled features, intercept first. Only small models carry them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub theta: Option<Vec<f64>>,
}

impl Point {
    pub fn new(iteration: usize, cost: f64) -> Self {
        Self { iteration: iteration as u64, cost, ..Self::default() }
    }
}

/// How far a job has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// From 0 to 1. It never falls within an attempt.
    pub fraction: f64,
    /// What the job is doing, in a word or two.
    pub stage: String,
    /// The latest iteration of the final fit.
    pub iteration: Option<u64>,
    pub cost: Option<f64>,
    /// The rows that an import has received from a database, or that have been scored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    /// An estimate from the pace so far, while the job runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds_left: Option<f64>,
}

/// Shared between a computation and whoever watches it. Solvers write to memory only; the watcher
/// stores what it reads, off their path.
#[derive(Debug, Default)]
pub struct Monitor {
    cancelled: AtomicBool,
    state: Mutex<Watched>,
}

#[derive(Debug, Default)]
struct Watched {
    progress: Progress,
    /// When progress was first reported.
    started: Option<Instant>,
    /// Every `2^thinned`-th recorded point.
    kept: Vec<Point>,
    thinned: u32,
    recorded: u64,
    /// The latest point, when it is not among those kept.
    latest: Option<Point>,
}

impl Monitor {
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn progress(&self) -> Progress {
        let Watched { progress, started, .. } = &*self.state();
        let fraction = progress.fraction;
        let spent = started.filter(|_| (LEAST_TO_ESTIMATE..1.0).contains(&fraction));
        let left = spent.map(|since| since.elapsed().as_secs_f64() * (1.0 - fraction) / fraction);
        Progress { seconds_left: left.map(f64::ceil), ..progress.clone() }
    }

    /// The cost history so far: evenly thinned, with the first and the last point.
    pub fn history(&self) -> Vec<Point> {
        let state = self.state();
        state.kept.iter().chain(&state.latest).cloned().collect()
    }

    pub fn count_rows(&self, rows: u64) {
        self.state().progress.rows = Some(rows);
    }

    pub(super) fn advance(&self, fraction: f64) {
        let Watched { progress, started, .. } = &mut *self.state();
        started.get_or_insert_with(Instant::now);
        progress.fraction = progress.fraction.max(fraction.min(1.0));
    }

    pub(super) fn set_stage(&self, stage: &str) {
        stage.clone_into(&mut self.state().progress.stage);
    }

    pub(super) fn record(&self, point: Point) {
        let state = &mut *self.state();
        if point.iteration == 0 {
            *state = Watched {
                progress: state.progress.clone(),
                started: state.started,
                ..Watched::default()
            };
        }
        state.progress.iteration = Some(point.iteration);
        state.progress.cost = Some(point.cost);
        if state.kept.len() == MOST_POINTS {
            state.kept = state.kept.drain(..).step_by(2).collect();
            state.thinned += 1;
        }
        if state.recorded.is_multiple_of(1 << state.thinned) {
            state.kept.push(point);
            state.latest = None;
        } else {
            state.latest = Some(point);
        }
        state.recorded += 1;
    }

    fn state(&self) -> MutexGuard<'_, Watched> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thins_long_histories_evenly_and_keeps_both_ends() {
        let monitor = Monitor::default();
        (0..=10_001).for_each(|iteration| monitor.record(Point::new(iteration, 1.0)));
        let kept: Vec<u64> = monitor.history().iter().map(|point| point.iteration).collect();
        let expected: Vec<u64> = (0..=10_000).step_by(8).chain([10_001]).collect();
        assert_eq!(kept, expected);
    }

    #[test]
    fn starts_afresh_at_iteration_zero() {
        let monitor = Monitor::default();
        [0, 1, 2, 0, 1].into_iter().for_each(|n| monitor.record(Point::new(n, n as f64)));
        assert_eq!(monitor.history(), [Point::new(0, 0.0), Point::new(1, 1.0)]);
    }
}
