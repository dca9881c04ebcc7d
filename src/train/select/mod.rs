//! Choosing among candidates, without letting the choice flatter the score.
//!
//! The held-out rows are in parts. Each part is predicted by whatever the *other* parts choose, and
//! those predictions are what is scored. The model that is served is the choice of all parts.

mod blend;
mod calibration;
mod criterion;

use criterion::Criterion;
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::{fit::CrossValidated, prepared::PreparedJob, report::LeaderboardEntry};
use crate::{model::AlgorithmName, problem::Code};

/// `auto` prefers the simpler of two models unless the other's loss is lower by this share.
const AUTO_MARGIN: f64 = 0.002;
/// And it keeps a plain linear model unless a blend's is lower by this share, or by more than a
/// standard error.
const PLAIN_MARGIN: f64 = 0.005;
/// Losses further apart than this share are no tie, although one wild row can make them look so.
const WIDEST_TIE: f64 = 0.05;
/// Losses closer than this, in squared units of the largest target, differ only by rounding.
const ROUNDING: f64 = 1e-24;

pub struct Selection {
    /// Positions among the candidates, with weights that add up to 1; the heaviest first.
    pub members: Vec<(usize, f64)>,
    /// Of the held-out rows, each by a choice that it had no part in.
    pub outputs: Array2<f64>,
    /// The power that calibrates the members' probabilities. `outputs` are calibrated already.
    pub sharpness: Option<f64>,
    /// One per candidate, in their order, and then one for the blend if it was tried.
    pub entries: Vec<LeaderboardEntry>,
}

/// `results` are those of the job's candidates. `None` if they all failed.
pub fn select(job: &PreparedJob<'_>, results: &[CrossValidated]) -> Option<Selection> {
    let criterion = Criterion::new(job, job.goal.loss()?);
    let succeeded = results.iter().enumerate();
    let (positions, candidates): (Vec<usize>, Vec<&Array2<f64>>) =
        succeeded.filter_map(|(at, result)| Some((at, result.outputs.as_ref().ok()?))).unzip();
    candidates.first()?;
    let losses: Vec<Vec<f64>> = candidates.par_iter().map(|one| criterion.losses(one)).collect();
    let margin = if job.plan.is_auto() { AUTO_MARGIN } else { 0.0 };
    let parts = criterion.parts.len();
    let by_part: Vec<_> = (0..parts)
        .map(|part| best_without(&losses, Some(part).filter(|_| parts > 1), margin))
        .collect();
    let mut weights = best_without(&losses, None, margin);
    let mut outputs = criterion.combine(&candidates, &by_part);
    let mut entries = entries(job, &criterion, results, &losses);

    let mut sharpness = None;
    if job.plan.is_auto() && candidates.len() > 1 {
        // Class weights tilt the probabilities on purpose, and a power would change that.
        let calibrates =
            job.goal.classes().is_some() && job.examples.labels.class_weights.is_empty();
        let calibrate =
            |outputs: &mut _| calibrates.then(|| calibration::calibrate(&criterion, outputs))?;
        let (blend, mut blended) = blend::blend(&criterion, &candidates);
        let blend_sharpness = calibrate(&mut blended);
        let losses = criterion.losses(&blended);
        let mut entry = criterion.entry("succeeded", Some(&losses));
        entry.algorithm = AlgorithmName::Blend;
        let is_plain = |weights: &Array1<f64>| {
            let mut pairs = positions.iter().zip(weights);
            pairs.any(|(&at, &weight)| weight == 1.0 && job.plan.candidates[at].is_plain_linear())
        };
        if !is_plain(&weights) {
            sharpness = calibrate(&mut outputs);
        }
        // A linear model has coefficients to lose. Against any other, a tie within chance goes to
        // the blend, which depends less on the luck of these rows.
        let (loss, single): (f64, f64) =
            (losses.iter().sum(), criterion.losses(&outputs).iter().sum());
        let is_better = if is_plain(&weights) {
            let is_clear =
                beats(loss, single, 0.0) && criterion.is_clearly_worse(&outputs, &blended);
            (is_clear || beats(loss, single, PLAIN_MARGIN)) && !is_plain(&blend)
        } else {
            !beats(single, loss, WIDEST_TIE) && !criterion.is_clearly_worse(&blended, &outputs)
        };
        if is_better {
            entry.chosen = blend.iter().filter(|&&weight| weight > 0.0).count() > 1;
            (weights, outputs, sharpness) = (blend, blended, blend_sharpness);
        }
        entries.push(entry);
    }
    let mut members: Vec<(usize, f64)> =
        positions.into_iter().zip(weights).filter(|member| member.1 > 0.0).collect();
    members.sort_by(|a, b| b.1.total_cmp(&a.1));
    members.iter().for_each(|&(at, _)| entries[at].chosen = true);
    Some(Selection { members, outputs, sharpness, entries })
}

/// A weight of 1 for the candidate with the least loss outside the part `left_out`.
fn best_without(losses: &[Vec<f64>], left_out: Option<usize>, margin: f64) -> Array1<f64> {
    let total = |of: usize| {
        let kept = losses[of].iter().enumerate().filter(|(part, _)| Some(*part) != left_out);
        kept.map(|(_, loss)| loss).sum()
    };
    let better = |best, next| if beats(total(next), total(best), margin) { next } else { best };
    let best = (1..losses.len()).fold(0, better);
    Array1::from_shape_fn(losses.len(), |at| f64::from(at == best))
}

fn beats(loss: f64, other: f64, margin: f64) -> bool {
    loss < other * (1.0 - margin) - ROUNDING
}

/// `losses` are those of the results that succeeded.
fn entries(
    job: &PreparedJob<'_>,
    criterion: &Criterion<'_>,
    results: &[CrossValidated],
    losses: &[Vec<f64>],
) -> Vec<LeaderboardEntry> {
    let mut losses = losses.iter().map(Vec::as_slice);
    let pairs = results.iter().zip(&job.plan.candidates);
    let entries = pairs.map(|(result, candidate)| {
        let problem = result.outputs.as_ref().err();
        let figures = match problem.map(|problem| problem.code) {
            None => criterion.entry("succeeded", losses.next()),
            Some(Code::Diverged) => criterion.entry("diverged", None),
            Some(Code::Cancelled) => criterion.entry("dropped", None),
            Some(Code::Timeout) => criterion.entry("skipped", None),
            Some(_) => criterion.entry("failed", None),
        };
        LeaderboardEntry {
            algorithm: candidate.params.name(),
            params: candidate.label.clone(),
            seconds: Some(result.seconds),
            error: problem.map(|problem| problem.detail.clone()),
            ..figures
        }
    });
    entries.collect()
}
