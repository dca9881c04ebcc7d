//! Tables for a terminal.

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use indexmap::IndexSet;
use serde_json::Value;

use super::text::{plain, safe};

const NOTHING: &str = "  (none)";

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
pub fn of_columns(records: &[Value], columns: &[(&str, &str)]) -> String {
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

/// A table with a column for each field of the records, each cell as `word` gives it.
pub fn of_fields(records: &[Value], word: fn(&Value) -> String) -> String {
    if records.is_empty() {
        return NOTHING.to_owned();
    }
    let names: IndexSet<&String> =
        records.iter().filter_map(Value::as_object).flat_map(|record| record.keys()).collect();
    let header: Vec<String> = names.iter().map(|name| safe(name)).collect();
    let row = |record: &Value| names.iter().map(|&name| word(&record[name])).collect();
    grid(&header, &records.iter().map(row).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_only_a_later_record_has_gets_a_column() {
        let points = [json!({ "cost": 3 }), json!({ "cost": 2, "held": 5 })];
        assert_eq!(of_fields(&points, plain), "  cost  held\n     3\n     2     5");
    }

    #[test]
    fn headings_and_cells_cannot_steer_a_terminal() {
        let shown = of_columns(&[json!({ "cell": { "\u{7}": ["\u{1b}"] } })], &[("\r", "/cell")]);
        assert_eq!(shown.matches(char::is_control).collect::<String>(), "\n");
    }
}
