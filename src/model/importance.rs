//! Importance: the mean squared change in a model's outputs when a column is shuffled. For a
//! well-fitted model that is the rise in its loss, and it needs no held-out rows.

use ndarray::Array2;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Model, mixer::Mixer};
use crate::{
    compute::{Context, Rows},
    features::{Encoded, Frame},
    learn::{Block, Blocks},
    problem::Result,
};

/// Rows are chosen so that the work stays near this many nanoseconds, within these bounds.
const WORK: usize = 10_000_000;
const ROWS: (usize, usize) = (48, 1000);
/// Groups shuffled by one task, which has its own copy of the block.
const GROUPS_PER_TASK: usize = 8;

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
            let affordable = WORK / (groups.inputs.len() * member.work_per_row()).max(1);
            let own = &rows[..affordable.clamp(ROWS.0, ROWS.1).min(rows.len())];
            let others = [&own[1..], &own[..1]].concat();
            let encoded = Encoded::new(&member.features, frame);
            let [own, others] = [own, &others].map(|rows| {
                let mut block = Block::default();
                encoded.fill(&Rows::Picked(rows), &mut block);
                block
            });
            let variations = member.learner.variations(&own, &others);
            let outputs = |mixer: &Mixer<'_>| {
                let mut out = Array2::zeros((own.rows(), member.learner.outputs()));
                match &variations {
                    Some(vary) => vary(&mixer.taken(), out.view_mut()),
                    None => member.learner.predict(mixer.block(), out.view_mut()),
                }
                member.response.undo_rows(out.view_mut());
                out
            };
            let before = outputs(&Mixer::new([&own, &others], &groups));
            // In these units, squares cannot overflow.
            let unit = before.fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
            let changes: Vec<Result<f64>> = (0..groups.inputs.len())
                .into_par_iter()
                .with_min_len(GROUPS_PER_TASK)
                .map_init(
                    || Mixer::new([&own, &others], &groups),
                    |mixer, group| {
                        context.check()?;
                        mixer.take(group, 1);
                        let change = (outputs(mixer) - &before) / unit;
                        mixer.take(group, 0);
                        Ok(change.iter().filter(|x| x.is_finite()).map(|x| x * x).sum())
                    },
                )
                .collect();
            let changes = changes.into_iter().collect::<Result<Vec<f64>>>()?;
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
