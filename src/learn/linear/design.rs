//! The rows of a fit as its passes see them: moved near zero, and kept in memory when few.

use std::{ops::Range, sync::OnceLock};

use rayon::prelude::*;

use crate::{
    compute::{Context, Rows},
    learn::{
        Block, Blocks, Loss, Shape, Term, TermKind, kernels::out_of_range, passes::fold_runs,
        sources::sources_of,
    },
    problem::Result,
};

/// The most bytes of blocks that one design keeps between passes. A wide table is dear to read
/// again, in its many short columns, so it gets about as much as its Gram matrices take.
pub(super) fn most_kept_bytes(shape: Shape) -> usize {
    (64 * shape.dense.min(2048).pow(2)).max(32 << 20)
}

/// What is subtracted from columns that lie far from zero, whose sums of squares would otherwise
/// cancel. The intercept absorbs it, so solvers work on a θ that differs only there.
#[derive(Clone, Debug, Default)]
pub(super) struct Shift {
    /// One per dense feature, or none.
    pub features: Vec<f64>,
    pub target: f64,
}

impl Shift {
    /// Judges by the first rows: any value of a column is near enough to its mean.
    pub fn suggest(source: &dyn Blocks, loss: Loss) -> Result<Self> {
        let origin = |values: &[f64]| {
            let Some(&first) = values.first() else { return Ok(0.0) };
            let reach = values.iter().fold(0.0, |reach: f64, x| reach.max((x - first).abs()));
            // Squares of these would overflow, or vanish.
            if reach + first.abs() > 1e150 || (reach > 0.0 && reach < 1e-150) {
                return Err(out_of_range());
            }
            Ok(if first.abs() > 2.0 * reach { first } else { 0.0 })
        };
        let rows = source.shape().rows.min(128);
        let block = source.block(&Rows::Run(0..rows));
        let features = source.terms().iter().enumerate().map(|(feature, term)| {
            if term.kind == TermKind::Indicator {
                return Ok(0.0);
            }
            origin(&block.column(feature)[..rows])
                .map_err(|problem| problem.in_column(&term.column))
        });
        let target = if loss.is_shift_invariant() { origin(&block.target()[..rows])? } else { 0.0 };
        Ok(Self { features: features.collect::<Result<_>>()?, target })
    }

    /// Turns a θ for the source's features, with `scores` columns, into one for shifted features.
    pub fn apply(&self, theta: &mut [f64], scores: usize) {
        self.move_intercepts(theta, scores, 1.0);
    }

    pub fn undo(&self, theta: &mut [f64], scores: usize) {
        self.move_intercepts(theta, scores, -1.0);
    }

    fn move_intercepts(&self, theta: &mut [f64], scores: usize, sign: f64) {
        let (intercepts, slopes) = theta.split_at_mut(scores);
        for (score, intercept) in intercepts.iter_mut().enumerate() {
            let slopes = slopes.iter().skip(score).step_by(scores);
            let moved: f64 = slopes.zip(&self.features).map(|(slope, shift)| slope * shift).sum();
            *intercept += sign * (moved - self.target);
        }
    }

    /// Turns a gradient over the shifted features into one over the source's.
    pub fn undo_in_gradient(&self, gradient: &mut [f64], scores: usize) {
        let (intercepts, slopes) = gradient.split_at_mut(scores);
        for (slopes, shift) in slopes.chunks_mut(scores).zip(&self.features) {
            slopes.iter_mut().zip(&*intercepts).for_each(|(slope, mean)| *slope += shift * mean);
        }
    }

    pub fn of(&self, feature: usize) -> f64 {
        self.features.get(feature).copied().unwrap_or(0.0)
    }
}

pub(super) struct Design<'a> {
    pub source: &'a dyn Blocks,
    /// The rows of `source` that take part, ascending; `None` for all.
    picked: Option<Vec<u32>>,
    pub shape: Shape,
    pub loss: Loss,
    /// The class of each score. A class without rows has none.
    pub classes: Vec<usize>,
    pub intercept: bool,
    pub shift: Shift,
    pub may_keep: bool,
    kept: OnceLock<Vec<Block>>,
}

impl<'a> Design<'a> {
    pub fn new(source: &'a dyn Blocks, loss: Loss, intercept: bool, shift: Shift) -> Self {
        Self {
            source,
            picked: None,
            shape: source.shape(),
            loss,
            classes: loss.scored_outputs(),
            intercept,
            shift,
            may_keep: true,
            kept: OnceLock::new(),
        }
    }

    /// Some of these rows, under the same shift.
    pub fn subset(&self, mut rows: Vec<u32>) -> Self {
        if let Some(picked) = &self.picked {
            rows.iter_mut().for_each(|row| *row = picked[*row as usize]);
        }
        let shape = Shape { rows: rows.len(), ..self.shape };
        Self { shape, picked: Some(rows), ..self.over(self.source) }
    }

    /// Other rows, under the same shift.
    pub fn over<'b>(&self, source: &'b dyn Blocks) -> Design<'b> {
        Design {
            may_keep: self.may_keep,
            classes: self.classes.clone(),
            ..Design::new(source, self.loss, self.intercept, self.shift.clone())
        }
    }

    /// The columns of θ.
    pub fn scores(&self) -> usize {
        self.classes.len()
    }

    /// The parameters of one score, with the intercept if there is one.
    pub fn parameters(&self) -> usize {
        self.shape.width() + usize::from(self.intercept)
    }

    /// The source's rows that take part.
    pub fn rows(&self) -> Rows<'_> {
        self.picked.as_deref().map_or(Rows::Run(0..self.shape.rows), Rows::Picked)
    }

    /// The dense features that blocks hold as columns. The rest are levels, packed into the sparse
    /// part; there are then no other sparse features.
    pub fn unpacked(&self) -> usize {
        self.shape.dense - self.source.packed_levels()
    }

    /// The fewest rows beside which a square accumulator is cheap.
    pub fn rows_per_gram(&self) -> usize {
        let rows = self.shape.blocks_per_stripe() * self.shape.block_rows();
        if self.unpacked() < self.shape.dense { rows.max(16 * self.shape.dense) } else { rows }
    }

    /// Keeps the blocks for the many passes to come, if they are few enough. Without that the
    /// benchmark's `logistic-search` takes 1.7 times as long.
    pub fn keep(&self) {
        let shape = self.shape;
        let dense_bytes = shape.rows * (self.unpacked() + 2) * 8;
        if !self.may_keep || self.kept.get().is_some() || dense_bytes > most_kept_bytes(shape) {
            return;
        }
        let make = |index| self.block(&Rows::Run(shape.block(index)));
        // The size of sparse rows is known only once they are made, so they come a few at a time.
        let (mut blocks, mut bytes) = (Vec::new(), dense_bytes);
        while blocks.len() < shape.blocks() {
            let next = blocks.len()..shape.blocks().min(blocks.len() + 8);
            let made: Vec<Block> = next.into_par_iter().map(make).collect();
            bytes += made.iter().map(|block| 12 * block.sparse.entries()).sum::<usize>();
            if bytes > most_kept_bytes(shape) {
                blocks.clear();
                break;
            }
            blocks.extend(made);
        }
        self.kept.get_or_init(|| blocks);
    }

    /// One parallel pass, with the same bits at any thread count. A stripe has at least
    /// `least_rows`, so that a large accumulator is cheap beside it.
    pub fn fold<A: Send>(
        &self,
        context: &Context,
        least_rows: usize,
        start: impl Fn() -> A + Sync,
        step: impl Fn(&mut A, &Block) + Sync,
        merge: impl Fn(&mut A, A) + Sync,
    ) -> Result<A> {
        let step =
            |total: &mut A, rows: Range<usize>, block: &mut Block| match self.kept(rows.start) {
                Some(kept) => step(total, kept),
                None => {
                    self.fill(&Rows::Run(rows), block);
                    step(total, block);
                }
            };
        fold_runs(self, context, least_rows.div_ceil(self.shape.block_rows()), start, step, merge)
    }

    fn kept(&self, first_row: usize) -> Option<&Block> {
        self.kept.get()?.get(first_row / self.shape.block_rows())
    }
}

/// Its blocks are shifted, and have their levels packed.
impl Blocks for Design<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn terms(&self) -> &[Term] {
        self.source.terms()
    }

    fn fill(&self, positions: &Rows<'_>, block: &mut Block) {
        self.source.fill_packed(&self.rows().select(positions, &mut Vec::new()), block);
        let subtract = |values: &mut [f64], shift: f64| {
            if shift != 0.0 {
                values.iter_mut().for_each(|value| *value -= shift);
            }
        };
        for (feature, &shift) in self.shift.features.iter().enumerate().take(block.width()) {
            subtract(block.column_mut(feature), shift);
        }
        subtract(block.target_mut(), self.shift.target);
    }

    fn sources(&self, run: Range<usize>) -> Vec<&[f64]> {
        self.kept(run.start).map_or_else(
            || sources_of(self.source, self.rows().slice(run)),
            |kept| vec![kept.cells()],
        )
    }

    fn fill_unscaled(&self, positions: &Rows<'_>, high: &mut Block, low: &mut Block) {
        self.source.fill_unscaled(&self.rows().select(positions, &mut Vec::new()), high, low);
    }
}
