//! Importance: the mean squared change in a model's outputs when a column is shuffled. For a
//! well-fitted model that is the rise in its loss, and it needs no held-out rows.

use std::ops::Range;

use ndarray::Array2;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Member, Model, mixer::Mixer};
use crate::{
    compute::{Context, Rows},
    features::{Encoded, Frame, Groups},
    learn::{Block, Blocks},
    problem::Result,
};

/// Rows are chosen so that the work stays near this many nanoseconds, within these bounds.
const WORK: usize = 10_000_000;
const ROWS: (usize, usize) = (48, 1000);
/// Past this many nanoseconds, and past a tenth of the work of predicting the whole table, there
/// are fewer rows and then fewer shuffles, down to these.
const MOST_WORK: usize = 50_000_000;
const LEAST_ROWS: usize = 24;
const LEAST_SHUFFLES: usize = 24;
/// Shuffles done by one task, which needs its own copy of the block.
const SHUFFLES_PER_TASK: usize = 8;

impl Model {
    /// Each input's share, measured on some of the `sample` rows. All 0 if nothing matters.
    pub fn importance(
        &self,
        frame: &Frame<'_>,
        sample: &[u32],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut rows = sample.to_vec();
        rows.shuffle(&mut context.rng(0));
        let mut shares = vec![0.0; self.inputs.len()];
        for member in &self.members {
            let groups = member.features.groups();
            let count = groups.inputs.len().max(1);
            let predictions = (MOST_WORK / member.learner_work_per_row()).max(frame.rows() / 10);
            let wanted = (WORK / (count * member.work_per_row())).clamp(ROWS.0, ROWS.1);
            let own = &rows[..wanted.min(predictions / count).max(LEAST_ROWS).min(rows.len())];
            let shuffles = (predictions / own.len()).max(LEAST_SHUFFLES);
            let shuffle = member.shuffler(frame, own, &groups, context);
            let changes = changes_by_group(groups.inputs.len(), shuffles, shuffle)?;
            let total: f64 = changes.iter().sum();
            for (inputs, change) in groups.inputs.iter().zip(changes).filter(|_| total.is_normal())
            {
                let share = member.weight * change / total / inputs.len() as f64;
                inputs.iter().for_each(|&input| shares[input] += share);
            }
        }
        let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Ok(shares.into_iter().map(|share| share / total).collect())
    }
}

/// Some groups that are shuffled together, and how far that moves the outputs.
type Shuffle = (Range<usize>, f64);

/// The change for each of `count` groups, from about `shuffles` measurements.
///
/// With too few for one each, neighbours are shuffled together, and the sets that change the most
/// are halved again and again. The groups of a set that stays whole share its change evenly.
fn changes_by_group(
    count: usize,
    shuffles: usize,
    shuffle: impl Fn(Vec<Range<usize>>) -> Result<Vec<Shuffle>>,
) -> Result<Vec<f64>> {
    let size = if count <= shuffles { 1 } else { count.div_ceil(shuffles / 2) };
    let mut sets = shuffle((0..count).step_by(size).map(|at| at..count.min(at + size)).collect())?;
    let rounds = size.next_power_of_two().ilog2() as usize;
    for _ in 0..rounds {
        sets.sort_by(|a, b| b.1.total_cmp(&a.1));
        let largest = sets.extract_if(.., |(set, _)| set.len() > 1);
        let halves = largest.take(shuffles.div_ceil(4 * rounds)).flat_map(|(set, _)| {
            let middle = set.start.midpoint(set.end);
            [set.start..middle, middle..set.end]
        });
        let halves = shuffle(halves.collect())?;
        sets.extend(halves);
    }
    let mut changes = vec![0.0; count];
    sets.into_iter().for_each(|(set, change)| changes[set.clone()].fill(change / set.len() as f64));
    Ok(changes)
}

impl Member {
    /// Measures sets of groups: each of `rows` takes a set's features from the next row.
    fn shuffler(
        &self,
        frame: &Frame<'_>,
        rows: &[u32],
        groups: &Groups,
        context: &Context,
    ) -> impl Fn(Vec<Range<usize>>) -> Result<Vec<Shuffle>> {
        let encoded = Encoded::new(&self.features, frame);
        let [own, others] = [rows, &[&rows[1..], &rows[..1]].concat()]
            .map(|rows| encoded.block(&Rows::Picked(rows)));
        let outputs = |block: &Block| {
            let mut out = Array2::zeros((block.rows(), self.learner.outputs()));
            self.learner.predict(block, out.view_mut());
            self.response.undo_rows(out.view_mut());
            out
        };
        let before = outputs(&own);
        // In this unit, squares cannot overflow.
        let inverse = before.fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs())).recip();
        move |sets| {
            let measure = |mixer: &mut Mixer<'_>, set: Range<usize>| {
                context.check()?;
                set.clone().for_each(|group| mixer.take(group, 1));
                let change = (outputs(mixer.block()) - &before) * inverse;
                set.clone().for_each(|group| mixer.take(group, 0));
                Ok((set, change.fold(0.0, |sum, x| if x.is_finite() { sum + x * x } else { sum })))
            };
            let sets = sets.into_par_iter().with_min_len(SHUFFLES_PER_TASK);
            sets.map_init(|| Mixer::new([&own, &others], groups), measure).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_shuffles_single_out_the_groups_that_matter() {
        let truth: Vec<f64> = (0..2000).map(|at| f64::from(at % 700 == 13) + 1e-4).collect();
        let spent = std::cell::Cell::new(0);
        let shuffle = |sets: Vec<Range<usize>>| {
            spent.set(spent.get() + sets.len());
            Ok(sets.into_iter().map(|set| (set.clone(), truth[set].iter().sum())).collect())
        };
        let found = changes_by_group(2000, 100, shuffle).unwrap();
        assert!(found.iter().zip(&truth).all(|(found, truth)| (found - truth).abs() < 1e-12));
        assert!(spent.get() <= 120);
    }
}
