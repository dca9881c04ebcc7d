//! One attempt at a job, from its claim to its end.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{JobInputs, Workers, promotion, sharing::SharedTrials};
use crate::{
    compute::{Context, Monitor},
    problem::{Code, Problem, Result},
    store::{Claim, Ending, Finish, NewVersion, Timings, Work, blocking},
    train::{self, Fleet, Request, Trained},
};

/// Also how soon a worker learns that another server cancelled its job.
pub(super) const HEARTBEAT_EVERY: Duration = Duration::from_millis(400);

/// How long a worker waits for storage to come back before it leaves the job to another.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(60);

/// How long it waits for room on a disk, which another's refused upload may fill for a moment.
const FULL_DISK_PATIENCE: Duration = Duration::from_secs(5);

struct Attempt {
    workers: Arc<Workers>,
    claim: Claim,
    monitor: Arc<Monitor>,
    /// Cancelled when the lease is lost, the job is preempted or the process is stopping.
    interrupted: CancellationToken,
}

pub(super) async fn run(workers: Arc<Workers>, claim: Claim, interrupted: CancellationToken) {
    let (job, started) = (claim.job.id.clone(), Instant::now());
    let monitor = Arc::new(Monitor::default());
    workers.monitors().insert(job.clone(), monitor.clone());
    let attempt = Attempt { workers, claim, monitor, interrupted };
    let outcome = tokio::select! {
        outcome = attempt.carry_out() => outcome,
        never = attempt.watch() => never,
    };
    // The job may already have come back to this process as a new attempt.
    attempt.workers.monitors().retain(|_, monitor| !Arc::ptr_eq(monitor, &attempt.monitor));
    let seconds = started.elapsed().as_secs_f64();
    attempt.workers.attempt_seconds.get_or_create(&[("outcome", outcome)]).observe(seconds);
    tracing::info!(job, outcome, seconds, attempt = attempt.claim.job.attempts, "attempt ended");
}

impl Attempt {
    /// Returns a word for how the attempt ended.
    async fn carry_out(&self) -> &'static str {
        let (store, lease) = (&self.workers.store, &self.claim.lease);
        let mut timings = Timings::default();
        let outcome = match &self.claim.job.request {
            Work::Train(request) => self.train_and_store(request, &mut timings).await,
        };
        let problem = match outcome {
            Ok(Finish::Stored) => return "succeeded",
            Ok(_) => return "interrupted",
            Err(problem) => problem,
        };
        let ending = self.ending(&timings);
        let recorded = match problem.code {
            // Both writes do nothing where they do not apply: to a lost lease, to a cancelled job.
            _ if self.interrupted.is_cancelled() => {
                let history = store.heartbeat(lease, &ending.progress, Some(&ending.history)).await;
                let is_preempted = !self.workers.stopping.is_cancelled();
                history.and(store.release_job(lease, is_preempted).await).map(|()| "interrupted")
            }
            Code::Unavailable => Err(problem),
            _ => {
                // The detail of a refusal may quote cells, which a log must not hold.
                let fault = (problem.status >= 500).then_some(&*problem.detail);
                tracing::info!(job = lease.job, code = ?problem.code, fault, "job failed");
                self.persist(|| store.fail_job(&self.claim, &ending, &problem))
                    .await
                    .map(|()| "failed")
            }
        };
        recorded.unwrap_or_else(|problem| {
            tracing::warn!(job = lease.job, %problem, "left to run again when its lease ends");
            "abandoned"
        })
    }

    async fn train_and_store(
        &self,
        request: &Arc<Request>,
        timings: &mut Timings,
    ) -> Result<Finish> {
        let (workers, project) = (&self.workers, &self.claim.project);
        let context = Context::watched_by(self.monitor.clone(), 0);
        let started = Instant::now();
        let prepare = async {
            context.set_stage("loading");
            let inputs = Arc::new(self.persist(|| JobInputs::open(project, request)).await?);
            context.set_stage("waiting for memory");
            Ok::<_, Problem>((workers.admit(&inputs, &context).await?, inputs))
        };
        let ((_memory, context), inputs) = self
            .interrupted
            .run_until_cancelled(prepare)
            .await
            .unwrap_or_else(|| Err(interruption()))?;
        timings.loading_s = Some(started.elapsed().as_secs_f64());

        let started = Instant::now();
        context.set_stage("training");
        let fleet = SharedTrials::for_job(&workers.store, &self.claim.lease, &context);
        let (job_inputs, job_context) = (inputs.clone(), context.clone());
        let trained = workers
            .threads
            .run(move || {
                train::train(
                    job_inputs.view(),
                    fleet.as_ref().map(|fleet| fleet as &dyn Fleet),
                    &job_context,
                )
            })
            .await;
        timings.training_s = Some(started.elapsed().as_secs_f64());

        let trained = Arc::new(trained?);
        let mut ending = self.ending(timings);
        (ending.progress.fraction, ending.progress.stage) = (1.0, "done".to_owned());
        loop {
            let store_once = || self.store_model(&inputs, &trained, &ending, &context);
            let finish = self.persist(store_once).await?;
            if finish != Finish::RivalChanged {
                return Ok(finish);
            }
        }
    }

    async fn store_model(
        &self,
        inputs: &Arc<JobInputs>,
        trained: &Arc<Trained>,
        ending: &Ending,
        context: &Context,
    ) -> Result<Finish> {
        let job = &self.claim.job;
        let (promotion, verdict) =
            promotion::decide(&self.workers, &self.claim, inputs, trained, context).await?;
        let (name, trained) = (job.model.name.clone(), trained.clone());
        let mut version = blocking(move || {
            let mut report = trained.report.clone();
            report.warnings.extend(verdict);
            NewVersion::new(&name, &trained.model, &report, Some(&trained.evidence))
        })
        .await?;
        (version.job, version.dataset) =
            (Some(job.id.clone()), Some(inputs.request.dataset.clone()));
        self.workers.store.finish_job(&self.claim, ending, &version, promotion).await
    }

    fn ending(&self, timings: &Timings) -> Ending {
        Ending {
            progress: self.monitor.progress(),
            history: self.monitor.history(),
            timings: timings.clone(),
        }
    }

    /// Repeats `step` while storage is away, so that a short outage costs no work.
    async fn persist<T, F: Future<Output = Result<T>>>(&self, step: impl Fn() -> F) -> Result<T> {
        let started = Instant::now();
        loop {
            let outcome = step().await;
            let patience = match outcome.as_ref().map_err(|problem| problem.code) {
                Err(Code::Unavailable) => OUTAGE_PATIENCE,
                Err(Code::StorageFull) => FULL_DISK_PATIENCE,
                _ => return outcome,
            };
            if started.elapsed() > patience {
                return outcome;
            }
            drop(outcome);
            let pause = self.interrupted.run_until_cancelled(sleep(HEARTBEAT_EVERY)).await;
            pause.ok_or_else(interruption)?;
        }
    }

    /// Keeps the lease, and stops the computation when it is lost. It never returns.
    async fn watch<T>(&self) -> T {
        let mut endings = self.workers.store.endings();
        tokio::select! {
            () = self.keep_lease() => {}
            _ = endings.of(&self.claim.job.id) => {}
            () = self.interrupted.cancelled() => {}
        }
        self.interrupted.cancel();
        self.monitor.cancel();
        std::future::pending().await
    }

    /// Returns when the database says that the lease is lost.
    async fn keep_lease(&self) {
        let store = &self.workers.store;
        let mut stored_point = (None, None);
        loop {
            sleep(HEARTBEAT_EVERY).await;
            let progress = self.monitor.progress();
            let point = (progress.iteration, progress.cost);
            let history = (point != stored_point).then(|| self.monitor.history());
            let heartbeat = store.heartbeat(&self.claim.lease, &progress, history.as_deref());
            match timeout(store.settings().lease / 2, heartbeat).await {
                Ok(Ok(true)) => stored_point = point,
                Ok(Ok(false)) => return,
                Ok(Err(_)) | Err(_) => {
                    tracing::debug!(job = self.claim.job.id, "a heartbeat was missed")
                }
            }
        }
    }
}

fn interruption() -> Problem {
    Problem::new(Code::Cancelled, "The job was interrupted.")
}
