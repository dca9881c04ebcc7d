//! Scoring the predictions that were served against the outcomes that came later.

use foldhash::HashMap;

use super::{Day, Kept};
use crate::{
    model::{Entry, Model, PredictOptions, Task, class_name},
    table::level_key,
    train::{Costs, Evaluation, Scores, Served, is_case},
};

/// Beyond so many numbers, an even sample of the outcomes is scored.
const MOST_NUMBERS: u64 = 4_000_000;

/// One version's predictions that have outcomes, a day at a time.
pub struct Outcomes {
    served: Served,
    /// Each day, and the position of its first row.
    days: Vec<(Day, usize)>,
    /// Positions by `level_key`.
    classes: HashMap<String, usize>,
    /// For anomalies, whether each outcome so far marks a case.
    cases: HashMap<String, Option<bool>>,
    /// One outcome in so many is scored.
    step: u64,
    seen: u64,
}

pub enum LiveScores {
    /// With the baseline, and all that a verdict needs.
    Judged(Box<Evaluation>),
    /// The scores of a model whose task has no loss for a single row.
    Plain(Box<Scores>),
}

impl LiveScores {
    pub fn metrics(&self) -> &Scores {
        match self {
            Self::Judged(evaluation) => &evaluation.metrics,
            Self::Plain(scores) => scores,
        }
    }
}

impl Outcomes {
    /// For about `rows` outcomes. `None` if the model's answers cannot be scored.
    pub fn new(model: &Model, rows: u64) -> Option<Self> {
        let is_number =
            matches!(model.empty_answer(&PredictOptions::default())[0].entry, Entry::Number);
        let keys = model.classes().iter().map(|class| level_key(&class_name(class)).into_owned());
        let classes: HashMap<_, _> = keys.zip(0..).collect();
        let step = (rows * (4 + classes.len() as u64)).div_ceil(MOST_NUMBERS).max(1);
        let (served, days, cases) = Default::default();
        (model.goal.loss().is_some() || is_number || model.task() == Task::Anomaly)
            .then_some(Self { served, days, classes, cases, step, seen: 0 })
    }

    /// Days must come one after another.
    pub fn add(&mut self, model: &Model, day: Day, kept: &Kept) {
        if kept.outcome.is_empty() {
            return;
        }
        self.seen += 1;
        let (target, outputs) = match self.classes.len() {
            _ if model.task() == Task::Anomaly => {
                let known = self.cases.entry(kept.outcome.clone());
                let case = *known.or_insert_with(|| is_case(model, &kept.outcome));
                (case.map(f64::from), &kept.probabilities)
            }
            0 => (kept.outcome.parse().ok(), &kept.prediction),
            unknown => {
                let position = self.classes.get(&*level_key(&kept.outcome)).unwrap_or(&unknown);
                (Some(*position as f64), &kept.probabilities)
            }
        };
        let is_allowed = |&target: &f64| {
            model.goal.loss().is_none_or(|loss| !loss.has_log_link() || loss.allows(target))
        };
        if let Some(target) = target.filter(is_allowed)
            && let [prediction] = kept.prediction[..]
            && outputs.len() == self.classes.len().max(1)
            && self.seen.is_multiple_of(self.step)
        {
            if self.days.last().is_none_or(|(last, _)| *last != day) {
                self.days.push((day, self.served.rows()));
            }
            self.served.push(target, prediction, outputs, kept.exposure);
        }
    }

    /// `None` without rows. This may take long.
    pub fn scores(&self, model: &Model, costs: Option<Costs>) -> Option<LiveScores> {
        (self.served.rows() > 0).then(|| score(&self.served, model, costs))
    }

    /// Without the figures by class.
    pub fn scores_by_day(&self, model: &Model, costs: Option<Costs>) -> Vec<(Day, Scores)> {
        let ends = self.days.iter().skip(1).map(|(_, start)| *start).chain([self.served.rows()]);
        let of_day = |(&(day, start), end): (&(Day, usize), usize)| {
            let scores = score(&self.served.part(start..end), model, costs).metrics().clone();
            (day, Scores { confusion: Vec::new(), per_class: Vec::new(), ..scores })
        };
        self.days.iter().zip(ends).map(of_day).collect()
    }
}

fn score(served: &Served, model: &Model, costs: Option<Costs>) -> LiveScores {
    match model.goal.loss() {
        Some(loss) => LiveScores::Judged(Box::new(served.evaluate(&model.goal, loss, costs))),
        None if model.task() == Task::Anomaly => LiveScores::Plain(Box::new(served.anomalies())),
        None => LiveScores::Plain(Box::new(served.errors())),
    }
}
