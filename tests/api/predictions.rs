use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde_json::{Value, json};

use crate::{
    app::{Reply, TestApp, assert_mentions, assert_near, send},
    samples::{gzip, line},
};

async fn as_csv(app: &TestApp, path: &str, file: impl Into<reqwest::Body>) -> Reply {
    send(app.request(Method::POST, path).header("accept", "text/csv").body(file)).await
}

#[tokio::test]
async fn gives_the_same_answer_however_the_rows_arrive() {
    let app = TestApp::start().await;
    app.train_buyers().await;
    let rows = json!([{"area": "city", "age": 61, "extra": [1]}, {"age": "22", "area": "farm"}]);
    let expected = app.predict("buys", rows.clone()).await.json(200);
    assert_eq!(
        (&expected["model"], &expected["predictions"]),
        (&json!("buys"), &json!(["yes", "no"]))
    );
    assert!(expected["probabilities"][0]["yes"].as_f64() > Some(0.5));

    let (file, path) = ("area,age\ncity,61\nfarm,22.0\n", "/v1/models/buys/predict");
    let post = || app.request(Method::POST, path);
    for request in [
        app.request(Method::POST, &format!("{path}?explain=false")).json(&rows),
        post().body(format!("{rows}{}", " ".repeat(100_000))),
        post().body(file),
        post().body(gzip(file.as_bytes())),
        post().header("content-encoding", "gzip").body(gzip(rows.to_string().as_bytes())),
        post().multipart(Form::new().part("file", Part::text(file))),
    ] {
        assert_eq!(send(request).await.json(200), expected);
    }
    assert_eq!(
        app.predict("buys", rows[1].clone()).await.json(200)["probabilities"][0],
        expected["probabilities"][1]
    );
    assert_eq!(app.predict("buys", json!([])).await.json(200)["predictions"], json!([]));
}

#[tokio::test]
async fn names_what_it_cannot_use() {
    let app = TestApp::start().await;
    app.train_buyers().await;
    assert_eq!(app.predict("buys", json!({"area": "city"})).await.json(422)["column"], "age");
    let problem = app
        .predict("buys", json!([{"age": 1, "area": "city"}, {"age": "old", "area": "city"}]))
        .await
        .json(422);
    assert_eq!((&problem["row"], &problem["column"]), (&json!(2), &json!("age")));
    assert_mentions(
        &app.predict("buy", json!({})).await.problem(404, "not_found")["detail"],
        "Did you mean `buys`?",
    );
    let row = json!({"age": null, "area": "moon"});
    for (query, field) in
        [("intervals=0.9", "intervals"), ("threshold=2", "threshold"), ("explian=true", "explian")]
    {
        let reply = app.post_json(&format!("/v1/models/buys/predict?{query}"), row.clone()).await;
        assert_eq!(reply.problem(422, "invalid_field")["field"], field);
    }
    assert_mentions(&app.predict("buys", row).await.json(200)["warnings"][0]["message"], "moon");
}

#[tokio::test]
async fn answers_csv_with_the_inputs_columns_kept() {
    let app = TestApp::start().await;
    app.train_buyers().await;
    let reply =
        as_csv(&app, "/v1/models/buys/predict", "prediction,age,area\n=1+1,69,月亮\n").await;
    let answer = reply.text(200);
    assert!(
        answer.starts_with(
            "prediction,age,area,prediction_2,probability_no,probability_yes\n'=1+1,69,月亮,yes,0."
        ),
        "{answer}"
    );
    assert_eq!(reply.header("fitd-model"), "buys@1");
    let warnings: Value = serde_json::from_str(reply.header("fitd-warnings")).unwrap();
    assert_mentions(&warnings[0]["message"], "月亮");
    let as_sound = app
        .request(Method::POST, "/v1/models/buys/predict")
        .header("accept", "audio/wav")
        .body("age,area\n1,city\n");
    send(as_sound).await.problem(406, "not_acceptable");
}

#[tokio::test]
async fn scores_a_large_file_whole_or_not_at_all() {
    const ROWS: usize = 200_000;
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    let (file, path) = (line(ROWS, 2.0), "/v1/models/line/predict");
    let answer = as_csv(&app, path, file.clone()).await.text(200);
    assert_eq!(answer.lines().count(), ROWS + 1);
    for row in answer.lines().skip(1).step_by(997) {
        let cells: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
        assert_near(&json!(cells[2]), cells[1]);
    }
    let reply = app.post(&format!("{path}?intervals=0.9"), file.clone()).await.json(200);
    assert_eq!(
        [&reply["predictions"], &reply["intervals"]].map(|list| list.as_array().unwrap().len()),
        [ROWS; 2]
    );
    assert_near(&reply["predictions"][ROWS - 1], 2.0 * ROWS as f64);

    for last in ["oops,1\n", "1e308,1\n"] {
        assert_eq!(
            as_csv(&app, path, file.clone() + last).await.problem(422, "invalid_value")["row"],
            ROWS + 1
        );
    }
}

#[tokio::test]
async fn separates_recordings_sent_in_one_form() {
    let recording = |mix: f64| {
        let sample =
            |at: u32| (f64::from(at) * 0.11).sin() + mix * (f64::from(at % 37) / 18.0 - 1.0);
        let mut writer = fitd::table::WavWriter::new(1, &std::env::temp_dir()).unwrap();
        writer.add(&(0..2000).map(sample).collect::<Vec<_>>()).unwrap();
        let mut wav = Vec::new();
        writer.finish(8000, std::io::Cursor::new(&mut wav)).unwrap();
        Part::bytes(wav).file_name("microphone.wav")
    };
    let form = || Form::new().part("file", recording(0.5)).part("file", recording(-2.0));
    let app = TestApp::start().await;
    send(app.request(Method::POST, "/v1/datasets?name=room").multipart(form())).await.json(201);
    app.train(json!({"dataset": "room", "algorithm": "ica"})).await;
    let request =
        app.request(Method::POST, "/v1/models/room-ica/predict").header("accept", "audio/wav");
    let reply = send(request.multipart(form())).await;
    let sound = hound::WavReader::new(&reply.bytes[..]).unwrap();
    assert_eq!(
        (sound.spec().channels, sound.spec().sample_rate, sound.duration()),
        (2, 8000, 2000)
    );
}

#[tokio::test]
async fn evaluates_on_a_body_or_a_stored_dataset() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    // The model says 3 and 5, so it is off by 3 and 4.
    let (file, path) = ("y,x\n6,1\n1,2\n", "/v1/models/line/evaluate");
    let scored = app.post(path, file).await.json(200);
    assert_near(&scored["metrics"]["rmse"], 12.5_f64.sqrt());
    assert_near(&scored["metrics"]["mae"], 3.5);
    app.upload("fresh", file).await;
    assert_eq!(app.post(&format!("{path}?dataset=fresh"), "").await.json(200), scored);
}
