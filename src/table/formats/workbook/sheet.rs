//! One sheet of a workbook: its cells, and the table among them.

use std::io::Cursor;

use calamine::{Data, DataRef, ExcelDateTime, Reader, Sheets, Style};

use crate::{
    problem::{Result, Warning},
    table::{
        Cell, Limits,
        cells::{format_clock, format_number, midnight},
        formats::{
            Emitter, PieceSink, ReadContext, ReadSummary, damaged,
            footer::FooterRules,
            layout::{HEAD_ROWS, TableLayout},
        },
        grid::{Grid, Slot},
        limits::check_columns,
    },
};

pub type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

#[derive(Clone, Copy)]
pub struct SheetCell {
    row: u32,
    column: u32,
    pub slot: Slot,
}

/// The cells that are not empty, row by row.
pub struct Worksheet {
    pub name: String,
    pub cells: Vec<SheetCell>,
    /// The first column that has cells, and how many there are from it to the last.
    left: u32,
    pub width: usize,
    /// Only holds the cells' text.
    pub texts: Grid,
    /// Whether the file lists a cell without a value, as it does one that has only a formula.
    has_blanks: bool,
}

impl Worksheet {
    pub fn load(workbook: &mut Workbook<'_>, name: &str, context: ReadContext<'_>) -> Result<Self> {
        let (cells, texts, limits) = (Vec::new(), Grid::default(), context.limits);
        let mut sheet =
            Self { name: name.to_owned(), cells, left: 0, width: 0, texts, has_blanks: false };
        if let Sheets::Xlsx(xlsx) = workbook {
            // One stray cell in a far corner would make a dense range huge.
            let mut cells = xlsx.worksheet_cells_reader(name).map_err(damaged)?;
            let mut units = context.expected.iter().flat_map(|known| known.read_as.units.values());
            let had_percent = units.any(|unit| unit == "%");
            let number_formats: Vec<_> =
                cells.styles().iter().map(|style| NumberFormat::of(style, had_percent)).collect();
            while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
                let mut value = Data::from(cell.get_value().clone());
                if let (Data::Float(number), Some(Some(number_format))) =
                    (&value, number_formats.get(style))
                    && let Some(text) = number_format.show(*number)
                {
                    value = Data::String(text);
                }
                sheet.has_blanks |= value == Data::Empty;
                sheet.add(cell.get_position(), &value, limits)?;
            }
        } else {
            let range = workbook.worksheet_range(name).map_err(damaged)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                sheet.add((top + row as u32, left + column as u32), value, limits)?;
            }
        }
        sheet.cells.sort_by_key(|cell| (cell.row, cell.column));
        let columns = || sheet.cells.iter().map(|cell| cell.column);
        let (left, right) = (columns().min().unwrap_or(0), columns().max());
        (sheet.left, sheet.width) = (left, right.map_or(0, |right| (right - left) as usize + 1));
        check_columns(sheet.width)?;
        Ok(sheet)
    }

    fn add(&mut self, (row, column): (u32, u32), value: &Data, limits: &Limits) -> Result<()> {
        let text;
        let cell = match value {
            Data::Empty => Cell::Gap,
            Data::Int(value) => Cell::Number(*value as f64),
            Data::Float(value) => Cell::Number(*value),
            Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
                Cell::trimmed(text)
            }
            Data::DateTime(time) if time.is_datetime() && time.as_f64() >= 1.0 => {
                seconds_of(time).map_or(Cell::Number(time.as_f64()), Cell::Time)
            }
            Data::DateTime(time) => {
                text = format_clock(time.as_f64() * 86_400.0);
                Cell::Text(&text)
            }
            Data::Bool(_) | Data::Error(_) => {
                text = value.to_string();
                Cell::Text(&text)
            }
        };
        if cell != Cell::Gap {
            self.cells.push(SheetCell { row, column, slot: self.texts.hold(cell)? });
        }
        // A shared string may be used in any number of cells.
        limits.check_held(self.bytes())
    }

    /// Tells of the formulas that no spreadsheet has worked out yet, as when a script wrote them.
    pub fn unsaved_formulas(&self, workbook: &mut Workbook<'_>) -> Result<Option<Warning>> {
        let (true, Sheets::Xlsx(xlsx)) = (self.has_blanks, workbook) else { return Ok(None) };
        let mut cells = xlsx.worksheet_cells_reader(&self.name).map_err(damaged)?;
        let (mut count, mut first) = (0u64, None);
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                count += 1;
                first.get_or_insert(cell.pos);
            }
        }
        Ok(first.map(|(row, column)| {
            let message = format!(
                "Formulas have no saved value, and were read as empty: {count} in all, the first in \
                 cell {}{}. Open the workbook in a spreadsheet and save it, so that they get one.",
                column_letters(column),
                u64::from(row) + 1
            );
            Warning::new("formulas_without_values", message)
        }))
    }

    pub fn bytes(&self) -> u64 {
        (self.texts.text.len() + size_of_val(&self.cells[..])) as u64
    }

    /// A cell that is merged down a column belongs to each of its rows, but is stored in the first.
    pub fn fill_merged(&mut self, workbook: &mut Workbook<'_>, limits: &Limits) -> Result<()> {
        let rows = || self.cells.chunk_by(|a, b| a.row == b.row);
        if rows().all(|row| row.len() == self.width) {
            return Ok(());
        }
        let merged = match workbook {
            Sheets::Xlsx(xlsx) => xlsx.merge_cells_by_sheet_name(&self.name).map_err(damaged)?,
            Sheets::Xls(xls) => xls.merge_cells_by_sheet_name(&self.name).map_err(damaged)?,
            _ => return Ok(()),
        };
        let numbers: Vec<u32> = rows().map(|row| row[0].row).collect();
        let (place, stored) = (|cell: &SheetCell| (cell.row, cell.column), self.cells.len());
        for area in merged.iter().filter(|area| area.start.1 == area.end.1) {
            if let Ok(index) = self.cells[..stored].binary_search_by_key(&area.start, place) {
                let (first, below) =
                    (self.cells[index], numbers.partition_point(|&row| row <= area.start.0));
                let covered = numbers[below..].iter().take_while(|&&row| row <= area.end.0);
                self.cells.extend(covered.map(|&row| SheetCell { row, ..first }));
                limits.check_held(self.bytes())?;
            }
        }
        self.cells.sort_by_key(place);
        self.cells.dedup_by_key(|cell| place(cell));
        Ok(())
    }

    /// Each row that has cells, with its number.
    fn rows(&self) -> impl Iterator<Item = (usize, Vec<Cell<'_>>)> {
        self.cells.chunk_by(|a, b| a.row == b.row).map(|placed| {
            let mut cells = vec![Cell::Gap; self.width];
            placed.iter().for_each(|cell| {
                cells[(cell.column - self.left) as usize] = self.texts.resolve(cell.slot)
            });
            (placed[0].row as usize, cells)
        })
    }

    /// The first rows that `skip_rows` leaves, empty ones included, and the number of the first.
    fn head(&self, context: ReadContext<'_>) -> (usize, Vec<Vec<Cell<'_>>>) {
        let skipped = context.options.skip_rows.unwrap_or(0);
        let mut rows = self.rows().skip_while(|&(row, _)| row < skipped).peekable();
        let first = rows.peek().map_or(skipped, |&(row, _)| row);
        let mut head = Vec::new();
        for (row, cells) in rows.take_while(|&(row, _)| row - first < HEAD_ROWS) {
            head.resize(row - first, Vec::new());
            head.push(cells);
        }
        (first, head)
    }

    /// Whether anything stands below the header, which is not so in a blank form.
    pub fn has_rows(&self, context: ReadContext<'_>) -> bool {
        let (first, head) = self.head(context);
        let body = TableLayout::find(&head, context).map_or(0, TableLayout::body);
        self.cells.last().is_some_and(|last| last.row as usize >= first + body)
    }

    pub fn emit(
        &self,
        context: ReadContext<'_>,
        summary: &mut ReadSummary,
        sink: &mut PieceSink<'_>,
    ) -> Result<()> {
        let (skipped, (first, head)) = (context.options.skip_rows.unwrap_or(0), self.head(context));
        let layout = TableLayout::find(&head, context)?;
        layout.report(&head, first - skipped + layout.top, context, summary);
        let header = layout.header(&head, 0, self.width, context)?;
        let mut emitter = Emitter::new(header, context.limits, sink);
        let footer = FooterRules::new(context);
        let recurring: Vec<_> = layout.recurring(&head).map(|at| &head[at]).collect();
        let mut next = first + layout.body();
        for (row, cells) in self.rows().filter(|&(row, _)| row >= first + layout.body()) {
            // Of one column, an empty row is a row with a gap.
            if self.width == 1 && footer.is_prediction {
                emitter.push_rows(row - next, |_, _, grid| grid.push(Cell::Gap))?;
            } else if self.width == 1 {
                emitter.grid.oddities.empty_rows.add((row - next) as u64, emitter.grid.rows as u64);
            }
            if recurring.contains(&&cells) {
                emitter.grid.oddities.repeated_headers.add(1, emitter.grid.rows as u64);
            } else {
                emitter.push_rows(1, |_, column, grid| grid.push(cells[column]))?;
            }
            next = row + 1;
        }
        footer.drop_footer(&mut emitter.grid, emitter.rows_sent == 0);
        emitter.finish()
    }
}

/// `A` for 0, and `AA` for 26.
fn column_letters(column: u32) -> String {
    let before = (column / 26).checked_sub(1).map(column_letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

fn seconds_of(time: &ExcelDateTime) -> Option<f64> {
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let clock = 3600.0 * f64::from(hour) + 60.0 * f64::from(minute) + f64::from(second);
    Some(midnight(year.into(), month.into(), day.into())? + clock + f64::from(millisecond) / 1000.0)
}

/// A number format that says more than the number does.
#[derive(Clone, Copy)]
enum NumberFormat {
    /// `00000`, with which a postcode keeps its leading zeros.
    Padded(usize),
    Percent,
}

impl NumberFormat {
    /// A percentage is its fraction, unless an earlier file of the table had percent signs.
    fn of(style: &Style, had_percent: bool) -> Option<Self> {
        let code = &style.number_format.as_ref()?.format_code;
        if (3..20).contains(&code.len()) && code.bytes().all(|byte| byte == b'0') {
            return Some(Self::Padded(code.len()));
        }
        (had_percent && code.ends_with(['%']) && !code.ends_with("\\%")).then_some(Self::Percent)
    }

    fn show(self, value: f64) -> Option<String> {
        match self {
            Self::Padded(digits) => (value >= 0.0 && value.fract() == 0.0)
                .then(|| format!("{:0>digits$}", format_number(value))),
            // Moving the point in the text adds no rounding error.
            Self::Percent => Some(format!("{}%", format!("{value}e2").parse::<f64>().ok()?)),
        }
    }
}
