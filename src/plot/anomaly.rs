//! The scores of a model that finds unusual rows, and how well they find known cases.

use super::{
    Pending, Subject,
    classes::{guide, series},
    figure::{Axis, Figure, Layer, Mark, Scale, Series},
    ready,
};
use crate::{
    model::Goal,
    train::{ClassCurves, Scores},
};

/// Scores that reach this many times the typical one are drawn by their logarithms.
const WIDE: f64 = 20.0;

/// Each score by its rank, which spreads out the few rows that matter.
pub(super) fn scores(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.of_task?;
    let Goal::Anomaly(model) = &trained.model.goal else { return None };
    let (knots, rows) = (&model.percentiles, trained.report.rows.max(2) as f64);
    let rank = |percent: &f64| ((1.0 - percent / 100.0) * rows).round().max(1.0);
    let curve: Series =
        knots.percents.iter().map(rank).zip(knots.scores.iter().copied()).rev().collect();
    let is_wide = knots.scores[0] > 0.0 && curve.y[0] > WIDE * curve.y[curve.y.len() / 2];
    let threshold = [1.0, rows].into_iter().map(|rank| (rank, model.threshold)).collect();
    let mut layers = vec![
        Mark::Line(curve).in_group(0).named("training rows"),
        Mark::Guide(threshold).in_grey().named("flagged above this"),
    ];
    let listed =
        (1_u32..).zip(&trained.evidence.strangest).filter(|(_, row)| row.known == Some(true));
    let cases: Series = listed.map(|(rank, row)| (rank.into(), row.score)).collect();
    if !cases.x.is_empty() {
        layers.push(Mark::Points(cases).in_group(1).named("known cases"));
    }
    ready(Figure::new(
        "The training rows, from the strangest on. Rows before a steep drop stand apart from the rest.",
        Axis::new("rank", Scale::Log),
        Axis::new("score", if is_wide { Scale::Log } else { Scale::Linear }),
        layers,
    ))
}

fn held_out(subject: Subject<'_>) -> Option<(&ClassCurves, &Scores)> {
    let trained = subject.of_task.filter(|trained| trained.report.anomaly.is_some())?;
    trained.evidence.curves.first().zip(trained.report.metrics.validation.as_ref())
}

fn curve<'a>(
    points: &[[f64; 2]],
    area: f64,
    (labels, reading): ([&str; 2], &str),
    chance: Layer,
) -> Option<Pending<'a>> {
    let [x, y] = labels.map(|label| Axis::linear(label).within([-0.02, 1.02]));
    let line =
        Mark::Line(series(points)).in_group(0).named(format!("known cases (area {area:.3})"));
    let caption = format!("The nearer to the top {reading}, the better. From held-out cases.");
    ready(Figure::new(caption, x, y, vec![line, chance]))
}

pub(super) fn roc(subject: Subject<'_>) -> Option<Pending<'_>> {
    let (curves, scores) = held_out(subject)?;
    let words = (["share of other rows flagged", "share of cases flagged"], "left");
    curve(&curves.roc, scores.auc?, words, guide("chance", [0.0, 1.0]))
}

pub(super) fn precision_recall(subject: Subject<'_>) -> Option<Pending<'_>> {
    let (curves, scores) = held_out(subject)?;
    let chance = guide("chance", [scores.cases? / scores.rows as f64; 2]);
    curve(&curves.precision_recall, scores.pr_auc?, (["recall", "precision"], "right"), chance)
}
