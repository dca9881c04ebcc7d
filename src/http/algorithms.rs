//! What the algorithms say of themselves, from which clients make their forms and their help.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::access::MayPredict;
use crate::{
    learn::{About, Parameter, Task},
    model::AlgorithmName,
    train::TASK_JOBS,
};

const AUTO: About =
    About { title: "Automatic", summary: "Tries several and keeps the best.", ..About::USUAL };

#[derive(Serialize, ToSchema)]
pub(super) struct Algorithms {
    items: Vec<AlgorithmDescription>,
}

#[derive(Serialize, ToSchema)]
struct AlgorithmDescription {
    name: AlgorithmName,
    title: &'static str,
    summary: &'static str,
    tasks: Vec<Task>,
    parameters: Vec<Parameter>,
}

/// List the algorithms and their parameters
#[utoipa::path(
    get, path = "/v1/algorithms", tag = "jobs", security(("key" = ["predict"])),
    responses((status = 200, description = "All that a job can name.", body = Algorithms)),
)]
pub(super) async fn list_algorithms(_: MayPredict) -> Json<Algorithms> {
    let describe = |&name: &AlgorithmName| {
        let &About { title, summary, tasks, .. } = name.about().unwrap_or(&AUTO);
        let borrowers = TASK_JOBS.iter().filter(|job| {
            let is_taken = name == AlgorithmName::Auto || job.algorithms().contains(&name);
            is_taken && !tasks.contains(&job.task())
        });
        AlgorithmDescription {
            name,
            title,
            summary,
            tasks: tasks.iter().copied().chain(borrowers.map(|job| job.task())).collect(),
            parameters: name.parameters(),
        }
    };
    Json(Algorithms { items: AlgorithmName::ALL.iter().map(describe).collect() })
}
