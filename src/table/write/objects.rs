//! Rows as JSON objects.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::table::{Cell, Table, cells::exact_integer};

impl Table {
    /// Those of `rows` that the table has, as JSON objects. A gap is `null`.
    pub fn objects(&self, rows: Range<usize>) -> Vec<Map<String, Value>> {
        let value = |cell| match cell {
            Cell::Gap => Value::Null,
            Cell::Number(value) => exact_integer(value).map_or(value.into(), Value::from),
            Cell::Time(_) | Cell::Text(_) => cell.to_text().into(),
        };
        let object = |row| {
            self.columns
                .iter()
                .map(|column| (column.name.to_string(), value(column.cell(row))))
                .collect()
        };
        (rows.start..rows.end.min(self.rows)).map(object).collect()
    }
}
