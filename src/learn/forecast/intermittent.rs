//! Demand that is 0 in many periods: its size and its frequency are smoothed apart.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::series::{mean, tail};
use crate::learn::{
    About, Task,
    parameters::{Allowed::*, parameters},
};

parameters! {
    /// The forecast is the mean demand in a period, and the same for every step.
    pub struct Intermittent {
        /// `tsb` fades when demand stops. `croston` does not, and `sba` is it without its bias.
        variant: Variant = Variant::Tsb;
        /// How far a period moves the size and the frequency. By default 0.1 for `croston` and
        /// `sba`, and fitted for each series for `tsb`.
        alpha: f64, label "Smoothing α", allow PositiveUpTo(1.0);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    Tsb,
    Croston,
    Sba,
}

/// The usual cut is a mean wait of 1.32 periods, which is about a quarter of zeros.
pub fn is_intermittent(values: &[f64]) -> bool {
    let recent = tail(values, 400).iter().filter(|value| !value.is_nan());
    mean(recent.map(|&value| f64::from(value == 0.0))) > 0.25
}

impl Intermittent {
    pub const ABOUT: About = About {
        title: "Intermittent demand",
        summary: "For series that are 0 in many periods.",
        tasks: &[Task::Forecast],
        ..About::USUAL
    };

    pub(super) fn forecast(&self, values: &[f64], steps: usize) -> Vec<f64> {
        let usual = self.alpha.unwrap_or(0.1);
        let rate = match (self.variant(), self.alpha) {
            (Variant::Croston, _) => croston(values, usual),
            (Variant::Sba, _) => croston(values, usual) * (1.0 - usual / 2.0),
            (Variant::Tsb, Some(alpha)) => tsb(values, alpha).1,
            (Variant::Tsb, None) => {
                let fits = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3].map(|alpha| tsb(values, alpha));
                fits.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, rate)| rate)
            }
        };
        vec![rate; steps]
    }
}

/// The smoothed size over the smoothed wait, both starting from the first demand's.
fn croston(values: &[f64], alpha: f64) -> f64 {
    let mut demands = values.iter().zip(1..).filter(|(size, _)| **size != 0.0);
    let Some((&(mut size), mut last)) = demands.next() else { return 0.0 };
    let mut wait = f64::from(last);
    for (demand, period) in demands {
        size += alpha * (demand - size);
        wait += alpha * (f64::from(period - last) - wait);
        last = period;
    }
    size / wait
}

/// Teunter, Syntetos and Babai's smoothed size times the smoothed chance of a demand, after the sum
/// of its squared errors. Both start from their means over the first half.
fn tsb(values: &[f64], alpha: f64) -> (f64, f64) {
    let opening = &values[..values.len().div_ceil(2)];
    let demands = || values.iter().copied().filter(|&value| value != 0.0);
    let mut size = mean(demands().take(demands().count().div_ceil(2)));
    let (mut chance, mut squares) = (mean(opening.iter().map(|&it| f64::from(it != 0.0))), 0.0);
    for &value in values {
        squares += (value - size * chance).powi(2);
        chance += alpha * (f64::from(value != 0.0) - chance);
        size += if value == 0.0 { 0.0 } else { alpha * (value - size) };
    }
    (squares, size * chance)
}
