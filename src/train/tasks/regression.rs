//! Predicting a number.

use super::{TaskRules, unsuitable_target};
use crate::{
    features::Targets,
    learn::Loss,
    model::{AlgorithmName, Goal, Task},
    problem::Result,
    table::{ColumnType, Profile},
    train::{
        columns::DatasetColumns,
        examples::{Dataset, Examples, numbers, profiled_moments},
        request::{Request, TargetTransform},
    },
};

pub struct Regression<'a> {
    request: &'a Request,
    target: &'a Profile,
}

impl<'a> Regression<'a> {
    pub fn new(
        request: &'a Request,
        target: &'a Profile,
        available: &DatasetColumns<'_>,
    ) -> Result<Self> {
        if available.type_of(target) != ColumnType::Number {
            let fault = "holds classes, not numbers. Choose `logistic` or `auto`, or make it a \
                         number with `types`";
            return Err(unsuitable_target(target, fault));
        }
        let is_log = request.target_transform == Some(TargetTransform::Log);
        if is_log && target.min.is_some_and(|min| min < 0.0) {
            let fault =
                "has negative values, which have no logarithm. Leave out `target_transform`";
            return Err(unsuitable_target(target, fault));
        }
        Ok(Self { request, target })
    }
}

impl TaskRules for Regression<'_> {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn target(&self) -> Option<&Profile> {
        Some(self.target)
    }

    fn loss(&self) -> Option<Loss> {
        Some(Loss::Squared)
    }

    fn takes(&self, field: &str) -> bool {
        matches!(field, "target_transform" | "search" | "learning_curve")
    }

    fn label(&self, examples: &mut Examples, dataset: Dataset<'_>) -> Result<Goal> {
        let target = self.target.name.to_string();
        let cells = numbers(dataset.table.column(&target)?)?;
        examples.label(Targets::Numbers(cells), Some(self.target))?;
        let moments = profiled_moments(self.target, dataset.table.rows)
            .filter(|_| !examples.labels.is_weighted() && !examples.has_set_aside())
            .unwrap_or_else(|| examples.target_moments(&examples.rows()));
        // Least squares is the textbook's, whose line may cross 0.
        let never_negative =
            moments.min >= 0.0 && self.request.algorithm() != AlgorithmName::Linear;
        Ok(Goal::Regression { target, mean: moments.mean(), never_negative, conformal: None })
    }
}
