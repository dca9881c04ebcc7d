//! Findings about classes that a model has too little of, or never predicts.

use super::wording::{MOST_NAMED, finding};
use crate::{
    prose::first_few,
    train::report::{Finding, Report},
};

/// A class is rare below this part of an even share, or below this many rows.
const RARE_SHARE: f64 = 0.15;
const RARE_ROWS: f64 = 10.0;

/// `shares` are the classes' shares of the training rows.
pub fn diagnose(report: &Report, shares: &[f64]) -> Option<Finding> {
    rare_classes(report, shares).or_else(|| missed_classes(report))
}

fn rare_classes(report: &Report, shares: &[f64]) -> Option<Finding> {
    let is_rare = |share: f64| {
        share * (shares.len() as f64) < RARE_SHARE || share * (report.rows as f64) < RARE_ROWS
    };
    let classes = report.classes.iter().flatten().zip(shares);
    let rare: Vec<String> = classes
        .filter(|(_, share)| is_rare(**share))
        .map(|(class, share)| format!("{class} ({:.1}% of the rows)", 100.0 * share))
        .collect();
    (!rare.is_empty()).then(|| {
        let (rare, remedy) = (first_few(rare, MOST_NAMED), to_catch_more(report));
        let message = format!(
            "Some classes are rare: {rare}. Accuracy hides how they fare, so read `per_class` and \
             `pr_auc`. {remedy} or add rows of them."
        );
        finding("rare_classes", message)
    })
}

/// Classes of which no held-out row was recognised.
fn missed_classes(report: &Report) -> Option<Finding> {
    let classes = report.metrics.validation.as_ref()?.per_class.iter();
    let missed: Vec<String> = classes
        .filter(|class| class.recall == Some(0.0) && class.rows as f64 >= RARE_ROWS)
        .map(|class| class.class.to_string())
        .collect();
    (!missed.is_empty()).then(|| {
        let (missed, remedy) = (first_few(missed, MOST_NAMED), to_catch_more(report));
        let message = format!(
            "On new rows the model never recognises some classes: {missed}. {remedy} or add \
             columns that set them apart."
        );
        finding("missed_classes", message)
    })
}

fn to_catch_more(report: &Report) -> String {
    let threshold = if report.threshold.is_some() { ", move `threshold`," } else { "" };
    format!("To catch more of them, set `class_weights` to \"balanced\"{threshold}")
}
