//! A linear model's coefficients by the names of its terms, and under a log link its rating table.

use statrs::function::factorial::ln_factorial;

use crate::{
    learn::{self, Loss, Statistics},
    model::Model,
    train::{
        prepared::PreparedJob,
        report::{Coefficient, Factor, Report},
    },
};

/// Of text's tokens and a large category's levels, only this many are listed: the strongest.
const MOST_SPARSE_COEFFICIENTS: usize = 200;

pub fn describe(
    job: &PreparedJob<'_>,
    model: &Model,
    (found, statistics): (Vec<learn::FeatureCoefficient>, Option<Statistics>),
    report: &mut Report,
) {
    // Nobody can look up the value of a word, so text has no rating table.
    if job.goal.loss().is_some_and(Loss::has_log_link) && model.members[0].features.texts.is_empty()
    {
        report.rating_table = rating_table(model, &found);
    }
    report.coefficients = named(model, found);
    report.statistics = statistics.map(|found| match poisson_likelihood(job, &found) {
        Some(likelihood) => {
            let parameters = report.rows - found.df_residual;
            found.with_likelihood(likelihood, parameters, report.rows)
        }
        None => found,
    });
}

/// The log-likelihood, if the targets are counts under the Poisson loss. Solvers see only rates, so
/// they give its distance from that of a perfect fit: half the deviance.
fn poisson_likelihood(job: &PreparedJob<'_>, statistics: &Statistics) -> Option<f64> {
    let deviance = statistics.deviance.filter(|_| job.goal.loss() == Some(Loss::Poisson))?;
    let truth = job.examples.truth(&job.examples.rows());
    let perfect = |(&count, weight): (&f64, &f64)| {
        let at_own_mean = count * count.max(1.0).ln() - count - ln_factorial(count as u64);
        (count == count as u64 as f64).then_some(weight * at_own_mean)
    };
    Some(
        truth.targets.iter().zip(&truth.weights).map(perfect).sum::<Option<f64>>()?
            - deviance / 2.0,
    )
}

/// Each coefficient as a factor, with each category's reference level before its others.
fn rating_table(model: &Model, coefficients: &[learn::FeatureCoefficient]) -> Vec<Factor> {
    let references = model.members[0].features.reference_levels(&model.inputs);
    let mut listed = foldhash::HashSet::default();
    let exp = |logarithm: Option<f64>| logarithm.map(f64::exp).filter(|it| it.is_finite());
    let mut table = Vec::new();
    for &learn::FeatureCoefficient { feature, estimate, ci_low, ci_high, .. } in coefficients {
        let term = feature.map_or_else(|| "(base)".to_owned(), |at| feature_name(model, at));
        table.extend(references.get(&term).filter(|level| listed.insert(*level)).map(|level| {
            Factor { term: level.clone(), factor: Some(1.0), reference: true, ..Factor::default() }
        }));
        let [factor, ci_low, ci_high] = [Some(estimate), ci_low, ci_high].map(exp);
        table.push(Factor { term, factor, ci_low, ci_high, reference: false });
    }
    table
}

fn feature_name(model: &Model, feature: usize) -> String {
    let features = &model.members[0].features;
    match features.terms.get(feature) {
        Some(term) => term.name.clone(),
        None => features.sparse_name(feature - features.terms.len(), &model.inputs),
    }
}

fn named(model: &Model, mut found: Vec<learn::FeatureCoefficient>) -> Vec<Coefficient> {
    let features = &model.members[0].features;
    let is_sparse = |found: &learn::FeatureCoefficient| {
        found.feature.is_some_and(|at| at >= features.terms.len())
    };
    let mut sparse: Vec<_> = found
        .extract_if(.., |found| is_sparse(found))
        .filter(|found| found.estimate != 0.0)
        .collect();
    sparse.sort_by(|a, b| b.estimate.abs().total_cmp(&a.estimate.abs()));
    sparse.truncate(MOST_SPARSE_COEFFICIENTS);
    let references = features.reference_levels(&model.inputs);
    let describe = |found: learn::FeatureCoefficient| {
        let learn::FeatureCoefficient {
            feature,
            class,
            estimate,
            std_error,
            p_value,
            ci_low,
            ci_high,
            scaled,
        } = found;
        let term = feature.map_or_else(|| "(intercept)".to_owned(), |at| feature_name(model, at));
        let class = class.map(|class| model.classes()[class].clone());
        let reference = references.get(&term).cloned();
        Coefficient {
            term,
            reference,
            class,
            estimate,
            std_error,
            p_value,
            ci_low,
            ci_high,
            scaled,
        }
    };
    found.into_iter().chain(sparse).map(describe).collect()
}
