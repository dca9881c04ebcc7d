//! Grows a forest's trees side by side, and measures them in order.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use rayon::prelude::*;

use super::{Forest, search::SomeFeatures};
use crate::{
    compute::{Context, Point},
    learn::{
        Fit, Link, Training,
        trees::{
            Ensemble, axis::spread_rows, bins::Binned, grow::Grower, limits::Limits, prepare::Data,
            tree::Tree,
        },
    },
    problem::Result,
};

/// The cost is measured on at most this many rows, since routing all would rival the growing.
pub const MEASURED_ROWS: usize = 2048;

/// What all the trees of a forest share.
pub struct Prepared {
    /// With every default filled in.
    pub params: Forest,
    pub limits: Limits,
    pub data: Data,
    /// Rows × features, so that a deep node's few rows lie in few cache lines.
    pub bins: Vec<u8>,
    /// The features that can be split on, and whether any of them has gaps.
    pub features: Vec<usize>,
    pub has_gaps: bool,
    /// All rows, by class if there are many, so that each class is one run in every node.
    pub order: Vec<u32>,
    /// Some training rows, and some watched rows if there are any.
    measured: Vec<Binned>,
}

/// The trees so far, and what they add up to on the measured rows.
struct Stand {
    trees: Vec<Tree>,
    /// Trees that were finished before an earlier one, with each measured row's leaf.
    waiting: BTreeMap<usize, (Tree, Vec<Vec<u32>>)>,
    /// For each set of measured rows: rows × scores.
    sums: Vec<Vec<f64>>,
    /// The prediction that ignores the features.
    prior: Vec<f64>,
}

impl Prepared {
    pub fn new(given: &Forest, data: Training<'_>, context: &Context) -> Result<Self> {
        let data = Data::new(data, given.bins(), context)?;
        let limits = given.limits(data.train.rows(), Some(data.loss));
        let params = Forest {
            min_rows_per_leaf: Some(limits.min_rows_per_leaf),
            feature_fraction: Some(given.feature_fraction(&data)),
            bootstrap: Some(given.bootstrap()),
            ..given.with_defaults()
        };
        let features = data.varying_features();
        let mut order: Vec<u32> = (0..data.train.rows() as u32).collect();
        if data.loss.scores() > 1 {
            order.sort_by_key(|&row| data.train.target[row as usize] as u16);
        }
        let some = |rows: &Binned| rows.select(&spread_rows(rows.rows(), MEASURED_ROWS));
        let all: Vec<_> = (0..data.axes.len()).collect();
        Ok(Self {
            params,
            limits,
            bins: data.train.row_major(&all, all.len().max(1)),
            has_gaps: features.iter().any(|&feature| data.has_gaps(feature)),
            measured: std::iter::once(&data.train).chain(&data.watched).map(some).collect(),
            features,
            order,
            data,
        })
    }

    pub(super) fn plant(&self, context: &Context) -> Result<Fit<Forest>> {
        let data = &self.data;
        let prior = Link::Identity.invert(&data.train.prior(data.loss));
        let measured =
            &self.measured[..if context.keeps_history() { self.measured.len() } else { 1 }];
        let sums = measured.iter().map(|rows| vec![0.0; rows.rows() * prior.len()]).collect();
        let stand = Stand { trees: Vec::new(), waiting: BTreeMap::new(), sums, prior };
        context.record(self.point(&stand));
        let (stand, next) = (Mutex::new(stand), AtomicUsize::new(0));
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
                let mut stand = stand.lock().expect("no other tree panicked");
                stand.waiting.insert(index, (tree, leaves));
                self.admit(&mut stand, context);
                context.advance(stand.trees.len() as f64 / self.params.trees() as f64);
            }
        })?;
        let stand = stand.into_inner().expect("no tree panicked");
        let (count, cost) = (stand.trees.len(), self.point(&stand).cost);
        let (doubt, share) = self.blend(count);
        let base = stand.prior.iter().map(|prior| data.centre + doubt * prior).collect();
        Ok(Fit {
            fitted: Ensemble::new(data, Link::Identity, (base, data.unit * share), stand.trees),
            params: Forest { trees: Some(count), ..self.params.clone() },
            converged: count == self.params.trees(),
            iterations: count,
            cost,
            warnings: Vec::new(),
        })
    }

    /// Adds the waiting trees whose turn it is.
    fn admit(&self, stand: &mut Stand, context: &Context) {
        while let Some((tree, leaves)) = stand.waiting.remove(&stand.trees.len()) {
            for (sums, leaves) in stand.sums.iter_mut().zip(leaves) {
                for (sums, leaf) in sums.chunks_exact_mut(stand.prior.len()).zip(leaves) {
                    tree.add_leaf(leaf as usize, sums, 1);
                }
            }
            stand.trees.push(tree);
            if context.keeps_history() {
                context.record(self.point(stand));
            }
        }
    }

    /// The weights of the prior and of each of so many trees. For classes the prior has the say of
    /// half a tree, so that no probability is 0 and the log loss is finite.
    fn blend(&self, trees: usize) -> (f64, f64) {
        let prior = if self.data.loss.classes().is_some() || trees == 0 { 0.5 } else { 0.0 };
        (prior / (trees as f64 + prior), 1.0 / (trees as f64 + prior))
    }

    fn point(&self, stand: &Stand) -> Point {
        let (doubt, share) = self.blend(stand.trees.len());
        let mut costs = stand.sums.iter().zip(&self.measured).map(|(sums, rows)| {
            let mut total = 0.0;
            let labels = rows.target.iter().zip(&rows.weights);
            for (sums, (&y, weight)) in sums.chunks_exact(stand.prior.len()).zip(labels) {
                for (score, (sum, prior)) in sums.iter().zip(&stand.prior).enumerate() {
                    let truth = if stand.prior.len() == 1 { y } else { (y == score as f64).into() };
                    total += weight * (doubt * prior + share * sum - truth).powi(2);
                }
            }
            self.data.cost(total / 2.0 / rows.weights.iter().sum::<f64>())
        });
        let point = Point::new(stand.trees.len(), costs.next().unwrap_or_default());
        Point { validation_cost: costs.next(), ..point }
    }
}

fn leaves(tree: &Tree, rows: &Binned) -> Vec<u32> {
    let mut leaves = vec![0; rows.rows()];
    tree.route(rows.columns(), 0..rows.rows(), |row, leaf| leaves[row] = leaf as u32);
    leaves
}
