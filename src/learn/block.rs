//! Cache-sized blocks of rows: the one shape in which solvers see data.

use std::ops::Range;

use ndarray::{ArrayView2, ShapeBuilder};
use serde::{Deserialize, Serialize};

use super::{
    Direction,
    aligned::{Aligned, zeros},
};

/// A block's dense part aims at this size, to stay in the second-level cache beside its source and
/// the source of the next block.
const BLOCK_BYTES: usize = 128 << 10;

/// Features are numbered with the dense ones first, then the sparse ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub rows: usize,
    pub dense: usize,
    pub sparse: usize,
}

impl Shape {
    pub fn width(self) -> usize {
        self.dense + self.sparse
    }

    /// Rows in each block but the last. An odd multiple of [`Block::LANES`], so that a block's
    /// columns do not all fall into the same cache sets.
    pub fn block_rows(self) -> usize {
        let rows = (BLOCK_BYTES / 8 / self.dense.max(1)).clamp(128, 2048);
        ((rows / Block::LANES) | 1) * Block::LANES
    }

    pub fn blocks(self) -> usize {
        self.rows.div_ceil(self.block_rows())
    }

    /// Enough for a square accumulator to be cheap beside them: four rows for each feature, or as
    /// few as one where that lets four threads share a wide table.
    pub fn blocks_per_stripe(self) -> usize {
        let holding = |rows: usize| rows.div_ceil(self.block_rows()).max(1);
        (self.blocks() / 4).clamp(holding(self.dense), holding(4 * self.dense))
    }

    /// The rows of block `index`.
    pub fn block(self, index: usize) -> Range<usize> {
        let start = index * self.block_rows();
        start..self.rows.min(start + self.block_rows())
    }
}

/// What a dense feature stands for. In a block it is `(value − centre) / scale`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    /// As users see it: `size`, `size^2`, `rank=2`.
    pub name: String,
    /// The column that it comes from; of a product, the first.
    pub column: String,
    pub kind: TermKind,
    pub centre: f64,
    pub scale: f64,
    /// The only way in which a fit may let the score follow it. A stored model does not keep this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TermKind {
    /// A measurement. Only trees are given NaN for a gap.
    Number,
    /// A power or product of `Number` terms.
    Product,
    /// 0 or 1: a level, or the mark of a gap. A level unseen in training gives a value between.
    Indicator,
    /// For trees: a category as a code below this count, at most 255; NaN if absent or unseen.
    Codes(u32),
}

/// The sparse part of a block, row by row. Indices count from 0 within the sparse features.
#[derive(Clone, Debug, Default)]
pub struct Sparse {
    /// Where each row's entries end.
    ends: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Sparse {
    /// Adds an entry to the row being written. An index appears at most once in a row.
    pub fn push(&mut self, index: u32, value: f64) {
        self.indices.push(index);
        self.values.push(value);
    }

    pub fn end_row(&mut self) {
        self.ends.push(self.indices.len());
    }

    /// A row's indices and values. Rows that were never written are empty.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let Some(&end) = self.ends.get(row) else { return (&[], &[]) };
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        (&self.indices[start..end], &self.values[start..end])
    }

    pub fn entries(&self) -> usize {
        self.indices.len()
    }

    pub fn clear(&mut self) {
        self.ends.clear();
        self.indices.clear();
        self.values.clear();
    }
}

/// Some rows' features, targets and weights.
///
/// Each dense feature is one contiguous column of `stride()` values, aligned to 64 bytes and
/// padded with zeros, so kernels vectorise across rows and have no tails. Padding rows have target
/// 0 and weight 0.
#[derive(Debug)]
pub struct Block {
    rows: usize,
    width: usize,
    /// The dense columns, then the target, then the weights.
    cells: Aligned<f64>,
    /// Whether any weight may differ from 1.
    pub weighted: bool,
    pub sparse: Sparse,
}

impl Default for Block {
    fn default() -> Self {
        Self { rows: 0, width: 0, cells: zeros(0), weighted: false, sparse: Sparse::default() }
    }
}

impl Block {
    /// Columns are padded to a multiple of this many rows.
    pub const LANES: usize = 16;

    /// A block of zeros, with weights 1.
    pub fn new(rows: usize, width: usize) -> Self {
        let mut block = Self::default();
        block.reset(rows, width);
        block
    }

    /// Gives the block a new shape, with targets 0 and weights 1. The caller then writes every
    /// dense column.
    pub fn reset(&mut self, rows: usize, width: usize) {
        (self.rows, self.width, self.weighted) = (rows, width, false);
        let stride = self.stride();
        if self.cells.len() < (width + 2) * stride {
            self.cells = zeros((width + 2) * stride);
        } else if rows < stride {
            let columns = self.cells.chunks_exact_mut(stride).take(width + 2);
            columns.for_each(|column| column[rows..].fill(0.0));
        }
        self.target_mut().fill(0.0);
        self.column_mut(width + 1).fill(1.0);
        self.sparse.clear();
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of dense features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The length of a padded column.
    #[inline]
    pub fn stride(&self) -> usize {
        self.rows.next_multiple_of(Self::LANES)
    }

    /// All dense columns, padded, one after another.
    #[inline]
    pub fn cells(&self) -> &[f64] {
        &self.cells[..self.width * self.stride()]
    }

    #[inline]
    pub fn cells_mut(&mut self) -> &mut [f64] {
        let length = self.width * self.stride();
        &mut self.cells[..length]
    }

    /// [`Self::cells`], with the target as one more column.
    pub fn cells_and_target(&self) -> &[f64] {
        &self.cells[..(self.width + 1) * self.stride()]
    }

    /// A padded column.
    #[inline]
    pub fn column(&self, feature: usize) -> &[f64] {
        &self.cells[feature * self.stride()..][..self.stride()]
    }

    /// A column without its padding.
    #[inline]
    pub fn column_mut(&mut self, feature: usize) -> &mut [f64] {
        let start = feature * self.stride();
        &mut self.cells[start..start + self.rows]
    }

    /// The padded targets: numbers, or class positions.
    pub fn target(&self) -> &[f64] {
        self.column(self.width)
    }

    pub fn target_mut(&mut self) -> &mut [f64] {
        self.column_mut(self.width)
    }

    /// The padded weights, each above 0. A row of weight 2 counts as that row twice.
    pub fn weights(&self) -> &[f64] {
        self.column(self.width + 1)
    }

    pub fn weights_mut(&mut self) -> &mut [f64] {
        self.weighted = true;
        self.column_mut(self.width + 1)
    }

    /// The dense part as rows × features.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        // Without features there are no cells, and even a step from row to row would leave them.
        let strides = if self.width == 0 { (0, 0) } else { (1, self.stride()) };
        let shape = (self.rows, self.width).strides(strides);
        ArrayView2::from_shape(shape, self.cells()).expect("the cells hold every column")
    }
}
