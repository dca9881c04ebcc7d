//! `evaluate`: its verdict, thresholds and costs, and drift without a target.

use serde_json::json;

use crate::{
    app::{TestApp, assert_mentions, assert_near},
    samples::{buyers, line},
};

#[tokio::test]
async fn says_whether_the_model_holds() {
    let app = TestApp::start().await;
    app.upload("line", line(100, 2.0)).await;
    app.train(json!({"dataset": "line", "target": "y", "algorithm": "linear", "model": "m"})).await;
    for (slope, code) in [(2.0, "holds"), (2.2, "worse")] {
        let reply = app.post("/v1/models/m/evaluate", line(100, slope)).await.json(200);
        assert_eq!(
            (&reply["verdict"]["code"], &reply["drift"][0]["drifted"]),
            (&json!(code), &json!(false))
        );
        assert_mentions(&reply["verdict"]["message"], "these 100 rows");
    }
    app.post("/v1/models/m/evaluate?threshold=0.3", line(9, 2.0))
        .await
        .problem(422, "invalid_field");
}

#[tokio::test]
async fn prices_the_mistakes_at_any_threshold() {
    let app = TestApp::start().await;
    app.upload("buyers", buyers()).await;
    let costs = json!({"false_positive": 3, "false_negative": 7});
    let request = json!({"dataset": "buyers", "target": "buys", "algorithm": "logistic", "model": "m", "costs": costs});
    app.train(request).await;
    let evaluate = async |query: &str| {
        app.post(&format!("/v1/models/m/evaluate?dataset=buyers{query}"), "").await.json(200)
    };
    let trained = app.get("/v1/models/m").await.json(200)["metrics"]["train"].take();
    assert_eq!(evaluate("").await["metrics"]["expected_cost"], trained["expected_cost"]);
    let buying = buyers().matches(",yes").count() as f64 / 120.0;
    let (all, none) = (3.0 * (1.0 - buying), 7.0 * buying);
    for (threshold, cost, recall) in [(0, all, 1.0), (1, none, 0.0)] {
        let reply = evaluate(&format!("&threshold={threshold}")).await;
        assert_near(&reply["metrics"]["expected_cost"], cost);
        assert_near(&reply["metrics"]["recall"], recall);
        assert_near(&reply["baseline"]["expected_cost"], all.min(none));
    }
}

#[tokio::test]
async fn gives_drift_alone_without_a_target() {
    let app = TestApp::start().await;
    app.upload("line", line(100, 2.0)).await;
    app.train(json!({"dataset": "line", "target": "y", "algorithm": "linear", "model": "m"})).await;
    let far = |header: &str, end: &str| {
        (500..600).fold(format!("{header}\n"), |file, x| format!("{file}{x}.5{end}\n"))
    };
    app.upload("far", far("x,other", ",1")).await;
    let objects = json!(Vec::from_iter((500..600).map(|x| json!({"x": x})))).to_string();
    for (query, body) in
        [("", far("x", "")), ("", far("x,y", ",")), ("", objects), ("?dataset=far", String::new())]
    {
        let reply = app.post(&format!("/v1/models/m/evaluate{query}"), body).await.json(200);
        assert_eq!([reply.get("verdict"), reply.get("metrics"), reply.get("baseline")], [None; 3]);
        assert_eq!(reply["drift"][0]["drifted"], true);
        assert_eq!(reply["warnings"][0]["code"], "no_target");
    }
    app.post("/v1/models/m/evaluate", "x,y\n").await.problem(422, "unsuitable_data");
    let lacking = app.post("/v1/models/m/evaluate", "w,y\n1,2\n").await;
    assert_eq!(lacking.problem(422, "unknown_column")["column"], "x");

    app.train(json!({"dataset": "line", "algorithm": "kmeans", "params": {"k": 2}, "model": "k"}))
        .await;
    let reply = app.post("/v1/models/k/evaluate?dataset=line", "").await.json(200);
    assert_eq!((&reply["drift"][1]["drifted"], &reply["warnings"]), (&json!(false), &json!([])));
}

#[tokio::test]
async fn a_weighted_model_is_held_to_its_score_without_weights() {
    let app = TestApp::start().await;
    // Half of the rows are ten times as noisy, and weigh a hundredth.
    let file = |first: i32| {
        let row = |x: i32| {
            let (noise, weight) = if x % 2 == 0 { (1, 100) } else { (10, 1) };
            format!("{},{weight},{}\n", x % 97, 2 * (x % 97) + noise * (x * 7 % 5 - 2))
        };
        "x,w,y\n".to_owned() + &String::from_iter((first..first + 600).map(row))
    };
    app.upload("noisy", file(0)).await;
    let request = json!({"dataset": "noisy", "target": "y", "weights": "w", "algorithm": "linear", "model": "m"});
    app.train(request).await;
    let metrics = &app.get("/v1/models/m").await.json(200)["metrics"];
    let rmse = |rows: &str| metrics[rows]["rmse"].as_f64().unwrap();
    assert!(rmse("unweighted") > 4.0 * rmse("validation"), "{metrics}");
    let reply = app.post("/v1/models/m/evaluate", file(600)).await.json(200);
    assert_eq!(reply["verdict"]["code"], "holds");
}
