//! Moving models in and out: `/v1/models/{ref}/export` and `/v1/models/import`.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xxhash_rust::xxh3::xxh3_128;

use super::{
    App,
    access::MayTrain,
    body::Receiver,
    extract::{IdempotencyKey, Path, Query, without_bom},
    models::ModelPath,
    reply::{BINARY, JSON, attachment, created, encoded, reply},
    schemas::{File, FileForm},
};
use crate::{
    problem::Result,
    store::{ModelDocument, ModelRef, NewVersion, Selector, check_name},
    train::ModelFile,
};

/// Neither database stores a model or a report of more than 1 GiB, so no export is larger than this.
const MOST_BYTES: u64 = 2 << 30;

#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ExportFormat {
    /// JSON that another fitd imports.
    #[default]
    Fitd,
    /// One graph from the raw columns to the predictions. Text and dates have no form in it.
    Onnx,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Export {
    #[param(inline)]
    format: Option<ExportFormat>,
}

/// Export a model
#[utoipa::path(
    get, path = "/v1/models/{ref}/export", tag = "models", security(("key" = ["train"])), params(ModelPath, Export),
    responses((status = 200, description = "The model as a file.",
        content((ModelFile = "application/json"), (File = "application/octet-stream")))),
)]
pub(super) async fn export_model(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<ModelPath>,
    Query(export): Query<Export>,
) -> Result<Response> {
    let (ModelDocument { identity, report }, turn) =
        app.report(&caller.project, path.reference()).await?;
    let (name, version) = (identity.name, identity.version);
    let loaded =
        caller.model(ModelRef { name: &name, selector: Selector::Version(version) }).await?;
    app.compute("all exports", move |_, _| {
        let (extension, content_type, bytes) = match export.format.unwrap_or_default() {
            ExportFormat::Fitd => {
                let file = ModelFile::new(name.clone(), loaded.model.clone(), report.clone());
                ("fitd.json", JSON, file.to_bytes())
            }
            ExportFormat::Onnx => {
                ("onnx", BINARY, loaded.model.to_onnx(&format!("{name}@{version}"))?)
            }
        };
        let file = attachment(&format!("{name}-{version}.{extension}"), reply(content_type, bytes));
        // The turn lasts until the file has been moved to disk.
        Ok((Extension(turn.clone()), file).into_response())
    })
    .await
}

#[derive(Deserialize, Serialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Import {
    /// By default the name in the file. Under a name that exists, it becomes the next version.
    name: Option<String>,
    /// Points `default` at the new version. It needs an `admin` key.
    promote: Option<bool>,
}

/// Import a model
#[utoipa::path(
    post, path = "/v1/models/import", tag = "models", security(("key" = ["train"])), params(Import, IdempotencyKey),
    request_body(content((ModelFile = "application/json"), (FileForm = "multipart/form-data"))),
    responses((status = 201, description = "The new version.", body = ModelDocument, headers(("Location" = String)))),
)]
pub(super) async fn import_model(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Query(import): Query<Import>,
    idempotency: IdempotencyKey,
    request: Request,
) -> Result<Response> {
    let promote = import.promote == Some(true);
    if promote {
        caller.may_promote()?;
    }
    let limit = app.settings.max_upload.min(MOST_BYTES);
    let body = Receiver::of_file(&app, request, limit)?.whole(&app).await?;
    let body = body.bytes()?;
    let turn = app.turn_for_model(body.len() as u64).await?;
    let read = app.compute("all imports", move |_, _| {
        let file = ModelFile::read(without_bom(&body))?;
        let name = import.name.as_ref().unwrap_or(&file.name);
        check_name("name", name)?;
        let idempotency = idempotency.for_request("model", (&import, xxh3_128(&body)))?;
        Ok((NewVersion::new(name, &file.model, &file.report, None)?, idempotency, turn.clone()))
    });
    let (new, idempotency, turn) = read.await?;
    let version = caller.project.import_version(&new, promote, idempotency.as_ref()).await?;
    let document = caller
        .project
        .model_document(ModelRef { name: &new.name, selector: Selector::Version(version) })
        .await?;
    let location = format!("/v1/models/{}@{version}", encoded(&new.name));
    Ok((Extension(turn), created(StatusCode::CREATED, location, document)).into_response())
}
