//! `/v1/keys`

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::MayAdmin,
    extract::{IdempotencyKey, JsonBody, Path, Query},
};
use crate::{
    problem::Result,
    store::{Key, Page, Paging, Scope},
};

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "operator", "scope": "admin"}))]
pub(super) struct KeyRequest {
    /// What the key is for.
    #[schema(min_length = 1, max_length = 128)]
    name: String,
    scope: Scope,
    /// By default the project that the request is made in. An `admin` key has none if its maker has
    /// none, and has chosen none.
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    /// The only models that a `predict` key may call, by name. They need not exist yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    models: Option<Vec<String>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct KeyPath {
    #[param(example = "key_0663a1f0c4d2e8b71f09a3c5")]
    id: String,
}

/// Create a key
///
/// From the first key on, the server needs one for every route with data, so make an `admin` key first.
#[utoipa::path(
    post, path = "/v1/keys", tag = "keys", security(("key" = ["admin"])), params(IdempotencyKey),
    request_body = KeyRequest,
    responses((status = 201, description = "The key, with its secret this once.", body = Key)),
)]
pub(super) async fn create_key(
    MayAdmin(mut caller): MayAdmin,
    idempotency: IdempotencyKey,
    JsonBody(request): JsonBody<KeyRequest>,
) -> Result<impl IntoResponse> {
    if let Some(project) = &request.project {
        // Another server may just have made the project.
        caller.project.refresh().await?;
        caller = caller.within(project, "project")?;
    }
    let idempotency = idempotency.for_request("key", &request)?;
    let new = (&*request.name, request.scope, request.models.as_deref());
    let key = caller.project.create_key(new, caller.reach, idempotency.as_ref()).await?;
    Ok((StatusCode::CREATED, [(header::CACHE_CONTROL, "no-store")], Json(key)))
}

/// List keys
///
/// A key without a project sees the keys of every project, unless it chooses one.
#[utoipa::path(
    get, path = "/v1/keys", tag = "keys", security(("key" = ["admin"])), params(Paging),
    responses((status = 200, description = "Newest first, without their secrets.", body = Page<Key>)),
)]
pub(super) async fn list_keys(
    MayAdmin(caller): MayAdmin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Key>>> {
    caller.project.list_keys(caller.reach, &paging).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Revocation {
    /// Revokes it even if it is the last admin key.
    force: Option<bool>,
}

/// Revoke a key
///
/// The last admin key is refused, unless the server has `FITD_ADMIN_KEY`.
#[utoipa::path(
    delete, path = "/v1/keys/{id}", tag = "keys", security(("key" = ["admin"])), params(KeyPath, Revocation),
    responses((status = 204, description = "Revoked here at once, and on other servers within a second.")),
)]
pub(super) async fn delete_key(
    State(app): State<Arc<App>>,
    MayAdmin(caller): MayAdmin,
    Path(path): Path<KeyPath>,
    Query(revocation): Query<Revocation>,
) -> Result<StatusCode> {
    let even_last_admin = revocation.force == Some(true) || app.admin_hash.is_some();
    caller.project.delete_key(&path.id, caller.reach, even_last_admin).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
pub(super) struct CurrentKey {
    /// Whether the server takes requests without a key.
    open: bool,
    /// What this request may do; `null` if nothing.
    #[schema(required)]
    scope: Option<Scope>,
    /// The id of the request's key, if it is a stored one.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// The name of that key.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// The project that the key belongs to, if it belongs to one.
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    /// The only models that it may call, if it is narrowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    models: Option<Vec<String>>,
}

/// Learn what a key may do
#[utoipa::path(
    get, path = "/v1/keys/current", tag = "keys",
    responses((status = 200, description = "Also without a key, or with a wrong one.", body = CurrentKey)),
)]
pub(super) async fn get_current_key(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Json<CurrentKey> {
    let caller = app.identify_key(&headers).ok();
    let key = caller.as_ref().and_then(|caller| caller.project.key());
    let stored = key.filter(|key| key.id != app.operator.id);
    Json(CurrentKey {
        open: app.is_open(),
        scope: caller.as_ref().map(|caller| caller.scope),
        id: stored.map(|key| key.id.clone()),
        name: stored.map(|key| key.name.clone()),
        project: stored.and_then(|key| key.project.clone()),
        models: stored.and_then(|key| key.models.clone()),
    })
}
