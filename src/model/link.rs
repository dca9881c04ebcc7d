//! How the scores that are explained become a learner's outputs.

use super::Learner;
use crate::learn::linear;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    /// They are the outputs; of two classes, the second's probability.
    Same,
    /// The sigmoid of one score, or the softmax of several.
    Logit,
    /// Each score's sigmoid, divided by their sum.
    OneVsAll,
}

impl Link {
    pub fn apply(self, scores: &[f64], outputs: &mut [f64]) {
        let sigmoid = |score: f64| 1.0 / (1.0 + (-score).exp());
        match (self, scores, outputs) {
            (_, &[score], [value]) => *value = score,
            (Self::Same, &[p], outputs) => outputs.copy_from_slice(&[1.0 - p, p]),
            (_, &[score], outputs) => outputs.copy_from_slice(&[sigmoid(-score), sigmoid(score)]),
            (Self::Same, scores, outputs) => outputs.copy_from_slice(scores),
            (_, scores, outputs) => {
                let largest = scores.iter().copied().fold(f64::MIN, f64::max);
                for (output, &score) in outputs.iter_mut().zip(scores) {
                    *output =
                        if self == Self::Logit { (score - largest).exp() } else { sigmoid(score) };
                }
                let total = outputs.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                outputs.iter_mut().for_each(|output| *output /= total);
            }
        }
    }
}

impl Learner {
    pub(super) fn link(&self) -> Link {
        match self {
            Self::Forest(_) => Link::Same,
            Self::Logistic(fitted) if fitted.link == linear::Link::OneVsAll => Link::OneVsAll,
            _ => Link::Logit,
        }
    }
}
