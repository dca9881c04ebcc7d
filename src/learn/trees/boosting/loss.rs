//! Each row's score so far, and the loss, gradients and hessians that follow from it.

use pulp::Simd;
use rayon::prelude::*;

use crate::learn::{
    kernels::{Lanes, dispatch},
    trees::{
        bins::Binned,
        histogram::{Cell, cell, multiplier},
        tree::Tree,
    },
};

/// Rows that are worked on together. It fixes the order of sums, so it is the same everywhere.
const STRETCH: usize = 4096;

/// Columns are padded with weightless rows to a multiple of this, the widest register.
const PADDING: usize = 16;

pub struct Scores<'a> {
    rows: &'a Binned,
    classes: usize,
    stretches: Vec<Stretch>,
}

/// Some consecutive rows. Scores and their derivatives are shaped scores × padded rows.
struct Stretch {
    start: usize,
    target: Vec<f64>,
    weights: Vec<f32>,
    scores: Vec<f64>,
    gradients: Vec<f32>,
    hessians: Vec<f32>,
    /// By score: the sums of the gradients' sizes, and of the hessians.
    totals: Vec<[f64; 2]>,
    loss: f64,
}

impl<'a> Scores<'a> {
    pub fn new(rows: &'a Binned, classes: usize, base: &[f64]) -> Self {
        let stretch = |(index, (target, weights)): (usize, (&[f64], &[f64]))| {
            let length = target.len().next_multiple_of(PADDING);
            let padded =
                |values: &[f64]| [values, &[0.0; PADDING][..length - values.len()]].concat();
            Stretch {
                start: index * STRETCH,
                target: padded(target),
                weights: padded(weights).iter().map(|&weight| weight as f32).collect(),
                scores: base.iter().flat_map(|&base| std::iter::repeat_n(base, length)).collect(),
                gradients: vec![0.0; base.len() * length],
                hessians: vec![0.0; base.len() * length],
                totals: vec![[0.0; 2]; base.len()],
                loss: 0.0,
            }
        };
        let labels = rows.target.par_chunks(STRETCH).zip(rows.weights.par_chunks(STRETCH));
        Self { rows, classes, stretches: labels.enumerate().map(stretch).collect() }
    }

    /// Adds one round's trees, if any, to the scores in turn. Returns the mean loss.
    pub fn advance(&mut self, trees: &[Tree]) -> f64 {
        let (rows, classes) = (self.rows, self.classes);
        self.stretches.par_iter_mut().for_each(|stretch| {
            let run = stretch.start..rows.rows().min(stretch.start + STRETCH);
            for (tree, scores) in trees.iter().zip(stretch.scores.chunks_mut(stretch.target.len()))
            {
                tree.add_to(rows.columns(), run.clone(), scores);
            }
            dispatch!(differentiate(stretch, classes));
        });
        self.stretches.iter().map(|stretch| stretch.loss).sum::<f64>() / rows.rows() as f64
    }

    /// Writes one score's gradients and hessians as cells, and returns their multipliers.
    pub fn quantise(&self, score: usize, cells: &mut Vec<Cell>) -> [f64; 2] {
        #[inline(always)]
        fn kernel<S: Simd>(_: S, from: &Stretch, at: usize, by: [f64; 2], cells: &mut [Cell]) {
            let pairs = from.gradients[at..].iter().zip(&from.hessians[at..]);
            for (out, (&gradient, &hessian)) in cells.iter_mut().zip(pairs) {
                *out = cell(f64::from(gradient) * by[0], f64::from(hessian) * by[1]);
            }
        }
        let total = |which: usize| self.stretches.iter().map(|it| it.totals[score][which]).sum();
        let multipliers = [multiplier(total(0)), multiplier(total(1))];
        cells.resize(self.rows.rows(), 0);
        cells.par_chunks_mut(STRETCH).zip(&self.stretches).with_min_len(8).for_each(
            |(cells, from)| {
                dispatch!(kernel(from, score * from.target.len(), multipliers, cells));
            },
        );
        multipliers
    }
}

/// Scores add up in `f64`, but derivatives are about to be rounded, so `f32` serves for them.
#[inline(always)]
fn differentiate<S: Simd>(simd: S, stretch: &mut Stretch, classes: usize) {
    let Stretch { target, weights, scores, gradients, hessians, .. } = stretch;
    let (length, step) = (target.len(), Lanes::<f32, S>::COUNT);
    let zero = Lanes::<f32, S>::splat(simd, 0.0);
    let mut loss = zero;
    match classes {
        0 => {
            for (residual, (score, y)) in gradients.iter_mut().zip(scores.iter().zip(&*target)) {
                *residual = (score - y) as f32;
            }
            for at in (0..length).step_by(step) {
                let (residual, weight) =
                    (Lanes::load(simd, &gradients[at..]), Lanes::load(simd, &weights[at..]));
                loss = loss + residual * residual * weight * 0.5;
                (residual * weight).store(&mut gradients[at..]);
                weight.store(&mut hessians[at..]);
            }
        }
        2 => {
            // The sign makes each score the log-odds of the wrong class.
            for (at, (score, y)) in scores.iter().zip(&*target).enumerate() {
                (gradients[at], hessians[at]) = (*score as f32, (1.0 - 2.0 * y) as f32);
            }
            for at in (0..length).step_by(step) {
                let (sign, weight) =
                    (Lanes::load(simd, &hessians[at..]), Lanes::load(simd, &weights[at..]));
                let wrong = Lanes::load(simd, &gradients[at..]) * sign;
                let odds = (-wrong.abs().min(zero.constant(40.0))).exp();
                let likelier = zero.constant(1.0) / (odds + 1.0);
                loss = loss + (wrong.max(zero) + odds.ln_1p()) * weight;
                let error = wrong.if_less(zero, odds * likelier, likelier);
                (error * sign * weight).store(&mut gradients[at..]);
                (odds * likelier * likelier * weight).store(&mut hessians[at..]);
            }
        }
        _ => loss = softmax(simd, stretch),
    }
    stretch.loss = loss.total().into();
    let columns = stretch.gradients.chunks(length).zip(stretch.hessians.chunks(length));
    for (totals, (gradients, hessians)) in stretch.totals.iter_mut().zip(columns) {
        let mut sums = [zero; 2];
        for at in (0..length).step_by(step) {
            sums[0] = sums[0] + Lanes::load(simd, &gradients[at..]).abs();
            sums[1] = sums[1] + Lanes::load(simd, &hessians[at..]);
        }
        *totals = [sums[0].total().into(), sums[1].total().into()];
    }
}

#[inline(always)]
fn softmax<S: Simd>(simd: S, stretch: &mut Stretch) -> Lanes<f32, S> {
    let Stretch { target, weights, scores, gradients, hessians, totals, .. } = stretch;
    let (length, classes) = (target.len(), totals.len());
    gradients.iter_mut().zip(&*scores).for_each(|(out, &score)| *out = score as f32);
    hessians.iter_mut().zip(&*target).for_each(|(out, &class)| *out = class as f32);
    // K scores have K − 1 degrees of freedom, so steps on all at once would overshoot by this.
    let redundancy = classes as f64 / (classes - 1).max(1) as f64;
    let zero = Lanes::<f32, S>::splat(simd, 0.0);
    let (half, mut loss) = (zero.constant(0.5), zero);
    for row in (0..length).step_by(Lanes::<f32, S>::COUNT) {
        let (truth, weight) =
            (Lanes::load(simd, &hessians[row..]), Lanes::load(simd, &weights[row..]));
        let (mut greatest, mut sum) = (zero.constant(f32::MIN.into()), zero);
        for class in 0..classes {
            greatest = greatest.max(Lanes::load(simd, &gradients[class * length + row..]));
        }
        for class in 0..classes {
            let out = &mut gradients[class * length + row..];
            let score = Lanes::load(simd, out) - greatest;
            loss = loss - (truth - class as f64).abs().if_less(half, score * weight, zero);
            let odds = score.max(zero.constant(-40.0)).exp();
            odds.store(out);
            sum = sum + odds;
        }
        loss = loss + sum.ln() * weight;
        for class in 0..classes {
            let at = class * length + row;
            let p = Lanes::load(simd, &gradients[at..]) / sum;
            ((truth - class as f64).abs().if_less(half, p - 1.0, p) * weight)
                .store(&mut gradients[at..]);
            ((p - p * p) * weight * redundancy).store(&mut hessians[at..]);
        }
    }
    loss
}
