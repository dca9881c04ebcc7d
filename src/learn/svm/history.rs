//! One cost history from those of all the machines.

use ndarray::Array2;

use super::{SvmModel, model::ABSENT, one_vs_rest::Machine};
use crate::{
    compute::{Context, Point},
    learn::{Block, Blocks, fold_blocks},
    problem::Result,
};

/// Records the sum of the machines' costs, and returns the last point. Only that has a cost on
/// the watched rows, since each one takes a whole prediction.
pub fn record(
    machines: &[Machine],
    fitted: &SvmModel,
    watched: Option<&dyn Blocks>,
    context: &Context,
) -> Result<Point> {
    let watched = watched.filter(|_| context.keeps_history());
    let validation_cost = watched.map(|rows| mean_hinge_loss(fitted, rows, context)).transpose()?;
    let point = |iteration: usize| {
        let cost = |machine: &Machine| machine.costs[iteration.min(machine.costs.len() - 1)];
        Point::new(iteration, machines.iter().map(cost).sum())
    };
    let last = machines.iter().map(|machine| machine.costs.len() - 1).max().unwrap_or(0);
    (0..last).for_each(|iteration| context.record(point(iteration)));
    let last = Point { validation_cost, ..point(last) };
    context.record(last.clone());
    Ok(last)
}

fn mean_hinge_loss(fitted: &SvmModel, rows: &dyn Blocks, context: &Context) -> Result<f64> {
    let first_class = fitted.classes - fitted.intercepts.len();
    let step = |(loss, weight): &mut (f64, f64), block: &Block, _| {
        let mut margins = Array2::zeros((block.rows(), fitted.intercepts.len()));
        fitted.margins(block, margins.view_mut());
        for ((row, machine), &margin) in margins.indexed_iter() {
            let side =
                if block.target()[row] as usize == first_class + machine { 1.0 } else { -1.0 };
            let margin = if margin == ABSENT { -1.0 } else { margin };
            *loss += block.weights()[row] * (1.0 - side * margin).max(0.0);
        }
        *weight += block.weights().iter().sum::<f64>();
    };
    let merge =
        |left: &mut (f64, f64), right: (f64, f64)| *left = (left.0 + right.0, left.1 + right.1);
    fold_blocks(rows, context, || (0.0, 0.0), step, merge).map(|(loss, weight)| loss / weight)
}
