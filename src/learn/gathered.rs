//! A compact copy of the rows, for solvers that visit them in an order of their own.

use std::ops::Range;

use rayon::prelude::*;

use super::{Block, Blocks, Shape, Sparse};
use crate::{
    compute::{Context, Rows},
    problem::Result,
};

/// Writes some rows of a block's padded columns as a solver wants them, one column after another.
pub(super) type Prepare<'a> = &'a (dyn Fn(&Block, Range<usize>, &mut [f64]) + Sync);

/// Rows are turned from columns this many at a time, within the first-level cache.
const TILE: usize = 2 * Block::LANES;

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
        prepare: Prepare<'_>,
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
                write_rows(block, stride, prepare, cells);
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

/// Writes a block's prepared dense features to `out`, a row every `stride` places.
pub(super) fn write_rows(block: &Block, stride: usize, prepare: Prepare<'_>, out: &mut [f32]) {
    let mut columns = vec![0.0; TILE * block.width()];
    for (tile, out) in out.chunks_mut(TILE * stride).enumerate() {
        let rows = tile * TILE..block.stride().min((tile + 1) * TILE);
        let columns = &mut columns[..rows.len() * block.width()];
        prepare(block, rows.clone(), columns);
        for (row, out) in out.chunks_exact_mut(stride).enumerate() {
            for (slot, column) in out.iter_mut().zip(columns.chunks_exact(rows.len())) {
                *slot = column[row] as f32;
            }
        }
    }
}
