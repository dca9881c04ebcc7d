//! `POST /v1/models/{ref}/predict`, and the steps that other protocols share with it.
//!
//! A few rows of JSON are answered on the thread that received them, with no call to the database.
//! Files go to `scoring`.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header},
    response::Response,
};
use percent_encoding::percent_decode_str;

use super::{
    App,
    access::{Caller, MayPredict},
    body::{Payload, Receiver},
    datasets::Row,
    extract::{Path, Query},
    models::ModelPath,
    openapi::{File, FileForm},
    reply::{JSON, reply},
    run_with,
    scoring::{self, Form},
};
use crate::{
    compute::Context,
    model::{PredictOptions, PredictionReply, Predictions},
    problem::{Result, Warning},
    store::{LoadedModel, ModelRef, Scope},
    table::{ReadOptions, Table},
};

pub(super) const ROUTE: &str = "/v1/models/{ref}/predict";

/// JSON of up to this size is parsed too quickly to be worth handing to another thread.
const INLINE_BYTES: usize = 32 << 10;

/// A larger body is scored as a stream.
const IN_MEMORY_BYTES: u64 = 2 << 20;

#[derive(utoipa::ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum Rows {
    One(Row),
    Many(Vec<Row>),
}

/// Predict
///
/// The body is one JSON object, an array of them, or any file that can be uploaded. It is read with
/// the model's column types. Columns match by name; extra ones are ignored; `null` or an empty cell
/// is a missing value. A file is scored whole before the answer begins, so an answer is complete.
#[utoipa::path(
    post, path = "/v1/models/{ref}/predict", tag = "models", security(("key" = ["predict"])),
    params(ModelPath, PredictOptions, ReadOptions),
    request_body(content(
        (Rows = "application/json", example = json!({"size": 1650, "bedrooms": 3})),
        (String = "text/csv", example = json!("size,bedrooms\n1650,3\n")),
        (File = "application/octet-stream"),
        (FileForm = "multipart/form-data"),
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
    answer(&app, loaded, options, &reading, request).await
}

/// The reference in `path`, if that is this route's.
pub(super) fn reference_in(path: &str) -> Option<&str> {
    let reference = path.strip_prefix("/v1/models/")?.strip_suffix("/predict")?;
    (!reference.is_empty() && !reference.contains('/')).then_some(reference)
}

/// [`predict`] for a request without a query, with no router and no extractors on the way.
pub(super) async fn predict_directly(app: &Arc<App>, request: Request) -> Result<Response> {
    // Every scope may predict.
    let caller = app.identify(request.headers())?;
    let reference = percent_decode_str(reference_in(request.uri().path()).unwrap_or_default())
        .decode_utf8_lossy();
    let loaded = app.model(caller, ModelRef::parse(&reference)).await?;
    answer(app, loaded, PredictOptions::default(), &ReadOptions::default(), request).await
}

async fn answer(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    options: PredictOptions,
    reading: &ReadOptions,
    request: Request,
) -> Result<Response> {
    let form = accepted(request.headers());
    let body =
        Receiver::of_file(app, request, app.settings.max_upload)?.start(IN_MEMORY_BYTES).await?;
    let is_json = matches!(body.start.trim_ascii_start().first(), Some(b'{' | b'['));
    let is_plain = is_json && form == Form::Json && body.rest.is_none();
    if is_plain && body.start.len() <= INLINE_BYTES {
        let (table, warnings) = loaded.reader.read(&body.start, reading, &app.limits)?;
        return app
            .predict_table(loaded, table, options, |loaded, found| {
                Ok(json_reply(loaded, found, warnings))
            })
            .await;
    }
    Box::pin(answer_elsewhere(
        app,
        loaded,
        options,
        reading.clone(),
        (!is_plain).then_some(form),
        body,
    ))
    .await
}

/// Without a `form`, the body is JSON that is all in memory.
async fn answer_elsewhere(
    app: &Arc<App>,
    loaded: Arc<LoadedModel>,
    options: PredictOptions,
    reading: ReadOptions,
    form: Option<Form>,
    body: Payload,
) -> Result<Response> {
    let (state, is_arriving) = (app.clone(), body.rest.is_some());
    let Some(form) = form else {
        let work = move |context: &Context| {
            let (table, warnings) = loaded.reader.read(&body.start, &reading, &state.limits)?;
            Ok(json_reply(&loaded, loaded.model.predict(&table, &options, context)?, warnings))
        };
        return app.compute(work).await;
    };
    let file = body.into_reader();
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

impl App {
    /// The model that `reference` stands for. One in memory needs no call to the database.
    pub(super) async fn model(
        &self,
        caller: Caller,
        reference: ModelRef<'_>,
    ) -> Result<Arc<LoadedModel>> {
        match self.store.model_in_memory(reference) {
            Some(loaded) => Ok(loaded),
            None => Box::pin(self.store.load_model(reference, caller.scope >= Scope::Train)).await,
        }
    }

    /// Predicts a table from the model's `reader`, and has `write` make the answer. Both happen on
    /// this thread if that is quick, and elsewhere if not.
    pub(super) async fn predict_table<T: Send + 'static>(
        &self,
        loaded: Arc<LoadedModel>,
        table: Table,
        options: PredictOptions,
        write: impl FnOnce(&LoadedModel, Predictions<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let is_quick = loaded.model.is_quick(table.rows, &options);
        let work = move |context: &Context| {
            write(&loaded, loaded.model.predict(&table, &options, context)?)
        };
        if is_quick { work(&self.inline_context) } else { Box::pin(self.compute(work)).await }
    }
}

fn json_reply(
    loaded: &LoadedModel,
    mut predictions: Predictions<'_>,
    mut warnings: Vec<Warning>,
) -> Response {
    let mut out = Vec::with_capacity(256);
    scoring::open_reply(&mut out, loaded);
    for field in predictions.fields() {
        scoring::open_list(&mut out, field);
        predictions.write_json(field, &mut out);
        out.push(b']');
    }
    warnings.append(&mut predictions.warnings);
    scoring::close_reply(&mut out, &warnings);
    reply(JSON, out)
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
