//! Where a table starts.

use super::{
    header::is_header,
    rows::{HeadRow, cell_at, filled, is_rule, is_word, value_columns},
};
use crate::table::Cell;

fn starts_with(row: &[Cell<'_>], prefixes: &[&str]) -> bool {
    matches!(row.first(), Some(Cell::Text(text)) if prefixes.iter().any(|prefix| text.starts_with(prefix)))
}

/// Passes over titles, comments, details of the export, and group names above the column names.
pub fn find_top(rows: &[HeadRow<'_>]) -> usize {
    let mut sizes: Vec<usize> =
        rows.iter().map(|row| filled(row)).filter(|&size| size > 0).collect();
    sizes.sort_unstable();
    let Some(&usual) = sizes.get(sizes.len() * 3 / 4) else { return rows.len() };
    let is_above = |index: usize| {
        let (row, below) = (&rows[index], &rows[index + 1..]);
        let is_set_apart = below.first().is_some_and(|next| filled(next) == 0);
        let is_lone_word = filled(row) == 1 && row.iter().all(|cell| !cell.meaning().is_value());
        // NumPy writes its header as a comment, and `#` also names a column of row numbers.
        let is_commented_header = || {
            usual > 1
                && filled(row) >= usual
                && below
                    .first()
                    .is_some_and(|next| !starts_with(next, &["# "]) && next.len() == row.len())
        };
        // A logger describes itself in a line that has more fields than its table.
        let is_wider_than_table = || {
            below.split_first().is_some_and(|(next, body)| {
                next.len() < row.len()
                    && next.iter().all(|&cell| is_word(cell))
                    && body.iter().all(|other| other.len() <= next.len())
                    && value_columns(body).nth(1).is_some()
            })
        };
        filled(row) == 0
            || is_wider_than_table()
            || is_rule(row)
            || starts_with(row, &["```"])
            || (starts_with(row, &["# ", "##", "//", "% "]) || row[..] == [Cell::Text("#")])
                && !is_commented_header()
            || is_lone_word
                && usual > 1
                && (row.len() == 1 || usual > 2 && is_header_at(rows, index + 1))
            || is_set_apart
                && filled(row) < usual
                && (is_lone_word || is_header_at(rows, index + 1))
    };
    let top = (0..rows.len()).find(|&index| !is_above(index)).unwrap_or(0);
    // A fuller row of words, with numbers or dates below it, is the real header.
    let mut fullest = filled(&rows[top]);
    for (index, row) in rows.iter().enumerate().take(top + 30).skip(top + 1) {
        if filled(row) > fullest && filled(row) >= usual {
            let is_all_words = row.iter().all(|&cell| cell == Cell::Gap || is_word(cell));
            let is_real = is_all_words
                && value_columns(&rows[index + 1..])
                    .any(|column| cell_at(row, column) != Cell::Gap);
            return if is_real { index } else { top };
        }
        fullest = fullest.max(filled(row));
    }
    top
}

/// Whether the next row of several cells, from `index` on, is a header.
fn is_header_at(rows: &[HeadRow<'_>], index: usize) -> bool {
    let widest = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
    let next = (index..rows.len()).find(|&next| filled(&rows[next]) * 2 > widest);
    next.is_some_and(|next| is_header(&rows[next], &rows[next + 1..]))
}
