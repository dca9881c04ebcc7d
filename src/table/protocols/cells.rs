//! A request's cells, and how they are matched to a model's inputs.

use crate::{
    problem::{Code, Problem, Result, Warning},
    prose::first_few,
    table::{
        Cell, InputReader, Strings, Table,
        cells::excerpt,
        formats::{ListReader, ScanError, ScanResult, Scanner},
        grid::Grid,
        inputs::View,
        limits::{check_columns, unreadable},
        names::position_of,
    },
};

/// These protocols cannot be streamed, so a request may have only so many cells.
const MAX_REQUEST_CELLS: usize = 1 << 23;

/// The size of one array of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Extent {
    pub rows: usize,
    /// `None` for a flat list.
    pub width: Option<usize>,
}

impl Extent {
    pub fn cells(self) -> usize {
        self.rows.saturating_mul(self.width.unwrap_or(1))
    }
}

/// Cells in the order in which the request has them.
#[derive(Default)]
pub(super) struct CellBuffer(pub Grid);

impl CellBuffer {
    pub fn count(&self) -> usize {
        self.0.slots.len()
    }

    /// Makes room for about `cells` more. Many get all the room that a request can need: growing
    /// by steps would hold the old cells beside the new, while untouched room takes no memory.
    pub fn reserve(&mut self, cells: usize) {
        let all = MAX_REQUEST_CELLS.saturating_sub(self.count());
        self.0.slots.reserve(if self.count() + cells > 1 << 19 { all } else { cells.min(1 << 15) });
    }

    pub fn push(&mut self, cell: Cell<'_>) -> Result<()> {
        check_cells(self.count() + 1)?;
        let slot = self.0.hold(cell)?;
        self.0.slots.push(slot);
        Ok(())
    }

    /// Reads one cell, a list of cells, or a list of such lists, all of one length.
    pub fn read(&mut self, scanner: &mut Scanner<'_>) -> ScanResult<Extent> {
        self.reserve(scanner.rest().len() / 8);
        if !scanner.eat(b'[') {
            return self.read_cell(scanner).map(|()| Extent { rows: 1, width: None });
        }
        let mut numbers = ListReader::default();
        if scanner.peek() != Some(b'[') {
            return Ok(Extent { rows: self.read_list(scanner, &mut numbers)?, width: None });
        }
        let mut extent = Extent { rows: 0, width: None };
        while scanner.has_item(b']', extent.rows == 0)? {
            scanner.expect(b'[', "a list of cells")?;
            let length = self.read_list(scanner, &mut numbers)?;
            extent.rows += 1;
            let width = *extent.width.get_or_insert(length);
            if length != width {
                let row = extent.rows;
                let detail = format!("Row {row} has {length} cells, but the first has {width}.");
                return Err(unreadable(detail).in_row(row as u64).into());
            }
        }
        Ok(extent)
    }

    /// Reads from just inside a list to its end, and gives its length.
    fn read_list<'a>(
        &mut self,
        scanner: &mut Scanner<'a>,
        numbers: &mut ListReader<'a>,
    ) -> ScanResult<usize> {
        let before = self.count();
        while scanner.has_item(b']', self.count() == before)? {
            self.read_cell(scanner)?;
            numbers.read_on(scanner, &mut self.0, MAX_REQUEST_CELLS);
        }
        Ok(self.count() - before)
    }

    pub fn read_cell(&mut self, scanner: &mut Scanner<'_>) -> ScanResult<()> {
        match scanner.peek() {
            Some(b'"') => Ok(self.push(Cell::Text(&scanner.string()?))?),
            Some(b'[' | b'{') => Err(ScanError::Expected("a number, a string or null as a cell")),
            _ => Ok(self.push(scanner.literal()?)?),
        }
    }
}

pub(super) fn check_cells(cells: usize) -> Result<()> {
    if cells <= MAX_REQUEST_CELLS {
        return Ok(());
    }
    let detail = format!(
        "The request has {cells} or more cells, but may have at most {MAX_REQUEST_CELLS}. Send it \
         in parts, or as a file to `/v1/models/{{ref}}/predict`."
    );
    Err(Problem::new(Code::TooLarge, detail))
}

/// What is known of the columns.
#[derive(Debug)]
pub(super) enum ColumnNames {
    Names(Vec<String>),
    /// Names that a client may have made up, such as `input-1`. Unless the model knows one of them,
    /// the columns are its inputs in order.
    Labels(Vec<String>),
}

/// A table whose cells are not yet typed.
#[derive(Debug)]
pub struct RequestCells {
    grid: Grid,
    extent: Extent,
    /// How far apart in the grid two neighbouring rows are, and two neighbouring columns.
    steps: [usize; 2],
    columns: ColumnNames,
}

impl RequestCells {
    /// From one array, which was read row by row.
    pub(super) fn of_rows(grid: Grid, extent: Extent, columns: ColumnNames) -> Result<Self> {
        let width = extent.width.unwrap_or(1);
        let (ColumnNames::Names(names) | ColumnNames::Labels(names)) = &columns;
        if extent.rows > 0 && !names.is_empty() && names.len() != width {
            let detail = format!("{} columns are named, but a row has {width} cells.", names.len());
            return Err(unreadable(detail));
        }
        Ok(Self { grid, extent, steps: [width, 1], columns })
    }

    /// From a grid whose first columns are `names`.
    pub(super) fn of_grid(grid: Grid, names: Vec<String>) -> Self {
        let extent = Extent { rows: grid.rows, width: Some(names.len()) };
        Self { steps: [grid.width, 1], grid, extent, columns: ColumnNames::Names(names) }
    }

    /// From named arrays, which were read one after another: each a column, or one that is all.
    pub(super) fn of_arrays(grid: Grid, arrays: Vec<(String, Extent)>) -> Result<Self> {
        check_columns(arrays.len())?;
        let Some((first_name, first)) = arrays.first() else {
            return Err(unreadable("The request has no inputs."));
        };
        let (rows, is_column) = (first.rows, |extent: &Extent| extent.width.unwrap_or(1) == 1);
        if arrays.len() == 1 && !is_column(first) {
            return Self::of_rows(grid, *first, ColumnNames::Labels(Vec::new()));
        }
        for (name, extent) in &arrays {
            let detail = if !is_column(extent) {
                format!("`{}` is one of several inputs, so it must be one column.", excerpt(name))
            } else if extent.rows != rows {
                let (name, first_name) = (excerpt(name), excerpt(first_name));
                format!("`{name}` has {} rows, but `{first_name}` has {rows}.", extent.rows)
            } else {
                continue;
            };
            return Err(unreadable(detail).in_column(excerpt(name)));
        }
        let extent = Extent { rows, width: Some(arrays.len()) };
        let columns = ColumnNames::Names(arrays.into_iter().map(|(name, _)| name).collect());
        Ok(Self { grid, extent, steps: [1, rows], columns })
    }

    /// The cells of a column as text, if the request names that column.
    pub fn texts_of(&self, name: &str) -> Option<Strings> {
        let (ColumnNames::Names(names) | ColumnNames::Labels(names)) = &self.columns;
        let start = position_of(name, names.iter().map(String::as_str))? * self.steps[1];
        let cell = |row| self.grid.resolve(self.grid.slots[start + row * self.steps[0]]);
        Some((0..self.extent.rows).map(|row| cell(row).to_text()).collect())
    }

    /// The model's inputs, by name or else in order.
    pub fn read(&self, reader: &InputReader) -> Result<(Table, Vec<Warning>)> {
        let Extent { mut rows, width } = self.extent;
        let inputs = reader.names();
        let names = match &self.columns {
            ColumnNames::Names(names) if rows > 0 || !names.is_empty() => names,
            ColumnNames::Labels(labels) if labels.iter().any(|label| reader.needs(label)) => labels,
            _ if rows == 0 || width.unwrap_or(1) == inputs.len() => inputs,
            // A flat list cannot be a column of a model with several inputs, so it is one row.
            _ if width.is_none() && rows == inputs.len() => {
                rows = 1;
                inputs
            }
            _ => return Err(wrong_width(width.unwrap_or(1), inputs)),
        };
        reader
            .read_cells(names, View { grid: &self.grid, rows, steps: self.steps, positions: None })
    }
}

fn wrong_width(width: usize, inputs: &[String]) -> Problem {
    unreadable(format!(
        "Rows without column names must hold the model's {} inputs in order, but these have \
         {width} cells. The inputs are {}.",
        inputs.len(),
        first_few(inputs.iter().map(|name| format!("`{name}`")), 50),
    ))
}
