//! `fitd schedules`.

use std::path::PathBuf;

use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{
    Listing,
    api::{Api, fetch},
    failure::{Failure, Result},
    jobs,
    reading::ReadingFlags,
    sources::{OriginFlags, read_text},
    text::{self, plain},
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List schedules, the newest first
    List(Listing),
    /// Make a schedule that imports, trains, scores or prunes
    Create(Box<Definition>),
    /// Change what the flags state, and keep the rest
    Update(Box<Definition>),
    /// Show a schedule
    Show { name: String },
    /// Run a schedule now, and wait for the run; Ctrl-C leaves it running
    Run {
        name: String,
        /// Print the run and return
        #[arg(long)]
        no_wait: bool,
    },
    /// List a schedule's runs, the newest first
    Runs {
        name: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Stop a schedule's ticks
    Pause { name: String },
    /// Let a paused schedule tick again
    Resume { name: String },
    /// Delete a schedule and its history; what it has made stays
    Delete { name: String },
}

#[derive(clap::Args)]
pub struct Definition {
    name: String,
    /// Minute, hour, day, month and weekday, such as '0 3 * * MON'
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// The zone whose clock --cron is read on, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    cron_timezone: Option<String>,
    /// Run only on request, until it is resumed
    #[arg(long)]
    paused: bool,
    /// The whole schedule as JSON, to which the other flags are applied
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// A step to remove
    #[arg(long, value_name = "STEP", value_parser = ["import", "job", "score", "prune"])]
    without: Vec<String>,
    #[command(flatten, next_help_heading = "Importing")]
    origin: OriginFlags,
    /// The imported dataset's name [default: the schedule's]; without an import, the one to train on
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// Make each dataset from this one's rows and then the imported ones
    #[arg(long, value_name = "REF")]
    extends: Option<String>,
    /// With --extends, replace the rows that have the same value in this column
    #[arg(long, value_name = "COLUMN")]
    key_column: Option<String>,
    /// The column to predict
    #[arg(short, long, value_name = "COLUMN", help_heading = "Training")]
    target: Option<String>,
    /// auto (the default), or another that `fitd algorithms` lists
    #[arg(short, long, help_heading = "Training")]
    algorithm: Option<String>,
    /// The model's name [default: DATASET-TARGET]
    #[arg(short, long, value_name = "NAME", help_heading = "Training")]
    model: Option<String>,
    /// Point the alias `default` at each new version, always or only if it is better
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, help_heading = "Training")]
    #[arg(default_missing_value = "true", value_parser = ["true", "false", "if_better"])]
    promote: Option<String>,
    /// Any other fields of a job, such as '{"exclude": ["phone"], "effort": "quick"}'
    #[arg(long, value_name = "JSON", value_parser = object, help_heading = "Training")]
    job: Option<Map<String, Value>>,
    /// Predict the imported rows into a dataset [default: DATASET-scored]
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, help_heading = "Scoring")]
    score: Option<Option<String>>,
    /// The model to predict with [default: the one that the schedule trains]
    #[arg(long, value_name = "REF", help_heading = "Scoring")]
    score_model: Option<String>,
    /// Delete the schedule's versions but for the newest N, and those with an alias
    #[arg(long, value_name = "N", help_heading = "Pruning")]
    keep_versions: Option<u32>,
    /// Delete the schedule's datasets but for the newest N, and those of versions with an alias
    #[arg(long, value_name = "N", help_heading = "Pruning")]
    keep_datasets: Option<u32>,
    #[command(flatten)]
    reading: ReadingFlags,
}

fn object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("expected a JSON object: {error}"))
}

/// Sets the field at `path`, unless `value` is `null`, and makes the objects on the way.
fn set(mut place: &mut Value, path: &[&str], value: impl serde::Serialize) {
    let value = json!(value);
    if !value.is_null() {
        for field in path {
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[field];
        }
        *place = value;
    }
}

impl Definition {
    /// `schedule` with what the flags state.
    fn applied_to(self, mut schedule: Value) -> Result<Value> {
        if let Some(file) = &self.file {
            let doing = format!("read {}", file.display());
            schedule = object(&read_text(file)?).map_err(|why| Failure::local(doing, why))?.into();
        }
        self.without.iter().for_each(|step| schedule[step] = Value::Null);
        let (origin, at) = (self.origin.fields()?, &mut schedule);
        // Only a source or a query alone leaves the rest of the old origin.
        if let Some(import) = at["import"].as_object_mut()
            && (origin.len() > 1
                || ["url", "model"].iter().any(|field| origin.contains_key(*field)))
        {
            import.retain(|field, _| {
                !matches!(&**field, "url" | "source" | "query" | "path" | "model")
            });
        }
        set(at, &["name"], self.name);
        set(at, &["cron"], self.cron);
        set(at, &["timezone"], self.cron_timezone);
        set(at, &["paused"], self.paused.then_some(true));
        origin.iter().for_each(|(field, value)| set(at, &["import", field], value));
        set(at, &["import", "extends"], self.extends);
        set(at, &["import", "key"], self.key_column);
        for (option, value) in json!(self.reading).as_object().into_iter().flatten() {
            set(at, &["import", "options", option], value);
        }
        let dataset = if at["import"].is_null() { ["job", "dataset"] } else { ["import", "name"] };
        set(at, &dataset, self.dataset);
        set(at, &["job", "target"], self.target);
        set(at, &["job", "algorithm"], self.algorithm);
        set(at, &["job", "model"], self.model);
        let promote = self.promote.map(|when| when.parse().map_or(json!(when), Value::Bool));
        set(at, &["job", "promote"], promote);
        for (field, value) in self.job.into_iter().flatten() {
            // `null` has a meaning in a job: it clears an inherited setting.
            set(at, &["job", &field], true);
            at["job"][field] = value;
        }
        if self.score.is_some() && at["score"].is_null() {
            at["score"] = json!({});
        }
        set(at, &["score", "name"], self.score.flatten());
        set(at, &["score", "model"], self.score_model);
        set(at, &["prune", "keep_versions"], self.keep_versions);
        set(at, &["prune", "keep_datasets"], self.keep_datasets);
        Ok(schedule)
    }
}

impl Action {
    pub async fn run(self, api: &Api) -> Result<()> {
        let post = |name: &str, verb| api.request(Method::POST, &["v1", "schedules", name, verb]);
        match self {
            Self::List(Listing { limit }) => api.show_list(
                &api.list(&["v1", "schedules"], limit).await?,
                &[
                    ("name", "/name"),
                    ("cron", "/cron"),
                    ("timezone", "/timezone"),
                    ("paused", "/paused"),
                    ("next run", "/next_run_at"),
                    ("last run", "/last_run/status"),
                ],
            ),
            Self::Create(definition) => {
                let request = api.request(Method::POST, &["v1", "schedules"])?;
                api.show(&fetch(request.json(&definition.applied_to(json!({}))?)).await?, describe)
            }
            Self::Update(definition) => {
                let path = ["v1", "schedules", &definition.name.clone()];
                let changed = definition.applied_to(api.get(&path).await?)?;
                api.show(&fetch(api.request(Method::PUT, &path)?.json(&changed)).await?, describe)
            }
            Self::Show { name } => api.show(&api.get(&["v1", "schedules", &name]).await?, describe),
            Self::Run { name, no_wait } => {
                let run = fetch(post(&name, "run")?).await?;
                if no_wait { api.show(&run, text::fields) } else { follow(api, &name, run).await }
            }
            Self::Runs { name, listing } => api.show_list(
                &api.list(&["v1", "schedules", &name, "runs"], listing.limit).await?,
                &[
                    ("started", "/created_at"),
                    ("status", "/status"),
                    ("step", "/step"),
                    ("model", "/model/name"),
                    ("version", "/model/version"),
                    ("promoted", "/promoted"),
                    ("error", "/error/detail"),
                ],
            ),
            Self::Pause { name } => api.show(&fetch(post(&name, "pause")?).await?, describe),
            Self::Resume { name } => api.show(&fetch(post(&name, "resume")?).await?, describe),
            Self::Delete { name } => {
                api.delete(api.request(Method::DELETE, &["v1", "schedules", &name])?, &name).await
            }
        }
    }
}

fn describe(schedule: &Value) -> String {
    let mut shown = schedule.clone();
    shown["last_run"] = schedule["last_run"]["status"].clone();
    if schedule["score"] == json!({}) {
        shown["score"] = true.into();
    }
    text::fields(&shown)
}

/// Waits for the run and tells what it made. Any end but success is a failure.
async fn follow(api: &Api, schedule: &str, run: Value) -> Result<()> {
    let path = ["v1", "schedules", schedule, "runs", &plain(&run["id"])];
    let run = jobs::wait(api, &path, run).await?;
    api.show(&run, |run| {
        let version =
            format!("{}@{}", plain(&run["model"]["name"]), plain(&run["model"]["version"]));
        let lines = [
            ("run", format!("{} {}", plain(&run["id"]), plain(&run["status"]))),
            ("imported", plain(&run["dataset"])),
            ("trained", if run["model"].is_null() { String::new() } else { version }),
            (
                "promoted",
                if run["model"].is_null() { String::new() } else { plain(&run["promoted"]) },
            ),
            ("because", plain(&run["promotion"])),
            ("scored", plain(&run["scores"])),
            ("pruned", plain(&run["pruned"])),
        ];
        let lines = lines.iter().filter(|(_, text)| !text.is_empty());
        Vec::from_iter(lines.map(|(label, text)| format!("{label:<9} {text}"))).join("\n")
    })?;
    jobs::succeeded(&run, "run")
}
