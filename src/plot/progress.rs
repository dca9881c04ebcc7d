//! How the cost and the score changed: by iteration, by setting, and by the number of rows.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    Pending, Subject, TrainedRef,
    figure::{Axis, Figure, Layer, Mark, Scale, Series},
    number, ready,
    spacing::{extent, padded},
};
use crate::{
    compute::Point,
    model::AlgorithmName,
    train::{LeaderboardEntry, LearningPoint, Method, Metric},
};

const MOST_TRIALS: usize = 16;
const MOST_CURVES: usize = 8;

fn costs(history: &[Point], cost: fn(&Point) -> Option<f64>) -> Series {
    history.iter().filter_map(|point| Some((point.iteration as f64, cost(point)?))).collect()
}

/// Few points are shown one by one.
fn trace(series: Series) -> Mark {
    if series.x.len() <= 30 { Mark::Steps(series) } else { Mark::Line(series) }
}

/// Logarithmic where most of the values would otherwise lie flat on the floor.
fn axis_for(label: &str, values: impl IntoIterator<Item = f64>) -> Axis {
    match extent(values) {
        Some([low, high]) if low > 0.0 && high > 200.0 * low => {
            Axis::new(format!("{label}, log scale"), Scale::Log)
        }
        _ => Axis::linear(label),
    }
}

pub(super) fn cost(subject: Subject<'_>) -> Option<Pending<'_>> {
    let history = subject.history;
    history.get(1)?;
    let training = costs(history, |point| Some(point.cost));
    let mut validation = costs(history, |point| point.validation_cost);
    let mut caption = "The cost is what training makes smaller.".to_owned();
    if let Some(TrainedRef { report, evidence, .. }) = subject.trained {
        // PCA's history runs over components, which their own plot shows.
        let algorithm = report.settings.algorithm;
        if !report.components.is_empty() && algorithm.about()?.plot.is_none() {
            return None;
        }
        if algorithm == AlgorithmName::Blend {
            caption += " This is that of the blend's first member.";
        }
        if validation.x.is_empty() && evidence.validation_history.len() > 2 {
            validation = costs(&evidence.validation_history, |point| point.validation_cost);
        }
        let method = report.validation.as_ref().map(|validated| validated.method);
        if !validation.x.is_empty() && method != Some(Method::Dataset) {
            caption += " The validation curve is from a separate fit that held some rows out.";
        }
    }
    let y = axis_for("cost J", training.y.iter().chain(&validation.y).copied());
    let layers = match validation.x.is_empty() {
        true => vec![trace(training).in_group(0)],
        false => vec![
            trace(training).in_group(0).named("training"),
            trace(validation).in_group(1).named("validation"),
        ],
    };
    ready(Figure::new(caption, Axis::new("iteration", Scale::Count), y, layers))
}

pub(super) fn learning_curve(subject: Subject<'_>) -> Option<Pending<'_>> {
    let report = subject.trained?.report;
    let points = &report.learning_curve;
    points.get(1)?;
    let curve = |loss: fn(&LearningPoint) -> f64| {
        Mark::Steps(points.iter().map(|point| (point.rows as f64, loss(point))).collect())
    };
    let loss = Metric::of(subject.trained?.model.goal.loss()?).title;
    ready(Figure::new(
        "While the validation loss still falls, more rows would help.",
        Axis::new("training rows", Scale::Count),
        axis_for(loss, points.iter().flat_map(|point| [point.train, point.validation])),
        vec![
            curve(|point| point.train).in_group(0).named("training"),
            curve(|point| point.validation).in_group(1).named("validation"),
        ],
    ))
}

pub(super) fn search(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let trials = &trained.report.leaderboard;
    trials.get(1)?;
    let by_rate = cost_by_trial(trials, &trained.evidence.trial_histories);
    ready(by_rate.or_else(|| score_by_setting(trials)).or_else(|| score_by_trial(trials))?)
}

fn setting_text(value: &Value) -> String {
    match value {
        Value::Number(value) => number::short(value.as_f64().unwrap_or_default(), 3),
        Value::String(word) => word.clone(),
        other => other.to_string(),
    }
}

fn setting_name(name: &str) -> String {
    if name == "lambda" { "λ".to_owned() } else { name.replace('_', " ") }
}

/// The trial's settings, but for `except`.
fn settings_text(trial: &LeaderboardEntry, except: &str) -> String {
    let settings = trial.params.iter().filter(|(name, _)| *name != except);
    let texts: Vec<String> = settings
        .map(|(name, value)| format!("{} {}", setting_name(name), setting_text(value)))
        .collect();
    texts.join(", ")
}

fn metric_label(trial: &LeaderboardEntry) -> String {
    match trial.metric.as_str() {
        "rmse" => "validation RMSE".to_owned(),
        "log_loss" => "validation log loss".to_owned(),
        "bic" => "BIC".to_owned(),
        other => other.replace('_', " "),
    }
}

fn score_caption(trial: &LeaderboardEntry) -> String {
    format!("{} is better.", if trial.metric == "silhouette" { "Higher" } else { "Lower" })
}

/// One cost curve for each learning rate.
fn cost_by_trial(trials: &[LeaderboardEntry], histories: &[Vec<Point>]) -> Option<Figure> {
    let mut curves: Vec<(&LeaderboardEntry, Series)> = trials
        .iter()
        .zip(histories)
        .filter(|(_, history)| !history.is_empty())
        .map(|(trial, history)| (trial, costs(history, |point| Some(point.cost))))
        .take(MOST_TRIALS)
        .collect();
    let rate = |trial: &LeaderboardEntry| {
        trial.params.get("learning_rate").and_then(Value::as_f64).unwrap_or(0.0)
    };
    curves.sort_by(|a, b| rate(a.0).total_cmp(&rate(b.0)));

    // A diverged trial leaves through the top, so that the others can be told apart.
    let [low, highest] = extent(curves.iter().flat_map(|(_, costs)| costs.y.iter().copied()))?;
    let start = extent(curves.iter().filter_map(|(_, costs)| costs.y.first().copied()))?[1];
    let range =
        padded([low, highest.min(start + 0.4 * (start - low).max(start.abs() * 0.1))], 0.04);
    let layer = |(group, (trial, costs)): (usize, (&LeaderboardEntry, Series))| {
        let outcome = match trial.status.as_str() {
            "diverged" => " (diverged)",
            _ if trial.chosen => " (chosen)",
            _ => "",
        };
        Mark::Line(costs)
            .in_group(group)
            .named(settings_text(trial, "").replace("learning rate", "α") + outcome)
    };
    Some(Figure::new(
        "The cost of each learning rate α, on the first fold. One that is too small crawls, and one that is too large climbs.",
        Axis::new("iteration", Scale::Count),
        Axis::linear("cost J").within(range),
        curves.into_iter().enumerate().map(layer).collect(),
    ))
}

/// The score against the number that took most values, with a curve for each choice of the rest.
fn score_by_setting(trials: &[LeaderboardEntry]) -> Option<Figure> {
    let values_of = |name: &str| {
        let values = trials.iter().map(|trial| {
            trial.params.get(name)?.as_f64().filter(|_| trial.algorithm == trials[0].algorithm)
        });
        let mut values: Vec<f64> = values.collect::<Option<_>>()?;
        values.sort_by(f64::total_cmp);
        values.dedup();
        Some(values)
    };
    let numbers = trials[0].params.keys().filter_map(|name| Some((name, values_of(name)?)));
    let (name, values) =
        numbers.max_by_key(|(_, values)| values.len()).filter(|(_, values)| values.len() > 1)?;
    let point = |trial: &LeaderboardEntry| {
        let place = values.iter().position(|value| Some(*value) == trial.params[name].as_f64())?;
        Some((place as f64, trial.score?))
    };

    let mut curves: IndexMap<String, Vec<(f64, f64)>> = IndexMap::new();
    for trial in trials {
        curves.entry(settings_text(trial, name)).or_default().extend(point(trial));
    }
    // The leaderboard is sorted, so these are the best.
    curves.truncate(MOST_CURVES);
    curves.sort_keys();
    let y = axis_for(&metric_label(&trials[0]), curves.values().flatten().map(|(_, score)| *score));
    let layer = |(group, (rest, mut points)): (usize, (String, Vec<(f64, f64)>))| {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Layer {
            label: Some(rest).filter(|rest| !rest.is_empty()),
            ..Mark::Steps(points.into_iter().collect()).in_group(group)
        }
    };
    let mut layers: Vec<Layer> = curves.into_iter().enumerate().map(layer).collect();
    let chosen = trials.iter().filter(|trial| trial.chosen).filter_map(point).collect();
    layers.push(Mark::Landmarks(chosen).in_grey().named("chosen"));
    let ticks = values.iter().map(|value| number::short(*value, 3)).collect();
    Some(Figure::new(
        score_caption(&trials[0]),
        Axis::of_categories(setting_name(name), ticks),
        y,
        layers,
    ))
}

/// The best trials, one in each row.
fn score_by_trial(trials: &[LeaderboardEntry]) -> Option<Figure> {
    let scored: Vec<(&LeaderboardEntry, f64)> =
        trials.iter().filter_map(|trial| Some((trial, trial.score?))).take(MOST_TRIALS).collect();
    scored.get(1)?;
    let is_mixed = trials.iter().any(|trial| trial.algorithm != trials[0].algorithm);
    let name = |(rank, (trial, _)): (usize, &(&LeaderboardEntry, f64))| match is_mixed {
        true => format!("{}. {}", rank + 1, trial.algorithm.to_string().replace('_', " ")),
        false => settings_text(trial, ""),
    };
    let rows =
        || scored.iter().enumerate().map(|(row, (trial, score))| (*trial, *score, row as f64));
    let points = |chosen: bool| {
        Mark::Points(
            rows()
                .filter(|(trial, ..)| trial.chosen == chosen)
                .map(|(_, score, row)| (score, row))
                .collect(),
        )
    };
    let (y, (low, high)) = rows()
        .filter_map(|(trial, score, row)| {
            Some((row, (score - trial.spread?, score + trial.spread?)))
        })
        .unzip();
    let strokes = match trials.iter().any(|trial| trial.spread.is_some()) {
        true => " Strokes show the spread between folds.",
        false => "",
    };
    let is_blend = trials.iter().filter(|trial| trial.chosen).count() > 1;
    Some(Figure::new(
        score_caption(&trials[0]) + strokes,
        Axis::linear(metric_label(&trials[0])),
        Axis::of_categories("", scored.iter().enumerate().map(name).collect()),
        vec![
            Mark::Intervals { y, low, high }.in_grey(),
            points(false).in_group(0),
            points(true).in_group(1).named(if is_blend { "in the blend" } else { "chosen" }),
        ],
    ))
}
