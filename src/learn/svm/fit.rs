//! From rows to a model: choosing the solver, a machine for each class, and calibration.

use std::{
    f64::consts::SQRT_2,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;

use super::{
    Boundary, Expansion, Fitted, Kernel, Svm, calibration,
    descent::Descent,
    gaussian::Gaussian,
    gram::Gram,
    machine::{Sides, Solution, Solver, Trace},
    model::machines,
    newton::{self, Newton},
    rows::PADDING,
};
use crate::{
    compute::{Context, Point},
    learn::{
        Block, Blocks, Fit, Rescaling, Training, fold_blocks, gathered::Gathered, survey::Survey,
    },
    problem::{Code, Problem, Result, Warning},
};

/// Among more than two classes, the margin of one without rows: at the least slope, it still has
/// probability 0.
const ABSENT: f64 = -1e9;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Newton,
    Descent,
    Gaussian { sigma: f64 },
}

/// What is kept of one machine's solves.
struct Machine {
    weights: Vec<f64>,
    intercept: f64,
    converged: bool,
    has_rows: bool,
    /// The margins of the rows of each fold, from the solve that left them out.
    held_out: Vec<f64>,
    costs: Vec<f64>,
}

pub fn fit(params: &Svm, data: Training<'_>, context: &Context) -> Result<Fit<Svm>> {
    let (method, rescaling) = plan(params, data, context)?;
    let dense = data.rows.shape().dense;
    let stride = match method {
        Method::Gaussian { .. } => dense,
        Method::Newton | Method::Descent => (dense + 1).next_multiple_of(PADDING),
    };
    let mut rows = Gathered::new(
        data.rows,
        stride,
        &|block, rows, out| rescaling.apply(block, rows, out),
        context,
    )?;
    if method == Method::Newton {
        rows.cells.iter_mut().skip(dense).step_by(stride).for_each(|cell| *cell = 1.0);
    }
    let solver: Box<dyn Solver> = match method {
        Method::Newton => {
            let penalty = |&factor: &f64| if factor > 0.0 { factor * factor } else { 1.0 };
            Box::new(Newton {
                data: &rows,
                penalties: rescaling.factors.iter().map(penalty).collect(),
            })
        }
        Method::Descent => Box::new(Descent::new(&rows)),
        Method::Gaussian { .. } => Box::new(Gaussian(Gram::new(&rows, context)?)),
    };
    let c = params.c(rows.total_weight() / rows.shape.rows as f64);
    // Below this price, nothing but the intercept matters any more.
    let prices: Vec<f64> = rows.weights.iter().map(|weight| (c * weight).max(1e-100)).collect();
    let folds = calibration::folds(&rows, context.rng(0).random());
    let job = Job { solver: &*solver, targets: &rows.targets, prices: &prices, folds: &folds };
    let machines = job.solve_all(data.classes, context)?;

    let slope = calibrate(&machines, &folds.concat(), &rows);
    let mut intercepts: Vec<f64> = (machines.iter())
        .map(
            |machine| {
                if machine.has_rows || data.classes == 2 { machine.intercept } else { ABSENT }
            },
        )
        .collect();
    let (boundary, sigma) = match method {
        Method::Gaussian { sigma } => (expansion(&machines, &rows, rescaling), Some(sigma)),
        _ => (hyperplanes(&machines, &rows, &rescaling, &mut intercepts), None),
    };
    let fitted = Fitted { classes: data.classes, boundary, intercepts, slope };
    let last = record_history(&machines, &fitted, data.watched, context)?;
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
fn plan(params: &Svm, data: Training<'_>, context: &Context) -> Result<(Method, Rescaling)> {
    let (shape, unsuitable) =
        (data.rows.shape(), |detail: &str| Problem::new(Code::UnsuitableData, detail));
    if data.classes < 2 || shape.rows == 0 {
        return Err(unsuitable("An SVM needs rows, and a target with at least two classes."));
    }
    let survey = if shape.dense > 0 { Survey::of(data.rows, context)? } else { Survey::default() };
    let spreads = &survey.columns;
    if params.kernel() == Kernel::Gaussian {
        if shape.dense == 0 || shape.sparse > 0 {
            return Err(unsuitable("The Gaussian kernel needs at least one feature, all dense."));
        }
        let usual = (survey.total_variance() / 2.0).sqrt();
        let sigma = params.sigma.unwrap_or(if usual > 0.0 { usual } else { 1.0 });
        let factor = (SQRT_2.recip() / sigma).min(f64::MAX);
        return Ok((Method::Gaussian { sigma }, Rescaling::new(spreads, |_, _| factor)));
    }
    if newton::suits(shape) {
        return Ok((
            Method::Newton,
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
    Ok((Method::Descent, Rescaling::new(spreads, |_, _| 1.0)))
}

/// What all the machines share.
struct Job<'a> {
    solver: &'a dyn Solver,
    targets: &'a [f64],
    prices: &'a [f64],
    folds: &'a [Vec<u32>],
}

impl Job<'_> {
    fn solve_all(&self, classes: usize, context: &Context) -> Result<Vec<Machine>> {
        if machines(classes) == 1 {
            return Ok(vec![self.solve(1, context)?]);
        }
        let (quiet, done) = (context.quiet(), AtomicUsize::new(0));
        let solve = |class| {
            let machine = self.solve(class, &quiet)?;
            context.advance((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / classes as f64);
            Ok(machine)
        };
        (0..classes).into_par_iter().with_max_len(1).map(solve).collect()
    }

    /// Sets one class against the rest.
    fn solve(&self, class: usize, context: &Context) -> Result<Machine> {
        let side = |&target: &f64| if target == class as f64 { 1.0 } else { -1.0 };
        let sides: Vec<f64> = self.targets.iter().map(side).collect();
        let problem = Sides { sides: &sides, prices: self.prices, is_rough: false };
        let solve_without = |fold: &[u32], trace: &mut Trace<'_>| -> Result<(Vec<f64>, Solution)> {
            let mut prices = self.prices.to_vec();
            fold.iter().for_each(|&row| prices[row as usize] = 0.0);
            let problem = Sides { prices: &prices, is_rough: true, ..problem };
            let solution = problem.solve(self.solver, None, trace)?;
            Ok((fold.iter().map(|&row| solution.margins[row as usize]).collect(), solution))
        };
        let mut trace = Trace::new(context);
        let (held_out, solution) = if let [fold] = self.folds {
            // Going on from the fold's solution makes calibration nearly free on large tables.
            let (held_out, start) = solve_without(fold, &mut trace)?;
            (held_out, problem.solve(self.solver, Some(start), &mut trace)?)
        } else {
            let margins =
                |fold: &Vec<u32>| Ok(solve_without(fold, &mut Trace::new(&context.quiet()))?.0);
            let (solution, held_out) = rayon::join(
                || problem.solve(self.solver, None, &mut trace),
                || self.folds.par_iter().map(margins).collect::<Result<Vec<_>>>(),
            );
            (held_out?.concat(), solution?)
        };
        let Solution { weights, intercept, converged, .. } = solution;
        Ok(Machine {
            weights,
            intercept,
            converged,
            has_rows: problem.has(1.0),
            held_out,
            costs: trace.costs,
        })
    }
}

fn calibrate(machines: &[Machine], held_out: &[u32], rows: &Gathered) -> f64 {
    let zeros = vec![0.0; held_out.len()];
    let columns: Vec<(usize, &[f64])> = match machines {
        [machine] => vec![(0, &zeros), (1, &machine.held_out)],
        _ => (machines.iter().enumerate())
            .filter(|(_, machine)| machine.has_rows)
            .map(|(class, machine)| (class, &machine.held_out[..]))
            .collect(),
    };
    let scores = Array2::from_shape_fn((held_out.len(), columns.len()), |(row, column)| {
        columns[column].1[row]
    });
    let column_of = |&row: &u32| {
        columns.partition_point(|&(class, _)| class < rows.targets[row as usize] as usize)
    };
    let classes: Vec<usize> = held_out.iter().map(column_of).collect();
    let weights: Vec<f64> = held_out.iter().map(|&row| rows.weights[row as usize]).collect();
    calibration::slope(scores.view(), &classes, &weights)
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
        support: support.iter().flat_map(|&row| rows.row(row)).copied().collect(),
        panels: OnceLock::new(),
    })
}

/// Records the sum of the machines' costs, and returns the last point. Only that has a cost on
/// the watched rows, since each one takes a whole prediction.
fn record_history(
    machines: &[Machine],
    fitted: &Fitted,
    watched: Option<&dyn Blocks>,
    context: &Context,
) -> Result<Point> {
    let watched = watched.filter(|_| context.keeps_history());
    let validation_cost = watched.map(|rows| mean_hinge_loss(fitted, rows, context)).transpose()?;
    let point = |iteration: usize| {
        let cost = |machine: &Machine| machine.costs[iteration.min(machine.costs.len() - 1)];
        Point::new(iteration, machines.iter().map(cost).sum())
    };
    let last = machines.iter().map(|machine| machine.costs.len() - 1).max().unwrap_or(0);
    (0..last).for_each(|iteration| context.record(point(iteration)));
    let last = Point { validation_cost, ..point(last) };
    context.record(last.clone());
    Ok(last)
}

fn mean_hinge_loss(fitted: &Fitted, rows: &dyn Blocks, context: &Context) -> Result<f64> {
    let first_class = fitted.classes - fitted.intercepts.len();
    let step = |(loss, weight): &mut (f64, f64), block: &Block, _| {
        let mut margins = Array2::zeros((block.rows(), fitted.intercepts.len()));
        fitted.margins(block, margins.view_mut());
        for ((row, machine), &margin) in margins.indexed_iter() {
            let side =
                if block.target()[row] as usize == first_class + machine { 1.0 } else { -1.0 };
            let margin = if margin == ABSENT { -1.0 } else { margin };
            *loss += block.weights()[row] * (1.0 - side * margin).max(0.0);
        }
        *weight += block.weights().iter().sum::<f64>();
    };
    let merge =
        |left: &mut (f64, f64), right: (f64, f64)| *left = (left.0 + right.0, left.1 + right.1);
    fold_blocks(rows, context, || (0.0, 0.0), step, merge).map(|(loss, weight)| loss / weight)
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
