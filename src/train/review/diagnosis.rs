//! What a model's scores mean, in plain words, and what to do next.

use ndarray::ArrayView2;

use super::{
    chance::Chance,
    classes,
    wording::{DIGITS, MOST_NAMED, finding, in_words},
};
use crate::{
    features::Moments,
    learn::Loss,
    prose::first_few,
    train::{
        examples::Truth,
        prepared::PreparedJob,
        report::{Finding, FitSettings, Ids, Report, Scores},
        scoring::{Metric, figure},
    },
};

// Skill is the share of the baseline's error that a model removes.

/// Skill on training rows that exceeds the validated skill by this much is memory, not learning.
const OVERFIT_GAP: f64 = 0.15;
/// The gap that is normal for a blend, and what a forest adds to that by its share in the model.
const BLEND_GAP: f64 = 0.25;
const FOREST_GAP: f64 = 0.2;
/// Low skill, for regression and for classification, whose log loss falls more slowly.
const LOW_SKILL: [f64; 2] = [0.4, 0.12];
/// Errors that follow the prediction this closely show a shape that the model cannot take.
const PATTERN_IN_ERRORS: f64 = 0.25;
/// A gain is beyond chance from this many standard errors, and a lift from this many.
const CLEAR_GAIN: f64 = 2.0;
const CLEAR_LIFT: f64 = 4.0;
/// A score is uncertain if its standard error is more than this share of it.
const UNCERTAIN: f64 = 0.13;
/// With a standard error of this share, one row makes most of the loss.
const ERRATIC: f64 = 0.5;

/// What has been measured besides the report's scores.
pub struct Symptoms {
    /// `None` if the model was not validated.
    pub chance: Option<Chance>,
    /// See [`pattern_in_errors`].
    pub pattern: f64,
    pub leak: Option<Finding>,
    pub was_cut_short: bool,
}

/// A report's scores, ready to be put into sentences.
struct ReportScores<'a> {
    report: &'a Report,
    metric: Metric,
    baseline: &'a Scores,
    low_skill: f64,
    /// Whether the fit ran to its end. If not, that explains a poor score, and no column would help.
    is_finished: bool,
}

pub fn diagnose(
    job: &PreparedJob<'_>,
    report: &Report,
    loss: Loss,
    symptoms: Symptoms,
) -> Vec<Finding> {
    let Symptoms { chance, pattern, leak, was_cut_short } = symptoms;
    let Some(baseline) = &report.metrics.baseline else { return Vec::new() };
    let unfinished = unfinished(report, was_cut_short);
    let reading = ReportScores {
        report,
        metric: Metric::of(loss),
        baseline,
        low_skill: LOW_SKILL[usize::from(loss.classes().is_some())],
        is_finished: unfinished.is_none(),
    };
    let validated = report.metrics.validation.as_ref().zip(chance.as_ref());
    let odd_rows = odd_rows(job);
    let is_in_target = job.slips.iter().any(|slip| Some(&slip.column) == report.target.as_ref());
    let is_erratic = chance.as_ref().is_none_or(|chance| chance.relative_error > ERRATIC);
    let is_spoilt =
        odd_rows.is_some() && !job.examples.has_set_aside() && (is_in_target || is_erratic);
    let mut findings = Vec::from_iter(leak.into_iter().chain(unfinished));
    // A slip that was learnt from explains any poor score.
    if !is_spoilt {
        let useless = validated.and_then(|(scores, chance)| reading.uselessness(scores, chance));
        let misfit =
            reading.overfitting().or_else(|| reading.underfitting(pattern, useless.is_some()));
        findings.extend(useless.into_iter().chain(misfit));
    }
    findings.extend(job.goal.classes().and_then(|all| classes::diagnose(report, &all.shares)));
    if let Some((scores, chance)) = validated.filter(|_| !is_spoilt) {
        let is_useless = findings.iter().any(|found| found.code == "no_better_than_baseline");
        findings.extend(reading.uncertainty(scores, chance).filter(|_| !is_useless));
        if findings.is_empty() {
            findings.extend(reading.soundness(scores, chance));
        }
    }
    odd_rows.into_iter().chain(findings).collect()
}

fn unfinished(report: &Report, was_cut_short: bool) -> Option<Finding> {
    if was_cut_short {
        let message = "`time_limit_s` ran out before training had finished, so the model may be \
                       worse than the table allows. Give it more time.";
        return Some(finding("cut_short", message.to_owned()));
    }
    let remedy = report.warnings.iter().find(|warning| warning.code == "not_converged");
    let remedy = remedy.map_or("Allow it more iterations.", |warning| &warning.message);
    let message =
        format!("The fit did not converge, so its scores say little of the table. {remedy}");
    // A blend's weights already allow for a member that stopped short.
    (!report.converged && report.members.is_empty()).then(|| finding("not_converged", message))
}

/// A report travels with its model, so this names rows and shows no cells.
fn odd_rows(job: &PreparedJob<'_>) -> Option<Finding> {
    let first = job.slips.first()?;
    let cells = job.slips.iter().map(|slip| format!("`{}` in row {}", slip.column, slip.row + 1));
    let outcome = if job.examples.has_set_aside() {
        "Such rows were set aside: the model has not learnt from them, and its scores leave them \
         out. If they are right, name an `algorithm`, which fits every row."
    } else {
        "The model has learnt from such rows, which can spoil it and its scores. Correct them, or \
         read their values as gaps with `missing`."
    };
    let message = format!(
        "Some cells stand so far from the rest of their column that they look like slips: {}. {outcome}",
        first_few(cells, MOST_NAMED)
    );
    let mut rows: Vec<u64> = job.slips.iter().map(|slip| u64::from(slip.row) + 1).collect();
    rows.sort_unstable();
    rows.dedup();
    Some(Finding { column: Some(first.column.clone()), rows, ..finding("odd_rows", message) })
}

impl ReportScores<'_> {
    fn skill(&self, scores: &Scores) -> f64 {
        self.metric.skill(scores, self.baseline)
    }

    fn words(&self, scores: &Scores) -> String {
        in_words(self.metric, scores)
    }

    fn is_forward(&self) -> bool {
        self.report.validation.as_ref().is_some_and(|how| how.order_by.is_some())
    }

    /// The rows that the validation score is for.
    fn new_rows(&self) -> &'static str {
        match &self.report.validation {
            _ if self.is_forward() => "later rows",
            Some(how) if how.ids == Some(Ids::New) => "rows of new ids",
            Some(how) if how.ids == Some(Ids::Known) => "new rows of known ids",
            _ => "new rows",
        }
    }

    /// What makes this algorithm more flexible, and what makes it simpler.
    fn advice(&self) -> Option<[&'static str; 2]> {
        let advice = self.report.settings.algorithm.about()?.advice?;
        self.report.leaderboard.is_empty().then_some([advice.if_underfit, advice.if_overfit])
    }

    fn on_known_ids(&self) -> String {
        let known = self.report.metrics.known_ids.as_ref();
        known.map_or(String::new(), |scores| {
            format!(" On new rows of ids that it knows, it has {}.", self.words(scores))
        })
    }

    fn uselessness(&self, scores: &Scores, chance: &Chance) -> Option<Finding> {
        let skill = self.skill(scores);
        let ranks_rows = chance.lift.as_ref().is_some_and(|lift| lift.gain > CLEAR_LIFT);
        let is_useful = chance.gain > CLEAR_GAIN || ranks_rows && skill > -0.005;
        let how =
            if skill > 0.0 { "which chance could have made better than" } else { "no better than" };
        let advice = match (self.is_finished, self.is_forward()) {
            (false, _) => "",
            (_, true) if skill < -0.1 => " The past is a poor guide here; try fewer columns.",
            _ if skill > 0.02 => " Do not rely on it before it has been tried on more rows.",
            _ => " Do not rely on it; add columns that bear on the target.",
        };
        let message = format!(
            "On {} the model has {}, {how} the baseline that ignores the features, with {}.{advice}{}",
            self.new_rows(),
            self.words(scores),
            self.words(self.baseline),
            self.on_known_ids()
        );
        (!is_useful && !skill.is_nan()).then(|| finding("no_better_than_baseline", message))
    }

    fn overfitting(&self) -> Option<Finding> {
        let Report { metrics, settings, members, .. } = self.report;
        let scores = metrics.known_ids.as_ref().or(metrics.validation.as_ref())?;
        let (trained, validated) = (self.skill(&metrics.train), self.skill(scores));
        // A forest fits its own rows closely by design, and that does its predictions no harm.
        let memorises = |settings: &FitSettings| {
            f64::from(settings.algorithm.about().is_some_and(|about| about.memorises))
        };
        let forest = memorises(settings)
            + members.iter().map(|one| one.weight * memorises(&one.settings)).sum::<f64>();
        let averages = forest > 0.0 || !members.is_empty();
        let normal = if averages { BLEND_GAP + FOREST_GAP * forest } else { OVERFIT_GAP };
        let advice = self
            .advice()
            .map_or("Add rows, or leave out columns that are only noise.", |both| both[1]);
        let message = format!(
            "The model is overfitting: it has {} on its training rows but {} on {}, which is what \
             to expect of it. {advice}",
            self.words(&metrics.train),
            self.words(scores),
            if metrics.known_ids.is_some() { "new rows of known ids" } else { self.new_rows() },
        );
        (trained - validated > normal).then(|| finding("overfitting", message))
    }

    fn underfitting(&self, pattern: f64, is_useless: bool) -> Option<Finding> {
        let trained = self.skill(&self.report.metrics.train);
        let advice = self.advice().map(|both| both[0]);
        // If a search found nothing, what looks like a curve is noise. Rows that a model has
        // partly memorised show one too.
        let validated =
            self.report.metrics.validation.as_ref().map_or(trained, |it| self.skill(it));
        let has_a_pattern = pattern > PATTERN_IN_ERRORS
            && trained < 0.999
            && trained - validated <= OVERFIT_GAP
            && (advice.is_some() || !is_useless);
        let message = if has_a_pattern {
            format!(
                "The model is underfitting: its errors follow a curve that it cannot take. {}",
                advice.unwrap_or("Other settings did no better, so make columns with `derive`.")
            )
        } else if trained < self.low_skill && (is_useless || self.report.validation.is_none()) {
            // After a search, low skill is the table's and not the model's.
            format!(
                "The model may be underfitting: even on its training rows it removes only {:.0}% \
                 of the baseline's {}. {}",
                100.0 * trained.max(0.0),
                self.metric.error,
                advice?
            )
        } else {
            return None;
        };
        self.is_finished.then(|| finding("underfitting", message))
    }

    fn uncertainty(&self, scores: &Scores, chance: &Chance) -> Option<Finding> {
        let error = chance.relative_error / if self.metric.is_root { 2.0 } else { 1.0 };
        let [low, high] =
            [-2.0, 2.0].map(|errors| figure(scores.loss() * f64::exp(errors * error), DIGITS));
        let cause = if self.is_forward() {
            "That changes from one stretch of time to the next"
        } else {
            "That rests on a few rows or groups"
        };
        let message = format!(
            "On {} the model has {}, where the baseline has {}. {cause}, so on others its {} could \
             well be anywhere from {low} to {high}.{}",
            self.new_rows(),
            self.words(scores),
            self.words(self.baseline),
            self.metric.title,
            self.on_known_ids()
        );
        let is_exact = self.skill(scores) > 1.0 - 1e-9;
        (error > UNCERTAIN && !is_exact).then(|| finding("uncertain_score", message))
    }

    fn soundness(&self, scores: &Scores, chance: &Chance) -> Option<Finding> {
        let skill = Some(self.skill(scores)).filter(|skill| skill.is_finite())?.max(0.0);
        let lift = chance.lift.as_ref().filter(|_| skill < self.low_skill).map(|lift| {
            let [top, bottom] = lift.means.map(|mean| match &self.report.positive {
                Some(class) => format!("{:.1}% of {class}", 100.0 * mean),
                None => format!("a mean of {}", figure(mean, DIGITS)),
            });
            format!(
                " Single rows are hard to foresee, but it tells high from low: the fifth that it \
                 ranks highest has {top}, and the lowest {bottom}."
            )
        });
        let share = if skill < 0.1 {
            format!("{:.1}", 100.0 * skill)
        } else {
            (100.0 * skill).floor().to_string()
        };
        let message = format!(
            "On {} the model has {}, where the baseline has {}. It removes {share}% of the \
             baseline's {}, and no check found a fault in it.{}{}",
            self.new_rows(),
            self.words(scores),
            self.words(self.baseline),
            self.metric.error,
            lift.unwrap_or_default(),
            self.on_known_ids()
        );
        Some(finding("sound", message))
    }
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
