//! The hidden units' functions and their slopes.

use pulp::Simd;
use serde::{Deserialize, Serialize};

use crate::learn::kernels::{Lanes, Real};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// max(0, z)
    Relu,
    /// z / (1 + e⁻ᶻ)
    Silu,
    Tanh,
    /// 1 / (1 + e⁻ᶻ)
    #[serde(alias = "logistic")]
    Sigmoid,
}

impl Activation {
    /// The function's value and its slope at `z`.
    #[inline(always)]
    pub(super) fn at<T: Real, S: Simd>(self, z: Lanes<T, S>) -> (Lanes<T, S>, Lanes<T, S>) {
        let (zero, one) = (z.constant(0.0), z.constant(1.0));
        // Further out, products of the sigmoid would be subnormal, which processors are slow at.
        let bounded = z.max(z.constant(Self::FLAT_BELOW));
        match self {
            Self::Relu => (zero.max(z), zero.if_less(z, one, zero)),
            Self::Silu => {
                let gate = bounded.sigmoid();
                let value = bounded * gate;
                (value, value.mul_add(one - gate, gate))
            }
            Self::Tanh => {
                let value = z.tanh();
                (value, one - value * value)
            }
            Self::Sigmoid => {
                let value = bounded.sigmoid();
                (value, value * (one - value))
            }
        }
    }

    /// `silu` and `sigmoid` are constant below this, and within 3e-12 of 0.
    const FLAT_BELOW: f64 = -30.0;

    /// The variance of a unit's starting weights, times their number. The sigmoid is flatter than
    /// the others, and needs more to pass a signal on.
    pub(super) fn gain(self) -> f64 {
        if self == Self::Sigmoid { 4.0 } else { 1.0 }
    }
}
