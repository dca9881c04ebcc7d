//! Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean.
//!
//! Two savings leave the result as it is. A row is looked at only once its margin is used up,
//! and only the rows that change cluster change the sums.

use std::{
    ops::Range,
    sync::{Mutex, PoisonError},
};

use super::{
    margins::{drifts, narrow_margins},
    nearest::{Assignment, CentreRanker, read_row},
    sums::{ClusterSums, ClusterTotals, count_rows, move_rows},
};
use crate::{
    compute::{Context, Point, Rows},
    learn::{Block, Blocks, kernels::dispatch, passes::fold_runs},
    problem::Result,
};

/// Sums are made afresh once they have shrunk by this factor, before cancellation shows in them.
const MOST_SHRINKAGE: f64 = 1e3;
/// Picking more than this share of a block's rows takes longer than looking at them all.
const MOST_PICKED: f64 = 0.75;

/// When to stop.
#[derive(Clone, Copy)]
pub struct StopRule {
    pub max_iterations: usize,
    /// The fit has converged when the centres' squared moves add up to no more than this times the
    /// mean variance of the features. At 0 every iteration runs.
    pub tolerance: f64,
    /// The sum of the features' variances.
    pub variance: f64,
}

/// Centres, with the sizes and inertia of the rows that are nearest to them.
pub struct Partition {
    pub centres: Vec<f64>,
    pub sizes: Vec<u64>,
    pub inertia: f64,
    pub iterations: usize,
    pub converged: bool,
    /// A cluster is empty although every row sits on a centre.
    pub lacks_rows: bool,
}

struct Lloyd<'a> {
    data: &'a dyn Blocks,
    context: &'a Context,
    width: usize,
    centres: Vec<f64>,
    /// One per block: six bytes a row.
    assignments: Vec<Mutex<Assignment>>,
    /// The unit of the margins.
    unit: f64,
    sums: ClusterSums,
    /// The inertia and the clusters at the last full count.
    counted: (f64, Vec<ClusterTotals>),
}

pub fn run(
    data: &dyn Blocks,
    centres: Vec<f64>,
    limits: StopRule,
    context: &Context,
) -> Result<Partition> {
    let width = data.shape().dense;
    let assignments = (0..data.shape().blocks()).map(|_| Mutex::default()).collect();
    let (sums, counted) = (ClusterSums::new(0, 0), (0.0, Vec::new()));
    let mut lloyd = Lloyd { data, context, width, centres, assignments, unit: 1.0, sums, counted };
    lloyd.count_all()?;
    context.record(Point::new(0, lloyd.sums.inertia));
    let (mut iterations, mut converged) = (0, false);
    while iterations < limits.max_iterations && !context.is_out_of_time() {
        context.check()?;
        let donors = lloyd.donors(limits.variance);
        let shifts = lloyd.move_centres();
        let moved: f64 = shifts.iter().map(|shift| shift * shift).sum();
        if lloyd.fill_empty_clusters(&donors) {
            lloyd.count_all()?;
            converged = false;
        } else {
            if moved > 0.0 {
                lloyd.reassign(&shifts)?;
            }
            let settled = moved <= limits.tolerance * limits.variance / width as f64;
            converged = settled && lloyd.donors(limits.variance).is_empty();
        }
        iterations += 1;
        context.record(Point::new(iterations, lloyd.sums.inertia));
        context.advance(iterations as f64 / limits.max_iterations as f64);
        if converged && limits.tolerance > 0.0 {
            break;
        }
    }
    let sizes: Vec<u64> = lloyd.sums.clusters.iter().map(|cluster| cluster.rows as u64).collect();
    let lacks_rows = sizes.contains(&0) && lloyd.donors(limits.variance).is_empty();
    let (centres, inertia) = (lloyd.centres, lloyd.sums.inertia);
    Ok(Partition { centres, sizes, inertia, iterations, converged, lacks_rows })
}

impl Lloyd<'_> {
    /// Folds over the blocks, lending `step` the rows of each, their assignment and a block to fill.
    fn pass(
        &self,
        step: impl Fn(&mut ClusterSums, Range<usize>, &mut Assignment, &mut Block) + Sync,
    ) -> Result<ClusterSums> {
        let (length, k) = (self.data.shape().block_rows(), self.centres.len() / self.width);
        let step = |sums: &mut ClusterSums, rows: Range<usize>, block: &mut Block| {
            let known = self.assignments[rows.start / length].lock();
            step(sums, rows, &mut known.unwrap_or_else(PoisonError::into_inner), block);
        };
        let start = || ClusterSums::new(k, self.width);
        fold_runs(
            self.data,
            self.context,
            (8 * k).div_ceil(length),
            start,
            step,
            ClusterSums::merge,
        )
    }

    fn count_all(&mut self) -> Result<()> {
        let ranker = CentreRanker::new(&self.centres, self.width);
        self.sums = self.pass(|sums, rows, known, block| {
            self.data.fill(&Rows::Run(rows.clone()), block);
            ranker.assign(block, known);
            dispatch!(count_rows(block, rows.start, &known.labels, &self.centres, sums));
        })?;
        self.unit = ranker.unit;
        self.counted = (self.sums.inertia, self.sums.clusters.clone());
        Ok(())
    }

    /// Returns how far each centre went.
    fn move_centres(&mut self) -> Vec<f64> {
        let ClusterSums { clusters, deviations, inertia } = &mut self.sums;
        let parts =
            self.centres.chunks_exact_mut(self.width).zip(deviations.chunks_exact_mut(self.width));
        let move_centre =
            |((centre, deviations), cluster): ((&mut [f64], &mut [f64]), &ClusterTotals)| {
                let mut squared = 0.0;
                for (value, deviation) in
                    centre.iter_mut().zip(deviations).filter(|_| cluster.rows > 0)
                {
                    let moved = *value + std::mem::take(deviation) / cluster.weight;
                    squared += (moved - *value) * (moved - *value);
                    *value = moved;
                }
                *inertia -= cluster.weight * squared;
                squared.sqrt()
            };
        parts.zip(clusters.iter()).map(move_centre).collect()
    }

    /// Brings the assignments and the sums up to date after the centres moved by `shifts`.
    fn reassign(&mut self, shifts: &[f64]) -> Result<()> {
        let ranker = CentreRanker::new(&self.centres, self.width);
        // Both factors err towards looking at a row.
        let kept = (ranker.unit / self.unit * (1.0 - 1e-6)) as f32;
        let drifts = drifts(shifts, ranker.unit * (1.0 + 1e-6));
        let change = self.pass(|sums, rows, known, block| {
            let mut doubtful = dispatch!(narrow_margins(known, rows.clone(), kept, &drifts));
            if doubtful.is_empty() {
                return;
            }
            if doubtful.len() as f64 > MOST_PICKED * rows.len() as f64 {
                doubtful = (rows.start as u32..rows.end as u32).collect();
                self.data.fill(&Rows::Run(rows.clone()), block);
            } else {
                self.data.fill(&Rows::Picked(&doubtful), block);
            }
            let mut found = Assignment::default();
            ranker.assign(block, &mut found);
            let (before, moved) = known.update(&doubtful, rows.start, &found);
            dispatch!(move_rows(block, &moved, [&before, &found.labels], &self.centres, sums));
        })?;
        self.unit = ranker.unit;
        self.sums.merge(change);
        let (inertia, clusters) = &self.counted;
        let mut clusters = self.sums.clusters.iter().zip(clusters);
        if self.sums.inertia * MOST_SHRINKAGE < *inertia
            || clusters
                .any(|(now, then)| now.rows == 0 || now.weight * MOST_SHRINKAGE < then.weight)
        {
            self.count_all()?;
        }
        Ok(())
    }

    /// Rows for the empty clusters to move to: the farthest, at most one from each other cluster.
    fn donors(&self, variance: f64) -> Vec<u32> {
        let empty = self.sums.clusters.iter().filter(|cluster| cluster.rows == 0).count();
        let clusters = self.sums.clusters.iter().zip(self.centres.chunks_exact(self.width));
        let beyond_rounding = |(cluster, centre): (&ClusterTotals, &[f64])| {
            let scale = variance + centre.iter().map(|value| value * value).sum::<f64>();
            (cluster.rows > 1 && cluster.farthest.0 > 1e-28 * scale).then_some(cluster.farthest)
        };
        let mut rows: Vec<_> = clusters.filter(|_| empty > 0).filter_map(beyond_rounding).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        rows.into_iter().take(empty).map(|(_, row)| row).collect()
    }

    /// Returns whether any centre was placed.
    fn fill_empty_clusters(&mut self, donors: &[u32]) -> bool {
        let clusters = self.centres.chunks_exact_mut(self.width).zip(&self.sums.clusters);
        for ((centre, _), donor) in clusters.filter(|(_, cluster)| cluster.rows == 0).zip(donors) {
            read_row(&self.data.block(&Rows::Picked(&[*donor])), 0, centre);
        }
        !donors.is_empty()
    }
}
