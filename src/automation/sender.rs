//! Sending messages to webhooks, signed as <https://www.standardwebhooks.com> describes.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use reqwest::{Client, Response, StatusCode, header, redirect::Policy};
use sha2::Sha256;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    outbound::{self, AddressRule},
    problem::{Problem, Result},
    store::{DeliveryClaim, DeliveryOutcome, SECRET_PREFIX, Store},
};

const POLL_EVERY: Duration = Duration::from_millis(500);

/// How long a receiver has to answer, and how long until another server may try in this one's place.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
const LEASE: Duration = Duration::from_secs(20);

/// The seconds before each further attempt. They add up to about three days.
const PAUSES: [u64; 12] = [1, 5, 15, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];
const LONGEST_RETRY_AFTER: u64 = 3600;

pub struct WebhookSender {
    store: Arc<Store>,
    addresses: AddressRule,
    /// Made for the first message, since reading the system's certificates takes time and memory.
    client: OnceLock<Client>,
}

impl WebhookSender {
    pub fn new(store: Arc<Store>, addresses: AddressRule) -> Self {
        Self { store, addresses, client: OnceLock::new() }
    }

    /// Runs until this future is dropped. Each webhook has a task of its own, so that a slow
    /// receiver holds up only its own messages.
    pub async fn run(self) {
        let (sender, mut tasks, mut busy) = (Arc::new(self), JoinSet::new(), HashSet::new());
        loop {
            while let Some(Ok(webhook)) = tasks.try_join_next() {
                busy.remove(&webhook);
            }
            // The store's background tasks log an outage, so this need not.
            let due = timeout(LEASE, sender.store.webhooks_due()).await;
            for webhook in due.into_iter().flatten().flatten() {
                if busy.insert(webhook.clone()) {
                    tasks.spawn(sender.clone().send_all(webhook));
                }
            }
            sleep(POLL_EVERY).await;
        }
    }

    /// Sends what is due for `webhook`, the oldest first, and gives `webhook` back.
    async fn send_all(self: Arc<Self>, webhook: String) -> String {
        while timeout(2 * LEASE, self.send_next(&webhook)).await == Ok(Ok(true)) {}
        webhook
    }

    async fn send_next(&self, webhook: &str) -> Result<bool> {
        let Some(claim) = self.store.claim_delivery(webhook, LEASE).await? else {
            return Ok(false);
        };
        let answer = self.post(&claim).await.map(|response| {
            let retry_after = response.headers().get(header::RETRY_AFTER);
            (response.status(), retry_after.and_then(|value| value.to_str().ok()?.parse().ok()))
        });
        let outcome = judge(claim.attempt, answer);
        if let DeliveryOutcome::Failed(why) | DeliveryOutcome::Gone(why) = &outcome {
            tracing::warn!(webhook, delivery = claim.id, why, "a message was given up");
        }
        self.store.settle_delivery(&claim, outcome).await.map(|()| true)
    }

    async fn post(&self, claim: &DeliveryClaim) -> Result<Response> {
        let explain = |error| outbound::explain(error, "The receiver could not be reached");
        // The operator may have changed the allowed hosts since the webhook was made.
        let url = outbound::parse_url(&claim.url)?;
        self.addresses.check_url(&url)?;
        let client = match self.client.get() {
            Some(client) => client,
            None => {
                let builder = self.addresses.client().redirect(Policy::none());
                // A kept connection may have been closed meanwhile, which would cost an attempt.
                let client = builder.timeout(ANSWER_TIMEOUT).pool_max_idle_per_host(0).build();
                let client = client.map_err(explain)?;
                self.client.get_or_init(|| client)
            }
        };
        let timestamp = Timestamp::now().as_second();
        let signature = sign(&claim.secret, &claim.id, timestamp, &claim.payload)?;
        let request = client
            .post(url)
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", &claim.id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signature);
        request.body(claim.payload.clone()).send().await.map_err(explain)
    }
}

fn sign(secret: &str, id: &str, timestamp: i64, payload: &str) -> Result<String> {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX));
    let key = key.map_err(|_| Problem::internal("The webhook's secret is damaged."))?;
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).map_err(Problem::internal)?;
    mac.update(format!("{id}.{timestamp}.{payload}").as_bytes());
    Ok(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}

/// What follows from the `answer` to an attempt: its status, and its `Retry-After` in seconds.
fn judge(attempt: u64, answer: Result<(StatusCode, Option<u64>)>) -> DeliveryOutcome {
    let (why, asked) = match answer {
        Ok((status, _)) if status.is_success() => return DeliveryOutcome::Delivered,
        Ok((StatusCode::GONE, _)) => {
            let why = "The receiver answered 410 Gone, so the webhook was paused.";
            return DeliveryOutcome::Gone(why.to_owned());
        }
        Ok((status, asked)) => (format!("The receiver answered {status}."), asked),
        Err(problem) => (problem.detail, None),
    };
    let Some(&pause) = PAUSES.get(attempt as usize - 1) else {
        return DeliveryOutcome::Failed(why);
    };
    let pause = Duration::from_secs(pause.max(asked.unwrap_or(0).min(LONGEST_RETRY_AFTER)));
    // Chance spreads out the messages that failed together.
    DeliveryOutcome::Retry(why, pause.mul_f64(1.0 + rand::random::<f64>() / 5.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_until_the_message_is_given_up() {
        let pause = |attempt, retry_after| match judge(
            attempt,
            Ok((StatusCode::SERVICE_UNAVAILABLE, retry_after)),
        ) {
            DeliveryOutcome::Retry(_, pause) => Some(pause.as_secs()),
            _ => None,
        };
        let pauses: Vec<u64> = (1..).map_while(|attempt| pause(attempt, None)).collect();
        assert!(pauses.is_sorted() && pauses[0] == 1, "{pauses:?}");
        assert_eq!(pauses.iter().sum::<u64>() / 86_400, 3);
        assert!((100..=120).contains(&pause(1, Some(100)).unwrap()));
        assert!(pause(1, Some(u64::MAX)).unwrap() <= 2 * LONGEST_RETRY_AFTER);
    }
}
