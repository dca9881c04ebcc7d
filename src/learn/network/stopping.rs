//! Early stopping.

use crate::learn::aligned::Aligned;

/// An epoch counts as the best only after this many steps. Before then the network has hardly
/// begun, and only chance in a few watched rows would favour it.
const LEAST_STEPS: usize = 50;
/// Early stopping waits this many steps, three epochs and a third of the best run for a gain.
const PATIENCE_STEPS: usize = 200;
/// A smaller relative fall of the watched loss does not extend the wait.
const LEAST_GAIN: f64 = 2e-3;

/// The epoch that has done best on the watched rows.
pub struct BestEpoch {
    /// 0 until one counts.
    pub epoch: usize,
    loss: f64,
    pub theta: Aligned<f32>,
    /// The last epoch that was clearly better than those before it, and its loss.
    gain: (usize, f64),
    first_epoch: usize,
    patience: usize,
}

impl BestEpoch {
    pub fn new(theta: &Aligned<f32>, steps_per_epoch: usize, epochs: usize) -> Self {
        let first_epoch = LEAST_STEPS.div_ceil(steps_per_epoch).min(epochs);
        Self {
            epoch: 0,
            loss: f64::INFINITY,
            theta: theta.clone(),
            gain: (first_epoch, f64::INFINITY),
            first_epoch,
            patience: PATIENCE_STEPS.div_ceil(steps_per_epoch).max(3),
        }
    }

    /// Takes note of an epoch, and says whether to stop.
    pub fn is_final(&mut self, epoch: usize, loss: f64, theta: &[f32]) -> bool {
        if epoch >= self.first_epoch && loss < self.loss {
            (self.epoch, self.loss) = (epoch, loss);
            self.theta.copy_from_slice(theta);
            if loss < self.gain.1 * (1.0 - LEAST_GAIN) {
                self.gain = (epoch, loss);
            }
        }
        epoch >= self.gain.0 + self.patience.max(self.gain.0 / 3)
    }
}
