//! What every reader is given, and what it gives back besides the rows.

use std::path::Path;

use bytes::Bytes;

use crate::{
    problem::Warning,
    table::{Limits, ReadAs, ReadOptions, names::WantedColumns},
};

#[derive(Clone, Copy)]
pub struct ReadContext<'a> {
    pub options: &'a ReadOptions,
    pub limits: &'a Limits,
    pub expected: Option<EarlierFile<'a>>,
    pub whole: Option<Seekable<'a>>,
}

impl ReadContext<'_> {
    /// Whether the rows are for a model or dataset of format 1, which keeps its rules of reading.
    pub(super) fn is_format_1(self) -> bool {
        self.expected.is_some_and(|expected| expected.read_as.is_format_1())
    }
}

/// What is known of the table from an earlier file.
#[derive(Clone, Copy)]
pub struct EarlierFile<'a> {
    pub wanted: &'a WantedColumns,
    pub read_as: &'a ReadAs,
    /// Whether the rows are to be predicted, so that even an empty one is owed an answer.
    pub is_prediction: bool,
    /// Whether one column of free text is all that is wanted.
    pub is_lone_text: bool,
}

/// How a reader read the file, and what the user should be warned of.
#[derive(Default)]
pub struct ReadSummary {
    pub read_as: ReadAs,
    pub warnings: Vec<Warning>,
}

/// A copy of the stream that allows seeking, which spares making one.
#[derive(Clone, Copy)]
pub enum Seekable<'a> {
    Memory(&'a Bytes),
    /// It is complete once the stream has been read.
    File(&'a Path),
}
