//! Gradient descent on a linear model: its mini-batches, and a learning rate that is safe.

use super::{
    fitter::LinearFitter, objective::MeanLoss, options::SolverOptions, precondition::Preconditioner,
};
use crate::{
    compute::Context,
    learn::{
        Block,
        kernels::{axpy, dot},
        optimise::{MiniBatches, Minimisation, Objective, Solution, gradient_descent},
    },
    problem::{Code, Result},
};

pub(super) fn descend(
    fitter: &LinearFitter<'_>,
    rows: &MeanLoss<'_>,
    run: &SolverOptions,
    search: &Minimisation<'_>,
    start: Vec<f64>,
) -> Result<Solution> {
    let guess = Preconditioner::new(fitter, &run.penalty, &start, true, search.context)?;
    let gradient = |picked: &[u32], theta: &[f64], out: &mut [f64]| {
        rows.batch_gradient(picked, fitter.summary.mean_weight(), theta, out);
    };
    let (all, halvings) = (fitter.summary.rows, if run.may_slow_down { 6 } else { 0 });
    let batches =
        run.batch_size.map(|size| MiniBatches { rows: all, size, halvings, gradient: &gradient });
    match gradient_descent(search, start, run.learning_rate, batches, &|vector| guess.apply(vector))
    {
        Err(mut problem) if problem.code == Code::Diverged => {
            let rate = safe_rate(fitter, run, search.context)?;
            problem.detail += &format!(" Try {rate:?}, or leave it out to have one found.");
            if fitter.summary.spreads(false).iter().any(|&square| square > 10.0) {
                problem.detail += " With `scaling` set to `standard`, larger rates work.";
            }
            Err(problem)
        }
        result => result,
    }
}

/// 1 / L, where L bounds J's curvature, so that every step lowers J; twice that is the limit. With
/// mini-batches it is also small enough that their noise adds only a few percent to J.
pub(super) fn safe_rate(
    fitter: &LinearFitter<'_>,
    run: &SolverOptions,
    context: &Context,
) -> Result<f64> {
    let bound = fitter.loss().greatest_curvature();
    let mut steepest = largest_eigenvalue(fitter, context)?;
    if let Some(size) = run.batch_size {
        let mean_row = 1.0 + fitter.summary.spreads(false).sum();
        let noise = (10.0 * mean_row).max(longest_row(fitter, context)?);
        steepest += noise / size as f64;
    }
    let rate = 1.0 / (bound * steepest + run.penalty.l2.iter().copied().fold(0.0, f64::max));
    // Two digits, so that the rate reported is the rate used, and easy to type.
    Ok(format!("{rate:.1e}").parse().ok().filter(|rate: &f64| rate.is_normal()).unwrap_or(1.0))
}

/// The largest eigenvalue of [1 X]ᵀ[1 X] / m, by the power method. That matrix turns θ into the
/// change of the squared loss's gradient.
fn largest_eigenvalue(fitter: &LinearFitter<'_>, context: &Context) -> Result<f64> {
    let design = &fitter.design;
    let rows = MeanLoss::squared(design, context);

    let objective: &dyn Objective =
        if fitter.has_full_gram() { fitter.moments(context)? } else { &rows };
    let length = 1 + design.shape.width();
    let mut at_zero = vec![0.0; length];
    objective.evaluate(&vec![0.0; length], &mut at_zero, None)?;
    // The probe is as large as the target, so that the difference is not lost in rounding.
    let size = fitter.magnitude().sqrt().max(1.0);
    let mut probe: Vec<f64> = (0..length).map(|j| 0.5 + ((j * j + 1) as f64).sin()).collect();
    probe[0] *= f64::from(design.intercept);
    // In units of the trace no square overflows.
    let trace = 1.0 + fitter.summary.spreads(false).sum();
    let (mut image, mut largest) = (vec![0.0; length], 0.0);
    for _ in 0..30 {
        let factor = size / dot(&probe, &probe).sqrt().max(f64::MIN_POSITIVE);
        probe.iter_mut().for_each(|entry| *entry *= factor);
        objective.evaluate(&probe, &mut image, None)?;
        axpy(-1.0, &at_zero, &mut image);
        image.iter_mut().for_each(|entry| *entry /= size * trace);
        largest = dot(&image, &image).sqrt() * trace;
        std::mem::swap(&mut probe, &mut image);
    }
    Ok(largest)
}

/// The largest |x|² × weight / mean weight: one such row in a batch must not make it overshoot.
fn longest_row(fitter: &LinearFitter<'_>, context: &Context) -> Result<f64> {
    let step = |longest: &mut f64, block: &Block| {
        let mut squares = vec![1.0; block.rows()];
        for column in block.cells().chunks(block.stride()) {
            squares.iter_mut().zip(column).for_each(|(square, x)| *square += x * x);
        }
        for (row, (square, weight)) in squares.iter().zip(block.weights()).enumerate() {
            let sparse: f64 = block.sparse.row(row).1.iter().map(|x| x * x).sum();
            *longest = longest.max(weight * (square + sparse));
        }
    };
    let longest = fitter.design.fold(context, 0, || 0.0, step, |a, b| *a = a.max(b))?;
    Ok(longest / fitter.summary.mean_weight())
}
