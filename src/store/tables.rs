//! Reading datasets' files. A table is verified when it is opened, and stays open while in use.

use std::{
    fs::{self, File},
    io::{self, BufReader, Seek},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use super::{Checksummed, Dataset, Store, blobs::LocalFile, blocking, cache::Weighed};
use crate::{
    problem::{Code, Problem, Result},
    table::{self, COLUMNS_FILE, ORIGINAL_FILE, Table},
};

/// An open table counts as at least this share of the cache, which bounds the number of mappings.
const MOST_OPEN: u64 = 256;

pub struct OpenTable {
    pub dataset: Arc<Dataset>,
    pub table: Table,
    file: Arc<LocalFile>,
    /// The file's length and time when it was verified.
    stamp: (u64, SystemTime),
    /// Whether anyone asked for it since the last sweep.
    used: AtomicBool,
}

fn stamp(file: &LocalFile) -> Result<(u64, SystemTime)> {
    let metadata = fs::metadata(&file.path)?;
    Ok((metadata.len(), metadata.modified()?))
}

impl Store {
    pub async fn open_table(&self, dataset: &Arc<Dataset>) -> Result<Arc<OpenTable>> {
        let id = &dataset.id;
        if let Some(open) = self.tables.get(id) {
            if stamp(&open.file).is_ok_and(|now| now == open.stamp) {
                open.used.store(true, Ordering::Relaxed);
                return Ok(open);
            }
            self.tables.remove(id);
        }
        let load = self.with_a_sound_copy(dataset, COLUMNS_FILE, || self.load_table(dataset));
        self.tables.get_or_load(id, load).await
    }

    async fn load_table(&self, dataset: &Arc<Dataset>) -> Result<Weighed<OpenTable>> {
        let file = self.blobs.fetch(&dataset.id, COLUMNS_FILE, &self.scratch).await?;
        let least_weight = self.settings.blob_cache_bytes / MOST_OPEN;
        let dataset = dataset.clone();
        blocking(move || {
            let stamp = stamp(&file)?;
            let table = table::open(&file.path)?;
            let open = OpenTable { dataset, table, file, stamp, used: AtomicBool::new(true) };
            Ok(Weighed::new(open, stamp.0.max(least_weight)))
        })
        .await
    }

    /// The bytes as they were uploaded, verified.
    pub async fn open_original(&self, dataset: &Dataset) -> Result<File> {
        self.with_a_sound_copy(dataset, ORIGINAL_FILE, || self.verify_original(dataset)).await
    }

    async fn verify_original(&self, dataset: &Dataset) -> Result<File> {
        let local = self.blobs.fetch(&dataset.id, ORIGINAL_FILE, &self.scratch).await?;
        let (file, checksum) = blocking(move || {
            let mut file = File::open(&local.path)?;
            let mut summed = Checksummed::new(&file);
            io::copy(&mut BufReader::with_capacity(1 << 18, &mut summed), &mut io::sink())?;
            let checksum = summed.checksum();
            file.rewind()?;
            Ok((file, checksum))
        })
        .await?;
        if checksum == dataset.checksum {
            return Ok(file);
        }
        Err(Problem::new(Code::Damaged, "The stored file fails its checksum; upload it again."))
    }

    /// Runs `read`, and once more if the fault that it met may lie only in a cached copy.
    async fn with_a_sound_copy<T, F: Future<Output = Result<T>>>(
        &self,
        dataset: &Dataset,
        name: &str,
        read: impl Fn() -> F,
    ) -> Result<T> {
        let mut outcome = read().await;
        let is_suspect = |problem: &Problem| matches!(problem.code, Code::Damaged | Code::Internal);
        if outcome.as_ref().is_err_and(is_suspect) && self.blobs.forget(&dataset.id, name) {
            outcome = read().await;
        }
        let Err(problem) = outcome else { return outcome };
        // Files that vanish because their dataset was just deleted are no damage.
        let gone = self.dataset_id(&dataset.id).await.err();
        Err(gone.filter(|gone| gone.code == Code::NotFound).unwrap_or(problem))
    }

    /// Closes the tables that nobody asked for since the last call, which frees their pages.
    pub(super) fn close_idle_tables(&self) {
        self.tables.retain(|open| open.used.swap(false, Ordering::Relaxed));
    }
}
