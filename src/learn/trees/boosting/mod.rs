//! Gradient boosting: each tree takes a Newton step on the loss of those before it.

mod gaps;
mod groups;
mod levels;
mod monotone;
mod params;
mod random;
mod rounds;
mod scores;
mod search;
mod symmetric;

pub use params::Boosting;

use super::{
    Ensemble,
    axis::sample_memory,
    histogram::{GROUP, Histogram},
    limits::ABOUT_TREES,
    prepare::TrainingBins,
    tree::Tree,
};
use crate::{
    compute::Context,
    learn::{About, Algorithm, Encoding, Fit, Loss, Parameters, Predictor, Shape, Training},
    problem::{Problem, Result},
};

/// Every leaf of a symmetric tree keeps its histograms, which bounds its depth.
const MOST_SYMMETRIC_DEPTH: usize = 8;

impl Algorithm for Boosting {
    type Fitted = Ensemble;

    const ABOUT: About = About {
        title: "Boosted trees",
        summary: "Often the most accurate on tables.",
        fits_any_loss: true,
        can_be_monotone: true,
        ..ABOUT_TREES
    };

    fn encoding(&self) -> Encoding {
        Encoding::Tree
    }

    fn stops_early(&self) -> bool {
        self.early_stopping.unwrap_or(self.trees.is_none())
    }

    fn check(&self) -> Result<()> {
        let depth = self.symmetric_depth(usize::MAX).filter(|&depth| depth > MOST_SYMMETRIC_DEPTH);
        if depth.is_some() {
            let allowed = format!("for trees of at most {MOST_SYMMETRIC_DEPTH} levels");
            return Err(Problem::invalid("params.symmetric", "true", allowed));
        }
        self.check_ranges()
    }

    fn check_loss(&self, _: Loss, is_monotone: bool) -> Result<()> {
        if is_monotone && self.symmetric() {
            return Err(Problem::invalid("params.symmetric", "true", "false with `monotone`"));
        }
        Ok(())
    }

    fn could_make(fitted: &Ensemble) -> bool {
        fitted.log_odds || fitted.outputs() == 1
    }

    fn products_per_row(fitted: &Ensemble, _: usize) -> usize {
        fitted.products_per_row(40)
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        let (rows, scores) = (shape.rows as u64, loss.map_or(1, Loss::scores) as u64);
        let growers = scores.min(rayon::current_num_threads() as u64);
        let (groups, leaves) =
            (shape.dense.div_ceil(GROUP) as u64, self.limits(shape.rows).leaves(shape.rows));
        let histogram = groups * size_of::<Histogram>() as u64;
        let most = if self.symmetric() { u64::MAX } else { search::KEPT_BYTES as u64 };
        let histograms = (leaves * histogram).min(most) + 2 * histogram;
        let trees = self.rounds(self.stops_early()) as u64 * scores * leaves * Tree::BYTES_PER_LEAF;
        // Watched rows are fewer than those trained on, and have a share of each figure.
        let per_row = 3 * groups * GROUP as u64 + 32 + 32 * scores + 16 * growers;
        rows * per_row + growers * histograms + trees + sample_memory(shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        rounds::boost(self, &TrainingBins::new(data, self.bins(), context)?, context)
    }
}
