//! Opens stored columns in place.

use std::{fs::File, path::Path};

use arrow_array::StringArray;
use arrow_buffer::{ArrowNativeType, Buffer, OffsetBuffer, ScalarBuffer};
use bytes::Bytes;
use memmap2::Mmap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{ALIGNMENT, Footer, MAGIC, Storage, VERSION};
use crate::{
    problem::{Code, Problem, Result},
    table::{Chunked, Column, Strings, Table, Values},
};

/// Maps a dataset's columns, after checking every byte against its checksum.
pub fn open(path: &Path) -> Result<Table> {
    from_bytes(map(&File::open(path)?)?.into(), true)
}

pub fn map(file: &File) -> Result<Bytes> {
    // SAFETY: the files that are mapped lie in fitd's private folder or have no name, and none is
    // changed once it is complete.
    Ok(Bytes::from_owner(unsafe { Mmap::map(file) }?))
}

/// The table in `file`, which must be aligned for `f64`. What was just written need not be verified.
pub fn from_bytes(file: Buffer, verify: bool) -> Result<Table> {
    let footer = read_footer(&file)?;
    let mut rest = Rest(file.slice(MAGIC.len()));
    let segments: Option<Vec<Buffer>> =
        footer.segments.iter().map(|segment| rest.take(segment.bytes)).collect();
    let segments = segments.ok_or_else(|| damaged("it is too short"))?;
    if verify
        && segments
            .par_iter()
            .zip(&footer.segments)
            .any(|(bytes, segment)| xxh3_64(bytes) != segment.checksum)
    {
        return Err(damaged("a checksum does not match"));
    }
    let rows = footer.segments.iter().map(|segment| segment.rows);
    let mut segments: Vec<(Rest, usize)> =
        segments.into_iter().map(Rest).zip(rows.clone()).collect();
    let mut columns = Vec::new();
    for column in footer.columns {
        let values = take_column(&mut segments, column.storage);
        let values = values.ok_or_else(|| damaged("a column is malformed"))?;
        if let Some(name) = column.name {
            columns.push(Column { name: name.into(), kind: column.kind, values });
        }
    }
    Ok(Table { rows: rows.sum(), columns })
}

fn read_footer(file: &[u8]) -> Result<Footer> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let checked = || {
        let (rest, checksum) = file.strip_prefix(MAGIC)?.split_last_chunk()?;
        let (rest, length) = rest.split_last_chunk()?;
        let footer = &rest[rest.len().checked_sub(u64::from_le_bytes(*length) as usize)?..];
        (xxh3_64(footer) == u64::from_le_bytes(*checksum)).then_some(footer)
    };
    let footer =
        checked().ok_or_else(|| damaged("its start or its end is not as it was written"))?;
    match serde_json::from_slice(footer) {
        Ok(Versioned { version: VERSION }) => {
            serde_json::from_slice(footer).map_err(|error| damaged(&error.to_string()))
        }
        _ => Err(Problem::new(Code::Damaged, "The dataset was stored by a newer fitd.")),
    }
}

/// Takes the next column from the front of every segment.
fn take_column(segments: &mut [(Rest, usize)], storage: Storage) -> Option<Values> {
    fn chunks<C>(
        segments: &mut [(Rest, usize)],
        take: impl Fn(&mut Rest, usize) -> Option<C>,
    ) -> Option<Vec<C>> {
        segments.iter_mut().map(|(rest, rows)| take(rest, *rows)).collect()
    }
    Some(match storage {
        Storage::Numbers => Values::Numbers(Chunked::new(chunks(segments, Rest::scalars)?)),
        Storage::Codes(levels) => {
            let codes = Chunked::new(chunks(segments, Rest::scalars)?);
            Values::Codes { codes, levels: levels.into() }
        }
        Storage::Strings => Values::Strings(Strings::new(chunks(segments, Rest::strings)?)),
    })
}

struct Rest(Buffer);

impl Rest {
    fn take(&mut self, bytes: usize) -> Option<Buffer> {
        let padded =
            bytes.checked_next_multiple_of(ALIGNMENT).filter(|&end| end <= self.0.len())?;
        let taken = self.0.slice_with_length(0, bytes);
        self.0.advance(padded);
        Some(taken)
    }

    fn scalars<T: ArrowNativeType>(&mut self, count: usize) -> Option<ScalarBuffer<T>> {
        self.take(count.checked_mul(size_of::<T>())?).map(ScalarBuffer::from)
    }

    fn strings(&mut self, count: usize) -> Option<StringArray> {
        let offsets: ScalarBuffer<i32> = self.scalars(count + 1)?;
        let text = self.take(usize::try_from(offsets[count]).ok()?)?;
        (offsets[0] == 0 && offsets.is_sorted()).then_some(())?;
        StringArray::try_new(OffsetBuffer::new(offsets), text, None).ok()
    }
}

fn damaged(why: &str) -> Problem {
    Problem::new(Code::Damaged, format!("The stored dataset is damaged: {why}. Upload it again."))
}
