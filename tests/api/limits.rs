//! Limits and overload.

use bytesize::ByteSize;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    app::{TestApp, assert_mentions, eventually, send, text},
    samples::{buyers, endless, fit_line, gzip, is_descending, line},
};

/// Begins an upload of many megabytes, and sends only its first rows.
async fn unfinished_upload(app: &TestApp) -> TcpStream {
    let mut stream = TcpStream::connect(&app.address).await.unwrap();
    let head = "POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50000000\r\nExpect: 100-continue\r\n\r\n";
    stream.write_all(head.as_bytes()).await.unwrap();
    // The server asks for the body once it has made room for it.
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
    stream.write_all(line(100, 2.0).as_bytes()).await.unwrap();
    stream
}

async fn rest_of(mut stream: TcpStream) -> String {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test]
async fn refuses_too_many_bytes_however_they_come() {
    let app = TestApp::with(&["--max-upload", "100kB"]).await;
    app.train_line(2.0).await;
    let file = "x,y\n".to_owned() + &"1.5,2.5\n".repeat(1_000_000);
    for path in ["/v1/datasets", "/v1/models/line/predict", "/v1/models/line/evaluate"] {
        let post = || app.request(Method::POST, path);
        let chunks = futures_util::stream::iter([Ok::<_, std::io::Error>(file.clone())]);
        for request in [
            post().body(file.clone()),
            post().body(reqwest::Body::wrap_stream(chunks)),
            post().body(gzip(file.as_bytes())),
            post().header("content-encoding", "gzip").body(gzip(file.as_bytes())),
        ] {
            send(request).await.problem(413, "too_large");
        }
    }
    app.post("/v1/jobs", " ".repeat(9 << 20)).await.problem(413, "too_large");
    app.post("/v1/jobs", "[".repeat(100_000)).await.problem(400, "malformed_request");
}

#[tokio::test]
async fn a_full_queue_says_when_to_return() {
    let app = TestApp::with(&["--workers", "0", "--max-queued", "1"]).await;
    app.upload("line", line(20, 2.0)).await;
    let first = app.submit(fit_line("line")).await;
    let refused = app.post_json("/v1/jobs", fit_line("line")).await;
    refused.problem(429, "overloaded");
    assert_eq!(refused.header("retry-after"), "2");
    app.cancel(&first).await.json(200);
    app.submit(fit_line("line")).await;
}

#[tokio::test]
async fn refuses_a_job_that_cannot_fit_in_memory() {
    let app = TestApp::with(&["--memory-limit", "1KiB"]).await;
    app.upload("line", line(2000, 2.0)).await;
    let problem = app.post_json("/v1/jobs", fit_line("line")).await.problem(422, "memory_limit");
    assert_mentions(&problem["detail"], "allows 1.0 KiB");

    // A server without workers leaves the verdict to the worker.
    let front = TestApp::at(&app.home, &["--workers", "0", "--memory-limit", "1KiB"]);
    let job = front.post_json("/v1/jobs?wait=100", fit_line("line")).await.json(202);
    assert_eq!(job["error"]["code"], "memory_limit");
}

/// Starts the server, which allows too little, anew with `share` of what it says that a job needs.
async fn with_room_for(app: TestApp, request: Value, share: f64) -> TestApp {
    let refusal = text(&app.post_json("/v1/jobs", request).await.json(422)["detail"]);
    let figure = refusal.split_once("about ").unwrap().1.split_once(',').unwrap().0;
    let limit = figure.parse::<ByteSize>().unwrap().0 as f64 * share;
    app.restart(&["--memory-limit", &format!("{limit:.0}")])
}

#[tokio::test]
async fn a_job_that_barely_fits_gives_the_same_model() {
    let app = TestApp::with(&["--memory-limit", "1KiB"]).await;
    let rows = buyers().split_once('\n').unwrap().1.repeat(500);
    app.upload("buyers", buyers() + &rows).await;
    let request =
        json!({"dataset": "buyers", "target": "buys", "algorithm": "logistic", "model": "buys"});
    let app = with_room_for(app, request.clone(), 1.01).await;
    app.train(request.clone()).await;
    let app = app.restart(&[]);
    app.train(request).await;
    let coefficients = async |path| app.get(path).await.json(200)["coefficients"].take();
    assert_eq!(coefficients("/v1/models/buys@1").await, coefficients("/v1/models/buys@2").await);
}

#[tokio::test]
async fn a_job_waits_its_turn_for_memory() {
    let app = TestApp::with(&["--memory-limit", "1KiB"]).await;
    app.upload("line", line(20, 2.0)).await;
    let app = with_room_for(app, endless("line"), 1.5).await;
    let first = app.submit(endless("line")).await;
    app.job_when(&first, is_descending).await;
    let second = app.submit(endless("line")).await;
    app.job_when(&second, |job| job["progress"]["stage"] == "waiting for memory").await;
    app.cancel(&first).await.json(200);
    app.job_when(&second, is_descending).await;
}

#[tokio::test]
async fn serves_more_models_than_its_cache_holds() {
    let app = TestApp::with(&["--model-cache", "1kB"]).await;
    app.train_line(2.0).await;
    app.train_line(3.0).await;
    for _ in 0..2 {
        assert_eq!(app.line_at_ten("line@1").await, (1, 21.0));
        assert_eq!(app.line_at_ten("line@2").await, (2, 31.0));
    }
    // Only a model that has left memory is read again, and found damaged.
    app.home.sql("UPDATE versions SET fitted = report").await;
    let status = async |model| app.predict(model, json!({"x": 1})).await.status;
    assert!([status("line@1").await, status("line@2").await].contains(&500));
}

#[tokio::test]
async fn an_upload_that_is_cut_off_frees_its_place_and_leaves_nothing() {
    let app = TestApp::with(&["--max-uploads", "1"]).await;
    let upload = unfinished_upload(&app).await;
    app.post("/v1/datasets", line(5, 2.0)).await.problem(429, "overloaded");
    drop(upload);
    app.upload("line", line(5, 2.0)).await;
    assert_eq!(app.get("/v1/datasets").await.json(200)["items"].as_array().unwrap().len(), 1);
    let folders_in = |path: std::path::PathBuf| {
        path.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    };
    eventually(async || {
        (folders_in(app.home.data_dir().join("run")).flat_map(folders_in).count() == 0)
            .then_some(())
    })
    .await;
}

#[tokio::test]
async fn gives_up_on_clients_that_stall() {
    let app = TestApp::with(&["--client-timeout", "1"]).await;
    let mut half_a_head = TcpStream::connect(&app.address).await.unwrap();
    half_a_head.write_all(b"GET /healthz HTTP/1.1\r\nHo").await.unwrap();
    let reply = rest_of(unfinished_upload(&app).await).await;
    assert!(reply.starts_with("HTTP/1.1 408"), "{reply}");
    assert_eq!(rest_of(half_a_head).await, "");
}

#[tokio::test]
async fn a_refusal_that_leaves_a_body_unread_says_that_the_connection_ends() {
    let app = TestApp::start().await;
    let refusal = app.post("/v1/models/absent/predict", line(50_000, 2.0)).await;
    refusal.problem(404, "not_found");
    assert_eq!(refusal.header("connection"), "close");
}
