//! Figures and scores as they stand in a sentence.

use crate::train::{
    report::{Finding, Scores},
    scoring::{Metric, figure},
};

/// Findings give a figure to this many significant digits, and name this many things.
pub const DIGITS: usize = 4;
pub const MOST_NAMED: usize = 5;

pub fn in_words(metric: Metric, scores: &Scores) -> String {
    let accuracy = scores.accuracy.map(|share| format!(" and accuracy {:.1}%", 100.0 * share));
    format!("{} {}{}", metric.title, figure(scores.loss(), DIGITS), accuracy.unwrap_or_default())
}

pub fn finding(code: &str, message: String) -> Finding {
    Finding { code: code.to_owned(), message, ..Finding::default() }
}
