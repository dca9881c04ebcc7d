//! What sets a row of totals apart, besides its numbers.

use super::traversal::{MOST_COLUMNS, Traversal};
use crate::table::Cell;

/// From the weakest sign to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TotalLabel {
    None,
    /// The row has a gap where its rows have a value.
    Blank,
    /// The row says `Total` or the like, and its rows do not.
    Word,
}

impl TotalLabel {
    /// The label of the row at `at`, compared with the ordinary row at `neighbour`.
    pub fn of(traversal: Traversal<'_>, at: usize, neighbour: usize) -> Self {
        let label_in =
            |column| match [at, neighbour].map(|at| (traversal.cell)(traversal.row(at), column)) {
                [cell, other] if cell == other => Self::None,
                [Cell::Gap, _] => Self::Blank,
                [Cell::Text(text), _] if says_total(text) => Self::Word,
                _ => Self::None,
            };
        (0..traversal.width.min(MOST_COLUMNS)).map(label_in).max().unwrap_or(Self::None)
    }
}

/// Whether a cell is like `Total`, `East Subtotal` or `Gesamtsumme`.
pub fn says_total(text: &str) -> bool {
    const ENDINGS: [&str; 17] = [
        "total",
        "totals",
        "totale",
        "totaal",
        "sum",
        "summe",
        "gesamt",
        "ergebnis",
        "итог",
        "итого",
        "合计",
        "总计",
        "小计",
        "汇总",
        "合計",
        "小計",
        "総計",
    ];
    let is_total = |word: &str| ENDINGS.iter().any(|ending| word.ends_with(ending));
    text.len() <= 80 && text.to_lowercase().split(|c: char| !c.is_alphabetic()).any(is_total)
}
