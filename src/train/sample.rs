//! Samples of rows, for the figures that do not need them all.

use rand::RngExt;

use super::{
    examples::Examples,
    report::{Cells, DesignSample},
};
use crate::{
    compute::{Context, Rows},
    features::{Encoded, Features, Response},
    learn::{Block, Blocks, Loss, RowPlot, Shape},
    model::AlgorithmName,
    table::Values,
};

pub const PLOTTED_ROWS: usize = 2000;
/// A design has fewer rows where it would have more cells than this, but never fewer than these.
const MOST_DESIGN_CELLS: usize = 32_000;
const LEAST_DESIGN_ROWS: usize = 100;
/// Likewise for the inputs' own cells.
const MOST_KEPT_CELLS: usize = 8000;
const LEAST_KEPT_ROWS: usize = 24;
/// A plot of a cost over its parameters needs few dimensions.
const MOST_COST_PLOT_TERMS: usize = 12;
/// The stream of the job's seed that samples draw from.
const STREAM: u64 = 0x5a3f;

/// All `rows` if there are at most `most`; else that many, ascending and evenly spread. Large
/// samples come in short runs, which are read many times quicker than single rows.
pub fn sample(rows: &Rows<'_>, most: usize, context: &Context) -> Vec<u32> {
    if rows.len() <= most {
        return rows.iter().map(|row| row as u32).collect();
    }
    let run = (most / 500).clamp(1, 64);
    let (runs, mut rng) = (most / run, context.rng(STREAM));
    let mut picked = Vec::with_capacity(most);
    for index in 0..runs {
        let [start, end] = [index, index + 1].map(|index| index * rows.len() / runs);
        let start = rng.random_range(start..=end - run);
        picked.extend((start..start + run).map(|position| rows.get(position) as u32));
    }
    picked
}

/// Whether a model's cost can be drawn over its parameters.
pub fn has_cost_plot(algorithm: AlgorithmName, loss: Option<Loss>, shape: Shape) -> bool {
    algorithm.about().is_some_and(|about| about.plot == Some(RowPlot::Cost))
        && loss.is_some_and(|loss| loss == Loss::Squared || loss.classes().is_some())
        && shape.sparse == 0
        && shape.dense <= MOST_COST_PLOT_TERMS
}

/// Whether any of a model's plots is drawn from a [`design`].
pub fn is_plotted(algorithm: AlgorithmName, loss: Option<Loss>, shape: Shape) -> bool {
    let plot = algorithm.about().and_then(|about| about.plot);
    plot.is_some_and(|plot| plot != RowPlot::Cost) || has_cost_plot(algorithm, loss, shape)
}

/// Some of `rows` as a solver sees them.
pub fn design(
    examples: &Examples,
    features: &Features,
    response: Response,
    rows: &[u32],
    context: &Context,
) -> DesignSample {
    let most = (MOST_DESIGN_CELLS / features.terms.len().max(1)).max(LEAST_DESIGN_ROWS);
    let rows = sample(&Rows::Picked(rows), most, context);
    let mut block = Block::default();
    Encoded::new(features, &examples.frame)
        .labelled(&examples.labels, response)
        .fill(&Rows::Picked(&rows), &mut block);
    DesignSample {
        terms: features.terms.clone(),
        cells: block.view().iter().copied().collect(),
        targets: block.target()[..rows.len()].to_vec().into(),
        weights: block.weights()[..rows.len()].to_vec().into(),
        of_rows: examples.rows().len(),
    }
}

/// Those of the sampled `rows` whose cells are stored, for plots and effects.
pub fn rows_to_keep(rows: &[u32], inputs: usize) -> Vec<u32> {
    let count = (MOST_KEPT_CELLS / inputs).max(LEAST_KEPT_ROWS).min(rows.len());
    // An even step could fall in with a period of the table, such as its weeks.
    let mut rng = Context::new(0).rng(STREAM);
    let stretch = |at: usize| at * rows.len() / count..(at + 1) * rows.len() / count;
    (0..count).map(|at| rows[rng.random_range(stretch(at))]).collect()
}

/// The inputs' own cells in these rows.
pub fn cells(examples: &Examples, rows: &[u32]) -> Vec<Cells> {
    let columns = &examples.frame.table().columns;
    let rows = || rows.iter().map(|&row| row as usize);
    let of_column = |values: &Values| match values {
        Values::Numbers(cells) => Cells::Numbers(rows().map(|row| cells.get(row)).collect()),
        Values::Codes { codes, levels } => Cells::Levels(
            rows()
                .map(|row| levels.get(codes.get(row) as usize).cloned().unwrap_or_default())
                .collect(),
        ),
        Values::Strings(_) => Cells::Text,
    };
    columns.iter().map(|column| of_column(&column.values)).collect()
}
