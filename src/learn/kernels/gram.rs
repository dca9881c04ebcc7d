//! Dot products between the columns of blocks, each of `stride` values, a multiple of
//! [`Block::LANES`]. Reading them in place, in register tiles, is quicker at these shapes than a
//! general product, which first repacks its operands.

use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use super::{Lookahead, algebra::add_lower_product, dispatch};
use crate::learn::Block;

/// From this many columns, repacking pays for itself.
const WIDE: usize = 160;

const MOST_TILE_ROWS: usize = 5;
const TALL: usize = 6;

/// Adds Σ wᵣ xᵣᵢ xᵣⱼ to `out[[i, j]]` for j ≤ i. Entries above the diagonal become meaningless:
/// call [`mirror_lower`] when all is summed.
pub fn add_gram(
    cells: &[f64],
    stride: usize,
    weights: Option<&[f64]>,
    out: ArrayViewMut2<'_, f64>,
) {
    Lookahead::default().add_gram(cells, stride, weights, out);
}

/// Copies the lower triangle of a square matrix over the upper one.
pub fn mirror_lower(mut matrix: ArrayViewMut2<'_, f64>) {
    for row in 0..matrix.nrows() {
        for column in 0..row {
            matrix[[column, row]] = matrix[[row, column]];
        }
    }
}

/// Adds the dot product of `left`'s column i and `right`'s column j to `out[[i, j]]`.
pub fn add_products(left: &[f64], right: &[f64], stride: usize, out: ArrayViewMut2<'_, f64>) {
    Lookahead::default().add_products(left, right, stride, out);
}

/// The same products, which also fetch ahead.
impl Lookahead<'_> {
    pub fn add_gram(
        &mut self,
        cells: &[f64],
        stride: usize,
        weights: Option<&[f64]>,
        out: ArrayViewMut2<'_, f64>,
    ) {
        if cells.is_empty() {
            return;
        }
        Block::with_spare(|scratch| {
            let columns = out.nrows();
            let copied = if columns < WIDE { MOST_TILE_ROWS } else { columns };
            scratch.reset(stride, weights.map_or(0, |_| copied));
            let scratch = scratch.cells_mut();
            let mut weighing =
                weights.map(|weights| Weighing { weights: &weights[..stride], scratch });
            if columns < WIDE {
                let job =
                    Products { left: cells, right: cells, stride, lower: true, out, ahead: self };
                return dispatch!(products(job, weighing));
            }
            let view = |cells| ArrayView2::from_shape((columns, stride), cells).expect("columns");
            let left = weighing.as_mut().map_or(cells, |weighing| weighing.apply(cells));
            add_lower_product(out, view(left), view(cells).t());
        });
    }

    pub fn add_products(
        &mut self,
        left: &[f64],
        right: &[f64],
        stride: usize,
        out: ArrayViewMut2<'_, f64>,
    ) {
        let job = Products { left, right, stride, lower: false, out, ahead: self };
        dispatch!(products(job, None))
    }
}

struct Weighing<'a> {
    weights: &'a [f64],
    scratch: &'a mut [f64],
}

impl Weighing<'_> {
    #[inline(always)]
    fn apply(&mut self, cells: &[f64]) -> &[f64] {
        let stride = self.weights.len();
        for (column, out) in cells.chunks(stride).zip(self.scratch.chunks_mut(stride)) {
            for ((out, x), weight) in out.iter_mut().zip(column).zip(self.weights) {
                *out = x * weight;
            }
        }
        &self.scratch[..cells.len()]
    }
}

struct Products<'a, 'b, 'c> {
    left: &'a [f64],
    right: &'a [f64],
    stride: usize,
    lower: bool,
    out: ArrayViewMut2<'b, f64>,
    ahead: &'a mut Lookahead<'c>,
}

#[inline(always)]
fn products<S: Simd>(simd: S, mut job: Products<'_, '_, '_>, weighing: Option<Weighing<'_>>) {
    assert!(job.stride.is_multiple_of(Block::LANES));
    // The sums, one tile of the left and one column of the right fill the registers.
    if S::REGISTER_COUNT >= 32 {
        job.run::<S, MOST_TILE_ROWS, 5>(simd, weighing);
    } else {
        job.run::<S, 3, 4>(simd, weighing);
    }
}

impl Products<'_, '_, '_> {
    #[inline(always)]
    fn run<S: Simd, const M: usize, const N: usize>(
        &mut self,
        simd: S,
        mut weighing: Option<Weighing<'_>>,
    ) {
        let (rows, mut row) = (self.out.nrows(), 0);
        // Against one column, a taller tile has enough sums to hide their latency.
        while self.out.ncols() == 1 && row + TALL <= rows {
            self.tile::<S, TALL, 1>(simd, &self.left[row * self.stride..], row, 0);
            row += TALL;
        }
        while row < rows {
            // The odd rows come first, where a triangle is narrowest.
            let height = if (rows - row).is_multiple_of(M) { M } else { 1 };
            let mut left = &self.left[row * self.stride..][..height * self.stride];
            if let Some(weighing) = &mut weighing {
                left = weighing.apply(left);
            }
            match height {
                1 => self.band::<S, 1, N>(simd, left, row),
                _ => self.band::<S, M, N>(simd, left, row),
            }
            row += height;
        }
    }

    #[inline(always)]
    fn band<S: Simd, const M: usize, const N: usize>(&mut self, simd: S, left: &[f64], row: usize) {
        let columns = if self.lower { row + M } else { self.out.ncols() };
        let mut column = 0;
        while column + N <= columns {
            self.tile::<S, M, N>(simd, left, row, column);
            column += N;
        }
        while column + 2 <= columns {
            self.tile::<S, M, 2>(simd, left, row, column);
            column += 2;
        }
        if column < columns {
            self.tile::<S, M, 1>(simd, left, row, column);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const M: usize, const N: usize>(
        &mut self,
        simd: S,
        left: &[f64],
        row: usize,
        column: usize,
    ) {
        let (stride, count) = (self.stride, S::F64_LANES);
        let mut coming = self.ahead.stream(stride / count, M * N * count);
        let left = vectors::<S, M>(left, stride);
        let right = vectors::<S, N>(&self.right[column * stride..], stride);
        let mut sums = [[simd.splat_f64s(0.0); N]; M];
        for at in 0..stride / count {
            coming.fetch();
            for j in 0..N {
                for i in 0..M {
                    sums[i][j] = simd.mul_add_e_f64s(left[i][at], right[j][at], sums[i][j]);
                }
            }
        }
        let mut totals = [[0.0; N]; M];
        for i in 0..M {
            for j in 0..N {
                totals[i][j] = simd.reduce_sum_f64s(sums[i][j]);
            }
        }
        for (i, totals) in totals.iter().enumerate() {
            for (j, total) in totals.iter().enumerate() {
                self.out[[row + i, column + j]] += total;
            }
        }
    }
}

/// The first `N` columns, as registers. Their common length lets bounds checks leave the loop.
#[inline(always)]
fn vectors<S: Simd, const N: usize>(cells: &[f64], stride: usize) -> [&[S::f64s]; N] {
    let mut columns: [&[S::f64s]; N] = [&[]; N];
    for (index, column) in columns.iter_mut().enumerate() {
        *column = &S::as_simd_f64s(&cells[index * stride..]).0[..stride / S::F64_LANES];
    }
    columns
}
