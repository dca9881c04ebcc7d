//! Training and predicting through the library, on made-up tables.

mod contract;
mod explanations;
mod features;
mod files;
mod requests;
mod rig;
mod validation;
