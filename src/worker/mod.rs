//! Tokio tasks that claim jobs and run `train` on threads of low priority.

mod attempt;
mod inputs;
mod memory;
mod promotion;
mod sharing;
mod slots;
mod threads;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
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
    slots::{Running, Slots},
    threads::Threads,
};
use crate::{
    compute::{Context, Monitor},
    problem::Result,
    store::Store,
};

/// How soon a job that another process queued is noticed.
const POLL_EVERY: Duration = Duration::from_millis(100);

const CLAIM_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Settings {
    /// The most jobs that run at once. Beyond two, the last slot is kept for small jobs.
    pub workers: usize,
    /// The threads of each job.
    pub threads: usize,
    /// The bytes that all running jobs together may allocate.
    pub memory_limit: u64,
}

pub struct Workers {
    store: Arc<Store>,
    settings: Settings,
    /// Notified when a slot becomes free.
    vacated: Notify,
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
            vacated: Notify::new(),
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
        let (stop, mut slots) = (&self.stopping, Slots::new(self.settings.workers));
        while !stop.is_cancelled() {
            // A connection that died silently must not stop the claiming for good. A stop does not
            // cut a claim short, which would leave its job running with no worker.
            match timeout(CLAIM_PATIENCE, self.start_next(&mut slots)).await {
                Ok(Ok(true)) => continue,
                // The store's upkeep reports an outage, once.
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
        let Some(pick) = slots.wanted(Instant::now()) else { return Ok(false) };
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
