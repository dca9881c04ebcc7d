//! What a model's scores mean, in plain words, and what to do next.

use ndarray::ArrayView2;

use crate::{
    features::Moments,
    learn::Loss,
    model::AlgorithmName,
    train::{
        examples::Truth,
        report::{Finding, Report, Scores},
        scoring::Metric,
    },
};

/// Skill is the share of the baseline's squared error or log loss that a model removes.
const NO_SKILL: f64 = 0.02;
/// Skill on training rows that exceeds the validated skill by this much is memory, not learning.
const OVERFIT_GAP: f64 = 0.15;
/// Low skill, for regression and for classification, whose log loss falls more slowly.
const LOW_SKILL: [f64; 2] = [0.4, 0.12];
/// Errors that follow the prediction this closely show a shape that the model cannot take.
const PATTERN_IN_ERRORS: f64 = 0.25;
/// A class is rare below this part of an even share, or below this many rows.
const RARE_SHARE: f64 = 0.15;
const RARE_ROWS: f64 = 10.0;

/// Four significant digits, or a whole number with its thousands apart. `value` is not negative.
fn figure(value: f64) -> String {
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

/// `pattern` is [`pattern_in_errors`] on the training rows; `shares` are the classes'.
pub fn diagnose(report: &Report, loss: Loss, pattern: f64, shares: &[f64]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let metrics = &report.metrics;
    let Some(baseline) = &metrics.baseline else { return findings };
    let (flexible, simpler) = advice(report.settings.algorithm, !report.leaderboard.is_empty());
    let metric = Metric::of(loss);
    let (error, in_words) = (metric.error, |scores| in_words(metric, scores));
    let trained = metric.skill(&metrics.train, baseline);
    let validated = metrics
        .validation
        .as_ref()
        .map(|scores| (metric.skill(scores, baseline), in_words(scores)));
    let gap = validated.as_ref().map_or(0.0, |(validated, _)| trained - validated);
    // A forest fits its own rows closely by design, and that does its predictions no harm.
    let averages = report.settings.algorithm.about().is_none_or(|about| about.memorises);
    let low_skill = LOW_SKILL[usize::from(!shares.is_empty())];
    let overfits = gap > OVERFIT_GAP && (!averages || trained - gap < low_skill);
    if let Some((validated, scores)) = &validated {
        let (baseline, train) = (in_words(baseline), in_words(&metrics.train));
        if *validated < NO_SKILL {
            findings.push(finding("no_better_than_baseline", format!(
                "On new rows the model has {scores}, which is no better than the baseline that ignores \
                 the features, with {baseline}. Do not rely on it; add columns that bear on the target."
            )));
        }
        if overfits {
            findings.push(finding("overfitting", format!(
                "The model is overfitting: it has {train} on its training rows but {scores} on new ones. {simpler}"
            )));
        }
    }
    if pattern > PATTERN_IN_ERRORS && trained < 0.999 && gap <= OVERFIT_GAP {
        findings.push(finding("underfitting", format!(
            "The model is underfitting: its errors follow a curve that it cannot take. {flexible}"
        )));
    } else if trained < low_skill && gap <= OVERFIT_GAP {
        findings.push(finding("underfitting", format!(
            "The model may be underfitting: even on its training rows it removes only {:.0}% of the baseline's {error}. {flexible}",
            100.0 * trained.max(0.0)
        )));
    }
    findings.extend(rare_classes(report, shares).or_else(|| missed_classes(report)));
    if let Some((validated, scores)) =
        validated.filter(|(skill, _)| findings.is_empty() && skill.is_finite())
    {
        findings.push(finding("sound", format!(
            "On new rows the model has {scores}, where the baseline has {}. It removes {:.0}% of the baseline's {error}, and nothing is amiss.",
            in_words(baseline), (100.0 * validated).floor()
        )));
    }
    findings
}

/// What makes this algorithm more flexible, and what makes it simpler.
fn advice(algorithm: AlgorithmName, has_searched: bool) -> (&'static str, &'static str) {
    match algorithm.about().and_then(|about| about.advice).filter(|_| !has_searched) {
        Some(advice) => (advice.if_underfit, advice.if_overfit),
        None => (
            "Other settings did no better, so add columns, or make some with `derive`.",
            "Add rows, or leave out columns that are only noise.",
        ),
    }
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
        let (rare, remedy) = (first_few(&rare), to_catch_more(report));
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
        let (missed, remedy) = (first_few(&missed), to_catch_more(report));
        let message = format!(
            "On new rows the model never recognises some classes: {missed}. {remedy} or add \
             columns that set them apart."
        );
        finding("missed_classes", message)
    })
}

fn first_few(names: &[String]) -> String {
    let more = if names.len() > 5 { " and more" } else { "" };
    format!("{}{more}", names[..names.len().min(5)].join(", "))
}

fn to_catch_more(report: &Report) -> String {
    let threshold = if report.threshold.is_some() { ", move `threshold`," } else { "" };
    format!("To catch more of them, set `class_weights` to \"balanced\"{threshold}")
}

/// The share of a regression's squared error that the mean errors of a few stretches of its
/// predictions explain, beyond what chance would.
pub fn pattern_in_errors(truth: &Truth, outputs: ArrayView2<'_, f64>) -> f64 {
    const MOST_ROWS: usize = 2000;
    let rows = (0..truth.targets.len()).step_by(truth.targets.len().div_ceil(MOST_ROWS));
    let mut rows: Vec<(f64, f64)> =
        rows.map(|row| (outputs[(row, 0)], truth.targets[row] - outputs[(row, 0)])).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let errors: Vec<f64> = rows.iter().map(|row| row.1).collect();
    let (stretches, ones) = ((errors.len() / 4).min(10), vec![1.0; errors.len()]);
    let spread = Moments::of(&errors, &ones).sd();
    if outputs.ncols() > 1 || stretches < 3 || spread == 0.0 {
        return 0.0;
    }
    let within = errors
        .chunks(errors.len().div_ceil(stretches))
        .map(|stretch| (Moments::of(stretch, &ones).sd() / spread).powi(2) * stretch.len() as f64);
    1.0 - within.sum::<f64>() / errors.len() as f64 - 1.0 / (errors.len() as f64).sqrt()
}
