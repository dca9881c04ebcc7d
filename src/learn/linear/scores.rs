//! A block's products with θ, and with the derivatives by its scores.

use ndarray::ArrayViewMut2;

use crate::learn::{
    Block,
    kernels::{
        add_products,
        product::{Left, Start, product},
        sparse, sum,
    },
};

/// Writes a padded column of `out` for each column of `theta`, shaped (1 + features) × scores.
pub(super) fn write_scores(theta: &[f64], scores: usize, block: &Block, out: &mut [f64]) {
    let (stride, dense) = (block.stride(), block.width());
    out.chunks_mut(stride).zip(&theta[..scores]).for_each(|(column, &start)| column.fill(start));
    let (slopes, rest) = theta[scores..].split_at(dense * scores);
    let slopes = Left::new(slopes, (dense, scores), scores).transposed();
    product(slopes, (block.cells(), stride), Start::Output, out);
    sparse::add_scores(block, rest, scores, out);
}

/// Adds [1 X]ᵀ × `columns` to `out`, shaped (1 + features) × columns.
pub(super) fn add_transposed(block: &Block, columns: &[f64], out: &mut [f64]) {
    let (stride, dense) = (block.stride(), block.width());
    let count = columns.len() / stride;
    let (intercepts, slopes) = out.split_at_mut(count);
    let (slopes, rest) = slopes.split_at_mut(dense * count);
    intercepts.iter_mut().zip(columns.chunks(stride)).for_each(|(out, column)| *out += sum(column));
    let slopes = ArrayViewMut2::from_shape((dense, count), slopes).expect("split to this size");
    add_products(block.cells(), columns, stride, slopes);
    sparse::add_transposed(block, columns, count, rest);
}
