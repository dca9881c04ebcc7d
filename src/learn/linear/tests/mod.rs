//! All rows here are made up. `tests/reference/linear.py` writes the outside answers.

mod awkward;
mod reference;
mod solvers;

use ndarray::{Array2, ArrayView2, Axis};
use serde_json::Value;

use super::*;
use crate::learn::{
    Blocks, FeatureCoefficient, Inference, Matrix, Predictor,
    testing::{assert_near, normals, partly_sparse, predict, training, whole_block},
};

/// Noisy targets that depend on the first two features: numbers, or `classes` classes.
fn noisy_rows(rows: usize, width: usize, classes: usize) -> Matrix {
    let (features, noise) = (normals(rows, width, 1), normals(rows, 1, 2));
    let target = |row: usize| {
        let score = features[[row, 0]] - 0.5 * features[[row, 1]] + noise[[row, 0]];
        let class = (score + classes as f64 / 2.0).floor().min(classes as f64 - 1.0).max(0.0);
        if classes == 0 { score } else { class }
    };
    Matrix::new(features.view(), (0..rows).map(target).collect())
}

fn standardised(features: ArrayView2<'_, f64>, target: Vec<f64>) -> Matrix {
    let (centres, scales) = (features.mean_axis(Axis(0)).unwrap(), features.std_axis(Axis(0), 1.0));
    let mut rows = Matrix::new(((&features - &centres) / &scales).view(), target);
    for (j, term) in rows.terms.iter_mut().enumerate() {
        (term.centre, term.scale) = (centres[j], scales[j]);
    }
    rows
}

/// `linear` without classes, else `logistic`.
fn try_fit(data: Training<'_>, params: Value, context: &Context) -> Result<Fit<Linear>> {
    let params: Logistic = crate::fields::parse(params, "params")?;
    if data.loss == Some(Loss::Squared) { params.0.check() } else { params.check() }?;
    params.0.fit(data, context)
}

#[track_caller]
fn fit(rows: &dyn Blocks, classes: usize, params: Value) -> Fit<Linear> {
    try_fit(training(rows, classes), params, &Context::new(0)).unwrap()
}

fn infer(fit: &mut Fit<Linear>, rows: &dyn Blocks) -> Inference {
    fit.fitted.infer(rows, &Context::new(0)).unwrap().unwrap()
}

/// Listed like `initial`.
fn theta(fit: &Fit<Linear>) -> Vec<f64> {
    fit.fitted.theta().t().iter().copied().collect()
}

fn lambda(fit: &Fit<Linear>) -> f64 {
    fit.params.lambda.and_then(Lambda::value).unwrap()
}

fn warning_codes(fit: &Fit<Linear>) -> Vec<&str> {
    fit.warnings.iter().map(|warning| warning.code.as_str()).collect()
}
