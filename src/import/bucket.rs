//! Fetching a file from a source in S3.

use futures_util::TryStreamExt;
use object_store::{
    ClientOptions, Error, ObjectStoreExt, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey},
    path::Path,
};
use tokio::time::timeout;
use url::Url;

use super::{Importer, failed, feed::Feed, sources::decoded};
use crate::{
    problem::{Problem, Result},
    store::with_s3_settings,
    table::{Limits, check_bytes},
};

pub(super) struct Bucket {
    client: AmazonS3,
    prefix: Path,
}

impl Bucket {
    /// `s3://[KEY:SECRET@]BUCKET/PREFIX[?region=…&endpoint=…]`. The `AWS_*` variables give the rest.
    pub fn parse(url: &Url, instance_credentials: bool) -> Result<Self, String> {
        let name = url.host_str().ok_or("it names no bucket")?;
        let prefix = Path::from_url_path(url.path()).map_err(|_| "its prefix is not a path")?;
        let mut builder = match url.password() {
            // The server's own variables, such as a session token, belong to other credentials.
            Some(secret) => AmazonS3Builder::new()
                .with_access_key_id(decoded(url.username()))
                .with_secret_access_key(decoded(secret)),
            None => AmazonS3Builder::from_env(),
        };
        for (parameter, value) in url.query_pairs() {
            let key = match &*parameter {
                "region" => AmazonS3ConfigKey::Region,
                "endpoint" if Url::parse(&value).is_ok() => AmazonS3ConfigKey::S3Endpoint,
                _ => {
                    return Err(
                        "its parameters may be a `region` and the URL of an `endpoint`".into()
                    );
                }
            };
            builder = builder.with_config(key, value);
        }
        // A large file takes longer than one request's usual limit, and the import has its own.
        let builder = builder.with_client_options(ClientOptions::new().with_timeout_disabled());
        let builder = with_s3_settings(builder.with_bucket_name(name), instance_credentials)
            .map_err(|problem| problem.detail.trim_end_matches('.').to_owned())?;
        let client = builder.with_retry(RetryConfig { max_retries: 4, ..RetryConfig::default() });
        Ok(Self { client: client.build().map_err(|_| "its settings are not valid")?, prefix })
    }

    /// The object that `path` names below the prefix.
    pub fn key(&self, path: &str) -> Result<Path> {
        // `Path` refuses `..`, `.` and empty segments. Some servers take a backslash for a slash.
        let is_file = !path.ends_with('/') && !path.contains('\\') && !path.contains("://");
        match Path::parse(path).ok().filter(|path| is_file && path.parts().next().is_some()) {
            Some(path) => Ok(self.prefix.parts().chain(path.parts()).collect()),
            None => Err(Problem::invalid(
                "path",
                format_args!("`{path:.200}`"),
                "a file below the source's prefix, such as `exports/sales.parquet`",
            )),
        }
    }

    pub async fn send(
        &self,
        importer: &Importer,
        path: &str,
        limits: &Limits,
        feed: &mut Feed,
    ) -> Result<()> {
        let stalled = |_| failed("source", "The source stopped answering.");
        let (key, explain) = (self.key(path)?, |error| explain(&error, path));
        let object = timeout(importer.stall_limit, self.client.get(&key)).await;
        let object = object.map_err(stalled)?.map_err(explain)?;
        check_bytes(object.meta.size, limits.bytes)?;
        feed.expected = Some(object.meta.size);
        let mut chunks = object.into_stream();
        loop {
            let chunk = timeout(importer.stall_limit, chunks.try_next()).await;
            match chunk.map_err(stalled)?.map_err(explain)? {
                Some(chunk) => feed.send(chunk).await,
                None => return Ok(()),
            }
        }
    }
}

/// The error's own text names the endpoint and the bucket.
fn explain(error: &Error, path: &str) -> Problem {
    let detail = match error {
        _ if error.to_string().contains("NoSuchBucket") => "The source's bucket does not exist.",
        Error::NotFound { .. } => {
            return failed("path", format!("The source has no file `{path:.200}`."));
        }
        Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => {
            "The source denied access. Either the file does not exist, or the source's credentials \
             are wrong or lack `s3:GetObject`."
        }
        _ => "The source could not be reached. The operator can check its endpoint and region.",
    };
    failed("source", detail)
}
