//! `POST /v1/models/{ref}/predict`
//!
//! A few rows of JSON are answered on the thread that received them, with no call to the database.
//! Files go to `scoring`.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header},
    response::Response,
};

use super::{
    App,
    access::MayPredict,
    answer::{open_reply, write_lists},
    body::{Payload, Receiver},
    datasets::Row,
    extract::{Path, Query},
    models::ModelPath,
    openapi::File,
    question::{Question, is_json, is_quickly_read},
    reply::{JSON, reply},
    run_with,
    scoring::{self, Form},
};
use crate::{
    compute::Context,
    model::{PredictOptions, PredictionReply, Predictions},
    problem::Result,
    store::LoadedModel,
    table::{ReadOptions, Source},
};

/// A larger body is scored as a stream.
const IN_MEMORY_BYTES: u64 = 4 << 20;

#[derive(utoipa::ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum Rows {
    One(Row),
    Many(Vec<Row>),
}

/// Predict
///
/// The body is one JSON object, an array of them, or any file that can be uploaded: raw under any
/// `Content-Type`, or in a multipart form. It is read with the model's column types. Columns match
/// by name; extra ones are ignored; `null` or an empty cell is a missing value. A file is scored
/// whole before the answer begins, so an answer is complete.
// Listing `application/octet-stream` or a form beside an array breaks generated Python clients.
#[utoipa::path(
    post, path = "/v1/models/{ref}/predict", tag = "models", security(("key" = ["predict"])),
    params(ModelPath, PredictOptions, ReadOptions),
    request_body(content(
        (Rows = "application/json", example = json!({"size": 1650, "bedrooms": 3})),
        (String = "text/csv", example = json!("size,bedrooms\n1650,3\n")),
        (File = "application/vnd.apache.parquet"),
    )),
    responses((
        status = 200,
        description = "JSON, unless `Accept` asks for CSV (the input's columns and then the answers) or for WAV (the components of `ica` or `pca`).",
        content((PredictionReply = "application/json"), (String = "text/csv"), (File = "audio/wav")),
        headers(
            ("Fitd-Model" = String, description = "With CSV and WAV: `name@version`, percent-encoded."),
            ("Fitd-Warnings" = String, description = "With CSV and WAV: the first warnings, if any, as a JSON array."),
        ),
    )),
)]
pub(super) async fn predict(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    Query(options): Query<PredictOptions>,
    Query(reading): Query<ReadOptions>,
    request: Request,
) -> Result<Response> {
    let loaded = app.model(caller, path.reference()).await?;
    loaded.model.check_options(&options)?;
    answer(&app, loaded, options, reading, request).await
}

/// [`predict`] for a request without a query.
pub(super) async fn predict_plainly(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    request: Request,
) -> Result<Response> {
    answer(app, loaded, PredictOptions::default(), ReadOptions::default(), request).await
}

async fn answer(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    options: PredictOptions,
    reading: ReadOptions,
    request: Request,
) -> Result<Response> {
    let form = accepted(request.headers());
    let body =
        Receiver::of_file(app, request, app.settings.max_upload)?.start(IN_MEMORY_BYTES).await?;
    if form != Form::Json || body.rest.is_some() || !is_json(&body.start) {
        return Box::pin(score_file(app, loaded, options, reading, form, body)).await;
    }
    let is_quick = is_quickly_read(&body.start);
    app.predict_in_memory(loaded, is_quick, move |app, loaded| {
        let (table, warnings) = loaded.reader.read(&body.start, &reading, &app.limits)?;
        Ok(Question { table, warnings, options, write: json_reply })
    })
    .await
}

async fn score_file(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    options: PredictOptions,
    reading: ReadOptions,
    form: Form,
    body: Payload,
) -> Result<Response> {
    let (state, is_arriving) = (app.clone(), body.rest.is_some());
    let file = if is_arriving {
        Source::Arriving(Box::new(body.into_reader()))
    } else {
        Source::Held(body.start)
    };
    let work = move |context: &Context| {
        scoring::score(&loaded, file, &reading, &options, form, &state.limits, context)
    };
    // A body that is still arriving holds its thread for as long as its sender likes.
    if is_arriving {
        run_with(app.transfer_permit().await?, work).await
    } else {
        app.compute(work).await
    }
}

fn json_reply(loaded: &LoadedModel, predictions: &Predictions<'_>) -> Result<Response> {
    let mut out = Vec::with_capacity(256);
    open_reply(&mut out, loaded);
    write_lists(&mut out, predictions, predictions.fields());
    Ok(reply(JSON, out))
}

/// The form that `Accept` weighs highest, the earlier one in a tie. JSON if it names none of ours.
fn accepted(headers: &HeaderMap) -> Form {
    let ranges = headers
        .get(header::ACCEPT)
        .filter(|accept| *accept != "*/*")
        .and_then(|accept| accept.to_str().ok());
    let mut best = (Form::Json, 0.0);
    for range in ranges.into_iter().flat_map(|ranges| ranges.split(',')) {
        let range = range.to_ascii_lowercase();
        let mut parts = range.split(';').map(str::trim);
        let form = match parts.next() {
            Some("application/json") => Form::Json,
            Some("text/csv") => Form::Csv,
            Some("audio/wav" | "audio/x-wav" | "audio/wave") => Form::Wav,
            _ => continue,
        };
        let weight =
            parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok()).unwrap_or(1.0);
        if weight > best.1 {
            best = (form, weight);
        }
    }
    best.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_the_form_that_accept_weighs_highest() {
        let form = |accept: &str| {
            accepted(&HeaderMap::from_iter([(header::ACCEPT, accept.parse().unwrap())]))
        };
        assert_eq!(form("*/*"), Form::Json);
        assert_eq!(form("Text/CSV; charset=utf-8, */*"), Form::Csv);
        assert_eq!(form("text/csv;q=0.5, application/json"), Form::Json);
        assert_eq!(form("text/csv;q=0, text/html"), Form::Json);
        assert_eq!(form("audio/wav, text/csv"), Form::Wav);
    }
}
