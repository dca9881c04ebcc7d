//! Webhooks, only ever to a loopback server of the test's own.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{TestApp, assert_mentions, each, eventually, send, text},
    receiver::{ALLOWED, HANG, Receiver},
    samples::{fit_line, with},
};

async fn deliveries_when(app: &TestApp, webhook: &str, statuses: Value) -> Value {
    let list = async || app.get(&format!("{webhook}/deliveries")).await.json(200);
    eventually(async || Some(list().await).filter(|page| each(page, "status") == statuses)).await
}

#[tokio::test]
async fn tells_of_jobs_and_aliases_in_signed_messages_without_cells() {
    let app = TestApp::with(&ALLOWED).await;
    let (all, some) = (Receiver::answering(&[]).await, Receiver::answering(&[]).await);
    let (webhook, secret) = all.subscribe(&app, Value::Null).await;
    let (_, other_secret) = some.subscribe(&app, json!(["alias.moved"])).await;
    assert!(!app.get("/v1/webhooks").await.text(200).contains("whsec_"));
    assert!(!app.get(&webhook).await.text(200).contains("whsec_"));

    let first = app.train_line(2.0).await;
    app.train_line(3.0).await;
    for version in [1, 2] {
        app.set_alias("line", "default", version).await.json(200);
    }
    let params = json!({"solver": "gradient_descent", "learning_rate": 1e6});
    let failing = with(fit_line("line"), json!({"params": params}));
    let failed = app.post_json("/v1/jobs?wait=100", failing).await.json(202);

    deliveries_when(&app, &webhook, json!(vec!["delivered"; 5])).await;
    let messages = all.messages();
    assert!(
        messages.iter().all(|it| it.is_signed_with(&secret) && !it.is_signed_with(&other_secret))
    );
    let events = Vec::from_iter(messages.iter().map(|message| message.json()));
    let types = Vec::from_iter(events.iter().map(|event| text(&event["type"])));
    let expected = ["alias.moved", "job.succeeded", "job.succeeded", "alias.moved", "job.failed"];
    assert_eq!(types, expected);
    assert_eq!(
        events[1]["data"],
        json!({"job": first["id"], "kind": "train", "model": "line", "version": 1, "promoted": true, "dataset": null, "error": null})
    );
    let moved = json!({"model": "line", "alias": "default", "version": 2, "previous": 1});
    assert_eq!((&events[3]["project"], &events[3]["data"]), (&json!("default"), &moved));
    let error = &failed["error"];
    assert_eq!(events[4]["data"]["error"], json!({"code": error["code"], "title": error["title"]}));
    assert_eq!(some.at_least(2).await[1].json()["data"], moved);
    assert!(!app.log().contains(&secret));
}

#[tokio::test]
async fn tries_again_through_a_kill_and_is_not_held_up_by_a_silent_receiver() {
    let app = TestApp::with(&ALLOWED).await;
    let (silent, shaky) = (Receiver::answering(&[HANG]).await, Receiver::answering(&[307]).await);
    let (stuck, _) = silent.subscribe(&app, Value::Null).await;
    let (webhook, secret) = shaky.subscribe(&app, Value::Null).await;
    app.post(&format!("{stuck}/test"), "").await.json(202);
    silent.at_least(1).await;
    let queued = app.post(&format!("{webhook}/test"), "").await.json(202);
    let failure = async || {
        let page = app.get(&format!("{webhook}/deliveries")).await.json(200);
        page["items"][0]["last_error"].as_str().map(str::to_owned)
    };
    assert!(eventually(failure).await.contains("307"));

    let app = app.restart(&ALLOWED);
    // This stands for the end of the dead server's lease.
    app.home.sql("UPDATE deliveries SET next_attempt_at = 0 WHERE status = 'pending'").await;
    for path in [&webhook, &stuck] {
        deliveries_when(&app, path, json!(["delivered"])).await;
    }
    for message in shaky.at_least(2).await {
        assert!(message.header("webhook-id") == queued["id"] && message.is_signed_with(&secret));
    }
    assert_eq!(silent.messages().len(), 2);
}

#[tokio::test]
async fn sends_nothing_while_paused_and_pauses_when_the_receiver_is_gone() {
    let (app, receiver) = (TestApp::with(&ALLOWED).await, Receiver::answering(&[410]).await);
    let (webhook, _) = receiver.subscribe(&app, json!(["job.succeeded"])).await;
    app.train_line(2.0).await;
    deliveries_when(&app, &webhook, json!(["failed"])).await;
    assert_eq!(app.get(&webhook).await.json(200)["paused"], true);
    app.train_line(2.0).await;
    app.post(&format!("{webhook}/test"), "").await.problem(409, "conflict");

    assert_eq!(app.post(&format!("{webhook}/resume"), "").await.json(200)["paused"], false);
    app.train_line(2.0).await;
    deliveries_when(&app, &webhook, json!(["delivered", "failed"])).await;
    assert_eq!(receiver.messages()[1].json()["data"]["version"], 3);
    app.delete(&webhook).await.text(204);
    app.get(&format!("{webhook}/deliveries")).await.problem(404, "not_found");
}

#[tokio::test]
async fn keeps_to_the_address_rule_when_it_is_made_and_when_it_sends() {
    let (app, receiver) = (TestApp::with(&ALLOWED).await, Receiver::answering(&[]).await);
    let (by_address, _) = receiver.subscribe(&app, Value::Null).await;
    let by_name = json!({"url": receiver.url.replace("127.0.0.1", "localhost")});
    let made = app.post_json("/v1/webhooks", by_name.clone()).await.json(201);

    let app = app.restart(&[]);
    for request in [json!({"url": receiver.url}), by_name] {
        let problem = app.post_json("/v1/webhooks", request).await.problem(422, "invalid_field");
        assert_mentions(&problem["detail"], "--import-host");
    }
    for webhook in [by_address, format!("/v1/webhooks/{}", text(&made["id"]))] {
        app.post(&format!("{webhook}/test"), "").await.json(202);
        let failure = async || {
            let page = app.get(&format!("{webhook}/deliveries")).await.json(200);
            Some(page["items"][0]["last_error"].clone()).filter(Value::is_string)
        };
        assert_mentions(&eventually(failure).await, "--import-host");
    }
    assert!(receiver.messages().is_empty());
}

#[tokio::test]
async fn needs_an_admin_and_known_events_and_is_made_once() {
    let (mut app, receiver) = (TestApp::with(&ALLOWED).await, Receiver::answering(&[]).await);
    for events in [json!([]), json!(["job.done"])] {
        let request = json!({"url": receiver.url, "events": events});
        app.post_json("/v1/webhooks", request).await.problem(422, "invalid_field");
    }
    let request = json!({"url": receiver.url});
    let once =
        || app.request(Method::POST, "/v1/webhooks").header("idempotency-key", "a").json(&request);
    assert_eq!(send(once()).await.json(201), send(once()).await.json(201));

    let key = app.post_json("/v1/keys", json!({"name": "ci", "scope": "train"})).await.json(201);
    app.key = Some(text(&key["key"]));
    app.post_json("/v1/webhooks", request).await.problem(403, "forbidden");
    app.get("/v1/webhooks").await.problem(403, "forbidden");
}
