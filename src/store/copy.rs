//! Copying a whole installation as it was at one moment, while it keeps running.

use std::{collections::HashMap, fs};

use futures_util::TryStreamExt;
use sqlx::{
    Column, Row, ValueRef,
    any::{AnyRow, AnyTypeInfoKind},
};

use super::{
    Store, blocking,
    database::{SqlQuery, Transaction, count},
    shared_rows::FolderUse,
};
use crate::problem::{Code, Problem, Result};

/// The lock that a copy holds on its target.
pub(super) const COPYING: &str = "copying";

/// Each comes after those that it refers to. Trials belong to leases, which are not copied.
const TABLES: &[&str] = &[
    "projects",
    "changes",
    "api_keys",
    "datasets",
    "shared_rows",
    "released_folders",
    "jobs",
    "histories",
    "models",
    "versions",
    "version_parts",
    "version_notes",
    "alerts",
    "traffic",
    "kept_segments",
    "aliases",
    "idempotency",
    "schedules",
    "schedule_runs",
    "webhooks",
    "deliveries",
];

/// What a copy is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyUse {
    /// It takes the original's place, and carries on all its work.
    Move,
    /// It may be started beside the original, or much later.
    Backup,
}

/// Keeps a restored backup from querying sources, promoting and calling webhooks unasked.
const PAUSES: [&str; 4] = [
    "UPDATE schedules SET paused = 1",
    "UPDATE webhooks SET paused = 1",
    "UPDATE jobs SET status = 'cancelled', finished_at = {now} WHERE status = 'queued'
     AND (kind = 'import' OR id IN (SELECT job FROM schedule_runs WHERE status = 'running'))",
    "UPDATE schedule_runs SET status = 'cancelled', finished_at = {now}, plan = NULL
     WHERE status = 'running'",
];

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Copied {
    pub datasets: u64,
    pub jobs: u64,
    pub versions: u64,
    pub keys: u64,
}

impl Store {
    /// Fills the empty installation `target`. Its rows commit at once, after all its files.
    pub async fn copy_to(&self, target: &Self, purpose: CopyUse) -> Result<Copied> {
        target.with_lock(COPYING, self.copy_all(target, purpose)).await
    }

    async fn copy_all(&self, target: &Self, purpose: CopyUse) -> Result<Copied> {
        if self.blobs.marker().await? == target.blobs.marker().await? {
            let detail = "The source and the destination are the same installation. \
                          FITD_DATABASE_URL and FITD_BLOB_URL, if they are set, name the source.";
            return Err(Problem::new(Code::Conflict, detail));
        }
        let mut probe = target.database.begin_reading().await?;
        target.refuse_unless_empty(&mut probe).await?;
        probe.commit().await?;

        // A dataset may be deleted before its files are copied. The copy then starts from a later moment.
        let mut copied = HashMap::new();
        let mut source = loop {
            let mut source = self.database.begin_reading().await?;
            self.database.allow_idling(&mut source).await?;
            if self.copy_files(&mut source, target, &mut copied).await? {
                break source;
            }
        };

        let used = self.used_folders(&mut *source, None).await?;
        for folder in copied.keys().filter(|folder| !used.contains_key(*folder)) {
            target.blobs.remove(folder).await?;
        }

        let mut sink = target.database.begin_writing().await?;
        target.database.allow_idling(&mut sink).await?;
        let counters = self.database.query("SELECT revision, keys_required FROM installation");
        let counters = counters.fetch_one(&mut *source).await?;
        let adopt = target.database.query(
            "UPDATE installation SET revision = revision + $1 + 1, keys_revision = revision + $1 + 1,
                 keys_required = CASE WHEN $2 = 1 THEN 1 ELSE keys_required END",
        );
        let adopt = adopt
            .bind(counters.try_get::<i64, _>("revision")?)
            .bind(counters.try_get::<i64, _>("keys_required")?);
        adopt.execute(&mut *sink).await?;
        target.refuse_unless_empty(&mut sink).await?;
        for table in TABLES {
            let mut rows =
                self.database.query(&format!("SELECT * FROM {table}")).fetch(&mut *source);
            while let Some(row) = rows.try_next().await? {
                target.insertion(table, &row)?.execute(&mut *sink).await?;
            }
        }
        for sql in [
            "UPDATE jobs SET status = 'queued', lease = NULL, attempts = attempts - 1 WHERE status = 'running'",
            // Servers that already run on the target then see every model as changed.
            "UPDATE models SET (revision, pruned) = (SELECT revision, revision FROM installation)",
        ] {
            target.database.query(sql).execute(&mut *sink).await?;
        }
        for sql in PAUSES.iter().filter(|_| purpose == CopyUse::Backup) {
            target.database.query(sql).execute(&mut *sink).await?;
        }
        let totals = target.totals(&mut sink).await?;
        sink.commit().await?;
        Ok(totals)
    }

    /// Copies the files that `source` names. False if one of them has been deleted since it began.
    async fn copy_files(
        &self,
        source: &mut Transaction,
        target: &Self,
        copied: &mut HashMap<String, FolderUse>,
    ) -> Result<bool> {
        for (id, folder_use) in self.used_folders(&mut **source, None).await? {
            if copied.get(&id) == Some(&folder_use) {
                continue;
            }
            if let Err(problem) = self.copy_folder(&id, folder_use, target).await {
                if self.folder_use(&id).await? != Some(folder_use) {
                    return Ok(false);
                }
                return Err(Problem::new(problem.code, format!("Dataset {id}: {problem}")));
            }
            copied.insert(id, folder_use);
        }
        Ok(true)
    }

    async fn copy_folder(&self, id: &str, folder_use: FolderUse, target: &Self) -> Result<()> {
        let staged = target.staging_folder()?;
        for name in folder_use.files() {
            let (file, path) =
                (self.blobs.fetch(id, name, &self.scratch).await?, staged.path().join(name));
            blocking(move || {
                fs::copy(&file.path, &path)?;
                Ok(fs::File::options().write(true).open(path)?.sync_all()?)
            })
            .await?;
            self.blobs.forget(id, name);
        }
        // An earlier copy that was cut short may have left these.
        target.blobs.remove(id).await?;
        target.blobs.publish(id, staged, &target.scratch).await?;
        for name in folder_use.files() {
            target.blobs.forget(id, name);
        }
        Ok(())
    }

    /// NULLs are left out, since SQLite does not tell their types and PostgreSQL must know them.
    fn insertion(&self, table: &str, row: &AnyRow) -> Result<SqlQuery> {
        let mut present = Vec::new();
        for column in row.columns() {
            let value = row.try_get_raw(column.ordinal())?;
            if !value.is_null() {
                present.push((column.name(), value.type_info().kind()));
            }
        }
        let names: Vec<&str> = present.iter().map(|(name, _)| *name).collect();
        let places: Vec<String> = (1..=names.len()).map(|place| format!("${place}")).collect();
        let sql =
            format!("INSERT INTO {table} ({}) VALUES ({})", names.join(", "), places.join(", "));
        present.into_iter().try_fold(self.database.query(&sql), |query, (name, kind)| {
            Ok(match kind {
                AnyTypeInfoKind::Text => query.bind(row.try_get::<String, _>(name)?),
                AnyTypeInfoKind::Blob => query.bind(row.try_get::<Vec<u8>, _>(name)?),
                _ => query.bind(row.try_get::<i64, _>(name)?),
            })
        })
    }

    async fn refuse_unless_empty(&self, transaction: &mut Transaction) -> Result<()> {
        for table in TABLES {
            let any = self.database.query(&format!("SELECT 1 FROM {table} LIMIT 1"));
            if any.fetch_optional(&mut **transaction).await?.is_some() {
                let detail =
                    format!("The destination is not empty (it has {table}); nothing was copied.");
                return Err(Problem::new(Code::Conflict, detail));
            }
        }
        Ok(())
    }

    async fn totals(&self, transaction: &mut Transaction) -> Result<Copied> {
        let query = self.database.query(
            "SELECT (SELECT COUNT(*) FROM datasets) AS datasets, (SELECT COUNT(*) FROM jobs) AS jobs,
                 (SELECT COUNT(*) FROM versions) AS versions, (SELECT COUNT(*) FROM api_keys) AS api_keys",
        );
        let row = query.fetch_one(&mut **transaction).await?;
        Ok(Copied {
            datasets: count(&row, "datasets")?,
            jobs: count(&row, "jobs")?,
            versions: count(&row, "versions")?,
            keys: count(&row, "api_keys")?,
        })
    }
}
