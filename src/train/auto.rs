//! What `auto` tries. The list depends only on the table's description, so it is repeatable. The
//! simplest come first: they win ties, and they are the ones that a time limit leaves.

use serde_json::{Value, json};

use super::{Method, candidate::Candidate, plan::Plan};
use crate::{
    features::Encoding,
    model::{AlgorithmName, Task},
    problem::Result,
    table::ColumnType,
};

/// On fewer rows, only linear models can be told apart from luck.
const LEAST_ROWS_FOR_TREES: usize = 30;
const LEAST_ROWS_FOR_NETWORK: usize = 100;
/// Products are tried while they add at most this many terms, with this many rows for each.
const MOST_PRODUCTS: f64 = 120.0;
const ROWS_PER_PRODUCT: f64 = 5.0;
/// Forests on more rows are too large to store and too slow to explain.
const MOST_ROWS_FOR_FOREST: usize = 200_000;
/// A target is skewed when it reaches this many times further above its mean than below.
const SKEW: f64 = 1.5;

pub(super) fn candidates(plan: &Plan<'_>) -> Result<Vec<Candidate>> {
    use AlgorithmName::{Boosting, Forest, Linear, Logistic, NeuralNetwork, Svm};
    let rows = plan.rows();
    let linear = if plan.task == Task::Regression { Linear } else { Logistic };
    let mut tries = vec![(linear, json!({}))];
    if plan.scheme.method != Method::None {
        if plan.shape(Encoding::Linear, 1).sparse == 0 {
            tries.push((linear, json!({"lambda": "auto"})));
        }
        let products = plan.columns.products(2);
        let has_text = plan.columns.of_type(ColumnType::Text).next().is_some();
        if plan.request.degree.is_none()
            && products > 0.0
            && products <= MOST_PRODUCTS.min(rows as f64 / ROWS_PER_PRODUCT)
        {
            tries.push((linear, json!({"lambda": "auto", "degree": 2})));
        }
        if has_text && plan.task == Task::Classification {
            tries.push((Svm, json!({"kernel": "linear"})));
        }
        if rows >= LEAST_ROWS_FOR_TREES {
            tries.extend([
                (Boosting, json!({"max_leaves": 6, "learning_rate": 0.05, "feature_fraction": 0.5, "row_fraction": 0.8, "min_rows_per_leaf": 10, "trees": 3000, "early_stopping": true})),
                (Boosting, json!({"max_leaves": 48, "learning_rate": 0.04, "feature_fraction": 0.6, "row_fraction": 0.8, "min_rows_per_leaf": 10, "trees": 2000, "early_stopping": true})),
            ]);
        }
        if (LEAST_ROWS_FOR_TREES..=MOST_ROWS_FOR_FOREST).contains(&rows) {
            tries.push((Forest, json!({"random_splits": true})));
        }
        if rows >= LEAST_ROWS_FOR_NETWORK {
            tries.push((NeuralNetwork, json!({})));
        }
    }
    let tries_log = plan.task == Task::Regression
        && plan.request.target_transform.is_none()
        && tries.len() > 1
        && is_skewed(plan);
    let mut candidates = Vec::new();
    for (algorithm, label) in tries {
        let Value::Object(mut label) = label else { continue };
        candidates.push(Candidate::new(plan.request, algorithm, label.clone())?);
        if tries_log && algorithm != Forest {
            label.insert("target_transform".to_owned(), json!("log"));
            candidates.push(Candidate::new(plan.request, algorithm, label)?);
        }
    }
    Ok(candidates)
}

fn is_skewed(plan: &Plan<'_>) -> bool {
    let range = plan.target.and_then(|target| Some((target.min?, target.mean?, target.max?)));
    range.is_some_and(|(min, mean, max)| min >= 0.0 && max - mean > SKEW * (mean - min))
}
