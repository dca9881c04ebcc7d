//! What the components of PCA and ICA are.

use super::{
    Pending, Subject, TrainedRef,
    figure::{Axis, Figure, Mark, Scale, Series, shown_of},
    ready,
};
use crate::{
    learn::RowPlot,
    problem::Result,
    train::{Component, DesignSample},
};

const MOST_COMPONENTS: usize = 8;
const MOST_FEATURES: usize = 16;

/// ICA's are signals, and PCA's are directions among the features.
pub(super) fn components(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let all = &trained.report.components;
    all.first()?;
    match (trained.report.settings.algorithm.about()?.plot, &trained.evidence.design) {
        (Some(RowPlot::Signals), Some(design)) => Some(Box::new(move || signals(trained, design))),
        _ => ready(loadings(all)),
    }
}

fn numbered(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}

fn signals(trained: TrainedRef<'_>, design: &DesignSample) -> Result<Figure> {
    let sources = trained.outputs(design)?;
    let rows_per_point = trained.report.rows as f64 / sources.nrows() as f64;
    let mut layers = Vec::new();
    for (lane, source) in sources.columns().into_iter().take(MOST_COMPONENTS).enumerate() {
        let peak = source.fold(f64::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
        // Lanes count downwards.
        let point = |(index, value): (usize, &f64)| {
            (index as f64 * rows_per_point + 1.0, lane as f64 - 0.44 * value / peak)
        };
        layers.push(Mark::Line(source.iter().enumerate().map(point).collect()).in_group(lane));
    }
    Ok(Figure::new(
        format!(
            "The separated signals, each scaled to its peak.{}{}",
            shown_of(layers.len(), sources.ncols(), "components, the first"),
            trained.sample_note(sources.nrows())
        ),
        Axis::new("row", Scale::Count),
        Axis::of_categories("component", numbered(layers.len())),
        layers,
    ))
}

fn loadings(all: &[Component]) -> Figure {
    let components = &all[..all.len().min(MOST_COMPONENTS)];
    let row = |feature: &String| -> Vec<f64> {
        components
            .iter()
            .map(|component| component.loadings.get(feature).copied().unwrap_or(0.0))
            .collect()
    };
    let mut rows: Vec<(&String, Vec<f64>)> =
        components[0].loadings.keys().map(|feature| (feature, row(feature))).collect();
    let mut caption =
        "The weight of each scaled feature in each component: blue is positive, orange negative."
            .to_owned()
            + &shown_of(components.len(), all.len(), "components, the first");
    if rows.len() > MOST_FEATURES {
        caption += &shown_of(MOST_FEATURES, rows.len(), "features, the weightiest");
        let weight = |row: &[f64]| -> f64 {
            row.iter().zip(components).map(|(x, c)| x * x * c.explained_variance_ratio).sum()
        };
        rows.sort_by(|a, b| weight(&b.1).total_cmp(&weight(&a.1)));
        rows.truncate(MOST_FEATURES);
    }
    let (features, values): (_, Vec<Vec<f64>>) =
        rows.into_iter().map(|(name, row)| (name.clone(), row)).unzip();
    let peak = values.iter().flatten().fold(f64::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
    let shades = values.iter().map(|row| row.iter().map(|value| value / peak).collect()).collect();
    Figure::new(
        caption,
        Axis::of_categories("component", numbered(components.len())),
        Axis::of_categories("", features),
        vec![Mark::Cells { values, shades }.in_grey()],
    )
}

pub(super) fn explained_variance(subject: Subject<'_>) -> Option<Pending<'_>> {
    let components = &subject.trained?.report.components;
    components.get(1)?;
    let share = |(index, component): (usize, &Component)| {
        (index as f64 + 1.0, 100.0 * component.explained_variance_ratio)
    };
    let each: Series = components.iter().enumerate().map(share).collect();
    let running = each.points().scan(0.0, |sum, (x, share)| {
        *sum += share;
        Some((x, *sum))
    });
    let together = Mark::Steps(running.collect()).in_group(1).named("with those before it");
    ready(Figure::new(
        "How much of the scaled features' variance the components account for.",
        Axis::new("component", Scale::Count),
        Axis::linear("share of the variance (%)").within([-3.0, 103.0]),
        vec![Mark::Steps(each).in_group(0).named("alone"), together],
    ))
}
