//! Whether a target is a quantity or a set of classes, and what the request may say of it.

use super::{ClassWeights, Request, TargetTransform, columns::Catalogue};
use crate::{
    model::{AlgorithmName, MOST_CLASSES, Task},
    problem::{Code, Problem, Result, require},
    table::{ColumnType, Profile},
};

/// Up to this many whole numbers, with this many rows each on average, are taken for classes.
const MOST_NUMBERED_CLASSES: u64 = 20;
const ROWS_PER_NUMBERED_CLASS: u64 = 10;

/// The request's task, and its target if the task has one.
pub(super) fn decide<'a>(
    request: &Request,
    catalogue: &Catalogue<'a>,
) -> Result<(Task, Option<&'a Profile>)> {
    let algorithm = request.algorithm();
    if algorithm == AlgorithmName::Blend {
        return Err(Problem::invalid(
            "algorithm",
            "`blend`",
            "`auto`, which blends where that helps",
        ));
    }
    if let (Some(given), Some(own)) = (request.task, algorithm.task())
        && given != own
    {
        return Err(Problem::invalid("task", given, format!("{own} for `{algorithm}`")));
    }
    let stated = algorithm.task().or(request.task);
    let (task, target) = match (&request.target, algorithm.task()) {
        (None, Some(task)) if !task.has_target() => (task, None),
        (None, _) => {
            let detail = format!(
                "`{algorithm}` needs a `target`: the column to predict. To find groups without one, \
                 choose `kmeans` or `gaussian_mixture`."
            );
            return Err(Problem::new(Code::InvalidField, detail).in_field("target"));
        }
        (Some(_), _) if stated.is_some_and(|task| !task.has_target()) => {
            let detail = "Clustering and decomposition take no `target`. To leave a column out, use `exclude`.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("target"));
        }
        (Some(name), _) => {
            let column = catalogue.find(name, "target")?;
            let task = stated.unwrap_or_else(|| guess(request, column, catalogue));
            check_column(request, task, column, catalogue)?;
            (task, Some(column))
        }
    };
    check_fields(request, task, target)?;
    Ok((task, target))
}

fn guess(request: &Request, column: &Profile, catalogue: &Catalogue<'_>) -> Task {
    let rows = catalogue.description.rows - column.missing;
    let are_numbered = |count| {
        (2..=MOST_NUMBERED_CLASSES).contains(&count) && rows >= ROWS_PER_NUMBERED_CLASS * count
    };
    let looks_like_classes =
        column.distinct.is_some_and(|count| count == 2 || column.whole && are_numbered(count));
    let is_quantity = request.target_transform == Some(TargetTransform::Log)
        || catalogue.stated_type(column).is_some();
    if catalogue.type_of(column) != ColumnType::Number || looks_like_classes && !is_quantity {
        Task::Classification
    } else {
        Task::Regression
    }
}

fn check_column(
    request: &Request,
    task: Task,
    column: &Profile,
    catalogue: &Catalogue<'_>,
) -> Result<()> {
    let rows = catalogue.description.rows - column.missing;
    let (kind, values) = (catalogue.type_of(column), column.distinct.unwrap_or(rows));
    let is_log = request.target_transform == Some(TargetTransform::Log);
    let fault = match task {
        _ if rows == 0 => "is empty".to_owned(),
        _ if kind == ColumnType::Datetime => "holds dates, which cannot be predicted. Predict a number of days instead".to_owned(),
        Task::Regression if kind != ColumnType::Number => {
            "holds classes, not numbers. Choose `logistic` or `auto`, or make it a number with `types`".to_owned()
        }
        Task::Regression if is_log && column.min.is_some_and(|min| min < 0.0) => {
            "has negative values, which have no logarithm. Leave out `target_transform`".to_owned()
        }
        Task::Classification if values < 2 => "has only one class, so there is nothing to tell apart".to_owned(),
        Task::Classification if values > MOST_CLASSES || values > MOST_NUMBERED_CLASSES.max(rows / 2) => format!(
            "has too many different values to be classes: {values} in {rows} rows, where at most \
             {MOST_CLASSES} with two rows each are allowed. If it is a quantity, choose `linear` or \
             the task `regression`"
        ),
        _ => return Ok(()),
    };
    let detail = format!("The target `{}` {fault}.", column.name);
    Err(Problem::new(Code::UnsuitableData, detail).in_field("target").in_column(&*column.name))
}

/// Refuses fields that mean nothing for the task.
fn check_fields(request: &Request, task: Task, target: Option<&Profile>) -> Result<()> {
    let classifies = task == Task::Classification;
    let is_binary = classifies && target.is_some_and(|column| column.distinct == Some(2));
    let is_log = request.target_transform == Some(TargetTransform::Log);
    let fields = [
        ("target_transform", is_log, task == Task::Regression, "regression"),
        ("class_weights", request.class_weights.is_some(), classifies, "classification"),
        ("positive", request.positive.is_some(), is_binary, "classification into two classes"),
        ("threshold", request.threshold.is_some(), is_binary, "classification into two classes"),
        (
            "search",
            request.search.is_some(),
            task.has_target(),
            "a target (without `k`, clustering tries many and shows their scores)",
        ),
        ("learning_curve", request.learning_curve == Some(true), task.has_target(), "a target"),
    ];
    if let Some((field, .., needs)) =
        fields.iter().find(|(_, given, applies, _)| *given && !applies)
    {
        let detail = format!("`{field}` needs {needs}, and does not apply to this {task}.");
        return Err(Problem::new(Code::InvalidField, detail).in_field(*field));
    }
    if let Some(ClassWeights::Stated(weights)) = &request.class_weights {
        for (class, &weight) in weights {
            require(&format!("class_weights.{class}"), Some(weight), "above 0", |weight| {
                weight > 0.0
            })?;
        }
    }
    require("threshold", request.threshold, "from 0 to 1", |p| (0.0..=1.0).contains(&p))
}
