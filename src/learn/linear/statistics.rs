//! How well an unpenalised model fits, in the figures that statisticians expect. In each function
//! `loss` is the mean loss, and `rank` counts the features that are not redundant.

use std::f64::consts::TAU;

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::{design::Design, summary::FeatureSummary};
use crate::learn::{Link, Statistics};

pub(super) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

pub(super) fn least_squares_statistics(
    design: &Design<'_>,
    summary: &FeatureSummary,
    loss: f64,
    rank: usize,
    log_weights: f64,
) -> Statistics {
    let (rows, parameters) = (summary.rows as f64, rank + usize::from(design.intercept));
    let df_residual = summary.rows.saturating_sub(parameters);
    let (error, freedom) = (2.0 * loss * summary.weight, df_residual as f64);
    let about_zero = if design.intercept { 0.0 } else { summary.target_mean.powi(2) };
    let unexplained = 2.0 * loss / (summary.target_variance + about_zero);
    let f_statistic = finite((1.0 / unexplained - 1.0).max(0.0) * freedom / rank as f64);
    let fisher = FisherSnedecor::new(rank as f64, freedom).ok();
    let likelihood = (log_weights - rows * ((TAU * error / rows).ln() + 1.0)) / 2.0;
    Statistics {
        df_model: rank,
        df_residual,
        residual_sd: finite((error / freedom).sqrt()),
        r2: finite(1.0 - unexplained),
        adjusted_r2: finite(1.0 - unexplained * (freedom + rank as f64) / freedom),
        f_statistic: fisher.and(f_statistic),
        f_p_value: fisher.zip(f_statistic).map(|(fisher, statistic)| fisher.sf(statistic)),
        // R counts the residual variance as a parameter.
        ..Statistics::default().with_likelihood(likelihood, parameters + 1, summary.rows)
    }
}

/// One-vs-all gives the sums over its two-class models.
pub(super) fn logistic_statistics(
    design: &Design<'_>,
    summary: &FeatureSummary,
    loss: f64,
    rank: usize,
) -> Statistics {
    let (total, scores, link) = (summary.weight, design.scores(), design.loss.link());
    let free_scores = scores - usize::from(link == Link::Softmax);
    let parameters = free_scores * (rank + usize::from(design.intercept));
    let even = 1.0 / if link == Link::Softmax { scores as f64 } else { 2.0 };
    let of_class = |weight: f64| weight * if design.intercept { weight / total } else { even }.ln();
    let with_rest =
        |weight: f64| if link == Link::OneVsAll { of_class(total - weight) } else { 0.0 };
    let weights = summary.class_weights.iter().copied().filter(|&weight| weight > 0.0);
    let null: f64 = weights.map(|weight| of_class(weight) + with_rest(weight)).sum();
    Statistics {
        df_model: free_scores * rank,
        df_residual: summary.rows.saturating_sub(parameters),
        deviance: finite(2.0 * loss * total),
        null_deviance: finite(-2.0 * null),
        ..Statistics::default().with_likelihood(-loss * total, parameters, summary.rows)
    }
}
