//! Random forests and extra trees: the mean of deep trees that chance makes differ.

mod plant;
mod sample;
mod search;

use self::plant::Prepared;
use super::{
    Ensemble,
    axis::{MOST_BINS, sample_memory},
    histogram::Histogram,
    limits::{ABOUT_TREES, Limits},
    prepare::Data,
    tree::{MOST_DEPTH, Share, Tree},
};
use crate::{
    compute::Context,
    learn::{
        About, Algorithm, Encoding, Fit, Loss, Shape, Training,
        parameters::{Allowed::*, parameters},
    },
    problem::Result,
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
    fn bootstrap(&self) -> bool {
        self.bootstrap.unwrap_or(!self.random_splits())
    }

    fn feature_fraction(&self, data: &Data) -> f64 {
        self.feature_fraction.unwrap_or(match data.loss.classes() {
            None if self.random_splits() => 1.0,
            None => 0.7,
            Some(_) => (data.axes.len().max(1) as f64).sqrt().recip(),
        })
    }

    fn limits(&self, rows: usize, loss: Option<Loss>) -> Limits {
        let step = if loss.and_then(Loss::classes).is_some() { 100_000 } else { 20_000 };
        let min_rows_per_leaf = self.min_rows_per_leaf.unwrap_or(rows.div_ceil(step).max(1));
        Limits { max_leaves: self.max_leaves, max_depth: self.max_depth, min_rows_per_leaf }
    }
}

impl Algorithm for Forest {
    type Fitted = Ensemble;

    const ABOUT: About = About {
        title: "Random forest",
        summary: "Sturdy, with little to tune.",
        memorises: true,
        ..ABOUT_TREES
    };

    fn encoding(&self) -> Encoding {
        Encoding::Tree
    }

    fn could_make(fitted: &Ensemble) -> bool {
        !fitted.log_odds
    }

    fn products_per_row(fitted: &Ensemble, _: usize) -> usize {
        fitted.products_per_row(300)
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        let (rows, scores) = (shape.rows as u64, loss.map_or(1, Loss::scores) as u64);
        let threads = rayon::current_num_threads() as u64;
        // A bootstrap sample holds 1 − 1/e of the rows.
        let distinct = self.row_fraction().min(if self.bootstrap() { 0.64 } else { 1.0 });
        let drawn = (shape.rows as f64 * distinct).ceil() as u64;
        let leaves = self.limits(shape.rows, loss).leaves(drawn as usize);
        let shares = if scores > 1 { drawn.min(leaves * scores) } else { 0 };
        let tree = leaves * Tree::BYTES_PER_LEAF + shares * size_of::<Share>() as u64;
        let per_thread = 56 * rows + 2 * tree + scores * size_of::<Histogram>() as u64;
        let measured =
            2 * rows.min(plant::MEASURED_ROWS as u64) * (8 * scores + shape.dense as u64);
        let bins = rows * (3 * shape.dense as u64 + 40);
        bins + self.trees() as u64 * tree + threads * per_thread + measured + sample_memory(shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        Prepared::new(self, data, context)?.plant(context)
    }
}
