//! What a dataset's owner is shown about each column.

mod numbers;

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Chunked, Column, ColumnType, ReadAs, Strings, Table, Unused, Values, cells::excerpt,
    distinct::Distinct, is_named_like_id,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnreadCell {
    /// Counted from 1 without the header.
    pub row: u64,
    pub value: String,
}

const SHOWN_LEVELS: usize = 10;

pub fn describe(table: &Table) -> Vec<Profile> {
    table.columns.par_iter().map(|column| Profile::of(column, table.rows as u64)).collect()
}

impl Profile {
    fn of(column: &Column, rows: u64) -> Self {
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
        let is_identifier = match &column.values {
            Values::Numbers(values) => profile.add_numbers(values),
            Values::Codes { codes, levels } => profile.add_codes(codes, levels),
            Values::Strings(strings) => profile.add_strings(strings),
        };
        // One value and gaps still tell rows apart.
        profile.unused = if profile.missing == rows {
            Some(Unused::Empty)
        } else if profile.distinct == Some(1) && profile.missing == 0 {
            Some(Unused::Constant)
        } else {
            is_identifier.then_some(Unused::Identifier)
        };
        profile
    }

    /// Like its fellows, gives whether the column identifies its rows.
    fn add_codes(&mut self, codes: &Chunked<u32>, levels: &[String]) -> bool {
        let mut counts = vec![0; levels.len()];
        for code in codes.iter() {
            *counts.get_mut(code as usize).unwrap_or(&mut self.missing) += 1;
        }
        let used = counts.iter().filter(|&&count| count > 0).count();
        let singles = counts.iter().filter(|&&count| count == 1).count();
        self.distinct = Some(used as u64);
        self.levels = level_counts(commonest(levels.iter().map(String::as_str).zip(counts)));
        self.labels_identify(used as u64, singles as f64 / used.max(1) as f64, codes.len())
    }

    fn add_strings(&mut self, strings: &Strings) -> bool {
        let mut distinct = Distinct::default();
        for text in strings.iter() {
            match text {
                "" => self.missing += 1,
                text => distinct.add(text.as_bytes(), 1),
            }
        }
        self.distinct = distinct.exact();
        let singles = distinct.share_of_singles();
        let identifies = self.labels_identify(distinct.estimate(), singles, strings.len());
        if self.kind == ColumnType::Category && !identifies {
            self.levels = level_counts(commonest_strings(strings));
        }
        identifies
    }

    /// A few repeated rows do not stop a column from being an id.
    fn labels_identify(&self, distinct: u64, share_of_singles: f64, rows: usize) -> bool {
        let filled = rows as u64 - self.missing;
        let is_unique = share_of_singles >= 0.95 && distinct * 10 >= filled * 8;
        let is_telling = self.kind == ColumnType::Category && filled >= 20 && filled > self.missing;
        is_unique && (is_telling || is_named_like_id(&self.name))
    }
}

/// Takes candidates from rows spread over the column, and counts them in all of it.
fn commonest_strings(strings: &Strings) -> Vec<(&str, u64)> {
    let filled = || strings.iter().filter(|text| !text.is_empty());
    let mut sample: HashMap<&str, u64> = HashMap::default();
    filled()
        .step_by(strings.len() / 50_000 + 1)
        .for_each(|text| *sample.entry(text).or_default() += 1);
    let mut counts: HashMap<&str, u64> =
        commonest(sample).into_iter().map(|(text, _)| (text, 0)).collect();
    for text in filled() {
        if let Some(count) = counts.get_mut(text) {
            *count += 1;
        }
    }
    commonest(counts)
}

fn commonest<'a>(counts: impl IntoIterator<Item = (&'a str, u64)>) -> Vec<(&'a str, u64)> {
    let mut counts: Vec<_> = counts.into_iter().filter(|&(_, count)| count > 0).collect();
    counts.sort_unstable_by_key(|&(level, count)| (Reverse(count), level));
    counts.truncate(SHOWN_LEVELS);
    counts
}

fn level_counts(counts: Vec<(&str, u64)>) -> Vec<LevelCount> {
    counts.into_iter().map(|(level, count)| LevelCount { value: excerpt(level), count }).collect()
}
