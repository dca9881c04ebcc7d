//! The job that trains a forecast. `roles`, `step` and `joining` work out what the request leaves
//! open, and `layout` makes series by them.

mod evaluate;
mod joining;
mod layout;
mod promotion;
mod review;
mod roles;
mod step;

use std::sync::Arc;

use self::{
    layout::{Layout, Panel},
    review::Tested,
    roles::Roles,
    step::Step,
};
use super::{
    columns::DatasetColumns,
    compare::Comparison,
    examples::DescribedTable,
    plan::Outline,
    prepared::Inputs,
    report::Scores,
    request::Request,
    review::Trained,
    scoring::ReadParts,
    task_job::{Assessment, TaskJob, parse_params},
};
use crate::{
    compute::Context,
    learn::forecast::{self, Errors, MOST_PERIODS, MOST_STEPS, Method, Outcome},
    model::{
        AlgorithmName, Goal, Model, Task,
        forecast::{FittedSeries, Forecaster, Forecasting},
    },
    problem::{Code, Problem, Result, Warning, require},
    table::Description,
};

const FIXED_BYTES: usize = 40 << 20;
/// A row's series, time and number while they are sorted.
const BYTES_PER_ROW: usize = 28;
/// A value in the model, in its stored form, and in the text of that.
const BYTES_PER_STORED_VALUE: usize = 40;
const BYTES_PER_SERIES: usize = 2000;

pub struct ForecastJob;

/// `None` for `auto`.
fn named_method(request: &Request) -> Result<Option<Method>> {
    let method = match request.algorithm() {
        AlgorithmName::SeasonalNaive => Method::SeasonalNaive(parse_params(request)?),
        AlgorithmName::ExponentialSmoothing => Method::ExponentialSmoothing(parse_params(request)?),
        AlgorithmName::Theta => Method::Theta(parse_params(request)?),
        AlgorithmName::MultiSeasonal => Method::MultiSeasonal(parse_params(request)?),
        AlgorithmName::Intermittent => Method::Intermittent(parse_params(request)?),
        AlgorithmName::Linear => Method::Linear(parse_params(request)?),
        AlgorithmName::Boosting => Method::Boosting(parse_params(request)?),
        _ => return Ok(None),
    };
    method.check().map(|()| Some(method))
}

fn outline(request: &Request, bytes: usize) -> Outline {
    let memory = (FIXED_BYTES + bytes) as u64;
    Outline {
        task: Task::Forecast,
        is_provisional: false,
        target: request.target.clone(),
        memory,
        least_memory: memory,
    }
}

impl TaskJob for ForecastJob {
    fn task(&self) -> Task {
        Task::Forecast
    }

    fn own_fields(&self) -> &'static [&'static str] {
        &["time", "series", "horizon", "step", "seasons", "known_ahead", "aggregate", "fill"]
    }

    fn shared_fields(&self) -> &'static [&'static str] {
        &["target", "types", "exclude"]
    }

    fn algorithms(&self) -> &'static [AlgorithmName] {
        use AlgorithmName::*;
        &[SeasonalNaive, ExponentialSmoothing, Theta, MultiSeasonal, Intermittent, Linear, Boosting]
    }

    fn check(
        &self,
        request: &Request,
        dataset: &Description,
        _: Option<&Description>,
        _: usize,
    ) -> Result<Outline> {
        Roles::new(request, &DatasetColumns::new(request, dataset)?)?;
        require("horizon", request.horizon, &format!("from 1 to {MOST_STEPS}"), |steps| {
            (1..=MOST_STEPS).contains(&steps)
        })?;
        request.step.as_deref().map(Step::parse).transpose()?;
        let seasons = request.seasons.as_deref().unwrap_or_default();
        let is_length = |length: &f64| (2.0..=MOST_PERIODS as f64).contains(length);
        if seasons.len() > 4
            || !seasons.is_sorted_by(|a, b| a < b)
            || !seasons.iter().all(is_length)
        {
            let allowed = format!(
                "up to four rising lengths from 2 to {MOST_PERIODS} periods, such as [24, 168]"
            );
            return Err(Problem::invalid("seasons", format!("{seasons:?}"), allowed));
        }
        named_method(request)?;
        Ok(outline(request, dataset.rows as usize * BYTES_PER_ROW))
    }

    /// A few rows can stand for many periods of 0, so only the rows tell how much memory is needed.
    fn outline(&self, inputs: Inputs<'_>, _: usize) -> Result<Outline> {
        let (lengths, setup) = Layout::new(inputs.request, inputs.dataset)?.sizes()?;
        let values = lengths.iter().sum::<usize>() * (1 + setup.known_levels.len())
            + lengths.len() * setup.horizon;
        let stages = [
            inputs.dataset.table.rows * BYTES_PER_ROW,
            forecast::memory(&lengths, &setup),
            values * (BYTES_PER_STORED_VALUE - 8),
        ];
        Ok(outline(
            inputs.request,
            8 * values + lengths.len() * BYTES_PER_SERIES + stages.into_iter().fold(0, usize::max),
        ))
    }

    fn train(&self, inputs: Inputs<'_>, context: &Context) -> Result<Trained> {
        context.set_stage("preparing");
        let layout = Layout::new(inputs.request, inputs.dataset)?;
        let Panel { keys, series, setup, mut warnings } = layout.panel()?;
        let (columns, rules) = (layout.inputs.clone(), layout.rules.clone());
        drop(layout);
        let methods = named_method(inputs.request)?
            .map_or_else(|| Method::suited_to(&series, &setup), |named| vec![named]);
        let Outcome { combination, fits, backtests, windows, by_method } =
            forecast::train(&series, setup, methods, &context.part(0.03..0.97))?;
        context.set_stage("reporting");
        if context.is_out_of_time() {
            let message = "`time_limit_s` ran out, so there may be fewer backtests and fewer trees than usual.";
            warnings.push(Warning::new("time_limit", message));
        }
        let fitted = keys
            .into_iter()
            .zip(series)
            .zip(fits)
            .map(|((key, series), fit)| FittedSeries { key, series, fit });
        let target = inputs.request.target.clone().unwrap_or_default();
        let goal =
            Goal::Forecast(Arc::new(Forecaster::new(target, rules, combination, fitted.collect())));
        let model = Model::of_task(columns, &inputs.dataset.description.read_as, goal);
        let (mut report, evidence) =
            review::review(model.forecasting()?, &Tested { windows, backtests, by_method });
        warnings.extend(model.forecasting().map(|it| it.low_ends(&it.own.series))?);
        report.warnings = warnings;
        report
            .forecast
            .iter_mut()
            .for_each(|own| own.has_stated_seasons = inputs.request.seasons.is_some());
        Ok(Trained::new(model, report, evidence))
    }

    /// Both versions' methods go through the same backtests on the new rows. Where they are the same
    /// methods, the version with the later history wins, unless that history looks wrong.
    fn compare(
        &self,
        inputs: Inputs<'_>,
        trained: &Trained,
        current: &Model,
        _: Option<DescribedTable<'_>>,
        context: &Context,
    ) -> Result<Comparison> {
        let [new, old] = [trained.model.forecasting()?, current.forecasting()?];
        let [new_setup, old_setup] = [new, old].map(|it| &it.own.combination.setup);
        let shape = |model: Forecasting<'_>| {
            (
                model.names.series_columns().to_vec(),
                model.names.time_column().to_owned(),
                Step::of(model.names.calendar),
            )
        };
        if shape(new) != shape(old) {
            return Err(Problem::new(
                Code::UnsuitableData,
                "It has other `series`, another `time` or another `step`.",
            ));
        }
        if self.is_fresher(current, &trained.model) {
            return Err(Problem::new(
                Code::UnsuitableData,
                "Its history goes on for longer than this version's.",
            ));
        }
        promotion::check_history(new, old, &trained.evidence.backtests)?;
        let validation = trained.report.metrics.validation.clone().unwrap_or_default();
        let is_auto = |model: Forecasting<'_>| model.own.combination.methods.len() > 1;
        let methods = &old.own.combination.methods;
        let is_alike = (is_auto(new) && is_auto(old) || new.own.combination.methods == *methods)
            && new.names.known_columns() == old.names.known_columns()
            && (new_setup.seasons == old_setup.seasons || inputs.request.seasons.is_none());
        // The mean absolute error stands in where no series has a MASE.
        let loss = |scores: &Scores| {
            scores.mase.filter(|mase| mase.is_finite()).or(scores.mae).unwrap_or(f64::NAN)
        };
        let mut theirs = validation.clone();
        if !is_alike {
            let known_ahead =
                Some(old.names.known_columns().iter().map(|input| input.name.clone()).collect());
            let series =
                Some(new.names.series_columns().iter().map(|input| input.name.clone()).collect());
            let request = Request {
                known_ahead,
                series,
                horizon: Some(new_setup.horizon),
                ..inputs.request.clone()
            };
            let Panel { series, setup, .. } = Layout::new(&request, inputs.dataset)?.panel()?;
            let backtests = forecast::backtest(
                &series,
                &setup,
                methods,
                &context.with_seed(request.seed.unwrap_or(0)),
            )?;
            theirs = review::scores(Errors::overall(&backtests, None)[0]);
        }
        Ok(Comparison { rows: validation.rows, new: loss(&validation), current: loss(&theirs) })
    }

    fn is_fresher(&self, new: &Model, current: &Model) -> bool {
        let end = |model: &Model| {
            let Forecasting { own, names } = model.forecasting().ok()?;
            Some(names.calendar.label(own.series.iter().map(|one| one.series.origin).max()?))
        };
        end(new) > end(current)
    }

    fn evaluate(
        &self,
        model: &Model,
        validated: Option<&Scores>,
        context: &Context,
        read: &mut ReadParts<'_>,
    ) -> Result<Assessment> {
        evaluate::evaluate(model.forecasting()?, &Forecasting::gather(read)?, validated, context)
    }
}
