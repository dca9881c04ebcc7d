//! What stands above the first row of data in delimited text.

use std::sync::Arc;

use memchr::memrchr2;

use super::{
    sniff::{DialectSample, Record},
    split::{CsvDialect, inside_formula, line_ends},
};
use crate::{
    problem::Result,
    table::{
        Cell, Delimiter,
        formats::{
            ReadContext, ReadSummary,
            layout::TableLayout,
            text::{TextStream, not_utf8},
        },
        names::Header,
    },
};

/// Finds the dialect and the layout, and takes everything above the first row of data from `text`.
/// Also gives those lines of the header that no row of data would equal.
pub fn read_head(
    text: &mut TextStream<'_>,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
) -> Result<(CsvDialect, Header, Arc<[String]>)> {
    let hinted = take_hint(text);
    skip_lines(text, context.options.skip_rows.unwrap_or(0))?;
    let end = fill_sample(text)?;
    let head = &text.bytes[..end];
    let head = str::from_utf8(head).map_err(|error| not_utf8(&head[..error.valid_up_to()]))?;
    let DialectSample { dialect, rows: records, .. } = DialectSample::sniff(head, context, hinted);
    let reads_formulas = !context.is_format_1();
    let mut rows: Vec<Vec<Cell>> = records
        .iter()
        .map(|record| {
            record
                .fields
                .iter()
                .map(|field| {
                    Cell::trimmed(inside_formula(field).filter(|_| reads_formulas).unwrap_or(field))
                })
                .collect()
        })
        .collect();
    if dialect.delimiter == Delimiter::Spaces {
        join_comments(&mut rows);
    }
    let layout = TableLayout::find(&rows, context)?;
    let start_of = |row: usize| row.checked_sub(1).map_or(0, |above| records[above].end);
    layout.report(
        &rows,
        line_ends(&head.as_bytes()[..start_of(layout.top)]).count(),
        context,
        summary,
    );
    (summary.read_as.delimiter, summary.read_as.quote) =
        (Some(dialect.delimiter), Some(dialect.quote));

    let body = || records[layout.body()..].iter().filter(|record| record.fields.len() > 1);
    let (mut unnamed, mut width) = (0, rows.get(layout.top).map_or(0, Vec::len));
    if layout.has_header() {
        width = layout.header_cells(&rows).iter().map(Vec::len).fold(width, usize::max);
        if let Cell::Text(name) = &mut rows[layout.top][0] {
            *name = name
                .strip_prefix("# ")
                .filter(|_| width > 1 && !name.starts_with("# of"))
                .unwrap_or(name);
        }
        // R writes quoted row names, and pandas prints row numbers, without a name above them.
        let is_row_name = |record: &Record| {
            record.starts_quoted && records[layout.top].starts_quoted
                || dialect.delimiter == Delimiter::Spaces
                    && head[start_of(layout.top)..].starts_with(' ')
                    && record.fields[0].parse::<u64>().is_ok()
        };
        let has_row_name = |record: &Record| {
            is_row_name(record)
                && record.fields.len() == width + 1
                && !record.fields[width].trim().is_empty()
        };
        unnamed = usize::from(body().next().is_some() && body().all(has_row_name));
    } else {
        // Without a header, a row with one field more has a slip in it, not a column of its own.
        let mut widths: Vec<usize> = body().map(|record| record.fields.len()).collect();
        widths.sort_unstable();
        width = width.max(widths.get(widths.len() / 2).copied().unwrap_or(0));
    }
    let header = layout.header(&rows, unnamed, unnamed + width, context)?;
    let body_start = start_of(layout.body());
    let line =
        |row| head[start_of(row)..start_of(row + 1)].trim_end_matches(['\r', '\n']).to_owned();
    let header_lines = layout.recurring(&rows).map(line).collect();
    text.take(body_start);
    Ok((dialect, header, header_lines))
}

/// Where spaces separate fields, the `#` of a comment is a field of its own. A comment that names
/// the columns below loses its `#`, and any other is cut down to it.
fn join_comments(rows: &mut [Vec<Cell<'_>>]) {
    let is_comment = |row: &[Cell]| row[0] == Cell::Text("#");
    let comments = rows.iter().take_while(|row| is_comment(row)).count();
    let Some(width) = rows.get(comments).map(Vec::len) else { return };
    for (index, row) in rows[..comments].iter_mut().enumerate() {
        match row.len() {
            length if index + 1 == comments && length == width + 1 => drop(row.remove(0)),
            length if comments == 1 && length == width => {}
            _ => row.truncate(1),
        }
    }
}

/// Takes Excel's `sep=;` line.
fn take_hint(text: &mut TextStream<'_>) -> Option<Delimiter> {
    let end = line_ends(&text.bytes).next()?;
    let line = str::from_utf8(&text.bytes[..end]).ok()?.trim_start_matches('"');
    let delimiter = match line.strip_prefix("sep=")?.bytes().next()? {
        b',' => Delimiter::Comma,
        b';' => Delimiter::Semicolon,
        b'\t' => Delimiter::Tab,
        b'|' => Delimiter::Pipe,
        _ => return None,
    };
    text.take(end);
    Some(delimiter)
}

fn skip_lines(text: &mut TextStream<'_>, mut count: usize) -> Result<()> {
    while count > 0 && !(text.is_complete && text.bytes.is_empty()) {
        let whole = fill_sample(text)?;
        let ends: Vec<usize> = line_ends(&text.bytes[..whole]).take(count).collect();
        count -= ends.len();
        text.take(ends.last().copied().unwrap_or(whole));
    }
    Ok(())
}

/// Reads enough lines to judge the file by, and gives where the last whole one ends.
fn fill_sample(text: &mut TextStream<'_>) -> Result<usize> {
    text.fill(64 << 10)?;
    while !text.is_complete {
        let lines = line_ends(&text.bytes).take(30).count();
        let last = memrchr2(b'\n', b'\r', &text.bytes[..text.bytes.len() - 1]);
        match last {
            Some(last) if lines == 30 || text.bytes.len() >= 2 << 20 => {
                return Ok(last + 1 + usize::from(text.bytes[last..].starts_with(b"\r\n")));
            }
            _ => text.fill(text.doubled_size()?)?,
        }
    }
    Ok(text.bytes.len())
}
