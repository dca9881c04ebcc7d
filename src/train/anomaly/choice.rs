//! The weights of the methods and the share of rows to flag: by default, or as known cases advise.

use rayon::prelude::*;

use super::{
    metrics::beats_chance,
    plan::Role::{self, Decorrelated, Forest, Named, Wide},
};
use crate::{
    learn::{Moments, anomaly::MemberScale, student_quantile},
    train::{examples::Truth, report::ShareSource},
};

pub const FOLDS: usize = 5;
const USUAL_SHARE: f64 = 0.01;
/// Fewer cases choose nothing, and a threshold must find a few of them.
const LEAST_CASES: usize = 5;
const LEAST_FOUND: usize = 3;
/// Cases may raise the share to this, or to twice their own.
const LARGEST_USUAL_SHARE: f64 = 0.1;
/// Another blend replaces the default if it gains so much area, and is better with this confidence.
const NOTABLE_GAIN: f64 = 0.01;
const CONFIDENCE: f64 = 0.9;

/// The methods' parts in each candidate. The first that can be made is the default.
const BLENDS: &[&[(Role, f64)]] = &[
    &[(Named, 1.0)],
    &[(Wide, 5.0), (Decorrelated, 4.0)],
    &[(Wide, 1.0)],
    &[(Decorrelated, 1.0)],
    &[(Forest, 1.0)],
];

/// One way to weigh the methods, with what it makes of the scored rows.
pub struct Weighting {
    /// Each method's part, in all 1.
    pub parts: Vec<f64>,
    pub member_scales: Vec<MemberScale>,
    pub scores: Vec<f64>,
    /// Ascending.
    pub sorted: Vec<f64>,
}

/// The median, and how far the scores above it reach.
fn median_and_spread(mut scores: Vec<f64>) -> [f64; 2] {
    let last = scores.len() - 1;
    let mut at = |place: usize| *scores.select_nth_unstable_by(place, f64::total_cmp).1;
    let median = at(last / 2);
    // Where most rows are copies of each other, only the very top differs from the median.
    let reaches =
        [last * 9 / 10, last * 99 / 100, last].into_iter().map(|place| at(place) - median);
    [median, reaches.into_iter().find(|&reach| reach > 1e-9).unwrap_or(1.0)]
}

impl Weighting {
    /// `table` is rows × methods. There is only the default unless `has_cases`.
    pub fn all(roles: &[Role], table: &[f64], has_cases: bool) -> Vec<Self> {
        let of_method = |at: usize| {
            median_and_spread(table[at..].iter().step_by(roles.len()).copied().collect())
        };
        let scales: Vec<[f64; 2]> = match roles {
            [Named] => Vec::new(),
            _ => (0..roles.len()).into_par_iter().map(of_method).collect(),
        };
        let weighting = |blend: &[(Role, f64)]| {
            let total: f64 = blend.iter().map(|(_, part)| part).sum();
            let part =
                |role: &Role| blend.iter().find(|it| it.0 == *role).map_or(0.0, |it| it.1 / total);
            let parts = Vec::from_iter(roles.iter().map(part));
            let first = roles.iter().position(|role| *role == blend[0].0).unwrap_or_default();
            // Each method is moved to the first one's median, and stretched to its part of that
            // one's spread. A typical row then scores about 1.
            let scale = |at: usize| match scales.get(at).zip(scales.get(first)) {
                None => MemberScale::NONE,
                Some(_) if parts[at] == 0.0 => MemberScale::default(),
                Some((&[own_median, own_spread], &[median, spread])) => {
                    let stretch = parts[at] / parts[first] * (spread / own_spread);
                    let unit = if median > 1e-9 { median } else { spread };
                    let offset = (median - stretch * own_median) / unit;
                    MemberScale { weight: stretch / unit, offset }
                }
            };
            let member_scales = Vec::from_iter((0..roles.len()).map(scale));
            let of_row = |row: &[f64]| MemberScale::highest(member_scales.iter().copied(), row).1;
            let scores = Vec::from_iter(table.chunks_exact(roles.len()).map(of_row));
            Self { parts, member_scales, sorted: ascending(scores.clone()), scores }
        };
        let possible =
            BLENDS.iter().filter(|blend| blend.iter().all(|(role, _)| roles.contains(role)));
        possible
            .take(if has_cases { usize::MAX } else { 1 })
            .map(|blend| weighting(blend))
            .collect()
    }

    /// The threshold above which this share of the rows lies, as nearly as equal scores allow.
    pub fn threshold(&self, share: f64) -> f64 {
        let (sorted, rows) = (&self.sorted, self.sorted.len());
        let wanted = ((share * rows as f64).round() as usize).clamp(1, rows - 1);
        let edge = sorted[rows - wanted];
        let [without, with] =
            [sorted.partition_point(|&it| it <= edge), sorted.partition_point(|&it| it < edge)]
                .map(|below| rows - below);
        let takes_ties = with == wanted || with * without < wanted * wanted && 2 * with <= rows;
        match if takes_ties { with } else { without } {
            0 => edge,
            // Between neighbouring floats, the midpoint would round to one of them.
            flagged => {
                let (below, above) = (sorted[rows - flagged - 1], sorted[rows - flagged]);
                below.midpoint(above).min(above.next_down())
            }
        }
    }

    /// How many rows score above this.
    pub fn above(&self, score: f64) -> usize {
        self.sorted.len() - self.sorted.partition_point(|&other| other <= score)
    }

    /// The percentage of rows that score lower.
    fn percentile(&self, score: f64) -> f64 {
        100.0 * self.sorted.partition_point(|&other| other < score) as f64
            / self.sorted.len() as f64
    }
}

fn mean_area(terms: &[[f64; 2]]) -> f64 {
    terms.as_flattened().iter().sum::<f64>() / (2 * terms.len()) as f64
}

fn ascending(mut scores: Vec<f64>) -> Vec<f64> {
    // The bits of a float that is not negative sort as it does, and more quickly.
    bytemuck::cast_slice_mut::<f64, u64>(&mut scores).par_sort_unstable();
    scores
}

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// A position among the weightings.
    pub weighting: usize,
    pub share: f64,
    pub share_from: ShareSource,
}

impl Choice {
    pub fn by_default(stated_share: Option<f64>) -> Self {
        let share_from = stated_share.map_or(ShareSource::Default, |_| ShareSource::Request);
        Self { weighting: 0, share: stated_share.unwrap_or(USUAL_SHARE), share_from }
    }
}

/// The rows that are known to be cases or are taken to be ordinary, and how each weighting ranks them.
pub struct Judged<'a> {
    weightings: &'a [Weighting],
    /// Their positions among the scored rows.
    pub positions: Vec<usize>,
    pub truth: Truth,
    cases: Vec<usize>,
    /// By weighting and case: how many ordinary rows score higher, with ties as a half.
    outranked_by: Vec<Vec<f64>>,
}

/// Each judged row as the choice that the other folds' cases made sees it.
pub struct OutOfFold {
    pub percentiles: Vec<f64>,
    pub flags: Vec<bool>,
}

impl<'a> Judged<'a> {
    /// `rows` gives positions, and whether each is a case. There must be both kinds.
    pub fn new(weightings: &'a [Weighting], rows: impl Iterator<Item = (usize, bool)>) -> Self {
        let (positions, targets): (Vec<usize>, Vec<f64>) =
            rows.map(|(at, is_case)| (at, f64::from(is_case))).unzip();
        let of_kind = |kind: f64| {
            positions.iter().zip(&targets).filter(move |it| *it.1 == kind).map(|it| *it.0)
        };
        let cases = Vec::from_iter(of_kind(1.0));
        let outranked_by = |Weighting { scores, .. }: &Weighting| {
            let others = ascending(of_kind(0.0).map(|at| scores[at]).collect());
            let of_case = |&case: &usize| {
                let lower = others.partition_point(|&other| other < scores[case]);
                let not_higher = others.partition_point(|&other| other <= scores[case]);
                others.len() as f64 - (lower + not_higher) as f64 / 2.0
            };
            cases.iter().map(of_case).collect()
        };
        let outranked_by = weightings.iter().map(outranked_by).collect();
        let truth = Truth::new(targets, vec![1.0; positions.len()]);
        Self { weightings, positions, truth, cases, outranked_by }
    }

    fn ordinary(&self) -> f64 {
        (self.positions.len() - self.cases.len()) as f64
    }

    /// The cases outside a fold, as positions in `self.cases`.
    fn cases_outside(&self, fold: Option<usize>) -> Vec<usize> {
        (0..self.cases.len()).filter(|case| Some(case % FOLDS) != fold).collect()
    }

    /// Each of these cases' terms of the ROC area and of the precision-recall area.
    fn terms(&self, weighting: usize, cases: &[usize]) -> Vec<[f64; 2]> {
        let outranked = |at: usize| self.outranked_by[weighting][cases[at]];
        let mut order = Vec::from_iter(0..cases.len());
        order.sort_by(|&a, &b| outranked(a).total_cmp(&outranked(b)));
        // A part of the cases is set against as large a part of the ordinary rows.
        let (part, mut terms) =
            (cases.len() as f64 / self.cases.len() as f64, vec![[0.0; 2]; cases.len()]);
        for (found, at) in (1_u32..).map(f64::from).zip(order) {
            terms[at] =
                [1.0 - outranked(at) / self.ordinary(), found / (found + part * outranked(at))];
        }
        terms
    }

    /// The mean of the two areas, over all the cases.
    pub fn merit(&self, weighting: usize) -> f64 {
        mean_area(&self.terms(weighting, &self.cases_outside(None)))
    }

    /// What the cases outside this fold advise, or all of them.
    pub fn choose(&self, fold: Option<usize>, stated_share: Option<f64>) -> Choice {
        let (cases, mut choice) = (self.cases_outside(fold), Choice::by_default(stated_share));
        if cases.len() < LEAST_CASES {
            return choice;
        }
        let (count, weights) = (cases.len() as f64, vec![1.0; cases.len()]);
        let terms = Vec::from_iter((0..self.weightings.len()).map(|at| self.terms(at, &cases)));
        let is_useful = |at: usize| {
            let area = terms[at].iter().map(|[roc, _]| roc).sum::<f64>() / count;
            beats_chance(area, [count, self.ordinary()])
        };
        // A case's precision depends on the other cases, so chance is judged by log ranks, which do not.
        let log_rank = |at: usize, case: usize| (self.outranked_by[at][case] + count).ln();
        let is_surely_better = |at: usize| {
            let gains =
                Vec::from_iter(cases.iter().map(|&case| log_rank(0, case) - log_rank(at, case)));
            let gain = Moments::of(&gains, &weights);
            gain.mean() > student_quantile(count - 1.0, CONFIDENCE) * gain.sd() / count.sqrt()
        };
        let mut best = mean_area(&terms[0]) + NOTABLE_GAIN;
        for (at, merit) in terms.iter().map(|terms| mean_area(terms)).enumerate() {
            if merit > best && is_useful(at) && is_surely_better(at) {
                (choice.weighting, best) = (at, merit);
            }
        }
        if stated_share.is_none()
            && is_useful(choice.weighting)
            && let Some(share) = self.best_share(choice.weighting, &cases)
        {
            (choice.share, choice.share_from) = (share, ShareSource::KnownCases);
        }
        choice
    }

    /// The share with the most precision × recall. That goes with (cases found)² / (rows flagged)
    /// whatever part of the true cases is marked, as Lee and Liu showed; F1 would not.
    fn best_share(&self, weighting: usize, cases: &[usize]) -> Option<f64> {
        let Weighting { scores, sorted, .. } = &self.weightings[weighting];
        let rank = |&case: &usize| {
            sorted.len() - sorted.partition_point(|&it| it < scores[self.cases[case]])
        };
        let mut ranks = Vec::from_iter(cases.iter().map(rank));
        ranks.sort_unstable();
        let share = |rows: usize| rows as f64 / sorted.len() as f64;
        let largest = (2.0 * share(self.cases.len())).clamp(LARGEST_USUAL_SHARE, 0.5);
        let cuts = (1..)
            .zip(ranks)
            .filter(|&(found, rank)| found >= LEAST_FOUND && share(rank) <= largest);
        let worth = |&(found, rank): &(usize, usize)| (found as f64).powi(2) / rank as f64;
        cuts.max_by(|a, b| worth(a).total_cmp(&worth(b))).map(|(_, rank)| share(rank))
    }

    pub fn out_of_fold(&self, stated_share: Option<f64>) -> OutOfFold {
        let of_fold = |fold: usize| {
            let Choice { weighting, share, .. } = self.choose(Some(fold), stated_share);
            (&self.weightings[weighting], self.weightings[weighting].threshold(share))
        };
        let folds: Vec<_> = (0..FOLDS).into_par_iter().map(of_fold).collect();
        // Cases and ordinary rows are each dealt to the folds in turn.
        let mut dealt = [0; 2];
        let of_row = |(&at, &kind): (&usize, &f64)| {
            let (weighting, threshold) = folds[dealt[kind as usize] % FOLDS];
            dealt[kind as usize] += 1;
            (weighting.percentile(weighting.scores[at]), weighting.scores[at] > threshold)
        };
        let (percentiles, flags) =
            self.positions.iter().zip(&self.truth.targets).map(of_row).unzip();
        OutOfFold { percentiles, flags }
    }
}
