//! Preconditioned L-BFGS. Under an absolute penalty each step stays within one orthant (OWL-QN),
//! which gives exact zeros.

use std::collections::VecDeque;

use super::{Iterate, Minimisation, Precondition, Solution};
use crate::{
    learn::kernels::{axpy, dot},
    problem::Result,
};

/// One step, and the change that it made to the gradient.
struct CurvaturePair {
    step: Vec<f64>,
    change: Vec<f64>,
    /// step · change
    curvature: f64,
}

pub fn lbfgs(
    search: &Minimisation<'_>,
    start: Vec<f64>,
    precondition: Precondition<'_>,
) -> Result<Solution> {
    // A longer memory saves passes, until reading it costs as much as a pass.
    let capacity = (400_000 / start.len().max(1)).clamp(6, 30);
    let mut pairs = VecDeque::with_capacity(capacity);
    let mut state = search.state(start, None)?;
    let (mut iterations, mut was_near) = (0, false);
    loop {
        let go_on = search.may_go_on(iterations, &state)?;
        let gradient = search.penalty.subgradient(&state.theta, &state.gradient);
        let direction = direction(search, &state, &gradient, &pairs, precondition);
        let slope = -dot(&gradient, &direction);
        // One small forecast may only mean that a flat direction has not been met yet.
        let is_near = search.has_converged(slope / 2.0, &state);
        if !go_on || (is_near && was_near && search.tolerance > 0.0) {
            return Ok(Solution { state, iterations, converged: is_near });
        }
        let state_at = |length| search.state(advance(search, &state, &direction, length), None);
        match search.backtrack(&state, slope, state_at)? {
            Some(next) => {
                if pairs.len() == capacity {
                    pairs.pop_front();
                }
                pairs.extend(CurvaturePair::between(search, state, &next));
                state = next;
            }
            None if pairs.is_empty() && search.tolerance > 0.0 => {
                return Ok(Solution { state, iterations, converged: is_near });
            }
            None => pairs.clear(),
        }
        (iterations, was_near) = (iterations + 1, is_near);
    }
}

impl CurvaturePair {
    fn between(search: &Minimisation<'_>, from: Iterate, to: &Iterate) -> Option<Self> {
        let Iterate { theta: mut step, gradient: mut change, .. } = from;
        step.iter_mut().zip(&to.theta).for_each(|(from, to)| *from = to - *from);
        change.iter_mut().zip(&to.gradient).for_each(|(from, to)| *from = to - *from);
        // Parameters that rest at zero take no part, so the curvature learnt is that of the others.
        for index in search.penalty.stopping() {
            if step[index] == 0.0 {
                change[index] = 0.0;
            }
        }
        let curvature = dot(&step, &change);
        (curvature > f64::MIN_POSITIVE).then_some(Self { step, change, curvature })
    }
}

/// The two-loop recursion.
fn direction(
    search: &Minimisation<'_>,
    state: &Iterate,
    gradient: &[f64],
    pairs: &VecDeque<CurvaturePair>,
    precondition: Precondition<'_>,
) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
    let mut shares = Vec::with_capacity(pairs.len());
    for pair in pairs.iter().rev() {
        let share = dot(&pair.step, &direction) / pair.curvature;
        axpy(-share, &pair.change, &mut direction);
        shares.push(share);
    }
    precondition(&mut direction);
    if let Some(latest) = pairs.back() {
        let mut guess = latest.change.clone();
        precondition(&mut guess);
        let scale = latest.curvature / dot(&guess, &latest.change);
        if scale.is_finite() {
            direction.iter_mut().for_each(|entry| *entry *= scale);
        }
    }
    for (pair, share) in pairs.iter().zip(shares.iter().rev()) {
        let correction = share - dot(&pair.change, &direction) / pair.curvature;
        axpy(correction, &pair.step, &mut direction);
    }
    // A penalised parameter leaves zero only downhill.
    for index in search.penalty.stopping() {
        if state.theta[index] == 0.0 && direction[index] * gradient[index] >= 0.0 {
            direction[index] = 0.0;
        }
    }
    direction
}

/// θ + length × direction, where a parameter under an absolute penalty or a bound stops at zero.
fn advance(search: &Minimisation<'_>, from: &Iterate, direction: &[f64], length: f64) -> Vec<f64> {
    let mut theta = from.theta.clone();
    axpy(length, direction, &mut theta);
    for index in search.penalty.stopping() {
        if theta[index] * from.theta[index] < 0.0 {
            theta[index] = 0.0;
        }
    }
    theta
}
