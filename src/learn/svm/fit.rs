//! From rows to a model: the solver that suits them, and the boundary that its solutions make.

use std::{f64::consts::SQRT_2, sync::OnceLock};

use rand::RngExt;

use super::{
    Boundary, Expansion, Kernel, Svm, SvmModel, calibration,
    descent::DualDescent,
    gaussian::Gaussian,
    gram::Gram,
    history,
    machine::MachineSolver,
    model::ABSENT,
    newton::{self, Newton},
    one_vs_rest::{Machine, OneVsRest},
    rows::PADDING,
};
use crate::{
    compute::Context,
    learn::{Fit, Rescaling, Training, gathered::Gathered, survey::TableSummary},
    problem::{Code, Problem, Result, Warning},
};

#[derive(Clone, Copy, PartialEq)]
enum SolverKind {
    Newton,
    DualDescent,
    Gaussian { sigma: f64 },
}

pub fn fit(params: &Svm, data: Training<'_>, context: &Context) -> Result<Fit<Svm>> {
    let (method, rescaling) = plan(params, data, context)?;
    let (dense, loss) = (data.rows.shape().dense, data.required_loss()?);
    let classes = loss.outputs();
    let stride = match method {
        SolverKind::Gaussian { .. } => dense,
        SolverKind::Newton | SolverKind::DualDescent => (dense + 1).next_multiple_of(PADDING),
    };
    let mut rows = Gathered::new(data.rows, stride, &rescaling, context)?;
    if method == SolverKind::Newton {
        rows.cells.iter_mut().skip(dense).step_by(stride).for_each(|cell| *cell = 1.0);
    }
    let solver: Box<dyn MachineSolver> = match method {
        SolverKind::Newton => {
            let penalty = |&factor: &f64| if factor > 0.0 { factor * factor } else { 1.0 };
            Box::new(Newton {
                data: &rows,
                penalties: rescaling.factors.iter().map(penalty).collect(),
            })
        }
        SolverKind::DualDescent => Box::new(DualDescent::new(&rows)),
        SolverKind::Gaussian { .. } => Box::new(Gaussian(Gram::new(&rows, context)?)),
    };
    let c = params.c(rows.total_weight() / rows.shape.rows as f64);
    // Below this price, nothing but the intercept matters any more.
    let prices: Vec<f64> = rows.weights.iter().map(|weight| (c * weight).max(1e-100)).collect();
    let folds = calibration::folds(&rows, context.rng(0).random());
    let all =
        OneVsRest { solver: &*solver, targets: &rows.targets, prices: &prices, folds: &folds };
    let machines = all.solve_all(classes, context)?;

    let slope = calibration::calibrate(&machines, &folds.concat(), &rows);
    let intercept = |machine: &Machine| match machine.has_rows || classes == 2 {
        true => machine.intercept,
        false => ABSENT,
    };
    let mut intercepts: Vec<f64> = machines.iter().map(intercept).collect();
    let (boundary, sigma) = match method {
        SolverKind::Gaussian { sigma } => (expansion(&machines, &rows, rescaling), Some(sigma)),
        _ => (hyperplanes(&machines, &rows, &rescaling, &mut intercepts), None),
    };
    let fitted = SvmModel { classes, boundary, intercepts, slope };
    let last = history::record(&machines, &fitted, data.watched, context)?;
    let converged = machines.iter().all(|machine| machine.converged);
    Ok(Fit {
        fitted,
        params: Svm { c: Some(c), kernel: Some(params.kernel()), sigma },
        converged,
        iterations: last.iteration as usize,
        cost: last.cost,
        warnings: warnings(params, converged || context.is_out_of_time()),
    })
}

/// The solver, and the coordinates that it wants. Centring changes no machine but its intercept.
fn plan(params: &Svm, data: Training<'_>, context: &Context) -> Result<(SolverKind, Rescaling)> {
    let (shape, unsuitable) =
        (data.rows.shape(), |detail: &str| Problem::new(Code::UnsuitableData, detail));
    if data.required_loss()?.outputs() < 2 || shape.rows == 0 {
        return Err(unsuitable("An SVM needs rows, and a target with at least two classes."));
    }
    let survey = if shape.dense > 0 {
        TableSummary::of(data.rows, context)?
    } else {
        TableSummary::default()
    };
    let spreads = &survey.columns;
    if params.kernel() == Kernel::Gaussian {
        if shape.dense == 0 || shape.sparse > 0 {
            return Err(unsuitable("The Gaussian kernel needs at least one feature, all dense."));
        }
        let usual = (survey.total_variance() / 2.0).sqrt();
        let sigma = params.sigma.unwrap_or(if usual > 0.0 { usual } else { 1.0 });
        let factor = (SQRT_2.recip() / sigma).min(f64::MAX);
        let mut rescaling = Rescaling::new(spreads, |_, _| factor);
        // About its commoner value an indicator is mostly 0, and the kernel skips zeros.
        for (centre, spread) in rescaling.centres.iter_mut().zip(spreads) {
            if spread.has_two_values {
                let is_low = spread.mean <= spread.min.midpoint(spread.max);
                *centre = if is_low { spread.min } else { spread.max };
            }
        }
        return Ok((SolverKind::Gaussian { sigma }, rescaling));
    }
    if newton::suits(shape) {
        return Ok((
            SolverKind::Newton,
            Rescaling::new(spreads, |_, sd| if sd > 0.0 { sd.recip() } else { 0.0 }),
        ));
    }
    if let Some(feature) =
        spreads.iter().position(|spread| spread.max - spread.min > 1e-3 * Rescaling::LIMIT)
    {
        let term = &data.rows.terms()[feature];
        let detail =
            format!("`{}` is too large to use unscaled. Set `scaling` to `standard`.", term.name);
        return Err(unsuitable(&detail).in_column(&term.column));
    }
    Ok((SolverKind::DualDescent, Rescaling::new(spreads, |_, _| 1.0)))
}

/// The weights of a block's own features. The centres go into `intercepts`.
fn hyperplanes(
    machines: &[Machine],
    rows: &Gathered,
    rescaling: &Rescaling,
    intercepts: &mut [f64],
) -> Boundary {
    let mut weights = Vec::with_capacity(machines.len() * rows.shape.width());
    for (machine, intercept) in machines.iter().zip(intercepts) {
        for ((theta, factor), centre) in
            machine.weights.iter().zip(&*rescaling.factors).zip(&*rescaling.centres)
        {
            weights.push(theta * factor);
            *intercept -= theta * factor * centre;
        }
        weights.extend(&machine.weights[rows.stride..]);
    }
    Boundary::Linear(weights.into())
}

/// Keeps the rows on which some machine rests.
fn expansion(machines: &[Machine], rows: &Gathered, rescaling: Rescaling) -> Boundary {
    let is_support = |&row: &usize| machines.iter().any(|machine| machine.weights[row] != 0.0);
    let support: Vec<usize> = (0..rows.shape.rows).filter(is_support).collect();
    let coefficients =
        machines.iter().flat_map(|machine| support.iter().map(|&row| machine.weights[row]));
    Boundary::Gaussian(Expansion {
        rescaling,
        coefficients: coefficients.collect(),
        support: support.iter().map(|&row| rows.row(row)).collect::<Vec<_>>().concat().into(),
        panels: OnceLock::new(),
    })
}

fn warnings(params: &Svm, is_finished: bool) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if params.sigma.is_some() && params.kernel() == Kernel::Linear {
        warnings.push(Warning::new("unused_param", "`sigma` has no effect on the linear kernel."));
    }
    if !is_finished {
        let message = "The SVM reached its limit of steps before the optimum. \
                       It needs fewer with a smaller `c`, and with `scaling` set to `standard`.";
        warnings.push(Warning::new("not_converged", message));
    }
    warnings
}
