//! Making a model of a target's logarithm predict the mean.
//!
//! The exponential of its output is about a median, and falls short of the mean by a factor that
//! grows with the errors. That factor is the targets' total over the medians' total. A flexible
//! model's errors are too small on its own rows, so out-of-fold ones are used where there are any.

use ndarray::{Array2, ArrayViewMut2};

use super::{cross_validation::CrossValidated, once::Fits};
use crate::{
    compute::{Context, Rows},
    features::{Encoded, Encoding, Features, Response},
    learn::{Block, Subset, map_blocks},
    model::{Fitted, Learner},
    problem::Result,
    train::{examples::Truth, prepared::PreparedJob, sample::sample},
};

/// More of a fit's own rows would not change the factor.
const MOST_ROWS: usize = 200_000;

/// `medians` are predictions of the targets plus `shift`. The mean error of the logarithms is left
/// out: on held-out rows it is drift or chance, which says nothing of new ones.
fn measure(truth: &Truth, medians: impl Iterator<Item = f64>, shift: f64) -> f64 {
    // One wild prediction must not outweigh all the others.
    let largest = truth.targets.iter().fold(0.0, |most: f64, &target| most.max(target + shift));
    let [mut actual, mut predicted, mut log_errors, mut weight] = [0.0; 4];
    for ((target, own), median) in truth.targets.iter().zip(&truth.weights).zip(medians) {
        let (target, median) = ((target + shift) / largest, (median / largest).clamp(1e-300, 1.0));
        actual += own * target;
        predicted += own * median;
        log_errors += own * (target / median).ln();
        weight += own;
    }
    let factor = actual / predicted / (log_errors / weight).exp();
    if factor.is_normal() { factor } else { 1.0 }
}

/// `response` with the factor that a learner has on the `rows` that it was fitted on.
pub fn on_own_rows(
    job: &PreparedJob<'_>,
    (features, response, learner): (&Features, Response, &Learner),
    rows: &Rows<'_>,
    context: &Context,
) -> Result<Response> {
    let Response::Log { shift, ceiling, .. } = response else { return Ok(response) };
    let rows = sample(rows, MOST_ROWS, context);
    let (source, rows) = (Encoded::new(features, &job.examples.frame), Rows::Picked(&rows));
    let truth = job.examples.truth(&rows);
    let write = |block: &Block, out: ArrayViewMut2<'_, f64>| learner.predict(block, out);
    let logarithms = map_blocks(&Subset { source: &source, rows }, context, 1, &write)?;
    let factor = measure(&truth, logarithms.iter().map(|logarithm| logarithm.exp()), shift);
    Ok(Response::Log { shift, ceiling, factor })
}

/// Whether held-out rows set the factor, once their folds are joined. A second dataset does that only
/// for `auto`, whose blend it shapes in any case.
pub fn is_from_held_out(job: &PreparedJob<'_>) -> bool {
    job.validation.is_none() || job.plan.is_auto()
}

/// Turns out-of-fold medians into means, and returns the factor.
pub fn on_folds(
    job: &PreparedJob<'_>,
    response: Response,
    outputs: &mut Array2<f64>,
) -> Option<f64> {
    let Response::Log { shift, ceiling, .. } = response else { return None };
    let factor = measure(&job.held_out_truth(), outputs.iter().map(|output| output + shift), shift);
    let top = ceiling.unwrap_or(f64::MAX);
    outputs.mapv_inplace(|output| ((output + shift) * factor - shift).min(top));
    Some(factor)
}

/// Gives a final fit the factor of its folds. A linear model keeps that of all its own rows, which
/// it fits no better than others.
pub fn adopt_smearing(fit: &mut Fits<Fitted>, folds: &CrossValidated) {
    if let (Response::Log { factor, .. }, Some(found)) = (&mut fit.response, folds.smearing)
        && fit.fitted.params.encoding() != Encoding::Linear
    {
        *factor = found;
    }
}
