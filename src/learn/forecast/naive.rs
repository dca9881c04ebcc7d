//! Seasonal naive, the baseline of every forecast.

use super::series::tail;
use crate::learn::{About, Task, parameters::parameters};

parameters! {
    /// Repeats the last season, or the last value of a series that is shorter than one.
    pub struct SeasonalNaive {}
}

impl SeasonalNaive {
    pub const ABOUT: About = About {
        title: "Seasonal naive",
        summary: "Repeats the last season. It is the baseline.",
        tasks: &[Task::Forecast],
        ..About::USUAL
    };

    pub(super) fn forecast(values: &[f64], season: usize, steps: usize) -> Vec<f64> {
        let last = tail(values, if values.len() < season { 1 } else { season });
        last.iter().copied().cycle().take(steps).collect()
    }
}
