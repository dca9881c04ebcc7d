//! The E step: each row's density under a mixture, and its share in each component.

use std::f64::consts::TAU;

use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::Covariance;
use crate::learn::{
    Block, Packed,
    kernels::{Lanes, dispatch},
};

/// Squared distances stop here, so that the wildest row still has memberships that add up to 1.
const FARTHEST: f64 = 1e300;

/// Weighted Gaussians over the scaled features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gaussians {
    pub covariance: Covariance,
    /// Each above 0; they add up to 1.
    pub weights: Vec<f64>,
    /// Components × features.
    pub means: Packed<f64>,
    /// Components × features × features, or components × features if diagonal.
    pub covariances: Packed<f64>,
    /// Shaped like `covariances`: the lower triangular R with RᵀR = Σ⁻¹, so that |R (x − μ)|² is
    /// the squared Mahalanobis distance.
    pub roots: Packed<f64>,
    /// ln(weight × density at the mean) of each component.
    pub log_peaks: Vec<f64>,
}

impl Gaussians {
    pub fn k(&self) -> usize {
        self.weights.len()
    }

    pub fn width(&self) -> usize {
        self.means.len() / self.k()
    }

    pub fn mean(&self, component: usize) -> &[f64] {
        &self.means[component * self.width()..][..self.width()]
    }

    /// The component's part of `covariances` or `roots`.
    pub(super) fn matrix<'a>(&self, all: &'a [f64], component: usize) -> &'a [f64] {
        let length = all.len() / self.k();
        &all[component * length..][..length]
    }

    /// Works out `log_peaks` from the weights and the roots.
    pub(super) fn set_peaks(&mut self) {
        let peak = |component: usize| {
            let root = self.matrix(&self.roots, component);
            let diagonal = root.iter().step_by(self.covariance.diagonal_step(self.width()));
            let log_root: f64 = diagonal.map(|value| value.ln()).sum();
            self.weights[component].ln() + log_root - 0.5 * self.width() as f64 * TAU.ln()
        };
        self.log_peaks = (0..self.k()).map(peak).collect();
    }

    /// Makes `out`'s columns the rows' membership of each component, then their log density, then
    /// the number of their likeliest component.
    pub(super) fn evaluate(&self, block: &Block, out: &mut Block) {
        #[inline(always)]
        fn kernel<S: Simd>(simd: S, gaussians: &Gaussians, block: &Block, out: &mut [f64]) {
            let mut at = 0;
            while S::REGISTER_COUNT >= 32 && at + 4 * S::F64_LANES <= block.stride() {
                at += gaussians.score_rows::<S, 4>(simd, block, at, out);
            }
            while at < block.stride() {
                at += gaussians.score_rows::<S, 2>(simd, block, at, out);
            }
            normalise(simd, gaussians.k(), block.stride(), out);
        }
        out.reset(block.rows(), self.k() + 2);
        let out = out.cells_mut();
        dispatch!(kernel(self, block, out))
    }

    /// Writes ln(weight × density) for `V` registers of rows from `at`, and returns their number.
    #[inline(always)]
    fn score_rows<S: Simd, const V: usize>(
        &self,
        simd: S,
        block: &Block,
        at: usize,
        out: &mut [f64],
    ) -> usize {
        let (width, stride, lanes) = (block.width(), block.stride(), S::F64_LANES);
        let length = self.covariance.length(width);
        let zero = Lanes::<f64, S>::splat(simd, 0.0);
        for (component, &peak) in self.log_peaks.iter().enumerate() {
            let mean = &self.means[component * width..][..width];
            let root = &self.roots[component * length..][..length];
            let mut rows =
                Distances { simd, cells: &block.cells()[at..], stride, mean, sums: [zero; V] };
            match self.covariance {
                Covariance::Diagonal => rows.add_diagonal(root),
                Covariance::Full => {
                    // The odd rows come first, where the triangle is narrowest.
                    for first in 0..width % 4 {
                        rows.add_band::<1>(root, first);
                    }
                    for band in 0..width / 4 {
                        rows.add_band::<4>(root, width % 4 + 4 * band);
                    }
                }
            }
            let farthest = zero.constant(FARTHEST);
            for (v, sum) in rows.sums.into_iter().enumerate() {
                let score = sum.if_less(farthest, sum, farthest) * -0.5 + peak;
                score.store(&mut out[component * stride + at + v * lanes..]);
            }
        }
        V * lanes
    }
}

/// The squared Mahalanobis distances of `V` registers of rows from one mean.
struct Distances<'a, S: Simd, const V: usize> {
    simd: S,
    cells: &'a [f64],
    stride: usize,
    mean: &'a [f64],
    sums: [Lanes<f64, S>; V],
}

impl<S: Simd, const V: usize> Distances<'_, S, V> {
    #[inline(always)]
    fn centred(&self, feature: usize) -> [Lanes<f64, S>; V] {
        let cells = &self.cells[feature * self.stride..][..V * S::F64_LANES];
        let mut centred = [Lanes::splat(self.simd, self.mean[feature]); V];
        for (v, value) in centred.iter_mut().enumerate() {
            *value = Lanes::load(self.simd, &cells[v * S::F64_LANES..]) - *value;
        }
        centred
    }

    #[inline(always)]
    fn add_squares(&mut self, values: [Lanes<f64, S>; V]) {
        for (sum, value) in self.sums.iter_mut().zip(values) {
            *sum = value.mul_add(value, *sum);
        }
    }

    #[inline(always)]
    fn add_diagonal(&mut self, root: &[f64]) {
        for (feature, &factor) in root.iter().enumerate() {
            let mut values = self.centred(feature);
            for value in &mut values {
                *value = *value * factor;
            }
            self.add_squares(values);
        }
    }

    /// Adds the squares of `M` entries of R (x − μ), from entry `first`.
    #[inline(always)]
    fn add_band<const M: usize>(&mut self, root: &[f64], first: usize) {
        let mut rows: [&[f64]; M] = [&[]; M];
        for (m, row) in rows.iter_mut().enumerate() {
            *row = &root[(first + m) * self.mean.len()..][..first + M];
        }
        let mut entries = [[Lanes::splat(self.simd, 0.0); V]; M];
        for feature in 0..first + M {
            let centred = self.centred(feature);
            for (entries, row) in entries.iter_mut().zip(rows) {
                let factor = Lanes::splat(self.simd, row[feature]);
                for (entry, value) in entries.iter_mut().zip(centred) {
                    *entry = value.mul_add(factor, *entry);
                }
            }
        }
        for entries in entries {
            self.add_squares(entries);
        }
    }
}

/// Turns `k` columns of scores into memberships, and writes the two columns after them.
#[inline(always)]
fn normalise<S: Simd>(simd: S, k: usize, stride: usize, cells: &mut [f64]) {
    let zero = Lanes::<f64, S>::splat(simd, 0.0);
    for at in (0..stride).step_by(S::F64_LANES) {
        let (mut best, mut label, mut total) = (zero.constant(f64::NEG_INFINITY), zero, zero);
        for component in 0..k {
            let score = Lanes::load(simd, &cells[component * stride + at..]);
            label = best.if_less(score, zero.constant(component as f64), label);
            best = best.max(score);
        }
        for component in 0..k {
            let cells = &mut cells[component * stride + at..];
            let share = (Lanes::load(simd, cells) - best).exp();
            share.store(cells);
            total = total + share;
        }
        let inverse = zero.constant(1.0) / total;
        for component in 0..k {
            let cells = &mut cells[component * stride + at..];
            (Lanes::load(simd, cells) * inverse).store(cells);
        }
        (best + total.ln()).store(&mut cells[k * stride + at..]);
        label.store(&mut cells[(k + 1) * stride + at..]);
    }
}
