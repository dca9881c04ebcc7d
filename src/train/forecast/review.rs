//! A forecast's report: its scores, its settings and its diagnosis.

use super::{roles::quoted, step::Step};
use crate::{
    learn::forecast::{Accuracy, Backtest, Calendar, Errors, Method, Window},
    model::{
        AlgorithmName, Task, class_name,
        forecast::{Forecasting, counted_as},
    },
    prose::{list, percent, short},
    train::{
        report::{
            BacktestPath, BacktestWindow, BlendMember, Evidence, Finding, FitSettings,
            ForecastReport, LeaderboardEntry, Metrics, Report, Scores, SeriesScores, StepScores,
            UnusualPeriod, Validated,
        },
        request,
    },
};

const MOST_SERIES: usize = 5000;
const MOST_UNUSUAL: usize = 20;
/// A period is unusual when its error is this many times half the 90% interval.
pub const UNUSUAL: f64 = 3.0;

/// What the backtests found.
pub struct Tested {
    pub windows: Vec<Window>,
    /// By series.
    pub backtests: Vec<Vec<Backtest>>,
    pub by_method: Vec<Accuracy>,
}

pub fn scores(accuracy: Accuracy) -> Scores {
    let Accuracy { count, mase, wape, bias, mae, rmse, coverage } = accuracy;
    let [mase, wape, bias, mae, rmse] =
        [mase, wape, bias, mae, rmse].map(|figure| (count > 0).then_some(figure));
    let within_interval = Some(coverage).filter(|share| share.is_finite());
    Scores {
        rows: count,
        loss: mase,
        mase,
        wape,
        bias,
        mae,
        rmse,
        within_interval,
        ..Scores::default()
    }
}

/// Only the two main figures.
fn brief(accuracy: Accuracy) -> Scores {
    let Scores { rows, mase, wape, .. } = scores(accuracy);
    Scores { rows, mase, wape, ..Scores::default() }
}

fn settings(method: &Method) -> FitSettings {
    let tagged = serde_json::to_value(method).expect("parameters have only string keys");
    serde_json::from_value(tagged).expect("a method is named like its algorithm")
}

pub fn review(model: Forecasting<'_>, tested: &Tested) -> (Report, Evidence) {
    let (own, [validation, baseline]) = (model.own, Errors::overall(&tested.backtests, None));
    let (methods, mut largest) = (&own.combination.methods, Vec::from_iter(0..own.series.len()));
    largest.retain(|&at| !own.series[at].series.has_ended);
    let weight = |method: usize| {
        largest.iter().map(|&at| own.series[at].fit.weights[method]).sum::<f64>()
            / largest.len() as f64
    };
    let weights = Vec::from_iter((0..methods.len()).map(weight));
    let sizes = Vec::from_iter(
        own.series.iter().map(|one| one.fit.path.iter().map(|it| it.abs()).sum::<f64>()),
    );
    let live = largest.len();
    largest.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    largest.truncate(MOST_SERIES);

    let section = describe(model, tested, &largest, live);
    let rows = own
        .series
        .iter()
        .flat_map(|one| &one.series.values)
        .filter(|value| !value.is_nan())
        .count();
    let mut report = Report {
        settings: settings(&methods[0]),
        task: Task::Forecast,
        target: Some(own.target.clone()),
        rows,
        converged: true,
        metrics: Metrics {
            train: Scores { rows, ..Scores::default() },
            validation: Some(scores(validation)),
            baseline: Some(scores(baseline)),
            ..Metrics::default()
        },
        validation: Some(Validated {
            method: request::Method::Backtest,
            folds: tested.windows.len(),
            ids: None,
            group_by: None,
            order_by: Some(section.time.clone()),
            selection_score: false,
        }),
        diagnosis: diagnose(model, &section, [validation, baseline]),
        forecast: Some(section),
        ..Report::default()
    };
    if methods.len() > 1 {
        report.settings = FitSettings { algorithm: AlgorithmName::Blend, ..FitSettings::default() };
        for ((method, weight), alone) in methods.iter().zip(weights).zip(&tested.by_method) {
            let settings = settings(method);
            report.leaderboard.push(LeaderboardEntry {
                algorithm: settings.algorithm,
                params: settings.params.clone(),
                status: "succeeded".to_owned(),
                metric: "mase".to_owned(),
                score: Some(alone.mase).filter(|mase| mase.is_finite()),
                chosen: weight > 0.0,
                ..LeaderboardEntry::default()
            });
            report.members.extend((weight > 0.0).then_some(BlendMember {
                settings,
                weight,
                fits: None,
                iterations: None,
                cost: None,
            }));
        }
        report.members.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        report.leaderboard.sort_by(|a, b| {
            a.score.unwrap_or(f64::INFINITY).total_cmp(&b.score.unwrap_or(f64::INFINITY))
        });
    }
    let paths = largest.iter().flat_map(|&series| {
        tested.backtests[series].iter().map(move |it| BacktestPath {
            series,
            origin: it.origin,
            forecast: it.forecast.clone().into(),
        })
    });
    (report, Evidence { backtests: paths.collect(), ..Evidence::default() })
}

fn describe(
    model: Forecasting<'_>,
    tested: &Tested,
    largest: &[usize],
    live: usize,
) -> ForecastReport {
    let (own, names, setup) = (model.own, model.names, &model.own.combination.setup);
    let of_step = |step: usize| {
        let [metrics, baseline] = Errors::overall(&tested.backtests, Some(step));
        StepScores { step: step + 1, metrics: scores(metrics), baseline: brief(baseline) }
    };
    let of_series = |&at: &usize| {
        let [metrics, baseline] =
            Errors::beside_baseline(&tested.backtests[at], None).map(|it| brief(it.accuracy()));
        SeriesScores { series: names.series(&own.series[at].key), metrics, baseline }
    };
    let all = || own.series.iter().map(|one| &one.series);
    let (first, end) =
        (all().map(|it| it.start).min().unwrap_or(0), all().map(|it| it.end()).max().unwrap_or(0));
    let steps = tested.windows.iter().map(|window| window.steps).max().unwrap_or(0);
    let mut section = ForecastReport {
        summary: String::new(),
        time: names.time_column().to_owned(),
        series: names.series_columns().iter().map(|input| input.name.clone()).collect(),
        step: Step::of(&setup.calendar).to_string(),
        seasons: setup.seasons.clone(),
        has_stated_seasons: false,
        horizon: setup.horizon,
        known_ahead: names.known_columns().iter().map(|input| input.name.clone()).collect(),
        aggregate: own.rules.aggregate,
        fill: own.rules.fill,
        has_closed_times: matches!(&setup.calendar, Calendar::Fixed { open, .. } if !open.is_empty()),
        series_count: live,
        ended_count: own.series.len() - live,
        first: names.time(first),
        last: names.time(end - 1),
        backtests: tested
            .windows
            .iter()
            .map(|it| BacktestWindow { held_back: it.offset, steps: it.steps })
            .collect(),
        by_step: (0..steps).map(of_step).collect(),
        by_series: largest.iter().map(of_series).collect(),
        unusual: unusual(model, &tested.backtests),
    };
    let clause = |opening: &str, listed: String| {
        if listed.is_empty() { listed } else { format!("{opening}{listed}") }
    };
    section.summary = format!(
        "The model has {}{}, along `{}` in steps of {}, from {} to {}. It forecasts {} ahead{}{}.",
        counted_as(live, "series"),
        clause(" by ", quoted(&section.series)),
        section.time,
        if section.step.starts_with(char::is_numeric) {
            section.step.clone()
        } else {
            format!("one {}", section.step.replace('_', " "))
        },
        names.period(first),
        names.period(end - 1),
        counted_as(setup.horizon, "period"),
        clause(
            ", with a season every ",
            list(&Vec::from_iter(setup.seasons.iter().map(|&it| setup.calendar.season_name(it))))
        ),
        clause(", given ", quoted(&section.known_ahead)),
    );
    section
}

/// Each period is held against the latest forecast of it.
fn unusual(model: Forecasting<'_>, backtests: &[Vec<Backtest>]) -> Vec<UnusualPeriod> {
    let mut found = Vec::new();
    for (one, own) in
        model.own.series.iter().zip(backtests).filter(|(one, _)| !one.fit.is_intermittent)
    {
        let mut end = i64::MAX;
        for backtest in own {
            for step in
                (0..backtest.actual.len()).filter(|&step| backtest.origin + (step as i64) < end)
            {
                let (actual, prediction) = (backtest.actual[step], backtest.forecast[step]);
                let distance =
                    (actual - prediction).abs() / backtest.margins[step].max(1e-6 * actual.abs());
                found.extend((distance > UNUSUAL).then_some((
                    distance,
                    one,
                    backtest.origin + step as i64,
                    actual,
                    prediction,
                )));
            }
            end = backtest.origin;
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let names = model.names;
    let furthest = found.into_iter().take(MOST_UNUSUAL);
    furthest
        .map(|(_, one, period, actual, prediction)| UnusualPeriod {
            series: names.series(&one.key),
            time: names.time(period),
            actual,
            prediction,
        })
        .collect()
}

fn diagnose(
    model: Forecasting<'_>,
    section: &ForecastReport,
    [own, baseline]: [Accuracy; 2],
) -> Vec<Finding> {
    const FEW_ERRORS: usize = 20;
    let finding = |code: &str, message: String| Finding {
        code: code.to_owned(),
        message,
        ..Finding::default()
    };
    let share = |wape: f64| {
        if wape.is_finite() {
            format!(" and its errors are {} of the total", percent(wape.min(1e6)))
        } else {
            String::new()
        }
    };
    let [mase, naive] = [own, baseline].map(|it| short(it.mase, 3));
    let mut findings = vec![if own.mase.is_nan() {
        finding(
            "uncertain_score",
            "No series varied before the backtests began, so there is no MASE.".to_owned(),
        )
    } else if own.mase < baseline.mase {
        let message = format!(
            "In the backtests its MASE is {mase}{}. Seasonal naive, which repeats the last season, has a MASE of {naive}.",
            share(own.wape)
        );
        finding("sound", message)
    } else {
        let message = format!(
            "In the backtests its MASE is {mase}, and repeating the last season has {naive}. A longer \
             history, a longer `step` or columns in `known_ahead` may help."
        );
        finding("no_better_than_baseline", message)
    }];
    if own.count < FEW_ERRORS {
        let message = format!(
            "The history left only {} to test, so the scores and the intervals are rough.",
            counted_as(own.count, "forecast")
        );
        findings.push(finding("uncertain_score", message));
    }
    if section.by_step.len() < section.horizon {
        let message = format!(
            "The history is long enough to backtest only {} of the {} steps. Later steps will be \
             worse than the score says, and their intervals are extrapolated.",
            section.by_step.len(),
            section.horizon,
        );
        findings.push(finding("short_history", message));
    }
    if let Some(UnusualPeriod { series, time, actual, prediction }) = section.unusual.first() {
        let key = Vec::from_iter(series.values().map(|value| class_name(value).into_owned()));
        let mut message = format!(
            "Some periods were far from their forecast. The furthest is {}{}, with {} against {}.",
            class_name(time),
            model.names.of_series(&key),
            short(*actual, 3),
            short(*prediction, 3),
        );
        let is_passed_over = model.own.series.iter().any(|one| one.fit.has_low_end);
        if *time == section.last && actual < prediction && !is_passed_over {
            message += " It is the last period: if it is unfinished, remove it, since it pulls the forecast down.";
        }
        findings.push(finding("unusual_periods", message));
    }
    findings
}
