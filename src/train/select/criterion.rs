//! The loss by which candidates are compared, over parts of the held-out rows.

use ndarray::{Array1, Array2};

use crate::{
    features::Moments,
    learn::Loss,
    model::Goal,
    train::{examples::Truth, prepared::PreparedJob, report::LeaderboardEntry, scoring::Metric},
};

const PARTS_OF_A_HOLDOUT: usize = 5;

pub struct Criterion<'a> {
    goal: &'a Goal,
    pub truth: Truth,
    loss: Loss,
    metric: Metric,
    /// Whether wrong classes are counted, for an algorithm that does not aim at probabilities.
    counts_errors: bool,
    /// Errors are measured in this unit, so that their squares stay finite.
    unit: f64,
    /// Each part's positions among the held-out rows.
    pub parts: Vec<Vec<usize>>,
}

impl<'a> Criterion<'a> {
    pub fn new(job: &'a PreparedJob<'_>, loss: Loss) -> Self {
        let (mut truth, metric) = (job.held_out_truth(), Metric::of(loss));
        // The error on a slip's row would outweigh all others, and says nothing of a candidate.
        if job.validation.is_none() && !job.slips.is_empty() {
            let rows = truth.weights.iter_mut().zip(job.held_out_rows());
            rows.filter(|(_, row)| job.slips.iter().any(|slip| slip.row == *row))
                .for_each(|(weight, _)| *weight = 0.0);
        }
        let largest = truth.targets.iter().fold(f64::MIN_POSITIVE, |most, y| most.max(y.abs()));
        let about = job.plan.request.algorithm().about();
        Self {
            goal: &job.goal,
            truth,
            loss,
            metric,
            counts_errors: about.is_some_and(|about| about.aims_at_labels),
            unit: if metric.is_root { largest } else { 1.0 },
            parts: parts(job),
        }
    }

    /// The one output of a row that its loss depends on: its value, or its own class's probability.
    pub fn deciding_output(&self, outputs: &Array2<f64>, row: usize) -> f64 {
        match self.loss.classes() {
            Some(_) => outputs.get((row, self.truth.targets[row] as usize)).map_or(0.0, |&p| p),
            None => self.goal.floor(outputs[(row, 0)]) / self.unit,
        }
    }

    /// A row's loss, from its [`Self::deciding_output`] or a weighted mean of such.
    pub fn loss_at(&self, output: f64, row: usize) -> f64 {
        let target = self.loss.classes().map_or(self.truth.targets[row] / self.unit, |_| 0.0);
        self.metric.factor * self.loss.deviance(&[output], target)
    }

    fn row_loss(&self, outputs: &Array2<f64>, row: usize) -> f64 {
        let loss = self.loss_at(self.deciding_output(outputs, row), row);
        let Some(classes) = self.goal.classes().filter(|_| self.counts_errors) else { return loss };
        let decided = classes.decide(&outputs.row(row).to_vec(), classes.threshold);
        // Log loss only breaks ties.
        f64::from(decided != self.truth.targets[row] as usize) + 1e-9 * loss
    }

    /// Each part's share of the mean loss.
    pub fn losses(&self, outputs: &Array2<f64>) -> Vec<f64> {
        let all: f64 = self.truth.weights.iter().sum();
        let share = |&row: &usize| self.truth.weights[row] / all * self.row_loss(outputs, row);
        self.parts.iter().map(|rows| rows.iter().map(share).sum()).collect()
    }

    /// The candidates' outputs added up, each part's under its own weights.
    pub fn combine(&self, candidates: &[&Array2<f64>], weights: &[Array1<f64>]) -> Array2<f64> {
        let mut sum = Array2::zeros(candidates[0].dim());
        for (rows, weights) in self.parts.iter().zip(weights) {
            for (outputs, &weight) in candidates.iter().zip(weights).filter(|pair| *pair.1 > 0.0) {
                rows.iter().for_each(|&row| sum.row_mut(row).scaled_add(weight, &outputs.row(row)));
            }
        }
        sum.mapv_into(|output| self.goal.floor(output))
    }

    /// Whether the first's loss exceeds the other's by more than a standard error.
    pub fn is_clearly_worse(&self, outputs: &Array2<f64>, other: &Array2<f64>) -> bool {
        let excess = |row| self.row_loss(outputs, row) - self.row_loss(other, row);
        let excess: Vec<f64> = (0..outputs.nrows()).map(excess).collect();
        let excess = Moments::of(&excess, &self.truth.weights);
        excess.mean() > excess.sd() / (excess.count as f64).sqrt()
    }

    /// An entry with the score and spread of these [`Self::losses`], if there are any.
    pub fn entry(&self, status: &str, losses: Option<&[f64]>) -> LeaderboardEntry {
        let metric = if self.counts_errors { "error_rate" } else { self.metric.name };
        let mut entry = LeaderboardEntry {
            status: status.to_owned(),
            metric: metric.to_owned(),
            ..LeaderboardEntry::default()
        };
        let Some(losses) = losses else { return entry };
        let shown = |loss: f64| if self.metric.is_root { loss.sqrt() * self.unit } else { loss };
        let all: f64 = self.truth.weights.iter().sum();
        let share =
            |rows: &Vec<usize>| rows.iter().map(|&row| self.truth.weights[row]).sum::<f64>() / all;
        let by_part: Vec<f64> =
            losses.iter().zip(&self.parts).map(|(loss, rows)| shown(loss / share(rows))).collect();
        let spread = Moments::of(&by_part, &vec![1.0; by_part.len()]).sd();
        entry.score = Some(shown(losses.iter().sum())).filter(|score| score.is_finite());
        entry.spread = Some(spread).filter(|spread| spread.is_finite() && by_part.len() > 1);
        entry
    }
}

/// The folds; or a holdout's rows, divided again. A validation dataset is one part.
fn parts(job: &PreparedJob<'_>) -> Vec<Vec<usize>> {
    if let (Some(splitter), None, 1) = (&job.splitter, &job.validation, job.folds()) {
        let shares = [1.0 / PARTS_OF_A_HOLDOUT as f64; PARTS_OF_A_HOLDOUT];
        let divided = splitter.divide(&job.examples, &job.held_out(0).1, &shares);
        let mut parts = vec![Vec::new(); PARTS_OF_A_HOLDOUT];
        divided.into_iter().enumerate().for_each(|(row, part)| parts[usize::from(part)].push(row));
        parts.retain(|rows| !rows.is_empty());
        return parts;
    }
    let mut rows = 0..;
    (0..job.folds()).map(|fold| rows.by_ref().take(job.held_out(fold).1.len()).collect()).collect()
}
