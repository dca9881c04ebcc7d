//! Least squares in double-double arithmetic, from the raw columns.
//!
//! Rounding a high power to `f64` already spoils an ill-conditioned fit, so the powers, their
//! products, the factorisation and the way back to the data's units all carry about 32 digits.

use ndarray::{Array1, Array2, s};
use pulp::Simd;
use qd::Quad;

use super::{
    design::Design,
    moments::Covariances,
    rank::{Pivoted, Precision, Redundancy},
};
use crate::{
    compute::{Context, Rows},
    learn::{
        Block, Blocks,
        kernels::{Lanes, dispatch, out_of_range},
        passes::fold_runs,
    },
    problem::Result,
};

impl Precision for Quad {
    // A weaker term would have a slope so large that predictions in `f64` lose most digits.
    const REDUNDANT_PRODUCT: f64 = 1e-22;

    fn rounded(self) -> f64 {
        self.0
    }

    fn root(self) -> Quad {
        self.sqrt()
    }

    fn dot(a: &[Quad], b: &[Quad]) -> Quad {
        a.iter().zip(b).fold(Quad::ZERO, |sum, (&a, &b)| sum + a * b)
    }
}

#[derive(Clone, Debug)]
pub(super) struct PreciseSolution {
    pub redundancy: Redundancy,
    /// The coefficients in the data's units, intercept first.
    pub estimates: Vec<f64>,
    pub inverse_root: Array2<f64>,
    /// |R × (the features' means, measured from the data's zero)|²
    pub origin_leverage: f64,
}

/// θ for the source's features, half the mean squared error, and the rest.
pub(super) fn solve(
    design: &Design<'_>,
    ridge: &[f64],
    most_rank: usize,
    context: &Context,
) -> Result<(Vec<f64>, f64, PreciseSolution)> {
    let (width, terms) = (design.shape.dense, design.terms());
    let (mut products, means) = mean_products(design, context)?;
    (0..width).for_each(|j| products[[j, j]] += Quad::from(ridge[j]));
    let matrix = products.slice(s![..width, ..width]);
    let factor = Pivoted::new(matrix, terms, most_rank, context)?;
    let redundancy = factor.redundancy(matrix);

    let rotated = factor.forward(|j| products[[width, j]]);
    let mut squares = products[[width, width]] - Quad::dot(&rotated, &rotated);
    let mut slopes = vec![Quad::ZERO; width];
    factor.kept.iter().zip(factor.backward(rotated)).for_each(|(&j, slope)| slopes[j] = slope);
    let mut shortest: Array1<f64> = slopes.iter().map(|slope| slope.0).collect();
    redundancy.shorten(shortest.view_mut());
    redundancy.involved.iter().for_each(|&j| slopes[j] = shortest[j].into());
    (0..width).for_each(|j| squares -= slopes[j] * slopes[j] * Quad::from(ridge[j]));

    // The target at the point that lies `offsets` below the mean row.
    let below_mean = |offsets: &[Quad]| {
        let mean = means[width] + Quad::from(design.shift.target);
        if design.intercept { (mean - Quad::dot(&slopes, offsets)).0 } else { 0.0 }
    };
    let scale = |j: usize| Quad::from(terms[j].scale);
    let from_centre: Vec<Quad> =
        (0..width).map(|j| means[j] + Quad::from(design.shift.of(j))).collect();
    let from_zero: Vec<Quad> =
        (0..width).map(|j| from_centre[j] + Quad::from(terms[j].centre) / scale(j)).collect();
    let theta = [below_mean(&from_centre)].into_iter().chain(shortest).collect();
    let unscaled = (0..width).map(|j| (slopes[j] / scale(j)).0);
    let estimates = [below_mean(&from_zero)].into_iter().chain(unscaled).collect();

    let mut inverse_root = Array2::zeros((factor.kept.len(), width));
    for &j in &factor.kept {
        context.check()?;
        let column = factor.forward(|i| f64::from(u8::from(i == j)).into());
        inverse_root.column_mut(j).iter_mut().zip(column).for_each(|(out, entry)| *out = entry.0);
    }
    let origin = factor.forward(|j| from_zero[j]);
    let origin_leverage = Quad::dot(&origin, &origin).0;
    let solved = PreciseSolution { redundancy, estimates, inverse_root, origin_leverage };
    Ok((theta, squares.0.max(0.0) / 2.0, solved))
}

/// What [`Covariances::products`] and `means` hold, in double-double.
fn mean_products(design: &Design<'_>, context: &Context) -> Result<(Array2<Quad>, Vec<Quad>)> {
    // The features, the target and a column of ones.
    let side = design.shape.dense + 2;
    let step = |sums: &mut Array2<Quad>, rows, high: &mut Block| {
        let mut low = Block::default();
        design.fill_unscaled(&Rows::Run(rows), high, &mut low);
        dispatch!(add_block(design, high, &low, sums));
    };
    let start = || Array2::from_elem((side, side), Quad::ZERO);
    let merge =
        |sums: &mut Array2<Quad>, other: Array2<Quad>| sums.zip_mut_with(&other, |a, &b| *a += b);
    let sums = fold_runs(design, context, 1, start, step, merge)?;
    if !sums.iter().all(|sum| sum.is_finite()) {
        return Err(out_of_range());
    }
    let ones = side - 1;
    let mean = |i: usize, j: usize| sums[[i.max(j), i.min(j)]] / sums[[ones, ones]];
    let means: Vec<Quad> = (0..ones).map(|j| mean(ones, j)).collect();
    let varies = |j: usize| Covariances::variance(mean(j, j).0, means[j].0) > 0.0;
    let products = Array2::from_shape_fn((ones, ones), |(i, j)| match design.intercept {
        false => mean(i, j),
        true if varies(i) && varies(j) => mean(i, j) - means[i] * means[j],
        true => Quad::ZERO,
    });
    Ok((products, means))
}

/// Padded columns of double-doubles, with the high and the low parts apart.
#[derive(Clone)]
struct QuadColumns {
    high: Vec<f64>,
    low: Vec<f64>,
}

/// Adds the block's weighted products to the lower triangle of `sums`.
#[inline(always)]
fn add_block<S: Simd>(
    simd: S,
    design: &Design<'_>,
    high: &Block,
    low: &Block,
    sums: &mut Array2<Quad>,
) {
    let (stride, width, side) = (high.stride(), high.width(), sums.nrows());
    let mut right = QuadColumns { high: vec![1.0; side * stride], low: vec![0.0; side * stride] };
    let columns = right.high.chunks_mut(stride).zip(right.low.chunks_mut(stride));
    for (j, (highs, lows)) in columns.enumerate().take(width + 1) {
        // The target is the column after the features in both blocks, and is 0 in `low`.
        let (centre, scale, shift) = match design.terms().get(j) {
            Some(term) => (term.centre, term.scale, design.shift.of(j)),
            None => (0.0, 1.0, design.shift.target),
        };
        let origin = Quad::from(centre) + Quad::from(shift) * Quad::from(scale);
        let (factor, raw) = (Quad::from(scale).recip(), high.column(j).iter().zip(low.column(j)));
        for ((high, low), (&raw_high, &raw_low)) in highs.iter_mut().zip(lows).zip(raw) {
            Quad(*high, *low) = Quad(raw_high, raw_low).sub_accurate(origin) * factor;
        }
    }
    // Padding has weight 0, which also clears what the centring left in it.
    let mut left = right.clone();
    for (highs, lows) in left.high.chunks_mut(stride).zip(left.low.chunks_mut(stride)) {
        for ((high, low), &weight) in highs.iter_mut().zip(lows).zip(high.weights()) {
            Quad(*high, *low) = Quad(*high, *low) * Quad::from(weight);
        }
    }
    for i in 0..side {
        let (a, a_low) = (&left.high[i * stride..][..stride], &left.low[i * stride..][..stride]);
        for j in 0..=i {
            sums[[i, j]] +=
                dot(simd, [a, a_low, &right.high[j * stride..], &right.low[j * stride..]]);
        }
    }
}

/// Each lane keeps a sum, and beside it the exact errors of its products and additions.
#[inline(always)]
fn dot<S: Simd>(simd: S, [a, a_low, b, b_low]: [&[f64]; 4]) -> Quad {
    let zero = Lanes::<f64, S>::splat(simd, 0.0);
    let (mut sum, mut errors) = (zero, zero);
    for at in (0..a.len()).step_by(S::F64_LANES) {
        let (x, y) = (Lanes::load(simd, &a[at..]), Lanes::load(simd, &b[at..]));
        let product = x * y;
        // This one must be fused on every processor.
        let error = Lanes::new(simd, simd.mul_add_f64s(x.vector, y.vector, (-product).vector));
        let error = x.mul_add(Lanes::load(simd, &b_low[at..]), error);
        let error = y.mul_add(Lanes::load(simd, &a_low[at..]), error);
        let next = sum + product;
        let added = next - sum;
        errors = errors + (((sum - (next - added)) + (product - added)) + error);
        sum = next;
    }
    let (mut sums, mut lost) = ([0.0; Block::LANES], [0.0; Block::LANES]);
    sum.store(&mut sums);
    errors.store(&mut lost);
    let mut total = Quad::ZERO;
    for lane in 0..S::F64_LANES {
        total = total.add_accurate(Quad::from(sums[lane]).add_accurate(lost[lane].into()));
    }
    total
}
