//! Where the centres start: greedy k-means++.

use rand::RngExt;

use super::nearest::read_row;
use crate::{
    compute::Context,
    learn::{
        Block,
        kernels::{dot, squared_distances},
    },
    problem::Result,
};

/// Chooses `k` of the rows. For each, a few candidates are drawn with chances in proportion to
/// their squared distance from the centres so far, and the one that lowers the inertia most stays.
/// Once every row is a centre, centres repeat.
pub fn seed(block: &Block, k: usize, restart: usize, context: &Context) -> Result<Vec<f64>> {
    let (width, stride, weights) = (block.width(), block.stride(), block.weights());
    let mut rng = context.rng(restart as u64);
    let mut centres = Vec::with_capacity(k * width);
    let mut closest = vec![f64::INFINITY; stride];
    let mut running = vec![0.0; block.rows()];
    let (mut candidates, mut distances) = (Vec::new(), Vec::new());
    for cluster in 0..k {
        context.check()?;
        let mut total = 0.0;
        for ((running, weight), distance) in running.iter_mut().zip(weights).zip(&closest) {
            total += if cluster == 0 { *weight } else { weight * distance };
            *running = total;
        }
        let count = if cluster == 0 { 1 } else { 2 + (k as f64).ln() as usize };
        candidates.resize(count * width, 0.0);
        for candidate in candidates.chunks_exact_mut(width) {
            let draw = rng.random::<f64>() * total;
            let row = running.partition_point(|&sum| sum <= draw).min(block.rows() - 1);
            read_row(block, row, candidate);
        }
        distances.resize(count * stride, 0.0);
        squared_distances(block, &candidates, &mut distances);
        let mut best = (0, f64::INFINITY);
        for (candidate, distances) in distances.chunks_exact_mut(stride).enumerate() {
            for (distance, &closest) in distances.iter_mut().zip(&closest) {
                *distance = if closest < *distance { closest } else { *distance };
            }
            let inertia = dot(distances, weights);
            if inertia < best.1 {
                best = (candidate, inertia);
            }
        }
        centres.extend_from_slice(&candidates[best.0 * width..][..width]);
        closest.copy_from_slice(&distances[best.0 * stride..][..stride]);
    }
    Ok(centres)
}
