//! Opens stored columns in place.

use std::{fs::File, ops::Range, path::Path, sync::Arc};

use arrow_array::StringArray;
use arrow_buffer::{ArrowNativeType, Buffer, OffsetBuffer, ScalarBuffer};
use bytes::Bytes;
use memmap2::Mmap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{ALIGNMENT, ChunkKind, Footer, MAGIC, Segment, StoredColumn, VERSION};
use crate::{
    problem::{Code, Problem, Result},
    table::{Chunked, Column, Strings, Table, Values, mapping::map},
};

/// Maps a dataset's columns, after checking every byte against its checksum.
pub fn open(path: &Path) -> Result<Table> {
    Ok(Stored::open(path)?.table)
}

/// A table, and the mapped files in which its cells lie.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub table: Table,
    pub(super) mappings: Vec<Arc<Mmap>>,
}

struct SharedMapping(Arc<Mmap>);

impl AsRef<[u8]> for SharedMapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(super) fn map_buffer(file: &File) -> Result<(Buffer, Arc<Mmap>)> {
    let mapping = Arc::new(map(file)?);
    Ok((Bytes::from_owner(SharedMapping(mapping.clone())).into(), mapping))
}

impl Stored {
    /// A pass over the whole file keeps about this much of it in memory.
    const WINDOW_BYTES: usize = 16 << 20;

    /// Checks every byte against its checksum.
    pub fn open(path: &Path) -> Result<Self> {
        Self::mapped(path, true)
    }

    /// What was just written need not be verified.
    pub(in crate::table) fn mapped(path: &Path, verify: bool) -> Result<Self> {
        let (bytes, mapping) = map_buffer(&File::open(path)?)?;
        Self { mappings: vec![mapping], ..Self::default() }.read(&bytes, verify)
    }

    pub(in crate::table) fn held(bytes: &[u8]) -> Result<Self> {
        Self::default().read(&Buffer::from_slice_ref(bytes), false)
    }

    /// If the file has `count` rows or segments, how many to read before each [`Self::release`].
    pub fn window(&self, count: usize) -> usize {
        let bytes: usize = self.mappings.iter().map(|mapping| mapping.len()).sum();
        count.div_ceil(bytes.div_ceil(Self::WINDOW_BYTES).max(1)).max(1)
    }

    /// Takes the pages that have been read off this process's account. They stay in the system's
    /// cache, from which the next read maps them again.
    pub fn release(&self) {
        #[cfg(unix)]
        for mapping in &self.mappings {
            // SAFETY: the mapping is shared and read-only, so its pages come back unchanged.
            unsafe { mapping.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) }.ok();
        }
    }

    fn read(self, file: &Buffer, verify: bool) -> Result<Self> {
        let Footer { columns, segments, .. } = read_footer(file)?;
        let mut rest = Rest(file.slice(MAGIC.len()));
        let mut gathered: Vec<ColumnChunks> =
            columns.iter().map(|_| ColumnChunks::default()).collect();
        for window in segments.chunks(self.window(segments.len())) {
            let bytes: Option<Vec<_>> = window.iter().map(|one| rest.take(one.bytes)).collect();
            let bytes = bytes.ok_or_else(|| damaged("it is too short"))?;
            let split = |(bytes, segment): (Buffer, &Segment)| {
                if verify && xxh3_64(&bytes) != segment.checksum {
                    return Err(damaged("a checksum does not match"));
                }
                let mut rest = Rest(bytes);
                let take = |column: &StoredColumn| rest.chunk(&column.storage, segment.rows);
                let chunks: Option<Vec<ColumnChunk>> = columns.iter().map(take).collect();
                chunks.ok_or_else(|| damaged("a column is malformed"))
            };
            for chunks in bytes.into_par_iter().zip(window).map(split).collect::<Vec<_>>() {
                gathered.iter_mut().zip(chunks?).for_each(|(column, chunk)| column.push(chunk));
            }
            self.release();
        }
        let join = |(column, chunks): (StoredColumn, ColumnChunks)| {
            let values = chunks.into_values(column.storage);
            Some(Column { name: column.name?.into(), kind: column.kind, values })
        };
        let table = Table {
            rows: segments.iter().map(|segment| segment.rows).sum(),
            columns: columns.into_iter().zip(gathered).filter_map(join).collect(),
        };
        Ok(Self { table, ..self })
    }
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

/// One column of one segment.
pub(super) enum ColumnChunk {
    Numbers(ScalarBuffer<f64>),
    Codes(ScalarBuffer<u32>),
    Strings(StringArray),
}

/// A column's chunks, which are all of one kind.
#[derive(Default)]
pub(super) struct ColumnChunks {
    numbers: Vec<ScalarBuffer<f64>>,
    codes: Vec<ScalarBuffer<u32>>,
    strings: Vec<StringArray>,
}

impl ColumnChunks {
    pub fn push(&mut self, chunk: ColumnChunk) {
        match chunk {
            ColumnChunk::Numbers(numbers) => self.numbers.push(numbers),
            ColumnChunk::Codes(codes) => self.codes.push(codes),
            ColumnChunk::Strings(strings) => self.strings.push(strings),
        }
    }

    /// Adds a run of another column's rows without copying them.
    pub fn push_shared(&mut self, values: &Values, run: Range<usize>) {
        match values {
            Values::Numbers(numbers) => self.numbers.extend(numbers.shared(run)),
            Values::Codes { codes, .. } => self.codes.extend(codes.shared(run)),
            Values::Strings(strings) => self.strings.extend(strings.shared(run)),
        }
    }

    pub fn into_values(self, storage: ChunkKind) -> Values {
        match storage {
            ChunkKind::Numbers => Values::Numbers(Chunked::new(self.numbers)),
            ChunkKind::Codes(levels) => {
                Values::Codes { codes: Chunked::new(self.codes), levels: levels.into() }
            }
            ChunkKind::Strings => Values::Strings(Strings::new(self.strings)),
        }
    }
}

/// The bytes that have not been read yet.
pub(super) struct Rest(pub Buffer);

impl Rest {
    pub fn chunk(&mut self, storage: &ChunkKind, rows: usize) -> Option<ColumnChunk> {
        match storage {
            ChunkKind::Numbers => self.scalars(rows).map(ColumnChunk::Numbers),
            ChunkKind::Codes(_) => self.scalars(rows).map(ColumnChunk::Codes),
            ChunkKind::Strings => self.strings(rows).map(ColumnChunk::Strings),
        }
    }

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
