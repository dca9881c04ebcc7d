//! What one cell can mean, whichever format it came from.

mod batch;
mod date;
mod level;
mod number;
mod plain;

use std::borrow::Cow;

pub use batch::{BATCH, Counts, NumberBatch};
pub use date::{Date, format_clock, format_datetime, midnight, parse_date, time_from_number};
pub use level::{Gaps, MISSING_WORDS, is_missing_word, level_key};
pub use number::{
    LONG_WHOLE_NUMBER, Number, exact_integer, format_number, is_currency, is_unit, parse_number,
    write_number,
};

use super::Decimal;

/// A cell as a file holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Gap,
    Number(f64),
    /// Seconds since 1970 UTC.
    Time(f64),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    /// The text without the spaces around it, or a gap if nothing else is there.
    #[inline]
    pub fn trimmed(text: &'a str) -> Self {
        let is_tight = |bytes: &[u8]| match bytes {
            [first, .., last] => first.is_ascii_graphic() && last.is_ascii_graphic(),
            _ => false,
        };
        if is_tight(text.as_bytes()) {
            return Self::Text(text);
        }
        // Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
        let is_blank =
            |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}');
        match text.trim_matches(is_blank) {
            "" => Self::Gap,
            text => Self::Text(text),
        }
    }

    /// The cell as text, which is empty for a gap.
    #[inline]
    pub fn to_text(self) -> Cow<'a, str> {
        match self {
            Self::Gap => "".into(),
            Self::Number(value) => format_number(value).into(),
            Self::Time(seconds) => format_datetime(seconds).into(),
            Self::Text(text) => text.into(),
        }
    }

    pub(super) fn meaning(self) -> Meaning {
        match self {
            Self::Gap => Meaning::Gap,
            Self::Number(value) if value.is_finite() => Meaning::Number(Number::exactly(value)),
            Self::Number(_) => Meaning::Other,
            Self::Time(seconds) => Meaning::Date(Date::exactly(seconds)),
            Self::Text(text) => Meaning::of(text),
        }
    }
}

/// What a cell would be in a number or date column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Gap,
    Number(Number),
    Date(Date),
    Other,
}

impl Meaning {
    /// No number or date is written at greater length.
    const LONGEST: usize = 80;

    fn of(text: &str) -> Self {
        if text.len() > Self::LONGEST && !text.bytes().all(|byte| b"+-.0123456789".contains(&byte))
        {
            return Self::Other;
        }
        // MySQL writes a missing date as zeros.
        if is_missing_word(text) || text.starts_with("0000-00-00") {
            return Self::Gap;
        }
        // Between ordinary digits, the Chinese comma lists numbers.
        if text.contains('，') && text.contains(|c: char| c.is_ascii_digit()) {
            return Self::Other;
        }
        let text = narrowed(text);
        if !text.bytes().any(|byte| byte.is_ascii_digit()) {
            return Self::Other;
        }
        let number = parse_number(&text).map(Self::Number);
        number.or_else(|| parse_date(&text).map(Self::Date)).unwrap_or(Self::Other)
    }

    pub fn number(self, mark: Decimal) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number.value(mark)),
            _ => None,
        }
    }

    /// Whether this is a number or a date.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Number(_) | Self::Date(_))
    }
}

/// Replaces full-width forms, typographic minus signs and unusual spaces by their ASCII twins.
fn narrowed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let narrow = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((c as u32 - 0xfee0) as u8),
        '\u{2212}' | '\u{2013}' => '-',
        '\u{2019}' => '\'',
        c if c.is_whitespace() => ' ',
        c => c,
    };
    text.chars().map(narrow).collect()
}

/// The start of a user's text, for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
