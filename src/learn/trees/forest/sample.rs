//! One tree's draw of the rows, and the order that it gives each category's levels.

use rand::{RngExt, seq::index};

use super::{Settings, plant::Prepared};
use crate::{compute::Rng, learn::trees::grow::fraction_of};

/// The weight, at the mean of all rows, that each level's mean is shrunk with.
const SMOOTHING: f64 = 5.0;

#[derive(Clone, Copy)]
pub struct Label {
    pub target: f64,
    /// The row's weight, times how often it was drawn.
    pub weight: f64,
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
            target,
            weight: weight.max(1e-100) * f64::from(draws),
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

    /// Orders a category's levels by their mean target, or by their share of one random class.
    /// Doing so once for a tree overfits less than at every node, and then thresholds serve.
    fn rank_levels(
        &self,
        from: &Prepared,
        feature: usize,
        rows: &[u32],
        rng: &mut Rng,
    ) -> [u8; 256] {
        let class = self.labels[rows[rng.random_range(0..rows.len())] as usize].target;
        let bins = from.data.train.columns().column(feature);
        let mut sums = [[0.0; 2]; 256];
        for &row in rows {
            let Label { target, weight } = self.labels[row as usize];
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
