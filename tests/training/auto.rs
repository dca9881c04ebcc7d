//! What `auto` adds: curves, generated features, calibration, and a bound on its work.

use std::{sync::Arc, thread, time::Duration};

use fitd::compute::{Context, Monitor};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, merged, normal, predict, predict_number};

/// The validation loss with generated features, as a share of that without, and the terms.
fn gain_from_generating(data: &Data, algorithm: &str) -> (f64, Vec<String>) {
    let [with, without] = [true, false].map(|generate| {
        let validation = json!({"method": "holdout"});
        data.train(json!({"target": "y", "algorithm": algorithm, "generate": generate, "validation": validation}))
    });
    let terms = with.model.members[0].features.terms.iter().map(|term| term.name.clone()).collect();
    let [with, without] =
        [with, without].map(|own| own.report.metrics.validation.unwrap().loss.unwrap());
    (with / without, terms)
}

#[test]
fn knots_let_a_line_bend_and_keep_their_ends_straight() {
    let data = Data::new(&csv("x,y", 600, |row, rng| {
        let x = row as f64 / 100.0 + 0.001 * normal(rng);
        format!("{x},{}", (x - 3.0).abs())
    }));
    let model = data.train(json!({"target": "y", "algorithm": "linear", "knots": 16})).model;
    for x in [0.5, 2.0, 4.0, 5.5] {
        assert_close(predict_number(&model, json!({"x": x})), f64::abs(x - 3.0), 0.03);
    }
}

#[test]
fn a_ratio_that_matters_is_found() {
    let data = Data::new(&csv("debt,income,age,y", 2000, |_, rng| {
        let [debt, income, age] = [(); 3].map(|()| normal(rng).exp());
        format!("{debt},{income},{age},{}", f64::from(debt > 1.7 * income) + 0.1 * normal(rng))
    }));
    let (share, terms) = gain_from_generating(&data, "boosting");
    assert!(terms[3].contains("debt") && terms[3].contains("income"), "{terms:?}");
    assert!(share < 0.8, "{share}");
}

#[test]
fn a_ratio_does_not_run_away_where_its_divisor_nears_zero() {
    let data = Data::new(&csv("debt,income,y", 1500, |_, rng| {
        let [debt, income] = [(); 2].map(|()| rng.random_range(1.0..100.0));
        format!("{debt},{income},{}", debt / income + 0.05 * normal(rng))
    }));
    let model = data.train(json!({"target": "y", "effort": "quick", "generate": true})).model;
    for income in [1e-4, -1e-4] {
        let predicted = predict_number(&model, json!({"debt": 50, "income": income}));
        assert!(predicted.abs() < 300.0, "{predicted}");
    }
}

#[test]
fn a_new_level_is_neutral_where_every_known_one_is_common() {
    let data = Data::new(&csv("shop,x,y", 6000, |row, rng| {
        let (shop, x) = (row % 80, normal(rng));
        format!("s{shop},{x},{}", x + (shop % 5) as f64 - 2.0 + 0.1 * normal(rng))
    }));
    let request = json!({"target": "y", "algorithm": "neural_network", "generate": true});
    let model = data.train(merged(&request, &json!({"validation": {"method": "none"}}))).model;
    let predicted = predict_number(&model, json!({"shop": "new", "x": 0}));
    assert!(predicted.abs() < 0.5, "{predicted}");
}

#[test]
fn noise_generates_nothing() {
    let data = Data::new(&csv("a,b,code,kind,shop,y", 2000, |_, rng| {
        let [a, b, y] = [(); 3].map(|()| normal(rng));
        let [code, kind, shop] = [200, 8, 9].map(|levels| rng.random_range(0..levels));
        format!("{a},{b},{code},k{kind},s{shop},{}", a + y)
    }));
    assert_eq!(gain_from_generating(&data, "boosting").1, ["a", "b", "code", "kind", "shop"]);
}

#[test]
fn whole_numbers_that_are_codes_and_pairs_of_levels_get_effects() {
    let effect = |key: u64| normal(&mut Context::new(key).rng(0));
    let noise = Vec::from_iter((0..10).map(|at| format!("n{at},"))).concat();
    let data = Data::new(&csv(&format!("{noise}office,from,to,y"), 8000, |_, rng| {
        let noise = [(); 10].map(|()| format!("{},", rng.random_range(0..100))).concat();
        let [office, from, to] = [1000, 25, 25].map(|levels| rng.random_range(0..levels));
        let y = effect(office) + effect(10_000 + 100 * from + to) + 0.3 * normal(rng);
        format!("{noise}{},f{from},t{to},{y}", 7 * office)
    }));
    let (share, terms) = gain_from_generating(&data, "boosting");
    for term in ["effect1(office)", "effect1(from, to)"] {
        assert!(terms.iter().any(|own| own == term), "{terms:?}");
    }
    assert!(share < 0.7, "{share}");
}

#[test]
fn parts_of_words_recognise_forms_that_training_lacked() {
    let stems = ["refund", "deliver", "cancel"];
    let data = Data::new(&csv("message,y", 240, |row, _| {
        let (stem, ending) = (stems[row % 3], ["", "ed", "ing", "s"][row / 3 % 4]);
        format!("hello can you look at why the order number {row} is {stem}{ending} today,{stem}")
    }));
    let request =
        json!({"target": "y", "algorithm": "svm", "generate": true, "types": {"message": "text"}});
    let model = data.train(request).model;
    let rows =
        json!(["refundable", "redelivery", "cancellation"].map(|word| json!({"message": word})));
    assert_eq!(predict(&model, &rows.to_string())["predictions"], json!(stems));
}

#[test]
fn near_pairs_tell_what_neither_word_tells_alone_in_either_order() {
    let data = Data::new(&csv("message,y", 240, |row, _| {
        let (thing, deed) = (["card", "fee"][row % 2], ["lost", "got"][row / 2 % 2]);
        let mood = if row % 2 == row / 2 % 2 { "bad" } else { "good" };
        format!("I {deed} my {} {thing} on day {row},{mood}", ["new", "old", "usual"][row % 3])
    }));
    let request =
        json!({"target": "y", "algorithm": "svm", "generate": true, "types": {"message": "text"}});
    let model = data.train(request).model;
    let rows = ["my card I lost", "my card I got", "my fee I lost", "my fee I got"];
    let rows = json!(rows.map(|words| json!({"message": words}))).to_string();
    assert_eq!(predict(&model, &rows)["predictions"], json!(["bad", "good", "good", "bad"]));
}

fn waves(classes: usize, rows: usize) -> Data {
    Data::new(&csv("a,b,c,y", rows, |_, rng| {
        let [a, b, c] = [(); 3].map(|()| normal(rng));
        let angle = (a.atan2(b) + c).rem_euclid(std::f64::consts::TAU) / std::f64::consts::TAU;
        format!("{a},{b},{c},class{}", (angle * classes as f64) as usize)
    }))
}

#[test]
fn a_hopeless_candidate_is_dropped_after_one_fold() {
    let data = Data::new(&csv("a,b,y", 500, |_, rng| {
        let (a, b) = (normal(rng), normal(rng));
        format!("{a},{b},{}", a.signum() * b.signum() + 0.1 * normal(rng))
    }));
    let board = data.train(json!({"target": "y"})).report.leaderboard;
    let status_of = |params: Value| {
        &board.iter().find(|own| Value::from(own.params.clone()) == params).unwrap().status
    };
    assert_eq!([json!({}), json!({"lambda": "auto"})].map(status_of), ["succeeded", "dropped"]);
}

#[test]
fn more_effort_tries_more_and_a_named_algorithm_takes_none() {
    let (data, request) = (waves(2, 150), json!({"target": "y"}));
    let tried =
        |effort| data.train(merged(&request, &json!({"effort": effort}))).report.leaderboard.len();
    assert!(["quick", "normal", "best"].map(tried).is_sorted_by(|a, b| a < b));
    let problem = data.refusal(merged(&request, &json!({"effort": "best", "algorithm": "forest"})));
    assert_eq!(problem.field.as_deref(), Some("effort"));
}

#[test]
fn many_classes_leave_out_what_the_bound_cannot_afford() {
    let tried = |classes| {
        let board = waves(classes, 8000)
            .train(json!({"target": "y", "effort": "quick"}))
            .report
            .leaderboard;
        board.iter().any(|own| own.algorithm.to_string() == "boosting")
    };
    assert_eq!([2, 300].map(tried), [true, false]);
}

#[test]
fn progress_rises_in_small_steps_and_estimates_the_time_left() {
    let (data, monitor) = (waves(4, 1500), Arc::new(Monitor::default()));
    let context = Context::watched_by(monitor.clone(), 0);
    let seen = thread::scope(|scope| {
        let (job, mut seen) =
            (scope.spawn(|| data.run(&json!({"target": "y"}), None, &context)), vec![]);
        while !job.is_finished() {
            seen.push(monitor.progress());
            thread::sleep(Duration::from_micros(200));
        }
        seen
    });
    assert!(seen.is_sorted_by(|a, b| a.fraction <= b.fraction));
    assert!(seen.chunk_by(|a, b| a.fraction == b.fraction).count() > 30);
    assert!(seen.iter().filter(|own| own.fraction > 0.1).all(|own| own.seconds_left.is_some()));
}
