//! Splits delimited text into fields.
//!
//! A field is quoted only if it starts with a quote and ends with one. Any other quote is text, so
//! that a stray one does not swallow the rows after it.

use std::{borrow::Cow, ops::ControlFlow};

use memchr::{memchr, memchr2, memrchr2};

use super::regular;
use crate::table::{Delimiter, Quote, vectorised::bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CsvDialect {
    pub delimiter: Delimiter,
    pub quote: Quote,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Quoted,
    /// Quoted, with escaped quotes inside.
    Escaped,
    /// Starts with a quote, but goes on after the one that would close it.
    Stray,
    /// Starts with a quote, and no other follows.
    Unclosed,
}

/// A field, without the quotes around it.
#[derive(Clone, Copy, Debug)]
pub struct FieldSpan {
    pub start: usize,
    pub end: usize,
    pub quoting: Quoting,
    /// Where the next row starts, if this field ends its own.
    pub next_row: Option<usize>,
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

impl CsvDialect {
    /// The bytes that separate fields: one, given twice, or a space and a tab.
    pub fn separators(self) -> [u8; 2] {
        match self.delimiter {
            Delimiter::Comma => [b','; 2],
            Delimiter::Semicolon => [b';'; 2],
            Delimiter::Tab => [b'\t'; 2],
            Delimiter::Pipe => [b'|'; 2],
            Delimiter::Spaces => [b' ', b'\t'],
            Delimiter::None => [b'\n'; 2],
        }
    }

    fn ends_field(self, byte: u8) -> bool {
        is_line_end(byte) || self.separators().contains(&byte)
    }

    /// The separator, if the text may be [`regular`].
    pub fn regular_separator(self) -> Option<u8> {
        (self.quote == Quote::Double && self.delimiter != Delimiter::Spaces)
            .then(|| self.separators()[0])
    }

    /// Calls `visit` with each field of `text` from the row at `start` on, until it breaks.
    #[inline(always)]
    pub fn split<B>(
        self,
        text: &[u8],
        mut start: usize,
        mut visit: impl FnMut(FieldSpan) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut breaks = Breaks::new(text, start, self.separators());
        let are_runs = self.delimiter == Delimiter::Spaces;
        let mut is_in_row = false;
        while start < text.len() || is_in_row {
            let mut field = FieldSpan { start, end: start, quoting: Quoting::Bare, next_row: None };
            let mut stop = None;
            if are_runs || matches!(text.get(start), Some(b'"' | b' ')) {
                (field, stop) = self.open_field(text, start);
                breaks.seek(stop.unwrap_or(field.start));
            }
            let mut at = breaks.next();
            if stop.is_none() {
                field.end = at;
            }
            if are_runs {
                let next = skip_blanks(text, at);
                at = if text.get(next).is_none_or(|&byte| is_line_end(byte)) { next } else { at };
                breaks.seek(at + 1);
            }
            start = at + 1;
            is_in_row = text.get(at).is_some_and(|&byte| !is_line_end(byte));
            if !is_in_row {
                if text.get(at..at + 2) == Some(b"\r\n") {
                    start = breaks.next() + 1;
                }
                field.next_row = Some(start.min(text.len()));
            }
            visit(field)?;
        }
        ControlFlow::Continue(())
    }

    /// Looks at a field that may be padded or quoted. If it is quoted, also gives where it stops.
    #[inline]
    fn open_field(self, text: &[u8], start: usize) -> (FieldSpan, Option<usize>) {
        let start = match self.delimiter {
            Delimiter::Spaces => skip_blanks(text, start),
            _ => skip_spaces(text, start),
        };
        let field = |start, end, quoting| FieldSpan { start, end, quoting, next_row: None };
        if text.get(start) != Some(&b'"') || self.quote == Quote::None {
            return (field(start, start, Quoting::Bare), None);
        }
        let mut quoting = Quoting::Quoted;
        let escape = if self.quote == Quote::Backslash { b'\\' } else { b'"' };
        let mut from = start + 1;
        while let Some(found) = text.get(from..).and_then(|rest| memchr2(b'"', escape, rest)) {
            let at = from + found;
            if text[at] == b'\\' || text.get(at + 1) == Some(&b'"') {
                (quoting, from) = (Quoting::Escaped, at + 2);
                continue;
            }
            let stop = if self.delimiter == Delimiter::Spaces {
                at + 1
            } else {
                skip_spaces(text, at + 1)
            };
            return match text.get(stop) {
                Some(&byte) if !self.ends_field(byte) => {
                    (field(start, start, Quoting::Stray), None)
                }
                _ => (field(start + 1, at, quoting), Some(stop)),
            };
        }
        (field(start, start, Quoting::Unclosed), None)
    }

    /// The text of a field.
    pub fn unescape(self, text: &str, field: FieldSpan) -> Cow<'_, str> {
        let raw = &text[field.start..field.end];
        match (field.quoting, self.quote) {
            (Quoting::Escaped, Quote::Backslash) => {
                let parts =
                    raw.split("\\\\").map(|part| part.replace("\\\"", "\"").replace("\"\"", "\""));
                parts.collect::<Vec<_>>().join("\\").into()
            }
            (Quoting::Escaped, _) => raw.replace("\"\"", "\"").into(),
            _ => raw.into(),
        }
    }

    /// The start of the last row that begins at or before `limit`. It looks only at quotes and line
    /// ends.
    pub fn last_row_start(self, text: &[u8], limit: usize) -> usize {
        let has_quotes = memchr(b'"', &text[..limit]).is_some();
        if !has_quotes || self.quote == Quote::None {
            return memrchr2(b'\n', b'\r', &text[..limit]).map_or(0, |end| end + 1);
        }
        let mut row_start = 0;
        if let Some(separator) = self.regular_separator() {
            let mut last = None;
            regular::scan(&text[..limit.saturating_sub(1)], separator, |block| {
                last =
                    block.line_ends.checked_ilog2().map(|bit| block.start + bit as usize).or(last);
                true
            });
            row_start = last.map_or(0, |end| regular::next_row(text, end));
        }
        let mut from = row_start;
        while from < limit {
            let quote = memchr(b'"', &text[from..limit]);
            let quote = quote.map_or(limit, |found| from + found);
            if let Some(found) = memrchr2(b'\n', b'\r', &text[from..quote]) {
                row_start = from + found + 1;
            }
            let padding = text[from..quote].iter().rev().take_while(|&&byte| byte == b' ').count();
            let starts_field = quote == padding
                || self.ends_field(text[quote - padding - 1])
                || self.ends_field(text[quote - 1]);
            from = match (quote < limit && starts_field).then(|| self.open_field(text, quote)) {
                Some((FieldSpan { quoting: Quoting::Unclosed, .. }, _)) => break,
                Some((_, Some(stop))) => stop,
                _ => quote + 1,
            };
        }
        row_start
    }
}

fn skip_spaces(text: &[u8], start: usize) -> usize {
    start + text[start..].iter().take_while(|&&byte| byte == b' ').count()
}

fn skip_blanks(text: &[u8], start: usize) -> usize {
    start + text[start..].iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count()
}

/// The positions of separators and line ends, found 64 bytes at a time.
///
/// With a search for each field instead, an upload of space-separated numbers takes 1.5 times the
/// processor time.
struct Breaks<'a> {
    text: &'a [u8],
    separators: [u8; 2],
    block: usize,
    /// A bit for each break in the block that has not been given yet.
    pending: u64,
}

impl<'a> Breaks<'a> {
    fn new(text: &'a [u8], block: usize, separators: [u8; 2]) -> Self {
        Self { text, separators, block, pending: breaks_in(text, block, separators) }
    }

    /// The next break. The end of the text is one.
    #[inline(always)]
    fn next(&mut self) -> usize {
        while self.pending == 0 {
            self.block += 64;
            self.pending = breaks_in(self.text, self.block, self.separators);
        }
        let at = self.block + self.pending.trailing_zeros() as usize;
        self.pending &= self.pending - 1;
        at
    }

    /// Passes over the breaks before `position`.
    #[inline(always)]
    fn seek(&mut self, position: usize) {
        if position >= self.block + 64 {
            self.block = position;
            self.pending = breaks_in(self.text, position, self.separators);
        } else {
            self.pending &= u64::MAX << position.saturating_sub(self.block);
        }
    }
}

#[inline(never)]
fn breaks_in(text: &[u8], block: usize, [one, other]: [u8; 2]) -> u64 {
    let rest = text.get(block..).unwrap_or_default();
    let bytes = rest.first_chunk::<64>().copied().unwrap_or_else(|| {
        let mut padded = [b'\n'; 64];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    bits(&bytes, |byte| (byte == one) | (byte == other) | (byte == b'\n') | (byte == b'\r'))
}

/// The text inside `="00123"`, with which exports keep a spreadsheet from reading it as a number.
pub fn inside_formula(field: &str) -> Option<&str> {
    field.strip_prefix("=\"")?.strip_suffix('"').filter(|text| !text.contains('"'))
}

/// The position after each line end.
pub fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes);
    ends.filter(|&at| bytes.get(at..at + 2) != Some(b"\r\n")).map(|at| at + 1)
}
