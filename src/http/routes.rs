//! The table of routes. Each handler's annotation gives its method, path and parameters.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use axum::{
    Router,
    extract::{MatchedPath, Request, State},
    handler::Handler,
    http::{Method, Uri},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{MethodFilter, on},
};
use utoipa::openapi::{HttpMethod, RefOr, path::ParameterIn};

use super::{
    App, algorithms, anomalies, datasets, evaluate, forecasts, imports, jobs, keys, models,
    monitoring, notes, operations, pages, plots, predict, projects,
    protocols::{inference, kserve, metadata, mlflow},
    recommend, schedules,
    spool::spool_if_large,
    transfer, webhooks,
};
use crate::problem::{Code, Problem, Result, did_you_mean};

/// The router and the document come from one list, but are built apart: the document's schemas
/// take several megabytes, which a server needs only when it is asked for them.
macro_rules! routes {
    ($($module:ident: $($handler:ident),+;)*) => {
        #[derive(utoipa::OpenApi)]
        #[openapi(paths($($($module::$handler),+),*))]
        pub(super) struct Documented;

        fn documented() -> Routes {
            let mut routes = Routes::default();
            // utoipa keeps a handler's annotation in a type of this name.
            pastey::paste! {
                $($(routes.add::<$module::[<__path_ $handler>], _>($module::$handler);)+)*
            }
            routes
        }
    };
}

routes! {
    datasets: upload_dataset, list_datasets, get_dataset, delete_dataset, list_rows,
        download_dataset;
    imports: import_dataset, list_sources;
    algorithms: list_algorithms;
    jobs: submit_job, list_jobs, get_job, get_history, follow_job, cancel_job;
    models: list_models, get_model, delete_model, list_versions, set_alias, delete_alias;
    notes: set_notes;
    monitoring: get_monitoring, set_monitoring, get_monitoring_plot, add_outcomes, list_kept,
        delete_kept;
    predict: predict;
    evaluate: evaluate;
    forecasts: get_forecast, forecast_from_rows;
    anomalies: list_anomalies;
    recommend: recommend;
    plots: list_effects, list_model_plots, get_model_plot, list_job_plots, get_job_plot;
    transfer: export_model, import_model;
    schedules: create_schedule, list_schedules, get_schedule, replace_schedule, delete_schedule,
        pause_schedule, resume_schedule, run_schedule, list_runs, get_run;
    webhooks: create_webhook, list_webhooks, get_webhook, delete_webhook, pause_webhook,
        resume_webhook, test_webhook, list_deliveries;
    keys: create_key, list_keys, get_current_key, delete_key;
    projects: create_project, list_projects, delete_project, list_changes;
    operations: check_health, check_readiness, get_metrics;
    metadata: describe_server, is_server_live, is_server_ready, describe_tensors,
        describe_version_tensors, is_model_ready, is_version_ready;
    inference: infer, infer_with_version;
    kserve: predict_instances, explain_instances;
    mlflow: invoke, ping_model, check_model_health, get_mlflow_version;
}

/// The names in each operation's query, by route and method.
type QueryNames = HashMap<String, HashMap<Method, LazyLock<Vec<String>>>>;

#[derive(Default)]
struct Routes {
    router: Router<Arc<App>>,
    parameters: QueryNames,
}

impl Routes {
    fn add<P: utoipa::Path, T: 'static>(&mut self, handler: impl Handler<T, Arc<App>>) {
        let (method, filter) = match P::methods()[..] {
            [HttpMethod::Get] => (Method::GET, MethodFilter::GET),
            [HttpMethod::Post] => (Method::POST, MethodFilter::POST),
            [HttpMethod::Put] => (Method::PUT, MethodFilter::PUT),
            [HttpMethod::Delete] => (Method::DELETE, MethodFilter::DELETE),
            _ => unreachable!("a handler has one of these methods"),
        };
        let (router, path) = (std::mem::take(&mut self.router), P::path().replace(':', "/:"));
        self.router = router.without_v07_checks().route(&path, on(filter, handler));
        let methods = self.parameters.entry(P::path()).or_default();
        methods.insert(method, LazyLock::new(query_parameters::<P>));
    }
}

fn query_parameters<P: utoipa::Path>() -> Vec<String> {
    let parameters = P::operation().parameters.into_iter().flatten();
    let names = parameters.filter_map(|parameter| match parameter {
        RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query => Some(parameter.name),
        _ => None,
    });
    names.collect()
}

/// The API and the pages, and then `more`.
pub(super) fn router(app: &Arc<App>, more: Router<Arc<App>>) -> Router {
    let Routes { router, parameters } = documented();
    router
        .merge(pages::router())
        .merge(more)
        .fallback(async |method: Method, uri: Uri| {
            let detail =
                format!("There is no route `{method} {}`. `/docs` lists the routes.", uri.path());
            Problem::new(Code::NotFound, detail)
        })
        .method_not_allowed_fallback(async |method: Method| {
            let detail = format!(
                "This route does not take {method}; the `Allow` header lists what it takes."
            );
            Problem::new(Code::MethodNotAllowed, detail)
        })
        .layer(middleware::from_fn_with_state((app.clone(), Arc::new(parameters)), at_route))
        .with_state(app.clone())
}

/// The router cannot match text after a parameter, so it knows `{ref}:predict` as `{ref}/:predict`.
pub(super) fn verb_as_segment(mut request: Request) -> Request {
    if let Some((model, verb @ ("predict" | "explain"))) = request.uri().path().rsplit_once(':') {
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        if let Ok(uri) = format!("{model}/:{verb}{query}").parse() {
            *request.uri_mut() = uri;
        }
    }
    request
}

/// The route that answered, as the OpenAPI document names it.
#[derive(Clone)]
pub(super) struct Template(pub String);

/// Refuses query parameters that the route does not document, moves a large answer to disk, and
/// tells the door which route it was. Routes outside the document, such as the pages, take any
/// parameters.
async fn at_route(
    State((app, parameters)): State<(Arc<App>, Arc<QueryNames>)>,
    request: Request,
    next: Next,
) -> Response {
    let Some(route) = request.extensions().get::<MatchedPath>() else {
        return next.run(request).await;
    };
    let route = route.as_str().replace("/:", ":");
    let checked = request.uri().query().and_then(|query| {
        Some(check_query(query, parameters.get(route.as_str())?.get(request.method())?))
    });
    let mut response = match checked {
        Some(Err(problem)) => problem.into_response(),
        _ => spool_if_large(next.run(request).await, &app.limits).await.into_response(),
    };
    response.extensions_mut().insert(Template(route));
    response
}

fn check_query(query: &str, known: &[String]) -> Result<()> {
    let mut names = form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
    let Some(unknown) = names.find(|name| !known.iter().any(|known| known == name)) else {
        return Ok(());
    };
    let allowed =
        if known.is_empty() { "none".to_owned() } else { format!("`{}`", known.join("`, `")) };
    let nearest = did_you_mean(&unknown, known.iter().map(String::as_str));
    let detail =
        format!("The parameter `{unknown}` is not known; this route takes {allowed}.{nearest}");
    Err(Problem::new(Code::InvalidField, detail).in_field(unknown))
}
