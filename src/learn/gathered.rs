//! A rescaled copy of the rows in single precision, for solvers that visit them in an order of their own.

use rayon::prelude::*;

use super::{Block, Blocks, Rescaling, Shape, Sparse};
use crate::{
    compute::{Context, Rows},
    problem::Result,
};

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
        let (mut targets, mut weights) = (vec![0.0; shape.rows], vec![0.0; shape.rows]);
        let parts = (
            cells.par_chunks_mut(block_rows * stride),
            targets.par_chunks_mut(block_rows),
            weights.par_chunks_mut(block_rows),
        );
        let copied = parts.into_par_iter().enumerate().map(|(index, (cells, targets, weights))| {
            context.check()?;
            Block::with_spare(|block| {
                data.fill(&Rows::Run(shape.block(index)), block);
                rescaling.write_rows(block, stride, cells);
                targets.copy_from_slice(&block.target()[..block.rows()]);
                weights.copy_from_slice(&block.weights()[..block.rows()]);
                Ok(block.sparse.clone())
            })
        });
        let sparse = copied.collect::<Result<_>>()?;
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
