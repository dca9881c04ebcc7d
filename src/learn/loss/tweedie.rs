//! The losses of a mean whose variance grows with a power of it: 1 is Poisson, and 2 is gamma. The
//! score is the logarithm of the mean μ.
//!
//! With r = ln(μ / y), a = 2 − power and b = 1 − power, half the deviance is
//! yᵃ((eᵃʳ − 1) / a − (eᵇʳ − 1) / b), which loses no digits near y. At y = 0 it is μᵃ / a.

use pulp::Simd;

use super::pointwise::PointLoss;
use crate::learn::kernels::{Lanes, Real};

/// A prediction further below its target counts as this share of it, so that one row cannot make a
/// mean deviance infinite.
const LEAST_SHARE: f64 = 1e-15;

#[derive(Clone, Copy)]
pub struct Tweedie {
    pub power: f64,
    /// Whether the curvature is its mean over the targets, μᵃ.
    pub is_expected: bool,
}

/// eᶜʳ and (eᶜʳ − 1) / c, which is r at c = 0.
#[inline(always)]
fn growth<T: Real, S: Simd>(rate: f64, r: Lanes<T, S>) -> (Lanes<T, S>, Lanes<T, S>) {
    if rate == 0.0 {
        return (r.constant(1.0), r);
    }
    let (exp, exp_m1) = (r * rate).exp_and_exp_m1();
    (exp, exp_m1 * rate.recip())
}

impl PointLoss for Tweedie {
    #[inline(always)]
    fn at<T: Real, S: Simd>(self, score: Lanes<T, S>, target: Lanes<T, S>) -> [Lanes<T, S>; 3] {
        let (a, b, one) = (2.0 - self.power, 1.0 - self.power, score.constant(1.0));
        // Targets below this count as 0, so that μ / y stays in range.
        let least = score.constant(if size_of::<T>() == 4 { 1e-20 } else { 1e-200 });
        let positive = target.if_less(least, if a == 0.0 { least } else { one }, target);
        let ln_target = positive.ln();
        let size = if b == 0.0 { positive } else { growth(a, ln_target).0 };
        let (exp_a, rise_a) = growth(a, score - ln_target);
        let (exp_b, rise_b) = growth(b, score - ln_target);
        let (loss, slope) = (size * (rise_a - rise_b), size * (rise_a * a - rise_b * b));
        let curvature = size * if self.is_expected { exp_a } else { exp_a * a - exp_b * b };
        if a == 0.0 {
            return [loss, slope, curvature];
        }
        [
            target.if_less(least, exp_a * a.recip(), loss),
            target.if_less(least, exp_a, slope),
            target.if_less(least, if self.is_expected { exp_a } else { exp_a * a }, curvature),
        ]
    }

    fn deviance(self, outputs: &[f64], target: f64) -> f64 {
        let (a, b) = (2.0 - self.power, 1.0 - self.power);
        let raised = |value: f64| if b == 0.0 { value } else { value.powf(a) };
        if target == 0.0 && a > 0.0 {
            return 2.0 * raised(outputs[0].max(0.0)) / a;
        }
        let r = (outputs[0] / target).max(LEAST_SHARE).ln();
        let rise = |rate: f64| if rate == 0.0 { r } else { (rate * r).exp_m1() / rate };
        if target > 0.0 { 2.0 * raised(target) * (rise(a) - rise(b)) } else { f64::NAN }
    }
}
