//! Notes and tags, and the filters of lists.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{TestApp, each, send},
    samples::{fit_line, with},
};

#[tokio::test]
async fn lists_are_filtered_by_tag_task_and_words() {
    let app = TestApp::start().await;
    app.train_buyers().await;
    app.train_line(2.0).await;
    let written =
        json!({"notes": "Für die Ärzte: 100% of_rows", "tags": ["spring", " team:b ", "spring"]});
    app.train(with(fit_line("line"), written)).await;
    let found = async |path: &str, field: &str| each(&app.get(path).await.json(200), field);
    for (query, names) in [
        ("", json!(["line", "buys"])),
        ("tag=&q=", json!(["line", "buys"])),
        ("tag=spring&tag=team:b", json!(["line"])),
        ("tag=spring,autumn", json!([])),
        ("tag=spr", json!([])),
        ("task=classification", json!(["buys"])),
        ("task=classification&tag=spring", json!([])),
        ("q=ÄRZTE+line", json!(["line"])),
        ("q=BUY", json!(["buys"])),
        ("q=%25", json!(["line"])),
        ("q=b_ys", json!([])),
    ] {
        assert_eq!(found(&format!("/v1/models?{query}"), "name").await, names, "{query}");
    }
    assert_eq!(
        found("/v1/models/line/versions?tag=spring", "tags").await,
        json!([["spring", "team:b"]])
    );
    assert_eq!(found("/v1/jobs?q=ärzte", "model").await, json!([{"name": "line", "version": 2}]));
    let first = app.get("/v1/jobs?task=regression&limit=1").await.json(200);
    let rest =
        format!("/v1/jobs?task=regression&cursor={}", first["next_cursor"].as_str().unwrap());
    assert_eq!(found(&rest, "model").await, json!([{"name": "line", "version": 1}]));
    app.get("/v1/jobs?task=regresion").await.problem(422, "invalid_field");

    let put = |body: Value| send(app.request(Method::PUT, "/v1/models/line@2/notes").json(&body));
    put(json!({"notes": "Approved."})).await.json(200);
    let version = app.get("/v1/models/line@2").await.json(200);
    assert_eq!((&version["notes"], &version["tags"]), (&json!("Approved."), &Value::Null));
    assert_eq!(found("/v1/models?tag=spring", "name").await, json!([]));
    for bad in [json!({"tags": ["a,b"]}), json!({"tags": [""]}), json!({"notes": "a\u{0}"})] {
        put(bad.clone()).await.problem(422, "invalid_field");
        app.post_json("/v1/jobs", with(fit_line("line"), bad)).await.problem(422, "invalid_field");
    }
}
