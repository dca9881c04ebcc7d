//! Where the table lies among the rows of a sheet or a text file: what stands above it, and whether
//! it has a header.

mod header;
mod rows;
mod top;

use self::{
    header::{is_header, is_list, is_units_row},
    rows::{Row, filled, is_rule},
    top::find_top,
};
use super::{Findings, Settings};
use crate::{
    problem::{Result, Warning},
    table::{
        Cell,
        cells::{excerpt, is_unit},
        names::{Header, Wanted},
    },
};

/// How many of a file's first rows are looked at.
pub const HEAD_ROWS: usize = 120;

/// Positions among the first rows.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The table's first row, be it the header.
    pub top: usize,
    pub has_header: bool,
    /// Whether a line of dashes underlines the header.
    has_rule: bool,
    has_units: bool,
    /// Whether the table is a list of words, whose first could still be its name.
    is_list: bool,
}

impl Layout {
    /// With `skip_rows`, `rows` must already start below the skipped ones.
    pub fn find(rows: &[Row<'_>], settings: Settings<'_>) -> Self {
        let options = settings.options;
        let wanted = settings.expected.map(|expected| expected.wanted);
        let named = wanted
            .filter(|_| options.header != Some(false))
            .and_then(|wanted| row_naming(rows, wanted));
        let top = match options.skip_rows {
            Some(_) => rows.iter().take_while(|row| filled(row) == 0).count(),
            None => named.unwrap_or_else(|| find_top(rows)),
        };
        let Some((first, body)) = rows.get(top..).and_then(<[_]>::split_first) else {
            return Self {
                top,
                has_header: false,
                has_rule: false,
                has_units: false,
                is_list: false,
            };
        };
        let is_list = options.header.is_none()
            && wanted.is_none()
            && is_list(first, body)
            && is_header(first, body);
        let has_header = options.header.unwrap_or_else(|| match wanted {
            Some(wanted) => named == Some(top) || !wanted.are_numbered(),
            None if is_list => false,
            None => is_header(first, body),
        });
        let has_rule = has_header && body.first().is_some_and(|row| is_rule(row));
        // A row to predict must not be taken for one of units because of a slip in it.
        let names_unit = |row: &Row<'_>| {
            row.iter().any(|cell| is_unit(cell.to_text().trim_matches(['(', ')', '[', ']'])))
        };
        let may_have_units = settings.expected.is_none_or(|expected| expected.read_as.units_row)
            || body.first().is_some_and(names_unit);
        let has_units = has_header
            && !has_rule
            && !body.is_empty()
            && options.units_row.unwrap_or_else(|| may_have_units && is_units_row(body));
        Self { top, has_header, has_rule, has_units, is_list }
    }

    /// The first row of data.
    pub fn body(self) -> usize {
        self.top + usize::from(self.has_header) + usize::from(self.has_rule || self.has_units)
    }

    /// Names for `width` columns, the first `unnamed` of which the header row has no cell for.
    pub fn header(self, rows: &[Row<'_>], unnamed: usize, width: usize) -> Result<Header> {
        if !self.has_header {
            return Header::numbered(width);
        }
        let given = rows[self.top].iter().map(|cell| cell.to_text());
        let blanks = || std::iter::repeat("".into());
        Header::new(blanks().take(unnamed).chain(given).chain(blanks()).take(width))
    }

    /// Tells the user what was guessed. `skipped` counts the rows above `top`, as `skip_rows` would.
    pub fn report(
        self,
        rows: &[Row<'_>],
        skipped: usize,
        settings: Settings<'_>,
        findings: &mut Findings,
    ) {
        let options = settings.options;
        findings.read_as.header = Some(self.has_header);
        findings.read_as.skip_rows = Some(options.skip_rows.unwrap_or(0) + skipped);
        findings.read_as.units_row = self.has_units;
        if let Some(text) = rows[..self.top]
            .iter()
            .filter(|row| !is_rule(row))
            .flatten()
            .find(|&&cell| cell != Cell::Gap)
        {
            let message = format!(
                "The {skipped} rows above the table, from `{}` on, were left out. `skip_rows=0` keeps them.",
                excerpt(&text.to_text())
            );
            findings.warnings.push(Warning::new("rows_above_table", message));
        }
        if self.is_list {
            let message = format!(
                "`{}` looks like the words below it, and was read as a row. `header=true` makes it \
                 the column's name.",
                excerpt(&rows[self.top][0].to_text())
            );
            findings.warnings.push(Warning::new("no_header", message));
        }
        if self.has_units && options.units_row.is_none() {
            let message = "The row below the header seems to hold units, and was left out. `units_row=false` keeps it.";
            findings.warnings.push(Warning::new("units_row", message));
        }
    }
}

/// The first of the rows that name most of the wanted columns.
fn row_naming(rows: &[Row<'_>], wanted: &Wanted) -> Option<usize> {
    // The levels of a file without a header may look like its columns' names.
    let rows = &rows[..rows.len().min(if wanted.are_numbered() { 1 } else { HEAD_ROWS })];
    let mut best = (0, None);
    for (index, row) in rows.iter().enumerate() {
        let count = row.iter().filter(|cell| wanted.has(&cell.to_text())).count();
        if count >= wanted.names.len() {
            return Some(index);
        }
        if count > best.0 && !wanted.are_numbered() {
            best = (count, Some(index));
        }
    }
    best.1
}
