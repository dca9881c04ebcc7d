//! Comparing several starts on a sample.

use super::{
    lloyd::{self, Partition, StopRule},
    seed,
};
use crate::{
    compute::Context,
    learn::survey::{Sample, least_of},
    problem::Result,
};

/// Starts are compared after at least this many steps, if they take that many.
const LEAST_TRIAL_STEPS: usize = 10;

/// The centres that the final fit starts from. A small table goes back to the winning seeds, so
/// that its history shows the whole descent; a large one carries on from its sample's optimum.
pub fn start(
    sample: &Sample,
    k: usize,
    restarts: usize,
    limits: StopRule,
    context: &Context,
) -> Result<Vec<f64>> {
    let (seeds, reached) = if restarts == 1 {
        let seeds = seed::seed(&sample.block, k, 0, context)?;
        (seeds.clone(), seeds)
    } else {
        // A poor start shows within a few steps; the long creep after them changes little.
        let affordable = (30_000_000 / step_work(sample, k)).max(LEAST_TRIAL_STEPS);
        let trial = StopRule { max_iterations: limits.max_iterations.min(affordable), ..limits };
        let (seeds, clustering) = best_restart(sample, k, restarts, trial, context)?;
        (seeds, clustering.centres)
    };
    if sample.is_whole {
        return Ok(seeds);
    }
    Ok(lloyd::run(&sample.rows, reached, limits, &context.quiet())?.centres)
}

/// About the products that one step on the sample takes.
pub fn step_work(sample: &Sample, k: usize) -> usize {
    sample.block.rows() * (sample.block.width() + 8) * k
}

/// The seeds that lead to the least inertia, and where they lead.
pub fn best_restart(
    sample: &Sample,
    k: usize,
    restarts: usize,
    limits: StopRule,
    context: &Context,
) -> Result<(Vec<f64>, Partition)> {
    let quiet = context.quiet();
    let attempt = |restart| {
        let seeds = seed::seed(&sample.block, k, restart, &quiet)?;
        Ok((seeds.clone(), lloyd::run(&sample.rows, seeds, limits, &quiet)?))
    };
    least_of(restarts, context, attempt, |(_, clustering)| clustering.inertia)
}
