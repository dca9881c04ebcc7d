//! `fitd datasets`.

use std::path::{Path, PathBuf};

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{
    Listing,
    api::{Api, fetch, send},
    failure::Result,
    jobs,
    output::{Destination, has_extension, no_preview},
    reading::ReadingFlags,
    sources::OriginFlags,
    table,
    text::{self, items, plain},
    upload::attach,
};

const LONGEST_NAME: usize = 48;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List datasets, the newest first
    List(Listing),
    /// Store a file as a dataset
    Upload(Box<UploadArgs>),
    /// Have the server fetch a URL, a query's rows or a bucket's file, and store it as a dataset
    Import(Box<ImportArgs>),
    /// Show a dataset's columns, and how it was read
    Show { dataset: String },
    /// Show a dataset's first rows, as read
    Rows {
        dataset: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Fetch the file as it was uploaded
    Download {
        dataset: String,
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete a dataset; its models stay
    Delete { dataset: String },
}

#[derive(clap::Args)]
pub struct UploadArgs {
    /// The table, `-` for standard input, or one mono WAV file for each microphone
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    storing: Storing,
}

#[derive(clap::Args)]
pub struct ImportArgs {
    #[command(flatten)]
    origin: OriginFlags,
    /// Run it as a job, which shows its progress and survives a restart; Ctrl-C leaves it running
    #[arg(long)]
    job: bool,
    #[command(flatten)]
    storing: Storing,
}

#[derive(clap::Args)]
struct Storing {
    /// The dataset's name [default: that of the dataset it extends, or else the file's]
    #[arg(long)]
    name: Option<String>,
    /// Make the dataset from this one's rows and then the file's
    #[arg(long, value_name = "REF")]
    extends: Option<String>,
    /// With --extends, replace the rows that have the same value in this column
    #[arg(long, value_name = "COLUMN", requires = "extends")]
    key_column: Option<String>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Storing {
    fn extension(&self) -> [(&str, &Option<String>); 2] {
        [("extends", &self.extends), ("key", &self.key_column)]
    }
}

impl Action {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::List(Listing { limit }) => api.show_list(
                &api.list(&["v1", "datasets"], limit).await?,
                &[("id", "/id"), ("name", "/name"), ("rows", "/rows"), ("created", "/created_at")],
            ),
            Self::Upload(given) => {
                let UploadArgs { files, storing } = *given;
                let implied = storing.extends.is_none().then(|| name_for(&files[0]));
                let request = api.request(Method::POST, &["v1", "datasets"])?;
                let request = request
                    .query(&[("name", storing.name.clone().or(implied))])
                    .query(&storing.extension());
                api.show(&upload(request, &files, &storing.reading).await?, describe)
            }
            Self::Import(given) => {
                let ImportArgs { origin, job, storing } = *given;
                let request = api.request(Method::POST, &["v1", "datasets", "import"])?;
                let request = request.query(&storing.extension()).query(&storing.reading);
                let mut body = origin.fields()?;
                body.insert("name".to_owned(), storing.name.into());
                let answer =
                    fetch(request.query(&[("job", job.then_some(true))]).json(&body)).await?;
                if !job {
                    return api.show(&answer, describe);
                }
                api.remark(&format!("Queued {}.", plain(&answer["id"])));
                jobs::follow(api, answer).await
            }
            Self::Show { dataset } => {
                api.show(&api.get(&["v1", "datasets", &dataset]).await?, describe)
            }
            Self::Rows { dataset, listing } => {
                let rows = api.list(&["v1", "datasets", &dataset, "rows"], listing.limit).await?;
                api.show(&rows, |rows| table::of_fields(items(&rows["items"]), text::exact))
            }
            Self::Download { dataset, output } => {
                let destination = Destination::open(output.as_deref())?;
                let request = api.request(Method::GET, &["v1", "datasets", &dataset, "file"])?;
                destination.receive(send(request).await?, no_preview).await
            }
            Self::Delete { dataset } => {
                let request = api.request(Method::DELETE, &["v1", "datasets", &dataset])?;
                api.delete(request, &dataset).await
            }
        }
    }
}

pub async fn upload(
    request: RequestBuilder,
    files: &[PathBuf],
    reading: &ReadingFlags,
) -> Result<Value> {
    fetch(attach(request.query(reading), files)?).await
}

/// A valid name from a file's: `Sales (May).csv.gz` becomes `Sales-May`.
pub fn name_for(file: &Path) -> String {
    let unzipped =
        if has_extension(Some(file), "gz") { file.with_extension("") } else { file.to_owned() };
    let stem = unzipped.file_stem().unwrap_or_default().to_string_lossy();
    let words = stem.split(|character: char| !character.is_alphanumeric() && character != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let like_an_id = ["ds_", "job_", "key_"].iter().any(|prefix| name.starts_with(prefix));
    match name.as_str() {
        "" => "data".to_owned(),
        "import" | "latest" => format!("{name}-data"),
        _ if like_an_id => name.replacen('_', "-", 1),
        _ => name,
    }
}

pub fn headline(dataset: &Value) -> String {
    let [name, id, rows] = ["name", "id", "rows"].map(|field| plain(&dataset[field]));
    format!("dataset {name} ({id}): {rows} rows, {} columns", items(&dataset["columns"]).len())
}

pub fn describe(dataset: &Value) -> String {
    let options = |column: &Value| &dataset["read_as"]["columns"][plain(&column["name"])];
    let columns: Vec<Value> =
        items(&dataset["columns"]).iter().map(|column| summary(column, options(column))).collect();
    let mut read_as = dataset["read_as"].clone();
    if let Some(guesses) = read_as.as_object_mut() {
        guesses.retain(|name, guess| name != "columns" && *guess != json!([]));
    }
    let mut lines = vec![
        headline(dataset),
        format!("read as {}\n", plain(&read_as)),
        table::of_fields(&columns, plain),
    ];
    lines.extend(text::messages("warning", &dataset["warnings"]));
    lines.join("\n")
}

fn summary(column: &Value, options: &Value) -> Value {
    let mut options = options.as_object().cloned().unwrap_or_default();
    options.retain(|name, guess| name != "type" && *guess != ".");
    let figure = |of_number: &str, of_date: &str| {
        &column[if column["type"] == "datetime" { of_date } else { of_number }]
    };
    let levels = items(&column["levels"]).iter().take(3).filter(|level| level["count"] != 1);
    json!({
        "column": column["name"],
        "type": column["type"],
        "missing": column["missing"],
        "distinct": column["distinct"],
        "min": figure("min", "earliest"),
        "mean": figure("mean", ""),
        "max": figure("max", "latest"),
        "sd": figure("sd", ""),
        "commonest": levels.map(|level| &level["value"]).collect::<Vec<_>>(),
        "unused": column["unused"],
        "read as": (!options.is_empty()).then_some(options),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn makes_a_valid_name_from_any_file() {
        let files = ["in/Sales (May).csv.gz", "房价 2.xlsx", "-", "job_ads.csv", "latest.csv"];
        let names = files.map(|file| name_for(Path::new(file)));
        assert_eq!(names, ["Sales-May", "房价-2", "data", "job-ads", "latest-data"]);
    }
}
