//! `/v1/models/{name}/monitoring`, `…/outcomes` and `…/predictions`

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::{MayAdmin, MayTrain},
    body::Receiver,
    extract::{JsonBody, Path, Query},
    plots::{PlotOptions, PlotRequest},
    rows::{RowSource, StoredRows},
    schemas::{File, Row},
};
use crate::{
    fields,
    monitor::{Keeping, MatchCounts, Matching, Monitoring, target_input},
    plot::{Figure, MonitoringPlot},
    problem::{Code, Problem, Result, require},
    store::{KeptPrediction, MOST_DAYS, ModelRef, MonitoringQuery},
    table::{InputReader, ReadOptions},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct MonitoredPath {
    /// A model's name. To read one version's monitoring, add `@` and its number or alias.
    #[param(example = "price")]
    name: String,
}

impl MonitoredPath {
    /// Predictions are kept for a name, whichever version makes them.
    fn bare_name(&self) -> Result<&str> {
        let name = ModelRef::parse(&self.name).name;
        if name == self.name {
            return Ok(name);
        }
        let detail = format!(
            "This route is for all versions together, so it takes the bare name `{name:.128}`."
        );
        Err(Problem::new(Code::InvalidField, detail).in_field("name"))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Period {
    /// How many days to show, counting today. Days are UTC's. Outcomes that arrived in these days
    /// count even if their predictions are older.
    #[param(minimum = 1, maximum = 400, default = 30)]
    days: Option<u32>,
}

impl Period {
    fn days(&self) -> Result<u32> {
        require("days", self.days, &format!("from 1 to {MOST_DAYS}"), |days| {
            (1..=MOST_DAYS).contains(&days)
        })?;
        Ok(self.days.unwrap_or(30))
    }
}

/// See how a model is doing
///
/// Every model's predictions are counted, without their rows. Other servers' counts arrive within
/// about a second. `metrics` needs predictions that are kept by id, and their outcomes.
#[utoipa::path(
    get, path = "/v1/models/{name}/monitoring", tag = "monitoring", security(("key" = ["train"])), params(MonitoredPath, Period),
    responses((status = 200, description = "Its volume, drift and live scores.", body = Monitoring)),
)]
pub(super) async fn get_monitoring(
    MayTrain(caller): MayTrain,
    Path(path): Path<MonitoredPath>,
    Query(period): Query<Period>,
) -> Result<Json<Monitoring>> {
    let query = MonitoringQuery {
        model: &path.name,
        days: period.days()?,
        with_scores: true,
        column: None,
    };
    Box::pin(caller.project.monitoring(query)).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct MonitoringPlotPath {
    /// `volume`, `drift`, `score`, `predictions` or `input`, and then `.svg` or `.json`.
    #[param(example = "volume.svg")]
    file: String,
}

/// Get a plot of a model's monitoring
#[utoipa::path(
    get, path = "/v1/models/{name}/monitoring/{file}", tag = "monitoring", security(("key" = ["train"])),
    params(MonitoredPath, MonitoringPlotPath, Period, PlotOptions),
    responses((status = 200, description = "The picture, or its numbers.",
        content((String = "image/svg+xml"), (Figure = "application/json")))),
)]
pub(super) async fn get_monitoring_plot(
    MayTrain(caller): MayTrain,
    Path(path): Path<MonitoredPath>,
    Path(plot): Path<MonitoringPlotPath>,
    Query(period): Query<Period>,
    Query(options): Query<PlotOptions>,
) -> Result<Response> {
    let wanted = PlotRequest::new(&plot.file, options, "input")?;
    let (plot, column) = (MonitoringPlot::named(&wanted.name)?, wanted.column.as_deref());
    let query = MonitoringQuery {
        model: &path.name,
        days: period.days()?,
        with_scores: plot.needs_scores(),
        column,
    };
    let report = Box::pin(caller.project.monitoring(query)).await?;
    Ok(wanted.show(plot.figure(&report, column)?))
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"id": "id", "keep_days": 90, "rows": false}))]
pub(super) struct MonitoringSettings {
    /// The column of a request under whose value each prediction is kept. `null` keeps none, and
    /// deletes those that were kept.
    #[schema(required)]
    id: Option<String>,
    /// For how long; 90 by default.
    #[schema(minimum = 1, maximum = 3650)]
    keep_days: Option<u32>,
    /// Whether to keep its inputs too. Turning it off deletes those that were kept.
    #[serde(default)]
    rows: bool,
}

/// Keep a model's predictions by id
///
/// It holds for every version and protocol. A row without the id is still answered, and is counted in `not_kept`.
#[utoipa::path(
    put, path = "/v1/models/{name}/monitoring", tag = "monitoring", security(("key" = ["admin"])), params(MonitoredPath),
    request_body = MonitoringSettings,
    responses((status = 200, description = "The settings as they now stand.", body = MonitoringSettings)),
)]
pub(super) async fn set_monitoring(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<MonitoredPath>,
    JsonBody(body): JsonBody<Value>,
) -> Result<Json<MonitoringSettings>> {
    let (name, has_id) = (path.bare_name()?, body.get("id").is_some());
    let MonitoringSettings { id, keep_days, rows } = fields::parse(body, "")?;
    let leading = caller.project.leading_version(name).await?;
    let keeping = match id {
        Some(id) => Some(Keeping::new(&id, keep_days, rows, leading.model.target())?),
        None if has_id && !rows => None,
        // Taking this for `null` would delete all that is kept.
        None => {
            let detail =
                "`id` is required: the column that names each row, or `null` to keep nothing.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("id"));
        }
    };
    caller.project.set_keeping(name, keeping.as_ref()).await?;
    let keep_days = keeping.as_ref().map(|keeping| keeping.days);
    Ok(Json(MonitoringSettings { id: keeping.map(|keeping| keeping.id), keep_days, rows }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Deadline {
    /// Passes over the predictions from this date in UTC, or this RFC 3339 time, on. It is for
    /// outcomes that arrive after their ids have been predicted again.
    #[param(example = "2030-01-01")]
    predicted_before: Option<String>,
}

impl Deadline {
    fn moment(&self) -> Result<Option<Timestamp>> {
        let read = |text: &str| {
            text.parse().or_else(|_| format!("{text}T00:00Z").parse()).map_err(|_| {
                let allowed = "a date such as 2027-01-31, or a time such as 2027-01-31T09:30:00Z";
                Problem::invalid("predicted_before", format_args!("\"{text:.60}\""), allowed)
            })
        };
        self.predicted_before.as_deref().map(read).transpose()
    }
}

/// Send what really happened
///
/// The body is any table with the id and the target, read as for `predict`. An outcome goes to the
/// newest prediction for its id, and sending it again corrects it.
#[utoipa::path(
    post, path = "/v1/models/{name}/outcomes", tag = "monitoring", security(("key" = ["train"])),
    params(MonitoredPath, Deadline, StoredRows, ReadOptions),
    request_body(content(
        (Vec<Row> = "application/json", example = json!([{"id": "A17", "price": 300000}])),
        (String = "text/csv", example = json!("id,price\nA17,300000\n")),
        (File = "application/vnd.apache.parquet"),
    )),
    responses((status = 200, description = "How many found their predictions. Those are stored and synced.", body = MatchCounts)),
)]
pub(super) async fn add_outcomes(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<MonitoredPath>,
    Query(deadline): Query<Deadline>,
    Query(source): Query<StoredRows>,
    Query(reading): Query<ReadOptions>,
    request: Request,
) -> Result<Json<MatchCounts>> {
    let (project, name, before) = (&caller.project, path.bare_name()?, deadline.moment()?);
    let loaded = project.leading_version(name).await?;
    let target = target_input(&loaded.model).ok_or_else(|| {
        let detail =
            format!("A model for {} has no target, and so no outcomes.", loaded.model.task());
        Problem::new(Code::UnsuitableData, detail)
    })?;
    let Some(Keeping { id, .. }) = project.keeping(name).await? else {
        let detail = format!(
            "`{name}` keeps no predictions for outcomes to match. Name their id first, with \
             `PUT /v1/models/{name}/monitoring`; it holds for the predictions made from then on."
        );
        return Err(Problem::new(Code::Conflict, detail));
    };
    let rows = match source.dataset {
        Some(reference) => RowSource::of_dataset(&app, &caller, &reference, request).await?,
        None => {
            let body = Receiver::of_file(&app, request, app.settings.max_upload)?;
            RowSource::File(body.whole(&app).await?, Box::new(reading))
        }
    };
    let all_are_stored = Instant::now() + project.time_for_others();
    let queue = format!("{} outcomes", loaded.qualified_name);
    let request = Arc::new((loaded, target, id, rows));
    loop {
        let (turn, request) = (project.turn_at_monitoring().await?, request.clone());
        let read = app.compute(&queue, move |app, context| {
            let (loaded, target, id, rows) = &*request;
            let (model, mut matching) = (&loaded.model, Matching::of_predictions_before(before));
            let reader =
                InputReader::new(std::slice::from_ref(target), &model.read_as).for_evaluation();
            let add = &mut |batch| matching.add(model, id, &batch, context);
            let mut warnings = rows.stream(&reader, &app.limits_for(context), add)?;
            warnings.extend(matching.check(model)?);
            Ok((matching, warnings))
        });
        let (mut matching, warnings) = read.await?;
        let can_wait = Instant::now() < all_are_stored;
        if Box::pin(project.store_outcomes(name, &mut matching, can_wait)).await? {
            return Ok(Json(matching.counts(warnings)));
        }
        // Another server may still hold the predictions. Waiting for it takes no turn and no memory.
        drop((matching, turn));
        sleep_until(all_are_stored).await;
    }
}

/// It is no part of the path, because paths are logged.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct KeptId {
    /// A value of the id column.
    #[param(example = "A17")]
    id: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct KeptPredictions {
    /// The newest 100, the newest first.
    items: Vec<KeptPrediction>,
}

/// See what is kept under an id
#[utoipa::path(
    get, path = "/v1/models/{name}/predictions", tag = "monitoring", security(("key" = ["train"])), params(MonitoredPath, KeptId),
    responses((status = 200, description = "Its predictions, with their inputs and outcomes.", body = KeptPredictions)),
)]
pub(super) async fn list_kept(
    MayTrain(caller): MayTrain,
    Path(path): Path<MonitoredPath>,
    Query(KeptId { id }): Query<KeptId>,
) -> Result<Json<KeptPredictions>> {
    Ok(Json(KeptPredictions {
        items: caller.project.kept_predictions(path.bare_name()?, &id).await?,
    }))
}

/// Delete what is kept under an id
///
/// Its predictions go, with their inputs and outcomes. The counts, and datasets that were made from the rows, stay.
#[utoipa::path(
    delete, path = "/v1/models/{name}/predictions", tag = "monitoring", security(("key" = ["admin"])), params(MonitoredPath, KeptId),
    responses((status = 204, description = "Deleted.")),
)]
pub(super) async fn delete_kept(
    MayAdmin(caller): MayAdmin,
    Path(path): Path<MonitoredPath>,
    Query(KeptId { id }): Query<KeptId>,
) -> Result<StatusCode> {
    caller.project.delete_kept(path.bare_name()?, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
