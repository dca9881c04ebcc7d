//! How large a file may be. Each limit lies above real use, and is checked before allocating.

use std::{env, fmt::Debug, path::PathBuf, sync::Arc};

use bytesize::ByteSize;

use crate::problem::{Code, Problem, Result};

pub const MAX_COLUMNS: usize = 20_000;
pub const MAX_NAME_BYTES: usize = 4096;
pub const MAX_CELL_BYTES: usize = 1 << 20;
pub const MAX_ROW_BYTES: usize = 16 << 20;
pub const MAX_NESTING: usize = 32;
/// Rows are addressed by `u32`.
const MAX_ROWS: u64 = u32::MAX as u64 - 1;
/// For what cannot be streamed: a workbook, a MATLAB file, or a table inside one JSON object.
const MAX_HELD_BYTES: u64 = 1 << 30;

/// A request that holds more than this in memory waits for its turn.
pub const FREELY_HELD_BYTES: u64 = 64 << 20;

/// Lets the requests that hold much in memory take turns.
pub trait MemoryTurn: Debug + Send + Sync {
    /// Blocks until it is this request's turn, which then lasts until `self` is dropped.
    fn wait(&self) -> Result<()>;
}

/// The limits that an operator sets.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The largest file, after decompression.
    pub bytes: u64,
    /// The folder for unnamed temporary files, which formats that need seeking are copied to.
    pub scratch: PathBuf,
    /// `None` where nothing else needs the memory.
    pub turn: Option<Arc<dyn MemoryTurn>>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 16 << 30, scratch: env::temp_dir(), turn: None }
    }
}

impl Limits {
    pub(super) fn held_bytes(&self) -> u64 {
        self.bytes.min(MAX_HELD_BYTES)
    }

    /// Waits until about `bytes` may be held in memory.
    pub fn make_room(&self, bytes: u64) -> Result<()> {
        self.turn.as_ref().filter(|_| bytes > FREELY_HELD_BYTES).map_or(Ok(()), |turn| turn.wait())
    }

    /// Refuses `bytes` if they are too many to hold in memory at once, and else makes room for them.
    pub(super) fn check_held(&self, bytes: u64) -> Result<()> {
        check_bytes(bytes, self.held_bytes())?;
        self.make_room(bytes)
    }

    /// A cell takes at least a byte of a CSV file, so no format may hold more cells than that.
    pub(super) fn check_shape(&self, rows: u64, columns: usize) -> Result<()> {
        check_columns(columns)?;
        if rows > MAX_ROWS || rows.saturating_mul(columns as u64) > self.bytes {
            let detail = format!(
                "The table has {rows} or more rows of {columns} columns, but may have at most \
                 {MAX_ROWS} rows and {} cells.",
                self.bytes
            );
            return Err(Problem::new(Code::TooLarge, detail));
        }
        Ok(())
    }
}

pub fn check_bytes(bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit {
        let detail =
            format!("The file, unpacked, is larger than the limit of {}.", ByteSize(limit));
        return Err(Problem::new(Code::TooLarge, detail));
    }
    Ok(())
}

pub fn check_columns(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        return Err(unreadable(format!("The table has more than {MAX_COLUMNS} columns.")));
    }
    Ok(())
}

#[cold]
pub fn oversized(what: &str, limit: usize) -> Problem {
    unreadable(format!("{what} is larger than the limit of {}.", ByteSize(limit as u64)))
}

#[cold]
pub fn unreadable(detail: impl Into<String>) -> Problem {
    Problem::new(Code::UnreadableFile, detail)
}
