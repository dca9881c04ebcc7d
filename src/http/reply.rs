//! Turning problems and bytes into responses.

use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::problem::{Code, Problem};

pub(super) const JSON: &str = "application/json";
pub(super) const PROBLEM_JSON: &str = "application/problem+json";
pub(super) const BINARY: &str = "application/octet-stream";

const UNSAFE_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The problem also rides in the response's extensions, for the log and for protocols that
/// have error shapes of their own.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = reply(PROBLEM_JSON, serde_json::to_vec(&self).unwrap_or_default());
        *response.status_mut() =
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let extra = match self.code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::Overloaded | Code::Unavailable => Some((header::RETRY_AFTER, "2")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response.extensions_mut().insert(self);
        response
    }
}

pub(super) fn reply(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// A name as it can stand in a URL or a header.
pub(super) fn encoded(name: &str) -> String {
    utf8_percent_encode(name, UNSAFE_IN_NAMES).to_string()
}

/// Has a browser save the response under `file_name`, and never show it as a page of ours.
pub(super) fn attachment(file_name: &str, response: Response) -> Response {
    let disposition = format!("attachment; filename*=UTF-8''{}", encoded(file_name));
    ([(header::CONTENT_DISPOSITION, disposition)], response).into_response()
}

/// The answer to a request that made something at `location`.
pub(super) fn created(
    status: StatusCode,
    location: String,
    body: impl serde::Serialize,
) -> Response {
    (status, [(header::LOCATION, location)], axum::Json(body)).into_response()
}
