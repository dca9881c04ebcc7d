//! The network's parameters, and the defaults that depend on the table.

use super::{Activation, layout::ParameterLayout};
use crate::learn::{
    Loss, Shape,
    parameters::{Allowed::*, parameters},
};

parameters! {
    /// Minimises J = mean loss + λΣw² / 2m over m rows, where biases are not penalised. The loss is
    /// the log loss of a softmax, or the job's loss of the standardised target.
    ///
    /// The learning rate is constant, and the model is a running average of the weights. Nothing
    /// depends on the planned length, so a shorter run is the exact start of a longer one.
    pub struct Network {
        /// The units in each hidden layer, such as 64, 32. With none it is a linear model.
        hidden: Vec<usize> = vec![128, 64], label "Hidden layers";
        /// The function of the hidden units.
        activation: Activation = Activation::Relu;
        /// More makes a simpler model. On m rows the default is √m / 20 for classes and √m / 40 for
        /// numbers, and at most m / 500.
        lambda: f64, label "Penalty λ", allow AtLeast(0);
        /// The size of Adam's steps. The default is 0.003, and less for layers of over 128 units.
        learning_rate: f64, allow Positive;
        /// Rows for each step; by default from 32 to 256, growing with the table.
        batch_size: usize, allow AtLeast(1);
        /// Passes over the rows; with early stopping, the most. The default falls as the table grows.
        epochs: usize, allow Between(1, 1_000_000);
        /// Whether to keep the epoch that does best on held-out rows. On unless `epochs` is given.
        early_stopping: bool;
    }
}

impl Network {
    pub(super) fn layout(&self, shape: Shape, outputs: usize) -> ParameterLayout {
        ParameterLayout::new(shape.dense, &self.hidden(), outputs)
    }

    pub fn batch_size(&self, rows: usize) -> usize {
        self.batch_size.unwrap_or((rows / 64).next_power_of_two().clamp(32, 256))
    }

    /// Wide layers sum more changed weights into each unit, so they need smaller steps.
    pub(super) fn learning_rate(&self) -> f64 {
        let widest = self.hidden().iter().fold(128, |widest, &units| units.max(widest));
        self.learning_rate.unwrap_or(0.003 * 128.0 / widest as f64)
    }

    /// The penalty on each row fades as the table grows, but is capped so that it cannot outweigh
    /// a handful of rows. Weights scale it, so that their unit does not matter.
    pub(super) fn lambda(&self, rows: usize, total_weight: f64, loss: Loss) -> f64 {
        let per_row = if loss.classes().is_none() { 0.025 } else { 0.05 } / (rows as f64).sqrt();
        self.lambda.unwrap_or(per_row.min(0.002) * total_weight)
    }

    /// Enough for some thousands of steps, and for several passes over a table of any size.
    pub(super) fn epochs(&self, steps_per_epoch: usize, is_watched: bool) -> usize {
        let (steps, least, most) = if is_watched { (12_000, 30, 1000) } else { (2000, 10, 500) };
        self.epochs.unwrap_or((steps / steps_per_epoch).clamp(least, most))
    }
}
