//! Values as text for a terminal. Names and cells are other people's text, so all that is printed
//! passes through [`safe`] or [`safe_json`].

use std::fmt::Write as _;

use serde_json::Value;

use super::reading::in_flags;

const SIGNIFICANT_DIGITS: i32 = 5;

/// Whether a terminal would act on `character`, or reorder its line for it, rather than draw it.
fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with each control character spelled out.
pub fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Indented JSON. serde_json escapes only the controls below the space; the others can occur only
/// inside strings, where `\uXXXX` means the same.
pub fn safe_json(value: &Value) -> String {
    let mut shown = String::new();
    for character in format!("{value:#}").chars() {
        if character != '\n' && steers_terminal(character) {
            let _ = write!(shown, "\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Five significant digits, or all those before the point.
fn number(value: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    if !(1e-4..1e12).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    let decimals = (SIGNIFICANT_DIGITS - 1 - value.abs().log10().floor() as i32).max(0) as usize;
    let fixed = format!("{value:.decimals$}");
    if decimals == 0 { fixed } else { fixed.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// Any JSON value on one safe line; `null` is empty.
pub fn plain(value: &Value) -> String {
    let nested = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) => format!("[{}]", plain(value)),
        _ => plain(value),
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => safe(text),
        Value::Number(figure) if figure.is_f64() => figure.as_f64().map(number).unwrap_or_default(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::Array(items) => items.iter().map(nested).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| format!("{}={}", safe(name), nested(value)))
            .collect::<Vec<_>>()
            .join(" "),
    }
}

/// As [`plain`], but a number keeps all its digits.
pub fn exact(value: &Value) -> String {
    if value.is_number() { value.to_string() } else { plain(value) }
}

/// The elements of an array; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A line for each field of `record` that has a value.
pub fn fields(record: &Value) -> String {
    let given = record.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let lines = given.map(|(name, value)| format!("{:<12} {}", safe(name), plain(value)));
    lines.collect::<Vec<_>>().join("\n")
}

/// One paragraph for each `message` in `notes`, after `label`.
pub fn messages(label: &str, notes: &Value) -> Vec<String> {
    items(notes)
        .iter()
        .map(|note| format!("{label}: {}", in_flags(&plain(&note["message"]))))
        .collect()
}

/// Prints warnings that the command's result does not hold, even under `--json`.
pub fn warn(warnings: &Value) {
    for message in messages("warning", warnings) {
        eprintln!("{message}");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\u{9b}31m\u{7}\r\n\u{202e}价格";

    #[test]
    fn spells_out_what_would_steer_a_terminal() {
        assert_eq!(safe(HOSTILE), r"a\u{1b}[2J\u{9b}31m\u{7}\r\n\u{202e}价格");
    }

    #[test]
    fn safe_json_reads_back_the_same() {
        let value = json!({ HOSTILE: HOSTILE });
        let shown = safe_json(&value);
        assert!(shown.chars().all(|character| character == '\n' || !steers_terminal(character)));
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
    }

    #[test]
    fn rounds_numbers_for_reading() {
        let shown = [293_081.46, 1200.0, -3.630_29, 0.5, 9.999_999, 1.234_5e-9].map(number);
        assert_eq!(shown, ["293081", "1200", "-3.6303", "0.5", "10", "1.23e-9"]);
    }
}
