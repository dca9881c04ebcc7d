//! The cost J of a small linear or logistic model as a function of θ, and the solver's path over it.

use rayon::prelude::*;
use serde_json::Value;

use super::spacing::extent;
use crate::{
    compute::{Context, Point},
    learn::{
        Algorithm, Fit, Loss, Matrix, RowPlot, Task, Training,
        linear::{Lambda, Linear},
    },
    problem::Result,
    train::{DesignSample, FitSettings},
};

/// A diverging path is followed until its cost is this many times the first, but for at least
/// `FEWEST_STEPS`.
const GREATEST_CLIMB: f64 = 30.0;
const FEWEST_STEPS: usize = 2;

/// What a fit's cost is made of.
#[derive(Clone, Copy)]
pub struct Descent<'a> {
    pub design: &'a DesignSample,
    pub settings: &'a FitSettings,
}

impl Descent<'_> {
    fn param(self, name: &str) -> Value {
        self.settings.params.get(name).cloned().unwrap_or_default()
    }

    fn loss(self) -> Loss {
        if self.settings.algorithm.task() == Some(Task::Regression) {
            Loss::Squared
        } else {
            Loss::Logistic
        }
    }

    pub(super) fn is_gradient_descent(self) -> bool {
        self.param("solver") == "gradient_descent" || self.param("learning_rate").is_number()
    }

    /// The label of each θ. `None` unless the cost has one θ for each term, and the history fits it.
    pub(super) fn labels(self, history: &[Point]) -> Option<Vec<String>> {
        // A job that is still choosing its λ has no one cost.
        let is_plain = self.settings.algorithm.about()?.plot == Some(RowPlot::Cost)
            && !self.param("lambda").is_string()
            && (self.loss() == Loss::Squared
                || self.design.targets.iter().all(|class| *class <= 1.0));
        let intercept = (self.param("intercept") != false).then_some((0, "intercept"));
        let terms = (1..).zip(self.design.terms.iter().map(|term| term.name.as_str()));
        let label = |(number, name): (u32, &str)| {
            let lower = |digit: char| char::from_u32('₀' as u32 + digit.to_digit(10)?);
            format!(
                "θ{} ({name})",
                number.to_string().chars().filter_map(lower).collect::<String>()
            )
        };
        let labels: Vec<String> = intercept.into_iter().chain(terms).map(label).collect();
        let agrees = history
            .iter()
            .filter_map(|point| point.theta.as_ref())
            .all(|theta| theta.len() == labels.len());
        (is_plain && agrees && !labels.is_empty() && !self.design.targets.is_empty())
            .then_some(labels)
    }
}

/// J on the design's rows.
pub(super) struct Cost {
    rows: Matrix,
    params: Linear,
    loss: Loss,
}

impl Cost {
    pub fn new(descent: Descent<'_>) -> Self {
        let (design, mut rows) = (descent.design, descent.design.matrix());
        let sampled = design.targets.len();
        // Each row of a sample stands for several, so that the penalty keeps its strength.
        if sampled < design.of_rows {
            rows.weights.resize(sampled, 1.0);
            rows.weights
                .iter_mut()
                .for_each(|weight| *weight *= design.of_rows as f64 / sampled as f64);
        }
        let lambda = Some(Lambda::Value(descent.param("lambda").as_f64().unwrap_or(0.0)));
        let (l1_ratio, intercept) =
            (descent.param("l1_ratio").as_f64(), descent.param("intercept").as_bool());
        let params = Linear { lambda, l1_ratio, intercept, ..Linear::default() };
        Self { rows, params, loss: descent.loss() }
    }

    fn training(&self) -> Training<'_> {
        Training { rows: &self.rows, loss: Some(self.loss), watched: None }
    }

    /// J at each θ. One that overflows is the largest number.
    pub fn at(&self, thetas: &[Vec<f64>]) -> Result<Vec<f64>> {
        let some =
            |thetas: &[Vec<f64>]| self.params.costs(self.training(), thetas, &Context::new(0));
        let costs: Vec<Vec<f64>> = thetas.par_chunks(512).map(some).collect::<Result<_>>()?;
        Ok(costs.into_iter().flatten().map(|cost| cost.min(f64::MAX)).collect())
    }

    /// The θ of least cost, listed like a history's, if there is one.
    pub fn minimum(&self, length: usize) -> Option<Vec<f64>> {
        let Fit { fitted, converged, .. } =
            self.params.fit(self.training(), &Context::new(0)).ok()?;
        // A model without an intercept stores 0 for it.
        converged.then(|| fitted.theta[fitted.theta.len() - length..].to_vec())
    }
}

/// The history's θ and cost, up to where a diverging path has left any useful view.
pub(super) struct Trajectory<'a> {
    pub steps: Vec<(&'a [f64], f64)>,
    pub is_cut: bool,
}

impl<'a> Trajectory<'a> {
    pub fn new(history: &'a [Point]) -> Self {
        let mut steps: Vec<_> = history
            .iter()
            .filter_map(|point| Some((point.theta.as_deref()?, point.cost)))
            .collect();
        let beyond = steps.iter().position(|(_, cost)| *cost > GREATEST_CLIMB * steps[0].1);
        let kept = beyond.map_or(steps.len(), |index| index.max(FEWEST_STEPS + 1));
        let is_cut = kept < steps.len();
        steps.truncate(kept);
        Self { steps, is_cut }
    }

    /// How far the path gets from `centre` along one θ.
    pub fn reach(&self, index: usize, centre: f64) -> f64 {
        extent(self.steps.iter().map(|(theta, _)| (theta[index] - centre).abs()))
            .map_or(0.0, |ends| ends[1])
    }
}
