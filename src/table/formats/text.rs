//! Text files: decoding them, and telling their formats apart.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    Findings, Settings, Sink, delimited, json,
    matlab::{self, octave},
    unsupported,
};
use crate::{
    problem::{Problem, Result},
    table::{Format, cells::excerpt, limits::unreadable},
};

pub fn read(
    source: &mut dyn Read,
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let mut text = Text::new(source, settings.options.encoding.as_deref())?;
    let earlier = settings.expected.and_then(|expected| expected.read_as.encoding.as_deref());
    text.earlier = earlier
        .and_then(|label| Encoding::for_label(label.as_bytes()))
        .filter(|&encoding| encoding != UTF_8 && encoding.is_ascii_compatible());
    text.fill(4096)?;
    let format = match settings.options.format {
        Some(format) => format,
        None => format_of(&text.bytes)?,
    };
    findings.read_as.format = format;
    match format {
        Format::Json => json::read(&mut text, settings, sink)?,
        Format::Octave => {
            text.fill(settings.limits.held_bytes() as usize + 1)?;
            settings.limits.check_held(text.bytes.len() as u64)?;
            matlab::emit(&octave::variables(text.as_str()?)?, settings, findings, sink)?;
        }
        _ => delimited::read(&mut text, settings, findings, sink)?,
    }
    findings.read_as.encoding = Some(text.encoding.unwrap_or(UTF_8).name().to_ascii_lowercase());
    Ok(())
}

fn format_of(head: &[u8]) -> Result<Format> {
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

/// A stream as UTF-8, and the part of it that has been read but not yet used.
pub struct Text<'a> {
    pub bytes: Vec<u8>,
    pub is_complete: bool,
    source: Box<dyn Read + 'a>,
    /// Open for as long as everything is ASCII, on which the encodings agree.
    encoding: Option<&'static Encoding>,
    /// The code page of an earlier file of the table, which a row or two cannot tell from others.
    earlier: Option<&'static Encoding>,
}

impl<'a> Text<'a> {
    /// How much the detector sees, from the first byte that is not ASCII.
    const SAMPLE_BYTES: usize = 64 << 10;

    fn new(source: &'a mut dyn Read, label: Option<&str>) -> Result<Self> {
        let mut text = Self {
            bytes: Vec::new(),
            is_complete: false,
            source: Box::new(source),
            encoding: None,
            earlier: None,
        };
        if let Some(label) = label {
            let allowed = "a label such as `utf-8`, `windows-1252`, `gbk` or `utf-16le`";
            let encoding = Encoding::for_label_no_replacement(label.as_bytes()).or_else(|| {
                Encoding::for_label_no_replacement(label.replace(['-', '_'], "").as_bytes())
            });
            let refusal = || Problem::invalid("encoding", format!("`{}`", excerpt(label)), allowed);
            text.decode(Vec::new(), encoding.ok_or_else(refusal)?);
        }
        Ok(text)
    }

    /// Reads until `bytes` holds `count`, or the stream has ended.
    pub fn fill(&mut self, count: usize) -> Result<()> {
        while !self.is_complete && self.bytes.len() < count {
            let (start, wanted) = (self.bytes.len(), count - self.bytes.len());
            self.bytes.reserve(wanted.min(16 << 20));
            self.is_complete =
                (&mut self.source).take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
            if self.encoding.is_none() && !self.bytes[start..].is_ascii() {
                let first = start + Encoding::ascii_valid_up_to(&self.bytes[start..]);
                let mut raw = self.bytes.split_off(first);
                let lacking = Self::SAMPLE_BYTES.saturating_sub(raw.len());
                (&mut self.source).take(lacking as u64).read_to_end(&mut raw)?;
                let encoding = self.detect(&raw[..raw.len().min(Self::SAMPLE_BYTES)]);
                self.decode(raw, encoding);
            }
        }
        Ok(())
    }

    /// The encoding of `sample`, which follows `bytes`.
    fn detect(&self, sample: &[u8]) -> &'static Encoding {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&self.bytes[self.bytes.len().saturating_sub(8)..], false);
        detector.feed(sample, sample.len() < Self::SAMPLE_BYTES);
        let guess = detector.guess(None, Utf8Detection::Allow);
        self.earlier.filter(|_| guess != UTF_8).unwrap_or(guess)
    }

    /// From here on, gives `raw` and the rest of the stream decoded. A byte order mark prevails.
    fn decode(&mut self, raw: Vec<u8>, encoding: &'static Encoding) {
        let encoding = Encoding::for_bom(&raw).map_or(encoding, |(marked, _)| marked);
        let source =
            Cursor::new(raw).chain(std::mem::replace(&mut self.source, Box::new(io::empty())));
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding).filter(|&encoding| encoding != UTF_8));
        self.source =
            Box::new(decoder.utf8_passthru(true).strip_bom(true).bom_override(true).build(source));
        (self.encoding, self.is_complete) = (Some(encoding), false);
    }

    /// Removes the first `count` bytes, and gives them.
    pub fn take(&mut self, count: usize) -> Vec<u8> {
        let rest = self.bytes.split_off(count);
        std::mem::replace(&mut self.bytes, rest)
    }

    /// What has been read, but for a character whose end has not arrived.
    pub fn as_str(&self) -> Result<&str> {
        str::from_utf8(&self.bytes).or_else(|error| match error.error_len() {
            None if !self.is_complete => {
                Ok(self.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
            }
            _ => Err(not_utf8(&self.bytes[..error.valid_up_to()])),
        })
    }
}

/// Refuses the bytes that follow `valid`.
pub fn not_utf8(valid: &[u8]) -> Problem {
    let before = String::from_utf8_lossy(&valid[valid.len().saturating_sub(40)..]);
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let detail = format!(
        "The file was read as UTF-8, but the bytes after `{line}` are not. Save it as UTF-8, or name \
         its encoding, as in `encoding=windows-1252`."
    );
    unreadable(detail).in_field("encoding")
}
