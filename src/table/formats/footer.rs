//! Notes and totals below a table that people laid out by hand.

use super::ReadContext;
use crate::table::{
    Cell, Decimal,
    cells::Meaning,
    grid::Grid,
    totals::{self, says_total},
};

#[derive(Clone, Copy, Debug)]
pub struct FooterRules {
    /// Whether the rows are to be predicted, so that each is owed an answer.
    pub is_prediction: bool,
    /// Whether the file is read with an earlier one's types. It is then read only once, and a
    /// label such as `Total` among dates would be refused, so its totals are looked for here.
    has_types: bool,
    totals_row: Option<bool>,
    mark: Decimal,
}

impl FooterRules {
    pub fn new(context: ReadContext<'_>) -> Self {
        let ReadContext { options, expected, .. } = context;
        Self {
            is_prediction: expected.is_some_and(|expected| expected.is_prediction),
            has_types: expected.is_some(),
            totals_row: options.totals_row,
            mark: options.decimal.or_else(|| expected?.read_as.decimal).unwrap_or_default(),
        }
    }

    pub fn drops_totals(self) -> bool {
        self.totals_row.unwrap_or(!self.is_prediction)
    }

    /// Removes notes from the end of a file's last grid, and totals if the file has types.
    pub fn drop_footer(self, grid: &mut Grid, is_whole_table: bool) {
        if self.totals_row == Some(false) {
            return;
        }
        if let Some(first) = first_note(grid) {
            grid.oddities.notes.add((grid.rows - first) as u64, first as u64);
            let short = &mut grid.oddities.short_rows;
            short.count = if short.first_row < first as u64 { short.count } else { 0 };
            grid.truncate(first);
        }
        let Some(last) = grid.rows.checked_sub(1).filter(|_| self.has_types) else { return };
        if !self.drops_totals() {
            return grid
                .oddities
                .kept_totals
                .add(self.looks_like_total(grid, last).into(), last as u64);
        }
        let mut rows = if is_whole_table { totals::in_grid(grid, self.mark) } else { Vec::new() };
        let is_stated = self.totals_row == Some(true) && grid.oddities.totals_rows.count == 0;
        if rows.is_empty()
            && (is_stated || !is_whole_table && last >= 10 && self.looks_like_total(grid, last))
        {
            rows.push(last);
        }
        grid.remove_totals(&rows);
    }

    /// Whether the row says that it holds totals, and in some column is no less than the rows above
    /// it in this grid together.
    fn looks_like_total(self, grid: &Grid, last: usize) -> bool {
        let covers = |column: usize| {
            let value = |row| grid.cell(row, column).meaning().number(self.mark);
            let values = || (0..last).filter_map(value);
            let sum: f64 = values().sum();
            value(last)
                .is_some_and(|total| total >= 0.995 * sum && values().all(|other| other < total))
        };
        last > 1
            && grid.row(last).any(|cell| matches!(cell, Cell::Text(text) if says_total(text)))
            && (0..grid.width).any(covers)
    }
}

/// Where the rows start that hold little but a remark, such as `Source: …` or `(12 rows)`, which is
/// unlike all the cells above it.
fn first_note(grid: &Grid) -> Option<usize> {
    const MOST_NOTES: usize = 30;
    let filled = |row| grid.row(row).filter(|&cell| cell != Cell::Gap).count();
    let is_sparse = |&row: &usize| filled(row) <= (grid.width / 3).max(1);
    let first = (0..grid.rows).rev().take(MOST_NOTES).take_while(is_sparse).last()?;
    if grid.width < 2 || first < 2 || (first.saturating_sub(1000)..first).any(|row| is_sparse(&row))
    {
        return None;
    }
    let is_remark = |cell: Cell<'_>| {
        matches!(cell, Cell::Text(text) if text.starts_with(['(', '*', '©', '+'])
            || text.contains(": ")
            || text.contains('：')
            || text.ends_with(':')
            || text.split_ascii_whitespace().count() >= 5)
    };
    let is_note = |&row: &usize| {
        let cells = grid.row(row).enumerate();
        let Some((column, cell)) = { cells }.find(|&(_, cell)| cell != Cell::Gap) else {
            return false;
        };
        let above = || (0..first).rev().take(1000).map(|row| grid.cell(row, column));
        let is_phrase_below_values =
            || cell.to_text().contains(' ') && above().all(|cell| cell.meaning() != Meaning::Other);
        cell.meaning() == Meaning::Other
            && (is_remark(cell) && !above().any(is_remark) || is_phrase_below_values())
    };
    let note = (first..grid.rows).find(is_note)?;
    // The empty rows that set a note apart go with it.
    Some((first..note).rev().take_while(|&row| filled(row) == 0).last().unwrap_or(note))
}
