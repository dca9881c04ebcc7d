//! Made-up rows and assertions for the tests of the fits without a target.

use ndarray::{Array2, ArrayView2};
use serde_json::Value;

pub use super::{assert_close, normals, partly_sparse, predict, whole_block};
use crate::{
    compute::Context,
    learn::{Algorithm, Blocks, Fit, Matrix, Predictor, Training},
    problem::Result,
};

/// What `tests/reference/unsupervised.py` wrote, and its rows.
pub fn reference() -> (Value, Array2<f64>) {
    let text =
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference/unsupervised.json"));
    let reference: Value = serde_json::from_str(text).unwrap();
    let rows = Array2::from_shape_vec((120, 3), numbers(&reference["rows"])).unwrap();
    (reference, rows)
}

/// A list of numbers, or a single one.
pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_f64().map_or_else(|| serde_json::from_value(value.clone()).unwrap(), |one| vec![one])
}

/// Row `i` belongs to group `i % groups`. The groups lie 12 standard deviations apart on a grid.
pub fn blobs(rows: usize, width: usize, groups: usize) -> Array2<f64> {
    let mut cells = normals(rows, width, 1);
    for (index, mut row) in cells.outer_iter_mut().enumerate() {
        row[0] += 12.0 * (index % groups % 4) as f64;
        row[width - 1] += 12.0 * (index % groups / 4) as f64;
    }
    cells
}

pub fn matrix(rows: &Array2<f64>) -> Matrix {
    Matrix::new(rows.view(), Vec::new())
}

/// The rows as a standardising table would hand them over.
pub fn scaled(rows: ArrayView2<'_, f64>, centre: f64, scale: f64) -> Matrix {
    let mut data = matrix(&((&rows - centre) / scale));
    data.terms.iter_mut().for_each(|term| (term.centre, term.scale) = (centre, scale));
    data
}

pub fn fit_in<A: Algorithm>(params: &A, rows: &dyn Blocks, context: &Context) -> Result<Fit<A>> {
    params.fit(Training { rows, loss: None, watched: None }, context)
}

pub fn fit<A: Algorithm>(params: &A, rows: &dyn Blocks) -> Result<Fit<A>> {
    fit_in(params, rows, &Context::new(0))
}

/// The history starts at iteration 0, never rises, and ends at the fit's cost.
#[track_caller]
pub fn assert_descends<A: Algorithm>(fit: &Fit<A>, context: &Context) {
    let costs: Vec<f64> = context.monitor().history().iter().map(|point| point.cost).collect();
    assert_eq!((costs.len(), costs[fit.iterations]), (fit.iterations + 1, fit.cost));
    assert!(costs.windows(2).all(|pair| pair[1] <= pair[0] + 1e-11 * pair[0].abs()), "{costs:?}");
}

/// [`super::assert_repeatable`] without a target.
pub fn assert_repeatable<A: Algorithm>(params: &A, rows: &Array2<f64>) {
    super::assert_repeatable(params, &matrix(rows), 0);
}

/// Awkward tables give a model that saves, loads and predicts finite numbers. Only those that are
/// named in `refused` are refused, and then as the user's to mend.
pub fn assert_survives<A: Algorithm>(params: &A, refused: &[&str]) {
    let plain = blobs(40, 3, 2);
    let with = |change: fn(usize, usize, &Array2<f64>) -> f64| {
        Array2::from_shape_fn(plain.dim(), |(row, column)| change(row, column, &plain))
    };
    let tables = [
        ("no rows", normals(0, 2, 0)),
        ("no features", normals(5, 0, 0)),
        ("one row", normals(1, 2, 0)),
        ("three rows", normals(3, 5, 0)),
        ("one feature", blobs(40, 1, 2)),
        ("all the same", with(|_, _, _| 0.1)),
        ("a constant", with(|r, c, x| if c == 1 { 1e9 } else { x[[r, c]] })),
        ("a repeated column", with(|r, c, x| x[[r, c % 2]])),
        ("repeated rows", with(|r, c, x| x[[r % 2, c]])),
        ("indicators", with(|r, c, x| f64::from(x[[r, c]] > 0.0))),
        ("an outlier", with(|r, c, x| if r == 7 { 1e5 } else { x[[r, c]] })),
        ("far from zero", &plain + 1e12),
        ("large", &plain * 1e100),
        ("small", &plain * 1e-100),
        ("huge", &plain * 1e300),
        ("tiny", &plain * 1e-300),
    ];
    for (name, rows) in tables {
        let data = matrix(&rows);
        let expected =
            ["no rows", "no features", "huge", "tiny"].iter().chain(refused).any(|n| *n == name);
        match fit(params, &data) {
            Err(problem) => assert!(expected && problem.status == 422, "{name}: {problem}"),
            Ok(fit) => {
                let shown = format!("{:?}", fit.fitted);
                assert!(!shown.contains("NaN") && !shown.contains("inf"), "{name}");
                assert!(!expected && fit.cost.is_finite(), "{name}");
                assert!(fit.fitted.check(data.shape()).is_ok(), "{name}");
                assert!(
                    predict(&fit.fitted, &data).iter().all(|value| value.is_finite()),
                    "{name}"
                );
            }
        }
    }
}
