//! Intervals from the backtests' errors.
//!
//! An error's size is taken to be its series' spread, times a factor of that series, times a power
//! of the step, times a ratio that all series draw alike. The ratios' quantiles give the widths.

use super::{
    backtest::Trial,
    series::{mean, quantile},
};
use crate::learn::student_quantile;

/// Knot k is at the level 1 − e^(−k × `KNOT_DISTANCE`), so the last is near 99.9%.
const KNOTS: usize = 71;
const KNOT_DISTANCE: f64 = 0.1;
/// What is assumed before any backtest, and as how many backtests each assumption counts.
const USUAL_EXPONENT: (f64, f64) = (0.35, 4.0);
const USUAL_FACTOR: (f64, f64) = (1.0, 2.0);
const LEAST_EXPONENT: f64 = 0.05;

#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    pub exponent: f64,
    /// The steps that were backtested. Beyond them, errors grow at least as a random walk's.
    pub reach: usize,
    /// The ratio at each knot.
    pub ratios: Vec<f64>,
    /// The mean ratio, against which a series' factor is measured.
    pub usual: f64,
}

/// The steps since the last value, from 0, with the errors' sizes in units of the spread.
fn sizes(trial: &Trial) -> impl Iterator<Item = (usize, f64)> {
    let pairs = trial.backtest.forecast.iter().zip(&trial.backtest.actual);
    let sizes = pairs.map(|(forecast, actual)| (forecast - actual).abs() / trial.spread);
    (trial.lag..).zip(sizes).filter(|(_, size)| size.is_finite())
}

impl Calibration {
    /// `trials` are by series.
    pub(super) fn fit(trials: &[&[Trial]]) -> Self {
        let all = || trials.iter().copied().flatten();
        let reach = all().map(|trial| trial.window.steps).max().unwrap_or(1);
        let mut found = Vec::from_iter(all().flat_map(sizes).map(|(_, size)| size));
        if found.is_empty() {
            let ratios = (0..KNOTS).map(|knot| knot as f64 * KNOT_DISTANCE).collect();
            return Self { exponent: USUAL_EXPONENT.0, reach, ratios, usual: 1.0 };
        }
        let limit = quantile(&mut found, 0.98);
        let mut own =
            Self { exponent: exponent(all(), reach, limit), reach, ratios: Vec::new(), usual: 1.0 };
        own.usual =
            mean(all().flat_map(sizes).map(|(step, size)| size.min(limit) / own.growth(step)));
        found.clear();
        for of_series in trials {
            for (trial, factor) in of_series.iter().zip(own.factors_without_each(of_series)) {
                found.extend(sizes(trial).map(|(step, size)| size / (factor * own.growth(step))));
            }
        }
        found.sort_unstable_by(f64::total_cmp);
        let periods =
            |own: &&[Trial]| own.iter().map(|trial| trial.window.offset).max().unwrap_or(0);
        let independent = trials.iter().map(periods).sum::<usize>() as f64 / (reach as f64).sqrt();
        own.ratios = knots(&found, independent.max(2.0));
        own
    }

    fn growth(&self, step: usize) -> f64 {
        let (ahead, reach) = ((step + 1) as f64, self.reach as f64);
        ahead.min(reach).powf(self.exponent) * (ahead / reach).max(1.0).powf(self.exponent.max(0.5))
    }

    /// How a trial's errors compare with the usual, if it has any.
    fn relative_size(&self, trial: &Trial) -> Option<f64> {
        let ratios = || sizes(trial).map(|(step, size)| size / self.growth(step));
        (ratios().next().is_some() && self.usual > 0.0)
            .then(|| (mean(ratios()) / self.usual).min(6.0))
    }

    /// A series' factor.
    pub(super) fn factor(&self, trials: &[Trial]) -> f64 {
        shrunk(trials.iter().filter_map(|trial| self.relative_size(trial)))
    }

    /// For each trial, the factor that the series' other trials give.
    pub(super) fn factors_without_each(&self, trials: &[Trial]) -> Vec<f64> {
        let relative = Vec::from_iter(trials.iter().map(|trial| self.relative_size(trial)));
        let without =
            |at: usize| relative[..at].iter().chain(&relative[at + 1..]).flatten().copied();
        (0..trials.len()).map(|at| shrunk(without(at))).collect()
    }

    /// Half an interval's width, in units of a series' spread and factor.
    pub fn margin(&self, level: f64, step: usize) -> f64 {
        let place = -(1.0 - level).ln() / KNOT_DISTANCE;
        let knot = (place as usize).min(KNOTS - 2);
        let (low, high) = (self.ratios[knot], self.ratios[knot + 1]);
        (low + (place - knot as f64) * (high - low)) * self.growth(step)
    }

    pub(super) fn is_valid(&self) -> bool {
        (0.0..=2.0).contains(&self.exponent)
            && self.reach > 0
            && self.ratios.len() == KNOTS
            && self.ratios.is_sorted()
            && self.ratios.iter().all(|ratio| (0.0..1e100).contains(ratio))
    }
}

fn shrunk(sizes: impl Iterator<Item = f64>) -> f64 {
    let (usual, weight) = USUAL_FACTOR;
    let (sum, count) =
        sizes.fold((usual * weight, weight), |(sum, count), size| (sum + size, count + 1.0));
    sum / count
}

/// The slope of the mean size against the step, both in logarithms.
fn exponent<'a>(trials: impl Iterator<Item = &'a Trial>, reach: usize, limit: f64) -> f64 {
    let mut by_step = vec![[0.0; 2]; reach];
    for (step, size) in trials.flat_map(sizes).filter(|&(step, _)| step < reach) {
        by_step[step] = [by_step[step][0] + size.min(limit), by_step[step][1] + 1.0];
    }
    let seen = by_step.iter().zip(1..).filter(|([sum, _], _)| *sum > 0.0);
    let points = Vec::from_iter(
        seen.map(|(&[sum, count], ahead)| [f64::from(ahead).ln(), (sum / count).ln(), count]),
    );
    let total: f64 = points.iter().map(|[_, _, count]| count).sum();
    let centre = points.iter().map(|[x, _, count]| x * count).sum::<f64>() / total;
    let [moment, spread] =
        [1, 0].map(|of| points.iter().map(|it| it[2] * (it[0] - centre) * it[of]).sum::<f64>());
    let (usual, weight) = USUAL_EXPONENT;
    if points.len() < 2 {
        return usual;
    }
    let evidence = total / points.len() as f64;
    ((moment / spread * evidence + usual * weight) / (evidence + weight))
        .clamp(LEAST_EXPONENT, 1.25)
}

/// The quantiles of `sorted`, widened as Student's t is for so few independent errors. Where they
/// run out, the tail is continued between a normal and an exponential one.
fn knots(sorted: &[f64], independent: f64) -> Vec<f64> {
    let (count, mut highest) = (sorted.len() as f64, 0.0_f64);
    let last_seen = (count + 1.0).ln().min(independent.ln() + 1.0);
    let ratio = |knot: usize| {
        let place = knot as f64 * KNOT_DISTANCE;
        let level = 1.0 - (-place.min(last_seen)).exp();
        let seen = sorted[((level * count) as usize).min(sorted.len() - 1)];
        let [few, many] = [independent.min(1000.0), 1000.0]
            .map(|freedom| student_quantile(freedom, level.max(0.5)));
        highest =
            highest.max(seen * few / many * (place / last_seen).max(1.0).powf(0.75)).min(1e99);
        highest
    };
    (0..KNOTS).map(ratio).collect()
}
