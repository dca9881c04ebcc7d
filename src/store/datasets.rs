//! Datasets: a row that describes each, written after its files and deleted before them.

use std::{fs::File, sync::Arc, time::Duration};

use serde::Serialize;
use sqlx::{AnyExecutor, Row, any::AnyRow};
use tempfile::TempDir;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{
    Idempotency, OpenTable, Page, Paging, Project, Time,
    database::{Transaction, count},
    documents::{json, to_json},
    folder::Reserve,
    names::{self, DATASET_PREFIX, new_id, not_found},
    shared_rows::SharedRows,
};
use crate::{
    problem::{Code, Problem, Result, did_you_mean},
    table::{Description, ORIGINAL_FILE, RowSet},
};

/// How long a deletion waits for its files to go. What is left then is removed in the background.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(3);

/// An uploaded table. It never changes.
#[derive(Debug, Serialize, ToSchema)]
pub struct Dataset {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub description: Description,
    pub created_at: Time,
    #[serde(skip)]
    pub(super) checksum: u64,
    #[serde(skip)]
    project: String,
}

pub struct NewDataset {
    pub name: String,
    pub description: Description,
    /// XXH3 of the file as it was uploaded.
    pub checksum: u64,
    /// The folder that [`crate::table::upload`] filled and synced.
    pub staged: TempDir,
    pub extension: Option<Extension>,
}

/// What a new dataset has of the one that it extends.
pub struct Extension {
    pub base: Arc<OpenTable>,
    /// The rows that it shares of the base's first slices.
    pub inherited: Vec<RowSet>,
    /// Whether the base must still be the newest of the new dataset's name.
    pub must_be_newest: bool,
    /// Whether it was made within [`Project::in_turn`]. If not, it gives way to one that is.
    pub has_turn: bool,
}

pub enum Creation {
    Stored(Arc<Dataset>),
    /// Nothing was stored, because the base changed while the file was read. This is that file.
    BaseChanged(File),
}

impl Dataset {
    fn read(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            description: json(row, "description")?,
            created_at: Time::read(row, "created_at")?,
            checksum: count(row, "checksum")?,
            project: row.try_get("project")?,
        })
    }
}

impl Project {
    pub async fn create_dataset(
        &self,
        new: NewDataset,
        idempotency: Option<&Idempotency>,
    ) -> Result<Creation> {
        let id = new_id(DATASET_PREFIX);
        let outcome = match self.commit_dataset(&id, new, idempotency).await {
            Ok(Some(dataset)) if dataset.id == id => return Ok(Creation::Stored(dataset)),
            // A commit whose answer was lost may have happened. Maintenance decides later.
            Err(problem) if problem.code == Code::Unavailable => return Err(problem),
            Err(problem) => Err(problem),
            Ok(Some(earlier)) => Ok(Creation::Stored(earlier)),
            Ok(None) => {
                let file = self.blobs.fetch(&id, ORIGINAL_FILE, &self.scratch).await;
                file.and_then(|file| Ok(Creation::BaseChanged(File::open(&file.path)?)))
            }
        };
        // Files that cannot be removed now are orphans, which maintenance collects.
        if let Err(problem) = self.blobs.remove(&id).await {
            tracing::warn!(dataset = id, %problem, "files were left behind");
        }
        outcome
    }

    /// Runs `extend` while no other request, on any server, extends the datasets named `name`.
    pub async fn in_turn<T>(
        &self,
        name: &str,
        extend: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.with_lock(&self.qualified(name), extend).await
    }

    /// Gives `None` if the base has changed.
    async fn commit_dataset(
        &self,
        id: &str,
        new: NewDataset,
        idempotency: Option<&Idempotency>,
    ) -> Result<Option<Arc<Dataset>>> {
        let NewDataset { name, description, checksum, staged, extension } = new;
        let stored_description = to_json(&description)?;
        self.publish_folder(id, staged).await?;
        let mut transaction = self.lock_datasets().await?;
        if let Some(earlier) = self.record_idempotency(&mut transaction, idempotency, id).await? {
            drop(transaction);
            return self.dataset(&earlier).await.map(Some);
        }
        if let Some(extension) = extension
            && !self.inherit_rows(&mut transaction, id, &name, extension).await?
        {
            return Ok(None);
        }
        // The last to commit is the newest of its name, even if the clock stands still or goes back.
        let insert = self.query(
            "INSERT INTO datasets (project, id, name, created_at, checksum, description)
             VALUES ($1, $2, $3, COALESCE((SELECT MAX(created_at) + 1 FROM datasets
                 WHERE project = $1 AND name = $3 AND created_at >= {now}), {now}), $4, $5)
             RETURNING created_at",
        );
        let insert = insert.bind(id).bind(&*name).bind(checksum.cast_signed());
        let row = insert.bind(stored_description).fetch_one(&mut *transaction).await?;
        let created_at = Time::read(&row, "created_at")?;
        transaction.commit().await?;
        let (id, project) = (id.to_owned(), self.name.to_string());
        Ok(Some(Arc::new(Dataset { id, name, description, created_at, checksum, project })))
    }

    /// Lists the rows that the dataset `id` shares with its base. False if the base has changed.
    async fn inherit_rows(
        &self,
        transaction: &mut Transaction,
        id: &str,
        name: &str,
        Extension { base, inherited, must_be_newest, has_turn }: Extension,
    ) -> Result<bool> {
        let base_id = &*base.dataset.id;
        let reference = if must_be_newest { name } else { base_id };
        if self.find_dataset(&mut **transaction, reference).await?.as_deref() != Some(base_id)
            || must_be_newest
                && !has_turn
                && self.is_locked(transaction, &self.qualified(name)).await?
        {
            return Ok(false);
        }
        let listed = self.shared_rows(&mut **transaction, "dataset", base_id).await?;
        if !listed.iter().map(|entry| &*entry.folder).chain([base_id]).eq(base.folders()) {
            self.close_table(base_id);
            return Ok(false);
        }
        let entries = base.folders().zip(&base.slices).zip(inherited);
        let entries = entries.map(|((folder, slice), kept)| SharedRows {
            dataset: id.to_owned(),
            folder: folder.to_owned(),
            file_rows: slice.file.table.rows,
            kept,
        });
        let entries: Vec<_> = entries.filter(|entry| !entry.kept.is_empty()).collect();
        self.share_rows(transaction, &entries).await.map(|()| true)
    }

    /// `reference` is an id, or a name for the newest dataset of that name.
    pub async fn dataset(&self, reference: &str) -> Result<Arc<Dataset>> {
        self.dataset_by_id(&self.dataset_id(reference).await?).await
    }

    /// An open table has its description at hand, which for thousands of columns is megabytes of
    /// JSON. So this may still find a dataset that another server has just deleted.
    pub async fn dataset_by_id(&self, id: &str) -> Result<Arc<Dataset>> {
        if let Some(open) = self.tables.get(&id.to_owned())
            && open.dataset.project == self.name
        {
            return Ok(open.dataset.clone());
        }
        let query = self.query("SELECT * FROM datasets WHERE project = $1 AND id = $2").bind(id);
        let row = query.fetch_optional(&self.database.reader).await?;
        Dataset::read(&row.ok_or_else(|| not_found("dataset", id, ""))?).map(Arc::new)
    }

    async fn find_dataset(
        &self,
        database: impl AnyExecutor<'_>,
        reference: &str,
    ) -> Result<Option<String>> {
        let query = self.query(if reference.starts_with(DATASET_PREFIX) {
            "SELECT id FROM datasets WHERE project = $1 AND id = $2"
        } else {
            "SELECT id FROM datasets WHERE project = $1 AND name = $2
             ORDER BY created_at DESC, id DESC LIMIT 1"
        });
        let row = query.bind(reference).fetch_optional(database).await?;
        Ok(row.map(|row| row.try_get("id")).transpose()?)
    }

    async fn dataset_id(&self, reference: &str) -> Result<String> {
        let database = &self.database;
        if names::is_plausible(reference)
            && let Some(id) = self.find_dataset(&database.reader, reference).await?
        {
            return Ok(id);
        }
        let is_id = reference.starts_with(DATASET_PREFIX);
        let recent = self.query(
            "SELECT name FROM datasets WHERE project = $1 ORDER BY created_at DESC LIMIT 1000",
        );
        let rows = if is_id { Vec::new() } else { recent.fetch_all(&database.reader).await? };
        let names = rows.iter().filter_map(|row| row.try_get("name").ok());
        Err(not_found("dataset", reference, &did_you_mean(reference, names)))
    }

    pub async fn list_datasets(&self, paging: &Paging) -> Result<Page<Dataset>> {
        self.page("SELECT * FROM datasets", "description", paging, Dataset::read).await
    }

    /// This works on a full disk too.
    pub async fn delete_dataset(&self, reference: &str) -> Result<()> {
        let reserve = Reserve::of(&self.settings.data_dir);
        match self.try_to_delete(reference).await {
            Err(problem) if problem.code == Code::StorageFull && reserve.release() => {
                let outcome = self.try_to_delete(reference).await;
                reserve.fill();
                outcome
            }
            outcome => outcome,
        }
    }

    async fn try_to_delete(&self, reference: &str) -> Result<()> {
        let id = self.dataset_id(reference).await?;
        let mut transaction = self.lock_datasets().await?;
        // Deleting first waits for any job that is being submitted, which the check then sees.
        let delete = self.database.query("DELETE FROM datasets WHERE id = $1").bind(&*id);
        if delete.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(not_found("dataset", reference, ""));
        }
        let needed_by = self.database.query(
            "SELECT id FROM jobs
             WHERE status IN ('queued', 'running') AND (dataset = $1 OR validation_dataset = $1) LIMIT 1",
        );
        if let Some(row) = needed_by.bind(&*id).fetch_optional(&mut *transaction).await? {
            let job: &str = row.try_get("id")?;
            let detail =
                format!("The job `{job}` needs this dataset. Wait for it to end, or cancel it.");
            return Err(Problem::new(Code::Conflict, detail));
        }
        self.redact_job_errors(&mut transaction, &id).await?;
        self.release_folders(&mut transaction, &id).await?;
        self.database.note_deletion(&mut transaction).await?;
        transaction.commit().await?;
        self.close_table(&id);
        let _ = timeout(REMOVAL_TIMEOUT, self.remove_unused_files(&id)).await;
        Ok(())
    }
}
