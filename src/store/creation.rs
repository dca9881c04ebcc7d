//! Storing a new dataset: its files first, and then the row that names them.

use std::{fs::File, sync::Arc};

use tempfile::TempDir;

use super::{
    Dataset, Idempotency, JobEnd, OpenTable, Project, Time,
    database::Transaction,
    documents::to_json,
    names::{DATASET_PREFIX, new_id},
    shared_rows::SharedRows,
};
use crate::{
    problem::{Code, Result},
    table::{Description, ORIGINAL_FILE, RowSet},
};

pub struct NewDataset {
    pub name: String,
    pub description: Description,
    /// XXH3 of the file as it was uploaded.
    pub checksum: u64,
    /// The folder that [`crate::table::upload`] filled and synced.
    pub staged: TempDir,
    pub extension: Option<Extension>,
    pub job: Option<JobEnd>,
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
        let NewDataset { name, description, checksum, staged, extension, job } = new;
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
        self.log_change(&mut transaction, "dataset.created", &format!("{name} ({id})")).await?;
        let ended = match &job {
            Some(job) => Some(self.end_with_dataset(&mut transaction, job, id).await?),
            None => None,
        };
        transaction.commit().await?;
        ended.into_iter().for_each(|job| self.announce_end(job));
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
}
