//! The table as the search for totals reads it: from the top, or from the bottom.

use crate::table::{Cell, Chunked};

/// How many columns of numbers are added up, and how many columns are searched for a label.
pub const MOST_COLUMNS: usize = 48;

/// How far a total may be from its sum, as a share of that sum.
pub const TOLERANCE: f64 = 0.005;

pub struct NumberColumn {
    values: Chunked<f64>,
    pub sum: f64,
    /// The largest absolute value.
    pub largest: f64,
    /// What the values are rounded to, such as 0.01.
    pub step: f64,
    pub may_hold_totals: bool,
}

impl NumberColumn {
    pub fn new(values: Chunked<f64>, sum: f64, min: f64, max: f64) -> Self {
        let (largest, step) = (max.max(-min), common_step(values.iter()));
        // Without negative values, totals are at least half of a column's sum.
        let may_hold_totals = values.len() > 2 && min < max && (min < 0.0 || sum > 1.9 * max);
        Self { values, sum, largest, step, may_hold_totals }
    }
}

/// The greatest common divisor of the first values, to six decimals.
pub fn common_step(values: impl Iterator<Item = f64>) -> f64 {
    let millionths = values.take(50).map(|value| (value.abs() * 1e6).round() as u64);
    let divisor = millionths.fold(0, |mut divisor, mut next| {
        while next > 0 {
            (divisor, next) = (next, divisor % next);
        }
        divisor
    });
    divisor.max(1) as f64 / 1e6
}

/// Its methods take positions, which count rows in the direction of reading.
#[derive(Clone, Copy)]
pub struct Traversal<'a> {
    pub rows: usize,
    pub width: usize,
    /// Takes a row and a column.
    pub cell: &'a dyn Fn(usize, usize) -> Cell<'a>,
    pub numbers: &'a [NumberColumn],
    pub is_reversed: bool,
}

impl Traversal<'_> {
    pub fn row(self, at: usize) -> usize {
        if self.is_reversed { self.rows - 1 - at } else { at }
    }

    /// A gap is NaN.
    pub fn value(self, column: &NumberColumn, at: usize) -> f64 {
        column.values.get(self.row(at))
    }

    /// A gap is 0.
    pub fn addend(self, column: &NumberColumn, at: usize) -> f64 {
        Some(self.value(column, at)).filter(|value| !value.is_nan()).unwrap_or(0.0)
    }
}
