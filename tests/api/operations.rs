use std::{fs, io::Read};

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{TestApp, send},
    samples::line,
};

#[tokio::test]
async fn the_openapi_file_is_current() {
    let served = TestApp::start().await.get("/openapi.yaml").await.text(200);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(path, &served).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == served,
        "run `UPDATE_OPENAPI=1 cargo test --release --test api openapi`"
    );
    for reference in served.split("#/components/").skip(1) {
        let name = reference.split(['/', '\'']).nth(1).unwrap();
        assert!(
            served.contains(&format!("\n    {name}:\n")),
            "{name} is referred to, but not defined"
        );
    }
}

#[tokio::test]
async fn answers_probes_and_unknown_routes() {
    let app = TestApp::with(&["--admin-key", "secret"]).await;
    for path in ["/healthz", "/readyz"] {
        assert_eq!(app.get(path).await.json(200)["status"], "ok");
    }
    assert!(app.get("/docs").await.text(200).contains("swagger"));
    assert!(app.get("/docs/swagger-initializer.js").await.text(200).contains("/openapi.yaml"));
    app.get("/v1/nothing").await.problem(404, "not_found");
    let reply = app.get("/v1/models/line/predict").await;
    reply.problem(405, "method_not_allowed");
    assert_eq!(reply.header("allow"), "POST");
}

#[tokio::test]
async fn counts_requests_by_route_and_never_by_name() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    app.line_at_ten("line").await;
    app.post_json("/v1/models/line/predict?explain=true", json!({"x": 1})).await.json(200);
    app.predict("private-name", json!({})).await.json(404);
    app.get("/private-name").await.json(404);
    let metrics = app.get("/metrics").await.text(200);
    for series in [
        r#"fitd_http_requests_total{method="POST",route="/v1/models/{ref}/predict",status="200"} 2"#,
        r#"fitd_http_requests_total{method="POST",route="/v1/models/{ref}/predict",status="404"} 1"#,
        r#"fitd_http_request_duration_seconds_count{method="POST",route="/v1/jobs"} 1"#,
        r#"fitd_queue_depth{status="queued"} 0"#,
        r#"fitd_job_duration_seconds_count{outcome="succeeded"} 1"#,
    ] {
        assert!(metrics.contains(series), "{series} is not in\n{metrics}");
    }
    assert!(!metrics.contains("private-name"));
    let from_a_page = app.request(Method::GET, "/metrics").header("host", "other.example");
    send(from_a_page).await.problem(403, "forbidden");
}

#[tokio::test]
async fn logs_json_with_each_requests_id() {
    let app = TestApp::with(&["--log-format", "json"]).await;
    let reply = send(
        app.request(Method::POST, "/v1/datasets")
            .header("x-request-id", "trace-7")
            .body(line(3, 1.0)),
    )
    .await;
    assert_eq!(reply.header("x-request-id"), "trace-7");
    let lines: Vec<Value> =
        app.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["request_id"] == "trace-7" && line["status"] == 201),
        "{lines:?}"
    );
    let (first, second) = (app.get("/healthz").await, app.predict("none", json!({})).await);
    assert!(
        first.header("x-request-id").len() == 16
            && first.header("x-request-id") != second.header("x-request-id")
    );
}

#[tokio::test]
async fn compresses_an_answer_on_request() {
    let app = TestApp::start().await;
    app.upload("line", line(100, 2.0)).await;
    let reply =
        send(app.request(Method::GET, "/v1/datasets/line/rows").header("accept-encoding", "gzip"))
            .await;
    let mut rows = String::new();
    flate2::read::GzDecoder::new(&reply.bytes[..]).read_to_string(&mut rows).unwrap();
    assert_eq!(rows, app.get("/v1/datasets/line/rows").await.text(200));
}
