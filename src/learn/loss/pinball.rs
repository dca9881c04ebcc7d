//! The pinball loss, whose best prediction is a quantile. A prediction that is too low costs
//! `level` for each unit, and one that is too high costs 1 − `level`.

use pulp::Simd;

use super::pointwise::PointLoss;
use crate::learn::kernels::{Lanes, Real};

/// It has no curvature. It gives 1 in its place, so that trees are fitted to its slopes.
#[derive(Clone, Copy)]
pub struct Pinball {
    pub level: f64,
}

impl PointLoss for Pinball {
    #[inline(always)]
    fn at<T: Real, S: Simd>(self, score: Lanes<T, S>, target: Lanes<T, S>) -> [Lanes<T, S>; 3] {
        let (error, zero) = (score - target, score.constant(0.0));
        let if_not_low = zero.if_less(error, zero.constant(1.0 - self.level), zero);
        let slope = error.if_less(zero, zero.constant(-self.level), if_not_low);
        [error * slope, slope, zero.constant(1.0)]
    }

    fn deviance(self, outputs: &[f64], target: f64) -> f64 {
        let error = outputs[0] - target;
        2.0 * error * if error < 0.0 { -self.level } else { 1.0 - self.level }
    }
}

/// The pinball loss with its corner rounded over about `width`, as the logarithmic barrier of its
/// linear programme rounds it. That form is self-concordant, so Newton's method follows it safely.
#[derive(Clone, Copy)]
pub struct RoundedPinball {
    level: f64,
    width: f64,
    /// Makes its least value 0.
    lift: f64,
}

impl RoundedPinball {
    pub fn new(level: f64, width: f64) -> Self {
        Self { level, width, lift: -(4.0 * level * (1.0 - level)).ln() / 2.0 }
    }
}

impl PointLoss for RoundedPinball {
    #[inline(always)]
    fn at<T: Real, S: Simd>(self, score: Lanes<T, S>, target: Lanes<T, S>) -> [Lanes<T, S>; 3] {
        let (error, tilt) = ((score - target) / self.width, 0.5 - self.level);
        let size = (error * error + 1.0).sqrt();
        let rounded = (size - 1.0 - ((size + 1.0) * 0.5).ln()) * 0.5;
        let inverse = size.constant(0.5) / (size + 1.0);
        let loss = (error * tilt + rounded + self.lift) * self.width;
        [loss, error * inverse + tilt, inverse / (size * self.width)]
    }

    fn deviance(self, outputs: &[f64], target: f64) -> f64 {
        Pinball { level: self.level }.deviance(outputs, target)
    }
}

/// The value with the least pinball loss among (value, weight) pairs, which it reorders. Where a
/// whole stretch is as good, as between the two middle ones of an even count, it is the middle.
pub fn weighted_quantile(mut pairs: &mut [(f64, f64)], level: f64) -> f64 {
    let weight = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let mut wanted = level * weight(pairs);
    let rounding = 1e-12 * wanted;
    while pairs.len() > 1 {
        let middle = pairs.len() / 2;
        pairs.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = pairs.split_at_mut(middle);
        let below = weight(lower);
        if (below - wanted).abs() <= rounding {
            return lower.iter().fold(f64::MIN, |most, pair| most.max(pair.0)).midpoint(upper[0].0);
        }
        (pairs, wanted) = if below > wanted { (lower, wanted) } else { (upper, wanted - below) };
    }
    pairs.first().map_or(f64::NAN, |only| only.0)
}
