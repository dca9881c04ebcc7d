//! The methods that a model combines.

use serde::{Deserialize, Serialize};

use super::{
    ExponentialSmoothing, Intermittent, MultiSeasonal, SeasonalNaive, Series, Setup, Theta,
    history::History, intermittent::is_intermittent, series::tail,
};
use crate::{
    learn::{Algorithm, Parameters, linear::Linear, trees::Boosting},
    problem::Result,
};

/// A method that fits one series looks back on this many periods, or on these many of its longest season.
const LEAST_PERIODS: usize = 1000;
const LEAST_CYCLES: f64 = 8.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "algorithm", content = "params", rename_all = "snake_case")]
pub enum Method {
    SeasonalNaive(SeasonalNaive),
    ExponentialSmoothing(ExponentialSmoothing),
    Theta(Theta),
    MultiSeasonal(MultiSeasonal),
    Intermittent(Intermittent),
    Linear(Linear),
    Boosting(Boosting),
}

impl Method {
    /// Those that `auto` combines.
    pub fn suited_to(series: &[Series], setup: &Setup) -> Vec<Self> {
        const LEAST_POOLED_VALUES: usize = 100;
        let mut methods = vec![
            Self::SeasonalNaive(SeasonalNaive {}),
            Self::ExponentialSmoothing(ExponentialSmoothing::default()),
            Self::Theta(Theta { shrink_season: Some(true) }),
        ];
        if !setup.seasons.is_empty() {
            methods.push(Self::MultiSeasonal(MultiSeasonal::default()));
        }
        if series.iter().any(|one| is_intermittent(&one.values)) {
            methods.push(Self::Intermittent(Intermittent::default()));
        }
        if series.iter().map(|one| one.values.len()).sum::<usize>() >= LEAST_POOLED_VALUES {
            methods.extend([Self::Linear(Linear::default()), Self::Boosting(Boosting::default())]);
        }
        methods
    }

    /// Refuses parameters that no data could make valid.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::SeasonalNaive(params) => params.check_ranges(),
            Self::ExponentialSmoothing(params) => params.check_ranges(),
            Self::Theta(params) => params.check_ranges(),
            Self::MultiSeasonal(params) => params.check_ranges(),
            Self::Intermittent(params) => params.check_ranges(),
            Self::Linear(params) => params.check(),
            Self::Boosting(params) => params.check(),
        }
    }

    /// How much it counts in a combination before any backtest is seen.
    pub(super) fn prior(&self, is_intermittent: bool) -> f64 {
        match self {
            Self::SeasonalNaive(_) => 0.3,
            Self::Intermittent(_) if is_intermittent => 2.0,
            Self::Intermittent(_) => 0.1,
            // It is two models in one, and the only one that reads everything.
            Self::Boosting(_) => 2.0,
            _ => 1.0,
        }
    }

    /// Whether it learns from all series at once.
    pub fn is_pooled(&self) -> bool {
        matches!(self, Self::Linear(_) | Self::Boosting(_))
    }

    /// The first `steps` forecasts of a method that fits each series by itself, without the effects
    /// of known columns.
    pub(super) fn forecast(&self, history: &History<'_>, setup: &Setup, steps: usize) -> Vec<f64> {
        let season = setup.season();
        let latest = |length: f64| {
            tail(&history.values, LEAST_PERIODS.max((LEAST_CYCLES * length) as usize))
        };
        let values = latest(season as f64);
        let forecasts = match self {
            Self::SeasonalNaive(_) => SeasonalNaive::forecast(values, season, steps),
            Self::ExponentialSmoothing(params) => params.forecast(values, season, steps),
            Self::Theta(params) => params.forecast(values, season, steps),
            Self::MultiSeasonal(params) => params.forecast(
                latest(setup.seasons.last().copied().unwrap_or(1.0)),
                &setup.seasons,
                steps,
            ),
            Self::Intermittent(params) => params.forecast(values, steps),
            Self::Linear(_) | Self::Boosting(_) => unreachable!("it is pooled"),
        };
        match forecasts.iter().all(|forecast| forecast.is_finite()) {
            true => forecasts,
            false => SeasonalNaive::forecast(values, season, steps),
        }
    }

    /// Its part of what the pooled models give.
    pub(super) fn of_pooled(&self, [linear, boosted]: [f64; 2]) -> f64 {
        if matches!(self, Self::Linear(_)) { linear } else { boosted }
    }
}
