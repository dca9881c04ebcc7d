//! Importance, and contributions that add up.

use fitd::model::PredictOptions;
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, normal, try_predict};

const EXPLAIN: PredictOptions = PredictOptions {
    explain: Some(true),
    intervals: None,
    keep_columns: None,
    monitor: None,
    threshold: None,
    top: None,
    shows_ranges: false,
};

fn file(rows: usize) -> String {
    csv("strong,noise,kind,amount,flag,grade", rows, |row, rng| {
        let strong = normal(rng);
        let score = strong + 0.4 * (row % 2) as f64 + 0.4 * normal(rng);
        let grade = ["low", "mid", "top"][(score + 1.5).clamp(0.0, 2.0) as usize];
        format!(
            "{strong},{},{},{},{},{grade}",
            normal(rng),
            ["p", "q"][row % 2],
            score.exp(),
            ["rare", "usual"][usize::from(score < 0.8)]
        )
    })
}

#[test]
fn contributions_add_up_and_the_strong_column_leads_for_every_algorithm() {
    let (data, rows) = (Data::new(&file(300)), file(12));
    for mut fields in [
        json!({"algorithm": "linear", "target": "amount", "degree": 2}),
        json!({"algorithm": "linear", "target": "amount", "target_transform": "log"}),
        json!({"algorithm": "logistic", "target": "flag"}),
        json!({"algorithm": "logistic", "target": "grade"}),
        json!({"algorithm": "logistic", "target": "grade", "params": {"multiclass": "one_vs_all"}}),
        json!({"algorithm": "boosting", "target": "amount"}),
        json!({"algorithm": "boosting", "target": "grade"}),
        json!({"algorithm": "forest", "target": "flag"}),
        json!({"algorithm": "forest", "target": "grade"}),
        json!({"algorithm": "neural_network", "target": "amount"}),
        json!({"algorithm": "neural_network", "target": "grade"}),
        json!({"algorithm": "svm", "target": "grade"}),
        json!({"algorithm": "svm", "target": "flag", "params": {"kernel": "gaussian"}}),
        json!({"target": "amount"}),
        json!({"target": "flag"}),
    ] {
        fields["features"] = json!(["noise", "strong", "kind"]);
        fields["validation"] = json!({"method": "none"});
        let trained = data.train(fields.clone());
        let importance = &trained.report.importance;
        assert!(importance[0].column == "strong" && importance[0].importance > 0.6, "{fields}");
        assert_close(importance.iter().map(|column| column.importance).sum(), 1.0, 1e-9);
        let reply = try_predict(&trained.model, &rows, EXPLAIN).unwrap();
        for (row, explanation) in reply["explanations"].as_array().unwrap().iter().enumerate() {
            let parts = explanation["contributions"]
                .as_object()
                .unwrap()
                .values()
                .chain([&explanation["base"]]);
            let total: f64 = parts.filter_map(Value::as_f64).sum();
            let (total, expected) = match explanation["class"].as_str() {
                Some(class) => (1.0 / (1.0 + (-total).exp()), &reply["probabilities"][row][class]),
                None => (total, &reply["predictions"][row]),
            };
            assert!(
                (total - expected.as_f64().unwrap()).abs() < 1e-6,
                "{fields}: {total} {expected}"
            );
        }
    }
}

#[test]
fn a_linear_contribution_is_the_slope_times_the_distance_from_the_mean() {
    let data = Data::new("a,b,y\n1,10,13.5\n2,30,36.5\n3,20,29.5\n6,20,38.5\n");
    let model = data.train(json!({"algorithm": "linear", "target": "y"})).model;
    // y = 0.5 + 3a + b, and the means are 3 and 20. In the second row the two cancel.
    let reply = try_predict(&model, r#"[{"a": 5, "b": 25}, {"a": 4, "b": 17}]"#, EXPLAIN).unwrap();
    for (row, [a, b]) in [[6.0, 5.0], [3.0, -3.0]].into_iter().enumerate() {
        let explanation = &reply["explanations"][row];
        assert_close(explanation["base"].as_f64().unwrap(), 29.5, 1e-9);
        assert_close(explanation["contributions"]["a"].as_f64().unwrap(), a, 1e-6);
        assert_close(explanation["contributions"]["b"].as_f64().unwrap(), b, 1e-6);
    }
}
