//! Imports, only ever from a loopback server of the test's own.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{Router, body::Body, extract::Request, middleware, response::Redirect, routing::get};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::{net::TcpListener, time::sleep};

use crate::{
    app::{Reply, TestApp, assert_mentions},
    samples::line,
};

/// Returns its port, and the count of the requests that reached it.
async fn file_server() -> (u16, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, requests) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counter = requests.clone();
    let start = || stream::iter([Ok::<_, std::io::Error>(line(10, 2.0))]);
    let cut = async || {
        sleep(Duration::from_millis(50)).await;
        Err(std::io::ErrorKind::BrokenPipe.into())
    };
    let drops = || {
        stream::repeat(()).then(async |()| {
            sleep(Duration::from_millis(100)).await;
            Ok("1,2\n".to_owned())
        })
    };
    let files = Router::new()
        .route("/line.csv", get(async || line(10, 2.0)))
        .route("/moved", get(async || Redirect::to("/line.csv")))
        .route(
            "/by-address",
            get(async move || Redirect::to(&format!("http://127.0.0.1:{port}/line.csv"))),
        )
        .route("/loop", get(async || Redirect::to("/loop")))
        .route(
            "/endless",
            get(async move || {
                Body::from_stream(start().chain(stream::repeat_with(|| Ok("1,2\n".repeat(999)))))
            }),
        )
        .route("/silent", get(std::future::pending::<()>))
        .route("/to-a-file", get(async || Redirect::to("file:///line.csv")))
        .route("/dripping", get(async move || Body::from_stream(start().chain(drops()))))
        .route("/cut", get(async move || Body::from_stream(start().chain(stream::once(cut())))))
        .route("/stalled", get(async move || Body::from_stream(start().chain(stream::pending()))))
        .layer(middleware::map_request(move |request: Request| {
            counter.fetch_add(1, Ordering::SeqCst);
            async { request }
        }));
    tokio::spawn(async { axum::serve(listener, files).await });
    (port, requests)
}

async fn import(app: &TestApp, url: String) -> Reply {
    app.post_json("/v1/datasets/import", json!({"url": url})).await
}

#[tokio::test]
async fn refuses_this_machine_by_address_and_by_name() {
    let (app, (port, requests)) = (TestApp::start().await, file_server().await);
    for host in ["127.0.0.1", "localhost", "2130706433"] {
        let problem = import(&app, format!("http://{host}:{port}/line.csv"))
            .await
            .problem(422, "import_failed");
        assert_mentions(&problem["detail"], "--import-host");
    }
    assert_eq!(requests.load(Ordering::SeqCst), 0);
    import(&app, "line.csv".to_owned()).await.problem(422, "invalid_field");
}

#[tokio::test]
async fn fetches_from_an_allowed_host_within_limits() {
    let options = ["--import-host", "localhost", "--max-upload", "100kB", "--client-timeout", "1"];
    let (app, (port, _)) = (TestApp::with(&options).await, file_server().await);
    let from = |path: &str| import(&app, format!("http://localhost:{port}/{path}"));
    let dataset = from("line.csv").await.json(201);
    assert_eq!((&dataset["name"], &dataset["rows"]), (&json!("line"), &json!(10)));
    assert_eq!(from("moved").await.json(201)["rows"], 10);

    for (path, cause) in [("by-address", "--import-host"), ("loop", "redirects"), ("absent", "404")]
    {
        assert_mentions(&from(path).await.problem(422, "import_failed")["detail"], cause);
    }
    from("endless").await.problem(413, "too_large");
    assert_eq!(app.get("/v1/datasets").await.json(200)["items"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn gives_up_on_a_server_that_hangs_and_keeps_nothing() {
    let options = ["--import-host", "localhost", "--client-timeout", "1", "--import-timeout", "2"];
    let (app, (port, _)) = (TestApp::with(&options).await, file_server().await);
    let fails = async |(path, cause)| {
        let reply = import(&app, format!("http://localhost:{port}/{path}?token=hunter2")).await;
        assert_mentions(&reply.problem(422, "import_failed")["detail"], cause);
        assert!(!reply.text(422).contains("hunter2"));
    };
    let cases = [
        ("silent", "in time"),
        ("stalled", "in time"),
        ("dripping", "--import-timeout"),
        ("cut", "could not be fetched"),
        ("to-a-file", "URL"),
    ];
    futures_util::future::join_all(cases.map(fails)).await;
    assert_eq!(app.get("/v1/datasets").await.json(200)["items"], json!([]));
}

#[tokio::test]
async fn a_password_in_a_url_is_never_shown_and_an_import_does_not_store_it() {
    let (app, (port, _)) =
        (TestApp::with(&["--import-host", "localhost"]).await, file_server().await);
    let request = json!({"url": format!("http://ann:hunter2@localhost:{port}/line.csv")});
    let refusal = app.post_json("/v1/datasets/import?job=true", request.clone()).await;
    assert_eq!(refusal.problem(422, "invalid_field")["field"], "url");
    for name in ["access_token", "X-Amz-Signature", "sig"] {
        let signed = json!({"url": format!("http://localhost:{port}/line.csv?{name}=hunter2")});
        app.post_json("/v1/datasets/import?job=true", signed).await.problem(422, "invalid_field");
    }
    app.post_json("/v1/datasets/import", request.clone()).await.json(201);
    assert!(!app.home.holds("hunter2") && !app.log().contains("hunter2"));
    let webhook = app.post_json("/v1/webhooks", request).await.json(201);
    assert_eq!(webhook["url"], format!("http://localhost:{port}/line.csv"));
}
