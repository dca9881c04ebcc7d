//! The trials of a search, offered to idle workers in other processes.
//!
//! The job's own worker takes them from the front, and helpers from the back. A helper gets a trial
//! once; if its lease runs out, the trial falls to the job's worker, so a search always ends.

use std::sync::Arc;

use sqlx::Row;

use super::{
    Lease, Project, Store,
    database::{SqlQuery, count},
    documents::{json, to_json},
    names::new_id,
};
use crate::{
    problem::Result,
    train::{Outcome, Trial},
};

/// A helper's right to run one trial.
pub struct TrialClaim {
    pub project: Project,
    pub job: String,
    pub trial: Trial,
    token: String,
}

impl Store {
    /// Replaces any earlier offer of this attempt.
    pub async fn offer_trials(&self, lease: &Lease, trials: &[Trial]) -> Result<()> {
        let mut transaction = self.database.begin_writing().await?;
        let withdraw =
            self.database.query("DELETE FROM trials WHERE job_lease = $1").bind(&*lease.token);
        withdraw.execute(&mut *transaction).await?;
        for (place, trial) in (0_i64..).zip(trials) {
            let insert = self
                .database
                .query("INSERT INTO trials (job, job_lease, place, trial) VALUES ($1, $2, $3, $4)");
            let insert =
                insert.bind(&*lease.job).bind(&*lease.token).bind(place).bind(to_json(trial)?);
            insert.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Withdraws the first trial that no helper holds or has done, and returns its place.
    pub async fn take_back_trial(&self, lease: &Lease) -> Result<Option<usize>> {
        let take = self.database.query(
            "DELETE FROM trials WHERE job_lease = $1 AND place = (
                 SELECT place FROM trials
                 WHERE job_lease = $1 AND outcome IS NULL AND COALESCE(lease_until, 0) < {now}
                 ORDER BY place LIMIT 1 {skip_locked})
             RETURNING place",
        );
        let row = take.bind(&*lease.token).fetch_all(&self.database.writer).await?.pop();
        row.map(|row| Ok(count(&row, "place")? as usize)).transpose()
    }

    /// Removes and returns the outcomes that helpers have delivered, with their places.
    pub async fn collect_outcomes(&self, lease: &Lease) -> Result<Vec<(usize, Outcome)>> {
        let collect = self.database.query(
            "DELETE FROM trials WHERE job_lease = $1 AND outcome IS NOT NULL RETURNING place, outcome",
        );
        let rows = collect.bind(&*lease.token).fetch_all(&self.database.writer).await?;
        rows.iter().map(|row| Ok((count(row, "place")? as usize, json(row, "outcome")?))).collect()
    }

    /// Takes an untouched trial of another process's job: of `job`, if that is given.
    pub async fn claim_trial(self: &Arc<Self>, job: Option<&str>) -> Result<Option<TrialClaim>> {
        let token = new_id("lease_");
        let claim = self.database.query(
            "UPDATE trials SET lease = $1, lease_until = {now} + $2
             WHERE lease IS NULL AND (job_lease, place) = (
                 SELECT job_lease, place FROM trials
                 WHERE lease IS NULL AND job = COALESCE($4, job)
                     AND job_lease IN (SELECT lease FROM jobs WHERE status = 'running' AND process <> $3)
                 ORDER BY job_lease, place DESC LIMIT 1 {skip_locked})
             RETURNING job, trial, (SELECT project FROM jobs WHERE id = job) AS project",
        );
        let claim =
            claim.bind(&*token).bind(self.lease_microseconds()).bind(&*self.scratch.process);
        let row = claim.bind(job.map(str::to_owned)).fetch_all(&self.database.writer).await?.pop();
        row.map(|row| {
            let project = self.project(row.try_get("project")?);
            Ok(TrialClaim { project, job: row.try_get("job")?, trial: json(&row, "trial")?, token })
        })
        .transpose()
    }

    /// False means that the trial is no longer wanted from this helper.
    pub async fn renew_trial(&self, claim: &TrialClaim) -> Result<bool> {
        let renew =
            self.update_trial(claim, "lease_until = {now} + $2").bind(self.lease_microseconds());
        Ok(renew.execute(&self.database.writer).await?.rows_affected() == 1)
    }

    /// Delivers the outcome, or without one leaves the trial to the job's own worker.
    pub async fn return_trial(&self, claim: &TrialClaim, outcome: Option<&Outcome>) -> Result<()> {
        let outcome = outcome.map(to_json).transpose()?;
        let deliver = self.update_trial(claim, "lease_until = 0, outcome = $2").bind(outcome);
        deliver.execute(&self.database.writer).await?;
        Ok(())
    }

    fn update_trial(&self, claim: &TrialClaim, set: &str) -> SqlQuery {
        let is_wanted = "job_lease IN (SELECT lease FROM jobs WHERE status = 'running')";
        self.database
            .query(&format!("UPDATE trials SET {set} WHERE lease = $1 AND {is_wanted}"))
            .bind(&*claim.token)
    }

    pub(super) async fn forget_abandoned_trials(&self) -> Result<()> {
        let forget = self.database.query(
            "DELETE FROM trials WHERE job_lease NOT IN (SELECT lease FROM jobs WHERE status = 'running')",
        );
        forget.execute(&self.database.writer).await?;
        Ok(())
    }
}
