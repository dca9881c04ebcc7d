//! A machine for each class, each also solved without the rows that calibrate it.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::machine::{BinaryProblem, MachineSolution, MachineSolver, Trace};
use crate::{compute::Context, problem::Result};

/// What is kept of one machine's solves.
pub struct Machine {
    pub weights: Vec<f64>,
    pub intercept: f64,
    pub converged: bool,
    pub has_rows: bool,
    /// The margins of the rows of each fold, from the solve that left them out.
    pub held_out: Vec<f64>,
    pub costs: Vec<f64>,
}

/// What all the machines share.
pub struct OneVsRest<'a> {
    pub solver: &'a dyn MachineSolver,
    pub targets: &'a [f64],
    pub prices: &'a [f64],
    pub folds: &'a [Vec<u32>],
}

impl OneVsRest<'_> {
    pub fn solve_all(&self, classes: usize, context: &Context) -> Result<Vec<Machine>> {
        if classes == 2 {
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
        let problem = BinaryProblem { sides: &sides, prices: self.prices, is_rough: false };
        let solve_without =
            |fold: &[u32], trace: &mut Trace<'_>| -> Result<(Vec<f64>, MachineSolution)> {
                let mut prices = self.prices.to_vec();
                fold.iter().for_each(|&row| prices[row as usize] = 0.0);
                let problem = BinaryProblem { prices: &prices, is_rough: true, ..problem };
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
        let MachineSolution { weights, intercept, converged, .. } = solution;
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
