//! Gradient descent, over all rows or in shuffled mini-batches.

use rand::seq::SliceRandom;

use super::{Iterate, Minimisation, Precondition, Solution};
use crate::{
    learn::kernels::{axpy, dot},
    problem::{Code, Problem, Result},
};

/// A cost that has grown by this factor will not come back.
const RUNAWAY: f64 = 1e9;

/// Writes the objective's gradient at θ as estimated from some rows.
type BatchGradient<'a> = &'a dyn Fn(&[u32], &[f64], &mut [f64]);

/// Makes each iteration an epoch: one step for every `size` rows, in a new order.
pub struct MiniBatches<'a> {
    pub rows: usize,
    pub size: usize,
    /// How often the rate is halved when progress stalls, before the search ends.
    pub halvings: usize,
    pub gradient: BatchGradient<'a>,
}

impl MiniBatches<'_> {
    /// The epochs without progress that count as a stall. Short epochs are the noisier.
    fn patience(&self) -> usize {
        (20_000 / self.rows.max(1)).clamp(2, 50)
    }
}

/// θ ← θ − rate × ∇J; an absolute penalty then shrinks θ, which gives exact zeros.
///
/// `precondition` only judges how far the minimum is, so that tiny steps do not pass for
/// convergence. A search that ends above its start fails with [`Code::Diverged`].
pub fn gradient_descent(
    search: &Minimisation<'_>,
    start: Vec<f64>,
    mut rate: f64,
    batches: Option<MiniBatches<'_>>,
    precondition: Precondition<'_>,
) -> Result<Solution> {
    let mut state = search.state(start, None)?;
    let first_cost = state.cost;
    let mut order: Vec<u32> = (0..batches.as_ref().map_or(0, |all| all.rows as u32)).collect();
    let (mut iterations, mut best, mut stalled) = (0, first_cost, 0);
    let patience = batches.as_ref().map_or(usize::MAX, MiniBatches::patience);
    let mut halvings = batches.as_ref().map_or(0, |batches| batches.halvings);
    let converged = loop {
        let go_on = search.may_go_on(iterations, &state)?;
        if !state.cost.is_finite() || state.cost > RUNAWAY * (first_cost + search.magnitude) {
            return Err(diverged(first_cost, state.cost, iterations, rate));
        }
        if stalled >= patience && halvings > 0 {
            (rate, halvings, stalled, best) = (rate / 2.0, halvings - 1, 0, state.cost);
        }
        let converged =
            stalled >= patience || search.has_converged(fall(search, &state, precondition), &state);
        if !go_on || (converged && search.tolerance > 0.0) {
            break converged;
        }
        let Iterate { mut theta, mut gradient, .. } = state;
        if let Some(batches) = &batches {
            order.shuffle(&mut search.context.rng(iterations as u64));
            for rows in order.chunks_mut(batches.size) {
                search.context.check()?;
                rows.sort_unstable();
                (batches.gradient)(rows, &theta, &mut gradient);
                search.penalty.add_gradient(&theta, &mut gradient);
                // A short last batch is noisier, and takes a shorter step.
                step(
                    search,
                    &mut theta,
                    &gradient,
                    rate * (rows.len() as f64 / batches.size as f64),
                );
            }
        } else {
            step(search, &mut theta, &gradient, rate);
        }
        state = search.state(theta, None)?;
        iterations += 1;
        if batches.is_some() && search.has_converged(best - state.cost, &state) {
            stalled += 1;
        } else {
            (best, stalled) = (state.cost, 0);
        }
    };
    let noise = if batches.is_some() { 0.25 } else { 1e-9 };
    if !search.is_within(noise, state.cost - first_cost, &state) {
        return Err(diverged(first_cost, state.cost, iterations, rate));
    }
    Ok(Solution { state, iterations, converged })
}

fn step(search: &Minimisation<'_>, theta: &mut [f64], gradient: &[f64], rate: f64) {
    axpy(-rate, gradient, theta);
    for index in search.penalty.stopping() {
        theta[index] = search.penalty.shrink(index, theta[index], rate);
    }
}

/// How far the cost is expected to fall from here.
fn fall(search: &Minimisation<'_>, state: &Iterate, precondition: Precondition<'_>) -> f64 {
    let gradient = search.penalty.subgradient(&state.theta, &state.gradient);
    let mut step = gradient.clone();
    precondition(&mut step);
    dot(&gradient, &step) / 2.0
}

fn diverged(first: f64, last: f64, iterations: usize, rate: f64) -> Problem {
    let rounded = |cost: f64| {
        let text = format!("{cost:.3e}");
        text.parse()
            .ok()
            .filter(|cost| (1e-3..1e6).contains(cost))
            .map_or(text, |cost: f64| cost.to_string())
    };
    let last =
        if last.is_finite() { format!("to {}", rounded(last)) } else { "past any number".into() };
    let detail = format!(
        "Gradient descent diverged: at `learning_rate` {rate:?}, the cost rose from {} {last} by \
         iteration {iterations}.",
        rounded(first)
    );
    Problem::new(Code::Diverged, detail).in_field("params.learning_rate")
}
