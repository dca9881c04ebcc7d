//! The least-squares problem of one user or one item, with the other side's factors held fixed.
//!
//! It minimises Σⱼ (wⱼsⱼ² − 2tⱼsⱼ) + Σ diagonal × x², where sⱼ = x · yⱼ over the row's entries, by
//! preconditioned conjugate gradients. A step reads each yⱼ once, and no matrix is formed.

use pulp::Simd;

use super::{Factors, Row};
use crate::learn::kernels::{Lanes, dispatch, prefetch};

/// Entries are taken this many at a time, so that they share the loads and stores of the sum.
const GROUP: usize = 4;
/// How many entries ahead the factors are fetched.
const AHEAD: usize = 12;
/// Steps end when the squared size of the residual has fallen to this share.
const TOLERANCE: f32 = 1e-9;
/// Far more than a history needs to reach the tolerance.
const MOST_STEPS: usize = 60;

/// How an entry's value v becomes its weight w and its target t: each is `[a, b]` of a + bv.
#[derive(Clone, Copy)]
pub struct Weighting {
    pub weight: [f32; 2],
    pub target: [f32; 2],
}

pub struct RowSolver<'a> {
    others: &'a Factors,
    weighting: Weighting,
    pub diagonal: Vec<f32>,
    /// A guess at the inverse of the whole system's diagonal. A coordinate with 0 stays as it is.
    pub preconditioner: Vec<f32>,
    residual: Vec<f32>,
    direction: Vec<f32>,
    change: Vec<f32>,
}

impl<'a> RowSolver<'a> {
    pub fn new(others: &'a Factors, weighting: Weighting) -> Self {
        let [diagonal, preconditioner, residual, direction, change] =
            [(); 5].map(|()| vec![0.0; others.width]);
        Self { others, weighting, diagonal, preconditioner, residual, direction, change }
    }

    /// Moves `x` by `steps` steps, and returns the objective there.
    pub fn improve(&mut self, row: Row<'_>, x: &mut [f32], steps: usize) -> f64 {
        dispatch!(descend(self, row, x, steps))
    }

    pub fn solve(&mut self, row: Row<'_>, x: &mut [f32]) {
        self.improve(row, x, MOST_STEPS);
    }
}

#[inline(always)]
fn descend<S: Simd>(
    simd: S,
    solver: &mut RowSolver<'_>,
    row: Row<'_>,
    x: &mut [f32],
    steps: usize,
) -> f64 {
    let RowSolver { others, weighting, diagonal, preconditioner, residual, direction, change } =
        solver;
    let mut objective = negative_gradient(simd, (others, row), *weighting, (diagonal, x), residual);
    let (mut size, mut least) = (f32::INFINITY, 0.0);
    direction.fill(0.0);
    for step in 0..steps {
        multiply(preconditioner, residual, change);
        let next_size = inner(simd, change, residual);
        if next_size <= least || !next_size.is_finite() {
            break;
        }
        let kept = next_size / size;
        direction.iter_mut().zip(change.iter()).for_each(|(old, new)| *old = new + kept * *old);
        size = next_size;
        if step == 0 {
            least = TOLERANCE * size;
        }
        // Without targets, the objective is the curvature along the direction.
        let untargeted = Weighting { target: [0.0; 2], ..*weighting };
        let curvature =
            negative_gradient(simd, (others, row), untargeted, (diagonal, direction), change);
        let length = size / curvature as f32;
        if !length.is_normal() {
            break;
        }
        x.iter_mut().zip(direction.iter()).for_each(|(x, along)| *x += length * along);
        residual.iter_mut().zip(change.iter()).for_each(|(left, change)| *left += length * change);
        objective -= f64::from(length * size);
    }
    objective
}

/// Writes half the negative gradient at `x` to `out`, and returns the objective.
#[inline(always)]
fn negative_gradient<S: Simd>(
    simd: S,
    (others, row): (&Factors, Row<'_>),
    Weighting { weight, target }: Weighting,
    (diagonal, x): (&[f32], &[f32]),
    out: &mut [f32],
) -> f64 {
    let (width, lanes) = (others.width, S::F32_LANES);
    multiply(diagonal, x, out);
    let mut objective = f64::from(inner(simd, out, x));
    out.iter_mut().for_each(|value| *value = -*value);
    let (cells, x, out) = (&others.cells[..], &x[..width], &mut out[..width]);
    for first in (0..row.len()).step_by(GROUP) {
        // A group is filled up with copies of the last entry, which then count for nothing.
        let (mut ys, mut terms): ([&[f32]; GROUP], _) = ([&[]; GROUP], [(0.0, 0.0); GROUP]);
        for member in 0..GROUP {
            let at = (first + member).min(row.len() - 1);
            ys[member] = &cells[row.indices[at] as usize * width..][..width];
            if at == first + member {
                let value = row.values[at];
                terms[member] = (weight[0] + weight[1] * value, target[0] + target[1] * value);
            }
            if let Some(&coming) = row.indices.get(at + AHEAD) {
                for line in (0..width).step_by(Factors::LINE) {
                    prefetch(cells, coming as usize * width + line);
                }
            }
        }
        let mut sums = [Lanes::<f32, S>::splat(simd, 0.0); GROUP];
        for at in 0..width / lanes {
            let x = Lanes::load(simd, &x[at * lanes..]);
            for member in 0..GROUP {
                sums[member] =
                    Lanes::load(simd, &ys[member][at * lanes..]).mul_add(x, sums[member]);
            }
        }
        let mut gain = 0.0;
        for member in 0..GROUP {
            let (score, (weight, target)) = (sums[member].total(), terms[member]);
            let pull = target - weight * score;
            gain += score * (pull + target);
            sums[member] = Lanes::new(simd, simd.splat_f32s(pull));
        }
        objective -= f64::from(gain);
        for at in 0..width / lanes {
            let mut sum = Lanes::load(simd, &out[at * lanes..]);
            for member in 0..GROUP {
                sum = Lanes::load(simd, &ys[member][at * lanes..]).mul_add(sums[member], sum);
            }
            sum.store(&mut out[at * lanes..]);
        }
    }
    objective
}

#[inline(always)]
fn multiply(a: &[f32], b: &[f32], out: &mut [f32]) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = a * b);
}

/// Σ aᵢbᵢ over whole registers.
#[inline(always)]
fn inner<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sum = Lanes::<f32, S>::splat(simd, 0.0);
    for (a, b) in a.chunks_exact(S::F32_LANES).zip(b.chunks_exact(S::F32_LANES)) {
        sum = Lanes::load(simd, a).mul_add(Lanes::load(simd, b), sum);
    }
    sum.total()
}
