//! Decodes a text file as it is read.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{
    problem::{Problem, Result},
    table::{
        cells::excerpt,
        limits::{MAX_ROW_BYTES, oversized, unreadable},
    },
};

/// A stream as UTF-8, and the part of it that has been read but not yet used.
pub struct TextStream<'a> {
    pub bytes: Vec<u8>,
    pub is_complete: bool,
    source: Box<dyn Read + 'a>,
    /// It stays `None` while all bytes are ASCII, on which the encodings agree.
    encoding: Option<&'static Encoding>,
    /// An earlier file's code page. It is preferred, since a row or two are too few to detect one.
    earlier: Option<&'static Encoding>,
}

impl<'a> TextStream<'a> {
    /// How much the detector sees, from the first byte that is not ASCII.
    const SAMPLE_BYTES: usize = 64 << 10;

    /// `label` is the encoding that the user stated, and `earlier` that of an earlier file.
    pub fn new(
        source: &'a mut dyn Read,
        label: Option<&str>,
        earlier: Option<&str>,
    ) -> Result<Self> {
        let earlier = earlier.and_then(|label| Encoding::for_label(label.as_bytes()));
        let mut text = Self {
            bytes: Vec::new(),
            is_complete: false,
            source: Box::new(source),
            encoding: None,
            earlier: earlier
                .filter(|&encoding| encoding != UTF_8 && encoding.is_ascii_compatible()),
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

    /// How much to read when what there is holds no whole row.
    pub fn doubled_size(&self) -> Result<usize> {
        if self.bytes.len() > MAX_ROW_BYTES {
            let mut problem = oversized("A row", MAX_ROW_BYTES);
            problem
                .detail
                .push_str(" If a quote is never closed, `quoting=none` reads it as text.");
            return Err(problem);
        }
        Ok((2 * self.bytes.len()).clamp(4096, MAX_ROW_BYTES + 1))
    }

    pub fn encoding_label(&self) -> String {
        self.encoding.unwrap_or(UTF_8).name().to_ascii_lowercase()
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
