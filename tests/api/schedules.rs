//! Schedules, over a SQLite source. A tick is brought forward in the database, and not waited for.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{FITD, Home, Reply, TestApp, assert_mentions, assert_near, each, eventually, send, text},
    monitoring::{Shift, customers, pass_days},
    receiver::{ALLOWED, Receiver},
    samples::{endless, is_descending, line, with},
    warehouse::Warehouse,
};

const PATH: &str = "/v1/schedules/nightly";

/// 40 rows of `y = 1 + 2x`.
async fn warehouse() -> Warehouse {
    Warehouse::sqlite(
        "CREATE TABLE t AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 40)
         SELECT 'r' || id AS id, id + 0.5 AS x, 2 * id + 2 AS y FROM n",
    )
    .await
}

fn nightly(more: Value) -> Value {
    let import = json!({"source": "dwh", "query": "SELECT * FROM t"});
    with(json!({"name": "nightly", "cron": "0 0 29 2 *", "import": import}), more)
}

fn job(promote: Value) -> Value {
    json!({"target": "y", "algorithm": "linear", "model": "line", "promote": promote})
}

impl TestApp {
    async fn put_json(&self, path: &str, body: Value) -> Reply {
        send(self.request(Method::PUT, path).json(&body)).await
    }

    async fn run_now(&self) -> Value {
        self.post(&format!("{PATH}/run?wait=100"), "").await.json(202)
    }

    async fn runs_when(&self, condition: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        let runs = async || self.get(&format!("{PATH}/runs")).await.json(200)["items"].take();
        eventually(async || runs().await.as_array().filter(|runs| condition(runs)).cloned()).await
    }
}

#[tokio::test]
async fn a_run_imports_trains_promotes_and_scores() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    let request = nightly(json!({"job": job(json!("if_better")), "score": true}));
    let made = app.post_json("/v1/schedules", request.clone()).await.json(201);
    assert_mentions(&made["next_run_at"], "-02-29T00:00:00");
    app.post_json("/v1/schedules", request).await.problem(409, "conflict");

    let run = app.run_now().await;
    assert_eq!((&run["status"], &run["promoted"]), (&json!("succeeded"), &json!(true)), "{run}");
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
    let datasets = app.get("/v1/datasets").await.json(200);
    assert_eq!(each(&datasets, "name"), json!(["nightly-scored", "nightly"]));
    assert_eq!(each(&datasets, "id"), json!([run["scores"], run["dataset"]]));
    let scored = app.rows("nightly-scored").await;
    assert_eq!(scored[39]["id"], "r40");
    assert_near(&scored[39]["prediction"], 82.0);
    assert_eq!(app.monitoring("line").await["predictions"], 1);

    // The same rows cannot show that a new version is better. New rows on another line can.
    let run = app.run_now().await;
    assert_eq!((&run["model"]["version"], &run["promoted"]), (&json!(2), &json!(false)));
    warehouse.sql("UPDATE t SET x = x + 0.25, y = 3 * (x + 0.25)").await;
    let run = app.run_now().await;
    assert_mentions(&run["promotion"], "moved to this version");
    assert_eq!(app.line_at_ten("line").await, (3, 30.0));
    assert_eq!(
        app.job(&text(&run["jobs"][2])).await["model"],
        json!({"name": "line", "version": 3})
    );
    assert_eq!(app.get(PATH).await.json(200)["last_run"], run);
}

#[tokio::test]
async fn extends_its_own_dataset_and_scores_only_the_new_rows() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    app.train_line(5.0).await;
    let import = json!({"source": "dwh", "query": "SELECT * FROM t", "name": "all", "extends": "all", "key": "id"});
    let score = json!({"model": "line", "name": "today", "intervals": 0.8});
    app.post_json("/v1/schedules", nightly(json!({"import": import, "score": score})))
        .await
        .json(201);
    assert_eq!(app.run_now().await["status"], "succeeded");
    warehouse.sql("DELETE FROM t WHERE x > 2; INSERT INTO t VALUES ('new', 10, NULL)").await;
    assert_eq!(app.run_now().await["status"], "succeeded");
    assert_eq!(app.get("/v1/datasets/all").await.json(200)["rows"], 41);
    let today = app.rows("today").await;
    assert_eq!(today.as_array().unwrap().len(), 2);
    assert_near(&today[1]["prediction"], 51.0);
}

#[tokio::test]
async fn missed_ticks_give_one_run_across_a_fleet() {
    let (warehouse, home) = (warehouse().await, Home::new().await);
    let app = TestApp::at(&home, &[&warehouse.option()]);
    let made = app.post_json("/v1/schedules", nightly(json!({}))).await.json(201);
    drop(app);
    // All the leap days since 1972 have been missed.
    home.sql("UPDATE schedules SET next_run_at = 68169600000000").await;
    let fleet = [(); 3].map(|()| TestApp::at(&home, &[&warehouse.option()]));
    let runs = fleet[0].runs_when(|runs| runs.iter().any(|run| run["status"] == "succeeded")).await;
    assert_eq!((runs.len(), &runs[0]["due_at"]), (1, &json!("1972-02-29T00:00:00.000000Z")));
    assert_eq!(fleet[1].get(PATH).await.json(200)["next_run_at"], made["next_run_at"]);

    fleet[1].put_json(PATH, nightly(json!({"cron": "* * * * * *"}))).await.json(200);
    fleet[2].runs_when(|runs| runs.len() >= 3).await;
    assert!(fleet[2].post(&format!("{PATH}/pause"), "").await.json(200)["next_run_at"].is_null());
    let runs = fleet[0].runs_when(|runs| runs[0]["status"] == "succeeded").await;
    assert!(runs.is_sorted_by(|later, earlier| text(&later["due_at"]) > text(&earlier["due_at"])));
    let datasets = each(&fleet[0].get("/v1/datasets").await.json(200), "id");
    assert_eq!(datasets, Value::from_iter(runs.iter().map(|run| run["dataset"].clone())));
}

#[tokio::test]
async fn a_run_goes_on_after_a_kill_and_ends_with_its_job() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    app.post_json("/v1/schedules", nightly(json!({"job": endless("nightly")}))).await.json(201);
    let training = async |app: &TestApp| {
        let runs = app.runs_when(|runs| runs[0]["step"] == "train").await;
        app.job_when(&text(&runs[0]["jobs"][1]), is_descending).await
    };
    app.post(&format!("{PATH}/run"), "").await.json(202);
    let job = text(&training(&app).await["id"]);
    app.post(&format!("{PATH}/run"), "").await.problem(409, "conflict");

    let app = app.restart(&[&warehouse.option()]);
    app.job_when(&job, |job| job["attempts"] == 2).await;
    app.cancel(&job).await.json(200);
    assert_eq!(app.runs_when(|runs| runs[0]["status"] == "cancelled").await.len(), 1);
    assert_eq!(each(&app.get("/v1/datasets").await.json(200), "name"), json!(["nightly"]));

    app.post(&format!("{PATH}/run"), "").await.json(202);
    let job = text(&training(&app).await["id"]);
    app.delete(PATH).await.text(204);
    assert_mentions(&app.job(&job).await["error"]["detail"], "schedule was deleted");
    app.get(&format!("{PATH}/runs")).await.problem(404, "not_found");
}

#[tokio::test]
async fn a_failed_step_ends_the_run_tells_a_webhook_and_leaves_the_model() {
    let (warehouse, receiver) = (warehouse().await, Receiver::answering(&[]).await);
    let app = TestApp::with(&[&warehouse.option(), ALLOWED[0], ALLOWED[1]]).await;
    receiver.subscribe(&app, json!(["schedule.failed"])).await;
    app.post_json("/v1/schedules", nightly(json!({"job": job(json!(true))}))).await.json(201);
    app.run_now().await;
    for (count, change, step, cause) in [
        (1, "ALTER TABLE t RENAME y TO z", "train", "`y`"),
        (2, "DROP TABLE t", "import", "no such table"),
    ] {
        warehouse.sql(change).await;
        let run = app.run_now().await;
        assert_eq!((&run["status"], &run["step"]), (&json!("failed"), &json!(step)));
        assert_mentions(&run["error"]["detail"], cause);
        let told = receiver.at_least(count).await[count - 1].json();
        assert_eq!((&told["data"]["run"], &told["data"]["step"]), (&run["id"], &json!(step)));
    }
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
}

#[tokio::test]
async fn prunes_only_its_own_old_versions_and_datasets() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    let schedule = nightly(json!({"job": job(json!(false))}));
    app.post_json("/v1/schedules", schedule.clone()).await.json(201);
    let mut runs = vec![app.run_now().await, app.run_now().await];
    let uploaded = app.upload("nightly", line(20, 2.0)).await;
    app.train(with(job(json!(false)), json!({"dataset": "nightly"}))).await;
    runs.push(app.run_now().await);
    assert_eq!(runs[2]["pruned"], json!([]));

    let rule = json!({"prune": {"keep_versions": 2, "keep_datasets": 1}});
    app.put_json(PATH, with(schedule, rule)).await.json(200);
    let last = app.run_now().await;
    assert_eq!(last["pruned"], json!(["line@2", runs[2]["dataset"], runs[1]["dataset"]]));
    assert_eq!(
        each(&app.get("/v1/models/line/versions").await.json(200), "version"),
        json!([5, 4, 3, 1])
    );
    let left = json!([last["dataset"], uploaded["id"], runs[0]["dataset"]]);
    assert_eq!(each(&app.get("/v1/datasets").await.json(200), "id"), left);
}

#[tokio::test]
async fn refuses_a_schedule_that_could_never_run_by_its_field() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    for (change, field) in [
        (json!({"name": "a b"}), "name"),
        (json!({"cron": "weekly"}), "cron"),
        (json!({"timezone": "Europe/Berlim"}), "timezone"),
        (json!({"import": null}), "import"),
        (json!({"import": {"source": "dwh", "query": "DROP TABLE t"}}), "import.query"),
        (json!({"import": {"url": "https://ann:hunter2@files.test/a.csv"}}), "import.url"),
        (json!({"job": {"taget": "y"}}), "job.taget"),
        (json!({"import": null, "job": {"target": "y"}}), "job.dataset"),
        (json!({"score": {}}), "score.model"),
        (json!({"score": {"model": "line", "name": "nightly"}}), "score.name"),
        (json!({"prune": {"keep_versions": 0}}), "prune.keep_versions"),
    ] {
        let problem = app.post_json("/v1/schedules", nightly(change)).await.json(422);
        assert_eq!(problem["field"], field, "{problem}");
    }
    app.put_json(PATH, nightly(json!({}))).await.problem(404, "not_found");
    let made = app.post_json("/v1/schedules", nightly(json!({"paused": true}))).await.json(201);
    assert_eq!(app.put_json(PATH, made.clone()).await.json(200), made);
    assert_eq!(app.put_json(PATH, nightly(json!({}))).await.json(200)["paused"], true);
}

#[tokio::test]
async fn promoting_and_pruning_need_an_admin() {
    let warehouse = warehouse().await;
    let mut app = TestApp::with(&[&warehouse.option(), "--admin-key", "secret"]).await;
    app.key = Some("secret".to_owned());
    let promoting = nightly(json!({"job": job(json!("if_better"))}));
    app.post_json("/v1/schedules", promoting.clone()).await.json(201);
    let key = app.post_json("/v1/keys", json!({"name": "ci", "scope": "train"})).await.json(201);
    app.key = Some(text(&key["key"]));

    app.get(PATH).await.json(200);
    app.put_json(PATH, nightly(json!({}))).await.problem(403, "forbidden");
    app.delete(PATH).await.problem(403, "forbidden");
    for verb in ["run", "pause", "resume"] {
        app.post(&format!("{PATH}/{verb}"), "").await.problem(403, "forbidden");
    }
    let own = |request| with(request, json!({"name": "own"}));
    app.post_json("/v1/schedules", own(nightly(json!({"job": job(json!(false))})))).await.json(201);
    for request in [promoting, nightly(json!({"prune": {"keep_datasets": 1}}))] {
        app.post_json("/v1/schedules", own(request.clone())).await.problem(403, "forbidden");
        app.put_json("/v1/schedules/own", own(request)).await.problem(403, "forbidden");
    }
    app.delete("/v1/schedules/own").await.text(204);
}

#[tokio::test]
async fn a_backup_has_them_paused_and_a_copy_does_not() {
    let (warehouse, receiver) = (warehouse().await, Receiver::answering(&[]).await);
    let options = [&*warehouse.option(), ALLOWED[0], ALLOWED[1]];
    let app = TestApp::with(&options).await;
    let (webhook, secret) = receiver.subscribe(&app, json!(["alias.moved"])).await;
    app.post_json("/v1/schedules", nightly(json!({}))).await.json(201);
    app.run_now().await;
    let app = app.restart(&[&warehouse.option(), "--workers", "0"]);
    app.post(&format!("{PATH}/run"), "").await.json(202);
    let job = text(&app.runs_when(|runs| runs[0]["step"] == "import").await[0]["jobs"][0]);

    let import = json!({"source": "dwh", "query": "SELECT * FROM t"});
    let alone = text(&app.post_json("/v1/datasets/import?job=true", import).await.json(202)["id"]);

    let backup = Home::local();
    assert!(app.home.fitd(&["backup", backup.data_dir().to_str().unwrap()]).status.success());
    assert!(!backup.holds(&warehouse.secrets()[0]));
    let restored = TestApp::at(&backup, &options);
    for path in [PATH, &webhook] {
        assert_eq!(restored.get(path).await.json(200)["paused"], true);
    }
    let runs = restored.get(&format!("{PATH}/runs")).await.json(200);
    assert_eq!(each(&runs, "status"), json!(["cancelled", "succeeded"]));
    for job in [job, alone] {
        assert_eq!(restored.job(&job).await["status"], "cancelled");
    }
    restored.post(&format!("{webhook}/resume"), "").await.json(200);
    restored.train_line(2.0).await;
    assert!(receiver.event("alias.moved").await.is_signed_with(&secret));

    let target = Home::with_remote_files().await;
    let database = format!("sqlite:{}", target.path("copy.db").display());
    let database = target.database_url.clone().unwrap_or(database);
    let to = ["--to-database-url", &database, "--to-blob-url", target.blob_url.as_ref().unwrap()];
    assert!(app.home.command(FITD).arg("copy").args(to).output().unwrap().status.success());
    let copy = TestApp::at(&target, &[&warehouse.option(), "--database-url", &database]);
    for path in [PATH, &webhook] {
        assert_eq!(copy.get(path).await.json(200)["paused"], false);
    }
    copy.runs_when(|runs| runs[0]["status"] == "succeeded").await;
}

#[tokio::test]
async fn of_the_rows_that_it_trains_on_only_those_without_a_target_are_live() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    let request = nightly(json!({"job": job(json!(false)), "score": true}));
    app.post_json("/v1/schedules", request).await.json(201);
    app.run_now().await;
    app.keep("line", json!({"id": "id"})).await.json(200);
    warehouse.sql("INSERT INTO t VALUES ('new', 10, NULL)").await;
    assert_eq!(app.run_now().await["status"], "succeeded");
    let report = app.monitoring("line").await;
    assert_eq!([&report["predictions"], &report["kept"]], [1, 1]);
    assert_near(&app.kept("line", "new").await["items"][0]["prediction"], 21.0);
}

#[tokio::test]
async fn a_column_that_joins_the_table_does_not_break_the_apps() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    app.post_json("/v1/schedules", nightly(json!({"job": job(json!("if_better"))})))
        .await
        .json(201);
    app.run_now().await;
    warehouse
        .sql("ALTER TABLE t ADD z; UPDATE t SET z = x * 14 % 11; UPDATE t SET y = y + z")
        .await;
    let run = app.run_now().await;
    assert_mentions(&run["promotion"], "the new column `z`");
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
}

#[tokio::test]
async fn kept_rows_join_a_growing_dataset_once() {
    let app = TestApp::start().await;
    app.train_customers("spend").await;
    app.keep("spend", json!({"id": "id", "rows": true})).await.json(200);
    let import = json!({"model": "spend", "name": "live", "extends": "live"});
    app.post_json("/v1/schedules", nightly(json!({"import": import}))).await.json(201);
    for (first, rows) in [(1000, 20), (2000, 40), (2000, 40)] {
        let file = customers(first, 20, Shift::default());
        app.score_file("spend", &file).await;
        app.outcomes("spend", &file).await.json(200);
        assert_eq!(app.run_now().await["status"], "succeeded");
        assert_eq!(app.get("/v1/datasets/live").await.json(200)["rows"], rows);
    }
}

#[tokio::test]
async fn pruning_spares_the_versions_that_are_used_by_number() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    let schedule = nightly(json!({"job": job(json!(true))}));
    app.post_json("/v1/schedules", schedule.clone()).await.json(201);
    for _ in 0..3 {
        app.run_now().await;
        app.line_at_ten("line").await;
    }
    app.line_at_ten("line@1").await;
    let pinned = nightly(json!({"name": "yearly", "score": {"model": "line@2"}}));
    app.post_json("/v1/schedules", pinned).await.json(201);
    app.put_json(PATH, with(schedule, json!({"prune": {"keep_versions": 1}}))).await.json(200);
    assert_eq!(app.run_now().await["pruned"], json!(["line@3"]));
    pass_days(&app.home, 36).await;
    assert_eq!(app.run_now().await["pruned"], json!(["line@4", "line@1"]));
}

#[tokio::test]
async fn a_run_that_is_forgotten_takes_its_jobs_along_but_for_a_versions() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    app.post_json("/v1/schedules", nightly(json!({"job": job(json!(false))}))).await.json(201);
    let first = app.run_now().await;
    app.home
        .sql(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
             INSERT INTO schedule_runs (id, project, schedule, status, step, created_at)
             SELECT 'run_' || i, project, schedule, status, step, created_at + i FROM n, schedule_runs",
        )
        .await;
    let second = app.run_now().await;
    let ids = async |kind| each(&app.get(&format!("/v1/jobs?kind={kind}")).await.json(200), "id");
    assert_eq!(ids("import").await, json!([second["jobs"][0]]));
    app.delete("/v1/models/line@2").await.text(204);
    app.delete(PATH).await.text(204);
    assert_eq!((ids("import").await, ids("train").await), (json!([]), json!([first["jobs"][1]])));
}

#[tokio::test]
async fn scores_a_forecast_by_its_coming_periods() {
    let warehouse = warehouse().await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    let query = "SELECT date('2026-01-01', (x - 0.5) || ' days') AS day, y FROM t";
    let import = json!({"source": "dwh", "query": query});
    let job = json!({"task": "forecast", "target": "y", "horizon": 2, "model": "sales",
        "algorithm": "seasonal_naive", "seasons": [7], "promote": false});
    let request = nightly(json!({"import": import, "job": job, "score": {"intervals": 0.9}}));
    app.post_json("/v1/schedules", request).await.json(201);
    // The second run's forecast is the first version's, from the newer history.
    for (day, a_week_before) in [("2026-02-11", 70.0), ("2026-02-12", 72.0)] {
        let run = app.run_now().await;
        assert_eq!(run["status"], "succeeded", "{run}");
        let rows = app.rows("nightly-scored").await;
        assert_eq!((rows.as_array().unwrap().len(), &rows[0]["day"]), (2, &json!(day)));
        assert_near(&rows[0]["prediction"], a_week_before);
        assert!(rows[0]["interval_high"].is_number());
        warehouse.sql("INSERT INTO t VALUES ('next', 41.5, 84)").await;
    }
    app.get("/v1/models/sales/forecast?series=absent").await.json(422);
    let report = app.monitoring("sales").await;
    assert_eq!([&report["predictions"], &report["errors"]], [4, 1]);
}
