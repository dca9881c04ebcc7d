//! `POST /v1/datasets/import` and `GET /v1/sources`

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, Uri},
    response::Response,
};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::{
    App,
    access::MayTrain,
    datasets::{ExtensionQuery, announce},
    extract::{IdempotencyKey, JsonBody, Query},
    jobs::{self, Waiting},
    scheduler::Cancelling,
};
use crate::{
    compute::Context,
    import::{SourceListing, check_storable},
    problem::{Code, Problem, Result},
    store::{Dataset, ImportRequest, Job, NewJob, Page, Paging, Work},
    table::ReadOptions,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AsJob {
    /// Answers at once with a job, which has progress, can be cancelled and survives a restart.
    job: Option<bool>,
}

/// Import a table
///
/// From a URL, from a source that the operator has named, or from a model's kept rows.
/// `extends`, `key` and the reading
/// options may stand in the body or, as for an upload, in the query.
#[utoipa::path(
    post, path = "/v1/datasets/import", tag = "datasets", security(("key" = ["train"])),
    params(AsJob, Waiting, ExtensionQuery, ReadOptions, IdempotencyKey),
    request_body = ImportRequest,
    responses(
        (status = 201, description = "The dataset, stored and synced.", body = Dataset, headers(("Location" = String))),
        (status = 202, description = "With `job=true`: the job. Once it has succeeded, its `dataset` is the dataset's id.", body = Job, headers(("Location" = String))),
    ),
)]
#[expect(clippy::too_many_arguments, reason = "each is an extractor")]
pub(super) async fn import_dataset(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    (Query(as_job), Query(waiting)): (Query<AsJob>, Query<Waiting>),
    (Query(extension), Query(options)): (Query<ExtensionQuery>, Query<ReadOptions>),
    idempotency: IdempotencyKey,
    uri: Uri,
    headers: HeaderMap,
    JsonBody(request): JsonBody<ImportRequest>,
) -> Result<Response> {
    let (project, importer) = (&caller.project, &app.workers.importer);
    let (request, client) = (joined(request, extension, &options)?, Cancelling(Context::new(0)));
    if as_job.job == Some(true) {
        check_storable(&request)?;
        let idempotency = idempotency.for_request("import job", &request)?;
        let check = async {
            importer.prepare(project, &request, None, &client.0).await?;
            Ok(NewJob::for_dataset(Work::Import(Arc::new(request.clone()))))
        };
        return jobs::submit(&app, project, check, idempotency, (headers, waiting)).await;
    }
    let idempotency = idempotency.for_request("import", (uri.query(), &request))?;
    if let Some(earlier) = project.created_before(idempotency.as_ref()).await? {
        return Ok(announce(project.dataset(&earlier).await?));
    }
    let upload = importer.prepare(project, &request, None, &client.0).await?;
    let new = importer.fetch(&upload, &request, &client.0, app.transfer_permit().await?).await?;
    upload.store(new, idempotency.as_ref()).await.map(announce)
}

/// The request with what its query states.
fn joined(
    mut request: ImportRequest,
    ExtensionQuery { extends, key }: ExtensionQuery,
    options: &ReadOptions,
) -> Result<ImportRequest> {
    let twice = |field: &str| {
        let detail =
            format!("`{field}` is in both the query and the body, but may be in only one.");
        Err(Problem::new(Code::InvalidField, detail).in_field(field))
    };
    for (field, stated, in_query) in
        [("extends", &mut request.extends, extends), ("key", &mut request.key, key)]
    {
        if in_query.is_some_and(|value| stated.replace(value).is_some()) {
            return twice(field);
        }
    }
    if let Ok(Value::Object(options)) = serde_json::to_value(options) {
        for (name, value) in options.into_iter().filter(|(_, value)| !value.is_null()) {
            if request.options.insert(name.clone(), value).is_some() {
                return twice(&name);
            }
        }
    }
    Ok(request)
}

/// List sources
///
/// The operator names them with `fitd serve --source`. Their addresses are never shown.
#[utoipa::path(
    get, path = "/v1/sources", tag = "datasets", security(("key" = ["train"])), params(Paging),
    responses((status = 200, description = "By name.", body = Page<SourceListing>)),
)]
pub(super) async fn list_sources(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<SourceListing>>> {
    let (limit, after) = (paging.limit()?, paging.position(Some)?);
    let mut items = app.workers.importer.sources.list(&caller.project);
    items.retain(|source| Some(&*source.name) > after);
    let next_cursor = (items.len() > limit).then(|| items[limit - 1].name.clone());
    items.truncate(limit);
    Ok(Json(Page { items, next_cursor }))
}
