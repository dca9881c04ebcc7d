//! Excel and ODS workbooks.

mod repeats;
mod sheet;

use std::io::Cursor;

use calamine::{
    Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions, Xlsx, XlsxError,
};
pub use repeats::check_repeats;

use self::{
    repeats::MOST_DENSE_CELLS,
    sheet::{Workbook, Worksheet},
};
use super::{PieceSink, ReadContext, ReadSummary, damaged};
use crate::{
    problem::{Problem, Result, Warning},
    table::{Format, Limits, ReadAs, cells::excerpt, limits::unreadable},
};

pub const XLS_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

fn open<'a>(file: &'a [u8], format: Format, limits: &Limits) -> Result<Workbook<'a>> {
    let xls = |max_cells| {
        let mut options = XlsOptions::default();
        options.max_cells = max_cells;
        Xls::new_with_options(Cursor::new(file), options)
    };
    // An xlsx workbook with a password is kept inside a file of the older kind.
    let refusal = |error| match (error, Xlsx::new(Cursor::new(file))) {
        (XlsError::Password, _) | (_, Err(XlsxError::Password)) => {
            unreadable("The workbook has a password. Save a copy without one.")
        }
        (error, _) => damaged(error),
    };
    let (bytes, file) = (file.len() as u64, Cursor::new(file));
    Ok(match format {
        Format::Xls => {
            limits.make_room(16 * bytes)?;
            // Even a short file may span millions of cells, which shows only as it is opened.
            let opened = match xls(1 << 20) {
                Err(XlsError::CellLimitExceeded { .. }) => {
                    limits.make_room(32 * MOST_DENSE_CELLS as u64)?;
                    xls(MOST_DENSE_CELLS)
                }
                opened => opened,
            };
            Sheets::Xls(opened.map_err(refusal)?)
        }
        Format::Ods => Sheets::Ods(Ods::new(file).map_err(damaged)?),
        _ => Sheets::Xlsx(Xlsx::new(file).map_err(damaged)?),
    })
}

/// `summary` says which kind of workbook `file` is.
pub fn read(
    file: &[u8],
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let mut workbook = open(file, summary.read_as.format, context.limits)?;
    for sheet in workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet)
    {
        match sheet.visible {
            SheetVisible::Visible => summary.read_as.sheets.push(sheet.name.clone()),
            _ => summary.read_as.hidden_sheets.push(sheet.name.clone()),
        }
    }
    let mut sheet = match &context.options.sheet {
        Some(choice) => {
            Worksheet::load(&mut workbook, sheet_name(choice, &summary.read_as)?, context)?
        }
        None => likeliest_sheet(&mut workbook, context, summary)?,
    };
    summary.read_as.sheet = Some(sheet.name.clone());
    summary.warnings.extend(sheet.unsaved_formulas(&mut workbook)?);
    sheet.fill_merged(&mut workbook, context.limits)?;
    sheet.emit(context, summary, sink)
}

/// A number counts the tabs that a spreadsheet shows, so a hidden sheet needs its name.
fn sheet_name<'a>(choice: &str, read_as: &'a ReadAs) -> Result<&'a String> {
    let mut names = read_as.sheets.iter().chain(&read_as.hidden_sheets);
    let by_number = || read_as.sheets.get(choice.parse::<usize>().ok()?.checked_sub(1)?);
    let name = names.find(|name| name.to_lowercase() == choice.to_lowercase()).or_else(by_number);
    let allowed = || format!("one of `{}`, or its number from 1", read_as.sheets.join("`, `"));
    name.ok_or_else(|| Problem::invalid("sheet", format!("`{}`", excerpt(choice)), allowed()))
}

/// Of the visible sheets with rows, the first that names a wanted column, or else the first that is
/// more than a note.
fn likeliest_sheet(
    workbook: &mut Workbook<'_>,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
) -> Result<Worksheet> {
    let mut sheets = Vec::new();
    for name in &summary.read_as.sheets {
        sheets.push(Worksheet::load(workbook, name, context)?);
        context.limits.check_held(sheets.iter().map(Worksheet::bytes).sum())?;
    }
    sheets.retain(|sheet| !sheet.cells.is_empty());
    let mut others: Vec<String> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
    if sheets.len() > 1 && sheets.iter().any(|sheet| sheet.has_rows(context)) {
        sheets.retain(|sheet| sheet.has_rows(context));
    }
    let largest = sheets.iter().map(|sheet| sheet.cells.len()).max().unwrap_or(0);
    let is_table = |sheet: &Worksheet| {
        sheet.cells.len() == largest || sheet.width > 1 && sheet.cells.len() * 10 >= largest
    };
    let names_wanted = |sheet: &Worksheet| {
        let mut head = sheet.cells.iter().take(1000).map(|cell| sheet.texts.resolve(cell.slot));
        context
            .expected
            .is_some_and(|expected| head.any(|cell| expected.wanted.has(&cell.to_text())))
    };
    let chosen = sheets.iter().position(|sheet| is_table(sheet) && names_wanted(sheet));
    let chosen = chosen
        .or_else(|| sheets.iter().position(names_wanted))
        .or_else(|| sheets.iter().position(is_table));
    let Some(sheet) = chosen.map(|chosen| sheets.remove(chosen)) else {
        let hidden = summary.read_as.hidden_sheets.first();
        let advice =
            hidden.map(|name| format!(" `sheet={name}` reads a hidden one.")).unwrap_or_default();
        return Err(unreadable(format!(
            "The workbook has no visible sheet with cells in it.{advice}"
        )));
    };
    others.retain(|name| *name != sheet.name);
    others.truncate(20);
    if !others.is_empty() {
        let message = format!(
            "Only the sheet `{}` was read. `sheet` chooses another: `{}`.",
            sheet.name,
            others.join("`, `")
        );
        summary.warnings.push(Warning::new("other_sheets", message));
    }
    Ok(sheet)
}
