//! How well an unpenalised model fits, in the figures that statisticians expect.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};
use utoipa::ToSchema;

use super::inference::Study;
use crate::learn::Link;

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
    /// This and the next are for logistic regression.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deviance: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub null_deviance: Option<f64>,
}

pub(super) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

impl Study {
    pub fn residual_freedom(&self, parameters: usize) -> usize {
        self.survey.rows.saturating_sub(parameters)
    }

    pub fn least_squares_statistics(&self, rank: usize) -> Statistics {
        let (survey, parameters) = (&self.survey, rank + usize::from(self.intercept));
        let (rows, df_residual) = (survey.rows as f64, self.residual_freedom(parameters));
        let (error, freedom) = (2.0 * self.loss * survey.weight, df_residual as f64);
        let about_zero = if self.intercept { 0.0 } else { survey.target_mean.powi(2) };
        let unexplained = 2.0 * self.loss / (survey.target_variance + about_zero);
        let f_statistic = finite((1.0 / unexplained - 1.0).max(0.0) * freedom / rank as f64);
        let fisher = FisherSnedecor::new(rank as f64, freedom).ok();
        let likelihood = (self.log_weights - rows * ((TAU * error / rows).ln() + 1.0)) / 2.0;
        Statistics {
            residual_sd: finite((error / freedom).sqrt()),
            r2: finite(1.0 - unexplained),
            adjusted_r2: finite(1.0 - unexplained * (freedom + rank as f64) / freedom),
            f_statistic: fisher.and(f_statistic),
            f_p_value: fisher.zip(f_statistic).map(|(fisher, statistic)| fisher.sf(statistic)),
            // R counts the residual variance as a parameter.
            ..self.likelihood_statistics(likelihood, parameters + 1, rank, df_residual)
        }
    }

    fn likelihood_statistics(
        &self,
        likelihood: f64,
        parameters: usize,
        df_model: usize,
        df_residual: usize,
    ) -> Statistics {
        let criterion = |price: f64| finite(price * parameters as f64 - 2.0 * likelihood);
        Statistics {
            df_model,
            df_residual,
            log_likelihood: finite(likelihood),
            aic: criterion(2.0),
            bic: criterion((self.survey.rows as f64).ln()),
            ..Statistics::default()
        }
    }

    /// One-vs-all gives the sums over its two-class models.
    pub fn logistic_statistics(&self, link: Link, rank: usize) -> Statistics {
        let (total, scores) = (self.survey.weight, self.columns.len());
        let free_scores = scores - usize::from(link == Link::Softmax);
        let parameters = free_scores * (rank + usize::from(self.intercept));
        let even = 1.0 / if link == Link::Softmax { scores as f64 } else { 2.0 };
        let of_class =
            |weight: f64| weight * if self.intercept { weight / total } else { even }.ln();
        let with_rest =
            |weight: f64| if link == Link::OneVsAll { of_class(total - weight) } else { 0.0 };
        let weights = self.survey.class_weights.iter().copied().filter(|&weight| weight > 0.0);
        let null: f64 = weights.map(|weight| of_class(weight) + with_rest(weight)).sum();
        let (likelihood, freedom) = (-self.loss * total, self.residual_freedom(parameters));
        Statistics {
            deviance: finite(-2.0 * likelihood),
            null_deviance: finite(-2.0 * null),
            ..self.likelihood_statistics(likelihood, parameters, free_scores * rank, freedom)
        }
    }
}
