//! In an ODS file a few bytes can repeat a cell a million times, and calamine holds every copy.

use crate::{
    problem::{Code, Problem, Result},
    table::Limits,
};

/// calamine holds every cell of the used ranges of an xls or ODS file, at 32 bytes each.
pub const MOST_DENSE_CELLS: usize = 20_000_000;

/// Refuses the sheets in `content.xml` if, written out, they have too many cells or too much text.
pub fn check_repeats(content: &str, limits: &Limits) -> Result<()> {
    let (mut cells, mut text) = (0u64, 0u64);
    let (mut row, mut column, mut height, mut width) = (0u64, 0u64, 0u64, 0u64);
    let (mut row_copies, mut cell_copies) = (1, 1);
    for tag in content.split('<') {
        let mut bytes = tag.rsplit('>').next().unwrap_or_default().trim_ascii().len() as u64;
        let is_named = |name| {
            tag.strip_prefix(name)
                .is_some_and(|rest| rest.bytes().next().is_some_and(|byte| byte != b'-'))
        };
        if tag.starts_with("/table:table-row") {
            (row_copies, cell_copies, bytes) = (1, 1, 0);
        } else if tag.starts_with("/table:table>") {
            cells = cells.saturating_add(height.saturating_mul(width));
            (row, height, width) = (0, 0, 0);
        } else if is_named("table:table-row") {
            row_copies = count(tag, "rows-repeated");
            (row, column) = (row + row_copies, 0);
        } else if is_named("table:table-cell") || is_named("table:covered-table-cell") {
            cell_copies = count(tag, "columns-repeated");
            column += cell_copies;
            if tag.contains("value") || tag.contains("formula") {
                (height, width) = (row, column.max(width));
            }
            if tag.contains("string-value") || tag.contains("formula") || tag.len() > 200 {
                bytes += tag.len() as u64;
            }
        } else if is_named("text:s") {
            bytes += count(tag, "text:c");
        }
        text = text.saturating_add(bytes.saturating_mul(row_copies * cell_copies));
    }
    let cells = cells.saturating_add(height.saturating_mul(width));
    if cells > MOST_DENSE_CELLS as u64 {
        let detail = format!(
            "The workbook's sheets span more than {MOST_DENSE_CELLS} cells. Save it as CSV."
        );
        return Err(Problem::new(Code::TooLarge, detail));
    }
    limits.make_room(32 * cells)?;
    limits.check_held(text)
}

/// The number that `attribute` has in `tag`. One that is not plain digits counts as huge.
fn count(tag: &str, attribute: &str) -> u64 {
    const MOST: u64 = 1 << 30;
    let values = tag.split(attribute).skip(1).filter_map(|rest| rest.split(['"', '\'']).nth(1));
    values.map(|value| value.parse().unwrap_or(MOST)).max().unwrap_or(1).clamp(1, MOST)
}
