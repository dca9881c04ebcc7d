//! Quantile regression, by an interior-point path. The corner of the pinball loss is rounded, and
//! each iteration narrows the rounding and moves to the new minimum.

use std::ops::ControlFlow;

use super::{
    Solver,
    fitter::LinearFitter,
    objective::MeanLoss,
    options::{SolverOptions, Watch},
};
use crate::{
    compute::Context,
    learn::{
        loss::Form,
        optimise::{Iterate, Minimisation, Solution, newton},
    },
    problem::Result,
};

/// Each width is this many times narrower than the one before.
const NARROWING: f64 = 8.0;
/// The most steps that Newton's method and L-BFGS take at one width.
const MOST_STEPS: (usize, usize) = (100, 500);
/// Widths, as shares of the mean loss. A rough run ends at the first. L-BFGS, which crawls where
/// the corner is sharp, ends at the second. Newton's method goes on from there while the cost falls.
const ROUGH_WIDTH: f64 = 0.1;
const FINE_WIDTH: f64 = 2e-3;
/// A width this far below the first is lost in the rounding of the scores.
const LEAST_WIDTH: f64 = 1e-13;

pub(super) fn solve(
    fitter: &LinearFitter<'_>,
    run: &SolverOptions,
    (level, start): (f64, Vec<f64>),
    watch: Watch<'_>,
    context: &Context,
) -> Result<Solution> {
    let exact = MeanLoss::new(&fitter.design, context);
    let mut state = Iterate::at(start, &exact, &run.penalty, None)?;
    watch(0, &state)?;
    let first_width = state.loss * level.min(1.0 - level);
    let (mut width, mut iterations, mut converged) = (first_width, 0, !first_width.is_normal());
    while !converged && iterations < run.max_iterations && !context.is_out_of_time() {
        let (previous_cost, minimum) = (state.cost, follow(fitter, run, state, width, context)?);
        state = Iterate::at(minimum, &exact, &run.penalty, None)?;
        iterations += 1;
        watch(iterations, &state)?;
        let has_settled = run.solver == Solver::Lbfgs
            || (previous_cost - state.cost).abs() <= 10.0 * run.tolerance * state.cost;
        converged = width <= LEAST_WIDTH * first_width
            || (run.rough && width <= ROUGH_WIDTH * state.loss)
            || (has_settled && width <= FINE_WIDTH * state.loss);
        width /= NARROWING;
    }
    Ok(Solution { state, iterations, converged })
}

/// The θ with the least cost at one width.
fn follow(
    fitter: &LinearFitter<'_>,
    run: &SolverOptions,
    from: Iterate,
    width: f64,
    context: &Context,
) -> Result<Vec<f64>> {
    let is_newton = run.solver == Solver::Newton;
    // The barrier's own unit of cost is width / rows, and within half of one it is centred.
    let centred = 0.5 * width / fitter.summary.rows as f64 / (from.cost + width);
    let search = Minimisation {
        objective: &MeanLoss::new(&fitter.design, context).in_form(Form::Rounded(width)),
        penalty: &run.penalty,
        max_iterations: if is_newton { MOST_STEPS.0 } else { MOST_STEPS.1 },
        tolerance: centred.max(if is_newton { 1e-15 } else { run.tolerance.min(1e-5) }),
        magnitude: from.cost,
        observe: &|_, _| Ok(ControlFlow::Continue(())),
        context,
    };
    let solution = if is_newton {
        newton(&search, from.theta)?.0
    } else {
        fitter.lbfgs(&search, from.theta)?
    };
    Ok(solution.state.theta)
}
