//! Products of tall, thin matrices as blocks hold them: columns one after another, each of
//! `stride` values, a multiple of [`Block::LANES`]. Reading them in place, in register tiles, is
//! quicker at these shapes than a general product, which first repacks its operands.

use std::cell::RefCell;

use aligned_vec::{AVec, ConstAlign};
use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use super::{Lanes, Lookahead, algebra::add_lower_product, dispatch};
use crate::learn::Block;

/// From this many columns, repacking pays for itself.
const WIDE: usize = 160;

thread_local! {
    static WEIGHTED: RefCell<AVec<f64, ConstAlign<64>>> = RefCell::new(AVec::new(64));
}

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

/// Adds Σⱼ `factors[[k, j]]` × column j of `cells` to column k of `out`. Each row's sum runs over
/// j in order, so it does not depend on the row's place.
pub fn add_combinations(
    cells: &[f64],
    stride: usize,
    factors: ArrayView2<'_, f64>,
    out: &mut [f64],
) {
    Lookahead::default().add_combinations(cells, stride, factors, out);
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
        #[inline(always)]
        fn weigh<S: Simd>(_: S, cells: &[f64], weights: &[f64], out: &mut [f64]) {
            for (column, out) in cells.chunks(weights.len()).zip(out.chunks_mut(weights.len())) {
                for ((out, x), w) in out.iter_mut().zip(column).zip(weights) {
                    *out = x * w;
                }
            }
        }
        if cells.is_empty() {
            return;
        }
        let mut add = |left: &[f64], mut out: ArrayViewMut2<'_, f64>| {
            if out.nrows() < WIDE {
                return dispatch!(products(left, cells, stride, true, &mut out, self));
            }
            let view =
                |cells| ArrayView2::from_shape((out.nrows(), stride), cells).expect("columns");
            let (left, right) = (view(left), view(cells));
            add_lower_product(out, left, right.t());
        };
        match weights {
            None => add(cells, out),
            Some(weights) => WEIGHTED.with_borrow_mut(|weighted| {
                weighted.resize(cells.len(), 0.0);
                dispatch!(weigh(cells, &weights[..stride], weighted));
                add(weighted, out);
            }),
        }
    }

    pub fn add_products(
        &mut self,
        left: &[f64],
        right: &[f64],
        stride: usize,
        mut out: ArrayViewMut2<'_, f64>,
    ) {
        dispatch!(products(left, right, stride, false, &mut out, self))
    }

    pub fn add_combinations(
        &mut self,
        cells: &[f64],
        stride: usize,
        factors: ArrayView2<'_, f64>,
        out: &mut [f64],
    ) {
        assert!(stride.is_multiple_of(Block::LANES));
        if !cells.is_empty() {
            dispatch!(combinations(cells, stride, factors, out, self))
        }
    }
}

#[inline(always)]
fn products<S: Simd>(
    simd: S,
    left: &[f64],
    right: &[f64],
    stride: usize,
    lower: bool,
    out: &mut ArrayViewMut2<'_, f64>,
    ahead: &mut Lookahead<'_>,
) {
    assert!(stride.is_multiple_of(Block::LANES));
    let mut job = Products { simd, left, right, stride, lower, out, ahead };
    // The sums, one tile of the left and one column of the right fill the registers.
    if S::REGISTER_COUNT >= 32 { job.run::<5, 5>() } else { job.run::<3, 4>() }
}

struct Products<'a, 'b, 'c, S> {
    simd: S,
    left: &'a [f64],
    right: &'a [f64],
    stride: usize,
    lower: bool,
    out: &'a mut ArrayViewMut2<'b, f64>,
    ahead: &'a mut Lookahead<'c>,
}

impl<S: Simd> Products<'_, '_, '_, S> {
    #[inline(always)]
    fn run<const M: usize, const N: usize>(&mut self) {
        let rows = self.out.nrows();
        // The odd rows come first, where a triangle is narrowest.
        for row in 0..rows % M {
            self.band::<1, N>(row);
        }
        for row in (rows % M..rows).step_by(M) {
            self.band::<M, N>(row);
        }
    }

    #[inline(always)]
    fn band<const M: usize, const N: usize>(&mut self, row: usize) {
        let columns = if self.lower { row + M } else { self.out.ncols() };
        let mut column = 0;
        while column + N <= columns {
            self.tile::<M, N>(row, column);
            column += N;
        }
        while column + 2 <= columns {
            self.tile::<M, 2>(row, column);
            column += 2;
        }
        if column < columns {
            self.tile::<M, 1>(row, column);
        }
    }

    #[inline(always)]
    fn tile<const M: usize, const N: usize>(&mut self, row: usize, column: usize) {
        let simd = self.simd;
        let left = vectors::<S, M>(self.left, self.stride, row);
        let right = vectors::<S, N>(self.right, self.stride, column);
        let mut sums = [[simd.splat_f64s(0.0); N]; M];
        for at in 0..self.stride / S::F64_LANES {
            if M * N >= 12 {
                self.ahead.fetch_line();
            }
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

/// `N` columns from `first`, as registers. Their common length lets bounds checks leave the loop.
#[inline(always)]
fn vectors<S: Simd, const N: usize>(cells: &[f64], stride: usize, first: usize) -> [&[S::f64s]; N] {
    let mut columns: [&[S::f64s]; N] = [&[]; N];
    for (index, column) in columns.iter_mut().enumerate() {
        let all = S::as_simd_f64s(&cells[(first + index) * stride..]).0;
        *column = &all[..stride / S::F64_LANES];
    }
    columns
}

#[inline(always)]
fn combinations<S: Simd>(
    simd: S,
    cells: &[f64],
    stride: usize,
    factors: ArrayView2<'_, f64>,
    out: &mut [f64],
    ahead: &mut Lookahead<'_>,
) {
    let mut first = 0;
    while first < factors.nrows() {
        first += match factors.nrows() - first {
            5.. => combine::<S, 5>(simd, cells, stride, factors, first, out, ahead),
            3.. => combine::<S, 3>(simd, cells, stride, factors, first, out, ahead),
            _ => combine::<S, 1>(simd, cells, stride, factors, first, out, ahead),
        };
    }
}

/// Does `K` columns of `out` from `first`, and returns `K`.
#[inline(always)]
fn combine<S: Simd, const K: usize>(
    simd: S,
    cells: &[f64],
    stride: usize,
    factors: ArrayView2<'_, f64>,
    first: usize,
    out: &mut [f64],
    ahead: &mut Lookahead<'_>,
) -> usize {
    let mut rows: [&[f64]; K] = [&[]; K];
    for (k, row) in rows.iter_mut().enumerate() {
        let all = factors.index_axis_move(ndarray::Axis(0), first + k).to_slice();
        *row = &all.expect("each row of factors is contiguous")[..factors.ncols()];
    }
    let (out, mut at) = (&mut out[first * stride..], 0);
    while S::REGISTER_COUNT >= 32 && at + 4 * S::F64_LANES <= stride {
        at += combine_rows::<S, K, 4>(simd, cells, stride, rows, at, out, ahead);
    }
    while at < stride {
        at += combine_rows::<S, K, 2>(simd, cells, stride, rows, at, out, ahead);
    }
    K
}

/// Does `V` registers of rows from `at`, and returns the number of rows.
#[inline(always)]
fn combine_rows<S: Simd, const K: usize, const V: usize>(
    simd: S,
    cells: &[f64],
    stride: usize,
    factors: [&[f64]; K],
    at: usize,
    out: &mut [f64],
    ahead: &mut Lookahead<'_>,
) -> usize {
    let count = S::F64_LANES;
    let mut sums = [[Lanes::<f64, S>::splat(simd, 0.0); V]; K];
    for j in 0..factors[0].len() {
        ahead.fetch_line();
        let column = &cells[j * stride + at..][..V * count];
        for (sums, factors) in sums.iter_mut().zip(factors) {
            let factor = Lanes::splat(simd, factors[j]);
            for (v, sum) in sums.iter_mut().enumerate() {
                *sum = Lanes::load(simd, &column[v * count..]).mul_add(factor, *sum);
            }
        }
    }
    for (k, sums) in sums.iter().enumerate() {
        let out = &mut out[k * stride + at..][..V * count];
        for (v, &sum) in sums.iter().enumerate() {
            (sum + Lanes::load(simd, &out[v * count..])).store(&mut out[v * count..]);
        }
    }
    V * count
}
