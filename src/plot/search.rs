//! The trials of a search: as cost curves, as scores along a setting, or one in each row.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    Pending, Subject,
    figure::{Axis, Figure, Layer, Mark, Scale, Series, shown_of},
    number,
    progress::{axis_for, costs},
    ready,
    spacing::{extent, padded},
};
use crate::{compute::Point, prose, train::LeaderboardEntry};

const MOST_TRIALS: usize = 16;
/// As many as there are colours.
const MOST_CURVES: usize = 8;
/// More values of a setting than this are placed on a scale, and not each named.
const MOST_NAMED_VALUES: usize = 10;

pub(super) fn search(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let trials = &trained.report.leaderboard;
    trials.get(1)?;
    // Curves can be told apart by one setting, and laid out along another.
    let curves = match varied_settings(trials)[..] {
        ["learning_rate"] => cost_by_rate(trials, &trained.evidence.trial_histories)
            .or_else(|| score_by_setting(trials)),
        [_] | [_, _] => score_by_setting(trials),
        _ => None,
    };
    ready(curves.or_else(|| score_by_trial(trials))?)
}

/// The names of the first trial's settings that some other trial has another value for.
fn varied_settings(trials: &[LeaderboardEntry]) -> Vec<&str> {
    let varies = |(name, value): &(&String, &Value)| {
        trials.iter().any(|trial| trial.params.get(*name) != Some(value))
    };
    trials[0].params.iter().filter(varies).map(|(name, _)| name.as_str()).collect()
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

/// The trial's values of these settings.
fn values_text(trial: &LeaderboardEntry, names: &[&str]) -> String {
    let values = names.iter().filter_map(|name| trial.params.get(*name));
    Vec::from_iter(values.map(setting_text)).join(" · ")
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
fn cost_by_rate(trials: &[LeaderboardEntry], histories: &[Vec<Point>]) -> Option<Figure> {
    let mut curves: Vec<(&LeaderboardEntry, Series)> = trials
        .iter()
        .zip(histories)
        .filter(|(_, history)| !history.is_empty())
        .map(|(trial, history)| (trial, costs(history, |point| Some(point.cost))))
        .collect();
    let rate = |trial: &LeaderboardEntry| {
        trial.params.get("learning_rate").and_then(Value::as_f64).unwrap_or(0.0)
    };
    curves.sort_by(|a, b| rate(a.0).total_cmp(&rate(b.0)));
    // Of many rates, the chosen one stays, with others evenly from the smallest to the largest.
    let (tried, gaps) = (curves.len(), MOST_CURVES - 2);
    if tried > MOST_CURVES {
        let kept = Vec::from_iter((0..=gaps).map(|step| step * (tried - 1) / gaps));
        let is_kept = |(place, (trial, _)): &(usize, (&LeaderboardEntry, Series))| {
            trial.chosen || kept.contains(place)
        };
        curves = curves.into_iter().enumerate().filter(is_kept).map(|(_, curve)| curve).collect();
    }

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
            .named(format!("α {}{outcome}", values_text(trial, &["learning_rate"])))
    };
    Some(Figure::new(
        format!(
            "The cost by learning rate α, on the first fold. One that is too small crawls, and one \
             that is too large climbs.{}",
            shown_of(curves.len(), tried, "rates")
        ),
        Axis::new("iteration", Scale::Count),
        Axis::linear("cost J").within(range),
        curves.into_iter().enumerate().map(layer).collect(),
    ))
}

/// The score against the number that took most values, with a curve for each value of the other
/// setting, if there is one.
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
    let x = setting_axis(name, &values);
    let point = |trial: &LeaderboardEntry| {
        let value = trial.params[name].as_f64()?;
        let place = values.iter().position(|other| *other == value)?;
        Some((if x.scale == Scale::Category { place as f64 } else { value }, trial.score?))
    };
    let other = varied_settings(trials).into_iter().find(|other| other != name);
    let curve_name = |trial| {
        other.map(|other| format!("{} {}", setting_name(other), values_text(trial, &[other])))
    };

    type Points = Vec<(f64, f64)>;
    let mut curves: IndexMap<Option<String>, Points> = IndexMap::new();
    for trial in trials {
        curves.entry(curve_name(trial)).or_default().extend(point(trial));
    }
    // The leaderboard is sorted, so these are the best.
    let left_out = shown_of(MOST_CURVES, curves.len(), "curves, the best");
    curves.truncate(MOST_CURVES);
    // The legend lists numbers by their size.
    let size = |label: &Option<String>| label.as_ref()?.rsplit(' ').next()?.parse::<f64>().ok();
    curves.sort_by(|a, _, b, _| size(a).unwrap_or(0.0).total_cmp(&size(b).unwrap_or(0.0)));
    let y = axis_for(&metric_label(&trials[0]), curves.values().flatten().map(|(_, score)| *score));
    let layer = |(group, (label, mut points)): (usize, (Option<String>, Points))| {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Layer { label, ..Mark::Steps(points.into_iter().collect()).in_group(group) }
    };
    let mut layers: Vec<Layer> = curves.into_iter().enumerate().map(layer).collect();
    let chosen = trials.iter().filter(|trial| trial.chosen).filter_map(point).collect();
    layers.push(Mark::Landmarks(chosen).in_grey().named("chosen"));
    Some(Figure::new(score_caption(&trials[0]) + &left_out, x, y, layers))
}

/// `values` ascend. A scale must keep them apart, which none does for 0, 0.001, 0.01 and so on.
fn setting_axis(name: &str, values: &[f64]) -> Axis {
    let (least, middle, most) = (values[0], values[values.len() / 2], values[values.len() - 1]);
    let is_even = middle - least > 0.25 * (most - least);
    if values.len() <= MOST_NAMED_VALUES || !is_even && least <= 0.0 {
        let ticks = values.iter().map(|value| number::short(*value, 3)).collect();
        return Axis::of_categories(setting_name(name), ticks);
    }
    let are_whole = values.iter().all(|value| value.fract() == 0.0);
    match is_even {
        true => Axis::new(setting_name(name), if are_whole { Scale::Count } else { Scale::Linear }),
        false => Axis::new(format!("{}, log scale", setting_name(name)), Scale::Log),
    }
}

/// The best trials, one in each row.
fn score_by_trial(trials: &[LeaderboardEntry]) -> Option<Figure> {
    let scored: Vec<(&LeaderboardEntry, f64)> =
        trials.iter().filter_map(|trial| Some((trial, trial.score?))).take(MOST_TRIALS).collect();
    scored.get(1)?;
    let is_mixed = trials.iter().any(|trial| trial.algorithm != trials[0].algorithm);
    let varied = varied_settings(trials);
    let name = |(rank, (trial, _)): (usize, &(&LeaderboardEntry, f64))| match is_mixed {
        true => format!("{}. {}", rank + 1, trial.algorithm.to_string().replace('_', " ")),
        false => values_text(trial, &varied),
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
    let key = match is_mixed {
        true => String::new(),
        false => {
            let names = Vec::from_iter(varied.iter().map(|name| setting_name(name)));
            format!(" Each row is named by its {}.", prose::list(&names))
        }
    };
    let left_out = shown_of(scored.len(), trials.len(), "trials, the best");
    let is_blend = trials.iter().filter(|trial| trial.chosen).count() > 1;
    Some(Figure::new(
        score_caption(&trials[0]) + &key + strokes + &left_out,
        Axis::linear(metric_label(&trials[0])),
        Axis::of_categories("", scored.iter().enumerate().map(name).collect()),
        vec![
            Mark::Intervals { y, low, high }.in_grey(),
            points(false).in_group(0).named("tried"),
            points(true).in_group(1).named(if is_blend { "in the blend" } else { "chosen" }),
        ],
    ))
}
