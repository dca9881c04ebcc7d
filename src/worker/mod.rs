//! Tokio tasks that claim jobs and run `train` on threads of low priority.

mod attempt;
mod inputs;
mod memory;
mod places;
mod promotion;
mod sharing;
mod threads;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use prometheus_client::metrics::{
    family::Family,
    histogram::{Histogram, exponential_buckets},
};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::{inputs::JobInputs, memory::default_memory_limit};
use self::{
    memory::{Budget, Reservation},
    places::{Place, Places},
    threads::Threads,
};
use crate::{
    compute::{Context, Monitor},
    problem::Result,
    store::{Claim, Store},
};

/// How soon a job that another process queued is noticed.
const POLL_EVERY: Duration = Duration::from_millis(100);

const CLAIM_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Settings {
    /// The most jobs that run at once. Beyond two, the last place is kept for small jobs.
    pub workers: usize,
    /// The threads of each job.
    pub threads: usize,
    /// The bytes that all running jobs together may allocate.
    pub memory_limit: u64,
}

pub struct Workers {
    store: Arc<Store>,
    settings: Settings,
    places: Places,
    /// Rung when a large job ends, since the queue may hold one that had no place.
    large_ended: Notify,
    budget: Budget,
    threads: Threads,
    tasks: TaskTracker,
    stopping: CancellationToken,
    monitors: Mutex<HashMap<String, Arc<Monitor>>>,
    /// The seconds that attempts took, by how they ended.
    pub attempt_seconds: Family<OutcomeLabel, Histogram, fn() -> Histogram>,
}

type OutcomeLabel = [(&'static str, &'static str); 1];

impl Workers {
    pub fn new(store: Arc<Store>, settings: Settings, stopping: CancellationToken) -> Self {
        Self {
            store,
            places: Places::new(settings.workers),
            large_ended: Notify::new(),
            budget: Budget::new(settings.memory_limit),
            threads: Threads::new(settings.threads),
            tasks: TaskTracker::new(),
            stopping,
            settings,
            monitors: Mutex::default(),
            attempt_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.01, 4.0, 10))
            }),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Refuses a job that could never fit. A server without workers cannot know, and leaves
    /// that to the worker that takes the job.
    pub fn check_memory(&self, bytes: u64) -> Result<()> {
        if self.settings.workers == 0 { Ok(()) } else { self.budget.check(bytes) }
    }

    /// The monitor of a job that runs in this process. It is fresher than the database.
    pub fn monitor(&self, job: &str) -> Option<Arc<Monitor>> {
        self.monitors().get(job).cloned()
    }

    fn monitors(&self) -> MutexGuard<'_, HashMap<String, Arc<Monitor>>> {
        self.monitors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes jobs from the queue until the process stops, and then puts the unfinished ones back.
    pub async fn run(self: Arc<Self>) {
        let stop = &self.stopping;
        while let Some(place) = stop.run_until_cancelled(self.places.next()).await {
            // A connection that died silently must not stop the claiming for good. A stop does not
            // cut a claim short, which would leave its job running with no worker.
            match timeout(CLAIM_PATIENCE, self.start_next(place)).await {
                Ok(Ok(true)) => continue,
                // The store's upkeep reports an outage, once.
                Ok(Err(problem)) => tracing::debug!(%problem, "no job could be claimed"),
                Ok(Ok(false)) | Err(_) => {}
            }
            tokio::select! {
                () = self.store.job_queued() => {}
                () = self.large_ended.notified() => {}
                () = sleep(POLL_EVERY) => {}
                () = stop.cancelled() => {}
            }
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Starts a job if one is waiting. With nothing at all to do, helps with another's search.
    async fn start_next(self: &Arc<Self>, place: Place) -> Result<bool> {
        if let Some((claim, cells)) = self.store.claim_job(place.most_cells()).await? {
            self.attempt(place.fitted_to(cells), claim);
            return Ok(true);
        }
        if self.places.taken() == 1
            && self.store.is_shared()
            && let Some(claim) = self.store.claim_trial(None).await?
        {
            self.spawn(place, sharing::help(self.clone(), claim, self.stopping.child_token()));
            return Ok(true);
        }
        Ok(false)
    }

    fn attempt(self: &Arc<Self>, place: Place, claim: Claim) {
        self.spawn(place, attempt::run(self.clone(), claim, self.stopping.child_token()));
    }

    fn spawn(self: &Arc<Self>, place: Place, work: impl Future<Output = ()> + Send + 'static) {
        let workers = self.clone();
        self.tasks.spawn(async move {
            work.await;
            let was_large = place.is_large();
            drop(place);
            if was_large {
                workers.large_ended.notify_one();
            }
        });
    }

    /// Waits for a job's memory. The context is frugal if the job fits no other way.
    async fn admit(
        &self,
        inputs: &JobInputs,
        context: &Context,
    ) -> Result<(Reservation<'_>, Context)> {
        let outline = inputs.outline(self.settings.threads)?;
        let is_frugal = outline.memory > self.settings.memory_limit;
        let bytes = if is_frugal { outline.least_memory } else { outline.memory };
        Ok((self.budget.reserve(bytes).await?, context.frugal(is_frugal)))
    }
}
