//! The service as its users meet it: every test runs the real binary and speaks HTTP to it.
//!
//! The tests use SQLite and a temporary folder, or PostgreSQL and S3 when FITD_TEST_DATABASE_URL
//! and FITD_TEST_BLOB_URL are set, as `checks/backends.sh` does. Those that need them run only with
//! `--include-ignored`. All tables here are made up.

mod answers;
mod app;
mod blobs;
mod datasets;
mod deletion;
mod evaluations;
mod extensions;
mod fairness;
mod faults;
mod fleet;
mod imports;
mod inheritance;
mod isolation;
mod jobs;
mod keys;
mod lifecycle;
mod limits;
mod models;
mod monitoring;
mod notes;
mod openapi;
mod operations;
mod outages;
mod outcomes;
mod postgres;
mod predictions;
mod projects;
mod protocols;
mod reading;
mod receiver;
mod s3;
mod samples;
mod schedules;
mod sources;
mod transport;
mod upgrades;
mod warehouse;
mod webhooks;
