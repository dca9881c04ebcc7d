//! What a model that finds unusual rows says of its training rows.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::model::Reason;

/// It travels with an export, so it names rows and columns but shows no cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AnomalyReport {
    /// The share of the training rows that is to be flagged, and what set it.
    pub share: f64,
    pub share_from: ShareSource,
    /// A row is flagged if its score is above this.
    pub threshold: f64,
    /// The training rows that are flagged. Rows of equal score are flagged all or none.
    pub flagged: usize,
    /// The training rows that the model, and so its export, holds whole.
    pub reference_rows: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_cases: Option<KnownCases>,
    /// The ten strangest training rows.
    pub strangest: Vec<NamedRow>,
    /// For each column, how many of the listed flagged rows have it as their first reason.
    pub first_reasons: IndexMap<String, usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShareSource {
    #[default]
    Default,
    Request,
    KnownCases,
}

/// How the target was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KnownCases {
    /// The rows that it marks as anomalies, and the values that do so.
    pub rows: usize,
    pub values: Vec<String>,
    /// The request's `positive`, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub positive: Option<Value>,
    /// Whether rows without a mark count as ordinary in the scores. Otherwise they are left out.
    pub unmarked_are_ordinary: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NamedRow {
    /// Counted from 1.
    pub row: u64,
    pub score: f64,
    /// Those that make it strange.
    pub columns: Vec<String>,
}

/// One of the strangest training rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StrangeRow {
    /// Counted from 1.
    pub row: u64,
    /// Its cells in the columns that identify rows.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub ids: IndexMap<String, String>,
    pub score: f64,
    /// The percentage of training rows that score lower.
    pub percentile: f64,
    pub flagged: bool,
    /// True for a known case, and false for a row that the target marks as ordinary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<bool>,
    /// Empty unless it is flagged or among the strangest tenth.
    pub reasons: Vec<Reason>,
}
