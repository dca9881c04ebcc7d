//! No route makes a second project yet, so this puts a key into one by hand.

use reqwest::Method;
use serde_json::json;

use crate::{
    app::{TestApp, each, send, text},
    samples::{endless, fit_line, is_descending, line, with},
};

#[tokio::test]
async fn a_key_sees_nothing_of_another_project() {
    let mut app = TestApp::start().await;
    let mut keys = Vec::new();
    for name in ["ours", "theirs"] {
        keys.push(
            app.post_json("/v1/keys", json!({"name": name, "scope": "admin"})).await.json(201),
        );
        app.key = Some(text(&keys[0]["key"]));
    }
    app.home.sql("UPDATE api_keys SET project = 'other' WHERE name = 'theirs'").await;
    let mut app = app.restart(&[]);
    let upload_once = async |app: &TestApp| {
        let request = app.request(Method::POST, "/v1/datasets?name=once");
        send(request.header("idempotency-key", "k").body(line(5, 2.0))).await.json(201)
    };

    app.key = Some(text(&keys[1]["key"]));
    let dataset = text(&app.train_line(3.0).await["request"]["dataset"]);
    let theirs = upload_once(&app).await;
    let job = app.submit(with(endless("line"), json!({"model": "line"}))).await;
    app.job_when(&job, is_descending).await;

    app.key = Some(text(&keys[0]["key"]));
    for list in ["datasets", "jobs", "models"] {
        assert_eq!(app.get(&format!("/v1/{list}")).await.json(200)["items"], json!([]));
    }
    assert_eq!(each(&app.get("/v1/keys").await.json(200), "name"), json!(["ours"]));
    for path in [
        "datasets/line".to_owned(),
        format!("datasets/{dataset}/rows"),
        format!("jobs/{job}"),
        format!("jobs/{job}/history"),
        format!("jobs/{job}/plots"),
        "models/line".to_owned(),
        "models/other%2Fline".to_owned(),
    ] {
        let refusal = app.get(&format!("/v1/{path}")).await.problem(404, "not_found");
        assert!(!text(&refusal["detail"]).contains("Did you mean"), "{refusal}");
    }
    app.cancel(&job).await.problem(404, "not_found");
    app.post_json("/v1/jobs", fit_line(&dataset)).await.problem(404, "not_found");
    app.delete(&format!("/v1/keys/{}", text(&keys[1]["id"]))).await.problem(404, "not_found");
    assert_ne!(upload_once(&app).await["id"], theirs["id"]);
    app.train_line(2.0).await;
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
    app.delete("/v1/models/line?all=true").await.text(204);

    app.key = Some(text(&keys[1]["key"]));
    assert_eq!(app.line_at_ten("line").await, (1, 31.0));
    assert_eq!(each(&app.get("/v1/models").await.json(200), "name"), json!(["line"]));
    assert_eq!(app.job(&job).await["status"], "running");
}
