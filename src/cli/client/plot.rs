//! `fitd plot`.

use std::path::{Path, PathBuf};

use reqwest::{Method, RequestBuilder};

use super::{
    api::{Api, send},
    failure::{Failure, Result},
    output::{Destination, has_extension, json_preview, no_preview},
};

#[derive(clap::Args)]
pub struct Plot {
    /// A model, or the id of a running or diverged job
    model: String,
    /// The plot to draw; without it, those that apply are listed
    name: Option<String>,
    /// For the plot `effect`: the column to show [default: the most important]
    #[arg(long, requires = "name")]
    column: Option<String>,
    /// For a forecast's plots: the series, repeated for each series column [default: the largest]
    #[arg(long, value_name = "VALUE", requires = "name")]
    only: Vec<String>,
    /// Write here: the plot's numbers for .json, otherwise SVG
    #[arg(short, long, value_name = "FILE", requires = "name")]
    output: Option<PathBuf>,
}

impl Plot {
    pub async fn run(self, api: &Api) -> Result<()> {
        let owners = if self.model.starts_with("job_") { "jobs" } else { "models" };
        let Some(name) = self.name else {
            let plots = api.get(&["v1", owners, &self.model, "plots"]).await?;
            return api.show_list(&plots, &[("name", "/name"), ("title", "/title")]);
        };
        let request = |file: &str| {
            let request = api.request(Method::GET, &["v1", owners, &self.model, "plots", file])?;
            let picked = Vec::from_iter(self.only.iter().map(|value| ("series", value)));
            Ok(request.query(&[("column", &self.column)]).query(&picked))
        };
        download(api, &name, self.output.as_deref(), request).await
    }
}

/// Writes the plot `name` to `output`. `request` asks for it by its file's name.
pub async fn download(
    api: &Api,
    name: &str,
    output: Option<&Path>,
    request: impl FnOnce(&str) -> Result<RequestBuilder>,
) -> Result<()> {
    if ["png", "jpg", "jpeg", "pdf"].iter().any(|end| has_extension(output, end)) {
        return Err(Failure::Local("Plots are written as .svg or .json.".to_owned()));
    }
    let numbers = has_extension(output, "json") || api.json && !has_extension(output, "svg");
    let request = request(&format!("{name}.{}", if numbers { "json" } else { "svg" }))?;
    let destination = Destination::open(output)?;
    let preview = if numbers { json_preview } else { no_preview };
    destination.receive(send(request).await?, preview).await
}
