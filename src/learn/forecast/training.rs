//! From series to a combination: backtest every method, weigh them, calibrate, and fit on all values.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{
    Accuracy, Backtest, Calibration, Combination, Errors, Method, Pooled, Series, SeriesFit, Setup,
    Window,
    backtest::{Trial, windows},
    combination::{by_method, following, history, weighted_sums},
    weights::Weights,
};
use crate::{compute::Context, learn::linear::Linear, problem::Result};

/// The pooled models are fitted for this many groups of windows, each at its earliest origin.
const POOLED_FITS: usize = 3;
/// With fewer errors, a kind of series is calibrated together with the other.
const LEAST_CALIBRATED: usize = 300;
const REPORTED_LEVEL: f64 = 0.9;

pub struct Outcome {
    pub combination: Combination,
    /// These two are by series. A series' latest backtest comes first.
    pub fits: Vec<SeriesFit>,
    pub backtests: Vec<Vec<Backtest>>,
    /// Those that were run before time ran out.
    pub windows: Vec<Window>,
    /// How each method did alone.
    pub by_method: Vec<Accuracy>,
}

/// An upper estimate of the bytes that [`train`] allocates for series of these lengths.
pub fn memory(lengths: &[usize], setup: &Setup) -> usize {
    const BYTES_PER_STEP: usize = 8 * 13;
    const BYTES_PER_TRIAL: usize = 400;
    let values = lengths.iter().sum::<usize>();
    let of_window = |window: &Window| {
        let tried = lengths.iter().filter(|&&length| length > window.offset).count();
        tried * (BYTES_PER_TRIAL + BYTES_PER_STEP * window.steps)
    };
    let trials: usize = windows(lengths, setup).iter().map(of_window).sum();
    9 * values + trials + Pooled::memory(setup, values) + lengths.len() * 8 * setup.horizon
}

/// Fits the methods. No backtest's forecast depends on the values that it is scored on, and its
/// methods are weighed by the errors in other periods alone.
pub fn train(
    series: &[Series],
    setup: Setup,
    methods: Vec<Method>,
    context: &Context,
) -> Result<Outcome> {
    context.set_stage("backtesting");
    let (windows, trials) =
        run_trials(series, &setup, &methods, &context.part(0.0..0.75).within(0.7))?;
    context.set_stage("fitting");
    let weights = [false, true].map(|kind| Weights::fit(&methods, &trials, kind, 0..0));
    let calibrations = Vec::from([false, true].map(|kind| calibrate(&trials, kind)));
    let pooled = fit_pooled(series, 0, &setup, &methods, context)?;
    let shared = Vec::from_iter(weights.iter().map(|weights| weights.shared.clone()));
    let combination = Combination { setup, methods, pooled, weights: shared, calibrations };
    let fits = for_each_series(series, &context.part(0.8..1.0), |number, one| {
        let own = &trials[number];
        let tuned =
            own.first().map(|trial| usize::from(trial.is_intermittent)).map(|kind| SeriesFit {
                weights: weights[kind].of_series(own),
                factor: combination.calibrations[kind].factor(own),
                ..SeriesFit::default()
            });
        combination.fit(one, tuned.as_ref())
    })?;
    let (backtests, of_methods): (Vec<_>, Vec<_>) =
        trials.into_par_iter().map(|own| finish(own, &combination)).unzip();
    let of_method = |at: usize| {
        let mut sums = Errors::default();
        of_methods.iter().for_each(|own| sums.add(own[at]));
        sums.accuracy()
    };
    let by_method = (0..combination.methods.len()).map(of_method).collect();
    Ok(Outcome { combination, fits, backtests, windows, by_method })
}

/// The backtests of [`train`] alone, by series.
pub fn backtest(
    series: &[Series],
    setup: &Setup,
    methods: &[Method],
    context: &Context,
) -> Result<Vec<Vec<Backtest>>> {
    let (_, trials) = run_trials(series, setup, methods, context)?;
    Ok(trials
        .into_iter()
        .map(|own| own.into_iter().map(|trial| trial.backtest).collect())
        .collect())
}

fn for_each_series<T: Send>(
    series: &[Series],
    context: &Context,
    work: impl Fn(usize, &Series) -> T + Sync,
) -> Result<Vec<T>> {
    let done = AtomicUsize::new(0);
    let of_series = |(number, one)| {
        context.check()?;
        let before = done.fetch_add(1, Ordering::Relaxed);
        if before.is_multiple_of(series.len().div_ceil(100)) {
            context.advance(before as f64 / series.len() as f64);
        }
        Ok(work(number, one))
    };
    series.par_iter().enumerate().map(of_series).collect()
}

/// The origin of a series, `offset` periods earlier. One that has ended is cut by the calendar too.
fn origin_before(one: &Series, offset: usize, latest: i64) -> i64 {
    (if one.has_ended { latest } else { one.origin }) - offset as i64
}

fn fit_pooled(
    series: &[Series],
    offset: usize,
    setup: &Setup,
    methods: &[Method],
    context: &Context,
) -> Result<Pooled> {
    if !methods.iter().any(Method::is_pooled) {
        return Ok(Pooled::default());
    }
    let (context, latest) =
        (context.quiet(), series.iter().map(|one| one.origin).max().unwrap_or(0));
    let of_series = |one| {
        context.check().map(|()| history(one, origin_before(one, offset, latest), setup, methods))
    };
    let histories: Vec<_> = series.par_iter().map(of_series).collect::<Result<_>>()?;
    let (mut linear, mut boosting) = (&Linear::default(), None);
    for method in methods {
        match method {
            Method::Linear(params) => linear = params,
            Method::Boosting(params) => boosting = Some(params),
            _ => {}
        }
    }
    Pooled::fit(&Vec::from_iter(histories.iter().flatten()), setup, (linear, boosting), &context)
}

/// The windows that there was time for, and each series' trials with their combined forecasts.
fn run_trials(
    series: &[Series],
    setup: &Setup,
    methods: &[Method],
    context: &Context,
) -> Result<(Vec<Window>, Vec<Vec<Trial>>)> {
    let live = series.iter().filter(|one| !one.has_ended);
    let planned =
        windows(&Vec::from_iter(live.map(|one| (one.origin - one.start) as usize)), setup);
    let (mut done, mut trials) = (Vec::new(), Vec::from_iter(series.iter().map(|_| Vec::new())));
    for group in planned.chunks(planned.len().div_ceil(POOLED_FITS).max(1)) {
        if !done.is_empty() && context.is_out_of_time() {
            break;
        }
        let pooled = fit_pooled(series, group[group.len() - 1].offset, setup, methods, context)?;
        let [from, to] =
            [0, group.len()].map(|more| (done.len() + more) as f64 / planned.len() as f64);
        let found = for_each_series(series, &context.part(from..to), |_, one| {
            let tried = group
                .par_iter()
                .filter_map(|&window| try_window(one, window, (methods, &pooled, setup)));
            tried.collect::<Vec<_>>()
        })?;
        trials.iter_mut().zip(found).for_each(|(own, more)| own.extend(more));
        done.extend(group);
    }
    for &window in &done {
        context.check()?;
        let weights =
            [false, true].map(|kind| Weights::fit(methods, &trials, kind, Window::periods(window)));
        trials.par_iter_mut().for_each(|own: &mut Vec<Trial>| {
            if let Some(at) = own.iter().position(|trial| trial.window == window) {
                let weights = weights[usize::from(own[at].is_intermittent)].of_series(own);
                own[at].backtest.forecast = weighted_sums(&own[at].by_method, &weights).collect();
            }
        });
    }
    Ok((done, trials))
}

fn try_window(
    series: &Series,
    window: Window,
    fitted: (&[Method], &Pooled, &Setup),
) -> Option<Trial> {
    let ((methods, _, setup), origin) = (fitted, series.origin - window.offset as i64);
    // A much shorter history says little of how the whole one will do.
    if series.has_ended || series.before(origin).len() < (series.values.len() / 3).max(2) {
        return None;
    }
    let backtest = Backtest::new(series, origin, window.steps, setup)?;
    let (history, asked) =
        (history(series, origin, setup, methods)?, following(series, origin, window.steps));
    let mut by_method = by_method(fitted, &history, &asked, |_| true);
    let least = if setup.keeps_sign(series.before(origin)) { 0.0 } else { f64::NEG_INFINITY };
    for (row, (_, known)) in by_method.chunks_exact_mut(methods.len()).zip(&asked) {
        row.iter_mut().for_each(|it| *it = history.effects.restore(*it, known).max(least));
    }
    let (lag, spread) = ((origin - history.end()) as usize, history.spread(setup.season()));
    Some(Trial {
        backtest,
        window,
        by_method,
        lag,
        spread,
        is_intermittent: history.is_intermittent,
    })
}

fn calibrate(trials: &[Vec<Trial>], is_intermittent: bool) -> Calibration {
    let all = || trials.iter().map(Vec::as_slice);
    let is_alike =
        |own: &&[Trial]| own.first().is_some_and(|it| it.is_intermittent == is_intermittent);
    let errors: usize = all().filter(is_alike).flatten().map(|trial| trial.window.steps).sum();
    Calibration::fit(&Vec::from_iter(
        all().filter(|own| errors < LEAST_CALIBRATED || is_alike(own)),
    ))
}

/// A series' backtests with their margins, and each method's errors in them.
fn finish(trials: Vec<Trial>, combination: &Combination) -> (Vec<Backtest>, Vec<Errors>) {
    let is_intermittent = trials.first().is_some_and(|trial| trial.is_intermittent);
    let (calibration, count) =
        (&combination.calibrations[usize::from(is_intermittent)], combination.methods.len());
    let factors = calibration.factors_without_each(&trials);
    let with_margins =
        |(Trial { backtest, window, by_method, lag, spread, .. }, factor): (Trial, f64)| {
            let margin = |step| spread * factor * calibration.margin(REPORTED_LEVEL, lag + step);
            (Backtest { margins: (0..window.steps).map(margin).collect(), ..backtest }, by_method)
        };
    let (backtests, forecasts): (Vec<_>, Vec<_>) =
        trials.into_iter().zip(factors).map(with_margins).unzip();
    let of_method = |method| {
        Errors::of_series(&backtests, |at, step| forecasts[at][step * count + method], None)
    };
    let errors = (0..count).map(of_method).collect();
    (backtests, errors)
}
