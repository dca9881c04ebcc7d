//! A model of one or two inputs, drawn over its rows by asking it for predictions on a grid.

use std::collections::BTreeSet;

use ndarray::ArrayView1;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Pending, Subject, Trained,
    figure::{Axis, Figure, Grid, Layer, Mark, Scale, Series, extent, padded, spaced},
};
use crate::{
    compute::Context,
    model::{Answers, PredictOptions, Predictions},
    problem::Result,
    table::{Column, ColumnType, Input, Table, Values},
    train::Cells,
};

const CURVE_POINTS: usize = 200;
const GRID_POINTS: [usize; 2] = [96, 64];
const MOST_LEVELS: usize = 30;
/// A category beside the input of a `fit` gives one curve per level.
const MOST_CURVES: usize = 8;

/// One input along an axis. A category's levels are at 0, 1, ….
struct Dimension<'a> {
    input: &'a Input,
    axis: Axis,
    range: [f64; 2],
    /// Where each sampled row lies; NaN for a gap.
    places: Vec<f64>,
}

impl<'a> Dimension<'a> {
    fn all(trained: Trained<'a>) -> Option<Vec<Self>> {
        let (inputs, cells) = (trained.model.inputs(), &trained.evidence.inputs);
        let dimension = |(input, cells)| Self::new(input, cells, trained);
        (inputs.len() == cells.len()).then(|| inputs.iter().zip(cells).map(dimension).collect())?
    }

    fn new(input: &'a Input, cells: &Cells, trained: Trained<'_>) -> Option<Self> {
        let label = trained.label(&input.name);
        match cells {
            Cells::Numbers(numbers) => {
                let range = padded(extent(numbers.iter().copied())?, 0.04);
                let scale =
                    if input.kind == ColumnType::Datetime { Scale::Time } else { Scale::Linear };
                Some(Self {
                    input,
                    axis: Axis::new(label, scale).within(range),
                    range,
                    places: numbers.to_vec(),
                })
            }
            Cells::Levels(cells) => {
                let levels: BTreeSet<&String> =
                    cells.iter().filter(|cell| !cell.is_empty()).collect();
                let levels: Vec<String> = levels.into_iter().cloned().collect();
                let place =
                    |cell| levels.binary_search(cell).map_or(f64::NAN, |level| level as f64);
                let (places, range) =
                    (cells.iter().map(place).collect(), [-0.5, levels.len() as f64 - 0.5]);
                let fits = (1..=MOST_LEVELS).contains(&levels.len());
                fits.then(|| Self {
                    input,
                    axis: Axis::of_categories(label, levels),
                    range,
                    places,
                })
            }
            Cells::Text => None,
        }
    }

    fn levels(&self) -> &[String] {
        &self.axis.categories
    }

    /// Where to draw a row: those of one level are spread out, so that they do not hide each other.
    fn shown(&self, row: usize) -> f64 {
        self.places[row]
            + if self.levels().is_empty() { 0.0 } else { jitter(row, &self.input.name) }
    }

    fn column(&self, places: Vec<f64>) -> Column {
        let values = match self.levels() {
            [] => Values::Numbers(places.into()),
            levels => {
                let codes: Vec<u32> = places
                    .iter()
                    .map(|place| (place.round() as u32).min(levels.len() as u32 - 1))
                    .collect();
                Values::Codes { codes: codes.into(), levels: levels.into() }
            }
        };
        Column { name: self.input.name.as_str().into(), kind: self.input.kind, values }
    }
}

/// An offset from −0.35 to 0.35 that looks random, and is the same for a row and a column.
pub(super) fn jitter(row: usize, column: &str) -> f64 {
    0.7 * (xxh3_64_with_seed(column.as_bytes(), row as u64) as f64 / u64::MAX as f64 - 0.5)
}

/// The model's answers at every combination of `nodes`, one list per input; the first varies fastest.
fn predict<'a>(
    trained: Trained<'a>,
    dimensions: &[Dimension<'_>],
    nodes: &[Vec<f64>],
    intervals: Option<f64>,
) -> Result<Predictions<'a>> {
    let rows = nodes.iter().map(Vec::len).product();
    let mut run = 1;
    let column = |(dimension, nodes): (&Dimension<'_>, &Vec<f64>)| {
        let places = (0..rows).map(|row| nodes[row / run % nodes.len()]).collect();
        run *= nodes.len();
        dimension.column(places)
    };
    let table = Table { rows, columns: dimensions.iter().zip(nodes).map(column).collect() };
    trained.model.predict(
        &table,
        &PredictOptions { intervals, ..PredictOptions::default() },
        &Context::new(0),
    )
}

/// A regression's curve, or the positive class's probability, along one input.
pub(super) fn fit(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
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
            let y = match (answers.values, answers.probabilities.zip(positive)) {
                (_, Some((probabilities, class))) => probabilities.column(class).to_vec(),
                (Answers::Numbers(numbers), _) => numbers,
                _ => Vec::new(),
            };
            if let Some(ends) = answers.intervals.filter(|_| levels.len() <= 3) {
                let side = |side: usize| x.iter().zip(&ends).map(move |(x, ends)| (*x, ends[side]));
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

pub(super) fn decision_boundary(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let classes = trained.model.goal.classes()?;
    let dimensions: [Dimension<'_>; 2] = Dimension::all(trained)?.try_into().ok()?;
    Some(Box::new(move || {
        let nodes = [0, 1].map(|axis| spaced(dimensions[axis].range, GRID_POINTS[axis]));
        let probabilities =
            predict(trained, &dimensions, &nodes, None)?.probabilities.unwrap_or_default();
        // How far the class is ahead of the next, or of the threshold: 0 on its boundary.
        let lead = |class: usize, row: ArrayView1<'_, f64>| match classes.positive {
            Some(positive) if class == positive => row[positive] - classes.threshold + f64::EPSILON,
            Some(positive) => classes.threshold - row[positive] - f64::EPSILON,
            None => {
                row[class]
                    - row
                        .iter()
                        .enumerate()
                        .filter(|(other, _)| *other != class)
                        .fold(0.0, |best, (_, p)| p.max(best))
            }
        };
        let (mut regions, mut points) = (Vec::new(), Vec::new());
        let target = trained.model.target().unwrap_or_default();
        for (class, name) in trained.class_names().into_iter().enumerate() {
            let leads: Vec<f64> =
                probabilities.rows().into_iter().map(|row| lead(class, row)).collect();
            if leads.iter().any(|lead| *lead > 0.0) {
                let z = leads.chunks(GRID_POINTS[0]).map(<[f64]>::to_vec).collect();
                regions.push(
                    Mark::Region(Grid { x: nodes[0].clone(), y: nodes[1].clone(), z })
                        .in_group(class),
                );
            }
            let rows = trained
                .evidence
                .targets
                .iter()
                .enumerate()
                .filter(|(_, target)| **target == class as f64);
            let series: Series =
                rows.map(|(row, _)| (dimensions[0].shown(row), dimensions[1].shown(row))).collect();
            let label =
                if classes.positive.is_some() { format!("{target} = {name}") } else { name };
            points.push(Mark::Points(series).in_group(class).named(label));
        }
        let note = trained.sample_note(trained.evidence.targets.len());
        let [x, y] = dimensions.map(|dimension| dimension.axis);
        regions.append(&mut points);
        Ok(Figure::new(
            format!(
                "Points are training rows. Each region has the colour of the class that is predicted there.{note}"
            ),
            x,
            y,
            regions,
        ))
    }))
}
