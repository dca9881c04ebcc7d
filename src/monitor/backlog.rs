//! Kept predictions on their way to the database. They wait in memory, and beyond a bound on disk,
//! as when a large file is scored or the database is away.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use tempfile::{NamedTempFile, TempPath};

use super::{Keeping, Records, keeping::Keeper};
use crate::{problem::Result, table::Input};

/// A segment is rewritten whole for one outcome, so it is closed at this size.
pub(super) const SEGMENT_BYTES: usize = 256 << 10;

const MOST_IN_MEMORY: usize = 32 << 20;
const MOST_WAITING: usize = 1 << 30;

/// How much waits in this process.
#[derive(Debug)]
pub struct Backlog {
    bytes: AtomicUsize,
    scratch: PathBuf,
}

/// Predictions of one version that are stored together.
#[derive(Debug)]
pub struct Segment {
    keeper: Arc<Keeper>,
    records: Records,
    /// It has the records' bytes, if memory does not.
    file: Option<TempPath>,
    bytes: usize,
    backlog: Arc<Backlog>,
}

impl Backlog {
    pub fn new(scratch: PathBuf) -> Arc<Self> {
        Arc::new(Self { bytes: AtomicUsize::new(0), scratch })
    }

    /// Fails with the number of predictions if there is no room for them.
    pub(super) fn admit(
        self: &Arc<Self>,
        keeper: Arc<Keeper>,
        records: Records,
    ) -> Result<Segment, u64> {
        let (bytes, rows) = (records.bytes.len(), records.rows());
        let waiting = self.bytes.fetch_add(bytes, Ordering::Relaxed);
        let mut segment = Segment { keeper, records, file: None, bytes, backlog: self.clone() };
        if waiting > MOST_WAITING {
            return Err(rows);
        }
        if waiting > MOST_IN_MEMORY {
            let mut file = NamedTempFile::new_in(&self.scratch).map_err(|_| rows)?;
            file.write_all(&std::mem::take(&mut segment.records.bytes)).map_err(|_| rows)?;
            segment.file = Some(file.into_temp_path());
        }
        Ok(segment)
    }
}

impl Segment {
    /// The settings that it was made under.
    pub fn settings(&self) -> &Keeping {
        &self.keeper.settings
    }

    pub fn inputs(&self) -> &[Input] {
        self.keeper.inputs()
    }

    pub fn records(&self) -> Result<Records> {
        let mut records = self.records.clone();
        if let Some(path) = &self.file {
            records.bytes = fs::read(path)?;
        }
        Ok(records)
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        self.backlog.bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_in_memory_then_on_disk_and_then_gives_up() {
        let folder = tempfile::tempdir().unwrap();
        let backlog = Backlog::new(folder.path().to_owned());
        let keeper = Arc::new(Keeper::new(Keeping::new("id", None, false, None).unwrap()));
        let admit_after = |waiting| {
            backlog.bytes.store(waiting, Ordering::Relaxed);
            let records = Records { bytes: vec![1, 2, 3], hashes: vec![0; 8], outcomes: 0 };
            backlog.admit(keeper.clone(), records)
        };
        let files = || folder.path().read_dir().unwrap().count();
        for (waiting, on_disk) in [(0, 0), (MOST_IN_MEMORY + 1, 1)] {
            let segment = admit_after(waiting).unwrap();
            assert_eq!((segment.records().unwrap().bytes, files()), (vec![1, 2, 3], on_disk));
            drop(segment);
            assert_eq!((backlog.bytes.load(Ordering::Relaxed), files()), (waiting, 0));
        }
        assert_eq!(admit_after(MOST_WAITING + 1).unwrap_err(), 2);
    }
}
