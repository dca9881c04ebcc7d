//! When an episode of drift or of worse scores begins and ends.
//!
//! The question is asked again and again, and its answer wakes somebody. So an episode needs far more
//! evidence than a report's `drifted` or `worse`, and ends only well below where it began.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Counts, Day, LiveScores};
use crate::{
    model::Model,
    prose,
    table::ColumnType,
    train::{Drift, Scores},
};

/// The window is the last two days that have rows, so that it has every hour of a day, and goes
/// further back until it has this many.
const WINDOW_ROWS: u64 = 1000;
/// With fewer rows, the formulas for chance do not hold.
pub const LEAST_ROWS: u64 = 50;

const LARGE_PSI: f64 = 0.2;
/// For all of a model's columns together.
const DRIFT_CHANCE: f64 = 1e-6;
const LOSS_CHANCE: f64 = 1e-5;
/// An episode ends when the loss is back within this multiple of the validated one.
const RECOVERED: f64 = 1.05;
const MOST_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    Drifted,
    Degraded,
}

impl AlertKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Drifted => "drifted",
            Self::Degraded => "degraded",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// With a sentence, and the columns at fault.
    Alarming(String, Vec<String>),
    Calm,
    /// Neither begins an episode nor ends one.
    Unclear,
}

/// Whether a window of these days, the newest first, and of so many rows, needs no earlier day.
pub fn is_window_full(days: &[Day], rows: u64) -> bool {
    days.len() >= 2 && rows >= WINDOW_ROWS
}

/// The first few columns' names, for a sentence.
pub(super) fn named(columns: &[&Drift]) -> String {
    let mut names =
        Vec::from_iter(columns.iter().take(MOST_NAMED).map(|it| format!("`{}`", it.column)));
    names.extend(
        (columns.len() > MOST_NAMED).then(|| format!("{} more", columns.len() - MOST_NAMED)),
    );
    prose::list(&names)
}

pub fn drift_finding(model: &Model, window: &Counts) -> Finding {
    // Dates always move on from those of training.
    let dates = model.inputs.iter().filter(|input| input.kind == ColumnType::Datetime);
    let dates: foldhash::HashSet<&str> = dates.map(|input| &*input.name).collect();
    let mut drift = window.drift(model);
    drift.retain(|it| !dates.contains(&*it.column));
    let is_alarming =
        |it: &&Drift| it.psi > LARGE_PSI && it.chance * (drift.len() as f64) < DRIFT_CHANCE;
    let alarming = Vec::from_iter(drift.iter().filter(is_alarming));
    match alarming[..] {
        _ if window.binned < LEAST_ROWS => Finding::Unclear,
        [worst, ..] => {
            let message = format!(
                "In the last {} predictions, {} drifted from training, with a population stability index of up to {}.",
                window.binned,
                named(&alarming),
                prose::short(worst.psi, 2),
            );
            Finding::Alarming(
                message,
                alarming.iter().take(100).map(|it| it.column.clone()).collect(),
            )
        }
        [] if drift.iter().any(|it| it.drifted) => Finding::Unclear,
        [] => Finding::Calm,
    }
}

impl LiveScores {
    /// `counts` are those of the same days, for the advice that depends on drift.
    pub fn finding(self, model: &Model, validated: Option<&Scores>, counts: &Counts) -> Finding {
        let (Self::Judged(mut evaluation), Some(loss)) = (self, model.goal.loss()) else {
            return Finding::Unclear;
        };
        // Without validation, a model is held only to the baseline.
        let validated = validated.filter(|scores| scores.loss().is_finite());
        let bar = validated.map_or(evaluation.baseline.loss(), |scores| RECOVERED * scores.loss());
        if (evaluation.metrics.rows as u64) < LEAST_ROWS {
            Finding::Unclear
        } else if evaluation.is_surely_worse(loss, validated, LOSS_CHANCE) {
            evaluation.drift = counts.drift(model);
            Finding::Alarming(evaluation.verdict(loss, validated).message, Vec::new())
        } else if evaluation.metrics.loss() <= bar {
            Finding::Calm
        } else {
            Finding::Unclear
        }
    }
}
