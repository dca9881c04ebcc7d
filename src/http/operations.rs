//! Routes for whoever runs the server. They hold no user's data, and need no key.

use std::sync::Arc;

use axum::{Json, extract::State, http::HeaderMap, response::Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, reply::reply};
use crate::problem::{Code, Problem, Result};

#[derive(Serialize, ToSchema)]
#[schema(example = json!({"status": "ok", "version": "0.1.0"}))]
pub(super) struct Health {
    status: &'static str,
    version: &'static str,
}

const HEALTHY: Health = Health { status: "ok", version: env!("CARGO_PKG_VERSION") };

/// Is the process alive?
#[utoipa::path(
    get, path = "/healthz", tag = "operations",
    responses((status = 200, description = "It is, whatever the state of its storage.", body = Health)),
)]
pub(super) async fn check_health() -> Json<Health> {
    Json(HEALTHY)
}

/// Does its storage answer?
///
/// Models in memory keep predicting while this fails. A full disk does not fail it, since
/// predictions and the deletions that make room must still reach the server.
#[utoipa::path(
    get, path = "/readyz", tag = "operations",
    responses(
        (status = 200, description = "The database and the blob store answer.", body = Health),
        (status = 503, description = "One of them does not, or the server is stopping.", body = Problem, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn check_readiness(State(app): State<Arc<App>>) -> Result<Json<Health>> {
    app.check_ready().await.map(|()| Json(HEALTHY))
}

impl App {
    pub(super) async fn check_ready(&self) -> Result<()> {
        if self.stopping.is_cancelled() {
            return Err(Problem::new(Code::Unavailable, "The server is stopping."));
        }
        let health = self.store.check_health().await;
        health.map_err(|problem| Problem::new(Code::Unavailable, problem.detail))
    }
}

/// Metrics for Prometheus
#[utoipa::path(
    get, path = "/metrics", tag = "operations",
    responses(
        (status = 200, description = "OpenMetrics text.", body = String, content_type = "application/openmetrics-text"),
        (status = 403, description = "The server has no keys, and the request came from another site's page.", body = Problem, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn get_metrics(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<Response> {
    if app.is_open() {
        app.identify(&headers)?;
    }
    Ok(reply(
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
        app.metrics.render(&app.store).await?,
    ))
}
