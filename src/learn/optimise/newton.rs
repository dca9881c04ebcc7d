//! Newton's method with a line search. Under an absolute penalty or bounds on signs, each quadratic
//! model is minimised by coordinate descent, which gives exact zeros.

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1};

use super::{Iterate, Minimisation, Penalty, Solution};
use crate::{
    learn::kernels::{Cholesky, axpy, dot, out_of_range},
    problem::Result,
};

/// The last Hessian of a search, with the squared penalty, and the step that it gave.
#[derive(Clone, Debug)]
pub struct Curvature {
    pub hessian: Array2<f64>,
    pub step: Vec<f64>,
}

pub fn newton(search: &Minimisation<'_>, start: Vec<f64>) -> Result<(Solution, Curvature)> {
    let mut hessian = Array2::zeros((start.len(), start.len()));
    let mut state = search.state(start, Some(&mut hessian))?;
    let mut iterations = 0;
    loop {
        let go_on = search.may_go_on(iterations, &state)?;
        let step = if search.penalty.is_smooth() {
            solve(hessian.clone(), -&aview1(&state.gradient))?.to_vec()
        } else {
            sparse_step(search, &state, &hessian)?
        };
        let moved = |length| {
            let mut theta = state.theta.clone();
            axpy(length, &step, &mut theta);
            theta
        };
        let slope = search.penalty.absolute_cost(&state.theta)
            - search.penalty.absolute_cost(&moved(1.0))
            - dot(&state.gradient, &step);
        let converged = search.has_converged(slope / 2.0, &state);
        let is_last = converged && search.tolerance > 0.0;
        let next = if !go_on {
            None
        } else {
            // The full step nearly always stands, so its pass takes the next Hessian too.
            let mut is_current = false;
            let next = search.backtrack(&state, slope, |length| {
                is_current = length == 1.0;
                search.state(moved(length), (is_current && !is_last).then_some(&mut hessian))
            })?;
            match next {
                Some(next) if is_current || is_last => Some(next),
                Some(next) => Some(search.state(next.theta, Some(&mut hessian))?),
                None => None,
            }
        };
        let has_moved = next.is_some();
        if let Some(next) = next {
            (state, iterations) = (next, iterations + 1);
        }
        if is_last || !has_moved {
            if has_moved {
                search.may_go_on(iterations, &state)?;
            }
            return Ok((Solution { state, iterations, converged }, Curvature { hessian, step }));
        }
    }
}

/// H⁻¹b. A trace of damping keeps the step finite along directions in which nothing changes.
fn solve(mut hessian: Array2<f64>, mut right: Array1<f64>) -> Result<Array1<f64>> {
    let diagonal = hessian.diag().mapv(|entry| if entry > 0.0 { entry } else { 1.0 });
    for damping in [1e-13, 1e-11, 1e-8, 1e-4] {
        hessian.diag_mut().assign(&(&diagonal * (1.0 + damping)));
        if let Some(cholesky) = Cholesky::new(hessian.view()) {
            cholesky.solve(right.view_mut().insert_axis(Axis(1)));
            return Ok(right);
        }
    }
    Err(out_of_range())
}

/// The step to the minimum of the quadratic model plus the absolute penalty.
///
/// Sweeps find which parameters are not zero. They crawl when columns are correlated, so between
/// sweeps the model is solved exactly over those parameters.
fn sparse_step(
    search: &Minimisation<'_>,
    state: &Iterate,
    hessian: &Array2<f64>,
) -> Result<Vec<f64>> {
    let (theta, gradient) = (state.theta.clone(), state.gradient.clone());
    let mut model = QuadraticModel { hessian, penalty: search.penalty, theta, gradient };
    for round in 1..=1000 {
        search.context.check()?;
        if search.is_within(1e-20, model.sweep(), state) {
            break;
        }
        // A solve costs about as much as one sweep for every 30 parameters.
        if round % (model.free().len() / 30).max(3) == 0 {
            while !model.solve_free()? {
                search.context.check()?;
            }
        }
    }
    Ok(model.theta.iter().zip(&state.theta).map(|(to, from)| to - from).collect())
}

/// A point on a quadratic model, with the model's gradient there.
struct QuadraticModel<'a> {
    hessian: &'a Array2<f64>,
    penalty: &'a Penalty,
    theta: Vec<f64>,
    gradient: Vec<f64>,
}

impl QuadraticModel<'_> {
    fn set(&mut self, index: usize, value: f64) {
        let row: ArrayView1<'_, f64> = self.hessian.row(index);
        axpy(value - self.theta[index], row.as_slice().expect("rows"), &mut self.gradient);
        self.theta[index] = value;
    }

    /// Minimises over each parameter in turn, and returns about how far the cost fell.
    fn sweep(&mut self) -> f64 {
        let mut fall = 0.0;
        for index in 0..self.theta.len() {
            let (old, curvature) = (self.theta[index], self.hessian[[index, index]]);
            let pull = self.penalty.shrink(index, curvature * old - self.gradient[index], 1.0);
            let new = if curvature > 0.0 { pull / curvature } else { 0.0 };
            if new != old {
                fall += curvature * (new - old).powi(2) / 2.0;
                self.set(index, new);
            }
        }
        fall
    }

    fn free(&self) -> Vec<usize> {
        (0..self.theta.len())
            .filter(|&j| self.theta[j] != 0.0 || !self.penalty.stops_at_zero(j))
            .collect()
    }

    /// Moves towards the minimum at the present signs. Returns false if a parameter reached zero
    /// on the way.
    fn solve_free(&mut self) -> Result<bool> {
        let free = self.free();
        let size = (free.len(), free.len());
        let hessian = Array2::from_shape_fn(size, |(a, b)| self.hessian[[free[a], free[b]]]);
        let downhill =
            free.iter().map(|&j| -self.gradient[j] - self.penalty.l1(j).copysign(self.theta[j]));
        let step = solve(hessian, downhill.collect())?;
        let reaches_zero_at = |j: usize, step: f64| {
            let crosses = self.penalty.stops_at_zero(j) && self.theta[j] * step < 0.0;
            if crosses { -self.theta[j] / step } else { f64::INFINITY }
        };
        let limits: Vec<f64> =
            free.iter().zip(&step).map(|(&j, &s)| reaches_zero_at(j, s)).collect();
        let length = limits.iter().copied().fold(1.0, f64::min);
        for ((&j, step), limit) in free.iter().zip(step).zip(limits) {
            self.set(j, if limit <= length { 0.0 } else { self.theta[j] + length * step });
        }
        Ok(length == 1.0)
    }
}
