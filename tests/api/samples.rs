//! Made-up tables whose right answers are known exactly, and requests on them.

use std::{fmt::Write as _, io::Write as _};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::app::TestApp;

/// `y = 1 + slope × x`, for x from 0.5 in steps of 1.
pub fn line(rows: usize, slope: f64) -> String {
    (0..rows).map(|row| row as f64 + 0.5).fold("x,y\n".to_owned(), |mut file, x| {
        writeln!(file, "{x},{}", 1.0 + slope * x).unwrap();
        file
    })
}

/// Older people and city dwellers tend to buy; every seventh row goes against that.
pub fn buyers() -> String {
    (0..120).fold("age,area,buys\n".to_owned(), |mut file, row| {
        let (age, area) = (20 + row * 37 % 50, ["city", "town", "farm"][row % 3]);
        let buys = (age + if area == "city" { 10 } else { 0 } > 48) != (row % 7 == 0);
        writeln!(file, "{age},{area},{}", if buys { "yes" } else { "no" }).unwrap();
        file
    })
}

/// A least-squares fit of `y`, as the model `line`.
pub fn fit_line(dataset: &str) -> Value {
    json!({"dataset": dataset, "target": "y", "algorithm": "linear", "model": "line"})
}

/// A descent that runs until it is stopped.
pub fn endless(dataset: &str) -> Value {
    let params = json!({"solver": "gradient_descent", "learning_rate": 1e-7, "tolerance": 0, "max_iterations": 100_000_000});
    with(
        fit_line(dataset),
        json!({"model": "endless", "params": params, "validation": {"method": "none"}}),
    )
}

pub fn with(mut request: Value, more: Value) -> Value {
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

pub fn is_descending(job: &Value) -> bool {
    job["status"] == "running" && job["progress"]["iteration"].as_u64() > Some(0)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

impl TestApp {
    /// Adds a version of the model `line`, from a new dataset `line`.
    pub async fn train_line(&self, slope: f64) -> Value {
        self.upload("line", line(20, slope)).await;
        self.train(fit_line("line")).await
    }

    /// The version that answers for `model`, and its prediction at x = 10.
    pub async fn line_at_ten(&self, model: &str) -> (u64, f64) {
        let reply = self.predict(model, json!({"x": 10})).await.json(200);
        (
            reply["version"].as_u64().unwrap(),
            (reply["predictions"][0].as_f64().unwrap() * 1e6).round() / 1e6,
        )
    }

    pub async fn train_buyers(&self) {
        self.upload("buyers", buyers()).await;
        self.train(json!({"dataset": "buyers", "target": "buys", "algorithm": "logistic", "model": "buys"})).await;
    }
}
