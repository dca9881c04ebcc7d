//! A forest's search for splits: a few features, drawn afresh at each node.

use std::{array, ops::Range};

use bytemuck::Zeroable;
use rand::{Rng as _, SeedableRng};

use super::{data::ForestData, sample::TreeSample};
use crate::{
    compute::Rng,
    learn::{
        kernels::prefetch,
        trees::{
            grow::{Found, NodeRows, Split, SplitSearch},
            histogram::{
                GROUP, GradientPair, GroupBins, Histogram, cell, gradient, hessian, multiplier, sum,
            },
            limits::fraction_of,
            partition::ROWS_AHEAD,
            scan::{Parent, SumSource, Threshold, least_hessian, scan},
            tree::{Rule, Tree},
        },
    },
};

pub struct SomeFeatures<'a> {
    from: &'a ForestData,
    sample: TreeSample,
    rng: Rng,
    /// Shuffled a little further at each node.
    features: Vec<usize>,
    /// For each row of the node in hand: its cell, and its bins for the group in hand.
    cells: Vec<GradientPair>,
    bins: Vec<GroupBins>,
    /// For each class of the node in hand: where its rows end, its mean, and its histogram.
    ends: Vec<usize>,
    means: Vec<f32>,
    histograms: Vec<Histogram>,
}

/// A number below `count`, as good as uniform.
fn below(rng: &mut Rng, count: usize) -> usize {
    ((u64::from(rng.next_u32()) * count as u64) >> 32) as usize
}

impl<'a> SomeFeatures<'a> {
    pub(super) fn new(from: &'a ForestData) -> Self {
        Self {
            from,
            sample: TreeSample::default(),
            rng: Rng::seed_from_u64(0),
            features: Vec::new(),
            cells: Vec::new(),
            bins: Vec::new(),
            ends: Vec::new(),
            means: Vec::new(),
            histograms: Vec::new(),
        }
    }

    /// Forgets the last tree, and draws the rows of the next.
    pub fn start(&mut self, rng: Rng, rows: &mut Vec<u32>) {
        self.rng = rng;
        self.features.clone_from(&self.from.features);
        self.sample.draw(self.from, &mut self.rng, rows);
        self.bins.resize(rows.len(), [0; GROUP]);
    }

    /// The node's best split, and its mean target.
    fn look(&mut self, NodeRows { rows, may_split }: NodeRows<'_>) -> Found<Self> {
        let (total, mean, range) = self.sample.summarise(rows);
        if !may_split || range == 0.0 {
            return (None, mean);
        }
        let (hessian, unit) = self.quantise(rows, (total, mean), range);
        let wanted =
            fraction_of(self.features.len(), self.from.params.feature_fraction(&self.from.data));
        let (mut drawn, mut best): (_, Option<Split>) = (0, None);
        // If none of those wanted can split the node, the others are tried in turn.
        while drawn < wanted || (best.is_none() && drawn < self.features.len()) {
            let width = if drawn < wanted { wanted - drawn } else { wanted };
            let group = drawn..self.features.len().min(drawn + width.min(GROUP));
            for place in group.clone() {
                let other = place + below(&mut self.rng, self.features.len() - place);
                self.features.swap(place, other);
            }
            drawn = group.end;
            self.gather(rows, group.clone());
            let choice = self.choose(rows.len(), group.clone(), hessian);
            let gain = |choice: Threshold| f64::from(choice.merit) * f64::from(hessian) * unit;
            if let Some(choice) = choice.filter(|&it| best.is_none_or(|best| gain(it) > best.gain))
            {
                let feature = self.features[group.start + choice.lane];
                let rule = self.rule(rows.len(), feature, choice);
                best = Some(Split { feature, rule, gain: gain(choice) });
            }
        }
        (best, mean)
    }

    /// Fills `cells`, `ends` and `means`, with the whole range of a cell for this node alone.
    /// Returns the sum of the hessians, and the unit of gains.
    fn quantise(&mut self, rows: &[u32], (total, mean): (f64, f64), range: f64) -> (i32, f64) {
        let labels = &self.sample.labels[..];
        let label = |row: &u32| labels[*row as usize];
        let (by_weight, has_classes) = (multiplier(total), self.from.data.loss.scores() > 1);
        let by_target = if has_classes { by_weight } else { multiplier(total * range) };
        self.cells.clear();
        self.ends.clear();
        if has_classes {
            for run in rows.chunk_by(|a, b| label(a).target() == label(b).target()) {
                let weights = run.iter().map(|row| label(row).weight() * by_weight);
                self.cells.extend(weights.map(|weight| cell(weight, weight)));
                self.ends.push(self.cells.len());
            }
        } else {
            self.cells.extend(rows.iter().map(label).map(|it| {
                cell(it.weight() * (it.target() - mean) * by_target, it.weight() * by_weight)
            }));
            self.ends.push(rows.len());
        }
        let (mut whole, mut start) = (0, 0);
        self.means.clear();
        for &end in &self.ends {
            let run = sum(self.cells[start..end].iter().copied());
            self.means.push(gradient(run) as f32);
            (whole, start) = (whole + hessian(run), end);
        }
        self.means.iter_mut().for_each(|mean| *mean /= whole as f32);
        (whole, by_weight / (by_target * by_target))
    }

    /// Fills `bins` for these places in `features`, with ranks for levels.
    fn gather(&mut self, rows: &[u32], group: Range<usize>) {
        let (features, stride) = (&self.features[group], self.from.data.axes.len());
        let gather = match features.len() {
            ..=4 => gather_rows::<4>,
            5 | 6 => gather_rows::<6>,
            7 | 8 => gather_rows::<8>,
            9..=12 => gather_rows::<12>,
            _ => gather_rows::<16>,
        };
        gather(&self.from.bins, stride, rows, features, &mut self.bins);
        for (lane, &feature) in features.iter().enumerate() {
            if let Some(ranks) = &self.sample.ranks[feature] {
                let bins = self.bins[..rows.len()].iter_mut();
                bins.for_each(|bins| bins[lane] = ranks[usize::from(bins[lane])]);
            }
        }
    }

    /// The best threshold in the gathered group.
    fn choose(&mut self, rows: usize, group: Range<usize>, hessian: i32) -> Option<Threshold> {
        let (bins, cells, ends) = (&self.bins[..rows], &self.cells[..], &self.ends[..]);
        let (width, classes) = (group.len(), ends.len());
        let least = least_hessian(self.from.limits.min_rows_per_leaf, rows, hessian).max(1.0);
        let parent = Parent {
            hessian,
            means: &self.means,
            least,
            lambda: 0.0,
            gaps: self.from.has_gaps,
            bounds: None,
        };
        let slots = || {
            self.features[group.clone()]
                .iter()
                .map(|&it| self.from.data.axes[it].slots())
                .fold(0, usize::max)
        };
        let random;
        let source = if self.from.params.random_splits() {
            random = [random_thresholds(bins, &mut self.rng)];
            SumSource::Rows { bins, cells, ends, thresholds: &random }
        } else if rows <= 8 || rows * rows <= 5 * classes * slots() {
            // Trying each row's bins on all the others is then less work than scanning every bin.
            // Without this the benchmark's `forest` takes 1.34 times as long.
            SumSource::Rows { bins, cells, ends, thresholds: bins }
        } else {
            if self.histograms.len() < classes {
                self.histograms.resize(classes, Histogram::zeroed());
            }
            let (slots, mut start) = (slots(), 0);
            for (histogram, &end) in self.histograms.iter_mut().zip(ends) {
                histogram.clear(slots, width);
                histogram.add(bins[start..end].iter().zip(cells[start..].iter().copied()), width);
                start = end;
            }
            SumSource::Histograms(&self.histograms, slots)
        };
        scan(source, width, parent).best(0..width)
    }

    fn rule(&mut self, rows: usize, feature: usize, choice: Threshold) -> Rule {
        let (bins, Threshold { lane, last, gap_right, .. }) = (&self.bins[..rows], choice);
        // Subtraction wraps the bins up to `last` round to beyond those above it.
        let (mut distance, mut lowest) = (u8::MAX, u8::MAX);
        for bins in bins {
            distance = distance.min(bins[lane].wrapping_sub(last).wrapping_sub(1));
            lowest = lowest.min(bins[lane]);
        }
        let next = last.checked_add(distance).and_then(|bin| bin.checked_add(1));
        let next = next.map(|next| if self.from.params.random_splits() { last + 1 } else { next });
        let mut rule = Rule::between(last, next, gap_right);
        if lowest > 0 {
            // With no gap to learn from, one follows a random row. Over the trees that is neutral.
            rule.send_gap(rule.goes_right(bins[below(&mut self.rng, rows)][lane]));
        }
        let Some(ranks) = &self.sample.ranks[feature] else { return rule };
        Rule::among(self.from.data.axes[feature].slots(), |bin| {
            rule.goes_right(ranks[usize::from(bin)])
        })
    }
}

/// Copies each row's bins of up to `WIDTH` features; a fixed width lets the loop unroll.
fn gather_rows<const WIDTH: usize>(
    bins: &[u8],
    stride: usize,
    rows: &[u32],
    features: &[usize],
    out: &mut [GroupBins],
) {
    let features: [usize; WIDTH] = array::from_fn(|lane| features[lane.min(features.len() - 1)]);
    assert!(features.iter().all(|&feature| feature < stride));
    for (at, (out, &row)) in out.iter_mut().zip(rows).enumerate() {
        if let Some(&later) = rows.get(at + ROWS_AHEAD) {
            // A short row lies in at most two cache lines.
            prefetch(bins, later as usize * stride);
            prefetch(bins, later as usize * stride + stride - 1);
        }
        let bins = &bins[row as usize * stride..][..stride];
        out.iter_mut().zip(features).for_each(|(out, feature)| *out = bins[feature]);
    }
}

/// For each feature, a bin from the lowest that holds a value to just below the highest.
fn random_thresholds(bins: &[GroupBins], rng: &mut Rng) -> GroupBins {
    let (mut low, mut high) = ([u8::MAX; GROUP], [0; GROUP]);
    for bins in bins {
        // One less, so that the gap wraps round and is never the lowest.
        low = array::from_fn(|lane| low[lane].min(bins[lane].wrapping_sub(1)));
        high = array::from_fn(|lane| high[lane].max(bins[lane]));
    }
    let chances: [u16; GROUP] = bytemuck::cast(array::from_fn::<_, 4, _>(|_| rng.next_u64()));
    array::from_fn(|lane| {
        let low = low[lane].wrapping_add(1);
        low + ((u32::from(high[lane] - low) * u32::from(chances[lane])) >> 16) as u8
    })
}

impl SplitSearch for SomeFeatures<'_> {
    /// The mean target.
    type NodeState = f64;

    const PARALLEL: bool = false;

    fn root(&mut self, part: NodeRows<'_>) -> Found<Self> {
        self.look(part)
    }

    fn children(&mut self, _: usize, _: f64, parts: [NodeRows<'_>; 2]) -> [Found<Self>; 2] {
        parts.map(|part| self.look(part))
    }

    fn close(&mut self, tree: &mut Tree, leaf: usize, mean: f64, rows: &[u32]) {
        if self.from.data.loss.scores() == 1 {
            return tree.set_value(leaf, mean as f32);
        }
        let label = |row: &u32| self.sample.labels[*row as usize];
        let total: f64 = rows.iter().map(|row| label(row).weight()).sum();
        // Steps between running sums, rounded to what `f32` holds exactly, add up to exactly 1.
        let (grain, mut running, mut given) = (f64::from(1 << 24), 0.0, 0.0);
        let shares = rows.chunk_by(|a, b| label(a).target() == label(b).target()).map(|run| {
            running = run.iter().fold(running, |sum, row| sum + label(row).weight());
            let share = f64::from((running / total * grain + 0.5) as u32) / grain - given;
            given += share;
            (label(&run[0]).target() as u16, share as f32)
        });
        tree.set_shares(leaf, shares);
    }

    fn bins(&self, feature: usize) -> (&[u8], usize) {
        (&self.from.bins[feature..], self.from.data.axes.len())
    }
}
