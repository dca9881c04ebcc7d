//! The largest model that a file may hold, so that a few bytes cannot ask for boundless work.
//!
//! These belong to the format. They may rise but never fall, and training stays within them.

use super::{
    Fault,
    latest::{Bins, Category, Features, Goal, Layout, Learner, Model, Source},
};

const COLUMNS: usize = 20_000;
/// A name of 4 KiB, and the suffix that a repeated one gets.
const NAME_BYTES: usize = 8192;
/// As many as the longest URL can declare.
const GAP_VALUES: usize = 1 << 15;
const CLASSES: usize = 1000;
const MEMBERS: usize = 64;
const FORMULAS: usize = 1000;
const FORMULA_STEPS: usize = 1000;
const PRODUCTS: usize = 5000;
const PAIRS: usize = 1000;
const DENSE_LEVELS: usize = 250;
const SPARSE_LEVELS: usize = 500_000;
const DECILE_EDGES: usize = 9;
const CLUSTERS: usize = 4096;
const LAYERS: usize = 11;
const UNITS: usize = 2048;
const NETWORK_WEIGHT: f64 = 1e12;
const SVM_SLOPE: f64 = 1e6;
pub const TREE_DEPTH: usize = 128;

pub fn check(model: &Model) -> Result<(), Fault> {
    let (target, classes) = match &model.goal {
        Goal::Regression { target, .. } => (Some(target), 0),
        Goal::Classification { target, classes } => (Some(target), classes.values.len()),
        Goal::Clustering | Goal::Decomposition => (None, 0),
        Goal::Forecast(own) => (Some(&own.target), 0),
        Goal::Anomaly(own) => (own.marks.as_ref().map(|marks| &marks.target), 0),
        Goal::Recommend(own) => (own.target.as_ref(), 0),
    };
    let mut names = model.inputs.iter().map(|input| &input.name).chain(target);
    let mut bins = model.distributions.iter().map(|distribution| &distribution.bins);
    let columns = model.read_as.columns.iter().flat_map(|columns| columns.values());
    let mut missing_by_column = columns.filter_map(|column| column.missing.as_ref());
    let members = || model.members.iter();
    let demands = [
        (model.inputs.len() <= COLUMNS, "it has more inputs than a table can"),
        (names.all(|name| name.len() <= NAME_BYTES), "a column's name is too long"),
        (model.read_as.missing.len() <= GAP_VALUES, "`read_as.missing` is too long"),
        (
            missing_by_column.all(|values| values.len() <= GAP_VALUES),
            "a column's `missing` is too long",
        ),
        (classes <= CLASSES, "it has too many classes"),
        (bins.all(bins_fit), "a distribution has too many bins"),
        (model.members.len() <= MEMBERS, "it has too many members and weights"),
        (members().all(|member| features_fit(&member.features)), "it has too many features"),
        (
            !matches!(&model.goal, Goal::Anomaly(own) if !features_fit(&own.features)),
            "it has too many features",
        ),
        (members().all(|member| learner_fits(&member.learner)), "a learner is too large"),
    ];
    demands.into_iter().try_for_each(|(holds, fault)| holds.then_some(()).ok_or(fault))
}

fn bins_fit(bins: &Bins) -> bool {
    match bins {
        Bins::Deciles { edges, .. } => edges.len() <= DECILE_EDGES,
        Bins::Levels(category) => category_fits(category),
    }
}

fn category_fits(category: &Category) -> bool {
    let most = if category.layout == Layout::Sparse { SPARSE_LEVELS } else { DENSE_LEVELS };
    category.levels.len() <= most
}

fn features_fit(features: &Features) -> bool {
    let formulas = || {
        features.numbers.iter().filter_map(|number| match &number.source {
            Source::Formula(steps) => Some(steps),
            Source::Input(_) | Source::Time(..) | Source::Words(_) => None,
        })
    };
    let pairings = || features.target_encodings.iter().filter_map(|own| own.pairing.as_ref());
    formulas().count() <= FORMULAS
        && formulas().all(|steps| steps.len() <= FORMULA_STEPS)
        && features.products.len() <= PRODUCTS
        && features.target_encodings.iter().all(|encoding| category_fits(&encoding.category))
        && pairings().count() <= PAIRS
        && pairings().all(|pairing| category_fits(&pairing.category))
        && features.categories.iter().all(category_fits)
}

fn learner_fits(learner: &Learner) -> bool {
    match learner {
        Learner::NeuralNetwork(network) => {
            network.layers.len() <= LAYERS
                && network.layers.iter().all(|layer| {
                    let mut weights = layer.weights.iter().chain(layer.biases.iter());
                    layer.biases.len() <= UNITS && weights.all(|w| w.abs() <= NETWORK_WEIGHT)
                })
        }
        Learner::Svm(svm) => svm.slope <= SVM_SLOPE,
        Learner::Kmeans(kmeans) => kmeans.sizes.len() <= CLUSTERS,
        Learner::GaussianMixture(mixture) => mixture.sizes.len() <= CLUSTERS,
        // The others do work in proportion to their bytes.
        _ => true,
    }
}
