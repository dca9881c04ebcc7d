//! The log loss of a softmax, in which a row's scores depend on each other.

use pulp::Simd;

use super::pointwise::{LossBatch, indicator, odds_of};
use crate::learn::kernels::{Lanes, Real, dispatch};

pub fn differentiate<T: Real>(classes: &[usize], batch: LossBatch<'_, T>) -> T {
    dispatch!(by_columns(classes, batch))
}

#[inline(always)]
fn by_columns<T: Real, S: Simd>(simd: S, classes: &[usize], batch: LossBatch<'_, T>) -> T {
    let LossBatch { targets, weights, scores, curvatures } = batch;
    let (rows, zero) = (targets.len(), Lanes::<T, S>::splat(simd, 0.0));
    let mut total = zero;
    for at in (0..rows).step_by(Lanes::<T, S>::COUNT) {
        let target = Lanes::load(simd, &targets[at..]);
        let weight = Lanes::load(simd, &weights[at..]);
        let mut largest = Lanes::load(simd, &scores[at..]);
        for column in 1..classes.len() {
            largest = largest.max(Lanes::load(simd, &scores[column * rows + at..]));
        }
        let (mut sum, mut is_known) = (zero, zero);
        for (column, &class) in classes.iter().enumerate() {
            let cells = &mut scores[column * rows + at..];
            let (relative, is_own) = (Lanes::load(simd, cells) - largest, indicator(target, class));
            let odds = odds_of(relative);
            total = total - relative * weight * is_own;
            (sum, is_known) = (sum + odds, is_known + is_own);
            odds.store(cells);
        }
        // A watched row may be of a class that training lacks, and then adds nothing.
        total = total + sum.ln() * weight * is_known;
        for (column, &class) in classes.iter().enumerate() {
            let at = column * rows + at;
            let p = Lanes::load(simd, &scores[at..]) / sum;
            ((p - indicator(target, class)) * weight).store(&mut scores[at..]);
            ((p - p * p) * weight).store(&mut curvatures[at..]);
        }
    }
    total.total()
}

/// Each row's second derivative by the scores of two classes, −w p q, from the first ones.
pub fn cross_curvatures(targets: &[f64], weights: &[f64], pair: [(usize, &[f64]); 2]) -> Vec<f64> {
    let of_row = |(row, (&target, &weight)): (usize, (&f64, &f64))| {
        let [p, q] =
            pair.map(|(class, slopes)| slopes[row] / weight + f64::from(target == class as f64));
        if weight > 0.0 { -weight * p * q } else { 0.0 }
    };
    targets.iter().zip(weights).enumerate().map(of_row).collect()
}

/// The same loss for a network, which holds each row's scores side by side. It replaces one padded
/// row by `scale × (softmax − the class's indicator)`.
#[inline(always)]
pub fn differentiate_row<S: Simd>(
    simd: S,
    scores: &mut [f32],
    (classes, class): (usize, usize),
    scale: f64,
) -> f32 {
    // A score further below the best counts as this far, so that no gradient is subnormal.
    const WIDEST_GAP: f64 = 30.0;
    const POSITIONS: [f32; 16] =
        [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
    let (positions, right) = (Lanes::<f32, S>::load(simd, &POSITIONS), scores[class]);
    let (zero, count) = (positions.constant(0.0), positions.constant(classes as f64));
    let starts = (0..classes).step_by(S::F32_LANES);
    let mut best = positions.constant(f64::from(right));
    for at in starts.clone() {
        let score = Lanes::load(simd, &scores[at..]);
        best = best.max((positions + at as f64).if_less(count, score, best));
    }
    let (best, mut sum) = (simd.reduce_max_f32s(best.vector), zero);
    for at in starts.clone() {
        let gap = Lanes::load(simd, &scores[at..]) - f64::from(best);
        let odds = zero.constant(-WIDEST_GAP).max(gap).exp();
        let odds = (positions + at as f64).if_less(count, odds, zero);
        odds.store(&mut scores[at..]);
        sum = sum + odds;
    }
    let sum = sum.total();
    for at in starts {
        (Lanes::load(simd, &scores[at..]) * (scale / f64::from(sum))).store(&mut scores[at..]);
    }
    scores[class] -= scale as f32;
    best - right + sum.ln()
}
