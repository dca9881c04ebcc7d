//! A table's rows as bins.

use ndarray::{Array2, Axis as Dimension};
use rayon::prelude::*;

use super::axis::Axis;
use crate::{
    compute::{Context, Rows},
    learn::{Block, Blocks},
    problem::Result,
};

/// Rows as bins, with their targets and weights.
pub struct Binned {
    /// Features × rows.
    bins: Array2<u8>,
    pub target: Vec<f64>,
    /// Scaled to average 1, so that penalties mean the same in any unit of weight.
    pub weights: Vec<f64>,
}

impl Binned {
    pub fn new(data: &dyn Blocks, axes: &[Axis], context: &Context) -> Result<Self> {
        let shape = data.shape();
        let mut bins = Array2::zeros((shape.dense, shape.rows));
        let (mut target, mut weights) = (vec![0.0; shape.rows], vec![0.0; shape.rows]);
        let length = shape.block_rows();
        let parts: Vec<_> = bins.axis_chunks_iter_mut(Dimension(1), length).collect();
        let labels = target.par_chunks_mut(length).zip(weights.par_chunks_mut(length));
        labels.zip(parts).enumerate().try_for_each(|(index, ((target, weights), mut bins))| {
            Block::with_spare(|block| {
                data.fill(&Rows::Run(shape.block(index)), block);
                for (feature, mut out) in bins.outer_iter_mut().enumerate() {
                    let out = out.as_slice_mut().expect("a feature's bins are contiguous");
                    axes[feature].bin(block.column(feature), out);
                }
                target.copy_from_slice(&block.target()[..block.rows()]);
                weights.copy_from_slice(&block.weights()[..block.rows()]);
            });
            context.check()
        })?;
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        let mean = weights.iter().map(|weight| weight / heaviest).sum::<f64>() / shape.rows as f64;
        weights.iter_mut().for_each(|weight| *weight = *weight / heaviest / mean);
        Ok(Self { bins, target, weights })
    }

    pub fn rows(&self) -> usize {
        self.target.len()
    }

    pub fn columns(&self) -> Columns<'_> {
        Columns { bins: self.bins.as_slice().expect("the layout is standard"), rows: self.rows() }
    }

    /// These rows alone.
    pub fn select(&self, rows: &[u32]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row as usize]).collect();
        let bins = Array2::from_shape_fn((self.bins.nrows(), rows.len()), |(feature, at)| {
            self.bins[(feature, rows[at] as usize)]
        });
        Self { bins, target: pick(&self.target), weights: pick(&self.weights) }
    }

    /// The bins row by row, `length` bytes each, with a feature in each of `places` and else zeros.
    pub fn row_major(&self, places: &[(usize, usize)], length: usize) -> Vec<u8> {
        const STRETCH: usize = 512;
        let mut out = vec![0; self.rows() * length];
        out.par_chunks_mut(STRETCH * length).with_min_len(8).enumerate().for_each(
            |(index, out)| {
                for &(place, feature) in places {
                    let column = &self.columns().column(feature)[index * STRETCH..];
                    out.chunks_exact_mut(length)
                        .zip(column)
                        .for_each(|(row, &bin)| row[place] = bin);
                }
            },
        );
        out
    }

    pub fn mean_target(&self) -> f64 {
        let sum: f64 = self.target.iter().zip(&self.weights).map(|(y, weight)| y * weight).sum();
        sum / self.rows() as f64
    }

    /// Each class's share of the weight. Half a row more keeps an absent class's above 0, and no
    /// share is so slight that 1 less the others would round it away.
    pub fn priors(&self, classes: usize) -> Vec<f64> {
        let mut totals = vec![0.0; classes];
        self.target.iter().zip(&self.weights).for_each(|(&y, weight)| totals[y as usize] += weight);
        let least = 1e-9 * self.rows() as f64;
        totals.iter_mut().for_each(|it| *it = if *it == 0.0 { 0.5 } else { it.max(least) });
        let sum: f64 = totals.iter().sum();
        totals.iter().map(|total| total / sum).collect()
    }
}

/// Bins, one feature's after another's.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub bins: &'a [u8],
    pub rows: usize,
}

impl<'a> Columns<'a> {
    #[inline]
    pub fn column(self, feature: usize) -> &'a [u8] {
        &self.bins[feature * self.rows..][..self.rows]
    }
}
