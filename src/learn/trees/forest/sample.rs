//! One tree's draw of the rows, and the order that it gives each category's levels.

use rand::{RngExt, seq::index};

use super::data::ForestData;
use crate::{
    compute::Rng,
    learn::{
        kernels::prefetch,
        trees::{limits::fraction_of, partition::ROWS_AHEAD},
    },
};

/// The weight, at the mean of all rows, that each level's mean is shrunk with.
const SMOOTHING: f64 = 5.0;

/// Categories that are summed side by side, since a row's sum waits for the last of its level.
const INTERLEAVED: usize = 4;

/// A row's target and weight. Single precision keeps them in the cache, and is all that a leaf
/// stores.
#[derive(Clone, Copy)]
pub struct Label {
    target: f32,
    /// The row's weight, times how often it was drawn.
    weight: f32,
}

impl Label {
    #[inline(always)]
    pub fn target(self) -> f64 {
        self.target.into()
    }

    #[inline(always)]
    pub fn weight(self) -> f64 {
        self.weight.into()
    }
}

#[derive(Default)]
pub struct TreeSample {
    /// One for each training row.
    pub labels: Vec<Label>,
    draws: Vec<u32>,
    /// For each feature that is a category, each bin's place in the order. The gap stays at 0.
    pub ranks: Vec<Option<Box<[u8; 256]>>>,
}

impl TreeSample {
    /// Draws anew, and lists the rows that were drawn.
    pub(super) fn draw(&mut self, from: &ForestData, rng: &mut Rng, rows: &mut Vec<u32>) {
        let train = &from.data.train;
        let count = fraction_of(train.rows(), from.params.row_fraction());
        self.draws.clear();
        self.draws.resize(train.rows(), 0);
        if from.params.bootstrap() {
            (0..count)
                .for_each(|_| self.draws[rng.random_range(0..train.rows() as u32) as usize] += 1);
        } else if count < train.rows() {
            index::sample(rng, train.rows(), count).into_iter().for_each(|row| self.draws[row] = 1);
        } else {
            self.draws.fill(1);
        }
        // Above 0 however slight a row is beside the others, so that every leaf has a mean.
        let label = |((&target, weight), &draws): ((&f64, &f64), &u32)| Label {
            target: target as f32,
            weight: (weight.max(1e-30) * f64::from(draws)) as f32,
        };
        self.labels.clear();
        self.labels.extend(train.target.iter().zip(&train.weights).zip(&self.draws).map(label));
        rows.resize(train.rows(), 0);
        let mut taken = 0;
        for &row in &from.order {
            rows[taken] = row;
            taken += usize::from(self.draws[row as usize] > 0);
        }
        rows.truncate(taken);
        self.ranks.resize(from.data.axes.len(), None);
        let is_category = |&feature: &usize| from.data.axes[feature].is_unordered();
        let categories: Vec<usize> = from.features.iter().copied().filter(is_category).collect();
        for features in categories.chunks(INTERLEAVED) {
            for (&feature, sums) in features.iter().zip(&self.sum_levels(from, features, rows, rng))
            {
                self.ranks[feature] =
                    Some(Box::new(rank(&sums[..from.data.axes[feature].slots()])));
            }
        }
    }

    /// The weight of some rows, and the mean and the range of their targets.
    #[inline(never)]
    pub fn summarise(&self, rows: &[u32]) -> (f64, f64, f64) {
        let (mut total, mut weighted, mut low, mut high) = (0.0, 0.0, f32::MAX, f32::MIN);
        for (at, &row) in rows.iter().enumerate() {
            if let Some(&later) = rows.get(at + ROWS_AHEAD) {
                prefetch(&self.labels, later as usize);
            }
            let label = self.labels[row as usize];
            (total, weighted) =
                (total + label.weight(), weighted + label.weight() * label.target());
            low = if label.target < low { label.target } else { low };
            high = if label.target > high { label.target } else { high };
        }
        (total, weighted / total, f64::from(high) - f64::from(low))
    }

    /// For each category and level, the weighted sum of the target, or of the indicator of one random
    /// class, and the weight.
    fn sum_levels(
        &self,
        from: &ForestData,
        features: &[usize],
        rows: &[u32],
        rng: &mut Rng,
    ) -> [[[f64; 2]; 256]; INTERLEAVED] {
        let mut lanes = [(from.data.train.columns().column(features[0]), 0.0); INTERLEAVED];
        for (lane, &feature) in lanes.iter_mut().zip(features) {
            let class = self.labels[rows[rng.random_range(0..rows.len())] as usize].target();
            *lane = (from.data.train.columns().column(feature), class);
        }
        let mut sums = [[[0.0; 2]; 256]; INTERLEAVED];
        for &row in rows {
            let label = self.labels[row as usize];
            let (target, weight) = (label.target(), label.weight());
            for (sums, (bins, class)) in sums.iter_mut().zip(lanes) {
                let value =
                    if from.data.loss.scores() > 1 { f64::from(target == class) } else { target };
                let [sum, total] = &mut sums[usize::from(bins[row as usize])];
                (*sum, *total) = (*sum + weight * value, *total + weight);
            }
        }
        sums
    }
}

/// Orders a category's levels by their means. Doing so once for a tree overfits less than at every
/// node, and then thresholds serve.
fn rank(sums: &[[f64; 2]]) -> [u8; 256] {
    let total = |which: usize| sums.iter().map(|sums| sums[which]).sum::<f64>();
    let mean = total(0) / total(1);
    let excess = |bin: usize| (sums[bin][0] - mean * sums[bin][1]) / (sums[bin][1] + SMOOTHING);
    let mut order: Vec<(f64, usize)> = (1..sums.len()).map(|bin| (excess(bin), bin)).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = [0; 256];
    order.iter().zip(1..=u8::MAX).for_each(|(&(_, bin), rank)| ranks[bin] = rank);
    ranks
}
