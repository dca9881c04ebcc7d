//! The rows that effects are averaged over.

use std::iter::repeat_n;

use indexmap::IndexSet;
use rand::seq::SliceRandom;

use crate::{
    compute::Context,
    plot::TrainedRef,
    table::{Column, Input, MISSING_CODE, Table, Values},
    train::Cells,
};

const MADE_UP_ROWS: usize = 200;

pub(super) struct Background {
    /// The model's inputs. Texts are empty, since a model keeps none.
    pub sample: Table,
    pub is_made_up: bool,
}

/// At most `most` of so many rows, evenly spread.
pub(super) fn spread(rows: usize, most: usize) -> Vec<u32> {
    let count = rows.min(most);
    (0..count).map(|at| (at * rows / count) as u32).collect()
}

impl TrainedRef<'_> {
    /// The stored sample. An imported model has none, nor has a wide one of format 1: there each
    /// column is drawn by itself from its distribution in training.
    pub(super) fn background(self) -> Background {
        let (model, stored) = (self.model, &self.evidence.inputs);
        let rows = stored.iter().find_map(|cells| match cells {
            Cells::Numbers(numbers) => Some(numbers.len()),
            Cells::Levels(levels) => Some(levels.len()),
            Cells::Text => None,
        });
        let is_made_up = stored.len() != model.inputs.len();
        let rows = rows.unwrap_or(if is_made_up { MADE_UP_ROWS } else { 1 });
        let column = |(at, input): (usize, &Input)| {
            let values = match stored.get(at) {
                Some(Cells::Numbers(numbers)) => Values::Numbers(numbers.to_vec().into()),
                Some(Cells::Levels(cells)) => codes(cells),
                Some(Cells::Text) => Values::Strings(repeat_n("", rows).collect()),
                None => model.distributions[at].typical_cells(input.kind, rows),
            };
            let column = Column { name: input.name.as_str().into(), kind: input.kind, values };
            let mut order = spread(rows, rows);
            if is_made_up {
                order.shuffle(&mut Context::new(0).rng(at as u64));
            }
            column.pick(&order)
        };
        let columns = model.inputs.iter().enumerate().map(column).collect();
        Background { sample: Table { rows, columns }, is_made_up }
    }
}

fn codes(cells: &[String]) -> Values {
    let mut levels = IndexSet::new();
    let code = |cell| match String::is_empty(cell) {
        true => MISSING_CODE,
        false => levels.insert_full(cell).0 as u32,
    };
    let codes: Vec<u32> = cells.iter().map(code).collect();
    Values::Codes { codes: codes.into(), levels: levels.into_iter().cloned().collect() }
}
