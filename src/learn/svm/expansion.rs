//! The Gaussian kernel's boundary: a sum over support vectors.

use std::sync::OnceLock;

use ndarray::{ArrayViewMut2, Axis};
use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::panels::{Float, GROUP, PANEL, Panels, Points, zeros};
use crate::learn::{
    Block, Packed, Rescaling, Shape, Variations,
    gathered::write_rows,
    kernels::{dispatch, dot, exp},
};

/// A row is rescaled and rounded to single precision, giving z. Machine k's margin is then
/// Σᵢ `coefficients[k, i]` × exp(−‖z − `support[i]`‖²) in double precision.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expansion {
    /// Every factor is 1 / σ√2.
    pub rescaling: Rescaling,
    /// Support vectors × features, rescaled. These are rows of the training data.
    pub support: Packed<f32>,
    /// Machines × support vectors.
    pub coefficients: Packed<f64>,
    /// `support` as the kernel reads it, made on first use.
    #[serde(skip)]
    pub(super) panels: OnceLock<Panels<f64>>,
}

impl Expansion {
    /// Rows × features.
    fn rescaled(&self, block: &Block) -> Vec<f32> {
        let mut cells = vec![0.0; block.rows() * block.width()];
        let rescale = |block: &Block, rows, out: &mut [f64]| self.rescaling.apply(block, rows, out);
        write_rows(block, block.width(), &rescale, &mut cells);
        cells
    }

    fn panels<T: Float>(&self, width: usize) -> Panels<T> {
        Panels::new(width, self.support.chunks_exact(width))
    }

    /// `out` is rows × machines.
    pub(super) fn add_margins(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let (width, count) = (block.width(), self.support.len() / block.width());
        let panels = self.panels.get_or_init(|| self.panels(width));
        let points = Points::new(width, self.rescaled(block).chunks_exact(width));
        let mut room = zeros(GROUP.min(block.rows()) * PANEL);
        for panel in 0..panels.count() {
            let own = panel * PANEL..count.min((panel + 1) * PANEL);
            for (points, mut out) in points.groups().zip(out.axis_chunks_iter_mut(Axis(0), GROUP)) {
                let values = panels.compare(panel, points, &mut room);
                for (all, sums) in self.coefficients.chunks_exact(count).zip(out.columns_mut()) {
                    for (sum, values) in sums.into_iter().zip(values) {
                        *sum += dot(&all[own.clone()], &values[..own.len()]);
                    }
                }
            }
        }
    }

    /// Like [`Self::add_margins`], in single precision. One feature changes one term of a distance.
    pub(super) fn variations<'a>(&'a self, own: &Block, other: &Block) -> Variations<'a> {
        let (width, count) = (own.width(), self.support.len() / own.width());
        let (own, other, panels) = (self.rescaled(own), self.rescaled(other), self.panels(width));
        let (points, mut room) =
            (Points::new(width, own.chunks_exact(width)), zeros(GROUP * PANEL));
        let mut exponents: Vec<Vec<f32>> = vec![Vec::new(); own.len() / width];
        for (points, exponents) in points.groups().zip(exponents.chunks_mut(GROUP)) {
            for panel in 0..panels.count() {
                let found = panels.exponents(panel, points, &mut room);
                exponents.iter_mut().zip(found).for_each(|(all, found)| all.extend(found));
            }
        }
        let coefficients: Vec<f32> = self.coefficients.iter().map(|&it| it as f32).collect();
        Box::new(move |features, mut out| {
            let column =
                |&at: &usize| self.support.iter().skip(at).step_by(width).copied().collect();
            let (columns, mut values): (Vec<Vec<f32>>, _) =
                (features.iter().map(column).collect(), vec![0.0; count]);
            for (row, mut out) in out.outer_iter_mut().enumerate() {
                values.copy_from_slice(&exponents[row][..count]);
                for (feature, column) in features.iter().zip(&columns) {
                    let (from, to) = (own[row * width + feature], other[row * width + feature]);
                    if from != to {
                        dispatch!(move_point((from, to), column, &mut values));
                    }
                }
                exp(&mut values);
                for (sum, own) in out.iter_mut().zip(coefficients.chunks_exact(count.max(1))) {
                    *sum += f64::from(dot(own, &values));
                }
            }
        })
    }

    pub(super) fn suits(&self, shape: Shape, machines: usize) -> bool {
        let count = self.coefficients.len() / machines;
        (shape.dense > 0 && shape.sparse == 0 && self.rescaling.suits(shape.dense))
            && count * machines == self.coefficients.len()
            && count.checked_mul(shape.dense) == Some(self.support.len())
            && self.support.iter().all(|value| value.is_finite())
            && self.coefficients.iter().all(|value| value.is_finite())
    }
}

/// Changes a point's exponents as one of its features moves. `column` is that of the support.
#[inline(always)]
fn move_point(_: impl Simd, (from, to): (f32, f32), column: &[f32], exponents: &mut [f32]) {
    for (exponent, support) in exponents.iter_mut().zip(column) {
        let moved = *exponent + (from - to) * (from + to - 2.0 * support);
        *exponent = if moved < 0.0 { moved } else { 0.0 };
    }
}
