//! Background tasks: following other servers' changes, erasing, and clearing up after crashes.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{sleep, timeout};

use super::copy::COPYING;
use super::{
    Store,
    blobs::Blobs,
    names::{DATASET_PREFIX, age_of},
    reclaim::RECLAIM_EVERY,
    shared_rows::FolderUse,
};
use crate::problem::{Code, Problem, Result};

/// Other servers' changes show here within about this long.
pub(super) const REFRESH_EVERY: Duration = Duration::from_millis(200);
const CHECKPOINT_EVERY: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_secs(15);
const ERASE_EVERY: Duration = Duration::from_secs(10);

/// A connection that died silently must not stop a task for good.
const TIMEOUT: Duration = Duration::from_secs(30);

/// The limit for the tasks whose time grows with what is stored.
pub(super) const LONG_TIMEOUT: Duration = Duration::from_secs(3600);

impl Store {
    /// Runs the background tasks until this future is dropped.
    pub async fn maintain(self: &Arc<Self>) {
        let sweep = || async {
            self.close_idle_tables();
            // The allocator returns freed memory only when it is next busy, which may be never.
            tokio::task::spawn_blocking(|| mimalloc::collect(true));
            self.forget_deleted_files().await?;
            self.forget_abandoned_trials().await?;
            self.expire_changes().await?;
            self.expire_deliveries().await?;
            self.expire_idempotency_keys().await
        };
        let (orphan_age, checks) = (self.settings.orphan_age, Mutex::default());
        let (database, collect_orphans) = (&self.database, || self.collect_orphans(orphan_age));
        tokio::join!(
            repeat("following changes", REFRESH_EVERY, TIMEOUT, || self.refresh()),
            repeat("reclaiming jobs", RECLAIM_EVERY, TIMEOUT, || self.reclaim_jobs(&checks)),
            repeat("checkpointing", CHECKPOINT_EVERY, TIMEOUT, || database.checkpoint()),
            repeat("sweeping", SWEEP_EVERY, TIMEOUT, sweep),
            repeat("erasing rows", ERASE_EVERY, LONG_TIMEOUT, || database.erase_deleted()),
            repeat("erasing files", ERASE_EVERY, LONG_TIMEOUT, || self.clear_released_folders()),
            repeat("collecting orphans", orphan_age / 4, LONG_TIMEOUT, collect_orphans),
        );
    }

    /// Succeeds if the database and the blob store answer promptly.
    pub async fn check_health(&self) -> Result<()> {
        const PROMPTLY: Duration = Duration::from_secs(2);
        let (database, blobs) = tokio::join!(
            timeout(PROMPTLY, self.database.check_health()),
            timeout(PROMPTLY, self.blobs.marker())
        );
        database.unwrap_or_else(|_| Err(sqlx::Error::PoolTimedOut.into()))?;
        let unavailable = |detail| Problem::new(Code::Unavailable, detail);
        let marker = blobs.map_err(|_| unavailable("The blob store is not answering."))??;
        marker.map(drop).ok_or_else(|| unavailable("The blob store has lost its installation id."))
    }

    /// Takes over from processes that died in this data folder, without waiting for their leases.
    pub(super) async fn recover(&self) -> Result<()> {
        for process in &self.scratch.dead {
            self.end_leases_of(process).await?;
        }
        // With no other process in this data folder, no upload can be under way.
        if self.scratch.alone && matches!(self.blobs, Blobs::Local(_)) {
            self.collect_orphans(Duration::ZERO).await?;
        }
        Ok(())
    }

    /// Lets go of the open tables and the copies of files that any process has deleted.
    async fn forget_deleted_files(&self) -> Result<()> {
        let (tables, copies): (Vec<_>, _) = (self.tables.values().collect(), self.blobs.cached());
        if tables.is_empty() && copies.is_empty() {
            return Ok(());
        }
        let used = self.used_folders(&self.database.reader, None).await?;
        for open in tables {
            let is_stored = used.get(&open.dataset.id) == Some(&FolderUse::Dataset);
            if !is_stored || open.folders().any(|folder| !used.contains_key(folder)) {
                self.close_table(&open.dataset.id);
            }
        }
        for (folder, name) in copies {
            if !used.get(&folder).is_some_and(|folder_use| folder_use.files().contains(&&*name)) {
                self.blobs.forget(&folder, &name);
            }
        }
        Ok(())
    }

    /// Removes the folders that no row names, which are those of uploads that were cut short.
    async fn collect_orphans(&self, least_age: Duration) -> Result<()> {
        let mut suspects = self.blobs.folders().await?;
        suspects.retain(|id| age_of(id, DATASET_PREFIX).is_some_and(|age| age >= least_age));
        // A copy puts old folders in place before the rows that name them.
        let mut transaction = self.database.begin_reading().await?;
        if self.is_locked(&mut transaction, COPYING).await? {
            return Ok(());
        }
        let used = self.used_folders(&mut *transaction, None).await?;
        drop(transaction);
        for id in suspects.into_iter().filter(|id| !used.contains_key(id)) {
            self.blobs.remove(&id).await?;
            tracing::info!(dataset = id, "removed orphaned files");
        }
        Ok(())
    }
}

/// Logs only when a task starts and stops failing, so that an outage does not flood the log.
pub(super) async fn repeat<F: Future<Output = Result<()>>>(
    task: &str,
    pause: Duration,
    limit: Duration,
    run: impl Fn() -> F,
) {
    let mut failing = false;
    loop {
        let late = || Err(Problem::new(Code::Unavailable, "It took too long."));
        let outcome = timeout(limit, run()).await.unwrap_or_else(|_| late());
        match &outcome {
            Err(problem) if !failing => tracing::warn!(%problem, "{task} is failing"),
            Ok(()) if failing => tracing::info!("{task} works again"),
            _ => {}
        }
        failing = outcome.is_err();
        sleep(pause).await;
    }
}
