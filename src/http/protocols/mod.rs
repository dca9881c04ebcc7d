//! Other servers' protocols, as translations onto the one prediction path.

pub mod inference;
pub mod metadata;
pub mod mlflow;
mod outputs;

use std::borrow::Cow;

use axum::{
    Json,
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use serde::Serialize;
use tokio::sync::OwnedSemaphorePermit;
use utoipa::ToSchema;

use super::{App, body::Receiver};
use crate::{
    model::Model,
    problem::{Code, Problem, Result},
    table::{MAX_REQUEST_CELLS, Table},
};

/// These bodies cannot be streamed, so they are held in memory.
const MOST_BYTES: u64 = 128 << 20;

/// A larger body counts among the files that are being received, which bounds the memory of all.
const SMALL_BYTES: u64 = 4 << 20;

/// The whole body, and the permit to keep until a large one is answered.
async fn receive(app: &App, request: Request) -> Result<(Bytes, Option<OwnedSemaphorePermit>)> {
    let receiver = Receiver::of_body(app, request, app.limits.bytes.min(MOST_BYTES))?;
    let body = receiver.start(SMALL_BYTES).await?;
    if body.rest.is_none() {
        return Ok((body.start, None));
    }
    Box::pin(async {
        let permit = app.transfer_permit().await?;
        Ok((body.whole().await?, Some(permit)))
    })
    .await
}

/// A short request to a model of many classes could ask for a vast answer.
fn check_answer_size(model: &Model, table: &Table) -> Result<()> {
    let most_rows = MAX_REQUEST_CELLS / model.width().max(1);
    if table.rows <= most_rows {
        return Ok(());
    }
    let detail = format!(
        "The request has {} rows, but this model answers at most {most_rows} here. Send it in \
         parts, or as a file to `/v1/models/{{ref}}/predict`.",
        table.rows
    );
    Err(Problem::new(Code::TooLarge, detail))
}

/// A protocol with an error shape of its own.
#[derive(Clone, Copy)]
pub(super) enum Dialect {
    Inference,
    Mlflow,
}

#[derive(Serialize, ToSchema)]
pub(super) struct InferenceError<'a> {
    error: &'a str,
}

#[derive(Serialize, ToSchema)]
pub(super) struct MlflowError<'a> {
    /// One of MLflow's codes.
    #[schema(example = "BAD_REQUEST")]
    error_code: &'a str,
    message: &'a str,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Self> {
        match path.split('/').nth(1)? {
            "v2" => Some(Self::Inference),
            "mlflow" => Some(Self::Mlflow),
            _ => None,
        }
    }

    pub fn error_schema(self) -> Cow<'static, str> {
        match self {
            Self::Inference => InferenceError::name(),
            Self::Mlflow => MlflowError::name(),
        }
    }

    fn error(self, problem: &Problem) -> Response {
        let message = &problem.detail;
        let error_code = match (problem.status, problem.code) {
            (_, Code::InvalidField | Code::InvalidValue | Code::UnknownColumn) => {
                "INVALID_PARAMETER_VALUE"
            }
            (401, _) => "UNAUTHENTICATED",
            (403, _) => "PERMISSION_DENIED",
            (404, _) => "RESOURCE_DOES_NOT_EXIST",
            (429, _) => "REQUEST_LIMIT_EXCEEDED",
            (503, _) => "TEMPORARILY_UNAVAILABLE",
            (500.., _) => "INTERNAL_ERROR",
            _ => "BAD_REQUEST",
        };
        match self {
            Self::Inference => Json(InferenceError { error: message }).into_response(),
            Self::Mlflow => Json(MlflowError { error_code, message }).into_response(),
        }
    }
}

/// Rewrites a problem in the shape that the clients of `path` read, wherever it arose.
pub(super) fn in_dialect(path: &str, mut response: Response) -> Response {
    let problem = response.extensions().get::<Problem>();
    let Some(error) = problem.and_then(|problem| Some(Dialect::of(path)?.error(problem))) else {
        return response;
    };
    // Neither protocol has 422.
    if response.status() == StatusCode::UNPROCESSABLE_ENTITY {
        *response.status_mut() = StatusCode::BAD_REQUEST;
    }
    let (parts, body) = error.into_parts();
    let headers = response.headers_mut();
    headers.remove(header::CONTENT_ENCODING);
    headers.remove(header::CONTENT_LENGTH);
    headers.extend(parts.headers);
    response.map(|_| body)
}
