//! Checks what the parquet crate takes on trust. It recurses as deep as a schema goes and allocates
//! what a page declares, either of which can end the process, and it shows neither beforehand.

use parquet::file::metadata::RowGroupMetaData;

use crate::{
    problem::Result,
    table::{
        Limits,
        formats::damaged,
        limits::{MAX_NESTING, check_columns, unreadable},
    },
};

pub fn check_schema(file: &[u8]) -> Result<()> {
    const CHILDREN: usize = 5;
    let malformed = || damaged("it is cut off, or its Parquet footer is malformed");
    let (mut footer, elements) = schema_in(file).ok_or_else(malformed)?;
    // The schema is listed depth first. This is how many children each open group still has.
    let (mut open, mut leaves) = (Vec::new(), 0);
    for _ in 0..elements {
        let children = footer.integers(0).ok_or_else(malformed)?[CHILDREN];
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

/// A reader holds a dictionary and a page of each column at once.
pub fn check_pages(file: &[u8], group: &RowGroupMetaData, limits: &Limits) -> Result<()> {
    let mut held = 0u64;
    for chunk in group.columns() {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let pages =
            || file.get(start.try_into().ok()?..)?.get(..chunk.compressed_size().try_into().ok()?);
        let bytes = pages().and_then(|pages| bytes_held(Thrift(pages)));
        held = held.saturating_add(bytes.ok_or_else(|| damaged("a Parquet page is malformed"))?);
    }
    limits.check_held(held)
}

fn bytes_held(mut pages: Thrift<'_>) -> Option<u64> {
    let (mut dictionary, mut largest) = (0, 0);
    while !pages.0.is_empty() {
        let [_, _, unpacked, packed, _, _, _, entries] = pages.integers(0)?;
        match entries {
            0 => largest = unpacked.max(largest),
            _ if entries <= unpacked => {
                dictionary = unpacked.saturating_add(entries.saturating_mul(16)).max(dictionary)
            }
            _ => return None,
        }
        pages.skip(packed)?;
    }
    Some(largest.saturating_add(dictionary))
}

/// Bytes in Thrift's compact protocol.
struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn skip(&mut self, bytes: u64) -> Option<()> {
        self.0.split_off(..usize::try_from(bytes).ok()?).map(drop)
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// The sizes of a struct's integers, by field number. A struct inside it stands for its first.
    fn integers(&mut self, depth: usize) -> Option<[u64; 8]> {
        let (mut found, mut number) = ([0; 8], 0u64);
        while let tag @ 1.. = self.byte()? {
            number = match tag >> 4 {
                0 => self.varint()? >> 1,
                step => number.checked_add(step.into())?,
            };
            let value = match tag & 15 {
                1 | 2 => 0,
                3 => self.skip(1).map(|()| 0)?,
                4..=6 => self.varint()?.div_ceil(2),
                7 => self.skip(8).map(|()| 0)?,
                8 => self.varint().and_then(|length| self.skip(length)).map(|()| 0)?,
                12 if depth < MAX_NESTING => self.integers(depth + 1)?[1],
                _ => return None,
            };
            if let Some(slot) = found.get_mut(number as usize) {
                *slot = value;
            }
        }
        Some(found)
    }
}
