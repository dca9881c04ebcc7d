//! Whether a model still holds on new rows: its loss there against the validated one and the
//! baseline's, allowing for chance.

use std::f64::consts::SQRT_2;

use ndarray::ArrayView2;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};
use utoipa::ToSchema;

use super::{Evaluation, Metric, figure};
use crate::{
    features::Moments,
    learn::{Loss, student_quantile},
    train::{examples::Truth, report::Scores},
};

/// A difference counts when chance would give one as large less often than this.
const CHANCE: f64 = 0.01;
/// A loss is worse from this multiple of the validated one. It holds if the rows rule out the next.
const NOTABLE_RISE: f64 = 1.1;
const RULED_OUT_RISE: f64 = 1.5;
/// Losses below this share of the baseline's differ only by rounding.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Verdict {
    pub code: VerdictCode,
    /// The comparison in plain words.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum VerdictCode {
    /// The loss is about the validated one or lower, and below the baseline's.
    Holds,
    /// The loss is above the validated one, notably and beyond chance.
    Worse,
    /// It is not that, but the baseline does at least as well.
    NoBetterThanBaseline,
    /// These rows cannot tell.
    Inconclusive,
    /// The model beats the baseline, and has no validated loss to be held to.
    NotValidated,
}

/// How the rows' losses vary, which says how much of their mean may be chance.
#[derive(Clone, Debug, Default)]
pub struct RowLosses {
    own: Moments,
    /// The baseline's loss less the model's.
    gains: Moments,
}

impl RowLosses {
    pub fn add(&mut self, loss: Loss, truth: &Truth, outputs: [ArrayView2<'_, f64>; 2]) {
        let [own, gains] = truth.deviances_and_gains(loss, outputs);
        self.own.merge(Moments::of(&own, &truth.weights));
        self.gains.merge(Moments::of(&gains, &truth.weights));
    }

    /// The factor by which chance may part the mean loss from that of `other_rows` like rows.
    fn chance_factor(&self, other_rows: f64, chance: f64) -> f64 {
        // Few rows understate their own variation, so it is at least that of squared normal errors.
        let variation = (self.own.sd() / self.own.mean()).max(SQRT_2);
        let error = variation * (1.0 / self.own.count as f64 + 1.0 / other_rows).sqrt();
        (Normal::standard().inverse_cdf(1.0 - chance) * error).exp()
    }

    /// Whether the model beats the baseline; `None` if the rows cannot tell.
    fn beats_baseline(&self, chance: f64) -> Option<bool> {
        let rows = self.gains.count as f64;
        let freedom = Some(rows - 1.0).filter(|&freedom| freedom > 0.0)?;
        let multiplier = student_quantile(freedom, 1.0 - 2.0 * chance);
        let (gain, margin) = (self.gains.mean(), multiplier * self.gains.sd() / rows.sqrt());
        if gain > margin { Some(true) } else { (gain + margin <= 0.0).then_some(false) }
    }
}

impl Evaluation {
    /// `validated` are the model's scores on held-out rows, if it has any.
    pub fn verdict(&self, loss: Loss, validated: Option<&Scores>) -> Verdict {
        let (metric, now, baseline) = (Metric::of(loss), self.metrics.loss(), self.baseline.loss());
        let (rows, beats_baseline) = (self.metrics.rows, self.row_losses.beats_baseline(CHANCE));
        let validated = validated.filter(|scores| scores.loss().is_finite());
        let (against_validated, comparison) = match validated {
            Some(validated) => self.compare(validated, metric.is_root, CHANCE),
            None => (VerdictCode::NotValidated, "; it has no validated one".to_owned()),
        };
        let (code, opening) = match (against_validated, beats_baseline) {
            (VerdictCode::Worse, _) => {
                (VerdictCode::Worse, "The model does worse than it was validated to")
            }
            (_, Some(false)) => (VerdictCode::NoBetterThanBaseline, "The model is of no use here"),
            (VerdictCode::Inconclusive, _) => {
                (VerdictCode::Inconclusive, "These rows cannot tell whether the model holds")
            }
            (_, None) => {
                (VerdictCode::Inconclusive, "These rows cannot tell whether the model is of use")
            }
            (VerdictCode::Holds, _) => (VerdictCode::Holds, "The model holds"),
            (code, _) => (code, "The model beats the baseline"),
        };
        let against_baseline = match beats_baseline {
            Some(true) if code == VerdictCode::Worse => "It still beats",
            Some(true) => "It beats",
            Some(false) => "It does no better than",
            None => "It differs only within chance from",
        };
        let on = if rows == 1 { "this row".to_owned() } else { format!("these {rows} rows") };
        let mut message = format!(
            "{opening}. On {on} its {} is {}{comparison}. {against_baseline} the baseline, which \
             ignores the features and has {}.",
            metric.title,
            figure(now, 3),
            figure(baseline, 3),
        );
        if code == VerdictCode::Worse {
            message += match self.drift.iter().any(|column| column.drifted) {
                true => " Look at the columns that have drifted, and train again on newer rows.",
                false => {
                    " No input has drifted, so the target, or how it depends on the inputs, may \
                     have changed. Check its values, and train again on newer rows."
                }
            };
        }
        Verdict { code, message }
    }

    /// Whether the loss is notably above the validated one, or without that above the baseline's,
    /// when luck alone would make it so less often than `chance`.
    pub fn is_surely_worse(&self, loss: Loss, validated: Option<&Scores>, chance: f64) -> bool {
        match validated {
            Some(validated) => {
                self.compare(validated, Metric::of(loss).is_root, chance).0 == VerdictCode::Worse
            }
            None => self.row_losses.beats_baseline(chance) == Some(false),
        }
    }

    /// How the loss stands to the validated one, and the end of a sentence that says so.
    fn compare(&self, validated: &Scores, is_root: bool, level: f64) -> (VerdictCode, String) {
        let (now, then) = (self.metrics.loss(), validated.loss());
        let floor = (ROUNDING * self.baseline.loss()).max(f64::MIN_POSITIVE);
        // A loss that has overflowed is NaN.
        let ratio = if now.is_nan() { f64::INFINITY } else { now.max(floor) / then.max(floor) };
        // A rise must be beyond the chance in both figures. Ruling one out concerns these rows alone.
        let [chance, own_chance] = [validated.rows as f64, f64::INFINITY].map(|other_rows| {
            let factor = self.row_losses.chance_factor(other_rows, level);
            if is_root { factor.sqrt() } else { factor }
        });
        let (code, remark) = if ratio > chance.max(NOTABLE_RISE) {
            let rise = match ratio {
                ..2.0 => format!("{:.0}% more", 100.0 * (ratio - 1.0)),
                ..1000.0 => format!("{ratio:.1} times as much"),
                _ => "far more".to_owned(),
            };
            (VerdictCode::Worse, format!("{rise}, and beyond chance"))
        } else if now > floor && ratio * own_chance > RULED_OUT_RISE {
            let remark = "that may be chance, with so few rows or such uneven errors";
            (VerdictCode::Inconclusive, remark.to_owned())
        } else if ratio * chance.max(NOTABLE_RISE) < 1.0 {
            let remark =
                "lower than chance explains, as it would be on rows that it was trained on";
            (VerdictCode::Holds, remark.to_owned())
        } else if ratio.max(1.0 / ratio) > chance {
            (VerdictCode::Holds, "a small difference".to_owned())
        } else {
            (VerdictCode::Holds, "a difference within chance".to_owned())
        };
        (code, format!(", against {} in validation: {remark}", figure(then, 3)))
    }
}
