//! Products with a block's sparse part: words, and the levels that a source packs.

use ndarray::{ArrayViewMut2, Axis, aview_mut1, s};
use pulp::Simd;

use super::{add_products, dispatch};
use crate::learn::Block;

/// Adds the rows' features × `slopes`, shaped features × `count`, to the padded columns of `out`.
pub fn add_scores(block: &Block, slopes: &[f64], count: usize, out: &mut [f64]) {
    #[inline(always)]
    fn kernel(_: impl Simd, block: &Block, slopes: &[f64], count: usize, out: &mut [f64]) {
        let mut scores = vec![0.0; count];
        for row in 0..block.rows() {
            let (indices, values) = block.sparse.row(row);
            if count == 1 {
                out[row] += dot(indices, values, slopes);
                continue;
            }
            for (&index, &value) in indices.iter().zip(values) {
                add_multiple(value, &slopes[index as usize * count..], &mut scores);
            }
            for (column, score) in scores.iter_mut().enumerate() {
                out[column * block.stride() + row] += std::mem::take(score);
            }
        }
    }
    if block.sparse.entries() > 0 {
        dispatch!(kernel(block, slopes, count, out));
    }
}

/// Adds the features' products with the padded `columns` to `out`, whose rows are `step` apart.
pub fn add_transposed(block: &Block, columns: &[f64], step: usize, out: &mut [f64]) {
    #[inline(always)]
    fn kernel(_: impl Simd, block: &Block, columns: &[f64], step: usize, out: &mut [f64]) {
        let mut factors = vec![0.0; columns.len() / block.stride()];
        for row in 0..block.rows() {
            let (indices, values) = block.sparse.row(row);
            if factors.len() == 1 && step == 1 {
                scatter(columns[row], indices, values, out);
                continue;
            }
            for (column, factor) in factors.iter_mut().enumerate() {
                *factor = columns[column * block.stride() + row];
            }
            for (&index, &value) in indices.iter().zip(values) {
                add_multiple(value, &factors, &mut out[index as usize * step..][..factors.len()]);
            }
        }
    }
    if block.sparse.entries() > 0 && !columns.is_empty() {
        dispatch!(kernel(block, columns, step, out));
    }
}

/// Adds weighted products to the lower triangle of `whole`, from row and column `skipped` on: first
/// those of the padded `cells`, and then, if `whole` has room for them, those of the packed levels.
pub fn add_gram(
    block: &Block,
    cells: &[f64],
    weights: Option<&[f64]>,
    mut whole: ArrayViewMut2<'_, f64>,
    skipped: usize,
) {
    let stride = block.stride();
    let (side, first) = (whole.nrows(), skipped + cells.len() / stride);
    super::add_gram(cells, stride, weights, whole.slice_mut(s![skipped..first, skipped..first]));
    if first == side {
        return;
    }
    let levels = &mut whole.into_slice().expect("the layout is standard")[first * side..];
    let weights = weights.unwrap_or(block.weights());
    let weighted: Vec<f64> =
        cells.chunks(stride).flat_map(|x| x.iter().zip(weights).map(|(x, w)| x * w)).collect();
    add_transposed(block, &weighted, side, &mut levels[skipped..]);
    for (row, weight) in weights[..block.rows()].iter().enumerate() {
        let (indices, values) = block.sparse.row(row);
        for (at, (&index, value)) in indices.iter().zip(values).enumerate() {
            let out = &mut levels[index as usize * side + first..];
            scatter(weight * value, &indices[..=at], &values[..=at], out);
        }
    }
}

/// Adds Σ w x to `sums` and Σ w x xᵀ to the lower triangle of `products`, with x as in [`add_gram`].
pub fn add_moments(
    block: &Block,
    cells: &[f64],
    sums: &mut [f64],
    products: ArrayViewMut2<'_, f64>,
) {
    let (stride, weights) = (block.stride(), block.weights());
    let (dense, levels) = sums.split_at_mut(cells.len() / stride);
    add_products(cells, weights, stride, aview_mut1(dense).insert_axis(Axis(1)));
    if !levels.is_empty() {
        add_transposed(block, weights, 1, levels);
    }
    add_gram(block, cells, block.weighted.then_some(weights), products, 0);
}

#[inline(always)]
fn add_multiple(factor: f64, values: &[f64], out: &mut [f64]) {
    out.iter_mut().zip(values).for_each(|(out, value)| *out += factor * value);
}

/// Σ values × `dense[indices]`.
#[inline(always)]
pub fn dot(indices: &[u32], values: &[f64], dense: &[f64]) -> f64 {
    indices.iter().zip(values).map(|(&index, value)| dense[index as usize] * value).sum()
}

/// `dense[indices]` += `factor` × values.
#[inline(always)]
pub fn scatter(factor: f64, indices: &[u32], values: &[f64], dense: &mut [f64]) {
    for (&index, value) in indices.iter().zip(values) {
        dense[index as usize] += factor * value;
    }
}
