//! Grows one tree from the splits that a search offers.

use std::{cmp::Ordering, collections::BinaryHeap, ops::Range};

use super::{
    axis::MOST_BINS,
    tree::{MOST_DEPTH, Rule, Tree},
};
use crate::{
    compute::Context,
    problem::{Result, require},
};

/// Rows below which parting them is not worth a second thread.
const ROWS_PER_TASK: usize = 1 << 14;

/// When a tree stops growing.
#[derive(Clone, Copy)]
pub struct Limits {
    pub max_leaves: Option<usize>,
    pub max_depth: Option<usize>,
    pub min_rows_per_leaf: usize,
}

impl Limits {
    pub fn check(self) -> Result<()> {
        require("params.max_leaves", self.max_leaves, "at least 2", |leaves| leaves >= 2)?;
        let depths = format!("from 1 to {MOST_DEPTH}");
        require("params.max_depth", self.max_depth, &depths, |it| (1..=MOST_DEPTH).contains(&it))?;
        require("params.min_rows_per_leaf", Some(self.min_rows_per_leaf), "at least 1", |it| it > 0)
    }

    /// The most leaves that a tree on so many rows is expected to have.
    pub fn leaves(self, rows: usize) -> u64 {
        let by_depth = 1 << self.max_depth.unwrap_or(30).min(30);
        (rows / self.min_rows_per_leaf.max(1))
            .clamp(1, self.max_leaves.unwrap_or(rows).max(1))
            .min(by_depth) as u64
    }
}

/// Checks the other parameters that boosting and forests have in common.
pub fn check_sampling(
    trees: Option<usize>,
    bins: Option<usize>,
    [feature_fraction, row_fraction]: [Option<f64>; 2],
) -> Result<()> {
    let is_fraction = |fraction: f64| fraction > 0.0 && fraction <= 1.0;
    require("params.trees", trees, "from 1 to 100000", |trees| (1..=100_000).contains(&trees))?;
    require("params.bins", bins, "from 2 to 255", |bins| (2..=MOST_BINS).contains(&bins))?;
    require("params.feature_fraction", feature_fraction, "above 0 and at most 1", is_fraction)?;
    require("params.row_fraction", row_fraction, "above 0 and at most 1", is_fraction)
}

/// So many of `count`, and at least one.
pub fn fraction_of(count: usize, fraction: f64) -> usize {
    ((count as f64 * fraction).round() as usize).max(1).min(count)
}

#[derive(Clone, Copy)]
pub struct Split {
    pub feature: usize,
    pub rule: Rule,
    /// The fall in the loss, in a unit that holds throughout the tree.
    pub gain: f64,
}

/// A node's rows, and whether the limits let it split.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub rows: &'a [u32],
    pub may_split: bool,
}

/// A node's best split if it has one, and what the search remembers of it.
pub type Found<S> = (Option<Split>, <S as Search>::Memo);

/// A way to find splits.
pub trait Search: Sized {
    type Memo;

    /// Whether one tree may use several threads.
    const PARALLEL: bool;

    fn root(&mut self, part: Part<'_>) -> Found<Self>;

    /// Looks at the two sides of the node `at`.
    fn children(&mut self, at: usize, memo: Self::Memo, parts: [Part<'_>; 2]) -> [Found<Self>; 2];

    /// Gives a leaf its value.
    fn close(&mut self, tree: &mut Tree, leaf: usize, memo: Self::Memo, rows: &[u32]);

    /// A feature's bins, laid out to suit a node of so many rows, and the step from row to row.
    fn bins(&self, feature: usize, rows: usize) -> (&[u8], usize);
}

/// A leaf that waits to be split.
struct Bud<M> {
    priority: f64,
    at: usize,
    depth: usize,
    rows: Range<usize>,
    split: Split,
    memo: M,
}

impl<M> Ord for Bud<M> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.priority.total_cmp(&other.priority).then(other.at.cmp(&self.at))
    }
}

impl<M> PartialOrd for Bud<M> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<M> PartialEq for Bud<M> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl<M> Eq for Bud<M> {}

/// The rows of the tree to be grown. Each node's are one run of them.
#[derive(Default)]
pub struct Grower {
    pub rows: Vec<u32>,
    spare: Vec<u32>,
}

impl Grower {
    /// With a limit on leaves the greatest gain is taken first. Without one the order cannot
    /// matter, and going depth first keeps a subtree's rows in the cache.
    pub fn grow<S: Search>(
        &mut self,
        search: &mut S,
        limits: Limits,
        context: &Context,
    ) -> Result<Tree> {
        let (rows, most_leaves) = (&mut self.rows[..], limits.max_leaves.unwrap_or(usize::MAX));
        self.spare.resize(rows.len(), 0);
        let may_split = |rows: usize, depth, leaves| {
            rows / 2 >= limits.min_rows_per_leaf
                && depth < limits.max_depth.unwrap_or(MOST_DEPTH)
                && leaves < most_leaves
        };
        let (mut tree, mut buds) = (Tree::new(rows.len() as u32), BinaryHeap::new());
        let place = |buds: &mut BinaryHeap<_>, (split, memo): Found<S>, at: usize, depth, rows| {
            let Some(split) = split else { return Some(memo) };
            let priority = if limits.max_leaves.is_some() { split.gain } else { depth as f64 };
            buds.push(Bud { priority, at, depth, rows, split, memo });
            None
        };
        let root = search.root(Part { rows, may_split: may_split(rows.len(), 0, 1) });
        if let Some(memo) = place(&mut buds, root, 0, 0, 0..rows.len()) {
            search.close(&mut tree, 0, memo, rows);
        }
        while let Some(Bud { at, depth, rows: run, split, memo, .. }) = buds.pop() {
            context.check()?;
            let leaves = tree.nodes.len().div_ceil(2);
            if leaves == most_leaves {
                search.close(&mut tree, at, memo, &rows[run]);
                continue;
            }
            let bins = search.bins(split.feature, run.len());
            let (own, spare) = (&mut rows[run.clone()], &mut self.spare[..run.len()]);
            let middle = run.start + partition(own, spare, bins, &split.rule, S::PARALLEL);
            let runs = [run.start..middle, middle..run.end];
            let counts = [runs[0].len() as u32, runs[1].len() as u32];
            let left = tree.split(at, split.feature as u16, &split.rule, counts);
            let parts = runs.clone().map(|run| Part {
                may_split: may_split(run.len(), depth + 1, leaves + 1),
                rows: &rows[run],
            });
            let found = search.children(at, memo, parts);
            for (side, (found, run)) in found.into_iter().zip(runs).enumerate() {
                if let Some(memo) = place(&mut buds, found, left + side, depth + 1, run) {
                    search.close(&mut tree, left + side, memo, parts[side].rows);
                }
            }
        }
        tree.nodes.shrink_to_fit();
        Ok(tree)
    }
}

/// Puts the rows that go left first, and counts them. Each side keeps its order, but for long
/// stretches that change places if `parallel`.
fn partition(
    rows: &mut [u32],
    spare: &mut [u32],
    (bins, stride): (&[u8], usize),
    rule: &Rule,
    parallel: bool,
) -> usize {
    if parallel && rows.len() > ROWS_PER_TASK {
        let half = rows.len() / 2;
        let ((first, second), spare) = (rows.split_at_mut(half), spare.split_at_mut(half));
        // One level of tasks for each doubling of the threads, since each level moves rows again.
        let deeper = rayon::current_num_threads() > 2;
        let (early, late) = rayon::join(
            || partition(first, spare.0, (bins, stride), rule, deeper),
            || partition(second, spare.1, (bins, stride), rule, deeper),
        );
        let misplaced = late.min(half - early);
        first[early..][..misplaced].swap_with_slice(&mut second[late - misplaced..late]);
        return early + late;
    }
    match *rule {
        Rule::Above { last, gap_right } => {
            let low = u8::from(gap_right);
            let goes_right = |bin: u8| bin.wrapping_sub(low) > last - low;
            match stride {
                1 => sift(rows, spare, |row| goes_right(bins[row])),
                _ => sift(rows, spare, |row| goes_right(bins[row * stride])),
            }
        }
        Rule::Among(set) => {
            let words: [u64; 4] = bytemuck::cast(set);
            let goes_right = |bin: u8| words[usize::from(bin / 64)] >> (bin % 64) & 1 == 1;
            sift(rows, spare, |row| goes_right(bins[row * stride]))
        }
    }
}

/// Each row is written to both sides and kept by one, so there is no branch to mispredict.
#[inline(always)]
fn sift(rows: &mut [u32], spare: &mut [u32], goes_right: impl Fn(usize) -> bool) -> usize {
    let mut right = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        (rows[at - right], spare[right]) = (row, row);
        right += usize::from(goes_right(row as usize));
    }
    let left = rows.len() - right;
    rows[left..].copy_from_slice(&spare[..right]);
    left
}
