//! Data on which the textbook method has no answer, or a useless one.

use ndarray::{Array1, concatenate, s};
use serde_json::json;

use super::*;
use crate::{
    learn::{TermKind, kernels::thin_svd},
    problem::Code,
};

/// `noisy_rows` with further columns, made from the row's number and its first feature.
fn with_columns<const N: usize>(classes: usize, make: impl Fn(usize, f64) -> [f64; N]) -> Matrix {
    let features = normals(200, 2, 1);
    let more = Array2::from_shape_fn((200, N), |(row, j)| make(row, features[[row, 0]])[j]);
    Matrix::new(concatenate![Axis(1), features, more].view(), noisy_rows(200, 2, classes).target)
}

fn lacks_p_value(inference: &Inference) -> Vec<bool> {
    inference.coefficients.iter().map(|coefficient| coefficient.p_value.is_none()).collect()
}

#[test]
fn a_column_repeated_in_other_units_shares_its_effect_and_is_named() {
    for (classes, solver) in [(0, "auto"), (0, "lbfgs"), (2, "auto"), (2, "lbfgs")] {
        let (plain, repeated) =
            (noisy_rows(200, 2, classes), with_columns(classes, |_, x| [2.0 * x + 32.0, 7.0]));
        let (mut alone, mut both) =
            (fit(&plain, classes, json!({})), fit(&repeated, classes, json!({"solver": solver})));
        // The shortest (a, b) with a + 2b = slope is (1, 2) × slope / 5.
        let [_, slope, other] = theta(&alone)[..] else { unreachable!() };
        assert_near(&theta(&both)[1..], &[slope / 5.0, other, 2.0 * slope / 5.0, 0.0], 1e-6, 1.0);
        assert_eq!(warning_codes(&both), ["redundant_columns"]);
        assert!(both.warnings[0].message.contains("`x1` and `x3`"));
        let (alone, both) = (infer(&mut alone, &plain), infer(&mut both, &repeated));
        assert_eq!(lacks_p_value(&both), [true, true, false, true, true]);
        let error = |inference: &Inference| [inference.coefficients[2].std_error.unwrap()];
        assert_near(&error(&both), &error(&alone), 1e-6, 0.0);
    }
}

#[test]
fn more_terms_than_rows_get_a_chosen_penalty_or_the_shortest_solution() {
    for width in [30, 250] {
        let (rows, features) = (noisy_rows(12, width, 0), normals(12, width, 1));
        let svd = thin_svd((&features - features.mean_axis(Axis(0)).unwrap()).view()).unwrap();
        let rotated = svd.u.t().dot(&Array1::from(rows.target.clone())) / &svd.values;
        let shortest = svd.v.slice(s![.., ..11]).dot(&rotated.slice(s![..11]));
        assert_near(
            &theta(&fit(&rows, 0, json!({"lambda": 0})))[1..],
            &shortest.to_vec(),
            1e-8,
            1.0,
        );
        let chosen = fit(&rows, 0, json!({}));
        assert!(lambda(&chosen) > 0.0 && warning_codes(&chosen) == ["lambda_chosen"]);
    }
}

#[test]
fn a_chosen_penalty_follows_the_noise() {
    for count in [100, 8000] {
        let mut rows = noisy_rows(count, 20, 0);
        let noisy = lambda(&fit(&rows, 0, json!({"lambda": "auto"})));
        rows.target = normals(count, 20, 1).sum_axis(Axis(1)).to_vec();
        // The best λ is the noise's variance over a slope's: 1 / (1.25 / 20), and then 0.
        assert!((4.0..=64.0).contains(&noisy), "{noisy}");
        assert!(lambda(&fit(&rows, 0, json!({"lambda": "auto"}))) < 0.01);
    }
}

#[test]
fn separable_classes_get_a_finite_fit_that_names_the_column() {
    // With ties at 0 in both classes, the separation is not complete.
    for ties in [0, 40] {
        let mut rows = with_columns(2, |row, x| {
            if row < ties {
                [0.0, 0.0]
            } else {
                [x.signum() + row as f64 % 3.0, -(row as f64) % 3.0]
            }
        });
        let signs = normals(200, 2, 1).column(0).mapv(|x| f64::from(x > 0.0));
        (0..200).for_each(|row| {
            rows.target[row] = if row < ties { row as f64 % 2.0 } else { signs[row] }
        });
        let chosen = fit(&rows, 2, json!({}));
        assert!(lambda(&chosen) > 0.0 && chosen.converged);
        let stated = fit(&rows, 2, json!({"lambda": 0}));
        assert!(lambda(&stated) == 0.0 && !stated.converged);
        for fit in [chosen, stated] {
            assert_eq!(warning_codes(&fit), ["separation"]);
            assert!(fit.warnings[0].message.contains("`x3`"), "{:?}", fit.warnings);
            assert!(theta(&fit).iter().all(|value| value.abs() < 100.0));
        }
    }
}

#[test]
fn a_rare_one_sided_level_alone_is_held_back() {
    let plain = theta(&fit(&noisy_rows(200, 2, 2), 2, json!({})));
    // As a level, as the reference level, and as a number that is 0 or 1.
    for (kind, mark) in
        [(TermKind::Indicator, 1.0), (TermKind::Indicator, 0.0), (TermKind::Number, 1.0)]
    {
        let mut rows = with_columns(2, |row, _| [if row < 3 { mark } else { 1.0 - mark }]);
        rows.terms[2].kind = kind;
        rows.target[..3].fill(1.0);
        let mut fit = fit(&rows, 2, json!({}));
        assert!(lambda(&fit) == 0.0 && fit.converged && theta(&fit)[3].abs() < 5.0);
        assert_near(&theta(&fit)[1..3], &plain[1..], 0.1, 0.0);
        assert_eq!(warning_codes(&fit), ["separation"]);
        assert_eq!(fit.warnings[0].column.as_deref(), Some("x3"));
        assert_eq!(lacks_p_value(&infer(&mut fit, &rows)), [false, false, false, true]);
    }
}

#[test]
fn columns_far_from_zero_lose_no_digits() {
    for (classes, rows) in [(0, 200), (0, 9000), (2, 200), (3, 200)] {
        let features = normals(rows, 8, 1).mapv(|x| (x * 64.0).round());
        let target = noisy_rows(rows, 8, classes).target;
        let slopes = [0.0, 1e12].map(|offset| {
            let fit =
                fit(&Matrix::new((&features + offset).view(), target.clone()), classes, json!({}));
            fit.fitted.theta[fit.fitted.scores..].to_vec()
        });
        assert_near(&slopes[1], &slopes[0], 1e-9, 1e-2);
    }
}

#[test]
fn a_class_without_rows_is_never_predicted() {
    let mut rows = noisy_rows(100, 2, 2);
    let binary = predict(&fit(&rows, 2, json!({})).fitted, &rows);
    rows.target.iter_mut().for_each(|class| *class *= 2.0);
    let chances = predict(&fit(&rows, 3, json!({})).fitted, &rows);
    assert_eq!(chances.column(1).sum(), 0.0);
    assert_near(&chances.column(2).to_vec(), &binary.column(1).to_vec(), 1e-9, 1.0);
    rows.target.fill(0.0);
    for classes in [2, 3] {
        let chances = predict(&fit(&rows, classes, json!({})).fitted, &rows);
        assert!(chances.column(0).iter().all(|&chance| chance > 0.99));
    }
}

#[test]
fn tiny_and_extreme_tables_give_a_finite_model_or_a_refusal() {
    let settings = [
        json!({}),
        json!({"solver": "lbfgs"}),
        json!({"l1_ratio": 1}),
        json!({"lambda": 0}),
        json!({"batch_size": 2, "max_iterations": 3}),
    ];
    for (rows, width) in [(1, 0), (1, 2), (2, 1), (3, 2), (6, 0), (6, 2)] {
        for size in [0.0, 1e-200, 1e-90, 1.0, 1e90, 1e200] {
            for classes in [0, 2, 3] {
                let target = (0..rows).map(|row| (row % classes.max(2)) as f64).collect();
                let data = Matrix::new((normals(rows, width, 1) * size).view(), target);
                for params in &settings {
                    let case = format!("{rows} × {width} of {size:e}, {classes} classes, {params}");
                    match try_fit(training(&data, classes), params.clone(), &Context::new(0)) {
                        Ok(mut fit) => {
                            assert!(
                                predict(&fit.fitted, &data).iter().all(|x| x.is_finite()),
                                "{case}"
                            );
                            let coefficients = infer(&mut fit, &data).coefficients;
                            assert!(coefficients.iter().all(|c| c.estimate.is_finite()), "{case}");
                            fit.fitted.check(data.shape()).unwrap();
                        }
                        Err(problem) => assert!(
                            problem.code == Code::UnsuitableData && [1e-200, 1e200].contains(&size),
                            "{case}: {problem}"
                        ),
                    }
                }
            }
        }
    }
}
