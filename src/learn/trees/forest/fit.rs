//! Grows a forest's trees side by side, and measures them in order.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use rayon::prelude::*;

use super::{Forest, data::ForestData, search::SomeFeatures};
use crate::{
    compute::{Context, Point},
    learn::{
        Fit, Link,
        trees::{Ensemble, bins::Binned, grow::Grower, tree::Tree},
    },
    problem::Result,
};

/// The trees so far, and what they add up to on the measured rows.
struct PartialForest {
    trees: Vec<Tree>,
    /// Trees that were finished before an earlier one, with each measured row's leaf.
    waiting: BTreeMap<usize, (Tree, Vec<Vec<u32>>)>,
    /// For each set of measured rows: rows × scores.
    sums: Vec<Vec<f64>>,
    /// The prediction that ignores the features.
    prior: Vec<f64>,
}

impl ForestData {
    pub(super) fn fit(&self, context: &Context) -> Result<Fit<Forest>> {
        let data = &self.data;
        let prior = Link::Identity.invert(&data.train.prior(data.loss));
        let measured =
            &self.measured[..if context.keeps_history() { self.measured.len() } else { 1 }];
        let sums = measured.iter().map(|rows| vec![0.0; rows.rows() * prior.len()]).collect();
        let forest = PartialForest { trees: Vec::new(), waiting: BTreeMap::new(), sums, prior };
        context.record(self.point(&forest));
        let (forest, next) = (Mutex::new(forest), AtomicUsize::new(0));
        (0..rayon::current_num_threads()).into_par_iter().try_for_each(|_| -> Result<()> {
            let (mut grower, mut search) = (Grower::default(), SomeFeatures::new(self));
            loop {
                context.check()?;
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= self.params.trees() || (index > 0 && context.is_out_of_time()) {
                    return Ok(());
                }
                search.start(context.rng(index as u64), &mut grower.rows);
                let tree = grower.grow(&mut search, self.limits, context)?;
                let leaves = measured.iter().map(|rows| leaves(&tree, rows)).collect();
                let mut forest = forest.lock().expect("no other tree panicked");
                forest.waiting.insert(index, (tree, leaves));
                self.admit(&mut forest, context);
                context.advance(forest.trees.len() as f64 / self.params.trees() as f64);
            }
        })?;
        let forest = forest.into_inner().expect("no tree panicked");
        let (count, cost) = (forest.trees.len(), self.point(&forest).cost);
        let (prior_weight, share) = self.blend(count);
        let base = forest.prior.iter().map(|prior| data.centre + prior_weight * prior).collect();
        Ok(Fit {
            fitted: Ensemble::new(data, Link::Identity, (base, data.unit * share), forest.trees),
            params: Forest { trees: Some(count), ..self.params.clone() },
            converged: count == self.params.trees(),
            iterations: count,
            cost,
            warnings: Vec::new(),
        })
    }

    /// Adds the waiting trees whose turn it is.
    fn admit(&self, forest: &mut PartialForest, context: &Context) {
        while let Some((tree, leaves)) = forest.waiting.remove(&forest.trees.len()) {
            for (sums, leaves) in forest.sums.iter_mut().zip(leaves) {
                for (sums, leaf) in sums.chunks_exact_mut(forest.prior.len()).zip(leaves) {
                    tree.add_leaf(leaf as usize, sums, 1);
                }
            }
            forest.trees.push(tree);
            if context.keeps_history() {
                context.record(self.point(forest));
            }
        }
    }

    /// The weights of the prior and of each of so many trees. For classes the prior counts as
    /// half a tree, so that no probability is 0 and the log loss is finite.
    fn blend(&self, trees: usize) -> (f64, f64) {
        let prior = if self.data.loss.classes().is_some() || trees == 0 { 0.5 } else { 0.0 };
        (prior / (trees as f64 + prior), 1.0 / (trees as f64 + prior))
    }

    fn point(&self, forest: &PartialForest) -> Point {
        let (prior_weight, share) = self.blend(forest.trees.len());
        let mut costs = forest.sums.iter().zip(&self.measured).map(|(sums, rows)| {
            let mut total = 0.0;
            let labels = rows.target.iter().zip(&rows.weights);
            for (sums, (&y, weight)) in sums.chunks_exact(forest.prior.len()).zip(labels) {
                for (score, (sum, prior)) in sums.iter().zip(&forest.prior).enumerate() {
                    let truth =
                        if forest.prior.len() == 1 { y } else { (y == score as f64).into() };
                    total += weight * (prior_weight * prior + share * sum - truth).powi(2);
                }
            }
            self.data.cost(total / 2.0 / rows.weights.iter().sum::<f64>())
        });
        let point = Point::new(forest.trees.len(), costs.next().unwrap_or_default());
        Point { validation_cost: costs.next(), ..point }
    }
}

fn leaves(tree: &Tree, rows: &Binned) -> Vec<u32> {
    let mut leaves = vec![0; rows.rows()];
    tree.route(rows.columns(), 0..rows.rows(), |row, leaf| leaves[row] = leaf as u32);
    leaves
}
