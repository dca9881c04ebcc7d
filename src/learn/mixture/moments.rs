//! The sums that the M step needs, gathered while a block's memberships are still in cache.

use std::ops::Range;

use ndarray::ArrayViewMut2;
use pulp::Simd;

use super::{Covariance, Gaussians};
use crate::{
    compute::Context,
    learn::{
        Block, Blocks, fold_blocks,
        kernels::{Lanes, add_gram, axpy, dispatch, dot},
    },
    problem::Result,
};

/// Rows whose centred copy is made at once; for a dozen or two features it stays in the first cache.
const TILE: usize = 17 * Block::LANES;
/// A smaller membership changes no sum, and its products would be slow subnormal numbers.
const LEAST_MEMBERSHIP: f64 = 1e-40;

/// For each component, sums over rows with weight w and membership r.
pub struct Moments {
    /// Σ r
    pub rows: Vec<f64>,
    /// Σ w r
    pub weights: Vec<f64>,
    /// Σ w r (x − μ). Sums about the present mean stay accurate far from zero.
    pub first: Vec<f64>,
    /// Σ w r (x − μ)(x − μ)ᵀ: its lower triangle, or its diagonal alone.
    pub second: Vec<f64>,
    /// The rows for which it is the likeliest component.
    pub sizes: Vec<u64>,
    /// Σ w ln density, over all components.
    pub log_likelihood: f64,
}

impl Moments {
    /// The E step and the sums of the M step, in one pass.
    pub fn expected(data: &dyn Blocks, gaussians: &Gaussians, context: &Context) -> Result<Self> {
        let k = gaussians.k();
        Self::gather(data, gaussians, context, &|moments, block, _, shares| {
            gaussians.evaluate(block, shares);
            moments.log_likelihood += dot(shares.column(k), block.weights());
            for &label in &shares.column(k + 1)[..block.rows()] {
                moments.sizes[label as usize] += 1;
            }
        })
    }

    /// The sums when each row belongs wholly to one component. Only the means are read.
    pub fn labelled(
        data: &dyn Blocks,
        gaussians: &Gaussians,
        labels: &[u16],
        context: &Context,
    ) -> Result<Self> {
        Self::gather(data, gaussians, context, &|_, block, first, shares| {
            shares.reset(block.rows(), gaussians.k());
            shares.cells_mut().fill(0.0);
            for (row, &label) in labels[first..][..block.rows()].iter().enumerate() {
                shares.column_mut(label.into())[row] = 1.0;
            }
        })
    }

    /// `share` gets a block and its first row, and writes a column of memberships per component.
    fn gather(
        data: &dyn Blocks,
        gaussians: &Gaussians,
        context: &Context,
        share: &(impl Fn(&mut Self, &Block, usize, &mut Block) + Sync),
    ) -> Result<Self> {
        let (k, width) = (gaussians.k(), gaussians.width());
        let start = || Self {
            rows: vec![0.0; k],
            weights: vec![0.0; k],
            first: vec![0.0; k * width],
            second: vec![0.0; k * gaussians.covariance.length(width)],
            sizes: vec![0; k],
            log_likelihood: 0.0,
        };
        let step = |moments: &mut Self, block: &Block, first: usize| {
            Block::with_spare(|shares| {
                share(moments, block, first, shares);
                Block::with_spare(|tile| moments.add(gaussians, block, shares, tile));
            });
        };
        fold_blocks(data, context, start, step, Self::merge)
    }

    fn add(&mut self, gaussians: &Gaussians, block: &Block, shares: &Block, tile: &mut Block) {
        let (width, stride) = (block.width(), block.stride());
        let full = gaussians.covariance == Covariance::Full;
        let length = if full { TILE.min(stride) } else { stride };
        tile.reset(length, if full { width + 1 } else { 1 });
        for start in (0..stride).step_by(length) {
            let rows = start..stride.min(start + length);
            let (roots, centred) = tile.cells_mut().split_at_mut(length);
            let roots = &mut roots[..rows.len()];
            for component in 0..gaussians.k() {
                let shares = &shares.column(component)[rows.clone()];
                let (count, weight) =
                    dispatch!(weigh(shares, &block.weights()[rows.clone()], roots));
                self.rows[component] += count;
                self.weights[component] += weight;
                if weight == 0.0 {
                    continue;
                }
                let first = &mut self.first[component * width..][..width];
                let size = gaussians.covariance.length(width);
                let second = &mut self.second[component * size..][..size];
                let out = if full { &mut centred[..width * rows.len()] } else { &mut *second };
                let mean = gaussians.mean(component);
                dispatch!(centre(block, rows.clone(), mean, roots, full, [first, out]));
                if full {
                    let second = ArrayViewMut2::from_shape((width, width), second).expect("square");
                    add_gram(&centred[..width * rows.len()], rows.len(), None, second);
                }
            }
        }
    }

    fn merge(&mut self, other: Self) {
        axpy(1.0, &other.rows, &mut self.rows);
        axpy(1.0, &other.weights, &mut self.weights);
        axpy(1.0, &other.first, &mut self.first);
        axpy(1.0, &other.second, &mut self.second);
        self.sizes.iter_mut().zip(other.sizes).for_each(|(size, more)| *size += more);
        self.log_likelihood += other.log_likelihood;
    }
}

/// Writes √(w r), and returns Σ r and Σ w r without the padding rows.
#[inline(always)]
fn weigh<S: Simd>(simd: S, shares: &[f64], weights: &[f64], roots: &mut [f64]) -> (f64, f64) {
    let (lanes, zero) = (S::F64_LANES, Lanes::<f64, S>::splat(simd, 0.0));
    let (mut rows, mut total) = (zero, zero);
    let parts = shares.chunks_exact(lanes).zip(weights.chunks_exact(lanes));
    for ((share, weight), root) in parts.zip(roots.chunks_exact_mut(lanes)) {
        let (share, weight) = (Lanes::<f64, S>::load(simd, share), Lanes::load(simd, weight));
        let product = share.if_less(zero.constant(LEAST_MEMBERSHIP), zero, share) * weight;
        (rows, total) = (rows + zero.if_less(weight, share, zero), total + product);
        Lanes::<f64, S>::new(simd, simd.sqrt_f64s(product.vector)).store(root);
    }
    (rows.total(), total.total())
}

/// With z = √(w r) (x − μ), adds Σ √(w r) z to `first`. If `full`, `out` gets the columns of z;
/// otherwise Σ z² is added to it.
#[inline(always)]
fn centre<S: Simd>(
    simd: S,
    block: &Block,
    rows: Range<usize>,
    mean: &[f64],
    roots: &[f64],
    full: bool,
    [first, out]: [&mut [f64]; 2],
) {
    let (lanes, zero) = (S::F64_LANES, Lanes::<f64, S>::splat(simd, 0.0));
    for (feature, (&mean, first)) in mean.iter().zip(first).enumerate() {
        let cells = block.column(feature)[rows.clone()].chunks_exact(2 * lanes);
        let parts = cells.zip(roots.chunks_exact(2 * lanes));
        let (mut sums, mut squares) = ([zero; 2], [zero; 2]);
        if full {
            let out = out[feature * rows.len()..].chunks_exact_mut(2 * lanes);
            for ((cells, roots), out) in parts.zip(out) {
                for (half, sum) in sums.iter_mut().enumerate() {
                    weigh_gap(simd, cells, roots, mean, half * lanes, sum)
                        .store(&mut out[half * lanes..]);
                }
            }
        } else {
            for (cells, roots) in parts {
                for (half, (sum, square)) in sums.iter_mut().zip(&mut squares).enumerate() {
                    let z = weigh_gap(simd, cells, roots, mean, half * lanes, sum);
                    *square = z.mul_add(z, *square);
                }
            }
            out[feature] += (squares[0] + squares[1]).total();
        }
        *first += (sums[0] + sums[1]).total();
    }
}

/// One register of z, whose first moment goes to `sum`.
#[inline(always)]
fn weigh_gap<S: Simd>(
    simd: S,
    cells: &[f64],
    roots: &[f64],
    mean: f64,
    at: usize,
    sum: &mut Lanes<f64, S>,
) -> Lanes<f64, S> {
    let root = Lanes::load(simd, &roots[at..]);
    let z = (Lanes::<f64, S>::load(simd, &cells[at..]) - mean) * root;
    *sum = z.mul_add(root, *sum);
    z
}
