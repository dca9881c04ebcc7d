//! What a fit with a target minimises. A loss compares a row's target with its scores, and its
//! [`Link`] turns the scores into a learner's outputs.
//!
//! A new loss of one score is a [`PointLoss`] and a variant here. No match on [`Loss`] has a
//! wildcard, so the compiler finds every other arm that it needs.

mod link;
mod null_fit;
mod pinball;
mod pointwise;
mod softmax;
#[cfg(test)]
mod tests;
mod tweedie;

pub use link::Link;
pub(super) use null_fit::NullFit;
pub(super) use pinball::weighted_quantile;
pub use pointwise::LossBatch;
pub(super) use softmax::{cross_curvatures, differentiate_row};

use self::{
    pinball::{Pinball, RoundedPinball},
    pointwise::{LogisticLoss, PointLoss, Squared},
    tweedie::Tweedie,
};
use super::kernels::{Real, dispatch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// Half the squared error.
    Squared,
    /// Half the absolute error, which is the pinball loss of the median.
    Absolute,
    /// The pinball loss, for a level between 0 and 1.
    Quantile { level: f64 },
    /// Half the deviance of a Poisson count. Under this and the next two, a learner's output is the
    /// logarithm of the prediction.
    Poisson,
    /// Half the deviance of a gamma amount.
    Gamma,
    /// Half the Tweedie deviance, for a power from 1 to 2.
    Tweedie { power: f64 },
    /// The log loss of two classes, from one score: the log-odds of class 1.
    Logistic,
    /// The log loss of the softmax of a score for each class.
    Softmax { classes: usize },
    /// The sum of each class's logistic loss against the rest.
    OneVsAll { classes: usize },
}

/// The losses that solvers treat alike.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Squared,
    Pinball { level: f64 },
    Tweedie { power: f64 },
    Classes,
}

/// What a solver may ask for in place of the loss's own derivatives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Exact,
    /// Under a log link, the curvature's mean over the targets: Fisher's information.
    Expected,
    /// The pinball loss with its corner rounded over this width.
    Rounded(f64),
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

    pub(super) fn family(self) -> Family {
        match self {
            Self::Squared => Family::Squared,
            Self::Absolute => Family::Pinball { level: 0.5 },
            Self::Quantile { level } => Family::Pinball { level },
            Self::Poisson => Family::Tweedie { power: 1.0 },
            Self::Gamma => Family::Tweedie { power: 2.0 },
            Self::Tweedie { power } => Family::Tweedie { power },
            Self::Logistic | Self::Softmax { .. } | Self::OneVsAll { .. } => Family::Classes,
        }
    }

    /// The quantile that it predicts, if it is not a mean.
    pub fn level(self) -> Option<f64> {
        if let Family::Pinball { level } = self.family() { Some(level) } else { None }
    }

    /// Whether a learner's output is the logarithm of the prediction.
    pub fn has_log_link(self) -> bool {
        matches!(self.family(), Family::Tweedie { .. })
    }

    /// Whether its level or power is one that it can have.
    pub fn is_valid(self) -> bool {
        match self.family() {
            Family::Pinball { level } => level > 0.0 && level < 1.0,
            Family::Tweedie { power } => (1.0..=2.0).contains(&power),
            Family::Squared | Family::Classes => true,
        }
    }

    /// Whether a row may have this target.
    pub fn allows(self, target: f64) -> bool {
        match self.family() {
            Family::Tweedie { power } => target > 0.0 || (target == 0.0 && power < 2.0),
            Family::Squared | Family::Pinball { .. } | Family::Classes => true,
        }
    }

    /// Multiplying a target and its prediction by c multiplies their loss by c to this power.
    pub fn degree(self) -> f64 {
        match self.family() {
            Family::Squared => 2.0,
            Family::Pinball { .. } => 1.0,
            Family::Tweedie { power } => 2.0 - power,
            Family::Classes => 0.0,
        }
    }

    pub fn link(self) -> Link {
        match self {
            Self::Squared
            | Self::Absolute
            | Self::Quantile { .. }
            | Self::Poisson
            | Self::Gamma
            | Self::Tweedie { .. } => Link::Identity,
            Self::Logistic => Link::Logit,
            Self::Softmax { .. } => Link::Softmax,
            Self::OneVsAll { .. } => Link::OneVsAll,
        }
    }

    /// `None` if the target is a number.
    pub fn classes(self) -> Option<usize> {
        if let Self::Softmax { classes } | Self::OneVsAll { classes } = self {
            return Some(classes);
        }
        (self == Self::Logistic).then_some(2)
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

    /// The scores that make this prediction.
    pub(super) fn scores_for(self, prediction: &[f64]) -> Vec<f64> {
        if self.has_log_link() { vec![prediction[0].ln()] } else { self.link().invert(prediction) }
    }

    /// Whether it depends only on score − target, so that the target may be centred and scaled.
    pub(super) fn is_shift_invariant(self) -> bool {
        matches!(self.family(), Family::Squared | Family::Pinball { .. })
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
        match self.family() {
            Family::Squared => 1.0,
            Family::Classes if self.couples_scores() => 0.5,
            Family::Classes => 0.25,
            Family::Pinball { .. } | Family::Tweedie { .. } => f64::INFINITY,
        }
    }

    /// The prediction with the least loss, when all rows must have the same.
    pub fn best_constant(self, targets: &[f64], weights: &[f64]) -> Vec<f64> {
        let rows = targets.iter().copied().zip(weights.iter().copied());
        let mut sums = vec![0.0; self.outputs()];
        match self.family() {
            Family::Pinball { level } => {
                return vec![weighted_quantile(&mut rows.collect::<Vec<_>>(), level)];
            }
            Family::Squared | Family::Tweedie { .. } => {
                rows.for_each(|(target, weight)| sums[0] += weight * target);
            }
            Family::Classes => rows.for_each(|(class, weight)| sums[class as usize] += weight),
        }
        let total: f64 = weights.iter().sum();
        sums.iter().map(|sum| sum / total).collect()
    }

    /// How far one row's prediction is from its target, such as the squared error or −2 ln p. It is
    /// twice the loss, and NaN for a target that is not allowed. One-vs-all is judged by its final
    /// probabilities.
    pub fn deviance(self, outputs: &[f64], target: f64) -> f64 {
        match self.family() {
            Family::Squared => Squared.deviance(outputs, target),
            Family::Pinball { level } => Pinball { level }.deviance(outputs, target),
            Family::Tweedie { power } => {
                Tweedie { power, is_expected: false }.deviance(outputs, target)
            }
            Family::Classes => LogisticLoss.deviance(outputs, target),
        }
    }

    /// Returns Σ weight × loss, and writes the derivatives to `batch`. `classes` has the class of
    /// each score: [`Self::scored_outputs`], from which a fit may leave classes without rows.
    pub(super) fn differentiate<T: Real>(self, classes: &[usize], batch: LossBatch<'_, T>) -> T {
        self.differentiate_in(Form::Exact, classes, batch)
    }

    /// [`Self::differentiate`], in a form that the loss may ignore.
    pub(super) fn differentiate_in<T: Real>(
        self,
        form: Form,
        classes: &[usize],
        batch: LossBatch<'_, T>,
    ) -> T {
        use pointwise::differentiate as each_score;
        match (self.family(), form) {
            (Family::Squared, _) => dispatch!(each_score(Squared, None, batch)),
            (Family::Pinball { level }, Form::Rounded(width)) => {
                dispatch!(each_score(RoundedPinball::new(level, width), None, batch))
            }
            (Family::Pinball { level }, _) => dispatch!(each_score(Pinball { level }, None, batch)),
            (Family::Tweedie { power }, _) => {
                let loss = Tweedie { power, is_expected: form == Form::Expected };
                dispatch!(each_score(loss, None, batch))
            }
            (Family::Classes, _) if self.couples_scores() => softmax::differentiate(classes, batch),
            (Family::Classes, _) if self == Self::Logistic => {
                dispatch!(each_score(LogisticLoss, None, batch))
            }
            (Family::Classes, _) => dispatch!(each_score(LogisticLoss, Some(classes), batch)),
        }
    }
}
