//! A number as a curve: one ramp from 0 to 1 between each two knots.
//!
//! With them a linear model can bend, and a network can follow sharp turns (Gorishniy and others,
//! 2022). A penalty on the ramps' weights keeps the curve smooth.

use super::{Frame, Source};
use crate::compute::Rows;

/// The most ramps of one number, and of all numbers together.
pub const MOST_KNOTS: u32 = 64;
pub const MOST_RAMPS: usize = 400;
/// Knots are placed by about this many rows.
const SAMPLED_ROWS: usize = 2048;

#[derive(Clone, Debug)]
pub struct Knots {
    /// The position among the features' numbers.
    pub number: usize,
    /// Ascending. There is one more of them than of ramps.
    pub at: Vec<f64>,
}

impl Knots {
    /// Up to `ramps`, with about as many rows in each. `None` if the values are too few for a bend.
    pub(super) fn fit(
        (number, source): (usize, &Source),
        (frame, rows): (&Frame<'_>, &Rows<'_>),
        ramps: usize,
    ) -> Option<Self> {
        let sample = source.sorted_sample(frame, rows, SAMPLED_ROWS);
        // A very common value, such as 0, must not take most of the knots.
        let most = sample.len().div_ceil(4 * ramps);
        let runs = sample.chunk_by(|a, b| a == b);
        let values: Vec<f64> = runs.flat_map(|run| &run[..run.len().min(most)]).copied().collect();
        let place = |knot: usize| (4 * knot + 1) * values.len() / (4 * ramps + 2);
        let mut at: Vec<f64> =
            (0..=ramps).filter_map(|knot| values.get(place(knot))).copied().collect();
        at.dedup();
        Some(Self { number, at }).filter(|knots| knots.at.len() > 2 && knots.has_valid_spans())
    }

    pub fn ramps(&self) -> usize {
        self.at.len() - 1
    }

    /// Each ramp's start, and its slope.
    pub fn lines(&self) -> impl Iterator<Item = (f64, f64)> {
        self.at.windows(2).map(|ends| (ends[0], (ends[1] - ends[0]).recip()))
    }

    pub(super) fn has_valid_spans(&self) -> bool {
        self.at.len() > 1 && self.lines().all(|(_, slope)| slope > 0.0 && slope.is_normal())
    }
}

#[inline(always)]
pub(super) fn ramp(value: f64, (start, slope): (f64, f64)) -> f64 {
    ((value - start) * slope).clamp(0.0, 1.0)
}
