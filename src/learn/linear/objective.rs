//! The mean loss over a design's rows, with its gradient and Hessian from the same pass.
//!
//! θ is (1 + features) × scores, row by row. Without an intercept its first row stays zero.

use std::cell::Cell;

use ndarray::{Array2, Array3, ArrayView2};

use super::{
    Link,
    design::Design,
    loss::{Loss, Scratch, add_transposed},
};
use crate::{
    compute::{Context, Rows},
    learn::{
        Block,
        kernels::{Lookahead, axpy, sparse::add_gram, sum},
        optimise::Objective,
    },
    problem::Result,
};

pub(super) struct MeanLoss<'a> {
    design: &'a Design<'a>,
    loss: &'a Loss,
    context: &'a Context,
    /// Set once some θ has told a class from the rest without an error.
    pub separates: Cell<bool>,
}

/// Sums over some rows.
struct Totals {
    weight: f64,
    loss: f64,
    gradient: Vec<f64>,
    /// For each pair of scores, the lower triangle of [1 X]ᵀW[1 X], with the edge in its first row.
    hessians: Array3<f64>,
    scratch: Scratch,
}

impl<'a> MeanLoss<'a> {
    pub fn new(design: &'a Design<'a>, loss: &'a Loss, context: &'a Context) -> Self {
        Self { design, loss, context, separates: Cell::new(false) }
    }

    /// The mean loss alone.
    pub fn value(&self, theta: &[f64]) -> Result<f64> {
        let totals = self.pass(theta, false, &[])?;
        Ok(totals.loss / totals.weight)
    }

    /// The gradient as estimated from `rows`, where a row has `mean_weight` on average.
    pub fn batch_gradient(&self, rows: &[u32], mean_weight: f64, theta: &[f64], out: &mut [f64]) {
        let (theta, mut scratch) = (self.as_matrix(theta), Scratch::new(self.loss.scores()));
        let share = 1.0 / (mean_weight * rows.len() as f64);
        out.fill(0.0);
        for rows in rows.chunks(self.design.shape.block_rows()) {
            Block::with_spare(|block| {
                self.design.fill(&Rows::Picked(rows), block);
                let ahead = &mut Lookahead::default();
                self.loss.measure(theta, block, &mut scratch, ahead);
                scratch.residuals.iter_mut().for_each(|residual| *residual *= share);
                add_transposed(block, &scratch.residuals, out, ahead);
            });
        }
        if !self.design.intercept {
            out[..self.loss.scores()].fill(0.0);
        }
    }

    fn as_matrix<'t>(&self, theta: &'t [f64]) -> ArrayView2<'t, f64> {
        let shape = (1 + self.design.shape.width(), self.loss.scores());
        ArrayView2::from_shape(shape, theta).expect("θ has a row for each feature")
    }

    /// The pairs of scores whose second derivative is not zero.
    fn pairs(&self) -> Vec<(usize, usize)> {
        let all = (0..self.loss.scores()).flat_map(|k| (0..=k).map(move |l| (k, l)));
        all.filter(|(k, l)| k == l || self.loss.link == Link::Softmax).collect()
    }

    fn pass(&self, theta: &[f64], with_gradient: bool, pairs: &[(usize, usize)]) -> Result<Totals> {
        let (loss, side) = (self.loss, 1 + self.design.shape.dense);
        let length = if with_gradient { theta.len() } else { 0 };
        let theta = self.as_matrix(theta);
        let start = || Totals {
            weight: 0.0,
            loss: 0.0,
            gradient: vec![0.0; length],
            hessians: Array3::zeros((pairs.len(), side, side)),
            scratch: Scratch::new(loss.scores()),
        };
        let step = |totals: &mut Totals, block: &Block, ahead: &mut Lookahead<'_>| {
            totals.weight += sum(block.weights());
            ahead.pace(loss.scores() * (1 + usize::from(with_gradient)) + pairs.len() * side / 2);
            totals.loss += loss.measure(theta, block, &mut totals.scratch, ahead);
            if with_gradient {
                add_transposed(block, &totals.scratch.residuals, &mut totals.gradient, ahead);
            }
            totals.add_hessians(block, loss.link, pairs, ahead);
        };
        let least_rows = if pairs.is_empty() { length / 64 } else { self.design.rows_per_gram() };
        self.design.fold(self.context, least_rows, start, step, Totals::merge)
    }
}

impl Totals {
    fn add_hessians(
        &mut self,
        block: &Block,
        link: Link,
        pairs: &[(usize, usize)],
        ahead: &mut Lookahead<'_>,
    ) {
        let stride = block.stride();
        for (&(k, l), mut hessian) in pairs.iter().zip(self.hessians.outer_iter_mut()) {
            let mut weights = block.weights().to_vec();
            if link != Link::Identity {
                let column = |score: usize| &self.scratch.chances[score * stride..][..stride];
                // The floor outweighs the rounding of 1 − p, so the Hessian stays positive.
                let (same, floor) = if k == l { (1.0, 1e-15) } else { (0.0, 0.0) };
                for ((weight, p), q) in weights.iter_mut().zip(column(k)).zip(column(l)) {
                    *weight *= p * (same - q) + floor;
                }
            }
            add_transposed(block, &weights, hessian.row_mut(0).into_slice().expect("a row"), ahead);
            add_gram(block, block.cells(), Some(&weights), hessian, 1, ahead);
        }
    }

    fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.loss += other.loss;
        axpy(1.0, &other.gradient, &mut self.gradient);
        self.hessians += &other.hessians;
        let worst_errors = self.scratch.worst_errors.iter_mut().zip(other.scratch.worst_errors);
        worst_errors.for_each(|(worst, other)| *worst = worst.max(other));
    }
}

impl Objective for MeanLoss<'_> {
    fn evaluate(
        &self,
        theta: &[f64],
        gradient: &mut [f64],
        hessian: Option<&mut Array2<f64>>,
    ) -> Result<f64> {
        let pairs = if hessian.is_some() { self.pairs() } else { Vec::new() };
        let totals = self.pass(theta, true, &pairs)?;
        let (scores, share) = (self.loss.scores(), 1.0 / totals.weight);
        gradient.iter_mut().zip(&totals.gradient).for_each(|(out, total)| *out = total * share);
        let first = usize::from(!self.design.intercept);
        gradient[..first * scores].fill(0.0);
        if let Some(hessian) = hessian {
            hessian.fill(0.0);
            for (&(k, l), sums) in pairs.iter().zip(totals.hessians.outer_iter()) {
                for i in first..sums.nrows() {
                    for j in first..=i {
                        let entry = share * if j == 0 { sums[[0, i]] } else { sums[[i, j]] };
                        for (k, l) in [(k, l), (l, k)] {
                            hessian[[i * scores + k, j * scores + l]] = entry;
                            hessian[[j * scores + l, i * scores + k]] = entry;
                        }
                    }
                }
            }
        }
        let is_faultless = totals.scratch.worst_errors.iter().any(|&error| error < 0.499);
        if self.loss.link != Link::Identity && is_faultless && totals.loss.is_finite() {
            self.separates.set(true);
        }
        Ok(totals.loss * share)
    }
}
