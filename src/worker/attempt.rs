//! One attempt at a job, from its claim to its end.

use std::{
    borrow::Cow,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    JobInputs, dataset_jobs, promotion,
    sharing::SharedTrials,
    workers::{HEARTBEAT_EVERY, Workers},
};
use crate::{
    compute::{Context, Monitor, Progress},
    ingest::Upload,
    problem::{Code, Problem, Result},
    store::{AttemptRecord, Claim, Finish, NewDataset, NewVersion, Timings, Work, blocking},
    train::{self, Fleet, Request, Trained},
};

/// How long a worker waits for storage to come back before it leaves the job to another.
const OUTAGE_TIMEOUT: Duration = Duration::from_secs(60);

/// How long it waits on a full disk, since a large upload that is then refused may fill it briefly.
const FULL_DISK_TIMEOUT: Duration = Duration::from_secs(5);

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
        outcome = attempt.run_to_end() => outcome,
        never = attempt.watch() => never,
    };
    // The job may already have come back to this process as a new attempt.
    attempt.workers.monitors().retain(|_, monitor| !Arc::ptr_eq(monitor, &attempt.monitor));
    let seconds = started.elapsed().as_secs_f64();
    attempt.workers.attempt_seconds.get_or_create(&[("outcome", outcome)]).observe(seconds);
    tracing::info!(job, outcome, seconds, attempt = attempt.claim.job.attempts, "attempt ended");
}

impl Attempt {
    /// Returns the outcome, as the log and the metrics name it.
    async fn run_to_end(&self) -> &'static str {
        let (store, lease) = (&self.workers.store, &self.claim.lease);
        let mut timings = Timings::default();
        let (workers, claim) = (&*self.workers, &self.claim);
        let context = Context::watched_by(self.monitor.clone(), 0);
        let outcome = match &claim.job.request {
            Work::Train(request) => self.train_and_store(request, &context, &mut timings).await,
            Work::Import(request) => {
                self.store_dataset(dataset_jobs::import(workers, claim, request, &context)).await
            }
            Work::Score(request) => {
                self.store_dataset(dataset_jobs::score(workers, claim, request, &context)).await
            }
        };
        let problem = match outcome {
            Ok(Finish::Stored) => return "succeeded",
            Ok(_) => return "interrupted",
            Err(problem) => problem,
        };
        let record = self.record(&timings);
        let recorded = match problem.code {
            // The history is stored unless the lease is lost, and the job is queued unless it was cancelled.
            _ if self.interrupted.is_cancelled() => {
                let history = store.heartbeat(lease, &record.progress, Some(&record.history)).await;
                let is_preempted = !self.workers.stopping.is_cancelled();
                history.and(store.release_job(lease, is_preempted).await).map(|()| "interrupted")
            }
            Code::Unavailable | Code::Overloaded => Err(problem),
            _ => {
                // The detail of a refusal may quote cells, which a log must not hold.
                let fault = (problem.status >= 500).then_some(&*problem.detail);
                tracing::info!(job = lease.job, code = ?problem.code, fault, "job failed");
                self.retry_in_outage(|| store.fail_job(&self.claim, &record, &problem))
                    .await
                    .map(|()| "failed")
            }
        };
        recorded.unwrap_or_else(|problem| {
            tracing::warn!(job = lease.job, %problem, "left to run again when its lease ends");
            "abandoned"
        })
    }

    /// Only `make` can be interrupted, since a commit that is dropped may still happen.
    async fn store_dataset(
        &self,
        make: impl Future<Output = Result<(Upload, NewDataset)>>,
    ) -> Result<Finish> {
        let made = self.interrupted.run_until_cancelled(Box::pin(make)).await;
        let (upload, new) = made.ok_or_else(interruption)??;
        Box::pin(upload.store(new, None)).await.map(|_| Finish::Stored)
    }

    async fn train_and_store(
        &self,
        request: &Arc<Request>,
        context: &Context,
        timings: &mut Timings,
    ) -> Result<Finish> {
        let (workers, project) = (&self.workers, &self.claim.project);
        let started = Instant::now();
        let prepare = async {
            context.set_stage("loading");
            let inputs =
                Arc::new(self.retry_in_outage(|| JobInputs::open(project, request)).await?);
            context.set_stage("waiting for memory");
            Ok::<_, Problem>((workers.admit(&inputs, context).await?, inputs))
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
        let mut record = self.record(timings);
        (record.progress.fraction, record.progress.stage) = (1.0, "done".to_owned());
        loop {
            let store_once = || self.store_model(&inputs, &trained, &record, &context);
            let finish = self.retry_in_outage(store_once).await?;
            if finish != Finish::IncumbentChanged {
                return Ok(finish);
            }
        }
    }

    async fn store_model(
        &self,
        inputs: &Arc<JobInputs>,
        trained: &Arc<Trained>,
        record: &AttemptRecord,
        context: &Context,
    ) -> Result<Finish> {
        let job = &self.claim.job;
        let (promotion, verdict) =
            promotion::decide(&self.workers, &self.claim, inputs, trained, context).await?;
        let reason = verdict.as_ref().map(|verdict| verdict.message.clone());
        let (name, trained) = (inputs.model().to_owned(), trained.clone());
        let mut version = blocking(move || {
            let mut report = Cow::Borrowed(&trained.report);
            if let Some(verdict) = verdict {
                report.to_mut().warnings.push(verdict);
            }
            NewVersion::new(&name, &trained.model, &report, Some(&trained.evidence))
        })
        .await?;
        version.notes = train::Notes::of(&inputs.request)?;
        (version.job, version.dataset) =
            (Some(job.id.clone()), Some(inputs.request.dataset.clone()));
        self.workers.store.finish_job(&self.claim, record, &version, (promotion, reason)).await
    }

    fn record(&self, timings: &Timings) -> AttemptRecord {
        AttemptRecord {
            progress: Progress { seconds_left: None, ..self.monitor.progress() },
            history: self.monitor.history(),
            timings: timings.clone(),
        }
    }

    /// Repeats `step` while storage is away, so that a short outage costs no work.
    async fn retry_in_outage<T, F: Future<Output = Result<T>>>(
        &self,
        step: impl Fn() -> F,
    ) -> Result<T> {
        let started = Instant::now();
        loop {
            let outcome = step().await;
            let limit = match outcome.as_ref().map_err(|problem| problem.code) {
                Err(Code::Unavailable) => OUTAGE_TIMEOUT,
                Err(Code::StorageFull) => FULL_DISK_TIMEOUT,
                _ => return outcome,
            };
            if started.elapsed() > limit {
                return outcome;
            }
            drop(outcome);
            let pause = self.interrupted.run_until_cancelled(sleep(HEARTBEAT_EVERY)).await;
            pause.ok_or_else(interruption)?;
        }
    }

    /// Keeps the lease, and stops the computation when it is lost. It never returns.
    async fn watch<T>(&self) -> T {
        let mut ended_jobs = self.workers.store.ended_jobs();
        tokio::select! {
            () = self.keep_lease() => {}
            _ = ended_jobs.of(&self.claim.job.id) => {}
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
