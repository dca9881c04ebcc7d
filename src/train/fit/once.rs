//! One fit: features and then learners, on given rows. Folds and the final model both come from here.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::smearing;
use crate::{
    compute::{Context, Point, Rows},
    features::{Columns, Encoded, Features, Response},
    learn::{Blocks, Loss, Subset, Training},
    model::{Fitted, Goal, Params},
    problem::{Code, Problem, Result},
    train::{examples::Examples, plan::Candidate, prepared::PreparedJob},
};

/// The share of a fit's rows that early stopping watches.
const WATCHED_SHARE: f64 = 0.15;
/// `auto` stops the predictions of a model of logarithms at this multiple of the largest target or
/// rate, since one odd cell can otherwise throw them out by orders of magnitude.
const LOG_CEILING: f64 = 2.0;

/// What is to be fitted on, and what is only watched.
pub struct FitRows<'a> {
    pub columns: &'a Columns,
    pub rows: Rows<'a>,
    /// Gives the history's `validation_cost`, and has no say in the fit.
    pub watched: Option<(&'a Examples, Rows<'a>)>,
}

/// Features, and what was fitted on them: by default a result for each of several candidates.
pub struct Fits<F = Vec<Result<Fitted>>> {
    pub features: Features,
    pub response: Response,
    pub fitted: F,
}

pub fn fit_one(
    job: &PreparedJob<'_>,
    candidate: &Candidate,
    on: &FitRows<'_>,
    context: &Context,
) -> Result<Fits<Fitted>> {
    let Fits { features, response, mut fitted } =
        fit(job, &[(candidate, context.clone())], on, &context.quiet())?;
    let fitted = fitted.remove(0)?;
    let response =
        smearing::on_own_rows(job, (&features, response, &fitted.learner), &on.rows, context)?;
    Ok(Fits { features, response, fitted })
}

/// The candidates all share work with each other. Each comes with the context for its history.
pub fn fit(
    job: &PreparedJob<'_>,
    candidates: &[(&Candidate, Context)],
    on: &FitRows<'_>,
    context: &Context,
) -> Result<Fits> {
    let (examples, first) = (&job.examples, candidates[0].0);
    let response = response(job, first)?;
    let features = first.features((examples, response), on.columns, &on.rows, context)?;
    let encoded =
        Encoded::new(&features, &examples.frame).for_fitting().labelled(&examples.labels, response);
    let rows = Subset { source: &encoded, rows: on.rows.clone() };
    let params: Vec<_> =
        candidates.iter().map(|(c, context)| (c.params.clone(), context.clone())).collect();
    let watched = on.watched.as_ref().filter(|(other, _)| has_a_cost(other, &job.goal, response));
    let fitted = match watched {
        _ if first.params.stops_early() => fit_to_best_length(job, params, &rows),
        None => Params::fit_each(&params, training(job, &rows, None)),
        Some((other, watched)) => {
            let source = Encoded::new(&features, &other.frame).labelled(&other.labels, response);
            let watched = Subset { source: &source, rows: watched.clone() };
            Params::fit_each(&params, training(job, &rows, Some(&watched)))
        }
    };
    Ok(Fits { features, response, fitted })
}

fn training<'a>(
    job: &PreparedJob<'_>,
    rows: &'a dyn Blocks,
    watched: Option<&'a dyn Blocks>,
) -> Training<'a> {
    Training { rows, loss: job.goal.loss(), watched }
}

/// Stops early by some of the fit's own rows, so that held-out rows choose nothing, and then runs
/// to that length on them all.
fn fit_to_best_length(
    job: &PreparedJob<'_>,
    params: Vec<(Params, Context)>,
    all: &Subset<'_>,
) -> Vec<Result<Fitted>> {
    let splitter = job.splitter.as_ref();
    let inner = splitter.and_then(|by| by.hold_out(&job.examples, &all.rows, WATCHED_SHARE));
    let Some(inner) = inner else { return Params::fit_each(&params, training(job, all, None)) };
    let [rows, watched] = [&inner.train, &inner.held]
        .map(|rows| Subset { source: all.source, rows: Rows::Picked(rows) });
    let stopping = training(job, &rows, Some(&watched));
    if !job.plan.refits_in_folds() && all.rows.len() < job.examples.rows().len() {
        return Params::fit_each(&params, stopping);
    }
    let stop_and_refit = |(params, context): (Params, Context)| {
        let one = |params, context, data| Params::fit_each(&[(params, context)], data).remove(0);
        let stopped = one(params, context.part(0.0..0.5).within(0.5), stopping)?;
        let curve = context.history();
        let refitted = one(stopped.params, context.part(0.5..1.0), training(job, all, None))?;
        copy_validation_costs(&curve, &context);
        Ok(Fitted { converged: stopped.converged && refitted.converged, ..refitted })
    };
    params.into_iter().map(stop_and_refit).collect()
}

/// The form in which a candidate's solver sees the target.
pub fn response(job: &PreparedJob<'_>, candidate: &Candidate) -> Result<Response> {
    if job.goal.classes().is_some_and(|classes| classes.positive == Some(0)) {
        return Ok(Response::Swapped);
    }
    let ceiling = |largest: f64| Some(LOG_CEILING * largest).filter(|top| top.is_finite());
    if job.goal.loss().is_some_and(Loss::has_log_link) {
        let rates =
            job.plan.is_auto().then(|| job.examples.rates_and_weights(&job.examples.rows()));
        let largest = rates.map(|[rates, _]| rates.into_iter().fold(0.0, f64::max));
        return Ok(Response::LogLink { ceiling: largest.and_then(ceiling) });
    }
    let Some(target) = job.goal.target().filter(|_| candidate.log_target) else {
        return Ok(Response::Same);
    };
    let range = job.examples.target_moments(&job.examples.rows());
    if range.min < 0.0 {
        let detail = format!("The target `{target}` has negative values, which have no logarithm.");
        return Err(Problem::new(Code::UnsuitableData, detail).in_field("target_transform"));
    }
    let ceiling = ceiling(range.max).filter(|_| job.plan.is_auto());
    Ok(Response::Log { shift: f64::from(range.min == 0.0), ceiling, factor: 1.0 })
}

/// Steady growth goes on past any ceiling. So a plain linear model that is served alone keeps its
/// own only if one of the held-out `outputs` reached it.
pub fn drop_unreached_ceiling(response: &mut Response, outputs: &Array2<f64>) {
    if let Response::Log { ceiling, .. } | Response::LogLink { ceiling } = response {
        *ceiling = ceiling.filter(|top| outputs.iter().any(|output| output >= top));
    }
}

/// A refit has no rows to watch. Its history shows the validation costs that chose its length.
pub fn copy_validation_costs(curve: &[Point], refit: &Context) {
    let costs: BTreeMap<u64, Option<f64>> =
        curve.iter().map(|point| (point.iteration, point.validation_cost)).collect();
    for point in refit.history() {
        let validation_cost = costs.get(&point.iteration).copied().flatten();
        refit.record(Point { validation_cost, ..point });
    }
}

/// Whether a solver can compute its cost on these rows: it knows no other classes, and no logarithm
/// of a negative number.
fn has_a_cost(examples: &Examples, goal: &Goal, response: Response) -> bool {
    let targets = || examples.target_moments(&examples.rows());
    match (goal.classes(), response) {
        (Some(classes), _) => targets().max < classes.values.len() as f64,
        (None, Response::Log { shift, .. }) => targets().min + shift > 0.0,
        (None, _) => true,
    }
}
