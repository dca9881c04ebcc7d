//! What each kind of column must offer to be profiled.

use std::ops::Range;

use super::description::Profile;

/// What is gathered about a column, in two sweeps over its rows.
pub trait Profiler: Send {
    fn survey(&mut self, rows: Range<usize>);
    /// Counts what needs the whole survey, such as a histogram.
    fn count(&mut self, rows: Range<usize>);
    /// Gives whether the column identifies its rows.
    fn fill_in(&self, profile: &mut Profile) -> bool;
}
