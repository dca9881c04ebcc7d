//! Conformal prediction intervals: prediction ± quantile × the typical error at that prediction.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::learn::Packed;

const MOST_BINS: usize = 10;
const LEAST_ROWS_PER_BIN: usize = 150;
const MOST_RATIOS: usize = 999;

#[derive(Clone, Debug, PartialEq)]
pub struct Conformal {
    /// (prediction, mean absolute error near it), by ascending prediction.
    pub(super) knots: Vec<[f64; 2]>,
    /// Held-out errors over the typical error, ascending. Of n, the i-th covers i / (n + 1).
    pub(super) ratios: Packed<f32>,
}

impl Conformal {
    /// From rows that the fits which predicted them had not seen.
    pub fn fit(actual: &[f64], predicted: &[f64]) -> Option<Self> {
        let mut rows: Vec<[f64; 2]> =
            actual.iter().zip(predicted).map(|(y, &p)| [p, (y - p).abs()]).collect();
        rows.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        let mean = |rows: &[[f64; 2]], at: usize| {
            rows.iter().map(|row| row[at] / rows.len() as f64).sum::<f64>()
        };
        // Without a floor, a stretch with no errors would make other ratios boundless.
        let least = (mean(&rows, 1) / 100.0).max(f64::MIN_POSITIVE);
        let bins = (rows.len() / LEAST_ROWS_PER_BIN).clamp(1, MOST_BINS);
        let knot = |bin: &[[f64; 2]]| [bin[bin.len() / 2][0], mean(bin, 1).max(least)];
        let knots = rows.chunks(rows.len().div_ceil(bins).max(1)).map(knot).collect();
        let mut fitted = Self { knots, ratios: Packed::default() };
        let mut ratios: Vec<f32> =
            rows.iter().map(|&[p, error]| (error / fitted.typical_error(p)) as f32).collect();
        ratios.sort_unstable_by(f32::total_cmp);
        let (all, kept) = (ratios.len(), ratios.len().min(MOST_RATIOS));
        fitted.ratios =
            (1..=kept).map(|i| ratios[(i * (all + 1)).div_ceil(kept + 1) - 1]).collect();
        fitted.is_valid().then_some(fitted)
    }

    pub(super) fn is_valid(&self) -> bool {
        let is_size = |ratio: &f32| ratio.is_finite() && *ratio >= 0.0;
        !self.knots.is_empty()
            && !self.ratios.is_empty()
            && self.ratios.iter().all(is_size)
            && self.ratios.is_sorted()
            && self.knots.is_sorted_by_key(|knot| knot[0])
            && self
                .knots
                .iter()
                .all(|[at, error]| at.is_finite() && error.is_finite() && *error >= 0.0)
    }

    /// Gives the interval around any prediction.
    pub(super) fn at_level(&self, level: f64) -> impl Fn(f64) -> [f64; 2] {
        let count = self.ratios.len();
        let rank = (level * (count + 1) as f64).ceil() as usize;
        let mut ratio = f64::from(self.ratios[rank.clamp(1, count) - 1]);
        if rank > count {
            // Too few rows to have seen this tail: stretch the largest as a normal tail would.
            let z = |level: f64| -Normal::standard().inverse_cdf((1.0 - level) / 2.0);
            ratio *= z(level) / z(count as f64 / (count + 1) as f64);
        }
        move |prediction| {
            let reach = ratio * self.typical_error(prediction);
            [prediction - reach, prediction + reach]
        }
    }

    fn typical_error(&self, prediction: f64) -> f64 {
        let after = self.knots.partition_point(|knot| knot[0] <= prediction);
        let [[x0, y0], [x1, y1]] =
            [after.saturating_sub(1), after.min(self.knots.len() - 1)].map(|at| self.knots[at]);
        if x1 > x0 { y0 + (y1 - y0) * ((prediction - x0) / (x1 - x0)) } else { y0 }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::compute::Context;

    #[test]
    fn covers_small_and_large_predictions_alike() {
        let mut rng = Context::new(1).rng(0);
        let mut draw =
            |predicted: f64| predicted * (1.0 + 0.1 * rng.sample::<f64, _>(StandardNormal));
        let predicted: Vec<f64> = (0..20_000).map(|row| 1.0 + f64::from(row) / 200.0).collect();
        let actual: Vec<f64> = predicted.iter().map(|&p| draw(p)).collect();
        let conformal = Conformal::fit(&actual, &predicted).unwrap();
        for prediction in [10.0, 50.0, 90.0] {
            // The normal distribution's 95th percentile is 1.645.
            let [low, high] = conformal.at_level(0.9)(prediction);
            assert!(
                ((high - low) / (2.0 * 0.1645 * prediction) - 1.0).abs() < 0.06,
                "{prediction}"
            );
        }
    }

    #[test]
    fn takes_the_conformal_rank_on_few_rows_and_widens_beyond_it() {
        let errors: Vec<f64> = (1..=9).map(f64::from).collect();
        let conformal = Conformal::fit(&errors, &[0.0; 9]).unwrap();
        assert!((conformal.at_level(0.8)(0.0)[1] - 8.0).abs() < 1e-5);
        assert!(conformal.at_level(0.99)(0.0)[1] > 12.0);
        assert_eq!(Conformal::fit(&[], &[]), None);
    }
}
