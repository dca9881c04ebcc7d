//! The fast path for predictions: objects whose keys are known, and spelled exactly.
//!
//! The general reader takes 1.4 times the processor time on the benchmark's `json-1`, and 4.1 times
//! on `json-wide`. Without `read_known_numbers`, `json-1000` takes 1.11 times and misses its
//! target.

use super::{
    keys::JsonKeys, numbers::likely_cells, pattern::Pattern, rows::RowBuilder, scan::Scanner,
};
use crate::table::{
    Cell,
    grid::{Grid, Slot},
};

/// Reads one object, or an array of them, into a grid whose columns are `keys`. Anything else is
/// left to [`super::read`], which also explains faults.
pub fn read_known(text: &str, keys: &JsonKeys) -> Option<Grid> {
    let (mut scanner, mut rows) = (Scanner::new(text), RowBuilder::new(Some(keys)));
    if scanner.eat(b'[') {
        rows.grid.slots.reserve(likely_cells(text));
        return read_rest(scanner, rows);
    }
    read_row(&mut scanner, &mut rows)?;
    // An object of arrays holds columns.
    let is_array = |cell| matches!(cell, Cell::Text(text) if text.starts_with('['));
    let is_row = rows.grid.text.is_empty() || !rows.grid.row(0).any(is_array);
    (is_row && scanner.peek().is_none()).then_some(rows.grid)
}

/// As [`read_known`], for a long array of objects that hold only numbers and gaps, which need no
/// grid. Gives a run of values for each key, in which a gap is NaN.
pub fn read_known_numbers(text: &str, keys: &JsonKeys) -> Option<Vec<f64>> {
    // Learning a pattern costs as much as reading a few rows.
    const LEAST_BYTES_PER_KEY: usize = 256;
    let mut scanner = Scanner::new(text);
    (text.len() > LEAST_BYTES_PER_KEY * keys.count() && scanner.eat(b'[')).then_some(())?;
    let (start, mut rows) = (scanner, RowBuilder::new(Some(keys)));
    read_row(&mut scanner, &mut rows)?;
    let pattern = Pattern::of(start, keys)?;
    let columns = pattern.columns_of_numbers()?;
    let middle = pattern.read_numbers(&mut scanner)?;
    // This grid holds the first row, and the last ones that the pattern left unread.
    let outer = read_rest(scanner, rows)?;
    let mut places = vec![0; outer.width];
    for (place, &column) in columns.iter().enumerate().filter(|&(_, &column)| column < outer.width)
    {
        places[column] = place;
    }
    let mut numbers = Vec::with_capacity((outer.rows + middle.len() / columns.len()) * outer.width);
    for (column, place) in places.into_iter().enumerate() {
        for row in 0..outer.rows {
            numbers.push(match outer.slot(row, column) {
                Slot::Number(number) if number.is_finite() => number,
                Slot::Gap => f64::NAN,
                _ => return None,
            });
            if row == 0 {
                numbers.extend(middle.chunks_exact(columns.len()).map(|row| row[place]));
            }
        }
    }
    Some(numbers)
}

fn read_row(scanner: &mut Scanner<'_>, rows: &mut RowBuilder<'_>) -> Option<()> {
    rows.row(|rows| rows.object(scanner)).ok().filter(|()| rows.is_dense())
}

/// Reads to the end of an array that is all of the text.
fn read_rest(mut scanner: Scanner<'_>, mut rows: RowBuilder<'_>) -> Option<Grid> {
    while scanner.has_item(b']', rows.grid.rows == 0).ok()? {
        rows.objects(&mut scanner, true).ok().filter(|()| rows.is_dense())?;
    }
    scanner.peek().is_none().then_some(rows.grid)
}
