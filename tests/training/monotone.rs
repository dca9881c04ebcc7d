//! Predictions that may follow a column only one way.

use rand::RngExt;
use serde_json::json;

use crate::{
    losses::{assert_estimates, linear, predictions, reference},
    rig::*,
};

#[test]
fn linear_slopes_are_those_of_bounded_least_squares() {
    let (data, reference) = reference();
    let request = json!({"target": "size", "monotone": {"age": "up", "value": "up"}});
    for (solver, share) in [("auto", 1e-9), ("lbfgs", 1e-5), ("gradient_descent", 1e-3)] {
        let trained = data.train(linear(&merged(&request, &json!({"params": {"solver": solver}}))));
        assert_estimates(share, &trained, &reference["bounded"]);
        let warning = trained.report.warnings.iter().find(|it| it.code == "monotone_level");
        assert_eq!(warning.unwrap().column.as_deref(), Some("age"));
        assert_eq!(trained.report.coefficients[1].p_value, None);
    }
}

/// The target rises with `a` and falls with `b`, but with waves that a free model would follow.
fn wavy(rows: usize) -> Data {
    Data::new(&csv("a,b,kind,amount,churn", rows, |row, rng| {
        let [a, b]: [f64; 2] = [(); 2].map(|()| rng.random_range(0.0..4.0));
        let kind = row % 3;
        let score = a / 2.0 + (4.0 * a).sin() - b * kind as f64 / 3.0 + (3.0 * b).cos();
        let score = score + normal(rng) / 2.0;
        let a = if row % 11 == 0 { String::new() } else { format!("{a:.2}") };
        let churn = if score > 0.5 { "yes" } else { "no" };
        format!("{a},{b:.2},k{kind},{:.3},{churn}", (score / 2.0).exp())
    }))
}

#[test]
fn the_served_model_keeps_to_its_directions() {
    const STEPS: usize = 25;
    let grid = csv("a,b,kind", 3 * STEPS * STEPS, |row, _| {
        let [a, b] = [row % STEPS, row / STEPS % STEPS].map(|step| step as f64 * 0.19 - 0.3);
        format!("{a},{b},k{}", row / STEPS / STEPS)
    });
    let trees = json!({"trees": 15, "max_leaves": 16, "min_rows_per_leaf": 3, "bins": 40});
    let boosting =
        json!({"algorithm": "boosting", "params": trees, "validation": {"method": "none"}});
    for (rows, request) in [
        (400, merged(&boosting, &json!({"target": "amount"}))),
        (400, merged(&boosting, &json!({"target": "amount", "loss": "gamma"}))),
        (400, merged(&boosting, &json!({"target": "amount", "loss": "quantile", "quantile": 0.8}))),
        (400, merged(&boosting, &json!({"target": "churn"}))),
        (
            400,
            merged(
                &boosting,
                &json!({"target": "churn", "positive": "no", "monotone": {"a": "down", "b": "up"}}),
            ),
        ),
        (400, json!({"target": "churn", "algorithm": "logistic"})),
        (400, json!({"target": "amount", "algorithm": "linear", "loss": "absolute"})),
        (120, json!({"target": "amount", "validation": {"folds": 2}})),
    ] {
        let usual = json!({"features": ["a", "b", "kind"], "monotone": {"a": "up", "b": "down"}});
        let trained = wavy(rows).train(merged(&usual, &request));
        let found = match trained.model.classes() {
            [] => predictions(&trained.model, &grid),
            _ => {
                let reply = predict(&trained.model, &grid);
                let rows = reply["probabilities"].as_array().unwrap().iter();
                rows.map(|row| row["yes"].as_f64().unwrap()).collect()
            }
        };
        for row in 0..found.len() {
            assert!(row % STEPS == 0 || found[row] >= found[row - 1], "{request}");
            assert!(
                (row / STEPS).is_multiple_of(STEPS) || found[row] <= found[row - STEPS],
                "{request}"
            );
        }
        let metrics = trained.report.metrics;
        assert!(metrics.train.loss() < 0.95 * metrics.baseline.unwrap().loss(), "{request}");
    }
}

#[test]
fn what_could_not_keep_to_a_direction_is_refused() {
    let data = wavy(60);
    for (fields, words) in [
        (json!({"algorithm": "neural_network"}), "`linear`, `boosting` or `auto`"),
        (json!({"algorithm": "svm", "target": "churn"}), "`logistic`, `boosting` or `auto`"),
        (json!({"target": "kind"}), "two classes"),
        (json!({"degree": 2}), "`degree`"),
        (json!({"derive": {"ratio": "b / a"}}), "`ratio`"),
        (json!({"monotone": {"kind": "up"}}), "numbers"),
        (json!({"monotone": {"amuont": "up"}}), "`amount`"),
    ] {
        let usual = json!({"target": "amount", "monotone": {"a": "up"}});
        let refusal = data.refusal(merged(&usual, &fields));
        assert_eq!(refusal.field.as_deref(), Some("monotone"), "{refusal}");
        assert!(refusal.detail.contains(words), "{refusal}");
    }
}
