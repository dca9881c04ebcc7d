//! Calibrating probabilities by one power. A mean of several models is less sure than it could be,
//! and a single one often surer than it should be.

use ndarray::{Array2, Axis};

use super::criterion::Criterion;
use crate::{learn::svm::softmax_slope, model::sharpen};

/// Held-out rows say little of the errors that a greater change would make.
const POWERS: (f64, f64) = (0.5, 3.0);
/// A probability counts as at least this, since a forest's may be 0.
const LEAST_PROBABILITY: f64 = 1e-9;
/// One number is fitted, on rows that hold about this many probabilities.
const ENOUGH_CELLS: usize = 200_000;

/// Calibrates each part's `outputs` by the other parts, and returns the power that all parts give.
pub fn calibrate(by: &Criterion<'_>, outputs: &mut Array2<f64>) -> Option<f64> {
    let power_without = |left_out: Option<usize>| {
        let kept = by.parts.iter().enumerate().filter(|(part, _)| Some(*part) != left_out);
        let rows =
            kept.flat_map(|(_, rows)| rows).copied().step_by(outputs.len().div_ceil(ENOUGH_CELLS));
        let is_known = |&row: &usize| (by.truth.targets[row] as usize) < outputs.ncols();
        power(by, outputs, &rows.filter(is_known).collect::<Vec<_>>())
    };
    let parts = by.parts.len();
    let whole = power_without(None)?;
    let powers = Vec::from_iter((0..parts).map(|part| power_without((parts > 1).then_some(part))));
    for (rows, power) in by.parts.iter().zip(powers) {
        for (&row, power) in rows.iter().zip(power.into_iter().cycle()) {
            sharpen(outputs.row_mut(row).as_slice_mut().expect("a row is contiguous"), power);
        }
    }
    Some(whole)
}

/// The best power for these rows, drawn towards 1 by as much as chance explains of its gain.
fn power(by: &Criterion<'_>, outputs: &Array2<f64>, rows: &[usize]) -> Option<f64> {
    let mut own = outputs.select(Axis(0), rows).mapv_into(|p| p.max(LEAST_PROBABILITY));
    let classes: Vec<usize> = rows.iter().map(|&row| by.truth.targets[row] as usize).collect();
    let weights: Vec<f64> = rows.iter().map(|&row| by.truth.weights[row]).collect();
    let best = softmax_slope(own.ln().view(), &classes, &weights).clamp(POWERS.0, POWERS.1);
    let mut gain = 0.0;
    for ((mut row, &class), weight) in own.rows_mut().into_iter().zip(&classes).zip(&weights) {
        let before = row[class];
        sharpen(row.as_slice_mut().expect("a row is contiguous"), best);
        gain += weight * (row[class] / before).ln();
    }
    // Twice the gain in log-likelihood is about 1 when the power should be 1.
    let evidence = 2.0 * gain * rows.len() as f64 / weights.iter().sum::<f64>();
    (evidence > 2.0).then(|| best.powf(1.0 - 2.0 / evidence))
}
