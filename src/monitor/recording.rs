//! One request's predictions, which count only once all of it has succeeded.

use std::{mem, ops::Range, sync::Arc};

use jiff::Timestamp;

use super::{
    Counts, Ids, Kept, Recorder, Records, Segment, backlog::SEGMENT_BYTES, canonical_id,
    counts::Scale, keeping::Keeper, needed_target,
};
use crate::{
    compute::Context,
    model::{AnswerColumn, Entry, Model, PredictOptions, TakeAnswer},
    problem::{Problem, Result, Warning},
    table::{Batch, Strings, Table, Values, is_missing_word},
};

/// A table of at most so many cells is counted straight into the recorder, under its lock. That spares
/// a small request the bins of its own.
const QUICKLY_COUNTED_CELLS: usize = 1 << 15;

pub struct Recording<'a> {
    recorder: &'a Recorder,
    model: &'a Model,
    counts: Counts,
    /// The last table and its predictions, if they are not yet in `counts`.
    last: Option<&'a Table>,
    answers: Vec<f64>,
    scale: Scale,
    open: Option<(Arc<Keeper>, Records)>,
    closed: Vec<Segment>,
    not_kept: u64,
    is_training_data: bool,
}

impl<'a> Recording<'a> {
    #[inline]
    pub fn new(recorder: &'a Recorder, model: &'a Model) -> Self {
        let (counts, last, answers, open, closed, not_kept) = Default::default();
        Self {
            recorder,
            model,
            counts,
            last,
            answers,
            scale: Scale::Positions,
            open,
            closed,
            not_kept,
            is_training_data: false,
        }
    }

    /// Rows that a model has learnt from would flatter it. So of the batches of a dataset that it was
    /// trained on, only the rows that lack their target count.
    pub fn of_training_data(self, is_training_data: bool) -> Self {
        Self { is_training_data, ..self }
    }

    /// As [`Model::predict_in_batches`], for all of a request's rows.
    pub fn predict_whole(
        &mut self,
        rows: (&'a Table, Option<&Ids>),
        options: &PredictOptions,
        context: &Context,
        take: &mut TakeAnswer<'_, 'a>,
    ) -> Result<Vec<Warning>> {
        if rows.0.rows * rows.0.columns.len() > QUICKLY_COUNTED_CELLS {
            return self.predict_part(rows, options, context, take);
        }
        self.last = Some(rows.0).filter(|_| options.is_monitored());
        self.predict(rows, options, context, take)
    }

    /// The same for a batch of a file or a dataset. Its warnings join those `noticed` so far, and a
    /// refusal names its row in the whole.
    pub fn predict_batch(
        &mut self,
        batch: &Batch,
        options: &PredictOptions,
        context: &Context,
        noticed: &mut Vec<Warning>,
        take: &mut TakeAnswer<'_, 'a>,
    ) -> Result<()> {
        let ids = self.recorder.ids_of(batch);
        let in_file = |problem: Problem| Problem {
            row: problem.row.map(|row| row + batch.first_row),
            ..problem
        };
        let monitor = if self.is_training_data { Some(false) } else { options.monitor };
        let asked = PredictOptions { monitor, ..*options };
        let found = self.predict_part((&batch.table, ids.as_ref()), &asked, context, take);
        Warning::add_new(noticed, found.map_err(in_file)?);
        if self.is_training_data && options.is_monitored() {
            let rows = unlearnt_rows(self.model, batch);
            let (table, ids) = (batch.table.pick(&rows), ids.map(|ids| ids.pick(&rows)));
            let plain = PredictOptions { explain: None, intervals: None, ..*options };
            if !rows.is_empty() {
                self.predict_part((&table, ids.as_ref()), &plain, context, &mut |_, _| Ok(()))?;
            }
        }
        Ok(())
    }

    fn predict_part(
        &mut self,
        rows: (&Table, Option<&Ids>),
        options: &PredictOptions,
        context: &Context,
        take: &mut TakeAnswer<'_, 'a>,
    ) -> Result<Vec<Warning>> {
        let warnings = self.predict(rows, options, context, take)?;
        if options.is_monitored() {
            self.counts.add_inputs(self.model, rows.0);
            self.counts.add_answers(self.scale, &self.answers);
            self.answers.clear();
        }
        Ok(warnings)
    }

    fn predict(
        &mut self,
        (table, ids): (&Table, Option<&Ids>),
        options: &PredictOptions,
        context: &Context,
        take: &mut TakeAnswer<'_, 'a>,
    ) -> Result<Vec<Warning>> {
        let model = self.model;
        if !options.is_monitored() {
            return model.predict_in_batches(table, options, context, take);
        }
        if ids.is_none() && self.recorder.keeper().is_some() {
            self.not_kept += table.rows as u64;
        }
        // An outcome may be any class, so all probabilities are kept, however few are shown.
        let top = options.top.filter(|_| ids.is_some());
        let asked = PredictOptions { top: options.top.filter(|_| top.is_none()), ..*options };
        model.predict_in_batches(table, &asked, context, &mut |rows, columns| {
            let first = &columns[0];
            if !matches!(first.entry, Entry::Vector) {
                self.scale = Scale::of(model, matches!(first.entry, Entry::Number));
                self.answers.extend_from_slice(first.numbers());
            }
            if let Some(ids) = ids {
                self.keep((table, ids), rows.clone(), columns);
            }
            let Some(top) = top else { return take(rows, columns) };
            let shown = |column: &AnswerColumn<'a>| match column.name {
                "probabilities" => column.clone().likeliest(top),
                _ => column.clone(),
            };
            take(rows, &Vec::from_iter(columns.iter().map(shown)))
        })
    }

    fn keep(
        &mut self,
        (table, ids): (&Table, &Ids),
        rows: Range<usize>,
        columns: &[AnswerColumn<'_>],
    ) {
        if self.open.as_ref().is_some_and(|(keeper, _)| !Arc::ptr_eq(keeper, &ids.keeper)) {
            self.close();
        }
        let probabilities = columns
            .iter()
            .find(|column| matches!(column.entry, Entry::ByClass(_)) || column.name == "scores");
        let exposures = self.model.goal.exposure().map(|input| &table.columns[input].values);
        let inputs = if ids.keeper.settings.rows { &table.columns[..] } else { &[] };
        if !inputs.is_empty() {
            ids.keeper.describe_inputs(self.model);
        }
        let time = Timestamp::now().as_nanosecond() as i64;
        let mut kept = Kept { time, id_is_number: ids.are_numbers, ..Kept::default() };
        kept.texts.resize(
            inputs.iter().filter(|it| !matches!(it.values, Values::Numbers(_))).count(),
            String::new(),
        );
        for ((place, row), cell) in rows.clone().enumerate().zip(ids.cells.run(rows)) {
            let Some(id) = canonical_id(cell) else {
                self.not_kept += 1;
                continue;
            };
            id.clone_into(&mut kept.id);
            kept.time += 1;
            entry_of(&columns[0], place).clone_into(&mut kept.prediction);
            probabilities
                .inspect(|column| entry_of(column, place).clone_into(&mut kept.probabilities));
            if let Some(Values::Numbers(cells)) = exposures {
                kept.exposure = Some(cells.get(row));
            }
            kept.numbers.clear();
            let mut texts = kept.texts.iter_mut();
            for input in inputs {
                match &input.values {
                    Values::Numbers(cells) => kept.numbers.push(cells.get(row)),
                    _ => (*input.cell(row).to_text())
                        .clone_into(texts.next().expect("each was counted")),
                }
            }
            let (_, records) =
                self.open.get_or_insert_with(|| (ids.keeper.clone(), Records::default()));
            records.push(&kept);
            if records.bytes.len() >= SEGMENT_BYTES {
                self.close();
            }
        }
    }

    fn close(&mut self) {
        match self.open.take().map(|(keeper, records)| self.recorder.backlog.admit(keeper, records))
        {
            Some(Ok(segment)) => self.closed.push(segment),
            Some(Err(rows)) => self.not_kept += rows,
            None => {}
        }
    }

    /// Hands all that was seen to the recorder.
    pub fn finish(mut self) {
        let mut counts = self.recorder.counts();
        if !self.counts.is_empty() {
            counts.merge(mem::take(&mut self.counts));
        }
        if let Some(table) = self.last {
            counts.add_inputs(self.model, table);
            counts.add_answers(self.scale, &self.answers);
        }
        counts.not_kept += self.not_kept;
        drop(counts);
        if !self.closed.is_empty() {
            self.recorder.add_segments(self.closed);
        }
        if let Some((keeper, records)) = self.open {
            self.recorder.add_records(keeper, records);
        }
    }
}

/// The rows of a batch of training data that training left out for want of a target.
fn unlearnt_rows(model: &Model, batch: &Batch) -> Vec<u32> {
    let targets = needed_target(model).and_then(|target| batch.texts_of(target));
    let rows = (0..).zip(targets.iter().flat_map(Strings::iter));
    rows.filter_map(|(row, cell)| is_missing_word(cell).then_some(row)).collect()
}

fn entry_of<'c>(column: &'c AnswerColumn<'_>, row: usize) -> &'c [f64] {
    let width = column.values.ncols();
    &column.numbers()[row * width..][..width]
}
