//! Finding groups of rows, and describing them in the data's own terms.

use ndarray::{Array1, ArrayView2, s};
use serde_json::{Map, json};

use super::TaskRules;
use crate::{
    features::{Part, SECONDS_PER_DAY, Source, Targets, Text},
    learn::{self, Clusters},
    model::{AlgorithmName, Goal, Member, Model, Task},
    problem::Result,
    table::format_datetime,
    train::{
        examples::{Dataset, Examples},
        report::{Cluster, LeaderboardEntry, Report},
    },
};

const TOP_WORDS: usize = 10;
/// A covariance matrix is shown for at most this many numbers.
const MOST_LISTED_NUMBERS: usize = 200;

pub struct Clustering;

impl TaskRules for Clustering {
    fn task(&self) -> Task {
        Task::Clustering
    }

    fn label(&self, examples: &mut Examples, _: Dataset<'_>) -> Result<Goal> {
        examples.label(Targets::None, None).map(|()| Goal::Clustering)
    }

    fn describe(&self, model: &Model, report: &mut Report) {
        let Member { features, learner, .. } = &model.members[0];
        let Some(found) = learner.clusters() else { return };
        let (terms, scores) = (&features.terms, &mut report.metrics.train);
        (scores.inertia, scores.log_likelihood) = (found.inertia, found.log_likelihood);
        let centres: Vec<_> =
            (0..found.sizes.len()).map(|k| found.centre_in_units(k, terms)).collect();
        report.clusters = clusters(model, &centres, found.sizes);
        let numbers = features.numbers.len() + features.products.len();
        for (k, cluster) in report.clusters.iter_mut().enumerate() {
            cluster.weight = found.weights.map(|weights| weights[k]);
            if (1..=MOST_LISTED_NUMBERS).contains(&numbers) {
                let shown = found
                    .covariance_in_units(k, &terms[..numbers])
                    .filter(|matrix| matrix.iter().all(|x| x.is_finite()));
                cluster.covariance =
                    shown.map(|matrix| matrix.rows().into_iter().map(|row| row.to_vec()).collect());
            }
        }
        report.leaderboard = choice_of_k(learner.name(), found);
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

fn choice_of_k(algorithm: AlgorithmName, clusters: Clusters<'_>) -> Vec<LeaderboardEntry> {
    let (chosen, (metric, is_higher_better)) = (clusters.sizes.len(), clusters.criterion);
    let (mut scores, sign) = (clusters.scores.to_vec(), if is_higher_better { -1.0 } else { 1.0 });
    scores.sort_by(|a, b| {
        (b.k == chosen).cmp(&(a.k == chosen)).then((sign * a.score).total_cmp(&(sign * b.score)))
    });
    let entry = |tried: learn::Score| LeaderboardEntry {
        algorithm,
        params: Map::from_iter([("k".to_owned(), json!(tried.k))]),
        status: "succeeded".to_owned(),
        metric: metric.to_owned(),
        score: Some(tried.score),
        chosen: tried.k == chosen,
        ..LeaderboardEntry::default()
    };
    scores.into_iter().map(entry).collect()
}
