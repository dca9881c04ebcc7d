//! Tokio tasks that claim jobs and run `train` on threads of low priority.

mod attempt;
mod inputs;
mod memory;
mod promotion;
mod sharing;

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
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use self::memory::{Budget, Reservation};
pub use self::{inputs::JobInputs, memory::default_memory_limit};
use crate::{
    compute::{Context, Monitor, training_pool},
    problem::{Problem, Result},
    store::Store,
};

/// How soon a job that another process queued is noticed.
const POLL_EVERY: Duration = Duration::from_millis(100);

const CLAIM_PATIENCE: Duration = Duration::from_secs(30);

/// A job on a table of at most this many cells is small.
const SMALL_CELLS: u64 = 250_000;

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
    budget: Budget,
    monitors: Mutex<HashMap<String, Arc<Monitor>>>,
    /// The seconds that attempts took, by how they ended.
    pub attempt_seconds: Family<OutcomeLabel, Histogram, fn() -> Histogram>,
}

type OutcomeLabel = [(&'static str, &'static str); 1];

/// What a place among the workers was used for.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Small,
    Large,
}

impl Workers {
    pub fn new(store: Arc<Store>, settings: Settings) -> Self {
        Self {
            store,
            budget: Budget::new(settings.memory_limit),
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

    /// Runs jobs until `stop`, and then puts the unfinished ones back in the queue.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let mut tasks = JoinSet::new();
        let mut busy = HashMap::new();
        while self.settings.workers > 0 && !stop.is_cancelled() {
            if busy.len() < self.settings.workers {
                let large = busy.values().filter(|work| **work == Work::Large).count();
                // A connection that died silently must not stop the claiming for good. A stop does
                // not cut a claim short, which would leave its job running with no worker.
                let next = timeout(CLAIM_PATIENCE, self.start_next(&mut tasks, large, &stop));
                match next.await.unwrap_or(Ok(None)) {
                    Ok(Some((task, work))) => {
                        busy.insert(task, work);
                        continue;
                    }
                    Ok(None) => {}
                    // The store's upkeep reports an outage, once.
                    Err(problem) => tracing::debug!(%problem, "no job could be claimed"),
                }
            }
            tokio::select! {
                Some(ended) = tasks.join_next_with_id() => {
                    busy.remove(&ended.map_or_else(|panic| panic.id(), |(task, ())| task));
                }
                () = self.store.job_queued() => {}
                () = sleep(POLL_EVERY) => {}
                () = stop.cancelled() => {}
            }
        }
        while tasks.join_next().await.is_some() {}
    }

    /// Starts a job if one is waiting. With nothing at all to do, helps with another's search.
    async fn start_next(
        self: &Arc<Self>,
        tasks: &mut JoinSet<()>,
        large: usize,
        stop: &CancellationToken,
    ) -> Result<Option<(tokio::task::Id, Work)>> {
        let workers = self.settings.workers;
        let most_cells = if workers > 2 && large + 1 >= workers { SMALL_CELLS } else { u64::MAX };
        if let Some(claim) = self.store.claim_job(most_cells).await? {
            let work = if claim.cells <= SMALL_CELLS { Work::Small } else { Work::Large };
            let task = tasks.spawn(attempt::run(self.clone(), claim, stop.child_token()));
            return Ok(Some((task.id(), work)));
        }
        if tasks.is_empty()
            && self.store.is_shared()
            && let Some(claim) = self.store.claim_trial(None).await?
        {
            let task = tasks.spawn(sharing::help(self.clone(), claim, stop.child_token()));
            return Ok(Some((task.id(), Work::Large)));
        }
        Ok(None)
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

    /// Runs `work` in a training pool of its own, whose threads end with it.
    async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let threads = self.settings.threads;
        let outcome =
            tokio::task::spawn_blocking(move || training_pool(threads)?.install(work)).await;
        outcome.unwrap_or_else(|panic| {
            Err(Problem::internal(format!(
                "The job met a fault in fitd ({panic}). Try other settings or another algorithm, and please report it."
            )))
        })
    }
}
