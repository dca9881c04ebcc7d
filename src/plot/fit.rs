//! A model of one input, drawn as a curve over its rows.

use super::{
    Pending, Subject,
    figure::{Axis, Figure, Layer, Mark},
    inputs::{Dimension, predict},
    spacing::{extent, padded, spaced},
};

const CURVE_POINTS: usize = 200;
/// A category beside the input gives a curve for each level.
const MOST_CURVES: usize = 8;
const MOST_BANDS: usize = 3;

/// A regression's curve, or the positive class's probability, along one input.
pub(super) fn fit(subject: Subject<'_>) -> Option<Pending<'_>> {
    // Along an exposure the curve would only be a straight line.
    let trained = subject.trained.filter(|trained| trained.model.goal.exposure().is_none())?;
    let (target, dimensions) = (trained.model.target()?, Dimension::all(trained)?);
    let positive = match trained.model.goal.classes() {
        Some(classes) => Some(classes.positive.filter(|_| dimensions.len() == 1)?),
        None => None,
    };
    let splits = |dimension: &Dimension<'_>| (1..=MOST_CURVES).contains(&dimension.levels().len());
    let (along, split) = match &dimensions[..] {
        [_] => (0, None),
        [_, second] if splits(second) => (0, Some(1)),
        [first, _] if splits(first) => (1, Some(0)),
        _ => return None,
    };
    Some(Box::new(move || {
        let x = spaced(dimensions[along].range, CURVE_POINTS);
        let levels = split.map_or(&[][..], |split| dimensions[split].levels());
        let [mut bands, mut points, mut curves] = [const { Vec::new() }; 3];
        for group in 0..levels.len().max(1) {
            let mut nodes = vec![vec![group as f64]; dimensions.len()];
            nodes[along].clone_from(&x);
            // Not every model has intervals.
            let answers = predict(trained, &dimensions, &nodes, Some(0.95))
                .or_else(|_| predict(trained, &dimensions, &nodes, None))?;
            let shown = answers.values("probabilities").unwrap_or(&answers.columns[0].values);
            let y = shown.column(positive.unwrap_or(0)).to_vec();
            if let Some(ends) = answers.values("intervals").filter(|_| levels.len() <= MOST_BANDS) {
                let side =
                    |side: usize| x.iter().enumerate().map(move |(row, x)| (*x, ends[(row, side)]));
                bands.push(
                    Mark::Area(side(0).chain(side(1).rev()).collect())
                        .in_group(if split.is_some() { group } else { 1 }),
                );
            }
            let rows = trained.evidence.targets.iter().enumerate();
            let rows = rows.filter(|(row, _)| {
                split.is_none_or(|split| dimensions[split].places[*row] == group as f64)
            });
            let height =
                |target: f64| positive.map_or(target, |class| f64::from(target == class as f64));
            let dots = Mark::Points(
                rows.map(|(row, target)| (dimensions[along].shown(row), height(*target))).collect(),
            );
            let curve = Mark::Line(x.iter().copied().zip(y).collect());
            if let Some(split) = split {
                points.push(
                    dots.in_group(group)
                        .named(format!("{} = {}", dimensions[split].input.name, levels[group])),
                );
                curves.push(curve.in_group(group));
            } else {
                points.push(dots.in_group(0).named("rows"));
                curves.push(curve.in_group(1).named("prediction"));
            }
        }
        let y = match positive {
            Some(class) => {
                Axis::linear(format!("probability of {target} = {}", trained.class_names()[class]))
            }
            None => Axis::linear(trained.label(target))
                .within(view(&trained.evidence.targets, bands.iter().chain(&curves))),
        };
        let band = if bands.is_empty() { "" } else { " 95% of new rows should fall in the band." };
        let caption = format!(
            "Points are training rows.{band}{}",
            trained.sample_note(trained.evidence.targets.len())
        );
        Ok(Figure::new(
            caption,
            dimensions[along].axis.clone(),
            y,
            [bands, points, curves].concat(),
        ))
    }))
}

/// The targets' range, widened for the curves but not so far that a wild one flattens the rows.
fn view<'a>(targets: &[f64], curves: impl Iterator<Item = &'a Layer>) -> [f64; 2] {
    let rows = extent(targets.iter().copied()).unwrap_or_default();
    let [lowest, highest] = padded(rows, 0.5);
    let heights = curves.flat_map(|layer| match &layer.mark {
        Mark::Line(series) | Mark::Area(series) => &series.y[..],
        _ => &[],
    });
    padded(extent(heights.map(|y| y.clamp(lowest, highest)).chain(rows)).unwrap_or(rows), 0.04)
}
