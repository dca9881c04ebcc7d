//! A run of rows whose cells are not yet typed: what every format is read into.

use super::{
    Cell,
    limits::{MAX_CELL_BYTES, oversized},
    oddities::Oddities,
};
use crate::problem::{Problem, Result};

/// A cell whose text, if it has any, lies in its grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// A JSON object lacks this key.
    Absent,
    Gap,
    Number(f64),
    Time(f64),
    Text {
        start: u32,
        end: u32,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Grid {
    pub rows: usize,
    /// Slots per row, which may be more than there are columns.
    pub width: usize,
    /// Row by row.
    pub slots: Vec<Slot>,
    pub text: String,
    pub oddities: Oddities,
}

impl Grid {
    /// Readers aim for grids of this many cells, which stay in the processor's cache.
    const CELLS: usize = 1 << 17;
    /// Readers end a grid early once it has this much text.
    pub const TEXT_BYTES: usize = 8 << 20;

    /// How many rows make a grid of this width. Wide tables get more cells, or their columns would
    /// be stored in very short chunks.
    pub fn rows_for(width: usize) -> usize {
        (Self::CELLS / width.max(1)).max((8 * Self::CELLS / width.max(1)).min(256))
    }

    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// Takes the rows, and leaves a grid of `width` with room for as many.
    pub fn take(&mut self, width: usize) -> Self {
        let next = Self { slots: Vec::with_capacity(self.slots.len()), ..Self::new(width) };
        std::mem::replace(self, next)
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= Self::TEXT_BYTES
            || self.slots.len().max(self.rows) >= Self::CELLS / 2
                && self.rows >= Self::rows_for(self.width)
    }

    /// Adds a row of `width` cells.
    pub fn push_row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        for cell in cells {
            self.push(cell).map_err(|problem| problem.in_row(self.rows as u64 + 1))?;
        }
        self.rows += 1;
        Ok(())
    }

    /// Adds a cell to the row that is being built.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) -> Result<()> {
        match cell {
            Cell::Number(value) if !value.is_nan() => self.slots.push(Slot::Number(value)),
            _ => self.hold(cell).map(|slot| self.slots.push(slot))?,
        }
        Ok(())
    }

    /// The slot for `cell`, whose text is copied.
    #[inline]
    pub fn hold(&mut self, cell: Cell<'_>) -> Result<Slot> {
        Ok(match cell {
            Cell::Number(value) | Cell::Time(value) if value.is_nan() => Slot::Gap,
            Cell::Gap => Slot::Gap,
            Cell::Number(value) => Slot::Number(value),
            Cell::Time(seconds) => Slot::Time(seconds),
            Cell::Text(text) if text.len() > MAX_CELL_BYTES => {
                return Err(oversized("A cell", MAX_CELL_BYTES));
            }
            Cell::Text(text) => {
                let start = self.text.len() as u32;
                self.text.push_str(text);
                let end = u32::try_from(self.text.len());
                Slot::Text {
                    start,
                    end: end.map_err(|_| oversized("The text", u32::MAX as usize))?,
                }
            }
        })
    }

    #[inline(always)]
    pub fn slot(&self, row: usize, column: usize) -> Slot {
        self.slots[row * self.width + column]
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.resolve(self.slot(row, column))
    }

    #[inline]
    pub fn resolve(&self, slot: Slot) -> Cell<'_> {
        match slot {
            Slot::Absent | Slot::Gap => Cell::Gap,
            Slot::Number(value) => Cell::Number(value),
            Slot::Time(seconds) => Cell::Time(seconds),
            Slot::Text { start, end } => Cell::trimmed(&self.text[start as usize..end as usize]),
        }
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        (0..self.width).map(move |column| self.cell(row, column))
    }

    /// Makes every row at least `width` slots wide.
    pub fn widen(&mut self, width: usize) {
        if width > self.width {
            let mut slots = vec![Slot::Absent; self.rows * width];
            for (wide, narrow) in slots.chunks_mut(width).zip(self.slots.chunks(self.width.max(1)))
            {
                wide[..narrow.len()].copy_from_slice(narrow);
            }
            (self.slots, self.width) = (slots, width);
        }
    }

    /// Removes `rows`, which are in rising order, and counts them as totals.
    pub fn remove_totals(&mut self, rows: &[usize]) {
        let mut kept = 0;
        for row in (0..self.rows).filter(|row| rows.binary_search(row).is_err()) {
            self.slots.copy_within(row * self.width..(row + 1) * self.width, kept * self.width);
            kept += 1;
        }
        self.truncate(kept);
        let first = rows.first().map_or(0, |&row| row as u64);
        self.oddities.totals_rows.add(rows.len() as u64, first);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows = rows;
        self.slots.truncate(rows * self.width);
    }
}

/// Turns a problem's row within a grid into its row in the file, and says so in the text.
pub fn locate(mut problem: Problem, rows_before: u64) -> Problem {
    if let Some(row) = &mut problem.row {
        *row += rows_before;
        problem.detail = format!("Row {row}: {}", problem.detail);
    }
    problem
}
