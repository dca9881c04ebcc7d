//! Figures and scores as they stand in a sentence.

use crate::train::{
    report::{Finding, Scores},
    scoring::Metric,
};

/// Four significant digits, or a whole number with its thousands apart. `value` is not negative.
pub fn figure(value: f64) -> String {
    match value.log10().floor() {
        power if (3.0..12.0).contains(&power) => {
            let digits = format!("{value:.0}");
            let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
            groups.collect::<Vec<_>>().join(",")
        }
        power if (-4.0..3.0).contains(&power) => {
            format!("{value:.*}", (3.0 - power) as usize)
        }
        _ if value == 0.0 => "0".to_owned(),
        _ => format!("{value:.3e}"),
    }
}

pub fn in_words(metric: Metric, scores: &Scores) -> String {
    let accuracy = scores.accuracy.map(|share| format!(" and accuracy {:.1}%", 100.0 * share));
    format!("{} {}{}", metric.title, figure(scores.loss()), accuracy.unwrap_or_default())
}

pub fn finding(code: &str, message: String) -> Finding {
    Finding { code: code.to_owned(), message, ..Finding::default() }
}

pub fn first_few(names: &[String]) -> String {
    let more = if names.len() > 5 { " and more" } else { "" };
    format!("{}{more}", names[..names.len().min(5)].join(", "))
}
