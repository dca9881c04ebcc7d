//! Predictions as JSON and as the cells of a table.

use std::{
    collections::BTreeMap,
    iter::{once, repeat, repeat_n},
};

use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Answers, Predictions, class_name,
    predict::{cells_of, rows_of},
};
use crate::{problem::Warning, table::Input};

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

/// Writes each value after its prefix. Numbers are formatted several at a time, since copying one
/// straight after its digits were stored stalls the processor.
fn write_numbers<'p>(
    out: &mut Vec<u8>,
    values: &[f64],
    mut prefixes: impl Iterator<Item = &'p str>,
) {
    const BATCH: usize = 16;
    let mut buffers: [zmij::Buffer; BATCH] = Default::default();
    for values in values.chunks(BATCH) {
        let mut texts = [""; BATCH];
        for ((text, buffer), &value) in texts.iter_mut().zip(&mut buffers).zip(values) {
            *text = buffer.format_finite(value);
        }
        for (text, prefix) in texts[..values.len()].iter().zip(&mut prefixes) {
            out.extend_from_slice(prefix.as_bytes());
            out.extend_from_slice(text.as_bytes());
        }
    }
}

/// Writes rows with commas between them. Each is within these brackets, and has a number for each
/// key. A key is JSON with its colon, or empty in a list.
fn write_rows<'k>(
    out: &mut Vec<u8>,
    values: &[f64],
    [open, close]: [&str; 2],
    keys: impl Iterator<Item = &'k str>,
) {
    if values.is_empty() {
        return;
    }
    let prefix =
        |(at, key)| if at == 0 { [close, ",", open, key].concat() } else { [",", key].concat() };
    let prefixes: Vec<String> = keys.enumerate().map(prefix).collect();
    // A number takes at most 24 bytes.
    let row_bytes: usize = prefixes.iter().map(|prefix| prefix.len() + 24).sum();
    out.reserve(values.len() / prefixes.len() * row_bytes);
    let first = &prefixes[0][close.len() + 1..];
    write_numbers(
        out,
        values,
        once(first).chain(prefixes.iter().map(String::as_str).cycle().skip(1)),
    );
    out.extend_from_slice(close.as_bytes());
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
    write_numbers(out, values, once("").chain(repeat(",")));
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
        let classes = self.model.goal.classes().map_or(&[][..], |classes| classes.spellings());
        match (field, &self.values) {
            (Field::Predictions, Answers::Numbers(values)) => write_list(out, values),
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
                write_rows(out, cells_of(rows), ["[", "]"], repeat_n("", rows.ncols()))
            }
            (Field::Probabilities, values) => {
                let Some(rows) = &self.probabilities else { return };
                let clusters =
                    if matches!(values, Answers::Clusters(_)) { rows.ncols() } else { 0 };
                let clusters: Vec<String> = (0..clusters).map(|k| format!("\"{k}\":")).collect();
                let keys = classes.iter().map(|class| &class.key).chain(&clusters);
                write_rows(out, cells_of(rows), ["{", "}"], keys.map(String::as_str));
            }
            (Field::Intervals, _) => {
                let ends = self.intervals.as_deref().unwrap_or_default().as_flattened();
                write_rows(out, ends, ["[", "]"], repeat_n("", 2));
            }
            (Field::LogDensity, _) => {
                write_list(out, self.log_density.as_deref().unwrap_or_default())
            }
            (Field::Explanations, values) => {
                let key = |(before, input): (&str, &Input)| {
                    format!("{before}{}:", Value::from(&*input.name))
                };
                let before = once(",\"contributions\":{").chain(repeat(","));
                let keys: Vec<String> = before.zip(&self.model.inputs).map(key).collect();
                let rows = self.explanations.iter().flat_map(rows_of).enumerate();
                write_joined(out, rows, |out, (row, parts)| {
                    out.push(b'{');
                    if let Some(class) = self.model.explained_class(values, row) {
                        out.extend_from_slice(
                            format!("\"class\":{},", classes[class].value).as_bytes(),
                        );
                    }
                    let (contributions, base) = parts.split_at(keys.len());
                    write_numbers(out, base, once("\"base\":"));
                    write_numbers(out, contributions, keys.iter().map(String::as_str));
                    out.extend_from_slice(b"}}");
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
