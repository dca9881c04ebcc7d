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
    prepare::fit_by_bins,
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

/// [`Forest`] with its defaults filled in.
#[derive(Clone, Copy)]
struct Settings {
    trees: usize,
    limits: Limits,
    feature_fraction: f64,
    row_fraction: f64,
    bootstrap: bool,
    random_splits: bool,
    bins: usize,
}

impl Forest {
    fn settings(&self, shape: Shape, loss: Option<Loss>) -> Settings {
        let random_splits = self.random_splits();
        let (fraction, rows_per_step) = match loss.and_then(Loss::classes) {
            None => (if random_splits { 1.0 } else { 0.7 }, 20_000),
            Some(_) => ((shape.dense.max(1) as f64).sqrt().recip(), 100_000),
        };
        Settings {
            trees: self.trees(),
            limits: Limits {
                max_leaves: self.max_leaves,
                max_depth: self.max_depth,
                min_rows_per_leaf: self
                    .min_rows_per_leaf
                    .unwrap_or(shape.rows.div_ceil(rows_per_step).max(1)),
            },
            feature_fraction: self.feature_fraction.unwrap_or(fraction),
            row_fraction: self.row_fraction(),
            bootstrap: self.bootstrap.unwrap_or(!random_splits),
            random_splits,
            bins: self.bins(),
        }
    }
}

impl Settings {
    fn params(self, trees: usize) -> Forest {
        Forest {
            trees: Some(trees),
            max_leaves: self.limits.max_leaves,
            max_depth: self.limits.max_depth,
            min_rows_per_leaf: Some(self.limits.min_rows_per_leaf),
            feature_fraction: Some(self.feature_fraction),
            row_fraction: Some(self.row_fraction),
            bootstrap: Some(self.bootstrap),
            random_splits: Some(self.random_splits),
            bins: Some(self.bins),
        }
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
        let settings = self.settings(shape, loss);
        let (rows, scores) = (shape.rows as u64, loss.map_or(1, Loss::scores) as u64);
        let threads = rayon::current_num_threads() as u64;
        // A bootstrap sample holds 1 − 1/e of the rows.
        let distinct = settings.row_fraction.min(if settings.bootstrap { 0.64 } else { 1.0 });
        let drawn = (shape.rows as f64 * distinct).ceil() as u64;
        let leaves = settings.limits.leaves(drawn as usize);
        let shares = if scores > 1 { drawn.min(leaves * scores) } else { 0 };
        let tree = leaves * Tree::BYTES_PER_LEAF + shares * size_of::<Share>() as u64;
        let per_thread = 56 * rows + 2 * tree + scores * size_of::<Histogram>() as u64;
        let measured =
            2 * rows.min(plant::MEASURED_ROWS as u64) * (8 * scores + shape.dense as u64);
        let bins = rows * (3 * shape.dense as u64 + 40);
        bins + settings.trees as u64 * tree + threads * per_thread + measured + sample_memory(shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        Self::fit_each(&[(self.clone(), context.clone())], data).remove(0)
    }

    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        let settings = |params: &Self| params.settings(data.rows.shape(), data.loss);
        fit_by_bins(
            candidates,
            |params| settings(params).bins,
            |bins, context| Prepared::new(data, bins, context),
            |prepared, params, context| prepared.plant(settings(params), context),
        )
    }
}
