//! One client's requests do not hold up another's.

use std::time::Duration;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    app::TestApp,
    samples::{buyers, line},
};

/// Sends `body` as the first part of `length` bytes, once the server asks for it.
async fn begin(app: &TestApp, path: &str, length: usize, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&app.address).await.unwrap();
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\nExpect: 100-continue\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
    stream.write_all(body.as_bytes()).await.unwrap();
    stream
}

#[tokio::test]
async fn unfinished_bodies_hold_up_neither_uploads_nor_other_large_bodies() {
    let app = TestApp::with(&["--max-uploads", "1"]).await;
    app.train_line(2.0).await;
    let file = "x,y,note\n".to_owned() + &format!("1,3,{}\n", "a".repeat(1000)).repeat(5000);
    let mut unfinished = Vec::new();
    for path in [
        "/v1/models/line/predict",
        "/v1/models/line/evaluate",
        "/v1/models/line:predict",
        "/v2/models/line/infer",
        "/mlflow/line/invocations",
        "/v1/models/import",
    ] {
        unfinished.push(begin(&app, path, 50_000_000, &file).await);
    }
    app.upload("other", line(5, 2.0)).await;
    let answer = app.post("/v1/models/line/predict", file).await.json(200);
    assert_eq!(answer["predictions"].as_array().unwrap().len(), 5000);
}

#[tokio::test]
async fn long_explanations_let_other_predictions_pass_and_end_with_their_clients() {
    let mut app = TestApp::start().await;
    app.train_line(2.0).await;
    app.upload("buyers", buyers()).await;
    let params = json!({"trees": 1000});
    let request = json!({"dataset": "buyers", "target": "buys", "model": "forest", "algorithm": "forest",
        "params": params, "validation": {"method": "none"}});
    app.train(request).await;
    // Minutes of work each.
    let rows = "age,area\n".to_owned() + &"31,city\n".repeat(500_000);
    let mut clients = Vec::new();
    for _ in 0..2 * fitd::compute::cores() + 4 {
        clients
            .push(begin(&app, "/v1/models/forest/predict?explain=true", rows.len(), &rows).await);
    }
    for model in ["line", "forest"] {
        tokio::time::sleep(Duration::from_millis(700)).await;
        let path = format!("/v1/models/{model}/predict");
        app.post(&path, "x,age,area\n1,30,city\n2,40,farm\n").await.json(200);
    }
    drop(clients);
    app.post("/v1/models/forest/predict?explain=true", "age,area\n30,city\n").await.json(200);
    assert!(app.stop() && !app.log().contains("work still under way"));
}
