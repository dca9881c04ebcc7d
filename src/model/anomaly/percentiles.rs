//! Where a score stands among those of the training rows.

use crate::learn::Packed;

/// Knots are at most this share of the rows apart, and closer towards the top.
const ROWS_PER_STEP: usize = 1000;
const RANKS_PER_STEP: usize = 50;

/// Points of the training scores' distribution, ascending.
#[derive(Clone, Debug, Default)]
pub struct Percentiles {
    pub scores: Packed<f64>,
    /// For each, the percentage of training rows that come before it.
    pub percents: Packed<f64>,
}

impl Percentiles {
    /// From ascending scores. It is exact on both sides of the `flagged` last ones.
    pub fn new(sorted: &[f64], flagged: usize) -> Self {
        let (rows, widest) = (sorted.len(), (sorted.len() / ROWS_PER_STEP).max(1));
        let next = |&rank: &usize| Some(rank + (rank / RANKS_PER_STEP).clamp(1, widest));
        let steps = std::iter::successors(Some(1), next).take_while(|&rank| rank < rows);
        let ranks =
            steps.chain([flagged, flagged + 1, rows]).filter(|rank| (1..=rows).contains(rank));
        let mut places = Vec::from_iter(ranks.map(|rank| rows - rank));
        places.sort_unstable();
        places.dedup();
        Self {
            scores: places.iter().map(|&place| sorted[place]).collect(),
            percents: places.iter().map(|&place| 100.0 * place as f64 / rows as f64).collect(),
        }
    }

    /// The percentage of training rows that score lower.
    pub fn of(&self, score: f64) -> f64 {
        let Self { scores, percents } = self;
        match scores.partition_point(|&knot| knot < score) {
            0 => 0.0,
            above if above == scores.len() => 100.0,
            above => {
                let short = (scores[above] - score) / (scores[above] - scores[above - 1]);
                percents[above] - short * (percents[above] - percents[above - 1])
            }
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        let Self { scores, percents } = self;
        !scores.is_empty()
            && scores.len() == percents.len()
            && scores.is_sorted()
            && percents.is_sorted()
            && scores.iter().all(|score| (0.0..=f64::MAX).contains(score))
            && percents.iter().all(|percent| (0.0..100.0).contains(percent))
    }
}
