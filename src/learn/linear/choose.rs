//! Choosing λ by validation inside the training rows.

use ndarray::{Array1, s};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{design::Design, fitter::LinearFitter, objective::MeanLoss};
use crate::{compute::Context, learn::kernels::symmetric_eigen, problem::Result};

const FOLDS: usize = 5;

/// Folds are tried until this many rows have been held out, so large tables need only one.
const ENOUGH_HELD_OUT: usize = 1500;

/// More held-out rows would cost time and tell no more.
const MOST_HELD_OUT: usize = 50_000;

/// The random stream that deals the rows; gradient descent numbers its own from 0.
const STREAM: u64 = u64::MAX;

pub(super) struct ChosenLambda {
    pub lambda: f64,
    /// One fold's θ at that λ: a good start for the fit on all rows.
    pub theta: Option<Vec<f64>>,
}

struct LambdaFold<'a> {
    fitter: LinearFitter<'a>,
    held_out: Design<'a>,
    /// The minimum at the previous λ, and at the one before.
    theta: Vec<f64>,
    earlier: Vec<f64>,
}

impl LambdaFold<'_> {
    /// Moves on to `lambda`, and returns the loss on the held-out rows.
    fn score(&mut self, lambda: f64, l1_ratio: f64, context: &Context) -> Result<f64> {
        let run = self.fitter.rough_run(self.fitter.penalty(lambda, l1_ratio));
        // A ridge path is nearly straight in ln λ, so its last step is a good guess at the next.
        let mut start = self.theta.clone();
        if l1_ratio == 0.0 {
            start
                .iter_mut()
                .zip(&self.earlier)
                .for_each(|(theta, earlier)| *theta += *theta - earlier);
        }
        let outcome = self.fitter.solve(&run, start, &|_, _| Ok(()), context)?;
        self.earlier = std::mem::replace(&mut self.theta, outcome.solution.state.theta);
        MeanLoss::new(&self.held_out, context).value(&self.theta)
    }
}

/// Walks from a λ that leaves nearly nothing down to one that holds back nearly nothing, each fit
/// starting from the last, and stops once the held-out loss is clearly rising.
pub(super) fn choose_lambda(
    fitter: &LinearFitter<'_>,
    l1_ratio: f64,
    context: &Context,
) -> Result<ChosenLambda> {
    let mut choice = ChosenLambda { lambda: fitter.summary.mean_weight(), theta: None };
    if fitter.summary.rows < 3 {
        return Ok(choice);
    }
    let candidates = candidates(fitter, l1_ratio);
    if l1_ratio == 0.0 && suits_leave_one_out(fitter) {
        let lambda = leave_one_out(fitter, &candidates, context)?;
        return Ok(ChosenLambda { lambda: lambda.unwrap_or(choice.lambda), theta: None });
    }
    let quiet = context.quiet();
    let mut folds = deal(fitter, &quiet)?;
    // Separable classes reward ever smaller penalties with ever smaller gains, and huge slopes.
    let least_gain = if fitter.loss().classes().is_none() {
        0.0
    } else {
        1.0 / fitter.summary.rows.max(3000) as f64
    };
    // Below this λ no feature by itself is held back, though a difference of two may still be.
    let slight = 1e-3 * fitter.summary.weight * least_curvature(fitter);
    let (mut best, mut previous, mut rises) = (f64::INFINITY, f64::INFINITY, 0);
    for (tried, &lambda) in candidates.iter().enumerate() {
        let losses = folds.par_iter_mut().map(|fold| fold.score(lambda, l1_ratio, &quiet));
        let loss = losses.collect::<Result<Vec<f64>>>()?.iter().sum::<f64>() / folds.len() as f64;
        if loss < best - least_gain {
            (best, choice) = (loss, ChosenLambda { lambda, theta: Some(folds[0].theta.clone()) });
        }
        rises = if loss > 1.01 * best { rises + 1 } else { 0 };
        let has_settled = lambda < slight && (previous - loss).abs() < 1e-6 * loss;
        previous = loss;
        if rises == 2 || has_settled || best <= least_gain || context.is_out_of_time() {
            break;
        }
        context.advance(tried as f64 / candidates.len() as f64);
    }
    Ok(choice)
}

fn least_curvature(fitter: &LinearFitter<'_>) -> f64 {
    let least =
        |values: Array1<f64>| values.into_iter().filter(|&x| x > 0.0).fold(f64::MAX, f64::min);
    least(fitter.summary.spreads(fitter.design.intercept)) * least(fitter.curvatures())
}

/// Whether this is least squares on so many rows that none has much leverage, with features
/// alike enough in scale for the small eigenvalues to be accurate.
fn suits_leave_one_out(fitter: &LinearFitter<'_>) -> bool {
    let (shape, spreads) = (fitter.design.shape, fitter.summary.spreads(fitter.design.intercept));
    fitter.loss().is_quadratic()
        && fitter.has_full_gram()
        && shape.rows >= (20 * shape.dense).max(FOLDS * ENOUGH_HELD_OUT)
        && spreads.sum() < 1e8 * least_curvature(fitter)
}

/// Generalised cross-validation: the error of leaving each row out if all had equal leverage. It
/// comes from the moments, at no pass.
fn leave_one_out(
    fitter: &LinearFitter<'_>,
    candidates: &[f64],
    context: &Context,
) -> Result<Option<f64>> {
    let (products, width) = (fitter.moments(context)?.products(), fitter.design.shape.dense);
    let eigen = symmetric_eigen(products.slice(s![..width, ..width]))?;
    let pulls = eigen.vectors.t().dot(&products.slice(s![width, ..width]));
    let score = |lambda: f64| {
        let ridge = lambda / fitter.summary.weight;
        let (mut error, mut freedom) = (products[[width, width]], fitter.summary.rows as f64);
        for (&value, pull) in eigen.values.iter().zip(&pulls).filter(|pair| *pair.0 > 0.0) {
            error -= pull * pull * (value + 2.0 * ridge) / (value + ridge).powi(2);
            freedom -= value / (value + ridge);
        }
        error.max(0.0) / (freedom * freedom)
    };
    Ok(candidates.iter().copied().min_by(|&a, &b| score(a).total_cmp(&score(b))))
}

/// How many folds are tried, and how many there are.
pub(super) fn folds_tried(rows: usize) -> (usize, usize) {
    let parts = FOLDS.min(rows).max(rows / MOST_HELD_OUT);
    ((ENOUGH_HELD_OUT * parts).div_ceil(rows).min(parts), parts)
}

fn deal<'a>(fitter: &LinearFitter<'a>, context: &Context) -> Result<Vec<LambdaFold<'a>>> {
    let rows = fitter.summary.rows;
    let mut order: Vec<u32> = (0..rows as u32).collect();
    let (tried, parts) = folds_tried(rows);
    let dealt = order.partial_shuffle(&mut context.rng(STREAM), rows * tried / parts).0;
    let fold = |part: usize| {
        let mut held_out: Vec<u32> = dealt.iter().copied().skip(part).step_by(tried).collect();
        held_out.sort_unstable();
        let mut skipped = held_out.iter().peekable();
        let rest = (0..rows as u32).filter(|row| skipped.next_if_eq(&row).is_none()).collect();
        let held_out = fitter.design.subset(held_out);
        held_out.keep();
        Ok(LambdaFold {
            fitter: fitter.subset(rest, context)?,
            held_out,
            theta: fitter.start(),
            earlier: Vec::new(),
        })
    };
    (0..tried).map(fold).collect()
}

/// Round numbers, descending.
fn candidates(fitter: &LinearFitter<'_>, l1_ratio: f64) -> Vec<f64> {
    let summary = &fitter.summary;
    let spreads = summary.spreads(fitter.design.intercept);
    let curvature = fitter.curvatures().fold(0.0, |a: f64, &b| a.max(b));
    // Well above the largest eigenvalue of the Hessian, a ridge leaves nearly nothing.
    let mut largest = 3.0 * summary.weight * curvature * spreads.sum() / (1.0 - l1_ratio);
    // The loss of a number has the target's units, and so has its penalty.
    let unit = if fitter.loss().classes().is_none() { curvature } else { 1.0 };
    let mut smallest = 1e-4 * unit * summary.mean_weight() * spreads.sum().min(1.0);
    if l1_ratio > 0.0 {
        // Above the largest slope of the loss, a lasso leaves exactly nothing.
        let widest = spreads.fold(0.0, |a: f64, &b| a.max(b));
        let all_zero = summary.weight * (widest * curvature * fitter.magnitude()).sqrt() / l1_ratio;
        largest = largest.min(all_zero);
        smallest = if l1_ratio < 1.0 { smallest.min(1e-5 * largest) } else { 1e-5 * largest };
    }
    if !(smallest.is_normal() && largest.is_normal()) {
        return Vec::new();
    }
    let is_cheap_or_touchy = fitter.loss().is_quadratic() && fitter.design.shape.sparse == 0;
    let digits: &[u8] = if is_cheap_or_touchy || l1_ratio > 0.0 { &[5, 2, 1] } else { &[3, 1] };
    let powers = (smallest.log10().floor() as i32..=largest.log10().floor() as i32).rev();
    let numbers =
        powers.flat_map(|power| digits.iter().map(move |digit| format!("{digit}e{power}")));
    numbers.filter_map(|number| number.parse().ok()).collect()
}
