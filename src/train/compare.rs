//! Comparing a new version with the current one, on rows that neither has learnt from.

use ndarray::{Array2, Axis};

use super::{
    examples::DescribedTable,
    folds::{keys_in_both, overlap},
    inspect::{matched_rows, share_with_a_twin},
    prepared::Inputs,
    review::{HeldOutRows, Trained},
    scoring::score,
};
use crate::{
    compute::{Context, Rows},
    features::Frame,
    model::{Goal, Model, class_name},
    problem::{Code, Problem, Result},
    table::{Input, Table, level_key},
};

/// Fewer rows than this say too little, unless they are all that the user gave to be judged by.
const LEAST_ROWS: usize = 30;

/// Each version's loss, as the new one measures it.
pub struct Comparison {
    pub rows: usize,
    pub new: f64,
    pub current: f64,
}

pub fn compare(
    inputs: Inputs<'_>,
    trained: &Trained,
    current: &Model,
    learnt_from: Option<DescribedTable<'_>>,
    context: &Context,
) -> Result<Comparison> {
    let refuse = |detail: &str| Problem::new(Code::UnsuitableData, detail);
    // The current version knows most ids, so the new one is judged where it knew them too.
    let held_out = trained.of_known_ids.as_ref().or(trained.held_out.as_ref());
    let held_out = held_out.ok_or_else(|| refuse("The new version was not validated."))?;
    let columns = super::scoring::evaluation_inputs(current)?;
    let UnseenRows { table, positions, rows } =
        UnseenRows::find(inputs, held_out, (current, &columns), learnt_from)?;
    let given = inputs.validation.filter(|_| held_out.is_second_dataset);
    if rows.len() < LEAST_ROWS.min(given.map_or(usize::MAX, |_| held_out.rows.len())) {
        return Err(refuse(&format!(
            "Only {} of the held-out rows are new to it, and {LEAST_ROWS} are needed. Add rows, or \
             give a `validation.dataset` that neither has seen.",
            rows.len()
        )));
    }
    let (goal, rows) = (&trained.model.goal, Rows::Picked(&rows));
    let truth = held_out.truth.select(&positions);
    let frame = Frame::select(&table, &current.inputs, context)?;
    let theirs = in_class_order(current.outputs(&frame, &rows, context)?, current, goal);
    let loss = |outputs: Array2<f64>| score(goal, &truth, outputs.view()).0.loss();
    let new = loss(held_out.outputs.select(Axis(0), &positions));
    Ok(Comparison { rows: rows.len(), new, current: loss(theirs) })
}

/// The held-out rows that the current version has not learnt from either.
pub struct UnseenRows {
    /// The held-out rows' dataset, as the current version reads it.
    pub table: Table,
    /// Their positions among the held-out rows, and their rows in `table`.
    pub positions: Vec<usize>,
    pub rows: Vec<u32>,
}

impl UnseenRows {
    /// `columns` are the current version's inputs and its target.
    pub fn find(
        inputs: Inputs<'_>,
        held_out: &HeldOutRows,
        (current, columns): (&Model, &[Input]),
        learnt_from: Option<DescribedTable<'_>>,
    ) -> Result<Self> {
        let given = inputs.validation.filter(|_| held_out.is_second_dataset);
        let dataset = given.unwrap_or(inputs.dataset);
        let conformed = |dataset: DescribedTable<'_>| {
            dataset.table.conformed(&dataset.description.read_as, columns, &current.read_as)
        };
        let table = conformed(dataset)?;
        let was_seen = match learnt_from {
            Some(earlier) if given.is_some() => {
                let seen = overlap([&table, &conformed(earlier)?], columns, false)?;
                (0..table.rows as u32).map(|row| seen.binary_search(&row).is_ok()).collect()
            }
            Some(earlier) => {
                let [keys, earlier] = keys_in_both([&table, &conformed(earlier)?], columns)?;
                // Where rows seldom agree by chance, a second copy of an old row is as old.
                matched_rows(&keys, &earlier, share_with_a_twin(&earlier) < 0.5)
            }
            None if given.is_some() => vec![false; table.rows],
            None => {
                return Err(Problem::new(
                    Code::UnsuitableData,
                    "Its training rows are unknown, because it was imported or its dataset is deleted. \
                 Give `validation.dataset`, with rows that neither has seen.",
                ));
            }
        };
        let unseen = held_out.rows.iter().enumerate().filter(|(_, row)| !was_seen[**row as usize]);
        let (positions, rows) = unseen.unzip();
        Ok(Self { table, positions, rows })
    }
}

/// A model's outputs with a column for each of `goal`'s classes, if it has classes.
fn in_class_order(outputs: Array2<f64>, model: &Model, goal: &Goal) -> Array2<f64> {
    let Some(classes) = goal.classes() else { return outputs };
    let key = |class| level_key(&class_name(class)).into_owned();
    let known: Vec<String> = model.classes().iter().map(key).collect();
    let columns: Vec<_> =
        classes.values.iter().map(|class| known.iter().position(|it| *it == key(class))).collect();
    Array2::from_shape_fn((outputs.nrows(), columns.len()), |(row, class)| {
        columns[class].map_or(0.0, |column| outputs[(row, column)])
    })
}
