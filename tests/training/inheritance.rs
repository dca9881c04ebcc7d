//! What a request takes from the report of its name's default version.

use fitd::{
    problem::{Code, Problem, Result},
    train::{KeptSettings, Request, Submission},
};
use serde_json::{Value, json};

use crate::rig::merged;

fn resolve(
    report: &Value,
    fields: &Value,
    check: impl Fn(&Request) -> Result<()>,
) -> Result<Value> {
    let kept: KeptSettings =
        serde_json::from_value(merged(&json!({"target": "y"}), report)).unwrap();
    let submission = Submission::parse(merged(&json!({"dataset": "d", "target": "y"}), fields))?;
    Ok(json!(submission.resolve(Some(&kept), check)?.0))
}

#[track_caller]
fn assert_takes(report: &Value, fields: Value, expected: &str) {
    let request = resolve(report, &fields, |_| Ok(())).unwrap();
    let taken: Vec<&str> = expected.split_whitespace().collect();
    assert_eq!(request.get("inherited").unwrap_or(&json!([])), &json!(taken), "{fields}");
    taken.into_iter().for_each(|field| assert_eq!(request[field], report[field]));
}

fn claims() -> Value {
    json!({"task": "regression", "loss": "tweedie", "power": 1.3, "exposure": "years",
           "monotone": {"age": "down"}})
}

#[test]
fn a_loss_comes_with_its_parts() {
    for (fields, taken) in [
        (json!({}), "task loss power exposure monotone"),
        (json!({"algorithm": "linear", "power": 1.7}), "loss exposure monotone"),
        (json!({"loss": "tweedie", "monotone": null}), "task power exposure"),
        (json!({"exposure": null, "monotone": {}}), "task loss power"),
        (json!({"loss": "gamma"}), "task monotone"),
        (json!({"loss": null, "task": null}), "monotone"),
        (json!({"target": "other"}), ""),
        (json!({"algorithm": "logistic"}), ""),
    ] {
        assert_takes(&claims(), fields, taken);
    }
    // A default is no setting, so a new `exposure` still implies `poisson`.
    let plain = json!({"task": "regression", "loss": "squared"});
    assert_takes(&plain, json!({"exposure": "years"}), "task");
    assert_takes(&merged(&plain, &json!({"exposure": "years"})), json!({}), "task loss exposure");
}

#[test]
fn a_threshold_stays_with_its_class() {
    let per_class = json!([{"class": "no", "rows": 9}, {"class": "yes", "rows": 1}]);
    let churn = json!({"task": "classification", "positive": "yes", "threshold": 0.17,
                       "metrics": {"train": {"rows": 10, "per_class": per_class}}});
    let costs = json!({"costs": {"false_positive": 50.0, "false_negative": 250.0}});
    for (fields, taken) in [
        (json!({}), "task positive threshold"),
        (json!({"positive": "Yes"}), "task threshold"),
        (json!({"positive": null}), "task threshold"),
        (json!({"positive": "no"}), "task"),
        (json!({"threshold": null}), "task positive"),
        (costs.clone(), "task positive"),
    ] {
        assert_takes(&churn, fields, taken);
    }
    assert_takes(&merged(&churn, &costs), json!({}), "task positive costs");
    assert_takes(&merged(&churn, &costs), json!({"costs": null}), "task positive");
    assert_takes(&merged(&churn, &json!({"threshold": 0.5})), json!({}), "task positive");
    assert_takes(&merged(&churn, &json!({"positive": "no"})), json!({"positive": null}), "task");
}

#[test]
fn a_refusal_names_the_inherited_setting_that_caused_it() {
    let refusal = |is_refused: fn(&Request) -> bool| {
        let check = |request: &Request| match is_refused(request) {
            true => Err(Problem::new(Code::InvalidField, "No.")),
            false => Ok(()),
        };
        resolve(&claims(), &json!({}), check).unwrap_err().detail
    };
    assert!(refusal(|request| request.loss.is_some()).contains("`\"loss\": null`"));
    assert!(refusal(|request| request.exposure.is_some()).contains("`\"exposure\": null`"));
    assert!(refusal(|request| request.monotone.is_some()).contains("`\"monotone\": null`"));
    assert!(refusal(|request| request.task.is_some()).contains("another `model` name"));
    assert_eq!(refusal(|_| true), "No.");
}
