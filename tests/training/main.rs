//! Training and predicting through the library, on made-up tables.

mod alerts;
mod anomalies;
mod auto;
mod contract;
mod costs;
mod effects;
mod explanations;
mod features;
mod files;
mod forecasts;
mod honesty;
mod inheritance;
mod levels;
mod losses;
mod monotone;
mod ranges;
mod recommendations;
mod requests;
mod rig;
mod validation;
mod verdicts;
