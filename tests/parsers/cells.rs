//! Lines of text as the cells of a number column, and of a date column.

use fitd::table::{
    Cell, ColumnType, Input, InputReader, Limits, ReadAs, ReadOptions, Values, level_key,
    read_table,
};
use serde_json::{Value, json};

fn numbers(values: &Values) -> Option<Vec<f64>> {
    if let Values::Numbers(numbers) = values { Some(numbers.iter().collect()) } else { None }
}

/// As a model reads them from a request.
fn read(cells: &[&str], kind: ColumnType) -> Option<Vec<f64>> {
    let reader = InputReader::new(&[Input { name: "cell".into(), kind }], &ReadAs::default());
    let body = cells.iter().map(|cell| json!({"cell": cell})).collect::<Value>().to_string();
    let read = reader.read(body.as_bytes(), &ReadOptions::default(), &Limits::default());
    numbers(&read.ok()?.0.columns[0].values)
}

pub fn check(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let cells: Vec<&str> = text.lines().take(16).collect();
    for kind in [ColumnType::Number, ColumnType::Datetime] {
        // Together they settle the decimal mark and the order of days and months.
        let together = read(&cells, kind).unwrap_or_default();
        let alone = cells.iter().filter_map(|cell| read(&[cell], kind)).flatten();
        for value in alone.chain(together).filter(|value| !value.is_nan()) {
            assert!(value.is_finite());
            // What fitd writes, it reads again. Times are written to the microsecond.
            let (cell, tolerance) = match kind {
                ColumnType::Number => (Cell::Number(value), 0.0),
                _ => (Cell::Time(value), 1e-6_f64.max(value.abs() * f64::EPSILON)),
            };
            let written = cell.to_text();
            let again = read(&[&written], kind).map(|values| values[0]);
            assert!(again.is_some_and(|again| (again - value).abs() <= tolerance), "{written}");
        }
    }
    for cell in &cells {
        if let Some((plain, found)) = plain(cell).zip(read(&[cell], ColumnType::Number)) {
            assert_eq!(found, [plain], "{cell}");
        }
        let key = level_key(cell);
        assert_eq!(level_key(&key), key, "{cell}");
    }
    // An upload has a quicker path for plain numbers. The second column gives it room to look ahead.
    if let Some((cell, plain)) = cells.iter().find_map(|cell| Some((cell, plain(cell)?))) {
        let file = format!("cell,next\n0.5,1\n{cell},0.12345678901234\n");
        let (table, _) = read_table(file.as_bytes(), &ReadOptions::default()).unwrap();
        assert!(numbers(&table.columns[0].values).is_none_or(|found| found == [0.5, plain]));
    }
}

/// What the standard library makes of the cell.
fn plain(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}
