//! A regression's predictions beside the truth.

use super::{
    Pending, Subject, TrainedRef,
    figure::{Axis, Figure, Mark, Series},
    ready,
    spacing::{extent, padded},
};

/// The target's label, and (predicted, actual) pairs.
fn pairs(trained: TrainedRef<'_>) -> Option<(String, Series)> {
    let evidence = trained.evidence;
    let pairs: Series =
        evidence.predicted.iter().copied().zip(evidence.actual.iter().copied()).collect();
    (!pairs.x.is_empty()).then_some((trained.label(trained.model.target()?), pairs))
}

pub(super) fn predicted_vs_actual(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let (target, pairs) = pairs(trained)?;
    let range = padded(extent(pairs.x.iter().chain(&pairs.y).copied())?, 0.04);
    ready(Figure::new(
        format!("Perfect predictions would lie on the dashed line. {}", trained.scored_rows()),
        Axis::linear(format!("predicted {target}")).within(range),
        Axis::linear(format!("actual {target}")).within(range),
        vec![
            Mark::Points(pairs).in_group(0),
            Mark::Guide(range.into_iter().zip(range).collect()).in_grey(),
        ],
    ))
}

pub(super) fn residuals(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let (target, pairs) = pairs(trained)?;
    let residuals =
        pairs.points().map(|(predicted, actual)| (predicted, actual - predicted)).collect();
    let across = padded(extent(pairs.x)?, 0.04);
    ready(Figure::new(
        format!("A bend is a pattern that the model has missed. {}", trained.scored_rows()),
        Axis::linear(format!("predicted {target}")).within(across),
        Axis::linear("actual − predicted"),
        vec![
            Mark::Points(residuals).in_group(0),
            Mark::Guide(across.into_iter().zip([0.0; 2]).collect()).in_grey(),
        ],
    ))
}
