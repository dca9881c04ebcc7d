//! Finding columns that give the target away.

use super::diagnosis::{finding, in_words};
use crate::{
    compute::Context,
    learn::Loss,
    problem::Result,
    train::{
        fit::cross_validate,
        plan::Candidate,
        prepared::PreparedJob,
        report::{Finding, Report, Scores},
        scoring::{Metric, score},
    },
};

const SUSPICIOUS_SKILL: f64 = 0.97;
/// At most this many columns, with this share of the importance, are suspected of a leak. It is
/// reported if the error without them is this many times larger.
const MOST_SUSPECTS: usize = 3;
const SUSPECTS_SHARE: f64 = 0.97;
const LEAK_RATIO: f64 = 5.0;

/// Validates `candidate` again without the columns that a nearly perfect model leans on.
pub fn find(
    job: &PreparedJob<'_>,
    (report, loss): (&Report, Loss),
    candidate: &Candidate,
    importance: &[f64],
    context: &Context,
) -> Result<Option<Finding>> {
    let metric = Metric::of(loss);
    let Some(suspects) = suspects(report, metric, importance) else { return Ok(None) };
    let rest = job.plan.columns.without(&suspects);
    if rest.used.is_empty() && rest.derived.is_empty() {
        return Ok(None);
    }
    context.set_stage("checking for leaks");
    let result = cross_validate(job, std::slice::from_ref(candidate), &suspects, None, context)?;
    let Ok(outputs) = &result[0].outputs else { return Ok(None) };
    let outputs = outputs.mapv(|output| job.goal.floor(output));
    let without = score(&job.goal, &job.held_out_truth(), outputs.view()).0;
    Ok(describe(report, metric, &suspects, without))
}

/// The few inputs that a suspiciously good model leans on, if it has others. `importance` is by input.
fn suspects(report: &Report, metric: Metric, importance: &[f64]) -> Option<Vec<usize>> {
    let (validation, baseline) =
        (report.metrics.validation.as_ref()?, report.metrics.baseline.as_ref()?);
    let is_flawless = validation.accuracy == Some(1.0) && metric.skill(validation, baseline) > 0.5;
    (metric.skill(validation, baseline) > SUSPICIOUS_SKILL || is_flawless).then_some(())?;
    let mut ranked: Vec<usize> = (0..importance.len()).collect();
    ranked.sort_by(|&a, &b| importance[b].total_cmp(&importance[a]));
    let covers = |count: &usize| {
        ranked[..*count].iter().map(|&input| importance[input]).sum::<f64>() >= SUSPECTS_SHARE
    };
    let count = (1..=MOST_SUSPECTS.min(ranked.len() - 1)).find(covers)?;
    Some(ranked[..count].to_vec())
}

/// Reports the suspects if the model is far worse without them.
fn describe(
    report: &Report,
    metric: Metric,
    suspects: &[usize],
    without: Scores,
) -> Option<Finding> {
    let with = report.metrics.validation.as_ref()?;
    (without.loss() > LEAK_RATIO * with.loss()).then_some(())?;
    let exclude: Vec<String> =
        suspects.iter().map(|&input| report.inputs[input].name.clone()).collect();
    let names = exclude.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" and ");
    let (them, they_are) = if exclude.len() > 1 { ("them", "they are") } else { ("it", "it is") };
    let message = format!(
        "The target may be given away by {names}: the model has {} with {them}, and {} without. If {they_are} not \
         known when you predict, train again with \"exclude\": {}.",
        in_words(metric, with),
        in_words(metric, &without),
        serde_json::Value::from(exclude.clone())
    );
    Some(Finding {
        column: exclude.first().cloned(),
        exclude,
        score_without: Some(without),
        ..finding("leak", message)
    })
}
