//! The fit that ignores the features, under a loss with a log link. It gives solvers their start,
//! and a unit for the loss that does not depend on the target's.

use super::{Loss, LossBatch};
use crate::{
    learn::Block,
    problem::{Code, Problem, Result},
};

/// Rows that are measured at a time.
const STRETCH: usize = 2048;

#[derive(Clone, Copy, Debug, Default)]
pub struct NullFit {
    weight: f64,
    /// The targets' weighted mean.
    pub mean: f64,
    /// Σ weight × the deviance from that mean.
    deviance: f64,
}

impl NullFit {
    pub fn of(loss: Loss, targets: &[f64], weights: &[f64]) -> Self {
        let mut all = Self::default();
        for (targets, weights) in targets.chunks(STRETCH).zip(weights.chunks(STRETCH)) {
            let (mean, weight) = (loss.best_constant(targets, weights)[0], weights.iter().sum());
            let length = targets.len().next_multiple_of(Block::LANES);
            let padded = |values: &[f64]| [values, &vec![0.0; length - values.len()]].concat();
            let deviance = (mean > 0.0).then(|| {
                let batch = LossBatch {
                    targets: &padded(targets),
                    weights: &padded(weights),
                    scores: &mut vec![mean.ln(); length],
                    curvatures: &mut vec![0.0; length],
                };
                2.0 * loss.differentiate(&[0], batch)
            });
            all.merge(loss, Self { weight, mean, deviance: deviance.unwrap_or(0.0) });
        }
        all
    }

    /// These deviances are Bregman divergences, and so add up over parts as variances do.
    pub fn merge(&mut self, loss: Loss, other: Self) {
        let parts = [*self, other].into_iter().filter(|part| part.weight > 0.0);
        let weight = self.weight + other.weight;
        let mean = parts.clone().map(|part| part.weight / weight * part.mean).sum();
        let deviance = parts.map(|part| part.weight * part.mean_deviance_from(loss, mean)).sum();
        *self = Self { weight, mean, deviance };
    }

    /// The mean deviance of always predicting `constant`.
    pub fn mean_deviance_from(self, loss: Loss, constant: f64) -> f64 {
        self.deviance / self.weight + loss.deviance(&[constant], self.mean)
    }

    /// The mean deviance of the targets over their mean: about their squared relative spread, but
    /// not ruled by one huge target. It is held above 0, so that it can divide.
    pub fn relative_deviance(self, loss: Loss) -> f64 {
        (self.deviance / self.weight / self.mean.powf(loss.degree())).max(1e-12)
    }

    /// Refuses targets whose mean has no logarithm.
    pub fn checked(self) -> Result<Self> {
        let detail = match self.mean {
            0.0 => "Every target of these rows is 0, so they have no rate to learn.",
            mean if (1e-150..1e150).contains(&mean) => return Ok(self),
            _ => "The targets are too large or too small to compute with; use other units.",
        };
        Err(Problem::new(Code::UnsuitableData, detail))
    }
}
