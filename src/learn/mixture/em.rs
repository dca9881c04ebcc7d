//! Expectation–maximisation, and the care of components that collapse.

use ndarray::ArrayViewMut2;
use rayon::prelude::*;

use super::{Covariance, Gaussians, floor::raise_and_factor, moments::ComponentSums};
use crate::{
    compute::{Context, Point},
    learn::{
        Blocks,
        kernels::{axpy, mirror_lower},
    },
    problem::Result,
};

/// What stays the same throughout a fit.
#[derive(Clone, Copy)]
pub struct EmOptions<'a> {
    pub covariance: Covariance,
    pub floors: &'a [f64],
    pub max_iterations: usize,
    /// The fit has converged when the cost changes by no more. At 0 every iteration runs.
    pub tolerance: f64,
    /// Σ ln scale over the features, which takes a density into the data's units.
    pub log_scale: f64,
}

/// A component collapses when it has too few rows to estimate its covariance from.
#[derive(Clone, Copy, Default)]
pub struct Collapse {
    /// It lost all its rows, and took over half of the heaviest component. This happens once.
    restarted: bool,
    /// It holds only a few rows, such as outliers, and is kept as wide as the average component.
    pub widened: bool,
}

#[derive(Clone)]
pub struct Estimate {
    pub gaussians: Gaussians,
    pub collapses: Vec<Collapse>,
}

pub struct EmOutcome {
    pub estimate: Estimate,
    pub sizes: Vec<u64>,
    /// Minus the mean log likelihood, in the data's units.
    pub cost: f64,
    pub iterations: usize,
    pub converged: bool,
}

impl Estimate {
    /// Components around `means`, with the weights and spreads of the rows labelled for them.
    pub fn from_labels(
        data: &dyn Blocks,
        means: Vec<f64>,
        labels: &[u16],
        options: EmOptions<'_>,
        context: &Context,
    ) -> Result<Self> {
        let width = data.shape().dense;
        let k = means.len() / width;
        let matrices = vec![0.0; k * options.covariance.length(width)];
        let gaussians = Gaussians {
            covariance: options.covariance,
            weights: vec![0.0; k],
            means: means.into(),
            covariances: Vec::new().into(),
            roots: matrices.into(),
            log_peaks: Vec::new(),
        };
        let mut moments = ComponentSums::labelled(data, &gaussians, labels, context)?;
        moments.first.fill(0.0);
        let mut estimate = Self { gaussians, collapses: vec![Collapse::default(); k] };
        estimate.maximise(moments, options, context)?;
        Ok(estimate)
    }

    pub fn improve(
        mut self,
        data: &dyn Blocks,
        options: EmOptions<'_>,
        context: &Context,
    ) -> Result<EmOutcome> {
        let (mut iterations, mut previous) = (0, f64::INFINITY);
        loop {
            let is_last = iterations == options.max_iterations;
            let moments = ComponentSums::expected(data, &self.gaussians, is_last, context)?;
            let weight: f64 = moments.weights.iter().sum();
            let cost = options.log_scale - moments.log_likelihood / weight;
            context.record(Point::new(iterations, cost));
            context.advance(iterations as f64 / options.max_iterations.max(1) as f64);
            let converged = (previous - cost).abs() <= options.tolerance;
            if (converged && options.tolerance > 0.0) || is_last || context.is_out_of_time() {
                let sizes = moments.sizes;
                return Ok(EmOutcome { estimate: self, sizes, cost, iterations, converged });
            }
            self.maximise(moments, options, context)?;
            (iterations, previous) = (iterations + 1, cost);
        }
    }

    /// The M step.
    fn maximise(
        &mut self,
        moments: ComponentSums,
        options: EmOptions<'_>,
        context: &Context,
    ) -> Result<()> {
        let ComponentSums { mut rows, weights, mut first, mut second, .. } = moments;
        let (kind, width) = (options.covariance, options.floors.len());
        let (length, total) = (kind.length(width), weights.iter().sum::<f64>());
        let mut pooled = vec![0.0; width];
        let parts = first.chunks_exact_mut(width).zip(second.chunks_exact_mut(length));
        for ((shift, matrix), &weight) in parts.zip(&weights).filter(|(_, weight)| **weight > 0.0) {
            shift.iter_mut().chain(matrix.iter_mut()).for_each(|value| *value /= weight);
            recentre(kind, shift, matrix);
            let variances = matrix.iter().step_by(kind.diagonal_step(width));
            pooled.iter_mut().zip(variances).for_each(|(sum, v)| *sum += v * (weight / total));
        }
        pooled
            .iter_mut()
            .zip(options.floors)
            .for_each(|(variance, &floor)| *variance = variance.max(floor));
        axpy(1.0, &first, &mut self.gaussians.means);
        self.gaussians.weights =
            weights.iter().map(|weight| (weight / total).max(1e-300)).collect();
        self.gaussians.covariances = second.into();
        self.handle_collapsed(&mut rows, options.floors);

        let Gaussians { covariances, roots, .. } = &mut self.gaussians;
        let matrices = covariances.par_chunks_mut(length).zip(roots.par_chunks_mut(length));
        // Small matrices are not worth handing to another thread.
        let least_per_thread = (4096 / length).max(1);
        matrices.zip(&self.collapses).with_min_len(least_per_thread).try_for_each(
            |((matrix, root), collapses)| {
                context.check()?;
                let floors = if collapses.widened { &pooled } else { options.floors };
                raise_and_factor(kind, floors, matrix, root)
            },
        )?;
        self.gaussians.set_peaks();
        Ok(())
    }

    fn handle_collapsed(&mut self, rows: &mut [f64], floors: &[f64]) {
        // n rows span n − 1 dimensions. The half allows for rows that are shared.
        let least = match self.gaussians.covariance {
            Covariance::Full => floors.len() as f64 + 0.5,
            Covariance::Diagonal => 1.5,
        };
        for component in 0..rows.len() {
            let Collapse { restarted, widened } = self.collapses[component];
            let heaviest = (0..rows.len()).fold(0, |a, b| if rows[b] > rows[a] { b } else { a });
            if rows[component] < 0.5 && !restarted && rows[heaviest] >= 4.0 * least {
                self.split(heaviest, component, floors);
                rows[heaviest] /= 2.0;
                rows[component] = rows[heaviest];
                self.collapses[component] = Collapse { restarted: true, widened: false };
            } else {
                // Asking more of a widened component keeps it from narrowing and widening by turns.
                let needed = if widened { 4.0 * least } else { least };
                self.collapses[component].widened = rows[component] < needed;
            }
        }
    }

    /// Makes `from` and `to` two copies of `from`, pushed apart along the feature in which it is
    /// widest for that feature's floor.
    fn split(&mut self, from: usize, to: usize, floors: &[f64]) {
        let Gaussians { covariance, weights, means, covariances, .. } = &mut self.gaussians;
        let width = floors.len();
        let (length, step) = (covariance.length(width), covariance.diagonal_step(width));
        covariances.copy_within(from * length..(from + 1) * length, to * length);
        means.copy_within(from * width..(from + 1) * width, to * width);
        let variance = |feature: usize| covariances[from * length + feature * step].max(0.0);
        let room = |feature: usize| variance(feature) / floors[feature];
        let widest = (0..width).fold(0, |a, b| if room(b) > room(a) { b } else { a });
        means[from * width + widest] -= 0.5 * variance(widest).sqrt();
        means[to * width + widest] += 0.5 * variance(widest).sqrt();
        let half = 0.5 * (weights[from] + weights[to]);
        (weights[from], weights[to]) = (half, half);
    }
}

/// Turns second moments about a mean into the covariance about that mean plus `shift`.
fn recentre(kind: Covariance, shift: &[f64], matrix: &mut [f64]) {
    let width = shift.len();
    if kind == Covariance::Diagonal {
        return matrix.iter_mut().zip(shift).for_each(|(value, shift)| *value -= shift * shift);
    }
    for (row, &along) in matrix.chunks_exact_mut(width).zip(shift) {
        row.iter_mut().zip(shift).for_each(|(value, shift)| *value -= along * shift);
    }
    mirror_lower(ArrayViewMut2::from_shape((width, width), matrix).expect("square"));
}
