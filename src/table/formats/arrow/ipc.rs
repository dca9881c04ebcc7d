//! Arrow's own files and streams, whose declared sizes are checked before they are read.

use std::io::Cursor;

use arrow_ipc::reader::{FileReader, StreamReader};

use super::read_batches;
use crate::{
    problem::Result,
    table::{
        Limits,
        formats::{PieceSink, ReadContext, ReadSummary, damaged},
    },
};

pub const FILE_MAGIC: &[u8] = b"ARROW1";
/// What each message starts with.
pub const CONTINUATION: &[u8] = &[0xff; 4];

pub fn read(
    file: &[u8],
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let starts =
        if file.starts_with(FILE_MAGIC) { listed_messages(file) } else { chained_messages(file) };
    for start in starts.ok_or_else(|| damaged("it is cut off, or its messages do not add up"))? {
        check_message(file, start, context.limits)?;
    }
    if file.starts_with(FILE_MAGIC) {
        let batches = FileReader::try_new(Cursor::new(file), None).map_err(damaged)?;
        read_batches(batches.schema(), &batches.schema(), batches, context, summary, sink)
    } else {
        let batches = StreamReader::try_new(file, None).map_err(damaged)?;
        read_batches(batches.schema(), &batches.schema(), batches, context, summary, sink)
    }
}

/// The message at `start`, its body, and where that ends.
fn message_at(file: &[u8], start: usize) -> Option<(arrow_ipc::Message<'_>, &[u8], usize)> {
    let rest = file.get(start..)?;
    let (length, rest) = rest.strip_prefix(CONTINUATION).unwrap_or(rest).split_first_chunk()?;
    let (metadata, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let message = arrow_ipc::root_as_message(metadata).ok()?;
    let (body, rest) = rest.split_at_checked(message.bodyLength().try_into().ok()?)?;
    Some((message, body, file.len() - rest.len()))
}

/// Where the messages of a stream start.
fn chained_messages(file: &[u8]) -> Option<Vec<usize>> {
    let (mut starts, mut start) = (Vec::new(), 0);
    while !matches!(file[start..], [] | [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]) {
        starts.push(start);
        start = message_at(file, start)?.2;
    }
    Some(starts)
}

/// Where the messages that a file's footer lists start.
fn listed_messages(file: &[u8]) -> Option<Vec<usize>> {
    let (rest, length) = file.strip_suffix(FILE_MAGIC)?.split_last_chunk()?;
    let footer = &rest[rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..];
    let footer = arrow_ipc::root_as_footer(footer).ok()?;
    let start = |block: &arrow_ipc::Block| {
        let start = usize::try_from(block.offset()).ok()?;
        let length = usize::try_from(block.bodyLength())
            .ok()?
            .checked_add(block.metaDataLength().try_into().ok()?)?;
        (length <= file.len()).then_some(start)
    };
    footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten().map(start).collect()
}

/// Refuses a batch whose compressed buffers declare more than can be held.
fn check_message(file: &[u8], start: usize, limits: &Limits) -> Result<()> {
    let (message, body, _) =
        message_at(file, start).ok_or_else(|| damaged("a message is malformed"))?;
    let batch =
        message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
    let buffers =
        batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
    let unpacked = |buffer: &arrow_ipc::Buffer| {
        let prefix = body
            .get(usize::try_from(buffer.offset()).ok()?..)?
            .first_chunk()
            .filter(|_| buffer.length() > 0)?;
        u64::try_from(i64::from_le_bytes(*prefix)).ok()
    };
    limits
        .check_held(buffers.into_iter().flatten().filter_map(unpacked).fold(0, u64::saturating_add))
}
