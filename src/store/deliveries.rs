//! The queue of messages to webhooks, which is also their history.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    Page, Paging, Project, Store, Time,
    database::{count, variant},
    page::FIRST_OWN_VALUE,
};
use crate::problem::{Code, Problem, Result};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    Delivered,
    Failed,
}

/// One message to one webhook.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Delivery {
    /// The header `webhook-id`, which is the same in every attempt.
    pub id: String,
    pub status: DeliveryStatus,
    pub attempts: u64,
    /// Why the latest attempt failed.
    #[schema(required)]
    pub last_error: Option<String>,
    #[schema(required)]
    pub next_attempt_at: Option<Time>,
    /// The body that is sent.
    #[schema(value_type = HashMap<String, Value>)]
    pub payload: Value,
    pub created_at: Time,
}

impl Delivery {
    fn read(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            status: variant(row, "status")?,
            attempts: count(row, "attempts")?,
            last_error: row.try_get("last_error")?,
            next_attempt_at: Time::read_optional(row, "next_attempt_at")?,
            payload: serde_json::from_str(row.try_get("payload")?).map_err(Problem::internal)?,
            created_at: Time::read(row, "created_at")?,
        })
    }
}

/// A message that this process is to send.
pub struct DeliveryClaim {
    pub webhook: String,
    pub id: String,
    /// Counted from 1.
    pub attempt: u64,
    pub url: String,
    pub secret: String,
    pub payload: String,
}

/// How an attempt ended. Each failure has its cause.
#[derive(Debug, PartialEq)]
pub enum DeliveryOutcome {
    Delivered,
    Retry(String, Duration),
    Failed(String),
    /// The receiver wants no more messages.
    Gone(String),
}

impl Project {
    pub async fn list_deliveries(&self, webhook: &str, paging: &Paging) -> Result<Page<Delivery>> {
        let id = self.webhook(webhook).await?.id;
        let select = format!("SELECT * FROM deliveries WHERE webhook = ${FIRST_OWN_VALUE}");
        self.page_with((&select, &[id]), "payload", paging, Delivery::read).await
    }

    /// Queues a message of the type `webhook.test`, with which a receiver can be tried.
    pub async fn test_webhook(&self, id: &str) -> Result<Delivery> {
        if self.webhook(id).await?.paused {
            return Err(Problem::new(Code::Conflict, "The webhook is paused. Resume it first."));
        }
        let mut transaction = self.database.begin_writing().await?;
        let data = json!({"webhook": id});
        let message =
            self.queue_message(&mut transaction, "webhook.test", data, ("id = $4", id)).await?;
        let query =
            self.query("SELECT * FROM deliveries WHERE project = $1 AND webhook = $2 AND id = $3");
        let row = query.bind(id).bind(message).fetch_optional(&mut *transaction).await?;
        transaction.commit().await?;
        let deleted = || Problem::new(Code::NotFound, "The webhook was just deleted.");
        Delivery::read(&row.ok_or_else(deleted)?)
    }
}

const DUE: &str = "status = 'pending' AND next_attempt_at <= {now}";

impl Store {
    /// The webhooks for which a message is due.
    pub async fn webhooks_due(&self) -> Result<Vec<String>> {
        let query = self.database.query(&format!(
            "SELECT id FROM webhooks
             WHERE paused = 0 AND id IN (SELECT webhook FROM deliveries WHERE {DUE})"
        ));
        let rows = query.fetch_all(&self.database.reader).await?;
        rows.iter().map(|row| Ok(row.try_get("id")?)).collect()
    }

    /// Takes the webhook's oldest message that is due. Unless it is settled within `lease`, it is
    /// due again.
    pub async fn claim_delivery(
        &self,
        webhook: &str,
        lease: Duration,
    ) -> Result<Option<DeliveryClaim>> {
        let database = &self.database;
        let target =
            database.query("SELECT url, secret FROM webhooks WHERE id = $1 AND paused = 0");
        let Some(target) = target.bind(webhook).fetch_optional(&database.reader).await? else {
            return Ok(None);
        };
        let claim = database.query(&format!(
            "UPDATE deliveries SET attempts = attempts + 1, next_attempt_at = {{now}} + $2
             WHERE webhook = $1 AND {DUE} AND id = (
                 SELECT id FROM deliveries WHERE webhook = $1 AND {DUE}
                 ORDER BY id LIMIT 1 {{skip_locked}})
             RETURNING id, attempts, payload"
        ));
        let claim = claim.bind(webhook).bind(lease.as_micros() as i64);
        let Some(row) = claim.fetch_all(&database.writer).await?.pop() else { return Ok(None) };
        Ok(Some(DeliveryClaim {
            webhook: webhook.to_owned(),
            id: row.try_get("id")?,
            attempt: count(&row, "attempts")?,
            url: target.try_get("url")?,
            secret: target.try_get("secret")?,
            payload: row.try_get("payload")?,
        }))
    }

    pub async fn settle_delivery(
        &self,
        claim: &DeliveryClaim,
        outcome: DeliveryOutcome,
    ) -> Result<()> {
        let mut transaction = self.database.begin_writing().await?;
        if let DeliveryOutcome::Gone(_) = outcome {
            let pause = self.database.query("UPDATE webhooks SET paused = 1 WHERE id = $1");
            pause.bind(&*claim.webhook).execute(&mut *transaction).await?;
        }
        let (status, error, pause) = match outcome {
            DeliveryOutcome::Delivered => ("delivered", None, Duration::ZERO),
            DeliveryOutcome::Retry(error, pause) => ("pending", Some(error), pause),
            DeliveryOutcome::Failed(error) | DeliveryOutcome::Gone(error) => {
                ("failed", Some(error), Duration::ZERO)
            }
        };
        let settle = self.database.query(
            "UPDATE deliveries SET status = $4, last_error = $5,
                 next_attempt_at = CASE WHEN $4 = 'pending' THEN {now} + $6 END
             WHERE webhook = $1 AND id = $2 AND attempts = $3",
        );
        let settle =
            settle.bind(&*claim.webhook).bind(&*claim.id).bind(claim.attempt.cast_signed());
        let settle = settle.bind(status).bind(error).bind(pause.as_micros() as i64);
        settle.execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub(super) async fn expire_deliveries(&self) -> Result<()> {
        let delete = self.database.query("DELETE FROM deliveries WHERE created_at < {now} - $1");
        delete.bind(KEPT_FOR.as_micros() as i64).execute(&self.database.writer).await?;
        Ok(())
    }
}
