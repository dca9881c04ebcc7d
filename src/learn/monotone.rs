//! Features along which a model's score may move only one way.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Term;

/// Which way predictions go as a number grows. They may also stay level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    /// The sign that a slope may have, or 0 if it is free.
    pub(super) fn sign(direction: Option<Self>) -> f64 {
        match direction {
            Some(Self::Up) => 1.0,
            Some(Self::Down) => -1.0,
            None => 0.0,
        }
    }
}

/// Each term's [`Direction::sign`]; empty if all are free.
pub(super) fn signs(terms: &[Term]) -> Vec<f64> {
    let is_bound = terms.iter().any(|term| term.direction.is_some());
    terms.iter().filter(|_| is_bound).map(|term| Direction::sign(term.direction)).collect()
}
