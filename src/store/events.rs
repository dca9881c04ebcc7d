//! Events for webhooks. Each is recorded in the transaction that makes it true, so that none is
//! lost in a crash and none tells of a change that was rolled back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Job, Project, Status, Time,
    database::{Transaction, variant_name},
    names::new_id,
};
use crate::problem::{Problem, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum EventType {
    #[serde(rename = "job.succeeded")]
    JobSucceeded,
    #[serde(rename = "job.failed")]
    JobFailed,
    #[serde(rename = "alias.moved")]
    AliasMoved,
    #[serde(rename = "model.drifted")]
    ModelDrifted,
    #[serde(rename = "model.degraded")]
    ModelDegraded,
    #[serde(rename = "schedule.failed")]
    ScheduleFailed,
}

impl EventType {
    pub const ALL: [Self; 6] = [
        Self::JobSucceeded,
        Self::JobFailed,
        Self::AliasMoved,
        Self::ModelDrifted,
        Self::ModelDegraded,
        Self::ScheduleFailed,
    ];
}

/// An error without its `detail`, which may quote cells.
pub(super) fn error_summary(problem: &Problem) -> Value {
    json!({"code": problem.code, "title": problem.title})
}

impl Project {
    /// Queues the event for each webhook of the project that listens for it. `data` leaves the
    /// installation, so it must hold no cells.
    pub(super) async fn record_event(
        &self,
        transaction: &mut Transaction,
        kind: EventType,
        data: Value,
    ) -> Result<()> {
        let (name, listening) = (variant_name(kind), "paused = 0 AND events LIKE $4");
        self.queue_message(transaction, &name, data, (listening, &format!("% {name} %")))
            .await
            .map(drop)
    }

    /// Queues a message for the webhooks that meet a condition on `$4`, and gives its id.
    pub(super) async fn queue_message(
        &self,
        transaction: &mut Transaction,
        kind: &str,
        data: Value,
        (condition, value): (&str, &str),
    ) -> Result<String> {
        let (id, now) = (new_id("msg_"), Time(Timestamp::now().as_microsecond()));
        let payload = json!({"type": kind, "timestamp": now, "project": self.name, "data": data});
        let insert = self.query(&format!(
            "INSERT INTO deliveries (webhook, id, project, status, next_attempt_at, created_at, payload)
             SELECT id, $2, project, 'pending', {{now}}, {{now}}, $3 FROM webhooks
             WHERE project = $1 AND {condition}"
        ));
        insert.bind(&*id).bind(payload.to_string()).bind(value).execute(&mut **transaction).await?;
        Ok(id)
    }

    /// `job` has just succeeded or failed.
    pub(super) async fn record_job_end(
        &self,
        transaction: &mut Transaction,
        job: &Job,
    ) -> Result<()> {
        let has_succeeded = job.status == Status::Succeeded;
        let kind = if has_succeeded { EventType::JobSucceeded } else { EventType::JobFailed };
        let data = json!({
            "job": job.id,
            "kind": job.kind,
            "model": job.model.as_ref().map(|model| &model.name),
            "version": job.model.as_ref().and_then(|model| model.version),
            "promoted": job.promoted,
            "dataset": job.dataset,
            "error": job.error.as_ref().map(error_summary),
        });
        self.record_event(transaction, kind, data).await
    }
}
