//! The Theta method: simple exponential smoothing with half of the linear trend as its drift.

use super::{
    seasonal::{Indices, autocorrelations, line},
    smoothing::smoothed_level,
};
use crate::learn::{About, Task, parameters::parameters};

parameters! {
    /// A season is taken out first, if the autocorrelation at its length is significant.
    pub struct Theta {
        /// Always takes the season out, but only by as much as it stands out from the noise.
        shrink_season: bool = false, label "Shrink the season";
    }
}

impl Theta {
    pub const ABOUT: About = About {
        title: "Theta",
        summary: "Smooths the level and keeps half of the trend. Good for short series.",
        tasks: &[Task::Forecast],
        ..About::USUAL
    };

    pub(super) fn forecast(&self, values: &[f64], season: usize, steps: usize) -> Vec<f64> {
        let has_season = season > 1
            && values.len() >= 2 * season
            && (self.shrink_season() || is_seasonal(values, season));
        if !has_season {
            return with_drift(values).take(steps).collect();
        }
        let indices = Indices::of(values, season, values.iter().all(|&value| value > 0.0));
        let indices = if self.shrink_season() { indices.shrunk() } else { indices };
        let ahead = (values.len()..).zip(with_drift(&indices.remove(values))).take(steps);
        ahead.map(|(position, value)| indices.restore(position, value)).collect()
    }
}

/// Step h is level + slope / 2 × (h − 1 + (1 − (1 − α)ⁿ) / α).
fn with_drift(values: &[f64]) -> impl Iterator<Item = f64> + use<> {
    let ((level, alpha), [_, slope]) = (smoothed_level(values), line(values));
    let lag = (1.0 - (1.0 - alpha).powf(values.len() as f64)) / alpha;
    (0..).map(move |before| level + slope / 2.0 * (f64::from(before) + lag))
}

/// A two-sided test at 10%, with Bartlett's standard error.
fn is_seasonal(values: &[f64], season: usize) -> bool {
    let correlations = autocorrelations(values, season);
    let shorter: f64 = correlations[..season - 1].iter().map(|r| r * r).sum();
    correlations[season - 1].abs() > 1.645 * ((1.0 + 2.0 * shorter) / values.len() as f64).sqrt()
}
