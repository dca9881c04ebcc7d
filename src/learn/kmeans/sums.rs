//! The sums over each cluster's rows, from which its centre moves.

use pulp::Simd;

use super::nearest::read_row;
use crate::learn::{Block, kernels::axpy};

#[derive(Clone, Copy, Default)]
pub struct ClusterTotals {
    pub rows: i64,
    pub weight: f64,
    /// The squared distance and the position of its farthest row, as of the last full count.
    pub farthest: (f64, u32),
}

/// Sums over rows, or the change in them.
pub struct ClusterSums {
    pub clusters: Vec<ClusterTotals>,
    /// Σ w (x − c) for each centre c. Unlike Σ w x it stays accurate far from zero.
    pub deviations: Vec<f64>,
    pub inertia: f64,
}

impl ClusterSums {
    pub fn new(k: usize, width: usize) -> Self {
        Self {
            clusters: vec![ClusterTotals::default(); k],
            deviations: vec![0.0; k * width],
            inertia: 0.0,
        }
    }

    /// A negative weight takes the row out. Returns its squared distance.
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        cluster: usize,
        point: &[f64],
        weight: f64,
        centres: &[f64],
    ) -> f64 {
        let at = cluster * point.len();
        let (point, point_rest) = S::as_simd_f64s(point);
        let centre = S::as_simd_f64s(&centres[at..]).0;
        let (factor, mut squares) = (simd.splat_f64s(weight), simd.splat_f64s(0.0));
        for ((deviation, &x), &c) in
            S::as_mut_simd_f64s(&mut self.deviations[at..]).0.iter_mut().zip(point).zip(centre)
        {
            let gap = simd.sub_f64s(x, c);
            *deviation = simd.mul_add_e_f64s(gap, factor, *deviation);
            squares = simd.mul_add_e_f64s(gap, gap, squares);
        }
        let mut distance = simd.reduce_sum_f64s(squares);
        for (at, x) in (at + point.len() * S::F64_LANES..).zip(point_rest) {
            let gap = x - centres[at];
            self.deviations[at] += weight * gap;
            distance += gap * gap;
        }
        self.clusters[cluster].rows += if weight < 0.0 { -1 } else { 1 };
        self.clusters[cluster].weight += weight;
        self.inertia += weight * distance;
        distance
    }

    pub fn merge(&mut self, other: Self) {
        for (ours, theirs) in self.clusters.iter_mut().zip(other.clusters) {
            ours.rows += theirs.rows;
            ours.weight += theirs.weight;
            if theirs.farthest.0 > ours.farthest.0 {
                ours.farthest = theirs.farthest;
            }
        }
        axpy(1.0, &other.deviations, &mut self.deviations);
        self.inertia += other.inertia;
    }
}

/// Adds a block that starts at row `first`.
#[inline(always)]
pub fn count_rows(
    simd: impl Simd,
    block: &Block,
    first: usize,
    labels: &[u16],
    centres: &[f64],
    sums: &mut ClusterSums,
) {
    let mut point = vec![0.0; block.width()];
    for (row, &label) in labels[..block.rows()].iter().enumerate() {
        read_row(block, row, &mut point);
        let distance = sums.add(simd, label.into(), &point, block.weights()[row], centres);
        let farthest = &mut sums.clusters[usize::from(label)].farthest;
        if distance > farthest.0 {
            *farthest = (distance, (first + row) as u32);
        }
    }
}

/// Moves these rows of the block, each from its old cluster to its new one.
#[inline(always)]
pub fn move_rows(
    simd: impl Simd,
    block: &Block,
    rows: &[usize],
    [from, to]: [&[u16]; 2],
    centres: &[f64],
    sums: &mut ClusterSums,
) {
    let mut point = vec![0.0; block.width()];
    for &row in rows {
        read_row(block, row, &mut point);
        sums.add(simd, from[row].into(), &point, -block.weights()[row], centres);
        sums.add(simd, to[row].into(), &point, block.weights()[row], centres);
    }
}
