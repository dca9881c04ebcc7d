//! One tree's draw of the rows, and the order that it gives each category's levels.

use rand::{RngExt, seq::index};

use super::{Settings, plant::Prepared};
use crate::{
    compute::Rng,
    learn::trees::{
        bins::{LOOKAHEAD, prefetch},
        grow::fraction_of,
    },
};

/// The weight, at the mean of all rows, that each level's mean is shrunk with.
const SMOOTHING: f64 = 5.0;

/// Small, because nodes fetch these from all over. Leaves keep no more digits.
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
pub struct Sample {
    /// By row.
    pub labels: Vec<Label>,
    draws: Vec<u32>,
    /// By feature: for a category, each bin's place in the order. The gap stays at 0.
    pub ranks: Vec<Option<Box<[u8; 256]>>>,
}

impl Sample {
    /// Draws anew, and lists the rows that were drawn.
    pub(super) fn draw(
        &mut self,
        from: &Prepared,
        settings: &Settings,
        rng: &mut Rng,
        rows: &mut Vec<u32>,
    ) {
        let train = &from.data.train;
        let count = fraction_of(train.rows(), settings.row_fraction);
        self.draws.clear();
        self.draws.resize(train.rows(), 0);
        if settings.bootstrap {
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
        for &feature in from.features.iter().filter(|&&it| from.data.axes[it].is_unordered()) {
            self.ranks[feature] = Some(Box::new(self.rank_levels(from, feature, rows, rng)));
        }
    }

    /// The weight of some rows, and the mean and the range of their targets.
    #[inline(never)]
    pub fn summarise(&self, rows: &[u32]) -> (f64, f64, f64) {
        let (mut total, mut weighted, mut low, mut high) = (0.0, 0.0, f32::MAX, f32::MIN);
        for (at, &row) in rows.iter().enumerate() {
            if let Some(&later) = rows.get(at + LOOKAHEAD) {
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

    /// Orders a category's levels by their mean target, or by their share of one random class.
    /// Doing so once for a tree overfits less than at every node, and then thresholds serve.
    fn rank_levels(
        &self,
        from: &Prepared,
        feature: usize,
        rows: &[u32],
        rng: &mut Rng,
    ) -> [u8; 256] {
        let class = self.labels[rows[rng.random_range(0..rows.len())] as usize].target();
        let bins = from.data.train.columns().column(feature);
        let mut sums = [[0.0; 2]; 256];
        for &row in rows {
            let label = self.labels[row as usize];
            let (target, weight) = (label.target(), label.weight());
            let value = if from.data.classes > 2 { f64::from(target == class) } else { target };
            let [sum, total] = &mut sums[usize::from(bins[row as usize])];
            (*sum, *total) = (*sum + weight * value, *total + weight);
        }
        let sums = &sums[..from.data.axes[feature].slots()];
        let total = |which: usize| sums.iter().map(|sums| sums[which]).sum::<f64>();
        let mean = total(0) / total(1);
        let excess = |bin: usize| (sums[bin][0] - mean * sums[bin][1]) / (sums[bin][1] + SMOOTHING);
        let mut order: Vec<(f64, usize)> = (1..sums.len()).map(|bin| (excess(bin), bin)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranks = [0; 256];
        order.iter().zip(1..=u8::MAX).for_each(|(&(_, bin), rank)| ranks[bin] = rank);
        ranks
    }
}
