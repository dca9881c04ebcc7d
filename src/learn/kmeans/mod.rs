//! k-means: `k` centres that minimise the inertia, Σ w |x − nearest centre|².

pub(super) mod centres;
mod choose;
pub(super) mod lloyd;
mod margins;
mod nearest;
pub(super) mod seed;
mod tally;
#[cfg(test)]
mod tests;

use ndarray::ArrayViewMut2;

use self::{
    centres::{
        MOST_CLUSTERS, check_initial, order_by_size, reordered, scaled_initial,
        too_few_distinct_rows,
    },
    lloyd::{Clustering, Limits},
    nearest::{Assignment, Screen, label_exactly},
};
use super::{
    About, Algorithm, Block, Clusters, Encoding, Fit, Loss, Packed, Parameters, Predictor, RowPlot,
    Score, Shape, Task, Training,
    parameters::{Allowed::*, parameters},
    survey::{Sample, Survey, check_array, least_of},
};
use crate::{
    compute::Context,
    problem::{Result, Warning},
};

/// Starts are compared after at least this many steps, if they take that many.
const LEAST_TRIAL_STEPS: usize = 10;

parameters! {
    /// Clusters rows around `k` centres, by their distances on the scaled features.
    pub struct KMeans {
        /// By default the number with the best silhouette.
        k: usize, label "Clusters", allow Between(1, MOST_CLUSTERS);
        /// How many k-means++ starts are tried: 10, or fewer where each is costly.
        restarts: usize, allow Between(1, 1000);
        /// The most steps of Lloyd's algorithm.
        max_iterations: usize = 300, label "Most iterations", allow Between(0, 1_000_000);
        /// Stops when the centres' squared moves add up to this share of the features' mean variance:
        /// 1e-10 for up to 10,000 rows, else 1e-4. 0 runs every iteration.
        tolerance: f64, allow AtLeast(0);
        /// A list of centres, in the data's units. The clusters keep their order.
        initial: Vec<Vec<f64>>, label "Starting centres";
    }
}

/// Clusters in the order of `initial`, or else from the largest to the smallest.
#[derive(Clone, Debug, PartialEq)]
pub struct Fitted {
    /// Clusters × features, on the scaled features.
    pub centres: Packed<f64>,
    /// The training rows nearest to each centre.
    pub sizes: Vec<u64>,
    /// On the scaled features.
    pub inertia: f64,
    /// The silhouette of each `k` that was tried, where higher is better. Empty if `k` was given.
    pub scores: Vec<Score>,
}

impl KMeans {
    /// The number of clusters, unless it is to be chosen.
    fn stated_k(&self) -> Option<usize> {
        self.k.or(self.initial.as_ref().map(Vec::len))
    }
}

impl Algorithm for KMeans {
    type Fitted = Fitted;

    const ABOUT: About = About {
        title: "k-means",
        summary: "Groups similar rows.",
        tasks: &[Task::Clustering],
        plot: Some(RowPlot::Clusters),
        ..About::USUAL
    };

    fn encoding(&self) -> Encoding {
        Encoding::Distance
    }

    fn products_per_row(fitted: &Fitted, _: usize) -> usize {
        fitted.centres.len()
    }

    fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.initial
            .as_ref()
            .map_or(Ok(()), |initial| check_initial(initial, self.k, self.restarts))
    }

    fn memory(&self, shape: Shape, _: Option<Loss>) -> u64 {
        let threads = rayon::current_num_threads() as u64;
        let stated = self.stated_k();
        let k = stated.unwrap_or(choose::MOST_CHOSEN);
        let size = sample_size(shape, k).min(shape.rows);
        let centres = 8 * k as u64 * (shape.dense as u64 + 4);
        let block = 16 * shape.block_rows() as u64 * (shape.dense as u64 + 4);
        let pairs = stated.map_or(choose::SAMPLE_ROWS.min(shape.rows) as u64, |_| 0);
        let choosing = 10 * pairs * (pairs + 3 * shape.dense as u64);
        let per_thread = 16 * centres + block + 128 * size as u64;
        8 * shape.rows as u64 + Sample::memory(shape, size) + choosing + threads * per_thread
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        let (data, shape) = (data.rows, data.rows.shape());
        let survey = Survey::of(data, context)?;
        let initial = scaled_initial(self.initial.as_deref(), self.stated_k(), data)?;
        let limits = Limits {
            max_iterations: self.max_iterations(),
            tolerance: self.tolerance.unwrap_or(if shape.rows <= 10_000 { 1e-10 } else { 1e-4 }),
            variance: survey.total_variance(),
        };
        let (k, scores) = match self.stated_k() {
            Some(k) => (k, Vec::new()),
            None => {
                let sample = Sample::draw(data, &survey, choose::SAMPLE_ROWS, context)?;
                let limits = Limits { max_iterations: 100, tolerance: 1e-4, ..limits };
                choose::choose_k(&sample, limits, context)?
            }
        };
        let (clustering, restarts) = match initial {
            Some(centres) => (lloyd::run(data, centres, limits, context)?, 1),
            None => {
                let sample = Sample::draw(data, &survey, sample_size(shape, k), context)?;
                let usual = (100_000_000 / step_work(&sample, k)).clamp(1, 10);
                let restarts = self.restarts.unwrap_or(usual);
                let start = start(&sample, k, restarts, limits, context)?;
                let rows = if sample.is_whole { &sample.rows } else { data };
                (lloyd::run(rows, start, limits, context)?, restarts)
            }
        };
        let Clustering { mut centres, mut sizes, inertia, iterations, converged, lacks_rows } =
            clustering;
        let occupied = sizes.iter().filter(|&&size| size > 0).count();
        if lacks_rows {
            return Err(too_few_distinct_rows(k, occupied));
        }
        if self.initial.is_none() {
            let as_numbers: Vec<f64> = sizes.iter().map(|&size| size as f64).collect();
            let order = order_by_size(&as_numbers, &centres);
            (centres, sizes) = (reordered(&centres, &order), reordered(&sizes, &order));
        }
        let warnings = Vec::from_iter((occupied < k).then(|| {
            let message =
                format!("The fit stopped while {} of {k} clusters had no rows.", k - occupied);
            Warning::new("empty_clusters", message)
        }));
        let params = Self {
            k: Some(k),
            restarts: Some(restarts),
            initial: self.initial.clone(),
            max_iterations: Some(limits.max_iterations),
            tolerance: Some(limits.tolerance),
        };
        let fitted = Fitted { centres: centres.into(), sizes, inertia, scores };
        Ok(Fit { fitted, params, converged, iterations, cost: inertia, warnings })
    }
}

pub(super) fn sample_size(shape: Shape, k: usize) -> usize {
    Sample::size(shape).max(16 * k)
}

/// The centres that the final fit starts from. A small table goes back to the winning seeds, so
/// that its history shows the whole descent; a large one carries on from its sample's optimum.
fn start(
    sample: &Sample,
    k: usize,
    restarts: usize,
    limits: Limits,
    context: &Context,
) -> Result<Vec<f64>> {
    let (seeds, reached) = if restarts == 1 {
        let seeds = seed::seed(&sample.block, k, 0, context)?;
        (seeds.clone(), seeds)
    } else {
        // A poor start shows within a few steps; the long creep after them changes little.
        let affordable = (30_000_000 / step_work(sample, k)).max(LEAST_TRIAL_STEPS);
        let trial = Limits { max_iterations: limits.max_iterations.min(affordable), ..limits };
        let (seeds, clustering) = best_restart(sample, k, restarts, trial, context)?;
        (seeds, clustering.centres)
    };
    if sample.is_whole {
        return Ok(seeds);
    }
    Ok(lloyd::run(&sample.rows, reached, limits, &context.quiet())?.centres)
}

/// About the products that one step on the sample takes.
fn step_work(sample: &Sample, k: usize) -> usize {
    sample.block.rows() * (sample.block.width() + 8) * k
}

/// The seeds that lead to the least inertia, and where they lead.
fn best_restart(
    sample: &Sample,
    k: usize,
    restarts: usize,
    limits: Limits,
    context: &Context,
) -> Result<(Vec<f64>, Clustering)> {
    let quiet = context.quiet();
    let attempt = |restart| {
        let seeds = seed::seed(&sample.block, k, restart, &quiet)?;
        Ok((seeds.clone(), lloyd::run(&sample.rows, seeds, limits, &quiet)?))
    };
    least_of(restarts, context, attempt, |(_, clustering)| clustering.inertia)
}

/// The nearest centre of each row.
pub(super) fn labels(block: &Block, centres: &[f64]) -> Vec<u16> {
    let mut found = Assignment::default();
    // A few rows do not repay the making of a screen.
    if block.rows() <= 2 * Block::LANES {
        found.labels.resize(block.rows(), 0);
        label_exactly(block, &Vec::from_iter(0..block.rows()), centres, &mut found.labels);
    } else {
        Screen::new(centres, block.width()).assign(block, &mut found);
    }
    found.labels.truncate(block.rows());
    found.labels
}

impl Predictor for Fitted {
    fn heap_bytes(&self) -> usize {
        self.centres.bytes() + size_of_val(&self.sizes[..])
    }

    /// The one output is the number of the cluster.
    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        out.iter_mut()
            .zip(labels(block, &self.centres))
            .for_each(|(out, label)| *out = label.into());
    }

    fn clusters(&self) -> Option<Clusters<'_>> {
        Some(Clusters {
            centres: &self.centres,
            sizes: &self.sizes,
            weights: None,
            covariances: None,
            inertia: Some(self.inertia),
            log_likelihood: None,
            scores: &self.scores,
            criterion: ("silhouette", true),
        })
    }

    fn check(&self, shape: Shape) -> Result<()> {
        check_array("centres", &self.centres, self.sizes.len() * shape.dense)
    }
}
