//! When two cells are the same level, and when a cell stands for a gap.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::{cell::Cell, number::format_number, text::narrowed};

/// In lower case; see [`is_missing_word`].
pub const MISSING_WORDS: [&str; 30] = [
    "na",
    "n/a",
    "n.a.",
    "n.a",
    "nan",
    "-nan",
    "nat",
    "<na>",
    "null",
    "(null)",
    "none",
    "nil",
    "missing",
    "unknown",
    "undefined",
    "?",
    "-",
    "--",
    "---",
    ".",
    "..",
    "\\n",
    "\u{2013}",
    "\u{2014}",
    "#n/a",
    "#na",
    "#null!",
    "n/d",
    "无",
    "缺失",
];

/// Whether this is a usual word for a gap. It is one only in a number or date column.
pub fn is_missing_word(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || text.len() < 10
            && !text.ends_with(|c: char| c.is_ascii_digit())
            && MISSING_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether this is how a program writes a gap. Unlike `none` or `unknown`, it is seldom an answer.
pub fn is_gap_marker(text: &str) -> bool {
    const MARKERS: [&str; 9] = ["na", "n/a", "nan", "<na>", "null", "(null)", "#n/a", "\\n", "?"];
    MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text.trim()))
}

/// The identity of a level. Letter case, spacing, Unicode form and the spelling of a number make no
/// difference to it; leading zeros do.
pub fn level_key(text: &str) -> Cow<'_, str> {
    let Cell::Text(text) = Cell::trimmed(text) else { return "".into() };
    let is_folded = |byte: u8| (b' '..=b'~').contains(&byte) && !byte.is_ascii_uppercase();
    let key: Cow<str> = if text.bytes().all(is_folded) && !text.contains("  ") {
        text.into()
    } else {
        let lower = match text.is_ascii() {
            true => text.to_ascii_lowercase(),
            false => narrowed(text).nfc().collect::<String>().to_lowercase(),
        };
        lower.split_whitespace().collect::<Vec<_>>().join(" ").into()
    };
    shortest_spelling(&key).map_or(key, Cow::Owned)
}

/// `3.0` as `3` and `2.50` as `2.5`. Digits are only dropped, so that long ids stay apart.
fn shortest_spelling(text: &str) -> Option<String> {
    let (whole, fraction) = text.split_once('.')?;
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(whole.strip_prefix('-').unwrap_or(whole)) {
        return None;
    }
    if is_digits(fraction) {
        return Some(text.trim_end_matches('0').trim_end_matches('.').to_owned());
    }
    // NumPy saves the label 1 as 1.000000000000000000e+00.
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(format_number)
}
