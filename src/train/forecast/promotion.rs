//! Signs of a faulty export, which keep a new version from replacing the current one by itself.

use super::review::UNUSUAL;
use crate::{
    learn::forecast::mean,
    model::forecast::Forecasting,
    problem::{Code, Problem, Result},
    prose::percent,
    train::report::BacktestPath,
};

/// A value is suspect when it is unusual, and off by this share of it or of its forecast.
const GROSS_ERROR: f64 = 1.0 / 3.0;
const MOST_SUSPECT: f64 = 1.0 / 3.0;
/// The share of the current version's series, and of their periods, that a new one must keep.
const LEAST_KEPT: f64 = 0.5;

/// `paths` are the new version's backtests, each series' latest first.
pub fn check_history(
    new: Forecasting<'_>,
    old: Forecasting<'_>,
    paths: &[BacktestPath],
) -> Result<()> {
    let refuse = |fault: String| {
        let detail = format!("{fault} If the rows are right, promote this version yourself.");
        Err(Problem::new(Code::UnsuitableData, detail))
    };
    let live = old.own.series.iter().filter(|one| !one.series.has_ended);
    let kept = mean(live.map(|one| {
        let periods = new.own.find(&one.key).map_or(0, |own| own.series.values.len());
        (periods as f64 / one.series.values.len() as f64).min(1.0)
    }));
    if kept < LEAST_KEPT {
        return refuse(format!("The new rows hold only {} as much of its series.", percent(kept)));
    }
    // The latest backtest has followed the rows before it, so a lasting change stops being suspect.
    let latest = paths.chunk_by(|a, b| a.series == b.series).map(|own| &own[0]);
    let mut suspect = Vec::new();
    for path in latest {
        let one = &new.own.series[path.series];
        let Some(earlier) = old.own.find(&one.key) else { continue };
        let first_new = old.names.calendar.label(earlier.series.origin);
        for (&forecast, step) in path.forecast.iter().zip(0..) {
            let (period, like) = (path.origin + step, earlier.series.end() + step);
            let actual = one.series.value(period);
            let margin = old.own.combination.margin(&earlier.series, &earlier.fit, like, 0.9);
            let limit = (UNUSUAL * margin).max(GROSS_ERROR * actual.abs().max(forecast.abs()));
            if !actual.is_nan() && new.names.calendar.span(period)[1] > first_new {
                suspect.push(f64::from((actual - forecast).abs() > limit));
            }
        }
    }
    match mean(suspect) {
        share if share > MOST_SUSPECT => refuse(format!(
            "Of the newest values, {} are far from anything that the history led to expect.",
            percent(share)
        )),
        _ => Ok(()),
    }
}
