//! An upper estimate of what a fit allocates.

use super::{
    Lambda, Linear, Link, Solver,
    choose::folds_tried,
    design::KEPT_BYTES,
    fitter::{default_solver, suits_gram},
    inference::MOST_MULTICLASS_WORK,
};
use crate::learn::Shape;

/// In bytes, with [`super::LinearModel::infer`].
pub(super) fn estimate(params: &Linear, shape: Shape, link: Link, scores: usize) -> u64 {
    let solver = match params.solver.unwrap_or_default() {
        Solver::Auto => default_solver(shape, link, scores, true),
        solver => solver,
    };
    let may_choose = params.lambda.and_then(Lambda::value).is_none();
    let folds = if may_choose { folds_tried(shape.rows.max(1)).0 } else { 0 };
    let [rows, side, scores, folds, threads] =
        [shape.rows, 1 + shape.dense, scores, folds, rayon::current_num_threads()]
            .map(|n| n as f64);
    let parameters = (1 + shape.width()) as f64 * scores;

    // Each stripe that is alive has sums of its own.
    let stripes = (shape.blocks() as f64).min(7.0 * threads);
    let square_stripes = (rows / (4.0 * side)).min(stripes).max(1.0);
    // The optimiser's memory, and a coefficient for each parameter.
    let mut numbers = (40.0 + 2.0 * stripes) * parameters + (60.0 * parameters).min(8e5);
    let has_gram = suits_gram(shape) || matches!(solver, Solver::NormalEquation | Solver::Newton);
    if has_gram {
        numbers += (square_stripes + 5.0 + scores) * side * side;
    }
    let work = (rows + parameters) * parameters * parameters;
    let infers = has_gram && shape.sparse == 0 && (scores == 1.0 || work <= MOST_MULTICLASS_WORK);
    if link != Link::Identity && (solver == Solver::Newton || infers) {
        numbers += (square_stripes / 2.0 + 4.0) * (side * scores).powi(2);
    }
    // A double-double pass has six blocks' worth on each thread.
    let block = shape.block_rows().min(shape.rows + 16) as f64 * (side + 2.0 * scores);
    // Blocks are kept for all rows or their sample, for watched rows, and for each fold.
    let row_bytes = 8.0 * (side + 1.0) + 12.0 * shape.sparse.min(1000) as f64;
    let kept = (rows * row_bytes).min(KEPT_BYTES as f64) * (2.0 + 1.25 * folds);
    (8.0 * (numbers * (1.0 + folds) + 6.0 * threads * block) + kept + 9.0 * rows) as u64
}
