//! The two sums over a block that a full covariance needs. The distances have a kernel of their
//! own: with the general product, the benchmark's `mixture` takes 1.39 times as long.

use std::ops::Range;

use ndarray::ArrayViewMut2;
use pulp::Simd;

use super::Gaussians;
use crate::learn::{
    Block,
    kernels::{Lanes, add_gram, dispatch},
};

/// Rows whose centred copy is made at once; for a dozen or two features it stays in the first cache.
const TILE: usize = 17 * Block::LANES;

/// Writes a padded column of squared Mahalanobis distances for each component.
pub fn write_distances(gaussians: &Gaussians, block: &Block, out: &mut [f64]) {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, gaussians: &Gaussians, block: &Block, out: &mut [f64]) {
        let mut at = 0;
        while S::REGISTER_COUNT >= 32 && at + 4 * S::F64_LANES <= block.stride() {
            at += measure_rows::<S, 4>(simd, gaussians, block, at, out);
        }
        while at < block.stride() {
            at += measure_rows::<S, 2>(simd, gaussians, block, at, out);
        }
    }
    dispatch!(kernel(gaussians, block, out));
}

/// Does `V` registers of rows from `at`, and returns their number.
#[inline(always)]
fn measure_rows<S: Simd, const V: usize>(
    simd: S,
    gaussians: &Gaussians,
    block: &Block,
    at: usize,
    out: &mut [f64],
) -> usize {
    let (width, stride, lanes) = (block.width(), block.stride(), S::F64_LANES);
    for component in 0..gaussians.k() {
        let mean = &gaussians.means[component * width..][..width];
        let root = &gaussians.roots[component * width * width..][..width * width];
        let sums = [Lanes::splat(simd, 0.0); V];
        let mut rows = Distances { simd, cells: &block.cells()[at..], stride, mean, sums };
        // The odd rows come first, where the triangle is narrowest.
        for first in 0..width % 4 {
            rows.add_band::<1>(root, first);
        }
        for band in 0..width / 4 {
            rows.add_band::<4>(root, width % 4 + 4 * band);
        }
        for (v, sum) in rows.sums.into_iter().enumerate() {
            sum.store(&mut out[component * stride + at + v * lanes..]);
        }
    }
    V * lanes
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
            for (sum, entry) in self.sums.iter_mut().zip(entries) {
                *sum = entry.mul_add(entry, *sum);
            }
        }
    }
}

/// Adds Σ s (x − μ) and the lower triangle of Σ s (x − μ)(x − μ)ᵀ to each component's part of the
/// sums. `shares` has a column of s for each component.
pub fn add_moments(
    gaussians: &Gaussians,
    block: &Block,
    shares: &Block,
    [first, second]: [&mut [f64]; 2],
) {
    let (width, stride) = (block.width(), block.stride());
    let mut tile = Block::new(TILE.min(stride), width + 1);
    for start in (0..stride).step_by(TILE) {
        let rows = start..stride.min(start + TILE);
        let (roots, centred) =
            tile.cells_mut()[..(width + 1) * rows.len()].split_at_mut(rows.len());
        let sums = first.chunks_exact_mut(width).zip(second.chunks_exact_mut(width * width));
        for (component, (first, second)) in sums.enumerate() {
            let shares = &shares.column(component)[rows.clone()];
            if shares.iter().all(|&share| share == 0.0) {
                continue;
            }
            let mean = gaussians.mean(component);
            dispatch!(centre(block, rows.clone(), mean, shares, [roots, centred, first]));
            let second = ArrayViewMut2::from_shape((width, width), second).expect("square");
            add_gram(centred, rows.len(), None, second);
        }
    }
}

/// Writes √s to `roots` and the columns of z = √s (x − μ) to `out`, and adds Σ √s z to `first`.
#[inline(always)]
fn centre<S: Simd>(
    simd: S,
    block: &Block,
    rows: Range<usize>,
    mean: &[f64],
    shares: &[f64],
    [roots, out, first]: [&mut [f64]; 3],
) {
    let lanes = S::F64_LANES;
    for (root, share) in roots.iter_mut().zip(shares) {
        *root = share.sqrt();
    }
    for (feature, (&mean, first)) in mean.iter().zip(first).enumerate() {
        let cells = block.column(feature)[rows.clone()].chunks_exact(2 * lanes);
        let out = out[feature * rows.len()..].chunks_exact_mut(2 * lanes);
        let mut sums = [Lanes::<f64, S>::splat(simd, 0.0); 2];
        for ((cells, roots), out) in cells.zip(roots.chunks_exact(2 * lanes)).zip(out) {
            for (half, sum) in sums.iter_mut().enumerate() {
                let root = Lanes::load(simd, &roots[half * lanes..]);
                let z = (Lanes::<f64, S>::load(simd, &cells[half * lanes..]) - mean) * root;
                *sum = z.mul_add(root, *sum);
                z.store(&mut out[half * lanes..]);
            }
        }
        *first += (sums[0] + sums[1]).total();
    }
}
