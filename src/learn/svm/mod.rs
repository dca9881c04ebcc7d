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

use super::{
    About, Advice, Algorithm, Encoding, Fit, Loss, Shape, Task, Training,
    gathered::Gathered,
    parameters::{Allowed::*, parameters},
};
use crate::{
    compute::Context,
    problem::{Code, Problem, Result},
};

parameters! {
    /// Minimises J = mean hinge loss + ‖w‖² / 2cm over m rows, where the intercept is not penalised.
    /// With more than two classes, one machine sets each class against the rest, and J is their sum.
    pub struct Svm {
        /// The default is `linear`, or `gaussian` if `sigma` is given.
        kernel: Kernel;
        /// More fits the training rows closer. The default is 1; if the rows' weights average under
        /// 0.5 or over 5, it is scaled as if they averaged that.
        c: f64, allow PositiveUpTo(1e12);
        /// The Gaussian kernel's width. By default 2σ² is the sum of the features' variances.
        sigma: f64, label "Kernel width σ", allow Positive;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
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

    /// Weights such as a survey's, or shares that sum to 1, should not set the penalty.
    fn c(&self, mean_weight: f64) -> f64 {
        self.c.unwrap_or(mean_weight.clamp(0.5, 5.0) / mean_weight)
    }
}

impl Algorithm for Svm {
    type Fitted = Fitted;

    const ABOUT: About = About {
        title: "Support vector machine",
        summary: "For classes, on smaller tables.",
        tasks: &[Task::Classification],
        advice: Some(Advice {
            if_underfit: "Raise `c`, use the `gaussian` kernel with a smaller `sigma`, or add columns.",
            if_overfit: "Lower `c`, raise `sigma`, or add rows.",
        }),
        aims_at_labels: true,
        reads_sparse: true,
        ..About::USUAL
    };

    fn check_rows(&self, rows: usize) -> Result<()> {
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

    fn encoding(&self) -> Encoding {
        if self.kernel() == Kernel::Linear { Encoding::Linear } else { Encoding::Dense }
    }

    fn products_per_row(fitted: &Fitted, dense: usize) -> usize {
        match &fitted.boundary {
            Boundary::Gaussian(kernel) => kernel.support.len() + 16 * kernel.coefficients.len(),
            Boundary::Linear(_) => dense * fitted.classes,
        }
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
