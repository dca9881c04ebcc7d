//! Gradient boosting: each tree takes a Newton step on the loss of those before it.

mod gaps;
mod groups;
mod levels;
mod rounds;
mod scores;
mod search;

use serde::{Deserialize, Serialize};

use self::rounds::Prepared;
use super::{
    Ensemble,
    axis::{MOST_BINS, sample_memory},
    histogram::{GROUP, Histogram},
    limits::{Limits, check_sampling},
    prepare::fit_by_bins,
    tree::Tree,
};
use crate::{
    compute::Context,
    learn::{Algorithm, Fit, Loss, Shape, Training},
    problem::{Result, require},
};

/// Minimises half the mean squared error, or the mean log loss. A leaf whose rows have gradients
/// G and hessians H adds −`learning_rate` × G / (H + `lambda`) to their score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Boosting {
    /// Rounds, each of one tree, or of one per class if there are more than two. By default 100,
    /// or up to 2,000 when stopping early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trees: Option<usize>,
    /// By default 0.1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learning_rate: Option<f64>,
    /// By default one for every 200 rows, from 4 to 31.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_leaves: Option<usize>,
    /// By default only `max_leaves` limits it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_depth: Option<usize>,
    /// By default a twentieth of the rows, from 1 to 20.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_rows_per_leaf: Option<usize>,
    /// The L2 penalty on leaves, by default 0 for regression and 1 for classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lambda: Option<f64>,
    /// The share of the features that each tree may use, by default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feature_fraction: Option<f64>,
    /// The share of the rows that each tree learns from, by default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_fraction: Option<f64>,
    /// The most bins that a number is cut into, by default 255.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bins: Option<usize>,
    /// Whether to keep only the rounds up to the least loss on the watched rows. By default true,
    /// unless `trees` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub early_stopping: Option<bool>,
    /// The rounds without a better loss that end the search, by default 3 / `learning_rate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patience: Option<usize>,
}

/// [`Boosting`] with its defaults filled in.
#[derive(Clone, Copy)]
struct Settings {
    trees: usize,
    learning_rate: f64,
    limits: Limits,
    lambda: f64,
    feature_fraction: f64,
    row_fraction: f64,
    bins: usize,
    /// Present when stopping early.
    patience: Option<usize>,
}

impl Boosting {
    /// Whether the fit wants watched rows to choose its length by.
    pub fn stops_early(&self) -> bool {
        self.early_stopping.unwrap_or(self.trees.is_none())
    }

    fn settings(&self, rows: usize, loss: Option<Loss>, watched: bool) -> Settings {
        let learning_rate = self.learning_rate.unwrap_or(0.1);
        let stops = watched && self.stops_early();
        Settings {
            trees: self.trees.unwrap_or(if stops { 2000 } else { 100 }),
            learning_rate,
            limits: Limits {
                max_leaves: self.max_leaves.or(Some((rows / 200).clamp(4, 31))),
                max_depth: self.max_depth,
                min_rows_per_leaf: self.min_rows_per_leaf.unwrap_or((rows / 20).clamp(1, 20)),
            },
            lambda: self.lambda.unwrap_or(if loss.is_some_and(Loss::is_quadratic) {
                0.0
            } else {
                1.0
            }),
            feature_fraction: self.feature_fraction.unwrap_or(1.0),
            row_fraction: self.row_fraction.unwrap_or(1.0),
            bins: self.bins.unwrap_or(MOST_BINS),
            patience: stops
                .then(|| self.patience.unwrap_or((3.0 / learning_rate).max(10.0) as usize)),
        }
    }
}

impl Settings {
    /// The parameters that give a fit of so many rounds again, without watched rows.
    fn params(self, rounds: usize) -> Boosting {
        Boosting {
            trees: Some(rounds),
            learning_rate: Some(self.learning_rate),
            max_leaves: self.limits.max_leaves,
            max_depth: self.limits.max_depth,
            min_rows_per_leaf: Some(self.limits.min_rows_per_leaf),
            lambda: Some(self.lambda),
            feature_fraction: Some(self.feature_fraction),
            row_fraction: Some(self.row_fraction),
            bins: Some(self.bins),
            early_stopping: Some(false),
            patience: None,
        }
    }
}

impl Algorithm for Boosting {
    type Fitted = Ensemble;

    fn check(&self) -> Result<()> {
        check_sampling(self.trees, self.bins, [self.feature_fraction, self.row_fraction])?;
        let is_rate = |rate: f64| rate > 0.0 && rate <= 1.0;
        require("params.learning_rate", self.learning_rate, "above 0 and at most 1", is_rate)?;
        require("params.lambda", self.lambda, "0 or more", |it| it >= 0.0 && it.is_finite())?;
        require("params.patience", self.patience, "at least 1", |rounds| rounds > 0)?;
        self.settings(1, None, false).limits.check()
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        let settings = self.settings(shape.rows, loss, true);
        let (rows, scores) = (shape.rows as u64, loss.map_or(1, Loss::scores) as u64);
        let growers = scores.min(rayon::current_num_threads() as u64);
        let (groups, leaves) =
            (shape.dense.div_ceil(GROUP) as u64, settings.limits.leaves(shape.rows));
        let histogram = groups * size_of::<Histogram>() as u64;
        let histograms = (leaves * histogram).min(search::KEPT_BYTES as u64) + 2 * histogram;
        let trees = settings.trees as u64 * scores * leaves * Tree::BYTES_PER_LEAF;
        // Watched rows are fewer than those trained on, and have a share of each figure.
        let per_row = 3 * groups * GROUP as u64 + 32 + 32 * scores + 16 * growers;
        rows * per_row + growers * histograms + trees + sample_memory(shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        Self::fit_each(&[(self.clone(), context.clone())], data).remove(0)
    }

    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        let settings = |params: &Self| {
            params.settings(data.rows.shape().rows, data.loss, data.watched.is_some())
        };
        fit_by_bins(
            candidates,
            |params| settings(params).bins,
            |bins, context| Prepared::new(data, bins, context),
            |prepared, params, context| prepared.boost(settings(params), context),
        )
    }
}
