//! Finds the leaves that rows fall into.

use std::ops::Range;

use super::{
    bins::BinColumns,
    sweep::{SWEEP, TreeTop},
    tree::Tree,
};
use crate::learn::kernels::prefetch;

/// The paths that are followed together. A byte can number them.
const BATCH_PATHS: usize = 256;

/// The trees that one row goes down together. With more, their nodes leave the cache before use.
pub const BATCH_TREES: usize = 64;

/// Takes all of `count` paths that have not arrived one step down, again and again. No step waits
/// for another, so the nodes that are not in the cache are all fetched at once.
#[inline(always)]
fn walk<'a>(
    bins: BinColumns<'_>,
    mut count: usize,
    places: &mut [u32; BATCH_PATHS],
    tree_and_row: impl Fn(usize) -> (&'a Tree, usize),
) {
    let mut moving: [u8; BATCH_PATHS] = std::array::from_fn(|path| path as u8);
    while count > 0 {
        let mut kept = 0;
        for at in 0..count.min(BATCH_PATHS) {
            let path = usize::from(moving[at]);
            let (tree, row) = tree_and_row(path);
            let (here, node) = (places[path], tree.nodes[places[path] as usize]);
            let next = tree.next(node, bins.bins[usize::from(node.feature) * bins.rows + row]);
            prefetch(&tree.nodes, next);
            (places[path], moving[kept % BATCH_PATHS]) = (next as u32, path as u8);
            kept += usize::from(node.left != here);
        }
        count = kept;
    }
}

/// One row's leaf in each of at most [`BATCH_TREES`] trees, going on from the nodes in `starts`, or
/// else from the roots.
#[inline(always)]
pub fn descend(
    trees: &[Tree],
    starts: &[u8],
    row: usize,
    bins: BinColumns<'_>,
) -> [u32; BATCH_PATHS] {
    let mut places = [0; BATCH_PATHS];
    for ((place, &start), tree) in places.iter_mut().zip(starts).zip(trees) {
        *place = start.into();
        prefetch(&tree.nodes, start.into());
    }
    if !bins.bins.is_empty() {
        walk(bins, trees.len(), &mut places, |path| (&trees[path], row));
    }
    places
}

impl Tree {
    /// Calls `visit` with each row's position in `rows`, and its leaf.
    #[inline]
    pub fn route(
        &self,
        bins: BinColumns<'_>,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize),
    ) {
        if rows.len() >= SWEEP && self.is_small() {
            return self.sweep_whole(bins, rows, visit);
        }
        let top = (rows.len() >= SWEEP).then(|| TreeTop::of(self));
        let mut places = [0; BATCH_PATHS];
        for start in (0..rows.len()).step_by(BATCH_PATHS) {
            let (first, count) = (rows.start + start, BATCH_PATHS.min(rows.len() - start));
            match &top {
                Some(top) => top.sweep(bins, first..first + count, &mut places),
                None => places[..count].fill(0),
            }
            if self.nodes.len() > 1 {
                walk(bins, count, &mut places, |path| (self, first + path));
            }
            (start..start + count).zip(&places).for_each(|(at, &leaf)| visit(at, leaf as usize));
        }
    }

    /// Adds a leaf to the scores of one row, which lie `stride` apart. A tree without shares adds
    /// to the first.
    #[inline(always)]
    pub fn add_leaf(&self, leaf: usize, scores: &mut [f64], stride: usize) {
        if self.shares.is_empty() {
            scores[0] += f64::from(self.nodes[leaf].value());
        } else {
            for share in self.shares(leaf) {
                scores[usize::from(share.class) * stride] += f64::from(share.value);
            }
        }
    }

    /// Adds the leaves of `rows` to `scores`, shaped scores × rows.
    pub fn add_to(&self, bins: BinColumns<'_>, rows: Range<usize>, scores: &mut [f64]) {
        let stride = rows.len();
        if self.shares.is_empty() {
            let nodes = &self.nodes[..];
            self.route(bins, rows, |at, leaf| scores[at] += f64::from(nodes[leaf].value()));
        } else {
            self.route(bins, rows, |at, leaf| self.add_leaf(leaf, &mut scores[at..], stride));
        }
    }
}
