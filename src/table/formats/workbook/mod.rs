//! Excel and ODS workbooks.

mod archive;

use std::io::Cursor;

use calamine::{
    Data, DataRef, ExcelDateTime, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsx,
};

use super::{
    Emitter, Findings, Settings, Sink, damaged,
    layout::{HEAD_ROWS, Layout, Tidying},
};
use crate::{
    problem::{Problem, Result, Warning},
    table::{
        Cell, Format, Limits,
        cells::{excerpt, format_clock, midnight},
        grid::{Grid, Slot},
        limits::{check_columns, unreadable},
    },
};

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
pub const XLS_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

pub fn read(
    file: &[u8],
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let format = if file.starts_with(XLS_MAGIC) {
        Format::Xls
    } else {
        archive::inspect(file, settings.limits)?
    };
    let mut workbook = match format {
        Format::Xls => Sheets::Xls(Xls::new(Cursor::new(file)).map_err(damaged)?),
        Format::Ods => Sheets::Ods(Ods::new(Cursor::new(file)).map_err(damaged)?),
        _ => Sheets::Xlsx(Xlsx::new(Cursor::new(file)).map_err(damaged)?),
    };
    let sheet = match &settings.options.sheet {
        Some(choice) => named_sheet(&mut workbook, choice, settings.limits)?,
        None => likeliest_sheet(&mut workbook, settings, findings)?,
    };
    (findings.read_as.format, findings.read_as.sheet) = (format, Some(sheet.name.clone()));
    sheet.emit(settings, findings, sink)
}

fn named_sheet(workbook: &mut Workbook<'_>, choice: &str, limits: &Limits) -> Result<Sheet> {
    let names = workbook.sheet_names();
    let by_number = || names.get(choice.parse::<usize>().ok()?.checked_sub(1)?);
    let name =
        names.iter().find(|name| name.to_lowercase() == choice.to_lowercase()).or_else(by_number);
    let allowed = || format!("one of `{}`, or its number from 1", names.join("`, `"));
    let name =
        name.ok_or_else(|| Problem::invalid("sheet", format!("`{}`", excerpt(choice)), allowed()))?;
    Sheet::load(workbook, name, limits)
}

/// The first visible sheet that names a wanted column, or else the first that is more than a note.
fn likeliest_sheet(
    workbook: &mut Workbook<'_>,
    settings: Settings<'_>,
    findings: &mut Findings,
) -> Result<Sheet> {
    let mut sheets = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            sheets.push(Sheet::load(workbook, &sheet.name, settings.limits)?);
            settings
                .limits
                .check_held(sheets.iter().map(|sheet| sheet.texts.text.len() as u64).sum())?;
        }
    }
    sheets.retain(|sheet| !sheet.cells.is_empty());
    let largest = sheets.iter().map(|sheet| sheet.cells.len()).max().unwrap_or(0);
    let is_table = |sheet: &Sheet| {
        sheet.cells.len() == largest || sheet.width > 1 && sheet.cells.len() * 10 >= largest
    };
    let names_wanted = |sheet: &Sheet| {
        let mut head = sheet.cells.iter().take(1000).map(|cell| sheet.texts.resolve(cell.slot));
        settings
            .expected
            .is_some_and(|expected| head.any(|cell| expected.wanted.has(&cell.to_text())))
    };
    let chosen = sheets.iter().position(|sheet| is_table(sheet) && names_wanted(sheet));
    let chosen = chosen
        .or_else(|| sheets.iter().position(names_wanted))
        .or_else(|| sheets.iter().position(is_table));
    let sheet =
        sheets
            .remove(chosen.ok_or_else(|| {
                unreadable("The workbook has no visible sheet with cells in it.")
            })?);
    if !sheets.is_empty() {
        let others: Vec<&str> = sheets.iter().map(|sheet| sheet.name.as_str()).take(20).collect();
        let message = format!(
            "Only the sheet `{}` was read. `sheet` chooses another: `{}`.",
            sheet.name,
            others.join("`, `")
        );
        findings.warnings.push(Warning::new("other_sheets", message));
    }
    Ok(sheet)
}

struct Placed {
    row: u32,
    column: u32,
    slot: Slot,
}

/// The cells that are not empty, row by row, with the leftmost in column 0.
struct Sheet {
    name: String,
    cells: Vec<Placed>,
    width: usize,
    /// Only holds the cells' text.
    texts: Grid,
}

impl Sheet {
    fn load(workbook: &mut Workbook<'_>, name: &str, limits: &Limits) -> Result<Self> {
        let mut sheet =
            Self { name: name.to_owned(), cells: Vec::new(), width: 0, texts: Grid::default() };
        if let Sheets::Xlsx(xlsx) = workbook {
            // One stray cell in a far corner would make a dense range huge.
            let mut cells = xlsx.worksheet_cells_reader(name).map_err(damaged)?;
            while let Some(cell) = cells.next_cell().map_err(damaged)? {
                let value: &DataRef = cell.get_value();
                sheet.add(cell.get_position(), &value.clone().into(), limits)?;
            }
        } else {
            let range = workbook.worksheet_range(name).map_err(damaged)?;
            let top = range.start().map_or(0, |(top, _)| top);
            for (row, column, value) in range.used_cells() {
                sheet.add((top + row as u32, column as u32), value, limits)?;
            }
        }
        sheet.cells.sort_by_key(|cell| cell.row);
        let left = sheet.cells.iter().map(|cell| cell.column).min().unwrap_or(0);
        sheet.cells.iter_mut().for_each(|cell| cell.column -= left);
        sheet.width = sheet.cells.iter().map(|cell| cell.column as usize + 1).max().unwrap_or(0);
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
            self.cells.push(Placed { row, column, slot: self.texts.hold(cell)? });
        }
        // A shared string may be used in any number of cells.
        limits.check_held(self.texts.text.len() as u64)
    }

    /// Each row that has cells, with its number.
    fn rows(&self) -> impl Iterator<Item = (usize, Vec<Cell<'_>>)> {
        self.cells.chunk_by(|a, b| a.row == b.row).map(|placed| {
            let mut cells = vec![Cell::Gap; self.width];
            placed
                .iter()
                .for_each(|cell| cells[cell.column as usize] = self.texts.resolve(cell.slot));
            (placed[0].row as usize, cells)
        })
    }

    fn emit(
        &self,
        settings: Settings<'_>,
        findings: &mut Findings,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let skipped = settings.options.skip_rows.unwrap_or(0);
        let first = self.rows().map(|(row, _)| row).find(|&row| row >= skipped).unwrap_or(skipped);
        let mut head = Vec::new();
        for (row, cells) in self
            .rows()
            .skip_while(|&(row, _)| row < first)
            .take_while(|&(row, _)| row - first < HEAD_ROWS)
        {
            head.resize(row - first, Vec::new());
            head.push(cells);
        }
        let layout = Layout::find(&head, settings);
        layout.report(&head, first - skipped + layout.top, settings, findings);
        let mut emitter = Emitter::new(layout.header(&head, 0, self.width)?, settings.limits, sink);
        let tidying = Tidying::new(settings);
        let mut next = first + layout.body();
        for (row, cells) in self.rows().filter(|&(row, _)| row >= first + layout.body()) {
            // Of one column, an empty row is a row with a gap.
            if self.width == 1 && tidying.keeps_empty_rows {
                emitter.push_rows(row - next, |_, _, _| Ok(Slot::Gap))?;
            } else if self.width == 1 {
                emitter.grid.oddities.empty_rows.add((row - next) as u64, emitter.grid.rows as u64);
            }
            emitter.push_rows(1, |_, column, grid| grid.hold(cells[column]))?;
            next = row + 1;
        }
        tidying.drop_totals(&mut emitter.grid, emitter.rows_sent == 0);
        emitter.finish()
    }
}

fn seconds_of(time: &ExcelDateTime) -> Option<f64> {
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let clock = 3600.0 * f64::from(hour) + 60.0 * f64::from(minute) + f64::from(second);
    Some(midnight(year.into(), month.into(), day.into())? + clock + f64::from(millisecond) / 1000.0)
}
