//! A run of rows as a model reads them, beside their own cells for an answer to repeat.

use std::sync::Arc;

use crate::table::{
    Cell, Delimiter, ReadAs, Strings, Table,
    grid::Grid,
    names::{Header, position_of},
};

#[derive(Debug)]
pub struct Batch {
    /// The model's inputs.
    pub table: Table,
    /// How many rows came before.
    pub first_row: u64,
    /// Of a WAV file, in hertz.
    pub sample_rate: Option<u32>,
    /// Each input's position among the own columns.
    pub(in crate::table) positions: Vec<usize>,
    pub(in crate::table) own: OwnCells,
}

#[derive(Debug)]
pub(in crate::table) enum OwnCells {
    File {
        header: Arc<Header>,
        /// How many columns the first batch had. A JSON file may bring more later.
        shown: usize,
        grid: Grid,
        delimiter: Option<Delimiter>,
    },
    Stored(Table, Arc<ReadAs>),
}

impl Batch {
    /// The names of the own columns. They are the same in every batch of a file.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| match &self.own {
            OwnCells::File { header, .. } => header.names[column].as_str(),
            OwnCells::Stored(table, _) => &table.columns[column].name,
        })
    }

    /// A row's cells as the file or the dataset has them.
    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        (0..self.width()).map(move |column| match &self.own {
            OwnCells::File { grid, .. } => grid.cell(row, column),
            OwnCells::Stored(table, _) => table.columns[column].cell(row),
        })
    }

    /// The own cells of a column as text, if the rows have that column.
    pub fn texts_of(&self, name: &str) -> Option<Strings> {
        Some(self.cells_of(name)?.map(Cell::to_text).collect())
    }

    /// Whether a column's own cells are numbers, which have lost their spelling.
    pub fn has_numbers_in(&self, name: &str) -> bool {
        self.cells_of(name).is_some_and(|mut cells| cells.any(|it| matches!(it, Cell::Number(_))))
    }

    fn cells_of(&self, name: &str) -> Option<impl Iterator<Item = Cell<'_>>> {
        let column = match &self.own {
            OwnCells::File { header, .. } => {
                position_of(name, header.names.iter().map(String::as_str))?
            }
            OwnCells::Stored(table, _) => {
                position_of(name, table.columns.iter().map(|column| &*column.name))?
            }
        };
        Some((0..self.table.rows).map(move |row| match &self.own {
            OwnCells::File { grid, .. } => grid.cell(row, column),
            OwnCells::Stored(table, _) => table.columns[column].cell(row),
        }))
    }

    fn width(&self) -> usize {
        match &self.own {
            OwnCells::File { shown, .. } => *shown,
            OwnCells::Stored(table, _) => table.columns.len(),
        }
    }
}
