//! Counts and timings for Prometheus. Labels come from fixed sets, never from users' text.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use prometheus_client::{
    encoding::{EncodeLabelSet, text::encode},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{
    problem::{Problem, Result},
    store::Store,
    worker::Workers,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Route {
    method: &'static str,
    route: String,
}

type Requests = Family<(Route, [(&'static str, u16); 1]), Counter>;

pub(super) struct ServerMetrics {
    registry: Registry,
    requests: Requests,
    seconds: Family<Route, Histogram, fn() -> Histogram>,
    jobs: Family<[(&'static str, &'static str); 1], Gauge>,
    database_up: Gauge,
}

/// Where the requests of one route, method and status are counted.
pub(super) struct RequestSeries(Counter, Histogram);

impl RequestSeries {
    pub fn record(&self, took: Duration) {
        self.0.inc();
        self.1.observe(took.as_secs_f64());
    }
}

impl ServerMetrics {
    pub fn new(workers: &Workers) -> Self {
        let requests = Requests::default();
        let seconds: Family<_, _, fn() -> Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(2.5e-5, 4.0, 12)));
        let (jobs, database_up) = (Family::default(), Gauge::default());

        let mut registry = Registry::with_prefix("fitd");
        registry.register("http_requests", "Requests answered", requests.clone());
        let help = "Time until the answer began";
        registry.register("http_request_duration_seconds", help, seconds.clone());
        let help = "Jobs that have not ended, in the whole installation";
        registry.register("queue_depth", help, jobs.clone());
        let help = "Attempts at jobs in this process";
        registry.register("job_duration_seconds", help, workers.attempt_seconds.clone());
        let help = "Whether the database answered this scrape";
        registry.register("database_up", help, database_up.clone());

        Self { registry, requests, seconds, jobs, database_up }
    }

    /// `route` is the template that matched, if one did.
    pub fn series(
        &self,
        method: &Method,
        route: Option<&str>,
        status: StatusCode,
    ) -> RequestSeries {
        const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"];
        let method = METHODS.into_iter().find(|known| *known == method).unwrap_or("other");
        let route = Route { method, route: route.unwrap_or("unmatched").to_owned() };
        let seconds = self.seconds.get_or_create_owned(&route);
        RequestSeries(
            self.requests.get_or_create_owned(&(route, [("status", status.as_u16())])),
            seconds,
        )
    }

    pub async fn render(&self, store: &Store) -> Result<String> {
        let depth = tokio::time::timeout(Duration::from_secs(1), store.queue_depth()).await;
        let depth = depth.ok().and_then(Result::ok);
        self.database_up.set(depth.is_some().into());
        match depth {
            Some(depth) => {
                for (status, jobs) in [("queued", depth.queued), ("running", depth.running)] {
                    self.jobs.get_or_create(&[("status", status)]).set(jobs.cast_signed());
                }
            }
            None => self.jobs.clear(),
        }
        let mut text = String::new();
        encode(&mut text, &self.registry).map_err(Problem::internal)?;
        Ok(text)
    }
}
