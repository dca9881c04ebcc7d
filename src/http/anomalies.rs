//! `GET /v1/models/{ref}/anomalies`

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    access::MayTrain,
    extract::{Path, Query},
    models::ModelPath,
};
use crate::{
    model::Task,
    problem::{Code, Problem, Result, require},
    train::{MOST_LISTED_ROWS, StrangeRow},
};

const USUAL_COUNT: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AnomalyOptions {
    /// How many rows; 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    n: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Anomalies {
    model: String,
    version: u64,
    /// The strangest first.
    items: Vec<StrangeRow>,
}

/// List the strangest training rows
///
/// For a model of the task `anomaly`. Each row comes with the columns that make it strange, their
/// values and what is usual.
#[utoipa::path(
    get, path = "/v1/models/{ref}/anomalies", tag = "models", security(("key" = ["train"])),
    params(ModelPath, AnomalyOptions),
    responses((status = 200, description = "The rows, by their numbers in the dataset.", body = Anomalies)),
)]
pub(super) async fn list_anomalies(
    MayTrain(caller): MayTrain,
    Path(path): Path<ModelPath>,
    Query(AnomalyOptions { n }): Query<AnomalyOptions>,
) -> Result<Json<Anomalies>> {
    let loaded = caller.model(path.reference()).await?;
    let (name, version, task) = (&loaded.name, loaded.version, loaded.model.task());
    let to_score = "predict a dataset with `explain=true`";
    let allowed = format!("from 1 to {MOST_LISTED_ROWS}; for more rows, {to_score}");
    require("n", n, &allowed, |count| (1..=MOST_LISTED_ROWS).contains(&count))?;
    if task != Task::Anomaly {
        let detail =
            format!("Only a model of the task `anomaly` lists anomalies, and this is for {task}.");
        return Err(Problem::new(Code::UnsuitableData, detail));
    }
    let mut items = caller.project.evidence(name, version).await?.unwrap_or_default().strangest;
    if items.is_empty() {
        let detail =
            format!("An imported model comes without its list of rows. To find some, {to_score}.");
        return Err(Problem::new(Code::UnsuitableData, detail));
    }
    items.truncate(n.unwrap_or(USUAL_COUNT));
    Ok(Json(Anomalies { model: name.clone(), version, items }))
}
