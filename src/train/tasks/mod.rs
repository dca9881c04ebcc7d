//! The table of tasks. A task says what it asks of a request, which loss it is fitted and judged
//! by, how its rows are labelled, and what it adds to the report.

mod classification;
mod clustering;
mod decomposition;
mod regression;

pub use classification::{USUAL_THRESHOLD, position_of_class, usual_positive};

use super::{
    columns::DatasetColumns,
    examples::{Dataset, Examples},
    report::Report,
    request::{Request, TargetTransform},
};
use crate::{
    learn::Loss,
    model::{AlgorithmName, Goal, Model, Task},
    problem::{Code, Problem, Result},
    table::{ColumnType, Profile},
};

/// Up to this many whole numbers, with this many rows each on average, are taken for classes.
const MOST_NUMBERED_CLASSES: u64 = 20;
const ROWS_PER_NUMBERED_CLASS: u64 = 10;

pub trait TaskRules: Sync {
    fn task(&self) -> Task;

    /// The target's column, if the task has one.
    fn target(&self) -> Option<&Profile> {
        None
    }

    /// What is fitted, searched, blended and compared with the baseline; `None` without a target.
    fn loss(&self) -> Option<Loss> {
        None
    }

    /// Whether it takes this one of the fields in [`check_fields`].
    fn takes(&self, _field: &str) -> bool {
        false
    }

    /// Gives the training rows their targets, and returns what a model of them is for.
    fn label(&self, examples: &mut Examples, dataset: Dataset<'_>) -> Result<Goal>;

    /// Adds what only this task has to show.
    fn describe(&self, _model: &Model, _report: &mut Report) {}
}

/// The request's task, checked against its columns.
pub fn decide<'a>(
    request: &'a Request,
    available: &DatasetColumns<'a>,
) -> Result<Box<dyn TaskRules + 'a>> {
    let target = || find_target(request, available);
    let task = match stated_task(request)? {
        Some(task) => task,
        None => guess(request, target()?, available),
    };
    let rules: Box<dyn TaskRules> = match task {
        Task::Regression => Box::new(regression::Regression::new(request, target()?, available)?),
        Task::Classification => {
            Box::new(classification::Classification::new(request, target()?, available)?)
        }
        Task::Clustering => Box::new(clustering::Clustering),
        Task::Decomposition => Box::new(decomposition::Decomposition),
    };
    check_fields(request, &*rules)?;
    Ok(rules)
}

/// The task that the request names, or that its algorithm implies.
fn stated_task(request: &Request) -> Result<Option<Task>> {
    let algorithm = request.algorithm();
    if algorithm == AlgorithmName::Blend {
        let allowed = "`auto`, which blends where that helps";
        return Err(Problem::invalid("algorithm", "`blend`", allowed));
    }
    match (algorithm.task(), request.task) {
        (Some(own), Some(given)) if given != own => {
            Err(Problem::invalid("task", given, format!("{own} for `{algorithm}`")))
        }
        (None, Some(given)) if !given.has_target() && request.target.is_none() => {
            Err(needs_a_target(request))
        }
        (own, given) => Ok(own.or(given)),
    }
}

fn needs_a_target(request: &Request) -> Problem {
    let detail = format!(
        "`{}` needs a `target`: the column to predict. To find groups without one, choose \
         `kmeans` or `gaussian_mixture`.",
        request.algorithm()
    );
    Problem::new(Code::InvalidField, detail).in_field("target")
}

fn find_target<'a>(request: &Request, available: &DatasetColumns<'a>) -> Result<&'a Profile> {
    let name = request.target.as_ref().ok_or_else(|| needs_a_target(request))?;
    let column = available.find(name, "target")?;
    if column.missing == available.description.rows {
        return Err(unsuitable_target(column, "is empty"));
    }
    if available.type_of(column) == ColumnType::Datetime {
        let fault = "holds dates, which cannot be predicted. Predict a number of days instead";
        return Err(unsuitable_target(column, fault));
    }
    Ok(column)
}

fn unsuitable_target(column: &Profile, fault: &str) -> Problem {
    let detail = format!("The target `{}` {fault}.", column.name);
    Problem::new(Code::UnsuitableData, detail).in_field("target").in_column(&*column.name)
}

fn guess(request: &Request, column: &Profile, available: &DatasetColumns<'_>) -> Task {
    let rows = available.description.rows - column.missing;
    let are_numbered = |count| {
        (2..=MOST_NUMBERED_CLASSES).contains(&count) && rows >= ROWS_PER_NUMBERED_CLASS * count
    };
    let looks_like_classes =
        column.distinct.is_some_and(|count| count == 2 || column.whole && are_numbered(count));
    let is_quantity = request.target_transform == Some(TargetTransform::Log)
        || available.stated_type(column).is_some();
    if available.type_of(column) != ColumnType::Number || looks_like_classes && !is_quantity {
        Task::Classification
    } else {
        Task::Regression
    }
}

/// Refuses fields that mean nothing for the task.
fn check_fields(request: &Request, rules: &dyn TaskRules) -> Result<()> {
    if request.target.is_some() && rules.target().is_none() {
        let detail =
            "Clustering and decomposition take no `target`. To leave a column out, use `exclude`.";
        return Err(Problem::new(Code::InvalidField, detail).in_field("target"));
    }
    let two_classes = "classification into two classes";
    let to_search = "a target (without `k`, clustering tries many and shows their scores)";
    let fields = [
        ("target_transform", request.target_transform == Some(TargetTransform::Log), "regression"),
        ("loss", request.loss.is_some(), "regression"),
        ("quantile", request.quantile.is_some(), "regression"),
        ("power", request.power.is_some(), "regression"),
        ("exposure", request.exposure.is_some(), "regression"),
        ("monotone", request.monotone.is_some(), "regression or two classes"),
        ("class_weights", request.class_weights.is_some(), "classification"),
        ("positive", request.positive.is_some(), two_classes),
        ("threshold", request.threshold.is_some(), two_classes),
        ("costs", request.costs.is_some(), two_classes),
        ("search", request.search.is_some(), to_search),
        ("learning_curve", request.learning_curve == Some(true), "a target"),
    ];
    match fields.into_iter().find(|&(field, is_given, _)| is_given && !rules.takes(field)) {
        Some((field, _, needs)) => {
            let detail =
                format!("`{field}` needs {needs}, and does not apply to this {}.", rules.task());
            Err(Problem::new(Code::InvalidField, detail).in_field(field))
        }
        None => Ok(()),
    }
}
