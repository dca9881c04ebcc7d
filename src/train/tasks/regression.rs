//! Predicting a number.

use super::{TaskRules, unsuitable_target};
use crate::{
    compute::Context,
    features::Targets,
    learn::Loss,
    model::{AlgorithmName, Goal, Model, Task},
    problem::{Code, Problem, Result, require},
    table::{ColumnType, Profile},
    train::{
        columns::DatasetColumns,
        examples::{DescribedTable, Examples, numbers, profiled_moments, unsuitable_for},
        report::Report,
        request::{LossName, Request, TargetTransform},
    },
};

/// Halfway between Poisson and gamma, which suits sums of a few skewed amounts.
const USUAL_POWER: f64 = 1.5;

pub struct Regression<'a> {
    request: &'a Request,
    target: &'a Profile,
    loss: Loss,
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
        let loss = stated_loss(request)?;
        check_what_fits(request, loss)?;
        if let Some(name) = &request.exposure {
            let column = available.find(name, "exposure")?;
            if available.type_of(column) != ColumnType::Number || *name == *target.name {
                let allowed = "a number column other than the target";
                let problem = Problem::invalid("exposure", format!("`{name}`"), allowed);
                return Err(problem.in_column(name));
            }
        }
        // Rows of weight 0 do not count, and only a pass over the rows shows which those are.
        if let Some(least) =
            target.min.filter(|&min| !loss.allows(min) && request.weights.is_none())
        {
            return Err(unsuitable_for(loss, &target.name, least).in_field("loss"));
        }
        if loss.has_log_link() && target.max == Some(0.0) {
            return Err(unsuitable_target(target, "is always 0, so it has no rate to learn"));
        }
        Ok(Self { request, target, loss })
    }
}

fn stated_loss(request: &Request) -> Result<Loss> {
    let implied = if request.exposure.is_some() { LossName::Poisson } else { LossName::Squared };
    let name = request.loss.unwrap_or(implied);
    for (field, value, owner) in [
        ("quantile", request.quantile, LossName::Quantile),
        ("power", request.power, LossName::Tweedie),
    ] {
        require(field, value, &format!("left out unless `loss` is `{owner}`"), |_| name == owner)?;
    }
    let levels = "above 0 and below 1, such as 0.9";
    require("quantile", request.quantile, levels, |level| Loss::Quantile { level }.is_valid())?;
    require("power", request.power, "from 1 to 2", |power| Loss::Tweedie { power }.is_valid())?;
    Ok(match name {
        LossName::Squared => Loss::Squared,
        LossName::Absolute => Loss::Absolute,
        LossName::Quantile => Loss::Quantile {
            level: request
                .quantile
                .ok_or_else(|| Problem::invalid("quantile", "missing", levels))?,
        },
        LossName::Poisson => Loss::Poisson,
        LossName::Gamma => Loss::Gamma,
        LossName::Tweedie => Loss::Tweedie { power: request.power.unwrap_or(USUAL_POWER) },
    })
}

/// Refuses an algorithm or a transform that would minimise something other than the loss.
fn check_what_fits(request: &Request, loss: Loss) -> Result<()> {
    let (algorithm, name) = (request.algorithm(), LossName::of(loss).0);
    let implied = if request.loss.is_none() { ", which `exposure` implies" } else { "" };
    let cause = if request.loss.is_none() || loss == Loss::Squared { "exposure" } else { "loss" };
    let detail = if loss != Loss::Squared && algorithm.about().is_some_and(|it| !it.fits_any_loss) {
        let others = AlgorithmName::listed(|about| {
            about.fits_any_loss && about.tasks.contains(&Task::Regression)
        });
        format!(
            "`{algorithm}` fits only the loss `squared`, not `{name}`{implied}. Choose {others}."
        )
    } else if request.target_transform == Some(TargetTransform::Log)
        && (loss != Loss::Squared || request.exposure.is_some())
    {
        format!(
            "`target_transform` fits the squared error of a logarithm, and so cannot go with this \
             `{cause}`. Leave it out; `poisson`, `gamma` and `tweedie` already work in logarithms."
        )
    } else {
        return Ok(());
    };
    Err(Problem::new(Code::InvalidField, detail).in_field(cause))
}

impl TaskRules for Regression<'_> {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn target(&self) -> Option<&Profile> {
        Some(self.target)
    }

    fn loss(&self) -> Option<Loss> {
        Some(self.loss)
    }

    fn takes(&self, field: &str) -> bool {
        matches!(field, "target_transform" | "search" | "learning_curve" | "generate")
            || matches!(field, "loss" | "quantile" | "power" | "exposure")
    }

    fn label(&self, examples: &mut Examples, dataset: DescribedTable<'_>) -> Result<Goal> {
        let target = self.target.name.to_string();
        let cells = numbers(dataset.table.column(&target)?)?;
        examples.label(Targets::Numbers(cells), Some(self.target))?;
        let moments = profiled_moments(self.target, dataset.table.rows)
            .filter(|_| !examples.labels.is_weighted() && !examples.has_set_aside())
            .unwrap_or_else(|| examples.target_moments(&examples.rows()));
        // A linear model without a link is the textbook's, whose line may cross 0.
        let (loss, is_linear) = (self.loss, self.request.algorithm() == AlgorithmName::Linear);
        let never_negative = moments.min >= 0.0 && (!is_linear || loss.has_log_link());
        let mut inputs = examples.frame.table().columns.iter();
        let exposure =
            inputs.position(|input| self.request.exposure.as_deref() == Some(&*input.name));
        let goal = |constant| {
            let target = target.clone();
            Goal::Regression { target, loss, exposure, constant, never_negative, conformal: None }
        };
        let by_mean = goal(moments.mean());
        examples.suit(&by_mean)?;
        if loss.level().is_none() && exposure.is_none() {
            return Ok(by_mean);
        }
        Ok(goal(examples.baseline(&by_mean, &examples.rows())[0]))
    }

    fn describe(&self, _: &Model, _: (&Examples, &Context), report: &mut Report) -> Result<()> {
        let (name, quantile, power) = LossName::of(self.loss);
        (report.loss, report.quantile, report.power) = (Some(name), quantile, power);
        report.exposure.clone_from(&self.request.exposure);
        Ok(())
    }
}
