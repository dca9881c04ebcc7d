//! Independent component analysis: whiten the features, then find their most independent rotation.

use ndarray::{Array1, Array2, ArrayView1, ArrayViewMut2, Axis, s};

use super::{
    Projection, USUAL_COMPONENTS,
    axes::{self, Axes, principal_axes},
    contrast::{Sources, Whitened},
    product, project,
};
use crate::{
    compute::Context,
    learn::{
        About, Algorithm, Block, Encoding, Fit, Loss, Matrix, RowPlot, Shape, Task, Training,
        map_blocks,
        parameters::{Allowed::*, parameters},
        survey::{Sample, TableSummary},
    },
    problem::{Code, Problem, Result, Warning},
};

parameters! {
    /// Separates sources that the features are linear mixtures of. The cost is
    /// −Σ |E ln cosh yᵢ − E ln cosh ν|, for sources y and a Gaussian ν of variance 1, so that sources
    /// with heavier and with lighter tails are both found.
    pub struct Ica {
        /// By default as many as there are features that do not repeat others, up to 64.
        components: usize, allow AtLeast(1);
    }
}

impl Algorithm for Ica {
    type Fitted = Projection;

    const ABOUT: About = About {
        title: "Independent components",
        summary: "Separates mixed signals.",
        tasks: &[Task::Decomposition],
        plot: Some(RowPlot::Signals),
        ..About::USUAL
    };

    fn encoding(&self) -> Encoding {
        Encoding::Distance
    }

    fn memory(&self, shape: Shape, _: Option<Loss>) -> u64 {
        let count = self.components.unwrap_or(USUAL_COMPONENTS).min(shape.dense) as u64;
        let per_thread = 8 * count * (24 * count + 2 * shape.dense as u64);
        let kept_rows = if is_reduced(shape, count as usize) { shape.rows as u64 } else { 0 };
        axes::memory(shape, self.components)
            + 16 * (count + 1) * kept_rows
            + Sample::memory(shape, Sample::size(shape))
            + rayon::current_num_threads() as u64 * per_thread
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        let data = data.rows;
        let Axes { survey, factors, variances, vectors, rank, .. } =
            principal_axes(data, self.components, true, &context.quiet())?;
        let count = variances.len();
        if rank < count {
            let detail = format!(
                "`params.components` is {count}, but must be at most {rank}, since the rows vary \
                 in no more directions."
            );
            return Err(Problem::new(Code::UnsuitableData, detail).in_field("params.components"));
        }
        let deviations = Array1::from(variances).mapv(f64::sqrt).insert_axis(Axis(1));
        let whitening = &vectors * &factors / &deviations;
        let colouring = vectors / &factors * &deviations;
        let means = survey.means();
        let rows = Whitened { data, means: &means, whitening: whitening.view() };
        let descent = if is_reduced(data.shape(), count) {
            let write = |block: &Block, mut out: ArrayViewMut2<'_, f64>| {
                out.slice_mut(s![.., ..count])
                    .assign(&project(block, &means, whitening.view()).view());
                out.column_mut(count).assign(&ArrayView1::from(&block.weights()[..block.rows()]));
            };
            let cells = map_blocks(data, context, count + 1, &write)?;
            let mut data = Matrix::new(cells.slice(s![.., ..count]), Vec::new());
            if cells.column(count).iter().any(|&weight| weight != 1.0) {
                data.weights = cells.column(count).to_vec();
            }
            let (means, whitening) = (vec![0.0; count], Array2::eye(count));
            let rows = Whitened { data: &data, means: &means, whitening: whitening.view() };
            rows.separate(&TableSummary::of(&data, context)?, context)?
        } else {
            rows.separate(&survey, context)?
        };

        let (iterations, converged, sources) =
            (descent.iterations(), descent.converged, descent.sources);
        let loadings = product(sources.rotation.view(), whitening.view());
        let mixing = product(sources.rotation.view(), colouring.view());
        let explained: Vec<f64> = mixing.outer_iter().map(|row| row.pow2().sum()).collect();
        let matrices = [loadings.view(), mixing.view()];
        let total = survey.total_variance();
        let fitted = Projection::new(means, matrices, &explained, total, survey.weight);
        let warnings = Vec::from_iter(warn_of_gaussians(&sources));
        let params = Self { components: Some(count) };
        Ok(Fit { fitted, params, converged, iterations, cost: sources.cost, warnings })
    }
}

/// Whether the whitened rows are so much narrower than the features that they are worth keeping.
/// Without that the benchmark's `ica-wide` takes 2.6 times as long.
fn is_reduced(shape: Shape, count: usize) -> bool {
    shape.dense >= 8 * count
}

/// Any rotation of Gaussian sources is as independent as any other.
fn warn_of_gaussians(sources: &Sources) -> Option<Warning> {
    let gaussian = (0..sources.excess.len()).filter(|&source| sources.is_gaussian(source)).count();
    let message = format!(
        "{gaussian} components look like Gaussian noise, which cannot be separated: each is an \
         arbitrary mixture of those sources."
    );
    (gaussian > 1).then(|| Warning::new("gaussian_components", message))
}
