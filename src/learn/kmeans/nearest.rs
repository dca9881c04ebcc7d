//! Each row's nearest centre.
//!
//! [`label_exactly`] defines the answer, in double precision. A [`CentreRanker`] reaches the same
//! answer five times sooner on the benchmark's `kmeans-ill-scaled`. It ranks the centres in single
//! precision with a bound on the rounding error, and hands over the rows that are too close to call.

use std::ops::Range;

use bytemuck::cast_slice;
use pulp::Simd;

use crate::learn::{
    Block,
    aligned::zeros,
    kernels::{
        Lanes, dispatch,
        product::{Left, PART_DEPTH, Start, product},
        squared_distances,
    },
};

/// The rows and the centres that are scored at once, within the first-level cache.
const TILE: usize = 64;
const GROUP: usize = 72;

/// The nearest centre of each row.
pub fn labels(block: &Block, centres: &[f64]) -> Vec<u16> {
    let mut found = Assignment::default();
    // A few rows do not repay the making of a ranker.
    if block.rows() <= 2 * Block::LANES {
        found.labels.resize(block.rows(), 0);
        label_exactly(block, &Vec::from_iter(0..block.rows()), centres, &mut found.labels);
    } else {
        CentreRanker::new(centres, block.width()).assign(block, &mut found);
    }
    found.labels.truncate(block.rows());
    found.labels
}

/// Sets the labels of `rows`. Of centres that are equally near, the first wins.
pub fn label_exactly(block: &Block, rows: &[usize], centres: &[f64], labels: &mut [u16]) {
    let mut distances = vec![0.0; centres.len() / block.width() * Block::LANES];
    let mut batch = Block::default();
    for rows in rows.chunks(Block::LANES) {
        batch.reset(rows.len(), block.width());
        for feature in 0..block.width() {
            let cells = batch.column_mut(feature).iter_mut().zip(rows);
            cells.for_each(|(cell, &row)| *cell = block.column(feature)[row]);
        }
        squared_distances(&batch, centres, &mut distances);
        for (place, &row) in rows.iter().enumerate() {
            let distances = distances[place..].iter().step_by(Block::LANES).enumerate();
            labels[row] = distances.min_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |a| a.0 as u16);
        }
    }
}

#[inline(always)]
pub fn read_row(block: &Block, row: usize, point: &mut [f64]) {
    for (value, column) in point.iter_mut().zip(block.cells().chunks_exact(block.stride())) {
        *value = column[row];
    }
}

/// The nearest centres of a block's rows. Both lists may be longer than the block.
#[derive(Default)]
pub struct Assignment {
    pub labels: Vec<u16>,
    /// A lower bound on how much further the second nearest centre is, times [`CentreRanker::unit`].
    pub margins: Vec<f32>,
}

/// Centres made ready for ranking by |c|² − 2 x·c, which differs from the squared distance by |x|².
pub struct CentreRanker<'a> {
    centres: &'a [f64],
    /// Rounding errors grow with the distance from here. A median is not dragged off by outliers.
    origin: Vec<f64>,
    /// The factor that brings every centre's coordinates within ±1.
    pub unit: f64,
    /// −2c, centres × features.
    factors: Vec<f32>,
    /// |c|², less its share of the error.
    biases: Vec<f32>,
    /// The greatest |c|².
    greatest_norm: f64,
    /// The relative error γ of a sum over the features. A score is wrong by less than
    /// γ (|c|² + 2|x||c|), and so by less than γ (5|c|² + |x|² / 4).
    error: f64,
    /// The lowest bits of a squared distance, which give way to its centre's number. Whole-number
    /// comparisons then rank both at once, and leave the floating-point units to the products.
    label_mask: u32,
}

impl<'a> CentreRanker<'a> {
    pub fn new(centres: &'a [f64], width: usize) -> Self {
        let k = centres.len() / width;
        let mut values = Vec::with_capacity(k);
        let mut reach = 0.0_f64;
        let median = |feature: usize| {
            values.clear();
            values.extend(centres[feature..].iter().step_by(width));
            let median = *values.select_nth_unstable_by(k / 2, f64::total_cmp).1;
            reach = values.iter().fold(reach, |reach, value| reach.max((value - median).abs()));
            median
        };
        let origin: Vec<f64> = (0..width).map(median).collect();
        let unit = if reach.is_normal() { 1.0 / reach } else { 1.0 };
        let additions = width.min(PART_DEPTH) + width.div_ceil(PART_DEPTH);
        let error = (additions + 24) as f64 * f64::from(f32::EPSILON) / 2.0;
        let mut greatest_norm = 0.0_f64;
        let (mut factors, mut biases) = (Vec::with_capacity(centres.len()), Vec::with_capacity(k));
        for centre in centres.chunks_exact(width) {
            let values = centre.iter().zip(&origin).map(|(value, origin)| (value - origin) * unit);
            let norm: f64 = values.clone().map(|value| value * value).sum();
            factors.extend(values.map(|value| (-2.0 * value) as f32));
            biases.push((norm * (1.0 - 5.0 * error)) as f32);
            greatest_norm = greatest_norm.max(norm);
        }
        let label_mask = k.next_power_of_two() as u32 - 1;
        Self { centres, origin, unit, factors, biases, greatest_norm, error, label_mask }
    }

    pub fn assign(&self, block: &Block, out: &mut Assignment) {
        let (width, stride) = (block.width(), block.stride());
        out.labels.resize(stride, 0);
        out.margins.resize(stride, 0.0);
        // A tile's features, and its scores for a group of centres.
        let tile = &mut zeros(width * TILE.min(stride))[..];
        let scores = &mut zeros(GROUP.min(self.biases.len()) * TILE)[..];
        for first in (0..stride).step_by(TILE) {
            let rows = TILE.min(stride - first);
            let mut ranking = NearestTwo::new();
            dispatch!(convert(self, block, first..first + rows, tile, &mut ranking.norms));
            for (group, biases) in self.biases.chunks(GROUP).enumerate() {
                let factors = &self.factors[group * GROUP * width..];
                let factors = Left::new(factors, (biases.len(), width), width);
                product(factors, (tile, rows), Start::Row(&ranking.norms), scores);
                let scores = &scores[..biases.len() * rows];
                dispatch!(rank(self, group * GROUP, biases, scores, &mut ranking));
            }
            let labels = &mut out.labels[first..][..rows];
            dispatch!(conclude(self, &ranking, labels, &mut out.margins[first..][..rows]));
        }
        let margins = &out.margins[..block.rows()];
        if !margins.iter().fold(true, |all, &margin| all & is_clear(margin)) {
            let close: Vec<usize> =
                (0..margins.len()).filter(|&row| !is_clear(margins[row])).collect();
            label_exactly(block, &close, self.centres, &mut out.labels);
        }
    }
}

/// What is known of each row of a tile.
struct NearestTwo {
    /// An upper bound on |x|².
    norms: [f32; TILE],
    /// The least squared distance so far and the second least: their bits, with the centre's number.
    least: [i32; TILE],
    second: [i32; TILE],
}

impl NearestTwo {
    fn new() -> Self {
        let none = [f32::MAX.to_bits() as i32; TILE];
        Self { norms: [0.0; TILE], least: none, second: none }
    }
}

/// Writes these rows of each column to `tile`, measured from the origin in the ranker's unit.
#[inline(always)]
fn convert(
    _: impl Simd,
    ranker: &CentreRanker<'_>,
    block: &Block,
    rows: Range<usize>,
    tile: &mut [f32],
    norms: &mut [f32; TILE],
) {
    const STEP: usize = Block::LANES;
    let columns = block.cells().chunks_exact(block.stride()).zip(&ranker.origin);
    let (unit, norms) = (ranker.unit, &mut norms[..rows.len()]);
    for ((column, &origin), out) in columns.zip(tile.chunks_exact_mut(rows.len())) {
        let cells = column[rows.clone()].as_chunks::<STEP>().0.iter();
        let out = out.as_chunks_mut::<STEP>().0.iter_mut().zip(norms.as_chunks_mut::<STEP>().0);
        for (cells, (out, norms)) in cells.zip(out) {
            let values: [f32; STEP] =
                std::array::from_fn(|at| ((cells[at] - origin) * unit) as f32);
            *norms = std::array::from_fn(|at| norms[at] + values[at] * values[at]);
            *out = values;
        }
    }
    // Too large a |x|² only narrows the margin.
    let raised = 1.0 + (block.width() + 24) as f32 * f32::EPSILON;
    norms.iter_mut().for_each(|norm| *norm *= raised);
}

/// Enters the centres from `first` on. `scores` has a row of |x|² − 2 x·c for each of their `biases`.
#[inline(always)]
fn rank(
    _: impl Simd,
    ranker: &CentreRanker<'_>,
    first: usize,
    biases: &[f32],
    scores: &[f32],
    ranking: &mut NearestTwo,
) {
    let (rows, value_mask) = (scores.len() / biases.len(), !ranker.label_mask);
    for at in (0..rows).step_by(Block::LANES) {
        let places = at..at + Block::LANES;
        let mut least: [i32; Block::LANES] =
            ranking.least[places.clone()].try_into().expect("so many");
        let mut second: [i32; Block::LANES] =
            ranking.second[places.clone()].try_into().expect("so many");
        for (cluster, (scores, &bias)) in
            (first as u32..).zip(scores.chunks_exact(rows).zip(biases))
        {
            let ranks = least.iter_mut().zip(&mut second);
            for ((least, second), score) in ranks.zip(&scores[places.clone()]) {
                let key = ((score + bias).to_bits() & value_mask | cluster) as i32;
                *second = (*second).min((*least).max(key));
                *least = (*least).min(key);
            }
        }
        ranking.least[places.clone()].copy_from_slice(&least);
        ranking.second[places].copy_from_slice(&second);
    }
}

/// Writes each row's nearest centre, and its margin with every rounding error taken off.
#[inline(always)]
fn conclude<S: Simd>(
    simd: S,
    ranker: &CentreRanker<'_>,
    ranking: &NearestTwo,
    labels: &mut [u16],
    margins: &mut [f32],
) {
    let zero = Lanes::<f32, S>::splat(simd, 0.0);
    // Each part of the product is added to a sum that holds |x|².
    let carried = (ranker.origin.len().div_ceil(PART_DEPTH) + 1) as f64 * f64::from(f32::EPSILON);
    let blur = f64::from(ranker.label_mask + 4) * f64::from(f32::EPSILON) * 2.0;
    for at in (0..margins.len()).step_by(S::F32_LANES) {
        let norm = Lanes::load(simd, &ranking.norms[at..]);
        // The constant covers underflow.
        let slack = norm * (0.25 * ranker.error + carried) + 1e-30;
        let near =
            Lanes::<f32, S>::load(simd, cast_slice(&ranking.least[at..])).abs() * (1.0 + blur);
        // The winner has |c|² ≤ 2|x|² + 2|x − c|².
        let winner = ((norm + near) * 3.0).min(zero.constant(ranker.greatest_norm));
        let near = near + slack + winner * (10.0 * ranker.error);
        let far = (Lanes::<f32, S>::load(simd, cast_slice(&ranking.second[at..])) * (1.0 - blur)
            - slack)
            .max(zero);
        let near = Lanes::<f32, S>::new(simd, simd.sqrt_f32s(near.vector));
        let far = Lanes::<f32, S>::new(simd, simd.sqrt_f32s(far.vector));
        (far * (1.0 - 1e-6) - near).store(&mut margins[at..]);
    }
    for (label, least) in labels.iter_mut().zip(ranking.least) {
        *label = (least as u32 & ranker.label_mask) as u16;
    }
}

/// Whether a margin settles a row's cluster. Overflow leaves NaN, which does not.
#[inline]
pub fn is_clear(margin: f32) -> bool {
    margin > 0.0
}
