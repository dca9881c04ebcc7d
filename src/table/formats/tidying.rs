//! Rows that are not data, in a file that people lay out by hand.

use super::Settings;
use crate::table::{Cell, Decimal, cells::Meaning, grid::Grid, level_key};

#[derive(Clone, Copy, Debug)]
pub struct Tidying {
    pub keeps_empty_rows: bool,
    totals_row: Option<bool>,
}

impl Tidying {
    pub fn new(settings: Settings<'_>) -> Self {
        let keeps_empty_rows = settings.expected.is_some_and(|expected| expected.is_prediction);
        Self { keeps_empty_rows, totals_row: settings.options.totals_row }
    }

    /// Removes notes, and a totals row above them, from the end of a file's last grid.
    pub fn drop_footer(self, grid: &mut Grid, is_whole_table: bool) {
        if self.totals_row != Some(false)
            && let Some(first) = first_note(grid)
        {
            grid.oddities.notes.add((grid.rows - first) as u64, first as u64);
            let short = &mut grid.oddities.short_rows;
            short.count = if short.first_row < first as u64 { short.count } else { 0 };
            grid.truncate(first);
        }
        if let Some(last) = grid.rows.checked_sub(1)
            && self.totals_row.unwrap_or_else(|| is_totals_row(grid, last, is_whole_table))
        {
            grid.truncate(last);
            grid.oddities.totals_rows.add(1, last as u64);
        }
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

/// Whether the row says that it holds totals, as no other row does, and one of them adds up.
fn is_totals_row(grid: &Grid, last: usize, is_whole_table: bool) -> bool {
    const WORDS: [&str; 12] = [
        "total",
        "totals",
        "grand total",
        "sum",
        "summe",
        "gesamt",
        "totaal",
        "totale",
        "合计",
        "总计",
        "合計",
        "итого",
    ];
    let says_total = |cell| matches!(cell, Cell::Text(text) if text.len() < 20 && WORDS.contains(&level_key(text).trim_end_matches(':')));
    let Some(label) = grid.row(last).position(says_total) else { return false };
    let adds_up = |column: usize, mark: Decimal| {
        let value = |row| grid.cell(row, column).meaning().number(mark);
        let sum: f64 = (0..last).filter_map(value).sum();
        value(last).is_some_and(|total| {
            (total - sum).abs() <= 0.005 * sum.abs() || !is_whole_table && total > sum
        })
    };
    (last > 1 || !is_whole_table)
        && !(0..last).any(|row| says_total(grid.cell(row, label)))
        && (0..grid.width)
            .any(|column| adds_up(column, Decimal::Point) || adds_up(column, Decimal::Comma))
}
