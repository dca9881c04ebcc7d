//! Rough costs of predicting, by which samples are sized and threads are chosen.

use super::{Member, Model, PredictOptions};
use crate::{
    features::Source,
    table::{Table, Values},
};

/// The work, in about nanoseconds, that may be done on a thread which serves requests.
pub const QUICK_WORK: usize = 300_000;

impl Member {
    /// Roughly the nanoseconds that one row's prediction takes in a batch.
    pub fn work_per_row(&self) -> usize {
        const PER_TEXT: usize = 3000;
        const PER_STEP: usize = 10;
        let steps = self.features.numbers.iter().map(|number| match &number.source {
            Source::Formula(formula) => PER_STEP * formula.0.len(),
            _ => 0,
        });
        self.features.terms.len()
            + steps.sum::<usize>()
            + PER_TEXT * self.features.texts.len()
            + self.learner_work_per_row()
    }

    /// The part of [`Self::work_per_row`] that is left once the features are made.
    pub(super) fn learner_work_per_row(&self) -> usize {
        const PRODUCTS_PER_NANOSECOND: usize = 8;
        10 + self.learner.products_per_row(self.features.terms.len()) / PRODUCTS_PER_NANOSECOND
    }
}

impl Model {
    /// Roughly the nanoseconds that one row's prediction takes in a batch.
    pub(super) fn work_per_row(&self) -> usize {
        match self.goal.task_model() {
            Some(own) => own.work_per_row(),
            None => self.members.iter().map(Member::work_per_row).sum(),
        }
    }

    /// Whether these rows are predicted too quickly to be worth handing to another thread.
    pub fn is_quick(&self, table: &Table, options: &PredictOptions) -> bool {
        const PER_TEXT_BYTE: usize = 20;
        let per_row = self.work_per_row();
        let text_bytes = table.columns.iter().map(|column| match &column.values {
            Values::Strings(cells) => cells.iter().map(str::len).sum(),
            _ => 0,
        });
        let work =
            table.rows.saturating_mul(per_row).max(PER_TEXT_BYTE * text_bytes.sum::<usize>());
        options.explain != Some(true) && work <= QUICK_WORK
    }
}
