//! Estimates of a candidate's work, and the bound that `effort` puts on their sum.
//!
//! Work is in about nanoseconds of one core. It is counted and never timed, so a job gives the same
//! model on any machine. The bound grows with the table's cells, but not with its classes.

use serde_json::json;

use super::{Candidate, Plan};
use crate::{
    compute::Point,
    learn::{
        Loss, Shape,
        linear::{Lambda, Linear},
        svm::Kernel,
        trees::Boosting,
    },
    model::Params,
    problem::Result,
    table::ColumnType,
    train::request::Effort,
};

/// Boosting goes on until its steps add up to this at most. With fewer rounds than add up to the
/// second number, it takes longer steps, up to the third.
const LONGEST_WAY: f64 = 100.0;
const SHORTEST_WAY: f64 = 20.0;
const LONGEST_STEP: f64 = 0.3;
const LEAST_ROUNDS: f64 = 300.0;
/// The most leaves that one boosted model has, so that it stays small and quick to ask.
const MOST_LEAVES: f64 = 200_000.0;
/// A final fit is twice or three times as long if the validation cost fell by these shares over the
/// second half of a fit that ran to its end.
const STILL_FALLING: [f64; 2] = [0.03, 0.1];
/// What a text counts for among a row's cells, and the features that it gives without n-grams.
const CELLS_PER_TEXT: f64 = 40.0;

/// One fit's work is `fixed + per_step × steps`, where a step is a round, a tree or an epoch.
struct FitWork {
    fixed: f64,
    per_step: f64,
    /// The fewest steps that are worth taking, and the most that are of use.
    steps: [f64; 2],
}

impl FitWork {
    fn fixed(fixed: f64) -> Self {
        Self { fixed, per_step: 0.0, steps: [0.0; 2] }
    }

    fn at(&self, steps: f64) -> f64 {
        self.fixed + self.per_step * steps
    }
}

fn budget(plan: &Plan<'_>) -> f64 {
    let (seconds, per_cell) = match plan.effort() {
        Effort::Quick => (1.5, 500.0),
        Effort::Normal => (20.0, 3000.0),
        Effort::Best => (120.0, 20_000.0),
    };
    let width = plan.columns.used.len() as f64 + CELLS_PER_TEXT * texts(plan);
    1e9 * seconds + per_cell * plan.rows() as f64 * width
}

fn texts(plan: &Plan<'_>) -> f64 {
    plan.columns.of_type(ColumnType::Text).count() as f64
}

/// Keeps those candidates, in order, whose shortest fits are within the budget, or else the cheapest.
/// They share what is left in proportion to what they could use.
pub fn fit_in_budget(plan: &Plan<'_>, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
    let priced = candidates.into_iter().map(|own| (of_one_fit(plan, &own), fits(plan, &own), own));
    let mut priced: Vec<_> = priced.collect();
    let least = |(work, fits, _): &(FitWork, f64, Candidate)| fits * work.at(work.steps[0]);
    let mut left = budget(plan).max(priced.iter().map(least).fold(f64::INFINITY, f64::min));
    // Further linear models are there because they are cheap, and give way where they are not.
    let (small_part, mut is_first) = (left / 25.0, true);
    priced.retain(|own| {
        let is_further =
            !is_first && matches!(own.2.params, Params::Linear(_) | Params::Logistic(_));
        let is_affordable = least(own) <= if is_further { left.min(small_part) } else { left };
        is_first &= !is_affordable;
        left -= if is_affordable { least(own) } else { 0.0 };
        is_affordable
    });
    let further = |work: &FitWork| work.steps[1] - work.steps[0];
    let wanted: f64 =
        priced.iter().map(|(work, fits, _)| fits * work.per_step * further(work)).sum();
    let share = if wanted > left { left / wanted } else { 1.0 };
    let shorten = |(work, _, candidate): (FitWork, f64, Candidate)| {
        let (steps, mut label) = ((work.steps[0] + share * further(&work)).ceil(), candidate.label);
        let length = match &candidate.params {
            Params::Boosting(params) => {
                let rate = (SHORTEST_WAY / steps * 100.0).round() / 100.0;
                let rate = rate.min(LONGEST_STEP).max(params.learning_rate());
                json!({"learning_rate": rate, "trees": steps as u64, "early_stopping": true})
            }
            Params::NeuralNetwork(_) => json!({"epochs": steps as u64, "early_stopping": true}),
            Params::Forest(_) => json!({"trees": steps as u64}),
            _ => json!({}),
        };
        label.extend(length.as_object().cloned().unwrap_or_default());
        Candidate::new(plan.request, candidate.params.name(), label)
    };
    priced.into_iter().map(shorten).collect()
}

/// The most leaves for a tree, where each round has one for each of so many `scores`.
pub fn most_leaves(scores: usize) -> u64 {
    ((MOST_LEAVES / LEAST_ROUNDS) as u64 / scores as u64).max(4)
}

fn most_rounds(plan: &Plan<'_>, params: &Boosting) -> f64 {
    let leaves = params.max_leaves.unwrap_or(31) * plan.rules.loss().map_or(1, Loss::scores);
    (LONGEST_WAY / params.learning_rate()).min(MOST_LEAVES / leaves as f64).max(LEAST_ROUNDS)
}

/// Longer settings for the final fit, if the bound stopped the folds' fits while they still gained.
/// `used` are a fold's parameters, and `history` is a fold's too.
pub fn lengthened(
    plan: &Plan<'_>,
    candidate: &Candidate,
    used: &Params,
    history: &[Point],
) -> Option<Params> {
    let (name, most) = match &candidate.params {
        _ if !plan.is_auto() || plan.effort() == Effort::Quick => return None,
        Params::Boosting(params) => ("trees", most_rounds(plan, params)),
        _ => ("epochs", f64::INFINITY),
    };
    let mut params = used.to_map();
    let (length, limit) = (params.get(name)?.as_f64()?, candidate.label.get(name)?.as_f64()?);
    let gain =
        history.get(history.len() / 2)?.validation_cost? / history.last()?.validation_cost? - 1.0;
    let times = 1 + STILL_FALLING.iter().filter(|&&least| gain > least).count();
    params.insert(name.to_owned(), json!((times as f64 * length).min(most.max(length)) as u64));
    Params::parse(used.name(), params.into()).ok().filter(|_| times > 1 && length >= 0.85 * limit)
}

/// About the work of one fit that stops halfway, by which progress is shared out.
pub fn expected(plan: &Plan<'_>, candidate: &Candidate) -> f64 {
    let work = of_one_fit(plan, candidate);
    let stated = ["trees", "epochs"].iter().find_map(|name| candidate.label.get(*name)?.as_f64());
    work.at(stated.unwrap_or(work.steps[1]).min(3.0 * work.steps[0]))
}

/// How many fits on all rows the folds and the final fit come to.
fn fits(plan: &Plan<'_>, candidate: &Candidate) -> f64 {
    let is_refitted = candidate.params.stops_early() && plan.refits_in_folds();
    1.0 + plan.scheme.fits() as f64 * if is_refitted { 1.5 } else { 0.8 }
}

fn of_one_fit(plan: &Plan<'_>, candidate: &Candidate) -> FitWork {
    let Shape { rows, dense, sparse } = plan.shape_of(candidate);
    let loss = plan.rules.loss().unwrap_or(Loss::Squared);
    let (rows, dense, scores) = (rows as f64, dense as f64, loss.scores() as f64);
    let per_text = CELLS_PER_TEXT * if candidate.generates { 4.0 } else { 1.0 };
    let entries = if sparse > 0 { 1.0 + per_text * texts(plan) } else { 0.0 };
    let linear = |params: &Linear| {
        // A penalty is chosen along a path of fits, on as many inner folds as hold 1,500 rows.
        let has_a_path = params.lambda == Some(Lambda::Auto) || sparse > 0;
        let path =
            if has_a_path { 4.0 * scores.sqrt() * (7500.0 / rows).ceil().min(5.0) } else { 0.0 };
        match loss == Loss::Squared && sparse == 0 {
            true => dense * (rows + path * dense) * (1.0 + 0.05 * dense),
            false => {
                (1.0 + path)
                    * scores
                    * (rows * (60.0 + 4.0 * dense + 40.0 * entries) + 100.0 * sparse as f64)
            }
        }
    };
    let mut work = match &candidate.params {
        Params::Linear(params) => FitWork::fixed(linear(params)),
        Params::Logistic(params) => FitWork::fixed(linear(&params.0)),
        Params::Svm(params) if params.kernel() == Kernel::Gaussian => {
            FitWork::fixed(rows * rows * (0.1 * dense + 10.0 * scores))
        }
        Params::Svm(_) => FitWork::fixed(rows * scores * (100.0 + 8.0 * (dense + entries))),
        Params::Boosting(params) => {
            let leaves = params.max_leaves.unwrap_or(31) as f64;
            let per_tree = rows * (6.0 + 0.2 * (dense + 6.0) * leaves.log2())
                + leaves.min(rows / 10.0) * (500.0 + 150.0 * dense);
            let most = most_rounds(plan, params).round();
            let least =
                if plan.effort() == Effort::Quick { LEAST_ROUNDS / 5.0 } else { LEAST_ROUNDS };
            FitWork { fixed: 0.0, per_step: scores * per_tree, steps: [most.min(least), most] }
        }
        Params::Forest(params) => {
            let tried = if loss.classes().is_some() { dense.sqrt() } else { dense };
            let per_step = rows * rows.log2() * (8.0 + 0.5 * tried + 0.5 * scores);
            let most = params.trees() as f64;
            FitWork { fixed: 0.0, per_step, steps: [most.min(30.0), most] }
        }
        Params::NeuralNetwork(params) => {
            let sizes = [&[dense as usize][..], &params.hidden(), &[loss.outputs()]].concat();
            let weights =
                sizes.windows(2).map(|pair| (pair[0] * pair[1].max(16)) as f64).sum::<f64>();
            let batches = (rows / params.batch_size(rows as usize) as f64).ceil();
            let per_step = rows * (200.0 + 0.04 * weights) + 0.6 * weights * batches;
            let epochs = |steps: f64, least: f64| (steps / batches).clamp(least, 1000.0).round();
            FitWork {
                fixed: 0.0,
                per_step,
                steps: [
                    epochs(if plan.effort() == Effort::Quick { 1000.0 } else { 2000.0 }, 4.0),
                    epochs(24_000.0, 40.0),
                ],
            }
        }
        _ => FitWork::fixed(0.0),
    };
    // Every fit makes its features first, which for a text may take a decomposition.
    let projected = if sparse == 0 { texts(plan) } else { 0.0 };
    work.fixed += rows * (20.0 * (dense + entries) + 20_000.0 * projected);
    work
}
