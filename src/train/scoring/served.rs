//! Scoring answers as they were given, without the model's help.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2};

use super::{Confusion, Evaluation, Ranking, score, score_numbers, verdict::RowLosses};
use crate::{
    learn::Loss,
    model::{Classes, Goal},
    train::{anomaly, examples::Truth, report::Scores, request::Costs},
};

/// Answers, each with the truth that came later.
#[derive(Clone, Debug, Default)]
pub struct Served {
    truth: Truth,
    /// A number, or the position of a class.
    predictions: Vec<f64>,
    /// For each row, its prediction or each class's probability.
    outputs: Vec<f64>,
}

impl Served {
    pub fn rows(&self) -> usize {
        self.predictions.len()
    }

    pub fn push(&mut self, target: f64, prediction: f64, outputs: &[f64], exposure: Option<f64>) {
        self.truth.targets.push(target);
        self.truth.weights.push(1.0);
        self.truth.exposures.extend(exposure);
        self.predictions.push(prediction);
        self.outputs.extend_from_slice(outputs);
    }

    fn width(&self) -> usize {
        self.outputs.len() / self.rows().max(1)
    }

    #[must_use]
    pub fn part(&self, rows: Range<usize>) -> Self {
        Self {
            truth: self.truth.select(&Vec::from_iter(rows.clone())),
            outputs: self.outputs[rows.start * self.width()..rows.end * self.width()].to_vec(),
            predictions: self.predictions[rows].to_vec(),
        }
    }

    /// The errors of numbers, under no particular loss.
    pub fn errors(&self) -> Scores {
        let predicted = ArrayView1::from(&self.predictions);
        Scores { loss: None, ..score_numbers(Loss::Squared, &self.truth, predicted) }
    }

    /// For flags as the predictions, and scores as the outputs.
    pub fn anomalies(&self) -> Scores {
        anomaly::measure(&self.truth, &self.outputs, &self.predictions)
    }

    /// There must be a row. The result has no drift.
    pub fn evaluate(&self, goal: &Goal, loss: Loss, costs: Option<Costs>) -> Evaluation {
        let truth = &self.truth;
        let outputs = ArrayView2::from_shape((self.rows(), self.width()), &self.outputs);
        let (outputs, constant) =
            (outputs.expect("rows are alike"), truth.baseline(goal.baseline()));
        let of_classes =
            |classes: &Classes, outputs: ArrayView2<'_, f64>, threshold: &dyn Fn(usize) -> f64| {
                let mut confusion = Confusion::new(classes).with_costs(costs);
                confusion.add_at(truth, outputs, threshold);
                confusion.scores(|class| Ranking::new(class, truth, outputs.column(class))).0
            };
        let [metrics, baseline] = match goal.classes() {
            Some(classes) => {
                // Each request may have had a threshold of its own, so each decision stands as it was made.
                let is_positive =
                    |row: usize| classes.positive == Some(self.predictions[row] as usize);
                let as_served = |row| if is_positive(row) { 0.0 } else { f64::INFINITY };
                let cheapest = costs.map_or(classes.threshold, Costs::break_even);
                [
                    of_classes(classes, outputs, &as_served),
                    of_classes(classes, constant.view(), &|_| cheapest),
                ]
            }
            None => [score(goal, truth, outputs).0, score(goal, truth, constant.view()).0],
        };
        let mut row_losses = RowLosses::default();
        row_losses.add(loss, truth, [outputs.view(), constant.view()]);
        Evaluation { metrics, baseline, drift: Vec::new(), warnings: Vec::new(), row_losses }
    }
}
