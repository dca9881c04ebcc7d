//! Counts of predictions, which hold no rows, and add up across requests, servers and days.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Distribution, Model},
    table::Table,
    train::{Drift, measure_drift},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Rows that were answered.
    pub predictions: u64,
    /// Requests that failed.
    pub errors: u64,
    /// Rows that were to be kept by id, and were not.
    pub not_kept: u64,
    /// Whether a client asked for the version by its number.
    pub by_number: bool,
    /// The rows that are in `inputs`.
    pub(super) binned: u64,
    /// The rows in each of training's bins, one input after another.
    inputs: Vec<u64>,
    /// The predictions in each bucket of their [`Scale`].
    pub(super) answers: HashMap<i32, u64>,
    /// Of predictions that are numbers.
    sum: Option<f64>,
}

/// How predictions fall into buckets.
#[derive(Clone, Copy, Debug)]
pub(super) enum Scale {
    /// Classes and clusters, each in its own.
    Positions,
    /// Numbers. A model does not know the deciles of its own predictions, so these are counted
    /// finely, and gathered when they are shown. A bucket is 2% to 3% as wide as it is far from
    /// this centre.
    Around(f64),
}

/// The bits of an `f32` that a bucket ignores, which leaves five of its fraction.
const DROPPED_BITS: u32 = 18;

/// Puts the bits of floats in the floats' order, and back.
fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

impl Scale {
    pub fn of(model: &Model, is_number: bool) -> Self {
        match model.goal.baseline() {
            _ if !is_number => Self::Positions,
            &[typical] => Self::Around(typical),
            _ => Self::Around(0.0),
        }
    }

    #[inline]
    pub fn bucket(self, value: f64) -> i32 {
        match self {
            Self::Positions => value as i32,
            Self::Around(centre) => {
                let distance = ((value - centre) as f32).clamp(f32::MIN, f32::MAX);
                ordered(distance.to_bits().cast_signed()) >> DROPPED_BITS
            }
        }
    }

    /// The least value in a bucket.
    pub fn start(self, bucket: i32) -> f64 {
        match self {
            Self::Positions => bucket.into(),
            Self::Around(centre) => {
                centre + f64::from(f32::from_bits(ordered(bucket << DROPPED_BITS).cast_unsigned()))
            }
        }
    }
}

impl Counts {
    pub fn is_empty(&self) -> bool {
        self.predictions == 0 && self.errors == 0 && self.not_kept == 0
    }

    /// `table` has the model's inputs.
    pub(super) fn add_inputs(&mut self, model: &Model, table: &Table) {
        self.predictions += table.rows as u64;
        self.binned += table.rows as u64;
        if self.inputs.is_empty() {
            self.inputs = vec![0; model.distributions.iter().map(Distribution::bin_count).sum()];
        }
        let mut rest = &mut self.inputs[..];
        for (distribution, column) in model.distributions.iter().zip(&table.columns) {
            let Some(bins) = rest.split_off_mut(..distribution.bin_count()) else { return };
            distribution.count(&column.values, bins);
        }
    }

    pub(super) fn add_answers(&mut self, scale: Scale, answers: &[f64]) {
        for &answer in answers {
            *self.answers.entry(scale.bucket(answer)).or_default() += 1;
        }
        if let Scale::Around(_) = scale {
            self.add_to_sum(answers.iter().sum());
        }
    }

    /// JSON has no infinity.
    fn add_to_sum(&mut self, more: f64) {
        self.sum = Some((self.sum.unwrap_or(0.0) + more).clamp(f64::MIN, f64::MAX));
    }

    /// `other` must be of the same version.
    pub fn merge(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        self.predictions += other.predictions;
        self.errors += other.errors;
        self.not_kept += other.not_kept;
        self.by_number |= other.by_number;
        self.binned += other.binned;
        self.inputs.resize(self.inputs.len().max(other.inputs.len()), 0);
        self.inputs.iter_mut().zip(other.inputs).for_each(|(rows, more)| *rows += more);
        for (bucket, rows) in other.answers {
            *self.answers.entry(bucket).or_default() += rows;
        }
        other.sum.inspect(|&sum| self.add_to_sum(sum));
    }

    /// The rows in each bin, for each input that has bins.
    pub(super) fn by_input(&self, model: &Model) -> Vec<&[u64]> {
        let mut rest = &self.inputs[..];
        model.distributions.iter().map_while(|it| rest.split_off(..it.bin_count())).collect()
    }

    /// Empty without rows.
    pub fn drift(&self, model: &Model) -> Vec<Drift> {
        match self.binned {
            0 => Vec::new(),
            rows => measure_drift(model, &self.by_input(model), rows as usize),
        }
    }

    pub fn mean_prediction(&self) -> Option<f64> {
        let rows = self.answers.values().sum::<u64>();
        self.sum.filter(|_| rows > 0).map(|sum| sum / rows as f64)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_number_lies_in_its_narrow_bucket(fraction in -1.0..1.0, power in -20..20) {
            let (scale, value) = (Scale::Around(0.0), f64::from((fraction * 10_f64.powi(power)) as f32));
            let [start, end] = [0, 1].map(|next| scale.start(scale.bucket(value) + next));
            prop_assert!(start <= value && value < end && end - start <= value.abs() / 31.0);
        }
    }
}
