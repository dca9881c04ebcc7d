//! Mahalanobis's distance: a step counts for more in a direction in which rows hardly vary. A row
//! that breaks a relation between columns is then far from the rest, though each value is usual.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::space::{Points, tempered};
use crate::{
    learn::{
        Block, Packed,
        kernels::{Cholesky, add_combinations, matmul, out_of_range},
    },
    problem::Result,
};

/// The most coordinates. The work for each row grows with their square.
pub const MOST_WHITENED: usize = 1000;
/// The least share of the mean variance that is added to each variance.
const LEAST_RIDGE: f64 = 0.01;
const LEAST_VARIANCE: f64 = 1e-6;
/// Gaps are filled and the covariance measured again so many times.
const ROUNDS: usize = 3;
/// Passes over a row's gaps, each of which is filled from the others.
const SWEEPS: usize = 4;
const LARGEST: f64 = 1e9;

/// It reads the last `centre.len()` coordinates, and so not the marks of gaps.
#[derive(Debug)]
pub struct Whitening {
    pub centre: Packed<f64>,
    /// W, row by row, with WᵀW the inverse of the covariance.
    pub matrix: Packed<f64>,
    pub(crate) precision: OnceLock<Array2<f64>>,
}

impl Whitening {
    /// From these `rows` of the sample, and its last `width` coordinates.
    pub(super) fn fit(sample: &Points, rows: &[usize], width: usize) -> Result<Self> {
        let mut fitted = Self::of_rows(last_coordinates(&sample.block, width), rows)?;
        for _ in 0..if sample.gaps.is_empty() { 0 } else { ROUNDS } {
            fitted = Self::of_rows(fitted.filled(sample), rows)?;
        }
        Ok(fitted)
    }

    fn of_rows(block: Block, rows: &[usize]) -> Result<Self> {
        let (mut points, width) = (block.view().select(Axis(0), rows), block.width());
        let (count, dimensions) = (rows.len() as f64, width as f64);
        let centre: Array1<f64> = points.sum_axis(Axis(0)) / count;
        points -= &centre;
        let mut covariance = Array2::zeros((width, width));
        matmul(covariance.view_mut(), false, points.t(), points.view(), count.recip());
        // Few rows for their width look closer under their own covariance than new rows do. The
        // second term keeps that difference a small part of the distances' spread.
        let share = LEAST_RIDGE + dimensions.powf(1.5) / count;
        let ridge = share * (covariance.diag().sum() / dimensions).max(LEAST_VARIANCE);
        covariance.diag_mut().mapv_inplace(|variance| variance + ridge);
        let mut matrix = Array2::eye(width);
        Cholesky::new(covariance.view()).ok_or_else(out_of_range)?.solve_lower(matrix.view_mut());
        let (centre, matrix) = (centre.to_vec().into(), matrix.into_iter().collect());
        Ok(Self { centre, matrix, precision: OnceLock::new() })
    }

    pub(super) fn width(&self) -> usize {
        self.centre.len()
    }

    fn matrix(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.width(), self.width()), &self.matrix).expect("it is square")
    }

    /// The inverse of the covariance.
    pub(super) fn precision(&self) -> &Array2<f64> {
        self.precision.get_or_init(|| {
            let mut precision = Array2::zeros((self.width(), self.width()));
            matmul(precision.view_mut(), false, self.matrix().t(), self.matrix(), 1.0);
            precision
        })
    }

    /// Its coordinates, with each gap at the value that the rest of the row implies. A median there
    /// would break the very relations that are being looked for.
    pub(super) fn filled(&self, points: &Points) -> Block {
        let mut block = last_coordinates(&points.block, self.width());
        let (skipped, centre) =
            (points.block.width() - self.width(), ArrayView1::from(&*self.centre));
        for gaps in points.gaps.chunk_by(|a, b| a.0 == b.0) {
            let (row, precision) = (gaps[0].0, self.precision());
            let mut offsets = &block.view().row(row) - &centre;
            for &(_, at) in gaps.iter().cycle().take(SWEEPS * gaps.len()) {
                let at = at - skipped;
                let step = precision.row(at).dot(&offsets) / precision[(at, at)];
                offsets[at] = tempered(offsets[at] - step);
                block.column_mut(at)[row] = centre[at] + offsets[at];
            }
        }
        block
    }

    /// `filled` comes from [`Self::filled`].
    pub(super) fn apply(&self, filled: &Block) -> Block {
        let mut out = Block::new(filled.rows(), self.width());
        add_combinations(filled.cells(), filled.stride(), self.matrix(), out.cells_mut());
        out
    }

    pub(super) fn is_valid(&self, width: usize) -> bool {
        self.width() == width
            && width <= MOST_WHITENED
            && self.matrix.len() == width * width
            && self.matrix.iter().chain(self.centre.iter()).all(|x| x.abs() <= LARGEST)
            && self.matrix().diag().iter().all(|&x| x >= LARGEST.recip())
    }
}

fn last_coordinates(block: &Block, width: usize) -> Block {
    let mut last = Block::new(block.rows(), width);
    last.cells_mut().copy_from_slice(&block.cells()[(block.width() - width) * block.stride()..]);
    last
}
