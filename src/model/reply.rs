//! Predictions as JSON and as the cells of a table.

use std::collections::BTreeMap;

use serde_json::Value;
use utoipa::ToSchema;

use super::{Answers, Predictions, class_name};
use crate::problem::Warning;

/// The answer to a prediction. Each list has one entry per row.
#[derive(ToSchema)]
#[schema(example = json!({"model": "price", "version": 1, "predictions": [293081.46]}))]
pub struct PredictionReply {
    pub model: String,
    pub version: u64,
    /// A number, a class as it stood in the data, a cluster from 0, or an array of components.
    pub predictions: Vec<Value>,
    /// By class, or by a mixture's cluster.
    pub probabilities: Option<Vec<BTreeMap<String, f64>>>,
    /// `[low, high]`
    pub intervals: Option<Vec<Vec<f64>>>,
    pub explanations: Option<Vec<Explanation>>,
    /// A mixture's log density in the data's units. A low one marks an unusual row.
    pub log_density: Option<Vec<f64>>,
    pub warnings: Option<Vec<Warning>>,
}

/// `base` and the contributions add up to the prediction, or to the log-odds of `class`.
#[derive(ToSchema)]
pub struct Explanation {
    /// The positive one of two classes, or else the predicted one.
    pub class: Option<Value>,
    pub base: f64,
    pub contributions: BTreeMap<String, f64>,
}

/// A list in the JSON reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Predictions,
    Probabilities,
    Intervals,
    Explanations,
    LogDensity,
}

impl Field {
    pub fn name(self) -> &'static str {
        match self {
            Self::Predictions => "predictions",
            Self::Probabilities => "probabilities",
            Self::Intervals => "intervals",
            Self::Explanations => "explanations",
            Self::LogDensity => "log_density",
        }
    }
}

/// A cell of the reply as a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer<'a> {
    Number(f64),
    Text(&'a str),
}

fn write_number(out: &mut Vec<u8>, value: f64) {
    out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
}

fn write_joined<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        write(out, item);
    }
}

fn write_list(out: &mut Vec<u8>, values: &[f64]) {
    out.push(b'[');
    write_joined(out, values.iter().copied(), write_number);
    out.push(b']');
}

/// Each key is JSON, with its colon.
fn write_object<'k>(out: &mut Vec<u8>, keys: impl Iterator<Item = &'k String>, values: &[f64]) {
    out.push(b'{');
    write_joined(out, keys.zip(values), |out, (key, &value)| {
        out.extend_from_slice(key.as_bytes());
        write_number(out, value);
    });
    out.push(b'}');
}

impl Predictions<'_> {
    /// The lists that this reply has.
    pub fn fields(&self) -> impl Iterator<Item = Field> + use<> {
        let present = [
            (Field::Predictions, true),
            (Field::Probabilities, self.probabilities.is_some()),
            (Field::Intervals, self.intervals.is_some()),
            (Field::Explanations, self.explanations.is_some()),
            (Field::LogDensity, self.log_density.is_some()),
        ];
        present.into_iter().filter_map(|(field, is_present)| is_present.then_some(field))
    }

    /// Writes the list's entries without its brackets, so that batches can be joined by a comma.
    pub fn write_json(&self, field: Field, out: &mut Vec<u8>) {
        use super::predict::rows_of;
        let classes = self.model.goal.classes().map_or(&[][..], |classes| classes.spellings());
        match (field, &self.values) {
            (Field::Predictions, Answers::Numbers(values)) => {
                write_joined(out, values.iter().copied(), write_number)
            }
            (Field::Predictions, Answers::Classes(decided)) => {
                write_joined(out, decided, |out, &class| {
                    out.extend_from_slice(classes[class as usize].value.as_bytes());
                })
            }
            (Field::Predictions, Answers::Clusters(clusters)) => {
                write_joined(out, clusters, |out, &cluster| {
                    out.extend_from_slice(itoa::Buffer::new().format(cluster).as_bytes());
                })
            }
            (Field::Predictions, Answers::Components(rows)) => {
                write_joined(out, rows_of(rows), write_list)
            }
            (Field::Probabilities, values) => {
                let Some(rows) = &self.probabilities else { return };
                let clusters =
                    if matches!(values, Answers::Clusters(_)) { rows.ncols() } else { 0 };
                let clusters: Vec<String> = (0..clusters).map(|k| format!("\"{k}\":")).collect();
                let keys = || classes.iter().map(|class| &class.key).chain(&clusters);
                // A number takes at most 24 bytes, and a comma or a bracket.
                out.reserve(rows.nrows() * keys().map(|key| key.len() + 26).sum::<usize>());
                write_joined(out, rows_of(rows), |out, row| write_object(out, keys(), row));
            }
            (Field::Intervals, _) => {
                write_joined(out, self.intervals.iter().flatten(), |out, ends| {
                    write_list(out, ends)
                })
            }
            (Field::LogDensity, _) => {
                write_joined(out, self.log_density.iter().flatten().copied(), write_number)
            }
            (Field::Explanations, values) => {
                let inputs = self.model.inputs.iter();
                let keys: Vec<String> =
                    inputs.map(|input| format!("{}:", Value::from(&*input.name))).collect();
                let rows = self.explanations.iter().flat_map(rows_of).enumerate();
                write_joined(out, rows, |out, (row, parts)| {
                    out.push(b'{');
                    if let Some(class) = self.model.explained_class(values, row) {
                        out.extend_from_slice(
                            format!("\"class\":{},", classes[class].value).as_bytes(),
                        );
                    }
                    out.extend_from_slice(b"\"base\":");
                    write_number(out, parts[keys.len()]);
                    out.extend_from_slice(b",\"contributions\":");
                    write_object(out, keys.iter(), parts);
                    out.push(b'}');
                });
            }
        }
    }

    /// The names of the reply's columns as a table.
    pub fn column_names(&self) -> Vec<String> {
        let mut names = match &self.values {
            Answers::Components(rows) => {
                (1..=rows.ncols()).map(|n| format!("component_{n}")).collect()
            }
            _ => vec!["prediction".to_owned()],
        };
        for column in 0..self.probabilities.as_ref().map_or(0, |rows| rows.ncols()) {
            let name = self
                .model
                .classes()
                .get(column)
                .map_or_else(|| column.to_string().into(), class_name);
            names.push(format!("probability_{name}"));
        }
        if self.intervals.is_some() {
            names.extend(["interval_low", "interval_high"].map(String::from));
        }
        if self.explanations.is_some() {
            names.extend(
                self.model.inputs.iter().map(|input| format!("contribution_{}", input.name)),
            );
            names.push("base".to_owned());
        }
        names.extend(self.log_density.as_ref().map(|_| "log_density".to_owned()));
        names
    }

    /// Gives one row's cells, in the order of [`Self::column_names`].
    pub fn cells(&self, row: usize, mut put: impl FnMut(Answer<'_>)) {
        match &self.values {
            Answers::Numbers(values) => put(Answer::Number(values[row])),
            Answers::Classes(decided) => {
                let class = &self.model.classes()[decided[row] as usize];
                put(class.as_f64().map_or(Answer::Text(&class_name(class)), Answer::Number));
            }
            Answers::Clusters(clusters) => put(Answer::Number(clusters[row].into())),
            Answers::Components(rows) => rows.row(row).iter().for_each(|&x| put(Answer::Number(x))),
        }
        let probabilities = self.probabilities.iter().flat_map(|rows| rows.row(row));
        let interval = self.intervals.iter().flat_map(|rows| &rows[row]);
        let explanation = self.explanations.iter().flat_map(|rows| rows.row(row));
        let density = self.log_density.iter().map(|rows| &rows[row]);
        probabilities
            .chain(interval)
            .chain(explanation)
            .chain(density)
            .for_each(|&x| put(Answer::Number(x)));
    }
}
