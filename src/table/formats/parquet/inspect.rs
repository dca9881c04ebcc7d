//! Checks what the parquet crate takes on trust. It recurses as deep as a schema goes and allocates
//! what a page declares, either of which can end the process, and it shows neither beforehand.

use std::sync::Arc;

use bytes::Bytes;
use parquet::{
    basic::Encoding,
    column::page::Page,
    file::{
        metadata::{ColumnChunkMetaData, RowGroupMetaData},
        serialized_reader::SerializedPageReader,
    },
};

use super::thrift::Thrift;
use crate::{
    problem::Result,
    table::{
        Limits,
        formats::damaged,
        limits::{MAX_NESTING, check_columns, unreadable},
    },
};

pub fn check_schema(file: &[u8]) -> Result<()> {
    const CHILDREN: &[u64] = &[5];
    let malformed = || damaged("it is cut off, or its Parquet footer is malformed");
    let (mut footer, elements) = schema_in(file).ok_or_else(malformed)?;
    // The schema is listed depth first. This is how many children each open group still has.
    let (mut open, mut leaves) = (Vec::new(), 0);
    for _ in 0..elements {
        let [children] = footer.integers([CHILDREN]).ok_or_else(malformed)?;
        while open.pop_if(|left| *left == 0).is_some() {}
        if let Some(left) = open.last_mut() {
            *left -= 1;
        }
        match children {
            0 => leaves += 1,
            _ if children < elements => open.push(children),
            _ => return Err(malformed()),
        }
        check_columns(leaves)?;
        if open.len() > MAX_NESTING {
            return Err(unreadable(format!(
                "The columns nest more than {MAX_NESTING} levels deep."
            )));
        }
    }
    Ok(())
}

/// The footer from the schema's first element on, and how many there are.
fn schema_in(file: &[u8]) -> Option<(Thrift<'_>, u64)> {
    let (rest, length) = file.strip_suffix(b"PAR1")?.split_last_chunk()?;
    let mut footer = Thrift(&rest[rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..]);
    // The version comes first, and then the list.
    let fields = [footer.byte()?, footer.varint().and_then(|_| footer.byte())?];
    let count = match footer.byte()? >> 4 {
        15 => footer.varint()?,
        count => count.into(),
    };
    (fields == [0x15, 0x19]).then_some((footer, count))
}

/// A reader holds a dictionary and a page of each column at once. Gives the most bytes that one row
/// can take beyond those.
pub fn check_pages(file: &Bytes, group: &RowGroupMetaData, limits: &Limits) -> Result<u64> {
    let malformed = || damaged("a Parquet page is malformed");
    let (mut held, mut row_bytes) = (0u64, 0u64);
    for chunk in group.columns().iter().filter(|chunk| chunk.column_descr().max_rep_level() == 0) {
        let pages = Pages::of(file, chunk).ok_or_else(malformed)?;
        held = held.saturating_add(pages.largest).saturating_add(pages.dictionary);
        limits.check_held(held)?;
        row_bytes += chunk.column_descr().type_length().max(0) as u64;
        if pages.have_deltas {
            // Each text may repeat all of the one before it.
            row_bytes += pages.largest;
            let reader = SerializedPageReader::new(Arc::new(file.clone()), chunk, 0, None);
            for page in reader.map_err(damaged)? {
                let has_levels = chunk.column_descr().max_def_level() > 0;
                let lengths =
                    lengths_in(&page.map_err(damaged)?, has_levels).ok_or_else(malformed)?;
                limits.check_held(lengths.saturating_mul(8))?;
            }
        }
    }
    limits.check_held(row_bytes).map(|()| row_bytes)
}

/// What the headers of a column's pages declare.
#[derive(Default)]
struct Pages {
    largest: u64,
    dictionary: u64,
    /// Whether any holds texts in one of the delta encodings.
    have_deltas: bool,
}

impl Pages {
    fn of(file: &[u8], chunk: &ColumnChunkMetaData) -> Option<Self> {
        const DELTA_TEXTS: [u64; 2] = [6, 7];
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let mut rest = Thrift(file.get(usize::try_from(start).ok()?..)?);
        let mut rest = Thrift(rest.take(chunk.compressed_size().try_into().ok()?)?);
        let mut pages = Self::default();
        while !rest.0.is_empty() {
            let [unpacked, packed, entries, encodings @ ..] =
                rest.integers([&[2], &[3], &[7, 1], &[5, 2], &[8, 4]])?;
            let size = unpacked.max(packed);
            match entries {
                0 => pages.largest = pages.largest.max(size),
                _ if entries > size => return None,
                _ => {
                    pages.dictionary =
                        pages.dictionary.max(size.saturating_add(entries.saturating_mul(16)))
                }
            }
            pages.have_deltas |= encodings.iter().any(|encoding| DELTA_TEXTS.contains(encoding));
            rest.take(packed)?;
        }
        Some(pages)
    }
}

/// How many lengths a page of delta-encoded texts declares, unless that is more than it has values.
fn lengths_in(page: &Page, has_levels: bool) -> Option<u64> {
    let lists = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return Some(0),
    };
    let mut rest = Thrift(page.buffer());
    let levels = match page {
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            def_levels_byte_len.checked_add(*rep_levels_byte_len)?
        }
        _ if has_levels => u32::from_le_bytes(*rest.take(4)?.first_chunk()?),
        _ => 0,
    };
    rest.take(levels.into())?;
    let mut most = 0;
    for list in 1..=lists {
        if rest.0.is_empty() {
            break;
        }
        let [block, parts, count, _] = [(); 4].map(|()| rest.varint());
        let (block, parts, count) = (block?, parts?, count?);
        most = count.max(most);
        let per_part = block.checked_div(parts).filter(|&values| values > 0)?;
        // Only a list that another follows needs to be passed over.
        let mut left = if list < lists { count.saturating_sub(1) } else { 0 };
        while left > 0 {
            rest.varint()?;
            for &bits in rest.take(parts)?.iter().take(left.div_ceil(per_part) as usize) {
                rest.take(per_part.checked_mul(bits.into())? / 8)?;
            }
            left = left.saturating_sub(block);
        }
    }
    (most <= u64::from(page.num_values())).then_some(most)
}
