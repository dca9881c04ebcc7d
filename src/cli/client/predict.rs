//! `fitd predict`.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use reqwest::{Method, RequestBuilder, header::ACCEPT};
use serde::Serialize;

use super::{
    api::{Api, send},
    failure::{Failure, Result},
    output::{Destination, has_extension, json_preview, no_preview},
    reading::ReadingFlags,
    table, text,
    upload::attach,
};
use crate::table::TypedFormat;

const PREVIEW_ROWS: usize = 40;

#[derive(clap::Args)]
pub struct Predict {
    /// NAME, NAME@3, NAME@latest or NAME@ALIAS
    model: String,
    /// The rows to score, `-` for standard input, or one mono WAV file for each microphone
    #[arg(value_name = "FILE", required_unless_present = "dataset")]
    files: Vec<PathBuf>,
    /// Score a stored dataset rather than a file
    #[arg(long, value_name = "REF", conflicts_with_all = ["files", "ReadingFlags"])]
    dataset: Option<String>,
    /// Write here: as the name says for .json, .parquet, .arrow, .feather and .wav, otherwise as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    reading: ReadingFlags,
}

#[derive(clap::Args, Serialize)]
struct Extras {
    /// Add prediction intervals of this coverage, such as 0.95
    #[arg(long, value_name = "LEVEL")]
    intervals: Option<f64>,
    /// Add each column's contribution to each prediction
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    explain: bool,
    /// The probability from which the positive class is predicted
    #[arg(long)]
    threshold: Option<f64>,
    /// Give only the N likeliest classes, each with its probability
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

impl Predict {
    pub async fn run(self, api: &Api) -> Result<()> {
        let output = TableOutput::open(api, self.output.as_deref())?;
        let request = api.request(Method::POST, &["v1", "models", &self.model, "predict"])?;
        let request = request.query(&self.extras);
        let request = match &self.dataset {
            Some(dataset) => request.query(&[("dataset", dataset)]),
            None => attach(request.query(&self.reading), &self.files)?,
        };
        output.receive(request).await
    }
}

/// Where an answer of many rows goes, and in which format.
pub struct TableOutput {
    accept: &'static str,
    preview: fn(File) -> io::Result<String>,
    destination: Destination,
}

impl TableOutput {
    pub fn open(api: &Api, output: Option<&Path>) -> Result<Self> {
        let unwritten = ["xlsx", "xls", "ods", "tsv", "jsonl", "gz"];
        if let Some(extension) = unwritten.iter().find(|end| has_extension(output, end)) {
            return Err(Failure::Local(format!(
                "Predictions are written as .csv, .json, .parquet, .arrow or .wav, not as .{extension}."
            )));
        }
        let binary = [
            ("wav", "audio/wav"),
            ("parquet", TypedFormat::Parquet.media_type()),
            ("arrow", TypedFormat::ArrowFile.media_type()),
            ("feather", TypedFormat::ArrowFile.media_type()),
        ];
        let binary = binary.into_iter().find(|(extension, _)| has_extension(output, extension));
        let (accept, preview): (_, fn(File) -> io::Result<String>) = if let Some(found) = binary {
            (found.1, no_preview)
        } else if has_extension(output, "json") || api.json && !has_extension(output, "csv") {
            ("application/json", json_preview)
        } else {
            ("text/csv", csv_preview)
        };
        Ok(Self { accept, preview, destination: Destination::open(output)? })
    }

    pub async fn receive(self, request: RequestBuilder) -> Result<()> {
        let response = send(request.header(ACCEPT, self.accept)).await?;
        // Only JSON has a place for warnings, so the others' come in a header.
        if let Some(listed) = response.headers().get("fitd-warnings") {
            text::warn(&serde_json::from_slice(listed.as_bytes()).unwrap_or_default());
        }
        self.destination.receive(response, self.preview).await
    }
}

fn csv_preview(file: File) -> io::Result<String> {
    let mut reader = csv::Reader::from_reader(file);
    let cells = |record: &csv::StringRecord| record.iter().map(text::safe).collect::<Vec<_>>();
    let header = cells(reader.headers()?);
    let mut records = reader.records();
    let rows = records.by_ref().take(PREVIEW_ROWS).map(|record| Ok(cells(&record?)));
    let shown = table::grid(&header, &rows.collect::<io::Result<Vec<_>>>()?);
    Ok(match records.count() {
        0 => shown,
        more => format!("{shown}\n  … and {more} more rows; write them all with -o FILE"),
    })
}
