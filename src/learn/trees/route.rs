//! Finds the leaves that rows fall into.

use std::ops::Range;

use pulp::Simd;

use super::{
    bins::{Columns, prefetch},
    tree::Tree,
};
use crate::learn::kernels::dispatch;

/// Paths that are followed side by side, so that each one's loads wait while the others' run.
pub const ABREAST: usize = 8;

/// The rows that a sweep holds in registers.
const SWEEP: usize = 128;

/// The rows that go down a large tree together. A byte can count them.
const FLOCK: usize = 255;

/// One row's leaf in each of the trees.
#[inline(always)]
pub fn descend(trees: [&Tree; ABREAST], row: usize, bins: Columns<'_>) -> [usize; ABREAST] {
    let mut places = [0; ABREAST];
    let mut moved = !bins.bins.is_empty();
    while moved {
        moved = false;
        for path in 0..ABREAST {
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
        bins: Columns<'_>,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize),
    ) {
        if rows.len() >= SWEEP && self.is_small() {
            let mut leaves = [0; SWEEP];
            for start in (0..rows.len()).step_by(SWEEP) {
                // The last sweep overlaps the one before, so that it is whole.
                let first = start.min(rows.len() - SWEEP);
                self.sweep(bins, rows.start + first, &mut leaves);
                (start..first + SWEEP).for_each(|at| visit(at, usize::from(leaves[at - first])));
            }
            return;
        }
        let mut leaves = [0; FLOCK + 1];
        for start in (0..rows.len()).step_by(FLOCK) {
            let count = FLOCK.min(rows.len() - start);
            if self.nodes.len() > 1 {
                self.lead_flock(bins, rows.start + start, count as u8, &mut leaves);
            }
            (start..start + count).zip(&leaves).for_each(|(at, &leaf)| visit(at, leaf as usize));
        }
    }

    /// Takes all the rows that have not arrived one step down, again and again. No step waits for
    /// another, so the nodes of a tree that is not in the cache are all fetched at once.
    fn lead_flock(
        &self,
        bins: Columns<'_>,
        first: usize,
        count: u8,
        places: &mut [u32; FLOCK + 1],
    ) {
        let mut moving: [u8; FLOCK + 1] = std::array::from_fn(|row| row as u8);
        let (nodes, cells, mut count) = (&self.nodes[..], &bins.bins[first..], count);
        places[..count.into()].fill(0);
        while count > 0 {
            let mut kept = 0_u8;
            for at in 0..usize::from(count) {
                let row = usize::from(moving[at]);
                let (here, node) = (places[row], nodes[places[row] as usize]);
                let next = self.next(node, cells[usize::from(node.feature) * bins.rows + row]);
                prefetch(nodes, next);
                (places[row], moving[usize::from(kept)]) = (next as u32, row as u8);
                kept += u8::from(node.left != here);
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
    pub fn add_to(&self, bins: Columns<'_>, rows: Range<usize>, scores: &mut [f64]) {
        let stride = rows.len();
        if self.shares.is_empty() {
            let nodes = &self.nodes[..];
            self.route(bins, rows, |at, leaf| scores[at] += f64::from(nodes[leaf].value()));
        } else {
            self.route(bins, rows, |at, leaf| self.add_leaf(leaf, &mut scores[at..], stride));
        }
    }

    /// Whether a node's number fits a byte, and putting every test to every row is the quicker way.
    fn is_small(&self) -> bool {
        let levels = || self.sets.iter().map(|byte| byte.count_ones()).sum::<u32>();
        self.nodes.len() <= 256 && levels() <= 512
    }

    /// Puts each test in turn to all the rows, and moves on those that stand at its node.
    fn sweep(&self, bins: Columns<'_>, first: usize, leaves: &mut [u8; SWEEP]) {
        #[inline(always)]
        fn kernel<S: Simd>(simd: S, tree: &Tree, bins: Columns<'_>, first: usize, out: &mut [u8]) {
            let mut places = [0_u8; SWEEP];
            for (at, &node) in tree.nodes.iter().enumerate() {
                if node.left as usize == at {
                    continue;
                }
                let column = &bins.column(usize::from(node.feature))[first..][..SWEEP];
                let (at, left) = (at as u8, node.left as u8);
                if node.tests_set() {
                    for (index, &byte) in tree.set(node).iter().enumerate() {
                        let mut bits = byte;
                        while bits != 0 {
                            let bin = (index * 8) as u8 + bits.trailing_zeros() as u8;
                            advance(simd, &mut places, column, (bin, 0), [at, left + 1, at]);
                            bits &= bits - 1;
                        }
                    }
                }
                advance(simd, &mut places, column, (node.low, node.span), [at, left, left + 1]);
            }
            out.copy_from_slice(&places);
        }
        dispatch!(kernel(self, bins, first, leaves));
    }
}

/// Moves the rows at `from` to `inside` if their bin is in `low..=low + span`, else to `outside`.
#[inline(always)]
fn advance<S: Simd>(
    _: S,
    places: &mut [u8; SWEEP],
    bins: &[u8],
    (low, span): (u8, u8),
    [from, inside, outside]: [u8; 3],
) {
    for (place, bin) in places.iter_mut().zip(&bins[..SWEEP]) {
        let next = if bin.wrapping_sub(low) <= span { inside } else { outside };
        *place = if *place == from { next } else { *place };
    }
}
