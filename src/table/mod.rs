//! Bytes to typed columns: one reader per format, and one place that decides types.

mod chunked;
mod column;

pub use chunked::{Chunked, Strings};
pub use column::{Column, ColumnType, Input, MISSING_CODE, Table, Unused, Values};
