//! The Gaussian kernel's boundary: a sum over support vectors.

use std::sync::OnceLock;

use ndarray::{ArrayViewMut2, Axis};

use super::panels::{GROUP, PANEL, Panels};
use crate::learn::{Block, Packed, Rescaling, Shape, aligned::zeros, kernels::dot};

/// A row is rescaled and rounded to single precision, giving z. Machine k's margin is then
/// Σᵢ `coefficients[k, i]` × exp(−‖z − `support[i]`‖²) in double precision.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// Every factor is 1 / σ√2.
    pub rescaling: Rescaling,
    /// Support vectors × features, rescaled. These are rows of the training data.
    pub support: Packed<f32>,
    /// Machines × support vectors.
    pub coefficients: Packed<f64>,
    /// `support` as the kernel reads it, made on first use.
    pub(crate) panels: OnceLock<Panels<f64>>,
}

impl Expansion {
    /// `out` is rows × machines.
    pub(super) fn add_margins(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let (width, count) = (block.width(), self.support.len() / block.width());
        let panels =
            self.panels.get_or_init(|| Panels::new(width, self.support.chunks_exact(width)));
        let mut rescaled = vec![0.0; block.rows() * width];
        self.rescaling.write_rows(block, width, &mut rescaled);
        let points = panels.points(rescaled.chunks_exact(width));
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

    pub(super) fn suits(&self, shape: Shape, machines: usize) -> bool {
        let count = self.coefficients.len() / machines;
        (shape.dense > 0 && shape.sparse == 0 && self.rescaling.suits(shape.dense))
            && count * machines == self.coefficients.len()
            && count.checked_mul(shape.dense) == Some(self.support.len())
            && self.support.iter().all(|value| value.is_finite())
            && self.coefficients.iter().all(|value| value.is_finite())
    }
}
