//! The HTTP service: one file per resource, and the server that they run in.
//!
//! Every request passes through `door`, which sends it on to the router or, if it is a small
//! prediction, straight to its handler. Work that takes time runs under the `scheduler`, and
//! whatever is large waits on disk: a request in `body`, and an answer in `spool`.

mod accept;
mod access;
mod algorithms;
mod anomalies;
mod answer;
mod app;
mod body;
mod connection;
mod datasets;
mod direct;
mod door;
mod evaluate;
mod extract;
mod forecast_writers;
mod forecasts;
mod imports;
mod jobs;
mod keys;
mod metrics;
mod models;
mod monitoring;
mod notes;
mod openapi;
mod operations;
mod pages;
mod plots;
mod predict;
mod projects;
mod protocols;
mod recommend;
mod reply;
mod routes;
mod rows;
mod scheduler;
mod schedules;
mod schemas;
mod server;
mod spool;
mod transfer;
mod webhooks;
mod writers;

use self::app::App;
pub use self::{app::ServerSettings, server::Server};
