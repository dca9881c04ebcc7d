//! A saved variable, as both kinds of file give it.

use crate::table::Cell;

pub struct SavedVariable {
    pub name: String,
    /// `None` for what fits no table: a struct, or a complex, sparse or three-dimensional array.
    pub matrix: Option<SavedMatrix>,
}

pub struct SavedMatrix {
    pub rows: usize,
    pub columns: usize,
    /// Column by column.
    pub cells: MatrixCells,
}

pub enum MatrixCells {
    Numbers(Vec<f64>),
    Texts(Vec<String>),
}

impl SavedMatrix {
    /// `None` unless there are as many cells as the shape says, and some.
    pub fn new(rows: usize, columns: usize, cells: MatrixCells) -> Option<Self> {
        let count = match &cells {
            MatrixCells::Numbers(numbers) => numbers.len(),
            MatrixCells::Texts(texts) => texts.len(),
        };
        (count > 0 && rows.checked_mul(columns) == Some(count)).then_some(Self {
            rows,
            columns,
            cells,
        })
    }

    pub fn cell(&self, index: usize) -> Cell<'_> {
        match &self.cells {
            MatrixCells::Numbers(numbers) => Cell::Number(numbers[index]),
            MatrixCells::Texts(texts) => Cell::Text(&texts[index]),
        }
    }
}
