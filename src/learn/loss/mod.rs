//! What a fit with a target minimises. A loss compares a row's target with its scores, and its
//! [`Link`] turns the scores into predictions.
//!
//! A new loss of one score is a type in `pointwise.rs` and a variant here. No match on [`Loss`]
//! has a wildcard, so the compiler finds every other arm that it needs.

mod link;
mod pointwise;
mod softmax;
#[cfg(test)]
mod tests;

pub use link::Link;
pub use pointwise::Batch;
pub(super) use softmax::{cross_curvatures, differentiate_row};

use self::pointwise::{Logistic, PointLoss, Squared};
use super::kernels::{Real, dispatch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Half the squared error.
    Squared,
    /// The log loss of two classes, from one score: the log-odds of class 1.
    Logistic,
    /// The log loss of the softmax of a score for each class.
    Softmax { classes: usize },
    /// The sum of each class's logistic loss against the rest.
    OneVsAll { classes: usize },
}

impl Loss {
    /// The log loss, for targets `0..classes`. A class may have no rows.
    pub fn log(classes: usize) -> Self {
        if classes == 2 { Self::Logistic } else { Self::Softmax { classes } }
    }

    /// The loss of a stored network or ensemble, in which 0 classes stands for a number.
    pub(super) fn from_class_count(classes: usize) -> Self {
        if classes == 0 { Self::Squared } else { Self::log(classes) }
    }

    pub fn link(self) -> Link {
        match self {
            Self::Squared => Link::Identity,
            Self::Logistic => Link::Logit,
            Self::Softmax { .. } => Link::Softmax,
            Self::OneVsAll { .. } => Link::OneVsAll,
        }
    }

    /// `None` if the target is a number.
    pub fn classes(self) -> Option<usize> {
        match self {
            Self::Squared => None,
            Self::Logistic => Some(2),
            Self::Softmax { classes } | Self::OneVsAll { classes } => Some(classes),
        }
    }

    /// The numbers in a row's prediction: one, or a probability for each class.
    pub fn outputs(self) -> usize {
        self.classes().unwrap_or(1)
    }

    /// The scores of a row, which stand for its last outputs.
    pub fn scores(self) -> usize {
        if self == Self::Logistic { 1 } else { self.outputs() }
    }

    /// The output that each score stands for.
    pub(super) fn scored_outputs(self) -> Vec<usize> {
        (self.outputs() - self.scores()..self.outputs()).collect()
    }

    /// Whether it depends only on score − target, so that the target may be centred and scaled.
    pub(super) fn is_shift_invariant(self) -> bool {
        match self {
            Self::Squared => true,
            Self::Logistic | Self::Softmax { .. } | Self::OneVsAll { .. } => false,
        }
    }

    /// Whether its curvature is constant, so that means and covariances can stand in for the rows.
    pub(super) fn is_quadratic(self) -> bool {
        self == Self::Squared
    }

    /// Whether only the differences between a row's scores matter.
    pub(super) fn couples_scores(self) -> bool {
        self.link() == Link::Softmax
    }

    /// A bound on the second derivative by a row's scores, in any direction.
    pub(super) fn greatest_curvature(self) -> f64 {
        match self {
            Self::Squared => 1.0,
            Self::Logistic | Self::OneVsAll { .. } => 0.25,
            Self::Softmax { .. } => 0.5,
        }
    }

    /// The outputs with the least loss, when all rows must have the same.
    pub fn best_constant(self, targets: &[f64], weights: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.outputs()];
        for (&target, weight) in targets.iter().zip(weights) {
            match self {
                Self::Squared => sums[0] += weight * target,
                Self::Logistic | Self::Softmax { .. } | Self::OneVsAll { .. } => {
                    sums[target as usize] += weight;
                }
            }
        }
        let total: f64 = weights.iter().sum();
        sums.iter().map(|sum| sum / total).collect()
    }

    /// How far one row's `outputs` are from its target: the squared error, or −2 ln p. It is twice
    /// the loss, less that of a perfect prediction. One-vs-all is judged by its final probabilities.
    pub fn deviance(self, outputs: &[f64], target: f64) -> f64 {
        match self {
            Self::Squared => Squared::deviance(outputs, target),
            Self::Logistic | Self::Softmax { .. } | Self::OneVsAll { .. } => {
                Logistic::deviance(outputs, target)
            }
        }
    }

    /// Returns Σ weight × loss, and writes the derivatives to `batch`. `classes` has the class of
    /// each score: [`Self::scored_outputs`], from which a fit may leave classes without rows.
    pub(super) fn differentiate<T: Real>(self, classes: &[usize], batch: Batch<'_, T>) -> T {
        use pointwise::differentiate as each_score;
        match self {
            Self::Squared => dispatch!(each_score(Squared, None, batch)),
            Self::Logistic => dispatch!(each_score(Logistic, None, batch)),
            Self::OneVsAll { .. } => dispatch!(each_score(Logistic, Some(classes), batch)),
            Self::Softmax { .. } => softmax::differentiate(classes, batch),
        }
    }
}
