//! The threshold at which a two-class model's mistakes cost least.
//!
//! For honest probabilities it follows from the costs alone. Held-out rows move it only where they
//! show beyond chance that the probabilities are off, and never for their own score.

use ndarray::{Array2, ArrayView1, Axis};

use super::assemble::{HeldOutRows, Trained};
use crate::{
    model::{Classes, Goal},
    problem::Warning,
    train::{
        examples::Truth,
        prepared::PreparedJob,
        report::Scores,
        scoring::{Confusion, Ranking},
    },
};

const PARTS_OF_A_HOLDOUT: usize = 5;

/// Gives the model the threshold that the request's `costs` call for, and scores it anew.
pub fn apply_costs(
    job: &PreparedJob<'_>,
    Trained { model, report, held_out, .. }: &mut Trained,
    training: (&Truth, &Array2<f64>),
) {
    let (Some(costs), Goal::Classification { classes, .. }) = (report.costs, &mut model.goal)
    else {
        return;
    };
    let Some(positive) = classes.positive else { return };
    let held_out = held_out.as_ref();
    // Class weights multiply the odds that a model learns by their ratio.
    let weights = &job.examples.labels.class_weights;
    let ratio = if weights.is_empty() { 1.0 } else { weights[positive] / weights[1 - positive] };
    let expected = 1.0 / (1.0 + costs.false_negative / (costs.false_positive * ratio));
    let choose = |HeldOutRows { truth, outputs, .. }: &HeldOutRows, rows: &[usize]| {
        let truth = truth.select(rows);
        let probabilities = outputs.column(positive).select(Axis(0), rows);
        let squares: f64 = truth.weights.iter().map(|weight| weight * weight).sum();
        let rows_per_weight = truth.weights.iter().sum::<f64>() / squares;
        let ranking = Ranking::new(positive, &truth, probabilities.view());
        ranking.cheapest_threshold(costs, expected, rows_per_weight)
    };
    let all = |held: &HeldOutRows| Vec::from_iter(0..held.rows.len());
    let threshold = held_out.map_or(expected, |held| choose(held, &all(held)));
    (classes.threshold, report.threshold) = (threshold, Some(threshold));
    if threshold != expected {
        let message = format!(
            "On held-out rows the model's probabilities are off, so `costs` sets the threshold at \
             {threshold:.3}, where its mistakes cost least there, and not at {expected:.3}."
        );
        report.warnings.push(Warning::new("threshold_moved", message));
    }

    let classes: &Classes = classes;
    let rescore = |(truth, outputs): (&Truth, &Array2<f64>), at: &dyn Fn(usize) -> f64| {
        let mut confusion = Confusion::new(classes).with_costs(Some(costs));
        confusion.add_at(truth, outputs.view(), at);
        confusion.scores(|class| Ranking::new(class, truth, outputs.column(class))).0
    };
    let metrics = &mut report.metrics;
    // The log loss may be over more rows than the others, and needs no threshold.
    let Scores { loss, log_loss, .. } = metrics.train;
    metrics.train = Scores { loss, log_loss, ..rescore(training, &|_| threshold) };
    let mut reported = training.0;
    if let (Some(scores), Some(held)) = (&mut metrics.validation, held_out) {
        let (count, parts) = parts(job, &held.positions);
        let without = |part| {
            let others = Vec::from_iter((0..parts.len()).filter(|&row| parts[row] != part));
            choose(held, &others)
        };
        let thresholds = Vec::from_iter((0..count).map(without));
        *scores = rescore((&held.truth, &held.outputs), &|row| thresholds[parts[row]]);
        reported = &held.truth;
    }
    if let Some(baseline) = &mut metrics.baseline {
        let shares = ArrayView1::from(&classes.shares);
        let outputs = shares.broadcast((reported.targets.len(), 2)).expect("a row repeats");
        let mut confusion = Confusion::new(classes).with_costs(Some(costs));
        confusion.add_at(reported, outputs, |_| costs.break_even());
        baseline.expected_cost = confusion.expected_cost();
    }
}

/// How many parts the held-out rows are in, and the part of each: its fold, if there are several.
fn parts(job: &PreparedJob<'_>, positions: &[usize]) -> (usize, Vec<usize>) {
    if job.folds() == 1 {
        return (
            PARTS_OF_A_HOLDOUT,
            positions.iter().map(|row| row % PARTS_OF_A_HOLDOUT).collect(),
        );
    }
    let of_fold = |fold| std::iter::repeat_n(fold, job.held_out(fold).1.len());
    let folds: Vec<usize> = (0..job.folds()).flat_map(of_fold).collect();
    (job.folds(), positions.iter().map(|&at| folds[at]).collect())
}
