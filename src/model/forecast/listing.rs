//! The next periods of some series.

use rayon::prelude::*;

use super::{FittedSeries, Forecaster, Forecasting, groups::identity};
use crate::{
    compute::Context,
    learn::forecast::MOST_STEPS,
    problem::{Code, Problem, Result, Warning, require},
    prose::list,
};

const MOST_FORECASTS: usize = 20_000_000;
/// About how many forecasts are made before they are handed on.
const BATCH: usize = 50_000;

pub struct ForecastPoint {
    pub period: i64,
    pub prediction: f64,
    pub interval: Option<[f64; 2]>,
}

pub struct Listing<'a> {
    model: Forecasting<'a>,
    pub series: Vec<&'a FittedSeries>,
    horizon: usize,
    pub level: Option<f64>,
    pub warnings: Vec<Warning>,
}

pub(super) fn beyond_horizon(horizon: usize) -> Warning {
    let message = format!(
        "The model was trained for {horizon} periods ahead. Later forecasts were not backtested, \
         and their intervals are only extrapolated. Train with a longer `horizon` to test them."
    );
    Warning::new("beyond_horizon", message)
}

/// JSON has no infinity, and a reply never holds a wrong number in its place.
pub(super) fn finite(value: f64) -> Result<f64> {
    let detail = "A forecast is too large to compute.";
    if value.is_finite() { Ok(value) } else { Err(Problem::new(Code::InvalidValue, detail)) }
}

impl Forecaster {
    pub fn interval(
        &self,
        one: &FittedSeries,
        (period, forecast): (i64, f64),
        level: f64,
    ) -> Result<[f64; 2]> {
        let margin = self.combination.margin(&one.series, &one.fit, period, level);
        Ok([finite(one.fit.floor(forecast - margin))?, finite(forecast + margin)?])
    }

    /// A known cell that the series lacks is taken to be as it usually is.
    pub fn next_periods(
        &self,
        one: &FittedSeries,
        horizon: usize,
        level: Option<f64>,
    ) -> Result<Vec<ForecastPoint>> {
        let point = |(period, forecast)| {
            let interval =
                level.map(|level| self.interval(one, (period, forecast), level)).transpose()?;
            Ok(ForecastPoint { period, prediction: finite(forecast)?, interval })
        };
        (one.series.origin..)
            .zip(self.combination.forecast_next(&one.series, &one.fit, horizon))
            .map(point)
            .collect()
    }
}

impl<'a> Forecasting<'a> {
    /// Those of `all` whose first values are `picked`. A series that has ended must be picked in full.
    pub fn pick(self, all: &'a [FittedSeries], picked: &[String]) -> Result<Vec<&'a FittedSeries>> {
        let (columns, wanted) = (self.names.series_columns(), identity(picked));
        let is_picked = |one: &&FittedSeries| {
            (!one.series.has_ended || picked.len() == columns.len())
                && one.key.get(..picked.len()).is_some_and(|first| identity(first) == wanted)
        };
        let found = Vec::from_iter(all.iter().filter(is_picked));
        if !found.is_empty() {
            return Ok(found);
        }
        let detail = match list(&Vec::from_iter(columns.iter().map(|it| format!("`{}`", it.name))))
        {
            names if names.is_empty() => {
                "The model has one series, so it takes no `series`.".to_owned()
            }
            names => format!(
                "There is no series `{}`. Give a `series` for each of {names}, in order.",
                picked.join(" / ")
            ),
        };
        Err(Problem::new(Code::InvalidField, detail).in_field("series"))
    }

    /// Without a `horizon`, it is the model's, or as far as the known columns are given.
    pub fn listing(
        self,
        series: Vec<&'a FittedSeries>,
        horizon: Option<usize>,
        level: Option<f64>,
    ) -> Result<Listing<'a>> {
        let (own, trained) = (self.own, self.own.combination.setup.horizon);
        let most = MOST_STEPS.min(MOST_FORECASTS / series.len().max(1));
        require("horizon", horizon, &format!("from 1 to {most}"), |steps| {
            (1..=most).contains(&steps)
        })?;
        let mut steps = horizon.unwrap_or(trained);
        for one in series.iter().filter(|_| !own.rules.levels.is_empty()) {
            let lacks = |step: usize| {
                let period = one.series.origin + step as i64;
                let column = one.series.known_at(period).position(f64::is_nan)?;
                self.names.occurs(period).then_some((step, column))
            };
            let Some((step, column)) = (0..steps).find_map(lacks) else { continue };
            if horizon.is_some() || step == 0 {
                let name = &self.names.known_columns()[column].name;
                let detail = format!(
                    "The forecast{} needs `{name}` for {}. Send the coming periods' rows, with \
                     `{}` empty, to `POST …/forecast`, or have them in the dataset.",
                    self.names.of_series(&one.key),
                    self.names.period(one.series.origin + step as i64),
                    own.target,
                );
                return Err(Problem::new(Code::UnsuitableData, detail).in_column(name));
            }
            steps = step;
        }
        let mut warnings = Vec::from_iter((steps > trained).then(|| beyond_horizon(trained)));
        if horizon.is_none() && steps < trained {
            let message = format!(
                "The known columns are given for only {steps} of the model's {trained} periods."
            );
            warnings.push(Warning::new("short_horizon", message));
        }
        Ok(Listing { model: self, series, horizon: steps, level, warnings })
    }
}

impl Listing<'_> {
    pub fn rows(&self) -> usize {
        self.series.len() * self.horizon
    }

    /// Hands on each series with its forecasts, a batch at a time and in order.
    pub fn for_each_batch(
        &self,
        context: &Context,
        mut take: impl FnMut(&[(&FittedSeries, Vec<ForecastPoint>)]) -> Result<()>,
    ) -> Result<()> {
        self.series.chunks(BATCH.div_ceil(self.horizon)).try_for_each(|batch| {
            let found = batch.par_iter().map(|&one| {
                context.check()?;
                let mut points = self.model.own.next_periods(one, self.horizon, self.level)?;
                points.retain(|point| self.model.names.occurs(point.period));
                Ok((one, points))
            });
            take(&found.collect::<Result<Vec<_>>>()?)
        })
    }
}
