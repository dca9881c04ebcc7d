//! Fitted features and fitted parameters: predict, explain, save, export.

mod names;

pub use names::{AlgorithmName, Task};

/// A column that a prediction needs.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[schema(as = ModelInput)]
pub struct InputSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: crate::table::ColumnType,
    /// A number's or a date's median, or a category's commonest level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typical: Option<serde_json::Value>,
    /// A category's levels, the commonest first, without the rare ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<String>,
}
