//! Minimisers of a smooth, convex objective plus an elastic-net penalty. They know nothing of rows
//! or models.

mod descent;
mod lbfgs;
mod newton;
mod penalty;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

pub use descent::{MiniBatches, gradient_descent};
pub use lbfgs::lbfgs;
use ndarray::Array2;
pub use newton::{Curvature, newton};
pub use penalty::Penalty;

use crate::{compute::Context, problem::Result};

/// A function that gives its value and derivatives together, in one pass over its data.
pub trait Objective {
    /// Overwrites `gradient`, and `hessian` (both triangles) if given, and returns the value.
    fn evaluate(
        &self,
        theta: &[f64],
        gradient: &mut [f64],
        hessian: Option<&mut Array2<f64>>,
    ) -> Result<f64>;
}

/// Multiplies a vector, in place, by a guess at the inverse Hessian.
pub type Precondition<'a> = &'a dyn Fn(&mut [f64]);

/// Sees the start, as iteration 0, and the state after each iteration. It may end the search.
pub type Observer<'a> = &'a dyn Fn(usize, &Iterate) -> Result<ControlFlow<()>>;

#[derive(Clone, Debug)]
pub struct Iterate {
    pub theta: Vec<f64>,
    /// The gradient of the smooth part: the objective and the squared penalty.
    pub gradient: Vec<f64>,
    /// The objective alone.
    pub loss: f64,
    /// The objective and the penalty.
    pub cost: f64,
}

impl Iterate {
    pub fn at(
        theta: Vec<f64>,
        objective: &dyn Objective,
        penalty: &Penalty,
        mut hessian: Option<&mut Array2<f64>>,
    ) -> Result<Self> {
        let mut gradient = vec![0.0; theta.len()];
        let loss = objective.evaluate(&theta, &mut gradient, hessian.as_deref_mut())?;
        penalty.add_gradient(&theta, &mut gradient);
        if let Some(hessian) = hessian {
            hessian.diag_mut().iter_mut().zip(&penalty.l2).for_each(|(entry, l2)| *entry += l2);
        }
        Ok(Self { cost: loss + penalty.cost(&theta), loss, gradient, theta })
    }
}

#[derive(Clone, Debug)]
pub struct Solution {
    pub state: Iterate,
    pub iterations: usize,
    pub converged: bool,
}

/// What to minimise, and when to stop.
#[derive(Clone, Copy)]
pub struct Minimisation<'a> {
    pub objective: &'a dyn Objective,
    pub penalty: &'a Penalty,
    pub max_iterations: usize,
    /// The search ends when the cost is expected to fall by no more than this share. With 0 it
    /// runs all its iterations.
    pub tolerance: f64,
    /// The size of the cost before anything is explained. Where the minimum is 0, this says what
    /// counts as small.
    pub magnitude: f64,
    pub observe: Observer<'a>,
    pub context: &'a Context,
}

impl Minimisation<'_> {
    /// The tolerance by which a search with none of its own is said to have converged.
    const NEAR: f64 = 1e-11;

    fn state(&self, theta: Vec<f64>, hessian: Option<&mut Array2<f64>>) -> Result<Iterate> {
        self.context.check()?;
        Iterate::at(theta, self.objective, self.penalty, hessian)
    }

    fn is_within(&self, share: f64, fall: f64, state: &Iterate) -> bool {
        fall <= share * (state.cost + 1e-6 * self.magnitude)
    }

    /// Whether a state from which the cost is expected to fall by `fall` counts as the minimum.
    fn has_converged(&self, fall: f64, state: &Iterate) -> bool {
        let tolerance = if self.tolerance > 0.0 { self.tolerance } else { Self::NEAR };
        self.is_within(tolerance, fall, state)
    }

    /// Shows a state to the observer, and says whether another iteration may follow.
    fn may_go_on(&self, iterations: usize, state: &Iterate) -> Result<bool> {
        Ok((self.observe)(iterations, state)?.is_continue()
            && iterations < self.max_iterations
            && !self.context.is_out_of_time())
    }

    /// Tries ever shorter steps from `from`, along which the cost falls at the rate `slope`, until
    /// one meets Armijo's condition. Returns that state, or `None` if there is none.
    fn backtrack(
        &self,
        from: &Iterate,
        slope: f64,
        mut state_at: impl FnMut(f64) -> Result<Iterate>,
    ) -> Result<Option<Iterate>> {
        let rounding = 1e-15 * (from.cost + self.magnitude);
        let mut length = 1.0;
        for attempt in 0..40 {
            let state = state_at(length)?;
            if state.cost <= from.cost - 1e-4 * length * slope + rounding {
                return Ok(Some(state));
            }
            length *= if attempt < 3 { 0.5 } else { 0.1 };
        }
        Ok(None)
    }
}
