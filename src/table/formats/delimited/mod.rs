//! Delimited text. The reading thread only finds where rows end; other threads split them.

mod lines;
mod regular;
mod sniff;
mod split;

use std::sync::Arc;

pub use lines::Lines;
use memchr::memrchr2;

use self::{sniff::Sample, split::Dialect};
use super::{
    Findings, Piece, Rows, Settings, Sink,
    layout::Layout,
    text::{Text, not_utf8},
    tidying::Tidying,
};
use crate::{
    problem::Result,
    table::{
        Cell, Delimiter,
        limits::{MAX_ROW_BYTES, oversized},
        names::Header,
    },
};

pub fn read(
    text: &mut Text<'_>,
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let (dialect, header, header_line) = read_head(text, settings, findings)?;
    let (header, tidying) = (Arc::new(header), Tidying::new(settings));
    let named_width = header
        .unnamed
        .iter()
        .rposition(|unnamed| !unnamed)
        .map_or(header.names.len(), |last| last + 1);
    let usual_bytes = (header.names.len() * 2048).clamp(1 << 20, 4 << 20);
    let (mut wanted, mut is_first) = (usual_bytes, true);
    loop {
        text.fill(wanted)?;
        let is_last = text.is_complete;
        let end = if is_last { text.bytes.len() } else { cut(&text.bytes, dialect) };
        if end == 0 && !is_last {
            wanted = doubled(text)?;
            continue;
        }
        let (bytes, header_line) = (text.take(end), header_line.clone());
        let lines = Lines { bytes, dialect, tidying, named_width, header_line, is_first, is_last };
        sink(Piece { header: header.clone(), sample_rate: None, rows: Rows::Lines(lines) })?;
        if is_last {
            return Ok(());
        }
        (wanted, is_first) = (text.bytes.len() + usual_bytes, false);
    }
}

/// How much to read when what there is holds no whole row.
fn doubled(text: &Text<'_>) -> Result<usize> {
    if text.bytes.len() > MAX_ROW_BYTES {
        let mut problem = oversized("A row", MAX_ROW_BYTES);
        problem.detail.push_str(" If a quote is never closed, `quoting=none` reads it as text.");
        return Err(problem);
    }
    Ok((2 * text.bytes.len()).clamp(4096, MAX_ROW_BYTES + 1))
}

/// Where a piece ends: before the last row that has content. So the last piece knows which empty
/// rows only trail the table.
fn cut(bytes: &[u8], dialect: Dialect) -> usize {
    let is_content =
        |byte: &u8| !(b" \r\n\"".contains(byte) || dialect.separators().contains(byte));
    let before = |limit| Some(dialect.last_row_start(bytes, limit)).filter(|&start| start > 0);
    let end = bytes.iter().rposition(is_content).and_then(before);
    end.or_else(|| before(bytes.len() - usize::from(bytes.ends_with(b"\r")))).unwrap_or(0)
}

/// Finds the dialect and the layout, and takes everything above the first row of data from `text`.
/// Also gives the header's line, if there is one that no row of data would equal.
fn read_head(
    text: &mut Text<'_>,
    settings: Settings<'_>,
    findings: &mut Findings,
) -> Result<(Dialect, Header, Option<Arc<str>>)> {
    let hinted = take_hint(text);
    skip_lines(text, settings.options.skip_rows.unwrap_or(0))?;
    let end = fill_sample(text)?;
    let head = &text.bytes[..end];
    let head = str::from_utf8(head).map_err(|error| not_utf8(&head[..error.valid_up_to()]))?;
    let Sample { dialect, rows: records, .. } = Sample::sniff(head, settings, hinted);
    let mut rows: Vec<Vec<Cell>> = records
        .iter()
        .map(|record| record.fields.iter().map(|field| Cell::trimmed(field)).collect())
        .collect();
    if dialect.delimiter == Delimiter::Spaces {
        join_comments(&mut rows);
    }
    let layout = Layout::find(&rows, settings);
    let start_of = |row: usize| row.checked_sub(1).map_or(0, |above| records[above].end);
    layout.report(
        &rows,
        line_ends(&head.as_bytes()[..start_of(layout.top)]).count(),
        settings,
        findings,
    );
    (findings.read_as.delimiter, findings.read_as.quote) =
        (Some(dialect.delimiter), Some(dialect.quote));

    let body = || records[layout.body()..].iter().filter(|record| record.fields.len() > 1);
    let (mut unnamed, mut width) = (0, rows.get(layout.top).map_or(0, Vec::len));
    if layout.has_header {
        if let Cell::Text(name) = &mut rows[layout.top][0] {
            *name = name
                .strip_prefix("# ")
                .filter(|_| width > 1 && !name.starts_with("# of"))
                .unwrap_or(name);
        }
        // R writes quoted row names, and pandas prints row numbers, without a name above them.
        let is_row_name = |record: &sniff::Record| {
            record.starts_quoted && records[layout.top].starts_quoted
                || dialect.delimiter == Delimiter::Spaces
                    && head[start_of(layout.top)..].starts_with(' ')
                    && record.fields[0].parse::<u64>().is_ok()
        };
        let has_row_name = |record: &sniff::Record| {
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
    let header = layout.header(&rows, unnamed, unnamed + width)?;
    let body_start = start_of(layout.body());
    let header_line = (layout.has_header && width > 1).then(|| {
        head[start_of(layout.top)..start_of(layout.top + 1)].trim_end_matches(['\r', '\n']).into()
    });
    text.take(body_start);
    Ok((dialect, header, header_line))
}

/// Where spaces separate fields, the mark of a comment is a field of its own. Takes it from a
/// comment that names the columns below, and leaves it alone of any other.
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
fn take_hint(text: &mut Text<'_>) -> Option<Delimiter> {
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

/// The position after each line end.
fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes);
    ends.filter(|&at| bytes.get(at..at + 2) != Some(b"\r\n")).map(|at| at + 1)
}

fn skip_lines(text: &mut Text<'_>, mut count: usize) -> Result<()> {
    while count > 0 && !(text.is_complete && text.bytes.is_empty()) {
        let whole = fill_sample(text)?;
        let ends: Vec<usize> = line_ends(&text.bytes[..whole]).take(count).collect();
        count -= ends.len();
        text.take(ends.last().copied().unwrap_or(whole));
    }
    Ok(())
}

/// Reads enough lines to judge the file by, and gives where the last whole one ends.
fn fill_sample(text: &mut Text<'_>) -> Result<usize> {
    text.fill(64 << 10)?;
    while !text.is_complete {
        let lines = line_ends(&text.bytes).take(30).count();
        let last = memrchr2(b'\n', b'\r', &text.bytes[..text.bytes.len() - 1]);
        match last {
            Some(last) if lines == 30 || text.bytes.len() >= 2 << 20 => {
                return Ok(last + 1 + usize::from(text.bytes[last..].starts_with(b"\r\n")));
            }
            _ => text.fill(doubled(text)?)?,
        }
    }
    Ok(text.bytes.len())
}
