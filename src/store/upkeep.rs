//! What a store does unasked: following other servers' changes, and clearing up after crashes.

use std::{collections::HashSet, sync::Mutex, time::Duration};

use sqlx::Row;
use tokio::time::{sleep, timeout};

use super::{
    Store,
    blobs::Blobs,
    names::{DATASET_PREFIX, age_of},
    reclaim::RECLAIM_EVERY,
};
use crate::problem::{Code, Problem, Result};

/// Other servers' changes show here within about this long.
const REFRESH_EVERY: Duration = Duration::from_millis(200);
const CHECKPOINT_EVERY: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_secs(15);

/// A connection that died silently must not stop a chore for good.
const PATIENCE: Duration = Duration::from_secs(30);

impl Store {
    /// Runs for as long as it is polled.
    pub async fn keep_up(&self) {
        let sweep = || async {
            self.close_idle_tables();
            self.forget_deleted_datasets().await?;
            self.forget_abandoned_trials().await?;
            self.forget_old_uses().await
        };
        let (orphan_age, vigil) = (self.settings.orphan_age, Mutex::default());
        tokio::join!(
            repeat("following changes", REFRESH_EVERY, || self.refresh()),
            repeat("reclaiming jobs", RECLAIM_EVERY, || self.reclaim_jobs(&vigil)),
            repeat("checkpointing", CHECKPOINT_EVERY, || self.database.checkpoint()),
            repeat("sweeping", SWEEP_EVERY, sweep),
            repeat("collecting orphans", orphan_age / 4, || self.collect_orphans(orphan_age)),
        );
    }

    /// Succeeds if the database and the blob store answer promptly.
    pub async fn check_health(&self) -> Result<()> {
        const PROMPTLY: Duration = Duration::from_secs(2);
        let probe = self
            .database
            .query("SELECT revision FROM installation")
            .fetch_one(&self.database.reader);
        let (database, blobs) =
            tokio::join!(timeout(PROMPTLY, probe), timeout(PROMPTLY, self.blobs.marker()));
        database.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
        match blobs {
            Ok(Ok(Some(_))) => Ok(()),
            _ => Err(Problem::new(Code::Unavailable, "The blob store is not answering.")),
        }
    }

    /// Takes over from processes that died in this data folder, without waiting for their leases.
    pub(super) async fn recover(&self) -> Result<()> {
        for process in &self.scratch.dead {
            self.end_leases_of(process).await?;
        }
        // Alone with the files, we know that no upload is under way.
        if self.scratch.alone && matches!(self.blobs, Blobs::Local(_)) {
            self.collect_orphans(Duration::ZERO).await?;
        }
        Ok(())
    }

    /// Removes this process's copies of datasets that another has deleted.
    async fn forget_deleted_datasets(&self) -> Result<()> {
        let cached = self.blobs.cached_ids();
        if !cached.is_empty() {
            for id in self.unknown_datasets(cached).await? {
                self.blobs.forget_all(&id);
            }
        }
        Ok(())
    }

    async fn unknown_datasets(&self, mut ids: HashSet<String>) -> Result<HashSet<String>> {
        let known = self.database.query("SELECT id FROM datasets");
        for row in known.fetch_all(&self.database.reader).await? {
            ids.remove(row.try_get::<&str, _>("id")?);
        }
        Ok(ids)
    }

    /// Removes files that no dataset names: those of an upload or a deletion that was cut short.
    async fn collect_orphans(&self, least_age: Duration) -> Result<()> {
        let mut suspects: HashSet<String> = self.blobs.ids().await?.into_iter().collect();
        suspects.retain(|id| age_of(id, DATASET_PREFIX).is_some_and(|age| age >= least_age));
        for id in self.unknown_datasets(suspects).await? {
            self.blobs.remove(&id).await?;
            tracing::info!(dataset = id, "removed orphaned files");
        }
        Ok(())
    }
}

/// Logs only when a chore starts and stops failing, so that an outage does not flood the log.
async fn repeat<F: Future<Output = Result<()>>>(chore: &str, pause: Duration, run: impl Fn() -> F) {
    let mut failing = false;
    loop {
        let late = || Err(Problem::new(Code::Unavailable, "It took too long."));
        let outcome = timeout(PATIENCE.max(pause), run()).await.unwrap_or_else(|_| late());
        match &outcome {
            Err(problem) if !failing => tracing::warn!(%problem, "{chore} is failing"),
            Ok(()) if failing => tracing::info!("{chore} works again"),
            _ => {}
        }
        failing = outcome.is_err();
        sleep(pause).await;
    }
}
