//! An SVM's parameters.

use serde::{Deserialize, Serialize};

use crate::learn::parameters::{Allowed::*, parameters};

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
    pub(super) const MOST_GAUSSIAN_ROWS: usize = 200_000;

    pub fn kernel(&self) -> Kernel {
        self.kernel.unwrap_or(if self.sigma.is_some() { Kernel::Gaussian } else { Kernel::Linear })
    }

    /// Weights such as a survey's, or shares that sum to 1, should not set the penalty.
    pub(super) fn c(&self, mean_weight: f64) -> f64 {
        self.c.unwrap_or(mean_weight.clamp(0.5, 5.0) / mean_weight)
    }
}
