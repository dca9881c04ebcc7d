//! Choosing `k` by the silhouette: how much nearer a row is to its own cluster than to the next.

use rayon::prelude::*;

use super::{centres::counts_to_try, lloyd::StopRule, nearest::labels, restarts::best_restart};
use crate::{
    compute::Context,
    learn::{
        Block, Score,
        kernels::{axpy, squared_distances},
        survey::Sample,
    },
    problem::Result,
};

/// The silhouette compares every pair of rows, so its sample is small.
pub const SAMPLE_ROWS: usize = 1500;
/// The most clusters that are tried when `k` is left out.
pub const MOST_CHOSEN: usize = 40;
const RESTARTS: usize = 6;
/// The search ends this far past the best `k`, but not before `LEAST_TRIED`.
const PATIENCE: usize = 5;
const LEAST_TRIED: usize = 10;
/// Setting a few outliers apart scores nearly 1 and says nothing of the other rows. A clustering
/// whose largest part has more than this share is chosen only if there is no other.
const LARGEST_SHARE: f64 = 0.98;

/// All the `choices` are tried, if there are any.
pub fn choose_k(
    sample: &Sample,
    choices: Option<&[usize]>,
    limits: StopRule,
    context: &Context,
) -> Result<(usize, Vec<Score>)> {
    let block = &sample.block;
    let distances = distances_between_rows(block, context)?;
    let counts = counts_to_try(choices, 2..=MOST_CHOSEN.min(block.rows().saturating_sub(1)));
    let fewest = choices.map_or(1, |_| counts[0]);
    let (mut scores, mut best) = (Vec::new(), (fewest, (false, f64::NEG_INFINITY)));
    for k in counts {
        let is_far_past = choices.is_none() && k > LEAST_TRIED.max(best.0 + PATIENCE);
        if is_far_past || (!scores.is_empty() && context.is_out_of_time()) {
            break;
        }
        let (_, clustering) = best_restart(sample, k, RESTARTS, limits, context)?;
        if clustering.sizes.contains(&0) {
            break;
        }
        let labels = labels(block, &clustering.centres);
        let mut weights = vec![0.0; k];
        for (&label, weight) in labels.iter().zip(block.weights()) {
            weights[usize::from(label)] += weight;
        }
        let score = silhouette(block, &distances, &labels, &weights, &clustering.sizes);
        let total: f64 = weights.iter().sum();
        let is_split = weights.iter().all(|&weight| weight <= LARGEST_SHARE * total);
        if (is_split, score) > best.1 {
            best = (k, (is_split, score));
        }
        scores.push(Score { k, score });
    }
    Ok((best.0, scores))
}

/// A padded column for each row.
fn distances_between_rows(block: &Block, context: &Context) -> Result<Vec<f64>> {
    const BATCH: usize = 32;
    let points: Vec<f64> = block.view().iter().copied().collect();
    let mut distances = vec![0.0; block.rows() * block.stride()];
    let batches = distances.par_chunks_mut(BATCH * block.stride());
    batches.zip(points.par_chunks(BATCH * block.width())).try_for_each(|(out, points)| {
        squared_distances(block, points, out);
        out.iter_mut().for_each(|distance| *distance = distance.sqrt());
        context.check()
    })?;
    Ok(distances)
}

/// The mean over rows of (b − a) / max(a, b), where a is a row's mean distance to the others of its
/// cluster and b to those of the nearest other cluster. A row on its own scores 0.
fn silhouette(
    block: &Block,
    distances: &[f64],
    labels: &[u16],
    cluster_weights: &[f64],
    sizes: &[u64],
) -> f64 {
    let (stride, weights) = (block.stride(), block.weights());
    let mut sums = vec![0.0; sizes.len() * stride];
    for ((distances, &label), &weight) in distances.chunks_exact(stride).zip(labels).zip(weights) {
        axpy(weight, distances, &mut sums[usize::from(label) * stride..][..stride]);
    }
    let score = |(row, &label): (usize, &u16)| {
        let own = usize::from(label);
        let inside = sums[own * stride + row] / (cluster_weights[own] - weights[row]);
        let outside = (0..sizes.len())
            .filter(|&other| other != own)
            .map(|other| sums[other * stride + row] / cluster_weights[other])
            .fold(f64::INFINITY, f64::min);
        let score = (outside - inside) / outside.max(inside);
        if sizes[own] > 1 && score.is_finite() { weights[row] * score } else { 0.0 }
    };
    labels.iter().enumerate().map(score).sum::<f64>() / cluster_weights.iter().sum::<f64>()
}
