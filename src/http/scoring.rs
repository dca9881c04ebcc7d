//! Scoring a file of any size in bounded memory.
//!
//! The rows stream through the model in batches, and the answer is spooled to disk until the last
//! of them is in. So a failure part-way is an ordinary error reply and never half an answer, and a
//! client that does not read while it sends cannot deadlock with us.

use std::io::{self, Seek, Write};

use axum::response::Response;
use tempfile::{SpooledData, SpooledTempFile};

use super::{
    answer::{close_reply, describe_in_headers, open_list, open_reply},
    reply::{JSON, file_reply, reply},
};
use crate::{
    compute::Context,
    model::{Answer, Answers, Field, PredictOptions, Predictions, Task},
    problem::{Code, Problem, Result, Warning},
    store::LoadedModel,
    table::{Batch, Cell, CsvWriter, Limits, ReadOptions, Source, write_wav},
};

const SPOOL_IN_MEMORY_BYTES: usize = 1 << 20;

/// Sound is held in memory, since each channel is scaled by its peak. This is six minutes of stereo.
const MOST_SAMPLES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Json,
    Csv,
    Wav,
}

pub(super) fn score(
    loaded: &LoadedModel,
    file: Source<'_>,
    reading: &ReadOptions,
    options: &PredictOptions,
    form: Form,
    limits: &Limits,
    context: &Context,
) -> Result<Response> {
    let mut sink: Box<dyn Sink> = match form {
        Form::Json => Box::new(JsonLists { lists: Vec::new(), limits }),
        Form::Csv => Box::new(CsvRows { spool: spool(limits), has_header: false }),
        Form::Wav => Box::new(Sound::of(loaded)?),
    };
    let mut noticed: Vec<Warning> = Vec::new();
    let mut warnings = loaded.reader.stream(file, reading, limits, |batch: Batch| {
        let in_file = |problem: Problem| Problem {
            row: problem.row.map(|row| row + batch.first_row),
            ..problem
        };
        let mut predictions =
            loaded.model.predict(&batch.table, options, context).map_err(in_file)?;
        for warning in predictions.warnings.drain(..) {
            if !noticed
                .iter()
                .any(|known| (&known.code, &known.column) == (&warning.code, &warning.column))
            {
                noticed.push(warning);
            }
        }
        sink.add(&batch, &predictions)
    })?;
    warnings.append(&mut noticed);
    let mut response = sink.finish(loaded, &warnings)?;
    if form != Form::Json {
        describe_in_headers(&mut response, loaded, &warnings);
    }
    Ok(response)
}

trait Sink {
    fn add(&mut self, batch: &Batch, predictions: &Predictions<'_>) -> Result<()>;
    fn finish(self: Box<Self>, loaded: &LoadedModel, warnings: &[Warning]) -> Result<Response>;
}

/// The reply has a list per field, so each grows in a spool of its own.
struct JsonLists<'a> {
    lists: Vec<(Field, SpooledTempFile)>,
    limits: &'a Limits,
}

impl Sink for JsonLists<'_> {
    fn add(&mut self, batch: &Batch, predictions: &Predictions<'_>) -> Result<()> {
        if batch.table.rows == 0 {
            return Ok(());
        }
        let is_first = self.lists.is_empty();
        if is_first {
            self.lists = predictions.fields().map(|field| (field, spool(self.limits))).collect();
        }
        for (field, list) in &mut self.lists {
            let mut text = if is_first { Vec::new() } else { vec![b','] };
            predictions.write_json(*field, &mut text);
            list.write_all(&text)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, loaded: &LoadedModel, warnings: &[Warning]) -> Result<Response> {
        if self.lists.is_empty() {
            self.lists.push((Field::Predictions, spool(self.limits)));
        }
        let (mut whole, mut between) = (spool(self.limits), Vec::new());
        open_reply(&mut between, loaded);
        for (field, mut list) in self.lists {
            open_list(&mut between, field);
            whole.write_all(&std::mem::replace(&mut between, vec![b']']))?;
            list.rewind()?;
            io::copy(&mut io::BufReader::with_capacity(1 << 18, list), &mut whole)?;
        }
        close_reply(&mut between, warnings);
        whole.write_all(&between)?;
        spooled_reply(JSON, whole)
    }
}

struct CsvRows {
    spool: SpooledTempFile,
    has_header: bool,
}

impl Sink for CsvRows {
    fn add(&mut self, batch: &Batch, predictions: &Predictions<'_>) -> Result<()> {
        let mut csv = CsvWriter::default();
        if !std::mem::replace(&mut self.has_header, true) {
            let mut names: Vec<String> = batch.names().map(str::to_owned).collect();
            for name in predictions.column_names() {
                let mut spellings = std::iter::once(name.clone())
                    .chain((2..).map(|number| format!("{name}_{number}")));
                names.extend(spellings.find(|spelling| !names.contains(spelling)));
            }
            names.iter().for_each(|name| csv.cell(Cell::Text(name)));
            csv.end_row();
        }
        for row in 0..batch.table.rows {
            batch.cells(row).for_each(|cell| csv.cell(cell));
            predictions.cells(row, |answer| match answer {
                Answer::Number(value) => csv.cell(Cell::Number(value)),
                Answer::Text(text) => csv.cell(Cell::Text(text)),
            });
            csv.end_row();
        }
        Ok(self.spool.write_all(&csv.take())?)
    }

    fn finish(self: Box<Self>, _: &LoadedModel, _: &[Warning]) -> Result<Response> {
        spooled_reply("text/csv; charset=utf-8", self.spool)
    }
}

struct Sound {
    samples: Vec<f64>,
    channels: usize,
    sample_rate: Option<u32>,
}

impl Sound {
    fn of(loaded: &LoadedModel) -> Result<Self> {
        if loaded.model.task() != Task::Decomposition {
            return Err(Problem::new(
                Code::NotAcceptable,
                "Only a model of `ica` or `pca` can answer with sound.",
            ));
        }
        Ok(Self { samples: Vec::new(), channels: 1, sample_rate: loaded.model.read_as.sample_rate })
    }
}

impl Sink for Sound {
    fn add(&mut self, batch: &Batch, predictions: &Predictions<'_>) -> Result<()> {
        self.sample_rate = batch.sample_rate.or(self.sample_rate);
        if let Answers::Components(components) = &predictions.values {
            self.channels = components.ncols();
            self.samples.extend(components);
        }
        if self.samples.len() > MOST_SAMPLES {
            let detail = format!(
                "An answer in sound may have {MOST_SAMPLES} samples over all its channels. Send the recording in parts."
            );
            return Err(Problem::new(Code::TooLarge, detail));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &LoadedModel, _: &[Warning]) -> Result<Response> {
        let detail = "An answer in sound needs a sample rate, so the model or this request must come from a WAV file.";
        let sample_rate =
            self.sample_rate.ok_or_else(|| Problem::new(Code::NotAcceptable, detail))?;
        Ok(reply("audio/wav", write_wav(&self.samples, self.channels, sample_rate)?))
    }
}

fn spool(limits: &Limits) -> SpooledTempFile {
    SpooledTempFile::new_in(SPOOL_IN_MEMORY_BYTES, &limits.scratch)
}

fn spooled_reply(content_type: &'static str, mut spool: SpooledTempFile) -> Result<Response> {
    spool.rewind()?;
    match spool.into_inner() {
        SpooledData::InMemory(bytes) => Ok(reply(content_type, bytes.into_inner())),
        SpooledData::OnDisk(file) => file_reply(content_type, file),
    }
}
