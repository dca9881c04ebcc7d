//! The runs of schedules.
//!
//! A run is a row that moves from step to step, and a step is a job. Starting a run moves its
//! schedule to the next tick, and starting a step queues its job, each in one transaction. So any
//! server can carry a run on, and a crash repeats no step.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    EventType, Idempotency, JobModel, NewJob, Page, Paging, Permission, Project, Schedule, Status,
    Store, Time,
    database::{Transaction, count, variant, variant_name},
    documents::{Document, json, to_json},
    events::error_summary,
    names::{self, JOB_PREFIX, new_id, not_found},
    page::FIRST_OWN_VALUE,
};
use crate::problem::{Code, Problem, Result};

/// How many runs of a schedule are remembered.
const KEPT_RUNS: i64 = 1000;

/// A run's steps, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStep {
    Start,
    Import,
    Train,
    Score,
    Prune,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Run {
    pub id: String,
    pub schedule: String,
    /// `running`, `succeeded`, `failed` or `cancelled`.
    pub status: Status,
    /// The step that is under way, or at which the run ended.
    pub step: RunStep,
    /// The tick that it is for; `null` if it was asked for.
    #[schema(required)]
    pub due_at: Option<Time>,
    /// The id of the imported dataset.
    #[schema(required)]
    pub dataset: Option<String>,
    /// The version that it trained.
    #[schema(required)]
    pub model: Option<JobModel>,
    /// The id of the dataset of predictions.
    #[schema(required)]
    pub scores: Option<String>,
    #[serde(flatten)]
    pub details: RunDetails,
    #[schema(required)]
    pub error: Option<Problem>,
    pub created_at: Time,
    #[schema(required)]
    pub finished_at: Option<Time>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct RunDetails {
    /// The ids of its jobs so far, in order.
    pub jobs: Vec<String>,
    /// Whether the alias `default` moved to the new version.
    pub promoted: bool,
    /// For `if_better`, why it moved or stayed.
    pub promotion: Option<String>,
    /// What it deleted: versions as `name@version`, and datasets by id.
    pub pruned: Vec<String>,
}

impl Document for RunDetails {}

impl Run {
    fn read(row: &AnyRow) -> Result<Self> {
        let version = row.try_get::<Option<i64>, _>("version")?.map(i64::cast_unsigned);
        let model = row.try_get::<Option<String>, _>("model")?;
        Ok(Self {
            id: row.try_get("id")?,
            schedule: row.try_get("schedule")?,
            status: variant(row, "status")?,
            step: variant(row, "step")?,
            due_at: Time::read_optional(row, "due_at")?,
            dataset: row.try_get("dataset")?,
            model: model.map(|name| JobModel { name, version }),
            scores: row.try_get("scores")?,
            details: json::<Option<_>>(row, "details")?.unwrap_or_default(),
            error: json(row, "error")?,
            created_at: Time::read(row, "created_at")?,
            finished_at: Time::read_optional(row, "finished_at")?,
        })
    }
}

/// A run whose next step this process is to start.
pub struct RunClaim {
    pub project: Project,
    pub run: Run,
    /// The schedule as it was when the run began.
    pub plan: Schedule,
}

impl Project {
    /// Starts a run now, whether or not the schedule is paused. Its ticks stay as they are.
    pub async fn start_run(
        &self,
        name: &str,
        permission: Permission<'_>,
        idempotency: Option<&Idempotency>,
    ) -> Result<Run> {
        let (mut transaction, schedule, _) = self.lock_schedule(name, permission).await?;
        let id = new_id("run_");
        let earlier = self.record_idempotency(&mut transaction, idempotency, &id).await?;
        if earlier.is_none() && !self.insert_run(&mut transaction, &id, &schedule, None).await? {
            let detail = format!("A run of `{name}` is under way. Wait for it, or cancel its job.");
            return Err(Problem::new(Code::Conflict, detail));
        }
        transaction.commit().await?;
        self.run(name, &earlier.unwrap_or(id)).await
    }

    /// Starts a run for the schedule's tick, unless another server has. One run stands for all the
    /// ticks that have passed.
    async fn start_due_run(&self, name: &str) -> Result<()> {
        let (mut transaction, schedule, now) = self.lock_schedule(name, &|_| Ok(())).await?;
        let Some(due_at) = schedule.next_run_at.filter(|&due_at| due_at <= now) else {
            return Ok(());
        };
        if self.insert_run(&mut transaction, &new_id("run_"), &schedule, Some(due_at)).await? {
            let next = schedule.timetable()?.after(now).map_or(0, |next| next.0);
            let advance = self.query(
                "UPDATE schedules SET next_run_at = NULLIF($3, 0) WHERE project = $1 AND name = $2",
            );
            advance.bind(name).bind(next).execute(&mut *transaction).await?;
            transaction.commit().await?;
        }
        Ok(())
    }

    /// False if another run of the schedule is under way.
    async fn insert_run(
        &self,
        transaction: &mut Transaction,
        id: &str,
        schedule: &Schedule,
        due_at: Option<Time>,
    ) -> Result<bool> {
        let query = |sql| self.query(sql).bind(&*schedule.name);
        let insert = query(
            "INSERT INTO schedule_runs (project, schedule, id, status, step, due_at, created_at, plan)
             VALUES ($1, $2, $3, 'running', 'start', NULLIF($4, 0), {now}, $5) ON CONFLICT DO NOTHING",
        );
        let insert = insert.bind(id).bind(due_at.map_or(0, |time| time.0)).bind(to_json(schedule)?);
        if insert.execute(&mut **transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        self.log_change(transaction, "run.started", &format!("{} ({id})", schedule.name)).await?;
        let forget = query(
            "DELETE FROM schedule_runs
             WHERE project = $1 AND schedule = $2 AND status <> 'running' AND created_at <= (
                 SELECT created_at FROM schedule_runs WHERE project = $1 AND schedule = $2
                 ORDER BY created_at DESC LIMIT 1 OFFSET $3) RETURNING details",
        );
        for run in forget.bind(KEPT_RUNS).fetch_all(&mut **transaction).await? {
            self.forget_jobs_of(transaction, &run).await?;
        }
        Ok(true)
    }

    /// Deletes the ended jobs of a run that is being deleted. One whose version is still there stays,
    /// since it has that version's history.
    pub(super) async fn forget_jobs_of(
        &self,
        transaction: &mut Transaction,
        run: &AnyRow,
    ) -> Result<()> {
        for job in json::<Option<RunDetails>>(run, "details")?.unwrap_or_default().jobs {
            let delete = self.query(
                "DELETE FROM jobs WHERE project = $1 AND id = $2 AND status NOT IN ('queued', 'running')
                 AND NOT EXISTS (SELECT 1 FROM versions AS v
                     WHERE v.model = $3 || jobs.model AND v.version = jobs.version AND v.job = $2)",
            );
            let delete = delete.bind(&*job).bind(&*self.qualified(""));
            if delete.execute(&mut **transaction).await?.rows_affected() == 1 {
                let history = self.database.query("DELETE FROM histories WHERE job = $1");
                history.bind(&*job).execute(&mut **transaction).await?;
            }
        }
        Ok(())
    }

    /// Whether a schedule's run waits for this job.
    pub async fn is_scheduled(&self, job: &str) -> Result<bool> {
        let query = self.query(
            "SELECT 1 FROM schedule_runs WHERE project = $1 AND status = 'running' AND job = $2",
        );
        Ok(query.bind(job).fetch_optional(&self.database.reader).await?.is_some())
    }

    pub async fn run(&self, schedule: &str, id: &str) -> Result<Run> {
        let query = self
            .query("SELECT * FROM schedule_runs WHERE project = $1 AND schedule = $2 AND id = $3");
        if names::is_plausible(schedule)
            && names::is_plausible(id)
            && let Some(row) =
                query.bind(schedule).bind(id).fetch_optional(&self.database.reader).await?
        {
            return Run::read(&row);
        }
        Err(not_found("run", id, ""))
    }

    pub(super) async fn last_run(&self, schedule: &str) -> Result<Option<Run>> {
        let query = self.query(
            "SELECT * FROM schedule_runs WHERE project = $1 AND schedule = $2
             ORDER BY created_at DESC, id DESC LIMIT 1",
        );
        let row = query.bind(schedule).fetch_optional(&self.database.reader).await?;
        row.as_ref().map(Run::read).transpose()
    }

    pub async fn list_runs(&self, schedule: &str, paging: &Paging) -> Result<Page<Run>> {
        self.schedule_row(&self.database.reader, schedule, "").await?;
        let select = format!("SELECT * FROM schedule_runs WHERE schedule = ${FIRST_OWN_VALUE}");
        self.page_with((&select, &[schedule.to_owned()]), "details", paging, Run::read).await
    }

    /// Stores `run`, which has left the step `from`, and queues the job of its new step. Nothing
    /// happens if another server has moved the run on, or its schedule has been deleted.
    pub async fn advance_run(&self, run: &Run, from: RunStep, job: Option<&NewJob>) -> Result<()> {
        let (mut details, job_id) = (run.details.clone(), job.map(|_| new_id(JOB_PREFIX)));
        details.jobs.extend(job_id.clone());
        let mut transaction = self.database.begin_writing().await?;
        let update = self.query(
            "UPDATE schedule_runs SET status = $4, step = $5, job = $6, held_until = 0, dataset = $7,
                 model = $8, version = NULLIF($9, 0), scores = $10, error = $11, details = $12,
                 finished_at = CASE WHEN $4 <> 'running' THEN {now} END,
                 plan = CASE WHEN $4 = 'running' THEN plan END
             WHERE project = $1 AND id = $2 AND status = 'running' AND step = $3",
        );
        let model = run.model.as_ref();
        let update = update
            .bind(&*run.id)
            .bind(variant_name(from))
            .bind(variant_name(run.status))
            .bind(variant_name(run.step))
            .bind(job_id.clone())
            .bind(run.dataset.clone())
            .bind(model.map(|model| model.name.clone()))
            .bind(model.and_then(|model| model.version).unwrap_or(0).cast_signed())
            .bind(run.scores.clone())
            .bind(to_json(&run.error)?)
            .bind(to_json(&details)?);
        if update.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        if let Some((job, id)) = job.zip(job_id) {
            self.enqueue(&mut transaction, &id, job).await?;
        }
        if run.status == Status::Failed {
            let error = run.error.as_ref().map(error_summary);
            let data =
                json!({"schedule": run.schedule, "run": run.id, "step": run.step, "error": error});
            self.record_event(&mut transaction, EventType::ScheduleFailed, data).await?;
        }
        transaction.commit().await?;
        self.queued.notify_one();
        Ok(())
    }
}

impl Store {
    /// Starts a run of each schedule that is due and has none under way.
    pub async fn start_due_runs(self: &Arc<Self>) -> Result<()> {
        let due = self.database.query(
            "SELECT project, name FROM schedules AS s
             WHERE paused = 0 AND next_run_at <= {now} AND NOT EXISTS (SELECT 1 FROM schedule_runs
                 WHERE project = s.project AND schedule = s.name AND status = 'running')",
        );
        // One schedule's failure must not keep the others from running.
        let mut outcome = Ok(());
        for row in due.fetch_all(&self.database.reader).await? {
            let project = self.project(row.try_get("project")?);
            outcome = project.start_due_run(row.try_get("name")?).await.and(outcome);
        }
        outcome
    }

    /// Takes the runs that wait for no job, for the length of a lease. It also counts all the runs
    /// that are under way.
    pub async fn claim_runs(self: &Arc<Self>) -> Result<(Vec<RunClaim>, usize)> {
        let running = self.database.query(
            "SELECT r.id, r.step, CAST(CASE WHEN held_until >= {now} OR j.status IN ('queued', 'running')
                 THEN 0 ELSE 1 END AS BIGINT) AS is_ready
             FROM schedule_runs AS r LEFT JOIN jobs AS j ON j.id = r.job WHERE r.status = 'running'",
        );
        let (running, mut claims) = (running.fetch_all(&self.database.reader).await?, Vec::new());
        for row in running.iter().filter(|row| count(row, "is_ready") == Ok(1)) {
            let claim = self.database.query(
                "UPDATE schedule_runs SET held_until = {now} + $3
                 WHERE id = $1 AND step = $2 AND status = 'running' AND held_until < {now} RETURNING *",
            );
            let claim = claim.bind(row.try_get::<&str, _>("id")?);
            let claim = claim.bind(row.try_get::<&str, _>("step")?).bind(self.lease_microseconds());
            for row in claim.fetch_all(&self.database.writer).await? {
                let project = self.project(row.try_get("project")?);
                claims.push(RunClaim { project, run: Run::read(&row)?, plan: json(&row, "plan")? });
            }
        }
        Ok((claims, running.len()))
    }
}
