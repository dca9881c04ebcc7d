//! A rescaled copy of the rows in single precision, for solvers that visit them in an order of their own.

use super::{Blocks, Rescaling, Shape, Sparse, passes::collect_labels};
use crate::{compute::Context, problem::Result};

pub(super) struct Gathered {
    pub shape: Shape,
    /// The length of a row: its dense features, then zeros.
    pub stride: usize,
    pub cells: Vec<f32>,
    pub targets: Vec<f64>,
    pub weights: Vec<f64>,
    /// The sparse part of each block.
    sparse: Vec<Sparse>,
    block_rows: usize,
}

impl Gathered {
    pub fn new(
        data: &dyn Blocks,
        stride: usize,
        rescaling: &Rescaling,
        context: &Context,
    ) -> Result<Self> {
        let (shape, stride) = (data.shape(), stride.max(1));
        let block_rows = shape.block_rows();
        let mut cells = vec![0.0; shape.rows * stride];
        let parts = cells.chunks_mut(block_rows * stride);
        let ([targets, weights], sparse) = collect_labels(data, context, parts, |block, cells| {
            rescaling.write_rows(block, stride, cells);
            block.sparse.clone()
        })?;
        Ok(Self { shape, stride, cells, targets, weights, sparse, block_rows })
    }

    /// The bytes of the dense part, the targets and the weights.
    pub fn memory(rows: usize, stride: usize) -> u64 {
        rows as u64 * (4 * stride as u64 + 16)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn sparse_row(&self, row: usize) -> (&[u32], &[f64]) {
        self.sparse[row / self.block_rows].row(row % self.block_rows)
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }
}
