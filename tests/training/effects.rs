//! Which way columns act, which words matter and what sets segments apart, in made-up tables.

use fitd::{
    compute::Context,
    model::PredictOptions,
    plot::{Effect, Subject},
    train::{Evidence, Trained},
};
use rand::RngExt;
use serde_json::json;

use crate::rig::{Data, assert_close, csv, normal, try_predict};

fn effects_from(trained: &Trained, evidence: &Evidence) -> Vec<Effect> {
    Subject::model(&trained.model, &trained.report, evidence, &[])
        .effects(&Context::new(0))
        .unwrap()
}

fn effects(trained: &Trained) -> Vec<Effect> {
    effects_from(trained, &trained.evidence)
}

#[test]
fn each_column_has_its_curve_and_its_sentence_with_or_without_the_sample() {
    let data = Data::new(&csv("noise,age,town,size,rooms,y", 400, |row, rng| {
        let (age, size): (f64, f64) = (rng.random_range(0.0..10.0), rng.random_range(0.0..10.0));
        let (town, bonus) = [("north", 0.0), ("north", 0.0), ("south", 30.0), ("", 10.0)][row % 4];
        let y = 20.0 * size - (age - 5.0).powi(2) + bonus - 4.0 * (row % 3) as f64;
        format!("{},{age},{town},{size},{},{}", normal(rng), row % 3, y + 0.01 * normal(rng))
    }));
    let trained = data.train(json!({"algorithm": "linear", "target": "y", "degree": 2}));
    for evidence in [&trained.evidence, &Evidence::default()] {
        let found = effects_from(&trained, evidence);
        let columns: Vec<&str> = found.iter().map(|effect| &*effect.column).collect();
        assert_eq!(columns, ["size", "town", "age", "rooms", "noise"]);
        let words = [
            "`y` rises from",
            "highest where `town` is \"south\"",
            "and then falls",
            "falls from",
            "hardly changes",
        ];
        for (effect, words) in found.iter().zip(words) {
            assert!(effect.summary.contains(words), "{}", effect.summary);
            assert_close(effect.points.iter().map(|point| point.share).sum(), 1.0, 1e-9);
        }
        for pair in found[0].points.windows(2) {
            let step = pair[1].value.as_f64().unwrap() - pair[0].value.as_f64().unwrap();
            assert!(step > 0.0);
            assert_close(pair[1].prediction - pair[0].prediction, 20.0 * step, 0.02);
        }
        let towns: Vec<_> =
            found[1].points.iter().map(|point| json!([point.value, point.share])).collect();
        assert_eq!(json!(towns), json!([["south", 0.25], [null, 0.25], ["north", 0.5]]));
        assert_eq!(
            json!(found[3].points.iter().map(|it| &it.value).collect::<Vec<_>>()),
            json!([0, 1, 2])
        );
    }
}

#[test]
fn a_dates_curve_is_its_trend_and_not_its_weekdays() {
    let start = jiff::civil::date(2024, 1, 1);
    let data = Data::new(&csv("day,y", 336, |row, _| {
        let day = start + jiff::Span::new().days(row as i64);
        format!("{day},{}", 0.1 * row as f64 + if row % 7 < 5 { 0.0 } else { 50.0 })
    }));
    let found = effects(&data.train(json!({"algorithm": "linear", "target": "y"}))).remove(0);
    assert!(found.summary.contains("rises from"), "{}", found.summary);
    assert_eq!(found.points[0].value, "2024-01-08");
}

fn reviews() -> Data {
    let filler = ["the", "soup", "came", "table", "today", "with", "bread"];
    Data::new(&csv("review,mood", 120, |row, rng| {
        let mut words: Vec<&str> = (0..6).map(|_| filler[rng.random_range(0..7)]).collect();
        words.insert(row % 5, ["lovely", "rude"][row % 2]);
        format!("{},{}", words.join(" "), ["glad", "cross"][row % 2])
    }))
}

#[test]
fn explanations_and_effects_of_text_name_its_words() {
    for algorithm in ["logistic", "boosting", "neural_network"] {
        let trained = reviews().train(json!({
            "algorithm": algorithm, "target": "mood", "positive": "cross", "types": {"review": "text"},
            "validation": {"method": "none"},
        }));
        let rows = r#"[{"review": "The soup came, RUDE waiter"}, {"review": "with lovely bread today"}, {"review": null}]"#;
        let options = PredictOptions { explain: Some(true), ..PredictOptions::default() };
        let reply = try_predict(&trained.model, rows, options).unwrap();
        let words = |row: usize| reply["explanations"][row]["words"]["review"].clone();
        if algorithm == "boosting" {
            // A tree may put a text without either word on either side.
            assert!(
                words(0)["rude"].as_f64() > Some(1.0)
                    || words(1)["lovely"].as_f64().is_some_and(|it| it < -1.0)
            );
        } else {
            for (row, word, sign) in [(0, "rude", 1.0), (1, "lovely", -1.0)] {
                let all = words(row);
                let (first, amount) = all.as_object().unwrap().iter().next().unwrap();
                assert!(
                    first == word && sign * amount.as_f64().unwrap() > 0.0,
                    "{algorithm}: {all}"
                );
            }
        }
        assert!(words(0)["waiter"].is_null() && words(2) == json!({}));
        if algorithm == "logistic" {
            let effect = effects(&trained).remove(0);
            assert_eq!(
                (&effect.points[0].value, &effect.class),
                (&json!("rude"), &Some(json!("cross")))
            );
            assert_close(effect.points[0].share, 0.5, 0.01);
            assert!(effect.summary.contains("lowest where it has the word \"lovely\""));
        }
    }
}

#[test]
fn a_segment_is_described_by_what_sets_it_apart() {
    let data = Data::new(&csv("income,spend,gender,plan", 400, |row, rng| {
        let (level, plan) = if row < 100 { (8.0, "gold") } else { (0.0, "basic") };
        let gender = ["Male", "Female"][usize::from(row % 25 > 12)];
        format!("{},{},{gender},{plan}", 50.0 + level + normal(rng), 50.0 - level + normal(rng))
    }));
    for algorithm in ["kmeans", "gaussian_mixture"] {
        let rich = data
            .train(json!({"algorithm": algorithm, "params": {"k": 2}}))
            .report
            .clusters
            .remove(1);
        assert_eq!((rich.size, &rich.centre["gender"]), (100, &json!("Male")));
        let men = &rich.shares["gender"][0];
        assert_close(men.share, 0.52, 1e-6);
        assert_close(men.overall, 0.52, 1e-9);
        for words in
            ["high `income` (5", "low `spend`", "`plan` mostly \"gold\" (100% against 25%)"]
        {
            assert!(rich.summary.contains(words), "{}", rich.summary);
        }
        assert!(!rich.summary.contains("gender"), "{}", rich.summary);
    }
}
