//! What is usual for a number within each level of a category. A taxi fare of 480 is ordinary among
//! all expenses, and other columns can hide it from the neighbours, but it is far from other fares.

use rayon::prelude::*;

use super::axis::{Axis, robust_range};
use crate::learn::Block;

/// Numbers times categories that are compared. Categories beyond that are passed over.
const MOST_PAIRS: usize = 4096;
/// The category must explain this share of the variance of the number's ranks.
const LEAST_EXPLAINED: f64 = 0.25;
/// Fewer rows do not show a level's range.
const LEAST_ROWS: usize = 30;
/// A level's margin is at least this share of the number's span. With few rows it is at least the
/// second figure over their count, which bounds the share of values that they may have missed.
const LEAST_MARGIN: f64 = 0.02;
const MISSED_ROWS: f64 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct LevelRanges {
    /// Positions among the features.
    pub number: usize,
    pub category: usize,
    /// By code. A level has none if it has few rows, or is hardly narrower than the whole.
    pub ranges: Vec<Option<LevelRange>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LevelRange {
    pub seen: [f64; 2],
    /// Values up to this far outside `seen` are still ordinary.
    pub margin: f64,
}

impl LevelRange {
    /// 0 within the margin, and then the logarithm of the margins from `seen`; negative below it.
    pub fn departure(self, value: f64) -> f64 {
        let beyond = |distance: f64| (distance / self.margin).clamp(1.0, f64::MAX).ln();
        if value.is_nan() {
            0.0
        } else {
            beyond(value - self.seen[1]) - beyond(self.seen[0] - value)
        }
    }
}

impl LevelRanges {
    /// For each number that has one, the ranges by the one of `categories` that explains it best.
    pub fn fit(sample: &Block, axes: &[Axis], categories: &[usize]) -> Vec<Self> {
        let categories =
            &categories[..categories.len().min(MOST_PAIRS.div_ceil(axes.len().max(1)))];
        let of_number = |(number, axis): (usize, &Axis)| match *axis {
            Axis::Number { span, .. } if !categories.is_empty() => {
                Self::of_number(sample, (number, span), axes, categories)
            }
            _ => None,
        };
        axes.par_iter().enumerate().filter_map(of_number).collect()
    }

    fn of_number(
        sample: &Block,
        (number, span): (usize, f64),
        axes: &[Axis],
        categories: &[usize],
    ) -> Option<Self> {
        let values = sample.column(number);
        let mut rows = Vec::from_iter((0..sample.rows()).filter(|&row| !values[row].is_nan()));
        rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let ties = Vec::from_iter(rows.chunk_by(|&a, &b| values[a] == values[b]));
        // A flag has no range to leave.
        (ties.len() > 2).then_some(())?;
        // Ranks are measured from the middle one, and equal values share theirs.
        let mut ranks = Vec::with_capacity(rows.len());
        for tie in ties {
            let rank = ranks.len() as f64 + (tie.len() as f64 - rows.len() as f64) / 2.0;
            ranks.resize(ranks.len() + tie.len(), rank);
        }
        // Each level's places in `rows`, which ascend as their values do.
        let levels_of = |category: usize| {
            let Axis::Levels { rarities, .. } = &axes[category] else { return Vec::new() };
            let (mut levels, codes) = (vec![Vec::new(); rarities.len()], sample.column(category));
            for (place, &row) in rows.iter().enumerate().filter(|(_, row)| !codes[**row].is_nan()) {
                levels.get_mut(codes[row] as usize).into_iter().for_each(|own| own.push(place));
            }
            levels
        };
        let explained = |&category: &usize| {
            let levels = levels_of(category).into_iter().filter(|own| own.len() >= LEAST_ROWS);
            let between = |own: Vec<usize>| {
                own.iter().map(|&place| ranks[place]).sum::<f64>().powi(2) / own.len() as f64
            };
            (category, levels.map(between).sum::<f64>())
        };
        let (category, most) =
            categories.iter().map(explained).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let total: f64 = ranks.iter().map(|rank| rank * rank).sum();
        let range = |own: Vec<usize>| {
            let sorted = Vec::from_iter(own.iter().map(|&place| values[rows[place]]));
            let seen @ [low, high] = robust_range(&sorted, *sorted.get(sorted.len() / 2)?);
            let margin = (high - low).max(span * LEAST_MARGIN.max(MISSED_ROWS / own.len() as f64));
            (own.len() >= LEAST_ROWS && margin < span / 2.0 && margin.is_normal())
                .then_some(LevelRange { seen, margin })
        };
        (most >= LEAST_EXPLAINED * total).then_some(())?;
        let ranges = Vec::from_iter(levels_of(category).into_iter().map(range));
        ranges.iter().any(Option::is_some).then_some(Self { number, category, ranges })
    }

    /// The range of the level that this row of the features has.
    pub fn of_row(&self, features: &Block, row: usize) -> Option<LevelRange> {
        let code = features.column(self.category)[row];
        *self.ranges.get(code as usize).filter(|_| !code.is_nan())?
    }

    pub(super) fn is_valid(&self, features: usize) -> bool {
        let is_sound = |&LevelRange { seen: [low, high], margin }: &LevelRange| {
            (0.0..=f64::MAX).contains(&(high - low)) && margin.is_normal() && margin > 0.0
        };
        self.number.max(self.category) < features && self.ranges.iter().flatten().all(is_sound)
    }
}
