//! What a cell is, taken by itself: a number, a date, a gap or something else.

use super::{
    annotated::{Annotated, is_flag, parse_annotated},
    cell::Cell,
    date::{WrittenDate, parse_date},
    level::is_missing_word,
    number::{Decimal, WrittenNumber, parse_number},
    period::parse_period,
    text::narrowed,
};

impl Cell<'_> {
    pub(in crate::table) fn meaning(self) -> Meaning {
        match self {
            Self::Gap => Meaning::Gap,
            Self::Number(value) if value.is_finite() => {
                Meaning::Number(WrittenNumber::exactly(value))
            }
            Self::Number(_) => Meaning::Other,
            Self::Time(seconds) => Meaning::Date(WrittenDate::exactly(seconds)),
            Self::Text(text) => Meaning::of(text),
        }
    }

    /// The number that a cell of [`Meaning::Other`] is, if its column uses that notation.
    pub(in crate::table) fn annotated(self) -> Option<Annotated> {
        match self {
            Self::Text(text) if text.len() <= Meaning::LONGEST => parse_annotated(&narrowed(text)),
            _ => None,
        }
    }
}

/// What a cell would be in a number or date column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Gap,
    Number(WrittenNumber),
    Date(WrittenDate),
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
        // MySQL writes a missing date as zeros, and statistical offices a missing figure as a colon.
        let is_colon = text
            .strip_prefix(':')
            .is_some_and(|rest| rest.is_empty() || is_flag(rest.trim_start()));
        if is_missing_word(text) || text.starts_with("0000-00-00") || is_colon {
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
        let date = || parse_date(&text).or_else(|| parse_period(&text).map(WrittenDate::exactly));
        number.or_else(|| date().map(Self::Date)).unwrap_or(Self::Other)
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
