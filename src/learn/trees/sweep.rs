//! Putting a split's test to all rows at once. That is the quickest way through a small tree, and
//! through the top of a large one. Without it the benchmark's `predict-boosting-1000` takes twice as
//! long, and `predict-forest-1000` 1.2 times. Treating small trees as large costs the first 1.24 times.

use std::ops::Range;

use pulp::Simd;

use super::{
    bins::BinColumns,
    tree::{Node, Tree},
};
use crate::learn::kernels::dispatch;

/// The rows that a sweep holds in registers.
pub const SWEEP: usize = 128;

/// A row's place is a byte.
const MOST_PLACES: usize = 256;
/// Testing this many rows in a sweep costs as much as leading one row down a step.
const ROWS_PER_STEP: u64 = 64;

/// A split, its place, and its left child's place.
type Placed = (Node, u8, u8);

impl Tree {
    /// Whether its nodes' own numbers can be their places, and its sets are quick to sweep.
    pub fn is_small(&self) -> bool {
        self.nodes.len() <= MOST_PLACES && count_bits(&self.sets) <= 512
    }

    /// [`Self::route`] for a small tree.
    #[inline]
    pub fn sweep_whole(
        &self,
        bins: BinColumns<'_>,
        rows: Range<usize>,
        visit: impl FnMut(usize, usize),
    ) {
        let splits = self.nodes.iter().enumerate().filter(|&(at, node)| node.left as usize != at);
        self.sweep(splits.map(|(at, &node)| (node, at as u8, node.left as u8)), bins, rows, visit);
    }

    /// Calls `visit` with each row's position in `rows` and its last place. Parents come first in
    /// `splits`, and there is a sweep's worth of rows up to the end of `rows`.
    #[inline]
    fn sweep(
        &self,
        splits: impl Iterator<Item = Placed> + Clone,
        bins: BinColumns<'_>,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize),
    ) {
        for start in rows.clone().step_by(SWEEP) {
            // The last sweep overlaps the one before, so that it is whole.
            let first = start.min(rows.end - SWEEP);
            let places = dispatch!(test_rows(self, splits.clone(), bins, first));
            (start..first + SWEEP)
                .for_each(|row| visit(row - rows.start, places[row - first].into()));
        }
    }
}

fn count_bits(bytes: &[u8]) -> u64 {
    bytes.iter().map(|byte| u64::from(byte.count_ones())).sum()
}

/// The splits of a large tree that enough of the training rows passed to be worth a sweep.
pub struct TreeTop<'a> {
    tree: &'a Tree,
    splits: Vec<Placed>,
    /// The node at each place.
    nodes: [u32; MOST_PLACES],
}

impl<'a> TreeTop<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let (mut splits, mut nodes) = (Vec::with_capacity(MOST_PLACES / 2), [0; MOST_PLACES]);
        let (mut place, mut end) = (0, 1);
        while place < end && end + 2 <= MOST_PLACES {
            let node = tree.nodes[nodes[place] as usize];
            let tests = 1 + if node.tests_set() { count_bits(tree.set(node)) } else { 0 };
            let pays =
                u64::from(node.rows) * ROWS_PER_STEP >= u64::from(tree.nodes[0].rows) * tests;
            if pays && node.left != nodes[place] {
                splits.push((node, place as u8, end as u8));
                (nodes[end], nodes[end + 1]) = (node.left, node.left + 1);
                end += 2;
            }
            place += 1;
        }
        Self { tree, splits, nodes }
    }

    /// Writes the node at which each row leaves the top of the tree.
    pub fn sweep(&self, bins: BinColumns<'_>, rows: Range<usize>, out: &mut [u32]) {
        let splits = self.splits.iter().copied();
        self.tree.sweep(splits, bins, rows, |at, place| out[at] = self.nodes[place]);
    }
}

/// Puts each test in turn to the rows from `first`, and moves on those that stand at its place.
#[inline(always)]
fn test_rows<S: Simd>(
    simd: S,
    tree: &Tree,
    splits: impl Iterator<Item = Placed>,
    bins: BinColumns<'_>,
    first: usize,
) -> [u8; SWEEP] {
    let mut places = [0_u8; SWEEP];
    for (node, at, left) in splits {
        let column = &bins.column(usize::from(node.feature))[first..][..SWEEP];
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
        // After the bins of a set have moved right, the rows that remain at the node go left.
        let range = if node.tests_set() { (0, u8::MAX) } else { (node.low, node.span) };
        advance(simd, &mut places, column, range, [at, left, left + 1]);
    }
    places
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
