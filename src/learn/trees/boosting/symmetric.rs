//! Symmetric trees, in which all nodes of a level ask the same question (Prokhorenkova and others,
//! 2018). A question is judged on all rows, so it follows chance less than one for a single node.

use std::ops::Range;

use bytemuck::zeroed_vec;
use pulp::Simd;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::search::{EveryFeature, left_sum, subtract};
use crate::{
    compute::{Context, Rng},
    learn::{
        kernels::dispatch,
        trees::{
            histogram::{GROUP, GradientPair, Histogram, gradient, hessian, sum},
            partition::partition,
            tree::{Rule, Tree},
        },
    },
    problem::Result,
};

/// The gradients' spread is measured on this many rows.
const ROWS_FOR_NOISE: usize = 1024;

struct Leaf {
    node: usize,
    rows: Range<usize>,
    total: GradientPair,
    /// One for each group of features. The last level has none.
    histograms: Vec<Histogram>,
}

/// Grows a tree of `depth` levels on `rows`. A leaf that a level's question would not part stays whole.
pub fn grow(
    search: &mut EveryFeature<'_>,
    rows: &mut [u32],
    depth: usize,
    (rng, context): (&mut Rng, &Context),
) -> Result<Tree> {
    let (mut tree, mut spare) = (Tree::new(rows.len() as u32), vec![0; rows.len()]);
    let total = sum(rows.iter().map(|&row| search.cells[row as usize]));
    let histograms = histograms_of(search, rows);
    let mut leaves = vec![Leaf { node: 0, rows: 0..rows.len(), total, histograms }];
    let noise =
        if search.params.random_splits() { gain_by_chance(search, rows).sqrt() } else { 0.0 };
    for level in 1..=depth {
        context.check()?;
        let Some((group, lane, rule)) = best_question(search, &leaves, noise, rng) else { break };
        let feature = search.groups[group].features[lane];
        for leaf in std::mem::take(&mut leaves) {
            let histogram = &leaf.histograms[group];
            let left = left_sum((histogram, lane, search.data.axes[feature].slots()), &rule);
            let totals = [left, leaf.total.wrapping_sub(left)];
            let least = search.least_side(leaf.rows.len(), leaf.total);
            if totals.iter().any(|&side| (hessian(side) as f32) < least) {
                leaves.push(leaf);
                continue;
            }
            search.gapless.extend((histogram.get(0, lane) == 0).then_some(leaf.node));
            let bins = (search.data.train.columns().column(feature), 1);
            let (own, spare) = (&mut rows[leaf.rows.clone()], &mut spare[..leaf.rows.len()]);
            let middle = leaf.rows.start + partition(own, spare, bins, &rule, true);
            let runs = [leaf.rows.start..middle, middle..leaf.rows.end];
            let counts = runs.each_ref().map(|run| run.len() as u32);
            let first = tree.split(leaf.node, feature as u16, &rule, counts);
            let mut sides = [Vec::new(), Vec::new()];
            if level < depth {
                let small = usize::from(counts[1] < counts[0]);
                sides = [histograms_of(search, &rows[runs[small].clone()]), leaf.histograms];
                let [smaller, larger] = &mut sides;
                for ((whole, part), group) in larger.iter_mut().zip(&*smaller).zip(search.groups) {
                    dispatch!(subtract(whole, part, group.slots));
                }
                sides.swap(0, small);
            }
            for (side, (rows, histograms)) in runs.into_iter().zip(sides).enumerate() {
                leaves.push(Leaf { node: first + side, rows, total: totals[side], histograms });
            }
        }
    }
    for Leaf { node, rows: run, total, .. } in leaves {
        search.set_value(&mut tree, node, total, &rows[run]);
    }
    Ok(tree)
}

fn histograms_of(search: &EveryFeature<'_>, rows: &[u32]) -> Vec<Histogram> {
    let mut histograms: Vec<Histogram> = zeroed_vec(search.groups.len());
    let all = histograms.par_iter_mut().enumerate().with_min_len(search.task_size(rows.len()));
    all.for_each(|(group, histogram)| search.fill(group, histogram, rows));
    histograms
}

/// Σg² / Σh: what a split that has nothing to do with the target gains on average.
fn gain_by_chance(search: &EveryFeature<'_>, rows: &[u32]) -> f64 {
    let sample = rows.iter().step_by(rows.len().div_ceil(ROWS_FOR_NOISE));
    let (squares, hessians) = sample.fold((0.0, 0.0), |(squares, hessians), &row| {
        let cell = search.cells[row as usize];
        (squares + f64::from(gradient(cell)).powi(2), hessians + f64::from(hessian(cell)))
    });
    squares / hessians
}

/// The group, lane and rule with the greatest gain over all leaves. Each feature's root of the tree's
/// gain is first moved at random by about `noise`, so that close rivals take turns.
fn best_question(
    search: &EveryFeature<'_>,
    leaves: &[Leaf],
    noise: f64,
    rng: &mut Rng,
) -> Option<(usize, usize, Rule)> {
    let (axes, lambda) = (&search.data.axes, search.lambda());
    let of_group = |group: usize| {
        let (features, slots) = (&search.groups[group].features, search.groups[group].slots);
        let is_ordered =
            |lane: usize| features.get(lane).is_none_or(|&at| !axes[at].is_unordered());
        let carried = std::array::from_fn(|lane| if is_ordered(lane) { u64::MAX } else { 0 });
        let mut gains = vec![[0.0; GROUP]; slots];
        for leaf in leaves {
            let least = search.least_side(leaf.rows.len(), leaf.total);
            let node = (&leaf.histograms[group], leaf.total);
            dispatch!(add_gains(node, [least, lambda as f32], &carried, &mut gains));
        }
        dispatch!(best_bins(&gains))
    };
    let groups = (0..search.groups.len()).into_par_iter();
    let found: Vec<_> =
        groups.with_min_len(search.task_size(16 * leaves.len())).map(of_group).collect();
    let own = |leaf: &Leaf| {
        f64::from(gradient(leaf.total)).powi(2) / (f64::from(hessian(leaf.total)) + lambda)
    };
    let (so_far, mut best) = (leaves.iter().map(own).sum::<f64>(), None);
    for (group, (gains, bins)) in found.iter().enumerate() {
        for (lane, &feature) in search.groups[group].features.iter().enumerate() {
            let luck: f64 = rng.sample(StandardNormal);
            let merit = (so_far + f64::from(gains[lane])).sqrt() + noise * luck;
            let is_best = best.is_none_or(|(most, _)| merit > most);
            if is_best && gains[lane] > 0.0 && search.allowed[feature] {
                best = Some((merit, (group, lane, feature, bins[lane] as u8)));
            }
        }
    }
    let (group, lane, feature, bin) = best?.1;
    let rule = match axes[feature].is_unordered() {
        true => Rule::among(axes[feature].slots(), |level| level == bin),
        false => Rule::Above { last: bin, gap_right: false },
    };
    Some((group, lane, rule))
}

/// Adds what one leaf gains from each question: whether a number is up to a bin, or a category is
/// one level. `carried` has all bits set in the lanes of numbers. The formula is that of `scan`.
#[inline(always)]
fn add_gains(
    _: impl Simd,
    (histogram, total): (&Histogram, GradientPair),
    [least, lambda]: [f32; 2],
    carried: &[u64; GROUP],
    gains: &mut [[f32; GROUP]],
) {
    let whole = hessian(total) as f32 + 2.0 * lambda;
    let (mean, mut left) = (gradient(total) as f32 / whole, [0_u64; GROUP]);
    for (line, gains) in histogram.0.iter().zip(gains) {
        for lane in 0..GROUP {
            left[lane] = (left[lane] & carried[lane]).wrapping_add(line.0[lane]);
            let own = hessian(left[lane]);
            let (a, b) = (own as f32, hessian(total).wrapping_sub(own) as f32);
            let excess = gradient(left[lane]) as f32 - (a + lambda) * mean;
            let gain = excess * excess / ((a + lambda) * (b + lambda)) * whole;
            gains[lane] += if a >= least && b >= least { gain } else { 0.0 };
        }
    }
}

/// Each lane's greatest gain, and the first bin that has it.
#[inline(always)]
fn best_bins(_: impl Simd, gains: &[[f32; GROUP]]) -> ([f32; GROUP], [u32; GROUP]) {
    let (mut most, mut bins) = ([0.0; GROUP], [0; GROUP]);
    for (bin, gains) in (0..).zip(gains) {
        for lane in 0..GROUP {
            let is_better = gains[lane] > most[lane];
            bins[lane] = if is_better { bin } else { bins[lane] };
            most[lane] = if is_better { gains[lane] } else { most[lane] };
        }
    }
    (most, bins)
}
