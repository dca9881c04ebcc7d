//! Cuts the rows of a format that has typed cells into pieces.

use std::sync::Arc;

use super::{Piece, PieceSink};
use crate::{
    problem::Result,
    table::{
        Limits,
        grid::{Grid, locate},
        limits::check_bytes,
        names::Header,
    },
};

pub struct Emitter<'a, 's> {
    /// The rows that have not been sent, which always include the last.
    pub grid: Grid,
    pub rows_sent: u64,
    text_sent: u64,
    header: Arc<Header>,
    limits: &'a Limits,
    sink: &'a mut PieceSink<'s>,
}

impl<'a, 's> Emitter<'a, 's> {
    pub fn new(header: Header, limits: &'a Limits, sink: &'a mut PieceSink<'s>) -> Self {
        Self {
            grid: Grid::new(header.names.len()),
            rows_sent: 0,
            text_sent: 0,
            header: Arc::new(header),
            limits,
            sink,
        }
    }

    /// Adds `rows` rows. `push` is given a row among them, a column, and the grid to add that cell
    /// to.
    pub fn push_rows(
        &mut self,
        rows: usize,
        push: impl Fn(usize, usize, &mut Grid) -> Result<()>,
    ) -> Result<()> {
        let width = self.grid.width;
        self.limits.check_shape(
            (self.rows_sent + self.grid.rows as u64).saturating_add(rows as u64),
            width.max(1),
        )?;
        self.grid.slots.reserve(rows.min(Grid::rows_for(width)) * width);
        for row in 0..rows {
            if self.grid.is_full() {
                self.send()?;
            }
            for column in 0..width {
                push(row, column, &mut self.grid).map_err(|problem| {
                    let problem = problem.in_row(self.grid.rows as u64 + 1);
                    locate(problem.in_column(&self.header.names[column]), self.rows_sent)
                })?;
            }
            self.grid.rows += 1;
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let grid = self.grid.take(self.header.names.len());
        self.rows_sent += grid.rows as u64;
        // A dictionary's text is copied into each of its rows, so it counts as unpacked bytes.
        self.text_sent += grid.text.len() as u64;
        check_bytes(self.text_sent, self.limits.bytes)?;
        (self.sink)(Piece::of_cells(&self.header, grid))
    }

    pub fn finish(mut self) -> Result<()> {
        self.send()
    }
}
