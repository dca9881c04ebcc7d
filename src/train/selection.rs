//! Choosing among entrants, without letting the choice flatter the score.
//!
//! The held-out rows are in parts. Each part is predicted by whatever the *other* parts choose, and
//! those predictions are what is scored. The model that is served is the choice of all parts.

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::{Entry, TrialRunner, contest::Entrant, metrics::LEAST_PROBABILITY, sheet::Truth};
use crate::{
    features::Moments,
    model::{AlgorithmName, Goal},
    problem::Code,
};

const PARTS_OF_A_HOLDOUT: usize = 5;
/// A blend is the mean of this many, each fitted on its own share of the rows. One fitted on them
/// all would follow their few largest errors.
const BLEND_SHARES: usize = 5;
/// Each is built by adding, this many times, whichever entrant helps it most.
const BLEND_STEPS: usize = 10;
/// A member with less weight is not worth its time to predict.
const LEAST_WEIGHT: f64 = 0.045;
/// `auto` prefers the simpler of two models unless the other's loss is lower by this share.
const AUTO_MARGIN: f64 = 0.002;
/// And it keeps a plain linear model unless a blend's is lower by this share.
const PLAIN_MARGIN: f64 = 0.005;
/// Losses closer than this, in squared units of the largest target, differ only by rounding.
const ROUNDING: f64 = 1e-24;

#[derive(Clone, Copy, PartialEq)]
enum Loss {
    Squared,
    Log,
    /// The SVM aims at the right side of a boundary, not at probabilities.
    Errors,
}

pub(super) struct Verdict {
    /// Positions among the entrants, with weights that add up to 1; the heaviest first.
    pub members: Vec<(usize, f64)>,
    /// Of the held-out rows, each by a choice that it had no part in.
    pub outputs: Array2<f64>,
    /// One per entrant, in their order, and then one for the blend if it was tried. Only the
    /// figures are filled in.
    pub entries: Vec<Entry>,
}

struct Judge<'a> {
    goal: &'a Goal,
    truth: &'a Truth,
    loss: Loss,
    /// Errors are measured in this unit, so that their squares stay finite.
    unit: f64,
    /// Each part's rows.
    parts: Vec<Vec<usize>>,
}

impl TrialRunner<'_> {
    /// `None` if no entrant has a result.
    pub(super) fn judge(&self, entrants: &[Entrant], truth: &Truth) -> Option<Verdict> {
        let loss = match (self.goal.classes(), self.plan.request.algorithm()) {
            (None, _) => Loss::Squared,
            (_, algorithm) if algorithm.about().is_some_and(|about| about.aims_at_labels) => {
                Loss::Errors
            }
            _ => Loss::Log,
        };
        let unit = truth.targets.iter().fold(f64::MIN_POSITIVE, |largest, y| largest.max(y.abs()));
        let judge = Judge { goal: &self.goal, truth, loss, unit, parts: self.parts() };
        let running: Vec<(usize, &Array2<f64>)> = entrants
            .iter()
            .enumerate()
            .filter_map(|(at, entrant)| Some((at, entrant.outputs.as_ref().ok()?)))
            .collect();
        running.first()?;
        let losses: Vec<Vec<f64>> =
            running.par_iter().map(|(_, outputs)| judge.losses(outputs)).collect();
        let margin = if self.plan.is_auto() { AUTO_MARGIN } else { 0.0 };
        let single = |left_out: Option<usize>| {
            let total = |of: usize| {
                losses[of]
                    .iter()
                    .enumerate()
                    .filter(|(part, _)| Some(*part) != left_out)
                    .map(|(_, loss)| loss)
                    .sum()
            };
            let best = (1..running.len()).fold(0, |best, next| {
                if beats(total(next), total(best), margin) { next } else { best }
            });
            Array1::from_shape_fn(running.len(), |at| f64::from(at == best))
        };
        let left_out = || {
            (0..judge.parts.len())
                .into_par_iter()
                .map(|part| Some(part).filter(|_| judge.parts.len() > 1))
        };
        let mut weights = single(None);
        let mut outputs = judge.cross(&running, &left_out().map(single).collect::<Vec<_>>());
        let mut entries: Vec<Entry> =
            entrants.iter().map(|entrant| judge.entry_for(entrant)).collect();
        running
            .iter()
            .zip(&losses)
            .for_each(|((at, _), losses)| judge.fill(&mut entries[*at], losses));

        if self.plan.is_auto() && running.len() > 1 {
            let (blend, blended) = judge.blend(&running);
            let losses = judge.losses(&blended);
            let mut entry = Entry { algorithm: AlgorithmName::Blend, ..judge.entry("succeeded") };
            judge.fill(&mut entry, &losses);
            let is_plain = running.iter().zip(&weights).any(|(&(at, _), &weight)| {
                weight > 0.0 && self.plan.candidates[at].is_plain_linear()
            });
            // A linear model has coefficients to lose. Against any other, a tie within chance goes
            // to the blend, which depends less on the luck of these rows.
            let is_better = if is_plain {
                beats(losses.iter().sum(), judge.losses(&outputs).iter().sum(), PLAIN_MARGIN)
            } else {
                !judge.is_clearly_worse(&blended, &outputs)
            };
            if is_better {
                entry.chosen = blend.iter().filter(|&&weight| weight > 0.0).count() > 1;
                (weights, outputs) = (blend, blended);
            }
            entries.push(entry);
        }
        let mut members: Vec<(usize, f64)> = running
            .iter()
            .map(|(at, _)| *at)
            .zip(weights)
            .filter(|member| member.1 > 0.0)
            .collect();
        members.sort_by(|a, b| b.1.total_cmp(&a.1));
        members.iter().for_each(|&(at, _)| entries[at].chosen = true);
        Some(Verdict { members, outputs, entries })
    }

    /// The folds; or a holdout's rows, divided again. A validation dataset is one part.
    fn parts(&self) -> Vec<Vec<usize>> {
        if let (Some(splitter), None, 1) = (&self.splitter, &self.validation, self.folds()) {
            let shares = [1.0 / PARTS_OF_A_HOLDOUT as f64; PARTS_OF_A_HOLDOUT];
            let divided = splitter.divide(&self.sheet, &self.held(0).1, &shares);
            let rows_of = |part| {
                (0..divided.len())
                    .filter(|&row| usize::from(divided[row]) == part)
                    .collect::<Vec<_>>()
            };
            return (0..PARTS_OF_A_HOLDOUT).map(rows_of).filter(|rows| !rows.is_empty()).collect();
        }
        let mut rows = 0..;
        (0..self.folds())
            .map(|fold| rows.by_ref().take(self.held(fold).1.len()).collect())
            .collect()
    }
}

fn beats(loss: f64, other: f64, margin: f64) -> bool {
    loss < other * (1.0 - margin) - ROUNDING
}

impl Judge<'_> {
    /// The one number of a row's outputs that its loss depends on, and that blends linearly: its
    /// error, or the probability of its class.
    fn gist(&self, outputs: &Array2<f64>, row: usize) -> f64 {
        let target = self.truth.targets[row];
        match self.loss {
            Loss::Squared => (self.goal.floor(outputs[(row, 0)]) - target) / self.unit,
            Loss::Log | Loss::Errors => outputs.get((row, target as usize)).copied().unwrap_or(0.0),
        }
    }

    fn loss_of(&self, gist: f64) -> f64 {
        if self.loss == Loss::Squared { gist * gist } else { -gist.max(LEAST_PROBABILITY).ln() }
    }

    /// Each part's share of the mean loss.
    fn losses(&self, outputs: &Array2<f64>) -> Vec<f64> {
        let of_row = |row: usize| {
            let loss = self.loss_of(self.gist(outputs, row));
            let Some(classes) = self.goal.classes().filter(|_| self.loss == Loss::Errors) else {
                return loss;
            };
            let decided = classes.decide(&outputs.row(row).to_vec(), classes.threshold);
            // Log loss only breaks ties.
            f64::from(decided != self.truth.targets[row] as usize) + 1e-9 * loss
        };
        let all: f64 = self.truth.weights.iter().sum();
        self.parts
            .iter()
            .map(|rows| rows.iter().map(|&row| self.truth.weights[row] / all * of_row(row)).sum())
            .collect()
    }

    /// Each part's outputs under its own weights.
    fn cross(&self, running: &[(usize, &Array2<f64>)], weights: &[Array1<f64>]) -> Array2<f64> {
        let mut crossed = Array2::zeros(running[0].1.dim());
        for (rows, weights) in self.parts.iter().zip(weights) {
            for ((_, outputs), &weight) in running.iter().zip(weights).filter(|pair| *pair.1 > 0.0)
            {
                rows.iter().for_each(|&row| {
                    crossed.index_axis_mut(Axis(0), row).scaled_add(weight, &outputs.row(row))
                });
            }
        }
        crossed.mapv_into(|output| self.goal.floor(output))
    }

    /// Whether the first's loss exceeds the other's by more than a standard error.
    fn is_clearly_worse(&self, outputs: &Array2<f64>, other: &Array2<f64>) -> bool {
        let loss = |outputs, row| self.loss_of(self.gist(outputs, row));
        let excess: Vec<f64> =
            (0..outputs.nrows()).map(|row| loss(outputs, row) - loss(other, row)).collect();
        let excess = Moments::of(&excess, &self.truth.weights);
        excess.mean() > excess.sd() / (excess.count as f64).sqrt()
    }

    /// The weights to serve, and each part's outputs under a blend that it had no share in.
    fn blend(&self, running: &[(usize, &Array2<f64>)]) -> (Array1<f64>, Array2<f64>) {
        let shares = self.parts.len().min(BLEND_SHARES);
        let of_share = |share: usize| {
            let rows: Vec<usize> =
                self.parts.iter().skip(share).step_by(shares).flatten().copied().collect();
            self.greedy_blend(running, &rows)
        };
        let blends: Vec<Array1<f64>> = (0..shares).into_par_iter().map(of_share).collect();
        let mean_without = |left_out: Option<usize>| {
            let kept = blends.iter().enumerate().filter(|(share, _)| Some(*share) != left_out);
            let sum: Array1<f64> =
                kept.fold(Array1::zeros(running.len()), |sum, (_, blend)| sum + blend);
            let least = LEAST_WEIGHT * sum.sum();
            let sum = sum.mapv_into(|weight| if weight < least { 0.0 } else { weight });
            &sum / sum.sum()
        };
        let by_part: Vec<Array1<f64>> = (0..self.parts.len())
            .map(|part| mean_without((shares > 1).then_some(part % shares)))
            .collect();
        (mean_without(None), self.cross(running, &by_part))
    }

    /// Greedy selection with replacement (Caruana and others, 2004).
    fn greedy_blend(&self, running: &[(usize, &Array2<f64>)], rows: &[usize]) -> Array1<f64> {
        let weights: Vec<f64> = rows.iter().map(|&row| self.truth.weights[row]).collect();
        let gists: Vec<Vec<f64>> = running
            .iter()
            .map(|(_, outputs)| rows.iter().map(|&row| self.gist(outputs, row)).collect())
            .collect();
        let (mut sums, mut shares) = (vec![0.0; rows.len()], Array1::zeros(running.len()));
        for step in 1..=BLEND_STEPS {
            let loss_with = |gists: &Vec<f64>| -> f64 {
                sums.iter()
                    .zip(gists)
                    .zip(&weights)
                    .map(|((sum, gist), w)| w * self.loss_of((sum + gist) / step as f64))
                    .sum()
            };
            let best = gists
                .iter()
                .map(loss_with)
                .enumerate()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(0, |best| best.0);
            sums.iter_mut().zip(&gists[best]).for_each(|(sum, gist)| *sum += gist);
            shares[best] += 1.0 / BLEND_STEPS as f64;
        }
        shares
    }

    fn entry(&self, status: &str) -> Entry {
        let metric = match self.loss {
            Loss::Squared => "rmse",
            Loss::Log => "log_loss",
            Loss::Errors => "error_rate",
        };
        Entry { status: status.to_owned(), metric: metric.to_owned(), ..Entry::default() }
    }

    fn entry_for(&self, entrant: &Entrant) -> Entry {
        let problem = entrant.outputs.as_ref().err();
        let status = match problem.map(|problem| problem.code) {
            None => "succeeded",
            Some(Code::Diverged) => "diverged",
            Some(Code::Timeout) => "skipped",
            Some(_) => "failed",
        };
        Entry {
            seconds: Some(entrant.seconds),
            error: problem.map(|problem| problem.detail.clone()),
            ..self.entry(status)
        }
    }

    /// Sets the entry's score and spread from [`Self::losses`].
    fn fill(&self, entry: &mut Entry, losses: &[f64]) {
        let shown =
            |loss: f64| if self.loss == Loss::Squared { loss.sqrt() * self.unit } else { loss };
        let all: f64 = self.truth.weights.iter().sum();
        let share =
            |rows: &Vec<usize>| rows.iter().map(|&row| self.truth.weights[row]).sum::<f64>() / all;
        let by_part: Vec<f64> =
            losses.iter().zip(&self.parts).map(|(loss, rows)| shown(loss / share(rows))).collect();
        entry.score = Some(shown(losses.iter().sum())).filter(|score| score.is_finite());
        let spread = Moments::of(&by_part, &vec![1.0; by_part.len()]).sd();
        entry.spread = Some(spread).filter(|spread| spread.is_finite() && by_part.len() > 1);
    }
}
