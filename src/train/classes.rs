//! A target's levels as classes: their order, the positive one, and their weights.

use foldhash::HashMap;
use serde_json::Value;

use super::{ClassWeights, Dataset, Request};
use crate::{
    compute::Rows,
    features::{NO_CLASS, sort_levels},
    model::{Classes, class_name},
    problem::{Code, Problem, Result, did_you_mean},
    table::{Chunked, ColumnType, Format, Profile, level_key},
};

/// Classes as they stood in the data, sorted: numbers stay numbers, and typed files' booleans stay booleans.
pub(super) fn values(levels: &[String], profile: &Profile, dataset: Dataset<'_>) -> Vec<Value> {
    let mut levels = levels.to_vec();
    sort_levels(&mut levels, |level| level);
    let are_flags =
        dataset.description.read_as.format != Format::Csv && levels == ["false", "true"];
    let is_typed = profile.kind == ColumnType::Number || are_flags;
    let typed = |level: &str| serde_json::from_str(level).ok().filter(|_| is_typed);
    levels.into_iter().map(|level| typed(&level).unwrap_or(Value::String(level))).collect()
}

/// Each row's position in `classes`. A level that is none of them gets the one after the last.
pub(super) fn positions(
    codes: &Chunked<u32>,
    levels: &[String],
    classes: &[Value],
) -> Chunked<u16> {
    let keys = classes.iter().map(|class| level_key(&class_name(class)).into_owned());
    let known: HashMap<String, u16> = keys.zip(0..).collect();
    let position =
        |level: &String| known.get(&*level_key(level)).copied().unwrap_or(classes.len() as u16);
    let positions: Vec<u16> = levels.iter().map(position).collect();
    let mut cells = vec![0; codes.len()];
    codes.map_into(&Rows::Run(0..codes.len()), &mut cells, |code| {
        positions.get(code as usize).copied().unwrap_or(NO_CLASS)
    });
    cells.into()
}

/// Applies the request's `positive`, `threshold` and `class_weights`. Returns the classes and
/// their weights, which are empty when they count alike.
pub(super) fn settle(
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
    let names: Vec<String> = values.iter().map(|class| class_name(class).into_owned()).collect();
    let position = |name: &str| names.iter().position(|class| level_key(class) == level_key(name));
    let find = |field: &str, name: &str| {
        position(name).ok_or_else(|| {
            let nearest = did_you_mean(name, names.iter().map(String::as_str));
            Problem::new(
                Code::InvalidField,
                format!("`{field}` names \"{name}\", which is not a class.{nearest}"),
            )
            .in_field(field)
        })
    };
    let positive = match &request.positive {
        _ if values.len() != 2 => None,
        Some(class) => Some(find("positive", &class_name(class))?),
        None => {
            let affirmative = ["yes", "y", "true", "1"].into_iter().find_map(position);
            affirmative.or(Some(usize::from(shares[1] <= shares[0])))
        }
    };
    let weights = match &request.class_weights {
        None => Vec::new(),
        Some(ClassWeights::Balanced) => {
            shares.iter().map(|share| 1.0 / (present as f64 * share)).collect()
        }
        Some(ClassWeights::Stated(stated)) => {
            let mut weights = vec![1.0; values.len()];
            for (name, &weight) in stated {
                weights[find("class_weights", name)?] = weight;
            }
            weights
        }
    };
    Ok((Classes::new(values, shares, positive, request.threshold.unwrap_or(0.5)), weights))
}
