//! The least variance that a component may have.
//!
//! The likelihood grows without limit as a component narrows onto one value of a feature. That is
//! easy on a 0/1 column or a rating, where the fit would then only repeat the column.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::Covariance;
use crate::{
    learn::{
        kernels::{Cholesky, matmul, sum, symmetric_eigen},
        survey::{ColumnSummary, Sample, TableSummary},
    },
    problem::{Code, Problem, Result},
};

/// The floor of a continuous feature, as a share of its variance.
const SHARE: f64 = 1e-8;
/// A constant feature has no scale of its own.
const CONSTANT: f64 = 1e-6;
/// About how many rows are looked at for repeated values.
const PROBED_ROWS: usize = 1024;

/// The floor of each feature.
pub fn floors(survey: &TableSummary, sample: &Sample) -> Vec<f64> {
    let varying = || survey.columns.iter().filter(|spread| spread.min < spread.max);
    // At a quarter of the squared step, splitting by a two-valued feature never pays by itself.
    // Where there are no other features, such splits are all that there is to find.
    let share_of_step =
        if varying().all(|spread| spread.has_two_values) { 1.0 / 32.0 } else { 0.25 };
    let floor = |(feature, spread): (usize, &ColumnSummary)| {
        if spread.min == spread.max {
            CONSTANT
        } else if spread.has_two_values {
            share_of_step * (spread.max - spread.min).powi(2)
        } else {
            let column = &sample.block.column(feature)[..sample.block.rows()];
            // A component this wide gives one value no more than all of the probability.
            let of_steps = step_between_values(column).powi(2) / TAU;
            // One on a share p of filled gaps gains nothing once it is 2p standard deviations wide.
            let of_gaps = (2.0 * share_on_mean(column, sample.block.weights(), spread)).powi(2);
            (of_gaps.clamp(SHARE, 1.0) * spread.variance).max(of_steps).max(f64::MIN_POSITIVE)
        }
    };
    survey.columns.par_iter().enumerate().with_min_len(16).map(floor).collect()
}

/// The share of the rows that lie on the feature's mean, which is the value that fills gaps.
fn share_on_mean(column: &[f64], weights: &[f64], spread: &ColumnSummary) -> f64 {
    let rounding = 1e-12 * (spread.variance.sqrt() + spread.mean.abs());
    let on_mean = column.iter().zip(weights).filter(|(x, _)| (*x - spread.mean).abs() <= rounding);
    on_mean.map(|(_, weight)| weight).sum::<f64>() / sum(weights)
}

/// The usual gap between neighbouring values if most values are repeats, and otherwise 0.
fn step_between_values(column: &[f64]) -> f64 {
    let every = column.len().div_ceil(PROBED_ROWS);
    let mut values: Vec<f64> = column.iter().step_by(every).copied().collect();
    values.sort_unstable_by(f64::total_cmp);
    let gaps = values.windows(2).map(|pair| pair[1] - pair[0]);
    let mut gaps: Vec<f64> = gaps.filter(|&gap| gap > 0.0).collect();
    if gaps.is_empty() || 2 * gaps.len() > values.len() {
        return 0.0;
    }
    let middle = (gaps.len() - 1) / 2;
    *gaps.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// Replaces `matrix` by the likeliest covariance that is in no direction narrower than
/// diag(`floors`), so that EM still never loses likelihood, and writes its root.
pub fn raise_and_factor(
    kind: Covariance,
    floors: &[f64],
    matrix: &mut [f64],
    root: &mut [f64],
) -> Result<()> {
    if kind == Covariance::Diagonal {
        for ((variance, root), &floor) in matrix.iter_mut().zip(root).zip(floors) {
            *variance = variance.max(floor);
            *root = variance.sqrt().recip();
        }
        return Ok(());
    }
    let width = floors.len();
    let given = ArrayView2::from_shape((width, width), &*matrix).expect("square");
    let mut excess = given.to_owned();
    excess.diag_mut().iter_mut().zip(floors).for_each(|(variance, floor)| *variance -= floor);
    if Cholesky::new(excess.view()).is_none() {
        // In units of the floors, each negative eigenvalue of the excess is brought up to 0.
        let scales: Vec<f64> = floors.iter().map(|floor| floor.sqrt()).collect();
        excess.indexed_iter_mut().for_each(|((i, j), value)| *value /= scales[i] * scales[j]);
        let eigen = symmetric_eigen(excess.view())?;
        let first = eigen.values.iter().take_while(|&&value| value >= 0.0).count();
        let lift = Array2::from_shape_fn((width, width - first), |(i, j)| {
            scales[i] * eigen.vectors[[i, first + j]] * (-eigen.values[first + j]).sqrt()
        });
        matmul(excess.view_mut(), false, lift.view(), lift.t(), 1.0);
        matrix.iter_mut().zip(&excess).for_each(|(value, lift)| *value += lift);
    }
    let raised = ArrayView2::from_shape((width, width), &*matrix).expect("square");
    let cholesky = Cholesky::new(raised).ok_or_else(|| {
        let detail = "A component's covariance cannot be inverted. Set `params.covariance` to \
                      `diagonal`, or leave out features that repeat others.";
        Problem::new(Code::UnsuitableData, detail)
    })?;
    let mut inverse = Array2::eye(width);
    cholesky.solve_lower(inverse.view_mut());
    root.iter_mut().zip(&inverse).for_each(|(out, value)| *out = *value);
    Ok(())
}
