//! Rows as sound.

use std::io::Cursor;

use crate::problem::{Code, Problem, Result};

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
