//! Typed columns to numbers: impute, encode, derive, expand, scale.

/// How number features are brought to a common size.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Scaling {
    #[default]
    Standard,
    Range,
    None,
}
