//! An answer's columns as JSON.

use std::{
    collections::BTreeMap,
    iter::{once, repeat, repeat_n},
};

use serde_json::Value;
use utoipa::ToSchema;

use super::{AnswerColumn, Classes, Entry, Reason, words::MOST_NAMED_WORDS};
use crate::{
    problem::Warning,
    table::{ColumnType, Input},
};

/// The most bytes of a number, with the comma after it.
const NUMBER_BYTES: usize = 25;
/// The same for a long word with its number.
const WORD_BYTES: usize = 70 + NUMBER_BYTES;

/// The same for a row's reasons.
const REASONS_BYTES: usize = 2000;

/// The answer to a prediction. Each list has one entry per row.
#[derive(ToSchema)]
#[schema(example = json!({"model": "price", "version": 1, "predictions": [293081.46]}))]
pub struct PredictionReply {
    pub model: String,
    pub version: u64,
    /// A number, a class as it stood in the data, a cluster from 0, an array of components, or
    /// whether the row is flagged as an anomaly.
    pub predictions: Vec<Value>,
    /// By class, or by a mixture's cluster. With `top`, only the likeliest, in that order.
    pub probabilities: Option<Vec<BTreeMap<String, f64>>>,
    /// `[low, high]`
    pub intervals: Option<Vec<Vec<f64>>>,
    pub explanations: Option<Vec<Explanation>>,
    /// A mixture's log density in the data's units. A low one marks an unusual row.
    pub log_density: Option<Vec<f64>>,
    /// For anomalies: the higher, the stranger the row.
    pub scores: Option<Vec<f64>>,
    /// For anomalies: the percentage of training rows that score lower.
    pub percentiles: Option<Vec<f64>>,
    pub warnings: Option<Vec<Warning>>,
}

/// `base` and the contributions add up to the prediction, to the log-odds of `class`, or to an
/// anomaly's score.
#[derive(ToSchema)]
pub struct Explanation {
    /// The positive one of two classes, or else the predicted one.
    pub class: Option<Value>,
    pub base: f64,
    pub contributions: BTreeMap<String, f64>,
    /// By text column, up to ten words, the strongest first: how far the prediction or the log-odds
    /// would fall without each.
    pub words: Option<BTreeMap<String, BTreeMap<String, f64>>>,
    /// For anomalies: up to three columns that make a flagged row strange, the strongest first.
    pub reasons: Option<Vec<Reason>>,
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
    let row_bytes: usize = prefixes.iter().map(|prefix| prefix.len() + NUMBER_BYTES).sum();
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

/// Writes numbers with commas between them.
pub fn write_list(out: &mut Vec<u8>, values: &[f64]) {
    write_numbers(out, values, once("").chain(repeat(",")));
}

impl AnswerColumn<'_> {
    /// Writes its entries without the list's brackets, so that batches can be joined by a comma.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        let (numbers, width) = (self.numbers(), self.values.ncols());
        match self.entry {
            Entry::Number => write_list(out, numbers),
            Entry::Integer => write_joined(out, numbers, |out, &number| {
                out.extend_from_slice(itoa::Buffer::new().format(number as i64).as_bytes());
            }),
            Entry::Class(classes) => {
                let classes = classes.spellings();
                write_joined(out, numbers, |out, &class| {
                    out.extend_from_slice(classes[class as usize].value.as_bytes());
                });
            }
            Entry::Vector | Entry::Interval => {
                write_rows(out, numbers, ["[", "]"], repeat_n("", width));
            }
            Entry::ByClass(classes) => {
                let keys = classes.spellings().iter().map(|class| class.key.as_str());
                write_rows(out, numbers, ["{", "}"], keys);
            }
            Entry::ByInteger => {
                let keys: Vec<String> = (0..width).map(|key| format!("\"{key}\":")).collect();
                write_rows(out, numbers, ["{", "}"], keys.iter().map(String::as_str));
            }
            Entry::Likeliest(classes) => self.write_likeliest(out, classes),
            Entry::Contributions(inputs, classes) => self.write_explanations(out, inputs, classes),
            Entry::Reasons(inputs) => self.write_explanations(out, inputs, None),
        }
    }

    fn write_likeliest(&self, out: &mut Vec<u8>, classes: Option<&Classes>) {
        write_joined(out, self.numbers().chunks_exact(self.values.ncols()), |out, row| {
            out.push(b'{');
            write_joined(out, row.chunks_exact(2), |out, pair| {
                let position = pair[0] as usize;
                match classes {
                    Some(classes) => out.extend(classes.spellings()[position].key.as_bytes()),
                    None => out.extend(format!("\"{position}\":").as_bytes()),
                }
                out.extend(zmij::Buffer::new().format_finite(pair[1]).as_bytes());
            });
            out.push(b'}');
        });
    }

    fn write_explanations(&self, out: &mut Vec<u8>, inputs: &[Input], classes: Option<&Classes>) {
        let key =
            |(before, input): (&str, &Input)| format!("{before}{}:", Value::from(&*input.name));
        let before = once(",\"contributions\":{").chain(repeat(","));
        let keys: Vec<String> = before.zip(inputs).map(key).collect();
        let (mut words, mut reasons) = (self.words.iter(), self.reasons.iter());
        write_joined(out, self.numbers().chunks_exact(self.values.ncols()), |out, row| {
            let (contributions, rest) = row.split_at(keys.len());
            out.push(b'{');
            if let Some(classes) = classes {
                let class = &classes.spellings()[rest[1] as usize].value;
                out.extend_from_slice(format!("\"class\":{class},").as_bytes());
            }
            write_numbers(out, &rest[..1], once("\"base\":"));
            write_numbers(out, contributions, keys.iter().map(String::as_str));
            out.push(b'}');
            if let Some(words) = words.next() {
                out.extend_from_slice(b",\"words\":");
                serde_json::to_writer(&mut *out, words).expect("its keys are strings");
            }
            if let Some(reasons) = reasons.next() {
                out.extend_from_slice(b",\"reasons\":");
                serde_json::to_writer(&mut *out, reasons).expect("its keys are strings");
            }
            out.push(b'}');
        });
    }

    /// About the most bytes that an entry takes. JSON is the longest form, since it repeats names.
    pub fn entry_bytes(&self) -> usize {
        let keys = |classes: &Classes| -> (usize, usize) {
            let lengths = classes.spellings().iter().map(|class| class.key.len());
            lengths.fold((0, 0), |(sum, longest), length| (sum + length, longest.max(length)))
        };
        let names = match self.entry {
            Entry::Number | Entry::Integer | Entry::Vector | Entry::Interval => 0,
            Entry::Class(classes) => keys(classes).1,
            Entry::ByClass(classes) => keys(classes).0,
            Entry::ByInteger | Entry::Likeliest(None) => 8 * self.values.ncols(),
            Entry::Likeliest(Some(classes)) => keys(classes).1 * self.values.ncols() / 2,
            Entry::Reasons(inputs) => {
                REASONS_BYTES + inputs.iter().map(|input| input.name.len() + 3).sum::<usize>()
            }
            Entry::Contributions(inputs, classes) => {
                let bytes = |input: &Input| match input.kind {
                    ColumnType::Text => 2 * input.name.len() + MOST_NAMED_WORDS * WORD_BYTES,
                    _ => input.name.len() + 3,
                };
                let names: usize = inputs.iter().map(bytes).sum();
                names + classes.map_or(0, |classes| keys(classes).1)
            }
        };
        names + NUMBER_BYTES * self.values.ncols()
    }
}
