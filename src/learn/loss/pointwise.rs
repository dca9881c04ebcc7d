//! What a loss of one score offers, the squared and logistic ones, and the loop that applies any of
//! them to columns of rows.

use pulp::Simd;

use crate::learn::kernels::{Lanes, Real};

/// A surer wrong answer counts as this, so that one row cannot make a mean deviance infinite.
const LEAST_PROBABILITY: f64 = 1e-15;

/// Some rows as columns, which are padded to whole registers with rows of weight 0.
pub struct LossBatch<'a, T> {
    pub targets: &'a [T],
    pub weights: &'a [T],
    /// A column for each score. Each is replaced by the weighted loss's derivative by it.
    pub scores: &'a mut [T],
    /// Receives the weighted loss's second derivative by each score.
    pub curvatures: &'a mut [T],
}

pub trait PointLoss: Copy {
    /// The loss, and its first and second derivatives by the score.
    fn at<T: Real, S: Simd>(self, score: Lanes<T, S>, target: Lanes<T, S>) -> [Lanes<T, S>; 3];

    /// See [`super::Loss::deviance`].
    fn deviance(self, outputs: &[f64], target: f64) -> f64;
}

#[derive(Clone, Copy)]
pub struct Squared;

impl PointLoss for Squared {
    #[inline(always)]
    fn at<T: Real, S: Simd>(self, score: Lanes<T, S>, target: Lanes<T, S>) -> [Lanes<T, S>; 3] {
        let error = score - target;
        [error * error * 0.5, error, error.constant(1.0)]
    }

    fn deviance(self, outputs: &[f64], target: f64) -> f64 {
        (outputs[0] - target).powi(2)
    }
}

#[derive(Clone, Copy)]
pub struct LogisticLoss;

impl PointLoss for LogisticLoss {
    #[inline(always)]
    fn at<T: Real, S: Simd>(self, score: Lanes<T, S>, target: Lanes<T, S>) -> [Lanes<T, S>; 3] {
        let (zero, one) = (score.constant(0.0), score.constant(1.0));
        // In terms of the log-odds of the wrong class, nothing cancels in either tail.
        let sign = one - target * 2.0;
        let wrong = score * sign;
        let odds = odds_of(-wrong.abs());
        let likelier = one / (odds + 1.0);
        let error = wrong.if_less(zero, odds * likelier, likelier);
        [zero.max(wrong) + odds.ln_1p(), error * sign, odds * likelier * likelier]
    }

    /// A class that the outputs lack has probability 0.
    fn deviance(self, outputs: &[f64], target: f64) -> f64 {
        -2.0 * outputs.get(target as usize).unwrap_or(&0.0).max(LEAST_PROBABILITY).ln()
    }
}

/// eˣ for x ≤ 0. In single precision it stops at e⁻⁴⁰, since subnormal products would be slow.
#[inline(always)]
pub fn odds_of<T: Real, S: Simd>(log_odds: Lanes<T, S>) -> Lanes<T, S> {
    if size_of::<T>() == 4 { log_odds.constant(-40.0).max(log_odds) } else { log_odds }.exp()
}

/// 1 where the target is `class`, and 0 elsewhere.
#[inline(always)]
pub fn indicator<T: Real, S: Simd>(target: Lanes<T, S>, class: usize) -> Lanes<T, S> {
    let [zero, half, one] = [target.constant(0.0), target.constant(0.5), target.constant(1.0)];
    (target - class as f64).abs().if_less(half, one, zero)
}

/// With `classes`, each score's target is the indicator of its class.
#[inline(always)]
pub fn differentiate<T: Real, S: Simd>(
    simd: S,
    loss: impl PointLoss,
    classes: Option<&[usize]>,
    LossBatch { targets, weights, scores, curvatures }: LossBatch<'_, T>,
) -> T {
    let (rows, mut total) = (targets.len(), Lanes::splat(simd, 0.0));
    let columns = scores.chunks_mut(rows).zip(curvatures.chunks_mut(rows));
    for (column, (scores, curvatures)) in columns.enumerate() {
        for at in (0..rows).step_by(Lanes::<T, S>::COUNT) {
            let weight = Lanes::load(simd, &weights[at..]);
            let mut target = Lanes::load(simd, &targets[at..]);
            if let Some(classes) = classes {
                target = indicator(target, classes[column]);
            }
            let [value, slope, curvature] = loss.at(Lanes::load(simd, &scores[at..]), target);
            total = total + value * weight;
            (slope * weight).store(&mut scores[at..]);
            (curvature * weight).store(&mut curvatures[at..]);
        }
    }
    total.total()
}
