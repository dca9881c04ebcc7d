//! How rows become one value for each series and period. Later rows are read by training's rules.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::learn::forecast::{Calendar, calendar::civil_time};

/// How several rows in one period are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    Sum,
    Mean,
    Last,
}

/// What a period without rows is: 0, or unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fill {
    Zero,
    Gap,
}

/// How to tell that the rows cover only a part of their first or last period.
#[derive(Clone, Debug, PartialEq)]
pub enum Edges {
    /// A row stands for its whole period.
    Whole,
    /// Rows come at these shorter steps.
    Steps(Calendar),
    /// Rows come at any time, but in a whole period some come within this many seconds of its start
    /// and of its end.
    Margins([f64; 2]),
}

#[derive(Clone, Debug)]
pub struct RowRules {
    /// For each series column, whether it held numbers.
    pub numbered: Vec<bool>,
    /// For each known column, its levels in the order of their codes; none for a number.
    pub levels: Vec<Vec<String>>,
    /// `None` where training had no need of one.
    pub aggregate: Option<Aggregate>,
    pub fill: Option<Fill>,
    /// Whether a series has one row for each time, so that a second is a copy or a fault.
    pub has_unique_times: bool,
    pub edges: Edges,
}

impl Edges {
    /// Whether rows from `first` to `last` leave out some of their first period, and of their last.
    pub fn are_partial(&self, calendar: &Calendar, [first, last]: [f64; 2]) -> [bool; 2] {
        match self {
            Self::Whole => [false; 2],
            Self::Steps(steps) => [(first, -1), (last, 1)].map(|(time, way)| {
                calendar.period(steps.label(period_of(steps, time) + way)) == calendar.period(time)
            }),
            Self::Margins([opening, closing]) => [
                first - calendar.span(period_of(calendar, first))[0] > *opening,
                calendar.span(period_of(calendar, last))[1] - last > *closing,
            ],
        }
    }
}

/// A row on a closed day counts towards the next open one.
pub fn period_of(calendar: &Calendar, time: f64) -> i64 {
    calendar.period(time).unwrap_or_else(|next| next)
}

/// Whether clocks may go forward or back at this time: early on a Sunday in spring or autumn.
pub fn may_be_clock_change(time: f64) -> bool {
    let time = civil_time(time);
    time.weekday() == jiff::civil::Weekday::Sunday
        && time.hour() < 4
        && matches!(time.month(), 3 | 4 | 9..=11)
}
