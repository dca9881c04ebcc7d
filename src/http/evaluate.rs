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
    extract::{Path, Query},
    models::ModelPath,
    schemas::{File, Row},
};
use crate::{
    problem::{Code, Problem, Result},
    table::{InputReader, ReadOptions},
    train::{self, Evaluation},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct StoredRows {
    /// A stored dataset to score in place of the body.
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
    params(ModelPath, StoredRows, ReadOptions),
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
    Query(source): Query<StoredRows>,
    Query(reading): Query<ReadOptions>,
    request: Request,
) -> Result<Json<EvaluationReply>> {
    let loaded = caller.model(path.reference()).await?;
    let (model, version) = (loaded.name.clone(), loaded.version);
    let body = Receiver::of_file(&app, request, app.settings.max_upload)?.whole(&app).await?;
    let stored = match source.dataset {
        Some(_) if body.in_memory().is_none_or(|bytes| !bytes.is_empty()) => {
            let detail = "The request has both a body and `dataset`, but may have only one.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("dataset"));
        }
        Some(reference) => {
            Some(caller.project.open_table(&caller.project.dataset(&reference).await?).await?)
        }
        None => None,
    };
    let queue = format!("{model} evaluated");
    let evaluation = app.compute(&queue, move |app, context| {
        let model = &loaded.model;
        if let Some(stored) = &stored {
            let (own, inputs) =
                (&stored.dataset.description.read_as, train::evaluation_inputs(model)?);
            return train::evaluate(
                model,
                &stored.table.conformed(own, &inputs, &model.read_as)?,
                context,
            );
        }
        let reader =
            InputReader::new(&train::evaluation_inputs(model)?, &model.read_as).for_evaluation();
        let (limits, mut warnings) = (app.limits_for(context), Vec::new());
        let mut evaluation = train::evaluate_parts(model, context, &mut |take| {
            warnings =
                reader.stream(body.source()?, &reading, &limits, |batch| take(&batch.table))?;
            Ok(())
        })?;
        evaluation.warnings.extend(warnings);
        Ok(evaluation)
    });
    Ok(Json(EvaluationReply { model, version, evaluation: evaluation.await? }))
}
