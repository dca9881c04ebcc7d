//! From the values on one axis to pixels, and where its ticks go.

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

use super::canvas::Pixel;
use crate::plot::{
    figure::{Axis, Scale},
    number,
    spacing::{extent, padded},
};

const DAY: f64 = 86_400.0;

pub struct PlotArea<'a> {
    pub x: Ruler<'a>,
    pub y: Ruler<'a>,
}

impl PlotArea<'_> {
    pub fn place(&self, (x, y): (f64, f64)) -> Pixel {
        (self.x.place(x), self.y.place(y))
    }
}

pub struct Ruler<'a> {
    pub axis: &'a Axis,
    /// The values at the two ends; their logarithms on a log axis.
    ends: [f64; 2],
    pixels: [f64; 2],
}

impl<'a> Ruler<'a> {
    /// `values` are those that must be in view unless the axis states its range.
    pub fn new(axis: &'a Axis, values: impl IntoIterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let straighten = |value: f64| if axis.scale == Scale::Log { value.log10() } else { value };
        let ends = match (axis.scale, axis.range) {
            (Scale::Category, _) => [-0.5, axis.categories.len().max(1) as f64 - 0.5],
            (_, Some(range)) => padded(range.map(straighten), 0.0),
            (_, None) => {
                padded(extent(values.into_iter().map(straighten)).unwrap_or([0.0, 1.0]), 0.04)
            }
        };
        Self { axis, ends, pixels }
    }

    pub fn place(&self, value: f64) -> f64 {
        let value = if self.axis.scale == Scale::Log { value.max(0.0).log10() } else { value };
        // Halves, so that the difference of two huge values is finite.
        let [low, high] = self.ends.map(|end| end / 2.0);
        let share = ((value / 2.0 - low) / (high - low)).clamp(-1e3, 1e3);
        self.pixels[0] + share * (self.pixels[1] - self.pixels[0])
    }

    /// The pixels from one category to the next.
    pub fn lane(&self) -> f64 {
        (self.place(1.0) - self.place(0.0)).abs()
    }

    /// Values with their labels, at least about `gap` pixels apart.
    pub fn ticks(&self, gap: f64) -> Vec<(f64, String)> {
        let most = ((self.pixels[1] - self.pixels[0]).abs() / gap).max(2.5);
        let [low, high] = self.ends;
        match self.axis.scale {
            Scale::Linear => round_ticks(low, high, round_step(high / most - low / most)),
            Scale::Count => round_ticks(low, high, round_step((high - low) / most).max(1.0)),
            Scale::Log => log_ticks(low, high, most),
            Scale::Time => time_ticks(low, high, most).unwrap_or_default(),
            Scale::Category => {
                let names = self.axis.categories.iter().enumerate();
                let stride = (gap / self.lane()).ceil().max(1.0) as usize;
                names.step_by(stride).map(|(index, name)| (index as f64, name.clone())).collect()
            }
        }
    }
}

/// The nearest of 1, 2 and 5 times a power of ten, leaning to the larger.
fn round_step(step: f64) -> f64 {
    let power = 10f64.powf(step.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power * 1.25 >= step).unwrap_or(10.0) * power
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    let first = (low / step - 1e-9).ceil();
    let values = (0..64).map(move |index| (first + f64::from(index)) * step);
    values.take_while(move |value| value.is_finite() && *value <= high + step * 1e-9)
}

fn round_ticks(low: f64, high: f64, step: f64) -> Vec<(f64, String)> {
    let largest = multiples(low, high, step).map(f64::abs).fold(0.0, f64::max);
    multiples(low, high, step).map(|value| (value, number::tick(value, step, largest))).collect()
}

/// `low` and `high` are exponents.
fn log_ticks(low: f64, high: f64, most: f64) -> Vec<(f64, String)> {
    let per_decade = most / (high - low);
    if high - low < 0.8 {
        let (low, high) = (10f64.powf(low), 10f64.powf(high));
        return round_ticks(low, high, round_step((high - low) / most));
    }
    let factors: &[f64] = if per_decade >= 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let exponents = multiples(low.floor(), high, round_step(1.0 / per_decade).max(1.0));
    exponents
        .flat_map(|exponent| factors.iter().map(move |factor| factor * 10f64.powf(exponent)))
        .filter(|value| (low..=high).contains(&value.log10()))
        .map(|value| (value, number::tick(value, value, value)))
        .collect()
}

fn time_ticks(low: f64, high: f64, most: f64) -> Option<Vec<(f64, String)>> {
    let civil = |seconds: f64| {
        Some(TimeZone::UTC.to_datetime(Timestamp::from_second(seconds as i64).ok()?))
    };
    let wanted = (high - low) / most;
    let even_steps =
        [1.0, 10.0, 60.0, 600.0, 3600.0, 6.0 * 3600.0, DAY, 2.0 * DAY, 7.0 * DAY, 14.0 * DAY];
    if let Some(step) = even_steps.into_iter().find(|step| *step >= wanted) {
        let format = match step {
            ..60.0 => "%H:%M:%S",
            ..DAY => "%b %-d %H:%M",
            _ => "%Y-%m-%d",
        };
        let tick = |value| Some((value, civil(value)?.strftime(format).to_string()));
        return multiples(low, high, step).map(tick).collect();
    }
    let months = [1, 2, 3, 6].into_iter().find(|months| *months as f64 * 30.4 * DAY >= wanted);
    let years = round_step(wanted / (365.25 * DAY)).clamp(1.0, 5000.0) as i16;
    let format = if months.is_some() { "%b %Y" } else { "%Y" };
    let first = Date::new(civil(low)?.year() / years * years, 1, 1).ok()?;
    let ticks = first.series(months.unwrap_or(12 * i64::from(years)).months()).map_while(|date| {
        let seconds = TimeZone::UTC.to_timestamp(date.into()).ok()?.as_second() as f64;
        (seconds <= high).then(|| (seconds, date.strftime(format).to_string()))
    });
    Some(ticks.filter(|(seconds, _)| *seconds >= low).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, range: [f64; 2]) -> Vec<String> {
        let axis = Axis::new("", scale).within(range);
        let ticks = Ruler::new(&axis, [], [0.0, 500.0]).ticks(100.0);
        ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_fall_on_round_values() {
        assert_eq!(labels(Scale::Linear, [0.0, 1.0]), ["0", "0.2", "0.4", "0.6", "0.8", "1"]);
        assert_eq!(labels(Scale::Linear, [-3e4, 7e4]), ["−20k", "0", "20k", "40k", "60k"]);
        assert_eq!(labels(Scale::Count, [0.0, 2.0]), ["0", "1", "2"]);
        assert_eq!(labels(Scale::Log, [0.5, 2e3]), ["1", "10", "100", "1000"]);
        // From 2011-01-01 to 2012-12-31.
        let dates = labels(Scale::Time, [1_293_840_000.0, 1_356_912_000.0]);
        assert_eq!(dates, ["Jan 2011", "Jul 2011", "Jan 2012", "Jul 2012"]);
    }

    #[test]
    fn any_range_has_distinct_ticks() {
        for range in [[5.0, 5.0], [0.0, 0.0], [-1e308, 1e308], [1e-200, 3e-200], [1e9, 1e9 + 1.0]] {
            let labels = labels(Scale::Linear, range);
            assert!(
                labels.len() >= 2 && labels.windows(2).all(|pair| pair[0] != pair[1]),
                "{labels:?}"
            );
        }
    }
}
