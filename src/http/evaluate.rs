//! `POST /v1/models/{ref}/evaluate`

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::MayTrain,
    body::Receiver,
    datasets::Row,
    extract::{Path, Query},
    models::ModelPath,
    openapi::File,
    run_with,
};
use crate::{
    problem::{Code, Problem, Result},
    table::{InputReader, ReadOptions},
    train::{self, Evaluation},
};

/// Ranking scores such as `auc` need all rows at once, so the body is held in memory.
const MOST_BYTES: u64 = 256 << 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Source {
    /// A stored dataset to score in place of the body. It may be of any size.
    dataset: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct EvaluationReply {
    model: String,
    version: u64,
    #[serde(flatten)]
    evaluation: Evaluation,
}

/// Score a model on labelled rows
///
/// The body is read as for `predict`, and must also have the target. The answer says how the model
/// does on these rows, and which columns have drifted from those it was trained on.
#[utoipa::path(
    post, path = "/v1/models/{ref}/evaluate", tag = "models", security(("key" = ["train"])),
    params(ModelPath, Source, ReadOptions),
    request_body(content(
        (Vec<Row> = "application/json", example = json!([{"size": 1650, "bedrooms": 3, "price": 300000}])),
        (String = "text/csv", example = json!("size,bedrooms,price\n1650,3,300000\n")),
        (File = "application/vnd.apache.parquet"),
    )),
    responses((status = 200, description = "The scores and the drift.", body = EvaluationReply)),
)]
pub(super) async fn evaluate(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<ModelPath>,
    Query(source): Query<Source>,
    Query(reading): Query<ReadOptions>,
    request: Request,
) -> Result<Json<EvaluationReply>> {
    let loaded = app.model(caller, path.reference()).await?;
    let (model, version) = (loaded.name.clone(), loaded.version);
    let limits = app.limits_within(MOST_BYTES);
    let permit = app.transfer_permit().await?;
    let body = Receiver::of_file(&app, request, limits.bytes)?.whole().await?;
    let stored = match source.dataset {
        Some(_) if !body.is_empty() => {
            let detail = "The request has both a body and `dataset`, but may have only one.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("dataset"));
        }
        Some(reference) => Some(app.store.open_table(&app.store.dataset(&reference).await?).await?),
        None => None,
    };
    let evaluation = run_with(permit, move |context| {
        let model = &loaded.model;
        if let Some(stored) = stored {
            return train::evaluate(model, &stored.table, context);
        }
        let reader =
            InputReader::new(&train::evaluation_inputs(model)?, &model.read_as).for_evaluation();
        let (table, warnings) = reader.read(&body, &reading, &limits)?;
        let mut evaluation = train::evaluate(model, &table, context)?;
        evaluation.warnings.extend(warnings);
        Ok(evaluation)
    });
    Ok(Json(EvaluationReply { model, version, evaluation: evaluation.await? }))
}
