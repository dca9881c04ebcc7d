//! The matrix product of training.
//!
//! A step's matrices are small, padded and already in the cache. This product takes them as
//! they lie and starts from the biases, where a general one would repack them at every step.

use pulp::Simd;

use crate::learn::kernels::dispatch;

/// Rows of `stride` cells each, of which the first `columns` count.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    pub cells: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    pub stride: usize,
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Zero,
    /// This in every row.
    Row(&'a [f32]),
    /// What the output holds.
    Output,
}

/// `out = start + left × right`. The rows of `right` and `out` have `width` cells, a multiple of
/// the widest register.
pub fn product(left: Left<'_>, right: &[f32], width: usize, start: Start<'_>, out: &mut [f32]) {
    let kernel = Product::<false> { left, right, width, start };
    dispatch!(whole(kernel, left.rows, out));
}

/// [`product`] with `left` transposed.
pub fn transposed_product(
    left: Left<'_>,
    right: &[f32],
    width: usize,
    start: Start<'_>,
    out: &mut [f32],
) {
    let kernel = Product::<true> { left, right, width, start };
    dispatch!(whole(kernel, left.columns, out));
}

#[derive(Clone, Copy)]
struct Product<'a, const TRANSPOSED: bool> {
    left: Left<'a>,
    right: &'a [f32],
    width: usize,
    start: Start<'a>,
}

#[inline(always)]
fn whole<S: Simd, const T: bool>(simd: S, product: Product<'_, T>, rows: usize, out: &mut [f32]) {
    let (out, registers) = (S::as_mut_simd_f32s(out).0, product.width / S::F32_LANES);
    let mut first = 0;
    while first < registers {
        // Each tile has at least the eight sums that keep two multipliers busy.
        first += match registers - first {
            4.. if S::REGISTER_COUNT >= 32 => strip::<S, T, 4, 4>(simd, product, rows, first, out),
            2.. => strip::<S, T, 6, 2>(simd, product, rows, first, out),
            _ => strip::<S, T, 8, 1>(simd, product, rows, first, out),
        };
    }
}

/// Does `V` registers of every row, from register `first`, and returns `V`.
#[inline(always)]
fn strip<S: Simd, const T: bool, const R: usize, const V: usize>(
    simd: S,
    product: Product<'_, T>,
    rows: usize,
    first: usize,
    out: &mut [S::f32s],
) -> usize {
    for row in (0..rows / R).map(|tile| tile * R) {
        tile::<S, T, R, V>(simd, product, (row, first), out);
    }
    for row in rows / R * R..rows {
        tile::<S, T, 1, V>(simd, product, (row, first), out);
    }
    V
}

#[inline(always)]
fn tile<S: Simd, const T: bool, const R: usize, const V: usize>(
    simd: S,
    Product { left, right, width, start }: Product<'_, T>,
    (row, first): (usize, usize),
    out: &mut [S::f32s],
) {
    let (right, registers) = (S::as_simd_f32s(right).0, width / S::F32_LANES);
    let mut sums = [[simd.splat_f32s(0.0); V]; R];
    for (r, sums) in sums.iter_mut().enumerate() {
        match start {
            Start::Zero => {}
            Start::Row(values) => sums.copy_from_slice(&S::as_simd_f32s(values).0[first..][..V]),
            Start::Output => sums.copy_from_slice(&out[(row + r) * registers + first..][..V]),
        }
    }
    let (depth, steps) =
        if T { (left.rows, (1, left.stride)) } else { (left.columns, (left.stride, 1)) };
    assert!(depth > 0 && (row + R - 1) * steps.0 + (depth - 1) * steps.1 < left.cells.len());
    assert!((depth - 1) * registers + first + V <= right.len());
    for k in 0..depth {
        for (r, sums) in sums.iter_mut().enumerate() {
            // SAFETY: both indices rise with k, r and v, and the last of each is checked above.
            let factor = unsafe { *left.cells.get_unchecked((row + r) * steps.0 + k * steps.1) };
            for (v, sum) in sums.iter_mut().enumerate() {
                // SAFETY: as above.
                let other = unsafe { *right.get_unchecked(k * registers + first + v) };
                *sum = simd.mul_add_e_f32s(simd.splat_f32s(factor), other, *sum);
            }
        }
    }
    for (r, sums) in sums.iter().enumerate() {
        out[(row + r) * registers + first..][..V].copy_from_slice(sums);
    }
}
