//! A series as the methods see it at one origin: without gaps, spikes or known effects.

use super::{
    Series, Setup,
    effects::Effects,
    intermittent::is_intermittent,
    series::{mean, mean_change, quantile, tail},
};

/// Nothing in it depends on a value from the origin on.
pub struct History<'a> {
    pub series: &'a Series,
    /// From the series' start to its last value before the origin.
    pub values: Vec<f64>,
    pub is_observed: Vec<bool>,
    /// For each known column, the median of its cells. It is `None` if the series does without it.
    pub typical: Vec<Option<f64>>,
    pub effects: Effects,
    pub is_intermittent: bool,
}

impl<'a> History<'a> {
    /// `None` if no value comes before the origin.
    pub fn new(series: &'a Series, origin: i64, setup: &Setup, drops_spikes: bool) -> Option<Self> {
        let mut values = Some(series.before(origin)).filter(|values| !values.is_empty())?.to_vec();
        let is_intermittent = is_intermittent(&values);
        let mut is_observed = Vec::from_iter(values.iter().map(|value| !value.is_nan()));
        fill_gaps(&mut values, &is_observed, setup.season());
        let median = |(column, cells): (usize, &Vec<f64>)| {
            let past = cells.iter().copied().take(values.len());
            let mut seen = Vec::from_iter(past.filter(|cell| !cell.is_nan()));
            let is_usable = !seen.is_empty() && !series.reveals_zeros(column, origin);
            is_usable.then(|| quantile(&mut seen, 0.5))
        };
        let typical = Vec::from_iter(series.known.iter().enumerate().map(median));
        let effects = Effects::fit(&values, &is_observed, (&series.known, &typical), setup);
        if !series.known.is_empty() {
            for (at, value) in values.iter_mut().enumerate() {
                let cell =
                    |column: usize| series.known[column].get(at).copied().unwrap_or(f64::NAN);
                *value = effects.remove(*value, cell);
            }
        }
        if drops_spikes && !is_intermittent {
            spikes(&values, &setup.seasons).into_iter().for_each(|at| is_observed[at] = false);
        }
        fill_gaps(&mut values, &is_observed, setup.season());
        let may_be_unfinished = setup.calendar.has_dates() && !setup.calendar.is_within_a_day();
        if drops_spikes
            && may_be_unfinished
            && !is_intermittent
            && let Some(expected) = instead_of_last(&values, setup.season())
        {
            let last = values.len() - 1;
            (values[last], is_observed[last]) = (expected, false);
        }
        Some(Self { series, values, is_observed, typical, effects, is_intermittent })
    }

    /// The period after the last value, which is step 0 of every method.
    pub fn end(&self) -> i64 {
        self.series.start + self.values.len() as i64
    }

    /// How much the series has lately changed from period to period or season to season. Errors
    /// are measured in this unit, so that series of any size can share their intervals.
    pub fn spread(&self, season: usize) -> f64 {
        let of_last = |count: usize| {
            let values = tail(&self.values, count);
            let lag = if values.len() > season { season } else { 1 };
            (mean_change(values, 1) * mean_change(values, lag)).sqrt()
        };
        let recent = (2 * season).max(8);
        let size = mean(tail(&self.values, 4 * recent).iter().map(|value| value.abs()));
        // A few values may agree by chance.
        let least = size * if self.values.len() < 4 { 0.1 } else { 1e-9 };
        let lately = mean([recent, 2 * recent, 8 * recent].map(of_last));
        lately.max(0.2 * of_last(64 * recent)).max(least)
    }
}

/// A gap takes the value a season before or after it, moved by how its neighbours differ from
/// theirs. Without such a season, it lies on the line between its neighbours.
fn fill_gaps(values: &mut [f64], is_observed: &[bool], season: usize) {
    let (count, mut right) = (values.len(), 0);
    while let Some(length) = is_observed[right..].iter().position(|&is| !is) {
        let left = right + length - 1;
        right = (left + 1..count).find(|&at| is_observed[at]).expect("the last value is no gap");
        let looks_back = season > 1 && left >= season;
        let looks_ahead = season > 1
            && is_observed
                .get(left + season..=right + season)
                .is_some_and(|all| !all.contains(&false));
        let pattern = |values: &[f64], at: usize| match () {
            () if looks_back => values[at - season * (at - left).div_ceil(season).max(1)],
            () if looks_ahead => values[at + season],
            () => 0.0,
        };
        let [from, to] = [left, right].map(|at| values[at] - pattern(values, at));
        // A closed day stays 0, and a positive series positive.
        let least = values[left].min(values[right]);
        for at in left + 1..right {
            let (share, like) = ((at - left) as f64 / (right - left) as f64, pattern(values, at));
            let is_closed = like == 0.0 && (looks_back || looks_ahead);
            let filled = if is_closed { 0.0 } else { like + from + share * (to - from) };
            values[at] =
                if least.min(like) >= 0.0 { filled.max(least.min(like) / 2.0) } else { filled };
        }
    }
}

/// What the last value should have been, if it is as far too low as an unfinished month's total is.
fn instead_of_last(values: &[f64], season: usize) -> Option<f64> {
    const LEAST_CHANGES: usize = 8;
    const MOST_SHARE: f64 = 0.75;
    const TIMES_THE_USUAL: f64 = 3.0;
    let values = tail(values, season + 200);
    let last = Some(values.len() - 1).filter(|&last| last > LEAST_CHANGES)?;
    let lag = if season > 1 && last > season + LEAST_CHANGES { season } else { 0 };
    let expected = |at: usize, from: usize| {
        values[from] + if lag > 0 { values[at - lag] - values[from - lag] } else { 0.0 }
    };
    let mut errors =
        Vec::from_iter((lag + 1..last).map(|at| (values[at] - expected(at, at - 1)).abs()));
    // One high value before it, or a season ago, must not make it look low.
    let mut guesses = [1, 2, 3].map(|back| expected(last, last - back));
    guesses.sort_by(f64::total_cmp);
    let lowest = guesses[0].min(values[last - 1]).min(values[last - lag.max(1)]);
    let is_low = (0.0..MOST_SHARE * lowest).contains(&values[last])
        && guesses[0] - values[last] > TIMES_THE_USUAL * quantile(&mut errors, 0.9);
    is_low.then_some(guesses[1])
}

/// The positions of lone values that stand far out from their neighbours, as a slip of the keyboard
/// does, and have no like a season before or after.
fn spikes(values: &[f64], seasons: &[f64]) -> Vec<usize> {
    const TIMES_THE_USUAL: f64 = 6.0;
    if values.len() < 12 {
        return Vec::new();
    }
    let height = |three: &[f64]| {
        (three[1] - three[1].clamp(three[0].min(three[2]), three[0].max(three[2]))).abs()
    };
    let heights = Vec::from_iter([0.0].into_iter().chain(values.windows(3).map(height)));
    let mut changes = Vec::from_iter(values.windows(2).map(|two| (two[1] - two[0]).abs()));
    let limit =
        TIMES_THE_USUAL * quantile(&mut changes, 0.95_f64.min(1.0 - 3.5 / values.len() as f64));
    let recurs = |at: usize, length: &f64| {
        let (season, slack) = (length.round() as usize, if length.fract() == 0.0 { 0 } else { 2 });
        let near = [at.checked_sub(season), Some(at + season)].into_iter().flatten();
        let mut others = near.flat_map(|other| other.saturating_sub(slack)..=other + slack);
        others.any(|other| heights.get(other).is_some_and(|&own| own > heights[at] / 4.0))
    };
    let is_spike = |&at: &usize| {
        limit > 0.0 && heights[at] > limit && !seasons.iter().any(|it| recurs(at, it))
    };
    (1..heights.len()).filter(is_spike).collect()
}
