//! `fitd train`: from a file to a model's report in one command.

use std::{path::PathBuf, slice};

use reqwest::Method;
use serde_json::Value;
use tokio::signal::ctrl_c;

use super::{
    algorithms,
    api::{Api, fetch},
    datasets,
    failure::{Failure, Result},
    interruptible,
    job_request::Flags,
    jobs,
    reading::ReadingFlags,
    text::{plain, warn},
};

#[derive(clap::Args)]
pub struct Train {
    /// The table, `-` for standard input, or one mono WAV file for each microphone
    #[arg(value_name = "FILE", required_unless_present = "dataset")]
    files: Vec<PathBuf>,
    /// Train on a stored dataset rather than a file
    #[arg(long, value_name = "REF", conflicts_with_all = ["files", "name", "ReadingFlags"])]
    dataset: Option<String>,
    /// The name to store the file under [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// Print the job and return, leaving it to run
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    flags: Flags,
    /// Upload this file too, and validate on it
    #[arg(long, value_name = "FILE", help_heading = "Validation")]
    #[arg(conflicts_with = "validation_dataset")]
    validation_file: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Train {
    pub async fn run(mut self, api: &Api) -> Result<()> {
        let request = interruptible(self.store_data(api)).await?;
        let finish = async |job: Value| match self.no_wait {
            true => api.show(&job, |job| plain(&job["id"])),
            false => jobs::follow(api, job).await,
        };
        submit(api, &request, finish).await
    }

    /// Uploads what is not stored yet, and gives the job's request.
    async fn store_data(&mut self, api: &Api) -> Result<Value> {
        let dataset = match &self.dataset {
            Some(reference) => api.get(&["v1", "datasets", reference]).await?,
            None => {
                let name = self.name.clone().unwrap_or_else(|| datasets::name_for(&self.files[0]));
                upload(api, &self.files, &name, &self.reading).await?
            }
        };
        if let Some(file) = &self.validation_file {
            // Under the same name it would become the newest dataset of that name.
            let mut name = datasets::name_for(file);
            if dataset["name"] == name {
                name.push_str("-validation");
            }
            let stored = upload(api, slice::from_ref(file), &name, &self.reading).await?;
            self.flags.validation_dataset = stored["id"].as_str().map(str::to_owned);
        }
        Ok(self.flags.request(&dataset, &algorithms::list(api).await?))
    }
}

pub async fn upload(
    api: &Api,
    files: &[PathBuf],
    name: &str,
    reading: &ReadingFlags,
) -> Result<Value> {
    let request = api.request(Method::POST, &["v1", "datasets"])?.query(&[("name", name)]);
    let dataset = datasets::upload(request, files, reading).await?;
    api.remark(&format!("Stored {}.", datasets::headline(&dataset)));
    warn(&dataset["warnings"]);
    Ok(dataset)
}

/// Submits a job and hands it to `finish`. Ctrl-C cancels the job.
pub async fn submit<T>(
    api: &Api,
    request: &Value,
    finish: impl AsyncFnOnce(Value) -> Result<T>,
) -> Result<T> {
    let submit = fetch(api.request(Method::POST, &["v1", "jobs"])?.json(request));
    tokio::pin!(submit);
    let job = tokio::select! {
        job = &mut submit => job?,
        // The job may exist already, and only the answer says which it is.
        Ok(()) = ctrl_c() => return cancel(api, &interruptible(submit).await?).await,
    };
    match interruptible(finish(job.clone())).await {
        Err(Failure::Interrupted) => cancel(api, &job).await,
        finished => finished,
    }
}

async fn cancel<T>(api: &Api, job: &Value) -> Result<T> {
    let id = job["id"].as_str().unwrap_or_default();
    interruptible(jobs::cancel(api, id)).await?;
    api.remark(&format!("Cancelled {id}."));
    Err(Failure::Interrupted)
}
