//! The threshold that `costs` chooses, against the Bayes rule of a known logistic model.

use fitd::{compute::Rng, train::Trained};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, merged, normal, predict};

const FALSE_POSITIVE: f64 = 50.0;
const FALSE_NEGATIVE: f64 = 250.0;

fn chance(x: f64) -> f64 {
    1.0 / (1.0 + (2.0 - 1.5 * x).exp())
}

fn customers(rows: usize) -> Data {
    let row = |_, rng: &mut Rng| {
        let x = normal(rng);
        format!("{x},{}", if rng.random::<f64>() < chance(x) { "yes" } else { "no" })
    };
    Data::new(&csv("x,leaves", rows, row))
}

fn fields(more: Value) -> Value {
    let costs = json!({"false_positive": FALSE_POSITIVE, "false_negative": FALSE_NEGATIVE});
    merged(&json!({"target": "leaves", "algorithm": "logistic", "costs": costs}), &more)
}

/// The true cost for each row of the model's decisions, and of the best possible ones.
fn true_costs(trained: &Trained) -> (f64, f64) {
    let file = csv("x", 4001, |_, rng| normal(rng).to_string());
    let decided = predict(&trained.model, &file)["predictions"].take();
    let rows = file.lines().skip(1).zip(decided.as_array().unwrap());
    rows.fold((0.0, 0.0), |(own, best), (x, decision)| {
        let chance = chance(x.parse().unwrap());
        let (flagged, left) = ((1.0 - chance) * FALSE_POSITIVE, chance * FALSE_NEGATIVE);
        let paid = if decision == "yes" { flagged } else { left };
        (own + paid / 4001.0, best + flagged.min(left) / 4001.0)
    })
}

#[test]
fn honest_probabilities_get_the_break_even_threshold() {
    let trained = customers(2000).train(fields(json!({})));
    assert_close(trained.report.threshold.unwrap(), 1.0 / 6.0, 1e-12);
    let metrics = &trained.report.metrics;
    for scores in [&metrics.train, metrics.validation.as_ref().unwrap()] {
        let (mistaken, missed) = (scores.confusion[0][1] as f64, scores.confusion[1][0] as f64);
        let total = mistaken * FALSE_POSITIVE + missed * FALSE_NEGATIVE;
        assert_close(scores.expected_cost.unwrap(), total / 2000.0, 1e-9);
    }
    let [stay, leave] = [0, 1].map(|class| metrics.train.per_class[class].rows as f64 / 2000.0);
    let cheaper = (stay * FALSE_POSITIVE).min(leave * FALSE_NEGATIVE);
    assert_close(metrics.baseline.as_ref().unwrap().expected_cost.unwrap(), cheaper, 1e-9);
}

#[test]
fn skewed_probabilities_cost_hardly_more() {
    let data = customers(2000);
    for more in [
        json!({"class_weights": "balanced"}),
        json!({"class_weights": {"no": 3}, "validation": {"method": "none"}}),
        // The penalty holds every probability close to the class's share.
        json!({"params": {"lambda": 10_000}}),
        json!({"params": {"lambda": 10_000}, "validation": {"method": "holdout", "fraction": 0.5}}),
    ] {
        let trained = data.train(fields(more.clone()));
        let (own, best) = true_costs(&trained);
        assert!(own < 1.1 * best, "{more}: {own} against {best}");
        if let Some(validated) = &trained.report.metrics.validation {
            assert_close(validated.expected_cost.unwrap() / own, 1.0, 0.2);
        }
    }
}

#[test]
fn each_point_of_a_curve_has_its_threshold() {
    let data = customers(300);
    let unvalidated =
        json!({"target": "leaves", "algorithm": "logistic", "validation": {"method": "none"}});
    let curves = data.train(unvalidated.clone()).evidence.curves.remove(0);
    assert_eq!(curves.thresholds.len(), curves.precision_recall.len());
    let middle = curves.thresholds.len() / 2;
    let at = data.train(merged(&unvalidated, &json!({"threshold": curves.thresholds[middle]})));
    let scores = at.report.metrics.train;
    assert_eq!([scores.recall, scores.precision], curves.precision_recall[middle].map(Some));
    assert_eq!(scores.recall, Some(curves.roc[middle + 1][1]));
}

#[test]
fn refuses_costs_that_mean_nothing() {
    let data = customers(40);
    for (more, field) in [
        (json!({"threshold": 0.3}), "costs"),
        (json!({"target": "x", "algorithm": "linear"}), "costs"),
        (json!({"costs": {"false_positive": 0, "false_negative": 1}}), "costs.false_positive"),
        (json!({"costs": {"false_positive": 1}}), "costs.false_negative"),
    ] {
        assert_eq!(data.refusal(fields(more)).field.as_deref(), Some(field));
    }
}
