//! Counts and timings for Prometheus. Labels come from fixed sets, never from users' text.

use std::{sync::OnceLock, time::Duration};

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

use super::direct::Direct;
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

pub(super) struct Metrics {
    registry: Registry,
    requests: Requests,
    seconds: Family<Route, Histogram, fn() -> Histogram>,
    /// The series of each direct route's successes, looked up once.
    direct: [OnceLock<(Counter, Histogram)>; Direct::COUNT],
    jobs: Family<[(&'static str, &'static str); 1], Gauge>,
    database_up: Gauge,
}

impl Metrics {
    pub fn new(workers: &Workers) -> Self {
        let requests = Requests::default();
        let seconds: Family<_, _, fn() -> Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(2.5e-5, 4.0, 12)));
        let (jobs, database_up) = (Family::default(), Gauge::default());

        let mut registry = Registry::with_prefix("fitd");
        registry.register("http_requests", "Requests answered", requests.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time until the answer began",
            seconds.clone(),
        );
        registry.register(
            "queue_depth",
            "Jobs that have not ended, in the whole installation",
            jobs.clone(),
        );
        registry.register(
            "job_duration_seconds",
            "Attempts at jobs in this process",
            workers.attempt_seconds.clone(),
        );
        registry.register(
            "database_up",
            "Whether the database answered this scrape",
            database_up.clone(),
        );

        Self { registry, requests, seconds, direct: Default::default(), jobs, database_up }
    }

    /// `route` is the template that matched, if one did, and `direct` the same if it is one of those.
    pub fn record(
        &self,
        method: &Method,
        (route, direct): (Option<&str>, Option<Direct>),
        status: StatusCode,
        took: Duration,
    ) {
        const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"];
        let look_up = || {
            let method = METHODS.into_iter().find(|known| *known == method).unwrap_or("other");
            let route = Route { method, route: route.unwrap_or("unmatched").to_owned() };
            let seconds = self.seconds.get_or_create_owned(&route);
            (self.requests.get_or_create_owned(&(route, [("status", status.as_u16())])), seconds)
        };
        let (requests, seconds) = match direct.filter(|_| status == StatusCode::OK) {
            Some(direct) => self.direct[direct as usize].get_or_init(look_up),
            None => &look_up(),
        };
        requests.inc();
        seconds.observe(took.as_secs_f64());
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
