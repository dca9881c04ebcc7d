//! Finding the components that the columns are mixed from.

use ndarray::ArrayView1;

use super::TaskRules;
use crate::{
    compute::Context,
    features::Targets,
    learn::Components,
    model::{Goal, Member, Model, Task},
    problem::Result,
    train::{
        examples::{DescribedTable, Examples},
        report::{Component, Report},
    },
};

/// Of more features than this, a component lists the loadings of the strongest.
const MOST_LOADINGS: usize = 200;

pub struct Decomposition;

impl TaskRules for Decomposition {
    fn task(&self) -> Task {
        Task::Decomposition
    }

    fn label(&self, examples: &mut Examples, _: DescribedTable<'_>) -> Result<Goal> {
        examples.label(Targets::None, None).map(|()| Goal::Decomposition)
    }

    fn describe(&self, model: &Model, _: (&Examples, &Context), report: &mut Report) -> Result<()> {
        let Member { features, learner, .. } = &model.members[0];
        let Some(Components { loadings, shares }) = learner.components() else { return Ok(()) };
        let terms = &features.terms;
        report.metrics.train.explained_variance_ratio = Some(shares.iter().sum());
        let component = |(loadings, explained_variance_ratio): (ArrayView1<'_, f64>, f64)| {
            let mut listed: Vec<usize> = (0..terms.len()).collect();
            if terms.len() > MOST_LOADINGS {
                listed.sort_by(|&a, &b| loadings[b].abs().total_cmp(&loadings[a].abs()));
                listed.truncate(MOST_LOADINGS);
            }
            let loadings = listed.into_iter().map(|at| (terms[at].name.clone(), loadings[at]));
            Component { explained_variance_ratio, loadings: loadings.collect() }
        };
        report.components = loadings.rows().into_iter().zip(shares).map(component).collect();
        Ok(())
    }
}
