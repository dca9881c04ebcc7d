//! One block's scores, and its loss and residuals under each link.

use aligned_vec::{AVec, ConstAlign};
use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use super::Link;
use crate::learn::{
    Block,
    kernels::{
        Lanes, Lookahead, dispatch,
        product::{Left, Start},
        sparse, sum,
    },
};

#[derive(Clone, Debug)]
pub(super) struct Loss {
    pub link: Link,
    /// The class that each score stands for.
    pub classes: Vec<usize>,
}

/// Space for one block's results, each a padded column per score.
pub(super) struct Scratch {
    /// The derivative of each row's weighted loss by its score.
    pub residuals: AVec<f64, ConstAlign<64>>,
    /// Probabilities p, such that the second derivative by a score is p(1 − p).
    pub chances: AVec<f64, ConstAlign<64>>,
    /// For each score, the furthest that a probability has been from its label.
    pub worst_errors: Vec<f64>,
}

impl Scratch {
    pub fn new(scores: usize) -> Self {
        Self { residuals: AVec::new(64), chances: AVec::new(64), worst_errors: vec![0.0; scores] }
    }
}

impl Loss {
    /// Scores for all of `classes`.
    pub fn new(link: Link, classes: usize) -> Self {
        let classes = match link {
            Link::Identity | Link::Logit => vec![1],
            Link::Softmax | Link::OneVsAll => (0..classes).collect(),
        };
        Self { link, classes }
    }

    pub fn scores(&self) -> usize {
        self.classes.len()
    }

    /// The block's weighted sum of losses. It leaves the derivatives in `scratch`.
    pub fn measure(
        &self,
        theta: ArrayView2<'_, f64>,
        block: &Block,
        scratch: &mut Scratch,
        ahead: &mut Lookahead<'_>,
    ) -> f64 {
        let length = self.scores() * block.stride();
        scratch.residuals.resize(length, 0.0);
        write_scores(theta, block, &mut scratch.residuals, ahead);
        if self.link == Link::Identity {
            return dispatch!(squared(block, &mut scratch.residuals));
        }
        scratch.chances.resize(length, 0.0);
        let total = match self.link {
            Link::Softmax => dispatch!(softmax(&self.classes, block, scratch)),
            _ => dispatch!(logit(&self.classes, block, scratch)),
        };
        let columns = scratch.residuals.chunks(block.stride());
        for (worst, residuals) in scratch.worst_errors.iter_mut().zip(columns) {
            // Only whether it is below a half matters, and the first rows mostly settle that.
            for (residual, weight) in residuals.iter().zip(&block.weights()[..block.rows()]) {
                if *worst >= 0.5 {
                    break;
                }
                *worst = worst.max(residual.abs() / weight);
            }
        }
        total
    }
}

/// Writes a padded column of `out` for each column of `theta`, shaped (1 + features) × scores.
pub(super) fn write_scores(
    theta: ArrayView2<'_, f64>,
    block: &Block,
    out: &mut [f64],
    ahead: &mut Lookahead<'_>,
) {
    let (stride, dense, scores) = (block.stride(), block.width(), theta.ncols());
    out.chunks_mut(stride).zip(theta.row(0)).for_each(|(column, &start)| column.fill(start));
    let (slopes, rest) =
        theta.to_slice().expect("θ is contiguous")[scores..].split_at(dense * scores);
    let slopes = Left::new(slopes, (dense, scores), scores).transposed();
    ahead.product(slopes, (block.cells(), stride), Start::Output, out);
    sparse::add_scores(block, rest, scores, out);
}

/// Adds [1 X]ᵀ × `columns` to `out`, shaped (1 + features) × columns.
pub(super) fn add_transposed(
    block: &Block,
    columns: &[f64],
    out: &mut [f64],
    ahead: &mut Lookahead<'_>,
) {
    let (stride, dense) = (block.stride(), block.width());
    let count = columns.len() / stride;
    let (intercepts, slopes) = out.split_at_mut(count);
    let (slopes, rest) = slopes.split_at_mut(dense * count);
    intercepts.iter_mut().zip(columns.chunks(stride)).for_each(|(out, column)| *out += sum(column));
    let slopes = ArrayViewMut2::from_shape((dense, count), slopes).expect("split to this size");
    ahead.add_products(block.cells(), columns, stride, slopes);
    sparse::add_transposed(block, columns, count, rest);
}

#[inline(always)]
fn squared<S: Simd>(simd: S, block: &Block, scores: &mut [f64]) -> f64 {
    let (targets, weights) = (block.target(), block.weights());
    let mut total = Lanes::splat(simd, 0.0);
    for at in (0..block.stride()).step_by(S::F64_LANES) {
        let error = Lanes::load(simd, &scores[at..]) - Lanes::load(simd, &targets[at..]);
        let weighted = error * Lanes::load(simd, &weights[at..]);
        total = weighted.mul_add(error, total);
        weighted.store(&mut scores[at..]);
    }
    total.total() / 2.0
}

/// 1 where the target is `class`, else 0.
#[inline(always)]
fn label<S: Simd>(target: Lanes<f64, S>, class: usize) -> Lanes<f64, S> {
    let [zero, half, one] = [target.constant(0.0), target.constant(0.5), target.constant(1.0)];
    (target - class as f64).abs().if_less(half, one, zero)
}

/// Each score tells its own class from the rest.
#[inline(always)]
fn logit<S: Simd>(simd: S, classes: &[usize], block: &Block, scratch: &mut Scratch) -> f64 {
    let (targets, weights, stride) = (block.target(), block.weights(), block.stride());
    let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
    let mut total = zero;
    let columns = scratch.residuals.chunks_mut(stride).zip(scratch.chances.chunks_mut(stride));
    for ((scores, chances), &class) in columns.zip(classes) {
        for at in (0..stride).step_by(S::F64_LANES) {
            let weight = Lanes::load(simd, &weights[at..]);
            let sign = one - label(Lanes::load(simd, &targets[at..]), class) * 2.0;
            // In terms of the log-odds of the wrong answer, nothing cancels in either tail.
            let wrong = Lanes::load(simd, &scores[at..]) * sign;
            let odds = (-wrong.abs()).exp();
            let share = one / (odds + 1.0);
            total = (odds.ln_1p() + zero.max(wrong)).mul_add(weight, total);
            (wrong.if_less(zero, odds * share, share) * sign * weight).store(&mut scores[at..]);
            (odds * share).store(&mut chances[at..]);
        }
    }
    total.total()
}

#[inline(always)]
fn softmax<S: Simd>(simd: S, classes: &[usize], block: &Block, scratch: &mut Scratch) -> f64 {
    let (targets, weights, stride) = (block.target(), block.weights(), block.stride());
    let (scores, chances) = (&mut scratch.residuals[..], &mut scratch.chances[..]);
    let zero = Lanes::splat(simd, 0.0);
    let mut total = zero;
    for at in (0..stride).step_by(S::F64_LANES) {
        let (target, weight) =
            (Lanes::load(simd, &targets[at..]), Lanes::load(simd, &weights[at..]));
        let mut largest = Lanes::load(simd, &scores[at..]);
        for score in 1..classes.len() {
            largest = largest.max(Lanes::load(simd, &scores[score * stride + at..]));
        }
        let (mut sum, mut own, mut is_known) = (zero, zero, zero);
        for (score, &class) in classes.iter().enumerate() {
            let relative = Lanes::load(simd, &scores[score * stride + at..]) - largest;
            let (power, label) = (relative.exp(), label(target, class));
            (sum, own, is_known) = (sum + power, relative.mul_add(label, own), is_known + label);
            power.store(&mut chances[score * stride + at..]);
        }
        // A watched row may be of a class that training lacks. `sum * 0` carries a NaN through.
        total = (sum.mul_add(zero, sum.ln()) - own).mul_add(weight * is_known, total);
        let share = zero.constant(1.0) / sum;
        for (score, &class) in classes.iter().enumerate() {
            let chance = Lanes::load(simd, &chances[score * stride + at..]) * share;
            chance.store(&mut chances[score * stride + at..]);
            ((chance - label(target, class)) * weight).store(&mut scores[score * stride + at..]);
        }
    }
    total.total()
}
