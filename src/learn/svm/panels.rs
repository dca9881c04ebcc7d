//! Gaussian kernel values, between some points and a panel of others.
//!
//! Differences always serve. Products that skip zeros serve near points, and without them the
//! benchmark's `svm-categories` takes 2.5 times as long; with plain products, 2.2 times.

use pulp::Simd;

use crate::learn::{
    aligned::{Aligned, zeros},
    kernels::{
        Lanes, Real, dispatch, dot,
        product::{Left, Start, product},
    },
};

/// Points in a panel.
pub const PANEL: usize = 64;
/// Points that meet a panel in one call.
pub const GROUP: usize = 48;

/// ‖a‖² + ‖b‖² − 2a·b takes half the arithmetic of differences, but loses every digit when σ is
/// small beside the data's range. It serves panels whose ‖b‖² stay below this; a far `a` then has
/// the value 0 either way. The default σ makes ‖b‖² average 1.
const MOST_SQUARE_FOR_PRODUCTS: f64 = 8.0;
/// With few features the exponential takes most of the time, and rows lie close enough together
/// to need every digit.
const LEAST_FEATURES_FOR_PRODUCTS: usize = 12;

/// Adding a product costs about this many times as much when the zeros around it are skipped.
const COST_OF_SKIPPING: usize = 4;

pub trait Float: Real + From<f32> + Into<f64> + std::ops::Mul<Output = Self> {}

impl Float for f32 {}
impl Float for f64 {}

/// Points, one after another.
pub struct Points<T> {
    width: usize,
    cells: Vec<T>,
    /// Each one's −‖a‖² / 2.
    offsets: Vec<T>,
    /// Each one's features that are not 0. Empty unless the panels are sparse.
    entries: Vec<Vec<(u32, T)>>,
}

/// At most [`GROUP`] points.
#[derive(Clone, Copy)]
pub struct PointGroup<'a, T> {
    cells: &'a [T],
    offsets: &'a [T],
    entries: &'a [Vec<(u32, T)>],
}

impl<T: Float> Points<T> {
    pub fn groups(&self) -> impl Iterator<Item = PointGroup<'_, T>> {
        let parts = self.cells.chunks(GROUP * self.width).zip(self.offsets.chunks(GROUP));
        let entries = self.entries.chunks(GROUP).chain(std::iter::repeat(&[][..]));
        parts.zip(entries).map(|((cells, offsets), entries)| PointGroup { cells, offsets, entries })
    }
}

/// Points in groups of [`PANEL`], each group stored feature by feature. The last is padded with
/// points at the origin.
#[derive(Clone, Debug)]
pub struct Panels<T> {
    width: usize,
    cells: Aligned<T>,
    /// Each point's −‖b‖² / 2, for the panels that products serve.
    offsets: Vec<Option<[T; PANEL]>>,
    /// Whether most values are 0, as those of the points that meet them will then be.
    is_sparse: bool,
}

impl<T: Float> Panels<T> {
    pub fn new<'a>(width: usize, points: impl ExactSizeIterator<Item = &'a [f32]>) -> Self {
        let mut cells = zeros(points.len().next_multiple_of(PANEL) * width);
        let (points, mut offsets) = (points.collect::<Vec<_>>(), Vec::new());
        for (panel, points) in cells.chunks_exact_mut(PANEL * width).zip(points.chunks(PANEL)) {
            for (feature, out) in panel.chunks_exact_mut(PANEL).enumerate() {
                out.iter_mut().zip(points).for_each(|(out, point)| *out = point[feature].into());
            }
            let own = (width >= LEAST_FEATURES_FOR_PRODUCTS).then(|| dispatch!(offsets_of(panel)));
            let is_near = |&offset: &T| -2.0 * offset.into() <= MOST_SQUARE_FOR_PRODUCTS;
            offsets.push(own.filter(|own| own.iter().all(is_near)));
        }
        let filled = |point: &&[f32]| point.iter().map(|&it| u32::from(it != 0.0)).sum::<u32>();
        // A panel's worth of them is enough to tell.
        let some = points.iter().step_by(points.len() / PANEL + 1);
        let is_sparse =
            COST_OF_SKIPPING * some.clone().map(filled).sum::<u32>() as usize <= some.len() * width;
        Self { width, cells, offsets, is_sparse }
    }

    /// These points, ready to be compared with the panels.
    pub fn points<'a>(&self, points: impl ExactSizeIterator<Item = &'a [f32]>) -> Points<T> {
        let (width, mut entries) = (self.width, Vec::new());
        let mut cells = Vec::with_capacity(points.len() * width);
        let mut room = vec![(0, T::zeroed()); if self.is_sparse { width } else { 0 }];
        for point in points {
            cells.extend(point.iter().map(|&value| T::from(value)));
            if self.is_sparse {
                let mut count = 0;
                for (feature, &value) in (0..).zip(point) {
                    room[count] = (feature, value.into());
                    count += usize::from(value != 0.0);
                }
                entries.push(room[..count].to_vec());
            }
        }
        let offset = |point: &[T]| dot(point, point) * T::from(-0.5);
        Points { width, offsets: cells.chunks_exact(width).map(offset).collect(), cells, entries }
    }

    pub fn count(&self) -> usize {
        self.offsets.len()
    }

    /// exp(−‖a − b‖²) for each a of `points` and each b of one panel, at the start of `room`.
    /// A value does not depend on the other `points`.
    pub fn compare<'a>(
        &self,
        panel: usize,
        points: PointGroup<'_, T>,
        room: &'a mut [T],
    ) -> &'a [[T; PANEL]] {
        let (count, width) = (points.offsets.len(), self.width);
        let cells = &self.cells[panel * PANEL * width..][..PANEL * width];
        let out = &mut room[..count * PANEL];
        let offsets = if let Some(offsets) = &self.offsets[panel] {
            if points.entries.is_empty() {
                let left = Left::new(points.cells, (count, width), width);
                product(left, (cells, PANEL), Start::Row(offsets), out);
            } else {
                dispatch!(sparse_product(points.entries, cells.as_chunks().0, offsets, out));
            }
            points.offsets
        } else {
            dispatch!(differences(cells.as_chunks().0, points.cells, out));
            &[T::zeroed(); GROUP]
        };
        dispatch!(finish(offsets, out));
        out.as_chunks().0
    }
}

#[inline(always)]
fn offsets_of<T: Float, S: Simd>(simd: S, panel: &[T]) -> [T; PANEL] {
    let mut offsets = [T::zeroed(); PANEL];
    for feature in panel.chunks_exact(PANEL) {
        for at in (0..PANEL).step_by(Lanes::<T, S>::COUNT) {
            let (value, sum) =
                (Lanes::load(simd, &feature[at..]), Lanes::load(simd, &offsets[at..]));
            value.mul_add(value * -0.5, sum).store(&mut offsets[at..]);
        }
    }
    offsets
}

/// `start` plus the product of each point's entries with the panel.
#[inline(always)]
fn sparse_product<T: Float, S: Simd>(
    simd: S,
    points: &[Vec<(u32, T)>],
    panel: &[[T; PANEL]],
    start: &[T; PANEL],
    out: &mut [T],
) {
    const MOST_REGISTERS: usize = 8;
    let count = Lanes::<T, S>::COUNT;
    let length = PANEL.min(MOST_REGISTERS * count);
    for first in (0..PANEL).step_by(length) {
        for (entries, out) in points.iter().zip(out.chunks_exact_mut(PANEL)) {
            let mut sums = [Lanes::<T, S>::splat(simd, 0.0); MOST_REGISTERS];
            for (sum, start) in sums.iter_mut().zip(start[first..][..length].chunks_exact(count)) {
                *sum = Lanes::load(simd, start);
            }
            for &(feature, value) in entries {
                let value = Lanes::<T, S>::splat(simd, value.into());
                let others = panel[feature as usize][first..][..length].chunks_exact(count);
                for (sum, others) in sums.iter_mut().zip(others) {
                    *sum = value.mul_add(Lanes::load(simd, others), *sum);
                }
            }
            for (sum, out) in sums.iter().zip(out[first..][..length].chunks_exact_mut(count)) {
                sum.store(out);
            }
        }
    }
}

/// Adds each point's offset to its values, which gives half of each exponent, and exponentiates.
#[inline(always)]
fn finish<T: Float, S: Simd>(simd: S, offsets: &[T], out: &mut [T]) {
    for (&offset, out) in offsets.iter().zip(out.chunks_exact_mut(PANEL)) {
        let offset = Lanes::<T, S>::splat(simd, offset.into());
        for values in out.chunks_exact_mut(Lanes::<T, S>::COUNT) {
            ((Lanes::load(simd, values) + offset) * 2.0).min(offset.constant(0.0)).store(values);
        }
    }
    for values in out.chunks_exact_mut(Lanes::<T, S>::COUNT) {
        Lanes::load(simd, values).exp().store(values);
    }
}

/// Writes −‖a − b‖² / 2.
#[inline(always)]
fn differences<T: Float, S: Simd>(simd: S, panel: &[[T; PANEL]], points: &[T], out: &mut [T]) {
    for (points, out) in points.chunks(4 * panel.len()).zip(out.chunks_mut(4 * PANEL)) {
        if out.len() < 4 * PANEL {
            for (point, out) in points.chunks(panel.len()).zip(out.chunks_mut(PANEL)) {
                difference_tile::<T, S, 1, 4>(simd, panel, point, out);
            }
        } else if S::REGISTER_COUNT >= 32 {
            difference_tile::<T, S, 4, 4>(simd, panel, points, out);
        } else {
            difference_tile::<T, S, 4, 2>(simd, panel, points, out);
        }
    }
}

/// `P` points at a time against `V` registers.
#[inline(always)]
fn difference_tile<T: Float, S: Simd, const P: usize, const V: usize>(
    simd: S,
    panel: &[[T; PANEL]],
    cells: &[T],
    out: &mut [T],
) {
    let (count, mut points) = (Lanes::<T, S>::COUNT, [&cells[..panel.len()]; P]);
    for (p, point) in points.iter_mut().enumerate() {
        *point = &cells[p * panel.len()..][..panel.len()];
    }
    for first in (0..PANEL).step_by(V * count) {
        let mut sums = [[Lanes::<T, S>::splat(simd, 0.0); V]; P];
        for (feature, others) in panel.iter().enumerate() {
            let others = &others[first..][..V * count];
            for (sums, point) in sums.iter_mut().zip(points) {
                let value = Lanes::<T, S>::splat(simd, point[feature].into());
                for (v, sum) in sums.iter_mut().enumerate() {
                    let difference = Lanes::load(simd, &others[v * count..]) - value;
                    *sum = difference.mul_add(difference, *sum);
                }
            }
        }
        for (p, sums) in sums.iter().enumerate() {
            for (v, &sum) in sums.iter().enumerate() {
                (sum * -0.5).store(&mut out[p * PANEL + first + v * count..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::testing::normals;

    #[test]
    fn skipping_zeros_gives_the_kernel() {
        let rows = normals(40, 30, 1).mapv(|x| if x > 1.0 { x as f32 / 3.0 } else { 0.0 });
        let rows = || rows.as_slice().unwrap().chunks_exact(30);
        let (panels, mut room) = (Panels::<f64>::new(30, rows()), zeros(GROUP * PANEL));
        assert!(panels.is_sparse && panels.offsets[0].is_some());
        let found = panels.compare(0, panels.points(rows()).groups().next().unwrap(), &mut room);
        for (a, found) in rows().zip(found) {
            for (b, found) in rows().zip(found) {
                let gaps = a.iter().zip(b).map(|(&a, &b)| f64::from(a) - f64::from(b));
                assert!((found - (-gaps.map(|gap| gap * gap).sum::<f64>()).exp()).abs() < 1e-14);
            }
        }
    }

    #[test]
    fn products_and_differences_both_give_the_kernel() {
        // The second panel lies far out, where products would lose the digits.
        let place = |row: usize| if row < PANEL { 0.0 } else { 300.0 };
        let mut rows = normals(100, 20, 1).mapv(|x| x as f32 / 5.0);
        rows.indexed_iter_mut().for_each(|((row, _), x)| *x += place(row));
        let all: Vec<_> = rows.outer_iter().map(|row| row.to_vec()).collect();
        let mut room = zeros::<f32>(GROUP * PANEL);
        let panels = Panels::new(20, all.iter().map(Vec::as_slice));
        assert!(panels.offsets[0].is_some() && panels.offsets[1].is_none());
        let points = panels.points(all[41..88].iter().map(Vec::as_slice));
        for (panel, others) in all.chunks(PANEL).enumerate() {
            let found = panels.compare(panel, points.groups().next().unwrap(), &mut room);
            for (a, found) in all[41..88].iter().zip(found) {
                for (b, &found) in others.iter().zip(found) {
                    let square: f64 = a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum();
                    assert!((f64::from(found) - (-square).exp()).abs() < 1e-6);
                }
            }
        }
    }
}
