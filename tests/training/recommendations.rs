//! Recommenders: their numbers against outside references, and what users see of them.

use std::collections::HashSet;

use fitd::{
    compute::Context,
    learn::recommend::Split,
    model::{ListRequest, Model, Recommendation},
    problem::{Code, Result},
    table::Table,
    train::{self, Assessment, DecisionRule, Inputs, Trained, VerdictCode},
};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, findings, merged, normal, predict, request};

fn job(more: Value) -> Value {
    merged(&json!({"task": "recommend", "user": "user", "item": "item"}), &more)
}

fn list(model: &Model, user: Option<&str>, basket: &[&str], count: usize) -> Vec<Recommendation> {
    let basket = basket.iter().map(|&id| id.to_owned()).collect();
    let request = ListRequest { user: user.map(str::to_owned), basket, count };
    model.goal.recommender().unwrap().list(&request).0
}

fn ids(list: &[Recommendation]) -> Vec<Value> {
    list.iter().map(|found| found.item.clone()).collect()
}

fn scores(model: &Model, user: usize, items: usize) -> Vec<f64> {
    let rows = csv("user,item", items, |item, _| format!("{user},{item}"));
    serde_json::from_value(predict(model, &rows)["predictions"].take()).unwrap()
}

/// Each user keeps to one of four shelves of 15 items, which `shift` moves them along.
fn views(rows: usize, shift: usize) -> String {
    csv("user,item", rows, |row, rng| {
        let user = row % 60;
        format!("{user},{}", 15 * ((user + shift) % 4) + rng.random_range(0..15))
    })
}

fn assess(trained: &Trained, table: &Table) -> Result<Assessment> {
    let settings = (DecisionRule::default(), trained.report.metrics.validation.as_ref());
    train::assess(&trained.model, settings, &Context::new(0), &mut |take| take(table))
}

#[test]
fn item_similarity_and_ndcg_equal_the_reference() {
    let reference: Value =
        serde_json::from_str(include_str!("../reference/recommend.json")).unwrap();
    let [seen, held] = ["seen", "held"].map(|name| {
        let pairs = reference[name].as_array().unwrap();
        Data::new(&csv("user,item", pairs.len(), |at, _| {
            format!("{},{}", pairs[at][0], pairs[at][1])
        }))
    });
    for (method, lambda) in [("ease", &reference["lambda"]), ("neighbours", &Value::Null)] {
        let params = json!({"method": method, "lambda": lambda, "links": 300});
        let request = job(
            json!({"algorithm": "item_similarity", "params": params, "validation": {"dataset": "held"}}),
        );
        let Trained { model, report, .. } =
            seen.run(&request, Some(&held), &Context::new(0)).unwrap();
        for (own, expected) in
            scores(&model, 0, 210).into_iter().zip(reference[method].as_array().unwrap())
        {
            assert_close(own, expected.as_f64().unwrap(), 1e-5);
        }
        if method == "ease" {
            assert_close(report.cost.unwrap(), reference["cost"].as_f64().unwrap(), 1e-9);
            assert_close(
                report.metrics.validation.unwrap().ndcg.unwrap(),
                reference["ndcg"].as_f64().unwrap(),
                1e-9,
            );
        }
    }
}

/// The objective is summed here over every pair, as the paper defines it.
#[test]
fn the_factorisation_reaches_a_minimum_of_its_objective() {
    let (lambda, confidence) = (3.0, 4.0);
    let pairs = csv("user,item", 240, |row, _| {
        format!("{},{}", row / 6, (row / 6 % 3) * 7 + (row / 18 + row % 6) % 9)
    });
    let params =
        json!({"factors": 5, "lambda": lambda, "confidence": confidence, "iterations": 150});
    let context = Context::new(0);
    let request = job(
        json!({"algorithm": "factorisation", "params": params, "validation": {"method": "none"}}),
    );
    let Trained { model, report, .. } = Data::new(&pairs).run(&request, None, &context).unwrap();
    let history = context.monitor().history();
    assert!(history.windows(2).all(|pair| pair[1].cost <= pair[0].cost + 1e-5));

    // At a minimum over a user's vector, scaling it gains nothing, so its penalty is Σ c s (p − s).
    // The same holds for the items, which makes the two sides' penalties equal.
    let (mut errors, mut penalty) = (0.0, 0.0);
    let lines: HashSet<&str> = pairs.lines().collect();
    for user in 0..40 {
        for (item, score) in scores(&model, user, 23).into_iter().enumerate() {
            let (weight, target) = if lines.contains(&*format!("{user},{item}")) {
                (1.0 + confidence, 1.0)
            } else {
                (1.0, 0.0)
            };
            errors += weight * (target - score).powi(2);
            penalty += weight * score * (target - score);
        }
    }
    assert_close(report.cost.unwrap(), (errors + 2.0 * penalty) / 240.0, 1e-3);
}

#[test]
fn auto_finds_the_shelves_for_users_baskets_and_newcomers() {
    let file = views(480, 0);
    let trained = Data::new(&file).train(job(json!({})));
    let (model, metrics) = (&trained.model, &trained.report.metrics);
    assert!(
        metrics.validation.as_ref().unwrap().ndcg.unwrap()
            > 3.0 * metrics.baseline.as_ref().unwrap().ndcg.unwrap()
    );
    assert_eq!(findings(&trained), ["sound"]);
    let shelves = |list: &[Recommendation]| {
        Vec::from_iter(list.iter().map(|it| it.item.as_u64().unwrap() / 15))
    };
    assert_eq!(shelves(&list(model, Some("6"), &[], 5)), [2; 5]);
    assert_eq!(shelves(&list(model, None, &["50"], 5)), [3; 5]);
    assert_eq!(shelves(&list(model, Some("nobody"), &["1", "2", "no such"], 5)), [0; 5]);

    // The list skips most items' factors, and must still be the top of all the scores.
    let (all, lines) = (scores(model, 6, 60), HashSet::<&str>::from_iter(file.lines()));
    let mut unseen = Vec::from_iter(
        (0..60).filter(|item| !lines.contains(&*format!("6,{item}"))).map(|item| all[item]),
    );
    unseen.sort_by(|a, b| b.total_cmp(a));
    for count in [1, 7, 100] {
        assert!(
            list(model, Some("6"), &[], count)
                .iter()
                .map(|it| &it.score)
                .eq(unseen.iter().take(count))
        );
    }

    let users_of =
        |item: &Value| (0..60).filter(|user| lines.contains(&*format!("{user},{item}"))).count();
    let popular = list(model, None, &[], 60);
    assert!(popular.iter().map(|it| users_of(&it.item)).rev().is_sorted());
    assert_eq!(list(model, Some("nobody"), &[], 60), popular);
    let reply = predict(model, r#"[{"user": "nobody", "item": 3}, {"user": 6.0, "item": "new"}]"#);
    assert_eq!(reply["predictions"][1], 0.0);
    assert_eq!([0, 1].map(|at| &reply["warnings"][at]["code"]), ["unknown_user", "unknown_item"]);
}

#[test]
fn ids_of_any_spelling_survive() {
    let spellings: [&[&str]; 9] = [
        &["1.10", "1.1", "1.100", "2"],
        &["1e5", "100000", "12E3", "5"],
        &["+4712345678", "+4787654321", "4712345678"],
        &["007", "7", "07", "70"],
        &["9007199254740993", "9007199254740992", "1234567890123456789", "1234567890123456788"],
        &["abc", "ABC", "Abc", "é", "É", "a b", "NA", "=1+1"],
        &["1.10", "1.1", "1e3", "1000", "x"],
        &["1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "guest"],
        &["2024-01-05x", "null", "-", "true"],
    ];
    for spelled in spellings {
        // The user at each place has every item but the one there.
        let pairs = (0..4 * spelled.len().pow(2))
            .map(|at| (at / spelled.len() % spelled.len(), at % spelled.len()));
        let pairs = Vec::from_iter(pairs.filter(|(user, item)| user != item));
        let file = csv("user,item", pairs.len(), |at, _| {
            format!("{},{}", spelled[pairs[at].0], spelled[pairs[at].1])
        });
        let model = Data::new(&file).train(job(json!({"algorithm": "item_similarity"}))).model;
        let model = Model::from_bytes(&model.to_bytes()).unwrap();
        for &id in spelled {
            assert_eq!(ids(&list(&model, Some(id), &[], 5)), [id], "{spelled:?}");
            assert_eq!(
                predict(&model, &format!("user,item\n{id},{id}\n"))["warnings"],
                json!([]),
                "{id}"
            );
        }
    }
    for (rows, expected) in [
        (r#"[{"user": 1, "item": 10}, {"user": 2, "item": 20}]"#, json!(20)),
        (r#"[{"user": "1", "item": "10"}, {"user": "2", "item": "20"}]"#, json!("20")),
    ] {
        let model = Data::new(rows).train(job(json!({}))).model;
        assert_eq!(ids(&list(&model, Some("1"), &[], 5)), [expected]);
    }
}

#[test]
fn ids_under_other_names_are_kept_or_refused_but_never_joined() {
    let log = |name: &str, [one, other]: [&str; 2]| {
        let data = Data::new(&format!("who,{name}\n1e+05,{one}\n2,{other}\n2,{one}\n"));
        (data, json!({"task": "recommend", "user": "who", "item": name}))
    };
    for spellings in [["1.1", "1.10"], ["abc", "ABC"]] {
        let (data, fields) = log("what", spellings);
        let refusal = data.refusal(fields);
        assert!(refusal.detail.contains(r#"columns={"what":{"type":"text"}}"#), "{refusal}");
    }
    for spellings in [["abc", "ABC"], ["100000", "1e5"]] {
        let (data, fields) = log("product", spellings);
        let model = data.train(fields).model;
        for user in ["1e+05", "100000"] {
            assert_eq!(ids(&list(&model, Some(user), &[], 5)), [spellings[1]]);
        }
        assert_eq!(list(&model, Some("0100000"), &[], 5).len(), 2);
    }
}

#[test]
fn repeats_and_weights_count_as_strength() {
    let others = csv("user,item,times", 40, |row, _| {
        format!("u{},{},1", row / 2, ["tea", "cup", "ink", "pen"][row % 4])
    });
    for algorithm in ["factorisation", "item_similarity"] {
        for (often, seldom, expected) in [("tea", "ink", "cup"), ("ink", "tea", "pen")] {
            let repeated =
                format!("{others}me,{seldom},1\n{}", format!("me,{often},1\n").repeat(6));
            let weighted = format!("{others}me,{seldom},1\nme,{often},6\nme,{expected},-1\n");
            let lists =
                [(repeated, Value::Null), (weighted, json!("times"))].map(|(file, weights)| {
                    let model = Data::new(&file)
                        .train(job(json!({"algorithm": algorithm, "weights": weights})))
                        .model;
                    list(&model, Some("me"), &[], 2)
                });
            assert_eq!(lists[0][0].item, expected, "{algorithm}");
            assert_eq!(lists[0], lists[1]);
        }
    }
}

#[test]
fn ratings_follow_tastes_that_biases_cannot() {
    let truth = |user: usize, item: usize| if user % 2 == item % 2 { 4.2 } else { 1.8 };
    let file = csv("user,item,stars", 900, |row, rng| {
        let (user, item) = (row % 50, rng.random_range(0..40));
        format!("{user},{item},{:.2}", truth(user, item) + 0.3 * normal(rng))
    });
    let trained = Data::new(&file).train(job(json!({"target": "stars"})));
    let metrics = &trained.report.metrics;
    assert!(metrics.validation.as_ref().unwrap().rmse.unwrap() < 0.5);
    assert!(metrics.baseline.as_ref().unwrap().rmse.unwrap() > 1.1);
    for (item, rating) in scores(&trained.model, 7, 40).into_iter().enumerate() {
        assert_close(rating, truth(7, item), 0.8);
    }
    for listed in
        [list(&trained.model, Some("7"), &[], 5), list(&trained.model, None, &["1", "3", "5"], 5)]
    {
        assert!(
            listed.iter().all(|it| it.item.as_u64().unwrap() % 2 == 1 && it.rating.unwrap() > 3.0),
            "{listed:?}"
        );
    }
}

#[test]
fn with_a_time_the_latest_are_held_out_and_count_for_most() {
    // Each user walks along a ring of items, and the rows come latest first.
    let file = csv("user,item,day", 800, |row, _| {
        let (user, day) = (row % 80, 9 - row / 80);
        format!("{user},{},{day}", (user + day) % 40)
    });
    let trained = Data::new(&file).train(job(json!({"time": "day"})));
    assert_eq!(trained.report.recommend.unwrap().held_out, Some(Split::Latest));
    assert_eq!(trained.report.metrics.validation.unwrap().rows, 80);
    assert_eq!(ids(&list(&trained.model, Some("5"), &[], 1)), [15]);
}

#[test]
fn evaluating_tells_a_model_that_holds_from_one_whose_users_moved_on() {
    let data = Data::new(&views(480, 0));
    let trained = data.train(job(json!({"algorithm": "item_similarity"})));
    let verdict = |shift| assess(&trained, &Data::new(&views(300, shift)).0).unwrap().verdict.code;
    assert_eq!([0, 1].map(verdict), [VerdictCode::Holds, VerdictCode::Worse]);
    assert_eq!(assess(&trained, &data.0).unwrap_err().code, Code::UnsuitableData);
}

#[test]
fn versions_are_compared_on_what_neither_has_learnt() {
    let (old, context) = (views(300, 0), Context::new(0));
    let (earlier, later) =
        (Data::new(&old), Data::new(&(old.clone() + &views(420, 0)["user,item\n".len()..])));
    let compare = |data: &Data, [new, current]: [&str; 2]| {
        let (fields, current) =
            (job(json!({"algorithm": new})), earlier.train(job(json!({"algorithm": current}))));
        let inputs = Inputs {
            request: &request(&fields).unwrap(),
            dataset: data.dataset(),
            validation: None,
        };
        train::compare(inputs, &data.train(fields), &current.model, None, &context)
            .map(|it| it.new < it.current)
    };
    assert_eq!(compare(&later, ["item_similarity", "popular"]), Ok(true));
    assert_eq!(compare(&later, ["popular", "item_similarity"]), Ok(false));
    assert_eq!(
        compare(&earlier, ["item_similarity", "popular"]).unwrap_err().code,
        Code::UnsuitableData
    );
}

#[test]
fn chance_is_not_called_a_pattern() {
    let file =
        csv("user,item", 500, |row, rng| format!("{},{}", row % 60, rng.random_range(0..50)));
    assert_eq!(findings(&Data::new(&file).train(job(json!({})))), ["no_better_than_baseline"]);
}

#[test]
fn refusals_name_the_field() {
    let data = Data::new(&csv("user,item,note,stars", 20, |row, _| {
        format!("{},{},n{},{}", row % 4, row % 7, row % 2, row % 5)
    }));
    for (fields, field) in [
        (json!({"item": null}), "item"),
        (json!({"item": "user"}), "item"),
        (json!({"user": "usr"}), "user"),
        (json!({"target": "note"}), "target"),
        (json!({"time": "note"}), "time"),
        (json!({"target": "stars", "weights": "stars"}), "weights"),
        (json!({"features": ["note"]}), "features"),
        (json!({"algorithm": "boosting"}), "algorithm"),
        (json!({"algorithm": "factorisation", "params": {"factors": 0}}), "params.factors"),
        (json!({"algorithm": "factorisation", "params": {"half_life": 5}}), "params.half_life"),
        (json!({"validation": {"method": "kfold"}}), "validation"),
        (json!({"task": null, "target": "stars"}), "user"),
    ] {
        assert_eq!(data.refusal(job(fields.clone())).field.as_deref(), Some(field), "{fields}");
    }
}
