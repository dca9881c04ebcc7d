//! The E step: each row's density under a mixture, and its share in each component.

use std::f64::consts::TAU;

use pulp::Simd;

use super::{Covariance, diagonal, full};
use crate::learn::{
    Block, Packed,
    kernels::{Lanes, dispatch},
};

/// Squared distances stop here, so that the wildest row still has memberships that add up to 1.
const FARTHEST: f64 = 1e300;

/// Weighted Gaussians over the scaled features.
#[derive(Clone, Debug, PartialEq)]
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

    /// A block whose columns are the rows' membership of each component, then their log density, then
    /// the number of their likeliest component.
    pub(super) fn evaluate(&self, block: &Block) -> Block {
        let mut shares = Block::new(block.rows(), self.k() + 2);
        let out = shares.cells_mut();
        let distances = &mut out[..self.k() * block.stride()];
        match self.covariance {
            Covariance::Full => full::write_distances(self, block, distances),
            Covariance::Diagonal => diagonal::write_distances(self, block, distances),
        }
        dispatch!(normalise(&self.log_peaks, block.stride(), out));
        shares
    }
}

/// Turns a column of squared distances for each peak into memberships, and writes the two columns after them.
#[inline(always)]
fn normalise<S: Simd>(simd: S, log_peaks: &[f64], stride: usize, cells: &mut [f64]) {
    let (k, zero) = (log_peaks.len(), Lanes::<f64, S>::splat(simd, 0.0));
    let farthest = zero.constant(FARTHEST);
    for at in (0..stride).step_by(S::F64_LANES) {
        let (mut best, mut label, mut total) = (zero.constant(f64::NEG_INFINITY), zero, zero);
        for (component, &peak) in log_peaks.iter().enumerate() {
            let cells = &mut cells[component * stride + at..];
            let score = Lanes::load(simd, cells).min(farthest) * -0.5 + peak;
            score.store(cells);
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
