//! The components of a mixture.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::learn::Packed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    Full,
    /// Features are independent within a component.
    Diagonal,
}

impl Covariance {
    /// The values stored for one component.
    pub(super) fn length(self, width: usize) -> usize {
        if self == Self::Full { width * width } else { width }
    }

    /// The distance between a stored component's variances.
    pub(super) fn diagonal_step(self, width: usize) -> usize {
        if self == Self::Full { width + 1 } else { 1 }
    }

    /// The values of one component that are free to vary.
    pub(super) fn parameters(self, width: usize) -> usize {
        (self.length(width) + width) / 2
    }
}

/// Weighted Gaussians over the scaled features.
#[derive(Clone, Debug, PartialEq)]
pub struct Gaussians {
    pub covariance: Covariance,
    /// Each above 0; they add up to 1.
    pub weights: Vec<f64>,
    /// Components × features.
    pub means: Packed<f64>,
    /// Components × features × features, or components × features if diagonal.
    pub covariances: Packed<f64>,
    /// Shaped like `covariances`: the lower triangular R with RᵀR = Σ⁻¹, so that |R (x − μ)|² is
    /// the squared Mahalanobis distance.
    pub roots: Packed<f64>,
    /// ln(weight × density at the mean) of each component.
    pub log_peaks: Vec<f64>,
}

impl Gaussians {
    pub fn k(&self) -> usize {
        self.weights.len()
    }

    pub fn width(&self) -> usize {
        self.means.len() / self.k()
    }

    pub fn mean(&self, component: usize) -> &[f64] {
        &self.means[component * self.width()..][..self.width()]
    }

    /// The component's part of `covariances` or `roots`.
    fn matrix<'a>(&self, all: &'a [f64], component: usize) -> &'a [f64] {
        let length = all.len() / self.k();
        &all[component * length..][..length]
    }

    /// Works out `log_peaks` from the weights and the roots.
    pub(super) fn set_peaks(&mut self) {
        let peak = |component: usize| {
            let root = self.matrix(&self.roots, component);
            let diagonal = root.iter().step_by(self.covariance.diagonal_step(self.width()));
            let log_root: f64 = diagonal.map(|value| value.ln()).sum();
            self.weights[component].ln() + log_root - 0.5 * self.width() as f64 * TAU.ln()
        };
        self.log_peaks = (0..self.k()).map(peak).collect();
    }
}
