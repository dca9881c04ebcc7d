//! Boosting's search for splits: every feature at every node, with the larger child's histograms
//! got by subtraction.

use std::slice;

use bytemuck::zeroed_vec;
use pulp::Simd;
use rayon::prelude::*;

use super::{
    Boosting,
    groups::FeatureGroup,
    levels::{LevelSmoothing, RARE_ROWS, SMOOTHING, best_levels},
    monotone::Range,
    random::best_at_random,
    scores::RunningScores,
};
use crate::learn::{
    kernels::dispatch,
    trees::{
        grow::{Found, NodeRows, Split, SplitSearch},
        histogram::{GradientPair, Histogram, gradient, hessian, sum},
        prepare::TrainingBins,
        scan::{Bounds, Parent, SumSource, least_hessian, scan},
        tree::{Rule, Tree},
    },
};

/// Leaves keep their histograms up to this many bytes in all; the rest fill both children's.
pub const KEPT_BYTES: usize = 256 << 20;

/// Additions to histograms below which handing work to another thread takes longer than doing it.
const WORK_PER_TASK: usize = 1 << 14;

/// A leaf's hessian must reach this, or rows that are already certain would take wild steps.
const LEAST_HESSIAN: f64 = 1e-3;

/// No Newton step is longer. Regression residuals are smaller, so it binds only in logarithms.
const LONGEST_STEP: f64 = 10.0;

pub struct EveryFeature<'a> {
    pub data: &'a TrainingBins,
    pub groups: &'a [FeatureGroup],
    pub params: &'a Boosting,
    scores: &'a RunningScores<'a>,
    /// One for each training row, and what gradients and hessians were multiplied by to make them.
    pub cells: &'a [GradientPair],
    multipliers: [f64; 2],
    /// Whether this tree may use each feature.
    pub allowed: &'a [bool],
    /// Set when thresholds are drawn at random.
    pub seed: Option<u64>,
    /// The leaves that hold histograms.
    kept: usize,
    /// The splits made on a feature with no gaps among their rows.
    pub gapless: Vec<usize>,
    /// The splits whose sides must keep an order, with its sign, and each node's hessian if it is a
    /// leaf.
    pub ordered: Vec<(usize, f64)>,
    pub leaf_hessians: Vec<f64>,
}

#[derive(Default)]
pub struct NodeState {
    total: GradientPair,
    /// The sums on the left of the node's best split, and whether its feature has no gaps here.
    left: GradientPair,
    gapless: bool,
    /// The sign of the order that the best split must keep, or 0.
    sign: f64,
    range: Range,
    /// One for each group.
    histograms: Option<Vec<Histogram>>,
}

/// The best split within one group.
#[derive(Clone, Copy)]
struct GroupSplit {
    merit: f32,
    group: usize,
    lane: usize,
    rule: Rule,
}

fn better(first: Option<GroupSplit>, second: Option<GroupSplit>) -> Option<GroupSplit> {
    let merit = |candidate: &Option<GroupSplit>| {
        candidate.as_ref().map_or(-1.0, |candidate| candidate.merit)
    };
    if merit(&second) > merit(&first) { second } else { first }
}

impl<'a> EveryFeature<'a> {
    pub fn new(
        params: &'a Boosting,
        data: &'a TrainingBins,
        groups: &'a [FeatureGroup],
        scores: &'a RunningScores<'a>,
        (cells, multipliers): (&'a [GradientPair], [f64; 2]),
        allowed: &'a [bool],
    ) -> Self {
        Self {
            data,
            groups,
            params,
            scores,
            cells,
            multipliers,
            allowed,
            seed: None,
            kept: 0,
            gapless: Vec::new(),
            ordered: Vec::new(),
            leaf_hessians: Vec::new(),
        }
    }

    /// λ in the units of cells, kept small enough that its square fits `f32`.
    pub fn lambda(&self) -> f64 {
        (self.params.lambda(self.data.loss) * self.multipliers[1]).min(1e18)
    }

    /// The least groups in one task, for a node of so many rows. Little work stays on one thread.
    pub fn task_size(&self, rows: usize) -> usize {
        let work = |group: &FeatureGroup| rows * group.features.len() + 32 * group.slots;
        if self.groups.iter().map(work).sum::<usize>() > 2 * WORK_PER_TASK { 1 } else { usize::MAX }
    }

    pub fn fill(&self, group: usize, histogram: &mut Histogram, rows: &[u32]) {
        let (threads, groups) = (rayon::current_num_threads(), self.groups.len());
        let tasks = if groups.is_multiple_of(threads) { 1 } else { (2 * threads).div_ceil(groups) };
        self.groups[group].fill(histogram, rows, self.cells, tasks);
    }

    /// The hessian that each side of a split must reach, in a node of so many rows.
    pub fn least_side(&self, rows: usize, total: GradientPair) -> f32 {
        let min_rows = self.params.limits(self.cells.len()).min_rows_per_leaf;
        let by_rows = least_hessian(min_rows, rows, hessian(total));
        by_rows.max((LEAST_HESSIAN * self.multipliers[1]) as f32).max(1.0)
    }

    /// Gives a leaf its Newton step, and returns its penalised hessian.
    pub fn set_value(
        &self,
        tree: &mut Tree,
        leaf: usize,
        total: GradientPair,
        rows: &[u32],
    ) -> f64 {
        let gradient = f64::from(gradient(total)) / self.multipliers[0];
        let hessian = f64::from(hessian(total)) / self.multipliers[1];
        let (loss, rate) = (self.data.loss, self.params.learning_rate());
        let penalised = hessian + self.params.lambda(loss);
        let step = match loss.level() {
            Some(level) => self.scores.residual_quantile(rows, level) * hessian / penalised,
            None => (-gradient / penalised.max(LEAST_HESSIAN)).clamp(-LONGEST_STEP, LONGEST_STEP),
        };
        // Under a log link the least loss is at ln(1 + step), which a long step up would overshoot.
        let most = if loss.has_log_link() && step > 0.0 { step.ln_1p() } else { f64::INFINITY };
        tree.set_value(leaf, (rate * step).min(most) as f32);
        penalised
    }

    fn sign(&self, feature: usize) -> f64 {
        self.data.signs.get(feature).copied().unwrap_or(0.0)
    }

    /// `None` where nothing holds a node's splits on this group.
    fn bounds(&self, group: &FeatureGroup, range: Range) -> Option<Bounds> {
        self.data.signs.first()?;
        let sign = |lane: usize| group.features.get(lane).map_or(0.0, |&at| self.sign(at) as f32);
        let bounds = Bounds { signs: std::array::from_fn(sign), range: range.0 };
        (range != Range::default() || bounds.signs.iter().any(|&sign| sign != 0.0))
            .then_some(bounds)
    }

    /// One group's best split of a node.
    fn candidate(
        &self,
        index: usize,
        histogram: &Histogram,
        (total, range): (GradientPair, Range),
        part: NodeRows<'_>,
    ) -> Option<GroupSplit> {
        if !part.may_split {
            return None;
        }
        let (group, axes, count) = (&self.groups[index], &self.data.axes, part.rows.len());
        let lanes = |unordered: bool| {
            let suits = move |&(_, &feature): &(usize, &usize)| {
                self.allowed[feature] && axes[feature].is_unordered() == unordered
            };
            group.features.iter().enumerate().filter(suits).map(|(lane, _)| lane)
        };
        let least = |rows| least_hessian(rows, count, hessian(total));
        let min_rows = self.params.limits(self.cells.len()).min_rows_per_leaf;
        let mean = f64::from(gradient(total)) / (f64::from(hessian(total)) + 2.0 * self.lambda());
        let bounds = self.bounds(group, range);
        let parent = Parent {
            hessian: hessian(total),
            means: &[mean as f32],
            least: self.least_side(count, total),
            lambda: self.lambda() as f32,
            gaps: group.has_gaps,
            bounds: bounds.as_ref(),
        };
        let mut best = lanes(false).next_back().and_then(|widest| {
            let slots = axes[group.features[widest]].slots();
            let (choice, rule) = if let Some(seed) = self.seed {
                // A node's sums tell it from the others, in whichever order threads reach them.
                let seed = (seed ^ total).wrapping_add(index as u64);
                best_at_random((histogram, slots), (lanes(false), widest + 1), parent, seed)?
            } else {
                let source = SumSource::Histograms(slice::from_ref(histogram), slots);
                let choice = scan(source, widest + 1, parent).best(lanes(false))?;
                let next = histogram.next_filled(choice.lane, choice.last, slots);
                (choice, Rule::between(choice.last, next, choice.gap_right))
            };
            Some(GroupSplit { merit: choice.merit, group: index, lane: choice.lane, rule })
        });
        let smoothing = (SMOOTHING * self.multipliers[1]).min(1e18) as f32;
        let shrinkage = LevelSmoothing { rare: least(min_rows.min(RARE_ROWS)).max(1.0), smoothing };
        let mut order = Vec::new();
        for lane in lanes(true) {
            let feature = (histogram, lane, axes[group.features[lane]].slots());
            let to_beat = best.map_or(0.0, |candidate| candidate.merit);
            let found = best_levels(feature, parent, shrinkage, to_beat, &mut order);
            let Some((mut merit, rule)) = found else { continue };
            if range != Range::default() {
                let left = left_sum(feature, &rule);
                merit *= range.share_of_gain([left, total.wrapping_sub(left)], self.lambda());
            }
            if merit > to_beat {
                best = Some(GroupSplit { merit, group: index, lane, rule });
            }
        }
        best
    }

    /// Accepts a node's best candidate if it lowers the loss.
    fn settle(
        &mut self,
        candidate: Option<GroupSplit>,
        (total, range): (GradientPair, Range),
        histograms: Vec<Histogram>,
    ) -> Found<Self> {
        let (g, h, lambda) = (f64::from(gradient(total)), f64::from(hessian(total)), self.lambda());
        // Two leaves bear the penalty twice.
        let second_penalty = g * g * lambda / ((h + lambda) * (h + 2.0 * lambda));
        let gain = candidate.map_or(0.0, |candidate| {
            f64::from(candidate.merit) * (h + 2.0 * lambda) - second_penalty
        });
        let mut state = NodeState { total, range, ..NodeState::default() };
        let Some(GroupSplit { group, lane, rule, .. }) =
            candidate.filter(|_| gain > 1e-10 * g * g / h)
        else {
            return (None, state);
        };
        let (feature, histogram) = (self.groups[group].features[lane], &histograms[group]);
        state.left = left_sum((histogram, lane, self.data.axes[feature].slots()), &rule);
        // Gaps have no place in the order, so parting them from the rest is free.
        let parts_gaps = matches!(rule, Rule::Above { last: 0, .. });
        state.sign = if parts_gaps { 0.0 } else { self.sign(feature) };
        state.gapless = histogram.get(0, lane) == 0;
        if (self.kept + 1) * size_of_val(&histograms[..]) <= KEPT_BYTES {
            (state.histograms, self.kept) = (Some(histograms), self.kept + 1);
        }
        (Some(Split { feature, rule, gain }), state)
    }
}

pub fn left_sum((histogram, lane, slots): (&Histogram, usize, usize), rule: &Rule) -> GradientPair {
    let bins = (0..slots).map(|bin| bin as u8).filter(|&bin| !rule.goes_right(bin));
    sum(bins.map(|bin| histogram.get(bin, lane)))
}

#[inline(always)]
pub fn subtract(_: impl Simd, whole: &mut Histogram, part: &Histogram, slots: usize) {
    whole.merge(part, slots, GradientPair::wrapping_sub);
}

impl SplitSearch for EveryFeature<'_> {
    type NodeState = NodeState;

    const PARALLEL: bool = true;

    fn root(&mut self, part: NodeRows<'_>) -> Found<Self> {
        let mut histograms: Vec<Histogram> = zeroed_vec(self.groups.len());
        let look = |(group, histogram): (usize, &mut Histogram)| {
            self.fill(group, histogram, part.rows);
            let total = sum(histogram.0[..self.groups[group].slots].iter().map(|line| line.0[0]));
            (total, self.candidate(group, histogram, (total, Range::default()), part))
        };
        let all =
            histograms.par_iter_mut().enumerate().with_min_len(self.task_size(part.rows.len()));
        let found =
            all.map(look).reduce_with(|(_, first), (total, second)| (total, better(first, second)));
        let without_features =
            || (sum(part.rows.iter().map(|&row| self.cells[row as usize])), None);
        let (total, candidate) = found.unwrap_or_else(without_features);
        self.settle(candidate, (total, Range::default()), histograms)
    }

    fn children(
        &mut self,
        at: usize,
        state: NodeState,
        parts: [NodeRows<'_>; 2],
    ) -> [Found<Self>; 2] {
        self.kept -= usize::from(state.histograms.is_some());
        self.gapless.extend(state.gapless.then_some(at));
        let totals = [state.left, state.total.wrapping_sub(state.left)];
        self.ordered.extend((state.sign != 0.0).then_some((at, state.sign)));
        let ranges = state.range.divide(state.sign, totals, self.lambda());
        if !parts[0].may_split && !parts[1].may_split {
            return totals.map(|total| (None, NodeState { total, ..NodeState::default() }));
        }
        let small = usize::from(parts[1].rows.len() < parts[0].rows.len());
        let (large, is_kept) = (1 - small, state.histograms.is_some());
        let mut smaller: Vec<Histogram> = zeroed_vec(self.groups.len());
        let mut larger = state.histograms.unwrap_or_else(|| zeroed_vec(self.groups.len()));
        let look = |(group, (smaller, larger)): (usize, (&mut Histogram, &mut Histogram))| {
            self.fill(group, smaller, parts[small].rows);
            if is_kept {
                dispatch!(subtract(larger, smaller, self.groups[group].slots));
            } else {
                self.fill(group, larger, parts[large].rows);
            }
            [(larger, large), (smaller, small)].map(|(histogram, side)| {
                self.candidate(group, histogram, (totals[side], ranges[side]), parts[side])
            })
        };
        let all = smaller.par_iter_mut().zip(&mut larger).enumerate();
        let candidates = (all.with_min_len(self.task_size(parts[small].rows.len())).map(look))
            .reduce(|| [None; 2], |a, b| [better(a[0], b[0]), better(a[1], b[1])]);
        let mut found = [
            self.settle(candidates[1], (totals[small], ranges[small]), smaller),
            self.settle(candidates[0], (totals[large], ranges[large]), larger),
        ];
        found.swap(0, small);
        found
    }

    fn close(&mut self, tree: &mut Tree, leaf: usize, state: NodeState, rows: &[u32]) {
        self.kept -= usize::from(state.histograms.is_some());
        let penalised = self.set_value(tree, leaf, state.total, rows);
        if !self.ordered.is_empty() {
            self.leaf_hessians.resize(tree.nodes.len(), 0.0);
            self.leaf_hessians[leaf] = penalised;
        }
    }

    fn bins(&self, feature: usize) -> (&[u8], usize) {
        (self.data.train.columns().column(feature), 1)
    }
}
