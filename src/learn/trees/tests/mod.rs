//! Made-up tables and shared steps for the tests beside this file.

mod fitted;
mod fitting;

use ndarray::Array2;
use rand::RngExt;
use serde_json::{Value, json};

use super::{Boosting, Ensemble, Forest};
use crate::{
    compute::Context,
    learn::{
        Algorithm, Blocks, Fit, Matrix, Predictor, TermKind,
        testing::{predict, training},
    },
};

/// A number with gaps, a category of 12 levels, a whole number, and then plain numbers.
fn table(rows: usize, width: usize, classes: usize, seed: u64) -> Matrix {
    let mut rng = Context::new(seed).rng(0);
    let features = Array2::from_shape_fn((rows, width), |(_, feature)| match feature {
        0 if rng.random_bool(0.1) => f64::NAN,
        1 => f64::from(rng.random_range(0..12)),
        2 => f64::from(rng.random_range(0..4)),
        _ => rng.random_range(-1.0..1.0),
    });
    let target = features.outer_iter().map(|x| {
        let first = if x[0].is_nan() { 1.5 } else { x[0] };
        let y = first + x[1] * 5.0 % 3.0 / 2.0 + x[2] * x[3] / 2.0 + rng.random_range(-0.5..0.5);
        if classes == 0 { y } else { (y * 1.5).floor().clamp(0.0, classes as f64 - 1.0) }
    });
    let mut table = Matrix::new(features.view(), target.collect());
    table.terms[1].kind = TermKind::Codes(12);
    table
}

fn parse<A: Algorithm>(params: Value) -> A {
    let params: A = serde_json::from_value(params).unwrap();
    params.check().unwrap();
    params
}

fn fit<A: Algorithm>(params: Value, rows: &Matrix, classes: usize) -> Fit<A> {
    let data = training(rows, classes);
    let fit = parse::<A>(params).fit(data, &Context::new(0)).unwrap();
    fit.fitted.check(rows.shape()).unwrap();
    fit
}

/// Boosting, a forest and extra trees, of so many trees each.
fn each_kind(trees: usize, rows: &Matrix, classes: usize) -> [Ensemble; 3] {
    let boosting = json!({"trees": trees, "max_leaves": 12, "learning_rate": 0.3});
    [
        fit::<Boosting>(boosting, rows, classes).fitted,
        fit::<Forest>(json!({"trees": trees}), rows, classes).fitted,
        fit::<Forest>(json!({"trees": trees, "random_splits": true}), rows, classes).fitted,
    ]
}

#[track_caller]
fn assert_close(got: impl IntoIterator<Item = f64>, expected: &[f64], tolerance: f64) {
    let got: Vec<f64> = got.into_iter().collect();
    assert_eq!(got.len(), expected.len());
    for (at, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() <= tolerance, "at {at}: {got}, not {expected}");
    }
}
