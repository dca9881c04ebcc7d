//! Raw columns as features: the terms that they become, gaps, unseen levels, dates and text.

use fitd::{compute::Context, model::PredictOptions, problem::Warning, train};
use serde_json::{Value, json};

use crate::rig::{
    Data, assert_close, csv, estimate, merged, normal, predict, predict_number, terms, try_predict,
};

fn linear(more: Value) -> Value {
    merged(&json!({"algorithm": "linear", "target": "y"}), &more)
}

#[test]
fn terms_are_named_and_estimated_in_the_datas_units() {
    let data = Data::new(&csv("size,rooms,rank,y", 60, |row, rng| {
        let (size, rooms, rank) = (1000.0 + 200.0 * normal(rng), normal(rng), [2, 10, 1][row % 3]);
        format!(
            "{size},{rooms},{rank},{}",
            5.0 + 0.5 * size * rooms + if rank == 10 { 7.0 } else { 0.0 }
        )
    }));
    let trained = data.train(linear(json!({"degree": 2, "types": {"rank": "category"}})));
    assert_eq!(
        terms(&trained),
        ["(intercept)", "size", "rooms", "size^2", "size*rooms", "rooms^2", "rank=2", "rank=10"]
    );
    for (term, expected) in
        [("(intercept)", 5.0), ("size*rooms", 0.5), ("rank=2", 0.0), ("rank=10", 7.0)]
    {
        assert_close(estimate(&trained, term), expected, 1e-7);
    }
    for rank in [json!(10), json!(10.0), json!("10")] {
        assert_close(
            predict_number(&trained.model, json!({"size": 4, "rooms": 3, "rank": rank})),
            18.0,
            1e-6,
        );
    }
}

#[test]
fn formulas_read_columns_that_are_not_features_themselves() {
    let data = Data::new(&csv("width,depth,y", 30, |row, rng| {
        let (width, depth) = (row as f64 + 0.5, normal(rng).abs());
        format!("{width},{depth},{}", 3.0 * (width * depth).sqrt())
    }));
    let trained = data.train(linear(
        json!({"features": ["side"], "derive": {"area": "width * depth", "side": "sqrt(area)"}}),
    ));
    assert_eq!(terms(&trained), ["(intercept)", "area", "side"]);
    assert_close(predict_number(&trained.model, json!({"width": 2, "depth": 8})), 12.0, 1e-9);
    let undefined = predict(&trained.model, r#"{"width": -2, "depth": 8}"#);
    assert_eq!(undefined["warnings"][0]["code"], "undefined_formula");
    let message = undefined["warnings"][0]["message"].as_str().unwrap();
    assert!(message.contains("`width` is -2, `depth` is 8"), "{message}");
}

#[test]
fn a_move_from_a_common_value_is_drift_in_either_direction() {
    let table = |other: u32, every: usize| {
        Data::new(&csv("x,y", 400, |row, rng| {
            format!("{},{}", if row % every == 0 { other } else { 5 }, normal(rng))
        }))
    };
    for other in [0, 9] {
        let model = table(other, 20).train(linear(json!({}))).model;
        let drifted = |every| {
            train::evaluate(&model, &table(other, every).0, &Context::new(0)).unwrap().drift[0]
                .drifted
        };
        assert!(drifted(2) && !drifted(21), "{other}");
    }
}

#[test]
fn a_gap_has_its_own_effect_and_a_row_without_a_target_is_counted() {
    let data = Data::new(&csv("x,y", 50, |row, _| match row % 10 {
        0 => ",100.5".to_owned(),
        1 => format!("{row}.5,"),
        _ => format!("{row}.5,{}", 2 * row + 1),
    }));
    let trained = data.train(linear(json!({})));
    assert_eq!(trained.report.rows, 45);
    assert!(
        trained.report.warnings.iter().any(|warning| warning.message.starts_with("5 of 50 rows"))
    );
    assert_close(predict_number(&trained.model, json!({"x": null})), 100.5, 1e-9);
    assert_close(predict_number(&trained.model, json!({"x": 4})), 8.0, 1e-9);
}

/// The classes that are learnt from 60 rows whose target takes these values in turn.
fn classes_of(values: &[&str], more: Value) -> (Value, train::Report) {
    let data = Data::new(&csv("x,y", 60, |row, rng| {
        format!("{},{}", (row % values.len()) as f64 + normal(rng), values[row % values.len()])
    }));
    let report = data.train(merged(&json!({"algorithm": "logistic", "target": "y"}), &more)).report;
    (json!(report.classes), report)
}

#[test]
fn a_marker_of_a_gap_is_no_class() {
    for marker in ["NA", "N/A", "nan", "NULL", "#N/A", "?"] {
        let (classes, report) = classes_of(&["NO", "YES", marker], json!({"threshold": 0.4}));
        assert_eq!((classes, report.rows), (json!(["NO", "YES"]), 40), "{marker}");
        let names_it = |it: &Warning| it.code == "target_gap_marker" && it.message.contains(marker);
        assert!(report.warnings.iter().any(names_it), "{marker}");
    }
}

#[test]
fn the_warning_names_every_marker_of_a_gap() {
    let (classes, report) = classes_of(&["ja", "nein", "NA", "?"], json!({}));
    let warning = report.warnings.iter().find(|it| it.code == "target_gap_marker").unwrap();
    assert_eq!(classes, json!(["ja", "nein"]));
    assert!(warning.message.contains("\"NA\"") && warning.message.contains("\"?\""));
}

#[test]
fn a_word_that_may_be_an_answer_stays_a_class() {
    let stated = json!({"types": {"y": "category"}});
    for (values, more) in [
        (&["DE", "FR", "NA"][..], json!({})),
        (&["APAC", "EMEA", "NA"], json!({})),
        (&["de", "fr", "na"], json!({})),
        (&["Ca", "Mg", "Na"], json!({})),
        (&["Apnea", "Insomnia", "None"], json!({})),
        (&["NA", "late"], json!({})),
        (&["NA", "female", "male"], stated),
    ] {
        let (classes, report) = classes_of(values, more);
        assert_eq!((classes.as_array().unwrap().len(), report.rows), (values.len(), 60));
    }
}

#[test]
fn a_marker_of_a_gap_is_not_scored_as_an_error() {
    let rows = |third: &'static str, count| {
        Data::new(&csv("x,y", count, |row, rng| match row % 3 {
            2 => format!("{},{third}", normal(rng)),
            class => format!("{},{}", 20.0 * class as f64 + normal(rng), ["low", "high"][class]),
        }))
    };
    let request = json!({"algorithm": "logistic", "target": "y", "validation": {"dataset": "new"}});
    let trained = rows("", 60).run(&request, Some(&rows("NA", 30)), &Context::new(0)).unwrap();
    let scores = trained.report.metrics.validation.unwrap();
    assert_eq!((scores.rows, scores.accuracy), (20, Some(1.0)));
}

fn countries() -> Data {
    Data::new(&csv("country,y", 40, |row, _| {
        ["DE,1.5", "FR,2.5", "NA,9.5", "NA,9.5"][row % 4].to_owned()
    }))
}

#[test]
fn an_unseen_level_is_neutral_and_named() {
    let model = countries().train(linear(json!({}))).model;
    let reply = predict(&model, r#"{"country": "SE"}"#);
    assert_close(reply["predictions"][0].as_f64().unwrap(), 5.75, 1e-9);
    assert!(reply["warnings"][0]["message"].as_str().unwrap().contains("\"SE\""));
    assert_close(predict_number(&model, json!({"country": " fr"})), 2.5, 1e-9);
}

#[test]
fn null_is_the_level_na_when_training_had_no_gaps() {
    let model = countries().train(linear(json!({}))).model;
    assert_close(predict_number(&model, json!({"country": null})), 9.5, 1e-9);
}

#[test]
fn a_date_gives_a_trend_and_calendar_parts() {
    // 1 January 2024 was a Monday.
    let start = jiff::civil::date(2024, 1, 1);
    let data = Data::new(&csv("day,y", 200, |row, _| {
        format!(
            "{},{}",
            start + jiff::Span::new().days(row as i64),
            0.5 * row as f64 + if row % 7 == 5 { 30.0 } else { 0.0 }
        )
    }));
    let trained = data.train(linear(json!({})));
    assert_close(estimate(&trained, "days(day)"), 0.5, 1e-9);
    assert_close(estimate(&trained, "weekday(day)=Sat"), 30.0, 1e-9);
    assert_close(
        predict_number(&trained.model, json!({"day": "2025-01-04"})),
        369.0 * 0.5 + 30.0,
        1e-6,
    );
}

fn reviews() -> Data {
    let phrases = [
        ["这家饭馆很好吃", "the soup was lovely and warm", "服务非常周到"],
        ["味道太差了", "cold rice and a rude waiter", "等了两个小时"],
    ];
    Data::new(&csv("review,mood", 120, |row, _| {
        let own = phrases[row % 2];
        format!(
            "{} visit {row} {},{}",
            own[row % 3],
            own[(row / 3) % 3],
            ["glad", "cross"][row % 2]
        )
    }))
}

#[test]
fn text_in_english_and_chinese_reaches_every_kind_of_model() {
    for algorithm in ["logistic", "svm", "boosting", "neural_network"] {
        let model = reviews()
            .train(json!({"algorithm": algorithm, "target": "mood", "types": {"review": "text"}}))
            .model;
        let reply = predict(
            &model,
            r#"[{"review": "很好吃, lovely soup"}, {"review": "太差 rude waiter"}]"#,
        );
        assert_eq!(reply["predictions"], json!(["glad", "cross"]), "{algorithm}");
    }
}

#[test]
fn clusters_are_described_by_means_levels_and_words() {
    let data = Data::new(&csv("income,town,note", 200, |row, rng| {
        let (income, town, note) = [
            (20_000.0, "north", "rent and bus fares"),
            (90_000.0, "south", "boat and wine cellar"),
        ][usize::from(row % 4 == 0)];
        format!(
            "{},{town},{note} {}",
            income + 100.0 * normal(rng),
            ["today", "again", "now"][row % 3]
        )
    }));
    let clusters = data
        .train(json!({"algorithm": "kmeans", "params": {"k": 2}, "types": {"note": "text"}}))
        .report
        .clusters;
    assert_eq!((clusters[0].size, &clusters[0].centre["town"]), (150, &json!("north")));
    assert_close(clusters[1].centre["income"].as_f64().unwrap(), 90_000.0, 50.0);
    let mut words = clusters[1].top_words[..3].to_vec();
    words.sort();
    assert_eq!(words, ["boat", "cellar", "wine"]);
}

#[test]
fn a_weight_of_two_is_the_row_twice() {
    let row = |row: usize| format!("{}.5,{}.5", row % 7, row * row % 11);
    let weighted =
        Data::new(&csv("x,y,w", 20, |at, _| format!("{},{}", row(at), [2, 1, 0][at % 3])));
    let repeated: String =
        (0..20).map(|at| format!("{}\n", row(at)).repeat([2, 1, 0][at % 3])).collect();
    let request = linear(json!({"params": {"lambda": 3}}));
    let weighted = weighted.train(merged(&request, &json!({"weights": "w"})));
    assert_close(
        estimate(&weighted, "x"),
        estimate(&Data::new(&format!("x,y\n{repeated}")).train(request), "x"),
        1e-12,
    );
}

#[test]
fn the_positive_class_sets_the_sign_and_the_threshold_but_not_the_order() {
    let data = Data::new(&csv("x,fate", 200, |_, rng| {
        let x = normal(rng);
        format!("{x},{}", if x + normal(rng) > 1.0 { "churn" } else { "stay" })
    }));
    let request = json!({"algorithm": "logistic", "target": "fate"});
    let (rarer, named) =
        (data.train(request.clone()), data.train(merged(&request, &json!({"positive": "stay"}))));
    assert_eq!(rarer.report.positive, Some(json!("churn")));
    assert_eq!(rarer.report.classes, named.report.classes);
    assert!(estimate(&rarer, "x") > 0.0);
    assert_close(estimate(&rarer, "x"), -estimate(&named, "x"), 1e-6);
    let eager = PredictOptions { threshold: Some(0.01), ..PredictOptions::default() };
    assert_eq!(predict(&rarer.model, r#"{"x": 0}"#)["predictions"][0], "stay");
    assert_eq!(try_predict(&rarer.model, r#"{"x": 0}"#, eager).unwrap()["predictions"][0], "churn");
}

#[test]
fn only_linear_predicts_a_negative_count() {
    let data = Data::new(&csv("x,y", 100, |row, rng| {
        format!("{row}.5,{}", (row as f64 + normal(rng)).abs())
    }));
    assert!(predict_number(&data.train(linear(json!({}))).model, json!({"x": -50})) < -40.0);
    let model = data.train(json!({"target": "y"})).model;
    let options = PredictOptions { intervals: Some(0.99), ..PredictOptions::default() };
    let reply = try_predict(&model, r#"{"x": -50}"#, options).unwrap();
    assert!(
        reply["predictions"][0].as_f64().unwrap() >= 0.0 && reply["intervals"][0][0] == 0.0,
        "{reply}"
    );
}

#[test]
fn a_log_target_predicts_in_its_own_units_and_never_overflows_silently() {
    let data = Data::new(&csv("x,y", 30, |row, _| {
        format!("{row}.5,{}", (0.25 * (row as f64 + 0.5)).exp())
    }));
    let model = data.train(linear(json!({"target_transform": "log"}))).model;
    assert_close(predict_number(&model, json!({"x": 40})), 10.0_f64.exp(), 1e-6);
    let overflow =
        try_predict(&model, r#"[{"x": 1}, {"x": 1e6}]"#, PredictOptions::default()).unwrap_err();
    assert_eq!((overflow.status, overflow.row), (422, Some(2)));
}

#[test]
fn a_flag_does_not_outweigh_a_number_in_clusters_unless_scaling_is_stated() {
    let data = Data::new(&csv("male,income", 400, |row, rng| {
        format!("{},{}", row % 2, 50.0 + 10.0 * normal(rng))
    }));
    let share_of_men = |more| {
        let request = merged(&json!({"algorithm": "kmeans", "params": {"k": 2}}), &more);
        data.train(request).report.clusters[0].centre["male"].as_f64().unwrap()
    };
    assert_close(share_of_men(json!({})), 0.5, 0.1);
    // A split of a normal variable at its mean removes only 2/π of its variance.
    assert_close((share_of_men(json!({"scaling": "standard"})) - 0.5).abs(), 0.5, 1e-9);
}
