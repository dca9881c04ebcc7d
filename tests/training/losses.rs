//! Losses and exposures. `tests/reference/losses.py` writes the outside answers.

use fitd::{
    compute::Context,
    model::{Model, PredictOptions},
    train::{Trained, evaluate},
};
use rand::RngExt;
use rand_distr::{Gamma, Poisson};
use serde_json::{Value, from_value, json};

use crate::rig::*;

pub fn reference() -> (Data, Value) {
    let reference: Value = serde_json::from_str(include_str!("../reference/losses.json")).unwrap();
    (Data::new(reference["file"].as_str().unwrap()), reference)
}

pub fn linear(more: &Value) -> Value {
    let features = ["age", "value", "area"];
    let validation = json!({"method": "none"});
    merged(&json!({"algorithm": "linear", "features": features, "validation": validation}), more)
}

#[track_caller]
fn assert_within(share: f64, found: f64, expected: &Value) {
    let expected = expected.as_f64().unwrap();
    assert_close(found, expected, share * expected.abs());
}

#[track_caller]
pub fn assert_estimates(share: f64, trained: &Trained, expected: &Value) {
    assert_eq!(json!(terms(trained)), reference().1["terms"]);
    for (found, expected) in trained.report.coefficients.iter().zip(expected.as_array().unwrap()) {
        assert_within(share, found.estimate, expected);
    }
}

pub fn predictions(model: &Model, file: &str) -> Vec<f64> {
    from_value(predict(model, file)["predictions"].take()).unwrap()
}

#[test]
fn linear_models_agree_with_statsmodels() {
    let (data, reference) = reference();
    for case in reference["glms"].as_array().unwrap() {
        let report = data.train(linear(&case["request"])).report;
        let table = case["table"].as_array().unwrap();
        assert_eq!(report.coefficients.len(), table.len());
        for (found, expected) in report.coefficients.iter().zip(table) {
            let found = [Some(found.estimate), found.std_error, found.p_value, found.ci_low];
            (0..4).for_each(|at| assert_within(1e-7, found[at].unwrap(), &expected[at]));
        }
        for (name, expected) in case["statistics"].as_object().unwrap() {
            assert_within(1e-9, json!(report.statistics)[name].as_f64().unwrap(), expected);
        }
        assert_within(1e-9, report.metrics.train.loss(), &case["losses"][0]);
        assert_within(1e-9, report.metrics.baseline.unwrap().loss(), &case["losses"][1]);
    }
    let squared = json!({"target": "cost", "loss": "squared", "exposure": "years"});
    assert_estimates(1e-9, &data.train(linear(&squared)), &reference["squared_with_exposure"]);
}

#[test]
fn linear_quantiles_solve_the_linear_programme() {
    let (data, reference) = reference();
    for case in reference["quantiles"].as_array().unwrap() {
        let request = json!({"target": "size", "loss": "quantile", "quantile": case["level"]});
        let trained = data.train(linear(&request));
        assert!(trained.report.converged);
        assert_estimates(1e-5, &trained, &case["estimates"]);
        assert_within(1e-9, trained.report.metrics.train.loss(), &case["losses"][0]);
        assert_within(1e-12, trained.report.metrics.baseline.unwrap().loss(), &case["losses"][1]);
        let by_lbfgs = merged(&request, &json!({"params": {"solver": "lbfgs"}}));
        let metrics = data.train(linear(&by_lbfgs)).report.metrics;
        assert_within(1e-3, metrics.train.loss(), &case["losses"][0]);
    }
}

#[test]
fn the_rating_table_multiplies_out_to_the_prediction() {
    let trained = reference().0.train(linear(&json!({"target": "claims", "exposure": "years"})));
    let table = &trained.report.rating_table;
    let listed: Vec<_> = table.iter().map(|row| (&*row.term, row.reference)).collect();
    assert_eq!(listed[3..], [("area=east", true), ("area=north", false), ("area=south", false)]);
    let factor = |at: usize| table[at].factor.unwrap();
    let rate = factor(0) * factor(1).powi(40) * factor(2).powi(12_000) * factor(4);
    let row = json!({"age": 40, "value": 12_000, "area": "north", "years": 0.5});
    assert_close(predict_number(&trained.model, row), 0.5 * rate, 1e-9);
}

/// Counts, their sizes in this `unit` and their sums, all of whose rates double with each step of x.
fn policies(rows: usize, unit: f64) -> String {
    csv("x,years,claims,size,cost", rows, |_, rng| {
        let (x, years) = (rng.random_range(-1.5..1.5), rng.random_range(0.2..2.0));
        let claims: f64 = rng.sample(Poisson::new(years * f64::exp2(x)).unwrap());
        let size = rng.sample(Gamma::new(4.0, f64::exp2(x) / 4.0).unwrap()) * unit;
        let cost = claims * rng.sample(Gamma::new(4.0, 0.25).unwrap()) * unit;
        format!("{x:.3},{years:.2},{claims},{size:e},{cost:e}")
    })
}

#[test]
fn every_algorithm_finds_what_its_loss_asks_for_in_any_unit() {
    // The gamma distribution of shape 4 and mean 1 has these quantiles.
    let (median, ninth_decile) = (0.918, 1.670);
    let asked = [
        (json!({"target": "claims", "exposure": "years"}), 1.0),
        (json!({"target": "cost", "exposure": "years", "loss": "tweedie"}), 1.0),
        (json!({"target": "size", "loss": "gamma"}), 1.0),
        (json!({"target": "size", "loss": "absolute"}), median),
        (json!({"target": "size", "loss": "quantile", "quantile": 0.9}), ninth_decile),
    ];
    let algorithms = [
        json!({"algorithm": "linear", "degree": 2, "params": {"lambda": "auto"}}),
        json!({"algorithm": "boosting", "params": {"trees": 30, "learning_rate": 0.2, "bins": 15}}),
        json!({"algorithm": "neural_network", "params": {"hidden": [8], "epochs": 15, "learning_rate": 0.02}}),
    ];
    let tables = [1.0, 1e-9].map(|unit| (Data::new(&policies(1500, unit)), unit));
    let grid = csv("x,years", 11, |row, _| format!("{},1", row as f64 / 5.0 - 1.0));
    for (loss, multiple) in &asked {
        for algorithm in &algorithms {
            let plain = json!({"features": ["x"], "validation": {"method": "none"}});
            let request = merged(&merged(&plain, loss), algorithm);
            let [usual, tiny] = tables.each_ref().map(|(data, unit)| {
                let unit = if loss["target"] == "claims" { 1.0 } else { *unit };
                let found = predictions(&data.train(request.clone()).model, &grid);
                let truth = |row: usize| unit * multiple * f64::exp2(row as f64 / 5.0 - 1.0);
                (0..11).map(|row| (found[row] / truth(row)).ln().abs()).sum::<f64>() / 11.0
            });
            assert!(usual < 0.12 && (usual - tiny).abs() < 0.02, "{request}: {usual}, {tiny}");
        }
    }
}

#[test]
fn an_exposure_multiplies_every_answer() {
    let data = Data::new(&policies(90, 1.0));
    let trained = data.train(json!({"target": "claims", "exposure": "years", "features": ["x"]}));
    assert!(trained.report.leaderboard.iter().all(|entry| entry.metric == "poisson_deviance"));
    assert_eq!(trained.report.importance.len(), 1);
    let model = Model::from_bytes(&trained.model.to_bytes()).unwrap();
    let options = PredictOptions { explain: Some(true), ..PredictOptions::default() };
    let reply = try_predict(&model, "x,years\n1,0.5\n1,1.5\n", options).unwrap();
    let number = |value: &Value| value.as_f64().unwrap();
    let [short, long] = [0, 1].map(|row| number(&reply["predictions"][row]));
    assert_close(long, 3.0 * short, 1e-12);
    let explained = &reply["explanations"][1];
    assert_close(number(&explained["base"]) + number(&explained["contributions"]["x"]), long, 1e-9);
    let scored = evaluate(&model, &data.0, &Context::new(0)).unwrap();
    assert_close(scored.metrics.loss.unwrap(), trained.report.metrics.train.loss(), 1e-12);
    for exposure in ["0", "-1", ""] {
        let rows = format!("x,years\n1,1\n1,{exposure}\n");
        let refusal = try_predict(&model, &rows, PredictOptions::default()).unwrap_err();
        assert_eq!((refusal.column.as_deref(), refusal.row), (Some("years"), Some(2)));
        let data = Data::new(&format!("{}1,{exposure},0,1,0\n", policies(30, 1.0)));
        let request = json!({"target": "claims", "exposure": "years", "features": ["x"]});
        assert_eq!(data.run(&request, None, &Context::new(0)).err().unwrap().row, Some(31));
    }
}

#[test]
fn a_level_without_claims_gets_a_small_rate_and_not_none() {
    let file = csv("area,claims", 120, |row, _| match row % 10 {
        0 => "quiet,0".to_owned(),
        _ => format!("{},{}", ["east", "west"][row % 2], row % 3),
    });
    let request = json!({"target": "claims", "algorithm": "linear", "loss": "poisson"});
    let trained = Data::new(&file).train(request);
    assert!((1e-3..0.2).contains(&predict_number(&trained.model, json!({"area": "quiet"}))));
    assert!(trained.report.warnings.iter().any(|warning| warning.code == "separation"));
    assert!(trained.report.converged && trained.report.coefficients[2].p_value.is_some());
}

#[test]
fn what_a_loss_cannot_do_is_refused_by_its_field() {
    let data = Data::new(&csv("x,kind,gain,count", 40, |row, _| {
        format!("{},{},{},{}", row % 7, ["a", "b"][row % 2], row as f64 * 0.7 - 3.0, row % 4)
    }));
    for (fields, field, words) in [
        (json!({"loss": "gamma"}), "loss", "`tweedie`"),
        (json!({"loss": "poisson", "target": "gain"}), "loss", "0 or more"),
        (json!({"loss": "poisson", "target": "kind"}), "loss", "regression"),
        (json!({"loss": "quantile"}), "quantile", "missing"),
        (json!({"loss": "quantile", "quantile": 90}), "quantile", "below 1"),
        (json!({"quantile": 0.9}), "quantile", "unless `loss`"),
        (json!({"loss": "tweedie", "power": 3}), "power", "from 1 to 2"),
        (json!({"exposure": "kind"}), "exposure", "number column"),
        (json!({"exposure": "x", "algorithm": "forest"}), "exposure", "`boosting`"),
        (json!({"loss": "poisson", "target_transform": "log"}), "loss", "logarithm"),
        (
            json!({"loss": "poisson", "algorithm": "linear", "params": {"learning_rate": 0.1}}),
            "params.solver",
            "gradient descent",
        ),
    ] {
        let refusal = data.refusal(merged(&json!({"target": "count"}), &fields));
        assert_eq!(refusal.field.as_deref(), Some(field), "{refusal}");
        assert!(refusal.detail.contains(words), "{refusal}");
    }
}

#[test]
fn a_log_target_predicts_the_mean_within_intervals_that_hold() {
    let spending = |rows| {
        csv("x,spend", rows, |_, rng| {
            let x = normal(rng) / 2.0;
            format!("{x:.4},{:.4}", (3.0 + x + 0.8 * normal(rng)).exp())
        })
    };
    // The mean of a log-normal variable is e^(σ² / 2) times its median, here 1.38 times.
    let (data, fresh) = (Data::new(&spending(3000)), spending(10_000));
    let spent = |line: &str| line.split_once(',').unwrap().1.parse::<f64>().unwrap();
    let truth: f64 = fresh.lines().skip(1).map(spent).sum();
    let log = json!({"target": "spend", "target_transform": "log"});
    let [line, _] = [
        json!({"algorithm": "linear"}),
        json!({"algorithm": "boosting", "params": {"trees": 10, "max_leaves": 4, "learning_rate": 0.3, "bins": 15}}),
    ]
    .map(|algorithm| {
        let model = data.train(merged(&log, &algorithm)).model;
        assert_close(predictions(&model, &fresh).iter().sum::<f64>() / truth, 1.0, 0.06);
        model
    });
    let options = PredictOptions { intervals: Some(0.9), ..PredictOptions::default() };
    let ends = &try_predict(&line, r#"{"x": 0}"#, options).unwrap()["intervals"][0];
    for (end, side) in [(0, -1.0), (1, 1.0)] {
        assert_close(ends[end].as_f64().unwrap().ln(), 3.0 + side * 1.645 * 0.8, 0.1);
    }
}
