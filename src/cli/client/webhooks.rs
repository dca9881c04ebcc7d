//! `fitd webhooks`.

use reqwest::Method;
use serde_json::json;

use super::{
    Listing,
    api::{Api, fetch},
    failure::Result,
    text::{self, plain},
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List webhooks, without their secrets
    List(Listing),
    /// Make a webhook and print its secret, this once
    Create {
        /// Where events are posted
        #[arg(value_name = "URL")]
        address: String,
        /// job.succeeded, job.failed, alias.moved, model.drifted, model.degraded or schedule.failed
        /// [default: all]
        #[arg(long, value_name = "EVENTS", value_delimiter = ',')]
        events: Option<Vec<String>>,
    },
    /// Send a message of the type webhook.test
    Test { id: String },
    /// List a webhook's messages and how they fared, the newest first
    Deliveries {
        id: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Send nothing to a webhook for now
    Pause { id: String },
    /// Send to a paused webhook again
    Resume { id: String },
    /// Delete a webhook
    Delete { id: String },
}

impl Action {
    pub async fn run(self, api: &Api) -> Result<()> {
        let post = async |id: &str, verb| {
            let answer = fetch(api.request(Method::POST, &["v1", "webhooks", id, verb])?).await?;
            api.show(&answer, text::fields)
        };
        match self {
            Self::List(Listing { limit }) => api.show_list(
                &api.list(&["v1", "webhooks"], limit).await?,
                &[("id", "/id"), ("url", "/url"), ("events", "/events"), ("paused", "/paused")],
            ),
            Self::Create { address, events } => {
                let request = api.request(Method::POST, &["v1", "webhooks"])?;
                let made =
                    fetch(request.json(&json!({ "url": address, "events": events }))).await?;
                api.remark(&format!("Made {}. Its secret is shown only now:", plain(&made["id"])));
                api.show(&made, |made| plain(&made["secret"]))
            }
            Self::Deliveries { id, listing } => api.show_list(
                &api.list(&["v1", "webhooks", &id, "deliveries"], listing.limit).await?,
                &[
                    ("created", "/created_at"),
                    ("event", "/payload/type"),
                    ("status", "/status"),
                    ("attempts", "/attempts"),
                    ("next attempt", "/next_attempt_at"),
                    ("error", "/last_error"),
                ],
            ),
            Self::Test { id } => post(&id, "test").await,
            Self::Pause { id } => post(&id, "pause").await,
            Self::Resume { id } => post(&id, "resume").await,
            Self::Delete { id } => {
                api.delete(api.request(Method::DELETE, &["v1", "webhooks", &id])?, &id).await
            }
        }
    }
}
