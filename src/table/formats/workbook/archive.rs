//! Looks into a zipped workbook before calamine, which would unpack and expand it without limit.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use crate::{
    problem::{Code, Problem, Result},
    table::{
        Format, Limits,
        formats::{damaged, unsupported},
    },
};

/// calamine holds every cell of an ODS file's used ranges, at 32 bytes each.
const MOST_ODS_CELLS: u64 = 20_000_000;

/// The workbook's format. Sizes are measured, since the declared ones may lie.
pub fn inspect(file: &[u8], limits: &Limits) -> Result<Format> {
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(damaged)?;
    let format = if archive.index_for_name("content.xml").is_some() {
        Format::Ods
    } else if ["xl/workbook.xml", "xl\\workbook.xml"]
        .iter()
        .any(|name| archive.index_for_name(name).is_some())
    {
        Format::Xlsx
    } else {
        return Err(unsupported("a zip archive, but no xlsx or ODS workbook"));
    };
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        limits.check_held(entry.size().saturating_add(unpacked))?;
        let mut entry = entry.take(limits.held_bytes() - unpacked + 1);
        unpacked += io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        limits.check_held(unpacked)?;
    }
    if format == Format::Ods {
        let mut content = String::new();
        archive
            .by_name("content.xml")
            .map_err(damaged)?
            .read_to_string(&mut content)
            .map_err(damaged)?;
        if spanned_cells(&content) > MOST_ODS_CELLS {
            let detail = format!(
                "The workbook's sheets span more than {MOST_ODS_CELLS} cells. Save it as CSV."
            );
            return Err(Problem::new(Code::TooLarge, detail));
        }
    }
    Ok(format)
}

/// The area of all sheets, each up to its last value. A few bytes can repeat a cell a million times.
fn spanned_cells(content: &str) -> u64 {
    let repeats = |tag: &str| {
        let count =
            tag.split_once("s-repeated").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
        count.and_then(|count| count.parse::<u32>().ok()).map_or(1, u64::from)
    };
    let area = |sheet: &str| {
        let (mut row, mut column, mut height, mut width) = (0, 0, 0u64, 0);
        for tag in sheet.split('<') {
            if tag.starts_with("table:table-row") {
                (row, column) = (row + repeats(tag), 0);
            } else if tag.starts_with("table:table-cell")
                || tag.starts_with("table:covered-table-cell")
            {
                column += repeats(tag);
                if tag.contains("value") || tag.contains("formula") {
                    (height, width) = (row, column.max(width));
                }
            }
        }
        height.saturating_mul(width)
    };
    content.split("</table:table>").map(area).fold(0, u64::saturating_add)
}
