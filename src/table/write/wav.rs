//! Rows as sound.

use std::{
    fs::File,
    io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::Path,
};

use crate::problem::{Code, Problem, Result};

/// A WAV file states its length in 32 bits, and a sample takes two bytes.
const MOST_SAMPLES: usize = i32::MAX as usize - 64;

/// Writes a 16-bit WAV file. Separated sources have no scale of their own, so each channel is made
/// as loud as it can be unclipped. The samples wait on disk until the peaks are known.
pub struct WavWriter {
    samples: BufWriter<File>,
    count: usize,
    peaks: Vec<f64>,
}

impl WavWriter {
    pub fn new(channels: usize, scratch: &Path) -> Result<Self> {
        let samples = BufWriter::new(tempfile::tempfile_in(scratch)?);
        Ok(Self { samples, count: 0, peaks: vec![f64::MIN_POSITIVE; channels] })
    }

    /// `samples` hold one value for each channel in turn.
    pub fn add(&mut self, samples: &[f64]) -> Result<()> {
        self.count += samples.len();
        if self.count > MOST_SAMPLES {
            return Err(unfit());
        }
        for frame in samples.chunks(self.peaks.len()) {
            self.peaks.iter_mut().zip(frame).for_each(|(peak, x)| *peak = peak.max(x.abs()));
        }
        Ok(self.samples.write_all(bytemuck::cast_slice(samples))?)
    }

    pub fn finish(mut self, sample_rate: u32, mut out: impl Write + Seek) -> Result<()> {
        const PEAK: f64 = 0.9 * i16::MAX as f64;
        let channels = i16::try_from(self.peaks.len()).map_err(|_| unfit())?.cast_unsigned();
        if sample_rate.checked_mul(2 * u32::from(channels)).is_none_or(|rate| rate == 0) {
            return Err(unfit());
        }
        let sample_format = hound::SampleFormat::Int;
        let spec = hound::WavSpec { channels, sample_rate, bits_per_sample: 16, sample_format };
        let mut writer = hound::WavWriter::new(&mut out, spec).map_err(unwritten)?;
        self.samples.rewind()?;
        let (mut samples, mut bytes) = (BufReader::new(self.samples.get_ref()), [0; 8]);
        for peak in self.peaks.iter().cycle().take(self.count) {
            samples.read_exact(&mut bytes)?;
            let sample = (f64::from_ne_bytes(bytes) / peak * PEAK).round() as i16;
            writer.write_sample(sample).map_err(unwritten)?;
        }
        writer.finalize().map_err(unwritten)?;
        // Above two channels hound writes the extensible header, which Python's `wave` reads only
        // from version 3.12. The plain one describes the same samples.
        out.seek(SeekFrom::Start(20))?;
        out.write_all(&1u16.to_le_bytes())?;
        Ok(out.flush()?)
    }
}

fn unfit() -> Problem {
    let detail = "The answer has too many rows or columns for a WAV file. Ask for CSV.";
    Problem::new(Code::NotAcceptable, detail)
}

fn unwritten(error: hound::Error) -> Problem {
    match error {
        hound::Error::IoError(error) => error.into(),
        error => Problem::internal(error),
    }
}
