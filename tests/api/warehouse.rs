//! Databases that tests import from, each made for its test.

use std::sync::Arc;

use serde_json::{Value, json};
use sqlx::AssertSqlSafe;
use url::Url;

use crate::app::{Home, Reply, TestApp, backend, connect, run_sql};

pub struct Warehouse {
    pub url: String,
    _folder: Option<Arc<Home>>,
}

impl Warehouse {
    pub async fn sqlite(setup: &str) -> Self {
        let folder = Home::local();
        let url = format!("sqlite://{}", folder.path("private-warehouse.db").display());
        run_sql(&format!("{url}?mode=rwc"), setup).await;
        Self { url, _folder: Some(folder) }
    }

    /// A new database, reached by an account that may do anything.
    pub async fn postgres(setup: &str) -> Self {
        Self::on_server("FITD_TEST_DATABASE_URL", setup).await
    }

    /// The same.
    pub async fn mariadb(setup: &str) -> Self {
        Self::on_server("FITD_TEST_MYSQL_URL", setup).await
    }

    async fn on_server(variable: &str, setup: &str) -> Self {
        let (server, name) = (backend(variable), format!("warehouse_{:x}", rand::random::<u64>()));
        run_sql(&server, &format!("CREATE DATABASE {name}")).await;
        let mut url = Url::parse(&server).unwrap();
        url.set_path(&name);
        run_sql(url.as_str(), setup).await;
        Self { url: url.into(), _folder: None }
    }

    pub async fn sql(&self, sql: &str) {
        run_sql(&self.url, sql).await;
    }

    pub async fn count(&self, query: &str) -> i64 {
        let query = sqlx::query_scalar(AssertSqlSafe(query));
        query.fetch_one(&mut connect(&self.url).await).await.unwrap()
    }

    /// The option that makes it the source `dwh`.
    pub fn option(&self) -> String {
        format!("--source=dwh={}", self.url)
    }

    /// The name of its file or database, and its password.
    pub fn secrets(&self) -> Vec<String> {
        let url = Url::parse(&self.url).unwrap();
        let parts = [url.path().rsplit('/').next(), url.password()];
        parts.into_iter().flatten().map(str::to_owned).collect()
    }
}

impl TestApp {
    /// Imports from the source `dwh`, as the dataset `dwh`.
    pub async fn query(&self, query: &str) -> Reply {
        self.post_json("/v1/datasets/import", json!({"source": "dwh", "query": query})).await
    }

    pub async fn rows(&self, dataset: &str) -> Value {
        self.get(&format!("/v1/datasets/{dataset}/rows?limit=1000")).await.json(200)["items"].take()
    }
}
