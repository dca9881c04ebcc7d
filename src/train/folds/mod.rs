//! Dividing rows into those that a fit learns from and those that it is scored on.

mod grouping;
mod overlap;
mod split;

pub use grouping::Repeats;
pub use overlap::{keys_in_both, overlap};
pub use split::{Fold, Splitter};
