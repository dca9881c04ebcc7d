//! An effect's curve as one sentence.

use super::{Effect, EffectPoint};
use crate::{
    model::class_name,
    prose::{percent, short},
    table::ColumnType,
};

/// A curve is flat if it moves by less than this share of the spread that other columns cause.
const FLAT: f64 = 0.1;
/// A curve goes one way if it never turns back by more than this share of its whole swing.
const SLIGHT_TURN: f64 = 0.2;

/// From the least to the greatest.
pub(super) fn swing(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
}

/// Whether `sign` × the prediction never falls more than `slack` below its highest so far.
fn climbs(points: &[EffectPoint], sign: f64, slack: f64) -> bool {
    let mut highest = f64::MIN;
    points.iter().map(|point| sign * point.prediction).all(|height| {
        highest = highest.max(height);
        highest - height <= slack
    })
}

/// `spread` is the standard deviation of the predictions while this column is held still.
pub(super) fn sentence(effect: &Effect, kind: ColumnType, target: &str, spread: f64) -> String {
    let Effect { column, class, points, .. } = effect;
    let subject = match class {
        Some(class) => format!("The probability that `{target}` is {}", class_name(class)),
        None => format!("The predicted `{target}`"),
    };
    let swing = swing(points.iter().map(|point| point.prediction));
    let extreme = |sign: f64| {
        let height = |at: &usize| sign * points[*at].prediction;
        (0..points.len()).rev().max_by(|a, b| height(a).total_cmp(&height(b)))
    };
    let is_flat =
        |&[top, _]: &[usize; 2]| swing <= (FLAT * spread).max(1e-9 * points[top].prediction.abs());
    let ends = extreme(1.0).zip(extreme(-1.0)).map(<[usize; 2]>::from);
    let Some([top, bottom]) = ends.filter(|ends| !is_flat(ends)) else {
        let how =
            if kind == ColumnType::Datetime { "has no trend in" } else { "hardly changes with" };
        return format!("{subject} {how} `{column}`.");
    };
    // Enough digits to tell the ends apart.
    let digits =
        2 + (points[top].prediction.abs() / swing).log10().clamp(1.0, 12.0).ceil() as usize;
    let amount = |at: usize| match class {
        Some(_) => percent(points[at].prediction),
        None => short(points[at].prediction, digits),
    };
    let (label, last) = (|at: usize| points[at].label(), points.len() - 1);
    if let ColumnType::Category | ColumnType::Text = kind {
        let verb = if kind == ColumnType::Text { "has the word" } else { "is" };
        let [high, low] =
            [top, bottom].map(|at| format!("{verb} \"{}\" ({})", label(at), amount(at)));
        return format!("{subject} is highest where `{column}` {high}, and lowest where it {low}.");
    }
    let slack = SLIGHT_TURN * swing;
    let ways = [(1.0, top, "rises", "falls"), (-1.0, bottom, "falls", "rises")];
    let (from, to) = (label(0), label(last));
    if let Some((_, _, goes, _)) = ways.iter().find(|way| climbs(points, way.0, slack)) {
        let (start, end) = (amount(0), amount(last));
        return format!(
            "{subject} {goes} from {start} to {end} as `{column}` goes from {from} to {to}."
        );
    }
    let turns_once = |&&(sign, turn, ..): &&(f64, usize, &str, &str)| {
        climbs(&points[..=turn], sign, slack) && climbs(&points[turn..], -sign, slack)
    };
    match ways.iter().find(turns_once) {
        Some(&(_, turn, goes, returns)) => format!(
            "{subject} {goes} from {} to {} as `{column}` goes from {from} to {}, and then {returns} to {} at {to}.",
            amount(0),
            amount(turn),
            label(turn),
            amount(last)
        ),
        None => format!(
            "{subject} goes up and down with `{column}`, between {} at {} and {} at {}.",
            amount(bottom),
            label(bottom),
            amount(top),
            label(top)
        ),
    }
}
