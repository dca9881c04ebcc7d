//! Crashes, damage, full disks, and the copies that guard against them.

use std::fs;

use serde_json::json;

use crate::{
    app::{FITD, Home, TestApp, assert_mentions, assert_refused, each, eventually, text},
    samples::{endless, fit_line, is_descending, line, with},
};

#[tokio::test]
async fn a_job_outlives_a_kill_a_bounded_number_of_times() {
    // The lease is far longer than the test, so the restart itself must free the job.
    let options = ["--max-attempts", "2", "--lease", "1000"];
    let mut app = TestApp::with(&options).await;
    app.upload("line", line(20, 2.0)).await;
    let job = app.submit(endless("line")).await;
    for attempt in [1, 2] {
        app.job_when(&job, |job| is_descending(job) && job["attempts"] == attempt).await;
        app = app.restart(&options);
    }
    let failed = app.job_when(&job, |job| job["status"] == "failed").await;
    assert_mentions(&failed["error"]["detail"], "started 2 times");
}

#[cfg(unix)]
#[tokio::test]
async fn a_clean_stop_queues_its_job_again_and_answers_those_who_wait() {
    let mut app = TestApp::start().await;
    app.upload("line", line(20, 2.0)).await;
    let job = app.submit(endless("line")).await;
    app.job_when(&job, is_descending).await;
    let events =
        app.request(reqwest::Method::GET, &format!("/v1/jobs/{job}/events")).send().await.unwrap();
    assert!(app.stop());
    assert!(!events.text().await.unwrap().contains("event: end"));
    let job = app.restart(&["--workers", "0"]).job(&job).await;
    assert_eq!((&job["status"], &job["attempts"]), (&json!("queued"), &json!(0)));
}

#[tokio::test]
async fn never_trains_on_a_damaged_file() {
    let app = TestApp::at(&Home::local(), &[]);
    let dataset = text(&app.train_line(2.0).await["request"]["dataset"]);
    for file in fs::read_dir(app.home.data_dir().join("datasets").join(dataset)).unwrap() {
        let path = file.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        bytes[100] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    let job = app.post_json("/v1/jobs?wait=100", fit_line("line")).await.json(202);
    assert_eq!(job["error"]["code"], "damaged", "{job}");
    app.get("/v1/datasets/line/file").await.problem(500, "damaged");
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
    app.delete("/v1/datasets/line").await.text(204);
}

#[tokio::test]
async fn never_predicts_from_a_damaged_model() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    app.home.sql("UPDATE versions SET fitted = report").await;
    app.restart(&[]).predict("line", json!({"x": 1})).await.problem(500, "damaged");
}

#[tokio::test]
async fn collects_orphans_and_nothing_else() {
    let app = TestApp::at(&Home::local(), &[]);
    let (orphan, kept) =
        (app.upload("orphan", line(5, 2.0)).await, app.upload("kept", line(5, 2.0)).await);
    app.home.sql("DELETE FROM datasets WHERE name = 'orphan'").await;
    let datasets = app.home.data_dir().join("datasets");
    fs::create_dir(datasets.join("ds_not_ours")).unwrap();
    let _app = app.restart(&[]);
    let names = [text(&orphan["id"]), text(&kept["id"]), "ds_not_ours".to_owned()];
    assert_eq!(names.map(|name| datasets.join(name).exists()), [false, true, true]);
}

#[tokio::test]
async fn refuses_files_that_are_not_its_databases() {
    let home = TestApp::start().await.home.clone();
    let elsewhere = format!("file://{}", home.path("elsewhere").display());
    assert_refused(
        &home.fitd(&["serve", "--blob-url", &elsewhere]),
        "keeps its files somewhere else",
    );
    let other_database = format!("sqlite:{}", home.path("other.db").display());
    assert_refused(
        &home.fitd(&["serve", "--database-url", &other_database]),
        "another installation",
    );
}

#[tokio::test]
async fn refuses_a_newer_database_untouched() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    let home = app.home.clone();
    drop(app);
    home.sql(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         SELECT 9999, 'a later one', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1",
    )
    .await;
    let file = || fs::read(home.data_dir().join("fitd.db")).ok();
    let (before, backup) = (file(), home.path("backup").display().to_string());
    assert_refused(&home.fitd(&["serve"]), "newer fitd");
    assert_refused(&home.fitd(&["backup", &backup]), "newer fitd");
    assert!(file() == before);
    home.sql("DELETE FROM _sqlx_migrations WHERE version = 9999").await;
    assert_eq!(TestApp::at(&home, &[]).line_at_ten("line").await, (1, 21.0));
}

#[cfg(unix)]
#[tokio::test]
async fn a_full_disk_fails_only_what_does_not_fit() {
    let home = Home::new().await;
    // No file may pass 2,000 blocks, which is one or two megabytes by the shell.
    let app = TestApp::spawn(
        &home,
        home.command("sh").args(["-c", "ulimit -f 2000 && exec \"$0\" serve", FITD]),
    );
    app.post("/v1/datasets?name=large", line(300_000, 2.0)).await.problem(507, "storage_full");
    app.train_line(2.0).await;
    assert_eq!(each(&app.get("/v1/datasets").await.json(200), "name"), json!(["line"]));
}

/// A model with two versions and an alias, a job under way, and a key.
async fn busy_installation(home: &std::sync::Arc<Home>) -> (TestApp, String) {
    let mut app = TestApp::at(home, &[]);
    app.train_line(2.0).await;
    app.train_line(3.0).await;
    app.set_alias("line", "trial", 2).await.json(200);
    let job = app.submit(endless("line")).await;
    app.job_when(&job, is_descending).await;
    app.key = Some(text(
        &app.post_json("/v1/keys", json!({"name": "a", "scope": "admin"})).await.json(201)["key"],
    ));
    (app, job)
}

async fn assert_is_whole_copy(mut copy: TestApp, original: TestApp, job: &str) {
    original.cancel(job).await.json(200);
    copy.get("/v1/models").await.problem(401, "unauthorized");
    copy.key.clone_from(&original.key);
    for path in [
        "/v1/datasets",
        "/v1/datasets/line/file",
        "/v1/models",
        "/v1/models/line@trial",
        "/v1/keys",
    ] {
        assert_eq!(copy.get(path).await.text(200), original.get(path).await.text(200), "{path}");
    }
    assert_eq!(copy.line_at_ten("line@trial").await, (2, 31.0));
    copy.job_when(job, is_descending).await;
    assert_eq!(copy.train(fit_line("line")).await["model"]["version"], 3);
}

#[tokio::test]
async fn a_backup_of_a_running_server_opens_as_a_data_folder() {
    let ((app, job), restored) = (busy_installation(&Home::new().await).await, Home::local());
    let folder = restored.data_dir().display().to_string();
    let backup = app.home.fitd(&["backup", &folder]);
    assert!(backup.status.success(), "{backup:?}");
    assert_refused(&app.home.fitd(&["backup", &folder]), "not empty");
    assert_refused(&Home::local().fitd(&["backup", &format!("{folder}-2")]), "no fitd database");
    assert_is_whole_copy(TestApp::at(&restored, &[]), app, &job).await;
}

#[tokio::test]
async fn copies_an_installation_to_other_engines() {
    let ((app, job), target) = (busy_installation(&Home::local()).await, Home::new().await);
    let database = target
        .database_url
        .clone()
        .unwrap_or_else(|| format!("sqlite:{}", target.path("copy.db").display()));
    let blobs = target
        .blob_url
        .clone()
        .unwrap_or_else(|| format!("file://{}", target.path("blobs").display()));
    let copy = || app.home.fitd(&["copy", "--to-database-url", &database, "--to-blob-url", &blobs]);
    let copied = copy();
    assert!(copied.status.success(), "{copied:?}");
    assert_refused(&copy(), "not empty");
    let source = ["copy", "--database-url", &database, "--blob-url", &blobs];
    let onto_itself = [&source[..], &["--to-database-url", &database, "--to-blob-url", &blobs]];
    assert_refused(&target.fitd(&onto_itself.concat()), "the same installation");
    assert_is_whole_copy(
        TestApp::at(&target, &["--database-url", &database, "--blob-url", &blobs]),
        app,
        &job,
    )
    .await;
}

#[tokio::test]
async fn a_model_of_several_parts_is_kept_copied_and_checked_whole() {
    let (app, restored) = (TestApp::start().await, Home::local());
    app.upload("line", line(20, 2.0)).await;
    let network = json!({"algorithm": "neural_network", "params": {"hidden": [1000, 1000], "epochs": 1}, "validation": {"method": "none"}});
    app.train(with(fit_line("line"), network)).await;
    let file = app.get("/v1/models/line/export").await.text(200);
    assert!(file.len() > 4 << 20);

    assert!(
        app.home.fitd(&["backup", &restored.data_dir().display().to_string()]).status.success()
    );
    assert!(TestApp::at(&restored, &[]).get("/v1/models/line/export").await.text(200) == file);

    app.home.sql("DELETE FROM version_parts WHERE place = 2").await;
    let app = app.restart(&[]);
    app.predict("line", json!({"x": 1})).await.problem(500, "damaged");
    app.delete("/v1/models/line?all=true").await.text(204);
}

#[tokio::test]
async fn copies_a_long_log_into_the_database_while_it_runs() {
    let app = TestApp::at(&Home::local(), &[]);
    app.train_line(2.0).await;
    app.home
        .sql("PRAGMA wal_autocheckpoint = 0; UPDATE versions SET evidence = zeroblob(8000000)")
        .await;
    let length = || fs::metadata(app.home.data_dir().join("fitd.db")).unwrap().len();
    eventually(async || (length() > 8_000_000).then_some(())).await;
}
