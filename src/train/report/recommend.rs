//! The part of a report that is about recommendations.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::LeaderboardEntry;
use crate::learn::recommend::Split;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RecommendReport {
    /// The columns, as the request named them.
    pub user: String,
    pub item: String,
    pub time: Option<String>,
    pub weights: Option<String>,
    pub users: usize,
    pub items: usize,
    /// The different pairs of a user and an item.
    pub interactions: usize,
    /// For ratings: an item counts as liked from this one, the mean.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub liked_from: Option<f64>,
    /// Which interactions `metrics.validation` was measured on.
    pub held_out: Option<Split>,
    /// For each of a list's ten places: the share of users whose item there was a held-out one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hits_by_rank: Vec<f64>,
    /// The same for the most popular items.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub popular_hits_by_rank: Vec<f64>,
    /// The settings that were tried for predicting ratings, the best first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rating_trials: Vec<LeaderboardEntry>,
}
