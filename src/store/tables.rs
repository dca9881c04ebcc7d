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

use super::{
    Checksummed, Dataset, Store, blobs::LocalFile, blocking, cache::Weighted, names::not_found,
    shared_rows::FolderUse,
};
use crate::{
    problem::{Code, Problem, Result},
    table::{self, COLUMNS_FILE, ORIGINAL_FILE, Slice, Stored, Table},
};

/// An open table counts as at least this share of the cache, which bounds the number of mappings.
const MOST_OPEN: u64 = 256;

pub struct OpenTable {
    pub dataset: Arc<Dataset>,
    pub table: Table,
    /// Where its rows are stored. The last is the dataset's own file.
    pub slices: Vec<Slice>,
    /// One for each slice.
    files: Vec<Arc<OpenColumns>>,
    /// Whether anyone asked for it since the last sweep.
    used: AtomicBool,
}

impl OpenTable {
    /// The folder of each slice.
    pub(super) fn folders(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &*file.folder)
    }
}

/// A verified file of columns, which all the open tables that have rows of it share.
pub(super) struct OpenColumns {
    pub columns: Stored,
    folder: String,
    file: Arc<LocalFile>,
    /// The file's length and time when it was verified.
    stamp: (u64, SystemTime),
}

impl OpenColumns {
    fn is_unchanged(&self) -> bool {
        stamp(&self.file).is_ok_and(|now| now == self.stamp)
    }
}

fn stamp(file: &LocalFile) -> Result<(u64, SystemTime)> {
    let metadata = fs::metadata(&file.path)?;
    Ok((metadata.len(), metadata.modified()?))
}

impl Store {
    pub async fn open_table(&self, dataset: &Arc<Dataset>) -> Result<Arc<OpenTable>> {
        let id = &dataset.id;
        if let Some(open) = self.tables.get(id) {
            if open.files.iter().all(|file| file.is_unchanged()) {
                open.used.store(true, Ordering::Relaxed);
                return Ok(open);
            }
            self.close_table(id);
        }
        let outcome = self.tables.get_or_load(id, Box::pin(self.load_table(dataset))).await;
        self.unless_deleted(dataset, outcome).await
    }

    pub fn close_table(&self, id: &str) {
        self.tables.remove(&id.to_owned());
    }

    async fn load_table(&self, dataset: &Arc<Dataset>) -> Result<Weighted<OpenTable>> {
        let (mut slices, mut files) = self.open_shared_rows(&dataset.id).await?;
        let own = self.open_columns(&dataset.id).await?;
        slices.push(Slice::whole(own.columns.clone()));
        files.push(own);
        let bytes: u64 = files.iter().map(|file| file.stamp.0).sum();
        let weight = bytes.max(self.settings.blob_cache_bytes / MOST_OPEN);
        let (dataset, scratch) = (dataset.clone(), self.scratch_path());
        blocking(move || {
            let table = table::join(&slices, &scratch)?.table;
            // The list of shared rows is empty if the dataset was deleted just before it was read.
            if table.rows as u64 != dataset.description.rows {
                let detail = "The stored dataset lacks some of its rows; upload it again.";
                return Err(Problem::new(Code::Damaged, detail));
            }
            let used = AtomicBool::new(true);
            Ok(Weighted::new(OpenTable { dataset, table, slices, files, used }, weight))
        })
        .await
    }

    async fn open_shared_rows(&self, id: &str) -> Result<(Vec<Slice>, Vec<Arc<OpenColumns>>)> {
        'listing: loop {
            let (mut slices, mut files) = (Vec::new(), Vec::new());
            for entry in self.shared_rows(&self.database.reader, "dataset", id).await? {
                match self.open_columns(&entry.folder).await {
                    Ok(file) => {
                        slices.push(Slice { file: file.columns.clone(), rows: entry.kept });
                        files.push(file);
                    }
                    // The rows have just moved to a copy of that file.
                    Err(_) if self.folder_use(&entry.folder).await?.is_none() => continue 'listing,
                    Err(problem) => return Err(problem),
                }
            }
            return Ok((slices, files));
        }
    }

    pub(super) async fn open_columns(&self, folder: &str) -> Result<Arc<OpenColumns>> {
        let in_table = |open: Arc<OpenTable>| {
            open.files.iter().find(|file| file.folder == folder && file.is_unchanged()).cloned()
        };
        if let Some(file) = self.tables.values().find_map(in_table) {
            return Ok(file);
        }
        let open = || async {
            let file = self.blobs.fetch(folder, COLUMNS_FILE, &self.scratch).await?;
            let folder = folder.to_owned();
            blocking(move || {
                let stamp = stamp(&file)?;
                Ok(Arc::new(OpenColumns {
                    columns: Stored::open(&file.path)?,
                    folder,
                    file,
                    stamp,
                }))
            })
            .await
        };
        self.refetching_if_damaged(folder, COLUMNS_FILE, open).await
    }

    /// The bytes as they were uploaded, verified.
    pub async fn open_original(&self, dataset: &Dataset) -> Result<File> {
        let verify = || self.verify_original(dataset);
        let outcome = self.refetching_if_damaged(&dataset.id, ORIGINAL_FILE, verify).await;
        self.unless_deleted(dataset, outcome).await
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
    async fn refetching_if_damaged<T, F: Future<Output = Result<T>>>(
        &self,
        folder: &str,
        name: &str,
        read: impl Fn() -> F,
    ) -> Result<T> {
        let outcome = read().await;
        let is_suspect = |problem: &Problem| matches!(problem.code, Code::Damaged | Code::Internal);
        if outcome.as_ref().is_err_and(is_suspect) && self.blobs.forget(folder, name) {
            return read().await;
        }
        outcome
    }

    /// Files that vanish because their dataset was just deleted are no damage.
    async fn unless_deleted<T>(&self, dataset: &Dataset, outcome: Result<T>) -> Result<T> {
        let is_deleted = outcome.is_err()
            && self
                .folder_use(&dataset.id)
                .await
                .is_ok_and(|left| left != Some(FolderUse::Dataset));
        if is_deleted { Err(not_found("dataset", &dataset.id, "")) } else { outcome }
    }

    /// Closes the tables that nobody asked for since the last call, which frees their pages.
    pub(super) fn close_idle_tables(&self) {
        self.tables.retain(|open| open.used.swap(false, Ordering::Relaxed));
    }
}
