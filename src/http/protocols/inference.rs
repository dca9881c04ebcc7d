//! The Open Inference Protocol's `infer`.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName},
    response::Response,
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    check_answer_size,
    metadata::VersionPath,
    outputs::{OutputTensor, Signature},
    receive,
};
use crate::{
    http::{
        App,
        access::MayPredict,
        extract::Path,
        models::ModelPath,
        openapi::File,
        question::{Question, is_quickly_read},
        reply::{BINARY, JSON, reply},
    },
    model::{Model, PredictOptions, Predictions},
    problem::{Problem, Result},
    store::LoadedModel,
    table::{Datatype, RequestedOutput, TensorParameters, TensorRequest, parse_tensors},
};

const JSON_LENGTH: HeaderName = HeaderName::from_static("inference-header-content-length");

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

#[derive(Serialize, ToSchema)]
struct InferenceReply<'a> {
    model_name: &'a str,
    model_version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<ReplyParameters>,
    outputs: Vec<OutputTensor<'a>>,
}

#[derive(Serialize, ToSchema)]
struct ReplyParameters {
    /// The warnings of the native route, as a JSON array in a string.
    warnings: String,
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
    answer(&app, app.model(caller, path.reference()).await?, request).await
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
    answer(&app, path.model(&app, caller).await?, request).await
}

pub async fn answer(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    request: Request,
) -> Result<Response> {
    let json_length = json_length(request.headers())?;
    let (body, _permit) = receive(app, request).await?;
    app.predict_in_memory(loaded, is_quickly_read(&body), move |_, loaded| {
        let request = parse_tensors(&body, json_length)?;
        let (table, warnings) = request.cells.read(&loaded.reader)?;
        check_answer_size(&loaded.model, &table)?;
        let options =
            PredictOptions { threshold: request.parameters.threshold, ..PredictOptions::default() };
        let order = Order::of(request, &loaded.model, table.rows)?;
        let write = |loaded: &LoadedModel, found: &Predictions<'_>| order.fill(loaded, found);
        Ok(Question { table, warnings, options, write })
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

/// What a request wants of its answer.
struct Order {
    id: Option<String>,
    rows: usize,
    /// Each output, and whether it goes as bytes.
    outputs: Vec<(Signature, bool)>,
    /// MLServer's pandas codec takes each output for one column.
    is_by_column: bool,
}

impl Order {
    fn of(request: TensorRequest, model: &Model, rows: usize) -> Result<Self> {
        let (codec, is_binary) =
            (request.parameters.content_type, request.parameters.binary_data_output == Some(true));
        let mut outputs: Vec<(Signature, bool)> = Vec::new();
        for (position, wanted) in request.outputs.iter().enumerate() {
            let is_new = outputs.iter().all(|(earlier, _)| earlier.name != wanted.name);
            let found =
                Signature::of_outputs(model).find(|output| is_new && output.name == wanted.name);
            let signature = found.ok_or_else(|| {
                let names: Vec<_> =
                    Signature::of_outputs(model).map(|output| output.name).collect();
                let allowed = format!("`{}`, each at most once", names.join("` or `"));
                Problem::invalid(
                    &format!("outputs[{position}].name"),
                    format!("`{:.60}`", wanted.name),
                    allowed,
                )
            })?;
            let own_choice = wanted.parameters.as_ref().and_then(|given| given.binary_data);
            outputs.push((signature, own_choice.unwrap_or(is_binary)));
        }
        let is_by_column = outputs.is_empty() && codec.as_deref() == Some("pd");
        if outputs.is_empty() {
            // The protocol asks for all outputs, but MLServer's codecs expect the one that it gives.
            let count = if codec.is_some() { 1 } else { usize::MAX };
            outputs
                .extend(Signature::of_outputs(model).take(count).map(|output| (output, is_binary)));
        }
        Ok(Self { id: request.id, rows, outputs, is_by_column })
    }

    fn fill(self, loaded: &LoadedModel, predictions: &Predictions<'_>) -> Result<Response> {
        let has_binary = self.outputs.iter().any(|&(_, is_binary)| is_binary);
        let (mut outputs, mut binary) = (Vec::new(), Vec::new());
        for (signature, is_binary) in self.outputs {
            let (tensor, first) =
                (OutputTensor::new(signature, self.rows, predictions), outputs.len());
            if self.is_by_column {
                outputs.extend(tensor.into_columns());
            } else {
                outputs.push(tensor);
            }
            if is_binary {
                outputs[first..].iter_mut().for_each(|tensor| tensor.move_data_to(&mut binary));
            }
        }
        let warnings = (!predictions.warnings.is_empty())
            .then(|| serde_json::to_string(&predictions.warnings));
        let mut version = itoa::Buffer::new();
        let answer = InferenceReply {
            model_name: &loaded.name,
            model_version: version.format(loaded.version),
            id: self.id,
            parameters: warnings
                .transpose()
                .map_err(Problem::internal)?
                .map(|warnings| ReplyParameters { warnings }),
            outputs,
        };
        let mut body = Vec::with_capacity(512 + binary.len());
        serde_json::to_writer(&mut body, &answer).map_err(Problem::internal)?;
        if !has_binary {
            return Ok(reply(JSON, body));
        }
        let json_length = body.len();
        body.append(&mut binary);
        let mut response = reply(BINARY, body);
        response.headers_mut().insert(JSON_LENGTH, json_length.into());
        Ok(response)
    }
}
