//! Predictions that are kept by id, their outcomes, and the datasets made from both.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{Home, Reply, TestApp, assert_mentions, assert_near, each, eventually, send, text},
    monitoring::{Shift, announced, customers, pass_days},
};

impl TestApp {
    pub async fn keep(&self, model: &str, settings: Value) -> Reply {
        send(self.request(Method::PUT, &format!("/v1/models/{model}/monitoring")).json(&settings))
            .await
    }

    pub async fn outcomes(&self, model: &str, file: &str) -> Reply {
        self.post(&format!("/v1/models/{model}/outcomes"), file.to_owned()).await
    }

    pub async fn kept(&self, model: &str, id: &str) -> Value {
        self.get(&format!("/v1/models/{model}/predictions?id={id}")).await.json(200)
    }
}

fn counts(reply: &Reply) -> Value {
    let reply = reply.json(200);
    json!([reply["matched"], reply["unmatched"]])
}

#[tokio::test]
async fn live_metrics_are_those_of_evaluate_on_the_same_rows() {
    let home = Home::new().await;
    let (app, other) = (TestApp::at(&home, &[]), TestApp::at(&home, &[]));
    let file = customers(1000, 600, Shift::default());
    for (model, query, figures) in [
        ("spend", "", &["rmse", "mae", "r2"][..]),
        ("buys", "?threshold=0.3", &["log_loss", "auc", "accuracy", "recall"]),
    ] {
        app.train_customers(model).await;
        app.outcomes(model, &file).await.problem(409, "conflict");
        app.keep(model, json!({"id": "id"})).await.json(200);
        assert_eq!(other.monitoring(model).await["id"], "id");
        let top = if model == "buys" { "&top=1" } else { "" };
        let answers = other
            .post(&format!("/v1/models/{model}/predict{query}{top}"), file.clone())
            .await
            .json(200);
        assert!(answers["probabilities"][0].as_object().is_none_or(|shown| shown.len() == 1));
        eventually(async || (app.monitoring(model).await["kept"] == 600).then_some(())).await;
        for _ in 0..2 {
            assert_eq!(counts(&app.outcomes(model, &file).await), json!([600, 0]));
        }
        let report = other.monitoring(model).await;
        let evaluated =
            app.post(&format!("/v1/models/{model}/evaluate{query}"), file.clone()).await.json(200);
        assert_eq!(
            [&report["outcomes"], &report["metrics"]["rows"], &report["days"][0]["outcomes"]],
            [600; 3]
        );
        for figure in figures {
            assert_near(&report["metrics"][figure], evaluated["metrics"][figure].as_f64().unwrap());
            assert_near(
                &report["days"][0]["metrics"][figure],
                evaluated["metrics"][figure].as_f64().unwrap(),
            );
        }
        assert_near(&report["baseline"]["loss"], evaluated["baseline"]["loss"].as_f64().unwrap());
        assert_eq!(report["verdict"], evaluated["verdict"]);
        assert_eq!(report["alerts"], json!([]));
        app.get(&format!("/v1/models/{model}/monitoring/score.svg")).await.text(200);
    }
}

#[tokio::test]
async fn an_outcome_that_marks_a_gap_is_no_class() {
    let app = TestApp::start().await;
    app.train_customers("buys").await;
    app.keep("buys", json!({"id": "id"})).await.json(200);
    app.score_file("buys", &customers(1000, 4, Shift::default())).await;
    let reply = app.outcomes("buys", "id,buys\nc1000,yes\nc1001,NA\nc1002,NULL\nc1003,no\n").await;
    assert_eq!(counts(&reply), json!([2, 0]));
    assert_eq!(app.monitoring("buys").await["metrics"]["rows"], 2);
}

#[tokio::test]
async fn finds_the_id_through_every_way_in_and_answers_without_one() {
    let app = TestApp::start().await;
    app.train_customers("buys").await;
    app.keep("buys", json!({"id": "id", "rows": true})).await.json(200);
    for id in 0..app.predict_every_way("buys").await {
        let inputs = each(&app.kept("buys", &format!("p{id}")).await, "inputs");
        assert_eq!(inputs, json!([{"age": 30.0 + id as f64, "area": "City"}]));
    }
    let rows = json!([{"age": 1, "area": "City"}, {"age": 2, "area": "City", "id": 7}, {"age": 3, "area": "Town", "id": null}]);
    assert_eq!(app.predict("buys", rows).await.json(200)["predictions"], json!(["no", "no", "no"]));
    app.predict("buys", json!({"age": 4, "area": "City", "id": 12_345_678_901_234_567_u64}))
        .await
        .json(200);
    app.score_file("buys", "id,age,area\n007,5,City\n").await;
    // Without names, a longer row is as wrong as it was before.
    app.post_json("/v1/models/buys:predict", json!({"instances": [[30, "City"]]})).await.json(200);
    assert_ne!(
        app.post_json("/v1/models/buys:predict", json!({"instances": [[30, "City", "x"]]}))
            .await
            .status,
        200
    );
    let report = app.monitoring("buys").await;
    assert_eq!([&report["predictions"], &report["kept"], &report["not_kept"]], [13, 10, 3]);

    let typed =
        "Buys;Id\nYES;7.0\nno;12345678901234567\nno;12345678901234568\nno; 007\nno;07\n;p0\n";
    let reply = app.outcomes("buys", typed).await;
    assert_eq!(counts(&reply), json!([3, 2]));
    assert_eq!(reply.json(200)["warnings"][0]["code"], "rows_without_target");
    assert_eq!(each(&app.kept("buys", "7").await, "outcome"), json!(["yes"]));
    for (refused, code) in [
        ("customer,buys\np1,yes\n", "unknown_column"),
        ("id,bought\np1,yes\n", "unknown_column"),
        ("id,buys\np1,1\np2,0\n", "invalid_value"),
        ("id,buys\np1,yes\np2,no\np1,no\n", "invalid_value"),
    ] {
        app.outcomes("buys", refused).await.problem(422, code);
    }
    assert_eq!(app.monitoring("buys").await["outcomes"], 3);
}

#[tokio::test]
async fn an_outcome_goes_to_the_newest_prediction_and_to_versions_that_have_none() {
    let app = TestApp::start().await;
    for _ in 0..2 {
        app.train_customers("spend").await;
    }
    app.keep("spend", json!({"id": "id", "rows": true})).await.json(200);
    let predict = async |version: u32, age: u32| {
        app.predict(&format!("spend@{version}"), json!({"id": "a", "age": age, "area": "City"}))
            .await
            .json(200)
    };
    let outcomes_after = async |spend: u32| {
        app.outcomes("spend", &format!("id,spend\na,{spend}\n")).await.json(200);
        each(&app.kept("spend", "a").await, "outcome")
    };
    for (version, age) in [(1, 29), (1, 30), (2, 30)] {
        predict(version, age).await;
    }
    assert_eq!(outcomes_after(90).await, json!(["90", "90", null]));
    assert_eq!(outcomes_after(91).await, json!(["91", "91", null]));
    predict(2, 31).await;
    assert_eq!(outcomes_after(95).await, json!(["95", "91", "91", null]));

    app.post_json("/v1/datasets/import", json!({"model": "spend", "name": "live"})).await.json(201);
    let rows = app.get("/v1/datasets/live/rows").await.json(200);
    let row = |age, spend| json!({"id": "a", "age": age, "area": "City", "spend": spend});
    assert_eq!(rows["items"], json!([row(30, 91), row(31, 95)]));
}

#[tokio::test]
async fn a_version_from_kept_rows_reads_the_requests_that_its_predecessor_did() {
    let app = TestApp::start().await;
    let file = |rows: std::ops::Range<u32>| {
        let row = |at: u32| {
            let (day, weight) = (1 + at % 28, 3 + at * 7 % 11);
            format!(
                "o{at},{weight} kg,{},2026-07-{day:02}T23:30:00+02:00,0:{:02}:30,{},{}\n",
                1 + at % 3,
                at % 50,
                at % 2,
                5 * weight + at % 3
            )
        };
        "order,weight,zone,sent,wait,late,cost\n".to_owned() + &rows.map(row).collect::<String>()
    };
    app.post("/v1/datasets?name=orders&timezone=Europe/Berlin&types=zone:category", file(0..60))
        .await
        .json(201);
    let request = |dataset| {
        json!({"dataset": dataset, "target": "late", "model": "late", "algorithm": "logistic",
        "features": ["weight", "zone", "sent", "wait"], "params": {"lambda": 1}, "validation": {"method": "none"}})
    };
    app.train(request("orders")).await;
    let import = json!({"model": "late"});
    app.post_json("/v1/datasets/import", import.clone()).await.problem(409, "conflict");
    app.keep("late", json!({"id": "order", "rows": true})).await.json(200);
    let first = app.score_file("late", &file(0..60)).await;
    app.post_json("/v1/datasets/import", import.clone()).await.problem(422, "unsuitable_data");
    app.outcomes("late", &file(0..60)).await.json(200);
    assert_eq!(app.post_json("/v1/datasets/import", import).await.json(201)["name"], "late-live");
    app.train(request("late-live")).await;

    // The same rows make the same model, if all of them came through as they were read.
    let later = file(100..104).replace(" kg", "000 g").replace("23:30:00+02:00", "21:30:00Z");
    let (then, now) =
        (app.score_file("late@1", &later).await, app.score_file("late@2", &later).await);
    assert_eq!(now["predictions"], then["predictions"]);
    assert!(first["predictions"][0].is_number());
    for row in 0..4 {
        assert_near(
            &now["probabilities"][row]["1"],
            then["probabilities"][row]["1"].as_f64().unwrap(),
        );
    }
}

#[tokio::test]
async fn what_is_deleted_expired_or_turned_off_leaves_the_files() {
    let app = TestApp::at(&Home::local(), &[]);
    app.train_customers("spend").await;
    app.keep("spend", json!({"id": "id", "rows": true, "keep_days": 7})).await.json(200);
    let predict = async |id: &str, area: &str| {
        app.predict("spend", json!({"id": id, "age": 30, "area": area})).await.json(200);
        app.monitoring("spend").await;
        assert!(app.home.holds(id) && app.home.holds(area));
    };
    predict("expiring-id", "Harbour").await;
    pass_days(&app.home, 7).await;
    predict("erased-id", "Lighthouse").await;
    predict("lasting-id", "Windmill").await;
    for refused in [
        json!({}),
        json!({"keep_days": 3}),
        json!({"id": "id", "keep_days": 0}),
        json!({"id": "spend"}),
    ] {
        app.keep("spend", refused).await.problem(422, "invalid_field");
    }
    app.keep("spend", json!({"id": "other"})).await.problem(409, "conflict");

    app.delete("/v1/models/spend/predictions?id=erased-id").await.text(204);
    app.delete("/v1/models/spend/predictions?id=erased-id").await.problem(404, "not_found");
    app.keep("spend", json!({"id": "id", "keep_days": 7})).await.json(200);
    assert_eq!(app.monitoring("spend").await["kept"], 2);
    app.keep("spend", json!({"id": "id", "keep_days": 6})).await.json(200);
    assert_eq!(each(&app.kept("spend", "lasting-id").await, "inputs"), json!([null]));
    // A start erases at once, where a running server takes up to ten seconds.
    let app = app.restart(&[]);
    let gone = ["expiring-id", "Harbour", "erased-id", "Lighthouse", "Windmill"];
    eventually(async || (!gone.iter().any(|value| app.home.holds(value))).then_some(())).await;
    app.keep("spend", json!({"id": null})).await.json(200);
    let report = app.monitoring("spend").await;
    assert_eq!([&report["predictions"], &report["kept"]], [3, 0]);
}

#[tokio::test]
async fn announces_worse_scores_once_and_a_backup_carries_all_of_it() {
    let servers = [TestApp::start().await];
    let app = &servers[0];
    app.post_json("/v1/projects", json!({"name": "spare"})).await.json(201);
    app.train_customers("spend").await;
    app.keep("spend", json!({"id": "id", "rows": true})).await.json(200);
    for (first, spend, episodes) in [(1000, 0.0, 0), (2000, 15.0, 1), (3000, 15.0, 1)] {
        let file = customers(first, 300, Shift { spend, age: 0.0 });
        app.score_file("spend", &file).await;
        app.outcomes("spend", &file).await.json(200);
        assert_eq!(announced(&servers, "degraded"), episodes);
    }
    let report = app.monitoring("spend").await;
    assert_eq!(
        (&report["verdict"]["code"], &report["alerts"][0]["kind"]),
        (&json!("worse"), &json!("degraded"))
    );
    assert_mentions(&report["summary"], "No input has drifted");

    let restored = Home::local();
    assert!(app.home.fitd(&["backup", restored.data_dir().to_str().unwrap()]).status.success());
    let restored = TestApp::at(&restored, &[]);
    for path in [
        "/v1/models/spend/monitoring",
        "/v1/models/spend/predictions?id=c2001",
        "/v1/projects",
        "/v1/changes",
    ] {
        assert_eq!(restored.get(path).await.json(200), app.get(path).await.json(200));
    }
}

#[tokio::test]
async fn outcomes_that_are_sent_again_count_once_and_a_later_periods_count_anew() {
    let app = TestApp::start().await;
    app.train_customers("buys").await;
    app.keep("buys", json!({"id": "id"})).await.json(200);
    let file = customers(1000, 400, Shift::default());
    let corrected = file.replacen(",no\n", ",yes\n", 1);
    let later = customers(1000, 400, Shift { spend: 5.0, age: 0.0 });
    for (outcomes, total, repeats) in
        [(&file, 400, false), (&file, 400, true), (&corrected, 401, true), (&later, 801, false)]
    {
        app.score_file("buys", &file).await;
        let reply = app.outcomes("buys", outcomes).await;
        assert_eq!(counts(&reply), json!([400, 0]));
        assert_eq!(reply.json(200)["warnings"][0]["code"] == "repeated_outcomes", repeats);
        assert_eq!(app.monitoring("buys").await["outcomes"], total);
    }
    // A candidate that scores the same rows afterwards still gets them.
    app.train_customers("buys").await;
    app.score_file("buys@2", &file).await;
    app.outcomes("buys", &later).await.json(200);
    assert_eq!(app.monitoring("buys@2").await["outcomes"], 400);
    assert_eq!(app.monitoring("buys@1").await["outcomes"], 801);
}

#[tokio::test]
async fn kept_rows_come_from_the_version_that_had_their_inputs() {
    let app = TestApp::start().await;
    app.train_customers("spend").await;
    app.train(json!({"dataset": "customers", "target": "spend", "model": "spend",
        "algorithm": "linear", "features": ["age"]}))
        .await;
    app.keep("spend", json!({"id": "id", "rows": true})).await.json(200);
    app.score_file("spend", "id,age,area\na,30,City\n").await;
    app.score_file("spend@2", "id,age,area\na,30,City\nb,40,Town\nc,50,Farm\n").await;
    app.score_file("spend", "id,age,area\nb,40,Town\n").await;
    app.outcomes("spend", "id,spend\na,90\nb,80\nc,100\n").await.json(200);
    app.post_json("/v1/datasets/import", json!({"model": "spend"})).await.json(201);
    let mut rows = app.rows("spend-live").await;
    rows.as_array_mut().unwrap().sort_by_key(|row| row["id"].to_string());
    let row = |id, age, area, spend| json!({"id": id, "age": age, "area": area, "spend": spend});
    let (city, town) = (Some("City"), Some("Town"));
    assert_eq!(
        rows,
        json!([row("a", 30, city, 90), row("b", 40, town, 80), row("c", 50, None, 100)])
    );
}

#[tokio::test]
async fn outcomes_show_from_when_they_arrive_however_old_their_predictions() {
    let app = TestApp::start().await;
    app.train_customers("spend").await;
    app.keep("spend", json!({"id": "id"})).await.json(200);
    let file = customers(1000, 100, Shift::default());
    app.score_file("spend", &file).await;
    app.monitoring_at("spend", 100).await;
    pass_days(&app.home, 45).await;
    app.score_file("spend", &customers(2000, 7, Shift::default())).await;
    app.outcomes("spend", &file).await.json(200);
    let report = app.monitoring("spend").await;
    assert_eq!(
        [&report["predictions"], &report["outcomes"], &report["metrics"]["rows"]],
        [7, 100, 100]
    );
    assert_mentions(&report["summary"], "Its outcomes are for predictions since");
    app.get("/v1/models/spend/monitoring/score.svg").await.text(200);
    pass_days(&app.home, 30).await;
    assert_eq!(app.monitoring("spend").await["outcomes"], 0);
}

#[tokio::test]
async fn ids_that_a_dataset_reads_as_numbers_find_their_outcomes() {
    let app = TestApp::start().await;
    app.train_customers("spend").await;
    app.keep("spend", json!({"id": "id"})).await.json(200);
    app.upload("new", "id,age,area\n1.10,30,City\n1e5,31,City\n2.5,32,Town\n").await;
    app.post("/v1/models/spend/predict?dataset=new", "").await.json(200);
    let reply = app.outcomes("spend", "id,spend\n1.10,90\n1e5,91\n2.5,60\n2.50,61\n").await;
    assert_eq!(counts(&reply), json!([2, 2]));
    assert_eq!(each(&app.kept("spend", "1e5").await, "outcome"), json!(["91"]));
    app.delete("/v1/models/spend/predictions?id=1.10").await.text(204);

    // As text they are two ids, and as the numbers of a dataset they are one.
    app.score_file("spend", "id,age,area\n3.10,30,City\n").await;
    assert_eq!(counts(&app.outcomes("spend", "id,spend\n3.1,90\n").await), json!([0, 1]));
    app.upload("happened", "id,spend\n3.10,90\n4.25,70\n").await;
    let reply = app.post("/v1/models/spend/outcomes?dataset=happened", "").await;
    assert_eq!(counts(&reply), json!([1, 1]));
}

#[tokio::test]
async fn the_rows_that_a_version_has_learnt_from_are_not_live() {
    let app = TestApp::start().await;
    app.upload("all", customers(0, 100, Shift::default()) + "new,30,City,,no\n").await;
    app.train(json!({"dataset": "all", "target": "spend", "model": "spend", "algorithm": "linear",
        "features": ["age", "area"]}))
        .await;
    app.keep("spend", json!({"id": "id"})).await.json(200);
    let answer = app.post("/v1/models/spend/predict?dataset=all", "").await.json(200);
    let report = app.monitoring("spend").await;
    assert_eq!([&report["predictions"], &report["kept"], &report["not_kept"]], [1, 1, 0]);
    let kept = each(&app.kept("spend", "new").await, "prediction");
    assert_near(&kept[0], answer["predictions"][100].as_f64().unwrap());
}

#[tokio::test]
async fn an_anomaly_models_kept_rows_need_no_outcome() {
    let app = TestApp::start().await;
    let file = customers(0, 200, Shift::default()).replace(",no\n", ",\n").replace(",yes\n", ",\n");
    app.upload("marked", file + "x,99,Farm,900,yes\n").await;
    app.train(json!({"dataset": "marked", "task": "anomaly", "target": "buys", "model": "odd"}))
        .await;
    app.keep("odd", json!({"id": "id", "rows": true})).await.json(200);
    app.score_file("odd", &customers(1000, 100, Shift { age: 30.0, spend: 0.0 })).await;
    assert_eq!(counts(&app.outcomes("odd", "id,buys\nc1000,yes\n").await), json!([1, 0]));
    let report = app.monitoring("odd").await;
    assert_mentions(&report["summary"], "drifted from training");
    assert_eq!(report["verdict"]["code"], "inconclusive");
    assert!(!app.get("/v1/models/odd/monitoring/score.svg").await.text(200).contains("NaN"));
    let made = app.post_json("/v1/datasets/import", json!({"model": "odd"})).await.json(201);
    let rows = app.rows("odd-live").await;
    assert_eq!(json!([made["rows"], rows[0]["buys"], rows[1]["buys"]]), json!([100, "yes", null]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn outcomes_that_wait_for_other_servers_hold_nobody_up() {
    let app = TestApp::start().await;
    app.train_customers("spend").await;
    app.keep("spend", json!({"id": "id"})).await.json(200);
    // Two at a time, these would wait for 30 seconds.
    let unmatched = (0..40).map(|_| app.outcomes("spend", "id,spend\nabsent,1\n"));
    let all = tokio::time::timeout(Duration::from_secs(15), join_all(unmatched)).await.unwrap();
    assert!(all.iter().all(|reply| counts(reply) == json!([0, 1])));
}

#[tokio::test]
async fn an_anomaly_models_live_scores_are_those_of_evaluate() {
    let app = TestApp::start().await;
    let marked = |first: u64| {
        let ordinary = customers(first, 200, Shift::default()).replace(",yes\n", ",no\n");
        let cases = customers(first + 200, 20, Shift { spend: 25.0, age: 0.0 });
        ordinary + &cases.split_once('\n').unwrap().1.replace(",no\n", ",yes\n")
    };
    app.upload("marked", marked(0)).await;
    app.train(json!({"dataset": "marked", "task": "anomaly", "target": "buys", "model": "odd"}))
        .await;
    app.keep("odd", json!({"id": "id"})).await.json(200);
    app.score_file("odd", &marked(1000)).await;
    assert_eq!(counts(&app.outcomes("odd", &marked(1000)).await), json!([220, 0]));
    let report = app.monitoring("odd").await;
    let evaluated = app.post("/v1/models/odd/evaluate", marked(1000)).await.json(200);
    for figure in ["auc", "pr_auc", "precision", "recall", "cases"] {
        assert_near(&report["metrics"][figure], evaluated["metrics"][figure].as_f64().unwrap());
    }
    assert_eq!(report["verdict"], evaluated["verdict"]);
    app.get("/v1/models/odd/monitoring/score.svg").await.text(200);
}

#[tokio::test]
async fn a_forecasts_outcomes_give_its_error() {
    let app = TestApp::start().await;
    let week = |day: u32| format!("2026-01-{day:02},{}\n", day % 7);
    app.upload("sales", "day,y\n".to_owned() + &String::from_iter((1..=28).map(week))).await;
    app.train(json!({"dataset": "sales", "task": "forecast", "target": "y", "model": "sales",
        "algorithm": "seasonal_naive", "seasons": [7], "horizon": 2}))
        .await;
    app.get("/v1/models/sales/forecast").await.json(200);
    assert_mentions(&app.monitoring("sales").await["summary"], "`evaluate`");
    app.keep("sales", json!({"id": "day"})).await.json(200);
    app.score_file("sales", "day\n2026-01-29\n2026-01-30\n").await;
    app.outcomes("sales", "day,y\n2026-01-29,4\n2026-01-30,5\n").await.json(200);
    assert_mentions(&app.monitoring("sales").await["summary"], "RMSE on 2 outcome(s) is 3");
}

#[tokio::test]
async fn a_late_outcome_can_go_to_the_prediction_of_its_own_period() {
    let app = TestApp::start().await;
    app.train_customers("spend").await;
    app.keep("spend", json!({"id": "id"})).await.json(200);
    for month in 1..=2 {
        pass_days(&app.home, 10).await;
        app.score_file("spend", "id,age,area\na,30,City\nb,40,Town\n").await;
        app.monitoring_at("spend", 2 * month).await;
    }
    let second = text(&app.kept("spend", "a").await["items"][0]["predicted_at"]);
    let before = async |time: &str| {
        let path = format!("/v1/models/spend/outcomes?predicted_before={time}");
        app.post(&path, "id,spend\na,90\n").await
    };
    before("January").await.problem(422, "invalid_field");
    assert_eq!(counts(&before("2020-01-01").await), json!([0, 1]));
    assert_eq!(before(&second).await.json(200)["warnings"], json!([]));
    assert_eq!(each(&app.kept("spend", "a").await, "outcome"), json!([null, "90"]));
    let unsure = app.outcomes("spend", "id,spend\nb,80\n").await.json(200);
    assert_eq!(unsure["warnings"][0]["code"], "earlier_predictions");
}
