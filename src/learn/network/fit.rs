//! The epochs: shuffling, the cost history and divergence.

use std::sync::OnceLock;

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{
    Network, NetworkModel,
    adam::Adam,
    model::{MOST_WEIGHT, compress},
    objective::NetworkLoss,
    passes::Passes,
    stopping::BestEpoch,
    targets::{TargetUnits, standardise_targets},
};
use crate::{
    compute::{Context, Point, Rng, Rows},
    learn::{
        Algorithm, Blocks, Fit, Rescaling, TermKind, Training, gathered::Gathered,
        kernels::dispatch, survey::TableSummary,
    },
    problem::{Code, Problem, Result},
};

pub fn fit(params: &Network, data: Training<'_>, context: &Context) -> Result<Fit<Network>> {
    let (shape, loss) = (data.rows.shape(), data.required_loss()?);
    if shape.sparse > 0 {
        return Err(Problem::internal("a network was given sparse features"));
    }
    let activation = params.activation();
    let rescaling = standardising(data.rows, context)?;
    let mut rows = gather(data.rows, &rescaling, context)?;
    let watched = data.watched.filter(|watched| watched.shape().rows > 0);
    let stops_early = params.stops_early() && watched.is_some();
    let watched = watched.filter(|_| stops_early || context.keeps_history());
    let mut watched = watched.map(|rows| gather(rows, &rescaling, context)).transpose()?;
    let TargetUnits { centre: target_centre, scale: target_scale, score_unit, loss_unit } =
        standardise_targets(loss, &mut rows, watched.as_mut())?;

    let layout = params.layout(shape, loss.outputs());
    let objective = NetworkLoss { layout, activation, loss, score_unit, loss_unit };
    let lambda = params.lambda(shape.rows, rows.total_weight(), loss);
    let batch = params.batch_size(shape.rows).min(shape.rows);
    let steps_per_epoch = shape.rows.div_ceil(batch);
    let epochs = params.epochs(steps_per_epoch, stops_early);
    let mut run = Trainer::new(&objective, &rows, batch, (params.learning_rate(), lambda), context);

    let starting_cost = objective.starting_loss(&rows) + run.adam.penalty();
    let mut point = Point::new(0, starting_cost);
    let mut best = stops_early.then(|| BestEpoch::new(&run.adam.average, steps_per_epoch, epochs));
    let mut epoch = 0;
    let converged = loop {
        point.validation_cost = watched.as_ref().map(|rows| run.mean_loss(rows)).transpose()?;
        context.record(point.clone());
        context.advance(epoch as f64 / epochs as f64);
        if let (Some(best), Some(loss)) = (&mut best, point.validation_cost)
            && best.is_final(epoch, loss, &run.adam.average)
        {
            break true;
        }
        if epoch > 0 && (epoch == epochs || context.is_out_of_time()) {
            break epoch == epochs;
        }
        epoch += 1;
        point = Point::new(epoch, run.epoch()?);
        if point.cost.is_nan() || point.cost > 1000.0 * (starting_cost + 1.0) {
            context.record(point.clone());
            return Err(diverged(params, starting_cost, &point));
        }
    };

    let (length, theta) = match &best {
        Some(best) if best.epoch > 0 => (best.epoch, &best.theta),
        _ => (epoch, &run.adam.average),
    };
    let is_bounded = theta.iter().all(|&value| f64::from(value).abs() <= MOST_WEIGHT);
    if !is_bounded || point.cost > 2.0 * starting_cost + 0.1 {
        return Err(diverged(params, starting_cost, &point));
    }
    let (layers, classes) = (objective.layout.layers(theta), loss.classes().unwrap_or(0));
    let transposed = OnceLock::new();
    let fitted = NetworkModel {
        rescaling,
        layers,
        activation,
        classes,
        target_centre,
        target_scale,
        transposed,
    };
    let params = Network {
        hidden: Some(params.hidden()),
        activation: Some(activation),
        lambda: Some(lambda),
        learning_rate: Some(params.learning_rate()),
        batch_size: Some(batch),
        epochs: Some(length),
        early_stopping: Some(false),
    };
    Ok(Fit { fitted, params, converged, iterations: epoch, cost: point.cost, warnings: Vec::new() })
}

fn standardising(data: &dyn Blocks, context: &Context) -> Result<Rescaling> {
    let factor = |feature: usize, sd: f64| match data.terms()[feature].kind {
        _ if sd == 0.0 => 0.0,
        // Standardising a rare level's indicator would make it the loudest input.
        TermKind::Indicator => 1.0,
        _ => sd.recip(),
    };
    Ok(Rescaling::new(&TableSummary::of(data, context)?.columns, factor))
}

/// The first two steps of a prediction, in single precision.
pub fn gather(data: &dyn Blocks, rescaling: &Rescaling, context: &Context) -> Result<Gathered> {
    let mut rows = Gathered::new(data, data.shape().dense, rescaling, context)?;
    rows.cells.par_chunks_mut(1 << 16).for_each(|cells| dispatch!(compress(cells)));
    Ok(rows)
}

fn diverged(params: &Network, starting_cost: f64, point: &Point) -> Problem {
    let reached = match point.cost {
        cost if cost.is_finite() => format!("{cost:.3e}"),
        _ => "more than a number can hold".to_owned(),
    };
    let (epoch, rate) = (point.iteration, params.learning_rate());
    let detail = format!(
        "The cost went from {starting_cost:.3e} to {reached} by epoch {epoch}. \
         Try a `learning_rate` well below {rate}."
    );
    Problem::new(Code::Diverged, detail).in_field("params.learning_rate")
}

/// A network in training.
struct Trainer<'a> {
    objective: &'a NetworkLoss,
    rows: &'a Gathered,
    batch: usize,
    context: &'a Context,
    adam: Adam,
    passes: Passes,
    order: Vec<u32>,
    rng: Rng,
}

impl<'a> Trainer<'a> {
    fn new(
        objective: &'a NetworkLoss,
        rows: &'a Gathered,
        batch: usize,
        (learning_rate, lambda): (f64, f64),
        context: &'a Context,
    ) -> Self {
        let (layout, theta) = (&objective.layout, objective.start(rows, &mut context.rng(0)));
        // A greater decay would overflow, and this one already leaves no weight.
        let decay = (lambda / rows.total_weight()).min(1e9);
        let adam = Adam::new(theta, learning_rate, decay, layout.weights().end);
        let (passes, order) = (Passes::new(layout, batch), (0..rows.shape.rows as u32).collect());
        Self { objective, rows, batch, context, adam, passes, order, rng: context.rng(1) }
    }

    /// Steps through all rows, and returns the cost as the steps met it.
    fn epoch(&mut self) -> Result<f64> {
        self.order.shuffle(&mut self.rng);
        let total_weight = self.rows.total_weight();
        // A short last batch gets the same scale, so that each row counts the same.
        let scale = Some(self.order.len() as f64 / self.batch as f64 / total_weight);
        let mut loss = 0.0;
        for batch in self.order.chunks(self.batch) {
            let rows = (self.rows, Rows::Picked(batch));
            loss += self.passes.run(self.objective, &self.adam.theta, rows, scale, self.context)?;
            self.adam.step(&self.passes.gradients);
        }
        Ok(loss / total_weight + self.adam.penalty())
    }

    /// The mean loss of the averaged network, without the penalty.
    fn mean_loss(&mut self, data: &Gathered) -> Result<f64> {
        let rows = (data, Rows::Run(0..data.shape.rows));
        let loss = self.passes.run(self.objective, &self.adam.average, rows, None, self.context)?;
        Ok(loss / data.total_weight())
    }
}
