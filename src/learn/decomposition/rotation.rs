//! ICA's search: rotating whitened rows until each is as far from a Gaussian as it can be.

use std::f64::consts::FRAC_1_SQRT_2;

use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{
    contrast::{Sources, Whitened},
    product,
};
use crate::{
    compute::{Context, Point},
    learn::{
        kernels::thin_svd,
        survey::{Sample, TableSummary, least_of},
    },
    problem::Result,
};

const MOST_ITERATIONS: usize = 200;

fn nearest_rotation(matrix: Array2<f64>) -> Result<Array2<f64>> {
    let svd = thin_svd(matrix.view())?;
    Ok(product(svd.u.view(), svd.v.t()))
}

/// The rotation that turns each of these pairs by 45°.
fn half_turns(count: usize, pairs: &[(usize, usize)]) -> Array2<f64> {
    let mut rotation = Array2::eye(count);
    for &(i, j) in pairs {
        for (place, sign) in [([i, i], 1.0), ([i, j], 1.0), ([j, i], -1.0), ([j, j], 1.0)] {
            rotation[place] = sign * FRAC_1_SQRT_2;
        }
    }
    rotation
}

#[derive(Clone, Copy)]
struct Effort {
    /// The descent has converged when the next step would turn no pair by more radians.
    tolerance: f64,
    /// The cost has levelled off when a step gains less than this share of its noise.
    least_gain: f64,
    /// Whether to look for pairs that are mixed half and half at the end.
    escapes: bool,
}

impl Effort {
    const THOROUGH: Self = Self { tolerance: 1e-4, least_gain: 0.01, escapes: true };
    /// The effort on a sample, whose optimum is only near the table's.
    const ROUGH: Self = Self { tolerance: 3e-3, ..Self::THOROUGH };
    /// Enough to compare one start with another.
    const TRIAL: Self = Self { escapes: false, ..Self::ROUGH };
    /// The effort on all rows, starting from a sample's optimum.
    const POLISH: Self = Self { least_gain: 0.1, escapes: false, ..Self::THOROUGH };
}

pub struct RotationSearch {
    pub sources: Sources,
    /// The cost at the start, and after each iteration.
    costs: Vec<f64>,
    pub converged: bool,
}

impl RotationSearch {
    pub fn iterations(&self) -> usize {
        self.costs.len() - 1
    }
}

impl Whitened<'_> {
    /// Compares starts on a sample, and carries on from the best.
    pub fn separate(self, survey: &TableSummary, context: &Context) -> Result<RotationSearch> {
        let (shape, count) = (self.data.shape(), self.whitening.nrows());
        let sample = Sample::draw(self.data, survey, Sample::size(shape), context)?;
        let (small, quiet) = (Whitened { data: &sample.rows, ..self }, context.quiet());
        let work = sample.block.rows() * count * (shape.dense + 64);
        let restarts = (5_000_000 / work).clamp(1, 4);
        let attempt = |restart| {
            let mut rng = context.rng(1 + restart as u64);
            let random =
                Array2::from_shape_simple_fn((count, count), || rng.sample(StandardNormal));
            let start = small.begin(nearest_rotation(random)?, context)?;
            if restarts == 1 { Ok(start) } else { small.turn(start, Effort::TRIAL, &quiet) }
        };
        let best = least_of(restarts, context, attempt, |descent| descent.sources.cost)?;
        if sample.is_whole {
            return small.turn(best, Effort::THOROUGH, context);
        }
        let rotation = small.turn(best, Effort::ROUGH, &quiet)?.sources.rotation;
        self.turn(self.begin(rotation, context)?, Effort::POLISH, context)
    }

    fn begin(self, rotation: Array2<f64>, context: &Context) -> Result<RotationSearch> {
        let sources = self.evaluate(rotation, context)?;
        Ok(RotationSearch { costs: vec![sources.cost], sources, converged: false })
    }

    /// FastICA's step for all sources at once, shortened whenever it would raise the cost. That
    /// ends the cycles into which the plain step falls on few rows.
    fn turn(
        self,
        so_far: RotationSearch,
        effort: Effort,
        context: &Context,
    ) -> Result<RotationSearch> {
        let RotationSearch { mut sources, mut costs, .. } = so_far;
        costs.iter().enumerate().for_each(|(at, &cost)| context.record(Point::new(at, cost)));
        let (count, mut length) = (sources.excess.len(), 1.0_f64);
        loop {
            // Turning Gaussians among themselves only fits noise. But a mixture of many sources
            // can look Gaussian too, so they are left alone only once the cost has levelled off.
            let least_gain = effort.least_gain * sources.noise * count as f64;
            let is_level = matches!(costs[..], [.., before, now] if before - now < least_gain);
            let is_idle = |i, j| is_level && sources.is_gaussian(i) && sources.is_gaussian(j);
            let angles = sources.angles.indexed_iter().filter(|((i, j), _)| !is_idle(*i, *j));
            let widest = angles.fold(0.0_f64, |widest, (_, angle)| widest.max(angle.abs()));
            let converged = length * widest <= effort.tolerance;
            let is_over = costs.len() > MOST_ITERATIONS || context.is_out_of_time();
            let step = if is_over || (converged && !effort.escapes) {
                None
            } else if converged {
                self.escape(&sources, context)?
            } else {
                Some(nearest_rotation(&sources.angles * length + Array2::<f64>::eye(count))?)
            };
            let Some(step) = step else { return Ok(RotationSearch { sources, costs, converged }) };
            let next = self.evaluate(product(step.view(), sources.rotation.view()), context)?;
            if next.cost < sources.cost {
                length = if converged { 1.0 } else { (2.0 * length).min(1.0) };
                sources = next;
                context.record(Point::new(costs.len(), sources.cost));
                context.advance(costs.len() as f64 / MOST_ITERATIONS as f64);
                costs.push(sources.cost);
            } else {
                length /= 4.0;
            }
        }
    }

    /// Newton's method also rests where two sources are mixed half and half. This tries every pair
    /// turned by 45°, as many at once as share no source, and returns the first turns that help.
    fn escape(self, now: &Sources, context: &Context) -> Result<Option<Array2<f64>>> {
        let count = now.excess.len();
        for round in 0..count {
            let pairs = (0..count).map(|i| (i, (round + count - i) % count)).filter(|(i, j)| i < j);
            let mut pairs: Vec<(usize, usize)> = pairs.collect();
            let turned = product(half_turns(count, &pairs).view(), now.rotation.view());
            let tried = self.evaluate(turned, context)?;
            let gain = |source: usize| tried.excess[source].abs() - now.excess[source].abs();
            pairs.retain(|&(i, j)| gain(i) + gain(j) > now.noise);
            if !pairs.is_empty() {
                return Ok(Some(half_turns(count, &pairs)));
            }
        }
        Ok(None)
    }
}
