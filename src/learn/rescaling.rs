//! Bringing dense features of any magnitude into a range that single precision can hold.

use std::ops::Range;

use pulp::Simd;

use super::{Block, Packed, kernels::dispatch, survey::ColumnSummary};

/// Columns are turned into rows this many at a time, within the cache.
const BAND: usize = 64;

/// Turns dense feature `j` into `(x − centres[j]) × factors[j]`, kept within ±[`Self::LIMIT`].
#[derive(Clone, Debug, PartialEq)]
pub struct Rescaling {
    pub centres: Packed<f64>,
    pub factors: Packed<f64>,
}

impl Rescaling {
    /// Sums of squares of such values still fit in single precision.
    pub const LIMIT: f64 = 1e15;

    /// Centres each feature on its mean. `factor` is given the feature and its standard deviation.
    pub(super) fn new(spreads: &[ColumnSummary], factor: impl Fn(usize, f64) -> f64) -> Self {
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
    pub(super) fn write_columns(&self, block: &Block, rows: Range<usize>, out: &mut [f64]) {
        dispatch!(rescale(self, block, [0..block.width(), rows], |z| z, out));
    }

    /// Writes the block to `out` in single precision, a row every `stride` places.
    pub(super) fn write_rows(&self, block: &Block, stride: usize, out: &mut [f32]) {
        let rows = block.rows();
        let mut band = vec![0.0; BAND.min(block.width()) * rows];
        for first in (0..block.width()).step_by(BAND).filter(|_| rows > 0) {
            let features = first..block.width().min(first + BAND);
            dispatch!(rescale(self, block, [features.clone(), 0..rows], |z| z as f32, &mut band));
            for (row, out) in (0..rows).zip(out.chunks_exact_mut(stride)) {
                for (slot, column) in out[features.clone()].iter_mut().zip(band.chunks_exact(rows))
                {
                    *slot = column[row];
                }
            }
        }
    }
}

#[inline(always)]
fn rescale<T>(
    _: impl Simd,
    by: &Rescaling,
    block: &Block,
    [features, rows]: [Range<usize>; 2],
    convert: impl Fn(f64) -> T,
    out: &mut [T],
) {
    for (place, feature) in features.enumerate() {
        let (centre, factor) = (by.centres[feature], by.factors[feature]);
        for (slot, x) in
            out[place * rows.len()..].iter_mut().zip(&block.column(feature)[rows.clone()])
        {
            let z = (x - centre) * factor;
            *slot = convert(if z.is_nan() {
                0.0
            } else {
                z.clamp(-Rescaling::LIMIT, Rescaling::LIMIT)
            });
        }
    }
}
