//! Problems in the shapes that other servers' clients read.

use std::borrow::Cow;

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::problem::{Code, Problem};

/// A protocol with an error shape of its own.
#[derive(Clone, Copy)]
pub enum Protocol {
    Inference,
    Mlflow,
}

#[derive(Serialize, ToSchema)]
pub struct InferenceError<'a> {
    error: &'a str,
}

#[derive(Serialize, ToSchema)]
pub struct MlflowError<'a> {
    /// One of MLflow's codes.
    #[schema(example = "BAD_REQUEST")]
    error_code: &'a str,
    message: &'a str,
}

impl Protocol {
    pub fn of(path: &str) -> Option<Self> {
        match path.split('/').nth(1)? {
            // KServe's two versions write errors alike.
            "v1" if path.ends_with(":predict") || path.ends_with(":explain") => {
                Some(Self::Inference)
            }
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
pub fn in_protocol(path: &str, mut response: Response) -> Response {
    let problem = response.extensions().get::<Problem>();
    let Some(error) = problem.and_then(|problem| Some(Protocol::of(path)?.error(problem))) else {
        return response;
    };
    // None of these protocols has 422.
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
