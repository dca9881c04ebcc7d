//! Support vector machines for classification, with a linear or a Gaussian kernel.

mod band;
mod calibration;
mod descent;
mod expansion;
mod fit;
mod gaussian;
mod gram;
mod history;
mod machine;
mod model;
mod newton;
mod one_vs_rest;
mod pairs;
mod panels;
mod root;
mod rows;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use expansion::Expansion;
pub use model::{Boundary, Fitted};

use super::{Algorithm, Fit, Loss, Shape, Training, gathered::Gathered};
use crate::{
    compute::Context,
    problem::{Code, Problem, Result, require},
};

/// Minimises J = mean hinge loss + ‖w‖² / 2cm over m rows, where the intercept is not penalised.
/// With more than two classes, one machine sets each class against the rest, and J is their sum.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Svm {
    /// The price of a row on the wrong side of its margin. The default is 1; if the weights
    /// average under 0.5 or over 5, it is scaled as if they averaged that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub c: Option<f64>,
    /// `linear` by default, or `gaussian` if `sigma` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Kernel>,
    /// The Gaussian kernel's width. By default 2σ² is the sum of the features' variances.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sigma: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    /// a · b
    Linear,
    /// exp(−‖a − b‖² / 2σ²), on dense features only.
    #[serde(alias = "rbf")]
    Gaussian,
}

impl Svm {
    /// The Gaussian kernel's time grows with the square of the rows.
    const MOST_GAUSSIAN_ROWS: usize = 200_000;

    pub fn kernel(&self) -> Kernel {
        self.kernel.unwrap_or(if self.sigma.is_some() { Kernel::Gaussian } else { Kernel::Linear })
    }

    /// Refuses more rows than the kernel can take.
    pub fn check_rows(&self, rows: usize) -> Result<()> {
        if self.kernel() == Kernel::Linear || rows <= Self::MOST_GAUSSIAN_ROWS {
            return Ok(());
        }
        let detail = format!(
            "The Gaussian kernel takes at most {} rows, and there are {rows}. Use the `linear` \
             kernel, `neural_network` or `boosting`, or train on a sample.",
            Self::MOST_GAUSSIAN_ROWS
        );
        Err(Problem::new(Code::UnsuitableData, detail).in_field("params.kernel"))
    }

    /// Weights such as a survey's, or shares that sum to 1, should not set the penalty.
    fn c(&self, mean_weight: f64) -> f64 {
        self.c.unwrap_or(mean_weight.clamp(0.5, 5.0) / mean_weight)
    }
}

impl Algorithm for Svm {
    type Fitted = Fitted;

    fn check(&self) -> Result<()> {
        require("params.c", self.c, "above 0 and at most 1e12", |c| c > 0.0 && c <= 1e12)?;
        require("params.sigma", self.sigma, "above 0", |sigma| sigma > 0.0 && sigma.is_finite())
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        let (machines, rows) = (loss.map_or(1, Loss::scores) as u64, shape.rows as u64);
        let dense = Gathered::memory(shape.rows, shape.dense + rows::PADDING);
        // A thread that waits for another may start a further solve meanwhile.
        let solves = (machines * calibration::solves(shape.rows) as u64)
            .min(2 * rayon::current_num_threads() as u64);
        let (shared, per_solve) = match self.kernel() {
            Kernel::Linear => {
                let entries = rows * shape.sparse.min(rows::USUAL_SPARSE_ENTRIES) as u64;
                let band = if newton::suits(shape) {
                    band::Band::memory(shape.rows, shape.dense)
                } else {
                    0
                };
                let weights = 8 * shape.width() as u64;
                (12 * entries + 2 * machines * weights, band + 2 * weights)
            }
            Kernel::Gaussian => {
                (dense + 16 * machines * rows + gram::cache_bytes(shape), dense + (2 << 20))
            }
        };
        dense + (32 + 4 * machines) * rows + shared + solves * (per_solve + 96 * rows)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        self.check_rows(data.rows.shape().rows)?;
        fit::fit(self, data, context)
    }
}
