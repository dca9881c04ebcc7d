//! The isolation forest of Liu, Ting and Zhou: random cuts part a strange row from the rest sooner.
//!
//! A path is measured as if the row had been among the tree's own. A row that lies `e` outside a
//! node's range `r` would have widened it, and been cut off there with chance e / (r + e). So rows
//! that a tree has not seen are on the scale of those it has, and the further out, the stranger.

use std::{f64::consts::EULER_GAMMA, ops::Range};

use ndarray::ArrayViewMut2;
use pulp::Simd;
use rand::{RngExt, seq::SliceRandom};
use rayon::prelude::*;

use crate::{
    compute::{Context, Point, Rng},
    learn::{
        About, Block, Packed, Task,
        aligned::{Aligned, zeros},
        kernels::{Lanes, dispatch},
        parameters::{Allowed::*, parameters},
    },
    problem::Result,
};

const LEAST_USUAL_ROWS: usize = 8;
const MOST_USUAL_ROWS: usize = 256;
/// The coordinate of a leaf.
const LEAF: u32 = u32::MAX;
/// A stored tree may be this deep, and hold numbers of this size.
const MOST_DEPTH: usize = 32;
const LARGEST: f32 = 1e6;
/// A tree watches this many of the coordinates that its own rows all agree in.
const MOST_FIXED: usize = 16;
/// The most rows that go through a tree together.
const TILE: usize = 288;
/// Rows whose path lengths make the history.
const WATCHED_ROWS: usize = 256;

parameters! {
    /// Scores a row by how few random cuts set it apart.
    pub struct IsolationForest {
        /// More trees give steadier scores.
        trees: usize = 100, allow Between(1, 2000);
        /// The rows that each tree is grown on. By default 256, or a quarter of a small table.
        rows_per_tree: usize, allow Between(2, 8192);
    }
}

#[derive(Debug)]
pub struct IsolationTrees {
    pub trees: Vec<IsolationTree>,
}

/// Each node is followed by its lower branch, and then by its upper one.
#[derive(Debug, Default)]
pub struct IsolationTree {
    /// What each node cuts, or [`LEAF`].
    pub coordinates: Packed<u32>,
    /// For each node: the least of its rows' values, the cut, the greatest, and the expected path
    /// length among that many rows.
    pub nodes: Packed<f32>,
    /// Coordinates that no cut could use, and the one value that the tree's rows have in each.
    pub fixed: Packed<u32>,
    pub fixed_values: Packed<f32>,
}

impl IsolationForest {
    pub const ABOUT: About = About {
        title: "Isolation forest",
        summary: "Finds rows that a few random cuts set apart. It is the quickest.",
        tasks: &[Task::Anomaly],
        ..About::USUAL
    };

    /// Grows trees on the first `usable` rows and `width` coordinates. The history is of how far
    /// each tree moves the rows' mean path lengths.
    pub(super) fn fit(
        &self,
        (sample, usable): (&Block, usize),
        width: usize,
        context: &Context,
    ) -> Result<(IsolationTrees, Self, Vec<Point>)> {
        // A tree knows its own rows a little better than new ones, so each row is in few trees.
        let usual = (usable / 4).clamp(LEAST_USUAL_ROWS, MOST_USUAL_ROWS);
        let size = self.rows_per_tree.unwrap_or(usual).min(usable);
        let grow = |stream: usize| {
            context.check()?;
            let mut rng = context.rng(stream as u64);
            let mut rows = rand::seq::index::sample(&mut rng, usable, size).into_vec();
            let candidates = Vec::from_iter(0..width as u32);
            let mut grower = Grower { sample, rng, candidates, tree: IsolationTree::default() };
            grower.note_fixed(&rows);
            grower.grow(&mut rows, size.next_power_of_two().ilog2());
            Ok(grower.tree)
        };
        let trees = (0..self.trees()).into_par_iter().map(grow).collect::<Result<_>>()?;
        let forest = IsolationTrees { trees };
        let history = forest.history(sample, width);
        Ok((forest, Self { rows_per_tree: Some(size), ..self.with_defaults() }, history))
    }
}

/// The mean length of a path in a random tree of so many rows.
fn expected_length(rows: usize) -> f32 {
    let count = rows as f64;
    match rows {
        0 | 1 => 0.0,
        2 => 1.0,
        _ => (2.0 * ((count - 1.0).ln() + EULER_GAMMA) - 2.0 * (count - 1.0) / count) as f32,
    }
}

struct Grower<'a> {
    sample: &'a Block,
    rng: Rng,
    /// The coordinates that vary among the tree's rows.
    candidates: Vec<u32>,
    tree: IsolationTree,
}

/// The least and the greatest of these rows' values, if they can be cut apart.
fn extent(sample: &Block, coordinate: u32, rows: &[usize]) -> Option<[f32; 2]> {
    let column = sample.column(coordinate as usize);
    let values = rows.iter().map(|&row| column[row] as f32);
    let [low, high] = values.fold([f32::MAX, f32::MIN], |[a, b], x| [a.min(x), b.max(x)]);
    (high - low).is_normal().then_some([low, high])
}

impl Grower<'_> {
    fn note_fixed(&mut self, rows: &[usize]) {
        let is_fixed = |at: &mut u32| extent(self.sample, *at, rows).is_none();
        let mut fixed = Vec::from_iter(self.candidates.extract_if(.., is_fixed));
        fixed.shuffle(&mut self.rng);
        fixed.truncate(MOST_FIXED);
        let value = |&at: &u32| self.sample.column(at as usize)[rows[0]] as f32;
        self.tree.fixed_values = fixed.iter().map(value).collect();
        self.tree.fixed = fixed.into();
    }

    fn grow(&mut self, rows: &mut [usize], levels_left: u32) {
        let length = expected_length(rows.len());
        let choice = (levels_left > 0 && rows.len() > 1).then(|| self.choose(rows)).flatten();
        let Some((coordinate, [low, high])) = choice else {
            self.tree.coordinates.push(LEAF);
            return self.tree.nodes.extend([0.0, 0.0, 0.0, length]);
        };
        let cut = (low + (high - low) * self.rng.random::<f32>()).min(high.next_down());
        self.tree.coordinates.push(coordinate);
        self.tree.nodes.extend([low, cut, high, length]);
        let (column, mut lower) = (self.sample.column(coordinate as usize), 0);
        for at in 0..rows.len() {
            if column[rows[at]] as f32 <= cut {
                rows.swap(lower, at);
                lower += 1;
            }
        }
        let (below, above) = rows.split_at_mut(lower);
        self.grow(below, levels_left - 1);
        self.grow(above, levels_left - 1);
    }

    /// Any of the coordinates that vary among these rows, each as likely.
    fn choose(&mut self, rows: &[usize]) -> Option<(u32, [f32; 2])> {
        (0..self.candidates.len()).find_map(|tried| {
            let drawn = self.rng.random_range(tried..self.candidates.len());
            self.candidates.swap(tried, drawn);
            Some((self.candidates[tried], extent(self.sample, self.candidates[tried], rows)?))
        })
    }
}

/// Some rows in single precision: a padded run of `length` for each coordinate.
struct Tile {
    cells: Aligned<f32>,
    length: usize,
    /// A run for each branch whose sibling is still to come.
    stack: Aligned<f32>,
}

impl Tile {
    fn load(&mut self, block: &Block, width: usize, rows: Range<usize>) {
        self.length = rows.len().next_multiple_of(Block::LANES);
        for (coordinate, run) in self.cells.chunks_exact_mut(self.length).take(width).enumerate() {
            let values = &block.column(coordinate)[rows.start..];
            run.iter_mut().zip(values).for_each(|(to, &value)| *to = value as f32);
        }
    }
}

impl IsolationTree {
    fn nodes(&self) -> &[[f32; 4]] {
        self.nodes.as_chunks().0
    }

    fn fixed(&self) -> impl Iterator<Item = (usize, f32)> {
        self.fixed.iter().map(|&at| at as usize).zip(self.fixed_values.iter().copied())
    }

    /// Adds each row's path length to `sums`. All rows visit every node, from the leaves up, which
    /// needs neither branches nor gathering.
    #[inline(always)]
    fn add_lengths<S: Simd>(&self, simd: S, tile: &mut Tile, sums: &mut [f64]) {
        let (length, lanes) = (tile.length, Lanes::<f32, S>::COUNT);
        let mut height = 0;
        for (&coordinate, &[low, cut, high, expected]) in
            self.coordinates.iter().zip(self.nodes()).rev()
        {
            if coordinate == LEAF {
                tile.stack[height * length..][..length].fill(expected);
                height += 1;
                continue;
            }
            height -= 1;
            let (upper, lower) =
                tile.stack[(height - 1) * length..][..2 * length].split_at_mut(length);
            let values = &tile.cells[coordinate as usize * length..][..length];
            let low = Lanes::<f32, S>::splat(simd, low.into());
            let (cut, high) = (low.constant(cut.into()), low.constant(high.into()));
            let runs = values.chunks_exact(lanes).zip(lower.chunks_exact(lanes));
            for ((values, lower), upper) in runs.zip(upper.chunks_exact_mut(lanes)) {
                let value = Lanes::load(simd, values);
                let onward = cut.if_less(value, Lanes::load(simd, upper), Lanes::load(simd, lower));
                let goes_on = (high - low) / (value.max(high) - value.min(low));
                (goes_on * onward + 1.0).store(upper);
            }
        }
        let lengths = &mut tile.stack[..length];
        for (coordinate, usual) in self.fixed() {
            for (length, value) in lengths.iter_mut().zip(&tile.cells[coordinate * length..]) {
                *length /= 1.0 + (value - usual).abs();
            }
        }
        for (sum, &length) in sums.iter_mut().zip(&*lengths) {
            *sum += f64::from(length);
        }
    }

    /// The position of each node's upper branch, or `None` unless the nodes make one tree.
    fn upper_branches(&self) -> Option<Vec<usize>> {
        // For each finished branch, its position and its depth.
        let (mut uppers, mut stack) = (vec![0; self.coordinates.len()], Vec::new());
        for (at, &coordinate) in self.coordinates.iter().enumerate().rev() {
            let mut depth = 0;
            if coordinate != LEAF {
                let [(_, below), (upper, above)]: [(usize, usize); 2] =
                    [stack.pop()?, stack.pop()?];
                (uppers[at], depth) = (upper, 1 + below.max(above));
            }
            (depth <= MOST_DEPTH).then(|| stack.push((at, depth)))?;
        }
        (stack.len() == 1).then_some(uppers)
    }

    /// Credits each coordinate with how much it shortens a point's path from the expected length.
    fn add_shortenings(&self, uppers: &[usize], point: &[f32], out: &mut [f64]) {
        let (nodes, mut at, mut reached) = (self.nodes(), 0, 1.0);
        let mut length = f64::from(nodes[0][3]);
        while self.coordinates[at] != LEAF {
            let (coordinate, [low, cut, high, expected]) =
                (self.coordinates[at] as usize, nodes[at]);
            let value = point[coordinate];
            let goes_on = f64::from((high - low) / (value.max(high) - value.min(low)));
            at = if cut < value { uppers[at] } else { at + 1 };
            let saved = reached * (f64::from(expected) - 1.0 - goes_on * f64::from(nodes[at][3]));
            out[coordinate] += saved;
            (length, reached) = (length - saved, reached * goes_on);
        }
        for (coordinate, usual) in self.fixed() {
            let shorter = length / f64::from(1.0 + (point[coordinate] - usual).abs());
            out[coordinate] += length - shorter;
            length = shorter;
        }
    }

    fn is_valid(&self, width: usize) -> bool {
        let is_sound = |(&coordinate, &[low, _, high, expected]): (&u32, &[f32; 4])| {
            let is_cut = (coordinate as usize) < width && low < high && (high - low).is_normal();
            (is_cut || coordinate == LEAF) && (0.0..=100.0).contains(&expected)
        };
        self.nodes.len() == 4 * self.coordinates.len()
            && self.nodes.iter().chain(self.fixed_values.iter()).all(|x| x.abs() <= LARGEST)
            && self.coordinates.iter().zip(self.nodes()).all(is_sound)
            && self.fixed.len() == self.fixed_values.len()
            && self.fixed().all(|(coordinate, _)| coordinate < width)
            && self.upper_branches().is_some()
    }
}

/// Adds the path lengths of as many rows as there are `sums`.
fn add_lengths(trees: &[IsolationTree], (block, width): (&Block, usize), sums: &mut [f64]) {
    #[inline(always)]
    fn kernel(simd: impl Simd, trees: &[IsolationTree], tile: &mut Tile, sums: &mut [f64]) {
        for tree in trees {
            tree.add_lengths(simd, tile, sums);
        }
    }
    let length =
        sums.len().div_ceil(sums.len().div_ceil(TILE).max(1)).max(1).next_multiple_of(Block::LANES);
    let mut tile =
        Tile { cells: zeros(width * length), length, stack: zeros((MOST_DEPTH + 1) * length) };
    for (first, sums) in (0..).step_by(length).zip(sums.chunks_mut(length)) {
        tile.load(block, width, first..first + sums.len());
        dispatch!(kernel(trees, &mut tile, sums));
    }
}

impl IsolationTrees {
    /// The sum of path lengths at which a row scores a half.
    fn expected_sum(&self) -> f64 {
        self.trees.iter().map(|tree| f64::from(tree.nodes[3])).sum()
    }

    /// 2^(−path length / expected length): from 0 to 1, and near 1 for a strange row.
    pub(super) fn score(&self, block: &Block, width: usize) -> Vec<f64> {
        let (mut sums, expected) = (vec![0.0; block.rows()], self.expected_sum());
        add_lengths(&self.trees, (block, width), &mut sums);
        sums.into_iter().map(|sum| (-sum / expected).exp2()).collect()
    }

    /// Writes rows × coordinates, and returns the base that each row's add up from.
    pub(super) fn explain(
        &self,
        block: &Block,
        width: usize,
        mut out: ArrayViewMut2<'_, f64>,
    ) -> f64 {
        let uppers = Vec::from_iter(self.trees.iter().filter_map(IsolationTree::upper_branches));
        let (expected, points) = (self.expected_sum(), block.view());
        for (point, mut out) in points.rows().into_iter().zip(out.rows_mut()) {
            let point = Vec::from_iter(point.iter().take(width).map(|&x| x as f32));
            let mut saved = vec![0.0; width];
            for (tree, uppers) in self.trees.iter().zip(&uppers) {
                tree.add_shortenings(uppers, &point, &mut saved);
            }
            // The score is ½ e^rise, and each coordinate has its share of the rise.
            let rate = std::f64::consts::LN_2 / expected;
            let rise = rate * saved.iter().sum::<f64>();
            let slope = 0.5 * rate * if rise == 0.0 { 1.0 } else { rise.exp_m1() / rise };
            out.iter_mut().zip(saved).for_each(|(out, saved)| *out = slope * saved);
        }
        0.5
    }

    fn history(&self, sample: &Block, width: usize) -> Vec<Point> {
        let (rows, start) = (sample.rows().min(WATCHED_ROWS), f64::from(self.trees[0].nodes[3]));
        let (mut means, mut history) = (vec![start; rows], vec![Point::new(0, start)]);
        for (count, tree) in (1..).zip(self.trees.chunks(1)) {
            let (mut lengths, mut moved) = (vec![0.0; rows], 0.0);
            add_lengths(tree, (sample, width), &mut lengths);
            for (mean, length) in means.iter_mut().zip(lengths) {
                let step = (length - *mean) / count as f64;
                (*mean, moved) = (*mean + step, moved + step.abs());
            }
            history.push(Point::new(count, moved / rows as f64));
        }
        history
    }

    pub(super) fn is_valid(&self, width: usize) -> bool {
        self.trees.iter().all(|tree| tree.is_valid(width)) && self.expected_sum() >= 1.0
    }

    pub(super) fn nodes(&self) -> usize {
        self.trees.iter().map(|tree| tree.coordinates.len() + tree.fixed.len()).sum()
    }
}
