//! What is forecast: series of numbers on one calendar.

use super::Calendar;

/// The furthest that anything is forecast, in periods after a series' last value.
pub const MOST_STEPS: usize = 10_000;
/// A series keeps this many of its latest periods.
pub const MOST_PERIODS: usize = 100_000;

/// What all the series of a model share.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub calendar: Calendar,
    /// Their lengths in periods, shortest first. A year of days or weeks is not a whole number.
    pub seasons: Vec<f64>,
    pub horizon: usize,
    /// For each column that is known ahead: 0 for a number, or else how many levels it has.
    pub known_levels: Vec<usize>,
    /// Whether negative values are so rare that a series without any will have none.
    pub never_negative: bool,
}

impl Setup {
    /// The shortest season in whole periods, or 1 without any.
    pub fn season(&self) -> usize {
        self.seasons.first().map_or(1, |length| length.round() as usize)
    }

    /// Whether the forecasts that follow these values are kept from falling below 0.
    pub fn keeps_sign(&self, values: &[f64]) -> bool {
        self.never_negative && !values.iter().any(|&value| value < 0.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// The period of the first value.
    pub start: i64,
    /// A gap is NaN. There is at least one value, and neither end is a gap.
    pub values: Vec<f64>,
    /// The first period to be forecast, which is later than [`Self::end`] after a last gap.
    pub origin: i64,
    /// For each column that is known ahead, its numbers or level codes from `start` on. They may
    /// reach beyond the values, and a gap is NaN.
    pub known: Vec<Vec<f64>>,
    /// Whether it stopped long before the others. It is learnt from, but not listed or scored.
    pub has_ended: bool,
}

impl Series {
    /// Squares of larger values, and sums of those, might overflow.
    pub const LARGEST: f64 = 1e100;

    /// The period after the last value.
    pub fn end(&self) -> i64 {
        self.start + self.values.len() as i64
    }

    /// NaN for a period without a value.
    pub fn value(&self, period: i64) -> f64 {
        cell(&self.values, period - self.start)
    }

    /// A period's cell of each column that is known ahead.
    pub fn known_at(&self, period: i64) -> impl Iterator<Item = f64> {
        self.known.iter().map(move |column| cell(column, period - self.start))
    }

    pub fn known_cell(&self, column: usize, period: i64) -> f64 {
        cell(&self.known[column], period - self.start)
    }

    /// The values before `origin`, without the gaps at their end.
    pub fn before(&self, origin: i64) -> &[f64] {
        let values =
            &self.values[..(origin - self.start).clamp(0, self.values.len() as i64) as usize];
        &values[..values.iter().rposition(|value| !value.is_nan()).map_or(0, |last| last + 1)]
    }

    /// Whether a known column tends to be missing just where the value is 0, as the price of a day
    /// without sales is. Its gaps would then give the values away.
    pub fn reveals_zeros(&self, column: usize, origin: i64) -> bool {
        const LEAST_SHARE: f64 = 0.05;
        // The periods and the missing cells, where the value is not 0 and where it is.
        let mut counts = [[0.0; 2]; 2];
        for (&value, at) in self.before(origin).iter().zip(0..).filter(|(it, _)| !it.is_nan()) {
            let [periods, missing] = &mut counts[usize::from(value == 0.0)];
            *periods += 1.0;
            *missing += f64::from(cell(&self.known[column], at).is_nan());
        }
        let [[others, missing_in_others], [zeros, missing]] = counts;
        missing - zeros * missing_in_others / others.max(1.0) > LEAST_SHARE * (zeros + others)
    }

    /// As it stood at an earlier origin; `None` if it had no value then.
    pub fn until(&self, origin: i64) -> Option<Self> {
        let values = Some(self.before(origin).to_vec()).filter(|values| !values.is_empty())?;
        Some(Self {
            start: self.start,
            values,
            origin,
            known: self.known.clone(),
            has_ended: false,
        })
    }
}

fn cell(cells: &[f64], position: i64) -> f64 {
    usize::try_from(position).ok().and_then(|at| cells.get(at)).copied().unwrap_or(f64::NAN)
}

/// 0 for no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0_usize), |(s, n), x| (s + x, n + 1));
    sum / count.max(1) as f64
}

/// The last `count` values, or all if there are fewer.
pub fn tail(values: &[f64], count: usize) -> &[f64] {
    &values[values.len().saturating_sub(count)..]
}

/// The mean of |yₜ − yₜ₋ₗ| over the pairs without a gap.
pub fn mean_change(values: &[f64], lag: usize) -> f64 {
    let pairs = values.iter().zip(values.get(lag..).unwrap_or_default());
    mean(pairs.map(|(earlier, later)| (later - earlier).abs()).filter(|change| !change.is_nan()))
}

/// The denominator of MASE: seasonal naive's mean absolute error within the history.
pub fn naive_error(values: &[f64], season: usize) -> f64 {
    mean_change(values, if values.len() > season { season } else { 1 })
}

/// The value below which `share` of these lie. There must be at least one.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = ((values.len() as f64 * share) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}
