//! One fit: features and then learners, on given rows. Folds and the final model both come from here.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::{TrialRunner, candidate::Candidate, sheet::Sheet};
use crate::{
    compute::{Context, Point, Rows},
    features::{Columns, Encoded, Features, Response},
    learn::{Blocks, Loss, Subset, Training},
    model::{Fitted, Goal, Params},
    problem::{Code, Problem, Result},
};

/// The share of a fit's rows that early stopping watches.
const WATCHED_SHARE: f64 = 0.15;
/// In a fold of more rows than this, the watched ones are hardly missed, and no refit follows.
const MOST_ROWS_TO_REFIT_IN_FOLDS: usize = 5000;
/// `auto` stops a log model's predictions at this multiple of the largest target, since one odd
/// cell can otherwise throw them out by orders of magnitude.
const LOG_CEILING: f64 = 2.0;

/// What is to be fitted on, and what is only watched.
pub(super) struct Assignment<'a> {
    pub columns: &'a Columns,
    pub rows: Rows<'a>,
    /// Gives the history's `validation_cost`, and has no say in the fit.
    pub watched: Option<(&'a Sheet, Rows<'a>)>,
}

pub(super) struct Fits {
    pub features: Features,
    pub response: Response,
    /// One per candidate.
    pub fitted: Vec<Result<Fitted>>,
}

impl TrialRunner<'_> {
    /// The candidates all share work with each other. Each comes with the context for its history.
    pub(super) fn fit(
        &self,
        candidates: &[(&Candidate, Context)],
        on: &Assignment<'_>,
        context: &Context,
    ) -> Result<Fits> {
        let (sheet, first) = (&self.sheet, candidates[0].0);
        let features = first.features(sheet, on.columns, &on.rows, context)?;
        let response = self.response(first)?;
        let encoded = Encoded::new(&features, &sheet.frame).labelled(&sheet.labels, response);
        let rows = Subset { source: &encoded, rows: on.rows.clone() };
        let params: Vec<_> =
            candidates.iter().map(|(c, context)| (c.params.clone(), context.clone())).collect();
        let watched =
            on.watched.as_ref().filter(|(sheet, _)| sheet.can_be_watched(&self.goal, response));
        let fitted = match watched {
            _ if first.params.stops_early() => self.fit_to_best_length(params, &rows),
            None => Params::fit_each(&params, self.training(&rows, None)),
            Some((other, watched)) => {
                let source =
                    Encoded::new(&features, &other.frame).labelled(&other.labels, response);
                Params::fit_each(
                    &params,
                    self.training(&rows, Some(&Subset { source: &source, rows: watched.clone() })),
                )
            }
        };
        Ok(Fits { features, response, fitted })
    }

    fn training<'b>(&self, rows: &'b dyn Blocks, watched: Option<&'b dyn Blocks>) -> Training<'b> {
        Training {
            rows,
            loss: self
                .goal
                .classes()
                .map(|classes| Loss::log(classes.values.len()))
                .or(self.plan.loss()),
            watched,
        }
    }

    /// Stops early by some of the fit's own rows, so that held-out rows choose nothing, and then
    /// runs to that length on them all.
    fn fit_to_best_length(
        &self,
        params: Vec<(Params, Context)>,
        all: &Subset<'_>,
    ) -> Vec<Result<Fitted>> {
        let inner = self
            .splitter
            .as_ref()
            .and_then(|splitter| splitter.hold_out(&self.sheet, &all.rows, WATCHED_SHARE));
        let Some(inner) = inner else { return Params::fit_each(&params, self.training(all, None)) };
        let [rows, watched] = [&inner.train, &inner.held]
            .map(|rows| Subset { source: all.source, rows: Rows::Picked(rows) });
        let stopping = self.training(&rows, Some(&watched));
        if all.rows.len() > MOST_ROWS_TO_REFIT_IN_FOLDS && all.rows.len() < self.sheet.rows().len()
        {
            return Params::fit_each(&params, stopping);
        }
        let stop_and_refit = |(params, context): (Params, Context)| {
            let one =
                |params, context, data| Params::fit_each(&[(params, context)], data).remove(0);
            let stopped = one(params, context.part(0.0..0.5).within(0.5), stopping)?;
            let curve = context.history();
            let refitted = one(stopped.params, context.part(0.5..1.0), self.training(all, None))?;
            lend_validation_costs(&curve, &context);
            Ok(Fitted { converged: stopped.converged && refitted.converged, ..refitted })
        };
        params.into_iter().map(stop_and_refit).collect()
    }

    pub(super) fn response(&self, candidate: &Candidate) -> Result<Response> {
        Ok(match &self.goal {
            Goal::Classification { classes, .. } if classes.positive == Some(0) => {
                Response::Swapped
            }
            Goal::Regression { target, .. } if candidate.log_target => {
                let range = self.sheet.target_moments(&self.sheet.rows());
                if range.min < 0.0 {
                    let detail = format!(
                        "The target `{target}` has negative values, which have no logarithm."
                    );
                    return Err(
                        Problem::new(Code::UnsuitableData, detail).in_field("target_transform")
                    );
                }
                let ceiling = self
                    .plan
                    .is_auto()
                    .then_some(LOG_CEILING * range.max)
                    .filter(|top| top.is_finite());
                Response::Log { shift: f64::from(range.min == 0.0), ceiling }
            }
            _ => Response::Same,
        })
    }
}

/// Steady growth goes on past any ceiling. So a plain linear model that is served alone keeps its
/// own only if one of the held-out `outputs` reached it.
pub(super) fn drop_idle_ceiling(response: &mut Response, outputs: &Array2<f64>) {
    if let Response::Log { ceiling, .. } = response {
        *ceiling = ceiling.filter(|top| outputs.iter().any(|output| output >= top));
    }
}

/// A refit has no rows to watch. Its history shows the validation costs that chose its length.
pub(super) fn lend_validation_costs(curve: &[Point], refit: &Context) {
    let costs: BTreeMap<u64, Option<f64>> =
        curve.iter().map(|point| (point.iteration, point.validation_cost)).collect();
    for point in refit.history() {
        refit.record(Point {
            validation_cost: costs.get(&point.iteration).copied().flatten(),
            ..point
        });
    }
}

impl Sheet {
    /// Whether a solver can compute its cost on these rows: it knows no other classes, and no
    /// logarithm of a negative number.
    fn can_be_watched(&self, goal: &Goal, response: Response) -> bool {
        match (goal.classes(), response) {
            (Some(classes), _) => {
                self.target_moments(&self.rows()).max < classes.values.len() as f64
            }
            (None, Response::Log { shift, .. }) => {
                self.target_moments(&self.rows()).min + shift > 0.0
            }
            (None, _) => true,
        }
    }
}
