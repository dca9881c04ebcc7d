//! `/v1/datasets`

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::{
    App,
    access::{MayAdmin, MayTrain},
    body::Receiver,
    extract::{IdempotencyKey, Path, Query},
    reply::{BINARY, JSON, attachment, created},
    scheduler::run_with,
    schemas::{File, FileForm, Row},
    spool::{Spool, file_reply},
};
use crate::{
    compute::Context,
    ingest::{Upload, UploadRequest},
    problem::{Problem, Result},
    store::{Dataset, Page, Paging},
    table::ReadOptions,
};

/// A file of at most this size is received before it takes a place among the uploads, so that
/// slow senders of small files keep nobody waiting.
const SMALL_BYTES: u64 = 1 << 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct DatasetPath {
    /// A dataset's id, or its name for the newest of that name.
    #[serde(rename = "ref")]
    #[param(example = "houses")]
    reference: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Naming {
    /// By default that of the dataset it extends, or else of the file.
    #[param(example = "houses")]
    name: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ExtensionQuery {
    /// A dataset whose rows come first, and whose column types apply.
    pub extends: Option<String>,
    /// With `extends`: a column by which new rows replace old ones.
    pub key: Option<String>,
}

pub(super) fn announce(dataset: Arc<Dataset>) -> Response {
    created(StatusCode::CREATED, format!("/v1/datasets/{}", dataset.id), dataset)
}

/// Upload a table
///
/// The body is the file, raw or in a multipart form. Its content decides the format. `read_as` in
/// the answer shows each guess, and the query parameter of the same name overrides it.
#[utoipa::path(
    post, path = "/v1/datasets", tag = "datasets", security(("key" = ["train"])),
    params(Naming, ExtensionQuery, ReadOptions, IdempotencyKey),
    request_body(content(
        (File = "application/octet-stream"),
        (String = "text/csv", example = json!("size,bedrooms,price\n2100,3,400000\n1600,3,330000\n2400,4,460000\n1400,2,240000\n")),
        (FileForm = "multipart/form-data"),
    )),
    responses((status = 201, description = "The dataset, stored and synced.", body = Dataset, headers(("Location" = String)))),
)]
pub(super) async fn upload_dataset(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Query(naming): Query<Naming>,
    Query(ExtensionQuery { extends, key }): Query<ExtensionQuery>,
    Query(options): Query<ReadOptions>,
    idempotency: IdempotencyKey,
    request: Request,
) -> Result<Response> {
    let query = request.uri().query().map(str::to_owned);
    let (name, limits) = (naming.name, app.limits_for(&Context::new(0)));
    let asked = UploadRequest { name, extends, key, options, limits, job: None };
    let upload = Upload::new(caller.project, asked).await?;
    let receiver = Receiver::of_file(&app, request, app.settings.max_upload)?;
    let file_name = receiver.file_name.clone();
    let (permit, file) = if receiver.length.is_some_and(|bytes| bytes <= SMALL_BYTES) {
        let file = receiver.start(SMALL_BYTES).await?;
        (app.transfer_permit().await?, file)
    } else {
        (app.transfer_permit().await?, receiver.start(0).await?)
    };
    let file_name = file_name.as_ref().and_then(|name| name.get()).cloned();
    let (reader, file) = (upload.clone(), file.into_reader());
    let new = run_with(permit, move |_| reader.read(file, file_name.as_deref())).await?;
    let idempotency = idempotency.for_request("upload", (query, new.checksum))?;
    upload.store(new, idempotency.as_ref()).await.map(announce)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct NameFilter {
    /// Only the datasets of this name. The first is the one that the name stands for.
    #[param(example = "houses")]
    name: Option<String>,
}

/// List datasets
#[utoipa::path(
    get, path = "/v1/datasets", tag = "datasets", security(("key" = ["train"])), params(NameFilter, Paging),
    responses((status = 200, description = "Newest first.", body = Page<Dataset>)),
)]
pub(super) async fn list_datasets(
    MayTrain(caller): MayTrain,
    Query(filter): Query<NameFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Dataset>>> {
    caller.project.list_datasets(filter.name.as_deref(), &paging).await.map(Json)
}

/// Describe a dataset
#[utoipa::path(
    get, path = "/v1/datasets/{ref}", tag = "datasets", security(("key" = ["train"])), params(DatasetPath),
    responses((status = 200, description = "Its columns, and how its file was read.", body = Dataset)),
)]
pub(super) async fn get_dataset(
    MayTrain(caller): MayTrain,
    Path(path): Path<DatasetPath>,
) -> Result<Json<Arc<Dataset>>> {
    caller.project.dataset(&path.reference).await.map(Json)
}

/// Delete a dataset
///
/// Models that were trained on it stay, and so do datasets that extend it. It is refused while a queued or running job needs it.
#[utoipa::path(
    delete, path = "/v1/datasets/{ref}", tag = "datasets", security(("key" = ["admin"])), params(DatasetPath),
    responses((status = 204, description = "Deleted.")),
)]
pub(super) async fn delete_dataset(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<DatasetPath>,
) -> Result<StatusCode> {
    caller.project.delete_dataset(&path.reference).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read a dataset's rows
#[utoipa::path(
    get, path = "/v1/datasets/{ref}/rows", tag = "datasets", security(("key" = ["train"])), params(DatasetPath, Paging),
    responses((status = 200, description = "As they were read, in the file's order.", body = Page<Row>)),
)]
pub(super) async fn list_rows(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<DatasetPath>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let (limit, first) = (paging.limit()?, paging.position(|cursor| cursor.parse::<usize>().ok())?);
    let open = caller.project.open_table(&caller.project.dataset(&path.reference).await?).await?;
    app.compute(&open.dataset.id.clone(), move |app, context| {
        let rows = open.table.rows;
        let start = first.unwrap_or(0).min(rows);
        let end = (start + limit).min(rows);
        // A page of a wide table is large, so it is written a row at a time.
        let mut page = Spool::new(&app.limits);
        page.section(0)?.extend(b"{\"items\":[");
        for row in start..end {
            context.check()?;
            let out = page.section(0)?;
            out.extend((row > start).then_some(b','));
            serde_json::to_writer(
                out,
                &open.table.objects(row..row + 1, &open.dataset.description.read_as)[0],
            )
            .map_err(Problem::internal)?;
        }
        let next_cursor = Value::from((end < rows).then(|| end.to_string()));
        page.section(0)?.extend(format!("],\"next_cursor\":{next_cursor}}}").bytes());
        page.into_response(JSON)
    })
    .await
}

/// Download a dataset's file
///
/// For a dataset that extends another, this is the file of the added rows.
#[utoipa::path(
    get, path = "/v1/datasets/{ref}/file", tag = "datasets", security(("key" = ["train"])), params(DatasetPath),
    responses((status = 200, description = "The bytes as they were uploaded.", body = File, content_type = "application/octet-stream")),
)]
pub(super) async fn download_dataset(
    MayTrain(caller): MayTrain,
    Path(path): Path<DatasetPath>,
) -> Result<Response> {
    let dataset = caller.project.dataset(&path.reference).await?;
    Ok(attachment(
        &dataset.name,
        file_reply(BINARY, caller.project.open_original(&dataset).await?)?,
    ))
}
