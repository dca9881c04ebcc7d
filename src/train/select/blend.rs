//! Weights for a mean of candidates, by greedy selection with replacement (Caruana and others, 2004).

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::criterion::Criterion;

/// A blend is the mean of this many, each fitted on its own share of the rows. One fitted on them
/// all would follow their few largest errors.
const SHARES: usize = 5;
/// Each is built by adding, this many times, whichever candidate helps it most.
const STEPS: usize = 10;
/// A member with less weight is not worth its time to predict.
const LEAST_WEIGHT: f64 = 0.045;

/// The weights to serve, and each part's outputs under a blend that it had no share in.
pub fn blend(by: &Criterion<'_>, candidates: &[&Array2<f64>]) -> (Array1<f64>, Array2<f64>) {
    let shares = by.parts.len().min(SHARES);
    let of_share = |share: usize| {
        let parts = by.parts.iter().skip(share).step_by(shares);
        select_greedily(by, candidates, &parts.flatten().copied().collect::<Vec<_>>())
    };
    let blends: Vec<Array1<f64>> = (0..shares).into_par_iter().map(of_share).collect();
    let mean_without = |left_out: Option<usize>| {
        let kept = blends.iter().enumerate().filter(|(share, _)| Some(*share) != left_out);
        let sum: Array1<f64> =
            kept.fold(Array1::zeros(candidates.len()), |sum, (_, blend)| sum + blend);
        let least = LEAST_WEIGHT * sum.sum();
        let sum = sum.mapv_into(|weight| if weight < least { 0.0 } else { weight });
        &sum / sum.sum()
    };
    let by_part: Vec<Array1<f64>> = (0..by.parts.len())
        .map(|part| mean_without((shares > 1).then_some(part % shares)))
        .collect();
    (mean_without(None), by.combine(candidates, &by_part))
}

fn select_greedily(by: &Criterion<'_>, candidates: &[&Array2<f64>], rows: &[usize]) -> Array1<f64> {
    let deciding = |outputs: &&Array2<f64>| -> Vec<f64> {
        rows.iter().map(|&row| by.deciding_output(outputs, row)).collect()
    };
    let outputs: Vec<Vec<f64>> = candidates.iter().map(deciding).collect();
    let (mut sums, mut weights) = (vec![0.0; rows.len()], Array1::zeros(candidates.len()));
    for step in 1..=STEPS {
        let loss_with = |added: &Vec<f64>| -> f64 {
            let means = sums.iter().zip(added).map(|(sum, added)| (sum + added) / step as f64);
            means.zip(rows).map(|(mean, &row)| by.truth.weights[row] * by.loss_at(mean, row)).sum()
        };
        let losses = outputs.iter().map(loss_with).enumerate();
        let best = losses.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0);
        sums.iter_mut().zip(&outputs[best]).for_each(|(sum, added)| *sum += added);
        weights[best] += 1.0 / STEPS as f64;
    }
    weights
}
