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
    rows::{RowSource, StoredRows},
    schemas::{File, Row},
};
use crate::{
    compute::Context,
    model::{Model, PredictOptions},
    problem::{Code, Problem, Result, Warning},
    store::LoadedModel,
    table::{InputReader, Limits, ReadOptions},
    train::{self, Assessment, DecisionRule, Drift, Scores, Verdict},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct EvaluateOptions {
    /// The probability from which the positive one of two classes is predicted.
    threshold: Option<f64>,
}

/// Without the target, there is no `verdict`, `metrics` or `baseline`.
#[derive(Default, Serialize, ToSchema)]
pub(super) struct EvaluationReply {
    model: String,
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Scores>,
    /// The scores of a model that ignores the features, on the same rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<Scores>,
    /// Every input, those that drifted first and the largest change first.
    drift: Vec<Drift>,
    warnings: Vec<Warning>,
}

/// Check a model on new rows
///
/// The body is read as for `predict`. The answer says which columns have drifted from those that
/// the model was trained on. If the rows have the target, it also says whether the model holds.
#[utoipa::path(
    post, path = "/v1/models/{ref}/evaluate", tag = "models", security(("key" = ["train"])),
    params(ModelPath, StoredRows, EvaluateOptions, ReadOptions),
    request_body(content(
        (Vec<Row> = "application/json", example = json!([{"size": 1650, "bedrooms": 3, "price": 300000}])),
        (String = "text/csv", example = json!("size,bedrooms,price\n1650,3,300000\n")),
        (File = "application/vnd.apache.parquet"),
    )),
    responses((status = 200, description = "The verdict, the scores and the drift.", body = EvaluationReply)),
)]
pub(super) async fn evaluate(
    State(app): State<Arc<App>>,
    MayTrain(caller): MayTrain,
    Path(path): Path<ModelPath>,
    Query(source): Query<StoredRows>,
    Query(EvaluateOptions { threshold }): Query<EvaluateOptions>,
    Query(reading): Query<ReadOptions>,
    request: Request,
) -> Result<Json<EvaluationReply>> {
    let loaded = caller.model(path.reference()).await?;
    loaded.model.check_options(&PredictOptions { threshold, ..PredictOptions::default() })?;
    let rows = match source.dataset {
        Some(reference) => RowSource::of_dataset(&app, &caller, &reference, request).await?,
        None => {
            let body = Receiver::of_file(&app, request, app.settings.max_upload)?;
            RowSource::File(body.whole(&app).await?, Box::new(reading))
        }
    };
    let summary = caller.project.summary(&loaded.name, loaded.version).await?;
    let decision = DecisionRule { threshold, costs: summary.costs };
    let queue = format!("{} evaluated", loaded.qualified_name);
    let reply = app.compute(&queue, move |app, context| {
        let (model, limits) = (&loaded.model, app.limits_for(context));
        let named = EvaluationReply {
            model: loaded.name.clone(),
            version: loaded.version,
            ..EvaluationReply::default()
        };
        let mut no_target = None;
        let validated = summary.metrics.for_later_rows();
        match assess(model, (decision, validated), (&rows, &limits), context) {
            Ok(Some(Assessment { verdict, metrics, baseline, drift, warnings })) => {
                let (verdict, metrics, baseline) = (Some(verdict), Some(metrics), Some(baseline));
                return Ok(EvaluationReply {
                    verdict,
                    metrics,
                    baseline,
                    drift,
                    warnings,
                    ..named
                });
            }
            Ok(None) => {}
            Err(problem) => no_target = Some(as_missing_target(problem, model)?),
        }
        let (drift, mut warnings) = drift(&loaded, (&rows, &limits), context)?;
        warnings.splice(..0, no_target);
        Ok(EvaluationReply { drift, warnings, ..named })
    });
    reply.await.map(Json)
}

/// `None` for a model that has nothing to be scored against.
fn assess(
    model: &Model,
    (decision, validated): (DecisionRule, Option<&Scores>),
    (rows, limits): (&RowSource, &Limits),
    context: &Context,
) -> Result<Option<Assessment>> {
    let Some(inputs) = train::assessment_inputs(model)? else { return Ok(None) };
    let reader = InputReader::new(&inputs, &model.read_as).for_evaluation();
    let mut warnings = Vec::new();
    let mut assessment = train::assess(model, (decision, validated), context, &mut |take| {
        warnings = rows.stream(&reader, limits, &mut |batch| take(&batch.table))?;
        Ok(())
    })?;
    assessment.warnings.extend(warnings);
    Ok(Some(assessment))
}

fn drift(
    loaded: &LoadedModel,
    (rows, limits): (&RowSource, &Limits),
    context: &Context,
) -> Result<(Vec<Drift>, Vec<Warning>)> {
    let (reader, mut of_reading) = (loaded.reader.clone().for_evaluation(), Vec::new());
    let (drift, warnings) = train::drift_of_parts(&loaded.model, context, &mut |take| {
        of_reading = rows.stream(&reader, limits, &mut |batch| take(&batch.table))?;
        Ok(())
    })?;
    Ok((drift, [warnings, of_reading].concat()))
}

/// The warning that stands for `problem` if that is the lack of any target, and otherwise `problem`.
fn as_missing_target(problem: Problem, model: &Model) -> Result<Warning> {
    let is_lack = matches!(problem.code, Code::UnknownColumn | Code::UnsuitableData)
        && problem.row.is_none()
        && problem.field.is_none();
    let Some(target) =
        model.target().filter(|&it| is_lack && problem.column.as_deref() == Some(it))
    else {
        return Err(problem);
    };
    let message = format!("The target `{target}` is absent or empty, so only drift was measured.");
    Ok(Warning::new("no_target", message).in_column(target))
}
