//! `/v1/models/{ref}/forecast`

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    extract::{RawQuery, Request, State},
    http::HeaderMap,
    response::Response,
};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    accept::AnswerFormat,
    access::MayPredict,
    body::Receiver,
    extract::{Path, Query},
    forecast_writers,
    models::ModelPath,
    rows::{RowSource, StoredRows},
    schemas::{File, Row},
};
use crate::{
    compute::Context,
    model::{PredictOptions, forecast::FittedSeries},
    problem::{Result, Warning},
    store::LoadedModel,
    table::ReadOptions,
};

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ForecastOptions {
    /// How many periods ahead; by default as many as the model was trained for.
    #[param(minimum = 1, maximum = 10000)]
    horizon: Option<usize>,
    /// Adds intervals at this level, such as 0.9.
    intervals: Option<f64>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct PickedSeries {
    /// A series' values, repeated in the order of the series columns. Fewer values pick every
    /// series that starts with them.
    #[param(required = false)]
    pub series: Vec<String>,
}

impl PickedSeries {
    pub fn of(RawQuery(query): RawQuery) -> Self {
        let pairs = form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes());
        Self {
            series: pairs
                .filter(|(name, _)| name == "series")
                .map(|(_, value)| value.into_owned())
                .collect(),
        }
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Forecasts {
    model: String,
    version: u64,
    /// By series, and then by time.
    forecasts: Vec<Forecast>,
    warnings: Option<Vec<Warning>>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Forecast {
    /// Its values in the series columns; empty where the model has one series.
    series: BTreeMap<String, Value>,
    /// A date, a date and time, or the number of a column that counts.
    time: Value,
    prediction: f64,
    /// `[low, high]`
    interval: Option<Vec<f64>>,
}

/// What a request asks of whichever series it is answered for.
struct Wanted {
    options: ForecastOptions,
    picked: Vec<String>,
    format: AnswerFormat,
}

impl Wanted {
    fn new(
        loaded: &LoadedModel,
        options: ForecastOptions,
        query: RawQuery,
        headers: &HeaderMap,
    ) -> Result<Self> {
        loaded.model.forecasting()?;
        loaded.model.check_options(&PredictOptions {
            intervals: options.intervals,
            ..PredictOptions::default()
        })?;
        let format =
            AnswerFormat::accepted(headers).into_iter().find(|format| *format != AnswerFormat::Wav);
        Ok(Self {
            options,
            picked: PickedSeries::of(query).series,
            format: format.unwrap_or(AnswerFormat::Json),
        })
    }

    fn answer(
        &self,
        app: &App,
        loaded: &LoadedModel,
        (series, warnings): (&[FittedSeries], Vec<Warning>),
        context: &Context,
    ) -> Result<Response> {
        let (model, ForecastOptions { horizon, intervals }) =
            (loaded.model.forecasting()?, self.options);
        let mut listing = model.listing(model.pick(series, &self.picked)?, horizon, intervals)?;
        listing.warnings.splice(..0, warnings);
        let reply = forecast_writers::reply((loaded, &listing), self.format, &app.limits, context)?;
        loaded.monitor.count(listing.rows());
        Ok(reply)
    }
}

/// Forecast the next periods
///
/// Every series is forecast from the history that the model was trained on.
#[utoipa::path(
    get, path = "/v1/models/{ref}/forecast", tag = "models", security(("key" = ["predict"])),
    params(ModelPath, ForecastOptions, PickedSeries),
    responses((
        status = 200,
        description = "JSON, unless `Accept` asks for a table of the series columns, the time and the forecast.",
        content(
            (Forecasts = "application/json"),
            (String = "text/csv"),
            (File = "application/vnd.apache.parquet"),
            (File = "application/vnd.apache.arrow.file"),
            (File = "application/vnd.apache.arrow.stream"),
        ),
    )),
)]
pub(super) async fn get_forecast(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    Query(options): Query<ForecastOptions>,
    query: RawQuery,
    headers: HeaderMap,
) -> Result<Response> {
    let loaded = caller.model(path.reference()).await?;
    let (wanted, queue) =
        (Wanted::new(&loaded, options, query, &headers)?, loaded.qualified_name.clone());
    let monitor = loaded.monitor.clone();
    app.compute(&queue, move |app, context| {
        wanted.answer(app, &loaded, (&loaded.model.forecasting()?.own.series, Vec::new()), context)
    })
    .await
    .inspect_err(|_| monitor.count_error())
}

/// Forecast from newer rows
///
/// The body is read as for `predict`. It may have newer history, a series that training lacked, and
/// coming rows with their `known_ahead` columns and an empty target. The series in the body are
/// forecast, and nothing is stored.
#[utoipa::path(
    post, path = "/v1/models/{ref}/forecast", tag = "models", security(("key" = ["predict"])),
    params(ModelPath, ForecastOptions, PickedSeries, StoredRows, ReadOptions),
    request_body(content(
        (Vec<Row> = "application/json", example = json!([{"store": "North", "day": "2025-03-01", "sales": 410}])),
        (String = "text/csv", example = json!("store,day,sales\nNorth,2025-03-01,410\n")),
        (File = "application/vnd.apache.parquet"),
    )),
    responses((
        status = 200,
        description = "As for `GET`.",
        content(
            (Forecasts = "application/json"),
            (String = "text/csv"),
            (File = "application/vnd.apache.parquet"),
            (File = "application/vnd.apache.arrow.file"),
            (File = "application/vnd.apache.arrow.stream"),
        ),
    )),
)]
#[expect(clippy::too_many_arguments, reason = "each is a part of the request")]
pub(super) async fn forecast_from_rows(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    Query(options): Query<ForecastOptions>,
    Query(source): Query<StoredRows>,
    Query(reading): Query<ReadOptions>,
    query: RawQuery,
    request: Request,
) -> Result<Response> {
    let loaded = caller.model(path.reference()).await?;
    let (wanted, queue) =
        (Wanted::new(&loaded, options, query, request.headers())?, loaded.qualified_name.clone());
    let may_revise = caller.may_read_reports();
    let rows = match source.dataset {
        Some(reference) => RowSource::of_dataset(&app, &caller, &reference, request).await?,
        None => {
            let body = Receiver::of_file(&app, request, app.settings.max_upload)?;
            RowSource::File(body.whole(&app).await?, Box::new(reading))
        }
    };
    let monitor = loaded.monitor.clone();
    app.compute(&queue, move |app, context| {
        let limits = app.limits_for(context);
        let (series, warnings) =
            loaded.model.forecasting()?.with_rows(may_revise, context, |reader, take| {
                rows.stream(reader, &limits, take)
            })?;
        wanted.answer(app, &loaded, (&series, warnings), context)
    })
    .await
    .inspect_err(|_| monitor.count_error())
}
