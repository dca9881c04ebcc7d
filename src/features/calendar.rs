//! The parts of a time that features are made from.

use jiff::{Timestamp, tz::Offset};

pub const SECONDS_PER_DAY: f64 = 86_400.0;
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// Each counts from 0, on the clock that the column's times were put on when they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// The trend: days since 1970.
    Days,
    Month,
    /// Of the month.
    Day,
    /// From Monday.
    Weekday,
    Hour,
}

impl Part {
    /// The parts that come round again, each with the days that a round takes.
    pub(super) const CYCLES: [(Self, f64); 4] =
        [(Self::Month, 365.25), (Self::Day, 30.4), (Self::Weekday, 7.0), (Self::Hour, 1.0)];

    /// The part of a time in seconds since 1970 on that clock; NaN for a gap.
    pub fn of(self, seconds: f64) -> f64 {
        let days = seconds / SECONDS_PER_DAY;
        let date = || {
            let time = Timestamp::from_second(seconds.floor() as i64).ok();
            time.filter(|_| !seconds.is_nan()).map(|time| Offset::UTC.to_datetime(time))
        };
        match self {
            Self::Days => days,
            Self::Month => date().map_or(f64::NAN, |date| f64::from(date.month() - 1)),
            Self::Day => date().map_or(f64::NAN, |date| f64::from(date.day() - 1)),
            // 1970 began on a Thursday.
            Self::Weekday => (days.floor() + 3.0).rem_euclid(7.0),
            Self::Hour => (seconds / 3600.0).floor().rem_euclid(24.0),
        }
    }

    /// The names of a cycle's values, in order.
    pub fn levels(self) -> Vec<String> {
        match self {
            Self::Days => Vec::new(),
            Self::Month => MONTHS.map(String::from).into(),
            Self::Day => (1..=31).map(|day| day.to_string()).collect(),
            Self::Weekday => WEEKDAYS.map(String::from).into(),
            Self::Hour => (0..24).map(|hour| hour.to_string()).collect(),
        }
    }

    /// The feature's name, such as `weekday(date)`.
    pub(super) fn name(self, column: &str) -> String {
        format!("{}({column})", self.word())
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Days => "days",
            Self::Month => "month",
            Self::Day => "day",
            Self::Weekday => "weekday",
            Self::Hour => "hour",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_calendar() {
        let parts = |seconds| Part::CYCLES.map(|(part, _)| part.of(seconds));
        // `date -ud @1709214330` is Thursday 29 February 2024, 13:45:30.
        assert_eq!(parts(1_709_214_330.0), [1.0, 28.0, 3.0, 13.0]);
        // The last second of Wednesday 31 December 1969.
        assert_eq!(parts(-1.0), [11.0, 30.0, 2.0, 23.0]);
        assert!(parts(f64::NAN).iter().all(|part| part.is_nan()));
    }
}
