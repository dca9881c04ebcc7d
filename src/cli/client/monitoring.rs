//! `fitd monitoring` and `fitd outcomes`.

use std::path::PathBuf;

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    api::{Api, fetch},
    failure::Result,
    plot,
    reading::ReadingFlags,
    table,
    text::{self, items, plain},
    upload::attach,
};

const MOST_COLUMNS: usize = 10;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct MonitoringArgs {
    /// NAME for all its versions, or NAME@3 for one
    #[arg(required = true)]
    model: Option<String>,
    /// How many days to show [default: 30]
    #[arg(long)]
    days: Option<u32>,
    #[command(subcommand)]
    action: Option<MonitoringAction>,
}

#[derive(clap::Subcommand)]
enum MonitoringAction {
    /// Keep a model's predictions by id, so that outcomes can be matched to them
    Keep {
        name: String,
        /// The column that names each row
        #[arg(long, value_name = "COLUMN")]
        id: String,
        /// For how many days [default: as it is, or 90]
        #[arg(long, alias = "keep-days")]
        days: Option<u32>,
        /// Keep the inputs too, to retrain on; --rows=false deletes those that are kept
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        rows: Option<bool>,
    },
    /// Stop keeping a model's predictions, and delete those that are kept
    Stop { name: String },
    /// Show what is kept under an id
    Find { name: String, id: String },
    /// Delete what is kept under an id
    Forget { name: String, id: String },
    /// Draw volume, drift, score, predictions or input
    Plot {
        model: String,
        plot: String,
        /// How many days to show [default: 30]
        #[arg(long)]
        days: Option<u32>,
        /// For the plot `input`: the column to show [default: the most changed]
        #[arg(long)]
        column: Option<String>,
        /// Write here: the plot's numbers for .json, otherwise SVG
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

impl MonitoringArgs {
    pub async fn run(self, api: &Api) -> Result<()> {
        let at = |method, name: &str, part| api.request(method, &["v1", "models", name, part]);
        match self.action {
            None => {
                let request = at(Method::GET, &self.model.unwrap_or_default(), "monitoring")?;
                api.show(&fetch(request.query(&[("days", self.days)])).await?, describe)
            }
            Some(MonitoringAction::Keep { name, id, days, rows }) => {
                // A flag that is left out must not shorten the time, or delete the rows.
                let now =
                    fetch(at(Method::GET, &name, "monitoring")?.query(&[("days", 1)])).await?;
                let days = days.map_or(now["keep_days"].clone(), Value::from);
                let settings = json!({ "id": id, "keep_days": days, "rows": rows.unwrap_or(now["rows"] == true) });
                api.show(
                    &fetch(at(Method::PUT, &name, "monitoring")?.json(&settings)).await?,
                    keeping,
                )
            }
            Some(MonitoringAction::Stop { name }) => {
                let request = at(Method::PUT, &name, "monitoring")?.json(&json!({ "id": null }));
                api.show(&fetch(request).await?, keeping)
            }
            Some(MonitoringAction::Find { name, id }) => {
                let found =
                    fetch(at(Method::GET, &name, "predictions")?.query(&[("id", id)])).await?;
                api.show(&found, |found| table::of_fields(items(&found["items"]), plain))
            }
            Some(MonitoringAction::Forget { name, id }) => {
                let request = at(Method::DELETE, &name, "predictions")?.query(&[("id", &id)]);
                api.delete(request, &format!("what {name} kept for {id}")).await
            }
            Some(MonitoringAction::Plot { model, plot, days, column, output }) => {
                let request = |file: &str| {
                    let request =
                        api.request(Method::GET, &["v1", "models", &model, "monitoring", file])?;
                    Ok(request.query(&[("days", days)]).query(&[("column", column)]))
                };
                plot::download(api, &plot, output.as_deref(), request).await
            }
        }
    }
}

fn keeping(settings: &Value) -> String {
    let inputs = if settings["rows"] == true { "with" } else { "without" };
    match plain(&settings["id"]) {
        id if id.is_empty() => "Predictions are counted, and not kept.".to_owned(),
        id => format!(
            "Predictions are kept by `{id}` for {} days, {inputs} their inputs.",
            plain(&settings["keep_days"])
        ),
    }
}

fn describe(report: &Value) -> String {
    let mut parts = vec![plain(&report["summary"]), keeping(report)];
    parts.extend(text::messages("alert", &report["alerts"]));
    let day = |day: &Value| {
        let drifted = items(&day["drift"]).iter().filter(|it| it["drifted"] == true).take(3);
        let unless_none = |field: &str| Some(&day[field]).filter(|count| **count != 0).cloned();
        json!({
            "day": day["day"],
            "version": day["version"],
            "predictions": day["predictions"],
            "errors": unless_none("errors"),
            "mean": day["mean_prediction"],
            "outcomes": unless_none("outcomes"),
            "loss": day["metrics"]["loss"],
            "drifted": Vec::from_iter(drifted.map(|it| &it["column"])),
        })
    };
    let days = Vec::from_iter(items(&report["days"]).iter().map(day));
    let drift = items(&report["drift"]);
    let figures =
        report["metrics"].as_object().into_iter().flatten().filter(|(_, value)| value.is_number());
    let scores = Vec::from_iter(figures.map(|(name, live)| {
        json!({ "metric": name, "live": live, "validation": report["validation"][name], "baseline": report["baseline"][name] })
    }));
    for records in [&days[..], &drift[..drift.len().min(MOST_COLUMNS)], &scores] {
        parts.extend(
            (!records.is_empty()).then(|| format!("\n{}", table::of_fields(records, plain))),
        );
    }
    parts.join("\n")
}

#[derive(clap::Args)]
pub struct OutcomesArgs {
    /// The model's name
    name: String,
    /// A table with the id and the target, or `-` for standard input
    #[arg(required_unless_present = "dataset")]
    file: Option<PathBuf>,
    /// Take them from a stored dataset rather than a file
    #[arg(long, value_name = "REF", conflicts_with_all = ["file", "ReadingFlags"])]
    dataset: Option<String>,
    /// Give them only to predictions made before this date or time
    #[arg(long, value_name = "TIME")]
    predicted_before: Option<String>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl OutcomesArgs {
    pub async fn run(self, api: &Api) -> Result<()> {
        let request = api.request(Method::POST, &["v1", "models", &self.name, "outcomes"])?;
        let request = request.query(&[("predicted_before", self.predicted_before)]);
        let request = match self.file {
            Some(file) => attach(request.query(&self.reading), &[file])?,
            None => request.query(&[("dataset", self.dataset)]),
        };
        api.show(&fetch(request).await?, |reply| {
            let [matched, unmatched] = ["matched", "unmatched"].map(|field| plain(&reply[field]));
            let counts = format!("{matched} matched a kept prediction, and {unmatched} did not.");
            [vec![counts], text::messages("warning", &reply["warnings"])].concat().join("\n")
        })
    }
}
