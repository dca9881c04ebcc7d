//! Grows one tree from the splits that a search offers.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use super::{
    limits::TreeLimits,
    partition::partition,
    tree::{MOST_DEPTH, Rule, Tree},
};
use crate::{compute::Context, problem::Result};

#[derive(Clone, Copy)]
pub struct Split {
    pub feature: usize,
    pub rule: Rule,
    /// The fall in the loss, in a unit that holds throughout the tree.
    pub gain: f64,
}

/// A node's rows, and whether the limits let it split.
#[derive(Clone, Copy)]
pub struct NodeRows<'a> {
    pub rows: &'a [u32],
    pub may_split: bool,
}

/// A node's best split if it has one, and what the search remembers of it.
pub type Found<S> = (Option<Split>, <S as SplitSearch>::NodeState);

/// A way to find splits.
pub trait SplitSearch: Sized {
    type NodeState;

    /// Whether one tree may use several threads.
    const PARALLEL: bool;

    fn root(&mut self, part: NodeRows<'_>) -> Found<Self>;

    /// Looks at the two sides of the node `at`.
    fn children(
        &mut self,
        at: usize,
        state: Self::NodeState,
        parts: [NodeRows<'_>; 2],
    ) -> [Found<Self>; 2];

    /// Gives a leaf its value.
    fn close(&mut self, tree: &mut Tree, leaf: usize, state: Self::NodeState, rows: &[u32]);

    /// A feature's bins, and the step from row to row.
    fn bins(&self, feature: usize) -> (&[u8], usize);
}

/// A leaf that waits to be split.
struct OpenLeaf<M> {
    depth: usize,
    rows: Range<usize>,
    split: Split,
    state: M,
}

/// The rows of the tree to be grown. Each node's are one run of them.
#[derive(Default)]
pub struct Grower {
    pub rows: Vec<u32>,
    spare: Vec<u32>,
}

impl Grower {
    /// With a limit on leaves the greatest gain is taken first. Without one the order cannot
    /// matter, and going depth first keeps a subtree's rows in the cache.
    pub fn grow<S: SplitSearch>(
        &mut self,
        search: &mut S,
        limits: TreeLimits,
        context: &Context,
    ) -> Result<Tree> {
        let (rows, most_leaves) = (&mut self.rows[..], limits.max_leaves.unwrap_or(usize::MAX));
        self.spare.resize(rows.len(), 0);
        let may_split = |rows: usize, depth, leaves| {
            rows / 2 >= limits.min_rows_per_leaf
                && depth < limits.max_depth.unwrap_or(MOST_DEPTH)
                && leaves < most_leaves
        };
        let (mut tree, mut open) = (Tree::new(rows.len() as u32), BTreeMap::new());
        let place = |open: &mut BTreeMap<_, _>,
                     (split, state): Found<S>,
                     at: usize,
                     depth,
                     rows| {
            let Some(split) = split else { return Some(state) };
            let priority = if limits.max_leaves.is_some() { split.gain } else { depth as f64 };
            // Priorities are not negative, so their bits sort as they do.
            open.insert((priority.to_bits(), Reverse(at)), OpenLeaf { depth, rows, split, state });
            None
        };
        let root = search.root(NodeRows { rows, may_split: may_split(rows.len(), 0, 1) });
        if let Some(state) = place(&mut open, root, 0, 0, 0..rows.len()) {
            search.close(&mut tree, 0, state, rows);
        }
        while let Some(((_, Reverse(at)), OpenLeaf { depth, rows: run, split, state })) =
            open.pop_last()
        {
            context.check()?;
            let leaves = tree.nodes.len().div_ceil(2);
            if leaves == most_leaves {
                search.close(&mut tree, at, state, &rows[run]);
                continue;
            }
            let bins = search.bins(split.feature);
            let (own, spare) = (&mut rows[run.clone()], &mut self.spare[..run.len()]);
            let middle = run.start + partition(own, spare, bins, &split.rule, S::PARALLEL);
            let runs = [run.start..middle, middle..run.end];
            let counts = [runs[0].len() as u32, runs[1].len() as u32];
            let left = tree.split(at, split.feature as u16, &split.rule, counts);
            let parts = runs.clone().map(|run| NodeRows {
                may_split: may_split(run.len(), depth + 1, leaves + 1),
                rows: &rows[run],
            });
            let found = search.children(at, state, parts);
            for (side, (found, run)) in found.into_iter().zip(runs).enumerate() {
                if let Some(state) = place(&mut open, found, left + side, depth + 1, run) {
                    search.close(&mut tree, left + side, state, parts[side].rows);
                }
            }
        }
        tree.nodes.shrink_to_fit();
        Ok(tree)
    }
}
