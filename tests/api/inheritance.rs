//! A name keeps its settings from version to version.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{TestApp, assert_mentions, assert_near, send},
    samples::{buyers, with},
};

fn request() -> Value {
    json!({"dataset": "buyers", "target": "buys", "algorithm": "logistic", "model": "buys"})
}

async fn retrain(app: &TestApp, more: Value) -> Value {
    app.train(with(request(), more)).await;
    app.get("/v1/models/buys@latest").await.json(200)
}

fn warning<'a>(report: &'a Value, code: &str) -> &'a Value {
    let found = report["warnings"].as_array().unwrap().iter().find(|it| it["code"] == code);
    found.map_or(&Value::Null, |warning| &warning["message"])
}

#[tokio::test]
async fn takes_from_the_default_version_unless_told_otherwise() {
    let app = TestApp::start().await;
    app.upload("buyers", buyers()).await;
    let first = retrain(&app, json!({"positive": "no", "threshold": 0.17})).await;
    assert_eq!(first.get("inherited"), None);
    // An experiment that is not promoted passes nothing on.
    assert_eq!(retrain(&app, json!({"threshold": 0.9})).await["inherited"], json!(["positive"]));

    let job = app.train(with(request(), json!({"promote": true, "inherited": ["loss"]}))).await;
    assert_eq!(job["request"]["inherited"], json!(["positive", "threshold"]));
    let kept = app.get("/v1/models/buys").await.json(200);
    assert_eq!((&kept["positive"], &kept["threshold"]), (&json!("no"), &json!(0.17)));
    assert_eq!(kept["inherited"], json!(["positive", "threshold"]));
    assert_mentions(warning(&kept, "inherited"), "`threshold` 0.17");
    // A job's own request can be sent again.
    assert_eq!(app.train(job["request"].clone()).await["request"].get("inherited"), None);

    let cleared = retrain(&app, json!({"threshold": null})).await;
    assert_eq!((&cleared["positive"], &cleared["threshold"]), (&json!("no"), &json!(0.5)));

    let keyed = async |body: Value| {
        send(app.request(Method::POST, "/v1/jobs").header("idempotency-key", "k").json(&body)).await
    };
    keyed(request()).await.json(202);
    keyed(with(request(), json!({"threshold": null}))).await.problem(409, "conflict");
}

#[tokio::test]
async fn keeps_a_class_that_would_be_taken_for_a_gap() {
    let app = TestApp::start().await;
    let row = |at: usize| format!("{},{}\n", at % 3 * 10 + at % 7, ["yes", "no", "NA"][at % 3]);
    app.upload("buyers", "age,buys\n".to_owned() + &String::from_iter((0..90).map(row))).await;
    let classes = |report: Value| report["metrics"]["train"]["per_class"].as_array().unwrap().len();
    assert_eq!(classes(retrain(&app, json!({"types": {"buys": "category"}})).await), 3);

    for more in [json!({}), json!({"types": {"age": "number"}})] {
        let kept = retrain(&app, more).await;
        assert_eq!(kept["inherited"], json!(["types"]));
        assert_eq!(classes(kept), 3);
    }
    assert_eq!(classes(retrain(&app, json!({"types": null})).await), 2);
}

#[tokio::test]
async fn takes_the_costs_of_an_imported_version() {
    let (here, there) = (TestApp::start().await, TestApp::start().await);
    here.upload("buyers", buyers()).await;
    there.upload("buyers", buyers()).await;
    let costs = json!({"false_positive": 2.0, "false_negative": 3.0});
    retrain(&here, json!({"costs": costs})).await;
    let file = here.get("/v1/models/buys/export").await.bytes;
    there.post("/v1/models/import", file).await.json(201);
    let kept = retrain(&there, json!({})).await;
    assert_eq!((&kept["costs"], &kept["inherited"]), (&costs, &json!(["positive", "costs"])));
    assert_near(&kept["threshold"], 0.4);
    assert_eq!(retrain(&there, json!({"threshold": 0.3})).await.get("costs"), None);

    // Without a default version there is nothing to take.
    there.delete("/v1/models/buys/aliases/default").await.text(204);
    assert_eq!(retrain(&there, json!({})).await["threshold"], 0.5);
}

#[tokio::test]
async fn does_without_settings_of_classes_that_are_gone() {
    let app = TestApp::start().await;
    app.upload("buyers", buyers()).await;
    retrain(&app, json!({"threshold": 0.17})).await;
    let renamed = buyers().replace(",yes", ",bought");
    for (file, threshold) in
        [(renamed, json!(0.5)), (buyers() + &"33,town,later\n".repeat(9), Value::Null)]
    {
        app.upload("buyers", file).await;
        let report = retrain(&app, json!({})).await;
        assert_eq!((&report["threshold"], report.get("inherited")), (&threshold, None));
        assert_mentions(warning(&report, "not_inherited"), "`threshold` 0.17");
    }
}
