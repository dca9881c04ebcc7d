//! `/v1/models/{ref}/effects`, `/v1/models/{ref}/plots` and `/v1/jobs/{id}/plots`

use std::sync::Arc;

use axum::{
    Json,
    extract::{RawQuery, State},
    http::header,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::MayTrain,
    app::DescentRows,
    extract::{Path, Query},
    forecasts::PickedSeries,
    jobs::JobPath,
    models::ModelPath,
    pages::PLOT_STYLE_SOURCE,
};
use crate::{
    compute::Context,
    plot::{Descent, Effect, Figure, PlotEntry, Subject, svg},
    problem::{Code, Problem, Result, require},
    store::{Job, JobModel, ModelRef, Project, Selector, Work},
    train::{self, FitSettings},
    worker::JobInputs,
};

/// A space keeps it apart from the queues that are named after models.
const QUEUE: &str = "all plots";

#[derive(Serialize, ToSchema)]
pub(super) struct Plots {
    items: Vec<PlotEntry>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Effects {
    /// The most important first, and at most 200.
    items: Vec<Effect>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct PlotPath {
    /// A plot's name, and then `.svg` for the picture or `.json` for its numbers.
    #[param(example = "cost.svg")]
    file: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct PlotOptions {
    /// The picture's width in pixels; 640 by default. Its text is the same size at any width.
    #[param(minimum = 280, maximum = 2000)]
    width: Option<u32>,
    /// The column that the plot `effect` or `input` shows; by default the most important or most changed.
    column: Option<String>,
}

pub(super) struct PlotRequest {
    pub name: String,
    pub column: Option<String>,
    /// `None` asks for the numbers in place of a picture.
    width: Option<u32>,
}

impl PlotRequest {
    /// `of_column` is the plot that takes a column.
    pub fn new(
        file: &str,
        PlotOptions { width, column }: PlotOptions,
        of_column: &str,
    ) -> Result<Self> {
        let allowed = format!("from {} to {}", svg::WIDTHS.start(), svg::WIDTHS.end());
        require("width", width, &allowed, |width| svg::WIDTHS.contains(&width))?;
        let (name, width) = match file.rsplit_once('.') {
            Some((name, "svg")) => (name, width.or(Some(svg::DEFAULT_WIDTH))),
            Some((name, "json")) => (name, None),
            _ => {
                let detail = format!("`{file}` must end in `.svg` or `.json`.");
                return Err(Problem::new(Code::NotFound, detail));
            }
        };
        if column.is_some() && name != of_column {
            return Err(Problem::invalid(
                "column",
                "given",
                format_args!("left out unless the plot is `{of_column}`"),
            ));
        }
        Ok(Self { name: name.to_owned(), column, width })
    }

    fn reply(&self, subject: Subject<'_>) -> Result<Response> {
        Ok(self.show(subject.of_column(self.column.as_deref()).figure(&self.name)?))
    }

    pub fn show(&self, figure: Figure) -> Response {
        let Some(width) = self.width else { return Json(figure).into_response() };
        let policy = format!("default-src 'none'; style-src {}", *PLOT_STYLE_SOURCE);
        let headers =
            [(header::CONTENT_TYPE, "image/svg+xml"), (header::CONTENT_SECURITY_POLICY, &policy)];
        (headers, svg::render(&figure, width)).into_response()
    }
}

fn list(subject: Subject<'_>, _: &Context) -> Result<Response> {
    Ok(Json(Plots { items: subject.list() }).into_response())
}

/// Makes a reply from a subject, off the Tokio threads.
trait Render: Fn(Subject<'_>, &Context) -> Result<Response> + Send + Sync + 'static {}
impl<F: Fn(Subject<'_>, &Context) -> Result<Response> + Send + Sync + 'static> Render for F {}

impl App {
    async fn plot_model(
        self: &Arc<Self>,
        project: &Project,
        reference: ModelRef<'_>,
        render: impl Render,
    ) -> Result<Response> {
        let (document, _turn) = self.report(project, reference).await?;
        // The alias may move meanwhile, so the rest is fetched by number.
        let (name, version) = (&document.identity.name, document.identity.version);
        let loaded = project
            .load_model(ModelRef { name, selector: Selector::Version(version) }, true)
            .await?;
        let evidence = project.evidence(name, version).await?.unwrap_or_default();
        let history = match &document.identity.job {
            Some(job) => project.history(job).await?,
            None => Vec::new(),
        };
        self.compute(QUEUE, move |_, context| {
            render(Subject::model(&loaded.model, &document.report, &evidence, &history), context)
        })
        .await
    }

    /// The cost over θ needs sampled rows, so `with_descent` says if it is wanted.
    async fn plot_job(
        self: &Arc<Self>,
        project: &Project,
        id: &str,
        with_descent: bool,
        render: impl Render,
    ) -> Result<Response> {
        let (job, history) = (project.job(id).await?, self.history(project, id).await?);
        let mut rows = None;
        if with_descent && history.iter().any(|point| point.theta.is_some()) {
            rows = match self
                .descents
                .get_or_insert_async(&job.id, self.descent_rows(project, &job))
                .await
            {
                // The rows went with the dataset or the model.
                Err(problem) if problem.code == Code::NotFound => None,
                found => found?,
            };
        }
        self.compute(QUEUE, move |_, context| {
            let descent = rows.as_deref().map(|(design, settings)| Descent { design, settings });
            render(Subject::job(&history, descent), context)
        })
        .await
    }

    /// A model keeps its sample. Without a model, making one takes a pass over the dataset.
    async fn descent_rows(self: &Arc<Self>, project: &Project, job: &Job) -> Result<DescentRows> {
        let (Some(JobModel { name, version }), Work::Train(request)) = (&job.model, &job.request)
        else {
            return Ok(None);
        };
        if let &Some(version) = version {
            let reference = ModelRef { name, selector: Selector::Version(version) };
            let settings = self.report(project, reference).await?.0.report.settings;
            let evidence = project.evidence(name, version).await?.unwrap_or_default();
            return Ok(evidence.design.map(|design| Arc::new((design, settings))));
        }
        let inputs = JobInputs::open(project, request).await?;
        let design =
            self.compute(QUEUE, move |_, context| train::design(inputs.view(), context)).await?;
        let (algorithm, params) = (request.algorithm(), request.params.clone());
        let asked =
            FitSettings { algorithm, params: params.unwrap_or_default(), ..FitSettings::default() };
        Ok(design.map(|design| Arc::new((design, asked))))
    }
}

/// Say which way each column acts
///
/// Each point is a partial dependence: the mean prediction of sampled training rows that are all
/// given that value. A model without a target has none.
#[utoipa::path(
    get, path = "/v1/models/{ref}/effects", tag = "models", security(("key" = ["train"])), params(ModelPath),
    responses((status = 200, description = "A curve and a sentence for each column.", body = Effects)),
)]
pub(super) async fn list_effects(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(model): Path<ModelPath>,
) -> Result<Response> {
    let list = |subject: Subject<'_>, context: &Context| {
        Ok(Json(Effects { items: subject.effects(context)? }).into_response())
    };
    app.plot_model(&caller.project, model.reference(), list).await
}

/// List a model's plots
#[utoipa::path(
    get, path = "/v1/models/{ref}/plots", tag = "plots", security(("key" = ["train"])), params(ModelPath),
    responses((status = 200, description = "Those that apply to this model.", body = Plots)),
)]
pub(super) async fn list_model_plots(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(model): Path<ModelPath>,
) -> Result<Response> {
    app.plot_model(&caller.project, model.reference(), list).await
}

/// Get a model's plot
///
/// Plots show training rows, so a `predict` key cannot read them.
#[utoipa::path(
    get, path = "/v1/models/{ref}/plots/{file}", tag = "plots", security(("key" = ["train"])),
    params(ModelPath, PlotPath, PlotOptions, PickedSeries),
    responses((status = 200, description = "The picture, or its numbers.",
        content((String = "image/svg+xml"), (Figure = "application/json")))),
)]
pub(super) async fn get_model_plot(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(model): Path<ModelPath>,
    Path(plot): Path<PlotPath>,
    Query(options): Query<PlotOptions>,
    query: RawQuery,
) -> Result<Response> {
    let wanted = PlotRequest::new(&plot.file, options, "effect")?;
    let picked = PickedSeries::of(query);
    app.plot_model(&caller.project, model.reference(), move |subject: Subject<'_>, _: &_| {
        wanted.reply(subject.of_series(&picked.series))
    })
    .await
}

/// List a job's plots
///
/// They show its cost so far, also while it runs and after it has diverged.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/plots", tag = "plots", security(("key" = ["train"])), params(JobPath),
    responses((status = 200, description = "Those that can be drawn now.", body = Plots)),
)]
pub(super) async fn list_job_plots(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(job): Path<JobPath>,
) -> Result<Response> {
    app.plot_job(&caller.project, &job.id, true, list).await
}

/// Get a job's plot
#[utoipa::path(
    get, path = "/v1/jobs/{id}/plots/{file}", tag = "plots", security(("key" = ["train"])),
    params(JobPath, PlotPath, PlotOptions),
    responses((status = 200, description = "The picture, or its numbers.",
        content((String = "image/svg+xml"), (Figure = "application/json")))),
)]
pub(super) async fn get_job_plot(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(job): Path<JobPath>,
    Path(plot): Path<PlotPath>,
    Query(options): Query<PlotOptions>,
) -> Result<Response> {
    let wanted = PlotRequest::new(&plot.file, options, "effect")?;
    app.plot_job(
        &caller.project,
        &job.id,
        wanted.name != "cost",
        move |subject: Subject<'_>, _: &_| wanted.reply(subject),
    )
    .await
}
