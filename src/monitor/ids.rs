//! Finding the ids of a request's rows. A request without them is answered all the same.

use std::sync::Arc;

use super::{Recorder, keeping::Keeper};
use crate::{
    model::Model,
    problem::{Result, Warning},
    table::{Batch, FileSource, InputReader, Limits, ReadOptions, Strings, Table, Values},
};

/// A cell for each row, and the settings under which they were looked for.
pub struct Ids {
    pub(super) keeper: Arc<Keeper>,
    pub(super) cells: Strings,
    pub(super) are_numbers: bool,
}

impl Ids {
    fn of_texts(keeper: Arc<Keeper>, cells: Strings) -> Self {
        Self { keeper, cells, are_numbers: false }
    }

    pub(super) fn pick(&self, rows: &[u32]) -> Self {
        let all = Vec::from_iter(self.cells.iter());
        let cells = rows.iter().map(|&row| all[row as usize].to_owned()).collect();
        Self { keeper: self.keeper.clone(), cells, are_numbers: self.are_numbers }
    }
}

impl Recorder {
    /// The ids that `find` gives for the id column's name, if predictions are being kept.
    #[inline]
    pub fn ids(&self, find: impl FnOnce(&str) -> Option<Strings>) -> Option<Ids> {
        let keeper = self.keeper()?;
        find(&keeper.settings.id).map(|cells| Ids::of_texts(keeper, cells))
    }

    pub(super) fn ids_of(&self, batch: &Batch) -> Option<Ids> {
        let ids = self.ids(|id| batch.texts_of(id))?;
        Some(Ids { are_numbers: batch.has_numbers_in(&ids.keeper.settings.id), ..ids })
    }

    /// Reads JSON rows as the model's own `reader` does, with their ids.
    pub fn read_json(
        &self,
        (model, reader): (&Model, &InputReader),
        body: &[u8],
        options: &ReadOptions,
        limits: &Limits,
    ) -> Result<(Table, Vec<Warning>, Option<Ids>)> {
        let Some(keeper) = self.keeper() else {
            return reader
                .read(body, options, limits)
                .map(|(table, warnings)| (table, warnings, None));
        };
        if let Some(Ok((mut table, warnings))) =
            keeper.reader(model).map(|it| it.read(body, options, limits))
            && let Some(Values::Strings(cells)) = table.columns.pop().map(|column| column.values)
        {
            return Ok((table, warnings, Some(Ids::of_texts(keeper, cells))));
        }
        // Some rows lack the id, or it is one of the inputs. Only the general reader keeps the cells.
        let (table, warnings) = reader.read(body, options, limits)?;
        let mut cells = Vec::with_capacity(table.rows);
        reader.stream(FileSource::Arriving(Box::new(body)), options, limits, |batch| {
            let found = batch.texts_of(&keeper.settings.id);
            cells.extend(found.iter().flat_map(Strings::iter).map(str::to_owned));
            cells.resize(batch.first_row as usize + batch.table.rows, String::new());
            Ok(())
        })?;
        let ids =
            (cells.len() == table.rows).then(|| Ids::of_texts(keeper, cells.into_iter().collect()));
        Ok((table, warnings, ids))
    }
}
