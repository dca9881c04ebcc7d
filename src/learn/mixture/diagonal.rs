//! The two sums over a block that a diagonal covariance needs. Each reads the block once for all
//! components, since a wide one does not stay in the cache.

use pulp::Simd;

use super::Gaussians;
use crate::learn::{
    Block,
    kernels::{Lanes, dispatch},
};

/// Sums that run side by side, to hide the latency of an addition.
const MOST_REGISTERS: usize = 4;

#[inline(always)]
const fn registers<S: Simd>() -> usize {
    if MOST_REGISTERS * S::F64_LANES <= Block::LANES { MOST_REGISTERS } else { 2 }
}

/// Writes a padded column of squared Mahalanobis distances for each component to the zeroed `out`.
pub fn write_distances(gaussians: &Gaussians, block: &Block, out: &mut [f64]) {
    #[inline(always)]
    fn kernel(_: impl Simd, gaussians: &Gaussians, block: &Block, out: &mut [f64]) {
        for feature in 0..block.width() {
            for (component, out) in out.chunks_exact_mut(block.stride().max(1)).enumerate() {
                let at = component * block.width() + feature;
                let (mean, root) = (gaussians.means[at], gaussians.roots[at]);
                for (sum, x) in out.iter_mut().zip(block.column(feature)) {
                    *sum += ((x - mean) * root).powi(2);
                }
            }
        }
    }
    dispatch!(kernel(gaussians, block, out));
}

/// Adds Σ s (x − μ) and Σ s (x − μ)² to `sums`, each shaped components × features. `shares` has a
/// column of s for each component.
pub fn add_moments(gaussians: &Gaussians, block: &Block, shares: &Block, sums: [&mut [f64]; 2]) {
    #[inline(always)]
    fn kernel<S: Simd>(
        simd: S,
        gaussians: &Gaussians,
        block: &Block,
        shares: &Block,
        [first, second]: [&mut [f64]; 2],
    ) {
        let (lanes, zero) = (S::F64_LANES, Lanes::<f64, S>::splat(simd, 0.0));
        let step = registers::<S>() * lanes;
        for feature in 0..block.width() {
            for component in 0..gaussians.k() {
                let at = component * block.width() + feature;
                let mean = gaussians.means[at];
                let (mut gaps, mut squares) = ([zero; MOST_REGISTERS], [zero; MOST_REGISTERS]);
                let cells = block.column(feature).chunks_exact(step);
                for (cells, shares) in cells.zip(shares.column(component).chunks_exact(step)) {
                    for v in 0..registers::<S>() {
                        let gap = Lanes::<f64, S>::load(simd, &cells[v * lanes..]) - mean;
                        let weighted = gap * Lanes::load(simd, &shares[v * lanes..]);
                        gaps[v] = gaps[v] + weighted;
                        squares[v] = weighted.mul_add(gap, squares[v]);
                    }
                }
                first[at] += ((gaps[0] + gaps[1]) + (gaps[2] + gaps[3])).total();
                second[at] += ((squares[0] + squares[1]) + (squares[2] + squares[3])).total();
            }
        }
    }
    dispatch!(kernel(gaussians, block, shares, sums));
}
