//! The job that finds unusual rows.
//!
//! | Step | |
//! |---|---|
//! | `plan` | The request checked, with its columns and methods |
//! | `marks` | Which rows a target marks as known cases. |
//! | `features` | What is measured of a row, and what is usual for each measure |
//! | `metrics`, `choice` | Weights and a threshold, by default or by the known cases |
//! | `job`, `listing` | The fit, every row's score, and the report |
//! | `evaluate` | A stored model on new cases, and against another version |
//! | `served` | Its live answers, against their outcomes |

mod choice;
mod evaluate;
mod features;
mod job;
mod listing;
mod marks;
mod metrics;
mod plan;
mod served;

pub use evaluate::verdict;
pub use listing::MOST_LISTED_ROWS;
pub use served::is_case;
pub(super) use served::measure;

use super::{
    compare::Comparison,
    examples::DescribedTable,
    plan::Outline,
    prepared::Inputs,
    report::Scores,
    request::Request,
    review::Trained,
    scoring::ReadParts,
    task_job::{Assessment, TaskJob},
};
use crate::{
    compute::Context,
    model::{AlgorithmName, Model, Task},
    problem::Result,
    table::{Description, Input},
};

pub struct AnomalyJob;

impl TaskJob for AnomalyJob {
    fn task(&self) -> Task {
        Task::Anomaly
    }

    fn own_fields(&self) -> &'static [&'static str] {
        &["share"]
    }

    fn shared_fields(&self) -> &'static [&'static str] {
        &["target", "positive", "features", "exclude", "types", "derive", "validation"]
    }

    fn algorithms(&self) -> &'static [AlgorithmName] {
        &[AlgorithmName::IsolationForest, AlgorithmName::NearestNeighbours]
    }

    fn check(
        &self,
        request: &Request,
        dataset: &Description,
        _: Option<&Description>,
        threads: usize,
    ) -> Result<Outline> {
        Ok(plan::AnomalyPlan::new(request, dataset)?.outline(threads))
    }

    fn train(&self, inputs: Inputs<'_>, context: &Context) -> Result<Trained> {
        job::train(inputs, context)
    }

    fn compare(
        &self,
        inputs: Inputs<'_>,
        trained: &Trained,
        current: &Model,
        learnt_from: Option<DescribedTable<'_>>,
        context: &Context,
    ) -> Result<Comparison> {
        evaluate::compare(inputs, trained, current, learnt_from, context)
    }

    fn can_evaluate(&self, model: &Model) -> bool {
        model.target().is_some()
    }

    fn evaluation_inputs(&self, model: &Model) -> Result<Vec<Input>> {
        Ok(evaluate::inputs(model))
    }

    fn evaluate(
        &self,
        model: &Model,
        validated: Option<&Scores>,
        context: &Context,
        read: &mut ReadParts<'_>,
    ) -> Result<Assessment> {
        evaluate::evaluate(model, validated, context, read)
    }
}
