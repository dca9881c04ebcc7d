//! Where the table lies among the rows of a sheet or a text file: what stands above it, and whether
//! it has a header.

mod header;
mod rows;
mod stacked;
mod top;

use std::ops::Range;

use self::{
    header::{is_header, is_list, is_units_row},
    rows::{HeadRow, filled, is_rule, is_word},
    top::find_top,
};
use super::{ReadContext, ReadSummary};
use crate::{
    problem::{Problem, Result, Warning},
    table::{
        Cell,
        cells::{excerpt, is_unit},
        names::{Header, WantedColumns},
    },
};

/// How many of a file's first rows are looked at.
pub const HEAD_ROWS: usize = 120;

/// How many rows `header_rows` may state.
const MOST_HEADER_ROWS: usize = 10;

/// Positions among the first rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableLayout {
    /// The table's first row, be it the header.
    pub top: usize,
    /// The row after the header, which is `top` if there is none.
    header_end: usize,
    /// Whether a line of dashes underlines the header.
    has_rule: bool,
    has_units: bool,
    /// Whether the table is a list of words, whose first could still be its name.
    is_list: bool,
}

impl TableLayout {
    /// With `skip_rows`, `rows` must already start below the skipped ones.
    pub fn find(rows: &[HeadRow<'_>], context: ReadContext<'_>) -> Result<Self> {
        let options = context.options;
        if let Some(count) = options.header_rows.filter(|&count| count > MOST_HEADER_ROWS) {
            let allowed = format!("at most {MOST_HEADER_ROWS}; `skip_rows` passes over a preamble");
            return Err(Problem::invalid("header_rows", count, allowed));
        }
        let stated_header = match options.header_rows {
            Some(count) => Some(count > 0 && options.header != Some(false)),
            None => options.header,
        };
        let wanted = context.expected.map(|expected| expected.wanted);
        let named = wanted
            .filter(|_| stated_header != Some(false))
            .and_then(|wanted| row_naming(rows, wanted));
        let first_row = || match options.skip_rows {
            Some(_) => rows.iter().take_while(|row| filled(row) == 0).count(),
            None => find_top(rows),
        };
        let top = named.filter(|_| options.skip_rows.is_none()).unwrap_or_else(first_row);
        let Some((first, body)) = rows.get(top..).and_then(<[_]>::split_first) else {
            return Ok(Self { top, header_end: top, ..Self::default() });
        };
        let is_list = stated_header.is_none()
            && wanted.is_none()
            && is_list(first, body)
            && is_header(first, body);
        let has_header = stated_header.unwrap_or_else(|| match wanted {
            Some(wanted) => named == Some(top) || !wanted.are_numbered(),
            None if is_list => false,
            None => is_header(first, body),
        });
        if !has_header {
            return Ok(Self { top, header_end: top, is_list, ..Self::default() });
        }
        let header = stacked_header(rows, top, first_row, context).unwrap_or(top..top + 1);
        let body = &rows[header.end..];
        let has_rule = body.first().is_some_and(|row| is_rule(row));
        // A row to predict must not be taken for one of units because of a slip in it.
        let names_unit = |row: &HeadRow<'_>| {
            row.iter().any(|cell| is_unit(cell.to_text().trim_matches(['(', ')', '[', ']'])))
        };
        let may_have_units =
            context.expected.is_none_or(|expected| expected.read_as.units_row == Some(true))
                || body.first().is_some_and(names_unit);
        let has_units = !has_rule
            && !body.is_empty()
            && options.units_row.unwrap_or_else(|| may_have_units && is_units_row(body));
        Ok(Self { top: header.start, header_end: header.end, has_rule, has_units, is_list })
    }

    pub fn has_header(self) -> bool {
        self.header_end > self.top
    }

    /// The first row of data.
    pub fn body(self) -> usize {
        self.header_end + usize::from(self.has_rule || self.has_units)
    }

    /// The header's rows, without empty ones between them.
    pub fn header_cells<'a>(self, rows: &[HeadRow<'a>]) -> Vec<HeadRow<'a>> {
        rows[self.top..self.header_end].iter().filter(|row| filled(row) > 0).cloned().collect()
    }

    /// The rows above the data that recur where files were joined, and that no row of data equals.
    pub fn recurring(self, rows: &[HeadRow<'_>]) -> impl Iterator<Item = usize> {
        let has_word = |row: &HeadRow<'_>| row.iter().any(|&cell| is_word(cell));
        (self.top..self.body())
            .filter(move |&at| rows[at].len() > 1 && (at == self.top || has_word(&rows[at])))
    }

    /// Names for `width` columns, the first `unnamed` of which the header has no cells for.
    pub fn header(
        self,
        rows: &[HeadRow<'_>],
        unnamed: usize,
        width: usize,
        context: ReadContext<'_>,
    ) -> Result<Header> {
        let given = match &self.header_cells(rows)[..] {
            [] => Vec::new(),
            [row] => row.iter().map(|cell| cell.to_text().into_owned()).collect(),
            stack => stacked::names(stack, context.expected.map(|expected| expected.wanted)),
        };
        let blanks = || std::iter::repeat(String::new());
        Header::new(blanks().take(unnamed).chain(given).chain(blanks()).take(width))
    }

    /// Tells the user what was guessed. `skipped` counts the rows above `top`, as `skip_rows`
    /// would.
    pub fn report(
        self,
        rows: &[HeadRow<'_>],
        skipped: usize,
        context: ReadContext<'_>,
        summary: &mut ReadSummary,
    ) {
        let options = context.options;
        let header_rows = self.header_cells(rows).len();
        summary.read_as.header = Some(self.has_header());
        summary.read_as.header_rows =
            options.header_rows.or(Some(header_rows).filter(|&count| count > 1));
        summary.read_as.skip_rows = Some(options.skip_rows.unwrap_or(0) + skipped);
        summary.read_as.units_row = options.units_row.or(self.has_units.then_some(true));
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
            summary.warnings.push(Warning::new("rows_above_table", message));
        }
        if header_rows > 1 && options.header_rows.is_none() {
            let message = format!(
                "The header seems to have {} rows. They were joined into names, or skipped where \
                 they only describe. `header_rows=1` takes one row.",
                header_rows
            );
            summary.warnings.push(Warning::new("header_rows", message));
        }
        if self.is_list {
            let message = format!(
                "`{}` looks like the words below it, and was read as a row. `header=true` makes it \
                 the column's name.",
                excerpt(&rows[self.top][0].to_text())
            );
            summary.warnings.push(Warning::new("no_header", message));
        }
        if self.has_units && options.units_row.is_none() {
            let message = "The row below the header seems to hold units, and was left out. `units_row=false` keeps it.";
            summary.warnings.push(Warning::new("units_row", message));
        }
    }
}

/// The rows of a header that has several. `top` would be the header if it had one row, and
/// `first_row` finds the table's start without the help of the wanted names.
fn stacked_header(
    rows: &[HeadRow<'_>],
    top: usize,
    first_row: impl Fn() -> usize,
    context: ReadContext<'_>,
) -> Option<Range<usize>> {
    let options = context.options;
    // Rows to predict come here with every request, and nearly always have one row of names.
    let is_stack_known =
        options.header_rows.or_else(|| context.expected?.read_as.header_rows) > Some(1);
    let is_prediction = context.expected.is_some_and(|expected| expected.is_prediction);
    if options.header_rows == Some(1) || is_prediction && !is_stack_known {
        return None;
    }
    let starts = [top, first_row()];
    let may_be_units = rows.len() > top + 1 && is_units_row(&rows[top + 1..]);
    // Empty rows set titles apart above the header, but mean nothing within it.
    let kept: Vec<usize> = (0..rows.len())
        .filter(|&at| at <= starts[0].max(starts[1]) || filled(&rows[at]) > 0)
        .collect();
    let rows: Vec<HeadRow<'_>> = kept.iter().map(|&at| rows[at].clone()).collect();
    let found = |header: &Range<usize>| {
        context.expected.map_or(0, |expected| {
            let names = stacked::names(&rows[header.clone()], Some(expected.wanted));
            names.iter().filter(|name| expected.wanted.has(name)).count()
        })
    };
    let from = |top| match options.header_rows {
        Some(count) => stacked::stated(&rows, top, count),
        None => stacked::guess(&rows, top, options.units_row.is_none()),
    };
    // Of equals, the last is taken.
    let header =
        starts.into_iter().filter(|&start| start < rows.len()).map(from).max_by_key(found)?;
    let is_better_than_one_row = || {
        let is_units = may_be_units
            && header == (top..top + 2)
            && !stacked::needs_second_row(&rows[header.clone()]);
        header.len() > 1 && !is_units && found(&header) >= found(&(top..top + 1))
    };
    (options.header_rows.is_some() || is_better_than_one_row())
        .then(|| header.start..kept[header.end - 1] + 1)
}

/// The first of the rows that name most of the wanted columns.
fn row_naming(rows: &[HeadRow<'_>], wanted: &WantedColumns) -> Option<usize> {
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
