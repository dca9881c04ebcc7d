//! A table's rows as bins.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::axis::Binning;
use crate::{
    compute::Context,
    learn::{Blocks, Loss, passes::collect_labels},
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
    pub fn new(data: &dyn Blocks, axes: &[Binning], context: &Context) -> Result<Self> {
        let shape = data.shape();
        let mut bins = Array2::zeros((shape.dense, shape.rows));
        let parts = bins.axis_chunks_iter_mut(Axis(1), shape.block_rows());
        let ([target, mut weights], _) =
            collect_labels(data, context, parts, |block, mut bins| {
                for (feature, mut out) in bins.outer_iter_mut().enumerate() {
                    let out = out.as_slice_mut().expect("a feature's bins are contiguous");
                    axes[feature].bin(block.column(feature), out);
                }
            })?;
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        let mean = weights.iter().map(|weight| weight / heaviest).sum::<f64>() / shape.rows as f64;
        weights.iter_mut().for_each(|weight| *weight = *weight / heaviest / mean);
        Ok(Self { bins, target, weights })
    }

    pub fn rows(&self) -> usize {
        self.target.len()
    }

    pub fn columns(&self) -> BinColumns<'_> {
        BinColumns {
            bins: self.bins.as_slice().expect("the layout is standard"),
            rows: self.rows(),
        }
    }

    /// These rows alone.
    pub fn select(&self, rows: &[u32]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row as usize]).collect();
        let bins = Array2::from_shape_fn((self.bins.nrows(), rows.len()), |(feature, at)| {
            self.bins[(feature, rows[at] as usize)]
        });
        Self { bins, target: pick(&self.target), weights: pick(&self.weights) }
    }

    /// The bins row by row, `length` bytes each, with `features` and then zeros.
    pub fn row_major(&self, features: &[usize], length: usize) -> Vec<u8> {
        const STRETCH: usize = 512;
        let mut out = vec![0; self.rows() * length];
        out.par_chunks_mut(STRETCH * length).with_min_len(8).enumerate().for_each(
            |(index, out)| {
                for (place, &feature) in features.iter().enumerate() {
                    let column = &self.columns().column(feature)[index * STRETCH..];
                    out.chunks_exact_mut(length)
                        .zip(column)
                        .for_each(|(row, &bin)| row[place] = bin);
                }
            },
        );
        out
    }

    /// The outputs that ignore the features. Half a row keeps an absent class's share above 0, and
    /// no share is so slight that 1 less the others would round it away.
    pub fn prior(&self, loss: Loss) -> Vec<f64> {
        let mut prior = loss.best_constant(&self.target, &self.weights);
        if loss.classes().is_some() {
            let half_a_row = 0.5 / self.rows() as f64;
            prior.iter_mut().for_each(|p| *p = if *p == 0.0 { half_a_row } else { p.max(1e-9) });
            let total: f64 = prior.iter().sum();
            prior.iter_mut().for_each(|share| *share /= total);
        }
        prior
    }
}

/// Bins, one feature's after another's.
#[derive(Clone, Copy)]
pub struct BinColumns<'a> {
    pub bins: &'a [u8],
    pub rows: usize,
}

impl<'a> BinColumns<'a> {
    #[inline]
    pub fn column(self, feature: usize) -> &'a [u8] {
        &self.bins[feature * self.rows..][..self.rows]
    }
}
