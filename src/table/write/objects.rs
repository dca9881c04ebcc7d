//! Rows as JSON objects.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::table::{
    Cell, ReadAs, Table,
    cells::{exact_integer, format_time_in},
};

impl Table {
    /// Those of `rows` that the table has, as JSON objects. A gap is `null`, and a time has the offset
    /// of the clock that `read_as` gives its column.
    pub fn objects(&self, rows: Range<usize>, read_as: &ReadAs) -> Vec<Map<String, Value>> {
        let value = |cell, name: &str| match cell {
            Cell::Gap => Value::Null,
            Cell::Number(value) => exact_integer(value).map_or(value.into(), Value::from),
            Cell::Time(time) => format_time_in(time, read_as.column(name).shown_zone()).into(),
            Cell::Text(text) => text.into(),
        };
        let object = |row| {
            self.columns
                .iter()
                .map(|column| (column.name.to_string(), value(column.cell(row), &column.name)))
                .collect()
        };
        (rows.start..rows.end.min(self.rows)).map(object).collect()
    }
}
