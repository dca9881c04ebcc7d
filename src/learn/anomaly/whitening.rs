//! Mahalanobis's distance: a step counts for more in a direction in which rows hardly vary. A row
//! that breaks a relation between columns is then far from the rest, though each value is usual.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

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

/// The covariance of the coordinates. It reads the last `centre.len()` coordinates, and so not the marks of gaps.
#[derive(Debug)]
pub struct Whitening {
    pub centre: Packed<f64>,
    /// W, row by row, with WᵀW the inverse of the covariance.
    pub matrix: Packed<f64>,
    pub(crate) precision: OnceLock<Array2<f64>>,
}

impl Whitening {
    /// From these `rows` of the sample, and its last `width` coordinates. It fills the sample's gaps.
    pub(super) fn fit(sample: &mut Points, rows: &[usize], width: usize) -> Result<Self> {
        let mut fitted = Self::of_rows(&sample.block, rows, width)?;
        for _ in 0..if sample.gaps.is_empty() { 0 } else { ROUNDS } {
            fitted.fill(sample);
            fitted = Self::of_rows(&sample.block, rows, width)?;
        }
        Ok(fitted)
    }

    fn of_rows(block: &Block, rows: &[usize], width: usize) -> Result<Self> {
        let mut points = block.view().slice(s![.., block.width() - width..]).select(Axis(0), rows);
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

    /// Moves each gap to the value that the rest of its row implies. A median there would break
    /// the relations between columns, and so make every row with a gap look strange.
    pub(super) fn fill(&self, Points { block, gaps }: &mut Points) {
        let (skipped, centre) = (block.width() - self.width(), ArrayView1::from(&*self.centre));
        for gaps in gaps.chunk_by(|a, b| a.0 == b.0) {
            let (row, precision) = (gaps[0].0, self.precision());
            let mut offsets = &block.view().slice(s![row, skipped..]) - &centre;
            for &(_, coordinate) in gaps.iter().cycle().take(SWEEPS * gaps.len()) {
                let at = coordinate - skipped;
                let step = precision.row(at).dot(&offsets) / precision[(at, at)];
                offsets[at] = tempered(offsets[at] - step);
                block.column_mut(coordinate)[row] = tempered(centre[at] + offsets[at]);
            }
        }
    }

    pub(super) fn apply(&self, block: &Block) -> Block {
        let mut out = Block::new(block.rows(), self.width());
        let cells = &block.cells()[(block.width() - self.width()) * block.stride()..];
        add_combinations(cells, block.stride(), self.matrix(), out.cells_mut());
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
