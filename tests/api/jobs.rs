use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{TestApp, assert_mentions, assert_near, each, send, text},
    samples::{endless, fit_line, is_descending, line, with},
};

#[tokio::test]
async fn trains_a_model_that_predicts_after_a_restart() {
    let app = TestApp::start().await;
    let dataset = app.upload("line", line(20, 2.0)).await;
    let reply = app
        .post_json("/v1/jobs", json!({"dataset": "line", "target": "y", "algorithm": "linear"}))
        .await;
    let job = app.get(&format!("{}?wait=100", reply.header("location"))).await.json(200);
    assert_eq!((&job["id"], &job["status"]), (&reply.json(202)["id"], &json!("succeeded")));
    assert_eq!(job["model"], json!({"name": "line-y", "version": 1}));
    assert_eq!((&job["request"]["dataset"], &job["attempts"]), (&dataset["id"], &json!(1)));
    assert_eq!(job["progress"]["fraction"], 1.0);
    assert!(
        text(&job["created_at"]) <= text(&job["started_at"])
            && text(&job["started_at"]) <= text(&job["finished_at"])
    );

    app.delete("/v1/datasets/line").await.text(204);
    let app = app.restart(&[]);
    assert_eq!(app.line_at_ten("line-y").await, (1, 21.0));
    let model = app.get("/v1/models/line-y").await.json(200);
    assert_eq!((&model["job"], &model["dataset"]), (&job["id"], &dataset["id"]));
    assert_near(&model["coefficients"][1]["estimate"], 2.0);
    assert_eq!(app.get("/v1/jobs").await.json(200)["items"], json!([job]));
}

#[tokio::test]
async fn records_the_cost_from_the_starting_point() {
    let app = TestApp::start().await;
    app.upload("three", "x,y\n1,1\n2,2\n3,3\n").await;
    let params = json!({"solver": "gradient_descent", "initial": [0, 2], "learning_rate": 0.1, "tolerance": 0, "max_iterations": 5});
    let job =
        app.train(with(fit_line("three"), json!({"scaling": "none", "params": params}))).await;
    let history = app.get(&format!("/v1/jobs/{}/history", text(&job["id"]))).await.json(200);
    assert_eq!(history["points"].as_array().unwrap().len(), 6);
    // (1 + 4 + 9) / (2 × 3)
    assert_near(&history["points"][0]["cost"], 14.0 / 6.0);
}

#[tokio::test]
async fn refuses_a_bad_request_before_queueing_it() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    let refusal = async |more: Value| app.post_json("/v1/jobs", with(fit_line("line"), more)).await;
    for (more, field) in [
        (json!({"targt": "y"}), "targt"),
        (json!({"params": {"lambda": -1}}), "params.lambda"),
        (json!({"model": "a/b"}), "model"),
    ] {
        assert_eq!(refusal(more).await.problem(422, "invalid_field")["field"], field);
    }
    assert_eq!(refusal(json!({"target": "z"})).await.problem(422, "unknown_column")["column"], "z");
    assert_eq!(
        refusal(json!({"dataset": "lines"})).await.problem(404, "not_found")["field"],
        "dataset"
    );
    assert_mentions(
        &refusal(json!({"target": "x"})).await.problem(409, "conflict")["detail"],
        "regression of `y`",
    );
    for body in ["", "{", "[]"] {
        app.post("/v1/jobs", body).await.problem(400, "malformed_request");
    }
    app.post_json("/v1/jobs?wait=NaN", fit_line("line")).await.problem(422, "invalid_field");
    assert_eq!(each(&app.get("/v1/jobs").await.json(200), "status"), json!(["succeeded"]));
}

#[tokio::test]
async fn a_divergence_fails_only_its_job() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    let params = json!({"solver": "gradient_descent", "learning_rate": 100});
    let request = with(
        fit_line("line"),
        json!({"params": params, "promote": true, "validation": {"method": "none"}}),
    );
    let job = app.post_json("/v1/jobs?wait=100", request).await.json(202);
    assert_eq!((&job["status"], &job["error"]["code"]), (&json!("failed"), &json!("diverged")));
    assert_mentions(&job["error"]["detail"], "learning_rate");
    let history = app.get(&format!("/v1/jobs/{}/history", text(&job["id"]))).await.json(200);
    assert!(history["points"][1]["cost"].as_f64() > history["points"][0]["cost"].as_f64());

    assert_eq!(app.line_at_ten("line@latest").await, (1, 21.0));
    assert_eq!(app.train(fit_line("line")).await["model"]["version"], 2);
}

#[tokio::test]
async fn cancels_a_queued_job_and_a_running_one() {
    let app = TestApp::with(&["--workers", "1"]).await;
    app.upload("line", line(20, 2.0)).await;
    let (running, queued) = (app.submit(endless("line")).await, app.submit(fit_line("line")).await);
    app.job_when(&running, is_descending).await;
    let history = async || app.get(&format!("/v1/jobs/{running}/history")).await.json(200);
    assert_eq!(history().await["points"][0]["iteration"], 0);
    assert_eq!(
        app.get(&format!("/v1/jobs/{queued}?wait=0.05")).await.json(200)["status"],
        "queued"
    );

    for job in [&queued, &running, &running] {
        assert_eq!(app.cancel(job).await.json(200)["status"], "cancelled");
    }
    // The only worker is free again, and neither job made a version.
    let next = app.train(fit_line("line")).await;
    assert_eq!(each(&app.get("/v1/models").await.json(200), "latest_version"), json!([1]));
    assert_eq!(history().await["points"][0]["iteration"], 0);
    app.cancel(&text(&next["id"])).await.problem(409, "conflict");
}

#[tokio::test]
async fn streams_progress_and_then_the_end() {
    let app = TestApp::start().await;
    app.upload("line", line(20, 2.0)).await;
    let job = app.submit(endless("line")).await;
    let mut events =
        app.request(Method::GET, &format!("/v1/jobs/{job}/events")).send().await.unwrap();
    assert_eq!(events.headers()["content-type"], "text/event-stream");
    let mut seen = String::new();
    while seen.matches("event: progress").count() < 2 {
        seen += str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap();
    }
    app.cancel(&job).await.json(200);
    let rest = events.text().await.unwrap();
    let end: Value =
        serde_json::from_str(rest.split_once("event: end\ndata: ").unwrap().1).unwrap();
    assert_eq!(end["status"], "cancelled");
}

#[tokio::test]
async fn queues_a_repeated_request_once() {
    let app = TestApp::start().await;
    app.upload("line", line(20, 2.0)).await;
    let submit = |request| {
        send(
            app.request(Method::POST, "/v1/jobs?wait=100")
                .header("idempotency-key", "k")
                .json(&request),
        )
    };
    let (first, twin) = tokio::join!(submit(fit_line("line")), submit(fit_line("line")));
    assert_eq!(first.json(202), twin.json(202));
    submit(endless("line")).await.problem(409, "conflict");
    app.delete("/v1/datasets/line").await.text(204);
    assert_eq!(submit(fit_line("line")).await.json(202), first.json(202));
}

#[tokio::test]
async fn a_small_job_gets_past_large_ones() {
    let app = TestApp::with(&["--workers", "3", "--threads", "1"]).await;
    app.upload("large", line(130_000, 2.0)).await;
    let mut large = Vec::new();
    for _ in 0..3 {
        large.push(app.submit(endless("large")).await);
    }
    app.train_line(2.0).await;
    assert_eq!(app.job(&large[1]).await["status"], "running");
    assert_eq!(app.job(&large[2]).await["status"], "queued");
}

#[tokio::test]
async fn a_new_job_does_not_pass_one_that_waits() {
    let app = TestApp::with(&["--workers", "1"]).await;
    app.upload("line", line(20, 2.0)).await;
    let mut jobs = Vec::new();
    for _ in 0..20 {
        jobs.push(app.submit(fit_line("line")).await);
    }
    for (version, job) in (1..).zip(jobs) {
        let job = app.get(&format!("/v1/jobs/{job}?wait=100")).await.json(200);
        assert_eq!((&job["model"]["version"], &job["attempts"]), (&json!(version), &json!(1)));
    }
}

#[tokio::test]
async fn long_jobs_on_small_tables_do_not_hold_up_a_quick_one() {
    let search = json!({"search": {"lambda": [0, 1, 2]}, "validation": {"method": "kfold"}});
    for more in [search, json!({})] {
        let app = TestApp::with(&["--threads", "1"]).await;
        app.upload("small", line(200, 2.0)).await;
        let mut long = Vec::new();
        for _ in 0..5 {
            long.push(app.submit(with(endless("small"), more.clone())).await);
        }
        app.job_when(&long[3], |job| job["status"] == "running").await;
        app.train_line(2.0).await;

        // The first three were left alone, and the one that made way lost no attempt.
        for job in &long[..3] {
            assert_eq!(app.job(job).await["status"], "running");
            app.cancel(job).await.json(200);
        }
        app.job_when(&long[3], |job| job["status"] == "running" && job["attempts"] == 1).await;
    }
}

#[tokio::test]
async fn a_page_of_large_jobs_ends_early() {
    let app = TestApp::with(&["--workers", "0"]).await;
    app.upload("line", line(20, 2.0)).await;
    for _ in 0..3 {
        app.submit(fit_line("line")).await;
    }
    // JSON may end in any amount of white space.
    let request = format!("{}{}", fit_line("line"), " ".repeat(5 << 20));
    let bytes = if app.home.database_url.is_some() { "BYTEA" } else { "BLOB" };
    app.home.sql(&format!("UPDATE jobs SET request = CAST('{request}' AS {bytes})")).await;
    let first = app.get("/v1/jobs").await.json(200);
    let rest = app.get(&format!("/v1/jobs?cursor={}", text(&first["next_cursor"]))).await.json(200);
    assert_eq!(each(&first, "status"), json!(["queued", "queued"]));
    assert_eq!((each(&rest, "status"), &rest["next_cursor"]), (json!(["queued"]), &Value::Null));
}

#[tokio::test]
async fn lists_the_algorithms_with_defaults_that_jobs_take() {
    let app = TestApp::start().await;
    let list = app.get("/v1/algorithms").await.json(200);
    let all = list["items"].as_array().unwrap();
    assert_eq!((all.len(), &all[0]["name"]), (21, &json!("auto")));
    let network = all.iter().find(|one| one["name"] == "neural_network").unwrap();
    let [hidden, activation] = [0, 1].map(|at| &network["parameters"][at]);
    assert_eq!(
        (&hidden["default"], &hidden["schema"]["type"]),
        (&json!([128, 64]), &json!("array"))
    );
    assert_eq!(activation["schema"]["enum"], json!(["relu", "silu", "tanh", "sigmoid"]));
    // Tasks that run their own job also read their own parameters.
    let runs_own_job =
        |task: &Value| ["forecast", "anomaly", "recommend"].map(Value::from).contains(task);
    for algorithm in all[1..].iter().filter(|one| !runs_own_job(&one["tasks"][0])) {
        let parameters = algorithm["parameters"].as_array().unwrap().iter();
        let defaults =
            parameters.map(|one| (one["name"].as_str().unwrap(), one["default"].clone()));
        let name = serde_json::from_value(algorithm["name"].clone()).unwrap();
        fitd::model::Params::parse(name, defaults.collect()).unwrap();
    }
}
