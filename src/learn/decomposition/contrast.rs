//! How far from a Gaussian each source of a rotation is, and which way to turn them further.

use std::f64::consts::LN_2;

use ndarray::{Array1, Array2, ArrayView2};
use pulp::Simd;

use super::{product, project};
use crate::{
    compute::Context,
    learn::{
        Block, Blocks, fold_blocks,
        kernels::{Lanes, add_products, dispatch, sum},
    },
    problem::Result,
};

/// E ln cosh y for a standard normal y.
const GAUSSIAN_CONTRAST: f64 = 0.374_567_207_491_438;
/// The standard deviation of ln cosh y − 0.3029 y² for a standard normal y, which is the noise that
/// one row adds to the contrast of a whitened Gaussian.
const CONTRAST_NOISE: f64 = 0.08;

/// Rows as `whitening` × (x − `means`), which are uncorrelated with variance 1.
#[derive(Clone, Copy)]
pub struct Whitened<'a> {
    pub data: &'a dyn Blocks,
    pub means: &'a [f64],
    pub whitening: ArrayView2<'a, f64>,
}

/// The sources that one rotation gives.
pub struct Sources {
    pub rotation: Array2<f64>,
    /// E ln cosh y − E ln cosh ν: below 0 for heavy tails, above for light ones.
    pub excess: Array1<f64>,
    /// The standard error of a Gaussian's excess.
    pub noise: f64,
    pub cost: f64,
    /// Antisymmetric: the angle by which Newton's method would turn each pair.
    pub angles: Array2<f64>,
}

impl Sources {
    pub fn is_gaussian(&self, source: usize) -> bool {
        self.excess[source].abs() < 4.0 * self.noise
    }
}

/// Weighted sums over rows.
struct ContrastSums {
    weight: f64,
    /// The sums of ln cosh yᵢ, and of its second derivative 1 − tanh² yᵢ.
    contrasts: Array2<f64>,
    /// The sums of tanh yᵢ × yⱼ.
    products: Array2<f64>,
}

impl Whitened<'_> {
    pub fn evaluate(self, rotation: Array2<f64>, context: &Context) -> Result<Sources> {
        let (count, unmixing) = (rotation.nrows(), product(rotation.view(), self.whitening));
        let start = || ContrastSums {
            weight: 0.0,
            contrasts: Array2::zeros((count, 2)),
            products: Array2::zeros((count, count)),
        };
        let step = |sums: &mut ContrastSums, block: &Block, _| {
            let sources = project(block, self.means, unmixing.view());
            let mut slopes = Block::new(block.rows(), count);
            dispatch!(add_contrasts(&sources, block, slopes.cells_mut(), sums));
            add_products(slopes.cells(), sources.cells(), block.stride(), sums.products.view_mut());
        };
        let sums = fold_blocks(self.data, context, start, step, |ours, theirs| {
            ours.weight += theirs.weight;
            ours.contrasts += &theirs.contrasts;
            ours.products += &theirs.products;
        })?;
        let (contrasts, products) = (sums.contrasts / sums.weight, sums.products / sums.weight);
        let excess = &contrasts.column(0) - GAUSSIAN_CONTRAST;
        let curvatures = (&products.diag() - &contrasts.column(1)).abs();
        let slope = |i: usize, j: usize| excess[i].signum() * products[[i, j]];
        let angles = Array2::from_shape_fn((count, count), |(i, j)| {
            ((slope(i, j) - slope(j, i)) / (curvatures[i] + curvatures[j] + 1e-6)).clamp(-1.0, 1.0)
        });
        let noise = CONTRAST_NOISE / (self.data.shape().rows as f64).sqrt();
        Ok(Sources { rotation, noise, cost: -excess.abs().sum(), excess, angles })
    }
}

/// Adds the weight and the contrasts of `block`'s sources to `sums`, and writes w tanh y to `slopes`.
///
/// With e = exp(−2|y|), ln cosh y = |y| + ln(1 + e) − ln 2, and |tanh y| = (1 − e) / (1 + e).
#[inline(always)]
fn add_contrasts<S: Simd>(
    simd: S,
    sources: &Block,
    block: &Block,
    slopes: &mut [f64],
    sums: &mut ContrastSums,
) {
    let (lanes, zero) = (S::F64_LANES, Lanes::<f64, S>::splat(simd, 0.0));
    let (one, weight) = (zero.constant(1.0), sum(block.weights()));
    sums.weight += weight;
    for (source, slopes) in slopes.chunks_exact_mut(sources.stride()).enumerate() {
        let (mut contrast, mut squares) = (zero, zero);
        let values = sources.column(source).chunks_exact(lanes);
        // Two short loops let the processor overlap more of their steps than one long one.
        for (y, e) in values.clone().zip(slopes.chunks_exact_mut(lanes)) {
            (Lanes::<f64, S>::load(simd, y).abs() * -2.0).exp().store(e);
        }
        let rows = values.zip(block.weights().chunks_exact(lanes));
        for ((y, w), slope) in rows.zip(slopes.chunks_exact_mut(lanes)) {
            let (y, w) = (Lanes::<f64, S>::load(simd, y), Lanes::load(simd, w));
            let e = Lanes::load(simd, slope);
            let size = (one - e) / (one + e);
            contrast = (y.abs() + e.ln_1p()).mul_add(w, contrast);
            squares = (size * w).mul_add(size, squares);
            (y.if_less(zero, -size, size) * w).store(slope);
        }
        sums.contrasts[[source, 0]] += contrast.total() - LN_2 * weight;
        sums.contrasts[[source, 1]] += weight - squares.total();
    }
}
