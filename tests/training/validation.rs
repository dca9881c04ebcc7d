//! Scores that do not flatter, searches, diagnosis, intervals and drift.

use std::sync::atomic::{AtomicUsize, Ordering};

use fitd::{
    compute::Context,
    model::{AlgorithmName, PredictOptions},
    problem::Result,
    train::{self, Fleet, Inputs, Method, Outcome, PreparedJob, Trained, Trial},
};
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, findings, normal, predict_number, request, try_predict};

fn validated(trained: &Trained) -> &train::Scores {
    trained.report.metrics.validation.as_ref().unwrap()
}

/// y = x² + noise of sd 0.3, and a column that has no bearing on it.
fn parabola(rows: usize, shift: f64) -> String {
    csv("x,other,y", rows, |_, rng| {
        let x = normal(rng) + shift;
        format!("{x},{},{}", normal(rng), x * x + 0.3 * normal(rng))
    })
}

#[test]
fn copies_of_a_row_stay_in_one_fold() {
    let once = csv("a,b,y", 150, |row, rng| format!("{},{},{}", normal(rng), normal(rng), row % 2));
    let data = Data::new(&(once.clone() + &once.split_once('\n').unwrap().1.repeat(3)));
    let trained =
        data.train(json!({"algorithm": "forest", "target": "y", "params": {"trees": 20}}));
    assert!(
        trained.report.metrics.train.auc.unwrap() > 0.99 && validated(&trained).auc.unwrap() < 0.65
    );
    assert_eq!(findings(&trained), ["no_better_than_baseline", "overfitting"]);
}

#[test]
fn a_customers_rows_stay_in_one_fold() {
    let mut height = 0.0;
    let data = Data::new(&csv("customer_id,height,y", 600, |row, rng| {
        height = if row % 6 == 0 { normal(rng) } else { height };
        format!("{},{},{}", 1000 + row / 6, height + 1e-4 * normal(rng), row / 6 % 2)
    }));
    let trained =
        data.train(json!({"algorithm": "forest", "target": "y", "params": {"trees": 20}}));
    assert!(validated(&trained).auc.unwrap() < 0.7);
    assert_eq!(trained.report.validation.unwrap().group_by.as_deref(), Some("customer_id"));
}

#[test]
fn rows_in_date_order_are_predicted_from_their_past() {
    let day = |row: usize| jiff::civil::date(2024, 1, 1) + jiff::Span::new().days(row as i64);
    let data = Data::new(&csv("day,y", 200, |row, _| format!("{},{row}.5", day(row))));
    let forest = |validation| {
        data.train(json!({"algorithm": "forest", "target": "y", "params": {"trees": 20, "feature_fraction": 1}, "validation": validation}))
    };
    let (forward, shuffled) = (forest(json!({})), forest(json!({"method": "kfold"})));
    // Trees cannot extrapolate, so they trail by 1 to 20 within each stretch of 20 days.
    assert!(validated(&forward).rmse.unwrap() > 11.0 && validated(&shuffled).rmse.unwrap() < 6.0);
    assert_eq!(validated(&forward).rows, 100);
}

#[test]
fn a_sorted_file_is_shuffled_and_stratified() {
    let data = Data::new(&csv("x,y", 200, |row, rng| {
        format!("{},{}", normal(rng), ["a", "b"][usize::from(row >= 180)])
    }));
    let trained = data
        .train(json!({"algorithm": "logistic", "target": "y", "validation": {"fraction": 0.25}}));
    let rows: Vec<u64> = validated(&trained).per_class.iter().map(|class| class.rows).collect();
    assert_eq!(rows, [45, 5]);
}

#[test]
fn three_rows_train_and_say_that_they_were_not_validated() {
    let report = Data::new("x,y\n1,1\n2,2\n3,3\n").train(json!({"target": "y"})).report;
    assert_eq!(
        (report.settings.algorithm, report.metrics.validation),
        (AlgorithmName::Linear, None)
    );
    assert!(report.warnings.iter().any(|warning| warning.code == "not_validated"));
}

#[test]
fn a_search_finds_the_degree_and_shows_a_diverged_trial_as_a_row() {
    let data = Data::new(&parabola(200, 0.0));
    let report = data.train(json!({"algorithm": "linear", "target": "y", "search": {"degree": [1, 2, 6], "learning_rate": [0.05, 50]}})).report;
    assert_eq!(
        Value::from(report.leaderboard[0].params.clone()),
        json!({"degree": 2, "learning_rate": 0.05})
    );
    assert!(report.leaderboard[0].chosen && report.settings.degree == Some(2));
    assert_eq!(report.leaderboard.iter().filter(|entry| entry.status == "diverged").count(), 3);
    assert_close(report.metrics.validation.unwrap().rmse.unwrap(), 0.3, 0.05);
}

#[test]
fn the_winner_of_a_search_on_noise_is_not_flattered() {
    let (mut reported, mut best) = (0.0, 0.0);
    for rows in 100..110 {
        let data = Data::new(&csv("a,b,y", rows, |_, rng| {
            format!("{},{},{}", normal(rng), normal(rng), normal(rng))
        }));
        let search =
            json!({"max_leaves": [2, 3, 4], "trees": [1, 2, 4, 8], "row_fraction": [0.2, 0.5, 1]});
        let report = data.train(json!({"algorithm": "boosting", "target": "y", "search": search, "validation": {"fraction": 0.4}})).report;
        let baseline = report.metrics.baseline.unwrap().rmse.unwrap();
        reported += report.metrics.validation.unwrap().rmse.unwrap() / baseline;
        best += report.leaderboard[0].score.unwrap() / baseline;
    }
    assert!(best < 9.95 && reported > best + 0.1 && reported > 9.95, "{best} {reported}");
}

#[test]
fn a_validation_dataset_chooses_but_never_joins_the_fit() {
    let (data, other, context) =
        (Data::new(&parabola(50, 0.0)), Data::new(&parabola(70, 0.0)), Context::new(0));
    let fields = json!({"algorithm": "linear", "target": "y", "search": {"degree": [1, 2]}, "validation": {"dataset": "other"}});
    let trained = data.run(&fields, Some(&other), &context).unwrap();
    let how = trained.report.validation.as_ref().unwrap();
    assert_eq!((trained.report.rows, how.method, how.selection_score), (50, Method::Dataset, true));
    let evaluated = train::evaluate(&trained.model, &other.0, &context).unwrap().metrics;
    assert_close(validated(&trained).rmse.unwrap(), evaluated.rmse.unwrap(), 1e-9);
}

#[test]
fn trials_on_another_worker_give_the_same_model() {
    struct Elsewhere<'a>(PreparedJob<'a>, AtomicUsize);
    impl Fleet for Elsewhere<'_> {
        fn share(
            &self,
            trials: &[Trial],
            _: bool,
            _: &(dyn Fn(&Trial) -> Result<Outcome> + Sync),
        ) -> Result<Vec<Outcome>> {
            fn sent<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
                serde_json::from_slice(&serde_json::to_vec(value).unwrap()).unwrap()
            }
            self.1.fetch_add(trials.len(), Ordering::Relaxed);
            trials
                .iter()
                .map(|trial| Ok(sent(&sent(trial).run(&self.0, &Context::new(0))?)))
                .collect()
        }
    }
    let data = Data::new(&parabola(200, 0.0));
    let fields = json!({"algorithm": "forest", "target": "y", "seed": 7, "search": {"trees": [3, 5], "max_depth": [2, 4]}});
    let request = request(&fields).unwrap();
    let inputs = Inputs { request: &request, dataset: data.dataset(), validation: None };
    let fleet = Elsewhere(PreparedJob::new(inputs, &Context::new(0)).unwrap(), AtomicUsize::new(0));
    let shared = train::train(inputs, Some(&fleet), &Context::new(0)).unwrap();
    assert!(
        fleet.1.into_inner() > 0 && shared.model.to_bytes() == data.train(fields).model.to_bytes()
    );
}

#[test]
fn auto_with_no_time_still_gives_a_model() {
    let report =
        Data::new(&parabola(300, 0.0)).train(json!({"target": "y", "time_limit_s": 1e-6})).report;
    assert_eq!(report.settings.algorithm, AlgorithmName::Linear);
    assert!(report.leaderboard.iter().any(|entry| entry.status == "skipped"));
}

#[test]
fn a_prediction_that_overflows_leaves_the_scores_undefined() {
    let squares = csv("a,b,y", 100, |_, rng| {
        let (a, b) = (normal(rng), normal(rng));
        format!("{a},{b},{}", a * a - b * b + normal(rng))
    });
    let trained =
        Data::new(&squares).train(json!({"algorithm": "linear", "target": "y", "degree": 2}));
    for huge in ["1e200,1e200", "1e200,0"] {
        let other = Data::new(&format!("a,b,y\n0.5,1,0\n1,0.5,1\n{huge},2\n"));
        let scores = train::evaluate(&trained.model, &other.0, &Context::new(0)).unwrap().metrics;
        assert!([scores.rmse, scores.mae, scores.r2].iter().all(|score| score.unwrap().is_nan()));
    }
}

#[test]
fn diagnosis_tells_too_simple_from_too_flexible() {
    let diagnose = |rows, shift, degree| {
        let trained = Data::new(&parabola(rows, shift))
            .train(json!({"algorithm": "linear", "target": "y", "degree": degree}));
        findings(&trained).join(" ")
    };
    assert_eq!(diagnose(300, 1.5, 1), "underfitting");
    assert_eq!(diagnose(300, 0.0, 2), "sound");
    assert!(diagnose(40, 0.0, 6).contains("overfitting"));
}

#[test]
fn diagnosis_names_a_class_that_is_never_recognised() {
    // `b` has the same rows as `a`, and a quarter as many.
    let data = Data::new(&csv("x,class", 900, |row, rng| {
        let (centre, class) = [(0.0, "a"), (8.0, "c")][row % 2];
        format!("{},{}", centre + normal(rng), if row % 10 == 0 { "b" } else { class })
    }));
    let trained = data.train(json!({"algorithm": "logistic", "target": "class"}));
    assert_eq!(findings(&trained), ["missed_classes"]);
    assert!(trained.report.diagnosis[0].message.contains("classes: \"b\"."));
}

#[test]
fn columns_that_give_the_target_away_are_named() {
    let data = Data::new(&csv("warmth,casual,members,total", 300, |_, rng| {
        let warmth = normal(rng);
        let (casual, members) = (warmth + normal(rng), warmth + 2.0 * normal(rng));
        format!("{warmth},{casual},{members},{}", casual + members)
    }));
    let leak =
        data.train(json!({"algorithm": "linear", "target": "total"})).report.diagnosis.remove(0);
    assert_eq!(
        (&*leak.code, &leak.exclude[..]),
        ("leak", &["members", "casual"].map(String::from)[..])
    );
    assert_close(leak.score_without.unwrap().rmse.unwrap(), 5.0_f64.sqrt(), 0.25);
}

#[test]
fn learning_curves_close_in_on_the_noise() {
    let fields = json!({"algorithm": "linear", "target": "y", "degree": 2, "learning_curve": true});
    let curve = Data::new(&parabola(300, 0.0)).train(fields).report.learning_curve;
    let (first, last) = (&curve[0], &curve[curve.len() - 1]);
    assert_eq!((first.rows, last.rows), (12, 240));
    assert!(
        first.train < last.train
            && last.train < last.validation
            && last.validation < first.validation
    );
}

#[test]
fn intervals_cover_their_share_of_new_rows() {
    let (data, fresh) = (Data::new(&parabola(1500, 0.0)), parabola(3000, 0.0));
    for fields in [
        json!({"algorithm": "linear", "degree": 2, "target": "y"}),
        json!({"algorithm": "boosting", "target": "y"}),
    ] {
        let options = PredictOptions { intervals: Some(0.9), ..PredictOptions::default() };
        let reply = try_predict(&data.train(fields).model, &fresh, options).unwrap();
        let intervals: Vec<[f64; 2]> = serde_json::from_value(reply["intervals"].clone()).unwrap();
        let actual = fresh
            .lines()
            .skip(1)
            .map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap());
        let covered =
            actual.zip(intervals).filter(|(y, [low, high])| low <= y && y <= high).count();
        assert_close(covered as f64 / 3000.0, 0.9, 0.03);
    }
}

#[test]
fn only_a_column_that_moved_has_drifted() {
    let model =
        Data::new(&parabola(500, 0.0)).train(json!({"algorithm": "linear", "target": "y"})).model;
    let drifted = |rows, shift| {
        let drift = train::evaluate(&model, &Data::new(&parabola(rows, shift)).0, &Context::new(0))
            .unwrap()
            .drift;
        drift
            .into_iter()
            .filter(|column| column.drifted)
            .map(|column| column.column)
            .collect::<Vec<_>>()
    };
    assert_eq!(drifted(300, 1.0), ["x"]);
    assert!(drifted(300, 0.0).is_empty() && drifted(12, 0.0).is_empty());
}

#[test]
fn auto_keeps_a_line_for_a_line_and_blends_where_that_helps() {
    let train = |shape: fn(f64, f64) -> f64| {
        let data = Data::new(&csv("a,b,y", 400, |_, rng| {
            let (a, b) = (normal(rng), normal(rng));
            format!("{a},{b},{}", shape(a, b) + 0.5 * normal(rng))
        }));
        data.train(json!({"target": "y"})).report
    };
    assert_eq!(train(|a, b| 3.0 * a - b).settings.algorithm, AlgorithmName::Linear);
    let blend = train(|a, b| 2.0 * a.signum() + (2.0 * b).sin() + a * b);
    assert_eq!(blend.settings.algorithm, AlgorithmName::Blend);
    assert_close(blend.members.iter().map(|member| member.weight).sum(), 1.0, 1e-12);
    assert!(blend.metrics.validation.unwrap().rmse.unwrap() < 0.8);
}

#[test]
fn auto_follows_steady_growth_beyond_the_data() {
    let data = Data::new(&csv("t,y", 60, |row, rng| {
        let t = 1.5 * row as f64;
        format!("{t},{}", (t / 15.0 + 0.02 * normal(rng)).exp())
    }));
    let model = data.train(json!({"target": "y"})).model;
    assert_close(predict_number(&model, json!({"t": 120})).ln(), 8.0, 0.05);
}
