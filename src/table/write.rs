//! Answers in the formats that tables arrive in.

use std::io::Cursor;

use super::{
    Cell,
    cells::{parse_number, write_number},
};
use crate::problem::{Code, Problem, Result};

/// Writes CSV that is safe to open in a spreadsheet.
#[derive(Debug, Default)]
pub struct CsvWriter {
    out: Vec<u8>,
    cells_in_row: usize,
    row_has_text: bool,
}

impl CsvWriter {
    pub fn cell(&mut self, cell: Cell<'_>) {
        if self.cells_in_row > 0 {
            self.out.push(b',');
        }
        self.cells_in_row += 1;
        let before = self.out.len();
        match cell {
            Cell::Number(value) if !value.is_finite() => {}
            Cell::Number(value) => write_number(value, |text| self.out.extend(text.as_bytes())),
            Cell::Text(text) => self.text(text),
            _ => self.out.extend_from_slice(cell.to_text().as_bytes()),
        }
        self.row_has_text |= self.out.len() > before;
    }

    /// Text that a spreadsheet would run as a formula gets an apostrophe in front; a number does
    /// not. Semicolons and tabs are quoted too, since some spreadsheets split at them.
    fn text(&mut self, text: &str) {
        let is_number = || {
            text.starts_with(['+', '-'])
                && (text.bytes().skip(1).all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
                    || parse_number(text).is_some())
        };
        let starts_formula =
            text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        let guard = if starts_formula && !is_number() { "'" } else { "" };
        if text.bytes().any(|byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\r' | b'\n')) {
            self.out.extend(format!("\"{guard}{}\"", text.replace('"', "\"\"")).bytes());
        } else {
            self.out.extend_from_slice(guard.as_bytes());
            self.out.extend_from_slice(text.as_bytes());
        }
    }

    pub fn end_row(&mut self) {
        // Readers skip an empty line, and the row with it.
        if self.cells_in_row == 1 && !self.row_has_text {
            self.out.extend_from_slice(b"\"\"");
        }
        self.out.push(b'\n');
        (self.cells_in_row, self.row_has_text) = (0, false);
    }

    /// What has been written since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }
}

/// A 16-bit WAV file of `samples`, which hold one value for each channel in turn. Separated
/// sources have no scale of their own, so each channel is made as loud as it can be unclipped.
pub fn write_wav(samples: &[f64], channels: usize, sample_rate: u32) -> Result<Vec<u8>> {
    const PEAK: f64 = 0.9 * i16::MAX as f64;
    let fits = (1..=i16::MAX as usize).contains(&channels)
        && samples.len() < i32::MAX as usize - 64
        && (1..=u64::from(u32::MAX)).contains(&(u64::from(sample_rate) * 2 * channels as u64));
    if !fits {
        let detail = "The answer has too many rows or columns for a WAV file. Ask for CSV.";
        return Err(Problem::new(Code::NotAcceptable, detail));
    }
    let mut peaks = vec![f64::MIN_POSITIVE; channels];
    for (index, sample) in samples.iter().enumerate() {
        peaks[index % channels] = peaks[index % channels].max(sample.abs());
    }
    let spec = hound::WavSpec {
        channels: channels as u16,
        sample_rate,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut file = Cursor::new(Vec::with_capacity(2 * samples.len() + 68));
    let mut writer = hound::WavWriter::new(&mut file, spec).map_err(Problem::internal)?;
    for (sample, peak) in samples.iter().zip(peaks.iter().cycle()) {
        writer.write_sample((sample / peak * PEAK).round() as i16).map_err(Problem::internal)?;
    }
    writer.finalize().map_err(Problem::internal)?;
    let mut bytes = file.into_inner();
    // Above two channels hound writes the extensible header, which Python's `wave` reads only from
    // version 3.12. The plain one describes the same samples.
    if channels > 2 {
        bytes[20..22].copy_from_slice(&1u16.to_le_bytes());
    }
    Ok(bytes)
}
