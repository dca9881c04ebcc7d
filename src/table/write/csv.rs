//! Rows as CSV.

use crate::table::{
    Batch, Cell,
    cells::{format_time_in, parse_number, write_number},
    inputs::OwnCells,
};

/// Writes CSV that is safe to open in a spreadsheet.
#[derive(Debug, Default)]
pub struct CsvWriter {
    out: Vec<u8>,
    cells_in_row: usize,
    row_has_text: bool,
}

impl CsvWriter {
    pub fn cell(&mut self, cell: Cell<'_>) {
        if self.cells_in_row > 0 {
            self.out.push(b',');
        }
        self.cells_in_row += 1;
        let before = self.out.len();
        match cell {
            Cell::Number(value) if !value.is_finite() => {}
            Cell::Number(value) => write_number(value, |text| self.out.extend(text.as_bytes())),
            Cell::Text(text) => self.text(text),
            _ => self.out.extend_from_slice(cell.to_text().as_bytes()),
        }
        self.row_has_text |= self.out.len() > before;
    }

    /// Repeats a row's own cells. A dataset's times get the offset of their column's clock.
    pub fn own_cells(&mut self, batch: &Batch, row: usize) {
        for (position, cell) in batch.cells(row).enumerate() {
            match (cell, &batch.own) {
                (Cell::Time(time), OwnCells::Stored(table, read_as)) => {
                    let zone = read_as.column(&table.columns[position].name).shown_zone();
                    self.cell(Cell::Text(&format_time_in(time, zone)));
                }
                _ => self.cell(cell),
            }
        }
    }

    /// Text that a spreadsheet would run as a formula gets an apostrophe in front; a number does
    /// not. Semicolons and tabs are quoted too, since some spreadsheets split at them.
    fn text(&mut self, text: &str) {
        let is_number = || {
            text.starts_with(['+', '-'])
                && (text.bytes().skip(1).all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
                    || parse_number(text).is_some())
        };
        let starts_formula =
            text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        let guard = if starts_formula && !is_number() { "'" } else { "" };
        if text.bytes().any(|byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\r' | b'\n')) {
            self.out.extend(format!("\"{guard}{}\"", text.replace('"', "\"\"")).bytes());
        } else {
            self.out.extend_from_slice(guard.as_bytes());
            self.out.extend_from_slice(text.as_bytes());
        }
    }

    pub fn end_row(&mut self) {
        // Readers skip an empty line, and the row with it.
        if self.cells_in_row == 1 && !self.row_has_text {
            self.out.extend_from_slice(b"\"\"");
        }
        self.out.push(b'\n');
        (self.cells_in_row, self.row_has_text) = (0, false);
    }

    /// What has been written since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }
}
