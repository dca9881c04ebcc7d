//! The table of tasks that run their own job, and the entry points that choose between such a job
//! and the usual steps.

use serde_json::Value;

use super::{
    anomaly::AnomalyJob,
    compare::{self, Comparison},
    examples::DescribedTable,
    fit::Fleet,
    forecast::ForecastJob,
    inherit, job,
    plan::{self, Outline},
    prepared::Inputs,
    recommend::RecommendJob,
    report::Scores,
    request::Request,
    review::Trained,
    scoring::{self, DecisionRule, Evaluation, ReadParts},
    task_job::{Assessment, TaskJob},
};
use crate::{
    compute::Context,
    model::{AlgorithmName, Model, Task},
    problem::{Code, Problem, Result},
    table::{Description, Input},
};

pub const TASK_JOBS: &[&dyn TaskJob] = &[&ForecastJob, &AnomalyJob, &RecommendJob];

/// The fields of a request that every task takes.
const COMMON_FIELDS: &[&str] = &[
    "dataset",
    "model",
    "promote",
    "task",
    "algorithm",
    "params",
    "seed",
    "time_limit_s",
    "notes",
    "tags",
    "inherited",
];

pub fn task_job(task: Task) -> Option<&'static dyn TaskJob> {
    TASK_JOBS.iter().copied().find(|job| job.task() == task)
}

/// The job of the request's task, if it has its own. Fields that are another task's are refused.
fn job_for(request: &Request) -> Result<Option<&'static dyn TaskJob>> {
    let (algorithm, stated) = (request.algorithm(), serde_json::to_value(request));
    let Ok(Value::Object(stated)) = stated else { unreachable!("a request is a struct") };
    let refuse =
        |field: &str, detail| Err(Problem::new(Code::InvalidField, detail).in_field(field));
    let Some(job) = request.task.or(algorithm.task()).and_then(task_job) else {
        for field in stated.keys() {
            let takers = TASK_JOBS.iter().filter(|job| job.own_fields().contains(&&**field));
            let tasks = Vec::from_iter(takers.map(|job| format!("`{}`", job.task())));
            if !tasks.is_empty() {
                return refuse(
                    field,
                    format!("`{field}` needs the `task` {}.", tasks.join(" or ")),
                );
            }
        }
        return Ok(None);
    };
    let (task, taken) =
        (job.task(), [COMMON_FIELDS, job.own_fields(), job.shared_fields()].concat());
    if let Some(field) = stated.keys().find(|field| !taken.contains(&field.as_str())) {
        return refuse(field, format!("`{field}` does not apply to the task `{task}`."));
    }
    if algorithm != AlgorithmName::Auto && !job.algorithms().contains(&algorithm) {
        let names = Vec::from_iter(job.algorithms().iter().map(|name| format!("`{name}`")));
        let allowed = format!("{} or `auto` for the task `{task}`", names.join(", "));
        return Err(Problem::invalid("algorithm", format!("`{algorithm}`"), allowed));
    }
    if algorithm == AlgorithmName::Auto && request.params.as_ref().is_some_and(|it| !it.is_empty())
    {
        let detail = "`params` needs a named `algorithm`; `auto` chooses its own settings.";
        return refuse("params", detail.to_owned());
    }
    plan::check_time_limit(request).map(|()| Some(job))
}

/// Refuses whatever can be refused without a pass over the rows.
pub fn check(
    request: &Request,
    dataset: &Description,
    validation: Option<&Description>,
    threads: usize,
) -> Result<Outline> {
    match job_for(request)? {
        Some(job) => job.check(request, dataset, validation, threads),
        None => plan::check(request, dataset, validation, threads),
    }
}

impl Inputs<'_> {
    /// As [`check`], but with what a sample of the rows shows.
    pub fn outline(self, threads: usize) -> Result<Outline> {
        match job_for(self.request)? {
            Some(job) => job.outline(self, threads),
            None => Ok(self.plan()?.outline(threads)),
        }
    }
}

/// Runs on the current thread pool. The result depends only on `inputs`, unless they set a time limit.
pub fn train(inputs: Inputs<'_>, fleet: Option<&dyn Fleet>, context: &Context) -> Result<Trained> {
    let Some(own) = job_for(inputs.request)? else { return job::train(inputs, fleet, context) };
    let mut trained = own.train(inputs, &job::context_for(inputs.request, context))?;
    trained.report.inputs = trained.model.input_summaries();
    inherit::describe(inputs.request, &mut trained.report);
    Ok(trained)
}

/// `learnt_from` is the dataset of the `current` version, if it is still there. A problem says why
/// the two cannot be compared.
pub fn compare(
    inputs: Inputs<'_>,
    trained: &Trained,
    current: &Model,
    learnt_from: Option<DescribedTable<'_>>,
    context: &Context,
) -> Result<Comparison> {
    match task_job(current.task()) {
        Some(job) => job.compare(inputs, trained, current, learnt_from, context),
        None => compare::compare(inputs, trained, current, learnt_from, context),
    }
}

/// Whether a new version should replace a current one that has the same loss.
pub fn wins_a_tie(new: &Model, current: &Model) -> bool {
    task_job(new.task()).is_some_and(|job| job.is_fresher(new, current))
}

/// The columns that [`assess`] needs; `None` for a model that has nothing to be scored against.
pub fn assessment_inputs(model: &Model) -> Result<Option<Vec<Input>>> {
    match task_job(model.task()) {
        Some(job) => job.can_evaluate(model).then(|| job.evaluation_inputs(model)).transpose(),
        None => model.goal.loss().map(|_| scoring::evaluation_inputs(model)).transpose(),
    }
}

/// Scores any model on new rows. `validated` are its scores on held-out rows, if it has any.
pub fn assess(
    model: &Model,
    (decision, validated): (DecisionRule, Option<&Scores>),
    context: &Context,
    read: &mut ReadParts<'_>,
) -> Result<Assessment> {
    if let Some(job) = task_job(model.task()) {
        return job.evaluate(model, validated, context, read);
    }
    let loss = model.goal.loss().ok_or_else(|| Problem::internal("The model has no target."))?;
    let scored = scoring::evaluate_parts(model, decision, context, read)?;
    let verdict = scored.verdict(loss, validated);
    let Evaluation { metrics, baseline, drift, warnings, .. } = scored;
    Ok(Assessment { verdict, metrics, baseline, drift, warnings })
}
