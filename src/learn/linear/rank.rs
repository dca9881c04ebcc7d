//! Factoring a matrix of products whose columns may be redundant.

use std::ops::{Div, Mul, Sub};

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, Axis};

use crate::{
    compute::Context,
    learn::{
        Term, TermKind,
        kernels::{self, Cholesky, out_of_range, thin_qr},
    },
    problem::Result,
};

/// A column is redundant if the others leave less than this share of its variance. That is the
/// rounding of a copy in other units, or in single precision.
const REDUNDANT: f64 = 1e-13;

/// `f64`, or double-double.
pub(super) trait Precision:
    Copy + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// Like [`REDUNDANT`], for the powers and products that `degree` makes. They are exact, so they
    /// are kept for as long as the arithmetic can tell them apart.
    const REDUNDANT_PRODUCT: f64;

    fn rounded(self) -> f64;
    fn root(self) -> Self;
    fn dot(a: &[Self], b: &[Self]) -> Self;
}

impl Precision for f64 {
    const REDUNDANT_PRODUCT: f64 = REDUNDANT;

    fn rounded(self) -> f64 {
        self
    }

    fn root(self) -> f64 {
        self.sqrt()
    }

    fn dot(a: &[f64], b: &[f64]) -> f64 {
        kernels::dot(a, b)
    }
}

/// A Cholesky factorisation that takes the least explained column next, and leaves out the
/// redundant ones.
pub(super) struct Pivoted<T> {
    /// The columns that are not redundant, in the order in which they were taken.
    pub kept: Vec<usize>,
    /// The columns left out, but for constant ones.
    pub dropped: Vec<usize>,
    /// Each column's row of L. That of `kept[i]` ends with its pivot, at `i`.
    pub rows: Vec<Vec<T>>,
}

impl<T: Precision> Pivoted<T> {
    pub fn new(
        matrix: ArrayView2<'_, T>,
        terms: &[Term],
        most_rank: usize,
        context: &Context,
    ) -> Result<Self> {
        let mut left = matrix.diag().to_vec();
        let mut dropped: Vec<usize> =
            (0..left.len()).filter(|&j| left[j].rounded() > 0.0).collect();
        let (mut kept, mut rows) = (Vec::new(), vec![Vec::new(); left.len()]);
        for products in [false, true] {
            // Products of a rounded copy differ from the original's by that rounding.
            let is_exact = products && dropped.iter().all(|&j| terms[j].kind != TermKind::Number);
            let limit = if is_exact { T::REDUNDANT_PRODUCT } else { REDUNDANT };
            while kept.len() < most_rank {
                context.check()?;
                let candidates = dropped.iter().copied().rev();
                let best = candidates
                    .filter(|&j| (terms[j].kind == TermKind::Product) == products)
                    .map(|j| (left[j].rounded() / matrix[[j, j]].rounded(), j))
                    .max_by(|a, b| a.0.total_cmp(&b.0));
                let Some((_, next)) = best.filter(|&(share, _)| share > limit) else { break };
                dropped.retain(|&j| j != next);
                let pivot = left[next].root();
                for &j in &dropped {
                    let entry = (matrix[[next, j]] - T::dot(&rows[j], &rows[next])) / pivot;
                    left[j] = left[j] - entry * entry;
                    rows[j].push(entry);
                }
                rows[next].push(pivot);
                kept.push(next);
            }
        }
        Ok(Self { kept, dropped, rows })
    }

    /// L⁻¹b, where b has an entry for every column, and the result one for each that is kept.
    pub fn forward(&self, right: impl Fn(usize) -> T) -> Vec<T> {
        let mut solved = Vec::with_capacity(self.kept.len());
        for (i, &j) in self.kept.iter().enumerate() {
            solved.push((right(j) - T::dot(&self.rows[j][..i], &solved)) / self.rows[j][i]);
        }
        solved
    }

    /// L⁻ᵀb, over the kept columns.
    pub fn backward(&self, mut values: Vec<T>) -> Vec<T> {
        for (i, &j) in self.kept.iter().enumerate().rev() {
            let solved = values[i] / self.rows[j][i];
            values[i] = solved;
            let earlier = values[..i].iter_mut().zip(&self.rows[j]);
            earlier.for_each(|(value, &entry)| *value = *value - entry * solved);
        }
        values
    }

    pub fn redundancy(&self, matrix: ArrayView2<'_, T>) -> Redundancy {
        let size = |j: usize| matrix[[j, j]].rounded().sqrt();
        // Each dropped column, less its share of each kept one, is zero.
        let mut null = Array2::zeros((matrix.nrows(), self.dropped.len()));
        let mut involved = self.dropped.clone();
        for (mut vector, &dropped) in null.columns_mut().into_iter().zip(&self.dropped) {
            vector[dropped] = -1.0;
            for (&j, share) in self.kept.iter().zip(self.backward(self.rows[dropped].clone())) {
                vector[j] = share.rounded();
                if vector[j].abs() * size(j) > 1e-7 * size(dropped) {
                    involved.push(j);
                }
            }
        }
        involved.sort_unstable();
        involved.dedup();
        let null = null.select(Axis(0), &involved);
        let basis = if null.is_empty() { null } else { thin_qr(null.view()).0 };
        Redundancy { kept: self.kept.clone(), involved, basis }
    }
}

/// The directions in which the slopes can move without changing a prediction.
#[derive(Clone, Debug)]
pub(super) struct Redundancy {
    /// Features that span all the rest.
    pub kept: Vec<usize>,
    /// Features that a combination of others repeats, ascending.
    pub involved: Vec<usize>,
    /// Orthonormal columns, with a row for each of `involved`.
    basis: Array2<f64>,
}

impl Redundancy {
    /// Makes `slopes` the shortest of all that predict alike, up to the intercept.
    pub fn shorten(&self, mut slopes: ArrayViewMut1<'_, f64>) {
        let excess = self.basis.dot(&self.basis.t().dot(&slopes.select(Axis(0), &self.involved)));
        self.involved.iter().zip(excess).for_each(|(&j, excess)| slopes[j] -= excess);
    }

    /// Whether the data decides Σ factorsⱼ × slopeⱼ.
    pub fn determines(&self, factors: &Array1<f64>) -> bool {
        let factors = factors.select(Axis(0), &self.involved);
        let free = self.basis.t().dot(&factors);
        free.dot(&free) <= 1e-14 * factors.dot(&factors).max(1.0)
    }

    /// The features, of `width`, that are involved or constant.
    pub fn undetermined(&self, width: usize) -> Vec<bool> {
        let mut undetermined = vec![true; width];
        self.kept.iter().for_each(|&j| undetermined[j] = false);
        self.involved.iter().for_each(|&j| undetermined[j] = true);
        undetermined
    }
}

/// A factorisation in `f64` of the columns that are not redundant.
#[derive(Clone, Debug)]
pub(super) struct Factorisation {
    pub redundancy: Redundancy,
    cholesky: Cholesky,
    /// About the smallest eigenvalue of the kept columns' correlations. A solution loses as many
    /// digits as this has leading zeros.
    pub weakest: f64,
}

impl Factorisation {
    pub fn new(
        matrix: ArrayView2<'_, f64>,
        terms: &[Term],
        most_rank: usize,
        context: &Context,
    ) -> Result<Self> {
        let kept: Vec<usize> = (0..matrix.nrows()).filter(|&j| matrix[[j, j]] > 0.0).collect();
        if kept.len() <= most_rank {
            let none = Redundancy { kept, involved: Vec::new(), basis: Array2::zeros((0, 0)) };
            if let Some(factor) = Self::of(matrix, none).filter(|factor| factor.weakest > 1e-11) {
                return Ok(factor);
            }
        }
        let mut pivoted = Pivoted::new(matrix, terms, most_rank, context)?;
        loop {
            if let Some(factor) = Self::of(matrix, pivoted.redundancy(matrix)) {
                return Ok(factor);
            }
            // The last pivot was rounding, which another order of sums took below zero.
            let rank = pivoted.kept.len().checked_sub(1).ok_or_else(out_of_range)?;
            pivoted = Pivoted::new(matrix, terms, rank, context)?;
        }
    }

    fn of(matrix: ArrayView2<'_, f64>, redundancy: Redundancy) -> Option<Self> {
        let kept = &redundancy.kept;
        let rank = kept.len();
        let part = Array2::from_shape_fn((rank, rank), |(a, b)| matrix[[kept[a], kept[b]]]);
        // The transpose is the same matrix, in the order that the factorisation reads.
        let cholesky = Cholesky::new(part.t())?;
        let sizes = part.diag().sqrt().insert_axis(Axis(1));
        let mut probe = Array2::from_shape_fn((rank, 1), |(j, _)| ((j * j + 1) as f64).sin());
        let mut growth = 1.0;
        for _ in 0..3 {
            probe *= &sizes;
            cholesky.solve(probe.view_mut());
            probe *= &sizes;
            growth = probe.pow2().sum().sqrt();
            probe /= growth;
        }
        Some(Self { redundancy, cholesky, weakest: (1.0 / growth).min(1.0) })
    }

    /// The shortest x with Ax = b.
    pub fn solve(&self, right: &[f64]) -> Array1<f64> {
        let kept = &self.redundancy.kept;
        let mut part = Array2::from_shape_fn((kept.len(), 1), |(i, _)| right[kept[i]]);
        self.cholesky.solve(part.view_mut());
        let mut solution = Array1::zeros(right.len());
        kept.iter().zip(part).for_each(|(&j, value)| solution[j] = value);
        self.redundancy.shorten(solution.view_mut());
        solution
    }

    /// R, shaped rank × `width`, such that RᵀR is a generalised inverse of A.
    pub fn inverse_root(&self, width: usize) -> Array2<f64> {
        let kept = &self.redundancy.kept;
        let mut root = Array2::zeros((width, kept.len())).reversed_axes();
        kept.iter().enumerate().for_each(|(i, &j)| root[[i, j]] = 1.0);
        self.cholesky.solve_lower(root.view_mut());
        root
    }
}
