//! `/v1/schedules`

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Response,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use utoipa::IntoParams;

use super::{
    App,
    access::{Caller, MayTrain},
    extract::{IdempotencyKey, JsonBody, Path, Query},
    jobs::Waiting,
    reply::{created, encoded},
};
use crate::{
    automation::{check_schedule, needs_admin},
    fields,
    problem::{Problem, Result},
    store::{Page, Paging, Project, Run, Schedule, Scope},
};

/// How often a run that is waited for is read again.
const POLL_EVERY: Duration = Duration::from_millis(100);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct SchedulePath {
    #[param(example = "weekly-price")]
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct RunPath {
    #[param(example = "weekly-price")]
    name: String,
    #[param(example = "run_0663a1f0c4d2e8b71f09a3c5")]
    id: String,
}

impl Caller {
    /// A schedule acts without a key, so whoever shapes or starts it needs the scope of all it does.
    fn may_control(&self, schedule: &Schedule) -> Result<()> {
        let needed = if needs_admin(schedule) { Scope::Admin } else { Scope::Train };
        self.require(needed, "A schedule that promotes or prunes")
    }
}

/// Reads and checks a request's body.
fn checked(app: &App, caller: &Caller, mut body: Value) -> Result<Schedule> {
    if let Some(score) = body.get_mut("score").filter(|score| score.is_boolean()) {
        *score = if *score == true { json!({}) } else { Value::Null };
    }
    let schedule = fields::parse(body, "")?;
    check_schedule(&caller.project, &app.workers.importer, &schedule)?;
    caller.may_control(&schedule).map(|()| schedule)
}

/// Create a schedule
///
/// A schedule that promotes or prunes needs the scope `admin`, also to be changed, run or deleted.
#[utoipa::path(
    post, path = "/v1/schedules", tag = "schedules", security(("key" = ["train"])), params(IdempotencyKey),
    request_body = Schedule,
    responses((status = 201, description = "The schedule.", body = Schedule, headers(("Location" = String)))),
)]
pub(super) async fn create_schedule(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    idempotency: IdempotencyKey,
    JsonBody(body): JsonBody<Value>,
) -> Result<Response> {
    let new = checked(&app, &caller, body)?;
    let idempotency = idempotency.for_request("schedule", &new)?;
    let schedule = caller.project.create_schedule(&new, idempotency.as_ref()).await?;
    Ok(created(StatusCode::CREATED, format!("/v1/schedules/{}", encoded(&new.name)), schedule))
}

/// List schedules
#[utoipa::path(
    get, path = "/v1/schedules", tag = "schedules", security(("key" = ["train"])), params(Paging),
    responses((status = 200, description = "Newest first.", body = Page<Schedule>)),
)]
pub(super) async fn list_schedules(
    MayTrain(caller): MayTrain,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Schedule>>> {
    caller.project.list_schedules(&paging).await.map(Json)
}

/// Get a schedule
#[utoipa::path(
    get, path = "/v1/schedules/{name}", tag = "schedules", security(("key" = ["train"])), params(SchedulePath),
    responses((status = 200, description = "The schedule, with its next tick and its last run.", body = Schedule)),
)]
pub(super) async fn get_schedule(
    MayTrain(caller): MayTrain,
    Path(path): Path<SchedulePath>,
) -> Result<Json<Schedule>> {
    caller.project.schedule(&path.name).await.map(Json)
}

/// Replace a schedule
///
/// The body is the whole schedule, and may leave out `name`. The history stays, and a run that is
/// under way ends as it began.
#[utoipa::path(
    put, path = "/v1/schedules/{name}", tag = "schedules", security(("key" = ["train"])), params(SchedulePath),
    request_body = Schedule,
    responses((status = 200, description = "The schedule.", body = Schedule)),
)]
pub(super) async fn replace_schedule(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(SchedulePath { name }): Path<SchedulePath>,
    JsonBody(mut body): JsonBody<Value>,
) -> Result<Json<Schedule>> {
    caller.project.schedule(&name).await?;
    match std::mem::replace(&mut body["name"], json!(name)) {
        Value::Null => {}
        stated if stated == *name => {}
        _ => return Err(Problem::invalid("name", "another name", format_args!("`{name}`"))),
    }
    let new = checked(&app, &caller, body)?;
    caller.project.change_schedule(&name, &|old| caller.may_control(old), |_| new).await.map(Json)
}

/// Delete a schedule
///
/// Its history goes too, and the job of a run under way is cancelled. What it has made stays.
#[utoipa::path(
    delete, path = "/v1/schedules/{name}", tag = "schedules", security(("key" = ["train"])), params(SchedulePath),
    responses((status = 204, description = "Deleted.")),
)]
pub(super) async fn delete_schedule(
    MayTrain(caller): MayTrain,
    Path(path): Path<SchedulePath>,
) -> Result<StatusCode> {
    caller.project.delete_schedule(&path.name, &|old| caller.may_control(old)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn set_paused(caller: &Caller, name: &str, paused: bool) -> Result<Json<Schedule>> {
    let change = |old: &Schedule| Schedule { paused: Some(paused), ..old.clone() };
    caller.project.change_schedule(name, &|old| caller.may_control(old), change).await.map(Json)
}

/// Pause a schedule
///
/// A run that is under way carries on.
#[utoipa::path(
    post, path = "/v1/schedules/{name}/pause", tag = "schedules", security(("key" = ["train"])), params(SchedulePath),
    responses((status = 200, description = "The schedule.", body = Schedule)),
)]
pub(super) async fn pause_schedule(
    MayTrain(caller): MayTrain,
    Path(path): Path<SchedulePath>,
) -> Result<Json<Schedule>> {
    set_paused(&caller, &path.name, true).await
}

/// Resume a schedule
///
/// It next runs at its next tick. Those that fell in the pause are not made up for.
#[utoipa::path(
    post, path = "/v1/schedules/{name}/resume", tag = "schedules", security(("key" = ["train"])), params(SchedulePath),
    responses((status = 200, description = "The schedule.", body = Schedule)),
)]
pub(super) async fn resume_schedule(
    MayTrain(caller): MayTrain,
    Path(path): Path<SchedulePath>,
) -> Result<Json<Schedule>> {
    set_paused(&caller, &path.name, false).await
}

/// Run a schedule now
///
/// This works on a paused schedule too. It is a conflict while another run is under way.
#[utoipa::path(
    post, path = "/v1/schedules/{name}/run", tag = "schedules", security(("key" = ["train"])),
    params(SchedulePath, Waiting, IdempotencyKey),
    responses((status = 202, description = "The run. Its `status` says whether it has ended, and how.", body = Run, headers(("Location" = String)))),
)]
pub(super) async fn run_schedule(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(SchedulePath { name }): Path<SchedulePath>,
    Query(waiting): Query<Waiting>,
    idempotency: IdempotencyKey,
    headers: HeaderMap,
) -> Result<Response> {
    let (patience, idempotency) = (waiting.duration()?, idempotency.for_request("run", &name)?);
    let permission = |schedule: &Schedule| caller.may_control(schedule);
    let run = caller.project.start_run(&name, &permission, idempotency.as_ref()).await?;
    app.schedules.asked.notify_one();
    let run = wait_for(&app, &caller.project, &headers, run, patience).await?;
    let location = format!("/v1/schedules/{}/runs/{}", encoded(&name), run.id);
    Ok(created(StatusCode::ACCEPTED, location, run))
}

/// List a schedule's runs
#[utoipa::path(
    get, path = "/v1/schedules/{name}/runs", tag = "schedules", security(("key" = ["train"])), params(SchedulePath, Paging),
    responses((status = 200, description = "The latest thousand, newest first.", body = Page<Run>)),
)]
pub(super) async fn list_runs(
    MayTrain(caller): MayTrain,
    Path(path): Path<SchedulePath>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Run>>> {
    caller.project.list_runs(&path.name, &paging).await.map(Json)
}

/// Get a run, or wait for it
#[utoipa::path(
    get, path = "/v1/schedules/{name}/runs/{id}", tag = "schedules", security(("key" = ["train"])), params(RunPath, Waiting),
    responses((status = 200, description = "The run.", body = Run)),
)]
pub(super) async fn get_run(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<RunPath>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
) -> Result<Json<Run>> {
    let (patience, run) = (waiting.duration()?, caller.project.run(&path.name, &path.id).await?);
    wait_for(&app, &caller.project, &headers, run, patience).await.map(Json)
}

/// The run once it has ended, or as it is when `patience` ends or the server stops.
async fn wait_for(
    app: &App,
    project: &Project,
    headers: &HeaderMap,
    mut run: Run,
    patience: Duration,
) -> Result<Run> {
    let follow = async {
        while !run.status.has_ended() && !app.stopping.is_cancelled() {
            sleep(POLL_EVERY).await;
            // The key may be revoked while it waits.
            app.identify(headers)?;
            match project.run(&run.schedule, &run.id).await {
                // The run is stored, so an outage of the database only delays the news.
                Err(problem) if problem.status >= 500 => {}
                news => run = news?,
            }
        }
        Result::<()>::Ok(())
    };
    timeout(patience, follow).await.unwrap_or(Ok(()))?;
    // The caller can then use the run's new version on this server at once.
    if run.model.is_some() {
        project.refresh().await?;
    }
    Ok(run)
}
