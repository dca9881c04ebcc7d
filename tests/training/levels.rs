//! Categories of many levels, in made-up tables of rents by street.

use fitd::{compute::Context, model::Model, train};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, merged, normal, predict, predict_number};

const NOISE: f64 = 10.0;

struct Streets {
    levels: usize,
    /// The standard deviation of the streets' effects.
    spread: f64,
}

impl Streets {
    fn table(&self, rows_each: usize, target: impl Fn(f64) -> String) -> Data {
        let mut rng = Context::new(self.levels as u64).rng(1);
        let effects: Vec<f64> = (0..self.levels).map(|_| self.spread * normal(&mut rng)).collect();
        Data::new(&csv("street,area,rent", rows_each * self.levels, |row, rng| {
            let (street, area) = (row % self.levels, rng.random_range(40.0..80.0));
            let rent = 200.0 + area + effects[street] + NOISE * normal(rng);
            format!("s{street},{area},{}", target(rent))
        }))
    }

    fn train(&self, request: Value) -> Model {
        let base = json!({"target": "rent", "validation": {"method": "none"}});
        self.table(4, |rent| rent.to_string()).train(merged(&base, &request)).model
    }

    /// The error on new rows, over the least that four rows of each street allow.
    fn excess_error(&self, model: &Model) -> f64 {
        let new = self.table(12, |rent| rent.to_string());
        let scores = train::evaluate(model, &new.0, &Context::new(0)).unwrap().metrics;
        let uncertainty = (4.0 / NOISE.powi(2) + self.spread.powi(-2)).recip();
        scores.rmse.unwrap() / (NOISE.powi(2) + uncertainty).sqrt()
    }
}

#[test]
fn every_algorithm_learns_rare_levels_however_many_there_are() {
    for (algorithm, most) in
        [("linear", 1.15), ("boosting", 1.4), ("forest", 1.4), ("neural_network", 1.3)]
    {
        for levels in [60, 70, 240, 260] {
            let streets = Streets { levels, spread: 30.0 };
            // Without the streets, it would be 2.8.
            let excess = streets.excess_error(&streets.train(json!({"algorithm": algorithm})));
            assert!(excess < most, "{algorithm} on {levels} levels: {excess}");
        }
    }
}

#[test]
fn weak_levels_are_shrunk_on_both_sides_of_the_sparse_form() {
    for levels in [240, 260, 2000] {
        let streets = Streets { levels, spread: 2.0 };
        // Least squares would give 1.1.
        let excess = streets.excess_error(&streets.train(json!({"algorithm": "linear"})));
        assert!(excess < 1.04, "{levels} levels: {excess}");
    }
}

#[test]
fn least_squares_keeps_its_standard_errors_on_few_levels_on_full_ones_and_when_asked() {
    for (levels, rows_each, params) in
        [(64, 3, json!({})), (70, 50, json!({})), (70, 3, json!({"lambda": 0}))]
    {
        let data = Streets { levels, spread: 30.0 }.table(rows_each, |rent| rent.to_string());
        let request = json!({"algorithm": "linear", "target": "rent", "params": params});
        let coefficients = data.train(request).report.coefficients;
        assert_eq!(coefficients.len(), 1 + levels);
        assert!(coefficients.iter().all(|term| term.std_error.is_some()), "{levels}");
    }
}

#[test]
fn only_an_unseen_level_is_named_and_it_has_no_effect() {
    for algorithm in ["linear", "boosting", "forest", "neural_network"] {
        let model = Streets { levels: 300, spread: 30.0 }.train(json!({"algorithm": algorithm}));
        let stored = Model::from_bytes(&model.to_bytes()).unwrap();
        let rows = r#"[{"street": "s7", "area": 60}, {"street": "new", "area": 60}]"#;
        let reply = predict(&stored, rows);
        assert_eq!(reply, predict(&model, rows));
        assert_close(reply["predictions"][1].as_f64().unwrap(), 260.0, 12.0);
        let message = reply["warnings"][0]["message"].as_str().unwrap();
        assert!(message.ends_with("neutral effect: \"new\"."), "{message}");
    }
}

#[test]
fn a_row_does_not_learn_its_own_target_through_its_level() {
    // Each street has two rows and no effect, and the district only repeats it.
    let data = Data::new(&csv("street,district,rent", 600, |row, rng| {
        format!("s{},d{},{}", row / 2, row / 4, normal(rng))
    }));
    for algorithm in ["boosting", "forest"] {
        let report = data.train(json!({"algorithm": algorithm, "target": "rent"})).report;
        let r2 = report.metrics.validation.unwrap().r2.unwrap();
        assert!(r2 > -0.25, "{algorithm}: {r2}");
    }
}

#[test]
fn classes_are_learnt_from_rare_levels() {
    let streets = Streets { levels: 100, spread: 60.0 };
    for (classes, least) in [(2.0, 0.85), (3.0, 0.75), (20.0, 0.15)] {
        let band = |rent: f64| {
            format!("c{}", ((rent - 160.0) / 200.0 * classes).clamp(0.0, classes - 1.0) as u8)
        };
        let request =
            json!({"algorithm": "forest", "target": "rent", "validation": {"method": "none"}});
        let model = streets.table(6, band).train(request).model;
        let new = streets.table(5, band);
        let scores = train::evaluate(&model, &new.0, &Context::new(0)).unwrap().metrics;
        assert!(scores.accuracy.unwrap() > least, "{classes}: {:?}", scores.accuracy);
    }
}

#[test]
fn a_column_of_levels_that_never_repeat_leaves_the_mean() {
    let data = Data::new(&csv("code,y", 100, |row, _| format!("k{row},{row}.5")));
    for algorithm in ["boosting", "forest", "neural_network"] {
        let request = json!({"algorithm": algorithm, "target": "y", "types": {"code": "category"}});
        assert_close(predict_number(&data.train(request).model, json!({"code": "k7"})), 50.0, 5.0);
    }
}
