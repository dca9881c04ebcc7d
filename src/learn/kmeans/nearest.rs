//! Each row's nearest centre.
//!
//! [`label_exactly`] defines the answer, in double precision. A [`Screen`] reaches the same answer
//! several times sooner: it ranks the centres in single precision with a bound on the rounding
//! error, and hands over only the rows that are too close to call.

use aligned_vec::{AVec, ConstAlign};
use bytemuck::cast;
use pulp::Simd;

use crate::learn::{
    Block,
    kernels::{Lanes, Lookahead, dispatch},
    survey::squared_distances,
};

/// Centres that are scored at once.
const GROUP: usize = 4;
/// Rows that are converted to single precision at once.
const TILE: usize = 64;
/// The bias of a place that only fills up the last group.
const NO_CENTRE: f32 = 1e30;

#[inline(always)]
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..4 {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

/// Sets the labels of `rows`. Of centres that are equally near, the first wins.
pub fn label_exactly(block: &Block, rows: &[usize], centres: &[f64], labels: &mut [u16]) {
    let mut distances = vec![0.0; centres.len() / block.width() * Block::LANES];
    Block::with_spare(|batch| {
        for rows in rows.chunks(Block::LANES) {
            batch.reset(rows.len(), block.width());
            for feature in 0..block.width() {
                let cells = batch.column_mut(feature).iter_mut().zip(rows);
                cells.for_each(|(cell, &row)| *cell = block.column(feature)[row]);
            }
            squared_distances(batch, centres, &mut distances);
            for (place, &row) in rows.iter().enumerate() {
                let distances = distances[place..].iter().step_by(Block::LANES).enumerate();
                labels[row] = distances.min_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |a| a.0 as u16);
            }
        }
    });
}

#[inline(always)]
pub fn read_row(block: &Block, row: usize, point: &mut [f64]) {
    let (cells, stride) = (&block.cells()[row..], block.stride());
    for (feature, value) in point.iter_mut().enumerate() {
        *value = cells[feature * stride];
    }
}

/// The nearest centres of a block's rows. Both lists may be longer than the block.
#[derive(Default)]
pub struct Assignment {
    pub labels: Vec<u16>,
    /// At least how much further the second nearest centre is, times [`Screen::unit`].
    pub margins: Vec<f32>,
}

/// Centres made ready for ranking by |c|² − 2 x·c, which differs from the squared distance by |x|².
pub struct Screen<'a> {
    centres: &'a [f64],
    /// Rounding errors grow with the distance from here. A median is not dragged off by outliers.
    origin: Vec<f64>,
    /// The factor that brings every centre's coordinates within ±1.
    pub unit: f64,
    /// −2c, by group, then feature, then centre.
    factors: Vec<[f32; GROUP]>,
    /// |c|², less its share of the error.
    biases: Vec<[f32; GROUP]>,
    /// The greatest |c|².
    greatest_norm: f64,
    /// The relative error γ of a sum over the features. A score is wrong by less than
    /// γ (|c|² + 2|x||c|), and so by less than γ (5|c|² + |x|² / 4).
    error: f64,
    /// The lowest bits of a squared distance, which give way to its centre's number. Whole-number
    /// comparisons then rank both at once, and leave the floating-point units to the products.
    label_mask: u32,
}

impl<'a> Screen<'a> {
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
        let error = (width + 24) as f64 * f64::from(f32::EPSILON) / 2.0;
        let mut greatest_norm = 0.0_f64;
        let mut factors = vec![[0.0; GROUP]; k.div_ceil(GROUP) * width];
        let mut biases = vec![[NO_CENTRE; GROUP]; k.div_ceil(GROUP)];
        for (cluster, centre) in centres.chunks_exact(width).enumerate() {
            let (group, place, mut norm) = (cluster / GROUP, cluster % GROUP, 0.0);
            for feature in 0..width {
                let value = (centre[feature] - origin[feature]) * unit;
                factors[group * width + feature][place] = (-2.0 * value) as f32;
                norm += value * value;
            }
            biases[group][place] = (norm * (1.0 - 5.0 * error)) as f32;
            greatest_norm = greatest_norm.max(norm);
        }
        let label_mask = (GROUP * biases.len()).next_power_of_two() as u32 - 1;
        Self { centres, origin, unit, factors, biases, greatest_norm, error, label_mask }
    }

    pub fn assign(&self, block: &Block, ahead: Lookahead<'_>, out: &mut Assignment) {
        #[inline(always)]
        fn kernel<S: Simd>(
            simd: S,
            screen: &Screen<'_>,
            block: &Block,
            ahead: Lookahead<'_>,
            out: &mut Assignment,
        ) {
            match S::REGISTER_COUNT {
                32.. => screen.rank::<S, 4>(simd, block, ahead, out),
                _ => screen.rank::<S, 2>(simd, block, ahead, out),
            }
        }
        out.labels.resize(block.rows().next_multiple_of(TILE), 0);
        out.margins.resize(out.labels.len(), 0.0);
        dispatch!(kernel(self, block, ahead, out));
        let margins = &out.margins[..block.rows()];
        if !margins.iter().fold(true, |all, &margin| all & is_clear(margin)) {
            let close: Vec<usize> =
                (0..margins.len()).filter(|&row| !is_clear(margins[row])).collect();
            label_exactly(block, &close, self.centres, &mut out.labels);
        }
    }

    /// Works on `V` registers of rows at a time.
    #[inline(always)]
    fn rank<S: Simd, const V: usize>(
        &self,
        simd: S,
        block: &Block,
        mut ahead: Lookahead<'_>,
        out: &mut Assignment,
    ) {
        let mut labels = [0.0_f32; TILE];
        let mut tile: AVec<[f32; TILE], ConstAlign<64>> = AVec::new(64);
        tile.resize(block.width(), [0.0; TILE]);
        let unit = self.unit;
        for first in (0..block.rows()).step_by(TILE) {
            for (feature, (row, &origin)) in tile.iter_mut().zip(&self.origin).enumerate() {
                for (out, cell) in row.iter_mut().zip(&block.column(feature)[first..]) {
                    *out = ((cell - origin) * unit) as f32;
                }
            }
            let margins = &mut out.margins[first..][..TILE];
            let (mut at, end) = (0, TILE.min(block.stride() - first));
            while at + V * S::F32_LANES <= end {
                self.rank_rows::<S, V>(simd, &tile, at, &mut ahead, &mut labels, margins);
                at += V * S::F32_LANES;
            }
            for at in (at..end).step_by(S::F32_LANES) {
                self.rank_rows::<S, 1>(simd, &tile, at, &mut ahead, &mut labels, margins);
            }
            for (out, label) in out.labels[first..][..TILE].iter_mut().zip(labels) {
                *out = (label.to_bits() & self.label_mask) as u16;
            }
        }
    }

    #[inline(always)]
    fn rank_rows<S: Simd, const V: usize>(
        &self,
        simd: S,
        tile: &[[f32; TILE]],
        at: usize,
        ahead: &mut Lookahead<'_>,
        labels: &mut [f32],
        margins: &mut [f32],
    ) {
        let (lanes, zero) = (S::F32_LANES, Lanes::<f32, S>::splat(simd, 0.0));
        assert!(at <= TILE - V * lanes);
        let mut norms = [zero; V];
        for row in tile {
            for (v, norm) in norms.iter_mut().enumerate() {
                let x = Lanes::load(simd, &row[at + v * lanes..]);
                *norm = x.mul_add(x, *norm);
            }
        }
        for norm in &mut norms {
            // Too large a |x|² only narrows the margin.
            *norm = *norm * (1.0 + 2.0 * self.error);
        }
        // For each row, the least squared distance and the second least.
        let mut ranks = [[simd.splat_i32s(f32::MAX.to_bits() as i32); 2]; V];
        let (mut cluster, value_mask) = (simd.splat_u32s(0), simd.splat_u32s(!self.label_mask));
        for (factors, biases) in self.factors.chunks_exact(tile.len()).zip(&self.biases) {
            let mut scores = [[zero; V]; GROUP];
            for (scores, bias) in scores.iter_mut().zip(biases) {
                *scores = [Lanes::new(simd, simd.splat_f32s(*bias)); V];
            }
            let mut coming = ahead.stream(tile.len(), GROUP * V * lanes);
            for (row, factors) in tile.iter().zip(factors) {
                coming.fetch();
                for (scores, factor) in scores.iter_mut().zip(factors) {
                    let factor = Lanes::new(simd, simd.splat_f32s(*factor));
                    for (v, score) in scores.iter_mut().enumerate() {
                        *score = Lanes::load(simd, &row[at + v * lanes..]).mul_add(factor, *score);
                    }
                }
            }
            for scores in scores {
                for (v, [least, second]) in ranks.iter_mut().enumerate() {
                    let value = simd.and_u32s(cast((scores[v] + norms[v]).vector), value_mask);
                    let key = cast(simd.or_u32s(value, cluster));
                    *second = simd.min_i32s(*second, simd.max_i32s(*least, key));
                    *least = simd.min_i32s(*least, key);
                }
                cluster = simd.add_u32s(cluster, simd.splat_u32s(1));
            }
        }
        let blur = f64::from(self.label_mask + 4) * f64::from(f32::EPSILON) * 2.0;
        for (v, ([least, second], norm)) in ranks.into_iter().zip(norms).enumerate() {
            let least = Lanes::<f32, S>::new(simd, cast(least));
            // The constant covers underflow.
            let slack = norm * (0.25 * self.error) + 1e-30;
            let near = least.abs() * (1.0 + blur);
            // The winner has |c|² ≤ 2|x|² + 2|x − c|².
            let winner = ((norm + near) * 3.0).min(zero.constant(self.greatest_norm));
            let near = near + slack + winner * (10.0 * self.error);
            let far = (Lanes::<f32, S>::new(simd, cast(second)) * (1.0 - blur) - slack).max(zero);
            let near = Lanes::<f32, S>::new(simd, simd.sqrt_f32s(near.vector));
            let far = Lanes::<f32, S>::new(simd, simd.sqrt_f32s(far.vector));
            (far * (1.0 - 1e-6) - near).store(&mut margins[at + v * lanes..]);
            least.store(&mut labels[at + v * lanes..]);
        }
    }
}

/// Whether a margin settles a row's cluster. Overflow leaves NaN, which does not.
#[inline]
pub fn is_clear(margin: f32) -> bool {
    margin > 0.0
}
