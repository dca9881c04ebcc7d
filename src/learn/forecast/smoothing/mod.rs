//! Exponential smoothing, as the state-space models ETS(error, trend, season).

mod filter;
mod fit;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::{
    filter::Filter,
    fit::{Fitted, Form, Start},
};
use super::series::mean;
use crate::learn::{
    About, Task,
    parameters::{Allowed::*, parameters},
};

/// Akaike's weights would have a half here. They take one form to be true, which none is, and so
/// would trust small differences too much.
const TEMPER: f64 = 1.0 / 6.0;

parameters! {
    /// Each series gets every form that the parameters leave open, and their forecasts are averaged
    /// by how well each fits for its size.
    pub struct ExponentialSmoothing {
        /// Whether errors add to the forecast or multiply it. By default both are tried.
        error: Error;
        /// By default all are tried.
        trend: Trend;
        /// By default all are tried.
        season: Season;
        /// How far an error moves the level. By default it is fitted for each series.
        alpha: f64, label "Level α", allow PositiveUpTo(1.0);
        /// How far an error moves the trend. By default it is fitted.
        beta: f64, label "Trend β", allow Between(0, 1);
        /// How far an error moves the season. By default it is fitted.
        gamma: f64, label "Season γ", allow Between(0, 1);
        /// The share of a damped trend that is left after each period. By default it is fitted.
        phi: f64, label "Damping φ", allow PositiveUpTo(1.0);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Error {
    Additive,
    Multiplicative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    None,
    Additive,
    Damped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Season {
    None,
    Additive,
    Multiplicative,
}

/// The stated one of `all` if it is among them, and otherwise all.
fn choices<T: Copy + PartialEq>(stated: Option<T>, all: &[T]) -> Vec<T> {
    stated.filter(|one| all.contains(one)).map_or_else(|| all.to_vec(), |one| vec![one])
}

/// The values divided by their mean size, and that size.
fn normalised(values: &[f64]) -> (Vec<f64>, f64) {
    let size = mean(values.iter().map(|value| value.abs())).max(f64::MIN_POSITIVE);
    (values.iter().map(|value| value / size).collect(), size)
}

impl ExponentialSmoothing {
    pub const ABOUT: About = About {
        title: "Exponential smoothing",
        summary: "Follows each series' level, trend and season.",
        tasks: &[Task::Forecast],
        ..About::USUAL
    };

    pub(super) fn forecast(&self, values: &[f64], season: usize, steps: usize) -> Vec<f64> {
        let (scaled, size) = normalised(values);
        let fits = self.fit_forms(&scaled, season);
        let Some(best) = fits.iter().map(|fit| fit.aicc).reduce(f64::min) else {
            return vec![values[values.len() - 1]; steps];
        };
        let weights = Vec::from_iter(fits.iter().map(|fit| (TEMPER * (best - fit.aicc)).exp()));
        let (total, mut sums) = (weights.iter().sum::<f64>(), vec![0.0; steps]);
        for (fit, weight) in fits.iter().zip(weights).filter(|&(_, weight)| weight > 1e-12) {
            let pairs = sums.iter_mut().zip(fit.forecasts());
            pairs.for_each(|(sum, forecast)| *sum += forecast * size * weight / total);
        }
        sums
    }

    /// A stated form that a series is too short for, or that needs positive values, gives way.
    fn fit_forms(&self, values: &[f64], length: usize) -> Vec<Fitted> {
        let ways = 1 + usize::from(values.iter().all(|&value| value > 0.0));
        let has_season = length > 1 && values.len() >= 2 * length;
        let seasons = [Season::None, Season::Additive, Season::Multiplicative];
        let errors = choices(self.error, &[Error::Additive, Error::Multiplicative][..ways]);
        let trends = choices(self.trend, &[Trend::None, Trend::Additive, Trend::Damped]);
        let stated = [self.alpha, self.beta, self.gamma, self.phi];
        let (mut fits, mut filter) = (Vec::new(), Filter::default());
        for season in choices(self.season, &seasons[..if has_season { 1 + ways } else { 1 }]) {
            let start = Start::new(values, season, length);
            // Additive errors under a multiplicative season are unstable.
            let errors =
                &errors[if season == Season::Multiplicative { errors.len() - 1 } else { 0 }..];
            for (&error, &trend) in errors.iter().flat_map(|e| trends.iter().map(move |t| (e, t))) {
                let form =
                    Form { is_relative: error == Error::Multiplicative, trend, season, stated };
                if fits.is_empty() || form.size(length) + 1 < values.len() {
                    fits.extend(form.fit(values, &start, &mut filter));
                }
            }
        }
        fits
    }
}

/// Simple exponential smoothing's last level, and its α.
pub(super) fn smoothed_level(values: &[f64]) -> (f64, f64) {
    let (scaled, size) = normalised(values);
    let (trend, season) = (Trend::None, Season::None);
    let form = Form { is_relative: false, trend, season, stated: [None; 4] };
    let fitted = form.fit(&scaled, &Start::new(&scaled, season, 1), &mut Filter::default());
    fitted.map_or((values[values.len() - 1], 1.0), |fit| (fit.level * size, fit.alpha))
}
