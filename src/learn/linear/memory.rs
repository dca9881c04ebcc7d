//! An upper estimate of what a fit allocates.

use super::{
    Lambda, Linear, Solver, choose::folds_tried, design::most_kept_bytes, fitter::suits_gram,
    inference::MOST_MULTICLASS_WORK, solve::default_solver,
};
use crate::learn::{Loss, Shape};

/// The bytes of a fit and of its standard errors.
pub(super) fn estimate(params: &Linear, shape: Shape, loss: Loss) -> u64 {
    let scores = loss.scores();
    let solver = match params.solver() {
        Solver::Auto => default_solver(shape, loss, scores, true),
        solver => solver,
    };
    let folds = folds(params, shape);
    let [rows, side, scores, folds, threads] =
        [shape.rows, 1 + shape.dense, scores, folds, rayon::current_num_threads()]
            .map(|n| n as f64);
    let parameters = (1 + shape.width()) as f64 * scores;

    // Each stripe that is alive has sums of its own.
    let stripes = (shape.blocks() as f64).min(7.0 * threads);
    let square_stripes =
        ((shape.blocks() / shape.blocks_per_stripe()) as f64).min(stripes).max(1.0);
    // The optimiser's memory, and a coefficient for each parameter.
    let mut numbers = (40.0 + 2.0 * stripes) * parameters + (60.0 * parameters).min(8e5);
    let has_gram = suits_gram(shape) || matches!(solver, Solver::NormalEquation | Solver::Newton);
    if has_gram {
        numbers += (square_stripes + 5.0 + scores) * side * side;
    }
    let work = (rows + parameters) * parameters * parameters;
    let infers = has_gram && shape.sparse == 0 && (scores == 1.0 || work <= MOST_MULTICLASS_WORK);
    if !loss.is_quadratic() && (solver == Solver::Newton || infers) {
        numbers += (square_stripes / 2.0 + 4.0) * (side * scores).powi(2);
    }
    // A double-double pass has six blocks' worth on each thread.
    let block = shape.block_rows().min(shape.rows + 16) as f64 * (side + 2.0 * scores);
    (8.0 * (numbers * (1.0 + folds) + 6.0 * threads * block) + 9.0 * rows) as u64
        + kept_blocks(params, shape)
}

/// Blocks are kept for all rows or their sample, for watched rows, and for each fold.
pub(super) fn kept_blocks(params: &Linear, shape: Shape) -> u64 {
    let row_bytes = 8 * (shape.dense + 2) + 12 * shape.sparse.min(1000);
    let each = shape.rows.saturating_mul(row_bytes).min(most_kept_bytes(shape));
    (each * (8 + 5 * folds(params, shape)) / 4) as u64
}

/// How many are held out at once, if λ has to be chosen.
fn folds(params: &Linear, shape: Shape) -> usize {
    let may_choose = params.lambda.and_then(Lambda::value).is_none();
    if may_choose { folds_tried(shape.rows.max(1)).0 } else { 0 }
}
