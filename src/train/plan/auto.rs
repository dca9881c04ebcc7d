//! What `auto` tries. The list depends only on the table's description, so it is repeatable. The
//! simplest come first: they win ties, and they are the ones that a time limit leaves.

use serde_json::{Value, json};

use super::{Candidate, Plan};
use crate::{
    features::Encoding,
    learn::Loss,
    model::{AlgorithmName, Task},
    problem::Result,
    table::ColumnType,
    train::request::Method,
};

/// On fewer rows, only linear models can be told apart from luck.
const LEAST_ROWS_FOR_TREES: usize = 30;
const LEAST_ROWS_FOR_NETWORK: usize = 100;
/// Products are tried while they add at most this many terms, with this many rows for each.
const MOST_PRODUCTS: f64 = 120.0;
const ROWS_PER_PRODUCT: f64 = 5.0;
/// With fewer rows for each term, it is worth trying to do without most terms.
const FEW_ROWS_PER_TERM: usize = 3;
const MOST_TERMS_TO_SELECT: usize = 2000;
/// Forests on more rows are too large to store and too slow to explain.
const MOST_ROWS_FOR_FOREST: usize = 200_000;
/// A target is skewed when it reaches this many times further above its mean than below.
const SKEW: f64 = 1.5;
/// Up to this many rows, a weak text does a flexible model more harm than good.
const MOST_ROWS_TO_DROP_TEXT: usize = 5000;
/// On more rows, the network is tried on a skewed target's logarithm only.
const MOST_ROWS_FOR_TWO_NETWORKS: usize = 5000;
/// Shallow and deep: the leaves, the share of features, the learning rate in hundredths, and the
/// most trees.
const BOOSTING: [(u32, f64, u32, u32); 2] = [(6, 0.5, 5, 3000), (48, 0.6, 4, 2000)];
/// Boosting takes longer steps, and fewer, once one round of all its fits reads this many cells.
const CELLS_AT_FULL_CARE: f64 = 1e6;
const MOST_SPEED_UP: f64 = 4.0;

pub fn candidates(plan: &Plan<'_>) -> Result<Vec<Candidate>> {
    use AlgorithmName::{Boosting, Forest, Linear, Logistic, NeuralNetwork, Svm};
    let rows = plan.rows();
    let linear = match plan.rules.task() {
        Task::Regression => Linear,
        Task::Classification => Logistic,
        _ => unreachable!("`auto` needs a target"),
    };
    let mut tries = vec![(linear, json!({}))];
    if plan.scheme.method != Method::None {
        let shape = plan.shape(Encoding::Linear, 1);
        if shape.sparse == 0 {
            tries.push((linear, json!({"lambda": "auto"})));
            if (rows / FEW_ROWS_PER_TERM..=MOST_TERMS_TO_SELECT).contains(&shape.dense) {
                tries.push((linear, json!({"lambda": "auto", "l1_ratio": 0.9})));
            }
        }
        let products = plan.columns.products(2);
        let has_text = plan.columns.of_type(ColumnType::Text).next().is_some();
        if plan.request.degree.is_none()
            && !plan.is_monotone()
            && products > 0.0
            && products <= MOST_PRODUCTS.min(rows as f64 / ROWS_PER_PRODUCT)
        {
            tries.push((linear, json!({"lambda": "auto", "degree": 2})));
        }
        if has_text && plan.rules.task() == Task::Classification {
            tries.push((Svm, json!({"kernel": "linear"})));
        }
        let weak = weak_texts(plan);
        let without_texts = |mut label: Value| {
            if !weak.is_empty() {
                label["exclude"] = json!(weak);
            }
            label
        };
        if rows >= LEAST_ROWS_FOR_TREES {
            let speed_up = speed_up(plan);
            let [shallow, deep] = BOOSTING.map(|(leaves, features, rate, trees)| {
                json!({
                    "max_leaves": leaves,
                    "learning_rate": f64::from(rate * speed_up) / 100.0,
                    "feature_fraction": features,
                    "row_fraction": 0.8,
                    "min_rows_per_leaf": 10,
                    "trees": trees / speed_up,
                    "early_stopping": true,
                })
            });
            tries.extend([(Boosting, shallow), (Boosting, without_texts(deep))]);
        }
        if (LEAST_ROWS_FOR_TREES..=MOST_ROWS_FOR_FOREST).contains(&rows) {
            tries.push((Forest, without_texts(json!({"random_splits": true}))));
        }
        if rows >= LEAST_ROWS_FOR_NETWORK {
            tries.push((NeuralNetwork, without_texts(json!({}))));
        }
    }
    let loss = plan.rules.loss();
    let needs_any_loss = plan.rules.task() == Task::Regression && loss != Some(Loss::Squared);
    tries.retain(|(algorithm, _)| {
        algorithm.about().is_some_and(|about| {
            (about.fits_any_loss || !needs_any_loss)
                && (about.can_be_monotone || !plan.is_monotone())
        })
    });
    let tries_log = loss == Some(Loss::Squared)
        && plan.request.exposure.is_none()
        && plan.request.target_transform.is_none()
        && tries.len() > 1
        && is_skewed(plan);
    let mut candidates = Vec::new();
    for (algorithm, label) in tries {
        let Value::Object(mut label) = label else { continue };
        let is_log_only =
            tries_log && algorithm == NeuralNetwork && rows > MOST_ROWS_FOR_TWO_NETWORKS;
        if !is_log_only {
            candidates.push(Candidate::new(plan.request, algorithm, label.clone())?);
        }
        if tries_log && algorithm != Forest {
            label.insert("target_transform".to_owned(), json!("log"));
            candidates.push(Candidate::new(plan.request, algorithm, label)?);
        }
    }
    Ok(candidates)
}

/// The texts that the flexible models do without: those of a small table that has other columns.
fn weak_texts<'p>(plan: &'p Plan<'_>) -> Vec<&'p str> {
    let columns = &plan.columns;
    let texts: Vec<&str> =
        columns.of_type(ColumnType::Text).map(|input| &*columns.inputs[input].name).collect();
    let are_weak = plan.rows() <= MOST_ROWS_TO_DROP_TEXT && texts.len() < columns.used.len();
    if are_weak { texts } else { Vec::new() }
}

/// How many times longer boosting's steps are.
fn speed_up(plan: &Plan<'_>) -> u32 {
    let scores = plan.rules.loss().map_or(1, Loss::scores);
    let fits = 1 + plan.scheme.fits();
    let cells = plan.rows() as f64 * (plan.shape(Encoding::Tree, 1).dense * scores * fits) as f64;
    (cells / CELLS_AT_FULL_CARE).sqrt().round().clamp(1.0, MOST_SPEED_UP) as u32
}

fn is_skewed(plan: &Plan<'_>) -> bool {
    let range =
        plan.rules.target().and_then(|target| Some((target.min?, target.mean?, target.max?)));
    range.is_some_and(|(min, mean, max)| min >= 0.0 && max - mean > SKEW * (mean - min))
}
