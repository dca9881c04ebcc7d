//! Jobs as their owners see them: submitting, following and cancelling. `queue.rs` has the
//! workers' side.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sqlx::{Row, any::AnyRow};
use tokio::sync::broadcast::{self, error::RecvError};
use utoipa::ToSchema;

use super::{
    Filter, Idempotency, JobKind, Page, Paging, Project, Purpose, Store, Time, Work,
    database::{Transaction, count, variant, variant_name},
    documents::{Document, json, to_json},
    names::{self, JOB_PREFIX, new_id, not_found},
    page::FIRST_OWN_VALUE,
};
use crate::{
    compute::{Point, Progress},
    problem::{Code, Problem, Result},
    train::Notes,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = JobStatus)]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Job {
    pub id: String,
    pub kind: JobKind,
    pub status: Status,
    /// As it was sent, with the datasets' ids, the model's name and what it inherits filled in.
    pub request: Work,
    pub progress: Progress,
    /// How many times a worker has started it.
    pub attempts: u64,
    /// `null` for an import.
    #[schema(required)]
    pub model: Option<JobModel>,
    /// The id of the dataset that an import or a scoring job has made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    /// Whether the alias `default` moved to the new version.
    pub promoted: bool,
    /// For `if_better`, why it moved or stayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promotion: Option<String>,
    /// Why it failed, or why fitd cancelled it.
    #[schema(required)]
    pub error: Option<Problem>,
    pub timings: Timings,
    pub created_at: Time,
    #[schema(required)]
    pub started_at: Option<Time>,
    #[schema(required)]
    pub finished_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct JobModel {
    pub name: String,
    /// `null` until the job has succeeded.
    #[schema(required)]
    pub version: Option<u64>,
}

/// Seconds spent. Each is `null` until it is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Timings {
    /// From submission to the first start.
    pub queued_s: Option<f64>,
    /// Fetching and verifying the data, and waiting for memory.
    pub loading_s: Option<f64>,
    pub training_s: Option<f64>,
    /// From submission to the end.
    pub total_s: Option<f64>,
}

impl Document for Timings {}

/// The columns of a [`Job`] but its request, which never changes and may be megabytes long.
pub(super) const STATE: &str = "id, status, model, attempts, version, promoted, promotion, created_at, \
    started_at, finished_at, progress, timings, error, made_dataset";

impl Job {
    pub(super) fn read(row: &AnyRow) -> Result<Self> {
        Self::read_state(row, &Work::read(row)?)
    }

    pub(super) fn read_state(row: &AnyRow, request: &Work) -> Result<Self> {
        let created_at = Time::read(row, "created_at")?;
        let started_at = Time::read_optional(row, "started_at")?;
        let finished_at = Time::read_optional(row, "finished_at")?;
        let since_created = |time: Option<Time>| time.map(|time| time.seconds_since(created_at));
        let measured: Option<Timings> = json(row, "timings")?;
        let model: String = row.try_get("model")?;
        let version = row.try_get::<Option<i64>, _>("version")?.map(i64::cast_unsigned);
        Ok(Self {
            id: row.try_get("id")?,
            kind: request.kind(),
            status: variant(row, "status")?,
            request: request.clone(),
            progress: json::<Option<Progress>>(row, "progress")?.unwrap_or_default(),
            attempts: count(row, "attempts")?,
            model: (!model.is_empty()).then_some(JobModel { name: model, version }),
            dataset: row.try_get("made_dataset")?,
            promoted: count(row, "promoted")? == 1,
            promotion: row.try_get("promotion")?,
            error: json(row, "error")?,
            timings: Timings {
                queued_s: since_created(started_at),
                total_s: since_created(finished_at),
                ..measured.unwrap_or_default()
            },
            created_at,
            started_at,
            finished_at,
        })
    }
}

/// A request that has been checked against its datasets, which it names by id.
pub struct NewJob {
    pub work: Work,
    /// Of the version that it is to add.
    pub purpose: Option<Purpose>,
    /// The dataset's rows times its columns, and times the combinations of a search.
    pub cells: u64,
}

impl NewJob {
    /// A job that makes a dataset. It counts as large, so that it never takes the slot for small
    /// jobs, where it could be preempted and have to fetch everything again.
    pub fn for_dataset(work: Work) -> Self {
        Self { work, purpose: None, cells: u32::MAX.into() }
    }
}

/// A subscription to the jobs that this process ends. A listener must also poll, since it hears
/// nothing of other processes and may fall behind.
pub struct EndedJobs(broadcast::Receiver<Arc<Job>>);

impl EndedJobs {
    pub async fn of(&mut self, id: &str) -> Job {
        loop {
            match self.0.recv().await {
                Ok(job) if job.id == id => return Arc::unwrap_or_clone(job),
                Ok(_) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
    }
}

impl Project {
    pub async fn submit_job(&self, new: &NewJob, idempotency: Option<&Idempotency>) -> Result<Job> {
        let id = new_id(JOB_PREFIX);
        let mut transaction = self.database.begin_writing().await?;
        if let Some(earlier) = self.record_idempotency(&mut transaction, idempotency, &id).await? {
            drop(transaction);
            return self.job(&earlier).await;
        }
        let job = self.enqueue(&mut transaction, &id, new).await?;
        transaction.commit().await?;
        self.queued.notify_one();
        Ok(job)
    }

    pub(super) async fn enqueue(
        &self,
        transaction: &mut Transaction,
        id: &str,
        NewJob { work, purpose, cells }: &NewJob,
    ) -> Result<Job> {
        let (model, [dataset, validation]) = (work.model().unwrap_or_default(), work.datasets());
        self.check_queue_length(transaction).await?;
        if let Some(purpose) = purpose {
            self.check_purpose(transaction, model, purpose).await?;
        }
        for dataset in [dataset, validation].into_iter().flatten() {
            // The lock keeps the dataset until this job is there for a deletion to see.
            let hold = self
                .query("SELECT id FROM datasets WHERE project = $1 AND id = $2 {for_share}")
                .bind(dataset);
            if hold.fetch_optional(&mut **transaction).await?.is_none() {
                return Err(not_found("dataset", dataset, " It was just deleted."));
            }
        }
        let insert = self.query(&format!(
            "INSERT INTO jobs (project, id, kind, status, model, dataset, validation_dataset, cells,
                 created_at, request)
             VALUES ($1, $2, $3, 'queued', $4, $5, $6, $7, {{now}}, $8) RETURNING {STATE}"
        ));
        let insert = insert
            .bind(id)
            .bind(variant_name(work.kind()))
            .bind(model)
            .bind(dataset.unwrap_or_default())
            .bind(validation.map(str::to_owned))
            .bind(cells.cast_signed())
            .bind(to_json(work)?);
        let job = Job::read_state(&insert.fetch_one(&mut **transaction).await?, work)?;
        if let (Work::Train(request), Some(purpose)) = (work, purpose) {
            self.index_job(transaction, (id, model, purpose.task), &Notes::of(request)?).await?;
        }
        self.log_change(transaction, "job.created", id).await?;
        Ok(job)
    }

    /// Refuses a job when the project's queue is full.
    async fn check_queue_length(&self, transaction: &mut Transaction) -> Result<()> {
        let query = self
            .query("SELECT COUNT(*) AS queued FROM jobs WHERE project = $1 AND status = 'queued'");
        let queued = count(&query.fetch_one(&mut **transaction).await?, "queued")?;
        if queued < self.settings.max_queued {
            return Ok(());
        }
        let detail =
            format!("The queue is full, with {queued} waiting. Try again when some jobs have run.");
        Err(Problem::new(Code::Overloaded, detail))
    }

    pub async fn job(&self, id: &str) -> Result<Job> {
        self.refreshed_for(Job::read(&self.job_row("* FROM jobs", id).await?)?).await
    }

    /// Reads `job` again, but for its request.
    pub async fn reload_job(&self, job: &Job) -> Result<Job> {
        let row = self.job_row(&format!("{STATE} FROM jobs"), &job.id).await?;
        self.refreshed_for(Job::read_state(&row, &job.request)?).await
    }

    /// Refreshes the snapshot if `job` has succeeded, so that its caller can use the new version at once.
    async fn refreshed_for(&self, job: Job) -> Result<Job> {
        if job.status == Status::Succeeded {
            self.refresh().await?;
        }
        Ok(job)
    }

    pub async fn list_jobs(
        &self,
        kind: JobKind,
        filter: &Filter,
        paging: &Paging,
    ) -> Result<Page<Job>> {
        let (condition, values) = filter.condition(FIRST_OWN_VALUE);
        let kind = variant_name(kind);
        let select = format!("SELECT * FROM jobs WHERE kind = '{kind}' AND {condition}");
        self.page_with((&select, &values), "request", paging, Job::read).await
    }

    /// The cost history as it was last stored. It outlives the job's dataset and model.
    pub async fn history(&self, job: &str) -> Result<Vec<Point>> {
        let row = self.job_row("points FROM jobs LEFT JOIN histories ON job = id", job).await?;
        Ok(json::<Option<_>>(&row, "points")?.unwrap_or_default())
    }

    async fn job_row(&self, selection: &str, id: &str) -> Result<AnyRow> {
        if !names::is_plausible(id) {
            return Err(not_found("job", id, ""));
        }
        let query = self.query(&format!("SELECT {selection} WHERE project = $1 AND id = $2"));
        let row = query.bind(id).fetch_optional(&self.database.reader).await?;
        row.ok_or_else(|| not_found("job", id, ""))
    }

    /// Ends the job at once. Its worker, wherever that is, stops at its next heartbeat and can
    /// store no model. Cancelling twice is harmless.
    pub async fn cancel_job(&self, id: &str) -> Result<Job> {
        let job = self.job(id).await?;
        let cancel = self.database.query(
            "UPDATE jobs SET status = 'cancelled', finished_at = {now}
             WHERE id = $1 AND status IN ('queued', 'running')",
        );
        let mut transaction = self.database.begin_writing().await?;
        if cancel.bind(id).execute(&mut *transaction).await?.rows_affected() == 1 {
            self.log_change(&mut transaction, "job.cancelled", id).await?;
        }
        transaction.commit().await?;
        let job = self.reload_job(&job).await?;
        if job.status == Status::Cancelled {
            self.announce_end(job.clone());
            return Ok(job);
        }
        let ending = if job.status == Status::Failed { "failed" } else { "succeeded" };
        Err(Problem::new(
            Code::Conflict,
            format!("The job has already {ending}, so it cannot be cancelled."),
        ))
    }

    /// Cancels the unfinished jobs that have this value in this column, and tells them `why`.
    pub(super) async fn cancel_jobs_where(
        &self,
        transaction: &mut Transaction,
        (column, value): (&str, &str),
        why: &str,
    ) -> Result<()> {
        let cancel = self.query(&format!(
            "UPDATE jobs SET status = 'cancelled', finished_at = {{now}}, error = $3
             WHERE project = $1 AND {column} = $2 AND status IN ('queued', 'running')"
        ));
        let why = to_json(&Problem::new(Code::Cancelled, why))?;
        cancel.bind(value).bind(why).execute(&mut **transaction).await?;
        Ok(())
    }

    /// A refusal of the data may quote its cells, which must not outlast their dataset.
    pub(super) async fn redact_job_errors(
        &self,
        transaction: &mut Transaction,
        dataset: &str,
    ) -> Result<()> {
        use Code::{InvalidField, InvalidValue, UnsuitableData};
        for (table, has_used) in
            [("jobs", "$1 IN (dataset, validation_dataset)"), ("schedule_runs", "dataset = $1")]
        {
            let failed = self.database.query(&format!(
                "SELECT id, error FROM {table} WHERE status = 'failed' AND {has_used}"
            ));
            for row in failed.bind(dataset).fetch_all(&mut **transaction).await? {
                let mut problem: Problem = json(&row, "error")?;
                if matches!(problem.code, InvalidField | InvalidValue | UnsuitableData) {
                    problem.detail = "The details were deleted with the job's dataset.".to_owned();
                    let update = self
                        .database
                        .query(&format!("UPDATE {table} SET error = $2 WHERE id = $1"));
                    let update =
                        update.bind(row.try_get::<&str, _>("id")?).bind(to_json(&problem)?);
                    update.execute(&mut **transaction).await?;
                }
            }
        }
        Ok(())
    }
}

impl Store {
    pub fn ended_jobs(&self) -> EndedJobs {
        EndedJobs(self.ended.subscribe())
    }

    pub(super) fn announce_end(&self, job: Job) {
        // An error means only that nobody is listening.
        let _ = self.ended.send(Arc::new(job));
    }
}
