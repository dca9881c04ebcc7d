//! The sums that the M step needs, gathered while a block's memberships are still in cache.

use pulp::Simd;

use super::{Covariance, Gaussians, diagonal, full};
use crate::{
    compute::Context,
    learn::{
        Block, Blocks, fold_blocks,
        kernels::{Lanes, axpy, dispatch, dot},
    },
    problem::Result,
};

/// A smaller membership changes no sum, and its products would be slow subnormal numbers.
const LEAST_MEMBERSHIP: f64 = 1e-40;

/// For each component, sums over rows with weight w and membership r.
pub struct ComponentSums {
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

impl ComponentSums {
    /// The E step and the sums of the M step, in one pass. Where no M step follows, `first` and
    /// `second` stay 0.
    pub fn expected(
        data: &dyn Blocks,
        gaussians: &Gaussians,
        is_last: bool,
        context: &Context,
    ) -> Result<Self> {
        let k = gaussians.k();
        Self::gather(data, gaussians, is_last, context, &|moments, block, _| {
            let shares = gaussians.evaluate(block);
            moments.log_likelihood += dot(shares.column(k), block.weights());
            for &label in &shares.column(k + 1)[..block.rows()] {
                moments.sizes[label as usize] += 1;
            }
            shares
        })
    }

    /// The sums when each row belongs wholly to one component. Only the means are read.
    pub fn labelled(
        data: &dyn Blocks,
        gaussians: &Gaussians,
        labels: &[u16],
        context: &Context,
    ) -> Result<Self> {
        Self::gather(data, gaussians, false, context, &|_, block, first| {
            let mut shares = Block::new(block.rows(), gaussians.k());
            for (row, &label) in labels[first..][..block.rows()].iter().enumerate() {
                shares.column_mut(label.into())[row] = 1.0;
            }
            shares
        })
    }

    /// `share` gets a block and its first row, and returns a column of memberships per component.
    fn gather(
        data: &dyn Blocks,
        gaussians: &Gaussians,
        is_last: bool,
        context: &Context,
        share: &(impl Fn(&mut Self, &Block, usize) -> Block + Sync),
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
            let shares = &mut share(moments, block, first);
            for (component, shares) in
                shares.cells_mut().chunks_exact_mut(block.stride()).take(k).enumerate()
            {
                let (rows, weight) = dispatch!(weigh(shares, block.weights()));
                moments.rows[component] += rows;
                moments.weights[component] += weight;
            }
            let sums = [&mut moments.first[..], &mut moments.second[..]];
            match gaussians.covariance {
                _ if is_last => {}
                Covariance::Full => full::add_moments(gaussians, block, shares, sums),
                Covariance::Diagonal => diagonal::add_moments(gaussians, block, shares, sums),
            }
        };
        fold_blocks(data, context, start, step, Self::merge)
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

/// Replaces r by w r, and returns Σ r and Σ w r without the padding rows.
#[inline(always)]
fn weigh<S: Simd>(simd: S, shares: &mut [f64], weights: &[f64]) -> (f64, f64) {
    let (lanes, zero) = (S::F64_LANES, Lanes::<f64, S>::splat(simd, 0.0));
    let (mut rows, mut total) = (zero, zero);
    for (shares, weights) in shares.chunks_exact_mut(lanes).zip(weights.chunks_exact(lanes)) {
        let (share, weight) = (Lanes::<f64, S>::load(simd, shares), Lanes::load(simd, weights));
        let product = share.if_less(zero.constant(LEAST_MEMBERSHIP), zero, share) * weight;
        (rows, total) = (rows + zero.if_less(weight, share, zero), total + product);
        product.store(shares);
    }
    (rows.total(), total.total())
}
