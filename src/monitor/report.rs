//! The monitoring of a model, as users see it.

use ndarray::Array2;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{AlertKind, Day, Histograms, alerts::named};
use crate::{
    model::{AnswerColumn, Entry, Model, PredictOptions, Task},
    prose::short,
    table::Cell,
    train::{Drift, Scores, Verdict},
};

/// The counts are of all versions, unless one was asked for. The rest is of `version`.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Monitoring {
    pub model: String,
    /// The one that was asked for. For a bare name it is the default one or, if that made no
    /// prediction in these days, the last that did.
    pub version: u64,
    /// The first and the last of the days.
    pub first_day: Day,
    pub last_day: Day,
    /// The state of things in plain words.
    pub summary: String,
    /// Rows that were answered.
    pub predictions: u64,
    /// Requests whose rows were refused, or that failed.
    pub errors: u64,
    /// Predictions that are kept by id.
    pub kept: u64,
    /// Predictions that were to be kept, but had no id or found no room.
    pub not_kept: u64,
    /// Kept predictions that have an outcome. They reach back to the oldest one whose outcome
    /// arrived in these days.
    pub outcomes: u64,
    /// Every input, those that drifted first and the largest change first.
    pub drift: Vec<Drift>,
    /// The scores of the predictions that have outcomes; `null` without any.
    #[schema(required)]
    pub metrics: Option<Scores>,
    /// The scores of a model that ignores the features, on the same rows.
    #[schema(required)]
    pub baseline: Option<Scores>,
    /// The version's scores on held-out rows when it was made.
    #[schema(required)]
    pub validation: Option<Scores>,
    #[schema(required)]
    pub verdict: Option<Verdict>,
    /// The episodes that have been announced, and have not ended.
    pub alerts: Vec<Alert>,
    pub histograms: Histograms,
    /// The column by which predictions are kept, if they are.
    #[schema(required)]
    pub id: Option<String>,
    #[schema(required)]
    pub keep_days: Option<u32>,
    /// Whether their inputs are kept too.
    pub rows: bool,
    /// Each day and version that has anything, the oldest first. They reach back as far as
    /// the outcomes do, which may be before `first_day`.
    pub days: Vec<DayReport>,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[schema(as = MonitoringDay)]
pub struct DayReport {
    pub day: Day,
    pub version: u64,
    pub predictions: u64,
    pub errors: u64,
    pub kept: u64,
    pub not_kept: u64,
    /// For this day's predictions, whenever they arrived.
    pub outcomes: u64,
    /// Where the predictions are numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_prediction: Option<f64>,
    /// The first 100 columns. A version that has been deleted has no `drift` or `metrics`.
    pub drift: Vec<Drift>,
    /// Without the figures by class.
    #[schema(required)]
    pub metrics: Option<Scores>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Alert {
    pub kind: AlertKind,
    pub version: u64,
    pub since: Day,
    /// What was found when it began.
    pub message: String,
}

impl Monitoring {
    /// Adds up the days, and writes the summary.
    pub fn conclude(&mut self, model: &Model) {
        let recent = || self.days.iter().filter(|it| it.day >= self.first_day);
        let sum = |count: fn(&DayReport) -> u64| recent().map(count).sum::<u64>();
        let counts = [
            sum(|it| it.predictions),
            sum(|it| it.errors),
            sum(|it| it.kept),
            sum(|it| it.not_kept),
        ];
        [self.predictions, self.errors, self.kept, self.not_kept] = counts;
        self.outcomes = self.days.iter().map(|it| it.outcomes).sum();
        self.summary = self.sentences(model).join(" ");
    }

    fn sentences(&self, model: &Model) -> Vec<String> {
        let own = || self.days.iter().filter(|day| day.version == self.version);
        let recent = own().filter(|day| day.day >= self.first_day);
        let (version, made) =
            (self.version, recent.clone().map(|day| day.predictions).sum::<u64>());
        let waiting = made.saturating_sub(recent.map(|day| day.outcomes).sum());
        let mut sentences = vec![match made {
            0 => format!("Version {version} has made no predictions since {}.", self.first_day),
            1 => format!("Version {version} has made 1 prediction since {}.", self.first_day),
            _ => format!("Version {version} has made {made} predictions since {}.", self.first_day),
        }];
        let drifted = Vec::from_iter(self.drift.iter().filter(|column| column.drifted));
        sentences.extend(match drifted.len() {
            0 => self.drift.first().map(|_| "No input has drifted beyond chance.".to_owned()),
            1 => Some(format!("{} has drifted from training.", named(&drifted))),
            _ => Some(format!("{} have drifted from training.", named(&drifted))),
        });
        if let Some(id) = self.id.as_ref().filter(|_| self.not_kept > 0) {
            let rows = self.not_kept;
            sentences.push(format!(
                "Of the predictions, {rows} could not be kept; check that each row has a `{id}`."
            ));
        }
        if let Some(oldest) = own().find(|day| day.outcomes > 0 && day.day < self.first_day) {
            sentences.push(format!("Its outcomes are for predictions since {}.", oldest.day));
        }
        let other = self.days.iter().rfind(|day| day.outcomes > 0 && day.version != version);
        sentences.extend(match (&self.verdict, other) {
            (Some(verdict), _) => Some(verdict.message.clone()),
            _ if model.target().is_none() => None,
            _ if own().any(|day| day.outcomes > 0) => self.errors_side_by_side(),
            (None, Some(other)) => {
                Some(format!("It has no outcomes yet; `{}@{}` has.", self.model, other.version))
            }
            _ if made == 0 => None,
            _ if model.task() == Task::Forecast && self.kept == 0 => Some(
                "To learn whether it holds, `evaluate` it on the rows that came later.".to_owned(),
            ),
            _ if self.id.is_some() => {
                Some("It has no outcomes yet, so whether it holds is not known.".to_owned())
            }
            _ => Some(
                "To learn whether it holds, keep its predictions by id and send their outcomes."
                    .to_owned(),
            ),
        });
        if self.verdict.is_some() && waiting > 0 && !drifted.is_empty() {
            sentences.push(format!(
                "That leaves out {waiting} prediction(s) without an outcome, and the drift may lie in those."
            ));
        }
        sentences
    }

    /// It passes no judgement, since the outcomes may be of other series or steps than the validation.
    fn errors_side_by_side(&self) -> Option<String> {
        let live = self.metrics.as_ref()?;
        let validated = self.validation.as_ref().and_then(|scores| scores.rmse);
        let against = validated.map(|rmse| format!(", against {} in validation", short(rmse, 3)));
        let (rmse, against) = (short(live.rmse?, 3), against.unwrap_or_default());
        Some(format!("Its RMSE on {} outcome(s) is {rmse}{against}.", live.rows))
    }
}

/// A prediction as a reply would have it, from the numbers of the answer's first column.
pub fn answer_value(model: &Model, numbers: &[f64]) -> Value {
    let first = model.empty_answer(&PredictOptions::default()).swap_remove(0);
    match (first.entry, numbers) {
        (Entry::Class(classes), &[position]) => {
            classes.values.get(position as usize).cloned().into()
        }
        (Entry::Number, &[number]) => number.into(),
        (Entry::Integer, &[number]) => (number as i64).into(),
        (Entry::Vector, _) | (_, [] | [_, _, ..]) => numbers.into(),
        (_, &[number]) => {
            let mut value = Value::Null;
            let column = AnswerColumn { values: Array2::from_elem((1, 1), number), ..first };
            column.cells(0, |cell: Cell<'_>| value = cell.to_text().into());
            value
        }
    }
}
