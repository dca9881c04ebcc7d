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
mod loss;
mod memory;
mod model;
mod moments;
mod notices;
mod objective;
mod params;
mod precise;
mod precondition;
mod rank;
mod separation;
mod solve;
mod statistics;
mod survey;
#[cfg(test)]
mod tests;

pub use inference::{Coefficient, Inference, Scaled};
pub use model::{LinearModel, Link, Spread};
pub use params::{Lambda, Linear, Logistic, Multiclass, Solver};
pub use statistics::Statistics;

use self::{
    fit::{Series, prepare},
    layout::Layout,
    loss::Loss,
    objective::MeanLoss,
};
use super::{Algorithm, Fit, Shape, Training, optimise::State};
use crate::{
    compute::Context,
    problem::{Problem, Result},
};

impl Algorithm for Linear {
    type Fitted = LinearModel;

    fn check(&self) -> Result<()> {
        self.check_values()
    }

    fn memory(&self, shape: Shape, _classes: usize) -> u64 {
        memory::estimate(self, shape, Link::Identity, 1)
    }

    fn cache_memory(&self, shape: Shape) -> u64 {
        memory::kept_blocks(self, shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        Series::new(data).fit(self, Link::Identity, context)
    }

    /// One pass over the rows serves every candidate.
    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        let mut series = Series::new(data);
        let fit = |(params, context): &(Self, Context)| series.fit(params, Link::Identity, context);
        candidates.iter().map(fit).collect()
    }
}

impl Algorithm for Logistic {
    type Fitted = LinearModel;

    fn check(&self) -> Result<()> {
        if self.solver == Some(Solver::NormalEquation) {
            let allowed = "`auto`, `newton`, `lbfgs` or `gradient_descent` for `logistic`";
            return Err(Problem::invalid("params.solver", "`normal_equation`", allowed));
        }
        self.shared().check_values()
    }

    fn memory(&self, shape: Shape, classes: usize) -> u64 {
        let link = self.link(classes);
        memory::estimate(&self.shared(), shape, link, Loss::new(link, classes).scores())
    }

    fn cache_memory(&self, shape: Shape) -> u64 {
        memory::kept_blocks(&self.shared(), shape)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.fit_in(&mut Series::new(data), data.classes, context)
    }

    /// Each candidate starts from the minimum of the one before.
    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        let mut series = Series::new(data);
        let fit =
            |(params, context): &(Self, Context)| params.fit_in(&mut series, data.classes, context);
        candidates.iter().map(fit).collect()
    }
}

impl Logistic {
    /// See [`Linear::costs`].
    pub fn costs(
        &self,
        data: Training<'_>,
        thetas: &[Vec<f64>],
        context: &Context,
    ) -> Result<Vec<f64>> {
        self.shared().costs_under(self.link(data.classes), data, thetas, context)
    }

    pub fn has_intercept(&self) -> bool {
        self.shared().has_intercept()
    }

    fn link(&self, classes: usize) -> Link {
        match self.multiclass.unwrap_or_default() {
            _ if classes <= 2 => Link::Logit,
            Multiclass::Softmax => Link::Softmax,
            Multiclass::OneVsAll => Link::OneVsAll,
        }
    }

    fn fit_in(
        &self,
        series: &mut Series<'_>,
        classes: usize,
        context: &Context,
    ) -> Result<Fit<Self>> {
        let Fit { fitted, params, converged, iterations, cost, warnings } =
            series.fit(&self.shared(), self.link(classes), context)?;
        let multiclass = (classes > 2).then(|| self.multiclass.unwrap_or_default());
        let params = Self::from_shared(params, multiclass);
        Ok(Fit { fitted, params, converged, iterations, cost, warnings })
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
        self.costs_under(Link::Identity, data, thetas, context)
    }

    fn costs_under(
        &self,
        link: Link,
        data: Training<'_>,
        thetas: &[Vec<f64>],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let fitter = prepare(data, self, link, context)?;
        let (design, loss) = (&fitter.design, &fitter.loss);
        let layout = Layout { design, loss, scores: Loss::new(link, data.classes).scores() };
        let lambda = self.lambda.and_then(Lambda::value).unwrap_or(0.0);
        let (penalty, rows) =
            (fitter.penalty(lambda, self.l1_ratio()), MeanLoss::new(design, loss, context));
        let objective = fitter.objective(&rows, true);
        let cost = |theta: &Vec<f64>| {
            Ok(State::at(layout.for_solver(theta)?, objective, &penalty, None)?.cost)
        };
        thetas.iter().map(cost).collect()
    }
}
