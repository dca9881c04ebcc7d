//! A cell as a file holds it.

use std::borrow::Cow;

use super::{date::format_datetime, number::format_number};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Gap,
    Number(f64),
    /// Seconds since 1970 on the column's clock, or in UTC where the file declares a zone.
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
}
