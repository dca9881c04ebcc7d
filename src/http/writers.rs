//! Answers as JSON, CSV, Parquet, Arrow and sound.

use std::{io::BufWriter, ops::Range};

use axum::{
    http::{HeaderName, HeaderValue},
    response::Response,
};

use super::{
    answer::AnswerWriter,
    reply::{JSON, encoded},
    spool::{Spool, file_reply},
};
use crate::{
    model::{AnswerColumn, TypedAnswer, headings},
    problem::{Code, Problem, Result, Warning},
    store::LoadedModel,
    table::{Batch, Cell, CsvWriter, ReadAs, WavWriter},
};

/// Proxies refuse replies whose headers pass 4 KiB.
const WARNINGS_HEADER_BYTES: usize = 3000;

/// An object with a list for each column. Each list is a section of the spool.
#[derive(Clone)]
pub(super) struct JsonAnswer {
    /// The model's name and version, if the object starts with them. Otherwise a header has them.
    model: Option<(String, u64)>,
    has_optional: bool,
    lists: usize,
    has_rows: bool,
}

impl JsonAnswer {
    pub fn native(loaded: &LoadedModel) -> Self {
        Self { model: Some((loaded.name.clone(), loaded.version)), ..Self::bare(true) }
    }

    /// As other servers answer.
    pub fn bare(has_optional: bool) -> Self {
        Self { model: None, has_optional, lists: 0, has_rows: false }
    }

    fn open_list(&self, position: usize, name: &str, out: &mut Vec<u8>) {
        let mut write = |parts: &[&str]| parts.iter().for_each(|part| out.extend(part.as_bytes()));
        match (position, &self.model) {
            // A valid name has nothing that JSON would escape.
            (0, Some((model, version))) => {
                let mut digits = itoa::Buffer::new();
                write(&["{\"model\":\"", model, "\",\"version\":", digits.format(*version), ","]);
            }
            (0, None) => write(&["{"]),
            _ => write(&["],"]),
        }
        write(&["\"", name, "\":["]);
    }
}

impl AnswerWriter for JsonAnswer {
    fn add(
        &mut self,
        _: Option<&Batch>,
        rows: Range<usize>,
        columns: &[AnswerColumn<'_>],
        out: &mut Spool<'_>,
    ) -> Result<()> {
        let has_optional = self.has_optional;
        let shown = columns.iter().filter(|column| has_optional || !column.is_optional);
        for (position, column) in shown.enumerate() {
            let out = out.section(position)?;
            if position == self.lists {
                self.open_list(position, column.name, out);
                self.lists += 1;
            } else if self.has_rows && !rows.is_empty() {
                out.push(b',');
            }
            column.write_json(out);
        }
        self.has_rows |= !rows.is_empty();
        Ok(())
    }

    fn finish(
        self,
        loaded: &LoadedModel,
        warnings: &[Warning],
        mut out: Spool<'_>,
    ) -> Result<Response> {
        let end = out.section(self.lists - 1)?;
        end.push(b']');
        if !warnings.is_empty() {
            end.extend_from_slice(b",\"warnings\":");
            serde_json::to_writer(&mut *end, warnings).map_err(Problem::internal)?;
        }
        end.push(b'}');
        let response = out.into_response(JSON)?;
        Ok(if self.model.is_some() { response } else { described(response, loaded, &[]) })
    }
}

/// The file's own columns, and then the answer's.
#[derive(Default)]
pub(super) struct CsvAnswer {
    has_header: bool,
}

impl AnswerWriter for CsvAnswer {
    fn add(
        &mut self,
        batch: Option<&Batch>,
        rows: Range<usize>,
        columns: &[AnswerColumn<'_>],
        out: &mut Spool<'_>,
    ) -> Result<()> {
        let mut csv = CsvWriter::default();
        if !std::mem::replace(&mut self.has_header, true) {
            headings(batch, columns).iter().for_each(|name| csv.cell(Cell::Text(name)));
            csv.end_row();
        }
        for (position, row) in rows.enumerate() {
            if let Some(batch) = batch {
                csv.own_cells(batch, row);
            }
            columns.iter().for_each(|column| column.cells(position, |cell| csv.cell(cell)));
            csv.end_row();
        }
        out.section(0)?.append(&mut csv.take());
        Ok(())
    }

    fn finish(
        self,
        loaded: &LoadedModel,
        warnings: &[Warning],
        out: Spool<'_>,
    ) -> Result<Response> {
        Ok(described(out.into_response("text/csv; charset=utf-8")?, loaded, warnings))
    }
}

impl AnswerWriter for TypedAnswer {
    const SURVEYS: bool = true;

    fn survey(&mut self, batch: &Batch, trained: &ReadAs) {
        self.survey_batch(batch, trained);
    }

    fn add(
        &mut self,
        batch: Option<&Batch>,
        rows: Range<usize>,
        columns: &[AnswerColumn<'_>],
        out: &mut Spool<'_>,
    ) -> Result<()> {
        self.add_rows(batch, rows, columns, out.section(0)?)
    }

    fn finish(
        self,
        loaded: &LoadedModel,
        warnings: &[Warning],
        mut out: Spool<'_>,
    ) -> Result<Response> {
        let media_type = self.format.media_type();
        out.section(0)?.append(&mut self.last_bytes()?);
        Ok(described(out.into_response(media_type)?, loaded, warnings))
    }
}

/// The predictions, with a channel for each of their numbers.
#[derive(Default)]
pub(super) struct SoundAnswer {
    wav: Option<WavWriter>,
    sample_rate: Option<u32>,
}

impl AnswerWriter for SoundAnswer {
    fn add(
        &mut self,
        batch: Option<&Batch>,
        _: Range<usize>,
        columns: &[AnswerColumn<'_>],
        out: &mut Spool<'_>,
    ) -> Result<()> {
        self.sample_rate = batch.and_then(|batch| batch.sample_rate).or(self.sample_rate);
        let wav = match &mut self.wav {
            Some(wav) => wav,
            None => {
                self.wav.insert(WavWriter::new(columns[0].values.ncols(), &out.limits.scratch)?)
            }
        };
        wav.add(columns[0].numbers())
    }

    fn finish(
        self,
        loaded: &LoadedModel,
        warnings: &[Warning],
        out: Spool<'_>,
    ) -> Result<Response> {
        let sample_rate = self.sample_rate.or(loaded.model.read_as.sample_rate);
        let Some((wav, sample_rate)) = self.wav.zip(sample_rate) else {
            let detail = "An answer in sound needs a sample rate, so the model or this request \
                          must come from a WAV file.";
            return Err(Problem::new(Code::NotAcceptable, detail));
        };
        let file = tempfile::tempfile_in(&out.limits.scratch)?;
        wav.finish(sample_rate, BufWriter::new(&file))?;
        Ok(described(file_reply("audio/wav", file)?, loaded, warnings))
    }
}

/// Adds headers for what the body has no place for: the version, and the warnings.
pub(super) fn described(
    mut response: Response,
    loaded: &LoadedModel,
    warnings: &[Warning],
) -> Response {
    let mut length = 0;
    let fits = |warning: &String| {
        length += warning.len() + 1;
        length <= WARNINGS_HEADER_BYTES
    };
    let listed: Vec<String> = warnings.iter().map(ascii_json).take_while(fits).collect();
    let headers = [
        ("fitd-model", Some(format!("{}@{}", encoded(&loaded.name), loaded.version))),
        ("fitd-warnings", (!warnings.is_empty()).then(|| format!("[{}]", listed.join(",")))),
    ];
    for (name, text) in headers {
        if let Some(value) = text.and_then(|text| HeaderValue::try_from(text).ok()) {
            response.headers_mut().insert(HeaderName::from_static(name), value);
        }
    }
    response
}

/// JSON with everything but printable ASCII escaped, as a header needs it.
fn ascii_json(warning: &Warning) -> String {
    let json = serde_json::to_string(warning).expect("a warning is plain text");
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}
