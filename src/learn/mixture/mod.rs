//! Gaussian mixtures: the density Σ weightₖ N(x; μₖ, Σₖ) of greatest likelihood, found by EM.

mod density;
mod diagonal;
mod em;
mod floor;
mod full;
mod gaussians;
mod moments;
mod start;
#[cfg(test)]
mod tests;

use ndarray::{ArrayViewMut2, s};

pub use gaussians::{Covariance, Gaussians};

use self::{
    em::{Collapse, EmOptions, EmOutcome},
    start::{CHOOSING_ROWS, MOST_CHOSEN, Starts},
};
use super::{
    About, Algorithm, Block, Clusters, Encoding, Fit, Loss, Parameters, Predictor, RowPlot, Score,
    Shape, Task, Training,
    kmeans::{
        centres::{
            MOST_CLUSTERS, check_choices, check_count, check_initial, order_by_size, reordered,
            scaled_initial,
        },
        sample_size,
    },
    parameters::{Allowed::*, parameters},
    survey::{Sample, TableSummary, check_array},
};
use crate::{
    compute::Context,
    problem::{Problem, Result, Warning},
};

/// Above this many features the default covariance is diagonal.
const USUAL_FULL_WIDTH: usize = 100;
/// A full covariance is factored in one step that cannot be cancelled.
const MOST_FULL_WIDTH: usize = 1024;

parameters! {
    /// Models rows as draws from `k` Gaussians. The cost is minus the mean log likelihood, in the
    /// data's units.
    pub struct Mixture {
        /// By default the number with the least BIC.
        k: usize, label "Clusters", allow Between(1, MOST_CLUSTERS);
        /// The numbers to choose `k` from, in place of the usual ones.
        k_choices: Vec<usize>, label "Clusters to try";
        /// The default is `full`, and `diagonal` above 100 features.
        covariance: Covariance;
        /// How many starts are tried: 6, or fewer where each is costly.
        restarts: usize, allow Between(1, 1000);
        /// The most steps of expectation–maximisation.
        max_iterations: usize = 500, label "Most iterations", allow Between(0, 1_000_000);
        /// Stops when a step changes the cost by no more: 1e-6 for up to 10,000 rows, else 1e-4.
        /// 0 runs every iteration.
        tolerance: f64, allow AtLeast(0);
        /// A list of means, in the data's units. The components keep their order.
        initial: Vec<Vec<f64>>, label "Starting centres";
    }
}

/// Components in the order of `initial`, or else from the heaviest to the lightest.
#[derive(Clone, Debug, PartialEq)]
pub struct MixtureModel {
    pub gaussians: Gaussians,
    /// Σ ln scale over the features. A log density in the data's units is this much less.
    pub log_scale: f64,
    /// The training rows for which each component is the likeliest.
    pub sizes: Vec<u64>,
    /// Summed over the training rows, in the data's units.
    pub log_likelihood: f64,
    /// The BIC of each `k` that was tried, where lower is better. Empty if `k` was given.
    pub scores: Vec<Score>,
}

impl Mixture {
    /// The number of clusters, unless it is to be chosen.
    fn stated_k(&self) -> Option<usize> {
        self.k.or(self.initial.as_ref().map(Vec::len))
    }

    /// The most clusters that the fit may have.
    fn most_k(&self) -> usize {
        let listed = self.k_choices.iter().flatten().copied().max();
        self.stated_k().or(listed).unwrap_or(MOST_CHOSEN)
    }

    fn covariance_for(&self, width: usize) -> Covariance {
        let usual = if width <= USUAL_FULL_WIDTH { Covariance::Full } else { Covariance::Diagonal };
        self.covariance.unwrap_or(usual)
    }
}

impl Algorithm for Mixture {
    type Fitted = MixtureModel;

    const ABOUT: About = About {
        title: "Gaussian mixture",
        summary: "Groups rows, and spots odd ones.",
        tasks: &[Task::Clustering],
        plot: Some(RowPlot::Clusters),
        ..About::USUAL
    };

    fn encoding(&self) -> Encoding {
        Encoding::Distance
    }

    fn products_per_row(fitted: &MixtureModel, dense: usize) -> usize {
        dense * dense * fitted.outputs()
    }

    fn check(&self) -> Result<()> {
        self.check_ranges()?;
        check_choices(self.k_choices.as_deref(), self.stated_k())?;
        self.initial
            .as_ref()
            .map_or(Ok(()), |initial| check_initial(initial, self.k, self.restarts))
    }

    fn check_rows(&self, rows: usize) -> Result<()> {
        check_count(self.stated_k(), self.k_choices.as_deref(), rows)
    }

    fn memory(&self, shape: Shape, _: Option<Loss>) -> u64 {
        let k = self.most_k();
        let size = sample_size(shape, k).max(CHOOSING_ROWS).min(shape.rows);
        let matrix =
            8 * (self.covariance_for(shape.dense).length(shape.dense) + shape.dense) as u64;
        let blocks = 8 * (shape.block_rows() * (2 * shape.dense + k + 8)) as u64;
        let per_thread = (16 * k as u64 + 8) * matrix + blocks + 128 * size as u64;
        2 * Sample::memory(shape, size) + rayon::current_num_threads() as u64 * per_thread
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        let (data, shape) = (data.rows, data.rows.shape());
        self.check_rows(shape.rows)?;
        let covariance = self.covariance_for(shape.dense);
        if covariance == Covariance::Full && shape.dense > MOST_FULL_WIDTH {
            let allowed = format!("`diagonal` above {MOST_FULL_WIDTH} features");
            return Err(Problem::invalid("params.covariance", "`full`", allowed));
        }
        let survey = TableSummary::of(data, context)?;
        let initial = scaled_initial(self.initial.as_deref(), data)?;
        let size = sample_size(shape, self.most_k());
        let sample = Sample::draw(data, &survey, size, context)?;
        let options = EmOptions {
            covariance,
            floors: &floor::floors(&survey, &sample),
            max_iterations: self.max_iterations(),
            tolerance: self.tolerance.unwrap_or(if shape.rows <= 10_000 { 1e-6 } else { 1e-4 }),
            log_scale: data.terms().iter().map(|term| term.scale.abs().ln()).sum(),
        };
        let (k, scores) = match self.stated_k() {
            Some(k) => (k, Vec::new()),
            None => {
                let sample = Sample::draw(data, &survey, CHOOSING_ROWS, context)?;
                let options = EmOptions { max_iterations: 100, ..options };
                let starts = Starts::new(&sample, &survey, options);
                starts.choose_k(self.k_choices.as_deref(), &survey, data.terms(), context)?
            }
        };
        let starts = Starts::new(&sample, &survey, options);
        let (start, restarts) = match initial {
            Some(means) => (starts.around(means, context)?, 1),
            None => {
                let restarts = self.restarts.unwrap_or_else(|| starts.usual_restarts(k));
                (starts.best(k, restarts, context)?, restarts)
            }
        };
        let rows = if sample.is_whole { &sample.rows } else { data };
        let EmOutcome { estimate, sizes, cost, iterations, converged } =
            start.improve(rows, options, context)?;

        let log_likelihood = -cost * survey.weight;
        let (gaussians, log_scale) = (estimate.gaussians, options.log_scale);
        let mut fitted = MixtureModel { gaussians, log_scale, sizes, log_likelihood, scores };
        if self.initial.is_none() {
            fitted.sort();
        }
        let params = Self {
            k: Some(k),
            k_choices: None,
            covariance: Some(covariance),
            restarts: Some(restarts),
            initial: self.initial.clone(),
            max_iterations: Some(options.max_iterations),
            tolerance: Some(options.tolerance),
        };
        let warnings = Vec::from_iter(warn_of_collapse(&estimate.collapses));
        Ok(Fit { fitted, params, converged, iterations, cost, warnings })
    }
}

fn warn_of_collapse(collapses: &[Collapse]) -> Option<Warning> {
    let widened = collapses.iter().filter(|collapses| collapses.widened).count();
    let message = format!(
        "{widened} of {} components had too few rows for a covariance of their own, and were kept \
         as wide as the average one. Their rows may be outliers.",
        collapses.len()
    );
    (widened > 0).then(|| Warning::new("collapsed_components", message))
}

impl MixtureModel {
    pub fn k(&self) -> usize {
        self.gaussians.k()
    }

    fn sort(&mut self) {
        let Gaussians { weights, means, covariances, roots, log_peaks, .. } = &mut self.gaussians;
        let order = order_by_size(weights, means);
        for values in [weights, means, covariances, roots, log_peaks] as [&mut Vec<f64>; 5] {
            *values = reordered(values, &order);
        }
        self.sizes = reordered(&self.sizes, &order);
    }
}

impl Predictor for MixtureModel {
    /// The membership of each component, then the log density in the data's units.
    fn outputs(&self) -> usize {
        self.k() + 1
    }

    fn heap_bytes(&self) -> usize {
        let Gaussians { means, covariances, roots, .. } = &self.gaussians;
        means.bytes() + covariances.bytes() + roots.bytes()
    }

    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        out.assign(&self.gaussians.evaluate(block).view().slice(s![.., ..=self.k()]));
        out.column_mut(self.k()).mapv_inplace(|log_density| log_density - self.log_scale);
    }

    fn clusters(&self) -> Option<Clusters<'_>> {
        Some(Clusters {
            centres: &self.gaussians.means,
            sizes: &self.sizes,
            weights: Some(&self.gaussians.weights),
            covariances: Some(&self.gaussians.covariances),
            inertia: None,
            log_likelihood: Some(self.log_likelihood),
            scores: &self.scores,
            criterion: ("bic", false),
        })
    }

    fn check(&self, shape: Shape) -> Result<()> {
        let Gaussians { covariance, weights, means, covariances, roots, log_peaks } =
            &self.gaussians;
        let k = self.sizes.len();
        check_array("weights", weights, k)?;
        check_array("log_peaks", log_peaks, k)?;
        check_array("means", means, k * shape.dense)?;
        check_array("covariances", covariances, k * covariance.length(shape.dense))?;
        check_array("roots", roots, covariances.len())
    }
}
