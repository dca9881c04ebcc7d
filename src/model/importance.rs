//! Importance: the mean squared change in a model's outputs when a column is shuffled. For a
//! well-fitted model that is the rise in its loss, and it needs no held-out rows.

use ndarray::{Array2, ArrayViewMut2};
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
/// Groups shuffled by one task, which may need its own copy of the block.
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
            let changes = member.changes(frame, own, &groups, context)?;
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

impl Member {
    /// For each group, how far the outputs of `rows` move when each takes it from the next row.
    fn changes(
        &self,
        frame: &Frame<'_>,
        rows: &[u32],
        groups: &Groups,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let encoded = Encoded::new(&self.features, frame);
        let [own, others] = [rows, &[&rows[1..], &rows[..1]].concat()].map(|rows| {
            let mut block = Block::default();
            encoded.fill(&Rows::Picked(rows), &mut block);
            block
        });
        let is_dense = self.features.shape().sparse == 0;
        let variations = is_dense.then(|| self.learner.variations(&own, &others)).flatten();
        let features = groups.features();
        let outputs = |write: &mut dyn FnMut(ArrayViewMut2<'_, f64>)| {
            let mut out = Array2::zeros((own.rows(), self.learner.outputs()));
            write(out.view_mut());
            self.response.undo_rows(out.view_mut());
            out
        };
        let before = outputs(&mut |out| match &variations {
            Some(vary) => vary(&[], out),
            None => self.learner.predict(&own, out),
        });
        // In this unit, squares cannot overflow.
        let inverse = before.fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs())).recip();
        let all = (0..features.len()).into_par_iter().with_min_len(GROUPS_PER_TASK);
        all.map_init(
            || None,
            |mixer, group| {
                context.check()?;
                let after = outputs(&mut |out| match &variations {
                    Some(vary) => vary(&features[group], out),
                    None => {
                        let mixer =
                            mixer.get_or_insert_with(|| Mixer::new([&own, &others], groups));
                        mixer.take(group, 1);
                        self.learner.predict(mixer.block(), out);
                        mixer.take(group, 0);
                    }
                });
                let change = (after - &before) * inverse;
                Ok(change.fold(0.0, |sum, x| if x.is_finite() { sum + x * x } else { sum }))
            },
        )
        .collect()
    }
}
