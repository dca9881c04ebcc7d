//! Rows that are the totals of others. They are known by adding up, where that cannot be chance.
//!
//! `groups` proposes ways to split the rows into groups and their totals, and `evidence` says how
//! unlikely each would be among ordinary rows. A table without totals costs a few hundred rows of
//! each column, whatever its length.

mod evidence;
mod groups;
mod label;
mod traversal;

pub use self::label::says_total;
use self::{
    evidence::is_beyond_chance,
    groups::proposals,
    traversal::{MOST_COLUMNS, NumberColumn, Traversal},
};
use super::{Cell, ColumnType, Decimal, Description, Format, Profile, Table, Values, grid::Grid};

/// The rows to leave out of an upload, in rising order. `stated` is the option `totals_row`.
pub fn in_upload(table: &Table, description: &Description, stated: Option<bool>) -> Vec<usize> {
    let is_matrix =
        matches!(description.read_as.format, Format::Wav | Format::Mat | Format::Octave);
    if stated == Some(false) || is_matrix {
        return Vec::new();
    }
    let found = in_table(table, &description.columns);
    let reader_found_some = description.warnings.iter().any(|warning| warning.code == "totals_row");
    if found.is_empty() && stated == Some(true) && !reader_found_some {
        return vec![table.rows - 1];
    }
    found
}

fn in_table(table: &Table, profiles: &[Profile]) -> Vec<usize> {
    let numbers = table.columns.iter().zip(profiles).filter_map(|(column, profile)| {
        let (Values::Numbers(values), ColumnType::Number) = (&column.values, column.kind) else {
            return None;
        };
        let sum = profile.mean? * (table.rows as u64 - profile.missing) as f64;
        Some(NumberColumn::new(values.clone(), sum, profile.min?, profile.max?))
    });
    let numbers: Vec<_> = numbers.take(MOST_COLUMNS).collect();
    // Among numbers or dates a label became a gap, but the profile has the first such cells.
    let cell = |row: usize, column: usize| {
        let unread = profiles[column].unread_cells.iter().find(|cell| cell.row == row as u64 + 1);
        unread.map_or_else(|| table.columns[column].cell(row), |cell| Cell::Text(&cell.value))
    };
    find(table.rows, table.columns.len(), &cell, &numbers)
}

/// The rows of totals among cells that are not yet typed, in rising order.
pub fn in_grid(grid: &Grid, mark: Decimal) -> Vec<usize> {
    let numbers = (0..grid.width).filter_map(|column| {
        let number = |row| grid.cell(row, column).meaning().number(mark).unwrap_or(f64::NAN);
        let values: Vec<f64> = (0..grid.rows).map(number).collect();
        let filled = || values.iter().copied().filter(|value| !value.is_nan());
        let (sum, min, max) =
            (filled().sum(), filled().reduce(f64::min)?, filled().reduce(f64::max)?);
        Some(NumberColumn::new(values.into(), sum, min, max))
    });
    let numbers: Vec<_> = numbers.take(MOST_COLUMNS).collect();
    find(grid.rows, grid.width, &|row, column| grid.cell(row, column), &numbers)
}

fn find<'a>(
    rows: usize,
    width: usize,
    cell: &'a dyn Fn(usize, usize) -> Cell<'a>,
    numbers: &'a [NumberColumn],
) -> Vec<usize> {
    // Amounts with many digits are the least likely to add up by accident, so they lead first.
    let mut leads: Vec<_> = numbers.iter().filter(|column| column.may_hold_totals).collect();
    leads.sort_by(|a, b| (b.largest / b.step).total_cmp(&(a.largest / a.step)));
    // A total above its rows is a total below them when the table is read from the bottom.
    let traversals =
        [false, true].map(|is_reversed| Traversal { rows, width, cell, numbers, is_reversed });
    let most_totals = |lead| {
        let found = traversals.iter().flat_map(|&traversal| {
            let sure = proposals(traversal, lead)
                .filter(move |one| is_beyond_chance(traversal, lead, one));
            sure.map(move |totals| {
                Vec::from_iter(totals.iter().map(|total| traversal.row(total.at)))
            })
        });
        found.max_by_key(Vec::len)
    };
    let mut found = leads.into_iter().find_map(most_totals).unwrap_or_default();
    found.sort_unstable();
    found
}
