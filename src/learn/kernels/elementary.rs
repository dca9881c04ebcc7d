//! Elementary functions on whole registers, each within a few units in the last place.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use pulp::Simd;

use super::lanes::{Lanes, Operation, Real};

/// ln 2 in two parts. The first has nine bits, so its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_359_375;
const LN_2_LOW: f64 = -2.121_944_400_546_905_8e-4;

/// 1/2!, 1/3!, …
const EXP_SERIES: [f64; 12] = {
    let mut terms = [0.5; 12];
    let mut index = 1;
    while index < terms.len() {
        terms[index] = terms[index - 1] / (index + 2) as f64;
        index += 1;
    }
    terms
};

/// 2/3, 2/5, …
const ATANH_SERIES: [f64; 10] = {
    let mut terms = [0.0; 10];
    let mut index = 0;
    while index < terms.len() {
        terms[index] = 2.0 / (2 * index + 3) as f64;
        index += 1;
    }
    terms
};

impl<T: Real, S: Simd> Lanes<T, S> {
    const DOUBLE: bool = size_of::<T>() == 8;
    const BIAS: f64 = T::EXPONENT_BIAS as f64;
    /// Between this number and twice it, floats are exactly the whole numbers.
    const WHOLE: f64 = (1_u64 << T::FRACTION_BITS) as f64;
    /// Below this, eˣ is not a normal number.
    const LEAST_EXPONENT: f64 = (1.0 - Self::BIAS) * LN_2 + 0.01;

    /// eˣ. Results too small to be normal are 0, and those within a factor of two of overflow
    /// stop growing, so the result is finite unless `self` is NaN.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let (power, rest) = self.split_exp();
        let least = self.constant(Self::LEAST_EXPONENT);
        self.if_less(least, self.constant(0.0), rest.mul_add(power, power))
    }

    /// eˣ, and eˣ − 1 with all its digits also where x is tiny. Neither reaches 0 or infinity.
    #[inline(always)]
    pub fn exp_and_exp_m1(self) -> (Self, Self) {
        let (power, rest) = self.split_exp();
        (rest.mul_add(power, power), rest.mul_add(power, power - 1.0))
    }

    /// `(p, r)` with eˣ = p (1 + r), where p is a power of two.
    #[inline(always)]
    fn split_exp(self) -> (Self, Self) {
        // With the limits as first operands, NaN passes through.
        let x = self.constant(Self::LEAST_EXPONENT).max(self);
        let x = self.constant(Self::BIAS * LN_2).min(x);
        // The sum rounds x / ln 2 to a whole number, and leaves it, biased, in the lowest bits.
        let offset = self.constant(1.5 * Self::WHOLE + Self::BIAS);
        let biased = x.mul_add(self.constant(LOG2_E), offset);
        let whole = biased - offset;
        let r = whole.mul_add(self.constant(-LN_2_HIGH), x);
        let r = whole.mul_add(self.constant(-LN_2_LOW), r);
        let series = r.polynomial(&EXP_SERIES[..if Self::DOUBLE { 12 } else { 6 }]);
        (biased.shift(T::FRACTION_BITS as i32), (r * r).mul_add(series, r))
    }

    /// The natural logarithm of a positive, finite, normal number; anything else gives nonsense.
    #[inline(always)]
    pub fn ln(self) -> Self {
        let places = T::FRACTION_BITS as i32;
        // x = 2ᵉ m, with m between 1/√2 and √2.
        let biased = (self * SQRT_2).shift(-places);
        let whole = self.constant(Self::WHOLE);
        let exponent = biased.apply(Operation::Or, whole) - whole - Self::BIAS;
        let power = biased.shift(places);
        let ln_m = ((self - power) / (self + power)).twice_atanh();
        exponent.mul_add(self.constant(LN_2_HIGH), exponent.mul_add(self.constant(LN_2_LOW), ln_m))
    }

    /// ln(1 + x) for x from 0 to 1, accurate also where x is tiny.
    #[inline(always)]
    pub fn ln_1p(self) -> Self {
        let (zero, one, limit) = (self.constant(0.0), self.constant(1.0), SQRT_2 - 1.0);
        let halved = self.if_less(self.constant(limit), zero, one);
        let ratio = (self - halved) / (self + halved + 2.0);
        halved.mul_add(self.constant(LN_2), ratio.twice_atanh())
    }

    /// ln((1 + s) / (1 − s)) for |s| up to 0.172.
    #[inline(always)]
    fn twice_atanh(self) -> Self {
        let square = self * self;
        let series = square.polynomial(&ATANH_SERIES[..if Self::DOUBLE { 10 } else { 4 }]);
        (square * self).mul_add(series, self + self)
    }

    /// 1 / (1 + e⁻ˣ)
    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        let small = (-self.abs()).exp();
        self.if_less(self.constant(0.0), small, self.constant(1.0)) / (small + 1.0)
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let (_, exp_m1) = (self.abs() * -2.0).exp_and_exp_m1();
        (exp_m1 / (exp_m1 + 2.0)).abs().apply(Operation::Or, self.sign_bit())
    }

    /// Horner's rule, with the constant term first in `coefficients`.
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let last = coefficients.len() - 1;
        let mut value = self.constant(coefficients[last]);
        for index in (0..last).rev() {
            value = value.mul_add(self, self.constant(coefficients[index]));
        }
        value
    }
}
