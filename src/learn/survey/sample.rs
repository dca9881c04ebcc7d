//! A weighted sample in memory, on which starts are tried before any pass over a large table.

use rand::RngExt;
use rayon::prelude::*;

use super::TableSummary;
use crate::{
    compute::{Context, Rows},
    learn::{Block, Blocks, Matrix, Shape, fold_blocks, kernels::squared_distances},
    problem::Result,
};

/// Random streams from here on are the sampler's, one per block.
const FIRST_STREAM: u64 = 1 << 40;

/// Rows whose weighted sums estimate those of the whole table.
pub struct Sample {
    /// All the rows at once.
    pub block: Block,
    /// The same rows, for passes.
    pub rows: Matrix,
    /// Whether this is the table itself.
    pub is_whole: bool,
}

impl Sample {
    /// The usual number of rows: plenty to place a start, and quick to pass over.
    pub fn size(shape: Shape) -> usize {
        ((16 << 20) / 8 / shape.dense.max(1)).clamp(1024, 16_384)
    }

    /// The bytes that a sample of about `size` rows takes.
    pub fn memory(shape: Shape, size: usize) -> u64 {
        24 * size.min(shape.rows) as u64 * (shape.dense as u64 + 4)
    }

    /// About `size` rows, or all if there are no more.
    ///
    /// Half of a row's chance is even and half goes by its squared distance from the mean, so a
    /// small, distant group is not missed. Dividing its weight by its chance undoes the favour.
    pub fn draw(
        data: &dyn Blocks,
        survey: &TableSummary,
        size: usize,
        context: &Context,
    ) -> Result<Self> {
        if data.shape().rows <= size {
            return Ok(Self::from_block(data.block(&Rows::Run(0..data.shape().rows)), true));
        }
        let (rows, weights): (Vec<u32>, Vec<f64>) =
            choose_rows(data, survey, size, context)?.into_iter().unzip();
        let mut block = data.block(&Rows::Picked(&rows));
        block.weights_mut().copy_from_slice(&weights);
        Ok(Self::from_block(block, false))
    }

    /// The same rows with each feature multiplied by its factor.
    pub fn stretched(&self, factors: &[f64]) -> Self {
        let mut block = self.rows.block(&Rows::Run(0..self.block.rows()));
        for (feature, factor) in factors.iter().enumerate() {
            block.column_mut(feature).iter_mut().for_each(|value| *value *= factor);
        }
        Self::from_block(block, self.is_whole)
    }

    fn from_block(block: Block, is_whole: bool) -> Self {
        let mut rows = Matrix::new(block.view(), Vec::new());
        if block.weighted {
            rows.weights = block.weights()[..block.rows()].to_vec();
        }
        Self { block, rows, is_whole }
    }
}

/// Runs attempts in parallel and keeps the first of those with the least cost.
pub fn least_of<T: Send>(
    attempts: usize,
    context: &Context,
    attempt: impl Fn(usize) -> Result<T> + Sync + Send,
    cost: impl Fn(&T) -> f64 + Sync + Send,
) -> Result<T> {
    (0..attempts)
        .into_par_iter()
        .filter(|&index| index == 0 || !context.is_out_of_time())
        .map(attempt)
        .try_reduce_with(|a, b| Ok(if cost(&b) < cost(&a) { b } else { a }))
        .expect("the first attempt always runs")
}

fn choose_rows(
    data: &dyn Blocks,
    survey: &TableSummary,
    size: usize,
    context: &Context,
) -> Result<Vec<(u32, f64)>> {
    let means = survey.means();
    let even = 0.5 * size as f64 / survey.weight;
    let variance = survey.total_variance().max(f64::MIN_POSITIVE);
    let step = |chosen: &mut Vec<(u32, f64)>, block: &Block, first: usize| {
        let mut rng = context.rng(FIRST_STREAM + first as u64);
        let mut distances = vec![0.0; block.stride()];
        squared_distances(block, &means, &mut distances);
        for (row, (distance, weight)) in distances.iter().zip(block.weights()).enumerate() {
            let chance = weight * even * (1.0 + distance / variance);
            if rng.random::<f64>() < chance {
                chosen.push(((first + row) as u32, weight / chance.min(1.0)));
            }
        }
    };
    fold_blocks(data, context, Vec::new, step, |chosen, more| chosen.extend(more))
}
