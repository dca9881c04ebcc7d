//! Dot products between the columns of blocks, each of `stride` values, a multiple of
//! [`Block::LANES`]. Reading them in place, in register tiles, is quicker at these shapes than a
//! general product, which first repacks its operands: with `faer`'s, the benchmark's `linear`
//! takes 1.46 times as long, and `softmax` 1.22.

use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use super::{
    algebra::add_lower_product,
    dispatch,
    prefetch::{LOOKAHEAD, Lookahead},
};
use crate::learn::{Block, aligned::zeros};

/// From this many columns, repacking pays for itself.
const WIDE: usize = 160;

/// Against one column, a tile has this many rows, so that its sums hide their latency.
const TALL: usize = 6;

/// Adds Σ wᵣ xᵣᵢ xᵣⱼ to `out[[i, j]]` for j ≤ i. Entries above the diagonal become meaningless:
/// call [`mirror_lower`] when all is summed.
pub fn add_gram(
    cells: &[f64],
    stride: usize,
    weights: Option<&[f64]>,
    out: ArrayViewMut2<'_, f64>,
) {
    #[inline(always)]
    fn weigh(_: impl Simd, cells: &[f64], weights: &[f64], out: &mut [f64]) {
        for (column, out) in cells.chunks(weights.len()).zip(out.chunks_mut(weights.len())) {
            out.iter_mut().zip(column).zip(weights).for_each(|((out, x), w)| *out = x * w);
        }
    }
    let (columns, mut weighted) = (out.nrows(), zeros(weights.map_or(0, |_| cells.len())));
    let left = weights.map_or(cells, |weights| {
        dispatch!(weigh(cells, &weights[..stride], &mut weighted));
        &weighted
    });
    if columns < WIDE {
        return Products { left, right: cells, stride, lower: true, out }.add();
    }
    let view = |cells| ArrayView2::from_shape((columns, stride), cells).expect("columns");
    add_lower_product(out, view(left), view(cells).t());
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
    Products { left, right, stride, lower: false, out }.add();
}

struct Products<'a, 'b> {
    left: &'a [f64],
    right: &'a [f64],
    stride: usize,
    lower: bool,
    out: ArrayViewMut2<'b, f64>,
}

impl Products<'_, '_> {
    fn add(mut self) {
        #[inline(always)]
        fn kernel<S: Simd>(simd: S, job: &mut Products<'_, '_>, ahead: &mut Lookahead) {
            // The sums, one tile of the left and one column of the right fill the registers.
            if S::REGISTER_COUNT >= 32 {
                job.run::<S, 5, 5>(simd, ahead)
            } else {
                job.run::<S, 3, 4>(simd, ahead)
            }
        }
        assert!(self.stride.is_multiple_of(Block::LANES));
        LOOKAHEAD.with_borrow_mut(|ahead| dispatch!(kernel(&mut self, ahead)));
    }

    #[inline(always)]
    fn run<S: Simd, const M: usize, const N: usize>(&mut self, simd: S, ahead: &mut Lookahead) {
        let (rows, mut row) = (self.out.nrows(), 0);
        while self.out.ncols() == 1 && row + TALL <= rows {
            self.tile::<S, TALL, 1>(simd, ahead, row, 0);
            row += TALL;
        }
        // The odd rows come first, where a triangle is narrowest.
        let odd = row + (rows - row) % M;
        for row in row..odd {
            self.band::<S, 1, N>(simd, ahead, row);
        }
        for row in (odd..rows).step_by(M) {
            self.band::<S, M, N>(simd, ahead, row);
        }
    }

    #[inline(always)]
    fn band<S: Simd, const M: usize, const N: usize>(
        &mut self,
        simd: S,
        ahead: &mut Lookahead,
        row: usize,
    ) {
        let columns = if self.lower { row + M } else { self.out.ncols() };
        let mut column = 0;
        while column + N <= columns {
            self.tile::<S, M, N>(simd, ahead, row, column);
            column += N;
        }
        while column + 2 <= columns {
            self.tile::<S, M, 2>(simd, ahead, row, column);
            column += 2;
        }
        if column < columns {
            self.tile::<S, M, 1>(simd, ahead, row, column);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const M: usize, const N: usize>(
        &mut self,
        simd: S,
        ahead: &mut Lookahead,
        row: usize,
        column: usize,
    ) {
        let (stride, count) = (self.stride, S::F64_LANES);
        let mut coming = ahead.stream(stride / count, M * N * count);
        let left = vectors::<S, M>(&self.left[row * stride..], stride);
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
