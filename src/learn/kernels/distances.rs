//! Squared distances as sums of squared differences, which are exactly 0 between equal points.

use std::ops::Range;

use pulp::Simd;

use super::{Lanes, dispatch};
use crate::learn::Block;

/// The processor reads ahead in only so many columns at once.
const FEATURES_AT_ONCE: usize = 32;

/// Writes each row's squared distance from each of `points`, which lie one after another. `out`
/// holds a padded column per point.
pub fn squared_distances(block: &Block, points: &[f64], out: &mut [f64]) {
    #[inline(always)]
    fn kernel(simd: impl Simd, block: &Block, points: &[f64], out: &mut [f64]) {
        let (width, stride) = (block.width(), block.stride());
        let count = points.len() / width;
        out[..count * stride].fill(0.0);
        for start in (0..width).step_by(FEATURES_AT_ONCE) {
            let mut first = 0;
            while first < count {
                let features = start..width.min(start + FEATURES_AT_ONCE);
                let (points, out) = (&points[first * width..], &mut out[first * stride..]);
                first += match count - first {
                    1 => add::<_, 1>(simd, block, features, points, out),
                    2 => add::<_, 2>(simd, block, features, points, out),
                    3 | 5 | 6 => add::<_, 3>(simd, block, features, points, out),
                    _ => add::<_, 4>(simd, block, features, points, out),
                };
            }
        }
    }
    dispatch!(kernel(block, points, out))
}

/// Adds these features' share for the first `P` points, and returns `P`.
#[inline(always)]
fn add<S: Simd, const P: usize>(
    simd: S,
    block: &Block,
    features: Range<usize>,
    points: &[f64],
    out: &mut [f64],
) -> usize {
    let (stride, lanes) = (block.stride(), S::F64_LANES);
    let mut group: [&[f64]; P] = [&[]; P];
    for (index, point) in group.iter_mut().enumerate() {
        *point = &points[index * block.width()..][features.clone()];
    }
    let columns = &block.cells()[features.start * stride..];
    for at in (0..stride).step_by(2 * lanes) {
        let mut sums = [[Lanes::<f64, S>::splat(simd, 0.0); 2]; P];
        for place in 0..features.len() {
            let cells = &columns[place * stride + at..][..2 * lanes];
            for (sums, point) in sums.iter_mut().zip(group) {
                for (half, sum) in sums.iter_mut().enumerate() {
                    let gap = Lanes::<f64, S>::load(simd, &cells[half * lanes..]) - point[place];
                    *sum = gap.mul_add(gap, *sum);
                }
            }
        }
        for (point, sums) in sums.into_iter().enumerate() {
            for (half, sum) in sums.into_iter().enumerate() {
                let out = &mut out[point * stride + at + half * lanes..];
                (sum + Lanes::load(simd, out)).store(out);
            }
        }
    }
    P
}
