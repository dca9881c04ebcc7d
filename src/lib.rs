//! fitd takes a table, trains a model and serves its predictions.
//!
//! A module imports only from those listed above it; `docs/architecture.md` gives the reasons.

pub mod problem;

pub mod fields;

pub mod prose;

pub mod compute;

pub mod table;

pub mod learn;

pub mod features;

pub mod model;

pub mod train;

pub mod monitor;

pub mod plot;

pub mod store;

pub mod ingest;

pub mod outbound;

pub mod import;

pub mod worker;

pub mod automation;

pub mod http;

pub mod cli;
