//! `POST /v1/models/{ref}/predict`

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header},
    response::Response,
};

use super::{
    App,
    accept::AnswerFormat,
    access::MayPredict,
    answer::ParsedRequest,
    body::Receiver,
    extract::{Path, Query, is_json},
    models::ModelPath,
    rows::{RowSource, StoredRows},
    schemas::{File, Row},
    writers::{CsvAnswer, JsonAnswer, SoundAnswer},
};
use crate::{
    model::{Entry, PredictOptions, PredictionReply, TypedAnswer},
    problem::{Code, Problem, Result},
    store::LoadedModel,
    table::ReadOptions,
};

#[derive(utoipa::ToSchema)]
#[serde(untagged)]
#[schema(as = Rows)]
#[expect(dead_code, reason = "only its schema is used")]
enum RowsToPredict {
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
    params(ModelPath, PredictOptions, StoredRows, ReadOptions),
    request_body(content(
        (RowsToPredict = "application/json", example = json!({"size": 1650, "bedrooms": 3})),
        (String = "text/csv", example = json!("size,bedrooms\n1650,3\n")),
        (File = "application/vnd.apache.parquet"),
    )),
    responses((
        status = 200,
        description = "JSON, unless `Accept` asks for CSV, Parquet or Arrow (the input's columns and then the answers) or for WAV (the components of `ica` or `pca`).",
        content(
            (PredictionReply = "application/json"),
            (String = "text/csv"),
            (File = "application/vnd.apache.parquet"),
            (File = "application/vnd.apache.arrow.file"),
            (File = "application/vnd.apache.arrow.stream"),
            (File = "audio/wav"),
        ),
        headers(
            ("Fitd-Model" = String, description = "With all but JSON: `name@version`, percent-encoded."),
            ("Fitd-Warnings" = String, description = "With all but JSON: the first warnings, if any, as a JSON array."),
        ),
    )),
)]
pub(super) async fn predict(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    Query(options): Query<PredictOptions>,
    Query(source): Query<StoredRows>,
    Query(reading): Query<ReadOptions>,
    request: Request,
) -> Result<Response> {
    let loaded = caller.model(path.reference()).await?;
    loaded.model.check_options(&options)?;
    let options = PredictOptions { shows_ranges: caller.may_read_reports(), ..options };
    let Some(reference) = source.dataset else {
        return answer(&app, loaded, (reading, options), request).await;
    };
    if reading != ReadOptions::default() {
        let detail =
            "A stored dataset has been read already, so `dataset` takes no reading options.";
        return Err(Problem::new(Code::InvalidField, detail).in_field("dataset"));
    }
    let format = format_for(&loaded, request.headers())?;
    let rows = Box::pin(RowSource::of_dataset(&app, &caller, &reference, request)).await?;
    let rows = Box::pin(rows.noting_training(&caller, &loaded)).await?;
    Box::pin(answer_rows(&app, loaded, rows, options, format)).await
}

pub(super) async fn answer(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    (reading, options): (ReadOptions, PredictOptions),
    request: Request,
) -> Result<Response> {
    let format = format_for(&loaded, request.headers())?;
    let body = Receiver::of_file(app, request, app.settings.max_upload)?.whole(app).await?;
    if format == AnswerFormat::Json && body.in_memory().is_some_and(|bytes| is_json(bytes)) {
        let answered = app.predict_parsed(
            loaded,
            body,
            options.is_monitored(),
            move |body, loaded, limits| {
                let (table, warnings, ids) = loaded.monitor.read_json(
                    (&loaded.model, &loaded.reader),
                    body,
                    &reading,
                    limits,
                )?;
                Ok(ParsedRequest {
                    table,
                    warnings,
                    ids,
                    options,
                    writer: JsonAnswer::native(loaded),
                })
            },
        );
        return answered.await;
    }
    Box::pin(answer_rows(app, loaded, RowSource::File(body, Box::new(reading)), options, format))
        .await
}

async fn answer_rows(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    rows: RowSource,
    options: PredictOptions,
    format: AnswerFormat,
) -> Result<Response> {
    match format {
        AnswerFormat::Json => app.predict_rows(loaded, rows, options, JsonAnswer::native).await,
        AnswerFormat::Csv => {
            app.predict_rows(loaded, rows, options, |_| CsvAnswer::default()).await
        }
        AnswerFormat::Wav => {
            // Sound repeats no columns, but takes its sample rate from the rows.
            let options = PredictOptions { keep_columns: None, ..options };
            app.predict_rows(loaded, rows, options, |_| SoundAnswer::default()).await
        }
        AnswerFormat::Typed(format) => {
            app.predict_rows(loaded, rows, options, move |_| TypedAnswer::new(format)).await
        }
    }
}

/// The best format that the model can answer in. A header that allows none of ours is disregarded.
fn format_for(loaded: &LoadedModel, headers: &HeaderMap) -> Result<AnswerFormat> {
    if headers.get_all(header::ACCEPT).iter().all(|line| line == "*/*") {
        return Ok(AnswerFormat::Json);
    }
    let has_channels =
        || matches!(loaded.model.empty_answer(&PredictOptions::default())[0].entry, Entry::Vector);
    match AnswerFormat::accepted(headers)[..] {
        [] => Ok(AnswerFormat::Json),
        [AnswerFormat::Wav, ref others @ ..] if !has_channels() => {
            let detail = "Only a model of `ica` or `pca` can answer with sound.";
            others.first().copied().ok_or_else(|| Problem::new(Code::NotAcceptable, detail))
        }
        [best, ..] => Ok(best),
    }
}
