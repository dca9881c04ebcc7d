//! What a dataset's owner is shown about each column.

mod labels;
mod numbers;
mod summaries;

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::{
    labels::{CodeTally, StringTally},
    numbers::NumberTally,
};
use super::{
    Column, ColumnType, ReadAs, Table, UnreadCell, Unused, Values, chunked::runs, stored::Stored,
};
use crate::problem::Warning;

/// A dataset without its cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Description {
    pub rows: u64,
    pub columns: Vec<Profile>,
    pub read_as: ReadAs,
    pub warnings: Vec<Warning>,
}

/// A summary of one column. The figures of a date column are seconds since 1970 UTC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// The number of gaps, unread cells included.
    pub missing: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unused: Option<Unused>,
    /// The number of different values, or `null` when there are too many to count.
    pub distinct: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    /// The sample standard deviation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sd: Option<f64>,
    /// The earliest date, as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earliest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest: Option<String>,
    /// Whether all are whole numbers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    /// Whether the dates never fall, or never rise, from row to row.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_order: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub histogram: Vec<Bin>,
    /// The commonest levels of a category.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<LevelCount>,
    /// A value such as -999 that seems to stand for a gap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspected_missing: Option<f64>,
    /// How many cells of a number or date column were something else, and became gaps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unread: Option<u64>,
    /// The first of those cells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread_cells: Vec<UnreadCell>,
}

/// The values from `from` up to `to`. Only the last bin includes its end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LevelCount {
    pub value: String,
    pub count: u64,
}

/// What is gathered about a column, in two sweeps over its rows.
trait Tally: Send {
    fn survey(&mut self, rows: Range<usize>);
    /// Counts what needs the whole survey, such as a histogram.
    fn count(&mut self, rows: Range<usize>);
    /// Gives whether the column identifies its rows.
    fn fill_in(&self, profile: &mut Profile) -> bool;
}

fn tally_of(column: &Column) -> Box<dyn Tally + '_> {
    match &column.values {
        Values::Numbers(values) => Box::new(NumberTally::new(column, values)),
        Values::Codes { codes, levels } => Box::new(CodeTally::new(column, codes, levels)),
        Values::Strings(strings) => Box::new(StringTally::new(column, strings)),
    }
}

/// Reads `table` a window of rows at a time, so that only that much of its `file` is in memory.
pub fn describe(file: &Stored, table: &Table) -> Vec<Profile> {
    let mut tallies: Vec<_> = table.columns.iter().map(tally_of).collect();
    for sweep in [<dyn Tally>::survey, <dyn Tally>::count] {
        for rows in runs(table.rows, file.window(table.rows)) {
            tallies.par_iter_mut().for_each(|tally| sweep(&mut **tally, rows.clone()));
            file.release();
        }
    }
    table.columns.iter().zip(tallies).map(|(column, tally)| Profile::of(column, &*tally)).collect()
}

impl Profile {
    fn of(column: &Column, tally: &dyn Tally) -> Self {
        let mut profile = Self {
            name: column.name.to_string(),
            kind: column.kind,
            missing: 0,
            unused: None,
            distinct: None,
            min: None,
            max: None,
            mean: None,
            sd: None,
            earliest: None,
            latest: None,
            whole: false,
            in_order: false,
            histogram: Vec::new(),
            levels: Vec::new(),
            suspected_missing: None,
            unread: None,
            unread_cells: Vec::new(),
        };
        let is_identifier = tally.fill_in(&mut profile);
        // One value and gaps still tell rows apart.
        profile.unused = if profile.missing == column.values.len() as u64 {
            Some(Unused::Empty)
        } else if profile.distinct == Some(1) && profile.missing == 0 {
            Some(Unused::Constant)
        } else {
            is_identifier.then_some(Unused::Identifier)
        };
        profile
    }
}
