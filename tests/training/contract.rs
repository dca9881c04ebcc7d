//! What every algorithm must do. A new one joins by a line at the end.

use std::{sync::Arc, thread};

use fitd::{
    compute::{Context, Monitor, training_pool},
    model::{Model, PredictOptions, Task},
    problem::Code,
};
use serde_json::{Value, json};

use crate::rig::{Data, csv, merged, normal, predict, try_predict};

/// Features `a`, `b` and `kind`; targets `amount`, `flag` and `grade`. `size` scales the numbers.
/// To recommend, there are `user`, `item` and `stars`.
fn file(rows: usize, size: f64) -> String {
    csv("a,b,kind,amount,flag,grade,user,item,stars", rows, |row, rng| {
        let (a, b) = (normal(rng), normal(rng).powi(3));
        let amount = 2.0 * a - b / 3.0 + (row % 3) as f64 + normal(rng);
        let gappy = if row % 17 == 16 { String::new() } else { format!("{:e}", b * size) };
        let kind = ["red", "green", "blue"][row % 3];
        let flag = if amount > 1.0 && row != 0 || row == 1 { "yes" } else { "no" };
        let grade = ["low", "mid", "top"]
            [if row < 3 { row } else { (amount / 2.0 + 1.0).clamp(0.0, 2.0) as usize }];
        let (user, item) = (row % 33, 10 * (row % 3) + (7 * row + row / 33) % 10);
        let choice = format!("u{user},i{item},{}", 1 + (user + item) % 5);
        format!("{:e},{gappy},{kind},{:e},{flag},{grade},{choice}", a * size, amount * size)
    })
}

fn with_features(request: &Value) -> Value {
    with_these_features(request, json!(["a", "b", "kind"]))
}

fn with_these_features(request: &Value, features: Value) -> Value {
    let columns = match request["task"] == "recommend" {
        true => json!({"user": "user", "item": "item"}),
        false => json!({"features": features}),
    };
    merged(&columns, request)
}

fn trained(request: &Value) -> Model {
    Data::new(&file(150, 1.0)).train(with_features(request)).model
}

fn save_and_load_predict_the_same(request: &Value) {
    let (model, rows) = (trained(request), file(40, 1.0));
    let loaded = Model::from_bytes(&model.to_bytes()).unwrap();
    assert_eq!(predict(&loaded, &rows), predict(&model, &rows));
    assert_eq!(loaded.to_bytes(), model.to_bytes());
}

fn a_batch_equals_its_rows_in_any_column_order(request: &Value) {
    let (model, rows) = (trained(request), file(40, 1.0));
    let batch = predict(&model, &rows);
    let reversed = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",");
    for (row, line) in rows.lines().skip(1).enumerate() {
        let one = predict(
            &model,
            &format!("stars,item,user,grade,flag,amount,kind,b,a\n{}\n", reversed(line)),
        );
        for (field, values) in
            one.as_object().unwrap().iter().filter(|(field, _)| *field != "warnings")
        {
            assert_eq!(values[0], batch[field][row], "{field} of row {row}");
        }
    }
}

fn the_thread_count_changes_nothing(request: &Value) {
    let data = Data::new(&file(if request["algorithm"] == "auto" { 150 } else { 2500 }, 1.0));
    let request = merged(&with_features(request), &json!({"validation": {"method": "none"}}));
    let model = |threads| {
        training_pool(threads).unwrap().install(|| data.train(request.clone()).model.to_bytes())
    };
    assert!(model(1) == model(3));
}

fn awkward_tables_give_a_finite_model_or_a_clear_refusal(request: &Value) {
    let constant = file(40, 1.0)
        .lines()
        .enumerate()
        .map(|(at, line)| format!("{line},{}\n", if at == 0 { "same" } else { "7" }))
        .collect();
    let repeated = file(4, 1.0) + &file(4, 1.0).split_once('\n').unwrap().1.repeat(9);
    let all = json!(["a", "b", "kind"]);
    for (name, rows, features, must_train) in [
        ("one feature", file(40, 1.0), json!(["a"]), true),
        ("one category", file(40, 1.0), json!(["kind"]), false),
        ("one row", file(1, 1.0), all.clone(), false),
        ("three rows", file(3, 1.0), all.clone(), request.get("target").is_some()),
        ("a constant column", constant, json!(["a", "same"]), true),
        ("duplicate rows", repeated, all.clone(), true),
        ("huge", file(40, 1e100), all.clone(), true),
        ("tiny", file(40, 1e-100), all.clone(), true),
        ("near overflow", file(40, 1e300), all.clone(), false),
        ("near underflow", file(40, 1e-305), all.clone(), false),
    ] {
        match Data::new(&rows).run(&with_these_features(request, features), None, &Context::new(0))
        {
            Ok(trained) => {
                let model = Model::from_bytes(&trained.model.to_bytes())
                    .unwrap_or_else(|p| panic!("{name}: {p}"));
                try_predict(&model, &rows, PredictOptions::default())
                    .unwrap_or_else(|p| panic!("{name}: {p}"));
                // A figure that is not finite is written as null, and would not load again.
                let report = serde_json::to_string(&trained.report).unwrap();
                serde_json::from_str::<fitd::train::Report>(&report)
                    .unwrap_or_else(|e| panic!("{name}: {e}"));
                let evidence = serde_json::to_string(&trained.evidence).unwrap();
                serde_json::from_str::<fitd::train::Evidence>(&evidence)
                    .unwrap_or_else(|e| panic!("{name}: {e}"));
            }
            Err(problem) => assert!(problem.status == 422 && !must_train, "{name}: {problem}"),
        }
    }
}

fn records_its_history(request: &Value) {
    let context = Context::new(0);
    let report =
        Data::new(&file(150, 1.0)).run(&with_features(request), None, &context).unwrap().report;
    let history = context.monitor().history();
    assert_eq!(history[0].iteration, 0);
    // A blend's history is that of its heaviest member.
    let cost = report.cost.or_else(|| report.members[0].cost).unwrap();
    let last = history[history.len() - 1].cost;
    assert!((last - cost).abs() <= 1e-9 * cost.abs(), "{last} {cost}");
}

/// The flag is raised as soon as the job leaves its first stage. A job that ignored it would succeed.
fn stops_when_cancelled(request: &Value) {
    let (data, monitor) = (Data::new(&file(20_000, 1.0)), Arc::new(Monitor::default()));
    let context = Context::watched_by(monitor.clone(), 0);
    let outcome = thread::scope(|scope| {
        let job = scope.spawn(|| data.run(&with_features(request), None, &context));
        while monitor.progress().stage.is_empty() && !job.is_finished() {
            thread::yield_now();
        }
        let was_early = ["preparing", ""].contains(&&*{
            monitor.cancel();
            monitor.progress().stage
        });
        (was_early, job.join().unwrap())
    });
    match outcome {
        (_, Err(problem)) => assert_eq!(problem.code, Code::Cancelled),
        (was_early, Ok(_)) => assert!(!was_early, "the job ran on"),
    }
}

/// Every number of the saved model is replaced in turn by values that break sizes and positions.
fn a_tampered_file_is_refused_or_harmless(request: &Value) {
    fn numbers(value: &Value, path: String, found: &mut Vec<String>) {
        match value {
            Value::Number(number) if !number.is_f64() => found.push(path),
            Value::Array(items) => items
                .iter()
                .take(2)
                .enumerate()
                .for_each(|(at, item)| numbers(item, format!("{path}/{at}"), found)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, item)| numbers(item, format!("{path}/{key}"), found))
            }
            _ => {}
        }
    }
    let model = Data::new(&file(40, 1.0)).train(with_features(request)).model;
    let (saved, rows, mut paths) =
        (serde_json::to_value(&model).unwrap(), file(3, 1.0), Vec::new());
    numbers(&saved, String::new(), &mut paths);
    let mut refused = 0;
    for (path, number) in
        paths.iter().flat_map(|path| [0, 2, 9, u64::MAX].map(|number| (path, number)))
    {
        let mut tampered = saved.clone();
        *tampered.pointer_mut(path).unwrap() = json!(number);
        let Ok(model) = Model::from_bytes(tampered.to_string().as_bytes()) else {
            refused += 1;
            continue;
        };
        let options = PredictOptions {
            explain: Some(model.target().is_some() || model.task() == Task::Anomaly),
            ..PredictOptions::default()
        };
        if let Err(problem) = try_predict(&model, &rows, options) {
            assert_eq!(problem.status, 422, "{path}");
        }
    }
    assert!(refused > paths.len());
}

macro_rules! contract {
    ($($name:ident: $request:tt,)*) => {$(
        mod $name {
            contract!(@ $request
                save_and_load_predict_the_same
                a_batch_equals_its_rows_in_any_column_order
                the_thread_count_changes_nothing
                awkward_tables_give_a_finite_model_or_a_clear_refusal
                records_its_history
                stops_when_cancelled
                a_tampered_file_is_refused_or_harmless
            );
        }
    )*};
    (@ $request:tt $($check:ident)*) => {$(
        #[test]
        fn $check() {
            super::$check(&serde_json::json!($request));
        }
    )*};
}

contract! {
    linear: {"algorithm": "linear", "target": "amount"},
    lasso: {"algorithm": "linear", "target": "amount", "params": {"lambda": "auto", "l1_ratio": 1}},
    descent: {"algorithm": "linear", "target": "amount", "params": {"batch_size": 16, "max_iterations": 20}},
    logistic: {"algorithm": "logistic", "target": "flag"},
    softmax: {"algorithm": "logistic", "target": "grade"},
    network_regression: {"algorithm": "neural_network", "target": "amount", "params": {"hidden": [8], "epochs": 10}},
    network_classes: {"algorithm": "neural_network", "target": "grade", "params": {"hidden": [8, 8], "epochs": 10, "early_stopping": true}},
    boosting_regression: {"algorithm": "boosting", "target": "amount"},
    boosting_classes: {"algorithm": "boosting", "target": "grade", "params": {"trees": 10}},
    boosting_random: {"algorithm": "boosting", "target": "flag", "generate": true, "params": {"trees": 10, "random_splits": true}},
    boosting_symmetric: {"algorithm": "boosting", "target": "amount", "params": {"trees": 30, "symmetric": true, "random_splits": true}},
    curves: {"algorithm": "linear", "target": "amount", "knots": 4, "generate": true, "params": {"lambda": 1}},
    forest_regression: {"algorithm": "forest", "target": "amount", "params": {"trees": 10}},
    forest_classes: {"algorithm": "forest", "target": "flag", "params": {"trees": 10}},
    linear_svm: {"algorithm": "svm", "target": "flag"},
    gaussian_svm: {"algorithm": "svm", "target": "grade", "params": {"kernel": "gaussian"}},
    kmeans: {"algorithm": "kmeans"},
    gaussian_mixture: {"algorithm": "gaussian_mixture", "params": {"k": 2}},
    ica: {"algorithm": "ica"},
    pca: {"algorithm": "pca"},
    isolation_forest: {"algorithm": "isolation_forest", "params": {"trees": 10}},
    nearest_neighbours: {"algorithm": "nearest_neighbours", "params": {"reference_rows": 50}},
    anomaly: {"algorithm": "auto", "task": "anomaly"},
    factorisation: {"algorithm": "factorisation", "task": "recommend", "params": {"factors": 6}},
    item_similarity: {"algorithm": "item_similarity", "task": "recommend"},
    ratings: {"algorithm": "factorisation", "task": "recommend", "target": "stars", "params": {"lambda": 1}},
    recommend: {"algorithm": "auto", "task": "recommend"},
    auto: {"algorithm": "auto", "target": "flag"},
}
