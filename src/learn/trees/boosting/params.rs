//! Boosting's parameters, and the defaults that depend on the table.

use crate::learn::{
    Loss,
    parameters::{Allowed::*, parameters},
    trees::{axis::MOST_BINS, limits::TreeLimits, prepare::TrainingBins, tree::MOST_DEPTH},
};

parameters! {
    /// Minimises the mean loss. A leaf whose rows have gradients
    /// G and hessians H adds −`learning_rate` × G / (H + `lambda`) to their score.
    pub struct Boosting {
        /// Rounds, each of one tree, or of one for each class if there are over two. By default 100,
        /// or up to 2,000 when stopping early.
        trees: usize, allow Between(1, 100_000);
        /// By default one for every 200 rows, from 4 to 31.
        max_leaves: usize, label "Most leaves", allow AtLeast(2);
        /// By default only `max_leaves` limits it.
        max_depth: usize, label "Greatest depth", allow Between(1, MOST_DEPTH);
        /// By default a twentieth of the rows, from 1 to 20.
        min_rows_per_leaf: usize, label "Fewest rows in a leaf", allow AtLeast(1);
        /// The share of its full step that each tree takes.
        learning_rate: f64 = 0.1, allow PositiveUpTo(1.0);
        /// Whether to keep only the rounds up to the least loss on held-out rows. On unless `trees`
        /// is given.
        early_stopping: bool;
        /// The rounds without a better loss that end the search; by default 3 / `learning_rate`.
        patience: usize, allow AtLeast(1);
        /// The L2 penalty on leaves; by default 1 for classes and the Poisson, gamma and Tweedie
        /// losses, and else 0.
        lambda: f64, label "Penalty λ", allow AtLeast(0);
        /// The share of the features that each tree may use.
        feature_fraction: f64 = 1.0, allow PositiveUpTo(1.0);
        /// The share of the rows that each tree learns from.
        row_fraction: f64 = 1.0, allow PositiveUpTo(1.0);
        /// Whether chance has a part in each split, which makes smoother models: a feature offers one
        /// random threshold, or in symmetric trees close rivals take turns.
        random_splits: bool = false;
        /// Whether all nodes of a level ask the same question. Such trees follow noise less.
        symmetric: bool = false, label "Symmetric trees";
        /// The most bins that a number is cut into.
        bins: usize = MOST_BINS, allow Between(2, MOST_BINS);
    }
}

impl Boosting {
    pub(super) fn rounds(&self, stops_early: bool) -> usize {
        self.trees.unwrap_or(if stops_early { 2000 } else { 100 })
    }

    pub(super) fn patience(&self) -> usize {
        self.patience.unwrap_or((3.0 / self.learning_rate()).max(10.0) as usize)
    }

    pub(super) fn lambda(&self, loss: Loss) -> f64 {
        self.lambda.unwrap_or(if loss.is_shift_invariant() { 0.0 } else { 1.0 })
    }

    pub(super) fn limits(&self, rows: usize) -> TreeLimits {
        TreeLimits {
            max_leaves: self.max_leaves.or(Some((rows / 200).clamp(4, 31))),
            max_depth: self.max_depth,
            min_rows_per_leaf: self.min_rows_per_leaf.unwrap_or((rows / 20).clamp(1, 20)),
        }
    }

    /// The levels of each tree, if they are symmetric.
    pub(super) fn symmetric_depth(&self, rows: usize) -> Option<usize> {
        let by_leaves =
            self.limits(rows).max_leaves.map_or(usize::MAX, |most| most.ilog2() as usize);
        self.symmetric().then(|| by_leaves.min(self.max_depth.unwrap_or(usize::MAX)))
    }

    /// The parameters that give a fit of so many rounds again, without watched rows.
    pub(super) fn used(&self, data: &TrainingBins, rounds: usize) -> Self {
        let limits = self.limits(data.train.rows());
        Self {
            trees: Some(rounds),
            max_leaves: limits.max_leaves,
            min_rows_per_leaf: Some(limits.min_rows_per_leaf),
            early_stopping: Some(false),
            patience: None,
            lambda: Some(self.lambda(data.loss)),
            ..self.with_defaults()
        }
    }
}
