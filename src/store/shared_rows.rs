//! Rows that datasets share, and removing files and rows when their last user is deleted.
//!
//! Each dataset has a folder, named by its id, with the uploaded file and a file of columns. A
//! dataset that extends another also lists rows in earlier folders. Every change to datasets or to
//! those lists holds the lock on the installation's row.

use std::{collections::HashMap, fs::File};

use sqlx::{AnyExecutor, Row};
use tempfile::TempDir;

use super::{
    Store, blocking,
    database::{Transaction, count},
    documents::{json, to_json},
    names::{self, DATASET_PREFIX, new_id},
};
use crate::{
    problem::{Code, Problem, Result},
    table::{COLUMNS_FILE, ORIGINAL_FILE, RowSet, Slice},
};

/// The rows that a dataset has of another folder's file.
pub(super) struct SharedRows {
    pub dataset: String,
    pub folder: String,
    pub file_rows: usize,
    pub kept: RowSet,
}

/// What a folder is still needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum FolderUse {
    Dataset,
    /// Its dataset is deleted, but others have some of its rows.
    SharedRows,
}

impl FolderUse {
    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::Dataset => &[COLUMNS_FILE, ORIGINAL_FILE],
            Self::SharedRows => &[COLUMNS_FILE],
        }
    }
}

impl Store {
    pub(super) async fn lock_datasets(&self) -> Result<Transaction> {
        let mut transaction = self.database.begin_writing().await?;
        let lock = self.database.query("SELECT 1 FROM installation {for_update}");
        lock.execute(&mut *transaction).await?;
        Ok(transaction)
    }

    /// Stores the files of `staged` in the folder `id`, for a row that is about to name it.
    pub(super) async fn publish_folder(&self, id: &str, staged: TempDir) -> Result<()> {
        self.blobs.publish(id, staged, &self.scratch).await?;
        // Files this old may already have been collected as orphans.
        if names::age_of(id, DATASET_PREFIX).is_some_and(|age| age > self.settings.orphan_age / 2) {
            let detail = "Storing the files took too long; try again.";
            return Err(Problem::new(Code::Unavailable, detail));
        }
        Ok(())
    }

    /// The entries whose `column`, which is `dataset` or `folder`, has the value `id`.
    pub(super) async fn shared_rows(
        &self,
        database: impl AnyExecutor<'_>,
        column: &str,
        id: &str,
    ) -> Result<Vec<SharedRows>> {
        let sql = format!("SELECT * FROM shared_rows WHERE {column} = $1 ORDER BY position");
        let rows = self.database.query(&sql).bind(id).fetch_all(database).await?;
        let read = |row: &sqlx::any::AnyRow| {
            Ok(SharedRows {
                dataset: row.try_get("dataset")?,
                folder: row.try_get("folder")?,
                file_rows: count(row, "file_rows")? as usize,
                kept: json(row, "kept")?,
            })
        };
        rows.iter().map(read).collect()
    }

    pub(super) async fn share_rows(
        &self,
        transaction: &mut Transaction,
        entries: &[SharedRows],
    ) -> Result<()> {
        for (position, entry) in (0_i64..).zip(entries) {
            let insert = self.database.query(
                "INSERT INTO shared_rows (dataset, position, folder, file_rows, kept)
                 VALUES ($1, $2, $3, $4, $5)",
            );
            let insert = insert.bind(&*entry.dataset).bind(position).bind(&*entry.folder);
            let insert = insert.bind(entry.file_rows as i64).bind(to_json(&entry.kept)?);
            insert.execute(&mut **transaction).await?;
        }
        Ok(())
    }

    /// The folders that are in use; with `only`, just that one.
    pub(super) async fn used_folders(
        &self,
        database: impl AnyExecutor<'_>,
        only: Option<&str>,
    ) -> Result<HashMap<String, FolderUse>> {
        let filter = if only.is_some() { "WHERE folder = $1" } else { "" };
        let query = self.database.query(&format!(
            "SELECT folder, MAX(is_own) AS is_own FROM (
                 SELECT id AS folder, CAST(1 AS BIGINT) AS is_own FROM datasets
                 UNION ALL SELECT folder, 0 FROM shared_rows) AS uses
             {filter} GROUP BY folder"
        ));
        let query = only.into_iter().fold(query, |query, folder| query.bind(folder));
        let read = |row: &sqlx::any::AnyRow| {
            let is_own = count(row, "is_own")? == 1;
            let folder_use = if is_own { FolderUse::Dataset } else { FolderUse::SharedRows };
            Ok((row.try_get("folder")?, folder_use))
        };
        query.fetch_all(database).await?.iter().map(read).collect()
    }

    pub(super) async fn folder_use(&self, folder: &str) -> Result<Option<FolderUse>> {
        Ok(self.used_folders(&self.database.reader, Some(folder)).await?.remove(folder))
    }

    /// Records the folders that a deleted dataset used, so that neither a crash nor an outage of the
    /// blob store leaves their files behind.
    pub(super) async fn release_folders(
        &self,
        transaction: &mut Transaction,
        dataset: &str,
    ) -> Result<()> {
        for sql in [
            "INSERT INTO released_folders (folder, released_by) VALUES ($1, $1)",
            "INSERT INTO released_folders (folder, released_by) SELECT folder, dataset FROM shared_rows
             WHERE dataset = $1 AND NOT EXISTS (SELECT 1 FROM datasets WHERE id = folder)",
            "DELETE FROM shared_rows WHERE dataset = $1",
        ] {
            self.database.query(sql).bind(dataset).execute(&mut **transaction).await?;
        }
        Ok(())
    }

    /// Removes the files of `folder` that nothing uses, and gives the use that is left.
    pub(super) async fn remove_unused_files(&self, folder: &str) -> Result<Option<FolderUse>> {
        let folder_use = self.folder_use(folder).await?;
        match folder_use {
            Some(FolderUse::Dataset) => {}
            Some(FolderUse::SharedRows) => self.blobs.remove_file(folder, ORIGINAL_FILE).await?,
            None => self.blobs.remove(folder).await?,
        }
        Ok(folder_use)
    }

    /// Clears the released folders of all that no dataset has. One that fails holds up no other.
    pub(super) async fn clear_released_folders(&self) -> Result<()> {
        let released = self.database.query("SELECT * FROM released_folders");
        let mut outcome = Ok(());
        for row in released.fetch_all(&self.database.reader).await? {
            let (folder, by): (&str, &str) = (row.try_get("folder")?, row.try_get("released_by")?);
            let clear = async {
                if self.remove_unused_files(folder).await? == Some(FolderUse::SharedRows) {
                    self.with_lock(folder, self.remove_unused_rows(folder)).await?;
                }
                let done = self
                    .database
                    .query("DELETE FROM released_folders WHERE folder = $1 AND released_by = $2");
                done.bind(folder).bind(by).execute(&self.database.writer).await?;
                Ok(())
            };
            outcome = outcome.and(clear.await);
        }
        outcome
    }

    /// If every user of a file has replaced some row, moves them all to a copy without those rows.
    async fn remove_unused_rows(&self, folder: &str) -> Result<()> {
        let users = self.shared_rows(&self.database.reader, "folder", folder).await?;
        let used = RowSet::union(users.iter().map(|user| &user.kept));
        let file_rows = used.len();
        if users.iter().all(|user| user.file_rows == file_rows) {
            return Ok(());
        }
        let (file, staged) = (self.open_columns(folder).await?, self.staging_folder()?);
        let slice = Slice { file: file.columns.clone(), rows: used.clone() };
        let path = staged.path().join(COLUMNS_FILE);
        blocking(move || Ok(slice.write(File::create_new(path)?)?.sync_all()?)).await?;
        let copy = new_id(DATASET_PREFIX);
        self.publish_folder(&copy, staged).await?;

        let mut transaction = self.lock_datasets().await?;
        // A dataset that has joined meanwhile extends an earlier user, so the copy has its rows too.
        for user in self.shared_rows(&mut *transaction, "folder", folder).await? {
            let update = self.database.query(
                "UPDATE shared_rows SET folder = $3, file_rows = $4, kept = $5
                 WHERE dataset = $1 AND folder = $2",
            );
            let update = update.bind(user.dataset).bind(folder).bind(&*copy).bind(file_rows as i64);
            update.bind(to_json(&user.kept.within(&used))?).execute(&mut *transaction).await?;
        }
        // Users may also have left meanwhile, so the copy is looked at in its turn.
        self.release_folders(&mut transaction, &copy).await?;
        transaction.commit().await?;
        self.blobs.remove(folder).await
    }
}
