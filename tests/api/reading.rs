//! What cells mean at upload, they mean to a model, through every protocol.

use serde_json::{Value, json};

use crate::app::{TestApp, assert_mentions, assert_near};

/// A model in which `y` is 40 from 9:00 to 16:59 in New York, plus the minutes and the kilograms.
async fn start() -> TestApp {
    let row = |row: usize| {
        let (hour, minutes, grams) = (row % 24, 60 + row % 7, 250 * (1 + row % 11));
        let (month, offset) = if row % 48 < 24 { (1, "-0500") } else { (7, "-0400") };
        let y = (40 * usize::from((9..17).contains(&hour)) + minutes) as f64 + grams as f64 / 1e3;
        let weight =
            if grams < 1000 { format!("{grams} g") } else { format!("{} kg", grams as f64 / 1e3) };
        format!(
            "2024-{month:02}-{:02} {hour:02}:00 {offset},01:{:02}:00,{weight},{y}\n",
            1 + row / 48,
            minutes - 60
        )
    };
    let app = TestApp::start().await;
    app.upload("orders", "at,took,weight,y\n".to_owned() + &String::from_iter((0..480).map(row)))
        .await;
    let job = json!({"dataset": "orders", "model": "m", "target": "y", "algorithm": "linear", "params": {"lambda": 0}});
    app.train(job).await;
    app
}

#[tokio::test]
async fn every_protocol_reads_clocks_durations_and_units() {
    let app = start().await;
    let row = json!({"at": "2024-01-08 16:00:00 -0500", "took": "1h 5m", "weight": "500 g"});
    let tensor = |(name, cell): (&String, &Value)| json!({"name": name, "datatype": "BYTES", "shape": [1], "data": [cell]});
    let tensors = Vec::from_iter(row.as_object().unwrap().iter().map(tensor));
    for (path, body, answer) in [
        ("/v1/models/m/predict", row.clone(), "/predictions/0"),
        ("/v1/models/m:predict", json!({"instances": [row]}), "/predictions/0"),
        ("/v2/models/m/infer", json!({"inputs": tensors}), "/outputs/0/data/0"),
        ("/mlflow/m/invocations", json!({"dataframe_records": [row]}), "/predictions/0"),
    ] {
        assert_near(app.post_json(path, body).await.json(200).pointer(answer).unwrap(), 105.5);
    }
}

#[tokio::test]
async fn a_time_in_utc_is_refused_until_the_zone_is_named() {
    let app = start().await;
    let rows = "at,took,weight,y\n2024-01-08T21:00:00Z,3900,0.5,105.5\n";
    let problem = app.post("/v1/models/m/predict", rows).await.problem(422, "invalid_value");
    assert_eq!(problem["field"], "timezone");
    let answer = app.post("/v1/models/m/predict?timezone=America/New_York", rows).await.json(200);
    assert_near(&answer["predictions"][0], 105.5);

    app.upload("later", rows).await;
    let refused = app.post("/v1/models/m/evaluate?dataset=later", "").await;
    assert_mentions(&refused.problem(422, "invalid_value")["detail"], "`timezone`");
    app.post("/v1/datasets?name=later&timezone=America/New_York", rows).await.json(201);
    let scored = app.post("/v1/models/m/evaluate?dataset=later", "").await.json(200);
    assert_near(&scored["metrics"]["rmse"], 0.0);
}

#[tokio::test]
async fn added_rows_are_read_as_the_dataset_was() {
    let app = TestApp::start().await;
    let options = "timezone=Europe/Berlin&columns=%7B%22n%22:%7B%22missing%22:[0]%7D%7D";
    app.post(&format!("/v1/datasets?name=log&{options}"), "at,n,v\n2024-07-01 09:00,5,1.5K\n")
        .await
        .json(201);
    app.post("/v1/datasets?extends=log", "at,n,v\n2024-07-02T07:00:00Z,0,0\n").await.json(201);
    app.post("/v1/datasets?extends=log", "at,n,v\n2024-12-02T08:00:00Z,0,2M\n").await.json(201);
    let expected = json!([
        {"at": "2024-07-01T09:00:00+02:00", "n": 5, "v": 1500},
        {"at": "2024-07-02T09:00:00+02:00", "n": null, "v": 0},
        {"at": "2024-12-02T09:00:00+01:00", "n": null, "v": 2_000_000},
    ]);
    assert_eq!(app.get("/v1/datasets/log/rows").await.json(200)["items"], expected);
}
