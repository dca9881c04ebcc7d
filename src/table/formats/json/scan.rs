//! Reads JSON values in place.
//!
//! serde_json would refuse the bare `NaN` that Python writes for a gap, and could not resume in the
//! middle of an array when more of a stream arrives. It still decodes escaped strings.

use std::borrow::Cow;

use memchr::memchr2;

use crate::{
    problem::{Code, Problem},
    table::{
        Cell,
        cells::LONG_WHOLE_NUMBER,
        limits::{MAX_NESTING, unreadable},
    },
};

/// Why scanning stopped.
#[derive(Debug)]
pub enum ScanError {
    /// What should have stood at the scanner's position.
    Expected(&'static str),
    Refused(Box<Problem>),
}

impl From<Problem> for ScanError {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

pub type ScanResult<T> = Result<T, ScanError>;

#[derive(Clone, Copy, Debug)]
pub struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is neither space nor part of a comment or a Markdown fence.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                b'/' | b'`' if self.skip_comment() => {}
                byte => return Some(byte),
            }
        }
    }

    #[cold]
    fn skip_comment(&mut self) -> bool {
        let rest = self.rest();
        let is_comment = rest.starts_with(b"//") || rest.starts_with(b"```");
        if is_comment {
            self.at += memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        }
        is_comment
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Whether these brackets come next.
    pub fn opens(mut self, brackets: &[u8]) -> bool {
        brackets.iter().all(|&bracket| self.eat(bracket))
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8, what: &'static str) -> ScanResult<()> {
        if self.eat(byte) { Ok(()) } else { Err(ScanError::Expected(what)) }
    }

    /// Moves to the next item of an array or object, or past its `close` and gives false. A comma
    /// may follow the last item.
    #[inline(always)]
    pub fn has_item(&mut self, close: u8, is_first: bool) -> ScanResult<bool> {
        let is_apart = is_first || self.eat(b',');
        match self.eat(close) {
            false if !is_apart => Err(ScanError::Expected("a comma or a closing bracket")),
            is_closed => Ok(!is_closed),
        }
    }

    pub fn string(&mut self) -> ScanResult<Cow<'a, str>> {
        self.expect(b'"', "a name in double quotes")?;
        let (start, mut is_escaped) = (self.at, false);
        while let Some(found) = memchr2(b'"', b'\\', self.rest()) {
            let end = self.at + found;
            if self.text.as_bytes()[end] == b'\\' {
                (self.at, is_escaped) = ((end + 2).min(self.text.len()), true);
                continue;
            }
            self.at = end + 1;
            if !is_escaped {
                return Ok(self.text[start..end].into());
            }
            let decoded = serde_json::from_str::<String>(&self.text[start - 1..=end]);
            return decoded
                .map(Cow::Owned)
                .map_err(|_| ScanError::Expected("valid escapes in the string"));
        }
        self.at = self.text.len();
        Err(ScanError::Expected("a closing quote"))
    }

    pub fn key(&mut self) -> ScanResult<Cow<'a, str>> {
        let key = self.string()?;
        self.expect(b':', "a colon")?;
        Ok(key)
    }

    /// A number or a word. A whole number too long for `f64` stays text, as it would in a CSV file.
    #[inline(always)]
    pub fn literal(&mut self) -> ScanResult<Cell<'a>> {
        let rest = self.rest();
        match fast_float2::parse_partial::<f64, _>(rest) {
            Ok((value, length)) => {
                let start = self.at;
                self.at += length;
                let is_whole = || rest[1..length].iter().all(u8::is_ascii_digit);
                let is_long = value.abs() >= LONG_WHOLE_NUMBER && is_whole();
                Ok(if is_long {
                    Cell::Text(&self.text[start..self.at])
                } else {
                    Cell::Number(value)
                })
            }
            Err(_) => {
                let word = ["null", "true", "false"]
                    .into_iter()
                    .find(|word| rest.starts_with(word.as_bytes()));
                let word = word.ok_or(ScanError::Expected("a value"))?;
                self.at += word.len();
                Ok(if word == "null" { Cell::Gap } else { Cell::Text(word) })
            }
        }
    }

    /// Passes over a value that lies `depth` levels deep, and gives its text.
    pub fn skip_value(&mut self, depth: usize) -> ScanResult<&'a str> {
        check_depth(depth)?;
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'"') => drop(self.string()?),
            Some(b'[' | b'{') => {
                self.items(|scanner, _| scanner.skip_value(depth + 1).map(drop))?
            }
            _ => drop(self.literal()?),
        }
        Ok(&self.text[start..self.at])
    }

    /// Calls `visit` at each value of an array, or of an object with its key. It must take the
    /// value.
    pub fn items(
        &mut self,
        mut visit: impl FnMut(&mut Self, Option<Cow<'a, str>>) -> ScanResult<()>,
    ) -> ScanResult<()> {
        let close = self.open()?;
        let mut is_first = true;
        while self.has_item(close, std::mem::take(&mut is_first))? {
            let key = if close == b'}' { Some(self.key()?) } else { None };
            visit(self, key)?;
        }
        Ok(())
    }

    /// Refuses what stands here in place of `expected`.
    pub fn malformed(&self, expected: &str) -> Problem {
        let rest = &self.rest()[..self.rest().len().min(20)];
        let found = match String::from_utf8_lossy(rest).lines().next() {
            Some(text) => format!("`{text}`"),
            None => "the end of the file".to_owned(),
        };
        let detail = format!("The JSON is not valid: expected {expected}, but found {found}.");
        Problem::new(Code::MalformedRequest, detail)
    }

    /// Enters an array or an object, and gives the byte that will close it.
    pub fn open(&mut self) -> ScanResult<u8> {
        if self.eat(b'{') {
            Ok(b'}')
        } else {
            self.expect(b'[', "an object or an array").map(|()| b']')
        }
    }
}

pub fn check_depth(depth: usize) -> ScanResult<()> {
    if depth > MAX_NESTING {
        return Err(
            unreadable(format!("The JSON is nested more than {MAX_NESTING} levels deep.")).into()
        );
    }
    Ok(())
}
