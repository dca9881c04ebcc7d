//! A fully connected neural network, trained by Adam on shuffled mini-batches.

mod activation;
mod adam;
mod fit;
mod layout;
mod model;
mod objective;
mod passes;
mod stopping;
#[cfg(test)]
mod tests;

pub use activation::Activation;
pub use model::{Fitted, Layer};

use self::{layout::Layout, passes::Passes};
use super::{
    About, Advice, Algorithm, Encoding, Fit, Loss, Parameters, Shape, Training,
    gathered::Gathered,
    parameters::{Allowed::*, parameters},
};
use crate::{
    compute::Context,
    problem::{Problem, Result, require},
};

const MOST_HIDDEN_LAYERS: usize = 10;
const MOST_UNITS: usize = 2048;

parameters! {
    /// Minimises J = mean loss + λΣw² / 2m over m rows, where biases are not penalised. The loss is
    /// the log loss of a softmax, or half the squared error of the standardised target.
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
    fn layout(&self, shape: Shape, outputs: usize) -> Layout {
        Layout::new(shape.dense, &self.hidden(), outputs)
    }

    fn batch_size(&self, rows: usize) -> usize {
        self.batch_size.unwrap_or((rows / 64).next_power_of_two().clamp(32, 256))
    }

    /// Wide layers sum more changed weights into each unit, so they need smaller steps.
    fn learning_rate(&self) -> f64 {
        let widest = self.hidden().iter().fold(128, |widest, &units| units.max(widest));
        self.learning_rate.unwrap_or(0.003 * 128.0 / widest as f64)
    }

    /// The penalty on each row fades as the table grows, but is capped so that it cannot outweigh
    /// a handful of rows. Weights scale it, so that their unit does not matter.
    fn lambda(&self, rows: usize, total_weight: f64, loss: Loss) -> f64 {
        let per_row = if loss.classes().is_none() { 0.025 } else { 0.05 } / (rows as f64).sqrt();
        self.lambda.unwrap_or(per_row.min(0.002) * total_weight)
    }

    /// Enough for some thousands of steps, and for several passes over a table of any size.
    fn epochs(&self, steps_per_epoch: usize, is_watched: bool) -> usize {
        let (steps, least, most) = if is_watched { (12_000, 30, 1000) } else { (2000, 10, 500) };
        self.epochs.unwrap_or((steps / steps_per_epoch).clamp(least, most))
    }
}

impl Algorithm for Network {
    type Fitted = Fitted;

    const ABOUT: About = About {
        title: "Neural network",
        summary: "For smooth, curved relations.",
        advice: Some(Advice {
            if_underfit: "Raise `epochs`, widen `hidden`, or add columns.",
            if_overfit: "Raise `lambda`, narrow `hidden`, or add rows.",
        }),
        ..About::USUAL
    };

    fn encoding(&self) -> Encoding {
        Encoding::Dense
    }

    fn stops_early(&self) -> bool {
        self.early_stopping.unwrap_or(self.epochs.is_none())
    }

    fn products_per_row(fitted: &Fitted, _: usize) -> usize {
        fitted.layers.iter().map(|layer| layer.weights.len()).sum()
    }

    fn check(&self) -> Result<()> {
        if self.hidden().len() > MOST_HIDDEN_LAYERS {
            let given = format!("{} layers long", self.hidden().len());
            let allowed = format!("at most {MOST_HIDDEN_LAYERS}");
            return Err(Problem::invalid("params.hidden", given, allowed));
        }
        let allowed = format!("a number of units from 1 to {MOST_UNITS}");
        for (layer, &units) in self.hidden().iter().enumerate() {
            let field = format!("params.hidden[{layer}]");
            require(&field, Some(units), &allowed, |units| (1..=MOST_UNITS).contains(&units))?;
        }
        self.check_ranges()
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        let layout = self.layout(shape, loss.map_or(1, Loss::outputs));
        let batch = self.batch_size(shape.rows).min(shape.rows);
        // Watched rows are seldom more than a third as many again.
        let rows = Gathered::memory(shape.rows + shape.rows / 3, shape.dense + 1);
        // Adam's four vectors, the best epoch's, and the model in double precision.
        rows + Passes::memory(&layout, batch) + 7 * 4 * layout.len() as u64
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        fit::fit(self, data, context)
    }
}
