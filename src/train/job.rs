//! A job from start to end: choose by validation, fit on all rows, and review the model.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{
    fit::{self, CrossValidated, FitRows, Fleet, cross_validate},
    plan::{Candidate, MOST_ROWS_SIDE_BY_SIDE, expected_work, lengthened},
    prepared::{Inputs, PreparedJob},
    report::DesignSample,
    request::{Effort, Method, Request},
    review::{FinalFit, HeldOut, JobFits, Trained, review},
    sample::{self, sample},
    select::{Selection, select},
};
use crate::{
    compute::Context,
    model::{AlgorithmName, Params},
    problem::{Code, Problem, Result, Warning},
};

/// The share of `time_limit_s` that fitting may use; the rest is for the report and for storing.
const FITTING_SHARE: f64 = 0.9;

/// The context with the request's seed and deadline.
pub fn context_for(request: &Request, context: &Context) -> Context {
    let limit =
        request.time_limit_s.map(|seconds| Duration::try_from_secs_f64(seconds * FITTING_SHARE));
    let deadline = limit.and_then(Result::ok).and_then(|limit| Instant::now().checked_add(limit));
    context.with_seed(request.seed.unwrap_or(0)).until(deadline)
}

pub fn train(inputs: Inputs<'_>, fleet: Option<&dyn Fleet>, context: &Context) -> Result<Trained> {
    let context = context_for(inputs.request, context);
    context.set_stage("preparing");
    let job = PreparedJob::new(inputs, &context)?;
    let fitting = context.part(0.0..0.97);
    let fits = match &job.plan.candidates[..] {
        [_, _, ..] if job.folds() > 0 => choose_and_fit(&job, fleet, &fitting)?,
        [_, _, ..] if !job.plan.is_auto() => {
            let detail = "`search` chooses by validation, but these rows cannot be divided for it.";
            return Err(Problem::new(Code::UnsuitableData, detail).in_field("search"));
        }
        candidates => fit_and_validate(&job, &candidates[0], &fitting)?,
    };
    context.set_stage("reporting");
    review(&job, fits, &context.quiet())
}

/// Sampled rows as the solver of a running or diverged job sees them, for its cost plots. `None`
/// where the finished model would have none either, or where the job has yet to choose.
pub fn design(inputs: Inputs<'_>, context: &Context) -> Result<Option<DesignSample>> {
    let context = context.quiet().with_seed(inputs.request.seed.unwrap_or(0));
    let job = PreparedJob::new(inputs, &context)?;
    let ([candidate], examples) = (&job.plan.candidates[..], &job.examples) else {
        return Ok(None);
    };
    let shape = job.plan.shape_of(candidate);
    if !sample::has_cost_plot(candidate.params.name(), job.goal.loss(), shape) {
        return Ok(None);
    }
    let response = fit::response(&job, candidate)?;
    let features =
        candidate.features((examples, response), &job.plan.columns, &examples.rows(), &context)?;
    let rows = sample(&examples.rows(), sample::PLOTTED_ROWS, &context);
    Ok(Some(sample::design(examples, &features, response, &rows, &context)))
}

fn fit_on_all_rows(
    job: &PreparedJob<'_>,
    candidate: Candidate,
    weight: f64,
    context: &Context,
) -> Result<FinalFit> {
    context.set_stage("fitting");
    let watched = job.validation.as_ref().map(|examples| (examples, examples.rows()));
    let on = FitRows { columns: &job.plan.columns, rows: job.examples.rows(), watched };
    let fit = fit::fit_one(job, &candidate, &on, context)?;
    Ok(FinalFit { candidate, weight, fit })
}

/// With nothing to choose, the final fit comes first, so that its cost can be watched at once.
fn fit_and_validate(
    job: &PreparedJob<'_>,
    candidate: &Candidate,
    context: &Context,
) -> Result<JobFits> {
    let folds = if job.validation.is_some() { 0 } else { job.folds() };
    let share = 1.0 / (1.0 + 0.8 * folds as f64);
    let first = context.part(0.0..share).within(share.max(0.5));
    let finals = vec![fit_on_all_rows(job, candidate.clone(), 1.0, &first)?];
    let mut fits = JobFits { finals, ..JobFits::default() };
    let scheme = &job.plan.scheme;
    let mut fault = None;
    if job.validation.is_some() {
        fits.held_out = Some(HeldOut::default());
    } else if folds > 0 {
        context.set_stage("validating");
        let (alone, rest) = (std::slice::from_ref(candidate), context.part(share..1.0));
        let result = cross_validate(job, alone, &[], None, &rest)?.remove(0);
        fit::adopt_smearing(&mut fits.finals[0].fit, &result);
        match result.outputs {
            Ok(outputs) => {
                let outputs = Some(outputs.mapv_into(|output| job.goal.floor(output)));
                fits.held_out = Some(HeldOut { outputs, history: result.history });
            }
            Err(problem) => fault = Some(format!("a fit on part of the rows failed. {problem}")),
        }
    } else if scheme.is_reported && job.goal.loss().is_some() {
        fault = Some(match scheme.method {
            Method::None => "there are too few rows.".to_owned(),
            _ => "its rows cannot be divided.".to_owned(),
        });
    }
    fits.warnings.extend(fault.map(|fault| {
        let message = format!(
            "The model could not be validated, so its training scores may flatter it: {fault}"
        );
        Warning::new("not_validated", message)
    }));
    Ok(fits)
}

fn choose_and_fit(
    job: &PreparedJob<'_>,
    fleet: Option<&dyn Fleet>,
    context: &Context,
) -> Result<JobFits> {
    let candidates = &job.plan.candidates;
    context.set_stage("searching");
    // The final fits take about as long as one more fold, or a little over.
    let share = job.folds() as f64 / (job.folds() as f64 + 1.5);
    let searching = share.max(0.5);
    let search = context.part(0.0..searching).within(share.max(0.55));
    let mut results = cross_validate(job, candidates, &[], fleet, &search)?;
    let Some(selection) = select(job, &results) else {
        // Fitted on all rows, the first fails with its own message and leaves its history to see.
        fit_on_all_rows(job, candidates[0].clone(), 1.0, context)?;
        return Err(results.swap_remove(0).outputs.expect_err("every candidate failed"));
    };
    let mut finals = refit_all(job, &selection, &results, &context.part(searching..1.0))?;
    let heaviest = &results[selection.members[0].0];
    if let ([only], Ok(outputs)) = (&mut finals[..], &heaviest.outputs)
        && only.candidate.is_plain_linear()
    {
        fit::drop_unreached_ceiling(&mut only.fit.response, outputs);
    }
    let held_out = HeldOut { outputs: Some(selection.outputs), history: heaviest.history.clone() };
    let histories = results.into_iter().map(|result| result.history).chain([Vec::new()]);
    let mut leaderboard: Vec<_> = selection.entries.into_iter().zip(histories).collect();
    leaderboard.sort_by(|(a, _), (b, _)| {
        a.score.unwrap_or(f64::INFINITY).total_cmp(&b.score.unwrap_or(f64::INFINITY))
    });
    let skipped = leaderboard.iter().filter(|(entry, _)| entry.status == "skipped").count();
    let message = format!(
        "`time_limit_s` ran out with {skipped} of {} trials left to try.",
        candidates.len()
    );
    let warnings = Vec::from_iter((skipped > 0).then(|| Warning::new("time_limit", message)));
    Ok(JobFits {
        finals,
        held_out: Some(held_out),
        leaderboard,
        sharpness: selection.sharpness,
        warnings,
    })
}

/// The chosen candidates on all rows, the heaviest first. Its history is the one that is kept.
fn refit_all(
    job: &PreparedJob<'_>,
    selection: &Selection,
    results: &[CrossValidated],
    context: &Context,
) -> Result<Vec<FinalFit>> {
    let candidates = &job.plan.candidates;
    let fits_of = |&(at, weight): &(usize, f64)| {
        let is_longer = longer_params(job, &candidates[at], &results[at]).is_some();
        let count = if is_longer { 1 } else { random_starts(job, &candidates[at], weight) };
        (0..count).map(move |start| (at, weight / count as f64, start))
    };
    let fits: Vec<(usize, f64, u64)> = selection.members.iter().flat_map(fits_of).collect();
    let work = |&(at, ..): &(usize, f64, u64)| expected_work(&job.plan, &candidates[at]);
    let mut steps = context.side_by_side(&Vec::from_iter(fits.iter().map(work)));
    steps[0] = steps[0].with_history_of(context);
    let seed = job.plan.request.seed.unwrap_or(0);
    let fit = |(&(at, weight, start), step): (&(usize, f64, u64), &Context)| {
        // With seeds of their own, a blend's members do not share the noise of their encodings.
        let member = if selection.members.len() > 1 { at as u64 } else { 0 };
        let own = step.with_seed(seed.wrapping_add(start << 32).wrapping_add(member << 48));
        let mut fitted = refit(job, &candidates[at], &results[at], weight, &own)?;
        fit::adopt_smearing(&mut fitted.fit, &results[at]);
        step.advance(1.0);
        Ok(fitted)
    };
    match job.examples.rows().len() <= MOST_ROWS_SIDE_BY_SIDE {
        true => fits.par_iter().zip(&steps).with_max_len(1).map(fit).collect(),
        false => fits.iter().zip(&steps).map(fit).collect(),
    }
}

fn longer_params(
    job: &PreparedJob<'_>,
    candidate: &Candidate,
    result: &CrossValidated,
) -> Option<Params> {
    let used = result.params.as_ref().filter(|_| job.plan.request.time_limit_s.is_none())?;
    lengthened(&job.plan, candidate, used, &result.history)
}

/// Fits from different seeds err differently, so `auto` serves the mean of several. Boosted trees
/// gain less by it than networks, and are slower to ask.
fn random_starts(job: &PreparedJob<'_>, candidate: &Candidate, weight: f64) -> u64 {
    let for_all_weight = match (job.plan.effort(), candidate.params.name()) {
        _ if !job.plan.is_auto() || job.plan.request.time_limit_s.is_some() => 1.0,
        (Effort::Normal, AlgorithmName::NeuralNetwork) => (1 + job.folds()).clamp(3, 6) as f64,
        (Effort::Best, AlgorithmName::NeuralNetwork | AlgorithmName::Boosting) => 10.0,
        _ => 1.0,
    };
    (for_all_weight * weight).ceil() as u64
}

/// A chosen candidate on all rows. If it stops early, its folds have already found the length.
fn refit(
    job: &PreparedJob<'_>,
    candidate: &Candidate,
    result: &CrossValidated,
    weight: f64,
    context: &Context,
) -> Result<FinalFit> {
    let Some(params) = result.params.clone().filter(|_| candidate.params.stops_early()) else {
        return fit_on_all_rows(job, candidate.clone(), weight, context);
    };
    let params = longer_params(job, candidate, result).unwrap_or(params);
    let fitted = fit_on_all_rows(job, Candidate { params, ..candidate.clone() }, weight, context)?;
    if job.validation.is_none() {
        fit::copy_validation_costs(&result.history, context);
    }
    Ok(fitted)
}
