//! Where blocks come from, and the ways to go through them all.

use std::ops::Range;

use ndarray::{Array2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::{Block, Shape, Term, kernels::fetching};
use crate::{
    compute::{Context, Rows, fold_stripes},
    problem::Result,
};

/// Rows of numbers that are made on demand, so that no solver needs the whole matrix.
pub trait Blocks: Sync {
    fn shape(&self) -> Shape;

    /// One entry per dense feature.
    fn terms(&self) -> &[Term];

    /// Resets `block` and writes these rows into it.
    fn fill(&self, rows: &Rows<'_>, block: &mut Block);

    /// These rows in a new block.
    fn block(&self, rows: &Rows<'_>) -> Block {
        let mut block = Block::default();
        self.fill(rows, &mut block);
        block
    }

    /// How many of the last dense features [`Self::fill_packed`] moves: indicators that are mostly
    /// 0. It is 0 if there are sparse features. Without packing, the benchmark's
    /// `logistic-categories` takes 2.7 times as long.
    fn packed_levels(&self) -> usize {
        0
    }

    /// Like `fill`, but those features make up the sparse part, ascending within each row.
    fn fill_packed(&self, rows: &Rows<'_>, block: &mut Block) {
        self.fill(rows, block);
    }

    /// The stored numbers that filling this run would read, where that is known. It is only a hint,
    /// by which a fold has them fetched while it works on the block before.
    fn sources(&self, _run: Range<usize>) -> Vec<&[f64]> {
        Vec::new()
    }

    /// Like `fill`, for ill-conditioned fits: dense features are in the data's units, each the
    /// unevaluated sum `high + low`, so that products lose nothing to rounding. `high` carries
    /// the rest of the block.
    fn fill_unscaled(&self, rows: &Rows<'_>, high: &mut Block, low: &mut Block);
}

/// One parallel pass over all blocks, with the same bits at any thread count. `step` also gets
/// the block's first row.
pub fn fold_blocks<A: Send>(
    data: &dyn Blocks,
    context: &Context,
    start: impl Fn() -> A + Sync,
    step: impl Fn(&mut A, &Block, usize) + Sync,
    merge: impl Fn(&mut A, A) + Sync,
) -> Result<A> {
    let step = |total: &mut A, rows: Range<usize>, block: &mut Block| {
        data.fill(&Rows::Run(rows.clone()), block);
        step(total, block, rows.start);
    };
    fold_runs(data, context, data.shape().blocks_per_stripe(), start, step, merge)
}

/// [`fold_blocks`] for a `step` that fills the block itself, from the rows that it is given. A
/// stripe has at least `least_blocks`, so that a large accumulator is cheap beside it.
pub(super) fn fold_runs<A: Send>(
    data: &dyn Blocks,
    context: &Context,
    least_blocks: usize,
    start: impl Fn() -> A + Sync,
    step: impl Fn(&mut A, Range<usize>, &mut Block) + Sync,
    merge: impl Fn(&mut A, A) + Sync,
) -> Result<A> {
    let shape = data.shape();
    let fold_stripe = |indices: Range<usize>| {
        let (mut total, mut block) = (start(), Block::default());
        for index in indices {
            context.check()?;
            let next = (index + 1 < shape.blocks()).then(|| data.sources(shape.block(index + 1)));
            fetching(next.unwrap_or_default(), || step(&mut total, shape.block(index), &mut block));
        }
        Ok(total)
    };
    fold_stripes(shape.blocks(), least_blocks, &fold_stripe, &merge)
}

/// One parallel pass that gives `visit` each block, with one of `parts`. Brief work stays on the
/// calling thread.
pub(super) fn visit_blocks<P: Send, R: Send>(
    data: &dyn Blocks,
    context: &Context,
    parts: impl Iterator<Item = P>,
    visit: impl Fn(&Block, P) -> R + Sync,
) -> Result<Vec<R>> {
    let shape = data.shape();
    let visit = |block: &mut Block, (index, part): (usize, P)| {
        context.check()?;
        data.fill(&Rows::Run(shape.block(index)), block);
        Ok(visit(block, part))
    };
    if shape.blocks() <= 1 || context.is_brief() {
        let mut block = Block::default();
        return parts.enumerate().map(|part| visit(&mut block, part)).collect();
    }
    parts.collect::<Vec<_>>().into_par_iter().enumerate().map_init(Block::default, visit).collect()
}

/// One pass that writes `outputs` numbers for each row.
pub fn map_blocks(
    data: &dyn Blocks,
    context: &Context,
    outputs: usize,
    write: &(dyn Fn(&Block, ArrayViewMut2<'_, f64>) + Sync),
) -> Result<Array2<f64>> {
    let mut out = Array2::zeros((data.shape().rows, outputs));
    let parts = out.axis_chunks_iter_mut(Axis(0), data.shape().block_rows());
    visit_blocks(data, context, parts, write)?;
    Ok(out)
}

/// The targets and weights of all rows, and what `visit` returned for each block.
pub(super) fn collect_labels<P: Send, R: Send>(
    data: &dyn Blocks,
    context: &Context,
    parts: impl Iterator<Item = P>,
    visit: impl Fn(&Block, P) -> R + Sync,
) -> Result<([Vec<f64>; 2], Vec<R>)> {
    let (rows, length) = (data.shape().rows, data.shape().block_rows());
    let (mut targets, mut weights) = (vec![0.0; rows], vec![0.0; rows]);
    let parts = parts.zip(targets.chunks_mut(length).zip(weights.chunks_mut(length)));
    let found = visit_blocks(data, context, parts, |block, (part, (targets, weights))| {
        targets.copy_from_slice(&block.target()[..block.rows()]);
        weights.copy_from_slice(&block.weights()[..block.rows()]);
        visit(block, part)
    })?;
    Ok(([targets, weights], found))
}
