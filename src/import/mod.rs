//! Fetching a table from a URL or from one of the operator's sources, for a request or a job.
//!
//! Whatever the origin, the table reaches `ingest` as a stream of bytes: a file as it is, and a
//! query's rows as Arrow. Dropping an import's future stops its download or its query.

mod bucket;
mod download;
mod feed;
mod kept_rows;
mod mysql;
mod postgres;
mod query;
mod sources;
mod sqlite;

use std::time::Duration;

use tokio::time::timeout;

use self::feed::Feed;
pub use self::sources::{SourceListing, Sources};
use crate::{
    compute::Context,
    ingest::{Upload, UploadRequest},
    outbound::{self, AddressRule},
    problem::{Code, Problem, Result},
    store::{
        ImportRequest, JobEnd, NewDataset, Origin, Project, blocking, check_name, read_options,
    },
    table::Limits,
};

/// Gives the limits for reading a file, with a turn at the memory that the context can cancel.
pub type LimitsFor = Box<dyn Fn(&Context) -> Limits + Send + Sync>;

pub struct Importer {
    pub sources: Sources,
    pub addresses: AddressRule,
    /// How long a server may take to connect, or to send the next bytes of a file.
    pub stall_limit: Duration,
    /// How long a whole download or query may take.
    pub time_limit: Duration,
    pub limits_for: LimitsFor,
}

impl Importer {
    /// Refuses an origin for what can be known without a connection.
    pub fn check_origin(&self, project: &Project, request: &ImportRequest) -> Result<()> {
        match request.origin()? {
            Origin::Url(url) => self.addresses.check_url(&outbound::parse_url(url)?),
            Origin::Query { source, query } => {
                self.sources.database(project, source)?.check(query).map(drop)
            }
            Origin::Path { source, path } => {
                self.sources.bucket(project, source)?.key(path).map(drop)
            }
            Origin::KeptRows { model } => check_name("model", model),
        }
    }

    /// Checks all of the request that can be checked without fetching.
    pub async fn prepare(
        &self,
        project: &Project,
        request: &ImportRequest,
        job: Option<JobEnd>,
        context: &Context,
    ) -> Result<Upload> {
        self.check_origin(project, request)?;
        let ImportRequest { name, extends, key, .. } = request.clone();
        let (options, limits) = (read_options(&request.options)?, (self.limits_for)(context));
        let mut upload = UploadRequest { name, extends, key, options, limits, job };
        if let Origin::KeptRows { model } = request.origin()? {
            kept_rows::prepare(project, model, &mut upload).await?;
        }
        Upload::new(project.clone(), upload).await
    }

    /// Fetches and reads the table, which `upload` can then store. `permit` is held until the
    /// reading ends, which may be after this future is dropped.
    pub async fn fetch(
        &self,
        upload: &Upload,
        request: &ImportRequest,
        context: &Context,
        permit: impl Send + 'static,
    ) -> Result<NewDataset> {
        let origin = request.origin()?;
        let (mut feed, file) = Feed::new(context.clone());
        let (reader, file_name) = (upload.clone(), file_name(origin));
        let read = blocking(move || {
            let _permit = permit;
            reader.read(file, Some(&file_name))
        });
        let send = async {
            let send = Box::pin(self.send(upload, origin, &mut feed));
            timeout(self.time_limit, send).await.map_err(|_| too_slow(self.time_limit))??;
            feed.end().await;
            std::future::pending().await
        };
        let mut new = tokio::select! {
            outcome = read => outcome,
            failure = send => failure,
        }?;
        if let Origin::KeptRows { model } = origin
            && new.extension.is_none()
        {
            kept_rows::restore_units(upload.project(), model, &mut new).await?;
        }
        Ok(new)
    }

    async fn send(&self, upload: &Upload, origin: Origin<'_>, feed: &mut Feed) -> Result<()> {
        let project = upload.project();
        match origin {
            Origin::Url(url) => download::send(self, url, upload.limits(), feed).await,
            Origin::Query { source, query } => {
                self.sources.database(project, source)?.send(self, query, feed).await
            }
            Origin::Path { source, path } => {
                self.sources.bucket(project, source)?.send(self, path, upload.limits(), feed).await
            }
            Origin::KeptRows { model } => kept_rows::send(project, model, feed).await,
        }
    }
}

/// Refuses a request that a job or a schedule may not hold, since those are shown and backed up.
pub fn check_storable(request: &ImportRequest) -> Result<()> {
    let url = request.url.as_deref().map(outbound::parse_url).transpose()?;
    if url.as_ref().is_some_and(has_secret) {
        let detail = "The URL has a user, a password or a token, which a job or a schedule would \
                      store and show. Import it directly, or have the operator name a source.";
        return Err(Problem::new(Code::InvalidField, detail).in_field("url"));
    }
    Ok(())
}

fn has_secret(url: &url::Url) -> bool {
    let is_secret = |name: String| {
        ["token", "secret", "signature", "credential", "password"]
            .iter()
            .any(|it| name.contains(it))
            || ["sig", "key", "apikey", "api_key", "api-key"].contains(&&*name)
    };
    !url.username().is_empty()
        || url.password().is_some()
        || url.query_pairs().any(|(name, _)| is_secret(name.to_lowercase()))
}

/// What the dataset is named after, unless the request names it.
fn file_name(origin: Origin<'_>) -> String {
    match origin {
        Origin::Url(url) => {
            let path = outbound::parse_url(url).map(|url| url.path().to_owned());
            percent_encoding::percent_decode_str(&path.unwrap_or_default())
                .decode_utf8_lossy()
                .into_owned()
        }
        Origin::Query { source, .. } => source.to_owned(),
        Origin::Path { path, .. } => path.to_owned(),
        Origin::KeptRows { model } => model.to_owned(),
    }
}

fn failed(field: &str, detail: impl Into<String>) -> Problem {
    Problem::new(Code::ImportFailed, detail).in_field(field)
}

fn too_slow(limit: Duration) -> Problem {
    let detail = format!(
        "The import was stopped after {} s. Fetch less, or have the operator raise \
         `--import-timeout`.",
        limit.as_secs_f64()
    );
    Problem::new(Code::ImportFailed, detail)
}
