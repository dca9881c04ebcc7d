//! A stored forecast against what then happened.

use rayon::prelude::*;

use super::review::scores;
use crate::{
    compute::Context,
    learn::forecast::{Backtest, Errors, Series},
    model::forecast::{FittedSeries, Forecaster, Forecasting, counted_as},
    problem::{Code, Problem, Result, Warning},
    prose::short,
    table::Table,
    train::{
        report::Scores,
        scoring::{Verdict, VerdictCode},
        task_job::Assessment,
    },
};

/// Rows beyond this many horizons are not scored.
const MOST_ORIGINS: usize = 100;

/// The first horizon is forecast as the model stands. Each later one is forecast with the rows
/// before it, as `POST …/forecast` would.
pub fn evaluate(
    model: Forecasting<'_>,
    table: &Table,
    validated: Option<&Scores>,
    context: &Context,
) -> Result<Assessment> {
    let (own, (merged, mut warnings)) = (model.own, model.merged(table, true)?);
    let found = merged.par_iter().filter_map(|it| Some(roll(own, it.stored?, &it.series, context)));
    let backtests: Vec<Vec<Backtest>> = found.collect::<Result<_>>()?;
    let [metrics, baseline] = Errors::overall(&backtests, None).map(scores);
    if metrics.rows == 0 {
        let detail = format!(
            "No row has a `{}` for one of the model's series in a period after its history. The \
             report's backtests cover that history.",
            own.target
        );
        return Err(Problem::new(Code::UnsuitableData, detail).in_field("target"));
    }
    if backtests.len() < merged.len() {
        let count = counted_as(merged.len() - backtests.len(), "series");
        warnings.push(Warning::new(
            "unknown_series",
            format!("The model lacks {count}, whose rows were not scored."),
        ));
    }
    let forecasts = backtests.iter().map(Vec::len).sum();
    Ok(Assessment {
        verdict: verdict([&metrics, &baseline], validated, forecasts),
        metrics,
        baseline,
        drift: Vec::new(),
        warnings,
    })
}

fn roll(
    own: &Forecaster,
    stored: &FittedSeries,
    newer: &Series,
    context: &Context,
) -> Result<Vec<Backtest>> {
    let (combination, mut backtests) = (&own.combination, Vec::new());
    let horizon = combination.setup.horizon;
    let origins = (stored.series.origin..newer.end()).step_by(horizon);
    let tests = origins
        .filter(|&origin| (origin..).take(horizon).any(|period| !newer.value(period).is_nan()));
    for origin in tests.take(MOST_ORIGINS) {
        context.check()?;
        let steps = horizon.min((newer.end() - origin) as usize);
        let (Some(backtest), Some(past)) =
            (Backtest::new(newer, origin, steps, &combination.setup), newer.until(origin))
        else {
            continue;
        };
        let refitted =
            (origin > stored.series.origin).then(|| combination.fit(&past, Some(&stored.fit)));
        let (series, fit) =
            refitted.as_ref().map_or((&stored.series, &stored.fit), |fit| (&past, fit));
        let asked = Vec::from_iter(
            (origin..).take(steps).map(|period| (period, newer.known_at(period).collect())),
        );
        let margins = (origin..)
            .take(steps)
            .map(|period| combination.margin(series, fit, period, 0.9))
            .collect();
        backtests.push(Backtest {
            forecast: combination.forecast(series, fit, &asked),
            margins,
            ..backtest
        });
    }
    Ok(backtests)
}

fn verdict(
    [metrics, baseline]: [&Scores; 2],
    validated: Option<&Scores>,
    forecasts: usize,
) -> Verdict {
    let (now, naive) = (metrics.loss(), baseline.loss());
    // One forecast's errors go together, and all series share their good and bad times.
    let independent = ((forecasts * metrics.rows) as f64).sqrt().min(30.0);
    let chance = (1.75 / independent.sqrt()).exp();
    let then = validated.map(Scores::loss).filter(|then| then.is_finite());
    let (code, opening) = match then {
        _ if now.is_nan() => {
            (VerdictCode::Inconclusive, "These series never varied, so they have no MASE")
        }
        Some(then) if now > chance * then.max(1e-6) => {
            (VerdictCode::Worse, "The model does worse than in its backtests")
        }
        _ if now > chance * naive.max(1e-6) => {
            (VerdictCode::NoBetterThanBaseline, "The model is of no use here")
        }
        _ if independent < 3.0 => {
            (VerdictCode::Inconclusive, "These periods are too few to tell whether the model holds")
        }
        _ if now > naive => {
            (VerdictCode::Inconclusive, "These periods cannot tell whether the model is of use")
        }
        Some(_) => (VerdictCode::Holds, "The model holds"),
        None => (VerdictCode::NotValidated, "The model beats the baseline"),
    };
    let backtested = then
        .map(|then| format!(", against {} in its backtests", short(then, 3)))
        .unwrap_or_default();
    let figures = format!(
        " On {} its MASE is {}{backtested}. Repeating the last season has {}.",
        counted_as(metrics.rows, "new period"),
        short(now, 3),
        short(naive, 3),
    );
    Verdict { code, message: format!("{opening}.{}", if now.is_nan() { "" } else { &figures }) }
}
