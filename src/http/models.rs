//! `/v1/models`: documents, versions and aliases.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::{MayAdmin, MayPredict, MayTrain},
    extract::{JsonBody, Path, Query},
    notes::FilterOptions,
};
use crate::{
    model::Task,
    problem::{Code, Problem, Result},
    store::{
        Filter, ModelDocument, ModelListing, ModelRef, Page, Paging, Scope, Selector,
        VersionSummary,
    },
    table::Input,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct ModelPath {
    /// `name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.
    #[serde(rename = "ref")]
    #[param(example = "price")]
    pub text: String,
}

impl ModelPath {
    pub fn reference(&self) -> ModelRef<'_> {
        ModelRef::parse(&self.text)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct NamePath {
    #[param(example = "price")]
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct AliasPath {
    #[param(example = "price")]
    name: String,
    /// A name that starts with a letter.
    #[param(example = "default")]
    alias: String,
}

/// List models
///
/// A model passes the filters if any of its versions does.
#[utoipa::path(
    get, path = "/v1/models", tag = "models", security(("key" = ["train"])), params(FilterOptions, Paging),
    responses((status = 200, description = "One item per name, the newest name first.", body = Page<ModelListing>)),
)]
pub(super) async fn list_models(
    MayTrain(caller): MayTrain,
    filter: Filter,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ModelListing>>> {
    caller.project.list_models(&filter, &paging).await.map(Json)
}

/// List a model's versions
#[utoipa::path(
    get, path = "/v1/models/{name}/versions", tag = "models", security(("key" = ["train"])), params(NamePath, FilterOptions, Paging),
    responses((status = 200, description = "Newest first.", body = Page<VersionSummary>)),
)]
pub(super) async fn list_versions(
    MayTrain(caller): MayTrain,
    Path(path): Path<NamePath>,
    filter: Filter,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<VersionSummary>>> {
    caller.project.list_versions(&path.name, &filter, &paging).await.map(Json)
}

/// What a `predict` key is told of a model: how to call it, and nothing of its data.
#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelInterface {
    name: String,
    version: u64,
    task: Task,
    target: Option<String>,
    classes: Option<Vec<Value>>,
    inputs: Vec<Input>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(super) enum ModelView {
    Whole(Box<ModelDocument>),
    Interface(ModelInterface),
}

/// Describe a model
#[utoipa::path(
    get, path = "/v1/models/{ref}", tag = "models", security(("key" = ["predict"])), params(ModelPath),
    responses((status = 200, description = "The model's report, or for a `predict` key only its interface.", body = ModelView)),
)]
pub(super) async fn get_model(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
) -> Result<Response> {
    if caller.scope >= Scope::Train {
        let (document, turn) = app.report(&caller.project, path.reference()).await?;
        return Ok((Extension(turn), Json(ModelView::Whole(Box::new(document)))).into_response());
    }
    let loaded = caller.model(path.reference()).await?;
    let model = &loaded.model;
    Ok(Json(ModelView::Interface(ModelInterface {
        name: loaded.name.clone(),
        version: loaded.version,
        task: model.task(),
        target: model.target().map(str::to_owned),
        classes: (model.task() == Task::Classification).then(|| model.classes().to_vec()),
        inputs: model.inputs.clone(),
    }))
    .into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Deletion {
    /// With a bare name: deletes every version and alias, and cancels the model's unfinished jobs.
    all: Option<bool>,
}

/// Delete a version, or a whole model
///
/// A version that an alias points at is refused. Its number is never used again.
#[utoipa::path(
    delete, path = "/v1/models/{ref}", tag = "models", security(("key" = ["admin"])), params(ModelPath, Deletion),
    responses((status = 204, description = "Deleted.")),
)]
pub(super) async fn delete_model(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<ModelPath>,
    Query(deletion): Query<Deletion>,
) -> Result<StatusCode> {
    let reference = path.reference();
    let is_bare = reference.name == path.text;
    match (deletion.all == Some(true), is_bare) {
        (true, true) => caller.project.delete_model(reference.name).await?,
        (false, false) => caller.project.delete_version(reference).await?,
        (true, false) => {
            let detail = "`all=true` deletes a whole model, so it takes a bare name, without `@`.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("all"));
        }
        (false, true) => {
            caller
                .project
                .resolve_in_database(ModelRef { selector: Selector::Latest, ..reference })
                .await?;
            let detail = format!(
                "Deleting the whole model needs `?all=true`. One version is `{}@VERSION`.",
                reference.name
            );
            return Err(Problem::new(Code::Conflict, detail));
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"version": 1}))]
pub(super) struct AliasRequest {
    version: u64,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Alias {
    name: String,
    alias: String,
    version: u64,
}

/// Point an alias at a version
///
/// The switch is atomic: every prediction is made by one version or the other, and says which.
#[utoipa::path(
    put, path = "/v1/models/{name}/aliases/{alias}", tag = "models", security(("key" = ["admin"])), params(AliasPath),
    request_body = AliasRequest,
    responses((status = 200, description = "The alias as it now stands.", body = Alias)),
)]
pub(super) async fn set_alias(
    MayAdmin(caller): MayAdmin,
    Path(AliasPath { name, alias }): Path<AliasPath>,
    JsonBody(AliasRequest { version }): JsonBody<AliasRequest>,
) -> Result<Json<Alias>> {
    // Loading it first spares the next prediction the wait, and refuses a damaged version.
    caller
        .project
        .load_model(ModelRef { name: &name, selector: Selector::Version(version) }, true)
        .await?;
    caller.project.set_alias(&name, &alias, version).await?;
    Ok(Json(Alias { name, alias, version }))
}

/// Delete an alias
#[utoipa::path(
    delete, path = "/v1/models/{name}/aliases/{alias}", tag = "models", security(("key" = ["admin"])), params(AliasPath),
    responses((status = 204, description = "Deleted. The version stays.")),
)]
pub(super) async fn delete_alias(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<AliasPath>,
) -> Result<StatusCode> {
    caller.project.delete_alias(&path.name, &path.alias).await?;
    Ok(StatusCode::NO_CONTENT)
}
