//! Sources of blocks that need no table: a matrix in memory, and some rows of another source.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::{Block, Blocks, Shape, Sparse, Term, TermKind};
use crate::compute::Rows;

/// Features that are all in memory.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// Features × rows.
    columns: Array2<f64>,
    pub terms: Vec<Term>,
    /// Empty when there is no target.
    pub target: Vec<f64>,
    /// Empty when every row counts once.
    pub weights: Vec<f64>,
    /// The sparse features' count, and their rows.
    pub sparse: (usize, Sparse),
}

impl Matrix {
    /// From rows × features, as unscaled numbers named `x1`, `x2`, ….
    pub fn new(features: ArrayView2<'_, f64>, target: Vec<f64>) -> Self {
        let term = |position| {
            let name = format!("x{position}");
            Term {
                column: name.clone(),
                name,
                kind: TermKind::Number,
                centre: 0.0,
                scale: 1.0,
                direction: None,
            }
        };
        Self {
            columns: features.t().as_standard_layout().into_owned(),
            terms: (1..=features.ncols()).map(term).collect(),
            target,
            weights: Vec::new(),
            sparse: (0, Sparse::default()),
        }
    }
}

fn gather(cells: &[f64], rows: &Rows<'_>, out: &mut [f64]) {
    match rows {
        Rows::Run(run) => out.copy_from_slice(&cells[run.clone()]),
        Rows::Picked(picked) => {
            out.iter_mut().zip(*picked).for_each(|(slot, &row)| *slot = cells[row as usize]);
        }
    }
}

impl Blocks for Matrix {
    fn shape(&self) -> Shape {
        Shape { rows: self.columns.ncols(), dense: self.columns.nrows(), sparse: self.sparse.0 }
    }

    fn terms(&self) -> &[Term] {
        &self.terms
    }

    fn fill(&self, rows: &Rows<'_>, block: &mut Block) {
        block.reset(rows.len(), self.columns.nrows());
        for (feature, column) in self.columns.outer_iter().enumerate() {
            let cells = column.as_slice().expect("the layout is standard");
            gather(cells, rows, block.column_mut(feature));
        }
        if !self.target.is_empty() {
            gather(&self.target, rows, block.target_mut());
        }
        if !self.weights.is_empty() {
            gather(&self.weights, rows, block.weights_mut());
        }
        if self.sparse.0 > 0 {
            for (indices, values) in rows.iter().map(|row| self.sparse.1.row(row)) {
                indices.iter().zip(values).for_each(|(&i, &value)| block.sparse.push(i, value));
                block.sparse.end_row();
            }
        }
    }

    fn sources(&self, run: Range<usize>) -> Vec<&[f64]> {
        let columns = self.columns.outer_iter().filter_map(|column| column.to_slice());
        columns.map(|column| &column[run.clone()]).collect()
    }

    fn fill_unscaled(&self, rows: &Rows<'_>, high: &mut Block, low: &mut Block) {
        self.fill(rows, high);
        low.reset(rows.len(), self.terms.len());
        for (feature, term) in self.terms.iter().enumerate() {
            high.column_mut(feature).iter_mut().for_each(|x| *x = *x * term.scale + term.centre);
            low.column_mut(feature).fill(0.0);
        }
    }
}

/// Some rows of another source, without a copy.
pub struct Subset<'a> {
    pub source: &'a dyn Blocks,
    pub rows: Rows<'a>,
}

impl Blocks for Subset<'_> {
    fn shape(&self) -> Shape {
        Shape { rows: self.rows.len(), ..self.source.shape() }
    }

    fn terms(&self) -> &[Term] {
        self.source.terms()
    }

    fn fill(&self, rows: &Rows<'_>, block: &mut Block) {
        self.source.fill(&self.rows.select(rows, &mut Vec::new()), block);
    }

    fn packed_levels(&self) -> usize {
        self.source.packed_levels()
    }

    fn fill_packed(&self, rows: &Rows<'_>, block: &mut Block) {
        self.source.fill_packed(&self.rows.select(rows, &mut Vec::new()), block);
    }

    fn sources(&self, run: Range<usize>) -> Vec<&[f64]> {
        sources_of(self.source, self.rows.slice(run))
    }

    fn fill_unscaled(&self, rows: &Rows<'_>, high: &mut Block, low: &mut Block) {
        self.source.fill_unscaled(&self.rows.select(rows, &mut Vec::new()), high, low);
    }
}

/// [`Blocks::sources`] for any choice of rows.
pub(super) fn sources_of<'a>(source: &'a dyn Blocks, rows: Rows<'_>) -> Vec<&'a [f64]> {
    match rows {
        Rows::Run(run) => source.sources(run),
        // Most of a stretch, as in a fold, takes every cache line of it.
        Rows::Picked(picked @ &[first, .., last])
            if first < last && ((last - first) as usize) < 2 * picked.len() =>
        {
            source.sources(first as usize..last as usize)
        }
        Rows::Picked(_) => Vec::new(),
    }
}
