//! What a fitted model shows in its report and its plots.

use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Term;
use crate::problem::Warning;

#[derive(Clone, Debug, Default)]
pub struct Inference {
    /// For each score in turn, the intercept and then every feature.
    pub coefficients: Vec<FeatureCoefficient>,
    /// For unpenalised fits that converged.
    pub statistics: Option<Statistics>,
    /// The mean loss over all training rows, where it is half the mean deviance.
    pub loss: Option<f64>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FeatureCoefficient {
    /// Dense features first, then sparse ones; `None` for the intercept.
    pub feature: Option<usize>,
    /// It is given only when there are three or more classes.
    pub class: Option<usize>,
    /// In the data's units, like the rest but `scaled`.
    pub estimate: f64,
    pub std_error: Option<f64>,
    pub p_value: Option<f64>,
    /// The 95% confidence interval.
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
    pub scaled: Scaled,
}

/// A coefficient as the solver saw it, on the feature (value − centre) / scale.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scaled {
    pub theta: f64,
    /// The derivative of the cost by `theta`. An SVM's cost has a corner there, and so has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gradient: Option<f64>,
    pub centre: f64,
    pub scale: f64,
}

impl FeatureCoefficient {
    /// One score's coefficients without errors, from its θ on the scaled features, intercept first.
    pub(super) fn all(
        theta: ArrayView1<'_, f64>,
        class: Option<usize>,
        terms: &[Term],
    ) -> Vec<Self> {
        let coefficient = |(row, &theta): (usize, &f64)| {
            // Sparse features have no term, and are not scaled.
            let (feature, term) = (row.checked_sub(1), terms.get(row.wrapping_sub(1)));
            let (centre, scale) = term.map_or((0.0, 1.0), |term| (term.centre, term.scale));
            let scaled = Scaled { theta, gradient: None, centre, scale };
            let [std_error, p_value, ci_low, ci_high] = [None; 4];
            Self {
                feature,
                class,
                estimate: theta / scale,
                std_error,
                p_value,
                ci_low,
                ci_high,
                scaled,
            }
        };
        let mut all: Vec<Self> = theta.iter().enumerate().map(coefficient).collect();
        for (feature, term) in terms.iter().enumerate() {
            all[0].estimate -= all[1 + feature].estimate * term.centre;
        }
        all
    }
}

/// Figures of the whole fit, defined as in R's `lm`, `glm` and `multinom`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Statistics {
    /// The independent parameters, without intercepts.
    pub df_model: usize,
    pub df_residual: usize,
    pub log_likelihood: Option<f64>,
    pub aic: Option<f64>,
    pub bic: Option<f64>,
    /// This and the next four are for least squares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub residual_sd: Option<f64>,
    /// Without an intercept it is measured about zero, not about the mean.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adjusted_r2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub f_statistic: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub f_p_value: Option<f64>,
    /// This and the next are for classes, and for the Poisson, gamma and Tweedie losses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deviance: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub null_deviance: Option<f64>,
    /// Pearson's χ² over `df_residual`, for those three losses. Poisson's standard errors take it to
    /// be 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispersion: Option<f64>,
}

impl Statistics {
    /// These with a log-likelihood, and the criteria that follow from it.
    #[must_use]
    pub fn with_likelihood(self, likelihood: f64, parameters: usize, rows: usize) -> Self {
        let finite = |value: f64| value.is_finite().then_some(value);
        let criterion = |price: f64| finite(price * parameters as f64 - 2.0 * likelihood);
        let (aic, bic) = (criterion(2.0), criterion((rows as f64).ln()));
        Self { log_likelihood: finite(likelihood), aic, bic, ..self }
    }
}

/// Groups of rows, on the scaled features.
#[derive(Clone, Copy)]
pub struct Clusters<'a> {
    /// Clusters × features.
    pub centres: &'a [f64],
    /// The training rows in each.
    pub sizes: &'a [u64],
    /// Only a mixture has weights and covariances. Its outputs are each cluster's membership and
    /// then the log density, where those of other models are the number of the cluster.
    pub weights: Option<&'a [f64]>,
    /// Clusters × features × features, or only the diagonals.
    pub covariances: Option<&'a [f64]>,
    pub inertia: Option<f64>,
    pub log_likelihood: Option<f64>,
    /// Each `k` that was tried, the name of their scores, and whether higher ones are better.
    pub scores: &'a [Score],
    pub criterion: (&'static str, bool),
}

/// How well one number of clusters did when `k` was chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    pub k: usize,
    pub score: f64,
}

impl Clusters<'_> {
    pub fn centre(&self, cluster: usize) -> &[f64] {
        let width = self.centres.len() / self.sizes.len();
        &self.centres[cluster * width..][..width]
    }

    /// One value for each term, in the data's units.
    pub fn centre_in_units(&self, cluster: usize, terms: &[Term]) -> Vec<f64> {
        self.centre(cluster)
            .iter()
            .zip(terms)
            .map(|(x, term)| x * term.scale + term.centre)
            .collect()
    }

    /// Terms × terms, in the data's units. An entry is infinite where units beyond 1e154 overflow.
    pub fn covariance_in_units(&self, cluster: usize, terms: &[Term]) -> Option<Array2<f64>> {
        let (width, length) = (self.centre(0).len(), self.covariances?.len() / self.sizes.len());
        let matrix = &self.covariances?[cluster * length..][..length];
        Some(Array2::from_shape_fn((terms.len(), terms.len()), |(i, j)| {
            let scaled = match length == width {
                false => matrix[i * width + j],
                true => matrix[i] * f64::from(i == j),
            };
            scaled * terms[i.min(j)].scale * terms[i.max(j)].scale
        }))
    }
}

pub struct Components<'a> {
    /// Components × scaled features.
    pub loadings: ArrayView2<'a, f64>,
    /// Each one's share of the total variance.
    pub shares: Vec<f64>,
}
