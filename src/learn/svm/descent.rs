//! The linear machine on wide or sparse rows: coordinate descent on the dual (Hsieh et al.).
//!
//! A free intercept constrains the multipliers to balance between the sides. That is met by an
//! augmented Lagrangian, whose own multiplier is the intercept.

use pulp::Simd;
use rand::seq::SliceRandom;

use super::{
    machine::{BinaryProblem, MachineSolution, MachineSolver, Trace, gap_of},
    rows,
};
use crate::{
    learn::{
        gathered::Gathered,
        kernels::{dispatch, dot},
    },
    problem::Result,
};

/// A solve visits at most this many times as many rows as there are.
const MOST_PASSES: usize = 1000;
/// Rows between two looks at the cancel flag.
const CHUNK: usize = 4096;

pub struct DualDescent<'a> {
    /// Centred, in their own scales.
    data: &'a Gathered,
    /// Each row's ‖x‖².
    norms: Vec<f64>,
    /// How far the intercept moves for each unit of imbalance.
    stiffness: f64,
}

impl<'a> DualDescent<'a> {
    pub fn new(data: &'a Gathered) -> Self {
        let norm = |row| {
            let dense: f64 = data.row(row).iter().map(|&cell| f64::from(cell).powi(2)).sum();
            dense + data.sparse_row(row).1.iter().map(|value| value * value).sum::<f64>()
        };
        let norms: Vec<f64> = (0..data.shape.rows).map(norm).collect();
        let mean = norms.iter().sum::<f64>() / norms.len() as f64;
        Self { data, norms, stiffness: 0.1 * mean }
    }
}

struct DescentState<'a> {
    solver: &'a DualDescent<'a>,
    problem: BinaryProblem<'a>,
    solution: MachineSolution,
    stiffness: f64,
    /// Σ side × multiplier, which is 0 at the optimum.
    imbalance: f64,
    /// Σ multiplier − ‖w‖² / 2
    dual: f64,
    /// The rows that a sweep visits.
    active: Vec<u32>,
    /// A row that is pressed against a bound harder than this is left out of later sweeps.
    leeway: f64,
}

/// What a sweep has found so far.
#[derive(Default)]
struct Sweep {
    kept: usize,
    gap: f64,
    worst: f64,
}

impl MachineSolver for DualDescent<'_> {
    fn weights(&self) -> usize {
        self.data.stride + self.data.shape.sparse
    }

    fn solve(
        &self,
        problem: BinaryProblem<'_>,
        start: MachineSolution,
        trace: &mut Trace<'_>,
    ) -> Result<MachineSolution> {
        let (context, rows) = (trace.context, problem.sides.len());
        let priced: Vec<u32> =
            (0..rows as u32).filter(|&row| problem.prices[row as usize] > 0.0).collect();
        let total_price: f64 = problem.prices.iter().sum();
        trace.record(start.square_norm / 2.0 + problem.loss(&start.margins), f64::INFINITY);
        let mut state = DescentState {
            solver: self,
            problem,
            // Where prices are low, so is any imbalance, and the intercept must still move.
            stiffness: self.stiffness.max(total_price.recip()),
            imbalance: dot(&start.multipliers, problem.sides),
            dual: start.multipliers.iter().sum::<f64>() - start.square_norm / 2.0,
            solution: MachineSolution { converged: false, ..start },
            active: priced.clone(),
            leeway: f64::INFINITY,
        };
        let tolerance =
            if problem.is_rough { 1e-2 } else { (2e-7 * rows as f64).clamp(1e-4, 1e-3) };
        let (mut rng, mut visits, mut full_gap) = (context.rng(1), 0, f64::INFINITY);
        while visits < MOST_PASSES * rows.max(5000) {
            let count = state.active.len();
            visits += count + 100;
            state.active.shuffle(&mut rng);
            let mut sweep = Sweep::default();
            for first in (0..count).step_by(CHUNK) {
                context.check()?;
                dispatch!(visit(&mut state, first..count.min(first + CHUNK), &mut sweep));
            }
            state.active.truncate(sweep.kept);
            let drift = state.stiffness * state.imbalance;
            state.solution.intercept += drift;
            state.leeway = sweep.worst + drift.abs();
            let dual = state.dual - state.solution.intercept * state.imbalance;
            let is_steady = drift.abs() <= tolerance;
            if count == priced.len() {
                trace.record((dual + sweep.gap).max(0.0), sweep.gap);
                // A row's gap is its price times a distance, so with separable classes and a
                // high price it overstates what is left to do.
                let is_close = sweep.gap <= tolerance * dual || sweep.worst <= tolerance;
                state.solution.converged = is_close && is_steady;
                full_gap = sweep.gap;
            } else if sweep.gap <= (0.1 * full_gap).max(0.5 * tolerance * dual)
                || sweep.worst <= tolerance / 2.0
            {
                state.active.clone_from(&priced);
            }
            if state.solution.converged || context.is_out_of_time() {
                break;
            }
        }
        let mut solution = state.solution;
        for (chunk, margins) in solution.margins.chunks_mut(CHUNK).enumerate() {
            context.check()?;
            for (row, margin) in (chunk * CHUNK..).zip(margins) {
                *margin = rows::dot(self.data, row, &solution.weights) + solution.intercept;
            }
        }
        solution.square_norm = dot(&solution.weights, &solution.weights);
        Ok(solution)
    }
}

/// Optimises the multipliers at these `positions` of the active rows, one at a time.
#[inline(always)]
fn visit(
    _: impl Simd,
    state: &mut DescentState<'_>,
    positions: std::ops::Range<usize>,
    sweep: &mut Sweep,
) {
    let DualDescent { data, norms, .. } = state.solver;
    let MachineSolution { multipliers, weights, intercept, .. } = &mut state.solution;
    for position in positions {
        let row = state.active[position] as usize;
        let (side, price, old) =
            (state.problem.sides[row], state.problem.prices[row], multipliers[row]);
        let product = rows::dot(data, row, weights);
        let shortfall = 1.0 - side * (product + *intercept + state.stiffness * state.imbalance);
        sweep.gap += gap_of(shortfall, old, price);
        let is_pressed = (old == 0.0 && shortfall < 0.0) || (old == price && shortfall > 0.0);
        if !is_pressed {
            multipliers[row] = (old + shortfall / (norms[row] + state.stiffness)).clamp(0.0, price);
            let change = multipliers[row] - old;
            rows::add(data, row, side * change, weights);
            state.imbalance += side * change;
            state.dual += change * (1.0 - side * product - change * norms[row] / 2.0);
            sweep.worst = sweep.worst.max(shortfall.abs());
        }
        if !is_pressed || shortfall.abs() <= state.leeway {
            state.active[sweep.kept] = row as u32;
            sweep.kept += 1;
        }
    }
}
