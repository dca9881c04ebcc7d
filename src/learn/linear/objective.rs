//! The mean loss over a design's rows, with its gradient and Hessian from the same pass.
//!
//! θ is (1 + features) × scores, row by row. Without an intercept its first row stays zero.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndarray::{Array2, Array3};

use super::{
    design::Design,
    scores::{add_transposed, write_scores},
};
use crate::{
    compute::{Context, Rows},
    learn::{
        Block, Blocks, Loss,
        aligned::{Aligned, zeros},
        kernels::{axpy, sparse::add_gram, sum},
        loss::{Form, LossBatch, cross_curvatures},
        optimise::Objective,
    },
    problem::Result,
};

pub(super) struct MeanLoss<'a> {
    design: &'a Design<'a>,
    loss: Loss,
    form: Form,
    classes: &'a [usize],
    context: &'a Context,
    /// Set once some θ has told a class from the rest without an error.
    separates: AtomicBool,
}

/// Sums over some rows.
struct Totals {
    weight: f64,
    loss: f64,
    /// Σ slope² / curvature, measured only with the expected curvature.
    pearson: f64,
    gradient: Vec<f64>,
    /// For each pair of scores, the lower triangle of [1 X]ᵀW[1 X], with the sums for the intercept in
    /// its first row.
    hessians: Array3<f64>,
    /// For each score, the furthest that a probability has been from its label.
    worst_errors: Vec<f64>,
}

/// The derivatives of one block's weighted losses: a padded column for each score.
struct Derivatives {
    slopes: Aligned<f64>,
    curvatures: Aligned<f64>,
}

impl<'a> MeanLoss<'a> {
    pub fn new(design: &'a Design<'a>, context: &'a Context) -> Self {
        let (loss, classes) = (design.loss, &design.classes[..]);
        Self {
            design,
            loss,
            form: Form::Exact,
            classes,
            context,
            separates: AtomicBool::new(false),
        }
    }

    /// The squared loss on the same rows, whatever the design's is.
    pub fn squared(design: &'a Design<'a>, context: &'a Context) -> Self {
        Self { loss: Loss::Squared, classes: &[0], ..Self::new(design, context) }
    }

    pub fn in_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Under a log link: Fisher's information for each unit of weight, and Pearson's χ².
    pub fn information(self, theta: &[f64]) -> Result<(Array2<f64>, f64)> {
        let expected = self.in_form(Form::Expected);
        let totals = expected.pass(theta, false, &expected.pairs())?;
        let mut hessian = Array2::zeros((theta.len(), theta.len()));
        expected.write_hessian(&totals, &mut hessian);
        Ok((hessian, totals.pearson))
    }

    pub fn separates(&self) -> bool {
        self.separates.load(Relaxed)
    }

    /// The mean loss alone.
    pub fn value(&self, theta: &[f64]) -> Result<f64> {
        let totals = self.pass(theta, false, &[])?;
        Ok(totals.loss / totals.weight)
    }

    /// The gradient as estimated from `rows`, where a row has `mean_weight` on average.
    pub fn batch_gradient(&self, rows: &[u32], mean_weight: f64, theta: &[f64], out: &mut [f64]) {
        let share = 1.0 / (mean_weight * rows.len() as f64);
        out.fill(0.0);
        for rows in rows.chunks(self.design.shape.block_rows()) {
            let block = self.design.block(&Rows::Picked(rows));
            let mut slopes = self.differentiate(theta, &block).1.slopes;
            slopes.iter_mut().for_each(|slope| *slope *= share);
            add_transposed(&block, &slopes, out);
        }
        if !self.design.intercept {
            out[..self.classes.len()].fill(0.0);
        }
    }

    /// The block's weighted sum of losses, and its derivatives.
    fn differentiate(&self, theta: &[f64], block: &Block) -> (f64, Derivatives) {
        let count = self.classes.len();
        let [mut slopes, mut curvatures] = [(); 2].map(|()| zeros(count * block.stride()));
        write_scores(theta, count, block, &mut slopes);
        let (targets, weights) = (block.target(), block.weights());
        let batch =
            LossBatch { targets, weights, scores: &mut slopes, curvatures: &mut curvatures };
        (
            self.loss.differentiate_in(self.form, self.classes, batch),
            Derivatives { slopes, curvatures },
        )
    }

    /// The pairs of scores whose second derivative is not zero.
    fn pairs(&self) -> Vec<(usize, usize)> {
        let all = (0..self.classes.len()).flat_map(|k| (0..=k).map(move |l| (k, l)));
        all.filter(|(k, l)| k == l || self.loss.couples_scores()).collect()
    }

    fn pass(&self, theta: &[f64], with_gradient: bool, pairs: &[(usize, usize)]) -> Result<Totals> {
        let (scores, side) = (self.classes.len(), 1 + self.design.shape.dense);
        let length = if with_gradient { theta.len() } else { 0 };
        let start = || Totals {
            weight: 0.0,
            loss: 0.0,
            pearson: 0.0,
            gradient: vec![0.0; length],
            hessians: Array3::zeros((pairs.len(), side, side)),
            worst_errors: vec![0.0; scores],
        };
        let step = |totals: &mut Totals, block: &Block| {
            totals.weight += sum(block.weights());
            let (loss, derivatives) = self.differentiate(theta, block);
            totals.loss += loss;
            if self.loss.classes().is_some() {
                totals.note_errors(block, &derivatives.slopes);
            } else if self.form == Form::Expected {
                let rows = derivatives.slopes.iter().zip(&derivatives.curvatures[..block.rows()]);
                totals.pearson += rows.map(|(slope, own)| slope / own * slope).sum::<f64>();
            }
            if with_gradient {
                add_transposed(block, &derivatives.slopes, &mut totals.gradient);
            }
            for (&pair, mut hessian) in pairs.iter().zip(totals.hessians.outer_iter_mut()) {
                let weights = self.curvatures(block, &derivatives, pair);
                add_transposed(block, &weights, hessian.row_mut(0).into_slice().expect("a row"));
                add_gram(block, block.cells(), Some(&weights), hessian, 1);
            }
        };
        let least_rows = if pairs.is_empty() { length / 64 } else { self.design.rows_per_gram() };
        self.design.fold(self.context, least_rows, start, step, Totals::merge)
    }

    fn write_hessian(&self, totals: &Totals, hessian: &mut Array2<f64>) {
        let (scores, share) = (self.classes.len(), 1.0 / totals.weight);
        let first = usize::from(!self.design.intercept);
        hessian.fill(0.0);
        for (&(k, l), sums) in self.pairs().iter().zip(totals.hessians.outer_iter()) {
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

    /// Each row's second derivative by scores `k` and `l`.
    fn curvatures(&self, block: &Block, of: &Derivatives, (k, l): (usize, usize)) -> Vec<f64> {
        let (stride, weights) = (block.stride(), block.weights());
        if k != l {
            let pair = [k, l].map(|score| (self.classes[score], &of.slopes[score * stride..]));
            return cross_curvatures(block.target(), weights, pair);
        }
        // The floor outweighs the rounding of 1 − p, so the Hessian stays positive.
        let floor = if self.loss.classes().is_some() { 1e-15 } else { 0.0 };
        of.curvatures[k * stride..].iter().zip(weights).map(|(own, w)| own + floor * w).collect()
    }
}

impl Totals {
    fn note_errors(&mut self, block: &Block, slopes: &[f64]) {
        for (worst, slopes) in self.worst_errors.iter_mut().zip(slopes.chunks(block.stride())) {
            // Only whether it is below a half matters, and the first rows mostly settle that.
            for (slope, weight) in slopes.iter().zip(&block.weights()[..block.rows()]) {
                if *worst >= 0.5 {
                    break;
                }
                *worst = worst.max(slope.abs() / weight);
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.loss += other.loss;
        self.pearson += other.pearson;
        axpy(1.0, &other.gradient, &mut self.gradient);
        self.hessians += &other.hessians;
        let worst_errors = self.worst_errors.iter_mut().zip(other.worst_errors);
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
        let (scores, share) = (self.classes.len(), 1.0 / totals.weight);
        gradient.iter_mut().zip(&totals.gradient).for_each(|(out, total)| *out = total * share);
        let first = usize::from(!self.design.intercept);
        gradient[..first * scores].fill(0.0);
        if let Some(hessian) = hessian {
            self.write_hessian(&totals, hessian);
        }
        let is_faultless = totals.worst_errors.iter().any(|&error| error < 0.499);
        if self.loss.classes().is_some() && is_faultless && totals.loss.is_finite() {
            self.separates.store(true, Relaxed);
        }
        Ok(totals.loss * share)
    }
}
