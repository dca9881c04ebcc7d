//! The Gaussian machine, by decomposition of the dual.
//!
//! Each round optimises a working set of the rows that most violate optimality, then brings the
//! other rows' residuals up to date with one parallel pass. Rows that sit firmly at a limit are
//! set aside, and caught up before the end.

use super::{
    gram::{Gram, MOST_ROWS_AT_ONCE, RowSelection},
    machine::{BinaryProblem, MachineSolution, MachineSolver, Trace, gap_of},
    pairs::{self, Variable},
};
use crate::{compute::Context, problem::Result};

const WORKING_SET: usize = 512;
/// No pair of residuals violates optimality by more than this at the end, as in LIBSVM.
const TOLERANCE: f64 = 1e-3;
const ROUGH_TOLERANCE: f64 = 0.1;

pub struct Gaussian<'a>(pub Gram<'a>);

/// Rows whose residuals are no longer kept up to date.
struct ShrunkRows {
    rows: Vec<u32>,
    /// Every row's signed multiplier when these were set aside.
    values: Vec<f64>,
}

struct SmoState<'a> {
    gram: &'a Gram<'a>,
    context: &'a Context,
    variables: Vec<Variable>,
    /// Side − Σ value × kernel. At the optimum it is the intercept for rows between their limits.
    residuals: Vec<f64>,
    active: RowSelection,
    aside: Vec<ShrunkRows>,
    /// The last working set, newest rows first.
    working: Vec<u32>,
    kernel: Vec<f32>,
}

/// The extremes of the active rows' residuals.
#[derive(Clone, Copy)]
struct Extremes {
    highest_rising: f64,
    lowest_falling: f64,
    intercept: f64,
}

impl MachineSolver for Gaussian<'_> {
    fn weights(&self) -> usize {
        self.0.rows()
    }

    fn solve(
        &self,
        problem: BinaryProblem<'_>,
        start: MachineSolution,
        trace: &mut Trace<'_>,
    ) -> Result<MachineSolution> {
        let mut state = SmoState::new(&self.0, problem, &start, trace.context);
        let tolerance = if problem.is_rough { ROUGH_TOLERANCE } else { TOLERANCE };
        let mut dual = start.multipliers.iter().sum::<f64>() - start.square_norm / 2.0;
        let mut steps_left = 10_000_000 + 100 * problem.sides.len();
        // Rows set aside early are checked once on the way, lest the rest be solved in vain.
        let mut goal = 30.0 * TOLERANCE;
        let mut has_begun = false;
        let converged = loop {
            let extremes = state.extremes();
            let violation = extremes.highest_rising - extremes.lowest_falling;
            if violation <= goal.max(tolerance) && !state.aside.is_empty() {
                state.catch_up()?;
                goal = 0.0;
                continue;
            }
            let is_late = has_begun && state.context.is_out_of_time();
            if violation <= tolerance || steps_left == 0 || is_late {
                break violation <= tolerance;
            }
            let intercept = if has_begun { extremes.intercept } else { start.intercept };
            let gap = state.gap(problem, intercept);
            trace.record(dual + gap, gap);
            state.set_aside(extremes);
            state.choose_working_set(extremes);
            let (gain, steps) =
                state.optimise(extremes.intercept, (0.1 * violation).max(tolerance / 2.0))?;
            (dual, has_begun) = (dual + gain, true);
            steps_left = steps_left.saturating_sub(steps + WORKING_SET / 8);
        };
        state.catch_up()?;
        let intercept = state.extremes().intercept;
        let weights: Vec<f64> = state.variables.iter().map(|variable| variable.value).collect();
        let sums =
            || problem.sides.iter().zip(&state.residuals).map(|(side, residual)| side - residual);
        Ok(MachineSolution {
            multipliers: weights.iter().map(|value| value.abs()).collect(),
            square_norm: sums().zip(&weights).map(|(sum, value)| sum * value).sum::<f64>().max(0.0),
            margins: sums().map(|sum| sum + intercept).collect(),
            weights,
            intercept,
            converged,
        })
    }
}

impl<'a> SmoState<'a> {
    fn new(
        gram: &'a Gram<'a>,
        problem: BinaryProblem<'_>,
        start: &MachineSolution,
        context: &'a Context,
    ) -> Self {
        let variable = |((&value, side), price): ((&f64, &f64), &f64)| {
            let limit: f64 = side * price;
            Variable { value, low: limit.min(0.0), high: limit.max(0.0) }
        };
        let residual = |(side, margin): (&f64, &f64)| side - (margin - start.intercept);
        Self {
            gram,
            context,
            variables: start
                .weights
                .iter()
                .zip(problem.sides)
                .zip(problem.prices)
                .map(variable)
                .collect(),
            residuals: problem.sides.iter().zip(&start.margins).map(residual).collect(),
            active: gram.select((0..gram.rows() as u32).collect()),
            aside: Vec::new(),
            working: Vec::new(),
            kernel: Vec::new(),
        }
    }

    fn active(&self) -> impl Iterator<Item = (u32, Variable, f64)> {
        self.active
            .rows
            .iter()
            .map(|&row| (row, self.variables[row as usize], self.residuals[row as usize]))
    }

    fn is_one_set(&self) -> bool {
        self.active.rows.len() <= WORKING_SET || self.variables.len() <= MOST_ROWS_AT_ONCE
    }

    fn extremes(&self) -> Extremes {
        let (mut highest_rising, mut lowest_falling) = (f64::MIN, f64::MAX);
        let (mut sum, mut free) = (0.0, 0.0);
        for (_, variable, residual) in self.active() {
            let (rises, falls) = (variable.can_rise(), variable.can_fall());
            highest_rising = highest_rising.max(residual + [f64::MIN, 0.0][usize::from(rises)]);
            lowest_falling = lowest_falling.min(residual + [f64::MAX, 0.0][usize::from(falls)]);
            sum += residual * f64::from(rises & falls);
            free += f64::from(rises & falls);
        }
        let intercept =
            if free > 0.0 { sum / free } else { highest_rising.midpoint(lowest_falling) };
        Extremes { highest_rising, lowest_falling, intercept }
    }

    /// The duality gap, if the rows set aside are still on their side of the margin.
    fn gap(&self, problem: BinaryProblem<'_>, intercept: f64) -> f64 {
        let of_row = |(row, variable, residual): (u32, Variable, f64)| {
            let shortfall = problem.sides[row as usize] * (residual - intercept);
            gap_of(shortfall, variable.value.abs(), variable.high - variable.low)
        };
        self.active().map(of_row).sum()
    }

    /// Sets aside the rows that are in no violating pair, if there are enough to be worth it.
    fn set_aside(&mut self, extremes: Extremes) {
        let is_idle =
            |variable: Variable, residual: f64| !extremes.is_violated_by(variable, residual);
        let idle =
            self.active().filter(|&(_, variable, residual)| is_idle(variable, residual)).count();
        if !self.is_one_set() && 4 * idle > self.active.rows.len() {
            let (rows, active) = (self.active.rows.iter()).partition(|&&row| {
                is_idle(self.variables[row as usize], self.residuals[row as usize])
            });
            let values = self.variables.iter().map(|variable| variable.value).collect();
            self.aside.push(ShrunkRows { rows, values });
            self.active = self.gram.select(active);
            self.working.retain(|row| self.active.rows.binary_search(row).is_ok());
        }
    }

    /// Makes every row active again, with an exact residual.
    fn catch_up(&mut self) -> Result<()> {
        for ShrunkRows { rows, values } in std::mem::take(&mut self.aside) {
            let changes = self.variables.iter().zip(values).map(|(now, then)| now.value - then);
            let changes: Vec<_> = (0..).zip(changes).filter(|&(_, change)| change != 0.0).collect();
            self.gram.shift(
                &self.gram.select(rows),
                &changes,
                &mut self.residuals,
                self.context,
            )?;
        }
        if self.active.rows.len() < self.variables.len() {
            self.active = self.gram.select((0..self.variables.len() as u32).collect());
        }
        Ok(())
    }

    /// The worst violators in each direction, and the newest rows of the last set that are still
    /// between their limits. Keeping those stops the rounds from undoing each other.
    fn choose_working_set(&mut self, extremes: Extremes) {
        if self.is_one_set() {
            return self.working.clone_from(&self.active.rows);
        }
        let is_free = |&row: &u32| {
            self.variables[row as usize].can_rise() && self.variables[row as usize].can_fall()
        };
        let kept: Vec<u32> =
            self.working.iter().copied().filter(is_free).take(WORKING_SET / 2).collect();
        let room = (WORKING_SET - kept.len()) / 2;
        let mut chosen = Vec::with_capacity(WORKING_SET);
        for direction in [1.0, -1.0] {
            let (mut ranked, mut count) = (vec![(0.0, 0); self.active.rows.len()], 0);
            for (row, variable, residual) in self.active() {
                ranked[count] = (-direction * residual, row);
                let moves = if direction > 0.0 { variable.can_rise() } else { variable.can_fall() };
                count += usize::from(moves & extremes.is_violated_by(variable, residual));
            }
            if count > room {
                ranked[..count].select_nth_unstable_by(room, |a, b| a.0.total_cmp(&b.0));
            }
            chosen.extend(ranked[..count.min(room)].iter().map(|&(_, row)| row));
        }
        chosen.sort_unstable();
        chosen.dedup();
        let kept: Vec<u32> =
            kept.into_iter().filter(|row| chosen.binary_search(row).is_err()).collect();
        self.working = [chosen, kept].concat();
    }

    /// Solves the working set. Returns the rise of the dual objective, and the steps taken.
    fn optimise(&mut self, intercept: f64, tolerance: f64) -> Result<(f64, usize)> {
        let rows = || self.working.iter().map(|&row| row as usize);
        let kernel = self.gram.square(&self.working, &mut self.kernel, self.context)?;
        let mut variables: Vec<Variable> = rows().map(|row| self.variables[row]).collect();
        // Less the intercept, the residuals that matter are small, and keep more digits.
        let residuals = rows().map(|row| self.residuals[row] - intercept);
        let most = WORKING_SET * if self.working.len() == self.active.rows.len() { 100 } else { 4 };
        let steps = pairs::optimise(&mut variables, residuals, &kernel, (tolerance, most));
        let mut changes = Vec::new();
        for (row, variable) in rows().zip(variables) {
            if variable.value != self.variables[row].value {
                changes.push((row as u32, variable.value - self.variables[row].value));
                self.variables[row] = variable;
            }
        }
        let slope = |residuals: &[f64]| -> f64 {
            changes.iter().map(|&(row, change)| change * residuals[row as usize]).sum()
        };
        let before = slope(&self.residuals);
        self.gram.shift(&self.active, &changes, &mut self.residuals, self.context)?;
        // The objective is quadratic, so the mean of the slopes at both ends is exact.
        Ok((before.midpoint(slope(&self.residuals)), steps))
    }
}

impl Extremes {
    /// Whether the row could gain by moving against some other.
    #[inline]
    fn is_violated_by(self, variable: Variable, residual: f64) -> bool {
        (variable.can_rise() & (residual >= self.lowest_falling))
            | (variable.can_fall() & (residual <= self.highest_rising))
    }
}
