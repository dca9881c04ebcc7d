//! Made-up data, and checks that the algorithms' tests share.

pub mod unsupervised;

use ndarray::{Array2, ArrayView1, ArrayView2, array, s};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Algorithm, Block, Blocks, Fit, Loss, Matrix, Predictor, Shape, Training, map_blocks};
use crate::{
    compute::{Context, Rng, Rows, training_pool},
    problem::{Code, Result},
};

pub fn normals(rows: usize, width: usize, seed: u64) -> Array2<f64> {
    let mut rng = Context::new(seed).rng(0);
    Array2::from_shape_simple_fn((rows, width), || rng.sample(StandardNormal))
}

pub fn predict(fitted: &impl Predictor, rows: &dyn Blocks) -> Array2<f64> {
    let write = |block: &_, out: ndarray::ArrayViewMut2<'_, f64>| fitted.predict(block, out);
    map_blocks(rows, &Context::new(0), fitted.outputs(), &write).unwrap()
}

/// The same features, with all but the first `dense` in the sparse part.
pub fn partly_sparse(features: ArrayView2<'_, f64>, dense: usize, target: Vec<f64>) -> Matrix {
    let mut rows = Matrix::new(features.slice(s![.., ..dense]), target);
    rows.sparse.0 = features.ncols() - dense;
    for row in features.slice(s![.., dense..]).rows() {
        (0..).zip(row).filter(|entry| *entry.1 != 0.0).for_each(|(j, &x)| rows.sparse.1.push(j, x));
        rows.sparse.1.end_row();
    }
    rows
}

pub fn whole_block(rows: &dyn Blocks) -> Block {
    rows.block(&Rows::Run(0..rows.shape().rows))
}

/// With 0 `classes` the target is a number.
pub fn training(rows: &dyn Blocks, classes: usize) -> Training<'_> {
    Training { rows, loss: Some(Loss::from_class_count(classes)), watched: None }
}

/// Each value is within `share` of the expected one, or of `floor` if that is larger.
#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], share: f64, floor: f64) {
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= share * b.abs().max(floor);
    let same_length = found.len() == expected.len();
    assert!(
        same_length && found.iter().zip(expected).all(is_near),
        "{found:?} is not {expected:?}"
    );
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_near(found, expected, tolerance, 1.0);
}

/// Standard normal features, and a target made from each row.
pub fn normal(
    shape: (usize, usize),
    seed: u64,
    target: impl Fn(ArrayView1<'_, f64>, &mut Rng) -> f64,
) -> Matrix {
    let (features, mut rng) = (normals(shape.0, shape.1, seed), Context::new(seed).rng(1));
    Matrix::new(features.view(), features.outer_iter().map(|row| target(row, &mut rng)).collect())
}

pub fn fit<A: Algorithm>(params: &A, rows: &Matrix, classes: usize) -> Result<Fit<A>> {
    params.fit(training(rows, classes), &Context::new(0))
}

pub fn accuracy(fitted: &impl Predictor, rows: &Matrix) -> f64 {
    let is_right = |(row, &class): (ArrayView1<'_, f64>, &f64)| {
        row.iter().filter(|&&other| other >= row[class as usize]).count() == 1
    };
    let right =
        predict(fitted, rows).outer_iter().zip(&rows.target).map(is_right).filter(|&x| x).count();
    right as f64 / rows.target.len() as f64
}

/// The model is the same at any thread count, a row's result is the same alone,
/// and a cancelled fit stops.
pub fn assert_repeatable<A: Algorithm>(params: &A, rows: &Matrix, classes: usize) {
    let fit_on = |threads| training_pool(threads).unwrap().install(|| fit(params, rows, classes));
    let (one, three) = (fit_on(1).unwrap().fitted, fit_on(3).unwrap().fitted);
    assert!(format!("{one:?}") == format!("{three:?}"));
    let all = predict(&one, rows);
    three.check(rows.shape()).unwrap();
    assert!(three.check(Shape { dense: rows.shape().dense + 1, ..rows.shape() }).is_err());
    for row in (0..all.nrows()).rev().step_by(37) {
        let mut alone = Array2::zeros((1, all.ncols()));
        three.predict(&rows.block(&Rows::Run(row..row + 1)), alone.view_mut());
        assert_eq!(alone.row(0), all.row(row));
    }
    let context = Context::new(0);
    context.monitor().cancel();
    let cancelled = params.fit(training(rows, classes), &context);
    assert_eq!(cancelled.err().unwrap().code, Code::Cancelled);
}

/// Awkward tables give a model that passes its own check and predicts finite numbers anywhere.
pub fn assert_finite_on_awkward_tables<A: Algorithm>(params: &A, classes: usize) {
    let plain = array![[1.0, 7.0], [1.0, 7.0], [-1.5, 7.0], [0.5, 7.0], [0.5, 7.0], [0.0, 7.0]];
    let extremes =
        array![[f64::MAX, f64::MIN], [f64::MIN, f64::MAX], [0.0, 5e-324], [1e200, 1e200]];
    let extremes = Matrix::new(extremes.view(), Vec::new());
    for (rows, scale) in [(1, 1.0), (2, 1.0), (6, 0.0), (6, 1e-120), (6, 1e30), (6, 1e120)] {
        let features = plain.slice(s![..rows, ..]).mapv(|x| x * scale);
        let unit = if classes == 0 { f64::powf(scale, 2.55) } else { 1.0 };
        let target = [1.0, 1.0, 0.0, 1.0, 0.0, 0.0][..rows].iter().map(|y| y * unit).collect();
        let table = Matrix::new(features.view(), target);
        let Fit { fitted, cost, .. } = fit(params, &table, classes).unwrap();
        fitted.check(table.shape()).unwrap();
        let outputs = [predict(&fitted, &table), predict(&fitted, &extremes)];
        assert!(cost.is_finite() && outputs.iter().flatten().all(|x| x.is_finite()), "{scale:e}");
    }
}
