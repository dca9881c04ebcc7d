//! Contributions by input that add up to a prediction, or to a class's log-odds.
//!
//! Each member explains its own scores: exactly if its algorithm can, else by sampled Shapley
//! values. Where the explained quantity is not simply such a score (a log target, a blend, several
//! classes), each score's contributions are multiplied by the quantity's mean slope along that
//! score, on the straight way from the base to the row. They then add up all the same.

use ndarray::{Array2, Array3, ArrayView2, ArrayViewMut3, Axis, s};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Member, Model, mixer::Mixer};
use crate::{
    compute::{Context, Rows},
    features::{Frame, Groups},
    learn::{Block, Link},
    problem::Result,
};

/// Orders of the columns that a sampled explanation tries, each also in reverse.
const ORDERS: u64 = 8;
/// Stretches of the way from the base to the row.
const STRETCHES: usize = 4;
/// The most numbers held at once for a batch of rows.
const MOST_NUMBERS: usize = 1 << 21;

/// Rows × scores × (inputs + 1), the base last, and how the scores become outputs.
type ScoreParts = (Array3<f64>, Link);

impl Model {
    /// How many numbers [`Self::explain`] has for a row.
    pub(super) fn explanation_width(&self) -> usize {
        self.inputs.len() + 1 + usize::from(self.goal.classes().is_some())
    }

    /// For each row, a contribution for each input and then the base. A classifier adds the class
    /// whose log-odds they explain: the positive one of two, or else the `predicted` one.
    pub(super) fn explain(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        predicted: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        let (places, width) = (self.inputs.len() + 1, self.explanation_width());
        let per_row = places * self.goal.baseline().len() * self.members.len();
        let batch = (MOST_NUMBERS / per_row).max(1);
        let mut out = Array2::zeros((rows.len(), width));
        for (start, mut out) in (0..).step_by(batch).zip(out.axis_chunks_iter_mut(Axis(0), batch)) {
            let rows = rows.slice(start..start + out.nrows());
            let parts =
                self.members.iter().map(|member| member.parts(frame, &rows, places, context));
            let parts: Vec<ScoreParts> = parts.collect::<Result<_>>()?;
            let cells = out.as_slice_mut().expect("the layout is standard");
            let each_row = cells.par_chunks_mut(width).with_min_len(256).enumerate();
            each_row.try_for_each(|(row, out)| {
                let predicted = predicted[start + row] as usize;
                let class = self.goal.classes().map(|all| all.positive.unwrap_or(predicted));
                self.combine(&parts, row, class, &mut out[..places]);
                out[places..].fill(class.unwrap_or_default() as f64);
                context.check()
            })?;
        }
        // The rate is explained, so the base too is that of the row's own exposure.
        self.goal.apply_exposure(frame, rows, &mut out);
        Ok(out)
    }

    /// Turns the members' contributions to their scores into those to the explained quantity.
    fn combine(&self, parts: &[ScoreParts], row: usize, class: Option<usize>, out: &mut [f64]) {
        let base = out.len() - 1;
        let scores: Vec<_> = parts
            .iter()
            .flat_map(|(parts, _)| parts.slice(s![row, .., ..]).into_outer_iter())
            .collect();
        let mut buffers = [(); 2].map(|()| vec![0.0; self.goal.baseline().len()]);
        let mut quantity = |mut point: &[f64]| {
            let [total, outputs] = &mut buffers;
            total.fill(0.0);
            for (member, (parts, link)) in self.members.iter().zip(parts) {
                let own;
                (own, point) = point.split_at(parts.dim().1);
                let count = outputs.len();
                outputs[count - own.len()..].copy_from_slice(own);
                link.apply(outputs, count);
                member.response.undo(outputs);
                total.iter_mut().zip(&*outputs).for_each(|(sum, x)| *sum += member.weight * x);
            }
            self.goal.classes().iter().for_each(|classes| classes.calibrate(total));
            class.map_or(self.goal.floor(total[0]), |class| log_odds(total, class))
        };
        let mut point: Vec<f64> = scores.iter().map(|score| score[base]).collect();
        let ways: Vec<f64> = scores.iter().map(|score| score.slice(s![..base]).sum()).collect();
        let mut rises = vec![0.0; scores.len()];
        out[base] = quantity(&point);
        let mut reached = out[base];
        let stretches = if scores.len() == 1 { 1 } else { STRETCHES };
        for score in (0..stretches).flat_map(|_| 0..scores.len()) {
            point[score] += ways[score] / stretches as f64;
            let next = quantity(&point);
            rises[score] += next - reached;
            reached = next;
        }
        for (score, contributions) in scores.iter().enumerate() {
            // Where contributions cancel, the rise is all rounding; the local slope serves instead.
            let nudge = 1e-7 * contributions.fold(0.0, |size, part| size + part.abs());
            let slope = if ways[score].abs() > nudge {
                rises[score] / ways[score]
            } else {
                point[score] += nudge;
                let rise = quantity(&point) - reached;
                point[score] -= nudge;
                if nudge > 0.0 { rise / nudge } else { 0.0 }
            };
            out[..base].iter_mut().zip(contributions).for_each(|(sum, part)| *sum += slope * part);
        }
    }
}

/// Summing the other classes keeps the digits that 1 − p would lose.
pub(super) fn log_odds(probabilities: &[f64], class: usize) -> f64 {
    let rest: f64 = probabilities[..class].iter().chain(&probabilities[class + 1..]).sum();
    ln(probabilities[class]) - ln(rest)
}

fn ln(probability: f64) -> f64 {
    probability.max(f64::MIN_POSITIVE).ln()
}

impl Member {
    fn parts(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        places: usize,
        context: &Context,
    ) -> Result<ScoreParts> {
        let groups = self.features.groups();
        let outputs = self.learner.outputs();
        let scores = if outputs == 2 { 1 } else { outputs };
        let flat = self.map((frame, rows), scores * places, context, &|block, mut out| {
            let mut by_group = Array3::zeros((block.rows(), scores, groups.inputs.len() + 1));
            if !self.learner.explain(block, &groups.of_feature, by_group.view_mut(), context) {
                self.sample_shapley(block, &groups, by_group.view_mut(), context);
            }
            // A product or a formula belongs in equal parts to its inputs.
            let out = out.as_slice_mut().expect("the layout is standard").chunks_exact_mut(places);
            for (out, parts) in out.zip(by_group.rows()) {
                out[places - 1] = parts[groups.inputs.len()];
                for (inputs, part) in groups.inputs.iter().zip(parts) {
                    inputs.iter().for_each(|&input| out[input] += part / inputs.len() as f64);
                }
            }
        })?;
        context.check()?;
        let parts =
            flat.into_shape_with_order((rows.len(), scores, places)).expect("the sizes agree");
        Ok((parts, self.learner.link()))
    }

    /// Walks from the typical row to each row, one group at a time, and credits each step's change
    /// in score. The orders are fixed, so a row's explanation does not depend on its batch.
    fn sample_shapley(
        &self,
        block: &Block,
        groups: &Groups,
        mut out: ArrayViewMut3<'_, f64>,
        context: &Context,
    ) {
        let mut typical = Block::new(block.rows(), block.width());
        for (feature, &value) in self.features.typical.iter().enumerate() {
            typical.column_mut(feature).fill(value);
        }
        let scores = |block: &Block| {
            let mut outputs = Array2::zeros((block.rows(), self.learner.outputs()));
            self.learner.predict(block, outputs.view_mut());
            scores_of(outputs.view())
        };
        let mut mixer = Mixer::new([&typical, block], groups);
        let mut reached = scores(mixer.block());
        out.slice_mut(s![.., .., -1]).assign(&reached);
        let mut order: Vec<usize> = (0..groups.inputs.len()).collect();
        for stream in 0..ORDERS {
            order.shuffle(&mut context.with_seed(0).rng(stream));
            // Removing the groups in the same order is adding them in the reverse one.
            for (source, sign) in [(1, 1.0), (0, -1.0)] {
                for &group in order.iter().take_while(|_| context.check().is_ok()) {
                    mixer.take(group, source);
                    let next = scores(mixer.block());
                    out.slice_mut(s![.., .., group])
                        .scaled_add(sign / (2 * ORDERS) as f64, &(&next - &reached));
                    reached = next;
                }
            }
        }
    }
}

/// The inverse of [`Link::Logit`].
fn scores_of(outputs: ArrayView2<'_, f64>) -> Array2<f64> {
    match outputs.ncols() {
        1 => outputs.to_owned(),
        2 => outputs.map_axis(Axis(1), |p| ln(p[1]) - ln(p[0])).insert_axis(Axis(1)),
        _ => outputs.mapv(ln),
    }
}
