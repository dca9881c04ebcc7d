//! Finding groups of rows.

use serde_json::{Map, json};

use super::{TaskRules, segments};
use crate::{
    compute::Context,
    features::{Number, Targets},
    learn::{self, Clusters},
    model::{AlgorithmName, Goal, Member, Model, Task},
    problem::Result,
    train::{
        examples::{DescribedTable, Examples},
        report::{LeaderboardEntry, Report},
    },
};

/// A covariance matrix is shown for at most this many numbers.
const MOST_LISTED_NUMBERS: usize = 200;

pub struct Clustering;

impl TaskRules for Clustering {
    fn task(&self) -> Task {
        Task::Clustering
    }

    fn takes(&self, field: &str) -> bool {
        field == "search"
    }

    fn label(&self, examples: &mut Examples, _: DescribedTable<'_>) -> Result<Goal> {
        examples.label(Targets::None, None).map(|()| Goal::Clustering)
    }

    fn describe(
        &self,
        model: &Model,
        (examples, context): (&Examples, &Context),
        report: &mut Report,
    ) -> Result<()> {
        let Member { features, learner, .. } = &model.members[0];
        let Some(found) = learner.clusters() else { return Ok(()) };
        let (terms, scores) = (&features.terms, &mut report.metrics.train);
        (scores.inertia, scores.log_likelihood) = (found.inertia, found.log_likelihood);
        let centres: Vec<_> =
            (0..found.sizes.len()).map(|k| found.centre_in_units(k, terms)).collect();
        let measure = |number: &Number| {
            number.source.moments(&examples.frame, &examples.rows(), &examples.labels, context)
        };
        let moments: Vec<_> = features.numbers.iter().map(measure).collect::<Result<_>>()?;
        report.clusters = segments::describe(model, &moments, &centres, found.sizes);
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
        Ok(())
    }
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
