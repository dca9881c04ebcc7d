//! The rows that a request gives a model: its body, or a stored dataset.

use std::sync::Arc;

use axum::extract::Request;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    App,
    access::Caller,
    body::{Received, Receiver},
};
use crate::{
    problem::{Code, Problem, Result, Warning},
    store::{LoadedModel, OpenTable},
    table::{Batch, InputReader, Limits, ReadOptions},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct StoredRows {
    /// A stored dataset to score in place of the body. It needs the scope `train`.
    pub dataset: Option<String>,
}

pub(super) enum RowSource {
    File(Received, Box<ReadOptions>),
    Stored(Arc<OpenTable>),
    /// The dataset that the version was trained on.
    Training(Arc<OpenTable>),
}

impl RowSource {
    pub async fn of_dataset(
        app: &Arc<App>,
        caller: &Caller,
        reference: &str,
        request: Request,
    ) -> Result<Self> {
        caller.may_read_datasets()?;
        let body = Receiver::of_file(app, request, app.settings.max_upload)?.whole(app).await?;
        if body.in_memory().is_none_or(|bytes| !bytes.is_empty()) {
            let detail = "The request has both a body and `dataset`, but may have only one.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("dataset"));
        }
        let dataset = caller.project.dataset(reference).await;
        let dataset = dataset.map_err(|problem| problem.in_field("dataset"))?;
        caller.project.open_table(&dataset).await.map(Self::Stored)
    }

    pub async fn noting_training(self, caller: &Caller, loaded: &LoadedModel) -> Result<Self> {
        let Self::Stored(open) = self else { return Ok(self) };
        let learners = caller.project.versions_trained_on(&loaded.name, &open.dataset.id).await?;
        Ok(if learners.contains(&loaded.version) {
            Self::Training(open)
        } else {
            Self::Stored(open)
        })
    }

    /// Hands on the rows batch by batch, from the first each time that it is called.
    pub fn stream(
        &self,
        reader: &InputReader,
        limits: &Limits,
        take: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        match self {
            Self::File(file, reading) => reader.stream(file.source()?, reading, limits, take),
            Self::Stored(open) | Self::Training(open) => {
                reader.stream_stored(&open.table, &open.dataset.description.read_as, take)
            }
        }
    }
}
