//! What a dataset's owner is shown about it, and about each column.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    problem::Warning,
    table::{ColumnType, ReadAs, UnreadCell, Unused},
};

/// A dataset without its cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Description {
    pub rows: u64,
    pub columns: Vec<Profile>,
    pub read_as: ReadAs,
    pub warnings: Vec<Warning>,
}

/// A summary of one column. The figures of a date column are seconds since 1970 on its clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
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
