//! Starting the runs that are due, and taking each from one step to the next.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Notify, task::JoinSet, time::timeout};

use super::plan;
use crate::{
    problem::{Code, Problem, Result},
    store::{Job, NewJob, Project, Run, RunClaim, RunStep, Schedule, Status, Store, Work},
    worker::Workers,
};

/// How soon a tick is noticed, and how soon the end of a run's job.
const IDLE_POLL: Duration = Duration::from_millis(500);
const BUSY_POLL: Duration = Duration::from_millis(100);

/// A connection that died silently must not stop the schedules for good.
const POLL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct ScheduleRunner {
    store: Arc<Store>,
    workers: Arc<Workers>,
    /// Notify it when a run has been asked for, so that it starts at once.
    pub asked: Notify,
}

impl ScheduleRunner {
    pub fn new(store: Arc<Store>, workers: Arc<Workers>) -> Self {
        Self { store, workers, asked: Notify::new() }
    }

    /// Runs until this future is dropped.
    pub async fn run(self: Arc<Self>) {
        let mut steps = JoinSet::new();
        loop {
            let poll = async {
                let started = self.store.start_due_runs().await;
                // The store's background tasks log an outage, so this need not.
                started.unwrap_or_else(|problem| tracing::debug!(%problem, "a run did not start"));
                self.store.claim_runs().await.unwrap_or_default()
            };
            let (claims, under_way) = timeout(POLL_TIMEOUT, poll).await.unwrap_or_default();
            for claim in claims {
                steps.spawn(self.clone().advance(claim));
            }
            while steps.try_join_next().is_some() {}
            let pause = if under_way == 0 { IDLE_POLL } else { BUSY_POLL };
            let _ = timeout(pause, self.asked.notified()).await;
        }
    }

    async fn advance(self: Arc<Self>, RunClaim { project, mut run, plan }: RunClaim) {
        let from = run.step;
        let step = async {
            let job = self.next_job(&project, &plan, &mut run).await?;
            project.advance_run(&run, from, job.as_ref()).await
        };
        let outcome = match step.await {
            Err(problem) if !may_pass(&problem) => {
                (run.status, run.error) = (Status::Failed, Some(problem));
                project.advance_run(&run, from, None).await
            }
            outcome => outcome,
        };
        let (schedule, code) = (&run.schedule, run.error.as_ref().map(|problem| problem.code));
        match outcome {
            Err(problem) => tracing::warn!(schedule, run = run.id, %problem, "a step is put off"),
            Ok(()) if run.status.has_ended() => {
                tracing::info!(schedule, run = run.id, status = ?run.status, ?code, "run ended");
            }
            Ok(()) => {}
        }
    }

    /// Moves `run` to its next step and gives that step's job, or else ends the run.
    async fn next_job(
        &self,
        project: &Project,
        schedule: &Schedule,
        run: &mut Run,
    ) -> Result<Option<NewJob>> {
        if let Some(id) = run.details.jobs.last() {
            let job = project.job(id).await?;
            take_outcome(run, job);
            if run.status.has_ended() {
                return Ok(None);
            }
        }
        let next = plan::next_step(schedule, run.step);
        run.step = next.unwrap_or(run.step);
        let imported = async |id: Option<String>| match id {
            Some(id) => project.dataset(&id).await.map(Some),
            None => Ok(None),
        };
        match next {
            Some(RunStep::Import) => {
                let mut request = plan::import_request(schedule);
                // A model gives all of its kept rows each time, so they replace those of earlier runs.
                if let (Some(model), Some(base), None) =
                    (&request.model, &request.extends, &request.key)
                    && request.name.as_ref().is_none_or(|name| name == base)
                {
                    request.key = project.keeping(model).await?.map(|keeping| keeping.id);
                }
                // The first run begins the dataset that later ones extend under the same name.
                if let Some(name) =
                    request.name.as_ref().filter(|_| request.name == request.extends)
                    && project.dataset(name).await.is_err_and(|it| it.code == Code::NotFound)
                {
                    (request.extends, request.key) = (None, None);
                }
                return Ok(Some(NewJob::for_dataset(Work::Import(Arc::new(request)))));
            }
            Some(RunStep::Train) => {
                let dataset = imported(run.dataset.clone()).await?;
                let dataset = dataset.as_ref().map(|dataset| (&*dataset.name, &*dataset.id));
                let submission = plan::submission(schedule, dataset)?;
                let job =
                    self.workers.check(project, submission, |_| std::future::ready(Ok(()))).await;
                return job.map(Some);
            }
            Some(RunStep::Score) => {
                let dataset = imported(run.dataset.clone()).await?;
                let dataset = dataset.ok_or_else(|| Problem::internal("Nothing was imported."))?;
                let request = plan::score_request(schedule, run, &dataset);
                return Ok(Some(NewJob::for_dataset(Work::Score(Arc::new(request)))));
            }
            Some(RunStep::Start | RunStep::Prune) | None => {}
        }
        if let Some(rule) = schedule.prune {
            run.details.pruned = project.prune(run, rule).await?;
        }
        run.status = Status::Succeeded;
        Ok(None)
    }
}

/// Notes what the ended `job` of the run's step made, or ends the run as the job ended.
fn take_outcome(run: &mut Run, job: Job) {
    match run.step {
        _ if job.status != Status::Succeeded => (run.status, run.error) = (job.status, job.error),
        RunStep::Train => {
            run.model = job.model;
            (run.details.promoted, run.details.promotion) = (job.promoted, job.promotion);
        }
        RunStep::Import => run.dataset = job.dataset,
        _ => run.scores = job.dataset,
    }
}

/// Whether the step is worth trying again when the run's lease has ended.
fn may_pass(problem: &Problem) -> bool {
    matches!(problem.code, Code::Unavailable | Code::Overloaded | Code::StorageFull)
}
