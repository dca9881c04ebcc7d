//! A fitted learner in the data's own terms: coefficients, clusters and components.

use ndarray::{Array1, ArrayView1, ArrayView2, s};
use serde_json::{Map, json};

use super::{Cluster, Coefficient, Component, Entry, Report};
use crate::{
    features::{Part, SECONDS_PER_DAY, Source, Text},
    learn::{self, Clusters, Components},
    model::{AlgorithmName, Member, Model},
    table::format_datetime,
};

/// Of text's tokens and a large category's levels, only this many are listed: the strongest.
const MOST_SPARSE_COEFFICIENTS: usize = 200;
const TOP_WORDS: usize = 10;
/// A covariance matrix or a list of loadings is shown for at most this many features.
const MOST_LISTED_FEATURES: usize = 200;

pub(super) fn coefficients(model: &Model, mut found: Vec<learn::Coefficient>) -> Vec<Coefficient> {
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

/// Fills in what a model without a target has to show.
pub(super) fn unsupervised(model: &Model, report: &mut Report) {
    let Member { features, learner, .. } = &model.members[0];
    let (terms, scores) = (&features.terms, &mut report.metrics.train);
    if let Some(found) = learner.clusters() {
        (scores.inertia, scores.log_likelihood) = (found.inertia, found.log_likelihood);
        let centres: Vec<_> =
            (0..found.sizes.len()).map(|k| found.centre_in_units(k, terms)).collect();
        report.clusters = clusters(model, &centres, found.sizes);
        let numbers = features.numbers.len() + features.products.len();
        for (k, cluster) in report.clusters.iter_mut().enumerate() {
            cluster.weight = found.weights.map(|weights| weights[k]);
            if (1..=MOST_LISTED_FEATURES).contains(&numbers) {
                let shown = found
                    .covariance_in_units(k, &terms[..numbers])
                    .filter(|m| m.iter().all(|x| x.is_finite()));
                cluster.covariance =
                    shown.map(|m| m.rows().into_iter().map(|row| row.to_vec()).collect());
            }
        }
        report.leaderboard = choice_of_k(learner.name(), found);
    }
    if let Some(Components { loadings, shares }) = learner.components() {
        scores.explained_variance_ratio = Some(shares.iter().sum());
        let component = |(loadings, explained_variance_ratio): (ArrayView1<'_, f64>, f64)| {
            let mut listed: Vec<usize> = (0..terms.len()).collect();
            if terms.len() > MOST_LISTED_FEATURES {
                listed.sort_by(|&a, &b| loadings[b].abs().total_cmp(&loadings[a].abs()));
                listed.truncate(MOST_LISTED_FEATURES);
            }
            let loadings = listed.into_iter().map(|at| (terms[at].name.clone(), loadings[at]));
            Component { explained_variance_ratio, loadings: loadings.collect() }
        };
        report.components = loadings.rows().into_iter().zip(shares).map(component).collect();
    }
}

/// `centres` has one value per term, in the data's units.
fn clusters(model: &Model, centres: &[Vec<f64>], sizes: &[u64]) -> Vec<Cluster> {
    let features = &model.members[0].features;
    let rows = sizes.iter().sum::<u64>() as f64;
    let mut overall = Array1::zeros(features.terms.len());
    centres.iter().zip(sizes).for_each(|(centre, &size)| {
        overall.scaled_add(size as f64 / rows, &ndarray::aview1(centre))
    });
    let cluster = |(values, &size): (&Vec<f64>, &u64)| {
        let mut centre = Map::new();
        let mut at = features.numbers.len() + features.products.len();
        for (feature, (term, &value)) in features.terms[..at].iter().zip(values).enumerate() {
            match features.numbers.get(feature).map(|number| &number.source) {
                Some(Source::Time(_, Part::Days)) => centre.insert(
                    term.column.clone(),
                    format_datetime((value * SECONDS_PER_DAY).round()).into(),
                ),
                _ => centre.insert(term.name.clone(), value.into()),
            };
        }
        // The mean of a level's indicator is its share of the cluster.
        for category in &features.categories {
            let commonest = (0..category.slots())
                .rev()
                .max_by(|a, b| values[at + a].total_cmp(&values[at + b]));
            centre.insert(
                model.inputs[category.input].name.clone(),
                commonest.map(|slot| category.slot_name(slot)).into(),
            );
            at += category.dense();
        }
        let lean = (&ndarray::aview1(values) - &overall).slice_move(s![at..]);
        let top_words = features.texts.first().map_or_else(Vec::new, |text| top_words(text, &lean));
        Cluster { size, centre, top_words, ..Cluster::default() }
    };
    centres.iter().zip(sizes).map(cluster).collect()
}

/// The words that lie furthest along the way from the mean of all rows to a cluster's centre.
fn top_words(text: &Text, lean: &Array1<f64>) -> Vec<String> {
    let projection = ArrayView2::from_shape((text.tokens.len(), text.dimensions), &text.projection);
    let along = projection.expect("there is a row per token").dot(&lean.mapv(|value| value as f32));
    let mut words: Vec<usize> = (0..along.len()).filter(|&word| along[word] > 0.0).collect();
    words.sort_by(|&a, &b| along[b].total_cmp(&along[a]));
    words.into_iter().take(TOP_WORDS).map(|word| text.tokens[word].clone()).collect()
}

fn choice_of_k(algorithm: AlgorithmName, clusters: Clusters<'_>) -> Vec<Entry> {
    let (chosen, (metric, is_higher_better)) = (clusters.sizes.len(), clusters.criterion);
    let (mut scores, sign) = (clusters.scores.to_vec(), if is_higher_better { -1.0 } else { 1.0 });
    scores.sort_by(|a, b| {
        (b.k == chosen).cmp(&(a.k == chosen)).then((sign * a.score).total_cmp(&(sign * b.score)))
    });
    let entry = |tried: learn::Score| Entry {
        algorithm,
        params: Map::from_iter([("k".to_owned(), json!(tried.k))]),
        status: "succeeded".to_owned(),
        metric: metric.to_owned(),
        score: Some(tried.score),
        chosen: tried.k == chosen,
        ..Entry::default()
    };
    scores.into_iter().map(entry).collect()
}
