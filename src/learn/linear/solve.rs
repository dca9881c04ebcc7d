//! One run of a solver on prepared rows: which solver, from where, and how far.

use std::{cell::Cell, ops::ControlFlow};

use super::{
    Solver, descent,
    fitter::{LinearFitter, suits_gram},
    least_squares::{self, Solved},
    objective::MeanLoss,
    options::{SolverOptions, Watch},
    precondition::{Preconditioner, centre_classes},
    quantile,
};
use crate::{
    compute::Context,
    learn::{
        Loss, Shape,
        kernels::out_of_range,
        optimise::{Curvature, Iterate, Minimisation, Objective, Penalty, Solution, lbfgs, newton},
    },
    problem::Result,
};

pub(super) struct SolverOutcome {
    pub solution: Solution,
    /// Whether a class was told from the rest without an error.
    pub separated: bool,
    /// Only Newton's method gives it.
    pub curvature: Option<Curvature>,
    /// Only the normal equation gives it.
    pub solved: Option<Solved>,
}

/// The quickest solver, for `scores` columns of θ.
pub(super) fn default_solver(shape: Shape, loss: Loss, scores: usize, is_smooth: bool) -> Solver {
    let parameters = ((1 + shape.dense) * scores) as f64;
    let newton_work = (shape.rows as f64 + parameters) * parameters * parameters;
    match loss.is_quadratic() {
        _ if shape.sparse > 0 || !suits_gram(shape) => Solver::Lbfgs,
        true if is_smooth => Solver::NormalEquation,
        true => Solver::Newton,
        false if parameters <= 200.0 || newton_work <= 2e9 => Solver::Newton,
        false => Solver::Lbfgs,
    }
}

impl LinearFitter<'_> {
    pub fn default_solver(&self, is_smooth: bool) -> Solver {
        default_solver(self.design.shape, self.loss(), self.scores(), is_smooth)
    }

    /// A run with the solver's default limits.
    pub fn run(&self, solver: Solver, penalty: Penalty) -> SolverOptions {
        // A large softmax or penalised fit has no standard errors to match to their last digits.
        let lacks_errors = self.scores() > 1 || penalty.l2.iter().any(|&l2| l2 > 0.0);
        let (max_iterations, tolerance) = match solver {
            Solver::GradientDescent => (10_000, 1e-10),
            Solver::Lbfgs if self.design.shape.sparse > 0 => (2000, 1e-8),
            Solver::Lbfgs if lacks_errors && self.default_solver(true) == solver => (2000, 1e-10),
            Solver::Lbfgs => (2000, 1e-14),
            // The step that follows squares it.
            _ => (100, 1e-11),
        };
        SolverOptions {
            solver,
            penalty,
            max_iterations,
            tolerance,
            learning_rate: 0.0,
            batch_size: None,
            may_slow_down: false,
            least_fall_if_separated: f64::NEG_INFINITY,
            rough: false,
            keeps_start: false,
        }
    }

    /// A quick run by the quickest solver.
    pub fn rough_run(&self, penalty: Penalty) -> SolverOptions {
        let run = self.run(self.default_solver(penalty.is_smooth()), penalty);
        let tolerance = if self.design.shape.sparse > 0 { 1e-3 } else { 1e-4 };
        SolverOptions { tolerance, max_iterations: run.max_iterations.min(200), rough: true, ..run }
    }

    /// The minimum on a sample, from which few passes over all rows remain. Without it the
    /// benchmark's `logistic` takes 1.6 times as long.
    pub fn head_start(&self, penalty: &Penalty, context: &Context) -> Result<Option<Vec<f64>>> {
        if self.loss().is_shift_invariant() {
            return Ok(None);
        }
        let Some(sample) = self.sample(context)? else { return Ok(None) };
        // The classes of a sample may be separable where those of all rows are not.
        let mut penalty = penalty.clone();
        let slopes = penalty.l2.chunks_mut(self.scores()).skip(1);
        for (strengths, variance) in slopes.zip(&self.summary.variances) {
            strengths.iter_mut().for_each(|l2| *l2 += 0.1 * variance * sample.unit_prior());
        }
        let start = sample.head_start(&penalty, context)?.unwrap_or_else(|| sample.start());
        let outcome = sample.solve(&sample.rough_run(penalty), start, &|_, _| Ok(()), context)?;
        Ok(Some(outcome.solution.state.theta))
    }

    /// `watch` sees the start and every iteration; of the normal equation, only the result.
    pub fn solve(
        &self,
        run: &SolverOptions,
        mut start: Vec<f64>,
        watch: Watch<'_>,
        context: &Context,
    ) -> Result<SolverOutcome> {
        if run.solver == Solver::NormalEquation {
            let moments = self.moments(context)?;
            let (state, solved) =
                least_squares::solve(&self.design, moments, &run.penalty, run.rough, context)?;
            watch(0, &state)?;
            let solution = Solution { state, iterations: 0, converged: true };
            return Ok(SolverOutcome {
                solution,
                separated: false,
                curvature: None,
                solved: Some(solved),
            });
        }
        run.penalty.bound(&mut start);
        if let Some(level) = self.loss().level() {
            let solution = quantile::solve(self, run, (level, start), watch, context)?;
            return Ok(SolverOutcome { solution, separated: false, curvature: None, solved: None });
        }
        if !self.loss().has_log_link() || run.keeps_start || start == self.start() {
            return self.iterate(run, start, watch, context);
        }
        // A guess from other rows may send one far row's exponential out of all bounds, from where
        // each iteration would win back only one power of e.
        let is_astray = Cell::new(false);
        let guarded = |iteration, state: &Iterate| {
            let is_near = state.loss <= 2.0 * self.null_loss();
            is_astray.set(iteration == 0 && !is_near);
            if is_astray.get() { Err(out_of_range()) } else { watch(iteration, state) }
        };
        let outcome = self.iterate(run, start, &guarded, context);
        if is_astray.get() { self.iterate(run, self.start(), watch, context) } else { outcome }
    }

    /// Runs an iterative solver on a smooth loss.
    fn iterate(
        &self,
        run: &SolverOptions,
        start: Vec<f64>,
        watch: Watch<'_>,
        context: &Context,
    ) -> Result<SolverOutcome> {
        let rows = MeanLoss::new(&self.design, context);
        let previous_cost = Cell::new(f64::INFINITY);
        let observe = |iteration, state: &Iterate| {
            watch(iteration, state)?;
            let fall = previous_cost.replace(state.cost) - state.cost;
            let ends = rows.separates() && fall <= run.least_fall_if_separated;
            Ok(if ends { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        };
        let search = Minimisation {
            objective: self.objective(&rows, run.rough || !run.penalty.is_smooth()),
            penalty: &run.penalty,
            max_iterations: run.max_iterations,
            tolerance: run.tolerance,
            magnitude: self.magnitude(),
            observe: &observe,
            context,
        };
        let (mut solution, curvature) = match run.solver {
            Solver::Newton => {
                newton(&search, start).map(|(solution, last)| (solution, Some(last)))?
            }
            Solver::Lbfgs => (self.lbfgs(&search, start)?, None),
            _ => (descent::descend(self, &rows, run, &search, start)?, None),
        };
        if run.rough && self.loss().couples_scores() && run.penalty.is_smooth() {
            centre_classes(&mut solution.state.theta, self.scores());
        }
        Ok(SolverOutcome { solution, separated: rows.separates(), curvature, solved: None })
    }

    /// The covariance of many features costs as much as dozens of passes, and a penalised fit
    /// often needs fewer. So it first gets that many with the variances alone. Without that the
    /// benchmark's `logistic-wide` takes 1.5 times as long.
    pub fn lbfgs(&self, search: &Minimisation<'_>, start: Vec<f64>) -> Result<Solution> {
        let run = |search: &Minimisation<'_>, start: Vec<f64>, correlates: bool| {
            let guess =
                Preconditioner::new(self, search.penalty, &start, correlates, search.context)?;
            lbfgs(search, start, &|vector| guess.apply(vector))
        };
        let (dense, scores) = (self.design.shape.dense, self.scores());
        let trial = dense / (40 + 4 * scores);
        let is_penalised = search.penalty.l2.iter().skip(scores).all(|&l2| l2 > 0.0);
        if trial < 8 || trial >= search.max_iterations || !is_penalised || !self.suits_gram() {
            return run(search, start, true);
        }
        let (previous_cost, is_slow) = (Cell::new(f64::INFINITY), Cell::new(false));
        let observe = |iteration: usize, state: &Iterate| {
            let flow = (search.observe)(iteration, state)?;
            // A search that has two thirds of its digits will soon have the rest.
            let fall = previous_cost.replace(state.cost) - state.cost;
            let is_far = fall > search.tolerance.powf(2.0 / 3.0) * state.cost;
            let is_due = (iteration == trial && is_far) || iteration == 2 * trial;
            is_slow.set(flow.is_continue() && is_due);
            Ok(if is_due { ControlFlow::Break(()) } else { flow })
        };
        let first = run(&Minimisation { observe: &observe, ..*search }, start, false)?;
        if !is_slow.get() || first.iterations == search.max_iterations {
            return Ok(first);
        }
        let trial = first.iterations;
        let observe = |iteration: usize, state: &Iterate| match iteration {
            0 => Ok(ControlFlow::Continue(())),
            _ => (search.observe)(trial + iteration, state),
        };
        let rest = Minimisation {
            max_iterations: search.max_iterations - trial,
            observe: &observe,
            ..*search
        };
        let second = run(&rest, first.state.theta, true)?;
        Ok(Solution { iterations: trial + second.iterations, ..second })
    }

    /// For least squares the moments are much the quicker, but the rows give a tiny cost exactly.
    pub fn objective<'o>(&'o self, rows: &'o MeanLoss<'_>, in_haste: bool) -> &'o dyn Objective {
        let stand_in = self.loss().is_quadratic() && self.design.shape.sparse == 0;
        match self.known_moments() {
            Some(moments) if stand_in && (in_haste || self.summary.rows > 5000) => moments,
            _ => {
                self.design.keep();
                rows
            }
        }
    }
}
