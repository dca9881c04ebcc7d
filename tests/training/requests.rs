//! What a request means when fields are left out, and how a wrong one is refused.

use fitd::{model::Task, train::check};
use serde_json::json;

use crate::rig::{Data, csv, merged, normal, request, terms};

fn houses() -> Data {
    Data::new(&csv("id,size,town,rooms,sold,year,price", 100, |row, rng| {
        format!(
            "{},{},{},{},{},2020,{}",
            row + 1,
            normal(rng),
            ["a", "b", "c"][row % 3],
            row % 5,
            row % 2,
            normal(rng)
        )
    }))
}

#[test]
fn the_task_follows_from_the_algorithm_or_else_the_target() {
    let data = houses();
    for (fields, task) in [
        (json!({"target": "price"}), Task::Regression),
        (json!({"target": "town"}), Task::Classification),
        (json!({"target": "sold"}), Task::Classification),
        (json!({"target": "rooms"}), Task::Regression),
        (json!({"target": "rooms", "task": "classification"}), Task::Classification),
        (json!({"target": "rooms", "algorithm": "logistic"}), Task::Classification),
        (json!({"target": "sold", "algorithm": "linear"}), Task::Regression),
        (json!({"algorithm": "kmeans"}), Task::Clustering),
    ] {
        assert_eq!(
            check(&request(&fields).unwrap(), &data.1, None, 1).unwrap().task,
            task,
            "{fields}"
        );
    }
}

#[test]
fn ids_and_constants_are_left_out_and_reported_unless_named() {
    let trained =
        houses().train(json!({"algorithm": "linear", "target": "price", "exclude": ["town"]}));
    assert_eq!(terms(&trained), ["(intercept)", "size", "rooms", "sold"]);
    let left_out: Vec<_> =
        trained.report.warnings.iter().filter_map(|warning| warning.column.as_deref()).collect();
    assert_eq!(left_out, ["id", "year"]);
    let named =
        houses().train(json!({"algorithm": "linear", "target": "price", "features": ["id"]}));
    assert_eq!(terms(&named), ["(intercept)", "id"]);
    let only = Data::new(&csv("n,y", 60, |row, _| format!("{row},{}.5", 2 * row)));
    assert_eq!(
        terms(&only.train(json!({"algorithm": "linear", "target": "y"}))),
        ["(intercept)", "n"]
    );
}

#[test]
fn classes_stay_as_they_stood() {
    let classes = |data: Data, target| {
        data.train(json!({"algorithm": "logistic", "target": target})).report.classes.unwrap()
    };
    assert_eq!(classes(houses(), "sold"), [json!(0), json!(1)]);
    let flags = json!([{"x": 1, "y": true}, {"x": 2, "y": false}, {"x": 3, "y": true}]);
    assert_eq!(classes(Data::new(&flags.to_string()), "y"), [json!(false), json!(true)]);
}

#[test]
fn a_refusal_names_the_field_and_the_way_out() {
    let data = houses();
    let classes = |more| merged(&json!({"algorithm": "logistic", "target": "town"}), &more);
    let clusters = |more| merged(&json!({"algorithm": "kmeans", "target": null}), &more);
    for (fields, field, hint) in [
        (json!({"target": "prise"}), "target", "Did you mean `price`?"),
        (json!({"target": null}), "target", "needs a `target`"),
        (json!({"target": "town"}), "target", "`logistic`"),
        (json!({"algorithm": "logistic"}), "target", "too many different values"),
        (json!({"algorithm": "logistic", "target": "year"}), "target", "one class"),
        (json!({"algorithm": "kmeans"}), "target", "`exclude`"),
        (json!({"algorithm": "linaer"}), "algorithm", "Did you mean `linear`?"),
        (json!({"algorithm": "auto", "params": {"lambda": 1}}), "params", "named `algorithm`"),
        (json!({"task": "classification"}), "task", "regression"),
        (json!({"params": {"lamda": 1}}), "params.lamda", "Did you mean `lambda`?"),
        (json!({"search": {"lambda": [1, -1]}}), "search.lambda", "`search.lambda` is -1"),
        (json!({"search": {"degree": []}}), "search.degree", "empty"),
        (
            json!({"search": {"lambda": [0, 1]}, "validation": {"method": "none"}}),
            "validation.method",
            "chooses by validation",
        ),
        (json!({"features": ["size", "price"]}), "features", "is the target"),
        (json!({"exclude": ["twon"]}), "exclude", "Did you mean `town`?"),
        (json!({"derive": {"twice": "2 * price"}}), "derive.twice", "is the target"),
        (json!({"derive": {"size": "2 * rooms"}}), "derive.size", "unlike every column"),
        (json!({"derive": {"far": "town + 1"}}), "derive.far", "needs numbers"),
        (json!({"degree": 0}), "degree", "from 1"),
        (json!({"degree": 30}), "degree", "at most 5000 terms"),
        (json!({"threshold": 0.3}), "threshold", "two classes"),
        (json!({"target_transform": "log"}), "target", "negative"),
        (json!({"weights": "town"}), "weights", "a number column"),
        (json!({"types": {"town": "number"}}), "types.town", "cannot be a number"),
        (json!({"types": {"town": "datetime"}}), "types.town", "cannot be a date"),
        (classes(json!({"target": "sold", "positive": 7})), "positive", "are \"0\" and \"1\""),
        (classes(json!({"class_weights": {"zz": 2}})), "class_weights", "not a class"),
        (clusters(json!({"params": {"k": 4000}})), "params.k", "the number of rows"),
        (clusters(json!({"search": {"k": [2, 0]}})), "search.k", "`search.k` is 0"),
        (clusters(json!({"search": {"k": [2, "x"]}})), "search.k", "`search.k` is not valid"),
        (clusters(json!({"search": {"restarts": [1, 2]}})), "search.restarts", "only `k`"),
        (json!({"validation": {"folds": 101}}), "validation.folds", "from 2 to 100"),
        (json!({"validation": {"method": "holdout", "folds": 3}}), "validation.folds", "`kfold`"),
        (json!({"validation": {"method": "dataset"}}), "validation.dataset", "required"),
        (json!({"promote": "maybe"}), "promote", "if_better"),
        (json!({"time_limit_s": 0}), "time_limit_s", "above 0"),
    ] {
        let problem =
            data.refusal(merged(&json!({"algorithm": "linear", "target": "price"}), &fields));
        assert_eq!((problem.status, problem.field.as_deref()), (422, Some(field)), "{problem}");
        assert!(problem.detail.contains(hint), "{problem}");
    }
}

#[test]
fn a_count_of_values_is_not_made_up() {
    let rows: String = (0..3000).map(|row| format!("{row},{}.5\n", row / 2)).collect();
    let request = json!({"algorithm": "logistic", "target": "y"});
    let detail = Data::new(&format!("x,y\n{rows}")).refusal(request).detail;
    assert!(detail.contains("over 1000 in 3000 rows"), "{detail}");
}

#[test]
fn a_search_of_k_tries_just_those() {
    // Four tight groups on a line.
    let rows: String = (0..80).map(|row| format!("{}.{row:02}\n", 100 * (row % 4))).collect();
    let data = Data::new(&format!("x\n{rows}"));
    for algorithm in ["kmeans", "gaussian_mixture"] {
        for (listed, best) in [(vec![12, 4, 3], 4), (vec![5], 5)] {
            let report =
                data.train(json!({"algorithm": algorithm, "search": {"k": listed}})).report;
            assert_eq!(report.clusters.len(), best, "{algorithm}");
            assert_eq!(report.leaderboard.len(), listed.len());
            assert!(
                report.leaderboard.iter().all(|it| listed.iter().any(|k| it.params["k"] == *k))
            );
        }
    }
}

#[test]
fn offers_only_what_could_have_been_meant() {
    let data = houses();
    for fields in
        [json!({"task": "forecast"}), json!({"algorithm": "prophet"}), json!({"target": "z"})]
    {
        let detail = data.refusal(fields).detail;
        assert!(!detail.contains("Did you mean") && !detail.contains("blend"), "{detail}");
    }
    assert!(data.refusal(json!({"algorithm": "prophet"})).detail.contains("`boosting`"));
}
