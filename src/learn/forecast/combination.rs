//! The fitted methods with their weights, which forecast any series on their calendar.

use super::{
    Calibration, Decomposition, MOST_PERIODS, MOST_STEPS, Method, MultiSeasonal, Pooled, Series,
    Setup, history::History,
};

#[derive(Clone, Debug)]
pub struct Combination {
    pub setup: Setup,
    pub methods: Vec<Method>,
    pub pooled: Pooled,
    /// These two have an entry for smooth series and one for intermittent ones. The weights are for
    /// a series that has no backtests.
    pub weights: Vec<Vec<f64>>,
    pub calibrations: Vec<Calibration>,
}

/// What a combination has made of one series.
#[derive(Clone, Debug, Default)]
pub struct SeriesFit {
    /// One for each method.
    pub weights: Vec<f64>,
    /// Its intervals are in proportion to both: how much it has lately changed, and how its errors
    /// compared with that in the backtests.
    pub spread: f64,
    pub factor: f64,
    pub is_intermittent: bool,
    pub never_negative: bool,
    /// For each period of the horizon, the part of the forecast that no known column changes.
    pub path: Vec<f64>,
    /// Whether its last value was passed over. It is told once, and not stored.
    pub has_low_end: bool,
}

/// A period to forecast, with its cell of each known column.
pub type Asked = (i64, Vec<f64>);

/// A method that is named is given the series as it is, unless it learns from all of them.
pub(super) fn history<'a>(
    series: &'a Series,
    origin: i64,
    setup: &Setup,
    methods: &[Method],
) -> Option<History<'a>> {
    History::new(series, origin, setup, methods.iter().any(Method::is_pooled) || methods.len() > 1)
}

/// The periods that follow an origin, with the cells that the series has for them.
pub(super) fn following(series: &Series, origin: i64, steps: usize) -> Vec<Asked> {
    (origin..).take(steps).map(|period| (period, series.known_at(period).collect())).collect()
}

/// Asked × methods, without the known effects. A method that is not wanted has zeros.
pub(super) fn by_method(
    (methods, pooled, setup): (&[Method], &Pooled, &Setup),
    history: &History<'_>,
    asked: &[Asked],
    is_wanted: impl Fn(usize) -> bool,
) -> Vec<f64> {
    let steps =
        || asked.iter().map(|(period, known)| ((period - history.end()) as usize, &known[..]));
    let (mut forecasts, mut of_pooled) = (vec![0.0; asked.len() * methods.len()], None);
    for (at, method) in methods.iter().enumerate().filter(|&(at, _)| is_wanted(at)) {
        let column = forecasts.iter_mut().skip(at).step_by(methods.len());
        if method.is_pooled() {
            let both = of_pooled.get_or_insert_with(|| pooled.forecast(history, setup, steps()));
            column.zip(both).for_each(|(slot, both)| *slot = method.of_pooled(*both));
        } else {
            let path = method.forecast(
                history,
                setup,
                steps().map(|(step, _)| step + 1).max().unwrap_or(0),
            );
            column.zip(steps()).for_each(|(slot, (step, _))| *slot = path[step]);
        }
    }
    forecasts
}

pub(super) fn weighted_sums<'a>(
    by_method: &'a [f64],
    weights: &'a [f64],
) -> impl Iterator<Item = f64> {
    by_method
        .chunks_exact(weights.len())
        .map(move |row| row.iter().zip(weights).map(|(a, b)| a * b).sum())
}

impl Combination {
    fn history<'a>(&self, series: &'a Series) -> History<'a> {
        history(series, series.origin, &self.setup, &self.methods).expect("a series has a value")
    }

    /// The weighted sum of some methods' forecasts.
    fn part(
        &self,
        history: &History<'_>,
        asked: &[Asked],
        weights: &[f64],
        takes: impl Fn(&Method) -> bool,
    ) -> Vec<f64> {
        let is_wanted = |at: usize| weights[at] > 0.0 && takes(&self.methods[at]);
        let forecasts =
            by_method((&self.methods, &self.pooled, &self.setup), history, asked, is_wanted);
        weighted_sums(&forecasts, weights).collect()
    }

    /// Whether a method's forecast is in a series' path.
    fn is_in_path(&self, method: &Method) -> bool {
        self.setup.known_levels.is_empty() || !method.is_pooled()
    }

    /// Fits a series, with the weights and the factor of an earlier fit if it has one.
    pub fn fit(&self, series: &Series, earlier: Option<&SeriesFit>) -> SeriesFit {
        let history = self.history(series);
        let is_intermittent = history.is_intermittent;
        let weights =
            earlier.map_or(&self.weights[usize::from(is_intermittent)], |fit| &fit.weights);
        let asked = following(series, series.origin, self.setup.horizon);
        SeriesFit {
            path: self.part(&history, &asked, weights, |method| self.is_in_path(method)),
            weights: weights.clone(),
            has_low_end: history.is_observed.last() == Some(&false),
            spread: history.spread(self.setup.season()),
            factor: earlier.map_or(1.0, |fit| fit.factor),
            is_intermittent,
            never_negative: self.setup.keeps_sign(&series.values),
        }
    }

    /// Every period comes after the series' last value. Its forecast does not depend on the others.
    pub fn forecast(&self, series: &Series, fit: &SeriesFit, asked: &[Asked]) -> Vec<f64> {
        let history = std::cell::LazyCell::new(|| self.history(series));
        let in_path =
            |period: i64| fit.path.get(usize::try_from(period - series.origin).ok()?).copied();
        let others =
            Vec::from_iter(asked.iter().filter(|(period, _)| in_path(*period).is_none()).cloned());
        let mut computed = Vec::new().into_iter();
        if !others.is_empty() {
            computed =
                self.part(&history, &others, &fit.weights, |it| self.is_in_path(it)).into_iter();
        }
        let each =
            asked.iter().filter_map(|(period, _)| in_path(*period).or_else(|| computed.next()));
        let mut forecasts = Vec::from_iter(each);
        if !self.setup.known_levels.is_empty() {
            let pooled = self.part(&history, asked, &fit.weights, Method::is_pooled);
            for ((forecast, pooled), (_, known)) in forecasts.iter_mut().zip(pooled).zip(asked) {
                *forecast = history.effects.restore(*forecast + pooled, known);
            }
        }
        forecasts.into_iter().map(|forecast| fit.floor(forecast)).collect()
    }

    /// The forecasts of the periods from a series' origin on, with the known cells that it has.
    pub fn forecast_next(&self, series: &Series, fit: &SeriesFit, steps: usize) -> Vec<f64> {
        self.forecast(series, fit, &following(series, series.origin, steps))
    }

    /// Half the width of a period's interval.
    pub fn margin(&self, series: &Series, fit: &SeriesFit, period: i64, level: f64) -> f64 {
        let calibration = &self.calibrations[usize::from(fit.is_intermittent)];
        fit.spread * fit.factor * calibration.margin(level, (period - series.end()) as usize)
    }

    /// Whether one from an untrusted file can be computed with.
    pub fn is_valid(&self) -> bool {
        let Setup { calendar, seasons, horizon, known_levels, .. } = &self.setup;
        calendar.is_valid()
            && seasons.len() <= 4
            && seasons.is_sorted()
            && seasons.iter().all(|length| (2.0..=MOST_PERIODS as f64).contains(length))
            && (1..=MOST_STEPS).contains(horizon)
            && known_levels.len() <= 64
            && (1..=16).contains(&self.methods.len())
            && self.methods.iter().all(|method| method.check().is_ok())
            && self.pooled.is_valid(&self.setup)
            && self.weights.len() == 2
            && self.weights.iter().all(|weights| self.are_weights(weights))
            && self.calibrations.len() == 2
            && self.calibrations.iter().all(Calibration::is_valid)
    }

    /// The same for one of its series.
    pub fn suits(&self, series: &Series, fit: &SeriesFit) -> bool {
        let ends = [series.values.first(), series.values.last()];
        let is_cell = |cell: &f64| cell.is_nan() || cell.abs() <= Series::LARGEST;
        ends.into_iter().all(|end| end.is_some_and(|value| !value.is_nan()))
            && series.values.len() <= MOST_PERIODS
            && series.values.iter().chain(series.known.iter().flatten()).all(is_cell)
            && series.start.unsigned_abs() < 1 << 52
            && (series.end()..=series.end() + MOST_STEPS as i64).contains(&series.origin)
            && series.known.len() == self.setup.known_levels.len()
            && self.are_weights(&fit.weights)
            && fit.path.len() == self.setup.horizon
            && [fit.spread, fit.factor].iter().all(|size| *size >= 0.0)
    }

    fn are_weights(&self, weights: &[f64]) -> bool {
        weights.len() == self.methods.len()
            && weights.iter().all(|weight| (0.0..=1.0).contains(weight))
    }
}

impl SeriesFit {
    pub fn floor(&self, value: f64) -> f64 {
        if self.never_negative && value <= 0.0 { 0.0 } else { value }
    }
}

/// A series' trend and seasons, for a plot. Its gaps are filled and its known effects taken out.
pub fn decompose(series: &Series, setup: &Setup) -> Decomposition {
    let history = History::new(series, series.origin, setup, true).expect("a series has a value");
    MultiSeasonal::default().decompose(&history.values, &setup.seasons, 0)
}
