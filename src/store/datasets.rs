//! Datasets: a row that describes each, written after its files and deleted before them.

use std::sync::Arc;

use serde::Serialize;
use sqlx::{Row, any::AnyRow};
use tempfile::TempDir;
use utoipa::ToSchema;

use super::{
    Once, Page, Paging, Store, Time,
    database::count,
    documents::{json, to_json},
    folder::Reserve,
    names::{self, DATASET_PREFIX, new_id, not_found},
};
use crate::{
    problem::{Code, Problem, Result, did_you_mean},
    table::Description,
};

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
}

pub struct NewDataset {
    pub name: String,
    pub description: Description,
    /// XXH3 of the file as it was uploaded.
    pub checksum: u64,
    /// The folder that [`crate::table::upload`] filled and synced.
    pub staged: TempDir,
}

impl Dataset {
    fn read(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            description: json(row, "description")?,
            created_at: Time::read(row, "created_at")?,
            checksum: count(row, "checksum")?,
        })
    }
}

impl Store {
    pub async fn create_dataset(
        &self,
        new: NewDataset,
        once: Option<&Once>,
    ) -> Result<Arc<Dataset>> {
        let id = new_id(DATASET_PREFIX);
        let outcome = self.publish_dataset(&id, new, once).await;
        let is_unused = match &outcome {
            Ok(dataset) => dataset.id != id,
            // A commit whose answer was lost may have happened. Upkeep decides later.
            Err(problem) => problem.code != Code::Unavailable,
        };
        if is_unused {
            self.discard_files(&id).await;
        }
        outcome
    }

    async fn publish_dataset(
        &self,
        id: &str,
        new: NewDataset,
        once: Option<&Once>,
    ) -> Result<Arc<Dataset>> {
        let NewDataset { name, description, checksum, staged } = new;
        self.blobs.publish(id, staged, &self.scratch).await?;
        // Files this old may already have been collected as orphans.
        if names::age_of(id, DATASET_PREFIX).is_some_and(|age| age > self.settings.orphan_age / 2) {
            return Err(Problem::new(
                Code::Unavailable,
                "Storing the files took too long; try again.",
            ));
        }
        let mut transaction = self.database.begin_writing().await?;
        if let Some(earlier) = self.first_use(&mut transaction, once, id).await? {
            drop(transaction);
            return self.dataset(&earlier).await;
        }
        let insert = self.database.query(
            "INSERT INTO datasets (id, name, created_at, checksum, description)
             VALUES ($1, $2, {now}, $3, $4) RETURNING created_at",
        );
        let insert =
            insert.bind(id).bind(&*name).bind(checksum.cast_signed()).bind(to_json(&description)?);
        let created_at = Time::read(&insert.fetch_one(&mut *transaction).await?, "created_at")?;
        transaction.commit().await?;
        Ok(Arc::new(Dataset { id: id.to_owned(), name, description, created_at, checksum }))
    }

    /// `reference` is an id, or a name for the newest dataset of that name.
    pub async fn dataset(&self, reference: &str) -> Result<Arc<Dataset>> {
        self.dataset_by_id(&self.dataset_id(reference).await?).await
    }

    /// An open table has its description at hand, which for thousands of columns is megabytes of
    /// JSON. So this may still find a dataset that another server has just deleted.
    pub async fn dataset_by_id(&self, id: &str) -> Result<Arc<Dataset>> {
        if let Some(open) = self.tables.get(&id.to_owned()) {
            return Ok(open.dataset.clone());
        }
        let query = self.database.query("SELECT * FROM datasets WHERE id = $1").bind(id);
        let row = query.fetch_optional(&self.database.reader).await?;
        Dataset::read(&row.ok_or_else(|| not_found("dataset", id, ""))?).map(Arc::new)
    }

    pub(super) async fn dataset_id(&self, reference: &str) -> Result<String> {
        let database = &self.database;
        let is_id = reference.starts_with(DATASET_PREFIX);
        if names::is_plausible(reference) {
            let query = database.query(if is_id {
                "SELECT id FROM datasets WHERE id = $1"
            } else {
                "SELECT id FROM datasets WHERE name = $1 ORDER BY created_at DESC, id DESC LIMIT 1"
            });
            if let Some(row) = query.bind(reference).fetch_optional(&database.reader).await? {
                return Ok(row.try_get("id")?);
            }
        }
        let recent =
            database.query("SELECT name FROM datasets ORDER BY created_at DESC LIMIT 1000");
        let rows = if is_id { Vec::new() } else { recent.fetch_all(&database.reader).await? };
        let names = rows.iter().filter_map(|row| row.try_get("name").ok());
        Err(not_found("dataset", reference, &did_you_mean(reference, names)))
    }

    pub async fn list_datasets(&self, paging: &Paging) -> Result<Page<Dataset>> {
        self.database.page("SELECT * FROM datasets", paging, Dataset::read).await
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
        let mut transaction = self.database.begin_writing().await?;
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
        transaction.commit().await?;
        self.discard_files(&id).await;
        Ok(())
    }

    /// Files that cannot be removed now are orphans, which upkeep collects.
    async fn discard_files(&self, id: &str) {
        self.tables.remove(&id.to_owned());
        if let Err(problem) = self.blobs.remove(id).await {
            tracing::warn!(dataset = id, %problem, "files were left behind");
        }
    }
}
