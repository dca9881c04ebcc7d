//! A vector for each user or each item, and the half of an ALS iteration that improves them all.

use ndarray::{Array2, s};
use rand::RngExt;
use rayon::prelude::*;

use super::{
    Row, SparseRows,
    row_solver::{RowSolver, Weighting},
};
use crate::{
    compute::{Context, fold},
    learn::{
        aligned::{Aligned, zeros},
        kernels::{
            dot,
            product::{Left, Start, product},
            symmetric_eigen,
        },
    },
    problem::Result,
};

/// Rows are handed to threads this many at a time.
const BAND: usize = 128;
/// The steps of conjugate gradients for each row in an iteration. The next one goes on from there.
const STEPS: usize = 2;

#[derive(Clone, Debug)]
pub struct Factors {
    /// The numbers in a row, a multiple of [`Self::LINE`]. Those that are not needed are 0.
    pub width: usize,
    pub(super) cells: Aligned<f32>,
}

impl Factors {
    /// The numbers in a cache line, and in the widest register.
    pub(super) const LINE: usize = 16;

    pub(super) fn zeros(rows: usize, used: usize) -> Self {
        let width = Self::width_for(used);
        Self { width, cells: zeros(rows * width) }
    }

    pub(super) fn width_for(used: usize) -> usize {
        used.max(1).next_multiple_of(Self::LINE)
    }

    /// `None` unless the cells are finite, and fill rows of a valid width.
    pub fn from_cells(width: usize, cells: &[f32]) -> Option<Self> {
        let is_valid = width > 0
            && width.is_multiple_of(Self::LINE)
            && cells.len().is_multiple_of(width)
            && cells.iter().all(|cell| cell.is_finite());
        is_valid.then(|| Self { width, cells: Aligned::from_slice(64, cells) })
    }

    pub fn cells(&self) -> &[f32] {
        &self.cells
    }

    pub fn rows(&self) -> usize {
        self.cells.len() / self.width
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.width..][..self.width]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[f32]> {
        self.cells.chunks_exact(self.width)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.cells.chunks_exact_mut(self.width)
    }

    /// Fills these columns with uniform numbers of mean 0 and standard deviation `sd`.
    pub(super) fn randomise(
        &mut self,
        columns: std::ops::Range<usize>,
        sd: f32,
        context: &Context,
    ) {
        let (mut rng, span) = (context.rng(0), sd * 12_f32.sqrt());
        for row in self.iter_mut() {
            row[columns.clone()].fill_with(|| span * (rng.random::<f32>() - 0.5));
        }
    }

    /// Σ `weight(row)` × x² for each column.
    pub(super) fn weighted_squares(
        &self,
        weight: impl Fn(usize) -> f32 + Sync,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let add_band = |totals: &mut Vec<f64>, band: usize| {
            let mut sums = vec![0.0; self.width];
            for row in band * BAND..self.rows().min((band + 1) * BAND) {
                let weight = weight(row);
                sums.iter_mut().zip(self.row(row)).for_each(|(sum, x)| *sum += weight * x * x);
            }
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += f64::from(sum));
        };
        let merge = |a: &mut Vec<f64>, b: Vec<f64>| a.iter_mut().zip(b).for_each(|(a, b)| *a += b);
        fold(context, self.rows().div_ceil(BAND), 8, || vec![0.0; self.width], add_band, merge)
    }

    /// Each column's mean square over the entries of `own`, which has a row for each of these rows.
    pub(super) fn mean_squares(&self, own: &SparseRows, context: &Context) -> Result<Vec<f32>> {
        let sums = self.weighted_squares(|row| own.span(row).len() as f32, context)?;
        Ok(sums.iter().map(|sum| (sum / own.entries().max(1) as f64) as f32).collect())
    }

    pub(super) fn norms(&self) -> Vec<f32> {
        self.iter().map(|row| dot(row, row).sqrt()).collect()
    }

    /// Rotates the first `used` columns so that they are orthogonal, and those of `partner` alike,
    /// which keeps every product between the two. Returns the columns' sums of squares.
    pub(super) fn orthogonalise(
        &mut self,
        partner: Option<&mut Self>,
        used: usize,
        context: &Context,
    ) -> Result<Vec<f32>> {
        const ROWS: usize = 8 * BAND;
        let width = self.width;
        let add_rows = |total: &mut Array2<f64>, part: usize| {
            let cells =
                &self.cells[part * ROWS * width..self.rows().min((part + 1) * ROWS) * width];
            let (left, mut sums) =
                (Left::new(cells, (cells.len() / width, width), width), zeros(width * width));
            product(left.transposed(), (cells, width), Start::Zero, &mut sums);
            total.iter_mut().zip(sums.iter()).for_each(|(total, &sum)| *total += f64::from(sum));
        };
        let start = || Array2::zeros((width, width));
        let gram = fold(context, self.rows().div_ceil(ROWS), 1, start, add_rows, |a, b| *a += &b)?;
        let eigen = symmetric_eigen(gram.slice(s![..used, ..used]))?;
        let mut rotation = Self::zeros(used, used);
        for (row, vector) in rotation.iter_mut().zip(eigen.vectors.rows()) {
            row.iter_mut().zip(vector).for_each(|(cell, &value)| *cell = value as f32);
        }
        for side in [Some(self), partner].into_iter().flatten() {
            let rotate = |rotated: &mut Aligned<f32>, cells: &mut [f32]| {
                let left = Left::new(cells, (cells.len() / width, used), width);
                product(left, (&rotation.cells, width), Start::Zero, rotated);
                cells.copy_from_slice(&rotated[..cells.len()]);
            };
            side.cells.par_chunks_mut(BAND * width).for_each_init(|| zeros(BAND * width), rotate);
        }
        let mut squares = Vec::from_iter(eigen.values.iter().map(|&value| value.max(0.0) as f32));
        squares.resize(width, 0.0);
        Ok(squares)
    }

    /// Improves each row for its `entries`, whose indices are rows of `others`. `prepare` sets the
    /// solver's diagonal and preconditioner for a row. Returns the sum of the rows' objectives.
    pub(super) fn improve(
        &mut self,
        (entries, others): (&SparseRows, &Self),
        weighting: Weighting,
        prepare: &(dyn Fn(Row<'_>, &mut RowSolver<'_>) + Sync),
        context: &Context,
    ) -> Result<f64> {
        let width = self.width;
        let improve_band = |(band, cells): (usize, &mut [f32])| {
            context.check()?;
            let (mut solver, mut objective) = (RowSolver::new(others, weighting), 0.0);
            for (at, x) in cells.chunks_exact_mut(width).enumerate() {
                let row = entries.row(band * BAND + at);
                prepare(row, &mut solver);
                if row.is_empty() {
                    let free =
                        x.iter_mut().zip(&solver.preconditioner).filter(|(_, step)| **step > 0.0);
                    free.for_each(|(x, _)| *x = 0.0);
                } else {
                    objective += solver.improve(row, x, STEPS);
                }
            }
            Ok(objective)
        };
        // Bands differ greatly in their entries, so none waits behind another.
        let bands = self.cells.par_chunks_mut(BAND * width).with_max_len(1).enumerate();
        Ok(bands.map(improve_band).collect::<Result<Vec<f64>>>()?.iter().sum())
    }
}
