//! The S3 client: its credentials, timeouts and retries, and what its errors mean.

use std::time::Duration;

use async_trait::async_trait;
use object_store::{
    BackoffConfig, ClientOptions, Error, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey},
    client::{
        HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService,
        ReqwestConnector,
    },
};

use crate::problem::{Code, Problem, Result};

/// S3 asks for pauses with `SlowDown` while it weighter, so the retries last from 12 to 24 seconds.
/// A request times out after 30 seconds, and `retry_timeout` lets it do so twice.
const RETRIES: RetryConfig = RetryConfig {
    backoff: BackoffConfig {
        init_backoff: Duration::from_secs(1),
        max_backoff: Duration::from_secs(2),
        base: 2.0,
    },
    max_retries: 12,
    retry_timeout: Duration::from_secs(75),
};

/// S3 may take minutes to put the parts of an upload together.
const COMPLETION_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// The client for `name`, as the `AWS_*` variables describe it.
pub(super) fn bucket(name: &str, instance_credentials: bool) -> Result<AmazonS3> {
    let builder = AmazonS3Builder::from_env().with_bucket_name(name);
    let builder = with_s3_settings(builder, instance_credentials)?;
    let client = builder.with_retry(RETRIES).with_http_connector(Connector).build();
    client.map_err(|error| Problem::new(Code::InvalidField, error.to_string()))
}

/// Insists on credentials, and allows plain HTTP to an endpoint that asks for it.
pub fn with_s3_settings(
    builder: AmazonS3Builder,
    instance_credentials: bool,
) -> Result<AmazonS3Builder> {
    // Without a key, object_store would ask the machine's metadata service for one.
    if builder.get_config_value(&AmazonS3ConfigKey::AccessKeyId).is_none() && !instance_credentials
    {
        return Err(Problem::new(
            Code::InvalidField,
            "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `--s3-instance-credentials` \
             to use the role of this machine or pod.",
        ));
    }
    let endpoints = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
    let endpoint = endpoints.iter().find_map(|key| builder.get_config_value(key));
    let is_plain = endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"));
    Ok(if is_plain { builder.with_allow_http(true) } else { builder })
}

#[derive(Debug)]
struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let connect = |options| ReqwestConnector::default().connect(options);
        let patient = options.clone().with_timeout(COMPLETION_TIMEOUT);
        Ok(HttpClient::new(Clients { usual: connect(options)?, completing: connect(&patient)? }))
    }
}

/// object_store has one timeout for all requests, and completing an upload needs a longer one.
#[derive(Debug)]
struct Clients {
    usual: HttpClient,
    completing: HttpClient,
}

#[async_trait]
impl HttpService for Clients {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let completes = request.method() == "POST"
            && request.uri().query().is_some_and(|query| query.starts_with("uploadId="));
        if completes { &self.completing } else { &self.usual }.execute(request).await
    }
}

/// What a bucket's policy must allow for a call.
#[derive(Clone, Copy)]
pub(super) enum Right {
    Get,
    Put,
    List,
    Delete,
}

impl Right {
    fn name(self) -> &'static str {
        match self {
            // Without the right to list, S3 also denies a request for a key that it does not have.
            Self::Get => "`s3:GetObject` and `s3:ListBucket`",
            Self::Put => "`s3:PutObject`",
            Self::List => "`s3:ListBucket`",
            Self::Delete => "`s3:DeleteObject`",
        }
    }
}

/// S3's code reaches us only in the error's text, since it may be in the body of any status.
fn has_code(error: &Error, code: &str) -> bool {
    error.to_string().contains(code)
}

pub(super) fn lacks_bucket(error: &Error) -> bool {
    has_code(error, "NoSuchBucket")
}

/// Why a call that needs `right` failed, without the hosts and paths that the error names.
pub(super) fn explain(error: &Error, right: Right) -> String {
    let has_any = |codes: &[&str]| codes.iter().any(|code| has_code(error, code));
    if lacks_bucket(error) {
        "The bucket of `--blob-url` does not exist.".to_owned()
    } else if has_any(&["InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken"]) {
        "S3 does not accept the server's credentials; check the AWS_* variables.".to_owned()
    } else if has_any(&["AuthorizationHeaderMalformed", "incorrectly configured region"]) {
        "The bucket is in another region than AWS_REGION names.".to_owned()
    } else if has_any(&["AccessDenied"]) || matches!(error, Error::PermissionDenied { .. }) {
        format!("S3 denied access. The server's credentials need {}.", right.name())
    } else {
        "The blob store is not answering; try again shortly.".to_owned()
    }
}
