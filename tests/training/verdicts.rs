//! What an evaluation says of rows whose noise or slope is known to differ from training's.

use fitd::{
    compute::Context,
    train::{self, Trained, Verdict, VerdictCode},
};
use serde_json::json;

use crate::rig::{Data, csv, normal};

/// The number of rows is also the seed.
fn line(rows: usize, slope: f64, noise: f64) -> Data {
    Data::new(&csv("x,y", rows, |_, rng| {
        let x = normal(rng);
        format!("{x},{}", slope * x + noise * normal(rng))
    }))
}

fn fit(data: &Data) -> Trained {
    data.train(json!({"target": "y", "algorithm": "linear"}))
}

fn verdict(Trained { model, report, .. }: &Trained, data: &Data) -> Verdict {
    let evaluation = train::evaluate(model, &data.0, &Context::new(0)).unwrap();
    evaluation.verdict(model.goal.loss().unwrap(), report.metrics.validation.as_ref())
}

#[test]
fn a_tripled_error_is_named_although_nothing_drifted() {
    let trained = fit(&line(1000, 10.0, 1.0));
    let Verdict { code, message } = verdict(&trained, &line(500, 10.0, 3.0));
    assert_eq!(code, VerdictCode::Worse);
    for words in ["times as much", "still beats", "No input has drifted"] {
        assert!(message.contains(words), "{message}");
    }
    assert!(verdict(&trained, &line(500, -10.0, 1.0)).message.contains("no better than"));
    assert_eq!(verdict(&trained, &line(500, 10.0, 1.0)).code, VerdictCode::Holds);
}

#[test]
fn chance_is_allowed_for_at_any_number_of_rows() {
    let trained = fit(&line(1000, 10.0, 1.0));
    let count = |noise: f64, code: VerdictCode| {
        (10..110).filter(|&rows| verdict(&trained, &line(rows, 10.0, noise)).code == code).count()
    };
    assert!(count(1.0, VerdictCode::Worse) <= 3);
    assert!(count(3.0, VerdictCode::Worse) >= 97);
    assert_eq!(count(2.0, VerdictCode::Holds), 0);
    assert_eq!(verdict(&trained, &line(2, 10.0, 1.0)).code, VerdictCode::Inconclusive);
}

#[test]
fn neither_rounding_nor_noise_misleads_it() {
    let exact = fit(&line(100, 3.0, 0.0));
    assert_eq!(verdict(&exact, &line(200, 3.0, 1e-12)).code, VerdictCode::Holds);
    let useless = fit(&line(1000, 0.0, 1.0));
    assert_ne!(verdict(&useless, &line(500, 0.0, 1.0)).code, VerdictCode::Holds);
    let unvalidated = fit(&line(8, 10.0, 1.0));
    assert_eq!(verdict(&unvalidated, &line(500, 10.0, 1.0)).code, VerdictCode::NotValidated);
    assert_eq!(
        verdict(&unvalidated, &line(500, -10.0, 1.0)).code,
        VerdictCode::NoBetterThanBaseline
    );
}
