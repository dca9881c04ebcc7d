//! Tests on a file's first rows, which the guesses of its layout share.

use crate::table::{Cell, Decimal, cells::Meaning};

/// How many columns are looked at.
pub const HEAD_COLUMNS: usize = 200;

pub type HeadRow<'a> = Vec<Cell<'a>>;

pub fn filled(row: &[Cell<'_>]) -> usize {
    row.iter().filter(|&&cell| cell != Cell::Gap).count()
}

pub fn is_word(cell: Cell<'_>) -> bool {
    cell.meaning() == Meaning::Other
}

/// Whether a cell is like `<0.5`, `12K` or `01:40:19`, which is a number only in a column of such.
pub fn is_annotated(cell: Cell<'_>) -> bool {
    is_word(cell) && cell.annotated().is_some()
}

pub fn is_year(cell: Cell<'_>) -> bool {
    let number = cell.meaning().number(Decimal::Point);
    number.is_some_and(|value| value.fract() == 0.0 && (1900.0..2100.0).contains(&value))
}

/// Whether the row is a line such as `----+----` or `|---|:--|`, as databases and Markdown draw it.
pub fn is_rule(row: &[Cell<'_>]) -> bool {
    let is_drawn = |cell: &Cell<'_>| match cell {
        Cell::Text(text) => text.bytes().all(|byte| b"-=+:| ".contains(&byte)),
        _ => *cell == Cell::Gap,
    };
    let is_long = |cell: &Cell<'_>| matches!(cell, Cell::Text(text) if text.len() > 2);
    row.iter().all(is_drawn) && row.iter().any(is_long)
}

pub fn cell_at<'a>(row: &[Cell<'a>], column: usize) -> Cell<'a> {
    row.get(column).copied().unwrap_or(Cell::Gap)
}

/// The columns in which most cells are numbers or dates.
pub fn value_columns(body: &[HeadRow<'_>]) -> impl Iterator<Item = usize> {
    let body = &body[..body.len().min(40)];
    let width = body.iter().map(Vec::len).max().unwrap_or(0).min(HEAD_COLUMNS);
    (0..width).filter(move |&column| {
        let lead = body.iter().map(|row| cell_at(row, column)).map(|cell| match cell.meaning() {
            Meaning::Gap => 0,
            Meaning::Other if cell.annotated().is_none() => -1,
            _ => 1,
        });
        lead.sum::<i32>() > 0
    })
}
