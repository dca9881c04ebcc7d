//! Probabilities from margins, fitted on rows that the machines did not learn from.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{one_vs_rest::Machine, root};
use crate::learn::gathered::Gathered;

/// One number is fitted, and this many rows settle it to within some percent.
const ENOUGH_ROWS: usize = 1000;
/// A fold of a very large table is about this size, which still has rows of the rare classes.
const MOST_ROWS: usize = 50_000;
/// With fewer different rows than this, new rows will mostly repeat old ones, and so may those
/// that are held out.
const LEAST_GROUPS: usize = 100;
/// A positive slope keeps the most probable class on the margin's side.
const LEAST_SLOPE: f64 = 1e-3;
const MOST_SLOPE: f64 = 1e6;

/// The number of folds, and how many of them are held out in turn.
fn fold_counts(rows: usize) -> (usize, usize) {
    let folds = if rows < 10 * ENOUGH_ROWS { 5 } else { (rows / MOST_ROWS).max(10) };
    (folds, (folds * ENOUGH_ROWS).div_ceil(rows.max(1)).min(folds).min(rows))
}

/// How often each machine is solved.
pub fn solves(rows: usize) -> usize {
    fold_counts(rows).1 + 1
}

/// Sets of rows to hold out, each with its share of every class. Equal rows stay together.
pub fn folds(data: &Gathered, seed: u64) -> Vec<Vec<u32>> {
    let key = |row: usize| {
        let dense = xxh3_64_with_seed(bytemuck::cast_slice(data.row(row)), seed);
        let hash = xxh3_64_with_seed(bytemuck::cast_slice(data.sparse_row(row).0), dense);
        (data.targets[row] as u32, hash, row as u32)
    };
    let mut keys: Vec<_> =
        (0..data.shape.rows).into_par_iter().with_min_len(4096).map(key).collect();
    keys.par_sort_unstable();
    let is_same = |a: &(u32, u64, u32), b: &(u32, u64, u32)| (a.0, a.1) == (b.0, b.1);
    let has_groups = keys.chunk_by(is_same).nth(LEAST_GROUPS).is_some();
    let (count, used) = fold_counts(keys.len());
    let mut folds = vec![Vec::new(); used];
    for (turn, group) in keys.chunk_by(|a, b| has_groups && is_same(a, b)).enumerate() {
        if let Some(fold) = folds.get_mut(turn % count) {
            fold.extend(group.iter().map(|key| key.2));
        }
    }
    folds
}

/// The slope from the margins that `machines` gave the rows of the folds, which are `held_out`.
pub fn calibrate(machines: &[Machine], held_out: &[u32], rows: &Gathered) -> f64 {
    let zeros = vec![0.0; held_out.len()];
    let columns: Vec<(usize, &[f64])> = match machines {
        [machine] => vec![(0, &zeros), (1, &machine.held_out)],
        _ => (machines.iter().enumerate())
            .filter(|(_, machine)| machine.has_rows)
            .map(|(class, machine)| (class, &machine.held_out[..]))
            .collect(),
    };
    let scores = Array2::from_shape_fn((held_out.len(), columns.len()), |(row, column)| {
        columns[column].1[row]
    });
    let column_of = |&row: &u32| {
        columns.partition_point(|&(class, _)| class < rows.targets[row as usize] as usize)
    };
    let classes: Vec<usize> = held_out.iter().map(column_of).collect();
    let weights: Vec<f64> = held_out.iter().map(|&row| rows.weights[row as usize]).collect();
    softmax_slope(scores.view(), &classes, &weights)
}

/// The slope at which `softmax(slope × scores)` best predicts `classes`, from rows × classes of
/// scores. As in Platt's method the labels are softened a little, so that it stays finite.
pub fn softmax_slope(scores: ArrayView2<'_, f64>, classes: &[usize], weights: &[f64]) -> f64 {
    let doubt = 1.0 / (classes.len() + 2) as f64;
    let others = (scores.ncols() - 1).max(1) as f64;
    let derivatives = |slope: f64| {
        let (mut first, mut second) = (0.0, 0.0);
        for ((scores, &class), weight) in scores.outer_iter().zip(classes).zip(weights) {
            let best = scores.fold(f64::MIN, |best, &score| best.max(score));
            let (mut total, mut sum, mut squares, mut plain) = (0.0, 0.0, 0.0, 0.0);
            for gap in scores.iter().map(|score| score - best) {
                let odds = (slope * gap).exp();
                (total, sum, squares) =
                    (total + odds, sum + odds * gap, squares + odds * gap * gap);
                plain += gap;
            }
            let (mean, right) = (sum / total, scores[class] - best);
            first += weight * (mean - (1.0 - doubt) * right - doubt * (plain - right) / others);
            second += weight * (squares / total - mean * mean);
        }
        (first, second)
    };
    root::minimise(LEAST_SLOPE..MOST_SLOPE, 1.0, 1e-9 * weights.iter().sum::<f64>(), derivatives)
}
