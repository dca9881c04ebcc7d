//! Which earlier rows the new rows of an extension replace.
//!
//! Numbers and times match by value, and text letter for letter. `3.0` is the key `3` in either.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        Cell, Column, ReadAs, Values,
        cells::{Zone, excerpt},
        format_datetime, level_key,
        stored::{RowSet, Slice},
    },
};

/// From 2⁵³ on, an `f64` stands for several whole numbers.
const LEAST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// What the set of the new rows' keys takes for each, at its emptiest.
pub const BYTES_PER_KEY: u64 = 64;

#[derive(PartialEq, Eq, Hash)]
enum RowKey<'a> {
    Value(u64),
    Text(Cow<'a, str>),
}

/// The keys of the new rows.
pub struct Keys<'a> {
    column: &'a Column,
    keys: HashSet<RowKey<'a>>,
}

impl<'a> Keys<'a> {
    /// Refuses a row that has no key, or one that was not read exactly.
    pub fn new(column: &'a Column, warnings: &mut Vec<Warning>) -> Result<Self> {
        let (name, rows) = (&*column.name, column.values.len());
        let mut new = Self { column, keys: HashSet::default() };
        for (index, row) in (0..rows).zip(1..) {
            let fault = match column.cell(index) {
                Cell::Gap => format!("is empty in row {row}, but every new row needs one"),
                Cell::Number(number) if number.abs() >= LEAST_INEXACT => format!(
                    "in row {row} is too large to be exact as a number. Write all of its digits, \
                     with no point or exponent"
                ),
                cell => {
                    new.keys.insert(new.key(cell));
                    continue;
                }
            };
            let detail = format!("The key `{name}` {fault}.");
            return Err(Problem::new(Code::InvalidValue, detail).in_row(row).in_column(name));
        }
        if new.keys.len() < rows {
            let repeats = rows - new.keys.len();
            let message =
                format!("{repeats} new rows repeat the key of another new row. All were kept.");
            warnings.push(Warning::new("repeated_key", message).in_column(name));
        }
        Ok(new)
    }

    /// The rows of `slice` that no new row replaces. Its key is the column at `position`.
    /// Where the key is a time, those of the replaced rows are added to `replaced_times`.
    pub fn rows_kept(
        &self,
        slice: &Slice,
        position: usize,
        replaced_times: &mut Vec<f64>,
    ) -> RowSet {
        let old = &slice.file.table.columns[position];
        let is_kept = |&row: &usize| {
            let is_replaced = self.keys.contains(&self.key(old.cell(row)));
            if let (true, Cell::Time(time)) = (is_replaced, old.cell(row)) {
                replaced_times.push(time);
            }
            !is_replaced
        };
        let kept = slice.rows.iter().filter(is_kept).map(|row| row..row + 1).collect();
        slice.file.release();
        kept
    }

    /// Where an upload made one level of several spellings, a level with several rows may stand for
    /// several keys. This refuses a new key that falls on such a level.
    pub fn check_unmerged(&self, slices: &[Slice], position: usize) -> Result<()> {
        let level = |row| level_key(&self.column.cell(row).to_text()).into_owned();
        let new: HashSet<String> = (0..self.column.values.len()).map(level).collect();
        for slice in slices {
            // A later extension may have rewritten the levels as text, so cells are counted.
            let (column, mut seen) = (&slice.file.table.columns[position], HashSet::default());
            let name = &column.name;
            let cells = slice.rows.iter().map(|row| column.cell(row).to_text().to_string());
            let mut named = cells.filter(|cell| new.contains(&*level_key(cell)));
            if let Some(level) = named.find(|cell| !seen.insert(cell.clone())) {
                let detail = format!(
                    "The dataset keeps one spelling of values of `{name}` that differ in case or \
                     spacing, so it cannot tell which of its rows have the key `{}`. Upload its rows \
                     again with `types={name}:text`.",
                    excerpt(&level)
                );
                return Err(Problem::new(Code::InvalidValue, detail).in_column(&**name));
            }
        }
        Ok(())
    }

    fn key<'c>(&self, cell: Cell<'c>) -> RowKey<'c> {
        match (&self.column.values, cell) {
            // Adding zero makes -0 and 0 one value.
            (Values::Numbers(_), Cell::Number(value) | Cell::Time(value)) => {
                RowKey::Value((value + 0.0).to_bits())
            }
            (_, Cell::Text(text)) => RowKey::Text(without_zero_fraction(text).into()),
            _ => RowKey::Text(without_zero_fraction(&cell.to_text()).to_owned().into()),
        }
    }
}

/// A dataset holds what the clock showed. This refuses a key that it may have shown at two moments.
pub fn check_times(key: &str, read_as: &ReadAs, mut replaced_times: Vec<f64>) -> Result<()> {
    let column = read_as.column(key);
    // Clocks are put back by whole half hours, so one time in each stands for the rest.
    replaced_times.sort_unstable_by(f64::total_cmp);
    replaced_times.dedup_by_key(|time| (*time / 1800.0).floor());
    let is_in_doubt = |time: &f64| Zone::is_in_doubt(column.timezone, &column.offsets, *time);
    let Some(time) = replaced_times.into_iter().find(is_in_doubt) else { return Ok(()) };
    let detail = format!(
        "The key `{key}` holds local times, and {} may be two different moments, so a new row could \
         replace the wrong one. Upload the dataset again with `timezone=UTC`, or use another key.",
        format_datetime(time).trim_end_matches('Z')
    );
    Err(Problem::new(Code::InvalidValue, detail).in_field("key").in_column(key))
}

/// `3.0` as `3`. Other zeros stay, since `1.10` and `1.1` may be two articles.
fn without_zero_fraction(text: &str) -> &str {
    let is_whole = |whole: &&str| {
        let digits = whole.strip_prefix('-').unwrap_or(whole);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    let whole =
        text.strip_suffix('0').and_then(|text| text.trim_end_matches('0').strip_suffix('.'));
    whole.filter(is_whole).unwrap_or(text)
}
