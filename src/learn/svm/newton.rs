//! The linear machine on a narrow table: Newton steps on an augmented Lagrangian.
//!
//! The hinge's corner is rounded over a band of some width, which each row's multiplier shifts.
//! Only rows inside the band have curvature. When a rounded problem is solved, the multipliers
//! move and the band narrows, and this reaches the optimum of the true hinge. The number of steps
//! hardly depends on the rows, on c or on the features' scales.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use pulp::Simd;
use rayon::prelude::*;

use super::{
    machine::{Sides, Solution, Solver, Trace, gap_of},
    root, rows,
};
use crate::{
    compute::{Context, fold},
    learn::{
        Shape,
        gathered::Gathered,
        kernels::{Cholesky, axpy, dispatch, dot, matmul},
    },
    problem::Result,
};

/// Rows in one item of a parallel pass.
const CHUNK: usize = 2048;
/// Rows of the band that join the Hessian in one product.
const GROUP: usize = 128;
const MOST_ITERATIONS: usize = 500;
const NARROWEST_BAND: f64 = 1e-5;

/// Whether a Hessian is cheap beside a pass over the rows.
pub fn suits(shape: Shape) -> bool {
    shape.sparse == 0 && (shape.dense <= 128 || shape.dense <= (shape.rows / 10).min(1024))
}

/// The bytes of the Hessians in one pass.
pub fn memory(shape: Shape) -> u64 {
    let alive = 8 * rayon::current_num_threads() as u64;
    if suits(shape) { alive * 8 * (shape.dense as u64 + GROUP as u64).pow(2) } else { 0 }
}

pub struct Newton<'a> {
    /// Standardised features, and then a 1 for the intercept.
    pub data: &'a Gathered,
    /// ‖w‖² is Σ penalty × θ² over the weights θ of the standardised features.
    pub penalties: Vec<f64>,
}

struct State<'a> {
    data: &'a Gathered,
    problem: Sides<'a>,
    /// 1 − side × margin
    shortfalls: Vec<f64>,
    /// Each multiplier as a share of its price.
    shares: Vec<f64>,
    inverse_band: f64,
}

/// What one pass finds. Derivatives are of the rounded loss.
struct Sums {
    loss: f64,
    gap: f64,
    gradient: Vec<f64>,
    hessian: Array2<f64>,
}

/// The rounded loss along a step, from length 0 to 1.
#[derive(Default)]
struct Line {
    /// The slope at 0 and the curvature, from rows that stay on one piece of the loss.
    steady: (f64, f64),
    /// For the other rows: the unclamped share at 0, its change, and the slope that a share of 1 gives.
    crossing: Vec<[f64; 3]>,
}

impl Solver for Newton<'_> {
    fn weights(&self) -> usize {
        self.data.stride
    }

    fn solve(
        &self,
        problem: Sides<'_>,
        start: Solution,
        trace: &mut Trace<'_>,
    ) -> Result<Solution> {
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
        let mut state = State {
            data: self.data,
            problem,
            shortfalls: start.margins.iter().zip(problem.sides).map(|(f, y)| 1.0 - y * f).collect(),
            shares: start.multipliers.iter().zip(problem.prices).map(share).collect(),
            inverse_band: if start.square_norm > 0.0 { 20.0 } else { 0.5 },
        };
        let (mut theta, mut changes) = (start.weights, start.margins);
        theta[self.penalties.len()] = start.intercept;
        let tolerance =
            if problem.is_rough { 1e-3 } else { (1e-12 * rows as f64).clamp(1e-9, 1e-6) };
        let mut converged = false;
        for iteration in 0..MOST_ITERATIONS {
            let Sums { loss, gap, mut gradient, hessian } = state.sums(context)?;
            let pulls: Vec<f64> =
                theta.iter().zip(&penalties).map(|(theta, p)| theta * p).collect();
            axpy(1.0, &pulls, &mut gradient);
            let step = newton_step(hessian, &penalties, &gradient, mean_price * state.inverse_band);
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
            if decrement <= 0.5 * gap {
                state.move_multipliers();
                state.inverse_band = (3.0 * state.inverse_band).min(NARROWEST_BAND.recip());
            }
        }
        state.move_multipliers();
        let intercept = std::mem::take(&mut theta[self.penalties.len()]);
        Ok(Solution {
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

/// −H⁻¹g. With few rows in the band H may be singular, so a little is added to its diagonal.
fn newton_step(
    mut hessian: Array2<f64>,
    penalties: &[f64],
    gradient: &[f64],
    one_row: f64,
) -> Vec<f64> {
    for (entry, penalty) in hessian.diag_mut().iter_mut().zip(penalties) {
        *entry += penalty + 1e-11 * (*entry + one_row);
    }
    let mut step: Array1<f64> = gradient.iter().map(|slope| -slope).collect();
    match Cholesky::new(hessian.view()) {
        Some(factor) => factor.solve(step.view_mut().insert_axis(Axis(1))),
        None => step /= &hessian.diag(),
    }
    step.to_vec()
}

impl State<'_> {
    /// The share that the row's multiplier would move to, before it is clamped to 0..=1.
    #[inline(always)]
    fn wanted_share(&self, row: usize) -> f64 {
        self.shares[row] + self.shortfalls[row] * self.inverse_band
    }

    fn move_multipliers(&mut self) {
        for row in 0..self.shares.len() {
            self.shares[row] = self.wanted_share(row).clamp(0.0, 1.0);
        }
    }

    fn sums(&self, context: &Context) -> Result<Sums> {
        let width = self.data.stride;
        let start = || Sums {
            loss: 0.0,
            gap: 0.0,
            gradient: vec![0.0; width],
            hessian: Array2::zeros((width, width)),
        };
        let step = |sums: &mut Sums, chunk: usize| dispatch!(add_sums(self, chunk, sums));
        let merge = |left: &mut Sums, right: Sums| {
            (left.loss, left.gap) = (left.loss + right.loss, left.gap + right.gap);
            axpy(1.0, &right.gradient, &mut left.gradient);
            left.hessian += &right.hessian;
        };
        let chunks = self.shares.len().div_ceil(CHUNK);
        fold(context, chunks, width.div_ceil(64), start, step, merge)
    }

    /// Also writes what a whole step adds to each shortfall.
    fn line(&self, step: &[f64], changes: &mut [f64], context: &Context) -> Result<Line> {
        let parts = changes.par_chunks_mut(CHUNK).enumerate().map(|(chunk, changes)| {
            context.check()?;
            Ok(dispatch!(follow_step(self, step, chunk * CHUNK, changes)))
        });
        let mut line = Line::default();
        for part in parts.collect::<Result<Vec<Line>>>()? {
            line.steady = (line.steady.0 + part.steady.0, line.steady.1 + part.steady.1);
            line.crossing.extend(part.crossing);
        }
        Ok(line)
    }
}

#[inline(always)]
fn add_sums(_: impl Simd, state: &State<'_>, chunk: usize, sums: &mut Sums) {
    let (Sides { sides, prices, .. }, width) = (state.problem, state.data.stride);
    let (mut pulling, mut count) = ([(0, 0.0); CHUNK], 0);
    let (mut loss, mut gap) = (0.0, 0.0);
    // Listing the rows first spares a branch that no processor can predict.
    for row in chunk * CHUNK..sides.len().min((chunk + 1) * CHUNK) {
        let multiplier = state.wanted_share(row).clamp(0.0, 1.0) * prices[row];
        loss += prices[row] * state.shortfalls[row].max(0.0);
        gap += gap_of(state.shortfalls[row], multiplier, prices[row]);
        pulling[count] = (row, multiplier);
        count += usize::from(multiplier > 0.0);
    }
    (sums.loss, sums.gap) = (sums.loss + loss, sums.gap + gap);
    let mut band = Vec::with_capacity(GROUP * width);
    for (position, &(row, multiplier)) in pulling[..count].iter().enumerate() {
        rows::add(state.data, row, -sides[row] * multiplier, &mut sums.gradient);
        if multiplier < prices[row] {
            let root = (prices[row] * state.inverse_band).sqrt();
            band.extend(state.data.row(row).iter().map(|&cell| root * f64::from(cell)));
        }
        if band.len() == GROUP * width || (position + 1 == count && !band.is_empty()) {
            let group =
                ArrayView2::from_shape((band.len() / width, width), &band).expect("whole rows");
            matmul(sums.hessian.view_mut(), true, group.t(), group, 1.0);
            band.clear();
        }
    }
}

#[inline(always)]
fn follow_step(
    _: impl Simd,
    state: &State<'_>,
    step: &[f64],
    first: usize,
    changes: &mut [f64],
) -> Line {
    let mut line = Line::default();
    for (row, change) in (first..).zip(changes) {
        *change = -state.problem.sides[row] * rows::dot(state.data, row, step);
        let (from, rise) = (state.wanted_share(row), *change * state.inverse_band);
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

impl Line {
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
