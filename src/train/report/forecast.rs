//! The section of a report that describes a forecast.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::Scores;
use crate::{
    learn::Packed,
    model::forecast::{Aggregate, Fill},
};

/// What a forecast took its rows to be, and how it did in the backtests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ForecastReport {
    /// The settings in one sentence.
    pub summary: String,
    pub time: String,
    /// The columns that tell the series apart.
    pub series: Vec<String>,
    /// Such as `month`, `business_day` or `15 minutes`.
    pub step: String,
    /// Their lengths in periods.
    pub seasons: Vec<f64>,
    /// Whether the request gave them.
    pub has_stated_seasons: bool,
    pub horizon: usize,
    pub known_ahead: Vec<String>,
    /// `null` where no period had several rows.
    pub aggregate: Option<Aggregate>,
    /// `null` where no period was without rows.
    pub fill: Option<Fill>,
    /// Whether some weekdays or hours never had rows, and so are no periods.
    pub has_closed_times: bool,
    /// The series that are forecast, and those that are not because they have ended.
    pub series_count: usize,
    pub ended_count: usize,
    /// The first and the last period of the history.
    pub first: Value,
    pub last: Value,
    /// The latest first.
    pub backtests: Vec<BacktestWindow>,
    pub by_step: Vec<StepScores>,
    /// The largest series first, and at most 5,000.
    pub by_series: Vec<SeriesScores>,
    /// Backtested periods that were far from their forecast, the furthest first.
    pub unusual: Vec<UnusualPeriod>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BacktestWindow {
    /// How many of each series' last periods were held back, and how many of those were forecast.
    pub held_back: usize,
    pub steps: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepScores {
    /// 1 is the next period.
    pub step: usize,
    pub metrics: Scores,
    /// Seasonal naive's.
    pub baseline: Scores,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SeriesScores {
    #[schema(value_type = HashMap<String, Value>)]
    pub series: Map<String, Value>,
    /// Of a series that is too short to be backtested, `rows` is 0.
    pub metrics: Scores,
    /// Seasonal naive's.
    pub baseline: Scores,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UnusualPeriod {
    #[schema(value_type = HashMap<String, Value>)]
    pub series: Map<String, Value>,
    pub time: Value,
    pub actual: f64,
    pub prediction: f64,
}

/// One series' forecast in one backtest, for its plot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BacktestPath {
    /// The series' position in the model.
    pub series: usize,
    /// The period of the first forecast.
    pub origin: i64,
    pub forecast: Packed<f64>,
}
