//! MLflow's scoring protocol. `/mlflow/{ref}` stands where the address of one scoring server would.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::header,
    response::Response,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{make_room_for, receive};
use crate::{
    fields,
    http::{
        App,
        access::MayPredict,
        answer::ParsedRequest,
        extract::{Path, is_json},
        models::ModelPath,
        reply::JSON,
        rows::RowSource,
        schemas::File,
        writers::JsonAnswer,
    },
    model::PredictOptions,
    problem::{Result, Warning, did_you_mean},
    store::LoadedModel,
    table::parse_mlflow,
};

/// The release whose scoring server these routes are checked against.
const MLFLOW_VERSION: &str = "3.19.0";

/// Exactly one of the first four.
#[derive(ToSchema)]
#[schema(example = json!({"dataframe_records": [{"size": 1650, "bedrooms": 3}]}))]
#[expect(dead_code, reason = "only its schema is used")]
struct Invocation {
    dataframe_split: Option<SplitFrame>,
    /// An object for each row.
    dataframe_records: Option<Vec<Value>>,
    /// As `inputs`.
    instances: Option<Value>,
    /// A list of rows, each an object or the model's inputs in order; or an object of columns.
    inputs: Option<Value>,
    params: Option<InvocationParams>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct SplitFrame {
    /// Without them, each row holds the model's inputs in order.
    columns: Option<Vec<Value>>,
    index: Option<Vec<Value>>,
    data: Vec<Vec<Value>>,
}

/// Others are passed over, with a warning.
#[derive(Default, Deserialize, ToSchema)]
struct InvocationParams {
    /// Adds `probabilities`, and a mixture's `log_density`.
    probabilities: Option<bool>,
    /// As the query parameters of the native route.
    threshold: Option<f64>,
    intervals: Option<f64>,
    explain: Option<bool>,
}

impl InvocationParams {
    fn read(given: Map<String, Value>, warnings: &mut Vec<Warning>) -> Result<Self> {
        const KNOWN: [&str; 4] = ["probabilities", "threshold", "intervals", "explain"];
        for name in given.keys().filter(|name| !KNOWN.contains(&name.as_str())).take(10) {
            let nearest = did_you_mean(name, KNOWN);
            let message = format!("`params.{name:.60}` is not known, and was not used.{nearest}");
            warnings.push(Warning::new("unknown_param", message));
        }
        fields::parse(Value::Object(given), "params")
    }
}

/// Each list is as in the native route's answer.
#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) struct InvocationReply {
    predictions: Vec<Value>,
    probabilities: Option<Vec<Value>>,
    intervals: Option<Vec<Value>>,
    explanations: Option<Vec<Value>>,
    log_density: Option<Vec<f64>>,
    warnings: Option<Vec<Warning>>,
}

/// Predict as an MLflow scoring server does
#[utoipa::path(
    post, path = "/mlflow/{ref}/invocations", tag = "mlflow", security(("key" = ["predict"])), params(ModelPath),
    request_body(content(
        (Invocation = "application/json"),
        (String = "text/csv", example = json!("size,bedrooms\n1650,3\n")),
        (File = "application/octet-stream"),
    )),
    responses((
        status = 200, description = "The predictions.", body = InvocationReply,
        headers(("Fitd-Model" = String, description = "`name@version`, percent-encoded.")),
    )),
)]
pub async fn invoke(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    request: Request,
) -> Result<Response> {
    answer(&app, caller.model(path.reference()).await?, caller.may_read_reports(), request).await
}

pub async fn answer(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    shows_ranges: bool,
    request: Request,
) -> Result<Response> {
    let content_type = request.headers().get(header::CONTENT_TYPE);
    let is_called = |name: &str| {
        content_type.is_some_and(|given| given.as_bytes().starts_with(name.as_bytes()))
    };
    let (is_called_json, is_called_csv) = (is_called(JSON), is_called("text/csv"));
    let body = receive(app, request).await?;
    if !is_called_json && (is_called_csv || !is_json(&body.bytes()?)) {
        let new_writer = |_: &_| JsonAnswer::bare(false);
        let rows = RowSource::File(body, Box::default());
        let options = PredictOptions { shows_ranges, ..Default::default() };
        return Box::pin(app.predict_rows(loaded, rows, options, new_writer)).await;
    }
    app.predict_parsed(loaded, body, true, move |body, loaded, limits| {
        make_room_for(body, limits)?;
        let request = parse_mlflow(body, limits)?;
        let (table, mut warnings) = request.cells.read(&loaded.reader)?;
        let ids = loaded.monitor.ids(|id| request.cells.texts_of(id));
        let InvocationParams { probabilities, threshold, intervals, explain } =
            InvocationParams::read(request.params, &mut warnings)?;
        let options =
            PredictOptions { threshold, intervals, explain, shows_ranges, ..Default::default() };
        let writer = JsonAnswer::bare(probabilities == Some(true));
        Ok(ParsedRequest { table, warnings, ids, options, writer })
    })
    .await
}

/// Is a model ready?
#[utoipa::path(
    get, path = "/mlflow/{ref}/ping", tag = "mlflow", security(("key" = ["predict"])), params(ModelPath),
    responses((status = 200, description = "It is loaded. The body is a line break.", body = String, content_type = "text/plain")),
)]
pub async fn ping_model(
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
) -> Result<&'static str> {
    caller.model(path.reference()).await.map(|_| "\n")
}

/// The same as `ping`
#[utoipa::path(
    get, path = "/mlflow/{ref}/health", tag = "mlflow", security(("key" = ["predict"])), params(ModelPath),
    responses((status = 200, description = "It is loaded. The body is a line break.", body = String, content_type = "text/plain")),
)]
pub async fn check_model_health(caller: MayPredict, path: Path<ModelPath>) -> Result<&'static str> {
    ping_model(caller, path).await
}

/// Get the MLflow version whose protocol is spoken
#[utoipa::path(
    get, path = "/mlflow/{ref}/version", tag = "mlflow", security(("key" = ["predict"])), params(ModelPath),
    responses((status = 200, description = "Such as `3.19.0`.", body = String, content_type = "text/plain")),
)]
pub async fn get_mlflow_version(caller: MayPredict, path: Path<ModelPath>) -> Result<&'static str> {
    ping_model(caller, path).await.map(|_| MLFLOW_VERSION)
}
