//! How much each method counts. The weights that would have done best in the backtests are drawn
//! towards ones that follow the methods' own errors, since best weights seldom stay best.

use std::ops::Range;

use super::{Method, backtest::Trial};

/// Errors are in units of MASE, and a larger one counts as this.
const LIMIT: f64 = 30.0;
const MOST_ERRORS: usize = 20_000;
/// A method with less weight is not worth its time.
const LEAST_WEIGHT: f64 = 0.01;

/// The weights of all smooth series, or of all intermittent ones.
pub(super) struct Weights {
    pub shared: Vec<f64>,
    /// Each method's mean loss.
    losses: Vec<f64>,
    /// The mean of intermittent demand is wanted and its median is not, so its errors are squared.
    squares: bool,
    left_out: Range<i64>,
}

/// The methods' errors at each step of these trials, but for the periods that are left out.
fn errors<'a>(
    trials: &'a [Trial],
    left_out: &'a Range<i64>,
) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    trials.iter().filter(|trial| trial.backtest.naive_error > 0.0).flat_map(move |trial| {
        let (actual, unit) = (&trial.backtest.actual, trial.backtest.naive_error);
        let rows = trial.by_method.chunks_exact(trial.by_method.len() / actual.len());
        let steps = trial.window.periods().zip(actual.iter().zip(rows));
        let counted =
            steps.filter(|(period, (actual, _))| !actual.is_nan() && !left_out.contains(period));
        counted.map(move |(_, (actual, row))| {
            row.iter().map(move |it| ((it - actual) / unit).clamp(-LIMIT, LIMIT))
        })
    })
}

/// Each method's mean absolute error or root mean square error, and the number of errors.
fn losses(
    rows: impl Iterator<Item = impl Iterator<Item = f64>>,
    methods: usize,
    squares: bool,
) -> (Vec<f64>, f64) {
    let (mut sums, mut count) = (vec![0.0; methods], 0.0_f64);
    for row in rows {
        sums.iter_mut()
            .zip(row)
            .for_each(|(sum, error)| *sum += if squares { error * error } else { error.abs() });
        count += 1.0;
    }
    let means = sums.into_iter().map(|sum| sum / count.max(1.0));
    (means.map(|mean| 1e-9 + if squares { mean.sqrt() } else { mean }).collect(), count)
}

fn normalised(mut weights: Vec<f64>, least: f64) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().filter(|weight| **weight < least * total).for_each(|weight| *weight = 0.0);
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

impl Weights {
    /// From the series of one kind. No error in the periods `left_out` has a say.
    pub fn fit(
        methods: &[Method],
        trials: &[Vec<Trial>],
        is_intermittent: bool,
        left_out: Range<i64>,
    ) -> Self {
        let is_alike =
            |own: &&Vec<Trial>| own.first().is_some_and(|it| it.is_intermittent == is_intermittent);
        let alike = Vec::from_iter(trials.iter().filter(is_alike));
        let all: usize = alike.iter().copied().flatten().map(|trial| trial.window.steps).sum();
        let sampled = || {
            alike
                .iter()
                .step_by(all.div_ceil(MOST_ERRORS).max(1))
                .flat_map(|own| errors(own, &left_out))
        };
        let (losses, count) = losses(sampled(), methods.len(), is_intermittent);
        let rows = Vec::from_iter(sampled().flatten());
        // The errors of one forecast go together, so they count as fewer.
        let longest =
            alike.iter().copied().flatten().map(|trial| trial.window.steps).max().unwrap_or(1);
        let evidence = count / (longest as f64).sqrt();
        let (best, power) = (
            losses.iter().copied().fold(f64::INFINITY, f64::min),
            4.0 * evidence / (evidence + 5.0),
        );
        let prior = methods
            .iter()
            .zip(&losses)
            .map(|(method, loss)| method.prior(is_intermittent) * (best / loss).powf(power));
        let prior = normalised(prior.map(|weight| weight.max(1e-12)).collect(), 0.0);
        let shared = minimise(&rows, &prior, 0.06 + 4.0 / evidence.max(1.0), is_intermittent);
        Self {
            shared: normalised(shared, LEAST_WEIGHT),
            losses,
            squares: is_intermittent,
            left_out,
        }
    }

    /// A method counts for more in a series where it did better than it does elsewhere.
    pub fn of_series(&self, trials: &[Trial]) -> Vec<f64> {
        let (own, count) = losses(errors(trials, &self.left_out), self.shared.len(), self.squares);
        let power = 2.0 * count / (count + 20.0);
        let ratios = self.losses.iter().zip(own).map(|(usual, own)| (usual / own).powf(power));
        normalised(
            self.shared.iter().zip(ratios).map(|(weight, ratio)| weight * ratio).collect(),
            LEAST_WEIGHT,
        )
    }
}

/// Minimises the combined loss, relative to the prior's, plus `pull` times the Kullback–Leibler
/// divergence from the prior, by exponentiated gradient steps.
fn minimise(errors: &[f64], prior: &[f64], pull: f64, squares: bool) -> Vec<f64> {
    let (mut weights, mut unit) = (prior.to_vec(), None);
    for _ in 0..40 {
        let (mut gradient, mut loss) = (vec![0.0; prior.len()], f64::MIN_POSITIVE);
        for row in errors.chunks_exact(prior.len()) {
            let error: f64 = row.iter().zip(&weights).map(|(error, weight)| error * weight).sum();
            let slope = if squares || error == 0.0 { error } else { error.signum() };
            gradient.iter_mut().zip(row).for_each(|(sum, own)| *sum += slope * own);
            loss += slope * error;
        }
        let unit = *unit.get_or_insert(loss);
        for ((weight, slope), prior) in weights.iter_mut().zip(gradient).zip(prior) {
            let step = ((slope - loss) / unit + pull * (*weight / prior).ln()) / (1.0 + pull);
            *weight *= (-step.clamp(-1.0, 1.0)).exp();
        }
        weights = normalised(weights, 0.0);
    }
    weights
}
