//! The accuracy of forecasts.

use super::Backtest;

/// Sums over the errors of one series, or of several.
#[derive(Clone, Copy, Debug, Default)]
pub struct Errors {
    count: usize,
    weight: f64,
    absolute: f64,
    squared: f64,
    signed: f64,
    actual: f64,
    /// The sum of the scaled errors, and its weight.
    scaled: [f64; 2],
    /// The errors within the 90% interval, and those that have one.
    covered: [f64; 2],
}

/// A figure that is undefined is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    pub count: usize,
    /// The mean over series of their mean absolute scaled error.
    pub mase: f64,
    /// The sum of the absolute errors over that of the absolute values.
    pub wape: f64,
    /// The same with the errors' signs.
    pub bias: f64,
    pub mae: f64,
    pub rmse: f64,
    pub coverage: f64,
}

impl Errors {
    /// Of one series. `forecast` gives what is scored at a step. Each step weighs the same, however
    /// many backtests reach it.
    pub fn of_series(
        backtests: &[Backtest],
        forecast: impl Fn(usize, usize) -> f64,
        only: Option<usize>,
    ) -> Self {
        let mut sums = Self::default();
        let longest = backtests.iter().map(|backtest| backtest.actual.len()).max().unwrap_or(0);
        for step in only.map_or(0..longest, |step| step..step + 1) {
            let has_value =
                |(_, it): &(usize, &Backtest)| it.actual.get(step).is_some_and(|y| !y.is_nan());
            let reaching = || backtests.iter().enumerate().filter(has_value);
            let weight = 1.0 / reaching().count() as f64;
            for (number, backtest) in reaching() {
                let error = forecast(number, step) - backtest.actual[step];
                let unit = Some(backtest.naive_error).filter(|&unit| unit > 0.0);
                let is_covered =
                    backtest.margins.get(step).map(|margin| f64::from(error.abs() <= *margin));
                let weighted =
                    |value: Option<f64>| value.map_or([0.0; 2], |value| [weight * value, weight]);
                sums.add(Self {
                    count: 1,
                    weight,
                    absolute: weight * error.abs(),
                    squared: weight * error * error,
                    signed: weight * error,
                    actual: weight * backtest.actual[step].abs(),
                    scaled: weighted(unit.map(|unit| error.abs() / unit)),
                    covered: weighted(is_covered),
                });
            }
        }
        if sums.scaled[1] > 0.0 {
            sums.scaled = [sums.scaled[0] / sums.scaled[1], 1.0];
        }
        sums
    }

    /// The errors of the forecasts and of the baseline, at one step or at all.
    pub fn beside_baseline(backtests: &[Backtest], only: Option<usize>) -> [Self; 2] {
        let own = Self::of_series(backtests, |at, step| backtests[at].forecast[step], only);
        let baseline = Self::of_series(backtests, |at, step| backtests[at].baseline[step], only);
        [own, Self { covered: [0.0; 2], ..baseline }]
    }

    /// The same over all series.
    pub fn overall(backtests: &[Vec<Backtest>], only: Option<usize>) -> [Accuracy; 2] {
        let mut totals = [Self::default(); 2];
        for of_series in backtests {
            totals
                .iter_mut()
                .zip(Self::beside_baseline(of_series, only))
                .for_each(|(sum, own)| sum.add(own));
        }
        totals.map(Self::accuracy)
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.weight += other.weight;
        self.absolute += other.absolute;
        self.squared += other.squared;
        self.signed += other.signed;
        self.actual += other.actual;
        self.scaled = [0, 1].map(|at| self.scaled[at] + other.scaled[at]);
        self.covered = [0, 1].map(|at| self.covered[at] + other.covered[at]);
    }

    pub fn accuracy(self) -> Accuracy {
        let over = |sum: f64, weight: f64| if weight > 0.0 { sum / weight } else { f64::NAN };
        Accuracy {
            count: self.count,
            mase: over(self.scaled[0], self.scaled[1]),
            wape: over(self.absolute, self.actual),
            bias: over(self.signed, self.actual),
            mae: over(self.absolute, self.weight),
            rmse: over(self.squared, self.weight).sqrt(),
            coverage: over(self.covered[0], self.covered[1]),
        }
    }
}
