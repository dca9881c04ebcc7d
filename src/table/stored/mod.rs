//! The file in which a dataset's columns are kept.
//!
//! ```text
//! MAGIC  segment…  footer (JSON)  footer's length (u64)  footer's checksum (u64)
//! ```
//!
//! A segment holds the same rows of every column, one column after the other, little-endian and
//! each padded to 8 bytes: `f64` numbers, `u32` codes, or `i32` offsets and then UTF-8 text. Nothing
//! is compressed, so a mapped file is used in place. Checksums are XXH3.

mod read;
mod row_set;
mod slices;
mod write;

pub use read::{Stored, open};
pub use row_set::RowSet;
use serde::{Deserialize, Serialize};
pub use slices::{Slice, join};
pub use write::Writer;

use super::ColumnType;

const MAGIC: &[u8; 8] = b"fitdcols";
const VERSION: u32 = 1;
const ALIGNMENT: usize = 8;

const _: () = assert!(cfg!(target_endian = "little"), "stored columns are used in place");

#[derive(Debug, Serialize, Deserialize)]
struct Footer {
    version: u32,
    columns: Vec<StoredColumn>,
    segments: Vec<Segment>,
}

#[derive(Debug, Serialize, Deserialize)]
struct StoredColumn {
    /// `None` for a column that turned out to be unnamed and empty, and is passed over.
    name: Option<String>,
    kind: ColumnType,
    storage: ChunkKind,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ChunkKind {
    Numbers,
    Codes(Vec<String>),
    Strings,
}

#[derive(Debug, Serialize, Deserialize)]
struct Segment {
    rows: usize,
    bytes: usize,
    checksum: u64,
}
