//! Headers of several rows: how far they reach, and the names that they give.

use std::{borrow::Cow, ops::Range};

use foldhash::HashSet;

use super::rows::{
    HEAD_COLUMNS, HeadRow, cell_at, filled, is_annotated, is_rule, is_word, is_year, value_columns,
};
use crate::table::{Cell, cells::Meaning, names::WantedColumns};

/// How many rows of names are guessed at most. A row that names the index may follow them.
const MOST_GUESSED: usize = 3;

/// The rows of the header that has the row `top` among them.
pub fn guess(rows: &[HeadRow<'_>], top: usize, may_go_down: bool) -> Range<usize> {
    let mut end = top + 1;
    while may_go_down && end < top + MOST_GUESSED && is_further_header(rows, top..end) {
        end += 1;
    }
    let highest = top - group_rows_above(rows, top).min(top + MOST_GUESSED - end);
    // A data frame writes all of its levels of names directly above the names of its index.
    let is_level = |row: &HeadRow<'_>| cell_at(row, 0) == Cell::Gap || filled(row) == row.len();
    let first_level = top - rows[highest..top].iter().rev().take_while(|row| is_level(row)).count();
    if may_go_down && end - first_level > 1 && names_index(rows, end) {
        return first_level..end + 1;
    }
    // The names of groups are taken in only where they tell columns apart.
    let start = (highest..=top).rev().min_by_key(|&start| repeats(&names(&rows[start..end], None)));
    start.unwrap_or(top)..end
}

/// The header of `count` rows that has the row `top` among them.
pub fn stated(rows: &[HeadRow<'_>], top: usize, count: usize) -> Range<usize> {
    let lacking = count.saturating_sub(guess(rows, top, true).end - top);
    let start = top - group_rows_above(rows, top).min(lacking);
    start..rows.len().min(start + count)
}

/// How many of the rows directly above `top` could name groups of columns. A title or a comment
/// stands alone in the first column.
fn group_rows_above(rows: &[HeadRow<'_>], top: usize) -> usize {
    let names_groups = |row: &&HeadRow<'_>| {
        row.len() == rows[top].len() && row.len() > 1 && filled(&row[1..]) > 0 && !is_rule(row)
    };
    rows[..top].iter().rev().take_while(names_groups).count()
}

/// Whether the row after `header` belongs to it: no cell is like those of its column, and enough
/// are unlike them that it is no row of data with a slip.
fn is_further_header(rows: &[HeadRow<'_>], header: Range<usize>) -> bool {
    if header.end + 1 >= rows.len() || is_rule(&rows[header.end]) {
        return false;
    }
    let row = &rows[header.end];
    let body = &rows[(header.start + MOST_GUESSED + 1).min(rows.len() - 1)..];
    let has_values: Vec<usize> = value_columns(body).collect();
    let is_needed = needs_second_row(&rows[header.start..=header.end]);
    // Whole numbers, such as months, are known for names by the index's names below them.
    let is_name =
        |cell: &Cell<'_>| !cell.meaning().is_value() || !cell.to_text().contains(['.', ',']);
    let last = (header.start + MOST_GUESSED).min(rows.len() - 1);
    if is_needed
        && row.iter().all(is_name)
        && (header.end + 1..=last).any(|at| names_index(rows, at))
    {
        return true;
    }
    let (mut above_values, mut above_levels, mut undecided, mut phrases) = (Vec::new(), 0, 0, 0);
    for (column, &cell) in row.iter().enumerate().take(HEAD_COLUMNS) {
        let below =
            || body.iter().map(|row| cell_at(row, column)).filter(|&cell| cell != Cell::Gap);
        let levels = || below().map(Cell::to_text).collect::<HashSet<_>>().len();
        phrases +=
            usize::from(is_phrase(cell) && below().next().is_some() && !below().any(is_phrase));
        match (cell.meaning(), has_values.contains(&column)) {
            (Meaning::Gap, _) => {}
            // A survey names the column of an answer by that answer, which is all that it holds.
            (_, false)
                if levels() == 1
                    && below().next() == Some(cell)
                    && (is_needed || below().count() > 3) =>
            {
                undecided += 1;
            }
            _ if below().any(|other| other == cell) => return false,
            (_, true) if is_needed && is_period(cell) && !below().any(is_period) => {
                above_values.push(cell);
            }
            (_, true) if is_annotated(cell) && below().any(is_annotated) => return false,
            // Above plain numbers, `15s` may be one of them or the name of a format.
            (_, true) if is_annotated(cell) && !is_needed && !below().any(is_period) => {}
            (Meaning::Other, true) if is_needed || !is_bound(cell) => above_values.push(cell),
            (_, true) => return false,
            _ if below().count() >= 4 * levels().max(2) => above_levels += 1,
            _ => undecided += 1,
        }
    }
    let different = above_values.iter().map(|cell| cell.to_text()).collect::<HashSet<_>>().len();
    different > 1
        || phrases > 1
        || undecided == 0 && different + above_levels > 1
        || is_needed && different + above_levels > 0
        || header.len() > 1 && different > 0
}

/// Whether the first row repeats a name, or lacks one that the second has. The first column does
/// not count, since a data frame leaves its index unnamed.
pub fn needs_second_row(header: &[HeadRow<'_>]) -> bool {
    let (first, second) = (&header[0], &header[1]);
    let lacks = |column| cell_at(first, column) == Cell::Gap && second[column] != Cell::Gap;
    repeats(&names(&header[..1], None)) > 0 || (1..second.len()).any(lacks)
}

/// Whether a cell is a question, a sentence, or a tag such as `#age`.
fn is_phrase(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Text(text) if text.ends_with('?') || text.starts_with(['#', '{']) && text.contains(char::is_lowercase) || text.split(' ').nth(3).is_some())
}

fn is_period(cell: Cell<'_>) -> bool {
    is_year(cell) || matches!(cell.meaning(), Meaning::Date(_))
}

/// Whether a cell that is no number still stands for one, as `5-10` does.
fn is_bound(cell: Cell<'_>) -> bool {
    let text = cell.to_text();
    text.contains(|c: char| c.is_ascii_digit()) && !text.contains(char::is_alphabetic)
}

/// Whether the row at `index` has words in its first columns and nothing else, as no row below it
/// does. So pandas names the index below stacked names.
fn names_index(rows: &[HeadRow<'_>], index: usize) -> bool {
    let Some((row, body)) = rows[index..].split_first() else { return false };
    let count = index_names(row);
    let is_unlike = |below: &HeadRow<'_>| filled(below) == 0 || filled(below) > count;
    let recurs = |column| body.iter().any(|below| cell_at(below, column) == row[column]);
    count > 0 && !body.is_empty() && body.iter().all(is_unlike) && !(0..count).any(recurs)
}

/// How many words a row starts with, if only gaps follow them.
fn index_names(row: &[Cell<'_>]) -> usize {
    let count = row.iter().take_while(|&&cell| is_word(cell)).count();
    if count < row.len() && filled(row) == count { count } else { 0 }
}

/// Whether the `last` row of a header names the index, and is not just short of a few names.
fn is_index_row(last: &[Cell<'_>], first: &[Cell<'_>]) -> bool {
    let count = index_names(last);
    count > 0
        && (2 * count <= filled(first) || first.iter().take(count).all(|&cell| cell == Cell::Gap))
}

/// A name for each column.
///
/// Where the first row tells most columns apart, the rows below only describe them, and are used
/// just for the others. Otherwise each column's parts are joined. `wanted` names prevail over both.
pub fn names(header: &[HeadRow<'_>], wanted: Option<&WantedColumns>) -> Vec<String> {
    let width = header.iter().map(Vec::len).max().unwrap_or(0);
    let (index, header) = match header {
        [levels @ .., last] if levels.len() > 1 && is_index_row(last, &levels[0]) => {
            (&last[..index_names(last)], levels)
        }
        _ => (&[][..], header),
    };
    let mut parts = spread(header, index.len()..width.max(index.len()));
    // A row that says the same of every column is not needed, unless the others are mere numbers.
    let varies = |row: &Vec<Cow<'_, str>>| row.iter().any(|part| *part != row[0]);
    let all_parts = parts.clone();
    if parts.iter().any(|row| varies(row) && row.iter().any(|part| is_word(Cell::trimmed(part)))) {
        parts.retain(varies);
    }
    let columns = 0..width - index.len();
    let mut joined: Vec<String> = columns.clone().map(|column| join(&parts, column)).collect();
    let first = |column: usize| &*parts[0][column];
    let mut sorted: Vec<&str> = columns.clone().map(first).collect();
    sorted.sort_unstable();
    let is_unique = |name: &str| {
        let next = sorted.partition_point(|&other| other < name) + 1;
        !name.is_empty() && sorted.get(next) != Some(&name)
    };
    let only_describe = 2 * sorted.iter().filter(|name| is_unique(name)).count() > sorted.len();
    for (column, name) in joined.iter_mut().enumerate() {
        let short = Some(first(column)).filter(|&first| is_unique(first));
        let known = wanted.and_then(|wanted| {
            let forms = [join(&all_parts, column), name.clone(), short.unwrap_or("").to_owned()];
            forms.into_iter().find(|form| wanted.has(form))
        });
        if let Some(chosen) = known.or(short.filter(|_| only_describe).map(str::to_owned)) {
            *name = chosen;
        }
    }
    index.iter().map(|cell| cell.to_text().into_owned()).chain(joined).collect()
}

/// The text of each row in `columns`. The name of a group stands in its first column alone, as a
/// merged cell does, and is repeated over the others.
fn spread<'a>(header: &[HeadRow<'a>], columns: Range<usize>) -> Vec<Vec<Cow<'a, str>>> {
    let is_blank = |row: &HeadRow<'_>, column| cell_at(row, column) == Cell::Gap;
    let spread_row = |(level, row): (usize, &HeadRow<'a>)| {
        let mut name = Cow::Borrowed("");
        let part = |column| {
            let is_in_group = header[..=level].iter().all(|row| is_blank(row, column))
                && !header[level + 1..].iter().all(|row| is_blank(row, column));
            if !is_in_group {
                name = cell_at(row, column).to_text();
            }
            name.clone()
        };
        columns.clone().map(part).collect()
    };
    header.iter().enumerate().map(spread_row).collect()
}

/// A cell that is merged down the header gives the same part several times.
fn join(parts: &[Vec<Cow<'_, str>>], column: usize) -> String {
    let mut words: Vec<&str> =
        parts.iter().map(|row| &*row[column]).filter(|part| !part.is_empty()).collect();
    words.dedup();
    words.join(" ")
}

/// How many names repeat an earlier one.
fn repeats(names: &[String]) -> usize {
    let mut seen = HashSet::default();
    names.iter().filter(|&name| !name.is_empty() && !seen.insert(name)).count()
}
