//! A fully connected neural network, trained by Adam on shuffled mini-batches.

mod activation;
mod adam;
mod fit;
mod layout;
mod model;
mod objective;
mod params;
mod passes;
mod stopping;
mod targets;
#[cfg(test)]
mod tests;

pub use activation::Activation;
pub use model::{DenseLayer, NetworkModel};

pub use params::Network;

use self::passes::Passes;
use super::{
    About, Advice, Algorithm, Encoding, Fit, Loss, Parameters, Shape, Training, gathered::Gathered,
};
use crate::{
    compute::Context,
    problem::{Problem, Result, require},
};

const MOST_HIDDEN_LAYERS: usize = 10;
const MOST_UNITS: usize = 2048;

impl Algorithm for Network {
    type Fitted = NetworkModel;

    const ABOUT: About = About {
        title: "Neural network",
        summary: "For smooth, curved relations.",
        advice: Some(Advice {
            if_underfit: "Raise `epochs`, widen `hidden`, or add columns.",
            if_overfit: "Raise `lambda`, narrow `hidden`, or add rows.",
        }),
        fits_any_loss: true,
        ..About::USUAL
    };

    fn encoding(&self) -> Encoding {
        Encoding::Dense
    }

    fn stops_early(&self) -> bool {
        self.early_stopping.unwrap_or(self.epochs.is_none())
    }

    fn products_per_row(fitted: &NetworkModel, _: usize) -> usize {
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
