//! Exact Shapley values of a tree, where an unknown feature follows the training rows (TreeSHAP).
//!
//! On the path to a leaf of value v, let zⱼ be the share of training rows that pass all tests of
//! feature j, and oⱼ be 1 if the row passes them and 0 if not. Feature i is owed
//!
//! v (oᵢ − zᵢ) ∫₀¹ Πⱼ≠ᵢ (zⱼ(1 − t) + oⱼt) dt.
//!
//! The integrand is a polynomial of degree below the path's count of features, so Gauss–Legendre
//! quadrature with half as many points is exact. One walk of the tree carries the whole product
//! down and the leaves' sum of it up, and each edge divides its own feature's factor out again.

use std::{f64::consts::PI, sync::LazyLock};

use pulp::Simd;

use super::{
    bins::BinColumns,
    tree::{MOST_DEPTH, Tree},
};
use crate::learn::kernels::{Lanes, dispatch};

/// Rows that share one walk, and with it the work that depends only on the tree.
const BATCH: usize = 64;

/// For each count of points, the places and weights of Gauss–Legendre quadrature on 0..1.
static QUADRATURES: LazyLock<Vec<Vec<(f64, f64)>>> = LazyLock::new(|| {
    let rule = |count| (0..count).map(|index| legendre_root(count, index)).collect();
    (0..=MOST_DEPTH / 2).map(rule).collect()
});

fn legendre_root(degree: usize, index: usize) -> (f64, f64) {
    let n = degree as f64;
    let (mut x, mut slope) = ((PI * (index as f64 + 0.75) / (n + 0.5)).cos(), 1.0);
    // Newton's method doubles the digits of a guess that starts with two.
    for _ in 0..6 {
        let (mut value, mut previous) = (1.0, 0.0);
        for k in (1..=degree).map(|k| k as f64) {
            (value, previous) = (((2.0 * k - 1.0) * x * value - (k - 1.0) * previous) / k, value);
        }
        slope = n * (x * value - previous) / (x * x - 1.0);
        x -= value / slope;
    }
    ((1.0 - x) / 2.0, 1.0 / ((1.0 - x * x) * slope * slope))
}

/// What the path so far says of one feature.
#[derive(Clone, Copy)]
struct PathFeature {
    /// z
    share: f64,
    /// The depth at which `Explainer::passes` holds o; the root's is all ones.
    depth: usize,
}

/// One step down the tree.
#[derive(Clone, Copy)]
struct Edge {
    feature: usize,
    before: PathFeature,
    after: PathFeature,
}

/// Adds up the contributions of several trees to some rows.
pub struct Explainer<'a> {
    bins: BinColumns<'a>,
    /// Features × rows, the rows padded to whole registers.
    totals: Vec<f64>,
    passages: Vec<PathFeature>,
    points: &'static [(f64, f64)],
    /// The batch's first row, and its rows with the padding.
    first: usize,
    width: usize,
    /// Depth × rows: o for the feature of the edge that led there.
    passes: Vec<f64>,
    /// Depth × points × rows: the path's product going down, and the leaves' sum of it coming up.
    products: Vec<f64>,
    sums: Vec<f64>,
}

impl<'a> Explainer<'a> {
    pub fn new(bins: BinColumns<'a>, features: usize) -> Self {
        Self {
            bins,
            totals: vec![0.0; features * bins.rows.next_multiple_of(8)],
            passages: vec![PathFeature { share: 1.0, depth: 0 }; features],
            points: &[],
            first: 0,
            width: 0,
            passes: Vec::new(),
            products: Vec::new(),
            sums: Vec::new(),
        }
    }

    /// Adds the contributions of a tree whose leaves have this `value`, and returns its mean.
    pub fn add(&mut self, tree: &Tree, value: &dyn Fn(usize) -> f64) -> f64 {
        let means = tree.means(value);
        // A subtree whose leaves are all 0 adds nothing; with many classes, most are.
        let sizes = tree.means(|leaf| means[leaf].abs());
        let (depth, features) = self.measure(tree, 0);
        self.points = &QUADRATURES[features.div_ceil(2)];
        for first in (0..self.bins.rows).step_by(BATCH).filter(|_| depth > 0) {
            let width = (self.bins.rows - first).min(BATCH).next_multiple_of(8);
            (self.first, self.width) = (first, width);
            let level = self.points.len() * width;
            for (buffer, level) in
                [(&mut self.passes, width), (&mut self.products, level), (&mut self.sums, level)]
            {
                buffer.resize(buffer.len().max((depth + 1) * level), 0.0);
                buffer[..level].fill(1.0);
            }
            self.walk(tree, (&means, &sizes), 0, 0);
        }
        means[0]
    }

    /// Hands over each row's total for each feature, and starts afresh.
    pub fn drain(&mut self, mut take: impl FnMut(usize, usize, f64)) {
        let stride = self.bins.rows.next_multiple_of(8).max(1);
        for (feature, totals) in self.totals.chunks_exact_mut(stride).enumerate() {
            (0..self.bins.rows).for_each(|row| take(row, feature, totals[row]));
            totals.fill(0.0);
        }
    }

    /// The most edges, and the most features not yet passed, on a path from this node.
    fn measure(&mut self, tree: &Tree, at: usize) -> (usize, usize) {
        let Some(children) = tree.children(at) else { return (0, 0) };
        let feature = usize::from(tree.nodes[at].feature);
        let before = std::mem::replace(&mut self.passages[feature].depth, 1);
        let [left, right] = children.map(|child| self.measure(tree, child));
        self.passages[feature].depth = before;
        (left.0.max(right.0) + 1, left.1.max(right.1) + usize::from(before == 0))
    }

    /// From the product at a split's depth, writes the sum there and credits the edges below.
    fn walk(&mut self, tree: &Tree, (means, sizes): (&[f64], &[f64]), at: usize, depth: usize) {
        let (node, width) = (tree.nodes[at], self.width);
        let (feature, level) = (usize::from(node.feature), self.points.len() * width);
        let before = self.passages[feature];
        self.sums[depth * level..][..level].fill(0.0);
        for (child, right) in [(node.left as usize, false), (node.left as usize + 1, true)] {
            if sizes[child] == 0.0 {
                continue;
            }
            let share = before.share * f64::from(tree.nodes[child].rows) / f64::from(node.rows);
            let edge = Edge { feature, before, after: PathFeature { share, depth: depth + 1 } };
            let (above, below) = self.passes.split_at_mut((depth + 1) * width);
            let passed = above[before.depth * width..][..width].iter();
            let bins = self.bins.column(feature)[self.first..].iter();
            for ((passes, &passed), &bin) in below.iter_mut().zip(passed).zip(bins) {
                *passes = passed * f64::from(tree.goes_right(node, bin) == right);
            }
            dispatch!(extend(self, edge));
            if tree.children(child).is_some() {
                self.passages[feature] = edge.after;
                self.walk(tree, (means, sizes), child, depth + 1);
                self.passages[feature] = before;
                dispatch!(credit(self, edge, None));
            } else {
                dispatch!(credit(self, edge, Some(means[child])));
            }
        }
    }
}

/// Writes the product below an edge: the one above, with the feature's new factor for its old.
#[inline(always)]
fn extend<S: Simd>(simd: S, state: &mut Explainer<'_>, Edge { before, after, .. }: Edge) {
    let (width, level) = (state.width, state.points.len() * state.width);
    let passed = &state.passes[before.depth * width..][..width];
    let passes = &state.passes[after.depth * width..][..width];
    let (above, below) = state.products[(after.depth - 1) * level..].split_at_mut(level);
    let rows = above.chunks_exact(width).zip(below.chunks_exact_mut(width));
    let (half, long_failed) =
        (Lanes::splat(simd, 0.5), Lanes::splat(simd, after.share / before.share));
    for (&(t, _), (above, below)) in state.points.iter().zip(rows) {
        let (old, new) = (1.0 / (before.share * (1.0 - t) + t), after.share * (1.0 - t));
        let (fails, holds) = (half.constant(new * old), half.constant((new + t) * old));
        for at in (0..width).step_by(Lanes::<f64, S>::COUNT) {
            let failed = Lanes::load(simd, &passed[at..]).if_less(half, long_failed, fails);
            let ratio = Lanes::load(simd, &passes[at..]).if_less(half, failed, holds);
            (Lanes::load(simd, &above[at..]) * ratio).store(&mut below[at..]);
        }
    }
}

/// Passes the sum below an edge up, and gives the feature its term, (o − z) / (z(1 − t) + ot),
/// less the term that its earlier edge will give for the same leaves.
#[inline(always)]
fn credit<S: Simd>(simd: S, state: &mut Explainer<'_>, edge: Edge, leaf: Option<f64>) {
    let Edge { feature, before, after } = edge;
    let (width, level) = (state.width, state.points.len() * state.width);
    let passed = &state.passes[before.depth * width..][..width];
    let passes = &state.passes[after.depth * width..][..width];
    let start = feature * state.bins.rows.next_multiple_of(8) + state.first;
    let totals = &mut state.totals[start..][..width];
    let (above, sums) = state.sums[(after.depth - 1) * level..].split_at_mut(level);
    let below = if leaf.is_some() { &state.products[after.depth * level..] } else { &*sums };
    let rows = above.chunks_exact_mut(width).zip(below.chunks_exact(width));
    let (half, value) = (Lanes::splat(simd, 0.5), Lanes::splat(simd, leaf.unwrap_or(1.0)));
    for (&(t, weight), (above, below)) in state.points.iter().zip(rows) {
        let old = (1.0 - before.share) / (before.share * (1.0 - t) + t);
        let new = (1.0 - after.share) / (after.share * (1.0 - t) + t);
        let fails = half.constant(weight * (-1.0 / (1.0 - t) - old));
        let holds = half.constant(weight * (new - old));
        for at in (0..width).step_by(Lanes::<f64, S>::COUNT) {
            let failed = Lanes::load(simd, &passed[at..]) * fails;
            let term = Lanes::load(simd, &passes[at..]).if_less(half, failed, holds);
            let sum = Lanes::load(simd, &below[at..]) * value;
            (Lanes::load(simd, &above[at..]) + sum).store(&mut above[at..]);
            sum.mul_add(term, Lanes::load(simd, &totals[at..])).store(&mut totals[at..]);
        }
    }
}
