//! A forest's parameters, and the defaults that depend on the table.

use crate::learn::{
    Loss,
    parameters::{Allowed::*, parameters},
    trees::{axis::MOST_BINS, limits::TreeLimits, prepare::TrainingBins, tree::MOST_DEPTH},
};

parameters! {
    /// Splits minimise the squared error of the target, or of the classes' indicators, which is the
    /// Gini impurity. The cost is half its mean.
    pub struct Forest {
        /// The trees whose predictions are averaged.
        trees: usize = 100, allow Between(1, 100_000);
        /// By default there is no limit.
        max_leaves: usize, label "Most leaves", allow AtLeast(2);
        /// By default 128, which is the most.
        max_depth: usize, label "Greatest depth", allow Between(1, MOST_DEPTH);
        /// By default one for every 20,000 rows in regression and every 100,000 in classification,
        /// rounded up, so that the model stays small.
        min_rows_per_leaf: usize, label "Fewest rows in a leaf", allow AtLeast(1);
        /// The share of the features that each split chooses from. By default 1 / √features for
        /// classes; for regression 0.7, or 1 with `random_splits`.
        feature_fraction: f64, allow PositiveUpTo(1.0);
        /// The rows drawn for each tree, as a share of all.
        row_fraction: f64 = 1.0, allow PositiveUpTo(1.0);
        /// Whether a row can be drawn more than once. On unless `random_splits` is.
        bootstrap: bool;
        /// Whether each feature offers one random threshold instead of its best: extra trees.
        random_splits: bool = false;
        /// The most bins that a number is cut into.
        bins: usize = MOST_BINS, allow Between(2, MOST_BINS);
    }
}

impl Forest {
    pub(super) fn bootstrap(&self) -> bool {
        self.bootstrap.unwrap_or(!self.random_splits())
    }

    pub(super) fn feature_fraction(&self, data: &TrainingBins) -> f64 {
        self.feature_fraction.unwrap_or(match data.loss.classes() {
            None if self.random_splits() => 1.0,
            None => 0.7,
            Some(_) => (data.axes.len().max(1) as f64).sqrt().recip(),
        })
    }

    pub(super) fn limits(&self, rows: usize, loss: Option<Loss>) -> TreeLimits {
        let step = if loss.and_then(Loss::classes).is_some() { 100_000 } else { 20_000 };
        let min_rows_per_leaf = self.min_rows_per_leaf.unwrap_or(rows.div_ceil(step).max(1));
        TreeLimits { max_leaves: self.max_leaves, max_depth: self.max_depth, min_rows_per_leaf }
    }
}
