//! Webhooks as their owners see them. `deliveries.rs` has the messages on their way.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use sqlx::{AnyExecutor, Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    EventType, Idempotency, Page, Paging, Project, Time,
    database::{count, variant_name},
    names::{self, new_id, not_found},
};
use crate::problem::{Code, Problem, Result};

/// Every event is stored once for each webhook, in the transaction of the change itself.
const MOST_WEBHOOKS: u64 = 100;

/// Standard Webhooks writes a secret as this and then its bytes in base64.
pub const SECRET_PREFIX: &str = "whsec_";

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Webhook {
    pub id: String,
    /// Without any user and password.
    pub url: String,
    pub events: Vec<EventType>,
    /// While it is paused, nothing is sent to it, and new events pass it by.
    pub paused: bool,
    /// What its messages are signed with. Only the answer that creates the webhook has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    pub created_at: Time,
}

fn without_account(stored: &str) -> String {
    let Ok(mut url) = url::Url::parse(stored) else { return stored.to_owned() };
    // These fail only for a URL that can have no account.
    let _ = (url.set_password(None), url.set_username(""));
    url.into()
}

impl Webhook {
    fn read(row: &AnyRow) -> Result<Self> {
        let names: Vec<&str> = row.try_get::<&str, _>("events")?.split(' ').collect();
        let is_listed = |event: &EventType| names.contains(&&*variant_name(event));
        Ok(Self {
            id: row.try_get("id")?,
            url: without_account(row.try_get("url")?),
            events: EventType::ALL.into_iter().filter(is_listed).collect(),
            paused: count(row, "paused")? == 1,
            secret: None,
            created_at: Time::read(row, "created_at")?,
        })
    }
}

impl Project {
    pub async fn create_webhook(
        &self,
        url: &str,
        events: &[EventType],
        idempotency: Option<&Idempotency>,
    ) -> Result<Webhook> {
        let id = new_id("webhook_");
        let mut transaction = self.database.begin_writing().await?;
        let earlier = self.record_idempotency(&mut transaction, idempotency, &id).await?;
        if earlier.is_none() {
            let existing = self.query("SELECT COUNT(*) AS found FROM webhooks WHERE project = $1");
            if count(&existing.fetch_one(&mut *transaction).await?, "found")? >= MOST_WEBHOOKS {
                let detail =
                    format!("A project may have {MOST_WEBHOOKS} webhooks. Delete one first.");
                return Err(Problem::new(Code::Conflict, detail));
            }
            let listed = EventType::ALL.into_iter().filter(|event| events.contains(event));
            let secret = BASE64_STANDARD.encode(rand::random::<[u8; 32]>());
            let insert = self.query(
                "INSERT INTO webhooks (project, id, url, events, secret, created_at)
                 VALUES ($1, $2, $3, $4, $5, {now})",
            );
            let insert = insert.bind(&*id).bind(url);
            let insert =
                insert.bind(format!(" {} ", Vec::from_iter(listed.map(variant_name)).join(" ")));
            insert.bind(format!("{SECRET_PREFIX}{secret}")).execute(&mut *transaction).await?;
            self.log_change(&mut transaction, "webhook.created", &id).await?;
        }
        // A request is repeated when its answer was lost, so the repeat gets the secret too.
        let row = self.webhook_row(&mut *transaction, &earlier.unwrap_or(id)).await?;
        transaction.commit().await?;
        Ok(Webhook { secret: row.try_get("secret")?, ..Webhook::read(&row)? })
    }

    pub async fn webhook(&self, id: &str) -> Result<Webhook> {
        Webhook::read(&self.webhook_row(&self.database.reader, id).await?)
    }

    pub async fn list_webhooks(&self, paging: &Paging) -> Result<Page<Webhook>> {
        self.page("SELECT * FROM webhooks", "url", paging, Webhook::read).await
    }

    pub async fn pause_webhook(&self, id: &str, paused: bool) -> Result<Webhook> {
        let mut transaction = self.database.begin_writing().await?;
        let webhook = Webhook::read(&self.webhook_row(&mut *transaction, id).await?)?;
        let update = self.query("UPDATE webhooks SET paused = $3 WHERE project = $1 AND id = $2");
        update.bind(id).bind(i64::from(paused)).execute(&mut *transaction).await?;
        let action = if paused { "webhook.paused" } else { "webhook.resumed" };
        self.log_change(&mut transaction, action, id).await?;
        transaction.commit().await?;
        Ok(Webhook { paused, ..webhook })
    }

    pub async fn delete_webhook(&self, id: &str) -> Result<()> {
        let mut transaction = self.database.begin_writing().await?;
        self.webhook_row(&mut *transaction, id).await?;
        for sql in [
            "DELETE FROM webhooks WHERE project = $1 AND id = $2",
            "DELETE FROM deliveries WHERE project = $1 AND webhook = $2",
        ] {
            self.query(sql).bind(id).execute(&mut *transaction).await?;
        }
        self.log_change(&mut transaction, "webhook.deleted", id).await?;
        self.database.note_deletion(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }

    async fn webhook_row(&self, database: impl AnyExecutor<'_>, id: &str) -> Result<AnyRow> {
        let query = self.query("SELECT * FROM webhooks WHERE project = $1 AND id = $2").bind(id);
        let row =
            if names::is_plausible(id) { query.fetch_optional(database).await? } else { None };
        row.ok_or_else(|| not_found("webhook", id, ""))
    }
}
