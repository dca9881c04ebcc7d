//! What clients and proxies may expect of HTTP itself: encodings, negotiation and headers.

use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use reqwest::Method;
use serde_json::json;

use crate::{
    app::{FITD, TestApp, send, text},
    samples::{fit_line, gzip, line},
};

/// As `cat a.gz b.gz`, bgzip and pigz write it: here a member for every few bytes, and an empty one.
fn members(body: &str) -> Vec<u8> {
    body.as_bytes().chunks(9).chain([&[][..]]).flat_map(gzip).collect()
}

#[tokio::test]
async fn every_route_reads_all_members_of_a_gzip_body() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    let packed = async |path: &str, body: &str| {
        let request = app.request(Method::POST, path).header("content-encoding", "gzip");
        send(request.body(members(body))).await
    };
    let file = line(30, 2.0);
    assert_eq!(packed("/v1/datasets", &file).await.json(201)["rows"], 30);
    packed("/v1/jobs", &fit_line("line").to_string()).await.json(202);
    packed("/v1/models/import", &app.get("/v1/models/line/export").await.text(200)).await.json(201);
    let tensor =
        json!({"inputs": [{"name": "x", "shape": [2], "datatype": "FP64", "data": [1, 2]}]});
    for (path, body) in [
        ("/v1/models/line/predict", file.clone()),
        ("/v1/models/line/predict", "{\"x\":10}\n{\"x\":20}\n".to_owned()),
        ("/v1/models/line/evaluate", file.clone()),
        ("/mlflow/line/invocations", file),
        ("/v2/models/line/infer", tensor.to_string()),
        ("/v1/models/line:predict", json!({"instances": [[1], [2]]}).to_string()),
    ] {
        assert_eq!(packed(path, &body).await.json(200), app.post(path, body).await.json(200));
    }
}

#[tokio::test]
async fn an_encoding_is_known_by_any_of_its_names_and_read_to_its_end() {
    let app = TestApp::start().await;
    let upload = async |encoding: &str, body: Vec<u8>| {
        let request = app.request(Method::POST, "/v1/datasets");
        send(request.header("content-encoding", encoding).body(body)).await
    };
    let file = line(30, 2.0);
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflated.write_all(file.as_bytes()).unwrap();
    let (gzipped, deflated) = (members(&file), deflated.finish().unwrap());
    for (encoding, body) in [
        ("GZIP", &gzipped),
        ("x-gzip", &gzipped),
        ("identity, gzip", &gzipped),
        ("Deflate", &deflated),
    ] {
        assert_eq!(upload(encoding, body.clone()).await.json(201)["rows"], 30, "{encoding}");
        for damaged in [[&body[..], b"1,2\n"].concat(), body[..body.len() - 3].to_vec()] {
            upload(encoding, damaged).await.problem(400, "malformed_request");
        }
    }
    assert_eq!(upload("IDENTITY", file.into()).await.json(201)["rows"], 30);
    upload("gzip, br", gzipped).await.problem(415, "unsupported_format");
}

#[tokio::test]
async fn accept_may_have_wildcards_and_exceptions() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    for (accept, expected) in [
        ("text/*", "text/csv"),
        ("application/json;q=0, */*", "text/csv"),
        ("text/csv;q=0.5, */*", "application/json"),
        ("audio/*, text/csv;q=0.2", "text/csv"),
        ("text/html", "application/json"),
    ] {
        let request = app.request(Method::POST, "/v1/models/line/predict").header("accept", accept);
        let reply = send(request.body("x\n1\n")).await;
        assert!(reply.header("content-type").starts_with(expected), "{accept}");
    }
}

#[tokio::test]
async fn works_behind_a_proxy_with_a_path_prefix() {
    let app = TestApp::start().await;
    for (prefix, expected) in [("/ml/", "/ml"), ("/a, /b", "/a/b"), ("/", ""), ("https://x", "")] {
        let request = app.request(Method::POST, "/v1/datasets?name=line");
        let reply = send(request.header("x-forwarded-prefix", prefix).body(line(20, 2.0))).await;
        let id = text(&reply.json(201)["id"]);
        assert_eq!(reply.header("location"), format!("{expected}/v1/datasets/{id}"));
    }
    let job = app.submit(fit_line("line")).await;
    assert_eq!(app.get(&format!("/v1/jobs/{job}/events")).await.header("x-accel-buffering"), "no");

    // The viewer needs no header, since each address on its way to a route is relative.
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let redirect = send(client.build().unwrap().get(format!("http://{}/docs", app.address))).await;
    assert_eq!(redirect.header("location"), "docs/");
    assert!(
        app.get("/docs/swagger-initializer.js").await.text(200).contains("\"../openapi.yaml\"")
    );
    assert!(app.get("/openapi.yaml").await.text(200).contains("servers:\n- url: .\n"));
}

#[tokio::test]
async fn a_small_prediction_has_the_headers_and_the_checks_of_any_other() {
    let mut app = TestApp::with(&["--admin-key", "secret"]).await;
    app.key = Some("secret".to_owned());
    app.train_line(2.0).await;
    for (key, status) in [("secret", 200), ("wrong", 401)] {
        app.key = Some(key.to_owned());
        let mut seen = Vec::new();
        for query in ["", "?explain=false"] {
            let reply = app.post(&format!("/v1/models/line/predict{query}"), "{\"x\":1}").await;
            let mut names: Vec<String> = reply.headers.keys().map(ToString::to_string).collect();
            names.sort();
            seen.push((reply.text(status), names));
        }
        assert_eq!(seen[0], seen[1]);
        let series = format!("route=\"/v1/models/{{ref}}/predict\",status=\"{status}\"}} 2");
        assert!(app.get("/metrics").await.text(200).contains(&series));
    }
}

#[tokio::test]
async fn the_health_command_asks_the_server_that_fitd_listen_names() {
    let app = TestApp::start().await;
    let listen = app.address.replace("127.0.0.1", "0.0.0.0");
    let health = app.home.command(FITD).arg("health").env("FITD_LISTEN", listen).output().unwrap();
    assert!(health.status.success(), "{health:?}");
}
