//! From a minimum to a model, its warnings and the parameters that were really used.

use std::sync::Arc;

use ndarray::{ArrayView2, s};

use super::{
    Lambda, Linear, LinearModel, Solver,
    fitter::LinearFitter,
    inference::FitRecord,
    options::SolverOptions,
    precondition::centre_classes,
    rank::Redundancy,
    separation::largest_features,
    solve::SolverOutcome,
    warnings::{self, Reason},
};
use crate::{
    compute::Context,
    learn::{Blocks, Fit, Loss, Predictor, kernels::out_of_range, optimise::Curvature},
    problem::{Result, Warning},
};

pub(super) struct Minimum {
    pub run: SolverOptions,
    pub outcome: SolverOutcome,
    pub lambda: f64,
    /// Why λ was chosen, if it was.
    pub reason: Option<Reason>,
    /// The features that alone are penalised, ascending.
    pub held: Vec<usize>,
}

impl Minimum {
    pub fn finish(
        mut self,
        given: &Linear,
        fitter: &LinearFitter<'_>,
        context: &Context,
    ) -> Result<Fit<Linear>> {
        let (design, loss, converged) = (&fitter.design, fitter.loss(), self.has_converged());
        let mut warnings = self.warnings(fitter);
        let redundancy = self.redundancy(fitter, context)?;
        warnings.extend(
            redundancy.iter().flat_map(|r| warnings::redundant(design.terms(), &r.involved)),
        );
        let may_tidy = !given.is_step_by_step();
        if may_tidy {
            self.tidy(fitter, redundancy.is_some(), context)?;
        }
        let is_classical = converged
            && loss.level().is_none()
            && self.run.batch_size.is_none()
            && !fitter.lacks_a_class()
            && (may_tidy || !loss.couples_scores());
        let redundancy = redundancy.filter(|_| is_classical);
        let params = self.params_used(given, loss);

        let SolverOutcome { solution, curvature, solved, .. } = self.outcome;
        let (state, is_classical) = (solution.state, redundancy.is_some());
        let mut gradient = self.run.penalty.subgradient(&state.theta, &state.gradient);
        design.shift.undo_in_gradient(&mut gradient, fitter.scores());
        let theta = design.for_model(&state.theta).into_iter().collect();
        let has_likelihood = is_classical && loss.is_quadratic();
        let record = FitRecord {
            theta: state.theta,
            gradient: design.widen(&gradient),
            columns: design.columns(),
            loss,
            mean_loss: state.loss,
            summary: fitter.summary.clone(),
            intercept: design.intercept,
            shift: design.shift.clone(),
            log_weights: if has_likelihood { fitter.moments(context)?.log_weights } else { 0.0 },
            redundancy,
            solved: solved.filter(|_| is_classical),
            hessian: curvature
                .filter(|last| is_classical && is_current(last, fitter))
                .map(|last| last.hessian),
            penalty: self.run.penalty,
        };
        let means = fitter.summary.means.iter().enumerate();
        let fitted = LinearModel {
            link: loss.link(),
            scores: loss.scores(),
            theta,
            means: means.map(|(feature, mean)| mean + design.shift.of(feature)).collect(),
            spread: None,
            record: Some(Arc::new(record)),
        };
        if fitted.check(design.shape).is_err() || !state.cost.is_finite() {
            return Err(out_of_range());
        }
        let (iterations, cost) = (solution.iterations, state.cost);
        Ok(Fit { fitted, params, converged, iterations, cost, warnings })
    }

    fn has_no_minimum(&self) -> bool {
        self.outcome.separated && self.lambda == 0.0
    }

    fn has_converged(&self) -> bool {
        self.outcome.solution.converged && !self.has_no_minimum()
    }

    fn warnings(&self, fitter: &LinearFitter<'_>) -> Vec<Warning> {
        let (terms, solution) = (fitter.design.terms(), &self.outcome.solution);
        let mut warnings = warnings::held_back(terms, &self.held, fitter.loss());
        let slopes = terms.iter().zip(&solution.state.theta[1..]).filter(|_| solution.converged);
        let level = slopes.filter(|&(term, &slope)| term.direction.is_some() && slope == 0.0);
        warnings.extend(level.map(|(term, _)| warnings::held_level(term)));
        warnings
            .extend(self.reason.and_then(|reason| warnings::lambda_chosen(reason, self.lambda)));
        if self.has_no_minimum() || self.reason == Some(Reason::Separable) {
            let shape = (1 + fitter.design.shape.width(), fitter.scores());
            let theta = ArrayView2::from_shape(shape, &solution.state.theta).expect("θ's shape");
            let features = largest_features(fitter, theta.slice(s![1.., ..]), 0.5);
            warnings.push(warnings::separated(terms, &features, fitter.loss(), self.lambda));
        } else if !solution.converged && self.run.tolerance > 0.0 && self.run.max_iterations > 0 {
            warnings.push(warnings::not_converged(&self.run, solution.iterations));
        }
        warnings
    }

    /// `None` under a penalty, where it does not matter, or where it would cost too much to know.
    fn redundancy(
        &self,
        fitter: &LinearFitter<'_>,
        context: &Context,
    ) -> Result<Option<Redundancy>> {
        Ok(match &self.outcome.solved {
            _ if self.lambda > 0.0 => None,
            Some(solved) => Some(solved.redundancy().clone()),
            None if fitter.has_full_gram() || self.run.solver == Solver::Newton => {
                Some(fitter.redundancy(context)?.clone())
            }
            None => None,
        })
    }

    /// Many θ may be equally good. This picks the shortest, but measures an unpenalised softmax from
    /// its first class, as statisticians do.
    fn tidy(
        &mut self,
        fitter: &LinearFitter<'_>,
        knows_redundancy: bool,
        context: &Context,
    ) -> Result<()> {
        let theta = &mut self.outcome.solution.state.theta;
        // The shortest θ might have the wrong signs.
        if knows_redundancy && self.outcome.solved.is_none() && self.run.penalty.signs.is_empty() {
            fitter.shorten(theta, context)?;
        }
        let scores = fitter.scores();
        if fitter.loss().couples_scores() && self.lambda > 0.0 {
            centre_classes(&mut theta[..scores], scores);
        } else if fitter.loss().couples_scores() {
            for row in theta.chunks_mut(scores) {
                let first = row[0];
                row.iter_mut().for_each(|value| *value -= first);
            }
        }
        Ok(())
    }

    fn params_used(&self, given: &Linear, loss: Loss) -> Linear {
        let (run, iterates) = (&self.run, self.run.solver != Solver::NormalEquation);
        Linear {
            lambda: Some(Lambda::Value(self.lambda)),
            l1_ratio: Some(given.l1_ratio()),
            intercept: Some(given.intercept()),
            solver: Some(run.solver),
            learning_rate: given.descends().then_some(run.learning_rate),
            max_iterations: iterates.then_some(run.max_iterations),
            tolerance: iterates.then_some(run.tolerance),
            multiclass: (loss.scores() > 1).then(|| given.multiclass()),
            ..given.clone()
        }
    }
}

/// Whether the step after the last Hessian moved the scores too little to change six digits of a
/// standard error.
fn is_current(last: &Curvature, fitter: &LinearFitter<'_>) -> bool {
    let (mut step, scores) = (last.step.clone(), fitter.scores());
    if fitter.loss().couples_scores() {
        centre_classes(&mut step, scores);
    }
    let rows = step.chunks(scores).zip([1.0].into_iter().chain(fitter.summary.spreads(false)));
    rows.map(|(row, square)| row.iter().map(|step| step * step * square).sum::<f64>()).sum::<f64>()
        < 3e-11
}
