//! Gaussian kernel values, between some points and a panel of others.

use aligned_vec::{AVec, ConstAlign};
use pulp::Simd;

use crate::learn::kernels::{Lanes, Real, dispatch};

/// Points in a panel.
pub const PANEL: usize = 64;

/// One point's kernel values with a panel.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Similarities<T>(pub [T; PANEL]);

/// Points in groups of [`PANEL`], each group stored feature by feature. The last is padded with
/// points at the origin.
#[derive(Clone, Debug, PartialEq)]
pub struct Panels<T> {
    width: usize,
    cells: AVec<T, ConstAlign<64>>,
}

impl<T: Real + From<f32> + Into<f64>> Panels<T> {
    pub fn new<'a>(width: usize, points: impl ExactSizeIterator<Item = &'a [f32]>) -> Self {
        let length = points.len().next_multiple_of(PANEL) * width;
        let mut cells = AVec::from_iter(64, std::iter::repeat_n(T::zeroed(), length));
        for (index, point) in points.enumerate() {
            let panel = &mut cells[index / PANEL * PANEL * width..];
            for (feature, &value) in panel.chunks_exact_mut(PANEL).zip(point) {
                feature[index % PANEL] = value.into();
            }
        }
        Self { width, cells }
    }

    /// Writes exp(−‖a − b‖²) for each a of `points` and each b of one panel. The value for a pair
    /// depends on nothing else.
    pub fn compare(&self, panel: usize, points: &[&[T]], out: &mut [Similarities<T>]) {
        let panel = &self.cells[panel * PANEL * self.width..][..PANEL * self.width];
        dispatch!(compare(panel.as_chunks().0, points, out));
    }
}

#[inline(always)]
fn compare<T: Real + Into<f64>, S: Simd>(
    simd: S,
    panel: &[[T; PANEL]],
    points: &[&[T]],
    out: &mut [Similarities<T>],
) {
    let (fours, rest) = points.as_chunks::<4>();
    for (points, out) in fours.iter().zip(out.chunks_exact_mut(4)) {
        if S::REGISTER_COUNT >= 32 {
            compare_tile::<T, S, 4, 4>(simd, panel, *points, out);
        } else {
            compare_tile::<T, S, 4, 2>(simd, panel, *points, out);
        }
    }
    for (&point, out) in rest.iter().zip(out[4 * fours.len()..].chunks_exact_mut(1)) {
        compare_tile::<T, S, 1, 4>(simd, panel, [point], out);
    }
}

/// `P` points at a time against `V` registers. Differences are taken directly, since
/// ‖a‖² + ‖b‖² − 2a·b loses every digit when σ is small beside the data's range.
#[inline(always)]
fn compare_tile<T: Real + Into<f64>, S: Simd, const P: usize, const V: usize>(
    simd: S,
    panel: &[[T; PANEL]],
    mut points: [&[T]; P],
    out: &mut [Similarities<T>],
) {
    let count = Lanes::<T, S>::COUNT;
    for point in &mut points {
        *point = &point[..panel.len()];
    }
    for first in (0..PANEL).step_by(V * count) {
        let mut sums = [[Lanes::<T, S>::splat(simd, 0.0); V]; P];
        for (feature, others) in panel.iter().enumerate() {
            let others = &others[first..][..V * count];
            for p in 0..P {
                let value = Lanes::<T, S>::splat(simd, points[p][feature].into());
                for v in 0..V {
                    let difference = Lanes::load(simd, &others[v * count..]) - value;
                    sums[p][v] = difference.mul_add(difference, sums[p][v]);
                }
            }
        }
        for p in 0..P {
            for v in 0..V {
                sums[p][v].store(&mut out[p].0[first + v * count..]);
            }
        }
    }
    for out in &mut out[..P] {
        for values in out.0.chunks_exact_mut(count) {
            (-Lanes::load(simd, values)).exp().store(values);
        }
    }
}
