//! WAV files: a column for each channel, with samples from -1 to 1. Files that follow one another
//! in the stream are recordings of the same moments, and stand side by side.

use super::{Emitter, Piece, PieceSink, ReadContext, ReadSummary, damaged};
use crate::{
    problem::{Result, Warning},
    table::{
        Cell,
        limits::{check_columns, unreadable},
        names::Header,
    },
};

const INTEGER: u16 = 1;
const FLOAT: u16 = 3;
const EXTENSIBLE: u16 = 0xfffe;

/// Whether a file that starts with these 12 bytes is a WAV file.
pub fn is_wav(head: &[u8]) -> bool {
    head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WAVE")
}

fn next_file(stream: &[u8]) -> Option<usize> {
    memchr::memmem::find_iter(stream, b"RIFF").find(|&start| is_wav(&stream[start..]))
}

/// Whether the `size` of the samples that start `rest` is a placeholder. A program that writes to a
/// pipe cannot go back to fill in the size, and leaves 0 or some huge number.
fn is_open_size(size: usize, rest: &[u8]) -> bool {
    let starts_with_chunk =
        rest.split_first_chunk::<8>().is_some_and(|(&[a, b, c, d, size @ ..], after)| {
            [a, b, c, d].iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b' ')
                && u32::from_le_bytes(size) as usize <= after.len()
        });
    size == 0 && !starts_with_chunk
        || size >= 0x7fff_0000 && size > rest.len()
        || size >= 1_000_000_000 && size / 10 > rest.len()
}

/// hound cannot be used here: it reads neither 64-bit samples nor a file that was written to a
/// pipe.
struct Recording<'a> {
    is_float: bool,
    channels: usize,
    sample_rate: u32,
    sample_bytes: usize,
    samples: &'a [u8],
}

pub fn read(
    mut stream: &[u8],
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let mut recordings = vec![Recording::take(&mut stream)?];
    // A file may end in padding or in a tag that its size does not cover.
    while let Some(start) = next_file(stream) {
        stream = &stream[start..];
        recordings.push(Recording::take(&mut stream)?);
        check_columns(recordings.len())?;
    }
    let sample_rate = recordings[0].sample_rate;
    if let Some(other) = recordings.iter().find(|other| other.sample_rate != sample_rate) {
        return Err(unreadable(format!(
            "The recordings have sample rates of {sample_rate} and {} Hz, but must have the same.",
            other.sample_rate
        )));
    }
    let lengths = || recordings.iter().map(Recording::frames);
    let (rows, longest) = (lengths().min().unwrap_or(0), lengths().max().unwrap_or(0));
    if rows < longest {
        let message = format!(
            "The recordings have from {rows} to {longest} samples. All were cut to the shortest."
        );
        summary.warnings.push(Warning::new("recordings_cut", message));
    }
    summary.read_as.sample_rate = Some(sample_rate);
    let header = Header::numbered(recordings.iter().map(|recording| recording.channels).sum())?;
    let channels: Vec<_> = recordings
        .iter()
        .flat_map(|one| (0..one.channels).map(move |channel| (one, channel)))
        .collect();
    let mut sink = |mut piece: Piece| {
        piece.sample_rate = Some(sample_rate);
        sink(piece)
    };
    let mut emitter = Emitter::new(header, context.limits, &mut sink);
    emitter.push_rows(rows, |row, column, grid| {
        let (recording, channel) = channels[column];
        grid.push(Cell::Number(recording.sample(row * recording.channels + channel)))
    })?;
    emitter.finish()
}

impl<'a> Recording<'a> {
    /// Takes a file, up to the end of its samples, from the front of `stream`.
    fn take(stream: &mut &'a [u8]) -> Result<Self> {
        let cut_off = || damaged("it ends before its samples do");
        let mut rest = stream
            .get(12..)
            .filter(|_| is_wav(stream))
            .ok_or_else(|| damaged("it has no WAV header"))?;
        let mut format: &[u8] = &[];
        let samples = loop {
            let (&[a, b, c, d, size @ ..], after) =
                rest.split_first_chunk::<8>().ok_or_else(cut_off)?;
            let (id, mut size) = ([a, b, c, d], u32::from_le_bytes(size) as usize);
            if &id == b"data" && is_open_size(size, after) {
                size = next_file(after).unwrap_or(after.len());
            }
            let (content, after) = after.split_at_checked(size).ok_or_else(cut_off)?;
            match &id {
                b"data" => {
                    *stream = after;
                    break content;
                }
                b"fmt " => format = content,
                _ => {}
            }
            rest = after.get(size % 2..).unwrap_or_default();
        };
        let field = |at: usize| {
            format.get(at..at + 2).map_or(0, |bytes| u16::from_le_bytes([bytes[0], bytes[1]]))
        };
        let tag = if field(0) == EXTENSIBLE { field(24) } else { field(0) };
        let (channels, sample_rate) =
            (usize::from(field(2)), u32::from(field(4)) | u32::from(field(6)) << 16);
        match (tag, usize::from(field(12)).checked_div(channels)) {
            (INTEGER, Some(sample_bytes @ 1..=4)) | (FLOAT, Some(sample_bytes @ (4 | 8)))
                if sample_rate > 0 =>
            {
                Ok(Self { is_float: tag == FLOAT, channels, sample_rate, sample_bytes, samples })
            }
            _ => Err(unreadable(
                "The WAV file is compressed or damaged. Save it as PCM or floating point.",
            )),
        }
    }

    fn frames(&self) -> usize {
        self.samples.len() / (self.channels * self.sample_bytes)
    }

    fn sample(&self, index: usize) -> f64 {
        let bytes = &self.samples[index * self.sample_bytes..][..self.sample_bytes];
        // Samples of any width are moved to the top of one word.
        let word = bytes.iter().fold(0u64, |word, &byte| word >> 8 | u64::from(byte) << 56);
        match (self.is_float, self.sample_bytes) {
            (true, 8) => f64::from_bits(word),
            (true, _) => f32::from_bits((word >> 32) as u32).into(),
            (false, 1) => (f64::from(bytes[0]) - 128.0) / 128.0,
            (false, _) => word as i64 as f64 / -(i64::MIN as f64),
        }
    }
}
