//! Rows whose numbers are numbers already, as in most requests. They need no evidence.

use std::{ops::Range, sync::Arc};

use arrow_buffer::ScalarBuffer;

use super::schema::InputSchema;
use crate::{
    problem::Result,
    table::{
        Chunked, ColumnType, Table, Values,
        cells::{Decimal, Gaps},
        chunked::runs,
        grid::{Grid, Slot, locate},
        typing::{ColumnPart, Reading},
    },
};

/// So many rows stay in the cache while each column takes its cells from them.
const BAND: usize = 64;

/// A grid's slots as a table, row by row or column by column.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub grid: &'a Grid,
    pub rows: usize,
    /// How far apart two neighbouring rows are, and two neighbouring columns.
    pub steps: [usize; 2],
    /// The column of each input, unless they are in order.
    pub positions: Option<&'a [usize]>,
}

impl<'a> View<'a> {
    pub(super) fn of(grid: &'a Grid) -> Self {
        Self { grid, rows: grid.rows, steps: [grid.width, 1], positions: None }
    }

    #[inline(always)]
    fn start(self, input: usize) -> usize {
        self.positions.map_or(input, |positions| positions[input]) * self.steps[1]
    }

    /// The slots of `input` in `rows`.
    #[inline(always)]
    fn column(self, input: usize, rows: Range<usize>) -> impl Iterator<Item = &'a Slot> {
        let (slots, start, step) = (&self.grid.slots[..], self.start(input), self.steps[0]);
        rows.map(move |row| &slots[start + row * step])
    }

    /// A grid of just the inputs, in which an absent cell is a gap.
    pub(super) fn to_grid(self, inputs: usize) -> Result<Grid> {
        let mut grid = Grid::new(inputs);
        grid.slots.reserve(self.rows * inputs);
        for row in 0..self.rows {
            let cell =
                |input| self.grid.resolve(self.grid.slots[self.start(input) + row * self.steps[0]]);
            grid.push_row((0..inputs).map(cell)).map_err(|problem| locate(problem, 0))?;
        }
        Ok(grid)
    }
}

impl InputSchema {
    /// The table, unless a cell is absent, or a number or date has to be made from something else.
    pub(super) fn ready_table(&self, cells: View<'_>, gaps: &[Arc<Gaps>]) -> Option<Table> {
        let mut table = self.table_of_runs(self.ready_numbers(cells)?, cells.rows, gaps);
        for (input, column) in table.columns.iter_mut().enumerate() {
            let reading = match column.kind {
                ColumnType::Category => Reading::Codes,
                ColumnType::Text => Reading::Strings,
                ColumnType::Number | ColumnType::Datetime => continue,
            };
            let mut part = ColumnPart::new(reading, cells.rows);
            for &slot in cells.column(input, 0..cells.rows) {
                part.push(gaps[input].applied_to(cells.grid.resolve(slot)));
            }
            column.values = part.into();
        }
        Some(self.cast(table))
    }

    /// The table of inputs that are all numbers, from a run of those for each.
    pub(super) fn table_of_numbers(&self, numbers: Vec<f64>) -> Table {
        let rows = numbers.len() / self.inputs.len();
        self.cast(self.table_of_runs(numbers, rows, &self.gaps))
    }

    /// Gives every input its run of `numbers`, whatever its type.
    fn table_of_runs(&self, mut numbers: Vec<f64>, rows: usize, gaps: &[Arc<Gaps>]) -> Table {
        for (run, gaps) in numbers.chunks_mut(rows.max(1)).zip(gaps) {
            gaps.blank_out(run, Decimal::Point);
        }
        if rows == 1 {
            return self
                .as_read(1, numbers.iter().map(|&cell| Values::Numbers(Chunked::single(cell))));
        }
        let numbers = ScalarBuffer::from(numbers);
        let run = |input: usize| Values::Numbers(numbers.slice(input * rows, rows).into());
        self.as_read(rows, (0..self.inputs.len()).map(run))
    }

    /// A run of numbers for each input, all in one allocation.
    fn ready_numbers(&self, cells: View<'_>) -> Option<Vec<f64>> {
        let mut numbers = vec![0.0; cells.rows * self.inputs.len()];
        for band in runs(cells.rows, BAND) {
            for (input, &(_, kind)) in self.inputs.iter().enumerate() {
                let mut slots = cells.column(input, band.clone());
                match kind {
                    ColumnType::Number => {
                        copy_numbers(slots, &mut numbers[input * cells.rows..][band.clone()])?
                    }
                    ColumnType::Datetime => {
                        slots.all(|slot| *slot == Slot::Gap).then_some(())?;
                        numbers[input * cells.rows..][band.clone()].fill(f64::NAN);
                    }
                    _ => slots.all(|slot| *slot != Slot::Absent).then_some(())?,
                }
            }
        }
        // Without an early exit this vectorises.
        let has_infinity =
            numbers.iter().fold(false, |any, number| any | (number.abs() == f64::INFINITY));
        (!has_infinity).then_some(numbers)
    }
}

#[inline(always)]
fn copy_numbers<'a>(slots: impl Iterator<Item = &'a Slot>, numbers: &mut [f64]) -> Option<()> {
    for (number, slot) in numbers.iter_mut().zip(slots) {
        *number = match *slot {
            Slot::Number(value) => value,
            _ => {
                std::hint::cold_path();
                (*slot == Slot::Gap).then_some(f64::NAN)?
            }
        };
    }
    Some(())
}
