//! A model's whole life, with kills: from a table in a real database through a schedule, served
//! predictions, a planted shift, webhooks and outcomes to a promoted retrain.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{Home, TestApp, each, eventually, send, text},
    monitoring::{Shift, customers},
    receiver::{ALLOWED, Receiver},
    warehouse::Warehouse,
};

const TABLE: &str = "CREATE TABLE customers
    (id varchar(9), age decimal(5, 1), area varchar(9), spend decimal(7, 2), buys varchar(3))";
const SCHEDULE: &str = "/v1/schedules/weekly";

/// One server on SQLite, or two on PostgreSQL, with the source in the project `shop`.
struct Installation {
    servers: Vec<TestApp>,
    home: Arc<Home>,
    source: String,
    key: Option<String>,
}

impl Installation {
    async fn new(home: Arc<Home>, warehouse: &Warehouse) -> Self {
        let source = format!("--source=shop/dwh={}", warehouse.url);
        let mut new = Self { servers: Vec::new(), home, source, key: Some("operator".to_owned()) };
        new.kill_and_restart();
        new.first().post_json("/v1/projects", json!({"name": "shop"})).await.json(201);
        let request = json!({"name": "team", "scope": "admin", "project": "shop"});
        new.key = Some(text(&new.first().post_json("/v1/keys", request).await.json(201)["key"]));
        new.kill_and_restart();
        new
    }

    fn kill_and_restart(&mut self) {
        self.servers.clear();
        let options = [&*self.source, "--admin-key=operator", "--lease=2", ALLOWED[0], ALLOWED[1]];
        for _ in 0..if self.home.database_url.is_some() { 2 } else { 1 } {
            let mut server = TestApp::at(&self.home, &options);
            server.key.clone_from(&self.key);
            self.servers.push(server);
        }
    }

    fn first(&self) -> &TestApp {
        &self.servers[0]
    }

    fn last(&self) -> &TestApp {
        self.servers.last().unwrap()
    }

    async fn runs(&self) -> Value {
        self.last().get(&format!("{SCHEDULE}/runs")).await.json(200)["items"].take()
    }

    /// Has the schedule tick in a moment, and kills all servers during its import and again once it
    /// trains. Gives the run, which is the schedule's `number`th.
    async fn tick_through_kills(&mut self, number: usize) -> Value {
        for ahead in 1.. {
            let tick = Timestamp::now() + SignedDuration::from_secs(ahead);
            let mut schedule = self.first().get(SCHEDULE).await.json(200);
            schedule["cron"] = tick.strftime("%S %M %H * * *").to_string().into();
            send(self.first().request(Method::PUT, SCHEDULE).json(&schedule)).await.json(200);
            // On a busy machine the moment may have passed before the request arrived.
            let stored = self.first().get(SCHEDULE).await.json(200);
            let next: Timestamp = text(&stored["next_run_at"]).parse().unwrap();
            if next <= tick || self.runs().await.as_array().unwrap().len() == number {
                break;
            }
        }
        for step in 0..2 {
            let job_of_step = async || {
                let runs = self.runs().await;
                assert_ne!(runs[0]["status"], "failed", "{runs}");
                runs.get(number - 1).and(runs[0]["jobs"].get(step)).map(text)
            };
            let job = eventually(job_of_step).await;
            self.first().job_when(&job, |job| job["status"] != "queued").await;
            self.kill_and_restart();
        }
        let ended =
            async || Some(self.runs().await[0].take()).filter(|it| it["status"] != "running");
        let run = eventually(ended).await;
        assert_eq!(
            (&run["status"], &run["promoted"]),
            (&json!("succeeded"), &json!(true)),
            "{run}"
        );
        run
    }

    /// What the default version expects a city dweller of 55 to spend.
    async fn expected_spend(&self, version: u64) -> f64 {
        let ask = async || {
            let row = json!({"age": 55, "area": "City"});
            let reply = self.last().post_json("/v1/models/spend/predict?monitor=false", row).await;
            Some(reply.json(200)).filter(|answer| answer["version"] == version)
        };
        eventually(ask).await["predictions"][0].as_f64().unwrap()
    }
}

async fn insert(warehouse: &Warehouse, file: &str) {
    let rows = file.lines().skip(1).map(|row| format!("('{}')", row.replace(',', "', '")));
    warehouse
        .sql(&format!("INSERT INTO customers VALUES {}", Vec::from_iter(rows).join(",")))
        .await;
}

/// `sleep` is the database's function for that, by which an import lasts until it is killed.
async fn live_through(home: Arc<Home>, warehouse: Warehouse, sleep: &str) {
    insert(&warehouse, &customers(0, 400, Shift::default())).await;
    let mut fitd = Installation::new(home, &warehouse).await;
    let receiver = Receiver::answering(&[500]).await;
    let (webhook, secret) = receiver.subscribe(fitd.first(), Value::Null).await;
    let query =
        format!("SELECT id, age, area, spend FROM customers, (SELECT {sleep}(0.5)) AS pause");
    let schedule = json!({
        "name": "weekly", "cron": "0 0 29 2 *", "import": {"source": "dwh", "query": query},
        "job": {"target": "spend", "model": "spend", "algorithm": "linear", "promote": "if_better"},
    });
    fitd.first().post_json("/v1/schedules", schedule).await.json(201);
    let first = fitd.tick_through_kills(1).await;
    // The rule behind the rows gives 2 × 55 + 30.
    assert!((fitd.expected_spend(1).await - 140.0).abs() < 3.0);

    // Customers become older, and spend 40 more than the rule says.
    let keep = fitd.first().request(Method::PUT, "/v1/models/spend/monitoring");
    send(keep.json(&json!({"id": "id"}))).await.json(200);
    fitd.kill_and_restart();
    let shifted = customers(1000, 1200, Shift { age: 15.0, spend: 40.0 });
    fitd.last().score_file("spend", &shifted).await;
    assert_eq!(receiver.event("model.drifted").await.json()["data"]["model"], "spend");
    eventually(async || (fitd.first().monitoring("spend").await["kept"] == 1200).then_some(()))
        .await;
    fitd.kill_and_restart();
    let outcomes = fitd.first().post("/v1/models/spend/outcomes", shifted.clone()).await.json(200);
    assert_eq!(outcomes["matched"], 1200);
    fitd.kill_and_restart();
    receiver.event("model.degraded").await;

    warehouse.sql("DELETE FROM customers").await;
    insert(&warehouse, &shifted).await;
    let second = fitd.tick_through_kills(2).await;
    assert!((fitd.expected_spend(2).await - 180.0).abs() < 3.0);

    // In spite of the kills, each thing was made once, and each event was told under one id.
    let app = fitd.first();
    let datasets = each(&app.get("/v1/datasets").await.json(200), "id");
    assert_eq!(datasets, json!([second["dataset"], first["dataset"]]));
    assert_eq!(
        each(&app.get("/v1/models/spend/versions").await.json(200), "version"),
        json!([2, 1])
    );
    assert_eq!(fitd.runs().await, json!([second, first]));
    // A message that a kill cut off would otherwise wait out its lease.
    fitd.home.sql("UPDATE deliveries SET next_attempt_at = 0 WHERE status = 'pending'").await;
    let all_delivered = async || {
        let statuses = each(&app.get(&format!("{webhook}/deliveries")).await.json(200), "status");
        statuses.as_array().unwrap().iter().all(|status| status == "delivered").then_some(())
    };
    eventually(all_delivered).await;
    let messages = receiver.messages();
    assert!(messages.iter().all(|it| it.is_signed_with(&secret) && it.json()["project"] == "shop"));
    let by_id: BTreeMap<_, _> =
        messages.iter().map(|it| (it.header("webhook-id"), text(&it.json()["type"]))).collect();
    let run = ["job.succeeded", "alias.moved", "job.succeeded"];
    let told = [&run[..], &["model.drifted", "model.degraded"], &run].concat();
    assert_eq!(Vec::from_iter(by_id.into_values()), told);

    let backup = Home::local();
    assert!(fitd.home.fitd(&["backup", backup.data_dir().to_str().unwrap()]).status.success());
    for secret in warehouse.secrets() {
        assert!(!backup.holds(&secret) && !app.log().contains(&secret));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn from_postgresql_on_sqlite() {
    live_through(Home::local(), Warehouse::postgres(TABLE).await, "pg_sleep").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and S3"]
async fn from_postgresql_on_a_fleet() {
    live_through(Home::new().await, Warehouse::postgres(TABLE).await, "pg_sleep").await;
}

#[tokio::test]
#[ignore = "needs MariaDB"]
async fn from_mariadb_on_sqlite() {
    live_through(Home::local(), Warehouse::mariadb(TABLE).await, "SLEEP").await;
}

#[tokio::test]
#[ignore = "needs MariaDB, PostgreSQL and S3"]
async fn from_mariadb_on_a_fleet() {
    live_through(Home::new().await, Warehouse::mariadb(TABLE).await, "SLEEP").await;
}
