//! Ranking the rows by each class's probability without holding the probabilities.
//!
//! The areas under a class's curves depend only on how many other rows lie at and between the
//! probabilities of its own rows. A first pass collects those as edges, one for each row however
//! many classes there are, and a second counts. Beyond [`MOST_EDGES`] rows the edges are a random
//! sample, and the rows between two of them count as ties.

use ndarray::ArrayView2;
use rand::RngExt;
use rayon::prelude::*;

use super::curves::{Ranking, rank_key};
use crate::compute::Rng;

const MOST_EDGES: usize = 1 << 20;

/// The first pass.
pub struct Edges {
    /// Each class's edges, and how often they have been halved.
    by_class: Vec<(Vec<u64>, u32)>,
    count: usize,
    rng: Rng,
}

/// The second pass.
pub struct Histograms(Vec<ScoreHistogram>);

struct ScoreHistogram {
    edges: Vec<u64>,
    /// The other rows and the class's own: before the first edge, at it, before the next, and so on.
    counts: Vec<[u32; 2]>,
}

impl Edges {
    pub fn new(classes: usize, rng: Rng) -> Self {
        Self { by_class: vec![Default::default(); classes], count: 0, rng }
    }

    pub fn add(&mut self, targets: &[f64], probabilities: ArrayView2<'_, f64>) {
        for (row, class) in targets.iter().map(|&class| class as usize).enumerate() {
            if let Some((edges, halvings)) = self.by_class.get_mut(class)
                && self.rng.random::<u64>().trailing_zeros() >= *halvings
            {
                edges.push(rank_key(probabilities[(row, class)]));
                self.count += 1;
            }
            // The commonest class gives way, so a rare one stays exact.
            if self.count > MOST_EDGES
                && let Some((edges, halvings)) =
                    self.by_class.iter_mut().max_by_key(|of| of.0.len())
            {
                self.count -= edges.len();
                edges.retain(|_| self.rng.random());
                edges.shrink_to_fit();
                (self.count, *halvings) = (self.count + edges.len(), *halvings + 1);
            }
        }
    }

    pub fn into_histograms(self) -> Histograms {
        let histogram = |(mut edges, _): (Vec<u64>, u32)| {
            edges.sort_unstable();
            edges.dedup();
            edges.shrink_to_fit();
            ScoreHistogram { counts: vec![[0; 2]; 2 * edges.len() + 1], edges }
        };
        Histograms(self.by_class.into_par_iter().map(histogram).collect())
    }
}

impl Histograms {
    pub fn add(&mut self, targets: &[f64], probabilities: ArrayView2<'_, f64>) {
        self.0.par_iter_mut().enumerate().for_each(|(class, ScoreHistogram { edges, counts })| {
            for (&target, &probability) in targets.iter().zip(probabilities.column(class)) {
                let found = edges.binary_search(&rank_key(probability));
                let bin = found.map_or_else(|next| 2 * next, |edge| 2 * edge + 1);
                counts[bin][usize::from(target as usize == class)] += 1;
            }
        });
    }

    pub fn ranking(&self, class: usize) -> Ranking {
        Ranking::of_counts(class, &self.0[class].counts)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::{compute::Context, train::examples::Truth};

    /// The differences from sorting all rows, in both areas of each class.
    fn largest_error(rows: usize, distinct: u32) -> f64 {
        let mut rng = Context::new(1).rng(0);
        let first =
            (0..rows).map(|_| f64::from(rng.random_range(0..distinct)) / f64::from(distinct));
        let outputs = Array2::from(first.map(|p| [p, 1.0 - p]).collect::<Vec<_>>());
        let targets = outputs.column(0).map(|&p| f64::from(rng.random::<f64>() > p)).to_vec();
        let mut edges = Edges::new(2, rng);
        edges.add(&targets, outputs.view());
        let mut histograms = edges.into_histograms();
        histograms.add(&targets, outputs.view());
        let truth = Truth::new(targets, vec![1.0; rows]);
        let errors = (0..2).flat_map(|class| {
            let (found, exact) =
                (histograms.ranking(class), Ranking::new(class, &truth, outputs.column(class)));
            [found.auc() - exact.auc(), found.average_precision() - exact.average_precision()]
        });
        errors.fold(0.0, |largest, error| error.abs().max(largest))
    }

    #[test]
    fn gives_the_areas_that_sorting_does() {
        assert_eq!([largest_error(5000, 7), largest_error(5000, u32::MAX)], [0.0; 2]);
        assert!(largest_error(MOST_EDGES * 5 / 4, u32::MAX) < 1e-5);
    }
}
