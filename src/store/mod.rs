//! All SQL and all blobs.
//!
//! One schema and one set of queries serve SQLite and PostgreSQL; `database.rs` has what differs.
//! Whatever a method here reports as done has been synced to disk.

mod blobs;
mod cache;
mod checksum;
mod compaction;
mod copy;
mod database;
mod datasets;
mod documents;
mod folder;
mod idempotency;
mod jobs;
mod keys;
mod locks;
mod models;
mod names;
mod page;
mod project;
mod queue;
mod reclaim;
mod releases;
mod s3;
mod shared_rows;
mod snapshot;
mod tables;
mod time;
mod trials;
mod upkeep;
mod versions;

use std::{path::PathBuf, sync::Arc, time::Duration};

use sqlx::Row;
use tempfile::TempDir;
use tokio::sync::{Notify, Semaphore, broadcast};

use self::{
    blobs::Blobs,
    cache::Cache,
    database::Database,
    folder::{Reserve, Scratch},
    snapshot::Snapshot,
};
pub use self::{
    checksum::Checksummed,
    copy::Copied,
    database::SQLITE_FILE,
    datasets::{Creation, Dataset, Extension, NewDataset},
    folder::sync_folder,
    idempotency::Once,
    jobs::{Endings, Job, JobModel, NewJob, Status, Timings, Work},
    keys::{Key, Keyring, Scope, create_key_directly, hash_secret},
    models::{LoadedModel, ModelDocument, ModelListing, VersionSummary},
    names::{DEFAULT_ALIAS, ModelRef, Selector, check_name, make_name},
    page::{Page, Paging},
    project::{DEFAULT_PROJECT, Project},
    queue::{Claim, Ending, Finish, Lease, Pick, QueueDepth},
    snapshot::Releases,
    tables::OpenTable,
    time::Time,
    trials::TrialClaim,
    versions::{NewVersion, Promotion, Purpose},
};
use crate::problem::{Code, Problem, Result};

/// Where an installation lives, and how this process uses it.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Holds scratch files, and the database and blobs unless they have URLs.
    pub data_dir: PathBuf,
    pub database_url: Option<String>,
    pub blob_url: Option<String>,
    /// Lets the S3 client ask the machine's metadata service for credentials.
    pub instance_credentials: bool,
    pub blob_cache_bytes: u64,
    pub model_cache_bytes: u64,
    /// How long a job may go without a heartbeat before another worker takes it.
    pub lease: Duration,
    pub max_attempts: u32,
    pub max_queued: u64,
    /// How old files without a dataset must be to count as orphans, not as an upload under way.
    pub orphan_age: Duration,
}

impl Settings {
    /// SQLite and plain files in `data_dir`.
    pub fn in_folder(data_dir: PathBuf) -> Self {
        Self {
            data_dir,
            database_url: None,
            blob_url: None,
            instance_credentials: false,
            blob_cache_bytes: 10 << 30,
            model_cache_bytes: 1 << 30,
            lease: Duration::from_secs(10),
            max_attempts: 5,
            max_queued: 10_000,
            orphan_age: Duration::from_secs(6 * 3600),
        }
    }
}

pub struct Store {
    settings: Settings,
    database: Database,
    blobs: Blobs,
    snapshot: Snapshot,
    /// By the version's serial.
    loaded: Cache<u64, LoadedModel>,
    /// Bounds how many models are loaded at once.
    loading: Semaphore,
    /// By the dataset's id.
    tables: Cache<String, OpenTable>,
    /// Rung when this process queues a job, so that its workers need not wait for their poll.
    queued: Notify,
    /// Notified when this process gives up a lock.
    unlocked: Notify,
    /// The jobs that this process ends.
    ended: broadcast::Sender<Arc<Job>>,
    /// Last, so that it is removed after the caches that keep files in it.
    scratch: Scratch,
}

impl Store {
    /// Opens the installation, creating or migrating it as needed.
    pub async fn open(settings: Settings) -> Result<Self> {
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

    pub fn settings(&self) -> &Settings {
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
