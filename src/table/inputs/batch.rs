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
        let rows = 0..self.table.rows;
        Some(match &self.own {
            OwnCells::File { header, grid, .. } => {
                let column = position_of(name, header.names.iter().map(String::as_str))?;
                rows.map(|row| grid.cell(row, column).to_text()).collect()
            }
            OwnCells::Stored(table, _) => {
                let column = position_of(name, table.columns.iter().map(|column| &*column.name))?;
                rows.map(|row| table.columns[column].cell(row).to_text()).collect()
            }
        })
    }

    fn width(&self) -> usize {
        match &self.own {
            OwnCells::File { shown, .. } => *shown,
            OwnCells::Stored(table, _) => table.columns.len(),
        }
    }
}
