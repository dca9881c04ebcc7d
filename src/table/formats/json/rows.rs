//! Gathers JSON objects into grids.

use std::{borrow::Cow, sync::Arc};

use super::{
    keys::JsonKeys,
    pattern::Pattern,
    scan::{ScanError, ScanResult, Scanner, check_depth},
};
use crate::{
    problem::Result,
    table::{
        Cell,
        cells::excerpt,
        formats::Piece,
        grid::{Grid, Slot},
        limits::{MAX_NAME_BYTES, check_columns, oversized, unreadable},
        names::Header,
    },
};

pub struct RowBuilder<'k> {
    keys: Cow<'k, JsonKeys>,
    /// Whether other keys are passed over, or become columns.
    are_keys_fixed: bool,
    pattern: Option<Pattern>,
    /// Refuses a grid of too many cells, before it is made.
    check_cells: &'k dyn Fn(usize) -> Result<()>,
    pub grid: Grid,
    /// How many of the grid's slots have been given a value.
    filled: usize,
    header: Option<Arc<Header>>,
}

impl<'k> RowBuilder<'k> {
    pub fn new(fixed: Option<&'k JsonKeys>) -> Self {
        let keys = fixed.map_or_else(Cow::default, Cow::Borrowed);
        let grid = Grid::new(keys.names.len());
        Self {
            keys,
            are_keys_fixed: fixed.is_some(),
            pattern: None,
            check_cells: &|_| Ok(()),
            grid,
            filled: 0,
            header: None,
        }
    }

    /// For rows that are all held at once, where each new key adds a cell to every one of them.
    pub fn within(self, check_cells: &'k dyn Fn(usize) -> Result<()>) -> Self {
        Self { check_cells, ..self }
    }

    /// Whether every row has had every key.
    pub fn is_dense(&self) -> bool {
        self.filled == self.grid.slots.len()
    }

    /// Adds the row that `fill` puts values in, or nothing if it fails.
    #[inline(always)]
    pub fn row(&mut self, fill: impl FnOnce(&mut Self) -> ScanResult<()>) -> ScanResult<()> {
        (self.check_cells)((self.grid.rows + 1) * self.keys.names.len().max(1))?;
        self.grid.slots.resize((self.grid.rows + 1) * self.grid.width, Slot::Absent);
        let outcome = fill(self);
        self.grid.truncate(self.grid.rows + usize::from(outcome.is_ok()));
        outcome
    }

    /// Adds the object at `scanner` as a row, and some of the next ones if they are written alike.
    /// Commas between them are required in an array, and allowed in JSON Lines.
    pub fn objects(&mut self, scanner: &mut Scanner<'_>, is_in_array: bool) -> ScanResult<()> {
        let start = *scanner;
        self.row(|rows| rows.object(scanner))?;
        // Learning a pattern costs as much as reading a few rows.
        if self.grid.rows == 4 {
            self.pattern = Pattern::of(start, &self.keys);
        }
        let Some(pattern) = &self.pattern else { return Ok(()) };
        let (end, rows) = (*scanner, self.grid.rows);
        let most = rows.next_multiple_of(Grid::rows_for(self.grid.width));
        if pattern.read(scanner, is_in_array, &mut self.grid, most).is_some() {
            self.filled += (self.grid.rows - rows) * pattern.filled;
        } else {
            // The caller reads the same rows one by one, and reports the fault with its position.
            self.grid.truncate(rows);
            (*scanner, self.pattern) = (end, None);
        }
        Ok((self.check_cells)(self.grid.rows * self.keys.names.len())?)
    }

    /// Puts the members of an object in the unfinished row.
    pub fn object(&mut self, scanner: &mut Scanner<'_>) -> ScanResult<()> {
        scanner.expect(b'{', "an object with a value for each column")?;
        let (mut next, mut is_first) = (0, true);
        while scanner.has_item(b'}', std::mem::take(&mut is_first))? {
            // Keys mostly come in the columns' order, and a comparison is quicker than a lookup.
            // Without it the benchmark's `json-wide` takes 1.24 times the processor time.
            if let Some(key) = self.keys.written.get(next)
                && scanner.rest().starts_with(key)
                && !opens_object(scanner, key.len())
            {
                scanner.at += key.len();
                self.put(next, scanner)?;
                next += 1;
            } else if let Some(column) = self.member(&scanner.key()?, scanner, 1)? {
                next = column + 1;
            }
        }
        Ok(())
    }

    /// Takes the value of `key`, and gives its column. The members of an object go to columns of
    /// their own, named `key.member`.
    pub fn member(
        &mut self,
        key: &str,
        scanner: &mut Scanner<'_>,
        depth: usize,
    ) -> ScanResult<Option<usize>> {
        if key.len() > MAX_NAME_BYTES {
            return Err(oversized("A column's name", MAX_NAME_BYTES).into());
        }
        if scanner.peek() == Some(b'{') {
            check_depth(depth)?;
            scanner.items(|scanner, inner| {
                self.member(&format!("{key}.{}", inner.unwrap_or_default()), scanner, depth + 1)
                    .map(drop)
            })?;
            return Ok(None);
        }
        let column = self.column(key)?;
        match column {
            Some(column) => self.put(column, scanner)?,
            None => drop(scanner.skip_value(depth)?),
        }
        Ok(column)
    }

    fn column(&mut self, key: &str) -> Result<Option<usize>> {
        let known = self.keys.position(key);
        if known.is_some() || self.are_keys_fixed {
            return Ok(known);
        }
        let column = self.keys.names.len();
        check_columns(column + 1)?;
        (self.check_cells)((self.grid.rows + 1) * (column + 1))?;
        self.keys.to_mut().push(key);
        if column == self.grid.width {
            // The unfinished row is widened too, and there is room to spare for more keys.
            self.grid.rows += 1;
            self.grid.widen(column + 1 + column / 8);
            self.grid.rows -= 1;
        }
        Ok(Some(column))
    }

    /// An array is kept as its text.
    #[inline(always)]
    fn put(&mut self, column: usize, scanner: &mut Scanner<'_>) -> ScanResult<()> {
        let at = self.grid.rows * self.grid.width + column;
        if !matches!(self.grid.slots[at], Slot::Absent) {
            return Err(repeated(&self.keys.names[column]));
        }
        // Each arm stores its own slot, since copying one that has just been made stalls the processor.
        match scanner.peek() {
            Some(b'"') => self.grid.slots[at] = self.grid.hold(Cell::Text(&scanner.string()?))?,
            Some(b'[') => {
                self.grid.slots[at] = self.grid.hold(Cell::Text(scanner.skip_value(2)?))?
            }
            _ => match scanner.literal()? {
                Cell::Number(value) if !value.is_nan() => self.grid.slots[at] = Slot::Number(value),
                cell => self.grid.slots[at] = self.grid.hold(cell)?,
            },
        }
        self.filled += 1;
        Ok(())
    }

    /// Hands on the rows so far.
    pub fn take_piece(&mut self) -> Result<Piece> {
        let header = match self.header.take() {
            Some(header) if header.names.len() == self.keys.names.len() => header,
            _ => Arc::new(Header::new(&self.keys.names)?),
        };
        let grid = self.grid.take(self.keys.names.len());
        Ok(Piece::of_cells(self.header.insert(header), grid))
    }
}

#[inline(always)]
fn opens_object(scanner: &Scanner<'_>, offset: usize) -> bool {
    Scanner { at: scanner.at + offset, ..*scanner }.peek() == Some(b'{')
}

#[cold]
fn repeated(key: &str) -> ScanError {
    unreadable(format!("An object has the key `{}` twice.", excerpt(key))).in_column(key).into()
}
