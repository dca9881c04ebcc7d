//! The fast path for predictions: objects whose keys are known, and spelled exactly.

use super::{Keys, RowBuilder, Scanner, Stop};
use crate::table::{Cell, grid::Grid};

/// Reads one object, or an array of them, into a grid whose columns are `keys`. Anything else is
/// left to [`super::read`], which also explains faults.
pub fn read_known(text: &str, keys: &Keys) -> Option<Grid> {
    let (mut scanner, mut rows) = (Scanner::new(text), RowBuilder::new(Some(keys)));
    let check =
        |rows: &RowBuilder| rows.is_dense().then_some(()).ok_or(Stop::Expected("every key"));
    match scanner.peek()? {
        b'[' => {
            // A member seldom takes fewer bytes.
            rows.grid.slots.reserve((text.len() / 12).min(1 << 18));
            scanner
                .items(|scanner, _| rows.objects(scanner, true).and_then(|()| check(&rows)))
                .ok()?;
        }
        _ => {
            rows.row(|rows| rows.object(&mut scanner)).and_then(|()| check(&rows)).ok()?;
            // An object of arrays holds columns.
            let is_array = |cell| matches!(cell, Cell::Text(text) if text.starts_with('['));
            (rows.grid.text.is_empty() || !rows.grid.row(0).any(is_array)).then_some(())?;
        }
    }
    scanner.peek().is_none().then_some(rows.grid)
}
