//! Answers as a table: the rows' own columns, and then the model's.

use std::{collections::HashSet, ops::Range};

use super::AnswerColumn;
use crate::{
    problem::{Problem, Result},
    table::{Batch, Cell, OwnColumns, ReadAs, TypedFormat, TypedWriter},
};

/// The names of the rows' own columns, and then the answer's, numbered where they are taken.
pub fn headings(batch: Option<&Batch>, columns: &[AnswerColumn<'_>]) -> Vec<String> {
    let own = batch.into_iter().flat_map(Batch::names).map(str::to_owned);
    numbered_apart(own.collect(), columns.iter().flat_map(AnswerColumn::headings))
}

/// `names`, and then the `added` ones, numbered where they are taken.
pub fn numbered_apart(mut names: Vec<String>, added: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    for heading in added {
        let numbered = (2..).map(|number| format!("{heading}_{number}"));
        let mut spellings = std::iter::once(heading.clone()).chain(numbered);
        let free = spellings.find(|spelling| taken.insert(spelling.clone()));
        names.push(free.expect("the numbers never end"));
    }
    names
}

/// Writes answers as Parquet or Arrow.
pub struct TypedAnswer {
    pub format: TypedFormat,
    own: OwnColumns,
    writer: Option<TypedWriter>,
}

impl TypedAnswer {
    pub fn new(format: TypedFormat) -> Self {
        Self { format, own: OwnColumns::default(), writer: None }
    }

    /// Every batch must be surveyed before any is added. `trained` is how the model's table was read.
    pub fn survey_batch(&mut self, batch: &Batch, trained: &ReadAs) {
        self.own.survey(batch, trained);
    }

    /// Adds the answer to some `rows` of `batch`, and moves the bytes that are ready to `out`.
    pub fn add_rows(
        &mut self,
        batch: Option<&Batch>,
        rows: Range<usize>,
        columns: &[AnswerColumn<'_>],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let added = columns.iter().flat_map(AnswerColumn::field_types);
                let kinds = self.own.field_types().chain(added).collect();
                self.writer.insert(TypedWriter::new(self.format, headings(batch, columns), kinds)?)
            }
        };
        let cells = |position: usize, put: &mut dyn FnMut(Cell<'_>)| {
            if let Some(batch) = batch {
                self.own.cells(batch, rows.start + position).for_each(&mut *put);
            }
            columns.iter().for_each(|column| column.cells(position, &mut *put));
        };
        writer.add(rows.len(), cells, out)
    }

    pub fn last_bytes(self) -> Result<Vec<u8>> {
        self.writer.ok_or_else(|| Problem::internal("No batch was answered."))?.finish()
    }
}
