//! Made-up data and checks that the tests of networks, trees and SVMs share.

use ndarray::{Array2, ArrayView1, array};

pub use super::survey::testing::predict;
use super::{
    Algorithm, Block, Blocks, Fit, Loss, Matrix, Predictor, Shape, Training,
    survey::testing::normals,
};
use crate::{
    compute::{Context, Rng, Rows, training_pool},
    problem::{Code, Result},
};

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
    params.fit(
        Training { rows, loss: Some(Loss::from_class_count(classes)), watched: None },
        &Context::new(0),
    )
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
        let (mut block, mut alone) = (Block::default(), Array2::zeros((1, all.ncols())));
        rows.fill(&Rows::Run(row..row + 1), &mut block);
        three.predict(&block, alone.view_mut());
        assert_eq!(alone.row(0), all.row(row));
    }
    let context = Context::new(0);
    context.monitor().cancel();
    let cancelled = params.fit(
        Training { rows, loss: Some(Loss::from_class_count(classes)), watched: None },
        &context,
    );
    assert_eq!(cancelled.err().unwrap().code, Code::Cancelled);
}

/// Awkward tables give a model that passes its own check and predicts finite numbers anywhere.
pub fn assert_finite_on_awkward_tables<A: Algorithm>(params: &A, classes: usize) {
    let plain = array![[1.0, 7.0], [1.0, 7.0], [-1.5, 7.0], [0.5, 7.0], [0.5, 7.0], [0.0, 7.0]];
    let extremes =
        array![[f64::MAX, f64::MIN], [f64::MIN, f64::MAX], [0.0, 5e-324], [1e200, 1e200]];
    let extremes = Matrix::new(extremes.view(), Vec::new());
    for (rows, scale) in [(1, 1.0), (2, 1.0), (6, 0.0), (6, 1e-120), (6, 1e30), (6, 1e120)] {
        let features = plain.slice(ndarray::s![..rows, ..]).mapv(|x| x * scale);
        let unit = if classes == 0 { f64::powf(scale, 2.55) } else { 1.0 };
        let target = [1.0, 1.0, 0.0, 1.0, 0.0, 0.0][..rows].iter().map(|y| y * unit).collect();
        let table = Matrix::new(features.view(), target);
        let Fit { fitted, cost, .. } = fit(params, &table, classes).unwrap();
        fitted.check(table.shape()).unwrap();
        let outputs = [predict(&fitted, &table), predict(&fitted, &extremes)];
        assert!(cost.is_finite() && outputs.iter().flatten().all(|x| x.is_finite()), "{scale:e}");
    }
}
