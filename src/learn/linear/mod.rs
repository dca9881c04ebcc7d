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
mod levels;
mod memory;
mod model;
mod moments;
mod objective;
mod options;
mod params;
mod precise;
mod precondition;
mod quantile;
mod rank;
mod scores;
mod separation;
mod solve;
mod statistics;
mod summary;
#[cfg(test)]
mod tests;
mod warnings;

pub use model::LinearModel;
pub use params::{Lambda, Linear, Logistic, Multiclass, Solver};

use self::{
    fit::{PenaltyPath, prepare},
    objective::MeanLoss,
};
use super::{
    About, Advice, Algorithm, Encoding, Fit, Loss, Parameter, Parameters, RowPlot, Shape, Task,
    Training, optimise::Iterate,
};
use crate::{
    compute::Context,
    problem::{Problem, Result},
};

impl Algorithm for Linear {
    type Fitted = LinearModel;

    const ABOUT: About = About {
        title: "Linear regression",
        summary: "For a number. Gives coefficients.",
        tasks: &[Task::Regression],
        advice: Some(Advice {
            if_underfit: "Raise `degree`, lower `lambda`, or try the algorithm `auto`.",
            if_overfit: "Set `lambda` to \"auto\", lower `degree`, or add rows.",
        }),
        plot: Some(RowPlot::Cost),
        reads_sparse: true,
        fits_any_loss: true,
        can_be_monotone: true,
        ..About::USUAL
    };

    fn parameters() -> Vec<Parameter> {
        Self::describe().into_iter().filter(|parameter| parameter.name != "multiclass").collect()
    }

    fn encoding(&self) -> Encoding {
        Encoding::Linear
    }

    fn has_intercept(&self) -> bool {
        self.intercept()
    }

    fn check(&self) -> Result<()> {
        if self.multiclass.is_some() {
            return Err(Problem::invalid("params.multiclass", "given", "left out for `linear`"));
        }
        self.check_values()
    }

    fn check_loss(&self, loss: Loss, is_monotone: bool) -> Result<()> {
        let (given, needs) = match self.solver() {
            _ if self.descends() && loss.greatest_curvature().is_infinite() => {
                ("gradient descent", "this `loss`, for which no learning rate is safe")
            }
            Solver::NormalEquation if !loss.is_quadratic() => ("`normal_equation`", "this `loss`"),
            Solver::NormalEquation if is_monotone => ("`normal_equation`", "`monotone`"),
            _ => return Ok(()),
        };
        let allowed = format!("`auto`, `newton` or `lbfgs` with {needs}");
        Err(Problem::invalid("params.solver", given, allowed))
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        loss.map_or(0, |loss| memory::estimate(self, shape, loss))
    }

    fn cache_memory(&self, shape: Shape) -> u64 {
        memory::kept_blocks(self, shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        PenaltyPath::new(data).fit(self, context)
    }

    /// The rows are prepared once, and each candidate starts from the minimum of the one before.
    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        let mut series = PenaltyPath::new(data);
        candidates.iter().map(|(params, context)| series.fit(params, context)).collect()
    }
}

impl Algorithm for Logistic {
    type Fitted = LinearModel;

    const ABOUT: About = About {
        title: "Logistic regression",
        summary: "For classes. Gives coefficients.",
        tasks: &[Task::Classification],
        ..Linear::ABOUT
    };

    fn encoding(&self) -> Encoding {
        Encoding::Linear
    }

    fn has_intercept(&self) -> bool {
        self.0.intercept()
    }

    fn check(&self) -> Result<()> {
        if self.0.solver == Some(Solver::NormalEquation) {
            let allowed = "`auto`, `newton`, `lbfgs` or `gradient_descent` for `logistic`";
            return Err(Problem::invalid("params.solver", "`normal_equation`", allowed));
        }
        self.0.check_values()
    }

    fn check_loss(&self, loss: Loss, is_monotone: bool) -> Result<()> {
        self.0.check_loss(loss, is_monotone)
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
        let mut series = PenaltyPath::new(data);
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
            Ok(Iterate::at(fitter.design.for_solver(theta)?, objective, &penalty, None)?.cost)
        };
        thetas.iter().map(cost).collect()
    }
}
