//! A model's inputs as axes, and its answers on a grid over them.

use std::collections::BTreeSet;

use super::{
    TrainedRef,
    figure::{Axis, Scale},
    spacing::{extent, jitter, padded},
};
use crate::{
    compute::Context,
    model::{PredictOptions, Predictions},
    problem::Result,
    table::{Column, ColumnType, Input, Table, Values},
    train::Cells,
};

/// Plots of the data itself need few dimensions.
const MOST_INPUTS: usize = 3;
const MOST_LEVELS: usize = 30;

/// One input along an axis. A category's levels are at 0, 1, ….
pub(super) struct Dimension<'a> {
    pub input: &'a Input,
    pub axis: Axis,
    pub range: [f64; 2],
    /// Where each sampled row lies; NaN for a gap.
    pub places: Vec<f64>,
}

impl<'a> Dimension<'a> {
    pub fn all(trained: TrainedRef<'a>) -> Option<Vec<Self>> {
        let (inputs, cells) = (&trained.model.inputs, &trained.evidence.inputs);
        let dimension = |(input, cells)| Self::new(input, cells, trained);
        (inputs.len() == cells.len() && inputs.len() <= MOST_INPUTS)
            .then(|| inputs.iter().zip(cells).map(dimension).collect())?
    }

    fn new(input: &'a Input, cells: &Cells, trained: TrainedRef<'_>) -> Option<Self> {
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

    pub fn levels(&self) -> &[String] {
        &self.axis.categories
    }

    /// Where to draw a row: those of one level are spread out, so that they do not hide each other.
    pub fn shown(&self, row: usize) -> f64 {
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

/// The model's answers at every combination of `nodes`, one list per input; the first varies fastest.
pub(super) fn predict<'a>(
    trained: TrainedRef<'a>,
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
