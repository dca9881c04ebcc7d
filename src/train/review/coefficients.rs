//! A linear model's coefficients, by the names of its terms.

use crate::{learn, model::Model, train::report::Coefficient};

/// Of text's tokens and a large category's levels, only this many are listed: the strongest.
const MOST_SPARSE_COEFFICIENTS: usize = 200;

pub fn named(model: &Model, mut found: Vec<learn::Coefficient>) -> Vec<Coefficient> {
    let features = &model.members[0].features;
    let is_sparse =
        |found: &learn::Coefficient| found.feature.is_some_and(|at| at >= features.terms.len());
    let mut sparse: Vec<_> = found
        .extract_if(.., |found| is_sparse(found))
        .filter(|found| found.estimate != 0.0)
        .collect();
    sparse.sort_by(|a, b| b.estimate.abs().total_cmp(&a.estimate.abs()));
    sparse.truncate(MOST_SPARSE_COEFFICIENTS);
    let name = |feature: usize| match features.terms.get(feature) {
        Some(term) => term.name.clone(),
        None => features.sparse_name(feature - features.terms.len(), &model.inputs),
    };
    let describe = |found: learn::Coefficient| {
        let learn::Coefficient {
            feature,
            class,
            estimate,
            std_error,
            p_value,
            ci_low,
            ci_high,
            scaled,
        } = found;
        let term = feature.map_or_else(|| "(intercept)".to_owned(), name);
        let class = class.map(|class| model.classes()[class].clone());
        Coefficient { term, class, estimate, std_error, p_value, ci_low, ci_high, scaled }
    };
    found.into_iter().chain(sparse).map(describe).collect()
}
