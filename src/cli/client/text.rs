//! Values as text for a terminal. Names and cells are other people's text, so all that is printed
//! passes through [`safe`] or [`safe_json`].

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use serde_json::Value;

use super::{
    failure::{Failure, Result},
    upload::in_flags,
};

const SIGNIFICANT_DIGITS: i32 = 5;
const NOTHING: &str = "  (none)";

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
pub fn number(value: f64) -> String {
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

/// A table of cells that are already safe. Empty columns are left out, and numbers align right.
pub fn grid(header: &[String], rows: &[Vec<String>]) -> String {
    let filled = |column: usize| {
        rows.iter().filter_map(move |row| row.get(column)).filter(|cell| !cell.is_empty())
    };
    let kept: Vec<usize> = (0..header.len()).filter(|&at| filled(at).next().is_some()).collect();
    let pick = |row: &[String]| -> Vec<String> {
        kept.iter().map(|&at| row.get(at).cloned().unwrap_or_default()).collect()
    };

    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(pick(header));
    table.add_rows(rows.iter().map(|row| pick(row)));
    // Wrapping helps only while each column keeps room for a word or a number.
    if table.width().is_some_and(|width| usize::from(width) >= 12 * kept.len()) {
        table.set_content_arrangement(ContentArrangement::Dynamic);
    }
    for (column, &at) in table.column_iter_mut().zip(&kept) {
        column.set_padding((2, 0));
        if filled(at).all(|cell| cell.parse::<f64>().is_ok()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A table with a row for each record, and a column for each `(heading, JSON pointer)`.
pub fn table(records: &[Value], columns: &[(&str, &str)]) -> String {
    if records.is_empty() {
        return NOTHING.to_owned();
    }
    let header: Vec<String> = columns.iter().map(|(heading, _)| safe(heading)).collect();
    let cell = |record: &Value, at: &str| {
        let text = record.pointer(at).map(plain).unwrap_or_default();
        // A time is shown to the second.
        text.split_once('.')
            .filter(|_| at.ends_with("_at"))
            .map_or(text.clone(), |(time, _)| format!("{time}Z"))
    };
    let row = |record| columns.iter().map(|(_, at)| cell(record, at)).collect();
    grid(&header, &records.iter().map(row).collect::<Vec<_>>())
}

/// A table with a column for each field of the first record, each cell as `word` gives it.
pub fn table_of_fields(records: &[Value], word: fn(&Value) -> String) -> String {
    let Some(first) = records.first().and_then(Value::as_object) else {
        return NOTHING.to_owned();
    };
    let header: Vec<String> = first.keys().map(|name| safe(name)).collect();
    let row = |record: &Value| first.keys().map(|name| word(&record[name])).collect();
    grid(&header, &records.iter().map(row).collect::<Vec<_>>())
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

/// Writes `text` and a line end to standard output.
pub fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(output_failure)
}

pub fn output_failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::PipeClosed,
        _ => Failure::local("write the output", error),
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
        let shown = table(&[json!({ "cell": { HOSTILE: [HOSTILE] } })], &[(HOSTILE, "/cell")]);
        assert_eq!(shown.chars().filter(|&character| steers_terminal(character)).count(), 1);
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
