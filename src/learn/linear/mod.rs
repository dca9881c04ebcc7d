//! Linear and logistic regression. `docs/linear.md` describes the methods.

mod choose;
mod descent;
mod design;
mod fit;
mod fitter;
mod inference;
mod layout;
mod least_squares;
mod loss;
mod model;
mod moments;
mod notices;
mod objective;
mod params;
mod precise;
mod precondition;
mod rank;
mod separation;
mod survey;

pub use inference::{Coefficient, Inference, Scaled, Statistics};
pub use model::{LinearModel, Link, Spread};
pub use params::{Lambda, Linear, Logistic, Multiclass, Solver};

use self::{
    design::KEPT_BYTES,
    fit::{Series, prepare},
    fitter::{default_solver, suits_gram},
    layout::Layout,
    loss::Loss,
    objective::MeanLoss,
};
use super::{Algorithm, Fit, Shape, Training};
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
        self.bytes(shape, Link::Identity, 1)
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
        self.shared().bytes(shape, link, Loss::new(link, classes).scores())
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
            Ok(super::optimise::State::at(layout.for_solver(theta)?, objective, &penalty, None)?
                .cost)
        };
        thetas.iter().map(cost).collect()
    }

    fn bytes(&self, shape: Shape, link: Link, scores: usize) -> u64 {
        let solver = match self.solver.unwrap_or_default() {
            Solver::Auto => default_solver(shape, link, scores, true),
            solver => solver,
        };
        let [rows, side, scores, threads] =
            [shape.rows, 1 + shape.dense, scores, rayon::current_num_threads()].map(|n| n as f64);
        let parameters = (1 + shape.width()) as f64 * scores;
        let folds = if matches!(self.lambda, Some(Lambda::Value(_))) {
            0.0
        } else {
            (1e4 / rows).ceil().min(5.0)
        };
        // The sums of the stripes that are alive at once.
        let stripes = (rows / (4.0 * side)).clamp(1.0, 7.0 * threads);
        let has_gram =
            suits_gram(shape) || matches!(solver, Solver::NormalEquation | Solver::Newton);
        let mut numbers =
            40.0 * parameters + (7.0 * threads).min(shape.blocks() as f64) * parameters;
        if has_gram {
            numbers += (stripes + 5.0 + scores) * side * side;
        }
        let work = (rows + parameters) * parameters * parameters;
        if link != Link::Identity
            && (solver == Solver::Newton || (has_gram && work <= inference::MOST_MULTICLASS_WORK))
        {
            numbers += (stripes / 2.0 + 4.0) * (side * scores).powi(2);
        }
        let blocks = 3.0 * threads * shape.block_rows() as f64 * (side + 2.0 * scores);
        // Blocks are kept for all rows or their sample, for watched rows, and for each fold.
        let row_bytes = 8.0 * (side + 1.0) + 12.0 * shape.sparse.min(1000) as f64;
        let kept = (rows * row_bytes).min(KEPT_BYTES as f64) * (2.0 + 1.25 * folds);
        (8.0 * (numbers * (1.0 + folds) + blocks) + kept + 9.0 * rows) as u64
    }
}
