//! The product of a small matrix with padded rows: a model's weights with a block, or a network's
//! layer with its batch.
//!
//! It takes both as they lie, where a general product would repack them at every call. Each sum
//! runs in a fixed order, so it does not depend on the rows or columns around it.

use ndarray::ArrayView2;
use pulp::Simd;

use super::{
    Lanes, Real, dispatch,
    prefetch::{LOOKAHEAD, Lookahead},
};

/// A product is done in parts of at most these sizes, whose operands stay in the second-level
/// cache. The rows are a multiple of every tile's.
const PART_ROWS: usize = 144;
/// Each part's sums start from zero, which also keeps their rounding errors small.
pub const PART_DEPTH: usize = 128;

/// The left factor.
#[derive(Clone, Copy)]
pub struct Left<'a, T> {
    cells: &'a [T],
    rows: usize,
    columns: usize,
    /// From one row to the next, and from one column to the next.
    steps: (usize, usize),
}

impl<'a, T> Left<'a, T> {
    /// A row starts every `stride` cells.
    pub fn new(cells: &'a [T], (rows, columns): (usize, usize), stride: usize) -> Self {
        Self { cells, rows, columns, steps: (stride, 1) }
    }

    pub fn transposed(self) -> Self {
        let steps = (self.steps.1, self.steps.0);
        Self { cells: self.cells, rows: self.columns, columns: self.rows, steps }
    }
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Start<'a, T> {
    Zero,
    /// This in every row.
    Row(&'a [T]),
    /// What the output holds.
    Output,
}

/// `out = start + left × right`, unless `left` has no columns: then `out` stays as it is. The rows
/// of `right` and `out` have `width` cells, a multiple of the widest register.
pub fn product<T: Real + Into<f64>>(
    left: Left<'_, T>,
    (right, width): (&[T], usize),
    start: Start<'_, T>,
    out: &mut [T],
) {
    for row in (0..left.rows).step_by(PART_ROWS) {
        for column in (0..left.columns).step_by(PART_DEPTH) {
            let left = Left {
                cells: &left.cells[row * left.steps.0 + column * left.steps.1..],
                rows: PART_ROWS.min(left.rows - row),
                columns: PART_DEPTH.min(left.columns - column),
                steps: left.steps,
            };
            let start = if column == 0 { start } else { Start::Output };
            let part = Operands { left, right: &right[column * width..], width, start };
            LOOKAHEAD
                .with_borrow_mut(|ahead| dispatch!(strips(part, &mut out[row * width..], ahead)));
        }
    }
}

/// Adds Σⱼ `factors[[k, j]]` × column j of a block's `cells` to column k of `out`.
pub fn add_combinations(
    cells: &[f64],
    stride: usize,
    factors: ArrayView2<'_, f64>,
    out: &mut [f64],
) {
    let factors = factors.as_standard_layout();
    let left = Left::new(factors.as_slice().expect("standard"), factors.dim(), factors.ncols());
    product(left, (cells, stride), Start::Output, out);
}

#[derive(Clone, Copy)]
struct Operands<'a, T> {
    left: Left<'a, T>,
    right: &'a [T],
    width: usize,
    start: Start<'a, T>,
}

#[inline(always)]
fn strips<T: Real + Into<f64>, S: Simd>(
    simd: S,
    part: Operands<'_, T>,
    out: &mut [T],
    ahead: &mut Lookahead,
) {
    let mut first = 0;
    while first < part.width {
        // Each tile has at least the eight sums that keep two multipliers busy.
        first += match (part.width - first) / Lanes::<T, S>::COUNT {
            4.. if S::REGISTER_COUNT >= 32 => strip::<T, S, 4, 4>(simd, part, first, out, ahead),
            4.. if part.left.rows == 1 => strip::<T, S, 1, 4>(simd, part, first, out, ahead),
            2.. => strip::<T, S, 6, 2>(simd, part, first, out, ahead),
            _ => strip::<T, S, 8, 1>(simd, part, first, out, ahead),
        };
    }
}

/// Does `V` registers of every row, from column `first`, and returns their count of columns.
#[inline(always)]
fn strip<T: Real + Into<f64>, S: Simd, const R: usize, const V: usize>(
    simd: S,
    part: Operands<'_, T>,
    first: usize,
    out: &mut [T],
    ahead: &mut Lookahead,
) -> usize {
    let mut row = 0;
    while row < part.left.rows {
        row += match part.left.rows - row {
            // Two tiles of four are quicker than one of six and one of two.
            4 | 5 | 8 if R == 6 => tile::<T, S, 4, V>(simd, part, (row, first), out, ahead),
            rest if rest >= R => tile::<T, S, R, V>(simd, part, (row, first), out, ahead),
            2.. if R > 2 => tile::<T, S, 2, V>(simd, part, (row, first), out, ahead),
            _ => tile::<T, S, 1, V>(simd, part, (row, first), out, ahead),
        };
    }
    V * Lanes::<T, S>::COUNT
}

/// Does `R` rows of a strip, and returns `R`.
#[inline(always)]
fn tile<T: Real + Into<f64>, S: Simd, const R: usize, const V: usize>(
    simd: S,
    Operands { left, right, width, start }: Operands<'_, T>,
    (row, first): (usize, usize),
    out: &mut [T],
    ahead: &mut Lookahead,
) -> usize {
    let (count, depth, steps) = (Lanes::<T, S>::COUNT, left.columns, left.steps);
    let mut sums = [[Lanes::<T, S>::splat(simd, 0.0); V]; R];
    let mut coming = ahead.stream(depth, R * V * count);
    assert!(depth > 0 && (row + R - 1) * steps.0 + (depth - 1) * steps.1 < left.cells.len());
    assert!((depth - 1) * width + first + V * count <= right.len());
    for k in 0..depth {
        coming.fetch();
        let at = k * width + first;
        // SAFETY: the range rises with k, and the last is checked above.
        let others = unsafe { right.get_unchecked(at..at + V * count) };
        for (r, sums) in sums.iter_mut().enumerate() {
            // SAFETY: the index rises with k and r, and the last is checked above.
            let factor = unsafe { *left.cells.get_unchecked((row + r) * steps.0 + k * steps.1) };
            let factor = Lanes::splat(simd, factor.into());
            for (v, sum) in sums.iter_mut().enumerate() {
                *sum = factor.mul_add(Lanes::load(simd, &others[v * count..]), *sum);
            }
        }
    }
    if let Start::Row(values) = start {
        let values = &values[first..][..V * count];
        for sums in &mut sums {
            for (v, sum) in sums.iter_mut().enumerate() {
                *sum = *sum + Lanes::load(simd, &values[v * count..]);
            }
        }
    }
    let out = &mut out[row * width + first..][..(R - 1) * width + V * count];
    for (r, sums) in sums.iter().enumerate() {
        // SAFETY: the range rises with r, and the last one ends where `out` does.
        let out = unsafe { out.get_unchecked_mut(r * width..r * width + V * count) };
        for (v, &sum) in sums.iter().enumerate() {
            let total = match start {
                Start::Output => sum + Lanes::load(simd, &out[v * count..]),
                _ => sum,
            };
            total.store(&mut out[v * count..]);
        }
    }
    R
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    /// Small whole numbers, so that every order of summing gives the same.
    #[test]
    fn equals_the_plain_product_at_every_edge_of_a_tile() {
        let made = |shape| Array2::from_shape_fn(shape, |(i, j)| ((i * 7 + j * 3) % 11) as f32);
        for (rows, depth, width) in (1..=15).map(|n| (n, n, 16 * n)).chain([(150, 260, 48)]) {
            let (left, right, row) = (made((depth, rows)), made((depth, width)), made((1, width)));
            let [cells, others, biases] = [&left, &right, &row].map(|it| it.as_slice().unwrap());
            let mut out = vec![f32::NAN; rows * width];
            let turned = Left::new(cells, (depth, rows), rows).transposed();
            product(turned, (others, width), Start::Row(biases), &mut out);
            assert!(out.iter().eq(&(left.t().dot(&right) + &row)));
        }
    }
}
