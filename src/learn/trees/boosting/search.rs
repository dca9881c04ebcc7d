//! Boosting's search for splits: every feature at every node, with the larger child's histograms
//! got by subtraction.

use std::slice;

use pulp::Simd;
use rayon::prelude::*;

use super::{
    Settings,
    groups::{Band, Group},
    levels::{Caution, RARE_ROWS, SMOOTHING, best_levels},
};
use crate::learn::{
    kernels::dispatch,
    trees::{
        grow::{Found, Part, Search, Split},
        histogram::{Cell, Histogram, gradient, hessian, sum},
        prepare::Data,
        scan::{Parent, Source, least_hessian, scan},
        tree::{Rule, Tree},
    },
};

/// Leaves keep their histograms up to this many bytes in all; the rest fill both children's.
pub const KEPT_BYTES: usize = 256 << 20;

/// Additions to histograms below which handing work to another thread takes longer than doing it.
const WORK_PER_TASK: usize = 1 << 14;

/// A leaf's hessian must reach this, or rows that are already certain would take wild steps.
const LEAST_HESSIAN: f64 = 1e-3;

/// No Newton step is longer. Regression residuals are smaller, so it binds only in log-odds.
const LONGEST_STEP: f64 = 10.0;

/// A node's, by band and group.
type Histograms = Vec<Vec<Histogram>>;

/// Histograms that are used again from tree to tree.
#[derive(Default)]
pub struct Pool {
    spare: Vec<Histograms>,
    lent: usize,
}

pub struct EveryFeature<'a> {
    pub data: &'a Data,
    pub bands: &'a [Band],
    pub settings: &'a Settings,
    /// One for each training row, and what gradients and hessians were multiplied by to make them.
    pub cells: &'a [Cell],
    pub multipliers: [f64; 2],
    /// By feature: whether this tree may use it.
    pub allowed: &'a [bool],
    pub pool: &'a mut Pool,
    /// The splits made on a feature with no gaps among their rows.
    pub gapless: Vec<usize>,
}

#[derive(Default)]
pub struct Memo {
    total: Cell,
    /// Of the node's best split.
    left: Cell,
    gapless: bool,
    histograms: Option<Histograms>,
}

/// The best split within one group.
#[derive(Clone, Copy)]
struct Offer {
    merit: f32,
    band: usize,
    group: usize,
    lane: usize,
    rule: Rule,
}

fn better(first: Option<Offer>, second: Option<Offer>) -> Option<Offer> {
    let merit = |offer: &Option<Offer>| offer.as_ref().map_or(-1.0, |offer| offer.merit);
    if merit(&second) > merit(&first) { second } else { first }
}

impl EveryFeature<'_> {
    fn borrow(&mut self) -> Histograms {
        self.pool.lent += 1;
        self.pool
            .spare
            .pop()
            .unwrap_or_else(|| self.bands.iter().map(Band::new_histograms).collect())
    }

    fn give_back(&mut self, histograms: Option<Histograms>) {
        self.pool.lent -= usize::from(histograms.is_some());
        self.pool.spare.extend(histograms);
    }

    /// In the units of cells, and small enough that its square fits `f32`.
    fn lambda(&self) -> f64 {
        (self.settings.lambda * self.multipliers[1]).min(1e18)
    }

    fn groups(&self) -> impl Iterator<Item = &Group> {
        self.bands.iter().flat_map(|band| &band.groups)
    }

    fn is_parallel(&self, rows: usize) -> bool {
        let work = |group: &Group| rows * group.features.len() + 32 * group.slots;
        rayon::current_num_threads() > 1
            && self.groups().map(work).sum::<usize>() > 2 * WORK_PER_TASK
    }

    fn fill(&self, band: usize, histograms: &mut [Histogram], rows: &[u32]) {
        let (threads, bands) = (rayon::current_num_threads(), self.bands.len());
        let tasks = if bands.is_multiple_of(threads) { 1 } else { (2 * threads).div_ceil(bands) };
        self.bands[band].fill(histograms, rows, self.cells, tasks);
    }

    fn offer(
        &self,
        band: usize,
        histograms: &[Histogram],
        total: Cell,
        part: Part<'_>,
    ) -> Option<Offer> {
        let open = histograms.iter().enumerate().filter(|_| part.may_split);
        open.fold(None, |best, (group, histogram)| {
            self.improve(best, (band, group), histogram, total, part.rows.len())
        })
    }

    /// The better of `best` and one group's best split.
    fn improve(
        &self,
        mut best: Option<Offer>,
        (band, index): (usize, usize),
        histogram: &Histogram,
        total: Cell,
        count: usize,
    ) -> Option<Offer> {
        let (group, axes) = (&self.bands[band].groups[index], &self.data.axes);
        let lanes = |unordered: bool| {
            let suits = move |&(_, &feature): &(usize, &usize)| {
                self.allowed[feature] && axes[feature].is_unordered() == unordered
            };
            group.features.iter().enumerate().filter(suits).map(|(lane, _)| lane)
        };
        let least = |rows| least_hessian(rows, count, hessian(total));
        let min_rows = self.settings.limits.min_rows_per_leaf;
        let mean = f64::from(gradient(total)) / (f64::from(hessian(total)) + 2.0 * self.lambda());
        let parent = Parent {
            hessian: hessian(total),
            means: &[mean as f32],
            least: least(min_rows).max((LEAST_HESSIAN * self.multipliers[1]) as f32).max(1.0),
            lambda: self.lambda() as f32,
            gaps: group.has_gaps,
        };
        let threshold = lanes(false).next_back().and_then(|widest| {
            let slots = axes[group.features[widest]].slots();
            let source = Source::Histograms(slice::from_ref(histogram), slots);
            let choice = scan(source, widest + 1, parent).best(lanes(false))?;
            let next = histogram.next_filled(choice.lane, choice.last, slots);
            let rule = Rule::between(choice.last, next, choice.gap_right);
            Some(Offer { merit: choice.merit, band, group: index, lane: choice.lane, rule })
        });
        best = better(best, threshold);
        let smoothing = (SMOOTHING * self.multipliers[1]).min(1e18) as f32;
        let caution = Caution { rare: least(min_rows.min(RARE_ROWS)).max(1.0), smoothing };
        let mut order = Vec::new();
        for lane in lanes(true) {
            let feature = (histogram, lane, axes[group.features[lane]].slots());
            let rival = best.map_or(0.0, |offer| offer.merit);
            if let Some((merit, rule)) = best_levels(feature, parent, caution, rival, &mut order) {
                best = Some(Offer { merit, band, group: index, lane, rule });
            }
        }
        best
    }

    /// Takes up a node's best offer if it lowers the loss.
    fn settle(&mut self, offer: Option<Offer>, total: Cell, histograms: Histograms) -> Found<Self> {
        let (g, h, lambda) = (f64::from(gradient(total)), f64::from(hessian(total)), self.lambda());
        // Two leaves bear the penalty twice.
        let toll = g * g * lambda / ((h + lambda) * (h + 2.0 * lambda));
        let gain = offer.map_or(0.0, |offer| f64::from(offer.merit) * (h + 2.0 * lambda) - toll);
        let mut memo = Memo { total, ..Memo::default() };
        let Some(Offer { band, group, lane, rule, .. }) =
            offer.filter(|_| gain > 1e-10 * g * g / h)
        else {
            self.give_back(Some(histograms));
            return (None, memo);
        };
        let (feature, histogram) =
            (self.bands[band].groups[group].features[lane], &histograms[band][group]);
        let bins = (0..self.data.axes[feature].slots()).map(|bin| bin as u8);
        memo.left =
            sum(bins.filter(|&bin| !rule.goes_right(bin)).map(|bin| histogram.get(bin, lane)));
        memo.gapless = histogram.get(0, lane) == 0;
        if self.pool.lent * self.groups().count() * size_of::<Histogram>() > KEPT_BYTES {
            self.give_back(Some(histograms));
        } else {
            memo.histograms = Some(histograms);
        }
        (Some(Split { feature, rule, gain }), memo)
    }
}

#[inline(always)]
fn subtract<S: Simd>(_: S, wholes: &mut [Histogram], parts: &[Histogram], groups: &[Group]) {
    for ((whole, part), group) in wholes.iter_mut().zip(parts).zip(groups) {
        whole.merge(part, group.slots, Cell::wrapping_sub);
    }
}

impl Search for EveryFeature<'_> {
    type Memo = Memo;

    const PARALLEL: bool = true;

    fn root(&mut self, part: Part<'_>) -> Found<Self> {
        if self.bands.is_empty() {
            let total = sum(part.rows.iter().map(|&row| self.cells[row as usize]));
            return (None, Memo { total, ..Memo::default() });
        }
        let mut histograms = self.borrow();
        let look = |(band, histograms): (usize, &mut Vec<Histogram>)| {
            self.fill(band, histograms, part.rows);
            let lines = &histograms[0].0[..self.bands[band].groups[0].slots];
            let total = sum(lines.iter().map(|line| line.0[0]));
            (total, self.offer(band, histograms, total, part))
        };
        let merge = |(_, first), (total, second)| (total, better(first, second));
        let found = if self.is_parallel(part.rows.len()) {
            histograms.par_iter_mut().enumerate().map(look).reduce_with(merge)
        } else {
            histograms.iter_mut().enumerate().map(look).reduce(merge)
        };
        let (total, offer) = found.expect("there is a band");
        self.settle(offer, total, histograms)
    }

    fn children(&mut self, at: usize, memo: Memo, parts: [Part<'_>; 2]) -> [Found<Self>; 2] {
        self.gapless.extend(memo.gapless.then_some(at));
        let totals = [memo.left, memo.total.wrapping_sub(memo.left)];
        if !parts[0].may_split && !parts[1].may_split {
            self.give_back(memo.histograms);
            return totals.map(|total| (None, Memo { total, ..Memo::default() }));
        }
        let small = usize::from(parts[1].rows.len() < parts[0].rows.len());
        let (large, is_kept) = (1 - small, memo.histograms.is_some());
        let mut smaller = self.borrow();
        let mut larger = memo.histograms.unwrap_or_else(|| self.borrow());
        let look = |(band, (smaller, larger)): (usize, (&mut Vec<_>, &mut Vec<_>))| {
            self.fill(band, smaller, parts[small].rows);
            if is_kept {
                dispatch!(subtract(larger, smaller, &self.bands[band].groups));
            } else {
                self.fill(band, larger, parts[large].rows);
            }
            [(larger, large), (smaller, small)]
                .map(|(histograms, side)| self.offer(band, histograms, totals[side], parts[side]))
        };
        let merge = |a: [_; 2], b: [_; 2]| [better(a[0], b[0]), better(a[1], b[1])];
        let offers = if self.is_parallel(parts[small].rows.len()) {
            smaller.par_iter_mut().zip(&mut larger).enumerate().map(look).reduce_with(merge)
        } else {
            smaller.iter_mut().zip(&mut larger).enumerate().map(look).reduce(merge)
        };
        let offers = offers.unwrap_or_default();
        let mut found = [
            self.settle(offers[1], totals[small], smaller),
            self.settle(offers[0], totals[large], larger),
        ];
        found.swap(0, small);
        found
    }

    fn close(&mut self, tree: &mut Tree, leaf: usize, memo: Memo, _: &[u32]) {
        self.give_back(memo.histograms);
        let gradient = f64::from(gradient(memo.total)) / self.multipliers[0];
        let hessian = f64::from(hessian(memo.total)) / self.multipliers[1] + self.settings.lambda;
        let step = (-gradient / hessian.max(LEAST_HESSIAN)).clamp(-LONGEST_STEP, LONGEST_STEP);
        tree.set_value(leaf, (self.settings.learning_rate * step) as f32);
    }

    fn bins(&self, feature: usize, _: usize) -> (&[u8], usize) {
        (self.data.train.columns().column(feature), 1)
    }
}
