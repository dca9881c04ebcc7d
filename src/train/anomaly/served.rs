//! Scoring the flags and scores that were served against the cases that became known later.

use super::{
    marks::{self, Mark},
    metrics,
};
use crate::{
    model::{Goal, Model},
    table::{Column, ColumnType, Values},
    train::{examples::Truth, report::Scores},
};

/// Whether an outcome marks a case; `None` if it marks neither a case nor an ordinary row.
pub fn is_case(model: &Model, outcome: &str) -> Option<bool> {
    let Goal::Anomaly(own) = &model.goal else { return None };
    let values = Values::Codes { codes: vec![0].into(), levels: vec![outcome.to_owned()].into() };
    let column = Column { name: "".into(), kind: ColumnType::Category, values };
    let (marks, _) = marks::read(own.marks.as_ref()?, &column).ok()?;
    (marks[0] != Mark::Unmarked).then_some(marks[0] == Mark::Case)
}

pub(in crate::train) fn measure(truth: &Truth, scores: &[f64], flags: &[f64]) -> Scores {
    metrics::measure(truth, scores, |at| flags[at] > 0.0).0
}
