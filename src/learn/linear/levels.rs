//! The default penalty for a category of many levels with few rows each.
//!
//! Few levels are fitted without a penalty, as in R, and very many with the λ that validation
//! chooses. Between them, a bound on that λ rises from 0, so that no one level more changes the fit.

use super::{fitter::LinearFitter, separation::HOLDING_LAMBDA};
use crate::learn::{Term, TermKind};

const MOST_UNPENALISED_LEVELS: usize = 64;
/// With this many rows for each level, a penalty could lower the error by 1% at most.
const ENOUGH_ROWS_PER_LEVEL: usize = 50;
/// The bound is the weight of one row at this many levels more, and grows with their cube.
const LEVELS_TO_ONE_ROW: f64 = 50.0;

/// `None` where no category calls for a penalty.
pub(super) fn most_lambda_for_levels(fitter: &LinearFitter<'_>) -> Option<f64> {
    let of_column = fitter.design.source.terms().chunk_by(|a, b| a.column == b.column);
    let indicators =
        |terms: &[Term]| terms.iter().filter(|term| term.kind == TermKind::Indicator).count();
    let levels = of_column.map(indicators).max()?;
    let excess = levels.checked_sub(MOST_UNPENALISED_LEVELS).filter(|&excess| excess > 0)?;
    // Below the ramp, a level that lacks a class is already held back by this much.
    let least = if fitter.loss().is_quadratic() { 0.0 } else { HOLDING_LAMBDA };
    let most = (least + (excess as f64 / LEVELS_TO_ONE_ROW).powi(3)) * fitter.summary.mean_weight();
    // Two digits read well in a report.
    let rounded = format!("{most:.1e}").parse().ok();
    rounded.filter(|_| fitter.summary.rows < ENOUGH_ROWS_PER_LEVEL * levels)
}
