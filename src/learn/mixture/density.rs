//! The E step: each row's density under a mixture, and its share in each component.

use pulp::Simd;

use super::{Covariance, Gaussians, diagonal, full};
use crate::learn::{
    Block,
    kernels::{Lanes, dispatch},
};

/// Squared distances stop here, so that the wildest row still has memberships that add up to 1.
const FARTHEST: f64 = 1e300;

impl Gaussians {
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
