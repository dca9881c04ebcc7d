//! Deciding whether `default` moves to a new version.

use std::sync::Arc;

use super::{JobInputs, Workers};
use crate::{
    compute::Context,
    model::Model,
    problem::{Code, Problem, Result, Warning},
    store::{Claim, ModelRef, Promotion},
    train::{self, Promote, Trained},
};

/// For `if_better`, scores both versions on the validation dataset and says how that came out.
pub(super) async fn decide(
    workers: &Workers,
    Claim { project, job, .. }: &Claim,
    inputs: &Arc<JobInputs>,
    trained: &Arc<Trained>,
    context: &Context,
) -> Result<(Promotion, Option<Warning>)> {
    if inputs.request.promote != Some(Promote::IfBetter) {
        return Ok((Promotion::Stated(inputs.request.promote == Some(Promote::Always)), None));
    }
    project.refresh().await?;
    let incumbent = match project.load_model(ModelRef::parse(&job.model.name), false).await {
        Err(problem) if problem.code == Code::NotFound => {
            return Ok((Promotion::Compared { incumbent: None, wins: true }, None));
        }
        incumbent => incumbent?,
    };
    let (inputs, trained, context) = (inputs.clone(), trained.clone(), context.quiet());
    let compare = move || {
        let rows = inputs
            .view()
            .validation
            .ok_or_else(|| Problem::internal("no validation dataset"))?
            .table;
        let loss = |model: &Model| {
            train::evaluate(model, rows, &context).map(|scored| scored.metrics.loss())
        };
        let (new, version) = (loss(&trained.model)?, incumbent.version);
        let (wins, reason) = match loss(&incumbent.model) {
            Ok(old) => (
                new < old,
                format!(
                    "Its loss on the validation dataset is {new}, and version {version}'s is {old}."
                ),
            ),
            Err(problem) if problem.code == Code::Cancelled => return Err(problem),
            Err(problem) => (
                false,
                format!(
                    "Version {version} could not be scored on the validation dataset: {problem}"
                ),
            ),
        };
        let verdict = if wins {
            Warning::new("promoted", format!("`default` moved to this version. {reason}"))
        } else {
            Warning::new(
                "not_promoted",
                format!("`default` stayed at version {version}, not this one. {reason}"),
            )
        };
        Ok((Promotion::Compared { incumbent: Some(version), wins }, Some(verdict)))
    };
    workers.threads.run(compare).await
}
