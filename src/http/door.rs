//! What happens around every request, whichever way it takes to its handler: its caller is
//! identified, and it gets its id, the common headers, its metrics and its log line.

use std::{
    convert::Infallible,
    panic::AssertUnwindSafe,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    extract::Request,
    http::{Extensions, HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::FutureExt;
use hyper::body::{Body as _, Incoming};
use tower::{Layer, ServiceBuilder, ServiceExt, util::BoxCloneSyncService};
use tower_http::{
    CompressionLevel,
    compression::{
        CompressionLayer, Predicate,
        predicate::{NotForContentType, SizeAbove},
    },
    cors::{AllowHeaders, AllowMethods, CorsLayer, ExposeHeaders},
};

use super::{
    App,
    direct::Direct,
    metrics::RequestSeries,
    openapi,
    protocols::errors::in_protocol,
    routes::{self, Template},
};
use crate::{
    problem::{Code, Problem},
    store::Project,
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const FORWARDED_PREFIX: HeaderName = HeaderName::from_static("x-forwarded-prefix");
const ACCEL_BUFFERING: HeaderName = HeaderName::from_static("x-accel-buffering");

type Routed = BoxCloneSyncService<Request, Response, Infallible>;

pub(super) struct Door {
    app: Arc<App>,
    routed: Routed,
    /// The series of each direct route's successes, looked up once.
    direct_series: [OnceLock<RequestSeries>; Direct::COUNT],
    /// Starts at random, so that the ids of different processes do not meet.
    next_id: AtomicU64,
}

impl Door {
    pub fn new(app: Arc<App>) -> Self {
        let next_id = AtomicU64::new(rand::random());
        Self { routed: routed(&app), app, direct_series: Default::default(), next_id }
    }

    pub async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response, Infallible> {
        let started = Instant::now();
        let id = self.request_id(&request);
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let has_body = !request.body().is_end_stream();
        let mut caller = self.app.identify(request.headers());
        // Another server may just have made the project.
        if caller.as_ref().is_err_and(|problem| problem.code == Code::NotFound)
            && Box::pin(self.app.store.refresh()).await.is_ok()
        {
            caller = self.app.identify(request.headers());
        }
        let (direct, mut request) = (Direct::of(&request), request.map(Body::new));

        let (mut project, mut prefix) = (None, None);
        let response = if let Some(direct) = direct {
            guarded(direct.predict(&self.app, caller, request)).await
        } else {
            project = caller.as_ref().ok().map(|caller| caller.project.clone());
            prefix = request.headers().get(FORWARDED_PREFIX).cloned();
            request.extensions_mut().insert(caller);
            Box::pin(guarded(self.routed.clone().oneshot(request))).await
        };

        let mut response = in_protocol(uri.path(), response);
        let routed = || response.extensions().get::<Template>().map(|template| &*template.0);
        let (route, status) = (direct.map(Direct::template).or_else(routed), response.status());
        let took = started.elapsed();
        let series = || self.app.metrics.series(&method, route, status);
        match direct.filter(|_| status == StatusCode::OK) {
            Some(direct) => self.direct_series[direct as usize].get_or_init(series).record(took),
            None => series().record(took),
        }
        log(&response, (&id, project.as_ref()), &method, uri.path(), took);
        // A refusal may leave the body unread. hyper then closes the connection without a word,
        // and the client's next request on it would fail.
        if has_body && status.as_u16() >= 400 {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        add_headers(response.headers_mut(), id, prefix);
        if direct.is_some() {
            // Other requests that are ready go first. Their replies are then written in a row,
            // which keeps the processor's caches warm and wakes a client once for several.
            tokio::task::yield_now().await;
        }
        Ok(response)
    }

    /// The caller's own id, if it is fit for a log, or else a new one.
    fn request_id(&self, request: &Request<Incoming>) -> HeaderValue {
        let is_fit = |id: &&HeaderValue| {
            (1..=128).contains(&id.len()) && id.as_bytes().iter().all(u8::is_ascii_graphic)
        };
        request.headers().get(REQUEST_ID).filter(is_fit).cloned().unwrap_or_else(|| {
            let number = self.next_id.fetch_add(1, Ordering::Relaxed);
            let digits: [u8; 16] = std::array::from_fn(|place| {
                b"0123456789abcdef"[(number >> (60 - 4 * place)) as usize & 15]
            });
            HeaderValue::from_bytes(&digits).expect("hex digits are valid in a header")
        })
    }
}

/// `prefix` is the path under which a proxy offers this server.
fn add_headers(headers: &mut HeaderMap, id: HeaderValue, prefix: Option<HeaderValue>) {
    headers.insert(REQUEST_ID, id);
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // nginx would otherwise hold the events back until its buffer is full.
    if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
        headers.insert(ACCEL_BUFFERING, HeaderValue::from_static("no"));
    }
    if let Some(location) =
        prefix.and_then(|prefix| prefixed(&prefix, headers.get(header::LOCATION)?))
    {
        headers.insert(header::LOCATION, location);
    }
}

/// Several proxies each add their prefix to a list. Anything but a plain path is disregarded, so
/// that a `Location` never leads to another site.
fn prefixed(prefix: &HeaderValue, location: &HeaderValue) -> Option<HeaderValue> {
    let location = location.to_str().ok().filter(|location| location.starts_with('/'))?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~%@+=".contains(&byte);
    let mut path = String::new();
    for segment in prefix.to_str().ok()?.split([',', '/']).map(str::trim) {
        if !segment.is_empty() {
            path.extend(["/", Some(segment).filter(|segment| segment.bytes().all(is_plain))?]);
        }
    }
    (path + location).try_into().ok()
}

/// A panic fails its own request, with a problem like any other.
fn guarded<T: IntoResponse>(answer: impl Future<Output = T>) -> impl Future<Output = Response> {
    AssertUnwindSafe(answer).catch_unwind().map(|outcome| match outcome {
        Ok(answer) => answer.into_response(),
        Err(_) => {
            Problem::internal("The request met a fault in fitd; the server's log has its place.")
                .into_response()
        }
    })
}

/// Failures of the server and changes to what it stores are logged; the rest only for debugging.
fn log(
    response: &Response,
    (id, project): (&HeaderValue, Option<&Project>),
    method: &Method,
    path: &str,
    took: Duration,
) {
    let status = response.status().as_u16();
    let problem = response.extensions().get::<Problem>();
    macro_rules! at {
        ($level:ident) => {
            tracing::$level!(
                request_id = id.to_str().unwrap_or_default(),
                project = project.map(Project::name),
                key = project.and_then(Project::key).map(|key| &*key.id),
                %method,
                path,
                status,
                ms = took.as_micros() as f64 / 1e3,
                code = problem.map(|problem| tracing::field::debug(problem.code)),
                // A refusal may quote the request's cells, which a log must not hold.
                problem = problem.filter(|_| status >= 500).map(|problem| &*problem.detail),
                "request"
            )
        };
    }
    match status {
        503 | 507 => at!(warn),
        500.. => at!(error),
        201 | 202 | 204 => at!(info),
        200 if method == Method::PUT => at!(info),
        _ => at!(debug),
    }
}

fn routed(app: &Arc<App>) -> Routed {
    let router = routes::router(app, openapi::viewer());
    let is_worth_compressing = SizeAbove::new(1024)
        // The answer to a new job is mostly its request, which the client has just sent as it is.
        .and(|status, _, _: &HeaderMap, _: &Extensions| status != StatusCode::ACCEPTED)
        .and(NotForContentType::SSE)
        .and(NotForContentType::IMAGES)
        .and(NotForContentType::const_new("audio/"))
        .and(NotForContentType::const_new("application/octet-stream"));
    let service = ServiceBuilder::new()
        .layer(
            CompressionLayer::new()
                .quality(CompressionLevel::Fastest)
                .compress_when(is_worth_compressing),
        )
        .map_request(routes::verb_as_segment)
        .service(router);
    let service = ServiceExt::<Request>::map_response(service, IntoResponse::into_response);
    if app.settings.cors_origins.is_empty() {
        return Routed::new(service);
    }
    let origins = app.settings.cors_origins.iter().filter_map(|origin| origin.parse().ok());
    let cors = CorsLayer::new()
        .allow_origin(origins.collect::<Vec<HeaderValue>>())
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(ExposeHeaders::any())
        .max_age(Duration::from_secs(600));
    Routed::new(cors.layer(service))
}
