//! Finds the leaves that rows fall into.

use std::ops::Range;

use super::{
    bins::BinColumns,
    sweep::{SWEEP, TreeTop},
    tree::Tree,
};
use crate::learn::kernels::prefetch;

/// Paths that are followed side by side, so that each one's loads wait while the others' run.
pub const INTERLEAVED: usize = 8;

/// The rows that go down a tree together. A byte can number them.
const BATCH_ROWS: usize = 256;

/// One row's leaf in each of the trees. With [`Tree::route`] instead, the benchmark's
/// `predict-forest-1` takes 1.3 times as long.
#[inline(always)]
pub fn descend(
    trees: [&Tree; INTERLEAVED],
    row: usize,
    bins: BinColumns<'_>,
) -> [usize; INTERLEAVED] {
    let mut places = [0; INTERLEAVED];
    let mut moved = !bins.bins.is_empty();
    while moved {
        moved = false;
        for path in 0..INTERLEAVED {
            let node = trees[path].nodes[places[path]];
            let bin = bins.bins[usize::from(node.feature) * bins.rows + row];
            moved |= node.left as usize != places[path];
            places[path] = trees[path].next(node, bin);
        }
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
        let mut places = [0; BATCH_ROWS];
        for start in (0..rows.len()).step_by(BATCH_ROWS) {
            let (first, count) = (rows.start + start, BATCH_ROWS.min(rows.len() - start));
            match &top {
                Some(top) => top.sweep(bins, first..first + count, &mut places),
                None => places[..count].fill(0),
            }
            if self.nodes.len() > 1 {
                self.route_batch(bins, first, count, &mut places);
            }
            (start..start + count).zip(&places).for_each(|(at, &leaf)| visit(at, leaf as usize));
        }
    }

    /// Takes all the rows that have not arrived one step down, again and again. No step waits for
    /// another, so the nodes of a tree that is not in the cache are all fetched at once.
    fn route_batch(
        &self,
        bins: BinColumns<'_>,
        first: usize,
        mut count: usize,
        places: &mut [u32; BATCH_ROWS],
    ) {
        let mut moving: [u8; BATCH_ROWS] = std::array::from_fn(|row| row as u8);
        let (nodes, cells) = (&self.nodes[..], &bins.bins[first..]);
        while count > 0 {
            let mut kept = 0;
            for at in 0..count.min(BATCH_ROWS) {
                let row = usize::from(moving[at]);
                let (here, node) = (places[row], nodes[places[row] as usize]);
                let next = self.next(node, cells[usize::from(node.feature) * bins.rows + row]);
                prefetch(nodes, next);
                (places[row], moving[kept % BATCH_ROWS]) = (next as u32, row as u8);
                kept += usize::from(node.left != here);
            }
            count = kept;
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
