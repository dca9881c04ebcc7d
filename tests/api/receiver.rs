//! A loopback server that webhooks post to.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::app::{TestApp, eventually, text};

/// The option that lets a server call the receiver.
pub const ALLOWED: [&str; 2] = ["--import-host", "127.0.0.1"];

/// In place of a status, it stands for an answer that never comes.
pub const HANG: u16 = 0;

#[derive(Clone)]
pub struct Message {
    pub headers: HeaderMap,
    pub body: String,
}

impl Message {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap()).unwrap();
        let signed = [self.header("webhook-id"), self.header("webhook-timestamp"), &self.body];
        let mac =
            Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(signed.join("."));
        let signature = self.header("webhook-signature").strip_prefix("v1,").unwrap();
        mac.verify_slice(&BASE64_STANDARD.decode(signature).unwrap()).is_ok()
    }
}

#[derive(Clone, Default)]
pub struct Receiver {
    pub url: String,
    messages: Arc<Mutex<Vec<Message>>>,
    /// The statuses of the next answers. After them it answers 204.
    answers: Arc<Mutex<VecDeque<u16>>>,
}

impl Receiver {
    pub async fn answering(answers: &[u16]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let receiver = Self { url, ..Self::default() };
        receiver.answers.lock().unwrap().extend(answers);
        let receive = async |State(receiver): State<Self>, headers: HeaderMap, body: String| {
            receiver.messages.lock().unwrap().push(Message { headers, body });
            let status = receiver.answers.lock().unwrap().pop_front().unwrap_or(204);
            if status == HANG {
                std::future::pending::<()>().await;
            }
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")])
        };
        let router = Router::new().fallback(receive).with_state(receiver.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        receiver
    }

    /// Gives the webhook's path and its secret.
    pub async fn subscribe(&self, app: &TestApp, events: Value) -> (String, String) {
        let request = json!({"url": self.url, "events": events});
        let webhook = app.post_json("/v1/webhooks", request).await.json(201);
        (format!("/v1/webhooks/{}", text(&webhook["id"])), text(&webhook["secret"]))
    }

    pub fn messages(&self) -> Vec<Message> {
        self.messages.lock().unwrap().clone()
    }

    pub async fn at_least(&self, count: usize) -> Vec<Message> {
        eventually(async || Some(self.messages()).filter(|found| found.len() >= count)).await
    }

    /// Waits for an event of this type.
    pub async fn event(&self, kind: &str) -> Message {
        eventually(async || self.messages().into_iter().find(|it| it.json()["type"] == kind)).await
    }
}
