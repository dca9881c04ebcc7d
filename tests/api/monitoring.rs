//! Counting predictions, and announcing drift. `outcomes.rs` has the predictions that are kept.

use std::fmt::Write as _;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;
use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{Home, TestApp, assert_mentions, assert_near, eventually, send};

/// How some made-up customers differ from those of training.
#[derive(Clone, Copy, Default)]
pub struct Shift {
    pub age: f64,
    pub spend: f64,
}

/// `spend` is 2 × `age`, 30 more in a city, and noise of 5. The ids are `c{first}` and on.
pub fn customers(first: u64, rows: u64, shift: Shift) -> String {
    let mut rng = StdRng::seed_from_u64(first);
    (first..first + rows).fold("id,age,area,spend,buys\n".to_owned(), |mut file, id| {
        let [age, noise]: [f64; 2] = [(); 2].map(|()| rng.sample(StandardNormal));
        let (age, area) =
            (40.0 + 10.0 * age + shift.age, ["City", "Town", "Farm"][rng.random_range(0..3)]);
        let spend = 2.0 * age + 30.0 * f64::from(area == "City") + 5.0 * noise + shift.spend;
        let buys = if spend + 15.0 * noise > 95.0 { "yes" } else { "no" };
        writeln!(file, "c{id},{age:.1},{area},{spend:.2},{buys}").unwrap();
        file
    })
}

impl TestApp {
    /// Adds a version of the model that is named after its target.
    pub async fn train_customers(&self, target: &str) {
        self.upload("customers", customers(0, 400, Shift::default())).await;
        let algorithm = if target == "buys" { "logistic" } else { "linear" };
        self.train(json!({"dataset": "customers", "target": target, "model": target,
            "algorithm": algorithm, "features": ["age", "area"]}))
            .await;
    }

    pub async fn monitoring(&self, model: &str) -> Value {
        self.get(&format!("/v1/models/{model}/monitoring")).await.json(200)
    }

    /// The report once the model has so many predictions, from whichever server.
    pub async fn monitoring_at(&self, model: &str, predictions: u64) -> Value {
        eventually(async || {
            Some(self.monitoring(model).await).filter(|it| it["predictions"] == predictions)
        })
        .await
    }

    pub async fn score_file(&self, model: &str, file: &str) -> Value {
        self.post(&format!("/v1/models/{model}/predict"), file.to_owned()).await.json(200)
    }

    /// A prediction of `spend` or `buys` through every way in, each for an id from `p0` on.
    pub async fn predict_every_way(&self, model: &str) -> u64 {
        let row = |id: u32| json!({"area": "City", "id": format!("p{id}"), "age": 30 + id});
        let tensor = |name, datatype, cell| json!({"name": name, "shape": [1], "datatype": datatype, "data": [cell]});
        let tensors = [
            tensor("id", "BYTES", json!("p3")),
            tensor("age", "FP64", json!(33)),
            tensor("area", "BYTES", json!("City")),
        ];
        let split = json!({"columns": ["age", "id", "area"], "data": [[34, "p4", "City"]]});
        let requests = [
            ("/v1/models/M/predict", row(0).to_string()),
            ("/v1/models/M/predict?explain=true", json!([row(1)]).to_string()),
            ("/v1/models/M/predict", "age,area,ID\n32,City,p2\n".to_owned()),
            ("/v2/models/M/infer", json!({"inputs": tensors}).to_string()),
            ("/mlflow/M/invocations", json!({"dataframe_split": split}).to_string()),
            ("/v1/models/M:predict", json!({"instances": [row(5)]}).to_string()),
            ("/v1/models/M/predict?dataset=one", String::new()),
        ];
        self.upload("one", "id,age,area\np6,36,City\n").await;
        for (path, body) in &requests {
            self.post(&path.replace('M', model), body.clone()).await.text(200);
        }
        requests.len() as u64
    }
}

/// Moves all that is stored so many days into the past.
pub async fn pass_days(home: &Home, days: u32) {
    for table in ["traffic", "kept_segments"] {
        // In two steps, so that no row takes the key of one that has yet to move.
        home.sql(&format!("UPDATE {table} SET day = {days} - day; UPDATE {table} SET day = -day"))
            .await;
    }
    home.sql(&format!("UPDATE kept_segments SET outcome_day = outcome_day - {days}")).await;
}

#[tokio::test]
async fn counts_every_way_in_but_no_failure_or_probe() {
    let mut app = TestApp::at(&Home::local(), &[]);
    app.train_customers("spend").await;
    assert_mentions(&app.monitoring("spend").await["summary"], "no predictions");
    let made = app.predict_every_way("spend").await;
    app.predict("spend", json!({"age": "old", "area": "City"})).await.json(422);
    let late_fault = customers(0, 40_000, Shift::default()) + "c,old,City,1,no\n";
    app.post("/v1/models/spend/predict", late_fault).await.json(422);
    for age in ["31", "\"old\""] {
        app.post(
            "/v1/models/spend/predict?monitor=false",
            format!(r#"{{"age": {age}, "area": "City"}}"#),
        )
        .await;
    }
    app.predict("spend", json!({"age": 31.4159, "area": "Lighthouse"})).await.json(200);

    // A stop stores what a kill would lose.
    assert!(app.stop());
    assert!(!app.home.holds("Lighthouse") && !app.home.holds("31.4159"));
    let report = app.restart(&[]).monitoring("spend").await;
    assert_eq!(
        (&report["predictions"], &report["errors"], &report["kept"]),
        (&json!(made + 1), &json!(2), &json!(0))
    );
    assert_eq!((&report["metrics"], &report["outcomes"]), (&Value::Null, &json!(0)));
    let inputs = report["histograms"]["inputs"].as_array().unwrap();
    let area = &inputs.iter().find(|it| it["column"] == "area").unwrap()["bins"];
    let rows = Vec::from_iter(
        area.as_array().unwrap().iter().map(|bin| json!([bin["label"], bin["rows"]])),
    );
    assert_eq!(json!(rows), json!([["City", made], ["Farm", 0], ["Town", 0], ["(unseen)", 1]]));
}

#[tokio::test]
async fn the_drift_of_two_servers_days_and_versions_is_that_of_evaluate() {
    let home = Home::new().await;
    let servers = [TestApp::at(&home, &[]), TestApp::at(&home, &[])];
    let app = &servers[0];
    app.train_customers("spend").await;
    let older = Shift { age: 12.0, ..Shift::default() };
    let files =
        [customers(1000, 300, older), customers(2000, 200, older), customers(3000, 9, older)];
    let mut answers = Vec::new();
    for (position, file) in files.iter().enumerate() {
        let reply = servers[position % 2].score_file("spend", file).await;
        answers.push(serde_json::from_value::<Vec<f64>>(reply["predictions"].clone()).unwrap());
        if position == 1 {
            app.monitoring_at("spend", 500).await;
            pass_days(&home, 3).await;
        }
    }
    let report = servers[1].monitoring_at("spend", 509).await;
    let all = files[0].clone()
        + files[1].split_once('\n').unwrap().1
        + files[2].split_once('\n').unwrap().1;
    let evaluated = app.post("/v1/models/spend/evaluate", all).await.json(200);
    assert_eq!(report["drift"], evaluated["drift"]);
    assert_mentions(&report["summary"], "`age` has drifted");
    assert_eq!([0, 1].map(|day| &report["days"][day]["predictions"]), [500, 9]);
    assert_near(&report["days"][1]["mean_prediction"], answers[2].iter().sum::<f64>() / 9.0);
    for bin in report["histograms"]["prediction"]["bins"].as_array().unwrap() {
        assert!((bin["training_share"].as_f64().unwrap() - 0.1).abs() < 0.04, "{bin}");
    }
    assert_eq!(app.get("/v1/models/spend/monitoring?days=3").await.json(200)["predictions"], 9);

    app.train_customers("spend").await;
    app.score_file("spend@2", &files[2]).await;
    let (both, second) = (app.monitoring("spend").await, app.monitoring("spend@2").await);
    assert_eq!(
        [&both["predictions"], &both["version"], &second["predictions"], &second["version"]],
        [518, 1, 9, 2]
    );
    for plot in ["volume.svg", "drift.svg", "predictions.svg", "input.json?column=area"] {
        app.get(&format!("/v1/models/spend/monitoring/{plot}")).await.text(200);
    }
    app.get("/v1/models/spend/monitoring/score.svg").await.problem(404, "not_found");
    app.get("/v1/models/spend/monitoring/input.svg?column=aera")
        .await
        .problem(422, "unknown_column");

    // A version's volume outlasts it, and a model's goes with it.
    app.delete("/v1/models/spend@2").await.text(204);
    assert_eq!(app.monitoring("spend").await["predictions"], 518);
    app.delete("/v1/models/spend?all=true").await.text(204);
    app.train_customers("spend").await;
    assert_eq!(app.monitoring("spend").await["days"], json!([]));
}

#[tokio::test]
async fn counts_for_a_model_without_a_target_and_refuses_its_outcomes() {
    let app = TestApp::start().await;
    app.upload("customers", customers(0, 100, Shift::default())).await;
    for (algorithm, params) in [("kmeans", json!({"k": 2})), ("pca", json!({}))] {
        let request = json!({"dataset": "customers", "model": algorithm, "algorithm": algorithm, "params": params});
        app.train(request).await;
        let path = format!("/v1/models/{algorithm}");
        send(app.request(Method::PUT, &format!("{path}/monitoring")).json(&json!({"id": "id"})))
            .await
            .json(200);
        let answers = app.score_file(algorithm, &customers(500, 20, Shift::default())).await;
        let report = app.monitoring(algorithm).await;
        assert_eq!([&report["predictions"], &report["kept"]], [20, 20]);
        let kept = app.get(&format!("{path}/predictions?id=c501")).await.json(200);
        assert_eq!(kept["items"][0]["prediction"], answers["predictions"][1]);
        app.post(&format!("{path}/outcomes"), "id,y\nc501,1\n")
            .await
            .problem(422, "unsuitable_data");
    }
}

/// How many episodes these servers have announced.
pub fn announced(servers: &[TestApp], kind: &str) -> usize {
    servers.iter().map(|app| app.log().matches(&format!("a model has {kind}")).count()).sum()
}

#[tokio::test]
async fn announces_each_episode_of_drift_once_across_servers() {
    let home = Home::new().await;
    let servers = [TestApp::at(&home, &[]), TestApp::at(&home, &[])];
    servers[0].train_customers("spend").await;
    let alerts_become = async |count: usize| {
        eventually(async || {
            let alerts = servers[0].monitoring("spend").await["alerts"].take();
            (alerts.as_array().unwrap().len() == count).then_some(alerts)
        })
        .await
    };
    let mut sent = 0;
    let mut serve = async |rows: u64, age: f64| {
        for app in &servers {
            app.score_file("spend", &customers(1000 + sent, rows, Shift { age, spend: 0.0 })).await;
            sent += rows;
        }
        servers[0].monitoring_at("spend", sent).await;
    };
    serve(200, 15.0).await;
    assert_mentions(&alerts_become(1).await[0]["message"], "`age`");
    serve(200, 15.0).await;
    for _ in 0..2 {
        pass_days(&home, 1).await;
        serve(300, 0.0).await;
    }
    alerts_become(0).await;
    assert_eq!(announced(&servers, "drifted"), 1);
    serve(1000, -15.0).await;
    alerts_become(1).await;
    eventually(async || (announced(&servers, "drifted") == 2).then_some(())).await;
}
