//! Numbers as people write them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    plain::{EXACT_DIGITS, parse_plain},
    unit::{is_currency, known_unit},
};

/// Whole numbers from this size on may lose digits as `f64`. In every format they stay text, as ids.
pub const LONG_WHOLE_NUMBER: f64 = 10u64.pow(EXACT_DIGITS as u32) as f64;

/// The decimal mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Decimal {
    #[default]
    #[serde(rename = ".", alias = "point", alias = "dot")]
    Point,
    #[serde(rename = ",", alias = "comma")]
    Comma,
}

/// A cell that is a number under at least one decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WrittenNumber {
    /// The value with a decimal point, and with a decimal comma. `1,234` has both.
    pub by_mark: [Option<f64>; 2],
    pub unit: Option<&'static str>,
    /// Digits that would be damaged as a number: a leading zero, or too many of them.
    pub is_code: bool,
}

impl WrittenNumber {
    pub(super) fn exactly(value: f64) -> Self {
        Self { by_mark: [Some(value); 2], unit: None, is_code: false }
    }

    /// The mark matters only where both give a number.
    pub fn value(self, mark: Decimal) -> f64 {
        self.by_mark[mark as usize].or(self.by_mark[1 - mark as usize]).unwrap_or(f64::NAN)
    }
}

/// Reads signs, accountants' brackets, currencies, units, thousands separators and exponents.
pub fn parse_number(text: &str) -> Option<WrittenNumber> {
    let plain = parse_plain(text.as_bytes(), 0, text.len(), b'.');
    if let Some(plain) = plain.filter(|plain| !plain.is_ambiguous) {
        let by_mark = [Some(plain.value), (!plain.has_mark).then_some(plain.value)];
        return Some(WrittenNumber { by_mark, ..WrittenNumber::exactly(plain.value) });
    }
    let (first, last) = digit_span(text)?;
    let start = first - usize::from(text[..first].ends_with(['.', ',']));
    let mut end = last + 1 + usize::from(text[last + 1..].starts_with('.'));
    if text.ends_with(" m2") || text.ends_with(" m3") {
        end = text.len() - 3;
    }
    let body = text.get(start..end)?;
    // Dates and ids end here, before the work that follows.
    if !could_be_digits(body) {
        return None;
    }
    let (sign, unit) = read_affixes(&text[..start], &text[end..])?;
    let read = |mark, group| Some(sign * read_digits(body, mark, group)?);
    let by_mark = [read(b'.', b','), read(b',', b'.')];
    // A large amount ends in zeros, where an id has digits to lose.
    let is_long = body.len() > EXACT_DIGITS && !body.ends_with("000000");
    let is_code = unit.is_none()
        && body.bytes().all(|byte| byte.is_ascii_digit())
        && (is_long || body.len() > 1 && body.starts_with('0') && start == 0);
    (by_mark != [None; 2]).then_some(WrittenNumber { by_mark, unit, is_code })
}

/// The positions of the first and the last digit.
pub fn digit_span(text: &str) -> Option<(usize, usize)> {
    let bytes = text.as_bytes();
    Some((bytes.iter().position(u8::is_ascii_digit)?, bytes.iter().rposition(u8::is_ascii_digit)?))
}

/// Whether these are only digits, marks, separators of thousands and an exponent.
fn could_be_digits(body: &str) -> bool {
    let mut last = 0;
    body.bytes().all(|byte| {
        let is_after_e = std::mem::replace(&mut last, byte) | 0x20 == b'e';
        matches!(byte, b'0'..=b'9' | b'.' | b',' | b' ' | b'\'' | b'e' | b'E')
            || is_after_e && matches!(byte, b'+' | b'-')
    })
}

/// The sign and the unit that stand around a number's digits.
fn read_affixes(before: &str, after: &str) -> Option<(f64, Option<&'static str>)> {
    if before.is_empty() && after.is_empty() {
        return Some((1.0, None));
    }
    let is_sign = |c: char| matches!(c, '-' | '+' | '(' | ')' | ' ');
    let (prefix, suffix) = (before.trim_matches(is_sign), after.trim_matches(is_sign));
    let unit = match (prefix, suffix) {
        ("", "") => None,
        (prefix, "") => Some(known_unit(prefix).filter(|unit| is_currency(unit))?),
        // One letter needs a space, or flat `12m` would be a length.
        ("", _) if after.len() == 1 && !matches!(after, "%" | "$") => return None,
        ("", _) if after.trim_start().starts_with('-') => return None,
        ("", suffix) => Some(known_unit(suffix)?),
        _ => return None,
    };
    let signs = before.chars().chain(after.chars()).filter(|&c| is_sign(c) && c != ' ');
    let signs: String = signs.collect();
    let sign = match signs.as_str() {
        "" => 1.0,
        "+" if before.contains('+') => 1.0,
        // `USD-12` is a code, where `$-12` is an amount.
        "-" if !(before.ends_with('-') && before.starts_with(char::is_alphabetic)) => -1.0,
        "()" if before.contains('(') && after.contains(')') => -1.0,
        _ => return None,
    };
    let usual = |unit| match unit {
        "USD" | "US$" => "$",
        "EUR" => "€",
        "GBP" => "£",
        "RMB" | "元" => "CNY",
        _ => unit,
    };
    Some((sign, unit.map(usual)))
}

fn read_digits(body: &str, mark: u8, group: u8) -> Option<f64> {
    let body = body.as_bytes();
    let whole_end = body.iter().position(|&byte| byte == mark || byte | 0x20 == b'e');
    let (whole, rest) = body.split_at(whole_end.unwrap_or(body.len()));
    if let Some(&separator) = whole.iter().find(|byte| !byte.is_ascii_digit())
        && !([group, b' ', b'\''].contains(&separator) && is_grouped(whole, separator))
    {
        return None;
    }
    if rest.contains(&group) {
        return None;
    }
    let rest = rest.iter().map(|&byte| if byte == mark { b'.' } else { byte });
    let digits: Vec<u8> = whole.iter().copied().filter(u8::is_ascii_digit).chain(rest).collect();
    fast_float2::parse(digits).ok().filter(|value: &f64| value.is_finite())
}

/// Whether the digits come in threes, or as in India's `12,34,567`.
fn is_grouped(whole: &[u8], separator: u8) -> bool {
    let groups: Vec<&[u8]> = whole.split(|&byte| byte == separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let middle_has = |size| middle.iter().all(|group| group.len() == size);
    groups.iter().all(|group| group.iter().all(u8::is_ascii_digit))
        && (1..=3).contains(&first.len())
        && first[0] != b'0'
        && last.len() == 3
        && (middle_has(3) || separator == b',' && first.len() < 3 && middle_has(2))
}

/// The shortest text that reads back as `value`. A whole number has no `.0`.
pub fn format_number(value: f64) -> String {
    write_number(value, str::to_owned)
}

/// Lends `write` the text that [`format_number`] gives.
pub fn write_number<T>(value: f64, write: impl FnOnce(&str) -> T) -> T {
    match exact_integer(value) {
        Some(whole) => write(itoa::Buffer::new().format(whole)),
        None => write(zmij::Buffer::new().format(value)),
    }
}

/// `value`, if it is whole and surely has all of its digits.
#[inline]
pub fn exact_integer(value: f64) -> Option<i64> {
    (value.abs() < LONG_WHOLE_NUMBER && value == value as i64 as f64).then_some(value as i64)
}
