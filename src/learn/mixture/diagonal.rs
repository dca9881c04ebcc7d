//! The two sums over a block that a diagonal covariance needs. Each reads the block once for all
//! components, since a wide one does not stay in the cache.

use pulp::Simd;

use super::Gaussians;
use crate::learn::{
    Block,
    kernels::{Lanes, Lookahead, dispatch},
};

/// The columns that are read together, for every component.
const BAND: usize = 16;
/// Sums that run side by side, to hide the latency of an addition.
const MOST_REGISTERS: usize = 4;

#[inline(always)]
const fn registers<S: Simd>() -> usize {
    if MOST_REGISTERS * S::F64_LANES <= Block::LANES { MOST_REGISTERS } else { 2 }
}

/// Writes a padded column of squared Mahalanobis distances for each component.
pub fn write_distances(
    gaussians: &Gaussians,
    block: &Block,
    out: &mut [f64],
    ahead: &mut Lookahead<'_>,
) {
    #[inline(always)]
    fn kernel<S: Simd>(
        simd: S,
        gaussians: &Gaussians,
        block: &Block,
        out: &mut [f64],
        ahead: &mut Lookahead<'_>,
    ) {
        let (width, stride, lanes) = (block.width(), block.stride(), S::F64_LANES);
        let step = registers::<S>() * lanes;
        for start in (0..width).step_by(BAND) {
            let count = BAND.min(width - start);
            for at in (0..stride).step_by(step) {
                let cells = &block.cells()[start * stride + at..];
                for component in 0..gaussians.k() {
                    let means = &gaussians.means[component * width + start..][..count];
                    let roots = &gaussians.roots[component * width + start..][..count];
                    let out = &mut out[component * stride + at..][..step];
                    let mut sums = [Lanes::<f64, S>::splat(simd, 0.0); MOST_REGISTERS];
                    let mut coming = ahead.stream(count, step);
                    for (feature, (&mean, &root)) in means.iter().zip(roots).enumerate() {
                        coming.fetch();
                        let cells = cells[feature * stride..][..step].chunks_exact(lanes);
                        for (sum, cells) in sums.iter_mut().zip(cells) {
                            let z = (Lanes::<f64, S>::load(simd, cells) - mean) * root;
                            *sum = z.mul_add(z, *sum);
                        }
                    }
                    for (&sum, out) in sums.iter().zip(out.chunks_exact_mut(lanes)) {
                        (sum + Lanes::load(simd, out)).store(out);
                    }
                }
            }
        }
    }
    out.fill(0.0);
    ahead.pace(gaussians.k());
    dispatch!(kernel(gaussians, block, out, ahead));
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
