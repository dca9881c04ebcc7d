//! Linear and logistic regression. `docs/linear.md` describes the methods.

mod choose;
mod descent;
mod design;
mod finish;
mod fit;
mod fitter;
mod inference;
mod layout;
mod least_squares;
mod memory;
mod model;
mod moments;
mod notices;
mod objective;
mod params;
mod precise;
mod precondition;
mod rank;
mod scores;
mod separation;
mod solve;
mod statistics;
mod survey;
#[cfg(test)]
mod tests;

pub use inference::{Coefficient, Inference, Scaled};
pub use model::{LinearModel, Spread};
pub use params::{Lambda, Linear, Logistic, Multiclass, Solver};
pub use statistics::Statistics;

use self::{
    fit::{Series, prepare},
    objective::MeanLoss,
};
use super::{Algorithm, Fit, Loss, Shape, Training, optimise::State};
use crate::{
    compute::Context,
    problem::{Problem, Result},
};

impl Algorithm for Linear {
    type Fitted = LinearModel;

    fn check(&self) -> Result<()> {
        if self.multiclass.is_some() {
            return Err(Problem::invalid("params.multiclass", "given", "left out for `linear`"));
        }
        self.check_values()
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        loss.map_or(0, |loss| memory::estimate(self, shape, loss))
    }

    fn cache_memory(&self, shape: Shape) -> u64 {
        memory::kept_blocks(self, shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        Series::new(data).fit(self, context)
    }

    /// The rows are prepared once, and each candidate starts from the minimum of the one before.
    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        let mut series = Series::new(data);
        candidates.iter().map(|(params, context)| series.fit(params, context)).collect()
    }
}

impl Algorithm for Logistic {
    type Fitted = LinearModel;

    fn check(&self) -> Result<()> {
        if self.0.solver == Some(Solver::NormalEquation) {
            let allowed = "`auto`, `newton`, `lbfgs` or `gradient_descent` for `logistic`";
            return Err(Problem::invalid("params.solver", "`normal_equation`", allowed));
        }
        self.0.check_values()
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        self.0.memory(shape, loss)
    }

    fn cache_memory(&self, shape: Shape) -> u64 {
        self.0.cache_memory(shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.0.fit(data, context).map(as_logistic)
    }

    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        let mut series = Series::new(data);
        candidates
            .iter()
            .map(|(own, context)| series.fit(&own.0, context).map(as_logistic))
            .collect()
    }
}

fn as_logistic(fit: Fit<Linear>) -> Fit<Logistic> {
    let Fit { fitted, params, converged, iterations, cost, warnings } = fit;
    Fit { fitted, params: Logistic(params), converged, iterations, cost, warnings }
}

impl Logistic {
    pub fn has_intercept(&self) -> bool {
        self.0.has_intercept()
    }
}

impl Linear {
    /// J on `data` at each θ, listed like `initial`. A λ that is not a number counts as 0.
    pub fn costs(
        &self,
        data: Training<'_>,
        thetas: &[Vec<f64>],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let fitter = prepare(data, self, context)?;
        let lambda = self.lambda.and_then(Lambda::value).unwrap_or(0.0);
        let penalty = fitter.penalty(lambda, self.l1_ratio());
        let rows = MeanLoss::new(&fitter.design, context);
        let objective = fitter.objective(&rows, true);
        let cost = |theta: &Vec<f64>| {
            Ok(State::at(fitter.design.for_solver(theta)?, objective, &penalty, None)?.cost)
        };
        thetas.iter().map(cost).collect()
    }
}
