//! Each row's score so far, and the loss, gradients and hessians that follow from it.

use std::iter::{repeat, repeat_n};

use pulp::Simd;
use rayon::prelude::*;

use crate::learn::{
    Loss,
    kernels::{Lanes, dispatch},
    loss::{Form, LossBatch, weighted_quantile},
    trees::{
        bins::Binned,
        histogram::{GradientPair, cell, multiplier},
        tree::Tree,
    },
};

/// Rows that are worked on together. It fixes the order of sums, so it is the same everywhere.
const CHUNK: usize = 4096;

/// Columns are padded with weightless rows to a multiple of this, the widest register.
const PADDING: usize = 16;

pub struct RunningScores<'a> {
    rows: &'a Binned,
    loss: Loss,
    chunks: Vec<Chunk>,
}

/// Some consecutive rows. Scores and their derivatives are shaped scores × padded rows.
struct Chunk {
    start: usize,
    /// Under a shift-invariant loss, the targets are here and `targets` are 0. Subtracting them
    /// before rounding to `f32` keeps the digits of small residuals.
    origins: Vec<f64>,
    targets: Vec<f32>,
    weights: Vec<f32>,
    scores: Vec<f64>,
    gradients: Vec<f32>,
    hessians: Vec<f32>,
    /// For each score, the sums of the gradients' sizes, and of the hessians.
    totals: Vec<[f64; 2]>,
    loss: f64,
}

impl<'a> RunningScores<'a> {
    pub fn new(rows: &'a Binned, loss: Loss, base: &[f64]) -> Self {
        let chunk = |(index, (target, weights)): (usize, (&[f64], &[f64]))| {
            let (start, length) = (index * CHUNK, target.len().next_multiple_of(PADDING));
            let padded = |values: &[f64]| -> Vec<f32> {
                values.iter().map(|&x| x as f32).chain(repeat(0.0)).take(length).collect()
            };
            let (origins, targets) =
                if loss.is_shift_invariant() { (target, &[][..]) } else { (&[][..], target) };
            let scores: Vec<f64> = base.iter().flat_map(|&base| repeat_n(base, length)).collect();
            Chunk {
                start,
                origins: origins.to_vec(),
                targets: padded(targets),
                weights: padded(weights),
                scores,
                gradients: vec![0.0; base.len() * length],
                hessians: vec![0.0; base.len() * length],
                totals: vec![[0.0; 2]; base.len()],
                loss: 0.0,
            }
        };
        let labels = rows.target.par_chunks(CHUNK).zip(rows.weights.par_chunks(CHUNK));
        Self { rows, loss, chunks: labels.enumerate().map(chunk).collect() }
    }

    /// Adds one round's trees, if any, to the scores in turn. Returns the mean loss.
    pub fn advance(&mut self, trees: &[Tree]) -> f64 {
        let (rows, loss, classes) = (self.rows, self.loss, self.loss.scored_outputs());
        self.chunks.par_iter_mut().for_each(|chunk| {
            let run = chunk.start..rows.rows().min(chunk.start + CHUNK);
            for (tree, scores) in trees.iter().zip(chunk.scores.chunks_mut(chunk.weights.len())) {
                tree.add_to(rows.columns(), run.clone(), scores);
            }
            dispatch!(differentiate(chunk, loss, &classes));
        });
        self.chunks.iter().map(|chunk| chunk.loss).sum::<f64>() / rows.rows() as f64
    }

    /// The step that gives these rows the least pinball loss. Many rows are thinned to those that
    /// settle it, since a tree takes only a part of the step, and later ones mend the rest.
    pub fn residual_quantile(&self, rows: &[u32], level: f64) -> f64 {
        const ROWS_IN_THE_TAIL: f64 = 500.0;
        let step = (rows.len() as f64 * level.min(1.0 - level) / ROWS_IN_THE_TAIL).max(1.0);
        let residual = |&row: &u32| {
            let (chunk, at) = (&self.chunks[row as usize / CHUNK], row as usize % CHUNK);
            (chunk.origins[at] - chunk.scores[at], f64::from(chunk.weights[at]))
        };
        let mut residuals: Vec<_> = rows.iter().step_by(step as usize).map(residual).collect();
        weighted_quantile(&mut residuals, level)
    }

    /// Writes one score's gradients and hessians as cells, and returns their multipliers.
    pub fn quantise(&self, score: usize, cells: &mut Vec<GradientPair>) -> [f64; 2] {
        #[inline(always)]
        fn kernel<S: Simd>(
            _: S,
            from: &Chunk,
            at: usize,
            by: [f64; 2],
            cells: &mut [GradientPair],
        ) {
            let pairs = from.gradients[at..].iter().zip(&from.hessians[at..]);
            for (out, (&gradient, &hessian)) in cells.iter_mut().zip(pairs) {
                *out = cell(f64::from(gradient) * by[0], f64::from(hessian) * by[1]);
            }
        }
        let total = |which: usize| self.chunks.iter().map(|it| it.totals[score][which]).sum();
        let multipliers = [multiplier(total(0)), multiplier(total(1))];
        cells.resize(self.rows.rows(), 0);
        cells.par_chunks_mut(CHUNK).zip(&self.chunks).with_min_len(8).for_each(|(cells, from)| {
            dispatch!(kernel(from, score * from.weights.len(), multipliers, cells));
        });
        multipliers
    }
}

/// Scores add up in `f64`, but derivatives are about to be rounded, so `f32` serves for them.
#[inline(always)]
fn differentiate<S: Simd>(simd: S, chunk: &mut Chunk, loss: Loss, classes: &[usize]) {
    let Chunk { origins, targets, weights, scores, gradients, hessians, .. } = chunk;
    gradients.iter_mut().zip(&*scores).for_each(|(out, &score)| *out = score as f32);
    for (residual, (score, origin)) in gradients.iter_mut().zip(scores.iter().zip(&*origins)) {
        *residual = (score - origin) as f32;
    }
    let batch = LossBatch { targets, weights, scores: gradients, curvatures: hessians };
    // The expected curvature does not depend on the target, so it can stand for a count of rows.
    chunk.loss = loss.differentiate_in(Form::Expected, classes, batch).into();
    // K scores have K − 1 degrees of freedom, so steps on all at once would overshoot by this.
    let free = classes.len() - usize::from(loss.couples_scores());
    let (redundancy, rows) = (classes.len() as f64 / free.max(1) as f64, weights.len());
    let columns = gradients.chunks(rows).zip(hessians.chunks_mut(rows));
    for (totals, (gradients, hessians)) in chunk.totals.iter_mut().zip(columns) {
        let mut sums = [Lanes::<f32, S>::splat(simd, 0.0); 2];
        for at in (0..rows).step_by(S::F32_LANES) {
            let hessian = Lanes::load(simd, &hessians[at..]) * redundancy;
            hessian.store(&mut hessians[at..]);
            sums = [sums[0] + Lanes::load(simd, &gradients[at..]).abs(), sums[1] + hessian];
        }
        *totals = [sums[0].total().into(), sums[1].total().into()];
    }
}
