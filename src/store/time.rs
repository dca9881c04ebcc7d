//! Moments as they are stored and as they are shown.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;

use crate::problem::Result;

/// An RFC 3339 time in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime, examples("2027-01-01T09:30:00.000000Z"))]
pub struct Time(pub(super) i64);

impl Time {
    pub(super) fn read(row: &AnyRow, column: &str) -> Result<Self> {
        Ok(Self(row.try_get(column)?))
    }

    pub(super) fn read_optional(row: &AnyRow, column: &str) -> Result<Option<Self>> {
        Ok(row.try_get::<Option<i64>, _>(column)?.map(Self))
    }

    pub fn seconds_since(self, earlier: Self) -> f64 {
        (self.0 - earlier.0).max(0) as f64 / 1e6
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = Timestamp::from_microsecond(self.0).map_err(serde::ser::Error::custom)?;
        // A fixed number of digits, so that times also sort as text.
        serializer.collect_str(&format_args!("{time:.6}"))
    }
}
