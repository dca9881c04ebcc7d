//! `/v1/webhooks`

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::MayAdmin,
    extract::{IdempotencyKey, JsonBody, Path, Query},
    reply::created,
};
use crate::{
    outbound::parse_url,
    problem::{Code, Problem, Result},
    store::{Delivery, EventType, Page, Paging, Webhook},
};

const LONGEST_URL: usize = 4096;

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"url": "https://example.com/hooks/fitd", "events": ["schedule.failed", "model.drifted"]}))]
pub(super) struct WebhookRequest {
    /// An `http` or `https` URL on a public address, or on a host that the operator allows.
    url: String,
    /// By default all of them.
    events: Option<Vec<EventType>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct WebhookPath {
    #[param(example = "webhook_0663a1f0c4d2e8b71f09a3c5")]
    id: String,
}

/// Create a webhook
///
/// Each event is posted to the URL as `{type, timestamp, project, data}`, signed as Standard
/// Webhooks describes, and sent again for three days until it gets a 2xx answer.
#[utoipa::path(
    post, path = "/v1/webhooks", tag = "webhooks", security(("key" = ["admin"])), params(IdempotencyKey),
    request_body = WebhookRequest,
    responses((status = 201, description = "The webhook, with its secret this once.", body = Webhook, headers(("Location" = String)))),
)]
pub(super) async fn create_webhook(
    State(app): State<Arc<App>>,
    MayAdmin(caller): MayAdmin,
    idempotency: IdempotencyKey,
    JsonBody(request): JsonBody<WebhookRequest>,
) -> Result<impl IntoResponse> {
    let (url, events) = (parse_url(&request.url)?, request.events.as_deref());
    if url.as_str().len() > LONGEST_URL {
        return Err(Problem::invalid(
            "url",
            "too long",
            format_args!("at most {LONGEST_URL} bytes"),
        ));
    }
    if events.is_some_and(<[_]>::is_empty) {
        return Err(Problem::invalid("events", "empty", "at least one event, or left out for all"));
    }
    let allowed = app.workers.importer.addresses.check_resolved(&url).await;
    allowed.map_err(|problem| Problem::new(Code::InvalidField, problem.detail).in_field("url"))?;
    let idempotency = idempotency.for_request("webhook", &request)?;
    let events = events.unwrap_or(&EventType::ALL);
    let webhook = caller.project.create_webhook(url.as_str(), events, idempotency.as_ref()).await?;
    let reply = created(StatusCode::CREATED, format!("/v1/webhooks/{}", webhook.id), webhook);
    Ok(([(header::CACHE_CONTROL, "no-store")], reply))
}

/// List webhooks
#[utoipa::path(
    get, path = "/v1/webhooks", tag = "webhooks", security(("key" = ["admin"])), params(Paging),
    responses((status = 200, description = "Newest first, without their secrets.", body = Page<Webhook>)),
)]
pub(super) async fn list_webhooks(
    MayAdmin(caller): MayAdmin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Webhook>>> {
    caller.project.list_webhooks(&paging).await.map(Json)
}

/// Get a webhook
#[utoipa::path(
    get, path = "/v1/webhooks/{id}", tag = "webhooks", security(("key" = ["admin"])), params(WebhookPath),
    responses((status = 200, description = "Without its secret.", body = Webhook)),
)]
pub(super) async fn get_webhook(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<WebhookPath>,
) -> Result<Json<Webhook>> {
    caller.project.webhook(&path.id).await.map(Json)
}

/// Delete a webhook
#[utoipa::path(
    delete, path = "/v1/webhooks/{id}", tag = "webhooks", security(("key" = ["admin"])), params(WebhookPath),
    responses((status = 204, description = "Deleted, with the messages that were still to be sent.")),
)]
pub(super) async fn delete_webhook(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<WebhookPath>,
) -> Result<StatusCode> {
    caller.project.delete_webhook(&path.id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Pause a webhook
///
/// Messages that are pending wait, and new events pass it by.
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/pause", tag = "webhooks", security(("key" = ["admin"])), params(WebhookPath),
    responses((status = 200, description = "The webhook.", body = Webhook)),
)]
pub(super) async fn pause_webhook(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<WebhookPath>,
) -> Result<Json<Webhook>> {
    caller.project.pause_webhook(&path.id, true).await.map(Json)
}

/// Resume a webhook
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/resume", tag = "webhooks", security(("key" = ["admin"])), params(WebhookPath),
    responses((status = 200, description = "The webhook.", body = Webhook)),
)]
pub(super) async fn resume_webhook(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<WebhookPath>,
) -> Result<Json<Webhook>> {
    caller.project.pause_webhook(&path.id, false).await.map(Json)
}

/// Send a test message
///
/// Its `type` is `webhook.test`. The webhook's deliveries show how it fares.
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/test", tag = "webhooks", security(("key" = ["admin"])), params(WebhookPath),
    responses((status = 202, description = "The message, queued.", body = Delivery)),
)]
pub(super) async fn test_webhook(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<WebhookPath>,
) -> Result<(StatusCode, Json<Delivery>)> {
    Ok((StatusCode::ACCEPTED, Json(caller.project.test_webhook(&path.id).await?)))
}

/// List a webhook's messages
#[utoipa::path(
    get, path = "/v1/webhooks/{id}/deliveries", tag = "webhooks", security(("key" = ["admin"])), params(WebhookPath, Paging),
    responses((status = 200, description = "Those of the last 30 days, newest first.", body = Page<Delivery>)),
)]
pub(super) async fn list_deliveries(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<WebhookPath>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Delivery>>> {
    caller.project.list_deliveries(&path.id, &paging).await.map(Json)
}
