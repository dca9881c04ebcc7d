//! The fitted model of a task that does not answer from a row's features.

use std::{fmt::Debug, ops::Range};

use ndarray::Array2;

use super::{AnswerColumn, Entry, Explained, PredictOptions};
use crate::{
    compute::{Context, Rows},
    features::Frame,
    problem::{Problem, Result, Warning},
    table::Input,
};

/// Its task's [`Goal`](super::Goal) holds it, and the model then has no members. `inputs` are the
/// model's, which are also the columns of `frame`.
pub trait TaskModel: Debug + Send + Sync {
    fn target(&self) -> Option<&str>;

    /// Whether it takes the option `intervals`.
    fn gives_intervals(&self) -> bool {
        false
    }

    /// Whether it takes the option `explain`. Options other than these two are refused for it.
    fn gives_explanations(&self) -> bool {
        false
    }

    /// The columns of [`Self::answer`], without any rows.
    fn empty_answer(&self, options: &PredictOptions) -> Vec<AnswerColumn<'_>> {
        let predictions = AnswerColumn::predictions(Entry::Number, Array2::zeros((0, 1)));
        let intervals = options.intervals.map(|_| AnswerColumn::intervals(Array2::zeros((0, 2))));
        [predictions].into_iter().chain(intervals).collect()
    }

    /// Every number must be finite. A problem counts its row from the frame's first, as 1.
    fn answer(
        &self,
        inputs: &[Input],
        frame: &Frame<'_>,
        rows: Range<usize>,
        options: &PredictOptions,
        context: &Context,
    ) -> Result<Vec<AnswerColumn<'_>>>;

    /// `predictions` are the numbers of the first column of the same rows' answer. `shows_ranges`
    /// says whether the caller may be told of the training rows.
    fn explain(
        &self,
        _rows: (&[Input], &Frame<'_>, &Rows<'_>),
        _predictions: &[f64],
        _shows_ranges: bool,
        _context: &Context,
    ) -> Result<Explained> {
        Err(Problem::internal("The model gives no explanations."))
    }

    /// What the user should know of how these rows are read.
    fn warnings(&self, _inputs: &[Input], _frame: &Frame<'_>, _shows_ranges: bool) -> Vec<Warning> {
        Vec::new()
    }

    /// Checks a model from an untrusted file, so that nothing done with it can panic or hang. The
    /// fault is the end of a sentence.
    fn check(&self, inputs: &[Input]) -> Result<(), String>;

    /// The memory that it holds once it has predicted.
    fn heap_bytes(&self) -> usize;

    /// Roughly the nanoseconds that one row's answer takes.
    fn work_per_row(&self) -> usize;
}
