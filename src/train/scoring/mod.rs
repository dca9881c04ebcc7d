//! Scoring a model's outputs against the truth. Row weights count; class weights do not.

mod curves;
mod drift;
mod evaluate;
mod histograms;
mod served;
mod verdict;

pub use curves::Ranking;
pub use drift::{Drift, DriftCounter, NOTABLE_PSI, measure_drift};
pub use evaluate::{
    DecisionRule, Evaluation, ReadParts, drift_of_parts, evaluate, evaluate_parts,
    evaluation_inputs,
};
use ndarray::{Array2, ArrayView1, ArrayView2};
use rayon::prelude::*;
pub use served::Served;
pub use verdict::{Verdict, VerdictCode};

use super::{
    examples::Truth,
    report::{ClassCurves, ClassScores, Scores},
    request::Costs,
};
use crate::{
    features::Moments,
    learn::Loss,
    model::{Classes, Goal},
    prose,
};

/// Curves are kept for at most this many classes.
const MOST_CURVES: usize = 20;

impl Scores {
    /// The figure that models are compared by; NaN without a target. Format 1 had only its two kinds.
    pub fn loss(&self) -> f64 {
        self.loss.or(self.rmse).or(self.log_loss).unwrap_or(f64::NAN)
    }
}

/// How a loss is shown to users.
#[derive(Clone, Copy)]
pub struct Metric {
    /// In a leaderboard.
    pub name: &'static str,
    /// In a sentence: the figure itself, and what a model removes a share of.
    pub title: &'static str,
    pub error: &'static str,
    /// Whether the figure is the root of the mean deviance.
    pub is_root: bool,
    /// The figure, or its square, for each unit of mean deviance.
    pub factor: f64,
}

impl Metric {
    pub fn of(loss: Loss) -> Self {
        let (name, title, error, factor) = match loss {
            Loss::Squared => ("rmse", "RMSE", "squared error", 1.0),
            Loss::Absolute => ("mae", "mean absolute error", "absolute error", 1.0),
            Loss::Quantile { .. } => ("pinball_loss", "pinball loss", "pinball loss", 0.5),
            Loss::Poisson => ("poisson_deviance", "Poisson deviance", "deviance", 1.0),
            Loss::Gamma => ("gamma_deviance", "gamma deviance", "deviance", 1.0),
            Loss::Tweedie { .. } => ("tweedie_deviance", "Tweedie deviance", "deviance", 1.0),
            Loss::Logistic | Loss::Softmax { .. } | Loss::OneVsAll { .. } => {
                ("log_loss", "log loss", "log loss", 0.5)
            }
        };
        Self { name, title, error, is_root: loss == Loss::Squared, factor }
    }

    /// The share of the baseline's error that a model removes.
    pub fn skill(self, scores: &Scores, baseline: &Scores) -> f64 {
        let ratio = scores.loss() / baseline.loss();
        1.0 - if self.is_root { ratio * ratio } else { ratio }
    }
}

/// A score as it stands in a sentence.
pub fn figure(value: f64, digits: usize) -> String {
    if value.is_finite() { prose::short(value, digits) } else { "too large to compute".to_owned() }
}

/// `outputs` has a row for each of `truth`'s: a value, or each class's probability.
pub fn score(
    goal: &Goal,
    truth: &Truth,
    outputs: ArrayView2<'_, f64>,
) -> (Scores, Vec<ClassCurves>) {
    match goal.classes() {
        Some(classes) => score_classes(classes, truth, outputs),
        None => (
            score_numbers(goal.loss().unwrap_or(Loss::Squared), truth, outputs.column(0)),
            Vec::new(),
        ),
    }
}

/// The scores of a model that ignores the features.
pub fn score_baseline(goal: &Goal, truth: &Truth) -> Scores {
    score(goal, truth, truth.baseline(goal.baseline()).view()).0
}

fn score_numbers(loss: Loss, truth: &Truth, predicted: ArrayView1<'_, f64>) -> Scores {
    let mut errors = Errors::new(loss);
    errors.add(truth, predicted);
    errors.scores()
}

fn score_classes(
    classes: &Classes,
    truth: &Truth,
    outputs: ArrayView2<'_, f64>,
) -> (Scores, Vec<ClassCurves>) {
    let mut confusion = Confusion::new(classes);
    confusion.add(truth, outputs);
    confusion.scores(|class| Ranking::new(class, truth, outputs.column(class)))
}

/// A regression's errors, gathered batch by batch.
pub struct Errors {
    loss: Loss,
    /// Σ weight × deviance, unless the loss is the squared one, whose sum may overflow.
    deviance: f64,
    actual: Moments,
    errors: Moments,
}

impl Errors {
    pub fn new(loss: Loss) -> Self {
        Self { loss, deviance: 0.0, actual: Moments::default(), errors: Moments::default() }
    }

    pub fn add(&mut self, truth: &Truth, predicted: ArrayView1<'_, f64>) {
        let Truth { targets, weights, .. } = truth;
        let errors: Vec<f64> = targets.iter().zip(predicted).map(|(y, p)| (y - p).abs()).collect();
        if self.loss != Loss::Squared {
            for ((&target, weight), &prediction) in targets.iter().zip(weights).zip(predicted) {
                self.deviance += weight * self.loss.deviance(&[prediction], target);
            }
        }
        self.actual.merge(Moments::of(targets, weights));
        self.errors.merge(Moments::of(&errors, weights));
    }

    pub fn scores(&self) -> Scores {
        let Self { loss, deviance, actual, errors } = self;
        // Moments would pass over a prediction that has overflowed, as they do over a gap.
        let is_defined = errors.gaps == 0 && errors.max.is_finite();
        let [rmse, mae] =
            if is_defined { [errors.root_mean_square(0.0), errors.mean()] } else { [f64::NAN; 2] };
        let spread = actual.root_mean_square(actual.mean());
        let mean_loss = Metric::of(*loss).factor * deviance / actual.weight();
        Scores {
            rows: actual.count + actual.gaps,
            loss: Some(if *loss == Loss::Squared || !is_defined { rmse } else { mean_loss }),
            rmse: Some(rmse),
            mae: Some(mae),
            r2: Some(if spread > 0.0 { 1.0 - (rmse / spread).powi(2) } else { f64::NAN }),
            ..Scores::default()
        }
    }
}

/// A classifier's decisions, gathered batch by batch.
pub struct Confusion<'a> {
    classes: &'a Classes,
    /// Actual × predicted. The last row is for classes that the model does not know.
    rows: Array2<u64>,
    /// The same in weights.
    mass: Array2<f64>,
    log_loss: f64,
    costs: Option<Costs>,
}

impl<'a> Confusion<'a> {
    pub fn new(classes: &'a Classes) -> Self {
        let shape = (classes.values.len() + 1, classes.values.len());
        let (rows, mass) = (Array2::zeros(shape), Array2::zeros(shape));
        Self { classes, rows, mass, log_loss: 0.0, costs: None }
    }

    pub fn with_costs(self, costs: Option<Costs>) -> Self {
        Self { costs, ..self }
    }

    pub fn add(&mut self, truth: &Truth, outputs: ArrayView2<'_, f64>) {
        let threshold = self.classes.threshold;
        self.add_at(truth, outputs, |_| threshold);
    }

    /// Decides each row at a threshold of its own.
    pub fn add_at(
        &mut self,
        truth: &Truth,
        outputs: ArrayView2<'_, f64>,
        threshold: impl Fn(usize) -> f64,
    ) {
        let rows = truth.targets.iter().zip(&truth.weights).zip(outputs.rows());
        for (position, ((&actual, &weight), row)) in rows.enumerate() {
            let probabilities = row.as_slice().expect("a row is contiguous");
            let cell = (actual as usize, self.classes.decide(probabilities, threshold(position)));
            self.rows[cell] += 1;
            self.mass[cell] += weight;
            self.log_loss += weight * Loss::Logistic.deviance(probabilities, actual) / 2.0;
        }
    }

    /// The mean cost of a row's decision. A class that the model does not know is not positive.
    pub fn expected_cost(&self) -> Option<f64> {
        let (costs, positive) = self.costs.zip(self.classes.positive)?;
        let (caught, all) = (self.mass[(positive, positive)], self.mass.sum());
        let mistaken = (self.mass.column(positive).sum() - caught) / all;
        let missed = self.mass[(positive, 1 - positive)] / all;
        Some(mistaken * costs.false_positive + missed * costs.false_negative)
    }

    /// `ranking` orders the same rows by a class's probability.
    pub fn scores(&self, ranking: impl Fn(usize) -> Ranking + Sync) -> (Scores, Vec<ClassCurves>) {
        let Self { classes, rows, mass, log_loss, .. } = self;
        let count = classes.values.len();
        let shown =
            |class| classes.positive.map_or(class < MOST_CURVES, |positive| class == positive);
        let of_class = |class: usize| {
            let ranking = ranking(class);
            let (right, actual, predicted) =
                (mass[(class, class)], mass.row(class).sum(), mass.column(class).sum());
            let defined = |figure: f64| Some(figure).filter(|figure| figure.is_finite());
            let scores = ClassScores {
                class: classes.values[class].clone(),
                rows: rows.row(class).sum(),
                precision: defined(right / predicted),
                recall: defined(right / actual),
                f1: defined(2.0 * right / (actual + predicted)),
                auc: defined(ranking.auc()),
                pr_auc: defined(ranking.average_precision()),
            };
            (scores, shown(class).then(|| ranking.curves()).flatten())
        };
        let (per_class, curves): (Vec<ClassScores>, Vec<_>) =
            (0..count).into_par_iter().map(of_class).unzip();
        // Over the classes that have rows; one that is never predicted has precision 0.
        let mean = |figure: fn(&ClassScores) -> Option<f64>| {
            let present = per_class.iter().filter(|class| class.rows > 0);
            let is_defined = present.clone().any(|class| figure(class).is_some());
            let sum: f64 = present.clone().filter_map(figure).sum();
            if is_defined { sum / present.count() as f64 } else { f64::NAN }
        };
        let summary = |figure: fn(&ClassScores) -> Option<f64>| {
            Some(classes.positive.map_or_else(
                || mean(figure),
                |positive| figure(&per_class[positive]).unwrap_or(f64::NAN),
            ))
        };
        let scores = Scores {
            rows: rows.sum() as usize,
            accuracy: Some(mass.diag().sum() / mass.sum()),
            balanced_accuracy: Some(mean(|class| class.recall)),
            loss: Some(log_loss / mass.sum()),
            log_loss: Some(log_loss / mass.sum()),
            auc: summary(|class| class.auc),
            pr_auc: summary(|class| class.pr_auc),
            precision: summary(|class| class.precision),
            recall: summary(|class| class.recall),
            f1: summary(|class| class.f1),
            expected_cost: self.expected_cost(),
            confusion: rows.rows().into_iter().take(count).map(|row| row.to_vec()).collect(),
            per_class,
            ..Scores::default()
        };
        (scores, curves.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn agrees_with_scikit_learn() {
        let cases: Vec<Value> =
            serde_json::from_str(include_str!("../../../tests/reference/metrics.json")).unwrap();
        assert_eq!(cases.len(), 3);
        for case in cases {
            let list = |name: &str| from_value::<Vec<f64>>(case[name].clone()).unwrap();
            let truth = Truth::new(list("targets"), list("weights"));
            let width = list("outputs").len() / truth.targets.len();
            let outputs =
                Array2::from_shape_vec((truth.targets.len(), width), list("outputs")).unwrap();
            let classes = Classes::new(
                (0..width).map(Value::from).collect(),
                Vec::new(),
                (width == 2).then_some(1),
                0.5,
            );
            let scores = match width {
                1 => score_numbers(Loss::Squared, &truth, outputs.column(0)),
                _ => score_classes(&classes, &truth, outputs.view()).0,
            };
            let scores = serde_json::to_value(scores).unwrap();
            for (name, expected) in case["expected"].as_object().unwrap() {
                match expected.as_f64() {
                    Some(expected) => assert!(
                        (scores[name].as_f64().unwrap() - expected).abs() < 1e-12,
                        "{name} of {width}"
                    ),
                    None => assert_eq!(&scores[name], expected),
                }
            }
        }
    }
}
