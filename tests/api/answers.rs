//! The likeliest classes, stored datasets as rows to predict, and answers as Parquet and Arrow.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{Reply, TestApp, assert_mentions, send, text},
    samples::{buyers, fit_line, line},
};

async fn ask(app: &TestApp, path: &str, accept: &str, body: String) -> Reply {
    send(app.request(Method::POST, path).header("accept", accept).body(body)).await
}

#[tokio::test]
async fn keeps_only_the_likeliest_classes() {
    let app = TestApp::start().await;
    let rows = (0..90).map(|row| format!("{},{}\n", row + row % 7 * 9, ["a", "b", "c"][row / 30]));
    app.upload("grades", format!("x,y\n{}", String::from_iter(rows))).await;
    app.train(json!({"dataset": "grades", "target": "y", "algorithm": "logistic", "model": "m"}))
        .await;
    let predict = async |query: &str, accept: &str| {
        ask(&app, &format!("/v1/models/m/predict{query}"), accept, r#"{"x":120}"#.into()).await
    };
    let all = predict("", "*/*").await.json(200)["probabilities"][0].take();
    let two = predict("?top=2", "*/*").await.json(200)["probabilities"][0].to_string();
    assert_eq!(two, json!({"c": all["c"], "b": all["b"]}).to_string());
    assert_eq!(predict("?top=9", "*/*").await.json(200)["probabilities"][0], all);
    let csv = predict("?top=1", "text/csv").await.text(200);
    assert_eq!(csv, format!("x,prediction,top_1,top_1_probability\n120,c,c,{}\n", all["c"]));
    let alone = predict("?top=1&keep_columns=false", "text/csv").await.text(200);
    assert_eq!(alone, format!("prediction,top_1,top_1_probability\nc,c,{}\n", all["c"]));
    assert_eq!(predict("?top=0", "*/*").await.problem(422, "invalid_field")["field"], "top");
    app.train_line(2.0).await;
    app.post("/v1/models/line/predict?top=1", "x\n1\n").await.problem(422, "invalid_field");
}

#[tokio::test]
async fn scores_a_stored_dataset_as_it_does_its_file() {
    let mut app = TestApp::start().await;
    app.train_buyers().await;
    // The second dataset has its ages as levels, which the model reads as numbers.
    app.post("/v1/datasets?name=levels&types=age:category", buyers()).await.json(201);
    let path = "/v1/models/buys/predict";
    for accept in ["application/json", "text/csv"] {
        let of_file = ask(&app, path, accept, buyers()).await.text(200);
        for dataset in ["buyers", "levels"] {
            let stored =
                ask(&app, &format!("{path}?dataset={dataset}"), accept, String::new()).await;
            assert_eq!(stored.text(200), of_file);
        }
    }
    app.upload("misspelt", buyers().replace("area", "aera")).await;
    let refusal = app.post(&format!("{path}?dataset=misspelt"), "").await;
    assert_mentions(&refusal.problem(422, "unknown_column")["detail"], "`aera`");
    app.post(&format!("{path}?dataset=buyers"), buyers()).await.problem(422, "invalid_field");
    app.post(&format!("{path}?dataset=buyers&missing=1"), "").await.problem(422, "invalid_field");

    let key = app.post_json("/v1/keys", json!({"name": "app", "scope": "predict"})).await.json(201);
    app.key = Some(text(&key["key"]));
    for dataset in ["buyers", "absent"] {
        app.post(&format!("{path}?dataset={dataset}"), "").await.problem(403, "forbidden");
    }
}

#[tokio::test]
async fn converts_a_stored_dataset_to_the_units_of_training() {
    let app = TestApp::start().await;
    app.upload("line", line(20, 2.0).replace(".5,", ".5 kg,")).await;
    app.train(fit_line("line")).await;
    app.upload("grams", "x,id\n10000 g,a\n500 g,b\n").await;
    let reply = app.post("/v1/models/line/predict?dataset=grams", "").await.json(200);
    let rounded = |row: usize| reply["predictions"][row].as_f64().unwrap().round();
    assert_eq!([rounded(0), rounded(1)], [21.0, 2.0]);
}

/// `checks/test_answers.py` reads the same formats with pandas and polars.
#[tokio::test]
async fn answers_in_typed_formats_that_it_can_read_again() {
    let app = TestApp::start().await;
    app.upload("line", line(20, 2.0)).await;
    app.train(fit_line("line")).await;
    let file = "code,x,prediction\n007,1,a\n8,NA,b\n".to_owned();
    let path = "/v1/models/line/predict";
    let expected = app.post(path, file.clone()).await.json(200)["predictions"].take();
    for format in ["parquet", "arrow.file", "arrow.stream"] {
        let accept = format!("application/vnd.apache.{format}");
        let reply = ask(&app, path, &accept, file.clone()).await;
        assert_eq!(
            (reply.header("content-type"), reply.header("fitd-model")),
            (&*accept, "line@1")
        );
        app.upload("answer", reply.bytes).await;
        let rows = app.get("/v1/datasets/answer/rows").await.json(200)["items"].take();
        assert_eq!((&rows[0]["code"], &rows[1]["x"]), (&json!("007"), &Value::Null));
        assert_eq!(rows[1]["prediction_2"].as_f64(), expected[1].as_f64());
        assert_eq!(ask(&app, path, &accept, "[]".into()).await.status, 200);
    }
}
