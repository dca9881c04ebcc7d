//! The linear machine on a narrow table: Newton steps on an augmented Lagrangian.
//!
//! The hinge's corner is rounded over a band of some width, which each row's multiplier shifts.
//! Only rows inside the band have curvature. When a rounded problem is solved, the multipliers
//! move and the band narrows, and this reaches the optimum of the true hinge. The number of steps
//! hardly depends on the rows, on c or on the features' scales.

use pulp::Simd;
use rayon::prelude::*;

use super::{
    band::Band,
    machine::{BinaryProblem, MachineSolution, MachineSolver, Trace, gap_of},
    root, rows,
};
use crate::{
    compute::{Context, fold},
    learn::{
        Shape,
        gathered::Gathered,
        kernels::{axpy, dispatch, dot},
    },
    problem::Result,
};

/// Rows in one item of a parallel pass.
const CHUNK: usize = 2048;
const MOST_ITERATIONS: usize = 500;
const NARROWEST_BAND: f64 = 1e-5;

/// Whether the Hessian is affordable. With more features than rows, the dual is the easier problem.
pub fn suits(shape: Shape) -> bool {
    shape.sparse == 0 && shape.dense <= shape.rows.clamp(128, 2048)
}

pub struct Newton<'a> {
    /// Standardised features, and then a 1 for the intercept.
    pub data: &'a Gathered,
    /// ‖w‖² is Σ penalty × θ² over the weights θ of the standardised features.
    pub penalties: Vec<f64>,
}

struct NewtonState<'a> {
    data: &'a Gathered,
    problem: BinaryProblem<'a>,
    /// 1 − side × margin
    shortfalls: Vec<f64>,
    /// Each multiplier as a share of its price.
    shares: Vec<f64>,
    band: Band,
    inverse_width: f64,
}

/// What one pass finds. The gradient is of the rounded loss.
struct PassSums {
    loss: f64,
    gap: f64,
    gradient: Vec<f64>,
    /// The rows that have entered or left the band.
    crossed: Vec<u32>,
}

/// The rounded loss along a step, from length 0 to 1.
#[derive(Default)]
struct LineSearch {
    /// The slope at 0 and the curvature, from rows that stay on one piece of the loss.
    steady: (f64, f64),
    /// For the other rows: the unclamped share at 0, its change, and the slope that a share of 1 gives.
    crossing: Vec<[f64; 3]>,
}

impl MachineSolver for Newton<'_> {
    fn weights(&self) -> usize {
        self.data.stride
    }

    fn solve(
        &self,
        problem: BinaryProblem<'_>,
        start: MachineSolution,
        trace: &mut Trace<'_>,
    ) -> Result<MachineSolution> {
        let (context, rows) = (trace.context, problem.sides.len());
        let total_price: f64 = problem.prices.iter().sum();
        let mean_price = total_price / rows as f64;
        // Beyond these limits a feature is as good as free, or as good as absent.
        let bounded = |penalty: &f64| penalty.clamp(1e-10 * mean_price, 1e100);
        let mut penalties: Vec<f64> = self.penalties.iter().map(bounded).collect();
        penalties.push(0.0);
        penalties.resize(self.data.stride, mean_price);
        let share =
            |(multiplier, &price): (&f64, &f64)| if price > 0.0 { multiplier / price } else { 0.0 };
        // A band should hold many more rows than there are features.
        let resumed = (rows as f64 / self.data.stride as f64 / 100.0).clamp(0.5, 20.0);
        let mut state = NewtonState {
            data: self.data,
            problem,
            shortfalls: start.margins.iter().zip(problem.sides).map(|(f, y)| 1.0 - y * f).collect(),
            shares: start.multipliers.iter().zip(problem.prices).map(share).collect(),
            band: Band::empty(self.data),
            inverse_width: if start.square_norm > 0.0 { resumed } else { 0.5 },
        };
        let (mut theta, mut changes) = (start.weights, start.margins);
        theta[self.penalties.len()] = start.intercept;
        let tolerance =
            if problem.is_rough { 1e-3 } else { (1e-12 * rows as f64).clamp(1e-9, 1e-6) };
        let (mut converged, mut last_gap) = (false, 0.0);
        for iteration in 0..MOST_ITERATIONS {
            let PassSums { loss, gap, mut gradient, crossed } = state.sums(context)?;
            state.band.update(&crossed, self.data, problem.prices, context)?;
            let pulls: Vec<f64> =
                theta.iter().zip(&penalties).map(|(theta, p)| theta * p).collect();
            axpy(1.0, &pulls, &mut gradient);
            let step =
                state.band.newton_step(state.inverse_width, &penalties, mean_price, &gradient)?;
            let decrement = -dot(&step, &gradient);
            let objective = dot(&pulls, &theta) / 2.0 + loss;
            trace.record(objective, gap + decrement);
            converged = gap + decrement <= tolerance * objective + 1e-13 * total_price;
            if converged || (iteration > 0 && context.is_out_of_time()) {
                break;
            }
            let line = state.line(&step, &mut changes, context)?;
            let curvature = step.iter().zip(&penalties).map(|(step, p)| p * step * step).sum();
            let length = line.best_length((dot(&pulls, &step), curvature), decrement);
            axpy(length, &step, &mut theta);
            axpy(length, &changes, &mut state.shortfalls);
            if decrement <= 0.01 * gap {
                state.move_multipliers();
                // A narrower band closes the gap in fewer moves, but each takes more steps.
                if gap > 0.3 * last_gap {
                    state.inverse_width = (4.0 * state.inverse_width).min(NARROWEST_BAND.recip());
                }
                last_gap = gap;
            }
        }
        state.move_multipliers();
        let intercept = std::mem::take(&mut theta[self.penalties.len()]);
        Ok(MachineSolution {
            multipliers: state
                .shares
                .iter()
                .zip(problem.prices)
                .map(|(a, price)| a * price)
                .collect(),
            margins: state
                .shortfalls
                .iter()
                .zip(problem.sides)
                .map(|(z, y)| y * (1.0 - z))
                .collect(),
            square_norm: theta.iter().zip(&penalties).map(|(theta, p)| p * theta * theta).sum(),
            weights: theta,
            intercept,
            converged,
        })
    }
}

impl NewtonState<'_> {
    /// The share that the row's multiplier would move to, before it is clamped to 0..=1.
    #[inline(always)]
    fn wanted_share(&self, row: usize) -> f64 {
        self.shares[row] + self.shortfalls[row] * self.inverse_width
    }

    fn move_multipliers(&mut self) {
        for row in 0..self.shares.len() {
            self.shares[row] = self.wanted_share(row).clamp(0.0, 1.0);
        }
    }

    fn sums(&self, context: &Context) -> Result<PassSums> {
        let width = self.data.stride;
        let start =
            || PassSums { loss: 0.0, gap: 0.0, gradient: vec![0.0; width], crossed: Vec::new() };
        let step = |sums: &mut PassSums, chunk: usize| dispatch!(add_sums(self, chunk, sums));
        let merge = |left: &mut PassSums, right: PassSums| {
            (left.loss, left.gap) = (left.loss + right.loss, left.gap + right.gap);
            axpy(1.0, &right.gradient, &mut left.gradient);
            left.crossed.extend(right.crossed);
        };
        let chunks = self.shares.len().div_ceil(CHUNK);
        fold(context, chunks, 2, start, step, merge)
    }

    /// Also writes what a whole step adds to each shortfall.
    fn line(&self, step: &[f64], changes: &mut [f64], context: &Context) -> Result<LineSearch> {
        let parts = changes.par_chunks_mut(CHUNK).enumerate().map(|(chunk, changes)| {
            context.check()?;
            Ok(dispatch!(follow_step(self, step, chunk * CHUNK, changes)))
        });
        let mut line = LineSearch::default();
        for part in parts.collect::<Result<Vec<LineSearch>>>()? {
            line.steady = (line.steady.0 + part.steady.0, line.steady.1 + part.steady.1);
            line.crossing.extend(part.crossing);
        }
        Ok(line)
    }
}

#[inline(always)]
fn add_sums(_: impl Simd, state: &NewtonState<'_>, chunk: usize, sums: &mut PassSums) {
    let BinaryProblem { sides, prices, .. } = state.problem;
    let (mut pulling, mut count) = ([(0, 0.0); CHUNK], 0);
    let (mut loss, mut gap) = (0.0, 0.0);
    // Listing the rows first spares a branch that no processor can predict.
    for (row, &price) in prices.iter().enumerate().skip(chunk * CHUNK).take(CHUNK) {
        let multiplier = state.wanted_share(row).clamp(0.0, 1.0) * price;
        loss += price * state.shortfalls[row].max(0.0);
        gap += gap_of(state.shortfalls[row], multiplier, price);
        if ((multiplier > 0.0) & (multiplier < price)) != state.band.contains[row] {
            sums.crossed.push(row as u32);
        }
        pulling[count] = (row, multiplier);
        count += usize::from(multiplier > 0.0);
    }
    (sums.loss, sums.gap) = (sums.loss + loss, sums.gap + gap);
    for &(row, multiplier) in &pulling[..count] {
        rows::add(state.data, row, -sides[row] * multiplier, &mut sums.gradient);
    }
}

#[inline(always)]
fn follow_step(
    _: impl Simd,
    state: &NewtonState<'_>,
    step: &[f64],
    first: usize,
    changes: &mut [f64],
) -> LineSearch {
    let mut line = LineSearch::default();
    for (row, change) in (first..).zip(changes) {
        *change = -state.problem.sides[row] * rows::dot(state.data, row, step);
        let (from, rise) = (state.wanted_share(row), *change * state.inverse_width);
        let (slope, to) = (state.problem.prices[row] * *change, from + rise);
        if ((from > 0.0) == (to > 0.0)) & ((from < 1.0) == (to < 1.0)) {
            line.steady.0 += slope * from.clamp(0.0, 1.0);
            line.steady.1 += slope * rise * f64::from((from > 0.0) & (from < 1.0));
        } else {
            line.crossing.push([from, rise, slope]);
        }
    }
    line
}

impl LineSearch {
    /// `penalty` is that term's slope at 0 and its curvature.
    fn best_length(&self, penalty: (f64, f64), decrement: f64) -> f64 {
        root::minimise(0.0..1.0, 1.0, 0.01 * decrement, |length| {
            let mut curvature = self.steady.1 + penalty.1;
            let mut total = self.steady.0 + penalty.0 + length * curvature;
            for &[from, rise, slope] in &self.crossing {
                let share = from + length * rise;
                total += slope * share.clamp(0.0, 1.0);
                curvature += slope * rise * f64::from((share > 0.0) & (share < 1.0));
            }
            (total, curvature)
        })
    }
}
