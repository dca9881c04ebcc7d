//! k-means: `k` centres that minimise the inertia, Σ w |x − nearest centre|².

pub(super) mod centres;
mod choose;
pub(super) mod lloyd;
mod margins;
pub(super) mod nearest;
mod restarts;
pub(super) mod seed;
mod sums;
#[cfg(test)]
mod tests;

use ndarray::ArrayViewMut2;

use self::{
    centres::{
        MOST_CLUSTERS, check_choices, check_count, check_initial, order_by_size, reordered,
        scaled_initial, too_few_distinct_rows,
    },
    lloyd::{Partition, StopRule},
    nearest::labels,
    restarts::{start, step_work},
};
use super::{
    About, Algorithm, Block, Clusters, Encoding, Fit, Loss, Packed, Parameters, Predictor, RowPlot,
    Score, Shape, Task, Training,
    parameters::{Allowed::*, parameters},
    survey::{Sample, TableSummary, check_array},
};
use crate::{
    compute::Context,
    problem::{Result, Warning},
};

parameters! {
    /// Clusters rows around `k` centres, by their distances on the scaled features.
    pub struct KMeans {
        /// By default the number with the best silhouette.
        k: usize, label "Clusters", allow Between(1, MOST_CLUSTERS);
        /// The numbers to choose `k` from, in place of the usual ones.
        k_choices: Vec<usize>, label "Clusters to try";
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
pub struct KMeansModel {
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

    /// The most clusters that the fit may have.
    fn most_k(&self) -> usize {
        let listed = self.k_choices.iter().flatten().copied().max();
        self.stated_k().or(listed).unwrap_or(choose::MOST_CHOSEN)
    }
}

impl Algorithm for KMeans {
    type Fitted = KMeansModel;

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

    fn products_per_row(fitted: &KMeansModel, _: usize) -> usize {
        fitted.centres.len()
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
        let threads = rayon::current_num_threads() as u64;
        let stated = self.stated_k();
        let k = self.most_k();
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
        self.check_rows(shape.rows)?;
        let survey = TableSummary::of(data, context)?;
        let initial = scaled_initial(self.initial.as_deref(), data)?;
        let limits = StopRule {
            max_iterations: self.max_iterations(),
            tolerance: self.tolerance.unwrap_or(if shape.rows <= 10_000 { 1e-10 } else { 1e-4 }),
            variance: survey.total_variance(),
        };
        let (k, scores) = match self.stated_k() {
            Some(k) => (k, Vec::new()),
            None => {
                let sample = Sample::draw(data, &survey, choose::SAMPLE_ROWS, context)?;
                let limits = StopRule { max_iterations: 100, tolerance: 1e-4, ..limits };
                choose::choose_k(&sample, self.k_choices.as_deref(), limits, context)?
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
        let Partition { mut centres, mut sizes, inertia, iterations, converged, lacks_rows } =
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
            k_choices: None,
            restarts: Some(restarts),
            initial: self.initial.clone(),
            max_iterations: Some(limits.max_iterations),
            tolerance: Some(limits.tolerance),
        };
        let fitted = KMeansModel { centres: centres.into(), sizes, inertia, scores };
        Ok(Fit { fitted, params, converged, iterations, cost: inertia, warnings })
    }
}

pub(super) fn sample_size(shape: Shape, k: usize) -> usize {
    Sample::size(shape).max(16 * k)
}

impl Predictor for KMeansModel {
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
