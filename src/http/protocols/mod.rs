//! Other servers' protocols, as translations onto the one prediction path.

pub mod errors;
pub mod inference;
pub mod kserve;
pub mod metadata;
pub mod mlflow;
mod outputs;

use axum::extract::Request;

use super::{
    App,
    body::{Received, Receiver},
};
use crate::{problem::Result, table::Limits};

/// These bodies cannot be streamed, so their cells are held in memory.
const MOST_BYTES: u64 = 128 << 20;

async fn receive(app: &App, request: Request) -> Result<Received> {
    Receiver::of_body(app, request, app.limits.bytes.min(MOST_BYTES))?.whole(app).await
}

fn make_room_for(body: &[u8], limits: &Limits) -> Result<()> {
    // A cell may be one byte of the body, and then takes a slot and a number.
    limits.make_room(24 * body.len() as u64)
}
