//! What the running jobs of a process share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use prometheus_client::metrics::{
    family::Family,
    histogram::{Histogram, exponential_buckets},
};
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    inputs::JobInputs,
    memory::{Budget, Reservation},
    threads::Threads,
};
use crate::{
    compute::{Context, Monitor},
    import::Importer,
    problem::Result,
    store::{Store, blocking},
};

/// How often a lease is renewed, and so how soon a worker learns that its job was cancelled elsewhere.
pub(super) const HEARTBEAT_EVERY: Duration = Duration::from_millis(400);

#[derive(Clone, Debug)]
pub struct WorkerSettings {
    /// The most jobs that run at once. Beyond two, the last slot is kept for small jobs.
    pub workers: usize,
    /// The threads of each job.
    pub threads: usize,
    /// The bytes that all running jobs together may allocate.
    pub memory_limit: u64,
}

pub struct Workers {
    pub(super) store: Arc<Store>,
    settings: WorkerSettings,
    pub importer: Importer,
    /// Notified when a slot becomes free.
    pub(super) vacated: Notify,
    budget: Budget,
    pub(super) threads: Threads,
    pub(super) tasks: TaskTracker,
    pub(super) stopping: CancellationToken,
    monitors: Mutex<HashMap<String, Arc<Monitor>>>,
    /// The seconds that attempts took, by how they ended.
    pub attempt_seconds: Family<OutcomeLabel, Histogram, fn() -> Histogram>,
}

type OutcomeLabel = [(&'static str, &'static str); 1];

impl Workers {
    pub fn new(
        store: Arc<Store>,
        settings: WorkerSettings,
        importer: Importer,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            store,
            importer,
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

    pub fn settings(&self) -> &WorkerSettings {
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

    pub(super) fn monitors(&self) -> MutexGuard<'_, HashMap<String, Arc<Monitor>>> {
        self.monitors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a job's memory. The context is frugal if the job fits no other way.
    pub(super) async fn admit(
        &self,
        inputs: &Arc<JobInputs>,
        context: &Context,
    ) -> Result<(Reservation<'_>, Context)> {
        let (owned, threads) = (inputs.clone(), self.settings.threads);
        let outline = blocking(move || owned.view().outline(threads)).await?;
        let is_frugal = outline.memory > self.settings.memory_limit;
        let bytes = if is_frugal { outline.least_memory } else { outline.memory };
        Ok((self.budget.reserve(bytes).await?, context.frugal(is_frugal)))
    }
}
