//! Moving models in and out: `/v1/models/{ref}/export` and `/v1/models/import`.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::StatusCode,
    response::Response,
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
    openapi::FileForm,
    reply::{JSON, attachment, created, encoded, reply},
    run_with,
};
use crate::{
    model::Model,
    problem::{Code, Problem, Result},
    store::{ModelDocument, ModelRef, NewVersion, Scope, Selector, check_name},
    train::Report,
};

/// Both databases refuse a value of a gigabyte.
const MOST_BYTES: u64 = 768 << 20;

#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ExportFormat {
    /// JSON that another fitd imports.
    #[default]
    Fitd,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Export {
    #[param(inline)]
    format: Option<ExportFormat>,
}

#[derive(Serialize, Deserialize, ToSchema)]
enum Signature {
    #[serde(rename = "fitd")]
    Fitd,
}

/// A model in the `fitd` format. It holds no training rows beyond what predicting needs.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelFile {
    #[schema(inline)]
    format: Signature,
    /// Its name where it was exported.
    name: String,
    /// All that predicting needs, with its own `format_version`.
    #[schema(value_type = Object)]
    model: Model,
    report: Report,
}

impl ModelFile {
    /// The file is untrusted. `model` checks itself, and the report must describe that model.
    fn read(bytes: &[u8]) -> Result<Self> {
        let refuse = |why: String| {
            Problem::new(
                Code::UnreadableFile,
                format!("The file is not a valid fitd model: {why}."),
            )
        };
        let file: Self = serde_json::from_slice(without_bom(bytes))
            .map_err(|error| refuse(error.to_string()))?;
        let (model, report) = (&file.model, &file.report);
        let reported = report.inputs.iter().map(|input| (&input.name, input.kind));
        let agrees = report.task == model.task()
            && report.target.as_deref() == model.target()
            && report.classes.as_deref().unwrap_or_default() == model.classes()
            && reported.eq(model.inputs().iter().map(|input| (&input.name, input.kind)));
        if agrees { Ok(file) } else { Err(refuse("its report describes another model".to_owned())) }
    }
}

/// Export a model
#[utoipa::path(
    get, path = "/v1/models/{ref}/export", tag = "models", security(("key" = ["train"])), params(ModelPath, Export),
    responses((status = 200, description = "The model as a file.", body = ModelFile)),
)]
pub(super) async fn export_model(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<ModelPath>,
    Query(export): Query<Export>,
) -> Result<Response> {
    let ModelDocument { identity, report } = app.store.model_document(path.reference()).await?;
    let (name, version) = (identity.name, identity.version);
    let loaded =
        app.model(caller, ModelRef { name: &name, selector: Selector::Version(version) }).await?;
    app.compute(move |_| match export.format.unwrap_or_default() {
        ExportFormat::Fitd => {
            let file_name = format!("{name}-{version}.fitd.json");
            let file =
                ModelFile { format: Signature::Fitd, name, model: loaded.model.clone(), report };
            Ok(attachment(
                &file_name,
                reply(JSON, serde_json::to_vec(&file).map_err(Problem::internal)?),
            ))
        }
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
        caller.require(Scope::Admin, "`promote`").map_err(|problem| problem.in_field("promote"))?;
    }
    let permit = app.transfer_permit().await?;
    let body =
        Receiver::of_file(&app, request, app.settings.max_upload.min(MOST_BYTES))?.whole().await?;
    let (new, once) = run_with(permit, move |_| {
        let file = ModelFile::read(&body)?;
        let name = import.name.as_ref().unwrap_or(&file.name);
        check_name("name", name)?;
        let once = idempotency.once("model", (&import, xxh3_128(&body)))?;
        Ok((NewVersion::new(name, &file.model, &file.report, None)?, once))
    })
    .await?;
    let version = app.store.import_version(&new, promote, once.as_ref()).await?;
    let document = app
        .store
        .model_document(ModelRef { name: &new.name, selector: Selector::Version(version) })
        .await?;
    Ok(created(
        StatusCode::CREATED,
        format!("/v1/models/{}@{version}", encoded(&new.name)),
        document,
    ))
}
