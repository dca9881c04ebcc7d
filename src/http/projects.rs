//! `/v1/projects` and `/v1/changes`

use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    access::{MayAdmin, MayTrain},
    extract::{IdempotencyKey, JsonBody, Path, Query},
};
use crate::{
    problem::Result,
    store::{Change, Page, Paging, ProjectEntry},
};

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "marketing"}))]
pub(super) struct ProjectRequest {
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct ProjectPath {
    #[param(example = "marketing")]
    name: String,
}

/// Create a project
///
/// It needs an `admin` key that has no project.
#[utoipa::path(
    post, path = "/v1/projects", tag = "projects", security(("key" = ["admin"])), params(IdempotencyKey),
    request_body = ProjectRequest,
    responses((status = 201, description = "The project, which is empty.", body = ProjectEntry)),
)]
pub(super) async fn create_project(
    MayAdmin(caller): MayAdmin,
    idempotency: IdempotencyKey,
    JsonBody(request): JsonBody<ProjectRequest>,
) -> Result<(StatusCode, Json<ProjectEntry>)> {
    caller.may_manage_projects()?;
    let idempotency = idempotency.for_request("project", &request)?;
    let entry = caller.project.create_project(&request.name, idempotency.as_ref()).await?;
    Ok((StatusCode::CREATED, Json(entry)))
}

/// List projects
#[utoipa::path(
    get, path = "/v1/projects", tag = "projects", security(("key" = ["train"])), params(Paging),
    responses((status = 200, description = "Newest first. A key that has a project sees only that.", body = Page<ProjectEntry>)),
)]
pub(super) async fn list_projects(
    MayTrain(caller): MayTrain,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ProjectEntry>>> {
    caller.project.list_projects(&paging).await.map(Json)
}

/// Delete an empty project
///
/// It needs an `admin` key that has no project. The project's finished jobs go with it.
#[utoipa::path(
    delete, path = "/v1/projects/{name}", tag = "projects", security(("key" = ["admin"])), params(ProjectPath),
    responses((status = 204, description = "Deleted.")),
)]
pub(super) async fn delete_project(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<ProjectPath>,
) -> Result<StatusCode> {
    caller.may_manage_projects()?;
    caller.project.delete_project(&path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List who changed what
///
/// A key without a project sees every project's changes, unless it chooses one. They are kept for 400 days.
#[utoipa::path(
    get, path = "/v1/changes", tag = "projects", security(("key" = ["admin"])), params(Paging),
    responses((status = 200, description = "Newest first.", body = Page<Change>)),
)]
pub(super) async fn list_changes(
    MayAdmin(caller): MayAdmin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Change>>> {
    caller.project.list_changes(caller.reach, &paging).await.map(Json)
}
