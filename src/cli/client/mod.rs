//! The commands that talk to a running server.

mod algorithms;
mod anomalies;
mod api;
mod datasets;
mod evaluate;
mod failure;
mod forecast;
mod job_request;
mod jobs;
mod keys;
mod models;
mod monitoring;
mod output;
mod plot;
mod predict;
mod projects;
mod reading;
mod recommend;
mod report;
mod schedules;
mod sources;
mod table;
mod text;
mod train;
mod upload;
mod webhooks;

use clap::Subcommand;
use tokio::signal::ctrl_c;

use api::Api;
pub use failure::{Failure, Result};
pub use output::print;

#[derive(clap::Args)]
#[command(next_help_heading = "Client options")]
pub struct Options {
    /// The server's address
    #[arg(long, global = true, env = "FITD_URL", default_value = "http://127.0.0.1:8420")]
    pub url: String,
    /// The key to send
    #[arg(long, global = true, env = "FITD_KEY", hide_env_values = true)]
    key: Option<String>,
    /// The project to work in, for a key that has none
    #[arg(long, global = true, env = "FITD_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// Print JSON rather than text for people
    #[arg(long, global = true)]
    pub json: bool,
}

// Deferred, so that a server does not hold every command's flags in memory. A doc comment on a
// command's `Args`, or on what they flatten, then replaces its description here.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Upload a file, train a model on it and print the report
    Train(Box<train::Train>),
    /// List the algorithms, or the parameters of one
    Algorithms { name: Option<String> },
    /// Score the rows of a file with a model
    Predict(predict::Predict),
    /// Score a model on new labelled rows, and see which columns have drifted
    Evaluate(evaluate::Evaluate),
    /// Forecast the next periods of a file's column, or with a stored model
    Forecast(Box<forecast::Forecast>),
    /// List the strangest rows that a model was trained on, and say why
    Anomalies(anomalies::Anomalies),
    /// Show a model's live volume, drift and scores, and say which predictions to keep
    Monitoring(monitoring::MonitoringArgs),
    /// Send what really happened, to score the kept predictions against
    Outcomes(monitoring::OutcomesArgs),
    /// List the items to recommend to a user, or for a basket
    Recommend(recommend::Recommend),
    /// List a model's plots, or draw one
    Plot(plot::Plot),
    /// List, upload, inspect and delete datasets
    Datasets {
        #[command(subcommand)]
        action: Option<datasets::Action>,
    },
    /// List, follow and cancel training jobs
    Jobs {
        #[command(subcommand)]
        action: Option<jobs::Action>,
    },
    /// List, inspect, promote, export, import and delete models
    Models {
        #[command(subcommand)]
        action: Option<models::Action>,
    },
    /// List the databases and buckets that datasets can be imported from
    Sources,
    /// List, create, run and change the schedules that import, train and score
    Schedules {
        #[command(subcommand)]
        action: Option<schedules::Action>,
    },
    /// List, create and test the webhooks that events are posted to
    Webhooks {
        #[command(subcommand)]
        action: Option<webhooks::Action>,
    },
    /// List, create and delete keys
    Keys {
        #[command(subcommand)]
        action: Option<keys::Action>,
    },
    /// List, create and delete projects
    Projects {
        #[command(subcommand)]
        action: Option<projects::Action>,
    },
    /// List who changed what, the newest first
    Changes(Listing),
    /// Succeed if the server is ready for requests. Without --url, it asks the one at FITD_LISTEN
    Health,
}

// How much of a list to print.
#[derive(clap::Args)]
pub struct Listing {
    /// The most items to print
    #[arg(long, value_name = "N", default_value_t = Self::default().limit)]
    limit: usize,
}

impl Default for Listing {
    fn default() -> Self {
        Self { limit: 50 }
    }
}

// Which jobs, models or versions to print.
#[derive(Default, clap::Args)]
pub struct FilteredListing {
    /// Only those with this tag; may be repeated
    #[arg(long)]
    tag: Vec<String>,
    /// Only those for this task
    #[arg(long)]
    task: Option<String>,
    /// Only those with these words in the model's name, the notes or the tags
    #[arg(short = 'q', long, value_name = "WORDS")]
    search: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

impl FilteredListing {
    async fn fetch(&self, api: &Api, segments: &[&str]) -> Result<serde_json::Value> {
        self.fetch_kind(api, segments, None).await
    }

    async fn fetch_kind(
        &self,
        api: &Api,
        segments: &[&str],
        kind: Option<String>,
    ) -> Result<serde_json::Value> {
        let tags = self.tag.iter().map(|tag| ("tag", tag));
        let others = [("task", &self.task), ("q", &self.search), ("kind", &kind)];
        let others = others.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        api.list_where(segments, &Vec::from_iter(tags.chain(others)), self.listing.limit).await
    }
}

impl Command {
    pub async fn run(self, options: Options) -> Result<()> {
        let api = &Api::new(options)?;
        let all = Listing::default();
        match self {
            // Ctrl-C means something else at each stage of training, so `train` listens itself.
            Self::Train(train) => train.run(api).await,
            Self::Algorithms { name } => algorithms::show(api, name).await,
            Self::Predict(predict) => interruptible(predict.run(api)).await,
            Self::Evaluate(evaluate) => evaluate.run(api).await,
            Self::Forecast(forecast) => forecast.run(api).await,
            Self::Anomalies(anomalies) => anomalies.run(api).await,
            Self::Monitoring(monitoring) => interruptible(monitoring.run(api)).await,
            Self::Outcomes(outcomes) => outcomes.run(api).await,
            Self::Recommend(recommend) => recommend.run(api).await,
            Self::Plot(plot) => interruptible(plot.run(api)).await,
            Self::Datasets { action } => {
                interruptible(action.unwrap_or(datasets::Action::List(all)).run(api)).await
            }
            Self::Jobs { action } => {
                action
                    .unwrap_or(jobs::Action::List { kind: None, listing: Default::default() })
                    .run(api)
                    .await
            }
            Self::Models { action } => {
                interruptible(action.unwrap_or(models::Action::List(Default::default())).run(api))
                    .await
            }
            Self::Sources => sources::list(api).await,
            Self::Schedules { action } => {
                action.unwrap_or(schedules::Action::List(all)).run(api).await
            }
            Self::Webhooks { action } => {
                action.unwrap_or(webhooks::Action::List(all)).run(api).await
            }
            Self::Keys { action } => action.unwrap_or(keys::Action::List(all)).run(api).await,
            Self::Projects { action } => {
                action.unwrap_or(projects::Action::List(all)).run(api).await
            }
            Self::Changes(listing) => projects::show_changes(api, listing).await,
            Self::Health => {
                api::send(api.request(reqwest::Method::GET, &["readyz"])?).await?;
                api.show(&serde_json::json!({ "ready": true }), |_| "ready".to_owned())
            }
        }
    }
}

/// Drops `work` at Ctrl-C, which removes the temporary files that it holds.
async fn interruptible<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        outcome = work => outcome,
        Ok(()) = ctrl_c() => Err(Failure::Interrupted),
    }
}
