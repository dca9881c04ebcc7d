//! `fitd anomalies`, and the part of a report that is about unusual rows.

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    api::{Api, fetch},
    failure::Result,
    table,
    text::{items, plain},
};
use crate::prose::percent;

#[derive(clap::Args)]
pub struct Anomalies {
    /// NAME, NAME@3, NAME@latest or NAME@ALIAS
    model: String,
    /// How many rows, up to 1000
    #[arg(short, default_value_t = 20)]
    n: usize,
}

impl Anomalies {
    pub async fn run(self, api: &Api) -> Result<()> {
        let request = api.request(Method::GET, &["v1", "models", &self.model, "anomalies"])?;
        let listed = fetch(request.query(&[("n", self.n)])).await?;
        api.show(&listed, |listed| {
            Vec::from_iter(items(&listed["items"]).iter().map(row)).join("\n")
        })
    }
}

/// A heading, and a line for each reason.
fn row(row: &Value) -> String {
    let ids =
        if row["ids"].is_null() { String::new() } else { format!(" ({})", plain(&row["ids"])) };
    let mut text = format!("Row {}{ids}: score {}", plain(&row["row"]), plain(&row["score"]));
    text += if row["flagged"] == true { "" } else { ", not flagged" };
    text += match row["known"].as_bool() {
        Some(true) => ", a known case",
        Some(false) => ", marked as ordinary",
        None => "",
    };
    items(&row["reasons"])
        .iter()
        .fold(text, |text, reason| text + "\n  " + &plain(&reason["message"]))
}

/// Empty for a model of another task.
pub fn summary(model: &Value) -> String {
    let Some(found) = model.get("anomaly") else { return String::new() };
    let source = match found["share_from"].as_str() {
        Some("known_cases") => "as the known cases advise",
        Some("request") => "as asked",
        _ => "by default; --share changes it",
    };
    let mut lines = vec![format!(
        "Flagged: {} rows that score above {}, the strangest {} ({source})",
        plain(&found["flagged"]),
        plain(&found["threshold"]),
        percent(found["share"].as_f64().unwrap_or_default()),
    )];
    if let Some(known) = found.get("known_cases").filter(|known| known["rows"] != json!(0)) {
        let [rows, target, values] =
            [&known["rows"], &model["target"], &known["values"]].map(plain);
        lines.push(format!("Known cases: {rows} rows whose {target} is {values}"));
    }
    let columns = [("row", "/row"), ("score", "/score"), ("because of", "/columns")];
    lines.push(format!(
        "\nStrangest rows (`fitd anomalies {}` says why)",
        super::report::reference(model)
    ));
    lines.push(table::of_columns(items(&found["strangest"]), &columns));
    lines.join("\n")
}
