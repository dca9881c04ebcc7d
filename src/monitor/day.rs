//! The days by which predictions are counted.

use std::fmt;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::table::format_datetime;

const SECONDS_PER_DAY: i64 = 24 * 3600;

/// A date in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = Date, examples("2027-01-01"))]
pub struct Day(pub i64);

impl Day {
    pub fn today() -> Self {
        Self::of_seconds(Timestamp::now().as_second())
    }

    pub fn of_seconds(since_1970: i64) -> Self {
        Self(since_1970.div_euclid(SECONDS_PER_DAY))
    }

    #[must_use]
    pub fn before(self, days: u32) -> Self {
        Self(self.0 - i64::from(days))
    }

    /// Its start, in seconds since 1970.
    pub fn seconds(self) -> f64 {
        (self.0 * SECONDS_PER_DAY) as f64
    }
}

impl fmt::Display for Day {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format_datetime(self.seconds()))
    }
}

impl Serialize for Day {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
