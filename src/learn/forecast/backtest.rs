//! Rolling backtests: forecasts from earlier origins, beside what then happened.

use std::ops::Range;

use super::{SeasonalNaive, Series, Setup, history::History, series::naive_error};

/// One backtest of all series. Each is cut `offset` periods before its own origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub offset: usize,
    pub steps: usize,
}

impl Window {
    /// The periods that it forecasts, counted from the origin.
    pub(super) fn periods(self) -> Range<i64> {
        -(self.offset as i64)..self.steps as i64 - self.offset as i64
    }
}

/// The latest first. They follow each other without overlap where the series are long enough. Else
/// they draw together, and the later ones are cut short, so that each is fitted on half of the
/// history and on two seasons.
pub fn windows(lengths: &[usize], setup: &Setup) -> Vec<Window> {
    // Few series need more windows for the same evidence.
    const WANTED_FORECASTS: usize = 60;
    const WANTED_ERRORS: usize = 200;
    let (mut sorted, horizon, season) = (lengths.to_vec(), setup.horizon, setup.season());
    sorted.sort_unstable();
    // The length of the series that the middle value belongs to.
    let mut left = sorted.iter().sum::<usize>() / 2;
    let is_middle = |&length: &usize| left.checked_sub(length).map(|rest| left = rest).is_none();
    let Some(length) = sorted.into_iter().find(is_middle) else { return Vec::new() };
    let keeps_seasons = length >= 2 * season + (season / 4).max(3);
    let fitted = length.div_ceil(2).max(if keeps_seasons { 2 * season } else { 2 });
    let spare = length.saturating_sub(fitted);
    let count = (WANTED_FORECASTS / lengths.len()).max(season / horizon).clamp(3, 12);
    let count = count.max(WANTED_ERRORS / (lengths.len() * horizon)).min(40).min(spare);
    // The last twelve days say little of a long series of hours, so its windows are spread out.
    let horizons = length / 4 / horizon;
    if lengths.len() * count < WANTED_FORECASTS && horizons >= 2 * count {
        let count = (WANTED_FORECASTS / lengths.len()).clamp(count, 40).min(horizons);
        // A stride of whole weeks would test one weekday alone.
        let stride = horizons / count - usize::from((horizons / count).is_multiple_of(7));
        let window = |number| Window { offset: horizon * (1 + number * stride), steps: horizon };
        return (0..count).map(window).collect();
    }
    let furthest = spare.min(count * horizon);
    let window = |number: usize| {
        let offset = (number * furthest).div_ceil(count);
        Window { offset, steps: offset.min(horizon) }
    };
    (1..=count).map(window).collect()
}

/// One series' forecast from one origin.
#[derive(Clone, Debug, Default)]
pub struct Backtest {
    /// The first period that is forecast.
    pub origin: i64,
    /// The denominator of MASE, from the values before the origin.
    pub naive_error: f64,
    /// By step. A gap is NaN.
    pub actual: Vec<f64>,
    pub forecast: Vec<f64>,
    /// Seasonal naive's forecast.
    pub baseline: Vec<f64>,
    /// Half the width of the 90% interval; empty where that is not known.
    pub margins: Vec<f64>,
}

impl Backtest {
    /// With its actual values and the baseline; `None` if the series lacks a past or such values.
    pub fn new(series: &Series, origin: i64, steps: usize, setup: &Setup) -> Option<Self> {
        let actual = Vec::from_iter((origin..).take(steps).map(|period| series.value(period)));
        let plain = Series {
            start: series.start,
            values: series.before(origin).to_vec(),
            ..Series::default()
        };
        let history = History::new(
            &plain,
            origin,
            &Setup { known_levels: Vec::new(), ..setup.clone() },
            false,
        )?;
        let lag = (origin - history.end()) as usize;
        let baseline =
            SeasonalNaive::forecast(&history.values, setup.season(), lag + steps).split_off(lag);
        let naive_error = naive_error(&plain.values, setup.season());
        let has_values = actual.iter().any(|value| !value.is_nan());
        has_values.then_some(Self { origin, naive_error, actual, baseline, ..Self::default() })
    }
}

/// A backtest, with what choosing and calibrating need of it.
pub(super) struct Trial {
    pub backtest: Backtest,
    pub window: Window,
    /// Steps × methods.
    pub by_method: Vec<f64>,
    /// The periods between the last value and the origin.
    pub lag: usize,
    pub spread: f64,
    pub is_intermittent: bool,
}
