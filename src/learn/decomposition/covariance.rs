//! The features' covariance, or its product with a few directions, in one pass each.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::with_centred;
use crate::{
    compute::{Context, Rows},
    learn::{
        Block, Blocks,
        kernels::{add_combinations, add_products, mirror_lower, sparse, sum},
        passes::fold_runs,
        survey::{ColumnSummary, TableSummary},
    },
    problem::Result,
};

/// The point that products are summed about, so that little cancels. Where the means are small it
/// is 0, which spares a copy of each block.
fn origin(survey: &TableSummary) -> Vec<f64> {
    let is_far = |column: &ColumnSummary| column.mean * column.mean > 100.0 * column.variance;
    if survey.columns.iter().any(is_far) { survey.means() } else { vec![0.0; survey.columns.len()] }
}

/// Over weighted rows, about the origin.
struct ProductSums {
    weight: f64,
    values: Array1<f64>,
    /// The lower triangle.
    products: Array2<f64>,
}

/// The survey has true means and variances, but its ranges may be unbounded.
pub fn covariance(data: &dyn Blocks, context: &Context) -> Result<(TableSummary, Array2<f64>)> {
    let (shape, width) = (data.shape(), data.shape().dense);
    if shape.rows == 0 || width == 0 {
        return Ok((TableSummary::of(data, context)?, Array2::zeros((width, width))));
    }
    let mut first = Block::default();
    data.fill_packed(&Rows::Run(shape.block(0)), &mut first);
    let mut origin = origin(&TableSummary::of_block(&first));
    let start = || ProductSums {
        weight: 0.0,
        values: Array1::zeros(width),
        products: Array2::zeros((width, width)),
    };
    let step = |sums: &mut ProductSums, rows, block: &mut Block| {
        data.fill_packed(&Rows::Run(rows), block);
        sums.weight += sum(block.weights());
        let (values, products) =
            (sums.values.as_slice_mut().expect("contiguous"), sums.products.view_mut());
        with_centred(block, &origin, |centred| {
            sparse::add_moments(block, centred.cells(), values, products)
        });
    };
    let merge = |ours: &mut ProductSums, theirs: ProductSums| {
        ours.weight += theirs.weight;
        ours.values += &theirs.values;
        ours.products += &theirs.products;
    };
    // Packed levels make a block cheap beside an accumulator.
    let least = shape.blocks_per_stripe() * if data.packed_levels() > 0 { 4 } else { 1 };
    let ProductSums { weight, values, mut products } =
        fold_runs(data, context, least, start, step, merge)?;
    let offsets = values / weight;
    mirror_lower(products.view_mut());
    products
        .indexed_iter_mut()
        .for_each(|((i, j), it)| *it = *it / weight - offsets[i] * offsets[j]);

    origin.resize(width, 0.0);
    let column = |feature: usize| {
        let (mean, variance) = (origin[feature] + offsets[feature], products[[feature, feature]]);
        let is_plain = (1e-200..1e200).contains(&variance)
            && variance > 1e-12 * offsets[feature].powi(2)
            && mean.abs() < 1e100;
        is_plain.then_some(ColumnSummary {
            mean,
            variance,
            min: f64::MIN,
            max: f64::MAX,
            has_two_values: false,
        })
    };
    // Only a pass of its own tells constants from rounding, and finds values that are out of range.
    // Making that pass every time would take the benchmark's `pca` 1.8 times as long.
    let survey = match (0..width).map(column).collect() {
        Some(columns) => TableSummary { weight, columns },
        None => TableSummary::of(data, context)?,
    };
    Ok((survey, products))
}

/// `directions` × the covariance.
pub fn times_covariance(
    data: &dyn Blocks,
    survey: &TableSummary,
    directions: ArrayView2<'_, f64>,
    context: &Context,
) -> Result<Array2<f64>> {
    let (shape, origin, count) = (data.shape(), origin(survey), directions.nrows());
    let step = |total: &mut Array2<f64>, rows, block: &mut Block| {
        data.fill(&Rows::Run(rows), block);
        let (stride, mut scores) = (block.stride(), Block::new(block.rows(), count));
        with_centred(block, &origin, |centred| {
            add_combinations(centred.cells(), stride, directions, scores.cells_mut());
            for scores in scores.cells_mut().chunks_exact_mut(stride).filter(|_| block.weighted) {
                scores.iter_mut().zip(block.weights()).for_each(|(score, weight)| *score *= weight);
            }
            add_products(centred.cells(), scores.cells(), stride, total.view_mut());
        });
    };
    let start = || Array2::zeros((shape.dense, count));
    let total = fold_runs(data, context, 4, start, step, |ours, theirs| *ours += &theirs)?;
    let offsets = Array1::from(survey.means()) - ArrayView1::from(&origin);
    let along = directions.dot(&offsets);
    let entry = |(i, j): (usize, usize)| total[[j, i]] / survey.weight - along[i] * offsets[j];
    Ok(Array2::from_shape_fn(directions.dim(), entry))
}
