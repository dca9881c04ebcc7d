//! A decomposition into several seasons at once, such as the day and the week. Each is estimated
//! in turn from what the others leave, and the rest is forecast by exponential smoothing.

use std::f64::consts::TAU;

use super::{
    seasonal::{line, trend},
    series::mean,
    smoothing::{Error, ExponentialSmoothing, Season, Trend},
};
use crate::learn::{
    About, Task,
    parameters::{Allowed::*, parameters},
};

/// A season of more periods than this that is not whole, as a year of days is not, is taken to be
/// a smooth curve.
const LONGEST_ROUNDED: f64 = 60.0;
const HARMONICS: usize = 12;

parameters! {
    /// A positive series is decomposed in logarithms, so that its seasons grow with its level.
    pub struct MultiSeasonal {
        /// About how many of the nearest cycles a season is averaged over. By default each series
        /// and season gets the number that predicts a left-out cycle best.
        cycles: f64, allow AtLeast(1);
    }
}

/// The parts of a series' values, or of their logarithms.
pub struct Decomposition {
    pub is_logarithmic: bool,
    /// Each season's length, and its effects over the values and then the steps ahead.
    pub seasons: Vec<(f64, Vec<f64>)>,
    /// The values without the seasons.
    pub adjusted: Vec<f64>,
}

impl Decomposition {
    /// A moving average of the adjusted values over about a season, in the series' own units.
    pub fn trend(&self) -> Vec<f64> {
        let longest = self.seasons.last().map_or(5, |(length, _)| length.round() as usize);
        let smooth = trend(&self.adjusted, longest.min(self.adjusted.len() / 4).max(1));
        smooth
            .into_iter()
            .map(|value| if self.is_logarithmic { value.exp() } else { value })
            .collect()
    }
}

impl MultiSeasonal {
    pub const ABOUT: About = About {
        title: "Several seasons",
        summary: "Takes out the day, the week and the year, and smooths what is left.",
        tasks: &[Task::Forecast],
        ..About::USUAL
    };

    pub(super) fn forecast(&self, values: &[f64], seasons: &[f64], steps: usize) -> Vec<f64> {
        let parts = self.decompose(values, seasons, steps);
        let (error, season) = (Some(Error::Additive), Some(Season::None));
        // An undamped trend in logarithms would grow without bound.
        let trend = parts.is_logarithmic.then_some(Trend::Damped);
        let smoothing = ExponentialSmoothing { error, season, trend, ..Default::default() };
        let mut ahead = smoothing.forecast(&parts.adjusted, 1, steps);
        for (_, effects) in &parts.seasons {
            ahead.iter_mut().zip(&effects[values.len()..]).for_each(|(sum, effect)| *sum += effect);
        }
        if parts.is_logarithmic {
            ahead.iter_mut().for_each(|value| *value = value.exp());
        }
        ahead
    }

    pub fn decompose(&self, values: &[f64], lengths: &[f64], steps: usize) -> Decomposition {
        let count = values.len();
        // The logarithm of a value near 0 would outweigh all the others.
        let least = mean(values.iter().map(|value| value.abs())) / 30.0;
        let is_logarithmic = !lengths.is_empty() && values.iter().all(|&value| value > least);
        let mut adjusted =
            Vec::from_iter(values.iter().map(|&y| if is_logarithmic { y.ln() } else { y }));
        let is_curve = |length: f64| length > LONGEST_ROUNDED && length.fract() != 0.0;
        let is_seen = |&&length: &&f64| {
            count as f64 >= if is_curve(length) { 1.5 * length } else { 2.0 * length.round() }
        };
        let none = |&length: &f64| (length, vec![0.0; count + steps]);
        let mut seasons = Vec::from_iter(lengths.iter().filter(is_seen).map(none));
        for _ in 0..seasons.len().min(2) {
            for (length, effects) in &mut seasons {
                adjusted.iter_mut().zip(&*effects).for_each(|(value, effect)| *value += effect);
                *effects = match is_curve(*length) {
                    true => curve(&adjusted, *length, steps),
                    false => self.phases(&adjusted, length.round() as usize, steps),
                };
                adjusted.iter_mut().zip(&*effects).for_each(|(value, effect)| *value -= effect);
            }
        }
        Decomposition { is_logarithmic, seasons, adjusted }
    }

    /// Each phase's departures from the trend, averaged over the nearest cycles.
    fn phases(&self, values: &[f64], season: usize, steps: usize) -> Vec<f64> {
        let level = trend(values, season);
        let departures =
            Vec::from_iter(values.iter().zip(level).map(|(value, level)| value - level));
        let spans = self.cycles.map_or(vec![2.0, 4.0, 8.0, 16.0, 100.0], |cycles| vec![cycles]);
        let smooth = |span: f64| smooth_cycles(&departures, season, (span - 1.0) / (span + 1.0));
        let fits = spans.into_iter().map(smooth);
        let (_, mut effects) = fits.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        for ahead in 0..steps {
            effects.push(effects[values.len() + ahead - season]);
        }
        effects
    }
}

/// Weighs a cycle that is k away by `decay`ᵏ. Also gives the squared error with which the other
/// cycles predict each one, once their means are shrunk by the factor that makes it least.
fn smooth_cycles(values: &[f64], season: usize, decay: f64) -> (f64, Vec<f64>) {
    let count = values.len();
    // The weighted sums and the weights of the cycles before each value, and of those after it.
    let (mut before, mut after) = (vec![[0.0; 2]; count], vec![[0.0; 2]; count]);
    let further =
        |[sum, weight]: [f64; 2], value: f64| [decay * (sum + value), decay * (weight + 1.0)];
    for at in season..count {
        before[at] = further(before[at - season], values[at - season]);
        after[count - 1 - at] =
            further(after[count - 1 - at + season], values[count - 1 - at + season]);
    }
    let others = Vec::from_iter(before.iter().zip(&after).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]));
    let (mut cross, mut own) = (0.0, f64::MIN_POSITIVE);
    for (value, [sum, weight]) in values.iter().zip(&others) {
        let guess = sum / weight.max(f64::MIN_POSITIVE);
        (cross, own) = (cross + guess * value, own + guess * guess);
    }
    let factor = if decay == 0.0 { 1.0 } else { (cross / own).clamp(0.0, 1.0) };
    let effects =
        values.iter().zip(others).map(|(y, [sum, weight])| factor * (sum + y) / (weight + 1.0));
    (factor * (factor * own - 2.0 * cross), effects.collect())
}

/// A sum of harmonics. A wandering level has power at all frequencies, so each harmonic is kept
/// only by as much as it exceeds the power that is left half way to its neighbours.
fn curve(values: &[f64], length: f64, steps: usize) -> Vec<f64> {
    let count = values.len();
    let wave = |harmonic: f64| {
        let (sine, cosine) = (TAU * harmonic / length).sin_cos();
        let turn = move |&[c, s]: &[f64; 2]| Some([c * cosine - s * sine, s * cosine + c * sine]);
        std::iter::successors(Some([1.0, 0.0]), turn)
    };
    let amplitudes = |rest: &[f64], harmonic: f64| {
        let sums = rest.iter().zip(wave(harmonic));
        sums.fold([0.0; 2], |[a, b], (y, [c, s])| [a + y * c, b + y * s])
            .map(|sum| 2.0 * sum / count as f64)
    };
    let add = |sums: &mut [f64], harmonic: f64, [a, b]: [f64; 2]| {
        sums.iter_mut().zip(wave(harmonic)).for_each(|(sum, [c, s])| *sum += a * c + b * s);
    };
    // Over a part of a cycle the waves and the line are not orthogonal, so they are fitted in turns.
    let (mut rest, mut found) = (values.to_vec(), [[0.0; 2]; HARMONICS]);
    for _ in 0..3 {
        let [first, slope] = line(&rest);
        rest.iter_mut().zip(0..).for_each(|(value, at)| *value -= first + slope * f64::from(at));
        for (total, harmonic) in found.iter_mut().zip(1..) {
            let [a, b] = amplitudes(&rest, f64::from(harmonic));
            add(&mut rest, f64::from(harmonic), [-a, -b]);
            *total = [total[0] + a, total[1] + b];
        }
    }
    let power = |[a, b]: [f64; 2]| a * a + b * b;
    let between = Vec::from_iter((0..=HARMONICS).map(|k| power(amplitudes(&rest, k as f64 + 0.5))));
    let mut effects = vec![0.0; count + steps];
    for (at, &own) in found.iter().enumerate() {
        let noise = mean(between[at.saturating_sub(1)..between.len().min(at + 3)].iter().copied());
        let kept = (1.0 - 3.0 * noise / power(own).max(f64::MIN_POSITIVE)).max(0.0);
        add(&mut effects, at as f64 + 1.0, own.map(|amplitude| kept * amplitude));
    }
    effects
}
