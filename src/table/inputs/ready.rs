//! Rows whose numbers are numbers already, as in most requests. They need no evidence.

use arrow_buffer::ScalarBuffer;

use super::InputReader;
use crate::{
    problem::Result,
    table::{
        ColumnType, Table, Values,
        cells::Gaps,
        chunked::runs,
        grid::{Grid, Slot, locate},
        typing::{Part, Reading},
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

    /// Gives the slot of `input` in any row.
    #[inline(always)]
    fn column(self, input: usize) -> impl Fn(usize) -> Slot {
        let start = self.positions.map_or(input, |positions| positions[input]) * self.steps[1];
        let slots = &self.grid.slots[..];
        move |row| slots[start + row * self.steps[0]]
    }

    /// A grid of just the inputs, in which an absent cell is a gap.
    pub(super) fn to_grid(self, inputs: usize) -> Result<Grid> {
        let mut grid = Grid::new(inputs);
        grid.slots.reserve(self.rows * inputs);
        for row in 0..self.rows {
            let cell = |input| self.grid.resolve(self.column(input)(row));
            grid.push_row((0..inputs).map(cell)).map_err(|problem| locate(problem, 0))?;
        }
        Ok(grid)
    }
}

impl InputReader {
    /// The table, unless a cell is absent, or a number or date has to be made from something else.
    pub(super) fn ready_table(&self, cells: View<'_>, gaps: &Gaps) -> Option<Table> {
        let (rows, mut numbers) = (cells.rows, self.ready_numbers(cells)?);
        gaps.blank_out(&mut numbers);
        let numbers = ScalarBuffer::from(numbers);
        let labels = |input, reading| {
            let mut part = Part::new(reading, rows);
            for slot in (0..rows).map(cells.column(input)) {
                part.push(gaps.applied_to(cells.grid.resolve(slot)));
            }
            Values::from(part)
        };
        let values = self.inputs.iter().enumerate().map(|(input, (_, kind))| match kind {
            ColumnType::Category => labels(input, Reading::Codes),
            ColumnType::Text => labels(input, Reading::Strings),
            _ => Values::Numbers(numbers.slice(input * rows, rows).into()),
        });
        Some(self.table(rows, values))
    }

    /// A run of numbers for each input, all in one allocation.
    fn ready_numbers(&self, cells: View<'_>) -> Option<Vec<f64>> {
        let mut numbers = vec![0.0; cells.rows * self.inputs.len()];
        for band in runs(cells.rows, BAND) {
            for (input, &(_, kind)) in self.inputs.iter().enumerate() {
                let slots = band.clone().map(cells.column(input));
                for (number, slot) in
                    numbers[input * cells.rows..][band.clone()].iter_mut().zip(slots)
                {
                    *number = match (kind, slot) {
                        (ColumnType::Number, Slot::Number(value)) if value.is_finite() => value,
                        (_, Slot::Absent) => return None,
                        (ColumnType::Category | ColumnType::Text, _) | (_, Slot::Gap) => f64::NAN,
                        _ => return None,
                    };
                }
            }
        }
        Some(numbers)
    }
}
