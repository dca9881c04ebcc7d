//! Verdicts that hold on rows which are new in the way a user's will be.

use fitd::{
    compute::{Context, Rng},
    model::Task,
    train::{self, Ids, Inputs, Method, Trained},
};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, findings, merged, normal, predict_number, request};

fn forest(more: Value) -> Value {
    merged(&json!({"algorithm": "forest", "target": "y", "params": {"trees": 20}}), &more)
}

fn linear() -> Value {
    json!({"algorithm": "linear", "target": "y"})
}

fn rmse(trained: &Trained) -> f64 {
    trained.report.metrics.validation.as_ref().unwrap().rmse.unwrap()
}

fn warning<'a>(trained: &'a Trained, code: &str) -> Option<&'a str> {
    trained.report.warnings.iter().find(|it| it.code == code).map(|it| &*it.message)
}

fn day(number: usize) -> jiff::civil::Date {
    jiff::civil::date(1950, 1, 1) + jiff::Span::new().days(number as i64)
}

/// How many of 60 chances come up, which is nearly a Poisson count.
fn count(rng: &mut Rng, mean: f64) -> usize {
    (0..60).filter(|_| rng.random::<f64>() < mean / 60.0).count()
}

#[test]
fn whole_numbers_are_classes_only_if_their_order_means_nothing() {
    let task = |rows, cells: &dyn Fn(usize, &mut Rng) -> (f64, f64, usize)| {
        let file = csv("a,b,y", rows, |row, rng| {
            let (a, b, y) = cells(row, rng);
            format!("{a},{b},{y}")
        });
        let trained = Data::new(&file).train(forest(json!({"params": {"trees": 1}})));
        assert!(warning(&trained, "whole_number_target").is_some());
        trained.report.task
    };
    for mean in [0.1, 1.0, 8.0] {
        let counts = |_, rng: &mut Rng| {
            let a = normal(rng);
            (a, normal(rng), count(rng, mean * (a / 2.0).exp()))
        };
        assert_eq!(task(2000, &counts), Task::Regression, "{mean}");
    }
    for values in [5, 20, 21, 40] {
        let ratings = |row, rng: &mut Rng| {
            ((row % values) as f64 + 3.0 * normal(rng), normal(rng), row % values)
        };
        assert_eq!(task(1200, &ratings), Task::Regression, "{values}");
        let codes = |row, rng: &mut Rng| {
            let mut place = Context::new((row % values) as u64).rng(0);
            let [a, b] = [(); 2].map(|()| 3.0 * normal(&mut place) + normal(rng));
            (a, b, row % values)
        };
        assert_eq!(task(1200, &codes), Task::Classification, "{values}");
    }
}

#[test]
fn a_tables_time_is_found_in_any_order_and_a_birthday_is_not() {
    let order_by = |header: &str, cells: &dyn Fn(usize, &mut Rng) -> String| {
        let file = csv(header, 400, |row, rng| format!("{},{}", cells(row, rng), normal(rng)));
        Data::new(&file).train(linear()).report.validation.unwrap().order_by
    };
    let by_store = |row, _: &mut Rng| format!("s{},{}", row / 100, day(row % 100));
    assert_eq!(order_by("store,when,y", &by_store).as_deref(), Some("when"));
    let by_year = |row, _: &mut Rng| format!("c{},{}", row / 20, 1990 + row % 20);
    assert_eq!(order_by("country,year,y", &by_year).as_deref(), Some("year"));
    let both = |_, rng: &mut Rng| {
        format!("{},{}", day(rng.random_range(0..20_000)), day(rng.random_range(0..300)))
    };
    assert_eq!(order_by("first,second,y", &both).as_deref(), Some("second"));
    let sorted_births =
        |row, rng: &mut Rng| format!("{},1", day(50 * row + rng.random_range(0..50)));
    assert_eq!(order_by("when,one,y", &sorted_births), None);
    let pupils = |_, rng: &mut Rng| format!("{},1", day(rng.random_range(0..2000)));
    assert_eq!(order_by("date_of_birth,one,y", &pupils), None);
    let cars =
        |_, rng: &mut Rng| format!("m{},{}", rng.random_range(0..25), rng.random_range(1990..2010));
    assert_eq!(order_by("make,year,y", &cars), None);
}

#[test]
fn copies_of_a_few_rows_do_not_make_noise_look_learnt() {
    let r2 = |rows| {
        let once =
            csv("a,b,y", rows, |_, rng| format!("{},{},{}", normal(rng), normal(rng), normal(rng)));
        let data = Data::new(&(once.clone() + &once.split_once('\n').unwrap().1.repeat(20)));
        let trained = data.train(forest(json!({})));
        trained.report.metrics.validation.unwrap().r2.unwrap()
    };
    // So few rows have a pattern by luck now and then.
    let scores: Vec<f64> = (8..30).step_by(3).map(r2).collect();
    assert!(scores.iter().sum::<f64>() < 0.0, "{scores:?}");
    // Every new row will be one of these four.
    let switches = csv("a,b,y", 200, |row, _| format!("{},{},{}.5", row % 2, row / 2 % 2, row % 4));
    assert!(
        rmse(&Data::new(&switches).train(forest(json!({"params": {"feature_fraction": 1}}))))
            < 0.01
    );
}

fn noise(rows: usize) -> String {
    csv("a,b,y", rows, |_, rng| format!("{},{},{}", normal(rng), normal(rng), normal(rng)))
}

fn joined(first: &str, second: &str) -> Data {
    Data::new(&(first.to_owned() + second.split_once('\n').unwrap().1))
}

#[test]
fn training_rows_in_a_validation_dataset_are_not_scored() {
    let (data, fields) =
        (Data::new(&noise(300)), forest(json!({"validation": {"dataset": "other"}})));
    let partly =
        data.run(&fields, Some(&joined(&noise(300), &noise(100))), &Context::new(0)).unwrap();
    assert_eq!(partly.report.metrics.validation.as_ref().unwrap().rows, 100);
    assert!(warning(&partly, "validation_overlap").unwrap().starts_with("300 of"));
    let wholly = data.run(&fields, Some(&data), &Context::new(0)).unwrap();
    assert!(rmse(&wholly) > 0.9);
    assert_eq!(wholly.report.validation.unwrap().method, Method::Kfold);

    let dice = |rows| {
        Data::new(&csv("a,y", rows, |_, rng| {
            format!("{},{}", rng.random_range(0..6), rng.random::<bool>())
        }))
    };
    let by_chance = dice(300).run(&fields, Some(&dice(200)), &Context::new(0)).unwrap();
    assert_eq!(by_chance.report.metrics.validation.unwrap().rows, 200);
}

#[test]
fn a_rare_class_does_not_make_fresh_rows_look_like_copies() {
    let churn = |rows| {
        Data::new(&csv("a,b,y", rows, |_, rng| {
            format!(
                "{},{},{}",
                rng.random_range(0..8),
                rng.random_range(0..8),
                rng.random_bool(0.03)
            )
        }))
    };
    let fields = forest(json!({"validation": {"dataset": "other"}}));
    let trained = churn(4000).run(&fields, Some(&churn(500)), &Context::new(0)).unwrap();
    assert_eq!(trained.report.metrics.validation.unwrap().rows, 500);
}

#[test]
fn a_few_labelled_rows_of_a_large_table_are_all_validated() {
    let sparse = csv("a,y", 25_000, |row, rng| {
        let a = normal(rng);
        format!(
            "{a},{}",
            if row % 250 == 0 { (a + normal(rng)).to_string() } else { String::new() }
        )
    });
    assert_eq!(Data::new(&sparse).train(linear()).report.metrics.validation.unwrap().rows, 100);
}

#[test]
fn versions_are_compared_on_rows_that_the_current_one_never_saw() {
    let earlier = Data::new(&noise(300));
    let memoriser = earlier.train(forest(json!({"params": {"min_rows_per_leaf": 1}}))).model;
    let compare = |data: &Data, learnt_from: Option<&Data>| {
        let request = request(&linear()).unwrap();
        let inputs = Inputs { request: &request, dataset: data.dataset(), validation: None };
        let learnt_from = learnt_from.map(Data::dataset);
        train::compare(inputs, &data.train(linear()), &memoriser, learnt_from, &Context::new(0))
    };
    let longer = joined(&noise(200), &noise(300));
    let found = compare(&longer, Some(&earlier)).unwrap();
    assert!(found.rows == 200 && found.new < found.current);
    let why = |result: fitd::problem::Result<_>| {
        result.map(drop::<train::Comparison>).unwrap_err().detail
    };
    assert!(why(compare(&longer, None)).contains("unknown"));
    assert!(why(compare(&joined(&noise(300), &noise(12)), Some(&earlier))).contains("Only 12"));
}

#[test]
fn a_slip_is_named_and_only_auto_sets_it_aside() {
    for (column, slip) in [("a", [999.0, 1.0]), ("y", [1.0, 1000.0])] {
        let data = Data::new(&csv("a,b,y", 150, |row, rng| {
            let (a, b, slip) = (normal(rng), normal(rng), if row == 41 { slip } else { [1.0; 2] });
            format!("{},{b},{}", a * slip[0], (9.0 + 2.0 * a + b + 0.5 * normal(rng)) * slip[1])
        }));
        let (auto, named) = (data.train(json!({"target": "y"})), data.train(linear()));
        assert_eq!((auto.report.rows, named.report.rows), (149, 150));
        assert_close(rmse(&auto), 0.5, 0.1);
        assert_close(predict_number(&auto.model, json!({"a": 1, "b": 0})), 11.0, 0.3);
        assert_eq!(findings(&named), ["odd_rows"]);
        for found in [&auto.report.diagnosis[0], &named.report.diagnosis[0]] {
            assert_eq!((found.column.as_deref(), &found.rows[..]), (Some(column), &[42][..]));
        }
    }
}

#[test]
fn large_claims_are_no_slips() {
    for rows in 2000..2030 {
        let claims = csv("a,y", rows, |row, rng| {
            format!("{},{}", normal(rng), f64::from(row % 10 == 0) * (1.5 * normal(rng)).exp())
        });
        assert!(!findings(&Data::new(&claims).train(linear())).contains(&"odd_rows"), "{rows}");
    }
}

#[test]
fn a_repeated_id_is_a_category_and_the_score_says_whom_it_is_for() {
    let quality = |film: usize| normal(&mut Context::new(film as u64).rng(0));
    let data = Data::new(&csv("film_id,user_id,y", 1500, |_, rng| {
        let (film, user) = (rng.random_range(0..60), rng.random_range(0..40));
        format!("{film},{user},{}", quality(film) + 0.3 * normal(rng))
    }));
    let crossed = data.train(linear());
    assert_close(
        predict_number(&crossed.model, json!({"film_id": 7, "user_id": 1})),
        quality(7),
        0.25,
    );
    assert_close(rmse(&crossed), 0.3, 0.04);
    assert_eq!(crossed.report.validation.unwrap().ids, Some(Ids::Known));

    let alone = Data::new(&csv("film_id,y", 1500, |row, rng| {
        format!("{},{}", row % 60, quality(row % 60) + 0.3 * normal(rng))
    }));
    let alone = alone.train(linear());
    assert!(rmse(&alone) > 0.75);
    assert_close(alone.report.metrics.known_ids.unwrap().rmse.unwrap(), 0.3, 0.04);
    assert_eq!(alone.report.validation.unwrap().ids, Some(Ids::New));
}

#[test]
fn a_column_that_follows_from_the_target_is_a_leak_and_its_cause_is_none() {
    let diagnose = |cells: &dyn Fn(f64, &mut Rng) -> [f64; 2]| {
        let file = csv("other,column,y", 1000, |_, rng| {
            let other = normal(rng);
            let [column, y] = cells(other, rng);
            format!("{other},{column},{y}")
        });
        findings(&Data::new(&file).train(linear())).join(" ")
    };
    let chain = |other: f64, rng: &mut Rng| {
        let first = other + 0.7 * normal(rng);
        [first, first + 0.12 * normal(rng)]
    };
    assert_eq!(diagnose(&chain), "sound");
    let reversed = |other, rng: &mut Rng| {
        let [first, second] = chain(other, rng);
        [second, first]
    };
    assert_eq!(diagnose(&reversed), "leak");
    let calories = |distance: f64, rng: &mut Rng| {
        let seconds = 1800.0 * (distance + 0.2 * normal(rng));
        [seconds, seconds / 5.0 + 12.0 * normal(rng)]
    };
    assert_eq!(diagnose(&calories), "sound");
    let has_claimed = |other: f64, rng: &mut Rng| {
        let claims = count(rng, 0.8 * (other / 3.0).exp()) as f64;
        [claims.min(1.0), claims]
    };
    assert!(diagnose(&has_claimed).starts_with("leak"));
}

#[test]
fn a_small_but_real_gain_is_sound() {
    let claims = csv("a,y", 30_000, |_, rng| {
        let a = normal(rng);
        format!("{a},{}", count(rng, 0.07 * (a / 3.0).exp()))
    });
    let trained = Data::new(&claims).train(linear());
    assert!(trained.report.metrics.validation.as_ref().unwrap().r2.unwrap() < 0.02);
    assert_eq!(findings(&trained), ["sound"]);
}

#[test]
fn an_unfinished_fit_is_not_told_to_add_columns() {
    let data = Data::new(&csv("a,y", 200, |_, rng| {
        let a = normal(rng);
        format!("{a},{}", 50.0 + a + 0.1 * normal(rng))
    }));
    let slow = json!({"params": {"solver": "gradient_descent", "learning_rate": 1e-4, "max_iterations": 5}});
    let hurried = json!({"algorithm": "boosting", "time_limit_s": 1e-9});
    for (more, code) in [(slow, "not_converged"), (hurried, "cut_short")] {
        let trained = data.train(merged(&linear(), &more));
        assert_eq!(findings(&trained)[0], code);
        assert!(trained.report.diagnosis.iter().all(|it| !it.message.contains("add columns")));
    }
}
