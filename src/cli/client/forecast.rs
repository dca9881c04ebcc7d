//! `fitd forecast`: from a file to its next periods in one command, or from a stored model.

use std::{path::PathBuf, slice};

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    api::Api,
    datasets,
    failure::{Failure, Result},
    interruptible,
    job_request::{ForecastFlags, without_nulls},
    jobs,
    predict::TableOutput,
    reading::ReadingFlags,
    report::{self, section},
    table,
    text::{self, items, plain},
    train,
    upload::attach,
};

const MOST_LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Forecast {
    /// With --target, the table to train on. Otherwise a model: NAME, NAME@3 or NAME@ALIAS
    #[arg(value_name = "FILE|MODEL")]
    source: String,
    /// For a model: newer rows, or coming ones with their known columns. Nothing is stored
    #[arg(value_name = "ROWS", conflicts_with = "target")]
    rows: Option<PathBuf>,
    /// The column to forecast; it makes the command train a model first
    #[arg(short, long, value_name = "COLUMN")]
    target: Option<String>,
    /// auto (the default), or another that `fitd algorithms` lists
    #[arg(short, long, requires = "target")]
    algorithm: Option<String>,
    /// The new model's name [default: DATASET-TARGET]
    #[arg(short, long, value_name = "NAME", requires = "target")]
    model: Option<String>,
    /// The share of periods that the intervals are to cover
    #[arg(long, value_name = "LEVEL", default_value_t = 0.9)]
    intervals: f64,
    /// Forecast only the series with this value; repeat it for each series column, in order
    #[arg(long, value_name = "VALUE")]
    only: Vec<String>,
    /// Write here: as the name says for .json, .parquet, .arrow and .feather, otherwise as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: ForecastFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Forecast {
    pub async fn run(self, api: &Api) -> Result<()> {
        let output = TableOutput::open(api, self.output.as_deref())?;
        let stated = self.flags.fields(&Value::Null);
        let model = match (&self.target, stated.keys().find(|field| *field != "horizon")) {
            (Some(target), _) => self.train(api, target).await?,
            (None, None)
                if self.rows.is_some() || !std::path::Path::new(&self.source).is_file() =>
            {
                self.source.clone()
            }
            (None, None) => {
                return Err(Failure::Local(format!(
                    "To forecast from {}, name its column with --target.",
                    self.source
                )));
            }
            (None, Some(field)) => {
                let flag = field.replace('_', "-");
                return Err(Failure::Local(format!(
                    "--{flag} is for training, which needs --target. To pick a series, use --only."
                )));
            }
        };
        let method = if self.rows.is_some() { Method::POST } else { Method::GET };
        let request = api.request(method, &["v1", "models", &model, "forecast"])?;
        let request = request
            .query(&[("intervals", self.intervals)])
            .query(&[("horizon", self.flags.horizon)]);
        let request =
            request.query(&Vec::from_iter(self.only.iter().map(|value| ("series", value))));
        let request = match &self.rows {
            Some(rows) => attach(request.query(&self.reading), slice::from_ref(rows))?,
            None => request,
        };
        interruptible(output.receive(request)).await
    }

    /// Gives the new version. Its report is a remark, so that the output is the forecast alone.
    async fn train(&self, api: &Api, target: &str) -> Result<String> {
        let file = PathBuf::from(&self.source);
        let name = datasets::name_for(&file);
        let dataset =
            interruptible(train::upload(api, slice::from_ref(&file), &name, &self.reading)).await?;
        let mut request = without_nulls(json!({
            "dataset": dataset["id"], "task": "forecast", "target": target, "algorithm": self.algorithm, "model": self.model,
        }));
        self.flags.fields(&dataset).into_iter().for_each(|(field, value)| request[field] = value);
        let finish = async |job: Value| {
            let job = jobs::wait(api, &["v1", "jobs", &plain(&job["id"])], job).await?;
            jobs::succeeded(&job, "job")?;
            Ok(report::reference(&job["model"]))
        };
        let reference = train::submit(api, &request, finish).await?;
        let report = report::model(&api.get(&["v1", "models", &reference]).await?);
        report.lines().chain([""]).for_each(|line| api.remark(line));
        Ok(reference)
    }
}

/// A forecast's part of a model's report; empty for any other model.
pub fn summary(model: &Value) -> String {
    let own = &model["forecast"];
    let Some(sentence) = own["summary"].as_str() else { return String::new() };
    let scored = |first| {
        [
            first,
            ("MASE", "/metrics/mase"),
            ("seasonal naive", "/baseline/mase"),
            ("weighted error", "/metrics/wape"),
        ]
    };
    let unusual = [
        ("series", "/series"),
        ("time", "/time"),
        ("actual", "/actual"),
        ("forecast", "/prediction"),
    ];
    let listed = |title, field: &str, columns: [(&str, &str); 4]| {
        let rows = Some(items(&own[field])).filter(|rows| rows.len() > 1 || field == "unusual");
        section(title, rows.unwrap_or_default(), MOST_LISTED, |rows| {
            table::of_columns(rows, &columns)
        })
    };
    report::paragraphs([
        text::safe(sentence),
        listed("By step", "by_step", scored(("step", "/step"))),
        listed("By series, the largest first", "by_series", scored(("series", "/series"))),
        listed("Far from their forecast", "unusual", unusual),
    ])
}
