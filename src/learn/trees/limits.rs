//! The parameters that boosting and forests have in common.

use super::{axis::MOST_BINS, tree::MOST_DEPTH};
use crate::problem::{Result, require};

/// When a tree stops growing.
#[derive(Clone, Copy)]
pub struct Limits {
    pub max_leaves: Option<usize>,
    pub max_depth: Option<usize>,
    pub min_rows_per_leaf: usize,
}

impl Limits {
    pub fn check(self) -> Result<()> {
        require("params.max_leaves", self.max_leaves, "at least 2", |leaves| leaves >= 2)?;
        let depths = format!("from 1 to {MOST_DEPTH}");
        require("params.max_depth", self.max_depth, &depths, |it| (1..=MOST_DEPTH).contains(&it))?;
        require("params.min_rows_per_leaf", Some(self.min_rows_per_leaf), "at least 1", |it| it > 0)
    }

    /// The most leaves that a tree on so many rows is expected to have.
    pub fn leaves(self, rows: usize) -> u64 {
        let by_depth = 1 << self.max_depth.unwrap_or(30).min(30);
        (rows / self.min_rows_per_leaf.max(1))
            .clamp(1, self.max_leaves.unwrap_or(rows).max(1))
            .min(by_depth) as u64
    }
}

/// Checks the number of trees, and what each one sees of the table.
pub fn check_sampling(
    trees: Option<usize>,
    bins: Option<usize>,
    [feature_fraction, row_fraction]: [Option<f64>; 2],
) -> Result<()> {
    let is_fraction = |fraction: f64| fraction > 0.0 && fraction <= 1.0;
    require("params.trees", trees, "from 1 to 100000", |trees| (1..=100_000).contains(&trees))?;
    require("params.bins", bins, "from 2 to 255", |bins| (2..=MOST_BINS).contains(&bins))?;
    require("params.feature_fraction", feature_fraction, "above 0 and at most 1", is_fraction)?;
    require("params.row_fraction", row_fraction, "above 0 and at most 1", is_fraction)
}

/// So many of `count`, and at least one.
pub fn fraction_of(count: usize, fraction: f64) -> usize {
    ((count as f64 * fraction).round() as usize).max(1).min(count)
}
