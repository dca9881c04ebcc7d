//! Features along which a model's score may move only one way.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Which way predictions go as a number grows. They may also stay level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
}
