//! All SQL and all blobs.
//!
//! One schema and one set of queries serve SQLite and PostgreSQL; `database.rs` has what differs.
//! Whatever a method here reports as done has been synced to disk.

mod aliases;
mod blobs;
mod cache;
mod changes;
mod checksum;
mod compaction;
mod copy;
mod creation;
mod database;
mod datasets;
mod deliveries;
mod documents;
mod events;
mod folder;
mod idempotency;
mod jobs;
mod keys;
mod locks;
mod maintenance;
mod models;
mod monitoring;
mod names;
mod notes;
mod page;
mod project;
mod projects;
mod pruning;
mod queue;
mod reclaim;
mod runs;
mod s3;
mod schedules;
mod settings;
mod shared_rows;
mod snapshot;
mod tables;
mod time;
mod timetable;
mod trials;
mod versions;
mod webhooks;
mod work;

use std::{path::PathBuf, sync::Arc};

use sqlx::Row;
use tempfile::TempDir;
use tokio::sync::{Notify, Semaphore, broadcast};

use self::{
    blobs::Blobs,
    cache::Cache,
    database::Database,
    folder::{Reserve, Scratch},
    monitoring::Recorders,
    snapshot::Snapshot,
};
pub use self::{
    changes::Change,
    checksum::Checksummed,
    copy::{Copied, CopyUse},
    creation::{Creation, Extension, NewDataset},
    database::SQLITE_FILE,
    datasets::Dataset,
    deliveries::{Delivery, DeliveryClaim, DeliveryOutcome},
    events::EventType,
    folder::sync_folder,
    idempotency::Idempotency,
    jobs::{EndedJobs, Job, JobModel, NewJob, Status, Timings},
    keys::{Key, Keyring, NewKey, Scope, create_key_directly, hash_secret},
    models::{LoadedModel, ModelDocument, ModelListing, VersionSummary},
    monitoring::{KeptPrediction, MOST_DAYS, MonitoringQuery},
    names::{DEFAULT_ALIAS, ModelRef, Selector, check_name, make_name},
    notes::Filter,
    page::{Page, Paging},
    project::{DEFAULT_PROJECT, Project, Reach},
    projects::ProjectEntry,
    queue::{AttemptRecord, Claim, Finish, JobEnd, Lease, Pick, QueueDepth},
    runs::{Run, RunClaim, RunStep},
    s3::with_s3_settings,
    schedules::{Permission, PruneRule, Schedule},
    settings::StoreSettings,
    snapshot::ModelVersions,
    tables::OpenTable,
    time::Time,
    timetable::Timetable,
    trials::TrialClaim,
    versions::{NewVersion, Promotion, Purpose},
    webhooks::{SECRET_PREFIX, Webhook},
    work::{ImportRequest, JobKind, Origin, ScoreRequest, Scoring, Work, read_options},
};
use crate::problem::{Code, Problem, Result};

pub struct Store {
    settings: StoreSettings,
    database: Database,
    blobs: Blobs,
    snapshot: Snapshot,
    /// The models that are ready to predict, by their versions' serials.
    loaded: Cache<u64, LoadedModel>,
    recorders: Recorders,
    /// Bounds how many models are loaded at once.
    loading: Semaphore,
    /// The open tables, by their datasets' ids.
    tables: Cache<String, OpenTable>,
    /// Notified when this process queues a job, so that its workers need not wait for their poll.
    queued: Notify,
    /// Notified when this process gives up a lock.
    unlocked: Notify,
    /// The jobs that this process ends.
    ended: broadcast::Sender<Arc<Job>>,
    /// This field comes last, so that its folder is removed after the caches that keep files in it.
    scratch: Scratch,
}

impl Store {
    /// Opens the installation, creating or migrating it as needed.
    pub async fn open(settings: StoreSettings) -> Result<Self> {
        let data_dir = settings.data_dir.clone();
        let (scratch, _others_wait) = blocking(move || {
            let claimed =
                folder::private_folder(&data_dir).and_then(|()| Scratch::claim(&data_dir));
            claimed.map_err(|error| {
                Problem::internal(format!(
                    "The data folder {} cannot be used: {error}.",
                    data_dir.display()
                ))
            })
        })
        .await?;
        let store = Self {
            database: Database::open(settings.database_url.as_deref(), &settings.data_dir).await?,
            blobs: Blobs::open(&settings)?,
            snapshot: Snapshot::default(),
            loaded: Cache::new(settings.model_cache_bytes),
            tables: Cache::new(settings.blob_cache_bytes),
            recorders: Recorders::new(scratch.path.clone()),
            loading: Semaphore::new(2),
            queued: Notify::new(),
            unlocked: Notify::new(),
            ended: broadcast::channel(256).0,
            scratch,
            settings,
        };
        store.pair_with_blobs().await?;
        store.refresh().await?;
        store.recover().await?;
        if !store.is_shared() {
            Reserve::of(&store.settings.data_dir).fill();
        }
        Ok(store)
    }

    /// The database and the blobs carry one id. With the wrong pair, datasets would seem lost
    /// and every blob would seem an orphan.
    async fn pair_with_blobs(&self) -> Result<()> {
        let database = &self.database;
        let row = database.query("SELECT * FROM installation").fetch_one(&database.writer).await?;
        let (id, has_blobs): (String, i64) = (row.try_get("id")?, row.try_get("has_blobs")?);
        let refusal = match self.blobs.marker().await? {
            Some(marker) if marker == id => None,
            Some(_) => Some("The stored files belong to another installation than this database."),
            None if has_blobs == 1 => Some("This database keeps its files somewhere else."),
            None => self.blobs.set_marker(&id).await.map(|()| None)?,
        };
        if let Some(refusal) = refusal {
            let advice =
                "Give the `--database-url` and the `--blob-url` or `--data-dir` that go together.";
            return Err(Problem::new(Code::Conflict, format!("{refusal} {advice}")));
        }
        if has_blobs == 0 {
            database
                .query("UPDATE installation SET has_blobs = 1")
                .execute(&database.writer)
                .await?;
        }
        Ok(())
    }

    pub fn settings(&self) -> &StoreSettings {
        &self.settings
    }

    /// Whether processes on other machines may be using the same database.
    pub fn is_shared(&self) -> bool {
        self.settings.database_url.as_ref().is_some_and(|url| !url.starts_with("sqlite:"))
    }

    /// Where this process may keep unnamed temporary files.
    pub fn scratch_path(&self) -> PathBuf {
        self.scratch.path.clone()
    }

    /// A temporary folder from which [`Project::create_dataset`] can move files without copying.
    pub fn staging_folder(&self) -> Result<TempDir> {
        Ok(self.scratch.folder()?)
    }

    /// Waits for the connections to close, which folds SQLite's log into its file.
    pub async fn close(&self) {
        self.database.close().await;
    }
}

/// Runs `work` where it may block. A panic in it becomes a problem.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}
