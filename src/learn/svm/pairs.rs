//! Sequential minimal optimisation inside a working set, choosing each pair by its second-order
//! gain (Fan, Chen and Lin).

use pulp::Simd;

use super::panels::PANEL;
use crate::learn::kernels::{Lanes, dispatch};

/// One row's signed multiplier and its limits. One limit is 0.
#[derive(Clone, Copy)]
pub struct Variable {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Variable {
    pub fn can_rise(self) -> bool {
        self.value < self.high
    }

    pub fn can_fall(self) -> bool {
        self.value > self.low
    }
}

/// Raises one variable and lowers another until no pair's residuals are further apart than
/// `tolerance`, or for `most` steps. Returns the number of steps.
///
/// `kernel` has a line for each variable, padded to whole panels. A residual is the row's side less
/// its margin without the intercept.
pub fn optimise(
    variables: &mut [Variable],
    residuals: impl Iterator<Item = f64>,
    kernel: &[&[f32]],
    (tolerance, most): (f64, usize),
) -> usize {
    let length = variables.len().next_multiple_of(PANEL);
    let mut set = Set {
        residuals: residuals.map(|residual| residual as f32).collect(),
        rising: vec![BARRED; length],
        falling: vec![BARRED; length],
        positions: (0..length).map(|position| position as f32).collect(),
    };
    set.residuals.resize(length, 0.0);
    variables.iter().enumerate().for_each(|(position, &variable)| set.note(position, variable));
    dispatch!(run(&mut set, variables, kernel, tolerance as f32, most))
}

const BARRED: f32 = f32::NEG_INFINITY;
/// Equal rows have no curvature between them, and move as far as their limits allow.
const LEAST_CURVATURE: f64 = 1e-12;

struct Set {
    residuals: Vec<f32>,
    /// 0 where a variable can move that way, else [`BARRED`].
    rising: Vec<f32>,
    falling: Vec<f32>,
    positions: Vec<f32>,
}

impl Set {
    #[inline(always)]
    fn note(&mut self, position: usize, variable: Variable) {
        self.rising[position] = if variable.can_rise() { 0.0 } else { BARRED };
        self.falling[position] = if variable.can_fall() { 0.0 } else { BARRED };
    }
}

/// The greatest score in each lane so far, and where it was.
#[derive(Clone, Copy)]
struct Greatest<S: Simd> {
    score: Lanes<f32, S>,
    position: Lanes<f32, S>,
}

impl<S: Simd> Greatest<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { score: Lanes::splat(simd, BARRED.into()), position: Lanes::splat(simd, 0.0) }
    }

    #[inline(always)]
    fn offer(&mut self, score: Lanes<f32, S>, position: Lanes<f32, S>) {
        self.position = self.score.if_less(score, position, self.position);
        self.score = self.score.max(score);
    }

    /// The score, and the first position that has it.
    #[inline(always)]
    fn winner(self, simd: S) -> (f32, usize) {
        let best = simd.reduce_max_f32s(self.score.vector);
        let never = self.score.constant(f64::INFINITY);
        let positions = self.score.if_less(never.constant(best.into()), never, self.position);
        (best, simd.reduce_min_f32s(positions.vector) as usize)
    }
}

#[inline(always)]
fn run<S: Simd>(
    simd: S,
    set: &mut Set,
    variables: &mut [Variable],
    kernel: &[&[f32]],
    tolerance: f32,
    most: usize,
) -> usize {
    let (mut moved, mut step) = ([kernel[0]; 2], 0.0);
    for steps in 0..most {
        let (highest, up) = shift_and_find_highest(simd, set, moved, step);
        let row = kernel[up];
        let (violation, down) = find_partner(simd, set, highest, row);
        if violation <= tolerance {
            return steps;
        }
        let (raised, lowered) = (variables[up], variables[down]);
        let curvature = (2.0 - 2.0 * f64::from(row[down])).max(LEAST_CURVATURE);
        let rooms = (raised.high - raised.value, lowered.value - lowered.low);
        step = (f64::from(highest - set.residuals[down]) / curvature).min(rooms.0).min(rooms.1);
        // A variable that meets its limit must equal it exactly.
        variables[up].value = if step == rooms.0 { raised.high } else { raised.value + step };
        variables[down].value = if step == rooms.1 { lowered.low } else { lowered.value - step };
        set.note(up, variables[up]);
        set.note(down, variables[down]);
        moved = [row, kernel[down]];
    }
    most
}

/// Brings the residuals up to date with a pair's step, and finds the highest that can rise.
#[inline(always)]
fn shift_and_find_highest<S: Simd>(
    simd: S,
    set: &mut Set,
    moved: [&[f32]; 2],
    step: f64,
) -> (f32, usize) {
    let (mut highest, step) = (Greatest::new(simd), Lanes::<f32, S>::splat(simd, step));
    let residuals = S::as_mut_simd_f32s(&mut set.residuals).0;
    let (raised, lowered) = (S::as_simd_f32s(moved[0]).0, S::as_simd_f32s(moved[1]).0);
    let (rising, positions) = (S::as_simd_f32s(&set.rising).0, S::as_simd_f32s(&set.positions).0);
    for at in 0..residuals.len() {
        let change = Lanes::new(simd, simd.sub_f32s(lowered[at], raised[at]));
        let residual = change.mul_add(step, Lanes::new(simd, residuals[at]));
        residuals[at] = residual.vector;
        highest.offer(residual + Lanes::new(simd, rising[at]), Lanes::new(simd, positions[at]));
    }
    highest.winner(simd)
}

/// The widest difference from `highest` among those that can fall, and the one that gains most.
#[inline(always)]
fn find_partner<S: Simd>(simd: S, set: &Set, highest: f32, row: &[f32]) -> (f32, usize) {
    let (highest, zero) = (Lanes::<f32, S>::splat(simd, highest.into()), Lanes::splat(simd, 0.0));
    let (mut gains, mut widest) = (Greatest::new(simd), zero);
    let (residuals, row) = (S::as_simd_f32s(&set.residuals).0, S::as_simd_f32s(row).0);
    let (falling, positions) = (S::as_simd_f32s(&set.falling).0, S::as_simd_f32s(&set.positions).0);
    for at in 0..residuals.len() {
        let difference = highest - Lanes::new(simd, residuals[at]) + Lanes::new(simd, falling[at]);
        let difference = difference.max(zero);
        let curvature =
            (zero.constant(1.0) - Lanes::new(simd, row[at])).max(zero + LEAST_CURVATURE);
        widest = widest.max(difference);
        gains.offer(difference * difference / curvature, Lanes::new(simd, positions[at]));
    }
    (simd.reduce_max_f32s(widest.vector), gains.winner(simd).1)
}
