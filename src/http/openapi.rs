//! The OpenAPI document, made from the handlers' annotations, and the viewer at `/docs`.

use std::sync::Arc;

use axum::{
    Router,
    http::Method,
    middleware::map_response,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use utoipa::{
    OpenApi as _, ToSchema,
    openapi::{
        self, Content, PathItem, Ref, ResponseBuilder,
        header::Header,
        path::Operation,
        security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme},
    },
};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::{
    App,
    protocols::errors::{InferenceError, MlflowError, Protocol},
    reply::{JSON, PROBLEM_JSON, reply},
    routes::Documented,
};
use crate::{
    problem::{Code, Problem, Result},
    store::blocking,
};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "fitd",
        description = "Upload a table, train a model and get its predictions. Outside the other \
                       servers' protocols, every error is an RFC 9457 problem object. The word in an operation's security requirement is the least scope that its key needs. An admin key without a project, and a server without keys, choose a project with the header `Fitd-Project`, whose name is percent-encoded; without it, the project is `default`.",
    ),
    tags(
        (name = "datasets", description = "Tables, which never change once uploaded"),
        (name = "jobs", description = "Training, and imports that run in the background"),
        (name = "models", description = "Versions, aliases and predictions"),
        (name = "monitoring", description = "Live volume, drift and scores, and the predictions that are kept"),
        (name = "plots", description = "Pictures of a model or a job, and their numbers"),
        (name = "inference", description = "The Open Inference Protocol v2, as in KServe, Triton and MLServer"),
        (name = "kserve", description = "KServe's V1 protocol"),
        (name = "mlflow", description = "MLflow's scoring protocol"),
        (name = "schedules", description = "Importing, training and scoring by the clock"),
        (name = "webhooks", description = "Events, posted to your own server"),
        (name = "keys", description = "Who may do what"),
        (name = "projects", description = "Teams that share a server, and the log of changes"),
        (name = "operations", description = "Health and metrics"),
    ),
    // Relative to this document, so that it holds under a proxy's path prefix too.
    servers((url = ".")),
    components(schemas(Problem, InferenceError, MlflowError)),
)]
struct Preamble;

/// The text of `openapi.yaml`.
fn openapi_yaml() -> Result<String> {
    let mut document = Preamble::openapi().merge_from(Documented::openapi());
    document.info.license = None;
    let bearer = HttpBuilder::new()
        .scheme(HttpAuthScheme::Bearer)
        .description(Some("Not needed on a loopback server that has never had a key."));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(bearer.build()));
    components
        .responses
        .extend(ERRORS.iter().map(|error| (error.name.to_owned(), error.response().into())));
    for (path, item) in &mut document.paths.paths {
        for (method, operation) in operations(item) {
            match Protocol::of(path) {
                Some(protocol) => add_errors_in(protocol, operation),
                None => add_errors(path, &method, operation),
            }
            // An empty requirement says that some servers need no key.
            operation
                .security
                .iter_mut()
                .for_each(|choices| choices.push(SecurityRequirement::default()));
        }
    }
    document.to_yaml().map_err(Problem::internal)
}

pub(super) fn viewer() -> Router<Arc<App>> {
    // The default validator is a site on the internet.
    let config = Config::new(["../openapi.yaml"]).use_base_layout().validator_url("none");
    // Like the document's address, the redirect from `/docs` is relative, for proxies.
    let relative = map_response(async |response: Response| {
        if response.status().is_redirection() {
            Redirect::to("docs/").into_response()
        } else {
            response
        }
    });
    Router::from(SwaggerUi::new("/docs").config(config)).layer(relative).route(
        "/openapi.yaml",
        get(async || blocking(openapi_yaml).await.map(|text| reply("application/yaml", text))),
    )
}

fn operations(item: &mut PathItem) -> impl Iterator<Item = (Method, &mut Operation)> {
    let all = [
        (Method::GET, &mut item.get),
        (Method::POST, &mut item.post),
        (Method::PUT, &mut item.put),
        (Method::DELETE, &mut item.delete),
    ];
    all.into_iter().filter_map(|(method, operation)| Some((method, operation.as_mut()?)))
}

/// What an operation has in it that can go wrong.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Always,
    Key,
    /// A name in the path or a body.
    Input,
    Body,
    Change,
}

struct ErrorResponse {
    name: &'static str,
    cause: Cause,
    description: &'static str,
    example: (Code, &'static str),
}

#[rustfmt::skip]
const ERRORS: [ErrorResponse; 14] = {
    use {Cause::*, Code::*};
    const fn when(cause: Cause, name: &'static str, description: &'static str, code: Code, detail: &'static str) -> ErrorResponse {
        ErrorResponse { name, cause, description, example: (code, detail) }
    }
    [
        when(Input, "Malformed", "The path or the body could not be read.",
            MalformedRequest, "The body is not valid JSON: expected value at line 1 column 1."),
        when(Key, "Unauthorized", "The key is missing or not known.",
            Unauthorized, "This server needs a key: send `Authorization: Bearer KEY`."),
        when(Key, "Forbidden", "The key's scope is too narrow, or the request came from another site's page.",
            Forbidden, "This route needs a key of scope `train`, and this key's is `predict`."),
        when(Input, "NotFound", "Something that the request names does not exist.",
            NotFound, "There is no model `prise`. Did you mean `price`?"),
        when(Body, "NotAcceptable", "The answer has no form that `Accept` allows.",
            NotAcceptable, "Only a model of `ica` or `pca` can answer with sound."),
        when(Body, "Timeout", "The body arrived too slowly.",
            Timeout, "The body stalled after 1.0 MiB; nothing of it was kept."),
        when(Change, "Conflict", "The request is at odds with what is stored.",
            Conflict, "This Idempotency-Key was used for a different request; give each request its own."),
        when(Body, "TooLarge", "The body is past a limit.",
            TooLarge, "The body has at least 9000000 bytes, but the limit here is 8.0 MiB."),
        when(Body, "Unsupported", "The body's format or encoding is not one that fitd reads.",
            UnsupportedFormat, "The Content-Encoding is \"br\", but must be `gzip` or `deflate`."),
        when(Always, "Invalid", "A field, parameter, column or cell cannot be used.",
            InvalidField, "`limit` is 0, but must be from 1 to 1000."),
        when(Key, "Overloaded", "Too much work is waiting. Try again after `Retry-After` seconds.",
            Overloaded, "Too many files are being received at once; try again shortly."),
        when(Key, "Internal", "Stored data is damaged, or fitd has a fault.",
            Damaged, "The stored file fails its checksum; upload it again."),
        when(Key, "Unavailable", "The database or the blob store is away. Try again after `Retry-After` seconds.",
            Unavailable, "The database is not answering; try again shortly."),
        when(Key, "StorageFull", "The server's disk is full.",
            StorageFull, "The server's disk is full. Nothing was stored; try again when there is room."),
    ]
};

impl ErrorResponse {
    fn problem(&self) -> Problem {
        Problem::new(self.example.0, self.example.1)
    }

    fn response(&self) -> openapi::Response {
        let mut content = Content::new(Some(Ref::from_schema_name(Problem::name())));
        content.example = serde_json::to_value(self.problem()).ok();
        let response =
            ResponseBuilder::new().description(self.description).content(PROBLEM_JSON, content);
        match self.example.0 {
            Code::Overloaded | Code::Unavailable => {
                response.header("Retry-After", Header::default()).build()
            }
            _ => response.build(),
        }
    }
}

/// Lists the errors that the operation's shape makes possible, where it has none of its own.
fn add_errors(path: &str, method: &Method, operation: &mut Operation) {
    let has_body = operation.request_body.is_some();
    for error in &ERRORS {
        let applies = match error.cause {
            Cause::Always => true,
            Cause::Key => operation.security.is_some(),
            Cause::Input => has_body || path.contains('{'),
            Cause::Body => has_body,
            Cause::Change => method != Method::GET,
        };
        if applies {
            let listed = operation.responses.responses.entry(error.problem().status.to_string());
            listed.or_insert_with(|| Ref::from_response_name(error.name).into());
        }
    }
}

fn add_errors_in(protocol: Protocol, operation: &mut Operation) {
    for (statuses, description) in
        [("4XX", "The request is refused."), ("5XX", "The server cannot answer.")]
    {
        let content = Content::new(Some(Ref::from_schema_name(protocol.error_schema())));
        let response = ResponseBuilder::new().description(description).content(JSON, content);
        operation.responses.responses.insert(statuses.to_owned(), response.into());
    }
}
