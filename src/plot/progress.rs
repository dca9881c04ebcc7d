//! How the cost and the score changed: by iteration, and by the number of rows.

use super::{
    Pending, Subject, TrainedRef,
    figure::{Axis, Figure, Mark, Scale, Series},
    ready,
    spacing::extent,
};
use crate::{
    compute::Point,
    model::AlgorithmName,
    train::{LearningPoint, Method, Metric},
};

pub(super) fn costs(history: &[Point], cost: fn(&Point) -> Option<f64>) -> Series {
    history.iter().filter_map(|point| Some((point.iteration as f64, cost(point)?))).collect()
}

/// Few points are shown one by one.
fn trace(series: Series) -> Mark {
    if series.x.len() <= 30 { Mark::Steps(series) } else { Mark::Line(series) }
}

/// Logarithmic where most of the values would otherwise lie flat on the floor.
pub(super) fn axis_for(label: &str, values: impl IntoIterator<Item = f64>) -> Axis {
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
