//! One reader per format. Each hands a file on as pieces, in order, without deciding any type.

mod archive;
mod arrow;
mod bytes;
mod context;
mod delimited;
mod emitter;
mod footer;
mod json;
mod layout;
mod matlab;
mod parquet;
mod piece;
mod refusals;
mod text;
mod wav;
mod workbook;

use std::{
    io::Read,
    panic::{AssertUnwindSafe, catch_unwind},
};

use ::bytes::Bytes;
use flate2::read::MultiGzDecoder;

use self::{
    archive::Contents,
    bytes::{Capped, Unpacking},
    emitter::Emitter,
    matlab::octave,
    piece::PieceSink,
    refusals::{damaged, unsupported},
    text::TextStream,
};
pub use self::{
    arrow::MEANING_KEY,
    bytes::{FileSource, peek},
    context::{EarlierFile, ReadContext, ReadSummary, Seekable},
    json::{
        JsonKeys, ListReader, RowBuilder, ScanError, ScanResult, Scanner, read_known,
        read_known_numbers,
    },
    piece::Piece,
    wav::is_wav,
};
use super::FREELY_HELD_BYTES;
use super::{Format, limits::unreadable};
use crate::problem::Result;

/// So many of a file's first bytes hold the signature of any format.
pub const HEAD_BYTES: usize = 128;

/// Whether a file that starts with `head` is read only once all of it is there.
pub fn needs_whole(head: &[u8]) -> bool {
    signed_format(head).is_some()
}

/// Reads a file of any format, packed or not. Its content decides which.
pub fn read(
    source: &mut dyn Read,
    context: ReadContext<'_>,
    sink: &mut PieceSink<'_>,
) -> Result<ReadSummary> {
    let mut summary = ReadSummary::default();
    read_layer(source, context, &mut summary, sink)?;
    Ok(summary)
}

/// As [`read`], but leaves out the rows at `totals`, which an earlier reading has found.
pub fn read_without(
    totals: &[usize],
    source: &mut dyn Read,
    context: ReadContext<'_>,
    sink: &mut PieceSink<'_>,
) -> Result<ReadSummary> {
    let (mut totals, mut rows_before) = (totals, 0);
    read(source, context, &mut |piece| {
        if totals.is_empty() {
            return sink(piece);
        }
        let (header, delimiter) = (piece.header.clone(), piece.delimiter());
        let mut grid = piece.into_grid()?;
        let end = rows_before + grid.rows;
        let (here, later) = totals.split_at(totals.partition_point(|&row| row < end));
        grid.remove_totals(&Vec::from_iter(here.iter().map(|row| row - rows_before)));
        (totals, rows_before) = (later, end);
        sink(Piece::deferred(&header, delimiter, || Ok(grid)))
    })
}

/// Reads what is inside a gzip or zip file.
fn read_packed(
    unpacker: impl Read,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    read_layer(&mut Unpacking(unpacker), ReadContext { whole: None, ..context }, summary, sink)
}

fn read_layer(
    source: &mut dyn Read,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let (head, mut source) = peek(Capped::new(source, context.limits.bytes), HEAD_BYTES)?;
    if head.is_empty() {
        return Err(unreadable("The file is empty."));
    }
    if head.starts_with(&[0x1f, 0x8b]) && !summary.read_as.gzip {
        summary.read_as.gzip = true;
        return read_packed(MultiGzDecoder::new(source), context, summary, sink);
    }
    // A stated format is that of the file inside an archive.
    let stated = context.options.format.filter(|_| !head.starts_with(archive::MAGIC));
    match stated.or_else(|| signed_format(&head)) {
        None | Some(Format::Csv | Format::Json | Format::Octave) => {
            read_text(&mut source, context, summary, sink)
        }
        Some(format) => {
            summary.read_as.format = format;
            let file = bytes::whole(&mut source, context)?;
            // The libraries for these formats can panic on a damaged file.
            let read = AssertUnwindSafe(|| read_binary(file, context, summary, sink));
            catch_unwind(read).unwrap_or_else(|_| Err(damaged("its structure is inconsistent")))
        }
    }
}

fn read_text(
    source: &mut dyn Read,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let earlier = context.expected.and_then(|expected| expected.read_as.encoding.as_deref());
    let mut text = TextStream::new(source, context.options.encoding.as_deref(), earlier)?;
    text.fill(4096)?;
    let format = match context.options.format {
        Some(format) => format,
        None => text_format(&text.bytes)?,
    };
    summary.read_as.format = format;
    match format {
        Format::Json => json::read(&mut text, context, sink)?,
        Format::Octave => {
            // The turn to hold much comes before the memory is taken.
            for most in [FREELY_HELD_BYTES, context.limits.held_bytes()] {
                text.fill(most.min(context.limits.held_bytes()) as usize + 1)?;
                context.limits.check_held(text.bytes.len() as u64)?;
            }
            matlab::emit(&octave::variables(text.as_str()?)?, context, summary, sink)?;
        }
        _ => delimited::read(&mut text, context, summary, sink)?,
    }
    summary.read_as.encoding = Some(text.encoding_label());
    Ok(())
}

fn text_format(head: &[u8]) -> Result<Format> {
    let head = &head[..head.len().min(4096)];
    let start = head.trim_ascii_start();
    let opens =
        |tag: &str| start.get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag.as_bytes()));
    let is_control = |byte: &&u8| matches!(**byte, 0..=6 | 14..=25);
    if head.iter().filter(is_control).count() > 1 + head.len() / 50 || opens("%PDF-") {
        return Err(unsupported("neither text in a known encoding, nor of a known binary format"));
    }
    if ["<!doctype", "<html", "<?xml", "<table"].into_iter().any(opens) {
        return Err(unsupported("a web page or XML"));
    }
    if octave::has_signature(start) {
        return Ok(Format::Octave);
    }
    Ok(if json::is_json(start) { Format::Json } else { Format::Csv })
}

fn read_binary(
    file: Bytes,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    match summary.read_as.format {
        Format::Parquet => parquet::read(file, context, summary, sink),
        Format::Arrow => arrow::ipc::read(&file, context, summary, sink),
        Format::Mat => {
            let variables = matlab::binary::variables(&file, context.limits)?;
            matlab::emit(&variables, context, summary, sink)
        }
        Format::Wav => wav::read(&file, context, summary, sink),
        _ if file.starts_with(workbook::XLS_MAGIC) => {
            summary.read_as.format = Format::Xls;
            workbook::read(&file, context, summary, sink)
        }
        _ => match archive::open(&file, context.limits, summary)? {
            Contents::Workbook => workbook::read(&file, context, summary, sink),
            Contents::Table(mut archive, index) => {
                read_packed(archive.by_index(index).map_err(damaged)?, context, summary, sink)
            }
        },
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
