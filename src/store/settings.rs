//! The options of a store.

use std::{path::PathBuf, time::Duration};

/// Where an installation lives, and how this process uses it.
#[derive(Clone, Debug)]
pub struct StoreSettings {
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

impl StoreSettings {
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
