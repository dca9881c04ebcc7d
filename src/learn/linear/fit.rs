//! From a request's parameters to a minimum: the choice of penalty, solver and start.

use std::cell::Cell;

use super::{
    Lambda, Linear, Solver,
    choose::choose_lambda,
    descent::safe_rate,
    design::{Design, Shift},
    finish::Minimum,
    fitter::LinearFitter,
    levels::most_lambda_for_levels,
    objective::MeanLoss,
    options::SolverOptions,
    precondition::centre_classes,
    separation::{holding_back, one_sided_levels, runaway_features},
    solve::SolverOutcome,
    warnings::Reason,
};
use crate::{
    compute::{Context, Point},
    learn::{
        Blocks, Fit, Loss, TermKind, Training,
        kernels::out_of_range,
        optimise::{Iterate, Penalty},
    },
    problem::{Code, Problem, Result},
};

/// History points carry θ up to this length.
const SMALL_MODEL: usize = 32;

/// Fits that follow one another on the same rows, and share what they can.
pub(super) struct PenaltyPath<'a> {
    data: Training<'a>,
    /// The prepared rows, with the loss, intercept and use of gradient descent that they suit.
    fitter: Option<((Loss, bool, bool), LinearFitter<'a>)>,
    /// The latest minimum.
    warm: Option<Vec<f64>>,
}

impl<'a> PenaltyPath<'a> {
    pub fn new(data: Training<'a>) -> Self {
        Self { data, fitter: None, warm: None }
    }

    pub fn fit(&mut self, params: &Linear, context: &Context) -> Result<Fit<Linear>> {
        let key = (params.loss(self.data.required_loss()?), params.intercept(), params.descends());
        if self.fitter.as_ref().is_none_or(|(prepared, _)| *prepared != key) {
            (self.fitter, self.warm) = (None, None);
            self.fitter = Some((key, prepare(self.data, params, context)?));
        }
        let fitter = &self.fitter.as_ref().expect("prepared above").1;
        let watched = self.data.watched.filter(|rows| rows.shape().rows > 0);
        let job = LinearFit {
            params,
            fitter,
            watched: watched.map(|rows| fitter.design.over(rows)),
            context,
        };
        let result = job.minimise(self.warm.take())?;
        if result.lambda > 0.0 {
            self.warm = Some(result.outcome.solution.state.theta.clone());
        }
        result.finish(params, fitter, context)
    }
}

pub(super) fn prepare<'a>(
    data: Training<'a>,
    params: &Linear,
    context: &Context,
) -> Result<LinearFitter<'a>> {
    if data.rows.shape().rows == 0 {
        return Err(Problem::new(Code::UnsuitableData, "There are no rows to learn from."));
    }
    let loss = params.loss(data.required_loss()?);
    let mut shift = Shift::suggest(data.rows, loss)?;
    if !params.intercept() {
        shift = Shift::default();
    } else if params.descends() {
        // Its steps must be those on the features as they are.
        shift.features.clear();
    }
    let mut design = Design::new(data.rows, loss, params.intercept(), shift);
    design.may_keep = !context.is_frugal();
    let mut fitter = LinearFitter::new(design, context)?;
    if loss.has_log_link() {
        fitter.summary.null_fit.checked()?;
    }
    let present = fitter.summary.present_classes();
    if fitter.scores() > 1 && present.len() >= 2 {
        fitter.design.classes = present;
    }
    Ok(fitter)
}

struct LinearFit<'a, 'rows> {
    params: &'a Linear,
    fitter: &'a LinearFitter<'rows>,
    watched: Option<Design<'a>>,
    context: &'a Context,
}

impl LinearFit<'_, '_> {
    fn minimise(&self, warm: Option<Vec<f64>>) -> Result<Minimum> {
        let (params, fitter, shape) = (self.params, self.fitter, self.fitter.design.shape);
        // A wrong `initial` or solver is refused before any long work.
        self.initial()?;
        self.solver()?;
        let lambda = match params.lambda {
            Some(Lambda::Value(lambda)) => lambda,
            Some(Lambda::Auto) => return self.with_chosen_lambda(Reason::Asked),
            None if params.max_iterations == Some(0) => 0.0,
            None if params.l1_ratio() > 0.0 => return self.with_chosen_lambda(Reason::Lasso),
            None if shape.sparse > 0 => return self.with_chosen_lambda(Reason::Sparse),
            None if fitter.design.parameters() > shape.rows => {
                return self.with_chosen_lambda(Reason::FewRows);
            }
            None => match most_lambda_for_levels(fitter).filter(|_| !params.is_step_by_step()) {
                Some(most) => return self.with_chosen_lambda_up_to(most, Reason::Levels),
                None => 0.0,
            },
        };
        let may_run_away =
            fitter.loss().classes().is_some() || fitter.summary.present_classes().len() > 1;
        if lambda == 0.0 && may_run_away && !params.is_step_by_step() {
            return self.minding_separation();
        }
        let run = self.run(fitter.penalty(lambda, params.l1_ratio()))?;
        let outcome = self.solve(&run, warm.filter(|_| lambda > 0.0), self.context)?;
        Ok(Minimum { run, outcome, lambda, reason: None, held: Vec::new() })
    }

    fn with_chosen_lambda(&self, reason: Reason) -> Result<Minimum> {
        self.with_chosen_lambda_up_to(f64::INFINITY, reason)
    }

    fn with_chosen_lambda_up_to(&self, most: f64, reason: Reason) -> Result<Minimum> {
        let l1_ratio = self.params.l1_ratio();
        let choice = choose_lambda(self.fitter, l1_ratio, &self.context.part(0.0..0.7))?;
        let lambda = choice.lambda.min(most);
        let run = self.run(self.fitter.penalty(lambda, l1_ratio))?;
        let outcome = self.solve(&run, choice.theta, &self.context.part(0.7..1.0))?;
        Ok(Minimum { run, outcome, lambda, reason: Some(reason), held: Vec::new() })
    }

    /// An unpenalised fit of classes, or of targets with zeros under a log link, which may turn out to have no minimum.
    fn minding_separation(&self) -> Result<Minimum> {
        let (fitter, may_choose) = (self.fitter, self.params.lambda.is_none());
        let mut held = one_sided_levels(fitter);
        loop {
            let mut run = self.run(holding_back(fitter, &held, self.context)?)?;
            run.least_fall_if_separated = if may_choose { f64::INFINITY } else { 1e-7 };
            let mut outcome = self.solve(&run, None, self.context)?;
            let mut runaway = self.runaway_features(&run, &outcome)?;
            runaway.retain(|feature| !held.contains(feature));
            let is_level = |&j: &usize| fitter.design.terms()[j].kind == TermKind::Indicator;
            if runaway.len() == 1 || (!runaway.is_empty() && runaway.iter().all(is_level)) {
                held.extend(runaway);
                held.sort_unstable();
                continue;
            }
            outcome.separated |= !runaway.is_empty();
            if outcome.separated && may_choose {
                return self.with_chosen_lambda(Reason::Separable);
            }
            return Ok(Minimum { run, outcome, lambda: 0.0, reason: None, held });
        }
    }

    fn runaway_features(&self, run: &SolverOptions, outcome: &SolverOutcome) -> Result<Vec<usize>> {
        let fitter = self.fitter;
        if outcome.separated {
            return Ok(Vec::new());
        }
        // Only Newton's method, run to its end, shows them.
        let thorough = fitter.run(Solver::Newton, run.penalty.clone());
        let curvature = match &outcome.curvature {
            Some(curvature) if run.tolerance <= thorough.tolerance => curvature.clone(),
            _ if fitter.default_solver(true) == Solver::Newton => {
                let start = outcome.solution.state.theta.clone();
                let further = fitter.solve(&thorough, start, &|_, _| Ok(()), self.context)?;
                further.curvature.expect("Newton's method gives it")
            }
            _ => return Ok(Vec::new()),
        };
        runaway_features(fitter, &curvature, self.context)
    }

    fn solver(&self) -> Result<Solver> {
        let params = self.params;
        let solver = match params.solver() {
            _ if params.descends() => Solver::GradientDescent,
            Solver::Auto => {
                self.fitter.default_solver(self.fitter.penalty(1.0, params.l1_ratio()).is_smooth())
            }
            Solver::NormalEquation | Solver::Newton if self.fitter.design.shape.sparse > 0 => {
                let allowed = "`lbfgs`, `gradient_descent` or `auto` when there is text, or a \
                               category with very many levels";
                return Err(Problem::invalid("params.solver", "for dense features only", allowed));
            }
            solver => solver,
        };
        // Newton's first step is the normal equation, and it can count its steps.
        let counts_steps = params.max_iterations == Some(0)
            || (params.tolerance == Some(0.0) && params.solver != Some(Solver::NormalEquation));
        Ok(if solver == Solver::NormalEquation && counts_steps { Solver::Newton } else { solver })
    }

    fn run(&self, penalty: Penalty) -> Result<SolverOptions> {
        let (params, fitter) = (self.params, self.fitter);
        let mut run = fitter.run(self.solver()?, penalty);
        run.batch_size = params.batch_size.filter(|&size| size < fitter.summary.rows);
        if run.batch_size.is_some() {
            (run.may_slow_down, run.tolerance) = (params.learning_rate.is_none(), 1e-4);
        }
        run.max_iterations = params.max_iterations.unwrap_or(run.max_iterations);
        run.keeps_start = params.initial.is_some();
        run.tolerance = params.tolerance.unwrap_or(run.tolerance);
        if run.solver == Solver::GradientDescent {
            let found = || safe_rate(fitter, &run, self.context);
            run.learning_rate = params.learning_rate.map_or_else(found, Ok)?;
        }
        Ok(run)
    }

    fn initial(&self) -> Result<Vec<f64>> {
        if let Some(initial) = &self.params.initial {
            return self.fitter.design.for_solver(initial);
        }
        if self.fitter.loss().has_log_link() || self.fitter.loss().level().is_some() {
            return Ok(self.fitter.start());
        }
        let mut zeros = self.fitter.zeros();
        self.fitter.design.shift.apply(&mut zeros, self.fitter.scores());
        Ok(zeros)
    }

    /// Runs from the initial θ and records the history. A leap to a `warm` start, to a sample's
    /// minimum or to the normal equation's solution counts as the first iteration.
    fn solve(
        &self,
        run: &SolverOptions,
        warm: Option<Vec<f64>>,
        context: &Context,
    ) -> Result<SolverOutcome> {
        let (fitter, initial) = (self.fitter, self.initial()?);
        let mut leap = match warm {
            _ if run.solver == Solver::NormalEquation => Some(initial.clone()),
            _ if self.params.is_step_by_step() || self.params.initial.is_some() => None,
            Some(warm) => Some(warm),
            None => fitter.head_start(&run.penalty, context)?,
        };
        let leaps = usize::from(leap.is_some());
        if let Some(leap) = &mut leap {
            if fitter.loss().couples_scores() && run.penalty.is_smooth() {
                centre_classes(leap, fitter.scores());
            }
            self.record(0, &initial, self.initial_cost(&initial, run)?)?;
        }
        let first_cost = Cell::new(None);
        let watch = |iteration: usize, state: &Iterate| {
            if first_cost.replace(Some(state.cost)).is_none() && !state.cost.is_finite() {
                return Err(self.params.initial.as_ref().map_or_else(out_of_range, |_| {
                    Problem::invalid("params.initial", "too large", "near enough for a finite cost")
                }));
            }
            context.advance(match run.solver {
                Solver::GradientDescent => iteration as f64 / run.max_iterations.max(1) as f64,
                _ => iteration as f64 / (iteration as f64 + 10.0),
            });
            self.record(iteration + leaps, &state.theta, state.cost)
        };
        let run = SolverOptions {
            max_iterations: run.max_iterations.saturating_sub(leaps),
            ..run.clone()
        };
        let mut outcome = fitter.solve(&run, leap.unwrap_or(initial), &watch, context)?;
        outcome.solution.iterations += leaps;
        Ok(outcome)
    }

    /// J before a leap, without a pass where that can be. A classifier leaps only from zeros.
    fn initial_cost(&self, initial: &[f64], run: &SolverOptions) -> Result<f64> {
        let (fitter, scores) = (self.fitter, self.fitter.scores() as f64);
        Ok(match fitter.loss() {
            Loss::Softmax { .. } => scores.ln(),
            Loss::Logistic | Loss::OneVsAll { .. } => scores * 2_f64.ln(),
            loss if loss.has_log_link() => fitter.null_loss(),
            _ => {
                let rows = MeanLoss::new(&fitter.design, self.context);
                Iterate::at(initial.to_vec(), fitter.objective(&rows, true), &run.penalty, None)?
                    .cost
            }
        })
    }

    fn record(&self, iteration: usize, theta: &[f64], cost: f64) -> Result<()> {
        if !self.context.keeps_history() {
            return Ok(());
        }
        let mut point = Point::new(iteration, cost);
        point.theta = (theta.len() <= SMALL_MODEL).then(|| self.fitter.design.for_user(theta));
        if let Some(watched) = &self.watched {
            watched.keep();
            let loss = MeanLoss::new(watched, self.context);
            point.validation_cost = Some(loss.value(theta)?);
        }
        self.context.record(point);
        Ok(())
    }
}
