//! From a job's fits to its model, its report and the numbers for its plots.

mod assemble;
mod assess;
mod balance;
mod chance;
mod classes;
mod coefficients;
mod diagnosis;
mod leak;
mod learning_curve;
mod ranges;
mod threshold;
mod wording;

pub use assemble::{FinalFit, HeldOutRows, Trained};
pub use assess::HeldOut;

use super::{
    inherit,
    prepared::PreparedJob,
    report::{Importance, LeaderboardEntry},
    sample::{PLOTTED_ROWS, sample},
};
use crate::{
    compute::{Context, Point},
    model::Goal,
    problem::{Result, Warning},
};

/// What the fits of a job found.
#[derive(Default)]
pub struct JobFits {
    /// The heaviest first.
    pub finals: Vec<FinalFit>,
    pub held_out: Option<HeldOut>,
    /// The best first, each with its first fold's history.
    pub leaderboard: Vec<(LeaderboardEntry, Vec<Point>)>,
    /// The power that calibrates a classifier's probabilities.
    pub sharpness: Option<f64>,
    pub warnings: Vec<Warning>,
}

pub fn review(job: &PreparedJob<'_>, fits: JobFits, context: &Context) -> Result<Trained> {
    let JobFits { finals, held_out, leaderboard, sharpness, warnings } = fits;
    let (request, heaviest) = (job.plan.request, finals[0].candidate.clone());
    let was_cut_short = request.time_limit_s.is_some()
        && (finals.iter().any(|one| !one.fit.fitted.converged)
            || leaderboard.iter().any(|(entry, _)| entry.status == "skipped"));
    // Plots, deciles and importance come from these rows.
    let rows = sample(&job.examples.rows(), PLOTTED_ROWS, context);
    let (mut trained, exact_loss) = assemble::assemble(job, finals, &rows, warnings, context)?;
    let Trained { model, report, evidence, .. } = &mut trained;
    if let Goal::Classification { classes, .. } = &mut model.goal {
        (classes.sharpness, report.sharpness) = (sharpness, sharpness);
    }
    let exact_loss = exact_loss.filter(|_| sharpness.is_none());
    (report.leaderboard, evidence.trial_histories) = leaderboard.into_iter().unzip();
    if !request.search.as_ref().is_some_and(|search| search.contains_key("learning_rate")) {
        evidence.trial_histories.clear();
    }
    job.plan.rules.describe(model, (&job.examples, context), report)?;
    inherit::describe(request, report);
    let Some(loss) = job.goal.loss() else { return Ok(trained) };

    let importance = model.importance(&job.examples.frame, &rows, context)?;
    let ranked = model.inputs.iter().zip(&importance);
    report.importance = ranked
        .map(|(input, &importance)| Importance { column: input.name.clone(), importance })
        .collect();
    // Importance is that of the rate, in which the exposure has no part but through a formula.
    report
        .importance
        .retain(|it| it.importance > 0.0 || request.exposure.as_ref() != Some(&it.column));
    report.importance.sort_by(|a, b| b.importance.total_cmp(&a.importance));

    let (truth, outputs) = assess::score_training(job, &mut trained, exact_loss, context)?;
    let assess = |held_out| assess::score_held_out(job, &mut trained, held_out, context);
    let chance = held_out.map(assess).transpose()?.flatten();
    threshold::apply_costs(job, &mut trained, (&truth, &outputs));
    let Trained { report, held_out, .. } = &mut trained;
    report.warnings.extend(balance::warning(loss, &truth, outputs.view()));
    let find_leak =
        |held_out| leak::find(job, (report, loss), (&heaviest, held_out), &importance, context);
    let leak = held_out.as_ref().map(find_leak).transpose()?.flatten();
    // The errors about a quantile need not average 0, however right it is.
    let pattern = if loss.level().is_some() {
        0.0
    } else {
        diagnosis::pattern_in_errors(&truth, outputs.view())
    };
    let symptoms = diagnosis::Symptoms { chance, pattern, leak, was_cut_short };
    report.diagnosis = diagnosis::diagnose(job, report, loss, symptoms);
    if request.learning_curve == Some(true) {
        context.set_stage("learning curve");
        report.learning_curve = learning_curve::measure(job, &heaviest, context)?;
    }
    Ok(trained)
}
