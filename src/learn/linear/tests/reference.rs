//! Agreement with statsmodels, scikit-learn and 100-digit arithmetic.

use std::sync::LazyLock;

use qd::Quad;
use serde_json::json;

use super::*;
use crate::{
    compute::Rows,
    learn::{Block, Term, TermKind},
};

static REFERENCE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../tests/reference/linear.json")).unwrap()
});

/// Every number in a value, in order.
fn numbers(value: &Value) -> Vec<f64> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(numbers).collect(),
        None => vec![value.as_f64().unwrap()],
    }
}

fn rows(target: &str, scaled: bool, weighted: bool) -> Matrix {
    let (target, cells) = (numbers(&REFERENCE[target]), numbers(&REFERENCE["features"]));
    let features = ArrayView2::from_shape((target.len(), 4), &cells).unwrap();
    let mut rows =
        if scaled { standardised(features, target) } else { Matrix::new(features, target) };
    if weighted {
        rows.weights = numbers(&REFERENCE["weights"]);
    }
    rows
}

#[track_caller]
fn assert_classical(inference: &Inference, expected: &Value) {
    let figures = |c: &FeatureCoefficient| {
        Some([c.estimate, c.std_error?, c.p_value?, c.ci_low?, c.ci_high?])
    };
    let table: Vec<f64> = inference.coefficients.iter().filter_map(figures).flatten().collect();
    assert_near(&table, &numbers(&expected["table"]), 1e-6, 1e-30);
    let statistics = json!(inference.statistics);
    for name in ["log_likelihood", "aic", "residual_sd", "adjusted_r2", "f_p_value"] {
        if let Some(figure) = expected.get(name) {
            assert_near(&numbers(&statistics[name]), &numbers(figure), 1e-8, 0.0);
        }
    }
}

#[test]
fn least_squares_equals_statsmodels_by_every_solver() {
    for (name, scaled) in [("ols", true), ("ols", false), ("wls", true), ("through_zero", false)] {
        for solver in ["auto", "newton", "lbfgs"] {
            let rows = rows("amount", scaled, name == "wls");
            let mut fit =
                fit(&rows, 0, json!({"solver": solver, "intercept": name != "through_zero"}));
            assert_classical(&infer(&mut fit, &rows), &REFERENCE[name]);

            let (spread, block) = (fit.fitted.spread.as_ref().unwrap(), whole_block(&rows));
            let reach = spread.multiplier(0.9) * spread.errors(&block)[0];
            let centre = predict(&fit.fitted, &rows)[[0, 0]];
            let expected = numbers(&REFERENCE[name]["interval_90"]);
            assert_near(&[centre - reach, centre + reach], &expected, 1e-9, 0.0);
        }
    }
}

#[test]
fn logistic_regression_equals_statsmodels() {
    for (name, target, classes) in
        [("logit", "flag", 2), ("weighted_logit", "flag", 2), ("multinomial", "kind", 3)]
    {
        for scaled in [true, false] {
            let rows = rows(target, scaled, name == "weighted_logit");
            let mut fit = fit(&rows, classes, json!({}));
            assert!(fit.converged && fit.warnings.is_empty() && lambda(&fit) == 0.0);
            assert_classical(&infer(&mut fit, &rows), &REFERENCE[name]);
        }
    }
}

#[test]
fn penalised_fits_equal_scikit_learn_with_exact_zeros_and_no_p_values() {
    for case in REFERENCE["penalised"].as_array().unwrap() {
        let target = case["target"].as_str().unwrap();
        let classes = [("flag", 2), ("kind", 3)].iter().find(|t| t.0 == target).map_or(0, |t| t.1);
        let (rows, expected) = (rows(target, true, true), numbers(&case["theta"]));
        for solver in ["auto", "lbfgs", "gradient_descent"] {
            let mut params = case["params"].clone();
            params["solver"] = json!(solver);
            let mut fit = fit(&rows, classes, params);
            assert_near(&theta(&fit), &expected, 1e-4, 1.0);
            assert!(theta(&fit).iter().zip(&expected).all(|(a, b)| (*a == 0.0) == (*b == 0.0)));
            let inference = infer(&mut fit, &rows);
            assert!(inference.coefficients.iter().all(|c| c.p_value.is_none()));
        }
    }
}

/// Standardised powers of one column, which are exact when unscaled.
struct Powers {
    x: Vec<f64>,
    scaled: Matrix,
}

impl Blocks for Powers {
    fn shape(&self) -> Shape {
        self.scaled.shape()
    }

    fn terms(&self) -> &[Term] {
        self.scaled.terms()
    }

    fn fill(&self, rows: &Rows<'_>, block: &mut Block) {
        self.scaled.fill(rows, block);
    }

    fn fill_unscaled(&self, rows: &Rows<'_>, high: &mut Block, low: &mut Block) {
        self.scaled.fill_unscaled(rows, high, low);
        for (place, row) in rows.iter().enumerate() {
            let mut power = Quad::ONE;
            for j in 0..high.width() {
                power *= Quad::from(self.x[row]);
                Quad(high.column_mut(j)[place], low.column_mut(j)[place]) = power;
            }
        }
    }
}

#[test]
fn an_ill_conditioned_polynomial_keeps_twelve_digits() {
    let case = &REFERENCE["polynomial"];
    let x = numbers(&case["x"]);
    let powers = Array2::from_shape_fn((x.len(), 10), |(row, j)| x[row].powi(j as i32 + 1));
    let mut scaled = standardised(powers.view(), numbers(&case["y"]));
    scaled.terms[1..].iter_mut().for_each(|term| term.kind = TermKind::Product);
    let rows = Powers { x, scaled };
    let mut fit = fit(&rows, 0, json!({}));
    assert_eq!(fit.warnings, []);
    let coefficients = infer(&mut fit, &rows).coefficients;
    let (estimates, errors): (Vec<f64>, Vec<f64>) =
        coefficients.iter().map(|c| (c.estimate, c.std_error.unwrap())).unzip();
    assert_near(&estimates, &numbers(&case["estimates"]), 1e-12, 0.0);
    assert_near(&errors, &numbers(&case["std_errors"]), 1e-10, 0.0);
}
