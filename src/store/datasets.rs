//! Finding, listing and deleting datasets. A dataset's row is deleted before its files.

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use sqlx::{AnyExecutor, Row, any::AnyRow};
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{
    Page, Paging, Project, Time,
    database::count,
    documents::json,
    folder::Reserve,
    names::{self, DATASET_PREFIX, not_found},
    page::FIRST_OWN_VALUE,
};
use crate::{
    problem::{Code, Problem, Result, did_you_mean},
    table::Description,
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
    pub(super) project: String,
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

    pub(super) async fn find_dataset(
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

    /// All datasets, or those that have had one `name`.
    pub async fn list_datasets(
        &self,
        name: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<Dataset>> {
        let Some(name) = name else {
            return self.page("SELECT * FROM datasets", "description", paging, Dataset::read).await;
        };
        if !names::is_plausible(name) {
            return Ok(Page { items: Vec::new(), next_cursor: None });
        }
        let select = format!("SELECT * FROM datasets WHERE name = ${FIRST_OWN_VALUE}");
        self.page_with((&select, &[name.to_owned()]), "description", paging, Dataset::read).await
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
        self.log_change(&mut transaction, "dataset.deleted", &id).await?;
        self.redact_job_errors(&mut transaction, &id).await?;
        self.release_folders(&mut transaction, &id).await?;
        self.database.note_deletion(&mut transaction).await?;
        transaction.commit().await?;
        self.close_table(&id);
        let _ = timeout(REMOVAL_TIMEOUT, self.remove_unused_files(&id)).await;
        Ok(())
    }
}
