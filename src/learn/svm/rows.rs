//! The linear solvers' arithmetic on gathered rows, with sums in double precision.

use crate::learn::{gathered::Gathered, kernels::sparse};

/// Dense rows are padded to a multiple of this, so that loops over them have no tails.
pub const PADDING: usize = 8;
/// For estimates of memory: the different terms in a long text.
pub const USUAL_SPARSE_ENTRIES: usize = 300;

/// The product of a row with `weights`: `stride` dense ones, then the sparse ones.
#[inline(always)]
pub fn dot(data: &Gathered, row: usize, weights: &[f64]) -> f64 {
    let (dense, rest) = weights.split_at(data.stride);
    let mut sums = [0.0; PADDING];
    for (cells, weights) in
        data.row(row).as_chunks::<PADDING>().0.iter().zip(dense.as_chunks::<PADDING>().0)
    {
        for lane in 0..PADDING {
            sums[lane] += f64::from(cells[lane]) * weights[lane];
        }
    }
    let [a, b, c, d, e, f, g, h] = sums;
    let total = ((a + e) + (c + g)) + ((b + f) + (d + h));
    if rest.is_empty() {
        return total;
    }
    let (indices, values) = data.sparse_row(row);
    total + sparse::dot(indices, values, rest)
}

/// `weights += factor × row`
#[inline(always)]
pub fn add(data: &Gathered, row: usize, factor: f64, weights: &mut [f64]) {
    let (dense, rest) = weights.split_at_mut(data.stride);
    for (cells, weights) in
        data.row(row).as_chunks::<PADDING>().0.iter().zip(dense.as_chunks_mut::<PADDING>().0)
    {
        for lane in 0..PADDING {
            weights[lane] += factor * f64::from(cells[lane]);
        }
    }
    if !rest.is_empty() {
        let (indices, values) = data.sparse_row(row);
        sparse::scatter(factor, indices, values, rest);
    }
}
