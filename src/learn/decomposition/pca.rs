//! Principal component analysis.

use serde::{Deserialize, Serialize};

use super::{
    Fitted,
    axes::{self, Axes, principal_axes},
    check_components,
};
use crate::{
    compute::{Context, Point},
    learn::{Algorithm, Fit, Loss, Shape, Training},
    problem::{Result, Warning},
};

/// Finds the orthogonal directions in which the scaled features vary most. The cost is the variance
/// that is left unexplained; point `n` of its history is the cost with `n` components.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pca {
    /// By default all in which the rows vary, up to 64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<usize>,
}

impl Algorithm for Pca {
    type Fitted = Fitted;

    fn check(&self) -> Result<()> {
        check_components(self.components)
    }

    fn memory(&self, shape: Shape, _: Option<Loss>) -> u64 {
        axes::memory(shape, self.components)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        let Axes { survey, variances, vectors, rank, converged, .. } =
            principal_axes(data.rows, self.components, false, context)?;
        let (total, count) = (survey.total_variance(), variances.len());
        let fitted =
            Fitted::new(survey.means(), [vectors.view(); 2], &variances, total, survey.weight);
        let mut cost = fitted.total_variance;
        context.record(Point::new(0, cost));
        for (component, explained) in fitted.explained_variance.iter().enumerate() {
            cost = (cost - explained).max(0.0);
            context.record(Point::new(component + 1, cost));
        }
        let warnings = Vec::from_iter((rank < count).then(|| {
            let message = format!(
                "The rows vary in only {rank} directions, so the other {} components are next to 0.",
                count - rank
            );
            Warning::new("redundant_columns", message)
        }));
        let params = Self { components: Some(count) };
        Ok(Fit { fitted, params, converged, iterations: count, cost, warnings })
    }
}
