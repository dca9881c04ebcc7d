//! Bringing dense features of any magnitude into a range that single precision can hold.

use std::ops::Range;

use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::{
    Block, Blocks, Packed, fold_blocks,
    kernels::{Lanes, dispatch},
};
use crate::{compute::Context, problem::Result};

/// A column's weighted mean and standard deviation. Neither overflows where the values do not.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spread {
    weight: f64,
    pub mean: f64,
    pub sd: f64,
}

impl Spread {
    /// One for each dense feature, and then the target's.
    pub fn of_columns(data: &dyn Blocks, context: &Context) -> Result<(Vec<Self>, Self)> {
        let start = || vec![Self::default(); data.shape().dense + 1];
        let step = |spreads: &mut Vec<Self>, block: &Block, _| {
            for (feature, spread) in spreads.iter_mut().enumerate() {
                spread.merge(dispatch!(measure(block.column(feature), block.weights())));
            }
        };
        let merge = |left: &mut Vec<Self>, right: Vec<Self>| {
            left.iter_mut().zip(right).for_each(|(left, right)| left.merge(right));
        };
        let mut features = fold_blocks(data, context, start, step, merge)?;
        let target = features.pop().unwrap_or_default();
        Ok((features, target))
    }

    /// 1 / sd, or 0 for a constant.
    pub fn inverse_sd(self) -> f64 {
        if self.sd > 1e-305 { self.sd.recip() } else { 0.0 }
    }

    fn merge(&mut self, other: Self) {
        let weight = self.weight + other.weight;
        if weight > 0.0 {
            let (ours, theirs) = (self.weight / weight, other.weight / weight);
            let half_gap = other.mean / 2.0 - self.mean / 2.0;
            let within = (ours.sqrt() * self.sd).hypot(theirs.sqrt() * other.sd);
            let sd = within.hypot(2.0 * (ours * theirs).sqrt() * half_gap);
            *self = Self { weight, mean: 2.0 * (self.mean / 2.0 + theirs * half_gap), sd };
        }
    }
}

/// Sums are of distances from the first value, in units of the largest one.
#[inline(always)]
fn measure<S: Simd>(simd: S, column: &[f64], weights: &[f64]) -> Spread {
    let zero = Lanes::<f64, S>::splat(simd, 0.0);
    let mut largest = zero + f64::MIN_POSITIVE;
    for values in column.chunks_exact(S::F64_LANES) {
        largest = largest.max(Lanes::load(simd, values).abs());
    }
    let unit = simd.reduce_max_f64s(largest.vector);
    let (inverse, first) = (unit.recip(), column.first().copied().unwrap_or_default());
    let (mut weight, mut sum, mut squares) = (zero, zero, zero);
    for at in (0..column.len()).step_by(S::F64_LANES) {
        let share = Lanes::load(simd, &weights[at..]);
        let distance = Lanes::load(simd, &column[at..]) * inverse - first * inverse;
        weight = weight + share;
        sum = distance.mul_add(share, sum);
        squares = (distance * distance).mul_add(share, squares);
    }
    let weight = weight.total();
    let shift = sum.total() / weight;
    let sd = (squares.total() / weight - shift * shift).max(0.0).sqrt() * unit;
    Spread { weight, mean: first + shift * unit / 2.0 + shift * unit / 2.0, sd }
}

/// Turns dense feature `j` into `(x − centres[j]) × factors[j]`, kept within ±[`Self::LIMIT`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rescaling {
    pub centres: Packed<f64>,
    pub factors: Packed<f64>,
}

impl Rescaling {
    /// Sums of squares of such values still fit in single precision.
    pub const LIMIT: f64 = 1e15;

    /// Centres each feature on its mean.
    pub(super) fn new(spreads: &[Spread], factor: impl Fn(usize) -> f64) -> Self {
        Self {
            centres: spreads.iter().map(|spread| spread.mean).collect(),
            factors: (0..spreads.len()).map(factor).collect(),
        }
    }

    pub(super) fn suits(&self, width: usize) -> bool {
        [&self.centres, &self.factors]
            .iter()
            .all(|values| values.len() == width && values.iter().all(|value| value.is_finite()))
    }

    /// Writes these rows of each padded column to `out`, one column after another.
    pub(super) fn apply(&self, block: &Block, rows: Range<usize>, out: &mut [f64]) {
        #[inline(always)]
        fn kernel(
            _: impl Simd,
            by: &Rescaling,
            block: &Block,
            rows: Range<usize>,
            out: &mut [f64],
        ) {
            for (feature, (centre, factor)) in by.centres.iter().zip(&*by.factors).enumerate() {
                let out = &mut out[feature * rows.len()..];
                for (slot, x) in out.iter_mut().zip(&block.column(feature)[rows.clone()]) {
                    let z = (x - centre) * factor;
                    *slot =
                        if z.is_nan() { 0.0 } else { z.clamp(-Rescaling::LIMIT, Rescaling::LIMIT) };
                }
            }
        }
        dispatch!(kernel(self, block, rows, out));
    }
}
