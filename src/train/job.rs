//! A job from start to end: choose by validation, fit on all rows, and assemble the model.

use std::time::{Duration, Instant};

use super::{
    Design, Entry, Evidence, Fleet, Inputs, Method, Report, TrialRunner,
    candidate::Candidate,
    contest::Entrant,
    fitting::{Assignment, Fits, drop_idle_ceiling, lend_validation_costs},
    review::{Held, Review},
    sample::{self, sample},
};
use crate::{
    compute::{Context, Point},
    features::{Features, Response},
    model::{Fitted, Model},
    problem::{Code, Problem, Result, Warning},
};

/// The share of `time_limit_s` that fitting may use; the rest is for the report and for storing.
const FITTING_SHARE: f64 = 0.9;

pub struct Trained {
    pub model: Model,
    pub report: Report,
    pub evidence: Evidence,
}

/// One member of the served model, fitted on all rows.
pub(super) struct Final {
    pub candidate: Candidate,
    pub weight: f64,
    pub features: Features,
    pub response: Response,
    pub fitted: Fitted,
}

/// What the fits of a job found.
#[derive(Default)]
pub(super) struct Findings {
    /// The heaviest first.
    pub finals: Vec<Final>,
    pub held: Option<Held>,
    /// The best first, each with its first fold's history.
    pub leaderboard: Vec<(Entry, Vec<Point>)>,
    pub warnings: Vec<Warning>,
}

/// Runs on the current thread pool. The result depends only on `inputs`, unless they set a time limit.
pub fn train(inputs: Inputs<'_>, fleet: Option<&dyn Fleet>, context: &Context) -> Result<Trained> {
    let limit = inputs
        .request
        .time_limit_s
        .map(|seconds| Duration::try_from_secs_f64(seconds * FITTING_SHARE));
    let deadline = limit.and_then(Result::ok).and_then(|limit| Instant::now().checked_add(limit));
    let context = context.with_seed(inputs.request.seed.unwrap_or(0)).until(deadline);
    context.set_stage("preparing");
    let runner = TrialRunner::new(inputs, &context)?;
    let quiet = context.quiet();
    // A small fit leaves a core idle, on which the review can begin.
    let (findings, review) = rayon::join(
        || runner.find(fleet, &context.part(0.0..0.97)),
        || Review::new(&runner, inputs.dataset.description, &quiet),
    );
    let findings = findings?;
    context.set_stage("reporting");
    review.conclude(findings)
}

/// Sampled rows as the solver of a running or diverged job sees them, for its cost plots. `None`
/// where the finished model would have none either, or where the job has yet to choose.
pub fn design(inputs: Inputs<'_>, context: &Context) -> Result<Option<Design>> {
    let context = context.quiet().with_seed(inputs.request.seed.unwrap_or(0));
    let runner = TrialRunner::new(inputs, &context)?;
    let ([candidate], sheet) = (&runner.plan.candidates[..], &runner.sheet) else {
        return Ok(None);
    };
    if !sample::has_landscape(
        candidate.params.name(),
        runner.plan.shape(candidate.params.encoding(), candidate.degree),
    ) {
        return Ok(None);
    }
    let features = candidate.features(sheet, &runner.plan.columns, &sheet.rows(), &context)?;
    let rows = sample(&sheet.rows(), sample::PLOTTED_ROWS, &context);
    Ok(Some(sample::design(sheet, &features, runner.response(candidate)?, &rows, &context)))
}

impl TrialRunner<'_> {
    fn find(&self, fleet: Option<&dyn Fleet>, context: &Context) -> Result<Findings> {
        match &self.plan.candidates[..] {
            [_, _, ..] if self.folds() > 0 => self.choose_and_fit(fleet, context),
            [_, _, ..] if !self.plan.is_auto() => {
                let detail =
                    "`search` chooses by validation, but these rows cannot be divided for it.";
                Err(Problem::new(Code::UnsuitableData, detail).in_field("search"))
            }
            candidates => self.fit_and_validate(&candidates[0], context),
        }
    }

    fn fit_final(&self, candidate: &Candidate, weight: f64, context: &Context) -> Result<Final> {
        context.set_stage("fitting");
        let watched = self.validation.as_ref().map(|sheet| (sheet, sheet.rows()));
        let on = Assignment { columns: &self.plan.columns, rows: self.sheet.rows(), watched };
        let Fits { features, response, mut fitted } =
            self.fit(&[(candidate, context.clone())], &on, &context.quiet())?;
        Ok(Final {
            candidate: candidate.clone(),
            weight,
            features,
            response,
            fitted: fitted.remove(0)?,
        })
    }

    /// With nothing to choose, the final fit comes first, so that its cost can be watched at once.
    fn fit_and_validate(&self, candidate: &Candidate, context: &Context) -> Result<Findings> {
        let folds = if self.validation.is_some() { 0 } else { self.folds() };
        let share = 1.0 / (1.0 + 0.8 * folds as f64);
        let finals = vec![self.fit_final(
            candidate,
            1.0,
            &context.part(0.0..share).within(share.max(0.5)),
        )?];
        let mut findings = Findings { finals, ..Findings::default() };
        let fault = if self.validation.is_some() {
            findings.held = Some(Held::default());
            return Ok(findings);
        } else if folds > 0 {
            context.set_stage("validating");
            let entrant = self
                .contest(std::slice::from_ref(candidate), &[], None, &context.part(share..1.0))?
                .remove(0);
            match entrant.outputs {
                Ok(outputs) => {
                    let outputs = Some(outputs.mapv_into(|output| self.goal.floor(output)));
                    findings.held = Some(Held { outputs, history: entrant.history });
                    return Ok(findings);
                }
                Err(problem) => format!("a fit on part of the rows failed. {problem}"),
            }
        } else if self.plan.scheme.is_reported && self.plan.task.has_target() {
            let cause = if self.plan.scheme.method == Method::None {
                "there are too few rows"
            } else {
                "its rows cannot be divided"
            };
            format!("{cause}.")
        } else {
            return Ok(findings);
        };
        let message = format!(
            "The model could not be validated, so its training scores may flatter it: {fault}"
        );
        findings.warnings.push(Warning::new("not_validated", message));
        Ok(findings)
    }

    fn choose_and_fit(&self, fleet: Option<&dyn Fleet>, context: &Context) -> Result<Findings> {
        let candidates = &self.plan.candidates;
        context.set_stage("searching");
        // The final fits take about as long as one more fold, or a little over.
        let share = self.folds() as f64 / (self.folds() as f64 + 1.5);
        let mut entrants =
            self.contest(candidates, &[], fleet, &context.part(0.0..0.85).within(share.max(0.55)))?;
        let Some(verdict) = self.judge(&entrants, &self.held_truth()) else {
            // Fitted for all to see, the first fails with its own message and leaves its history.
            self.fit_final(&candidates[0], 1.0, context)?;
            return Err(entrants.swap_remove(0).outputs.expect_err("no entrant has a result"));
        };
        let mut finals = Vec::new();
        // The heaviest is fitted last, and its history is the one that stays.
        for (left, &(at, weight)) in verdict.members.iter().enumerate().rev() {
            let done = |left: usize| 1.0 - 0.15 * left as f64 / verdict.members.len() as f64;
            let part = context.part(done(left + 1)..done(left));
            finals.insert(0, self.refit(&candidates[at], &entrants[at], weight, &part)?);
        }
        if let ([only], Ok(outputs)) = (&mut finals[..], &entrants[verdict.members[0].0].outputs)
            && only.candidate.is_plain_linear()
        {
            drop_idle_ceiling(&mut only.response, outputs);
        }
        let held = Held {
            outputs: Some(verdict.outputs),
            history: entrants[verdict.members[0].0].history.clone(),
        };
        let histories = entrants.into_iter().map(|entrant| entrant.history).chain([Vec::new()]);
        let mut leaderboard: Vec<(Entry, Vec<Point>)> =
            verdict.entries.into_iter().zip(histories).collect();
        for ((entry, _), candidate) in leaderboard.iter_mut().zip(candidates) {
            (entry.algorithm, entry.params) = (candidate.params.name(), candidate.label.clone());
        }
        leaderboard.sort_by(|a, b| {
            a.0.score.unwrap_or(f64::INFINITY).total_cmp(&b.0.score.unwrap_or(f64::INFINITY))
        });
        let skipped = leaderboard.iter().filter(|(entry, _)| entry.status == "skipped").count();
        let message = format!(
            "`time_limit_s` ran out with {skipped} of {} trials left to try.",
            candidates.len()
        );
        let warnings =
            (skipped > 0).then(|| Warning::new("time_limit", message)).into_iter().collect();
        Ok(Findings { finals, held: Some(held), leaderboard, warnings })
    }

    /// A chosen candidate on all rows. If it stops early, its folds have already found the length.
    fn refit(
        &self,
        candidate: &Candidate,
        entrant: &Entrant,
        weight: f64,
        context: &Context,
    ) -> Result<Final> {
        let Some(params) = entrant.params.clone().filter(|_| candidate.params.stops_early()) else {
            return self.fit_final(candidate, weight, context);
        };
        let fitted = self.fit_final(&Candidate { params, ..candidate.clone() }, weight, context)?;
        if self.validation.is_none() {
            lend_validation_costs(&entrant.history, context);
        }
        Ok(fitted)
    }
}
