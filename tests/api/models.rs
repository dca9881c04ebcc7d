use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{TestApp, assert_mentions, each, send, text},
    samples::{fit_line, line, with},
};

#[tokio::test]
async fn a_bare_name_moves_only_on_request() {
    let app = TestApp::start().await;
    assert_eq!(app.train_line(2.0).await["promoted"], true);
    assert_eq!(app.train_line(3.0).await["promoted"], false);
    for (reference, answer) in
        [("line", (1, 21.0)), ("line@2", (2, 31.0)), ("line%40latest", (2, 31.0))]
    {
        assert_eq!(app.line_at_ten(reference).await, answer);
    }
    assert_eq!(app.train(with(fit_line("line"), json!({"promote": true}))).await["promoted"], true);
    assert_eq!(app.line_at_ten("line").await, (3, 31.0));
    app.set_alias("line", "default", 1).await.json(200);
    app.set_alias("line", "trial", 2).await.json(200);
    assert_eq!((app.line_at_ten("line").await.0, app.line_at_ten("line@trial").await.0), (1, 2));

    let listed = &app.get("/v1/models").await.json(200)["items"][0];
    assert_eq!((&listed["version"], &listed["latest_version"]), (&json!(1), &json!(3)));
    assert_eq!(listed["all_aliases"], json!({"default": 1, "trial": 2}));
    let versions = app.get("/v1/models/line/versions?limit=2").await.json(200);
    assert_eq!(
        (each(&versions, "aliases"), &versions["next_cursor"]),
        (json!([[], ["trial"]]), &json!("2"))
    );
    assert_eq!(
        each(&app.get("/v1/models/line/versions?cursor=2").await.json(200), "version"),
        json!([1])
    );

    app.set_alias("line", "trial", 9).await.problem(404, "not_found");
    for alias in ["latest", "2nd"] {
        app.set_alias("line", alias, 1).await.problem(422, "invalid_field");
    }
    assert_mentions(
        &app.get("/v1/models/line@trail").await.problem(404, "not_found")["detail"],
        "Did you mean `trial`?",
    );
}

#[tokio::test]
async fn never_uses_a_version_number_twice() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    app.train_line(3.0).await;
    app.set_alias("line", "trial", 2).await.json(200);
    for reference in ["line", "line@1", "line@2"] {
        app.delete(&format!("/v1/models/{reference}")).await.problem(409, "conflict");
    }
    app.delete("/v1/models/line@2?all=true").await.problem(422, "invalid_field");
    app.delete("/v1/models/line/aliases/trial").await.text(204);
    app.delete("/v1/models/line@2").await.text(204);
    app.predict("line@2", json!({"x": 1})).await.problem(404, "not_found");
    assert_eq!(app.line_at_ten("line@latest").await.0, 1);

    app.delete("/v1/models/line?all=true").await.text(204);
    app.predict("line", json!({"x": 1})).await.problem(404, "not_found");
    assert_eq!(app.get("/v1/models").await.json(200)["items"], json!([]));
    // The name is free for another target.
    let job = app.train(with(fit_line("line"), json!({"target": "x"}))).await;
    assert_eq!((&job["model"]["version"], &job["promoted"]), (&json!(3), &json!(true)));
}

#[tokio::test]
async fn without_a_second_dataset_only_new_rows_can_promote() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    let retrain = async || app.train(with(fit_line("line"), json!({"promote": "if_better"}))).await;
    let same_rows = retrain().await;
    assert_eq!(same_rows["promoted"], false);
    assert_mentions(&same_rows["promotion"], "Only 0 of the held-out rows are new");
    let newer = app.upload("line", line(60, 3.0)).await;
    assert_eq!(retrain().await["promoted"], true);
    app.delete(&format!("/v1/datasets/{}", text(&newer["id"]))).await.text(204);
    app.upload("line", line(60, 4.0)).await;
    assert_mentions(&retrain().await["promotion"], "training rows are unknown");
    assert_eq!(app.line_at_ten("line").await.0, 3);
}

#[tokio::test]
async fn promotes_only_a_version_that_does_better() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    app.upload("truth", line(30, 3.0)).await;
    for (slope, promoted, serving) in [(1.0, false, 1), (2.9, true, 3), (2.5, false, 3)] {
        app.upload("line", line(20, slope)).await;
        let request = with(
            fit_line("line"),
            json!({"promote": "if_better", "validation": {"dataset": "truth"}}),
        );
        assert_eq!(app.train(request).await["promoted"], promoted);
        assert_eq!(app.line_at_ten("line").await.0, serving);
    }
    let warnings = app.get("/v1/models/line@4").await.json(200)["warnings"].clone();
    assert_mentions(
        &warnings.as_array().unwrap().last().unwrap()["message"],
        "stayed at version 3",
    );
}

#[tokio::test]
async fn every_reply_matches_its_version_while_an_alias_flips() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    app.train_line(3.0).await;
    let done = AtomicBool::new(false);
    let ask = async || {
        while !done.load(Ordering::SeqCst) {
            let answer = app.line_at_ten("line").await;
            assert!(answer == (1, 21.0) || answer == (2, 31.0), "{answer:?}");
        }
    };
    let flip = async {
        for version in [2, 1].repeat(10) {
            app.set_alias("line", "default", version).await.json(200);
            assert_eq!(app.line_at_ten("line").await.0, version);
        }
        done.store(true, Ordering::SeqCst);
    };
    tokio::join!(flip, ask(), ask(), ask());
}

#[tokio::test]
async fn moves_a_model_to_another_server() {
    let (here, there) = (TestApp::start().await, TestApp::start().await);
    here.train_buyers().await;
    let file = here.get("/v1/models/buys/export?format=fitd").await.json(200);
    let import = || {
        send(
            there
                .request(Method::POST, "/v1/models/import")
                .header("idempotency-key", "k")
                .json(&file),
        )
    };
    let imported = import().await.json(201);
    assert_eq!(import().await.json(201), imported);
    assert_eq!((&imported["version"], &imported["job"]), (&json!(1), &Value::Null));
    assert_eq!(imported["metrics"], here.get("/v1/models/buys").await.json(200)["metrics"]);
    let rows = json!([{"age": 30, "area": "city"}, {"age": null, "area": "moon"}]);
    assert_eq!(
        there.predict("buys", rows.clone()).await.json(200),
        here.predict("buys", rows).await.json(200)
    );

    for (place, value) in [
        ("/model/format_version", json!(99)),
        ("/model/inputs", json!([])),
        ("/report/target", json!("age")),
    ] {
        let mut damaged = file.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        there
            .post_json("/v1/models/import?name=other", damaged)
            .await
            .problem(422, "unreadable_file");
    }
    there.train_line(2.0).await;
    there.post_json("/v1/models/import?name=line", file).await.problem(409, "conflict");
}

#[tokio::test]
async fn a_list_leaves_out_the_starting_point() {
    let app = TestApp::start().await;
    app.upload("line", line(20, 2.0)).await;
    let params = json!({"k": 2, "initial": [[1, 3], [19, 39]]});
    app.train(json!({"dataset": "line", "algorithm": "kmeans", "params": params})).await;
    let listed = &app.get("/v1/models").await.json(200)["items"][0]["params"];
    assert_eq!((&listed["k"], listed.get("initial")), (&json!(2), None));
}

#[tokio::test]
async fn gives_each_columns_effect_and_its_plot_also_for_an_imported_model() {
    let app = TestApp::start().await;
    app.train_buyers().await;
    let export = app.get("/v1/models/buys/export").await.text(200);
    app.post("/v1/models/import?name=copy", export).await.json(201);
    for model in ["buys", "copy"] {
        let effects = app.get(&format!("/v1/models/{model}/effects")).await.json(200);
        let age = &effects["items"][0];
        assert_eq!((&age["column"], &age["class"]), (&json!("age"), &json!("yes")));
        assert!(age["summary"].as_str().unwrap().contains("is yes rises from"), "{age}");
        let plot = format!("/v1/models/{model}/plots/effect");
        let curve = app.get(&format!("{plot}.json")).await.json(200);
        assert_eq!(curve["layers"][0]["y"][0], age["points"][0]["prediction"]);
        assert!(app.get(&format!("{plot}.svg?column=area")).await.text(200).contains("farm"));
        let unknown = app.get(&format!("{plot}.svg?column=aera")).await.text(422);
        assert!(unknown.contains("Did you mean `area`?"), "{unknown}");
    }
    app.get("/v1/models/buys/plots/roc.svg?column=age").await.problem(422, "invalid_field");
}

#[tokio::test]
async fn a_leak_that_was_excluded_does_not_win_a_promotion() {
    let app = TestApp::start().await;
    let file = |first: u32| {
        let row = |at: u32| {
            let (x, y) = (at * 31 % 101, at * 31 % 101 + at * at % 211);
            format!("{x},{},{y}\n", f64::from(y) * 1.2)
        };
        "x,billed,y\n".to_owned() + &String::from_iter((first..first + 300).map(row))
    };
    let request = json!({"dataset": "bills", "target": "y", "algorithm": "linear", "model": "m"});
    app.upload("bills", file(0)).await;
    app.train(with(request.clone(), json!({"exclude": ["billed"]}))).await;
    app.upload("bills", file(300)).await;
    let job = app.train(with(request, json!({"promote": "if_better"}))).await;
    assert_eq!(job["promoted"], false);
    assert_mentions(&job["promotion"], "`billed`, which may give the target away");
}
