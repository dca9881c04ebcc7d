//! How readers hand on a file's rows.

use std::sync::Arc;

use crate::{
    problem::Result,
    table::{Delimiter, grid::Grid, names::Header},
};

/// A run of rows. Every file gives at least one, and a later one may have more columns.
pub struct Piece {
    pub header: Arc<Header>,
    pub sample_rate: Option<u32>,
    delimiter: Option<Delimiter>,
    make_grid: Box<dyn FnOnce() -> Result<Grid> + Send>,
}

impl Piece {
    pub(super) fn of_cells(header: &Arc<Header>, grid: Grid) -> Self {
        Self::deferred(header, None, || Ok(grid))
    }

    /// `make_grid` runs on whichever thread takes the piece.
    pub(super) fn deferred(
        header: &Arc<Header>,
        delimiter: Option<Delimiter>,
        make_grid: impl FnOnce() -> Result<Grid> + Send + 'static,
    ) -> Self {
        Self {
            header: header.clone(),
            sample_rate: None,
            delimiter,
            make_grid: Box::new(make_grid),
        }
    }

    pub fn delimiter(&self) -> Option<Delimiter> {
        self.delimiter
    }

    /// A problem's row is counted within the piece.
    pub fn into_grid(self) -> Result<Grid> {
        (self.make_grid)()
    }
}

pub type PieceSink<'a> = dyn FnMut(Piece) -> Result<()> + 'a;
