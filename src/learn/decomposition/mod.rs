//! Linear maps to a few components: PCA, ICA, and the truncated SVD that makes text dense.

mod axes;
mod contrast;
mod covariance;
mod ica;
mod pca;
mod rotation;
mod sparse;
#[cfg(test)]
mod tests;

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use pulp::Simd;

pub use ica::Ica;
pub use pca::Pca;
pub use sparse::truncated_svd;

use super::{
    Block, Components, Packed, Predictor, Shape,
    kernels::{add_combinations, dispatch, matmul},
    survey::check_array,
};
use crate::problem::{Result, require};

/// The most components that are kept when their number is left out.
const USUAL_COMPONENTS: usize = 64;

/// What PCA and ICA fit: components = `loadings` × (x − `means`), on the scaled features.
///
/// Components go from the most variance explained to the least, each with the sign that makes the
/// largest entry of its `mixing` positive.
#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    pub means: Packed<f64>,
    /// Components × features. PCA's are orthonormal; ICA's give sources of variance 1.
    pub loadings: Packed<f64>,
    /// Components × features: what one unit of a component adds to each feature.
    pub mixing: Packed<f64>,
    /// The part of the scaled features' sample variance that each component accounts for.
    pub explained_variance: Vec<f64>,
    /// The sum of the scaled features' sample variances.
    pub total_variance: f64,
}

impl Projection {
    /// Puts the components in their fixed order and sign. `variances` are means of squares over
    /// rows of this total `weight`.
    fn new(
        means: Vec<f64>,
        [loadings, mixing]: [ArrayView2<'_, f64>; 2],
        variances: &[f64],
        total_variance: f64,
        weight: f64,
    ) -> Self {
        let correction = if weight > 1.0 { weight / (weight - 1.0) } else { 1.0 };
        let mut order: Vec<usize> = (0..variances.len()).collect();
        order.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
        let arranged = |matrix: ArrayView2<'_, f64>| -> Packed<f64> {
            let row = |&component: &usize| {
                // Of entries that differ only by rounding, the first decides.
                let larger =
                    |a: f64, &b: &f64| if b.abs() > a.abs() * (1.0 + 1e-9) { b } else { a };
                &matrix.row(component) * mixing.row(component).iter().fold(0.0, larger).signum()
            };
            order.iter().flat_map(row).collect()
        };
        Self {
            means: means.into(),
            loadings: arranged(loadings),
            mixing: arranged(mixing),
            explained_variance: order.iter().map(|&at| variances[at] * correction).collect(),
            total_variance: total_variance * correction,
        }
    }

    /// Components × features.
    pub fn loadings(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.outputs(), self.means.len()), &self.loadings).expect("checked")
    }
}

impl Predictor for Projection {
    fn outputs(&self) -> usize {
        self.explained_variance.len()
    }

    fn components(&self) -> Option<Components<'_>> {
        let shares = self.explained_variance.iter().map(|part| part / self.total_variance);
        Some(Components { loadings: self.loadings(), shares: shares.collect() })
    }

    fn heap_bytes(&self) -> usize {
        self.means.bytes() + self.loadings.bytes() + self.mixing.bytes()
    }

    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        out.assign(&project(block, &self.means, self.loadings()).view());
    }

    fn check(&self, shape: Shape) -> Result<()> {
        let count = Some(self.outputs());
        require("components", count, "at most one per feature", |count| count <= shape.dense)?;
        check_array("means", &self.means, shape.dense)?;
        check_array("loadings", &self.loadings, self.outputs() * shape.dense)?;
        check_array("mixing", &self.mixing, self.loadings.len())
    }
}

/// Lends `work` the block's dense part less `means`. Padding rows stay 0.
fn with_centred<R>(block: &Block, means: &[f64], work: impl FnOnce(&Block) -> R) -> R {
    #[inline(always)]
    fn kernel<S: Simd>(_: S, block: &Block, means: &[f64], out: &mut Block) {
        for (feature, mean) in means.iter().enumerate() {
            for (out, x) in out.column_mut(feature).iter_mut().zip(block.column(feature)) {
                *out = x - mean;
            }
        }
    }
    // Standardised features need no copy.
    if means.iter().all(|&mean| mean == 0.0) {
        return work(block);
    }
    let mut centred = Block::new(block.rows(), block.width());
    dispatch!(kernel(block, means, &mut centred));
    work(&centred)
}

/// A block with a column for each row of `loadings`: `loadings` × (x − `means`).
fn project(block: &Block, means: &[f64], loadings: ArrayView2<'_, f64>) -> Block {
    let mut out = Block::new(block.rows(), loadings.nrows());
    with_centred(block, means, |centred| {
        add_combinations(centred.cells(), block.stride(), loadings, out.cells_mut());
    });
    out
}

fn product(left: ArrayView2<'_, f64>, right: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    matmul(out.view_mut(), false, left, right, 1.0);
    out
}
