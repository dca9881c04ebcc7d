//! Delimited text. The reading thread only finds where rows end; other threads split them.

mod head;
mod lines;
mod regular;
mod sniff;
mod split;

use std::sync::Arc;

pub use lines::Lines;
pub use sniff::is_table;

use self::{head::read_head, split::Dialect};
use super::{Findings, Piece, Rows, Settings, Sink, text::Text, tidying::Tidying};
use crate::{
    problem::Result,
    table::limits::{MAX_ROW_BYTES, oversized},
};

pub fn read(
    text: &mut Text<'_>,
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let (dialect, header, header_lines) = read_head(text, settings, findings)?;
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
        let (bytes, header_lines) = (text.take(end), header_lines.clone());
        let lines = Lines { bytes, dialect, tidying, named_width, header_lines, is_first, is_last };
        let (delimiter, rows) = (Some(dialect.delimiter), Rows::Lines(lines));
        sink(Piece { header: header.clone(), sample_rate: None, delimiter, rows })?;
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
