//! Random forests and extra trees: the mean of deep trees that chance makes differ.

mod data;
mod fit;
mod params;
mod sample;
mod search;

pub use params::Forest;

use self::data::ForestData;
use super::{
    Ensemble,
    axis::sample_memory,
    histogram::Histogram,
    limits::ABOUT_TREES,
    tree::{Share, Tree},
};
use crate::{
    compute::Context,
    learn::{About, Algorithm, Encoding, Fit, Loss, Shape, Training},
    problem::Result,
};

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
        let measured = 2 * rows.min(data::MEASURED_ROWS as u64) * (8 * scores + shape.dense as u64);
        let bins = rows * (3 * shape.dense as u64 + 40);
        bins + self.trees() as u64 * tree + threads * per_thread + measured + sample_memory(shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        ForestData::new(self, data, context)?.fit(context)
    }
}
