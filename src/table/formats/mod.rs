//! One reader per format. Each hands a file on as pieces, in order, without deciding any type.

mod archive;
mod arrow;
mod bytes;
mod delimited;
mod emitter;
mod json;
mod layout;
mod matlab;
mod parquet;
mod text;
mod tidying;
mod wav;
mod workbook;

use std::{
    fmt::Display,
    io::Read,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use ::bytes::Bytes;
use flate2::read::MultiGzDecoder;
pub use json::{
    Keys, ListReader, RowBuilder, Scanned, Scanner, Stop, read_known, read_known_numbers,
};
pub use wav::is_wav;

pub use self::bytes::{Source, Whole, peek};
use self::{
    bytes::{Capped, Unpacking},
    emitter::Emitter,
};
use super::{
    Delimiter, Format, Limits, ReadAs, ReadOptions,
    grid::Grid,
    limits::unreadable,
    names::{Header, Wanted},
};
use crate::problem::{Problem, Result, Warning};

/// What a reader is told.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub options: &'a ReadOptions,
    pub limits: &'a Limits,
    pub expected: Option<Expected<'a>>,
    pub whole: Option<Whole<'a>>,
}

/// What is known of the table from an earlier file.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub wanted: &'a Wanted,
    pub read_as: &'a ReadAs,
    /// Whether the rows are to be predicted, so that even an empty one is owed an answer.
    pub is_prediction: bool,
    /// Whether one column of free text is all that is wanted.
    pub is_lone_text: bool,
}

/// A run of rows. Every file gives at least one, and a later one may have more columns.
pub struct Piece {
    pub header: Arc<Header>,
    pub sample_rate: Option<u32>,
    delimiter: Option<Delimiter>,
    rows: Rows,
}

enum Rows {
    Cells(Grid),
    /// Splitting text is left to whichever thread takes the piece.
    Lines(delimited::Lines),
}

impl Piece {
    fn of_cells(header: &Arc<Header>, grid: Grid) -> Self {
        Self { header: header.clone(), sample_rate: None, delimiter: None, rows: Rows::Cells(grid) }
    }

    pub fn delimiter(&self) -> Option<Delimiter> {
        self.delimiter
    }

    /// A problem's row is counted within the piece.
    pub fn into_grid(self) -> Result<Grid> {
        match self.rows {
            Rows::Cells(grid) => Ok(grid),
            Rows::Lines(lines) => lines.into_grid(self.header.names.len()),
        }
    }
}

type Sink<'a> = dyn FnMut(Piece) -> Result<()> + 'a;

/// What a reader has to tell besides the rows.
#[derive(Default)]
pub struct Findings {
    pub read_as: ReadAs,
    pub warnings: Vec<Warning>,
}

/// Enough for every signature.
pub const HEAD_BYTES: usize = 128;

/// Whether a file that starts with `head` is read only once all of it is there.
pub fn needs_whole(head: &[u8]) -> bool {
    signed_format(head).is_some()
}

/// Reads a file of any format, packed or not. Its content decides which.
pub fn read(
    source: &mut dyn Read,
    settings: Settings<'_>,
    sink: &mut Sink<'_>,
) -> Result<Findings> {
    let mut findings = Findings::default();
    read_layer(source, settings, &mut findings, sink)?;
    Ok(findings)
}

/// As [`read`], but leaves out the rows at `totals`, which an earlier reading has found.
pub fn read_without(
    totals: &[usize],
    source: &mut dyn Read,
    settings: Settings<'_>,
    sink: &mut Sink<'_>,
) -> Result<Findings> {
    let (mut totals, mut rows_before) = (totals, 0);
    read(source, settings, &mut |piece| {
        if totals.is_empty() {
            return sink(piece);
        }
        let (header, delimiter) = (piece.header.clone(), piece.delimiter);
        let mut grid = piece.into_grid()?;
        let end = rows_before + grid.rows;
        let (here, later) = totals.split_at(totals.partition_point(|&row| row < end));
        grid.remove_totals(&Vec::from_iter(here.iter().map(|row| row - rows_before)));
        (totals, rows_before) = (later, end);
        sink(Piece { delimiter, ..Piece::of_cells(&header, grid) })
    })
}

/// Reads what is inside a gzip or zip file.
fn read_packed(
    unpacker: impl Read,
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    read_layer(&mut Unpacking(unpacker), Settings { whole: None, ..settings }, findings, sink)
}

fn read_layer(
    source: &mut dyn Read,
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let (head, mut source) = peek(Capped::new(source, settings.limits.bytes), HEAD_BYTES)?;
    if head.is_empty() {
        return Err(unreadable("The file is empty."));
    }
    if head.starts_with(&[0x1f, 0x8b]) && !findings.read_as.gzip {
        findings.read_as.gzip = true;
        return read_packed(MultiGzDecoder::new(source), settings, findings, sink);
    }
    // A stated format is that of the file inside an archive.
    let stated = settings.options.format.filter(|_| !head.starts_with(archive::MAGIC));
    match stated.or_else(|| signed_format(&head)) {
        None | Some(Format::Csv | Format::Json | Format::Octave) => {
            text::read(&mut source, settings, findings, sink)
        }
        Some(format) => {
            findings.read_as.format = format;
            let file = bytes::whole(&mut source, settings)?;
            // The libraries for these formats can panic on a damaged file.
            let read = AssertUnwindSafe(|| read_binary(file, settings, findings, sink));
            catch_unwind(read).unwrap_or_else(|_| Err(damaged("its structure is inconsistent")))
        }
    }
}

fn read_binary(
    file: Bytes,
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    match findings.read_as.format {
        Format::Parquet => parquet::read(file, settings, findings, sink),
        Format::Arrow => arrow::ipc::read(&file, settings, findings, sink),
        Format::Mat => {
            let variables = matlab::binary::variables(&file, settings.limits)?;
            matlab::emit(&variables, settings, findings, sink)
        }
        Format::Wav => wav::read(&file, settings, findings, sink),
        _ if file.starts_with(workbook::XLS_MAGIC) => {
            findings.read_as.format = Format::Xls;
            workbook::read(&file, settings, findings, sink)
        }
        _ => archive::read(&file, settings, findings, sink),
    }
}

/// The binary format whose signature `head` has.
fn signed_format(head: &[u8]) -> Option<Format> {
    // A CSV file's first column may be called PAR1.
    let is_binary = head.iter().any(|&byte| byte < b'\t' || byte == 0x15);
    let signatures = [
        (Format::Parquet, head.starts_with(b"PAR1") && is_binary),
        (
            Format::Arrow,
            head.starts_with(arrow::ipc::FILE_MAGIC) && is_binary
                || head.starts_with(arrow::ipc::CONTINUATION),
        ),
        (Format::Xlsx, head.starts_with(archive::MAGIC)),
        (Format::Xls, head.starts_with(workbook::XLS_MAGIC)),
        (Format::Mat, matlab::binary::has_signature(head)),
        (Format::Wav, is_wav(head)),
    ];
    signatures.into_iter().find_map(|(format, is_signed)| is_signed.then_some(format))
}

fn damaged(cause: impl Display) -> Problem {
    let cause: String = cause.to_string().chars().take(200).collect();
    unreadable(format!(
        "The file is damaged, or not of its seeming format: {}.",
        cause.trim_end_matches('.')
    ))
}

/// Refuses a file that is `what`.
fn unsupported(what: &str) -> Problem {
    let detail = format!(
        "The file is {what}. fitd reads delimited text, JSON, Parquet, Arrow, Excel, ODS, MATLAB, \
         Octave and WAV files, plain, gzipped or as the one table of a zip archive."
    );
    unreadable(detail)
}
