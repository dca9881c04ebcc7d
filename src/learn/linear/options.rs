//! What one run of a solver is told.

use super::Solver;
use crate::{
    learn::optimise::{Iterate, Penalty},
    problem::Result,
};

/// Is shown each iteration, and ends the run by failing.
pub(super) type Watch<'a> = &'a dyn Fn(usize, &Iterate) -> Result<()>;

/// How to reach one minimum.
#[derive(Clone)]
pub(super) struct SolverOptions {
    pub solver: Solver,
    pub penalty: Penalty,
    pub max_iterations: usize,
    pub tolerance: f64,
    /// For gradient descent.
    pub learning_rate: f64,
    pub batch_size: Option<usize>,
    /// Whether mini-batches may lower the rate once their noise hides their progress.
    pub may_slow_down: bool,
    /// Once a class is told from the rest without an error, the run ends when an iteration lowers
    /// the cost by less than this.
    pub least_fall_if_separated: f64,
    /// Whether the result only serves to compare penalties, or as a start.
    pub rough: bool,
    /// Whether the start is the request's own, and so is kept however bad it is.
    pub keeps_start: bool,
}
