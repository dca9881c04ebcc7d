//! `fitd evaluate`.

use std::path::PathBuf;

use reqwest::Method;

use super::{
    api::{Api, fetch},
    failure::Result,
    reading::ReadingFlags,
    report,
    upload::attach,
};

#[derive(clap::Args)]
pub struct Evaluate {
    /// NAME, NAME@3, NAME@latest or NAME@ALIAS
    model: String,
    /// New rows, which without the target show drift alone, or `-` for standard input
    #[arg(required_unless_present = "dataset")]
    file: Option<PathBuf>,
    /// Score on a stored dataset rather than a file
    #[arg(long, value_name = "REF", conflicts_with_all = ["file", "ReadingFlags"])]
    dataset: Option<String>,
    /// The probability from which the positive class is predicted
    #[arg(long)]
    threshold: Option<f64>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Evaluate {
    pub async fn run(self, api: &Api) -> Result<()> {
        let request = api.request(Method::POST, &["v1", "models", &self.model, "evaluate"])?;
        let request = request.query(&[("threshold", self.threshold)]);
        let request = match self.file {
            Some(file) => attach(request.query(&self.reading), &[file])?,
            None => request.query(&[("dataset", self.dataset)]),
        };
        api.show(&fetch(request).await?, report::evaluation)
    }
}
