//! The parameters that boosting and forests have in common.

use crate::learn::{About, Advice};

/// What boosting and forests say alike of themselves.
pub const ABOUT_TREES: About = About {
    advice: Some(Advice {
        if_underfit: "Raise `max_leaves` or `trees`, or add columns.",
        if_overfit: "Lower `max_leaves`, raise `min_rows_per_leaf`, or add rows.",
    }),
    reads_gaps: true,
    ..About::USUAL
};

/// When a tree stops growing.
#[derive(Clone, Copy)]
pub struct TreeLimits {
    pub max_leaves: Option<usize>,
    pub max_depth: Option<usize>,
    pub min_rows_per_leaf: usize,
}

impl TreeLimits {
    /// The most leaves that a tree on so many rows is expected to have.
    pub fn leaves(self, rows: usize) -> u64 {
        let by_depth = 1 << self.max_depth.unwrap_or(30).min(30);
        (rows / self.min_rows_per_leaf.max(1))
            .clamp(1, self.max_leaves.unwrap_or(rows).max(1))
            .min(by_depth) as u64
    }
}

/// `fraction` of `count`, rounded, and at least one.
pub fn fraction_of(count: usize, fraction: f64) -> usize {
    ((count as f64 * fraction).round() as usize).max(1).min(count)
}
