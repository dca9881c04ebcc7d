//! Predicting a class: the classes' order, the positive one, and their weights.

use std::borrow::Cow;

use serde_json::Value;

use super::{TaskRules, unlabelled::without_gap_markers, unsuitable_target};
use crate::{
    compute::Context,
    features::{Targets, sort_levels},
    learn::Loss,
    model::{Classes, Goal, MOST_CLASSES, Model, Task, class_name},
    problem::{Code, Problem, Result, Warning, did_you_mean, require},
    table::{ColumnType, Format, Profile, level_key},
    train::{
        columns::DatasetColumns,
        examples::{DescribedTable, Examples, class_positions, codes},
        report::Report,
        request::{ClassWeights, Costs, Request},
    },
};

pub const USUAL_THRESHOLD: f64 = 0.5;
/// More classes than this need two rows each, on average.
const ALWAYS_ALLOWED_CLASSES: u64 = 20;

pub struct Classification<'a> {
    request: &'a Request,
    target: Cow<'a, Profile>,
    /// Levels of the target that are no classes, and count among its gaps.
    gap_markers: Vec<String>,
    classes: usize,
}

impl<'a> Classification<'a> {
    pub fn new(
        request: &'a Request,
        target: &'a Profile,
        available: &DatasetColumns<'_>,
    ) -> Result<Self> {
        let is_stated = available.stated_type(target).is_some();
        let (own, gap_markers) = match without_gap_markers(target).filter(|_| !is_stated) {
            Some((profile, markers)) => (Cow::Owned(profile), markers),
            None => (Cow::Borrowed(target), Vec::new()),
        };
        let target = &*own;
        let rows = available.description.rows - target.missing;
        let values = target.distinct.unwrap_or(rows);
        if values < 2 {
            let fault = "has only one class, so there is nothing to tell apart";
            return Err(unsuitable_target(target, fault));
        }
        if values > MOST_CLASSES || values > ALWAYS_ALLOWED_CLASSES.max(rows / 2) {
            // A profile stops counting past the most classes.
            let values = match target.distinct {
                Some(values) => values.to_string(),
                None => format!("over {MOST_CLASSES}"),
            };
            let fault = format!(
                "has too many different values to be classes: {values} in {rows} rows, where at \
                 most {MOST_CLASSES} with two rows each are allowed. If it is a quantity, choose \
                 `linear` or the task `regression`"
            );
            return Err(unsuitable_target(target, &fault));
        }
        if let Some(ClassWeights::Stated(weights)) = &request.class_weights {
            for (class, &weight) in weights {
                require(&format!("class_weights.{class}"), Some(weight), "above 0", |w| w > 0.0)?;
            }
        }
        require("threshold", request.threshold, "from 0 to 1", |p| (0.0..=1.0).contains(&p))?;
        request.costs.map_or(Ok(()), Costs::check)?;
        if request.costs.is_some() && request.threshold.is_some() {
            let detail =
                "`costs` sets the threshold, so a request has `costs` or `threshold`, not both.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("costs"));
        }
        if let Some(names) = profiled_classes(target) {
            check_named_classes(request, &names)?;
        }
        Ok(Self { request, target: own, gap_markers, classes: values as usize })
    }

    fn gap_warning(&self) -> Option<Warning> {
        if self.gap_markers.is_empty() {
            return None;
        }
        let quoted = Vec::from_iter(self.gap_markers.iter().map(|marker| format!("\"{marker}\"")));
        let (markers, name) = (quoted.join(" or "), &self.target.name);
        let message = format!(
            "In `{name}`, {markers} is taken for a gap and not for a class. To learn it as a class, \
             give `{name}` the type `category` in the job's `types`."
        );
        Some(Warning::new("target_gap_marker", message).in_column(name))
    }
}

/// The names of all classes, if the target's profile has them.
fn profiled_classes(target: &Profile) -> Option<Vec<String>> {
    let mut names: Vec<String> = match target.min.zip(target.max) {
        Some((least, most)) if target.whole => vec![least.to_string(), most.to_string()],
        _ => target.levels.iter().map(|level| level.value.clone()).collect(),
    };
    sort_levels(&mut names, |name| name);
    // A profile cuts long levels short.
    let is_whole = names.iter().all(|name| !name.ends_with('…'));
    (is_whole && target.distinct == Some(names.len() as u64)).then_some(names)
}

fn check_named_classes(request: &Request, names: &[String]) -> Result<()> {
    if let Some(class) = request.positive.as_ref().filter(|_| applies(request, "positive", names)) {
        find_class(names, "positive", &class_name(class))?;
    }
    if let Some(ClassWeights::Stated(stated)) = &request.class_weights {
        stated.keys().try_for_each(|name| find_class(names, "class_weights", name).map(drop))?;
    }
    Ok(())
}

/// The position of the class that the request's `field` names.
fn find_class(names: &[String], field: &str, name: &str) -> Result<usize> {
    position_of_class(names, name).ok_or_else(|| {
        let nearest = match names {
            [first, second] => format!(" The classes are \"{first}\" and \"{second}\"."),
            _ => did_you_mean(name, names.iter().map(String::as_str)),
        };
        let detail = format!("`{field}` names \"{name}\", which is not a class.{nearest}");
        Problem::new(Code::InvalidField, detail).in_field(field)
    })
}

impl TaskRules for Classification<'_> {
    fn task(&self) -> Task {
        Task::Classification
    }

    fn target(&self) -> Option<&Profile> {
        Some(&self.target)
    }

    fn loss(&self) -> Option<Loss> {
        Some(Loss::log(self.classes))
    }

    fn takes(&self, field: &str) -> bool {
        // What is inherited lapses when the classes have changed.
        let is_for_two = matches!(field, "positive" | "threshold" | "costs");
        matches!(field, "class_weights" | "search" | "learning_curve" | "generate")
            || is_for_two && (self.classes == 2 || self.request.inherits(field))
    }

    fn label(&self, examples: &mut Examples, dataset: DescribedTable<'_>) -> Result<Goal> {
        let target = self.target.name.to_string();
        let (codes, levels) = codes(dataset.table.column(&target)?)?;
        let is_class = |level: &&String| position_of_class(&self.gap_markers, level).is_none();
        let names = levels.iter().filter(is_class).cloned().collect();
        let values = values(names, &self.target, dataset);
        let positions = class_positions(&codes, &levels, &values);
        examples.label(Targets::Classes(positions), Some(&self.target))?;
        examples.warnings.extend(self.gap_warning());
        let shares = examples.class_shares(&examples.rows(), values.len());
        let (classes, weights) = apply_request(self.request, values, shares)?;
        examples.labels.class_weights = weights;
        Ok(Goal::Classification { target, classes })
    }

    fn describe(&self, model: &Model, _: (&Examples, &Context), report: &mut Report) -> Result<()> {
        let Some(classes) = model.goal.classes() else { return Ok(()) };
        report.classes = Some(classes.values.clone());
        report.positive = classes.positive.map(|positive| classes.values[positive].clone());
        report.threshold = classes.positive.map(|_| classes.threshold);
        let names = names_of(&classes.values);
        report.costs = self.request.costs.filter(|_| applies(self.request, "costs", &names));
        Ok(())
    }
}

/// Classes as they stood in the data, sorted: numbers stay numbers, and typed files' booleans stay booleans.
fn values(mut levels: Vec<String>, profile: &Profile, dataset: DescribedTable<'_>) -> Vec<Value> {
    sort_levels(&mut levels, |level| level);
    let are_flags =
        dataset.description.read_as.format != Format::Csv && levels == ["false", "true"];
    let is_typed = profile.kind == ColumnType::Number || are_flags;
    let typed = |level: &str| serde_json::from_str(level).ok().filter(|_| is_typed);
    levels.into_iter().map(|level| typed(&level).unwrap_or(Value::String(level))).collect()
}

fn names_of(classes: &[Value]) -> Vec<String> {
    classes.iter().map(|class| class_name(class).into_owned()).collect()
}

pub fn position_of_class(names: &[String], name: &str) -> Option<usize> {
    names.iter().position(|class| level_key(class) == level_key(name))
}

/// The positive one of two classes when a request names none.
pub fn usual_positive(names: &[String], shares: &[f64]) -> usize {
    let mut affirmative = ["yes", "y", "true", "1"].into_iter();
    let found = affirmative.find_map(|word| position_of_class(names, word));
    found.unwrap_or(usize::from(shares[1] <= shares[0]))
}

/// Whether a field for two classes holds for these. An inherited one needs the positive class that
/// it was set for.
fn applies(request: &Request, field: &str, names: &[String]) -> bool {
    let is_known = |class: &Value| position_of_class(names, &class_name(class)).is_some();
    names.len() == 2 && (!request.inherits(field) || request.positive.as_ref().is_none_or(is_known))
}

/// Applies the request's `positive`, `threshold`, `costs` and `class_weights`. Returns the classes and
/// their weights, which are empty when they count alike.
fn apply_request(
    request: &Request,
    values: Vec<Value>,
    shares: Vec<f64>,
) -> Result<(Classes, Vec<f64>)> {
    let present = shares.iter().filter(|&&share| share > 0.0).count();
    if present < 2 {
        let detail =
            "The rows that have a weight are all of one class, so there is nothing to tell apart.";
        return Err(Problem::new(Code::UnsuitableData, detail).in_field("target"));
    }
    let names = names_of(&values);
    let positive = match &request.positive {
        _ if values.len() != 2 => None,
        Some(class) if applies(request, "positive", &names) => {
            Some(find_class(&names, "positive", &class_name(class))?)
        }
        _ => Some(usual_positive(&names, &shares)),
    };
    // The baseline keeps the break-even threshold. The model's own is chosen once it is validated.
    let threshold = match request.costs {
        Some(costs) => applies(request, "costs", &names).then(|| costs.break_even()),
        None => request.threshold.filter(|_| applies(request, "threshold", &names)),
    };
    let weights = match &request.class_weights {
        None => Vec::new(),
        Some(ClassWeights::Balanced) => {
            shares.iter().map(|share| 1.0 / (present as f64 * share)).collect()
        }
        Some(ClassWeights::Stated(stated)) => {
            let mut weights = vec![1.0; values.len()];
            for (name, &weight) in stated {
                weights[find_class(&names, "class_weights", name)?] = weight;
            }
            weights
        }
    };
    Ok((Classes::new(values, shares, positive, threshold.unwrap_or(USUAL_THRESHOLD)), weights))
}
