//! Storage that goes away, and comes back.

use std::time::Duration;

use serde_json::json;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    time::sleep,
};
use url::Url;

use crate::{
    app::{FITD, Home, TestApp, backend, eventually, text},
    samples::{endless, fit_line, is_descending, line},
};

/// The way to a back end for one server alone, which can be cut while other tests go on.
struct Relay {
    url: String,
    is_up: watch::Sender<bool>,
}

impl Relay {
    async fn to(url: &str) -> Self {
        let mut url = Url::parse(url).unwrap();
        let target = url.socket_addrs(|| Some(5432)).unwrap()[0];
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (is_up, state) = watch::channel(true);
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let mut state = state.clone();
                tokio::spawn(async move {
                    let carry = async {
                        let mut far = TcpStream::connect(target).await?;
                        near.set_nodelay(true).and(far.set_nodelay(true))?;
                        copy_bidirectional(&mut near, &mut far).await
                    };
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|is_up| !is_up) => {}
                        _ = carry => {}
                    }
                });
            }
        });
        Self { url: url.as_str().trim_end_matches('/').to_owned(), is_up }
    }
}

/// The relay runs on the test's own thread, which starting a server would block.
async fn start(home: &std::sync::Arc<Home>, variable: &'static str, relay: &Relay) -> TestApp {
    let (home, url) = (home.clone(), relay.url.clone());
    let start = move || {
        TestApp::spawn(&home, home.command(FITD).args(["serve", "--lease", "2"]).env(variable, url))
    };
    tokio::task::spawn_blocking(start).await.unwrap()
}

async fn becomes_ready(app: &TestApp) {
    eventually(async || (app.get("/readyz").await.status == 200).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn predicts_and_keeps_training_while_the_database_is_away() {
    let home = Home::new().await;
    let relay = Relay::to(home.database_url.as_ref().expect("use checks/backends.sh")).await;
    let mut app = start(&home, "FITD_DATABASE_URL", &relay).await;
    app.train_line(2.0).await;
    app.line_at_ten("line").await;
    let job = app.submit(endless("line")).await;
    let attempts = app.job_when(&job, is_descending).await["attempts"].clone();
    let key = app.post_json("/v1/keys", json!({"name": "a", "scope": "admin"})).await.json(201);

    relay.is_up.send_replace(false);
    app.predict("line", json!({"x": 1})).await.problem(401, "unauthorized");
    app.key = Some(text(&key["key"]));
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
    app.get("/healthz").await.json(200);
    let (ready, listed, uploaded, submitted, ()) = tokio::join!(
        app.get("/readyz"),
        app.get("/v1/models"),
        app.post("/v1/datasets", line(5, 2.0)),
        app.post_json("/v1/jobs", fit_line("line")),
        // Long enough for the job's lease to run out.
        sleep(Duration::from_secs(3)),
    );
    for reply in [ready, listed, uploaded, submitted] {
        reply.problem(503, "unavailable");
        assert_ne!(reply.header("retry-after"), "");
    }
    assert!(app.get("/metrics").await.text(200).contains("fitd_database_up 0"));

    relay.is_up.send_replace(true);
    becomes_ready(&app).await;
    eventually(async || app.log().contains("reclaiming jobs works again").then_some(())).await;
    assert_eq!(app.train(fit_line("line")).await["model"]["version"], 2);
    let job = app.job(&job).await;
    assert_eq!((&job["status"], &job["attempts"]), (&json!("running"), &attempts));
}

#[tokio::test]
#[ignore = "needs S3"]
async fn says_that_it_is_not_ready_while_s3_is_away() {
    let home = Home::new().await;
    // Only there is AWS_ENDPOINT sure to be a server of the tests' own.
    backend("FITD_TEST_BLOB_URL");
    let relay = Relay::to(&backend("AWS_ENDPOINT")).await;
    let app = start(&home, "AWS_ENDPOINT", &relay).await;
    app.train_line(2.0).await;

    relay.is_up.send_replace(false);
    let (ready, uploaded) =
        tokio::join!(app.get("/readyz"), app.post("/v1/datasets?name=line", line(5, 3.0)));
    ready.problem(503, "unavailable");
    uploaded.problem(503, "unavailable");
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
    assert_eq!(app.get("/v1/datasets/line").await.json(200)["rows"], 20);

    relay.is_up.send_replace(true);
    becomes_ready(&app).await;
    app.train_line(3.0).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_job_goes_on_after_its_machine_has_slept() {
    let app = TestApp::with(&["--lease", "2"]).await;
    app.upload("line", line(20, 2.0)).await;
    let job = app.submit(endless("line")).await;
    let attempts = app.job_when(&job, is_descending).await["attempts"].clone();
    app.signal("STOP");
    sleep(Duration::from_millis(2500)).await;
    app.signal("CONT");
    app.train(fit_line("line")).await;
    let job = app.job(&job).await;
    assert_eq!((&job["status"], &job["attempts"]), (&json!("running"), &attempts));
}
