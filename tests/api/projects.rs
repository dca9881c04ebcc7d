//! Projects, their keys, their turns at the workers, and the log of changes. `isolation.rs` shows
//! that nothing crosses between them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{Home, Reply, TestApp, assert_mentions, each, eventually, send, text},
    samples::{endless, fit_line, is_descending, line, with},
};

const OPERATOR: &str = "secret";

/// A server with the project `hr`, and an admin key of that project.
async fn with_hr(options: &[&str]) -> (TestApp, Value) {
    let mut app = TestApp::with(&[&["--admin-key", OPERATOR], options].concat()).await;
    app.key = Some(OPERATOR.to_owned());
    app.post_json("/v1/projects", json!({"name": "hr"})).await.json(201);
    let key = json!({"name": "head of hr", "scope": "admin", "project": "hr"});
    let key = app.post_json("/v1/keys", key).await.json(201);
    (app, key)
}

async fn in_project(app: &TestApp, project: &str, method: Method, path: &str, body: &str) -> Reply {
    send(app.request(method, path).header("fitd-project", project).body(body.to_owned())).await
}

#[tokio::test]
async fn an_open_server_chooses_a_project_by_a_header() {
    let home = Home::new().await;
    let (app, other) = (TestApp::at(&home, &[]), TestApp::at(&home, &[]));
    app.post_json("/v1/projects", json!({"name": "人事"})).await.json(201);
    let encoded = "%E4%BA%BA%E4%BA%8B";
    in_project(&other, encoded, Method::POST, "/v1/datasets?name=staff", &line(5, 2.0))
        .await
        .json(201);
    assert_eq!(app.get("/v1/datasets").await.json(200)["items"], json!([]));
    let listed = in_project(&app, encoded, Method::GET, "/v1/datasets", "").await.json(200);
    assert_eq!(each(&listed, "name"), json!(["staff"]));
    assert_eq!(each(&app.get("/v1/projects").await.json(200), "name"), json!(["人事", "default"]));
    in_project(&app, "typo", Method::GET, "/v1/datasets", "").await.problem(404, "not_found");
    for (name, status) in [("人事", 409), ("default", 409), ("a/b", 422), ("*", 422)] {
        app.post_json("/v1/projects", json!({"name": name})).await.json(status);
    }
    app.delete("/v1/projects/default").await.problem(409, "conflict");
}

#[tokio::test]
async fn a_projects_admin_ends_at_the_project() {
    let (mut app, hr) = with_hr(&[]).await;
    let make = async |app: &TestApp, more: Value| {
        app.post_json("/v1/keys", with(json!({"name": "k", "scope": "admin"}), more)).await
    };
    let free = make(&app, json!({})).await.json(201);
    assert_eq!(free["project"], Value::Null);
    assert_eq!(make(&app, json!({"scope": "train"})).await.json(201)["project"], "default");
    let chosen =
        in_project(&app, "hr", Method::POST, "/v1/keys", r#"{"name":"k","scope":"admin"}"#);
    assert_eq!(chosen.await.json(201)["project"], "hr");
    assert_eq!(
        make(&app, json!({"project": "hq"})).await.problem(404, "not_found")["field"],
        "project"
    );

    app.key = Some(text(&hr["key"]));
    assert_eq!(make(&app, json!({"project": null})).await.json(201)["project"], "hr");
    make(&app, json!({"project": "default"})).await.problem(403, "forbidden");
    app.post_json("/v1/projects", json!({"name": "more"})).await.problem(403, "forbidden");
    app.delete("/v1/projects/hr").await.problem(403, "forbidden");
    app.delete(&format!("/v1/keys/{}", text(&free["id"]))).await.problem(404, "not_found");
    assert_eq!(each(&app.get("/v1/keys").await.json(200), "project"), json!(["hr", "hr", "hr"]));
    assert_eq!(each(&app.get("/v1/projects").await.json(200), "name"), json!(["hr"]));

    app.key = Some(text(&free["key"]));
    let all = each(&app.get("/v1/keys").await.json(200), "project");
    assert_eq!(all, json!(["hr", "hr", "default", null, "hr"]));
    app.delete(&format!("/v1/keys/{}", text(&hr["id"]))).await.text(204);
}

#[tokio::test]
async fn a_narrowed_key_calls_only_its_models_by_any_protocol() {
    let (mut app, _) = with_hr(&[]).await;
    app.train_line(2.0).await;
    app.train(with(fit_line("line"), json!({"model": "other"}))).await;
    let key = |scope, models| json!({"name": "app", "scope": scope, "models": models});
    for refused in [
        key("train", json!(["line"])),
        key("predict", json!([])),
        key("predict", json!(["line@1"])),
    ] {
        app.post_json("/v1/keys", refused).await.problem(422, "invalid_field");
    }
    let made = app.post_json("/v1/keys", key("predict", json!(["line"]))).await.json(201);
    app.key = Some(text(&made["key"]));
    assert_eq!(app.get("/v1/keys/current").await.json(200)["models"], json!(["line"]));
    assert_eq!(app.line_at_ten("line@1").await, (1, 21.0));
    let callable = crate::openapi::operations()
        .into_iter()
        .filter(|it| it.scope() == Some("predict") && it.path.contains("{ref}"));
    for operation in callable {
        for model in ["other", "absent"] {
            let path = operation.path.replace("{ref}", model).replace("{version}", "1");
            let reply = send(app.request(operation.method.clone(), &path).body("{}")).await;
            assert_eq!(reply.status, 403, "{path}");
        }
    }
}

#[tokio::test]
async fn only_an_empty_project_is_deleted_and_its_name_then_starts_afresh() {
    let (mut app, hr) = with_hr(&[]).await;
    let upload_once = async |app: &TestApp| {
        let request = app.request(Method::POST, "/v1/datasets?name=line");
        let request = request.header("fitd-project", "hr").header("idempotency-key", "k");
        send(request.body(line(20, 2.0))).await.json(201)["id"].clone()
    };
    let first = upload_once(&app).await;
    app.key = Some(text(&hr["key"]));
    app.train(fit_line("line")).await;
    app.key = Some(OPERATOR.to_owned());
    let refusal = app.delete("/v1/projects/hr").await.problem(409, "conflict");
    assert_mentions(&refusal["detail"], "datasets, models and keys");
    let key = format!("/v1/keys/{}", text(&hr["id"]));
    for path in ["/v1/datasets/line", "/v1/models/line?all=true", &key] {
        in_project(&app, "hr", Method::DELETE, path, "").await.text(204);
    }
    app.delete("/v1/projects/hr").await.text(204);
    app.delete("/v1/projects/hr").await.problem(404, "not_found");

    app.post_json("/v1/projects", json!({"name": "hr"})).await.json(201);
    for list in ["/v1/jobs", "/v1/changes"] {
        assert_eq!(
            in_project(&app, "hr", Method::GET, list, "").await.json(200)["items"],
            json!([])
        );
    }
    assert_ne!(upload_once(&app).await, first);
    let whole_log = each(&app.get("/v1/changes").await.json(200), "action");
    assert!(whole_log.as_array().unwrap().contains(&json!("model.deleted")));
}

#[tokio::test]
async fn logs_each_change_with_its_key() {
    let (mut app, hr) = with_hr(&[]).await;
    app.upload("elsewhere", line(5, 2.0)).await;
    app.key = Some(text(&hr["key"]));
    app.train_line(2.0).await;
    app.set_alias("line", "stable", 1).await.json(200);
    app.set_alias("line", "stable", 7).await.problem(404, "not_found");
    app.delete("/v1/models/line?all=true").await.text(204);
    let log = app.get("/v1/changes").await.json(200);
    let actions = [
        "model.deleted",
        "alias.moved",
        "alias.moved",
        "version.created",
        "job.created",
        "dataset.created",
        "key.created",
    ];
    assert_eq!(each(&log, "action"), json!(actions));
    let id = &hr["id"];
    assert_eq!(each(&log, "key_id"), json!([id, id, null, null, id, id, "FITD_ADMIN_KEY"]));
    assert_eq!(log["items"][1]["subject"], "line@stable to 1");
    assert!(app.log().lines().any(|line| line.contains("DELETE") && line.contains(&text(id))));
}

#[tokio::test]
async fn a_project_that_fills_the_workers_and_the_queue_holds_up_no_other() {
    let (mut app, hr) = with_hr(&["--workers", "1", "--max-queued", "2"]).await;
    app.upload("line", line(20, 2.0)).await;
    let running = app.submit(endless("line")).await;
    app.job_when(&running, is_descending).await;
    let waiting = [app.submit(endless("line")).await, app.submit(endless("line")).await];
    app.post_json("/v1/jobs", endless("line")).await.problem(429, "overloaded");

    app.key = Some(text(&hr["key"]));
    app.train_line(3.0).await;

    app.key = Some(OPERATOR.to_owned());
    let job = app.job(&running).await;
    assert_eq!((&job["status"], &job["attempts"]), (&json!("running"), &json!(1)));
    assert_eq!(app.job(&waiting[0]).await["status"], "queued");
}

#[tokio::test]
async fn projects_take_turns() {
    let (mut app, hr) = with_hr(&["--workers", "0"]).await;
    let keys = [OPERATOR.to_owned(), text(&hr["key"])];
    for key in &keys {
        app.key = Some(key.clone());
        app.upload("line", line(20, 2.0)).await;
        for _ in 0..3 {
            app.submit(fit_line("line")).await;
        }
    }
    let mut app = app.restart(&["--admin-key", OPERATOR, "--workers", "1"]);
    let mut starts = Vec::new();
    for key in &keys {
        app.key = Some(key.clone());
        let jobs = eventually(async || {
            let jobs = app.get("/v1/jobs").await.json(200);
            (each(&jobs, "status") == json!(["succeeded", "succeeded", "succeeded"]))
                .then_some(jobs)
        });
        starts.push(each(&jobs.await, "started_at"));
    }
    // In the order of arrival, the second project's first job would start after all of the first's.
    assert!(text(&starts[1][2]) < text(&starts[0][0]), "{starts:?}");
}
