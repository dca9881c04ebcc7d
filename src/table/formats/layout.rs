//! Where the table lies among the rows of a sheet or a text file: what stands above it, and whether
//! it has a header.

use super::{Findings, Settings};
use crate::{
    problem::{Result, Warning},
    table::{
        Cell, Decimal,
        cells::{Meaning, excerpt, is_unit},
        names::{Header, Wanted},
    },
};

/// How many of a file's first rows are looked at.
pub const HEAD_ROWS: usize = 120;
/// How many of their columns.
const HEAD_COLUMNS: usize = 200;

type Row<'a> = Vec<Cell<'a>>;

/// Positions among the first rows.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The table's first row, be it the header.
    pub top: usize,
    pub has_header: bool,
    /// Whether a line of dashes underlines the header.
    has_rule: bool,
    has_units: bool,
    /// Whether the table is a list of words, whose first could still be its name.
    is_list: bool,
}

impl Layout {
    /// With `skip_rows`, `rows` must already start below the skipped ones.
    pub fn find(rows: &[Row<'_>], settings: Settings<'_>) -> Self {
        let options = settings.options;
        let wanted = settings.expected.map(|expected| expected.wanted);
        let named = wanted
            .filter(|_| options.header != Some(false))
            .and_then(|wanted| row_naming(rows, wanted));
        let top = match options.skip_rows {
            Some(_) => rows.iter().take_while(|row| filled(row) == 0).count(),
            None => named.unwrap_or_else(|| find_top(rows)),
        };
        let Some((first, body)) = rows.get(top..).and_then(<[_]>::split_first) else {
            return Self {
                top,
                has_header: false,
                has_rule: false,
                has_units: false,
                is_list: false,
            };
        };
        let is_list = options.header.is_none()
            && wanted.is_none()
            && is_list(first, body)
            && is_header(first, body);
        let has_header = options.header.unwrap_or_else(|| match wanted {
            Some(wanted) => named == Some(top) || !wanted.are_numbered(),
            None if is_list => false,
            None => is_header(first, body),
        });
        let has_rule = has_header && body.first().is_some_and(|row| is_rule(row));
        // A row to predict must not be taken for one of units because of a slip in it.
        let names_unit = |row: &Row<'_>| {
            row.iter().any(|cell| is_unit(cell.to_text().trim_matches(['(', ')', '[', ']'])))
        };
        let may_have_units = settings.expected.is_none_or(|expected| expected.read_as.units_row)
            || body.first().is_some_and(names_unit);
        let has_units = has_header
            && !has_rule
            && !body.is_empty()
            && options.units_row.unwrap_or_else(|| may_have_units && is_units_row(body));
        Self { top, has_header, has_rule, has_units, is_list }
    }

    /// The first row of data.
    pub fn body(self) -> usize {
        self.top + usize::from(self.has_header) + usize::from(self.has_rule || self.has_units)
    }

    /// Names for `width` columns, the first `unnamed` of which the header row has no cell for.
    pub fn header(self, rows: &[Row<'_>], unnamed: usize, width: usize) -> Result<Header> {
        if !self.has_header {
            return Header::numbered(width);
        }
        let given = rows[self.top].iter().map(|cell| cell.to_text());
        let blanks = || std::iter::repeat("".into());
        Header::new(blanks().take(unnamed).chain(given).chain(blanks()).take(width))
    }

    /// Tells the user what was guessed. `skipped` counts the rows above `top`, as `skip_rows` would.
    pub fn report(
        self,
        rows: &[Row<'_>],
        skipped: usize,
        settings: Settings<'_>,
        findings: &mut Findings,
    ) {
        let options = settings.options;
        findings.read_as.header = Some(self.has_header);
        findings.read_as.skip_rows = Some(options.skip_rows.unwrap_or(0) + skipped);
        findings.read_as.units_row = self.has_units;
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
            findings.warnings.push(Warning::new("rows_above_table", message));
        }
        if self.is_list {
            let message = format!(
                "`{}` looks like the words below it, and was read as a row. `header=true` makes it \
                 the column's name.",
                excerpt(&rows[self.top][0].to_text())
            );
            findings.warnings.push(Warning::new("no_header", message));
        }
        if self.has_units && options.units_row.is_none() {
            let message = "The row below the header seems to hold units, and was left out. `units_row=false` keeps it.";
            findings.warnings.push(Warning::new("units_row", message));
        }
    }
}

fn filled(row: &[Cell<'_>]) -> usize {
    row.iter().filter(|&&cell| cell != Cell::Gap).count()
}

fn is_word(cell: Cell<'_>) -> bool {
    cell.meaning() == Meaning::Other
}

/// Whether the row is a line such as `----+----` or `|---|:--|`, as databases and Markdown draw it.
fn is_rule(row: &[Cell<'_>]) -> bool {
    let is_drawn = |cell: &Cell<'_>| match cell {
        Cell::Text(text) => text.bytes().all(|byte| b"-=+:| ".contains(&byte)),
        _ => *cell == Cell::Gap,
    };
    let is_long = |cell: &Cell<'_>| matches!(cell, Cell::Text(text) if text.len() > 2);
    row.iter().all(is_drawn) && row.iter().any(is_long)
}

fn starts_with(row: &[Cell<'_>], prefixes: &[&str]) -> bool {
    matches!(row.first(), Some(Cell::Text(text)) if prefixes.iter().any(|prefix| text.starts_with(prefix)))
}

/// The first of the rows that name most of the wanted columns.
fn row_naming(rows: &[Row<'_>], wanted: &Wanted) -> Option<usize> {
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

/// Passes over titles, comments, details of the export, and group names above the column names.
fn find_top(rows: &[Row<'_>]) -> usize {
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
        filled(row) == 0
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
fn is_header_at(rows: &[Row<'_>], index: usize) -> bool {
    let widest = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
    let next = (index..rows.len()).find(|&next| filled(&rows[next]) * 2 > widest);
    next.is_some_and(|next| is_header(&rows[next], &rows[next + 1..]))
}

fn cell_at<'a>(row: &[Cell<'a>], column: usize) -> Cell<'a> {
    row.get(column).copied().unwrap_or(Cell::Gap)
}

/// The columns in which most cells are numbers or dates.
fn value_columns(body: &[Row<'_>]) -> impl Iterator<Item = usize> {
    let body = &body[..body.len().min(40)];
    let width = body.iter().map(Vec::len).max().unwrap_or(0).min(HEAD_COLUMNS);
    (0..width).filter(move |&column| {
        let meanings = body.iter().map(|row| cell_at(row, column).meaning());
        let lead = meanings
            .map(|meaning| i32::from(meaning.is_value()) - i32::from(meaning == Meaning::Other));
        lead.sum::<i32>() > 0
    })
}

fn number(cell: Cell<'_>) -> Option<f64> {
    cell.meaning().number(Decimal::Point)
}

fn is_header(first: &[Cell<'_>], body: &[Row<'_>]) -> bool {
    let columns: Vec<usize> = value_columns(body).collect();
    let above = || columns.iter().map(|&column| cell_at(first, column));
    let words = above().filter(|&cell| is_word(cell)).count();
    let values = above().filter(|cell| cell.meaning().is_value()).count();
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
fn is_list(first: &[Cell<'_>], body: &[Row<'_>]) -> bool {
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
        // A script without capitals has no looks to go by.
        && name.to_uppercase() != lower
        && !NAMES.iter().any(|usual| matches!(lower.strip_prefix(usual), Some("" | "s" | "es")))
}

/// Whether the numbers or dates above `columns` name them: years, months, wavelengths, or the 0, 1,
/// 2 of an unnamed data frame.
fn are_numeric_names(
    first: &[Cell<'_>],
    body: &[Row<'_>],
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
    let is_year = |value: f64| value.fract() == 0.0 && (1900.0..2100.0).contains(&value);
    let are_years = names.len() >= 2
        && rises
        && names.iter().all(|&name| is_year(name))
        && !below().any(is_year);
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
fn is_units_row(body: &[Row<'_>]) -> bool {
    let (first, rest) = (&body[0], &body[1..]);
    let columns: Vec<usize> = value_columns(rest).collect();
    let fits = |(column, &cell): (usize, &Cell<'_>)| match cell {
        Cell::Text(text) if cell.meaning() == Meaning::Other => {
            text.len() <= 20 && (columns.contains(&column) || text.starts_with(['(', '[']))
        }
        _ => cell.meaning() == Meaning::Gap,
    };
    first.len() > 1
        && columns.iter().any(|&column| cell_at(first, column) != Cell::Gap)
        && first.iter().any(|&cell| is_word(cell) || cell == Cell::Text("-"))
        && first.iter().take(HEAD_COLUMNS).enumerate().all(fits)
}
