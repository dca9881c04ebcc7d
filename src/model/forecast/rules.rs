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
    /// Rows come at any time, but hardly within this many seconds of a period's start and of its end.
    Margins([f64; 2]),
}

#[derive(Clone, Debug)]
pub struct RowRules {
    /// For each series column, whether it held numbers.
    pub numbered: Vec<bool>,
    /// For each known column, its levels in the order of their codes; none for a number.
    pub levels: Vec<Vec<String>>,
    /// For each known column, the number or code that an empty cell stands for, unless it is a gap.
    pub blanks: Vec<Option<f64>>,
    /// `None` where training had no need of one.
    pub aggregate: Option<Aggregate>,
    pub fill: Option<Fill>,
    /// Whether a series has one row for each time, so that a second is a copy or a fault.
    pub has_unique_times: bool,
    pub edges: Edges,
    /// How many rows a series had in a period of training, on average.
    pub rows_per_period: f64,
}

impl RowRules {
    /// Whether so many `rows` of so many `series`, from `first` to `last`, leave out some of their
    /// first period, and of their last.
    pub fn are_partial(
        &self,
        calendar: &Calendar,
        [first, last]: [f64; 2],
        (rows, series): (usize, usize),
    ) -> [bool; 2] {
        // Orders may pause by chance for as long as this many of them usually take.
        const ROWS_IN_A_PAUSE: f64 = 5.0;
        let periods = [first, last].map(|time| period_of(calendar, time));
        let [[start, _], [_, end]] = periods.map(|period| calendar.span(period));
        // A few rows would otherwise excuse any pause, and pass for whole periods of a slump.
        let usual = self.rows_per_period * series as f64 * (periods[1] - periods[0] + 1) as f64;
        let pause = ROWS_IN_A_PAUSE * (end - start) / usual.max(rows as f64);
        match &self.edges {
            Edges::Whole => [false; 2],
            Edges::Steps(steps) => [(first, -1), (last, 1)].map(|(time, way)| {
                let step = period_of(steps, time);
                let [from, to] = steps.span(step);
                let may_pause = self.fill == Some(Fill::Zero) && !self.has_unique_times;
                let skipped = if may_pause { (pause / (to - from)).min(1e6) as i64 } else { 0 };
                calendar.period(steps.label(step + way * (1 + skipped))) == calendar.period(time)
            }),
            Edges::Margins([opening, closing]) => {
                [first - start > opening + pause, end - last > closing + pause]
            }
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
