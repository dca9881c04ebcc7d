//! `fitd jobs`, and following a job to its end.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::Method;
use serde_json::Value;

use super::{
    FilteredListing,
    api::{Api, fetch},
    datasets,
    failure::{Failure, Result},
    models, table,
    text::{self, items, plain},
};
use crate::problem::{Code, Problem};

/// A job outlives a restart of its server, so following it waits this long for the server.
const PATIENCE: Duration = Duration::from_secs(60);
const BAR_STEPS: u64 = 1000;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List jobs, the newest first
    List {
        /// train (the default), import or score
        #[arg(long)]
        kind: Option<String>,
        #[command(flatten)]
        listing: FilteredListing,
    },
    /// Show a job's request and state
    Show { id: String },
    /// Wait for a job and print its model's report or its dataset; Ctrl-C leaves the job running
    Follow { id: String },
    /// Show the cost at each iteration of the final fit
    History { id: String },
    /// Stop a job
    Cancel { id: String },
}

impl Action {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::List { kind, listing } => api.show_list(
                &listing.fetch_kind(api, &["v1", "jobs"], kind).await?,
                &[
                    ("id", "/id"),
                    ("status", "/status"),
                    ("algorithm", "/request/algorithm"),
                    ("target", "/request/target"),
                    ("model", "/model/name"),
                    ("version", "/model/version"),
                    ("source", "/request/source"),
                    ("dataset", "/dataset"),
                    ("tags", "/request/tags"),
                    ("created", "/created_at"),
                ],
            ),
            Self::Show { id } => api.show(&api.get(&["v1", "jobs", &id]).await?, text::fields),
            Self::Follow { id } => follow(api, api.get(&["v1", "jobs", &id]).await?).await,
            Self::History { id } => {
                let history = api.get(&["v1", "jobs", &id, "history"]).await?;
                api.show(&history, |history| table::of_fields(items(&history["points"]), plain))
            }
            Self::Cancel { id } => api.show(&cancel(api, &id).await?, text::fields),
        }
    }
}

pub async fn cancel(api: &Api, id: &str) -> Result<Value> {
    fetch(api.request(Method::POST, &["v1", "jobs", id, "cancel"])?).await
}

/// Waits for `job` to end and prints its model. Any end but success is a failure.
pub async fn follow(api: &Api, job: Value) -> Result<()> {
    let job = wait(api, &["v1", "jobs", &plain(&job["id"])], job).await?;
    succeeded(&job, "job")?;
    if let Some(dataset) = job["dataset"].as_str() {
        return api.show(&api.get(&["v1", "datasets", dataset]).await?, datasets::describe);
    }
    let name = job["model"]["name"].as_str().unwrap_or_default();
    models::show_new(api, name, &job["model"]["version"], job["promoted"] == true).await
}

/// The failure of a job or a run that has `ended`, if it has one. `noun` is which of the two it is.
pub fn succeeded(ended: &Value, noun: &str) -> Result<()> {
    match serde_json::from_value::<Problem>(ended["error"].clone()) {
        _ if ended["status"] == "succeeded" => Ok(()),
        Ok(problem) => Err(problem.into()),
        Err(_) => Err(Failure::Local(format!("The {noun} was {}.", plain(&ended["status"])))),
    }
}

/// Shows the progress of the job or the run at `path`, until it ends.
pub async fn wait(api: &Api, path: &[&str], mut job: Value) -> Result<Value> {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed:>3} {wide_msg}");
    let bar = ProgressBar::new(BAR_STEPS)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    let seconds = if bar.is_hidden() { 20.0 } else { 0.2 };
    let mut away_since = None;
    while job["status"] == "queued" || job["status"] == "running" {
        let fraction = job["progress"]["fraction"].as_f64().unwrap_or_default();
        bar.set_position((fraction * BAR_STEPS as f64) as u64);
        bar.set_message(if away_since.is_some() { "reconnecting".into() } else { activity(&job) });

        let request = api.request(Method::GET, path)?;
        match fetch(request.query(&[("wait", seconds)])).await {
            Ok(latest) => (job, away_since) = (latest, None),
            Err(failure) if !may_pass(&failure) => return Err(failure),
            Err(failure) if away_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE => {
                if let [_, "jobs", id] = path {
                    api.remark(&format!("Carry on with: fitd jobs follow {id}"));
                }
                return Err(failure);
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(500)).await,
        }
    }
    Ok(job)
}

fn may_pass(failure: &Failure) -> bool {
    match failure {
        Failure::Refused(problem) => matches!(problem.code, Code::Unavailable | Code::Overloaded),
        other => matches!(other, Failure::Connection(_)),
    }
}

fn activity(job: &Value) -> String {
    let progress = &job["progress"];
    let [stage, iteration, cost] = ["stage", "iteration", "cost"].map(|at| plain(&progress[at]));
    match job["status"].as_str() {
        Some("queued") => "waiting for a worker".to_owned(),
        _ if job["step"].is_string() => plain(&job["step"]),
        _ if progress["rows"].is_number() => format!("{stage}: {} rows", progress["rows"]),
        _ if cost.is_empty() => stage,
        _ => format!("{stage}: iteration {iteration}, cost {cost}"),
    }
}
