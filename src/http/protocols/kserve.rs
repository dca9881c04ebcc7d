//! KServe's V1 protocol. Its two `GET` routes have the paths of native ones, which answer instead.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    response::Response,
};
use serde_json::Value;
use utoipa::ToSchema;

use super::{make_room_for, mlflow::InvocationReply, receive};
use crate::{
    http::{
        App, access::MayPredict, answer::ParsedRequest, extract::Path, models::ModelPath,
        writers::JsonAnswer,
    },
    model::PredictOptions,
    problem::Result,
    store::LoadedModel,
    table::parse_kserve,
};

/// Exactly one of the two.
#[derive(ToSchema)]
#[schema(example = json!({"instances": [{"size": 1650, "bedrooms": 3}]}))]
#[expect(dead_code, reason = "only its schema is used")]
struct Instances {
    /// A list of rows, each an object or the model's inputs in order; or an object of columns.
    instances: Option<Value>,
    /// As `instances`.
    inputs: Option<Value>,
}

/// Predict as KServe's V1 protocol does
#[utoipa::path(
    post, path = "/v1/models/{ref}:predict", tag = "kserve", security(("key" = ["predict"])), params(ModelPath),
    request_body = Instances,
    responses((
        status = 200, description = "The predictions.", body = InvocationReply,
        headers(("Fitd-Model" = String, description = "`name@version`, percent-encoded.")),
    )),
)]
pub async fn predict_instances(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    request: Request,
) -> Result<Response> {
    answer(&app, caller.model(path.reference()).await?, None, request).await
}

/// Explain as KServe's V1 protocol does
#[utoipa::path(
    post, path = "/v1/models/{ref}:explain", tag = "kserve", security(("key" = ["predict"])), params(ModelPath),
    request_body = Instances,
    responses((
        status = 200, description = "The predictions and their explanations.", body = InvocationReply,
        headers(("Fitd-Model" = String, description = "`name@version`, percent-encoded.")),
    )),
)]
pub async fn explain_instances(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    request: Request,
) -> Result<Response> {
    answer(&app, caller.model(path.reference()).await?, Some(true), request).await
}

pub async fn answer(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    explain: Option<bool>,
    request: Request,
) -> Result<Response> {
    app.predict_parsed(loaded, receive(app, request).await?, true, move |body, loaded, limits| {
        make_room_for(body, limits)?;
        let cells = parse_kserve(body, limits)?;
        let ((table, warnings), ids) =
            (cells.read(&loaded.reader)?, loaded.monitor.ids(|id| cells.texts_of(id)));
        let options = PredictOptions { explain, ..PredictOptions::default() };
        Ok(ParsedRequest { table, warnings, ids, options, writer: JsonAnswer::bare(false) })
    })
    .await
}
