//! Files behind `--blob-url`, and each process's copies of them.

use std::{env, fs, io::ErrorKind, net::TcpListener, path::PathBuf};

use crate::{
    app::{FITD, Home, TestApp, assert_refused, eventually, text},
    samples::{fit_line, line},
};

/// The copies of blobs in the server's scratch folder.
fn copies(app: &TestApp) -> Vec<PathBuf> {
    let within = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let files = within(app.home.data_dir().join("run")).flat_map(|folder| within(folder.path()));
    files.map(|file| file.path()).filter(|path| path.is_file() && !path.ends_with("lock")).collect()
}

#[tokio::test]
async fn moves_a_file_of_several_parts_whole() {
    let app = TestApp::at(&Home::with_remote_files().await, &[]);
    let file = line(1_200_000, 2.0);
    assert!(file.len() > 16 << 20);
    app.upload("line", file.clone()).await;
    let app = app.restart(&[]);
    assert!(app.get("/v1/datasets/line/file").await.text(200) == file);
    let last = app.get("/v1/datasets/line/rows?cursor=1199999").await.json(200);
    assert_eq!(last["items"][0]["y"], 2_400_000);
}

#[tokio::test]
async fn keeps_its_copies_within_the_cache() {
    let app = TestApp::at(&Home::with_remote_files().await, &["--blob-cache", "200kB"]);
    for slope in 1..=10 {
        app.upload(&format!("line{slope}"), line(2000, slope.into())).await;
    }
    let bytes = |path: &PathBuf| fs::metadata(path).map_or(0, |file| file.len());
    // Ten datasets take 560 kB. Open tables may hold as much again as the cache.
    eventually(async || (copies(&app).iter().map(bytes).sum::<u64>() <= 400_000).then_some(()))
        .await;
    for slope in 1..=10 {
        let file = app.get(&format!("/v1/datasets/line{slope}/file")).await.text(200);
        assert_eq!(file, line(2000, slope.into()));
    }
}

#[tokio::test]
async fn fetches_a_damaged_copy_again() {
    let app = TestApp::at(&Home::with_remote_files().await, &[]);
    app.train_line(2.0).await;
    assert_eq!(copies(&app).len(), 2);
    for path in copies(&app) {
        fs::write(path, "damaged").unwrap();
    }
    app.train(fit_line("line")).await;
    assert_eq!(app.line_at_ten("line@2").await, (2, 21.0));
    assert_eq!(app.get("/v1/datasets/line/file").await.text(200), line(20, 2.0));
}

#[tokio::test]
async fn collects_orphans_once_they_are_old_enough() {
    let app = TestApp::at(&Home::with_remote_files().await, &[]);
    app.upload("kept", line(5, 2.0)).await;
    let orphan = text(&app.upload("orphan", line(5, 2.0)).await["id"]);
    app.home.sql("UPDATE datasets SET id = 'ds_aside' WHERE name = 'orphan'").await;
    let app = app.restart(&["--orphan-age", "1"]);
    eventually(async || app.log().contains("removed orphaned files").then_some(())).await;
    app.home.sql(&format!("UPDATE datasets SET id = '{orphan}' WHERE name = 'orphan'")).await;
    app.get("/v1/datasets/orphan/file").await.problem(500, "damaged");
    app.get("/v1/datasets/kept/file").await.text(200);
}

#[test]
fn asks_no_metadata_service_for_credentials() {
    let (home, service) = (Home::local(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut serve = home.command(FITD);
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        serve.env_remove(name);
    }
    let address = format!("http://{}", service.local_addr().unwrap());
    serve.env("AWS_METADATA_ENDPOINT", &address).env("AWS_ENDPOINT", &address);
    let output = serve.args(["serve", "--blob-url", "s3://fitd"]).output().unwrap();
    assert_refused(&output, "--s3-instance-credentials");
    service.set_nonblocking(true).unwrap();
    assert_eq!(service.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
