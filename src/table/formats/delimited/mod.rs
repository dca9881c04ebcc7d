//! Delimited text. The reading thread only finds where rows end; other threads split them.

mod head;
mod lines;
mod regular;
mod sniff;
mod split;

use std::sync::Arc;

pub use sniff::is_table;

use self::{head::read_head, lines::Lines, split::CsvDialect};
use super::{Piece, PieceSink, ReadContext, ReadSummary, footer::FooterRules, text::TextStream};
use crate::problem::Result;

pub fn read(
    text: &mut TextStream<'_>,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let (dialect, header, header_lines) = read_head(text, context, summary)?;
    let (header, footer) = (Arc::new(header), FooterRules::new(context));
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
            wanted = text.doubled_size()?;
            continue;
        }
        let (bytes, header_lines) = (text.take(end), header_lines.clone());
        let lines = Lines {
            bytes,
            dialect,
            footer,
            named_width,
            header_lines,
            reads_formulas: !context.is_format_1(),
            is_first,
            is_last,
        };
        let width = header.names.len();
        sink(Piece::deferred(&header, Some(dialect.delimiter), move || lines.into_grid(width)))?;
        if is_last {
            return Ok(());
        }
        (wanted, is_first) = (text.bytes.len() + usual_bytes, false);
    }
}

/// Where a piece ends. The last row with content is held back, so that all the empty rows at the
/// end of a file fall into its last piece.
fn cut(bytes: &[u8], dialect: CsvDialect) -> usize {
    let is_content =
        |byte: &u8| !(b" \r\n\"".contains(byte) || dialect.separators().contains(byte));
    let before = |limit| Some(dialect.last_row_start(bytes, limit)).filter(|&start| start > 0);
    let end = bytes.iter().rposition(is_content).and_then(before);
    end.or_else(|| before(bytes.len() - usize::from(bytes.ends_with(b"\r")))).unwrap_or(0)
}
