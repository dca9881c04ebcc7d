//! The HTTP service: one file per resource, and the server that they run in.
//!
//! A request passes through `connection` and `front`, and then either through the router to its
//! handler, or, if it is a small prediction, by the short way in `direct`.

mod access;
mod addresses;
mod answer;
mod app;
mod body;
mod connection;
mod datasets;
mod direct;
mod evaluate;
mod extract;
mod fetch;
mod front;
mod jobs;
mod keys;
mod metrics;
mod models;
mod multipart;
mod openapi;
mod operations;
mod pages;
mod plots;
mod predict;
mod protocols;
mod question;
mod reply;
mod routes;
mod scoring;
mod server;
mod transfer;

use self::app::{App, run_with};
pub use self::{app::Settings, server::Server};
