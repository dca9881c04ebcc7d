//! What is usual for one feature in the training rows.

use crate::learn::Moments;

/// The distance between two common levels, where a number's range is 1.
pub(super) const MISMATCH: f64 = 0.2;
/// How far out a level or a gap lies that no other row has.
pub(super) const RAREST: f64 = 1.5;
/// The commonest levels get an indicator each. Rarer ones have too few neighbours to need one.
pub(super) const MOST_INDICATORS: usize = 32;
const LEAST_INDICATED_SHARE: f64 = 0.01;
/// A number's range leaves out one value in this many at each end.
const VALUES_PER_TRIMMED: usize = 200;
/// Among the outer twentieth, it also ends at a void of this many times its own length.
const VALUES_PER_OUTER: usize = 20;
const VOID: f64 = 2.0;
/// "Usual" leaves out one value in this many at each end, and all beyond the range.
const VALUES_PER_UNUSUAL: usize = 40;
/// About the range of the words' mean rarity in prose.
const SPAN_OF_RARITY: f64 = 0.5;

#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    /// `span` is the difference that counts as a distance of 1, and `gaps` is their share.
    Number { median: f64, span: f64, usual: [f64; 2], gaps: f64 },
    /// In days. New rows are later than old ones, so only a date far outside `seen` is strange.
    Date { seen: [f64; 2], gaps: f64 },
    /// How far out each code lies, and a level without one. The `indicated` codes are also apart
    /// from each other.
    Levels { rarities: Vec<f64>, unseen: f64, indicated: Vec<u32> },
}

impl Axis {
    /// `sample` has some of the values, and `all` describes every row's.
    pub fn number(sample: &[f64], all: &Moments) -> Self {
        let (sorted, rows) = (sorted_without_gaps(sample), all.count + all.gaps);
        let at = |position: usize| sorted.get(position).copied().unwrap_or_default();
        let (last, unusual) = (sorted.len().saturating_sub(1), sorted.len() / VALUES_PER_UNUSUAL);
        let median = at(last / 2);
        let [low, high] = robust_range(&sorted, median);
        let span = if all.varies() && sorted.iter().all(|&x| x == all.min || x == all.max) {
            // A flag counts alike whether it is written 0 and 1, or no and yes.
            let range = all.max - all.min;
            range / MISMATCH.hypot(rarity_of_two((all.mean() - all.min) / range, rows))
        } else {
            high - low
        };
        // A value that varies in few rows may not do so in the sample.
        let spans = [span, all.max - all.min, median.abs()];
        Self::Number {
            median,
            span: spans.into_iter().find(|span| span.is_normal() && *span > 0.0).unwrap_or(1.0),
            usual: [at(unusual).max(low), at(last - unusual).min(high)],
            gaps: all.gaps as f64 / rows as f64,
        }
    }

    pub fn date(sample: &[f64], all: &Moments) -> Self {
        let sorted = sorted_without_gaps(sample);
        let median = sorted.get(sorted.len() / 2).copied().unwrap_or_default();
        let gaps = all.gaps as f64 / (all.count + all.gaps) as f64;
        Self::Date { seen: robust_range(&sorted, median), gaps }
    }

    /// From each code's share of so many rows. `pool` is a code that stands for several levels,
    /// and their number.
    pub fn levels(shares: &[f64], pool: Option<(usize, usize)>, rows: usize) -> Self {
        let members = |code| pool.filter(|pool| pool.0 == code).map_or(1, |pool| pool.1);
        let of_one = |code: usize| shares[code] / members(code) as f64;
        let rarity = rarity((0..shares.len()).map(|code| [shares[code], of_one(code)]), rows);
        let is_common = |&code: &usize| of_one(code) >= LEAST_INDICATED_SHARE;
        let mut common = Vec::from_iter((0..shares.len()).filter(is_common));
        common.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        Self::Levels {
            rarities: (0..shares.len()).map(|code| rarity(of_one(code))).collect(),
            unseen: rarity(0.0),
            indicated: common.into_iter().take(MOST_INDICATORS).map(|code| code as u32).collect(),
        }
    }

    /// For the rarity of a text's words. Where all texts are alike, their own range would make one
    /// new word count for too much.
    pub fn words(sample: &[f64], all: &Moments) -> Self {
        let mut axis = Self::number(sample, all);
        if let Self::Number { span, .. } = &mut axis {
            *span = SPAN_OF_RARITY;
        }
        axis
    }

    pub(super) fn is_valid(&self) -> bool {
        let is_share = |share: &f64| (0.0..=1.0).contains(share);
        match self {
            Self::Number { span, gaps, .. } => span.is_normal() && *span > 0.0 && is_share(gaps),
            Self::Date { seen: [low, high], gaps } => {
                (0.0..f64::MAX / 4.0).contains(&(high - low)) && is_share(gaps)
            }
            Self::Levels { rarities, unseen, indicated } => {
                rarities.iter().chain([unseen]).all(|rarity| (0.0..=RAREST).contains(rarity))
                    && indicated.len() <= MOST_INDICATORS
            }
        }
    }
}

fn sorted_without_gaps(values: &[f64]) -> Vec<f64> {
    let mut sorted = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The range of the values without their strays, which would squeeze all others into a point.
/// Values equal to the median are not counted, so a column that is mostly 0 is measured by the rest.
pub(super) fn robust_range(sorted: &[f64], median: f64) -> [f64; 2] {
    let others = Vec::from_iter(sorted.iter().copied().filter(|&value| value != median));
    let Some(last) = others.len().checked_sub(1) else { return [median; 2] };
    let trimmed = others.len() / VALUES_PER_TRIMMED;
    let outer = others.len().div_ceil(VALUES_PER_OUTER).min(last / 2);
    let [mut low, mut high] = [others[outer].min(median), others[last - outer].max(median)];
    for place in (trimmed..outer).rev() {
        let reach = VOID * (high - low);
        if low - others[place] <= reach {
            low = low.min(others[place]);
        }
        if others[last - place] - high <= reach {
            high = high.max(others[last - place]);
        }
    }
    [low, high]
}

/// A function from a level's share to how far out it lies. That grows with the square of how much
/// its surprise, −ln share, exceeds the column's mean surprise. So a mere minority is hardly moved,
/// and where every level is rare, none is strange. A level that training lacked counts as one that a
/// single row had, since that row saw no other like it either.
///
/// `codes` gives each code's share of the rows, and that of one of its levels.
fn rarity(codes: impl Iterator<Item = [f64; 2]>, rows: usize) -> impl Fn(f64) -> f64 {
    let rows = rows.max(2) as f64;
    let surprise = move |share: f64| -share.max(rows.recip()).ln();
    let entropy: f64 = codes.map(|[share, of_one]| share * surprise(of_one)).sum();
    move |share| RAREST * ((surprise(share) - entropy) / rows.ln()).clamp(0.0, 1.0).powi(2)
}

/// The rarity of the rarer of two levels, of which one has this share.
pub(super) fn rarity_of_two(share: f64, rows: usize) -> f64 {
    let rarer = share.min(1.0 - share);
    rarity([[rarer; 2], [1.0 - rarer; 2]].into_iter(), rows)(rarer)
}
