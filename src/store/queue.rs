//! The jobs table as a queue.
//!
//! A worker claims a job with one UPDATE, which gives it a lease, and renews the lease by
//! heartbeat. Every later write is conditional on that lease, so a worker that was paused, and
//! whose job has moved on, changes nothing.

use std::sync::Arc;

use sqlx::Row;

use super::{
    Job, NewVersion, Project, Promotion, Store, Timings,
    database::{SqlQuery, Transaction, count},
    documents::to_json,
    jobs::STATE,
    names::new_id,
    versions::Added,
};
use crate::{
    compute::{Point, Progress},
    problem::{Code, Problem, Result},
};

/// The right to run one job, for as long as it is renewed.
#[derive(Clone, Debug)]
pub struct Lease {
    pub job: String,
    pub(super) token: String,
}

pub struct Claim {
    pub project: Project,
    pub job: Job,
    pub lease: Lease,
    /// As in [`super::NewJob`].
    pub cells: u64,
}

/// Ends a job in the transaction that stores its dataset, so that no crash makes that twice.
#[derive(Clone)]
pub struct JobEnd {
    pub lease: Lease,
    /// The version of the model that a scoring job has used.
    pub version: Option<u64>,
}

/// Which queued job to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// The oldest of the project whose turn it is: that with the fewest running jobs, and of those
    /// the one that has gone longest without a start.
    InTurn,
    /// The same, among the projects that have nothing running while others hold the workers.
    Unserved,
    /// The smallest of at most so many cells. Those that have been preempted come last.
    Smallest(u64),
    /// The same, but never one that has been preempted.
    SmallestUntried(u64),
}

/// What is stored of an attempt however it ends.
pub struct AttemptRecord {
    pub progress: Progress,
    pub history: Vec<Point>,
    pub timings: Timings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Stored,
    /// The job was cancelled, or has moved to another worker.
    LeaseLost,
    /// `default` moved after the new version was compared with it. Nothing was stored.
    IncumbentChanged,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct QueueDepth {
    pub queued: u64,
    pub running: u64,
}

const HELD: &str = "id = $1 AND lease = $2 AND status = 'running'";

/// How long a job waits before it counts as unserved. Any free worker takes it well before.
const UNSERVED_MICROSECONDS: i64 = 2_000_000;

/// The number of running jobs in the project `known`.
const RUNNING: &str =
    "(SELECT COUNT(*) FROM jobs WHERE project = known.name AND status = 'running')";

/// Narrows a claim to the project whose turn it is, among those that meet `condition`.
fn in_turn(condition: &str) -> String {
    format!(
        "AND project = (
             SELECT name FROM (SELECT name FROM projects UNION ALL SELECT 'default') AS known
             WHERE EXISTS (SELECT 1 FROM jobs WHERE project = known.name AND status = 'queued') AND {condition}
             ORDER BY {RUNNING}, COALESCE((SELECT MAX(started_at) FROM jobs WHERE project = known.name), 0)
             LIMIT 1)
         ORDER BY"
    )
}

impl Store {
    /// Resolves when this process has queued a job.
    pub async fn job_queued(&self) {
        self.queued.notified().await;
    }

    pub async fn claim_job(self: &Arc<Self>, pick: Pick) -> Result<Option<Claim>> {
        let choice = match pick {
            Pick::InTurn => in_turn("1 = 1"),
            Pick::Unserved => in_turn(&format!(
                "{RUNNING} = 0 AND EXISTS (SELECT 1 FROM jobs WHERE status = 'running')
                 AND EXISTS (SELECT 1 FROM jobs WHERE project = known.name AND status = 'queued'
                     AND created_at < {{now}} - {UNSERVED_MICROSECONDS})"
            )),
            Pick::Smallest(most) => format!("AND cells <= {most} ORDER BY preempted, cells,"),
            Pick::SmallestUntried(most) => {
                format!("AND cells <= {most} AND preempted = 0 ORDER BY cells,")
            }
        };
        let token = new_id("lease_");
        let claim = self.database.query(&format!(
            "UPDATE jobs SET status = 'running', attempts = attempts + 1, lease = $1, process = $2,
                 lease_until = {{now}} + $3, started_at = COALESCE(started_at, {{now}}), progress = NULL
             WHERE status = 'queued' AND id = (
                 SELECT id FROM jobs WHERE status = 'queued' {choice} created_at, id
                 LIMIT 1 {{skip_locked}})
             RETURNING *"
        ));
        let claim =
            claim.bind(&*token).bind(&*self.scratch.process).bind(self.lease_microseconds());
        // Reading every row runs the statement to its commit, and reports a failure of that.
        let Some(row) = claim.fetch_all(&self.database.writer).await?.pop() else {
            return Ok(None);
        };
        let job = Job::read(&row)?;
        let lease = Lease { job: job.id.clone(), token };
        let project = self.project(row.try_get("project")?);
        Ok(Some(Claim { project, job, lease, cells: count(&row, "cells")? }))
    }

    pub(super) fn lease_microseconds(&self) -> i64 {
        self.settings.lease.as_micros() as i64
    }

    /// Renews the lease and stores how far the job has come. False means that the lease is lost.
    pub async fn heartbeat(
        &self,
        lease: &Lease,
        progress: &Progress,
        history: Option<&[Point]>,
    ) -> Result<bool> {
        let mut transaction = self.database.begin_writing().await?;
        let renew = self.update_held(lease, "lease_until = {now} + $3, progress = $4");
        let renew = renew.bind(self.lease_microseconds()).bind(to_json(progress)?);
        let is_held = renew.fetch_optional(&mut *transaction).await?.is_some();
        // A cancelled job keeps its lease's token, and so gets the history up to its end.
        if let Some(history) = history {
            self.store_history(&mut transaction, lease, history).await?;
        }
        transaction.commit().await?;
        Ok(is_held)
    }

    /// Commits the model, its history and the job's end together.
    pub async fn finish_job(
        &self,
        claim: &Claim,
        record: &AttemptRecord,
        version: &NewVersion,
        (promotion, reason): (Promotion, Option<String>),
    ) -> Result<Finish> {
        let mut transaction = self.database.begin_writing().await?;
        let Some(added) = claim.project.add_version(&mut transaction, version, promotion).await?
        else {
            return Ok(Finish::IncumbentChanged);
        };
        if let Some(reason) = reason {
            let explain = self.update_held(&claim.lease, "promotion = $3").bind(reason);
            explain.fetch_all(&mut *transaction).await?;
        }
        let Some(job) = self.end(transaction, claim, record, Ok(added)).await? else {
            return Ok(Finish::LeaseLost);
        };
        // If the refresh fails, those who wait for the job learn of its end by polling.
        if self.refresh().await.is_ok() {
            self.announce_end(job);
        }
        Ok(Finish::Stored)
    }

    pub async fn fail_job(
        &self,
        claim: &Claim,
        record: &AttemptRecord,
        problem: &Problem,
    ) -> Result<()> {
        let transaction = self.database.begin_writing().await?;
        if let Some(job) = self.end(transaction, claim, record, Err(problem)).await? {
            self.announce_end(job);
        }
        Ok(())
    }

    /// Puts a job back, because it is preempted or this process is stopping. That costs no attempt.
    pub async fn release_job(&self, lease: &Lease, is_preempted: bool) -> Result<()> {
        let set =
            "status = 'queued', lease = NULL, attempts = attempts - 1, preempted = preempted | $3";
        let release = self.update_held(lease, set).bind(i64::from(is_preempted));
        release.fetch_all(&self.database.writer).await?;
        Ok(())
    }

    pub async fn queue_depth(&self) -> Result<QueueDepth> {
        let query = self.database.query(
            "SELECT status, COUNT(*) AS jobs FROM jobs WHERE status IN ('queued', 'running') GROUP BY status",
        );
        let mut depth = QueueDepth::default();
        for row in query.fetch_all(&self.database.reader).await? {
            let is_queued = row.try_get::<&str, _>("status")? == "queued";
            *(if is_queued { &mut depth.queued } else { &mut depth.running }) =
                count(&row, "jobs")?;
        }
        Ok(depth)
    }

    /// An update that applies only while `lease` holds, and then returns the job's state.
    /// The values of `set` start at `$3`.
    fn update_held(&self, lease: &Lease, set: &str) -> SqlQuery {
        self.database
            .query(&format!("UPDATE jobs SET {set} WHERE {HELD} RETURNING {STATE}"))
            .bind(&*lease.job)
            .bind(&*lease.token)
    }

    /// Ends the job and commits, or rolls back and returns `None` if the lease is lost.
    async fn end(
        &self,
        mut transaction: Transaction,
        Claim { project, job, lease, .. }: &Claim,
        record: &AttemptRecord,
        outcome: Result<Added, &Problem>,
    ) -> Result<Option<Job>> {
        let set = "status = $3, finished_at = {now}, progress = $4, timings = $5, error = $6,
            version = NULLIF($7, 0), promoted = $8";
        let end = self
            .update_held(lease, set)
            .bind(if outcome.is_ok() { "succeeded" } else { "failed" })
            .bind(to_json(&record.progress)?)
            .bind(to_json(&record.timings)?)
            .bind(to_json(&outcome.err())?)
            .bind(outcome.map_or(0, |added| added.version.cast_signed()))
            .bind(i64::from(outcome.is_ok_and(|added| added.promoted)));
        let Some(row) = end.fetch_optional(&mut *transaction).await? else { return Ok(None) };
        let job = Job::read_state(&row, &job.request)?;
        self.store_history(&mut transaction, lease, &record.history).await?;
        project.record_job_end(&mut transaction, &job).await?;
        transaction.commit().await?;
        Ok(Some(job))
    }

    async fn store_history(
        &self,
        transaction: &mut Transaction,
        lease: &Lease,
        history: &[Point],
    ) -> Result<()> {
        let store = self.database.query(
            "INSERT INTO histories (job, points) SELECT id, $3 FROM jobs WHERE id = $1 AND lease = $2
             ON CONFLICT (job) DO UPDATE SET points = excluded.points",
        );
        store
            .bind(&*lease.job)
            .bind(&*lease.token)
            .bind(to_json(&history)?)
            .execute(&mut **transaction)
            .await?;
        Ok(())
    }
}

impl Project {
    /// Ends the job that has made `dataset`, or fails if its lease is lost.
    pub(super) async fn end_with_dataset(
        &self,
        transaction: &mut Transaction,
        JobEnd { lease, version }: &JobEnd,
        dataset: &str,
    ) -> Result<Job> {
        let end = self.database.query(&format!(
            "UPDATE jobs SET status = 'succeeded', finished_at = {{now}}, progress = $3,
                 made_dataset = $4, version = NULLIF($5, 0)
             WHERE {HELD} RETURNING *"
        ));
        let done = Progress { fraction: 1.0, stage: "done".to_owned(), ..Progress::default() };
        let end = end.bind(&*lease.job).bind(&*lease.token).bind(to_json(&done)?).bind(dataset);
        let row = end.bind(version.unwrap_or(0).cast_signed()).fetch_optional(&mut **transaction);
        let lost = || Problem::new(Code::Cancelled, "The job was cancelled, or has moved on.");
        let job = Job::read(&row.await?.ok_or_else(lost)?)?;
        self.record_job_end(transaction, &job).await.map(|()| job)
    }
}
