//! `/v1/jobs`

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{
        Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{Stream, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::MayTrain,
    extract::{IdempotencyKey, JsonBody, Path, Query},
    notes::FilterOptions,
    reply::created,
};
use crate::{
    compute::Point,
    problem::{Result, require},
    store::{EndedJobs, Filter, Idempotency, Job, JobKind, NewJob, Page, Paging, Project, Status},
    train::{Promote, Request, Submission},
};

/// How often a followed job is read again. The end of one in this process is known at once.
const POLL_EVERY: Duration = Duration::from_millis(200);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct JobPath {
    #[param(example = "job_0663a1f0c4d2e8b71f09a3c5")]
    pub id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Waiting {
    /// Answers as soon as the job ends, or after this many seconds with the job as it then is.
    #[param(minimum = 0, maximum = 86400, example = 60)]
    wait: Option<f64>,
}

impl Waiting {
    pub fn duration(&self) -> Result<Duration> {
        require("wait", self.wait, "from 0 to 86400 seconds", |wait| {
            (0.0..=86_400.0).contains(&wait)
        })?;
        Ok(Duration::from_secs_f64(self.wait.unwrap_or(0.0)))
    }
}

/// One job, as it changes.
struct Follower {
    app: Arc<App>,
    /// Those of the request, whose key may be revoked while it waits.
    headers: HeaderMap,
    job: Job,
    ended_jobs: EndedJobs,
}

impl Follower {
    /// Listening starts before `first` reads the job, so that no ending falls between the two.
    async fn new(
        app: &Arc<App>,
        headers: HeaderMap,
        first: impl Future<Output = Result<Job>>,
    ) -> Result<Self> {
        let ended_jobs = app.store.ended_jobs();
        Ok(Self { app: app.clone(), headers, job: live(app, first.await?), ended_jobs })
    }

    /// Waits for the job to differ. False if it never will, if the server is stopping, or if the
    /// caller may no longer know.
    async fn advance(&mut self) -> bool {
        while !self.job.status.has_ended() {
            let ended = tokio::select! {
                job = self.ended_jobs.of(&self.job.id) => Some(job),
                () = sleep(POLL_EVERY) => None,
                () = self.app.stopping.cancelled() => return false,
            };
            let Ok(caller) = self.app.identify(&self.headers) else { return false };
            let news = match ended {
                Some(job) => Ok(job),
                None => caller.project.reload_job(&self.job).await,
            };
            // The job is stored, so an outage of the database only delays the news.
            if let Ok(job) = news.map(|job| live(&self.app, job))
                && job != self.job
            {
                self.job = job;
                return true;
            }
        }
        false
    }

    async fn wait(mut self, patience: Duration) -> Result<Job> {
        if !patience.is_zero() {
            let _ = timeout(patience, async { while self.advance().await {} }).await;
            self.app.identify(&self.headers)?;
        }
        Ok(live(&self.app, self.job))
    }
}

/// A job that runs in this process has fresher progress than the database shows.
fn live(app: &App, mut job: Job) -> Job {
    if let Some(monitor) = app.workers.monitor(&job.id).filter(|_| job.status == Status::Running) {
        job.progress = monitor.progress();
    }
    job
}

/// Train a model
///
/// Checks the request against the dataset, and queues it. The job survives a restart.
#[utoipa::path(
    post, path = "/v1/jobs", tag = "jobs", security(("key" = ["train"])), params(Waiting, IdempotencyKey),
    request_body = Request,
    responses((status = 202, description = "The job. Its `status` says whether it has ended, and how.", body = Job, headers(("Location" = String)))),
)]
pub(super) async fn submit_job(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Query(waiting): Query<Waiting>,
    idempotency: IdempotencyKey,
    headers: HeaderMap,
    JsonBody(fields): JsonBody<serde_json::Value>,
) -> Result<Response> {
    let submission = Submission::parse(fields)?;
    if submission.request.promote.is_some_and(|promote| promote != Promote::Never) {
        caller.may_promote()?;
    }
    let idempotency = idempotency.for_request("job", &submission)?;
    let check = app.workers.check(&caller.project, submission, |bytes| app.turn_for_model(bytes));
    submit(&app, &caller.project, check, idempotency, (headers, waiting)).await
}

/// Queues the job that `check` gives, unless the request has been sent before, and waits as asked.
pub(super) async fn submit(
    app: &Arc<App>,
    project: &Project,
    check: impl Future<Output = Result<NewJob>>,
    idempotency: Option<Idempotency>,
    (headers, waiting): (HeaderMap, Waiting),
) -> Result<Response> {
    let patience = waiting.duration()?;
    let submit = Box::pin(async {
        match project.created_before(idempotency.as_ref()).await? {
            Some(earlier) => project.job(&earlier).await,
            None => project.submit_job(&check.await?, idempotency.as_ref()).await,
        }
    });
    let job = Follower::new(app, headers, submit).await?.wait(patience).await?;
    Ok(created(StatusCode::ACCEPTED, format!("/v1/jobs/{}", job.id), job))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct KindFilter {
    /// By default `train`.
    #[param(inline)]
    kind: Option<JobKind>,
}

/// List jobs
#[utoipa::path(
    get, path = "/v1/jobs", tag = "jobs", security(("key" = ["train"])), params(KindFilter, FilterOptions, Paging),
    responses((status = 200, description = "Newest first.", body = Page<Job>)),
)]
pub(super) async fn list_jobs(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Query(KindFilter { kind }): Query<KindFilter>,
    filter: Filter,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Job>>> {
    let Page { items, next_cursor } =
        caller.project.list_jobs(kind.unwrap_or_default(), &filter, &paging).await?;
    Ok(Json(Page { items: items.into_iter().map(|job| live(&app, job)).collect(), next_cursor }))
}

/// Get a job, or wait for it
#[utoipa::path(
    get, path = "/v1/jobs/{id}", tag = "jobs", security(("key" = ["train"])), params(JobPath, Waiting),
    responses((status = 200, description = "The job.", body = Job)),
)]
pub(super) async fn get_job(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<JobPath>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
) -> Result<Json<Job>> {
    let patience = waiting.duration()?;
    Ok(Json(
        Follower::new(&app, headers, caller.project.job(&path.id)).await?.wait(patience).await?,
    ))
}

#[derive(Serialize, ToSchema)]
#[schema(example = json!({"points": [{"iteration": 0, "cost": 32.07}, {"iteration": 1, "cost": 6.74}]}))]
pub(super) struct History {
    /// Iteration 0 is the starting cost. Long runs are thinned; the first and the last stay.
    points: Vec<Point>,
}

impl App {
    /// The cost history of a job's final fit, so far.
    pub(super) async fn history(&self, project: &Project, job: &str) -> Result<Vec<Point>> {
        // Monitors know no projects, so the store is asked first.
        let stored = project.history(job).await?;
        Ok(self.workers.monitor(job).map_or(stored, |monitor| monitor.history()))
    }
}

/// Get a job's cost history
#[utoipa::path(
    get, path = "/v1/jobs/{id}/history", tag = "jobs", security(("key" = ["train"])), params(JobPath),
    responses((status = 200, description = "The final fit's costs, also while it runs.", body = History)),
)]
pub(super) async fn get_history(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<JobPath>,
) -> Result<Json<History>> {
    Ok(Json(History { points: app.history(&caller.project, &path.id).await? }))
}

/// Follow a job
///
/// Server-sent events, each with the job as its data: `progress` whenever it changes, and one
/// `end`. A stream that closes without `end` was interrupted, and can be opened again.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/events", tag = "jobs", security(("key" = ["train"])), params(JobPath),
    responses((status = 200, description = "The stream.", body = serde_json::Value, content_type = "text/event-stream")),
)]
pub(super) async fn follow_job(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<JobPath>,
    headers: HeaderMap,
) -> Result<Sse<impl Stream<Item = Result<Event, axum::Error>>>> {
    let follower = Follower::new(&app, headers, caller.project.job(&path.id)).await?;
    let events = stream::unfold((follower, true), async |(mut follower, is_first)| {
        if !is_first && !follower.advance().await {
            return None;
        }
        let name = if follower.job.status.has_ended() { "end" } else { "progress" };
        Some((Event::default().event(name).json_data(&follower.job), (follower, false)))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

/// Cancel a job
///
/// The job makes no model or dataset. Cancelling it again is harmless; one that has succeeded or failed is a conflict.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/cancel", tag = "jobs", security(("key" = ["train"])), params(JobPath),
    responses((status = 200, description = "The cancelled job.", body = Job)),
)]
pub(super) async fn cancel_job(
    MayTrain(caller): MayTrain,
    Path(path): Path<JobPath>,
) -> Result<Json<Job>> {
    caller.project.cancel_job(&path.id).await.map(Json)
}
