//! The final fits as a model, with the part of its report that needs no scoring.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::{coefficients, ranges};
use crate::{
    compute::{Context, Rows},
    features::{Encoded, Response},
    learn::{Inference, Subset},
    model::{AlgorithmName, Distribution, Fitted, Member, Model},
    problem::{Result, Warning},
    train::{
        examples::Truth,
        fit::Fits,
        plan::Candidate,
        prepared::PreparedJob,
        report::{BlendMember, Evidence, FitSettings, Report},
        sample,
    },
};

/// A wide table's deciles come from fewer rows of the sample, down to these.
const DECILE_CELLS: usize = 100_000;
const LEAST_DECILE_ROWS: usize = 400;

pub struct Trained {
    pub model: Model,
    pub report: Report,
    pub evidence: Evidence,
    pub(in crate::train) held_out: Option<HeldOutRows>,
    /// Further such rows, if those are all of new ids.
    pub(in crate::train) of_known_ids: Option<HeldOutRows>,
}

impl Trained {
    pub fn new(model: Model, report: Report, evidence: Evidence) -> Self {
        Self { model, report, evidence, held_out: None, of_known_ids: None }
    }
}

/// The rows that a model's validation score is from, as fits that had not seen them predict them.
pub struct HeldOutRows {
    /// Whether `rows` are the validation dataset's, and not the training one's.
    pub is_second_dataset: bool,
    pub rows: Vec<u32>,
    pub truth: Truth,
    pub outputs: Array2<f64>,
    /// Where they stand among all the folds' held-out rows.
    pub positions: Vec<usize>,
}

impl HeldOutRows {
    /// These rows' part of any outputs for all the folds.
    pub fn same_rows(&self, outputs: &Array2<f64>) -> Array2<f64> {
        outputs.select(Axis(0), &self.positions)
    }
}

/// One member of the served model, fitted on all rows.
pub struct FinalFit {
    pub candidate: Candidate,
    pub weight: f64,
    pub fit: Fits<Fitted>,
}

/// `rows` are a sample of the training rows. Also returns the mean loss over all of them, where the
/// fit knows it and it is one of the metrics.
pub fn assemble(
    job: &PreparedJob<'_>,
    mut finals: Vec<FinalFit>,
    rows: &[u32],
    warnings: Vec<Warning>,
    context: &Context,
) -> Result<(Trained, Option<f64>)> {
    let (plan, examples) = (&job.plan, &job.examples);
    let mut report = describe_fits(job, &finals);
    let inference = infer(job, &mut finals, context)?;
    let distributions = distributions(job, rows);
    let ranges = ranges::measure(job, &distributions, context)?;
    if plan.is_auto() {
        ranges::bound_curves(job, &mut finals, &ranges, context)?;
    }
    let member = |FinalFit { weight, fit, .. }| Member {
        weight,
        features: fit.features,
        response: fit.response,
        learner: fit.fitted.learner,
    };
    let model = Model {
        inputs: plan.columns.inputs.clone(),
        read_as: Model::kept_read_as(&plan.available.description.read_as),
        goal: job.goal.clone(),
        members: finals.into_iter().map(member).collect(),
        distributions,
        ranges,
    };
    report.inputs = model.input_summaries();

    let Member { features, response, .. } = &model.members[0];
    let of_rows = job.validation.iter().flat_map(|other| &other.warnings);
    let of_job = plan.warnings.iter().chain(&examples.warnings).chain(of_rows).cloned();
    let of_job = of_job.chain(features.undefined_formulas(&examples.frame)).chain(warnings);
    report.warnings.splice(0..0, of_job);
    let mut exact_loss = None;
    if let Some(inference) = inference {
        report.warnings.extend(inference.warnings);
        coefficients::describe(
            job,
            &model,
            (inference.coefficients, inference.statistics),
            &mut report,
        );
        let is_plain = !matches!(response, Response::Log { .. })
            && job.goal.exposure().is_none()
            && examples.labels.class_weights.is_empty();
        exact_loss = inference.loss.filter(|_| is_plain);
    }

    let mut evidence = Evidence::default();
    if model.target().is_some() {
        let kept = sample::rows_to_keep(rows, model.inputs.len());
        evidence.inputs = sample::cells(examples, &kept);
        evidence.targets = examples.truth(&Rows::Picked(&kept)).targets.into();
    }
    if sample::is_plotted(report.settings.algorithm, job.goal.loss(), features.shape()) {
        evidence.design = Some(sample::design(examples, features, *response, rows, context));
    }
    Ok((Trained::new(model, report, evidence), exact_loss))
}

fn describe_fits(job: &PreparedJob<'_>, finals: &[FinalFit]) -> Report {
    let settings = |one: &FinalFit| one.candidate.settings(&one.fit.fitted.params);
    let heaviest = &finals[0].fit.fitted;
    let mut report = Report {
        settings: settings(&finals[0]),
        task: job.goal.task(),
        target: job.goal.target().map(str::to_owned),
        monotone: finals[0].candidate.monotone.clone(),
        rows: job.examples.rows().len(),
        converged: finals.iter().all(|one| one.fit.fitted.converged),
        iterations: heaviest.iterations,
        cost: Some(heaviest.cost).filter(|cost| cost.is_finite()),
        ..Report::default()
    };
    report.metrics.train.rows = report.rows;
    let is_same = |a: &FinalFit, b: &FinalFit| settings(a) == settings(b);
    if finals.chunk_by(is_same).count() > 1 {
        report.settings = FitSettings { algorithm: AlgorithmName::Blend, ..FitSettings::default() };
        let member = |fits: &[FinalFit]| BlendMember {
            settings: settings(&fits[0]),
            weight: fits.iter().map(|one| one.weight).sum(),
            fits: Some(fits.len()).filter(|&count| count > 1),
            iterations: Some(fits[0].fit.fitted.iterations),
            cost: Some(fits[0].fit.fitted.cost).filter(|cost| cost.is_finite()),
        };
        report.members = finals.chunk_by(is_same).map(member).collect();
        report.iterations = report.members.iter().filter_map(|member| member.iterations).sum();
        report.cost = None;
    } else {
        report.warnings.clone_from(&heaviest.warnings);
    }
    report
}

/// The coefficients of a linear model that is served alone.
fn infer(
    job: &PreparedJob<'_>,
    finals: &mut [FinalFit],
    context: &Context,
) -> Result<Option<Inference>> {
    let [FinalFit { fit: Fits { features, response, fitted }, .. }] = finals else {
        return Ok(None);
    };
    let examples = &job.examples;
    let source = Encoded::new(features, &examples.frame).labelled(&examples.labels, *response);
    let inference =
        fitted.learner.infer(&Subset { source: &source, rows: examples.rows() }, context);
    // Their theory takes new rows to be drawn as these were, which later rows and new ids are not.
    let scheme = &job.plan.scheme;
    let is_divided = job.folds() > 0 && job.validation.is_none();
    let rows_differ = is_divided && (scheme.order_by.is_some() || scheme.group_by.is_some());
    // It would also be about the rate, and not about the target.
    if rows_differ || job.goal.exposure().is_some() {
        fitted.learner.forget_exact_intervals();
    }
    inference
}

fn distributions(job: &PreparedJob<'_>, sample: &[u32]) -> Vec<Distribution> {
    let (examples, inputs) = (&job.examples, job.plan.columns.inputs.len());
    let step = sample.len().div_ceil((DECILE_CELLS / inputs).max(LEAST_DECILE_ROWS));
    let thinned: Vec<u32> = sample.iter().copied().step_by(step).collect();
    let of_input = |input| {
        Distribution::fit(&examples.frame, input, &examples.rows(), &Rows::Picked(&thinned))
    };
    (0..inputs).into_par_iter().map(of_input).collect()
}
