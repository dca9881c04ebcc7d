//! Learning curves: the loss of fits on growing shares of the training rows.

use ndarray::Array2;

use crate::{
    compute::{Context, Rows},
    model::Member,
    problem::Result,
    train::{
        examples::Examples,
        fit::{FitRows, Fits, fit_one},
        plan::Candidate,
        prepared::PreparedJob,
        report::LearningPoint,
        sample::sample,
        scoring::score,
    },
};

const SHARES: [f64; 7] = [0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0];
const MOST_SCORED_ROWS: usize = 20_000;

/// Means over the folds. A size at which a fit fails has no point.
pub fn measure(
    job: &PreparedJob<'_>,
    candidate: &Candidate,
    context: &Context,
) -> Result<Vec<LearningPoint>> {
    let mut points: Vec<LearningPoint> = Vec::new();
    for share in SHARES.into_iter().filter(|_| job.folds() > 0) {
        let folds =
            (0..job.folds()).map(|fold| learn_from_share(job, candidate, fold, share, context));
        let sums = folds.collect::<Option<Vec<[f64; 3]>>>();
        context.check()?;
        let Some(sums) = sums else { continue };
        let [rows, train, validation] =
            [0, 1, 2].map(|at| sums.iter().map(|sum| sum[at]).sum::<f64>() / sums.len() as f64);
        let point = LearningPoint { rows: rows.round() as usize, train, validation };
        if (train + validation).is_finite()
            && points.last().is_none_or(|last| last.rows < point.rows)
        {
            points.push(point);
        }
    }
    Ok(points)
}

/// The rows used, their loss, and the fold's held-out loss.
fn learn_from_share(
    job: &PreparedJob<'_>,
    candidate: &Candidate,
    fold: usize,
    share: f64,
    context: &Context,
) -> Option<[f64; 3]> {
    let all = job.training_rows(fold);
    let parts = job.splitter.as_ref()?.divide(&job.examples, &all, &[share, 1.0 - share]);
    let rows: Vec<u32> =
        all.iter().zip(parts).filter(|(_, part)| *part == 0).map(|(row, _)| row as u32).collect();
    rows.get(1)?;
    let on = FitRows { columns: &job.plan.columns, rows: Rows::Picked(&rows), watched: None };
    let Fits { features, response, fitted } = fit_one(job, candidate, &on, context).ok()?;
    let member = Member { weight: 1.0, features, response, learner: fitted.learner };
    let loss = |(examples, rows): (&Examples, Rows<'_>)| {
        let rows = sample(&rows, MOST_SCORED_ROWS, context);
        let outputs: Array2<f64> =
            member.outputs(&examples.frame, &Rows::Picked(&rows), context).ok()?;
        let mut outputs = outputs.mapv_into(|output| job.goal.floor(output));
        job.goal.apply_exposure(&examples.frame, &Rows::Picked(&rows), &mut outputs);
        Some(score(&job.goal, &examples.truth(&Rows::Picked(&rows)), outputs.view()).0.loss())
    };
    Some([rows.len() as f64, loss((&job.examples, on.rows.clone()))?, loss(job.held_out(fold))?])
}
