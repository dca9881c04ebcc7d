//! Bringing dense features of any magnitude into a range that single precision can hold.

use std::ops::Range;

use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::{Block, Packed, kernels::dispatch, survey::Spread};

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

    /// Centres each feature on its mean. `factor` is given the feature and its standard deviation.
    pub(super) fn new(spreads: &[Spread], factor: impl Fn(usize, f64) -> f64) -> Self {
        Self {
            centres: spreads.iter().map(|spread| spread.mean).collect(),
            factors: spreads
                .iter()
                .enumerate()
                .map(|(j, spread)| factor(j, spread.variance.sqrt()))
                .collect(),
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
