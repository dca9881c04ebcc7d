//! Dividing rows into those that a fit learns from and those that it is scored on.

mod grouping;
mod split;

pub use split::{Fold, Splitter};
