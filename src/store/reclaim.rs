//! Taking jobs back from workers that have fallen silent.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use sqlx::Row;

use super::{Job, Store, documents::to_json};
use crate::problem::{Code, Problem, Result};

pub(super) const RECLAIM_EVERY: Duration = Duration::from_secs(1);

/// When this process last checked the leases, by the database's clock.
///
/// After an outage of the database, or a sleep of the machine, every lease has run out through no
/// fault of its worker. So a process that was cut off itself gives them one more lease to report.
#[derive(Default)]
pub(super) struct LeaseChecks {
    last_check: Option<i64>,
    lenient_until: i64,
}

impl LeaseChecks {
    /// The time before which a lease must have ended for its worker to count as dead.
    fn cutoff(&mut self, now: i64, lease: i64) -> i64 {
        let longest_gap = RECLAIM_EVERY.as_micros() as i64 + lease / 2;
        if self.last_check.replace(now).is_some_and(|last| now - last > longest_gap) {
            self.lenient_until = now + lease;
        }
        // The leases of a process that is known to be dead end at 0.
        if now < self.lenient_until { 1 } else { now }
    }
}

impl Store {
    /// Queues the jobs whose leases have run out, or fails them if they have had their attempts.
    pub(super) async fn reclaim_jobs(self: &Arc<Self>, checks: &Mutex<LeaseChecks>) -> Result<()> {
        let database = &self.database;
        let look = database.query(
            "SELECT {now} AS now, COALESCE(MIN(lease_until), {now}) AS first_end
             FROM jobs WHERE status = 'running'",
        );
        // This uses the writer, so that whatever delays heartbeats delays this check too.
        let look = look.fetch_one(&database.writer).await?;
        let (now, first_end): (i64, i64) = (look.try_get("now")?, look.try_get("first_end")?);
        let lease = self.lease_microseconds();
        let cutoff = checks.lock().unwrap_or_else(PoisonError::into_inner).cutoff(now, lease);
        if first_end >= cutoff {
            return Ok(());
        }

        let most = self.settings.max_attempts;
        let update = |set: &str, attempts: &str, returning: &str| {
            let sql = format!(
                "UPDATE jobs SET lease = NULL, {set} WHERE id IN (
                     SELECT id FROM jobs
                     WHERE status = 'running' AND lease_until < $1 AND {attempts} {{skip_locked}})
                 {returning}"
            );
            database.query(&sql).bind(cutoff).bind(i64::from(most))
        };
        let detail = format!(
            "The job was started {most} times, and each time its worker died or lost its storage. \
             If the worker ran out of memory, lower `--memory-limit` or train on less."
        );
        let fail = update(
            "status = 'failed', finished_at = {now}, error = $3",
            "attempts >= $2",
            "RETURNING *",
        );
        let fail = fail.bind(to_json(&Problem::new(Code::Internal, detail))?);
        let mut transaction = database.begin_writing().await?;
        for row in fail.fetch_all(&mut *transaction).await? {
            let project = self.project(row.try_get("project")?);
            project.record_job_end(&mut transaction, &Job::read(&row)?).await?;
        }
        transaction.commit().await?;
        let requeue = update("status = 'queued'", "attempts < $2", "");
        let jobs = requeue.execute(&database.writer).await?.rows_affected();
        if jobs > 0 {
            tracing::warn!(jobs, "queued again after their workers fell silent");
            self.queued.notify_one();
        }
        Ok(())
    }

    /// Ends the leases of a process that is known to be dead.
    pub(super) async fn end_leases_of(&self, process: &str) -> Result<()> {
        let end = self
            .database
            .query("UPDATE jobs SET lease_until = 0 WHERE status = 'running' AND process = $1");
        end.bind(process).execute(&self.database.writer).await?;
        Ok(())
    }
}
