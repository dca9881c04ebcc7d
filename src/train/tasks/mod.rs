//! The table of tasks. A task says what it asks of a request, which loss it is fitted and judged
//! by, how its rows are labelled, and what it adds to the report.

mod classification;
mod clustering;
mod decomposition;
mod regression;
mod segments;
mod unlabelled;

pub use classification::{USUAL_THRESHOLD, position_of_class, usual_positive};

use super::{
    columns::DatasetColumns,
    examples::{DescribedTable, Examples},
    inspect::RowFacts,
    report::Report,
    request::{Request, TargetTransform},
};
use crate::{
    compute::Context,
    learn::Loss,
    model::{AlgorithmName, Goal, Model, Task},
    problem::{Code, Problem, Result, Warning},
    table::{ColumnType, Profile},
};

/// Nobody expects more values than this to be classes.
const FEW_VALUES: u64 = 50;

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
    fn label(&self, examples: &mut Examples, dataset: DescribedTable<'_>) -> Result<Goal>;

    /// Adds what only this task has to show.
    fn describe(&self, _: &Model, _rows: (&Examples, &Context), _: &mut Report) -> Result<()> {
        Ok(())
    }
}

/// The request's task, checked against its columns.
pub fn decide<'a>(
    request: &'a Request,
    available: &DatasetColumns<'a>,
    facts: &RowFacts,
) -> Result<Box<dyn TaskRules + 'a>> {
    let target = || find_target(request, available);
    let task = match stated_task(request)? {
        Some(task) => task,
        None => guess(request, target()?, available, facts),
    };
    let rules: Box<dyn TaskRules> = match task {
        Task::Regression => Box::new(regression::Regression::new(request, target()?, available)?),
        Task::Classification => {
            Box::new(classification::Classification::new(request, target()?, available)?)
        }
        Task::Clustering => Box::new(clustering::Clustering),
        Task::Decomposition => Box::new(decomposition::Decomposition),
        Task::Forecast | Task::Anomaly | Task::Recommend => {
            return Err(Problem::internal("The task runs its own job."));
        }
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

fn guess(
    request: &Request,
    column: &Profile,
    available: &DatasetColumns<'_>,
    facts: &RowFacts,
) -> Task {
    let asks_for_a_number = request.target_transform == Some(TargetTransform::Log)
        || request.loss.is_some()
        || request.exposure.is_some()
        || request.quantile.or(request.power).is_some()
        || available.stated_type(column).is_some();
    let has_classes =
        column.distinct == Some(2) || request.class_weights.is_some() || facts.target_has_codes;
    if available.type_of(column) != ColumnType::Number || has_classes && !asks_for_a_number {
        Task::Classification
    } else {
        Task::Regression
    }
}

/// Says what a target of whole numbers was taken for, where a user might have meant the other.
pub fn explain_guess(
    request: &Request,
    rules: &dyn TaskRules,
    facts: &RowFacts,
) -> Option<Warning> {
    let target = rules.target().filter(|it| it.kind == ColumnType::Number && it.whole)?;
    let (name, values) = (&target.name, target.distinct.filter(|&values| values > 2)?);
    let message = match rules.task() {
        _ if !request.leaves_the_task_open() => return None,
        Task::Classification if facts.target_has_codes => format!(
            "The whole numbers in `{name}` look like codes without an order, so they are taken as \
             classes. To predict a quantity, state the `task` `regression`."
        ),
        Task::Classification if request.inherits("task") => format!(
            "The whole numbers in `{name}` look like counts or ratings, but this model's name keeps \
             them as classes. To predict them as numbers, train under a new `model` name."
        ),
        Task::Regression if request.loss.is_some() || request.exposure.is_some() => return None,
        Task::Regression if request.task.is_none() && values <= FEW_VALUES => format!(
            "The whole numbers in `{name}` look like counts or ratings, so they are predicted as \
             numbers. If they are codes, state the `task` `classification`."
        ),
        _ => return None,
    };
    Some(Warning::new("whole_number_target", message).in_column(name))
}

/// Refuses fields that mean nothing for the task.
fn check_fields(request: &Request, rules: &dyn TaskRules) -> Result<()> {
    if request.target.is_some() && rules.target().is_none() {
        let detail =
            "Clustering and decomposition take no `target`. To leave a column out, use `exclude`.";
        return Err(Problem::new(Code::InvalidField, detail).in_field("target"));
    }
    let two_classes = "classification into two classes";
    let fields = [
        ("target_transform", request.target_transform == Some(TargetTransform::Log), "regression"),
        ("loss", request.loss.is_some(), "regression"),
        ("quantile", request.quantile.is_some(), "regression"),
        ("power", request.power.is_some(), "regression"),
        ("exposure", request.exposure.is_some(), "regression"),
        ("class_weights", request.class_weights.is_some(), "classification"),
        ("positive", request.positive.is_some(), two_classes),
        ("threshold", request.threshold.is_some(), two_classes),
        ("costs", request.costs.is_some(), two_classes),
        ("search", request.search.is_some(), "a target"),
        ("generate", request.generate == Some(true), "a target"),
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
