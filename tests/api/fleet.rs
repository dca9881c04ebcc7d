//! Several processes on one installation.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};

use crate::{
    app::{Home, TestApp, eventually, text},
    samples::{endless, fit_line, is_descending, line, with},
};

/// Another machine: where the blobs have a URL, it shares no folder with the first.
pub fn replica(home: &Arc<Home>, options: &[&str]) -> TestApp {
    let own = home.path(&format!("{:x}", rand::random::<u64>())).display().to_string();
    let is_apart = home.blob_url.is_some() && home.database_url.is_some();
    let folder = ["--data-dir", &own];
    TestApp::at(home, &[options, if is_apart { &folder } else { &[] }].concat())
}

#[tokio::test]
async fn replicas_start_at_once_and_finish_each_job_once() {
    let home = Home::new().await;
    let fleet: Vec<TestApp> = std::thread::scope(|scope| {
        let starting: Vec<_> =
            (0..3).map(|_| scope.spawn(|| replica(&home, &["--threads", "1"]))).collect();
        starting.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    fleet[0].upload("line", line(20, 2.0)).await;
    let jobs = futures_util::future::join_all(
        (0..24).map(|number| fleet[number % 3].train(fit_line("line"))),
    )
    .await;
    let versions: BTreeSet<u64> =
        jobs.iter().map(|job| job["model"]["version"].as_u64().unwrap()).collect();
    assert_eq!(versions, (1..=24).collect());
    assert!(jobs.iter().all(|job| job["attempts"] == 1));
    assert_eq!(jobs.iter().filter(|job| job["promoted"] == true).count(), 1);
}

#[tokio::test]
async fn changes_reach_every_server() {
    let home = Home::new().await;
    let (mut front, mut back) =
        (replica(&home, &["--workers", "0"]), replica(&home, &["--workers", "1"]));
    front.train_line(2.0).await;
    front.train_line(3.0).await;
    assert_eq!(front.line_at_ten("line@2").await, (2, 31.0));

    back.set_alias("line", "default", 2).await.json(200);
    back.delete("/v1/models/line@1").await.text(204);
    eventually(async || (front.line_at_ten("line").await.0 == 2).then_some(())).await;
    front.predict("line@1", json!({"x": 1})).await.problem(404, "not_found");

    let job = front.submit(endless("line")).await;
    front.job_when(&job, is_descending).await;
    assert_eq!(
        front.get(&format!("/v1/jobs/{job}/history")).await.json(200)["points"][0]["iteration"],
        0
    );
    front.cancel(&job).await.json(200);
    front.train(fit_line("line")).await;

    let key = back.post_json("/v1/keys", json!({"name": "a", "scope": "admin"})).await.json(201);
    let refuses = async |app: &TestApp| {
        (app.predict("line", json!({"x": 1})).await.status == 401).then_some(())
    };
    eventually(async || refuses(&front).await).await;
    (front.key, back.key) = (Some(text(&key["key"])), Some(text(&key["key"])));
    front.line_at_ten("line").await;
    back.delete(&format!("/v1/keys/{}?force=true", text(&key["id"]))).await.text(204);
    eventually(async || refuses(&front).await).await;
}

#[tokio::test]
async fn a_dead_workers_job_moves_to_another() {
    let doomed = replica(&Home::new().await, &["--lease", "1"]);
    doomed.upload("line", line(20, 2.0)).await;
    let job = doomed.submit(endless("line")).await;
    doomed.job_when(&job, is_descending).await;
    let heir = replica(&doomed.home, &[]);
    drop(doomed);
    heir.job_when(&job, |job| is_descending(job) && job["attempts"] != 1).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_paused_worker_cannot_finish_its_job_a_second_time() {
    let home = Home::new().await;
    let front = replica(&home, &["--workers", "0"]);
    let sleeper = replica(&home, &["--workers", "1", "--lease", "1"]);
    front.upload("line", line(20, 2.0)).await;
    // Its time runs out during the pause, so the worker wakes with a model to store.
    let request = with(endless("line"), json!({"time_limit_s": 0.5}));
    let mut made = 0;
    let job = loop {
        let job = front.submit(request.clone()).await;
        made += 1;
        sleeper.job_when(&job, |job| is_descending(job) || job["status"] == "succeeded").await;
        sleeper.pause().await;
        // On a busy machine it may have ended before the pause.
        if front.job(&job).await["status"] != "succeeded" {
            break job;
        }
        sleeper.signal("CONT");
    };
    let heir = replica(&home, &[]);
    let finished = heir.job_when(&job, |job| job["status"] == "succeeded").await;
    sleeper.signal("CONT");
    drop(heir);
    // Its only place is free again once the old attempt has ended.
    sleeper.train(fit_line("line")).await;
    assert_eq!(sleeper.job(&job).await, finished);
    assert_eq!(front.get("/v1/models/endless@latest").await.json(200)["version"], made);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_search_gives_the_same_model_with_helpers_as_alone() {
    let owner = replica(&Home::new().await, &["--threads", "1"]);
    owner.upload("line", line(3000, 2.0)).await;
    let search = json!({"max_depth": [2, 3, 4, 5], "min_rows_per_leaf": [5, 10, 20]});
    let request = with(
        fit_line("line"),
        json!({"algorithm": "boosting", "params": {"trees": 20}, "search": search}),
    );
    let model = async |version: u64| {
        let mut model = owner.get(&format!("/v1/models/line@{version}")).await.json(200);
        model["leaderboard"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|entry| entry["seconds"] = Value::Null);
        ["leaderboard", "params", "metrics"].map(|field| model[field].take())
    };
    owner.train(request.clone()).await;
    let helper = replica(&owner.home, &["--threads", "1"]);
    let has_helped =
        || [&owner, &helper].iter().any(|app| app.log().contains("ran a trial for another worker"));
    // A quick search may end before a helper looks for work.
    for version in 2..12 {
        owner.train(request.clone()).await;
        assert_eq!(model(version).await, model(1).await);
        if has_helped() {
            return;
        }
    }
    panic!("no trial was shared");
}
