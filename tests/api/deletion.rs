//! What has been deleted or revoked is gone: from the files, from memory and from running requests.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{Home, TestApp, assert_mentions, eventually, text},
    samples::{endless, fit_line, is_descending, line, with},
};

/// A model of about ten megabytes.
fn large_model(name: &str) -> Value {
    let params = json!({"hidden": [1000, 1000], "epochs": 1});
    let network =
        json!({"algorithm": "neural_network", "params": params, "validation": {"method": "none"}});
    with(with(fit_line("line"), network), json!({"model": name}))
}

#[tokio::test]
async fn deleted_values_leave_the_files_and_never_reach_the_log() {
    let app = TestApp::at(&Home::local(), &["--log", "fitd=debug"]);
    let row = |row: usize| format!("{row}.5,{},confidential{}\n", row * 2, row % 3);
    app.upload("line", "x,y,ward\n".to_owned() + &(0..30).map(row).collect::<String>()).await;
    app.train(large_model("large")).await;
    app.train(fit_line("line")).await;
    app.predict("line", json!({"x": "confidential", "ward": "a"}))
        .await
        .problem(422, "invalid_value");
    let misread = with(fit_line("line"), json!({"types": {"ward": "number"}, "model": "misread"}));
    let failed = app.post_json("/v1/jobs?wait=100", misread).await.json(202);
    assert_mentions(&failed["error"]["detail"], "confidential");
    let bytes = || app.home.files().iter().map(Vec::len).sum::<usize>();
    assert!(bytes() > 4 << 20);

    for path in ["models/large?all=true", "models/line?all=true", "datasets/line"] {
        app.delete(&format!("/v1/{path}")).await.text(204);
    }
    eventually(async || (bytes() < 1 << 20 && !app.home.holds("confidential")).then_some(())).await;
    assert_eq!(app.job(&text(&failed["id"])).await["error"]["code"], failed["error"]["code"]);
    assert!(!app.log().contains("confidential"), "{}", app.log());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn deleted_models_leave_memory() {
    let app = TestApp::start().await;
    app.upload("line", line(5, 2.0)).await;
    app.train(large_model("large")).await;
    let file = app.get("/v1/models/large/export").await.text(200);
    for _ in 2..=6 {
        app.post("/v1/models/import", file.clone()).await.json(201);
    }
    let app = app.restart(&[]);
    let empty = app.heap_bytes();
    for version in 1..=6 {
        app.line_at_ten(&format!("large@{version}")).await;
    }
    let held = app.heap_bytes() - empty;
    // Each has a million weights.
    assert!(held > 6 * 4_000_000);
    app.delete("/v1/models/large?all=true").await.text(204);
    eventually(async || (app.heap_bytes() < empty + held / 2).then_some(())).await;
}

#[tokio::test]
async fn no_earlier_job_brings_a_deleted_model_back() {
    let app = TestApp::with(&["--workers", "1"]).await;
    app.train_line(2.0).await;
    let running = app.submit(with(endless("line"), json!({"model": "line"}))).await;
    app.job_when(&running, is_descending).await;
    let queued = app.submit(fit_line("line")).await;
    let other = app.submit(with(fit_line("line"), json!({"model": "other"}))).await;
    app.delete("/v1/models/line?all=true").await.text(204);
    for job in [running, queued] {
        let job = app.job(&job).await;
        assert_eq!(job["status"], "cancelled");
        assert_mentions(&job["error"]["detail"], "model was deleted");
    }
    app.job_when(&other, |job| job["status"] == "succeeded").await;
    app.get("/v1/models/line@latest").await.problem(404, "not_found");
    assert_eq!(app.train(fit_line("line")).await["model"]["version"], 2);
}

/// Makes a key, which the app then sends, and gives the path that revokes it.
async fn switch_to_new_admin(app: &mut TestApp) -> String {
    let key = app.post_json("/v1/keys", json!({"name": "a", "scope": "admin"})).await.json(201);
    app.key = Some(text(&key["key"]));
    format!("/v1/keys/{}", text(&key["id"]))
}

#[tokio::test]
async fn a_revoked_key_hears_no_more_of_a_job() {
    let mut app = TestApp::with(&["--workers", "0"]).await;
    let revoked = switch_to_new_admin(&mut app).await;
    app.upload("line", line(20, 2.0)).await;
    let job = app.submit(fit_line("line")).await;
    let waiting =
        tokio::spawn(app.request(Method::GET, &format!("/v1/jobs/{job}?wait=100")).send());
    let events = app.request(Method::GET, &format!("/v1/jobs/{job}/events")).send().await.unwrap();
    switch_to_new_admin(&mut app).await;
    app.delete(&revoked).await.text(204);
    app.cancel(&job).await.json(200);
    let heard = events.text().await.unwrap();
    assert!(heard.contains("queued") && !heard.contains("cancelled"), "{heard}");
    assert_eq!(waiting.await.unwrap().unwrap().status(), 401);
}

#[tokio::test]
async fn the_last_admin_key_is_revoked_only_by_force() {
    let mut app = TestApp::start().await;
    let (first, last) = (switch_to_new_admin(&mut app).await, switch_to_new_admin(&mut app).await);
    app.post_json("/v1/keys", json!({"name": "t", "scope": "train"})).await.json(201);
    app.delete(&first).await.text(204);
    assert_mentions(&app.delete(&last).await.problem(409, "conflict")["detail"], "force=true");
    app.delete(&format!("{last}?force=true")).await.text(204);
    app.get("/v1/keys").await.problem(401, "unauthorized");
}
