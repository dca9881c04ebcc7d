//! Live inputs and predictions beside those of training, bin by bin.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Counts, answer_value, counts::Scale};
use crate::{
    model::{Entry, Model, PredictOptions, class_name},
    prose,
};

const BINS: u64 = 10;

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Histograms {
    /// `null` for a model whose prediction is not one value.
    #[schema(required)]
    pub prediction: Option<Histogram>,
    /// In the order of `drift`, for its first 100 columns.
    pub inputs: Vec<Histogram>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Histogram {
    pub column: String,
    pub bins: Vec<HistogramBin>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct HistogramBin {
    /// A level, or where the bin ends.
    pub label: String,
    /// Live rows, and their share of all.
    pub rows: u64,
    pub share: f64,
    /// `null` where training's predictions are not known, as for an imported regression.
    #[schema(required)]
    pub training_share: Option<f64>,
}

/// What a version predicted when it was made.
#[derive(Clone, Debug, Default)]
pub struct TrainingAnswers {
    /// A regression's sampled predictions.
    pub numbers: Vec<f64>,
    /// Actual × predicted classes.
    pub confusion: Vec<Vec<u64>>,
}

impl Histogram {
    /// Bins that are empty on both sides are left out.
    fn new(column: &str, bins: Vec<(String, u64, Option<f64>)>) -> Self {
        let all = bins.iter().map(|bin| bin.1).sum::<u64>().max(1) as f64;
        let used = bins.into_iter().filter(|&(_, rows, then)| rows > 0 || then > Some(0.0));
        let bin = |(label, rows, training_share)| HistogramBin {
            label,
            rows,
            share: rows as f64 / all,
            training_share,
        };
        Self { column: column.to_owned(), bins: used.map(bin).collect() }
    }
}

impl Counts {
    /// The histograms of those of `columns` that have bins, in that order.
    pub fn input_histograms(&self, model: &Model, columns: &[&str]) -> Vec<Histogram> {
        let by_input = self.by_input(model);
        let histogram = |&column: &&str| {
            let position = model.inputs.iter().position(|input| input.name == column)?;
            let (rows, distribution) = (by_input.get(position)?, &model.distributions[position]);
            let labels = distribution.bin_labels(model.inputs[position].kind);
            let bins = labels.into_iter().zip(*rows).zip(distribution.training_shares());
            Some(Histogram::new(
                column,
                bins.map(|((label, &rows), then)| (label, rows, Some(then))).collect(),
            ))
        };
        columns.iter().filter_map(histogram).collect()
    }

    pub fn prediction_histogram(
        &self,
        model: &Model,
        training: &TrainingAnswers,
    ) -> Option<Histogram> {
        let live: BTreeMap<i32, u64> =
            self.answers.iter().map(|(&bucket, &rows)| (bucket, rows)).collect();
        live.first_key_value()?;
        let is_number =
            matches!(model.empty_answer(&PredictOptions::default())[0].entry, Entry::Number);
        let (scale, mut then) = (Scale::of(model, is_number), BTreeMap::<i32, u64>::new());
        let numbers = training.numbers.iter().map(|&number| (scale.bucket(number), 1));
        let classes = training.confusion.iter().flat_map(|row| (0..).zip(row.iter().copied()));
        numbers.chain(classes).for_each(|(bucket, rows)| *then.entry(bucket).or_default() += rows);

        let (starts, labels) = match scale {
            Scale::Around(_) => number_bins(scale, if then.is_empty() { &live } else { &then }),
            Scale::Positions => {
                let mut buckets = Vec::from_iter(live.keys().chain(then.keys()).copied());
                buckets.sort_unstable();
                buckets.dedup();
                let label = |&bucket: &i32| {
                    let value: Value = answer_value(model, &[bucket.into()]);
                    class_name(&value).into_owned()
                };
                let labels = buckets.iter().map(label).collect();
                (buckets, labels)
            }
        };
        let all_then = then.values().sum::<u64>() as f64;
        let bin = |(position, label)| {
            let range = starts[position]..starts.get(position + 1).copied().unwrap_or(i32::MAX);
            let rows = |side: &BTreeMap<i32, u64>| {
                side.range(range.clone()).map(|(_, rows)| rows).sum::<u64>()
            };
            (label, rows(&live), (all_then > 0.0).then(|| rows(&then) as f64 / all_then))
        };
        Some(Histogram::new("prediction", labels.into_iter().enumerate().map(bin).collect()))
    }
}

/// The first bucket and the label of each bin, for about the deciles of `reference`.
fn number_bins(scale: Scale, reference: &BTreeMap<i32, u64>) -> (Vec<i32>, Vec<String>) {
    let (all, mut before, mut starts) = (reference.values().sum::<u64>(), 0, vec![i32::MIN]);
    let mut decile = 0;
    for (&bucket, &rows) in reference {
        if before * BINS / all > decile {
            decile = before * BINS / all;
            starts.push(bucket);
        }
        before += rows;
    }
    let spelt = |digits| {
        Vec::from_iter(starts[1..].iter().map(|&it| prose::short(scale.start(it), digits)))
    };
    let distinct = (4..16).map(spelt).find(|edges| edges.windows(2).all(|pair| pair[0] != pair[1]));
    let edges = distinct.unwrap_or_else(|| spelt(16));
    let last = edges.last().map_or("any value".to_owned(), |edge| format!("{edge} or more"));
    let labels = edges.iter().map(|edge| format!("below {edge}")).chain([last]).collect();
    (starts, labels)
}
