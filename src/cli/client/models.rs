//! `fitd models`.

use std::path::PathBuf;

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    FilteredListing,
    api::{Api, fetch, send},
    failure::Result,
    output::{Destination, has_extension, no_preview},
    report,
    text::{self, items, plain},
    upload::attach,
};

const COLUMNS: &[(&str, &str)] = &[
    ("name", "/name"),
    ("version", "/version"),
    ("aliases", "/aliases"),
    ("algorithm", "/algorithm"),
    ("target", "/target"),
    ("loss", "/metrics/validation/loss"),
    ("rmse", "/metrics/validation/rmse"),
    ("log_loss", "/metrics/validation/log_loss"),
    ("accuracy", "/metrics/validation/accuracy"),
    ("tags", "/tags"),
    ("created", "/created_at"),
];

#[derive(clap::Subcommand)]
#[command(after_help = "A MODEL is NAME, NAME@3, NAME@latest or NAME@ALIAS.")]
pub enum Action {
    /// List models, the newest first
    List(FilteredListing),
    /// List a model's versions with their validation scores
    Versions {
        name: String,
        #[command(flatten)]
        listing: FilteredListing,
    },
    /// Print a model's report
    Show { model: String },
    /// Say which way each column acts; --json has the curves
    Effects { model: String },
    /// Make a version, such as NAME@3, the one that the bare name serves
    Promote { model: String },
    /// Point an alias at a version, such as NAME@3
    Alias { model: String, alias: String },
    /// Remove an alias
    Unalias { name: String, alias: String },
    /// Show or change a version's notes and tags
    Notes {
        model: String,
        /// The new notes; "" clears them
        notes: Option<String>,
        /// The new tags; "" clears them
        #[arg(long, value_delimiter = ',')]
        tags: Option<Vec<String>>,
    },
    /// Write a model to a file
    Export {
        model: String,
        /// fitd or onnx [default: onnx for a .onnx file, otherwise fitd]
        #[arg(long)]
        format: Option<String>,
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Add a model that `export` wrote in the fitd format
    Import {
        file: PathBuf,
        /// The model's name
        #[arg(long)]
        name: Option<String>,
    },
    /// Delete a version, such as NAME@3
    Delete {
        model: String,
        /// Delete the model with all its versions
        #[arg(long)]
        all: bool,
    },
}

impl Action {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::List(listing) => {
                api.show_list(&listing.fetch(api, &["v1", "models"]).await?, COLUMNS)
            }
            Self::Versions { name, listing } => {
                let path = ["v1", "models", &name, "versions"];
                api.show_list(&listing.fetch(api, &path).await?, COLUMNS)
            }
            Self::Show { model } => api.show(&report_of(api, &model).await?, report::model),
            Self::Effects { model } => {
                let effects = api.get(&["v1", "models", &model, "effects"]).await?;
                api.show(&effects, |effects| report::sentences(items(&effects["items"])))
            }
            Self::Promote { model } => point(api, "default", &model).await,
            Self::Alias { model, alias } => point(api, &alias, &model).await,
            Self::Unalias { name, alias } => {
                let path = ["v1", "models", &name, "aliases", &alias];
                api.delete(api.request(Method::DELETE, &path)?, &format!("{name}@{alias}")).await
            }
            Self::Notes { model, notes, tags } => annotate(api, &model, notes, tags).await,
            Self::Export { model, format, output } => {
                let implied =
                    if has_extension(output.as_deref(), "onnx") { "onnx" } else { "fitd" };
                let destination = Destination::open(output.as_deref())?;
                let request = api.request(Method::GET, &["v1", "models", &model, "export"])?;
                let request = request.query(&[("format", format.as_deref().unwrap_or(implied))]);
                destination.receive(send(request).await?, no_preview).await
            }
            Self::Import { file, name } => {
                let request = api.request(Method::POST, &["v1", "models", "import"])?;
                let model = fetch(attach(request.query(&[("name", name)]), &[file])?).await?;
                api.show(&model, |model| format!("Imported {}.", report::reference(model)))
            }
            Self::Delete { model, all } => {
                let request = api.request(Method::DELETE, &["v1", "models", &model])?;
                api.delete(request.query(&[("all", all.then_some(true))]), &model).await
            }
        }
    }
}

async fn point(api: &Api, alias: &str, reference: &str) -> Result<()> {
    let model = api.get(&["v1", "models", reference]).await?;
    let name = model["name"].as_str().unwrap_or_default();
    let request = api.request(Method::PUT, &["v1", "models", name, "aliases", alias])?;
    let answer = fetch(request.json(&json!({ "version": model["version"] }))).await?;
    let pointer = plain(&json!(format!("{name}@{alias}")));
    api.show(&answer, |_| format!("{pointer} now serves version {}.", plain(&model["version"])))
}

/// What is not given stays as it is.
async fn annotate(
    api: &Api,
    reference: &str,
    notes: Option<String>,
    tags: Option<Vec<String>>,
) -> Result<()> {
    let model = api.get(&["v1", "models", reference]).await?;
    let mut written = json!({ "notes": model["notes"], "tags": model["tags"] });
    if notes.is_some() || tags.is_some() {
        if let Some(notes) = notes {
            written["notes"] = json!(notes);
        }
        if let Some(tags) = tags {
            written["tags"] = tags.into_iter().filter(|tag| !tag.is_empty()).collect();
        }
        let version =
            format!("{}@{}", model["name"].as_str().unwrap_or_default(), model["version"]);
        let request = api.request(Method::PUT, &["v1", "models", &version, "notes"])?;
        written = fetch(request.json(&written)).await?;
    }
    api.show(&written, text::fields)
}

/// A model's document. For people to read, its effects are added.
async fn report_of(api: &Api, reference: &str) -> Result<Value> {
    let mut model = api.get(&["v1", "models", reference]).await?;
    if !api.json && model["importance"].is_array() {
        let version =
            format!("{}@{}", model["name"].as_str().unwrap_or_default(), model["version"]);
        // The report is worth printing also where a busy server has no time for these.
        if let Ok(mut effects) = api.get(&["v1", "models", &version, "effects"]).await {
            model["effects"] = effects["items"].take();
        }
    }
    Ok(model)
}

/// Prints the report of a version that was just trained, and how to use it.
pub async fn show_new(api: &Api, name: &str, version: &Value, promoted: bool) -> Result<()> {
    let model = report_of(api, &format!("{name}@{version}")).await?;
    api.show(&model, |model| {
        let (name, reference) = (plain(&model["name"]), report::reference(model));
        let (verb, rows) = match model["task"].as_str() {
            Some("forecast") => ("forecast", "[FILE]"),
            Some("recommend") => ("recommend", "--user ID"),
            _ => ("predict", "FILE"),
        };
        let advice = if promoted {
            format!("Use it:      fitd {verb} {name} {rows}")
        } else {
            format!(
                "Use it:      fitd {verb} {reference} {rows}\n\
                 Promote it:  fitd models promote {reference}    (until then `{name}` is unchanged)"
            )
        };
        format!("{}\n\n{advice}", report::model(model))
    })
}
