//! The Open Inference Protocol's `infer`.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::HeaderMap,
    response::Response,
};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    make_room_for,
    metadata::VersionPath,
    outputs::{InferenceReply, JSON_LENGTH, TensorAnswer},
    receive,
};
use crate::{
    http::{
        App, access::MayPredict, answer::ParsedRequest, extract::Path, models::ModelPath,
        schemas::File,
    },
    model::PredictOptions,
    problem::{Problem, Result},
    store::LoadedModel,
    table::{Datatype, RequestedOutput, TensorParameters, parse_tensors},
};

#[derive(ToSchema)]
#[schema(example = json!({"inputs": [
    {"name": "size", "shape": [1], "datatype": "FP64", "data": [1650]},
    {"name": "bedrooms", "shape": [1], "datatype": "INT64", "data": [3]},
]}))]
#[expect(dead_code, reason = "only its schema is used")]
struct InferenceRequest {
    /// Repeated in the answer.
    id: Option<String>,
    parameters: Option<TensorParameters>,
    /// One for each column, or one that has all the model's inputs in order.
    inputs: Vec<InputTensor>,
    /// By default all, or for MLServer's codecs only `predict`.
    outputs: Option<Vec<RequestedOutput>>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct InputTensor {
    name: String,
    /// `[rows]` or `[rows, columns]`
    shape: Vec<usize>,
    datatype: Datatype,
    parameters: Option<TensorParameters>,
    /// Flat, or a list for each row. `null` is a missing value.
    data: Option<Vec<Value>>,
}

/// Predict from tensors
///
/// Tensors may follow the JSON as bytes, in the request and in the answer. The header
/// `Inference-Header-Content-Length` then gives the length of the JSON.
#[utoipa::path(
    post, path = "/v2/models/{ref}/infer", tag = "inference", security(("key" = ["predict"])), params(ModelPath),
    request_body(content((InferenceRequest = "application/json"), (File = "application/octet-stream"))),
    responses((status = 200, description = "The outputs.", content((InferenceReply = "application/json"), (File = "application/octet-stream")))),
)]
pub async fn infer(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    request: Request,
) -> Result<Response> {
    answer(&app, caller.model(path.reference()).await?, caller.may_read_reports(), request).await
}

/// Predict from tensors with a given version
#[utoipa::path(
    post, path = "/v2/models/{ref}/versions/{version}/infer", tag = "inference", security(("key" = ["predict"])), params(VersionPath),
    request_body(content((InferenceRequest = "application/json"), (File = "application/octet-stream"))),
    responses((status = 200, description = "The outputs.", content((InferenceReply = "application/json"), (File = "application/octet-stream")))),
)]
pub async fn infer_with_version(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<VersionPath>,
    request: Request,
) -> Result<Response> {
    answer(&app, path.model(&caller).await?, caller.may_read_reports(), request).await
}

pub async fn answer(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    shows_ranges: bool,
    request: Request,
) -> Result<Response> {
    let json_length = json_length(request.headers())?;
    app.predict_parsed(loaded, receive(app, request).await?, true, move |body, loaded, limits| {
        make_room_for(body, limits)?;
        let request = parse_tensors(body, json_length)?;
        let (table, warnings) = request.cells.read(&loaded.reader)?;
        let ids = loaded.monitor.ids(|id| request.cells.texts_of(id));
        let options = PredictOptions {
            threshold: request.parameters.threshold,
            shows_ranges,
            ..PredictOptions::default()
        };
        let writer = TensorAnswer::new(request, &loaded.model)?;
        Ok(ParsedRequest { table, warnings, ids, options, writer })
    })
    .await
}

fn json_length(headers: &HeaderMap) -> Result<Option<usize>> {
    let parse = |value: &axum::http::HeaderValue| {
        value.to_str().ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
            Problem::invalid(
                "Inference-Header-Content-Length",
                format!("{value:?}"),
                "a number of bytes",
            )
        })
    };
    headers.get(JSON_LENGTH).map(parse).transpose()
}
