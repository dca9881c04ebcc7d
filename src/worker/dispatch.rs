//! Taking jobs from the queue, and starting a task for each.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    attempt, sharing,
    slots::{Running, Slots},
    workers::Workers,
};
use crate::{problem::Result, store::Pick};

/// How soon a job that another process queued is noticed.
const POLL_EVERY: Duration = Duration::from_millis(100);

const CLAIM_TIMEOUT: Duration = Duration::from_secs(30);

impl Workers {
    /// Takes jobs from the queue until the process stops, and then puts the unfinished ones back.
    pub async fn run(self: Arc<Self>) {
        let (stop, mut slots) = (&self.stopping, Slots::new(self.settings().workers));
        while !stop.is_cancelled() {
            // A connection that died silently must not stop the claiming for good. A stop does not
            // cut a claim short, which would leave its job running with no worker.
            match timeout(CLAIM_TIMEOUT, self.start_next(&mut slots)).await {
                Ok(Ok(true)) => continue,
                // The store's background tasks log an outage, so this need not.
                Ok(Err(problem)) => tracing::debug!(%problem, "no job could be claimed"),
                Ok(Ok(false)) | Err(_) => {}
            }
            tokio::select! {
                () = self.store.job_queued() => {}
                () = self.vacated.notified() => {}
                () = sleep(POLL_EVERY) => {}
                () = stop.cancelled() => {}
            }
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Starts a job if one is waiting. With nothing at all to do, helps with another's search.
    async fn start_next(self: &Arc<Self>, slots: &mut Slots) -> Result<bool> {
        if let Some(pick) = slots.wanted(Instant::now())
            && self.start(pick, slots).await?
        {
            return Ok(true);
        }
        let is_contested = slots.may_overflow() && self.store.keyring().has_several_projects();
        Ok(is_contested && self.start(Pick::Unserved, slots).await?)
    }

    async fn start(self: &Arc<Self>, pick: Pick, slots: &mut Slots) -> Result<bool> {
        let (workers, interrupted) = (self.clone(), self.stopping.child_token());
        let (cells, ended) = if let Some(claim) = self.store.claim_job(pick).await? {
            (claim.cells, self.spawn(attempt::run(workers, claim, interrupted.clone())))
        } else if slots.is_idle()
            && self.store.is_shared()
            && let Some(claim) = self.store.claim_trial(None).await?
        {
            (0, self.spawn(sharing::help(workers, claim, interrupted.clone())))
        } else {
            return Ok(false);
        };
        slots.fill(pick, Running { interrupted, ended, cells, started: Instant::now() });
        Ok(true)
    }

    /// Gives a token that is cancelled when `work` has ended, even by a panic.
    fn spawn(
        self: &Arc<Self>,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> CancellationToken {
        let (workers, ended) = (self.clone(), CancellationToken::new());
        let guard = ended.clone().drop_guard();
        self.tasks.spawn(async move {
            work.await;
            drop(guard);
            workers.vacated.notify_one();
        });
        ended
    }
}
