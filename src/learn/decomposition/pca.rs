//! Principal component analysis.

use super::{
    Projection,
    axes::{self, Axes, principal_axes},
};
use crate::{
    compute::{Context, Point},
    learn::{
        About, Algorithm, Encoding, Fit, Loss, Shape, Task, Training,
        parameters::{Allowed::*, parameters},
    },
    problem::{Result, Warning},
};

parameters! {
    /// Finds the orthogonal directions in which the scaled features vary most. The cost is the variance
    /// that is left unexplained; point `n` of its history is the cost with `n` components.
    pub struct Pca {
        /// By default all in which the rows vary, up to 64.
        components: usize, allow AtLeast(1);
    }
}

impl Algorithm for Pca {
    type Fitted = Projection;

    const ABOUT: About = About {
        title: "Principal components",
        summary: "Sums up many columns in a few.",
        tasks: &[Task::Decomposition],
        ..About::USUAL
    };

    fn encoding(&self) -> Encoding {
        Encoding::Distance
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
            Projection::new(survey.means(), [vectors.view(); 2], &variances, total, survey.weight);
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
