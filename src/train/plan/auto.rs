//! What `auto` tries: a plain linear model, and then the portfolio of the job's `effort`.
//!
//! `checks/yardstick/portfolio.py` chose the portfolios. The list depends only on the request and the
//! table's description, so it is repeatable. Earlier candidates win ties, and they are the ones that
//! a time limit or the bound on work leaves.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Candidate, Plan, work};
use crate::{
    learn::Loss,
    model::{AlgorithmName, Task},
    problem::Result,
    table::ColumnType,
    train::request::{Effort, Method},
};

/// On fewer rows, only linear models can be told apart from luck.
const LEAST_ROWS_FOR_TREES: usize = 30;
const LEAST_ROWS_FOR_NETWORK: usize = 100;
/// Products are tried while they add at most this many terms, with this many rows for each.
const MOST_PRODUCTS: f64 = 120.0;
const ROWS_PER_PRODUCT: f64 = 5.0;
/// A forest's trees have about this many leaves at most, so that the model stays small.
const MOST_FOREST_LEAVES: usize = 2000;
/// With more classes, an exact logistic fit takes hundreds of passes, and its last digits gain nothing.
const MANY_CLASSES: usize = 10;
/// A target is skewed when it reaches this many times further above its mean than below.
const SKEW: f64 = 1.5;
/// Up to this many rows, a weak text does a flexible model more harm than good.
const MOST_ROWS_TO_DROP_TEXT: usize = 5000;

#[derive(Deserialize)]
struct Portfolios {
    quick: Vec<Entry>,
    normal: Vec<Entry>,
    best: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    /// `linear` stands for `logistic` too.
    algorithm: AlgorithmName,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

fn portfolio(effort: Effort) -> Vec<Entry> {
    let Portfolios { quick, normal, best } =
        serde_json::from_str(include_str!("portfolios.json")).expect("the portfolios are valid");
    match effort {
        Effort::Quick => quick,
        Effort::Normal => normal,
        Effort::Best => best,
    }
}

pub fn candidates(plan: &Plan<'_>) -> Result<Vec<Candidate>> {
    let entry = |algorithm, settings: Value| Entry {
        algorithm,
        settings: settings.as_object().cloned().unwrap_or_default(),
    };
    let mut entries = vec![entry(AlgorithmName::Linear, json!({}))];
    if plan.scheme.method != Method::None {
        entries.push(entry(AlgorithmName::Linear, json!({"target_transform": "log"})));
        if plan.columns.of_type(ColumnType::Text).next().is_some() {
            entries.push(entry(AlgorithmName::Svm, json!({"kernel": "linear", "generate": true})));
        }
        entries.extend(portfolio(plan.effort()));
    }
    let mut candidates: Vec<Candidate> = Vec::new();
    for Entry { algorithm, settings } in entries.into_iter().filter_map(|it| adapt(plan, it)) {
        let is_same =
            |other: &Candidate| other.params.name() == algorithm && other.label == settings;
        if !candidates.iter().any(is_same) {
            candidates.push(Candidate::new(plan.request, algorithm, settings)?);
        }
    }
    work::fit_in_budget(plan, candidates)
}

/// The entry as this job can use it, if it can.
fn adapt(plan: &Plan<'_>, Entry { mut algorithm, mut settings }: Entry) -> Option<Entry> {
    let (request, rows, task, loss) =
        (plan.request, plan.rows(), plan.rules.task(), plan.rules.loss());
    let is_linear =
        algorithm == AlgorithmName::Linear || settings.get("kernel") == Some(&json!("linear"));
    if algorithm == AlgorithmName::Linear && task == Task::Classification {
        algorithm = AlgorithmName::Logistic;
    }
    let products = plan.columns.products(2);
    let may_log = loss == Some(Loss::Squared) && request.exposure.is_none() && is_skewed(plan);
    // What the request states holds for every candidate.
    let may_choose = [
        ("target_transform", request.target_transform.is_none() && may_log),
        ("knots", request.knots.is_none() && !plan.is_monotone()),
        ("generate", request.generate.is_none() && !plan.is_monotone()),
        ("symmetric", !plan.is_monotone()),
        (
            "degree",
            request.degree.is_none()
                && !plan.is_monotone()
                && (1.0..=MOST_PRODUCTS.min(rows as f64 / ROWS_PER_PRODUCT)).contains(&products),
        ),
    ];
    settings.retain(|name, _| may_choose.iter().all(|(own, may)| own != name || *may));
    // Sparse features are given a chosen penalty in any case.
    let has_text = plan.columns.of_type(ColumnType::Text).next().is_some();
    if has_text && is_linear && settings.contains_key("lambda") && !settings.contains_key("knots") {
        return None;
    }
    let scores = loss.map_or(1, Loss::scores);
    if algorithm == AlgorithmName::Logistic && scores > MANY_CLASSES && !has_text {
        settings.entry("lambda").or_insert(json!(0.2));
        settings.insert("tolerance".to_owned(), json!(1e-4));
    }
    if let Some(leaves) = settings.get_mut("max_leaves") {
        *leaves = json!(leaves.as_u64()?.min(work::most_leaves(scores)));
    }
    if algorithm == AlgorithmName::Forest {
        settings.insert("min_rows_per_leaf".to_owned(), json!(rows.div_ceil(MOST_FOREST_LEAVES)));
    }
    let weak = weak_texts(plan);
    if !is_linear && !weak.is_empty() && !settings.contains_key("symmetric") {
        settings.insert("exclude".to_owned(), json!(weak));
    }
    let least_rows = match algorithm {
        _ if is_linear => 0,
        AlgorithmName::NeuralNetwork => LEAST_ROWS_FOR_NETWORK,
        _ => LEAST_ROWS_FOR_TREES,
    };
    let about = algorithm.about()?;
    let suits = rows >= least_rows
        && about.tasks.contains(&task)
        && (about.fits_any_loss || task != Task::Regression || loss == Some(Loss::Squared))
        && (about.can_be_monotone || !plan.is_monotone());
    suits.then_some(Entry { algorithm, settings })
}

/// The texts that most flexible models do without: those of a small table that has other columns.
fn weak_texts<'p>(plan: &'p Plan<'_>) -> Vec<&'p str> {
    let columns = &plan.columns;
    let texts: Vec<&str> =
        columns.of_type(ColumnType::Text).map(|input| &*columns.inputs[input].name).collect();
    let are_weak = plan.rows() <= MOST_ROWS_TO_DROP_TEXT && texts.len() < columns.used.len();
    if are_weak { texts } else { Vec::new() }
}

fn is_skewed(plan: &Plan<'_>) -> bool {
    let range =
        plan.rules.target().and_then(|target| Some((target.min?, target.mean?, target.max?)));
    range.is_some_and(|(min, mean, max)| min >= 0.0 && max - mean > SKEW * (mean - min))
}
