//! Rows far outside training, in made-up tables.

use fitd::model::{Model, PredictOptions};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, csv, normal, predict, predict_number, try_predict};

fn houses() -> Data {
    Data::new(&csv("area,price", 200, |_, rng| {
        let area: f64 = rng.random_range(41.0..199.0);
        format!("{area},{}", 40.0 + 3.0 * area + 15.0 * normal(rng))
    }))
}

fn ask(model: &Model, area: f64, shows_ranges: bool) -> (Value, [f64; 2]) {
    let options = PredictOptions { intervals: Some(0.9), shows_ranges, ..Default::default() };
    let reply = try_predict(model, &json!({"area": area}).to_string(), options).unwrap();
    (reply["warnings"].clone(), [0, 1].map(|end| reply["intervals"][0][end].as_f64().unwrap()))
}

#[test]
fn a_far_row_is_named_and_its_interval_holds_the_truth_under_every_algorithm() {
    let data = houses();
    for algorithm in ["linear", "boosting", "forest", "neural_network"] {
        let trained = data.train(json!({"algorithm": algorithm, "target": "price"}));
        let model = Model::from_bytes(&trained.model.to_bytes()).unwrap();
        for area in [30.0, 120.0, 215.0] {
            let (warnings, [low, high]) = ask(&model, area, true);
            assert!(warnings == json!([]) && high - low < 120.0, "{algorithm} at {area}");
        }
        for area in [300.0, 1200.0] {
            let (warnings, [low, high]) = ask(&model, area, false);
            assert_eq!(
                (&warnings[0]["code"], &warnings[0]["column"]),
                (&json!("out_of_range"), &json!("area"))
            );
            assert!((low..high).contains(&(40.0 + 3.0 * area)), "{algorithm}: {low} to {high}");
            assert!(high - low > area, "{algorithm}: {low} to {high}");
        }
    }
}

#[test]
fn trainings_range_is_rounded_and_shown_only_when_allowed() {
    let model = houses().train(json!({"algorithm": "linear", "target": "price"})).model;
    let message =
        |area, shows| ask(&model, area, shows).0[0]["message"].as_str().unwrap().to_owned();
    assert!(
        message(1200.0, false).starts_with("`area` is 1200, far above its values in training.")
    );
    assert!(message(-500.0, true).contains("far below its values in training (about 40 to 200)"));
}

#[test]
fn ordinary_new_rows_raise_no_alarm() {
    let start = jiff::civil::date(2024, 1, 1);
    let table = |rows, first_day: usize| {
        csv("bell,income,children,year,day,y", rows, |row, rng| {
            let day = start + jiff::Span::new().days((first_day + row % 30) as i64);
            let (income, children) = ((10.0 + normal(rng)).exp(), normal(rng).abs().round());
            let year = 2022 + first_day / 30 + row % 2;
            format!("{},{income},{children},{year},{day},{}", normal(rng), normal(rng))
        })
    };
    let model =
        Data::new(&table(600, 0)).train(json!({"algorithm": "linear", "target": "y"})).model;
    assert_eq!(predict(&model, &table(200, 30))["warnings"], json!([]));
    let far = r#"{"bell": 0, "income": null, "children": 1, "year": 2022, "day": "2030-01-01"}"#;
    let warnings = &predict(&model, far)["warnings"];
    assert_eq!((warnings.as_array().unwrap().len(), &warnings[0]["column"]), (1, &json!("day")));
}

#[test]
fn a_curve_that_auto_chose_does_not_run_away() {
    let curves: [fn(f64) -> f64; 2] = [|x| (x / 20.0).exp(), |x| (x - 20.0).powi(2) - 100.0];
    for curve in curves {
        let data = Data::new(&csv("x,y", 28, |row, rng| {
            let x = 2.1 * row as f64;
            format!("{x},{}", curve(x) * (1.0 + 0.01 * normal(rng)))
        }));
        let model = data.train(json!({"target": "y"})).model;
        let at = |x: f64| predict_number(&model, json!({"x": x}));
        assert!((at(70.0) / curve(70.0) - 1.0).abs() < 0.1, "{}", at(70.0));
        assert!(at(1e6) < curve(130.0), "{}", at(1e6));
    }
}
