//! Whether a table's first rows are names and units, or data.

use super::rows::{
    HEAD_COLUMNS, HeadRow, cell_at, filled, is_annotated, is_rule, is_word, is_year, value_columns,
};
use crate::table::{Cell, Decimal, cells::Meaning};

fn number(cell: Cell<'_>) -> Option<f64> {
    cell.meaning().number(Decimal::Point)
}

pub fn is_header(first: &[Cell<'_>], body: &[HeadRow<'_>]) -> bool {
    let columns: Vec<usize> = value_columns(body).collect();
    // `3M` above plain numbers is a name, and above `5M` it is one of them.
    let is_value = |column: usize| {
        cell_at(first, column).meaning().is_value()
            || is_annotated(cell_at(first, column))
                && body.iter().any(|row| is_annotated(cell_at(row, column)))
    };
    let is_name = |column: usize| is_word(cell_at(first, column)) && !is_value(column);
    let words = columns.iter().filter(|&&column| is_name(column)).count();
    let values = columns.iter().filter(|&&column| is_value(column)).count();
    if words + values > 0 {
        return words >= values || are_numeric_names(first, body, &columns, words > 0);
    }
    if body.iter().all(|row| filled(row) == 0) {
        return first.iter().all(|cell| !cell.meaning().is_value());
    }
    // Among words alone, a name does not recur in its column, and is no sentence like those below.
    let is_data = |(column, &cell): (usize, &Cell<'_>)| {
        let text = cell.to_text();
        let below = || body.iter().map(|row| cell_at(row, column).to_text());
        let is_long = |text: &str| text.len() > 40;
        cell != Cell::Gap && below().any(|other| other == text)
            || is_long(&text)
                && !text.ends_with('?')
                && below().filter(|other| is_long(other)).count() * 2 > body.len()
    };
    !first.iter().take(HEAD_COLUMNS).enumerate().any(is_data)
}

/// Whether the rows are one column of different words, the first of which is written like most of
/// the others and is no usual name for a column.
pub fn is_list(first: &[Cell<'_>], body: &[HeadRow<'_>]) -> bool {
    const NAMES: [&str; 18] = [
        "name", "word", "text", "title", "label", "class", "category", "type", "tag", "item",
        "value", "product", "city", "country", "email", "comment", "review", "message",
    ];
    let &[head @ Cell::Text(name)] = first else { return false };
    let below: Vec<_> =
        body.iter().map(|row| cell_at(row, 0)).filter(|&cell| cell != Cell::Gap).collect();
    let looks = |text: &str| {
        (
            text.starts_with(char::is_uppercase),
            text.contains(char::is_lowercase),
            text.contains(' '),
            text.contains(|c: char| c.is_ascii_digit() || c == '_'),
        )
    };
    let alike = below.iter().filter(|cell| looks(&cell.to_text()) == looks(name)).count();
    let lower = name.to_lowercase();
    is_word(head)
        && body.iter().all(|row| row.len() <= 1 && !is_rule(row))
        && below.iter().enumerate().all(|(row, &cell)| is_word(cell) && !below[..row].contains(&cell))
        && below.len() > 1
        && alike * 2 > below.len()
        // In a script without capitals, a name is written like any other word.
        && name.to_uppercase() != lower
        && !NAMES.iter().any(|usual| matches!(lower.strip_prefix(usual), Some("" | "s" | "es")))
}

/// Whether the numbers or dates above `columns` name them: years, months, wavelengths, or the 0, 1,
/// 2 of an unnamed data frame.
fn are_numeric_names(
    first: &[Cell<'_>],
    body: &[HeadRow<'_>],
    columns: &[usize],
    has_word: bool,
) -> bool {
    let is_date = |cell: Cell<'_>| matches!(cell.meaning(), Meaning::Date(_));
    let named =
        columns.iter().filter_map(|&column| Some((column, number(cell_at(first, column))?)));
    let (numbered, names): (Vec<usize>, Vec<f64>) = named.unzip();
    let below = || {
        body.iter()
            .flat_map(|row| numbered.iter().filter_map(|&column| number(cell_at(row, column))))
    };
    let rises = names.is_sorted_by(|a, b| a < b);
    let has_year_below = |column| body.iter().any(|row| is_year(cell_at(row, column)));
    // Above stacked names, a year stands over each of its columns.
    let are_years = names.len() >= 2
        && (rises || body.len() > 5)
        && numbered.iter().all(|&column| is_year(first[column]) && !has_year_below(column));
    let is_spelled_whole = |&column: &usize| {
        cell_at(first, column).to_text().bytes().all(|byte| byte.is_ascii_digit())
    };
    let are_positions = names.len() >= 2
        && names.iter().zip(0..).all(|(&name, position)| name == f64::from(position))
        && numbered.iter().all(is_spelled_whole)
        && (names.len() >= 5
            || first[0] == Cell::Gap
            || below().filter(|value| value.fract() == 0.0).count() * 10 < below().count());
    let is_date_above_numbers = |&column: &usize| {
        is_date(cell_at(first, column)) && !body.iter().any(|row| is_date(cell_at(row, column)))
    };
    are_years
        || are_positions
        || has_word && rises && names.len() >= 4
        || columns.iter().any(is_date_above_numbers)
}

/// Whether the first row has short words and no numbers above the numbers, and nothing elsewhere.
pub fn is_units_row(body: &[HeadRow<'_>]) -> bool {
    let (first, rest) = (&body[0], &body[1..]);
    let columns: Vec<usize> = value_columns(rest).collect();
    let fits = |(column, &cell): (usize, &Cell<'_>)| match cell {
        Cell::Text(text) if is_word(cell) && !is_annotated(cell) => {
            text.len() <= 20 && (columns.contains(&column) || text.starts_with(['(', '[']))
        }
        _ => cell.meaning() == Meaning::Gap,
    };
    first.len() > 1
        && columns.iter().any(|&column| cell_at(first, column) != Cell::Gap)
        && first.iter().any(|&cell| is_word(cell) || cell == Cell::Text("-"))
        && first.iter().take(HEAD_COLUMNS).enumerate().all(fits)
}
