//! Writes columns segment by segment.

use std::io::{self, IoSlice, Write};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::{ALIGNMENT, ChunkKind, Footer, MAGIC, Segment, StoredColumn, VERSION};
use crate::{
    problem::{Problem, Result, Warning},
    table::typing::{ColumnPart, Decision, Dictionary, Reading},
};

pub struct Writer<W> {
    out: W,
    segments: Vec<Segment>,
    /// The rows that are too few for a segment so far, and how many.
    waiting: (Vec<ColumnPart>, usize),
    dictionaries: Vec<Dictionary>,
}

impl<W: Write> Writer<W> {
    /// What the levels of all categories together may take in memory.
    const DICTIONARY_BYTES: usize = 48 << 20;
    /// Whoever reads a column pays for each of its chunks, so a segment has this many rows unless
    /// they take this much memory.
    const SEGMENT_ROWS: usize = 1024;
    const SEGMENT_BYTES: usize = 16 << 20;

    pub fn new(mut out: W) -> Result<Self> {
        out.write_all(MAGIC)?;
        Ok(Self {
            out,
            segments: Vec::new(),
            waiting: Default::default(),
            dictionaries: Vec::new(),
        })
    }

    /// Adds `rows` rows, with one part for each column.
    pub fn append(&mut self, rows: usize, mut parts: Vec<ColumnPart>) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        self.dictionaries.resize_with(parts.len(), Dictionary::default);
        for (part, dictionary) in parts.iter_mut().zip(&mut self.dictionaries) {
            if let ColumnPart::Codes { codes, spellings } = part {
                dictionary.absorb(codes, std::mem::take(spellings));
            }
        }
        let (waiting, waiting_rows) = &mut self.waiting;
        if waiting.is_empty() {
            *waiting = parts;
        } else {
            waiting.iter_mut().zip(parts).for_each(|(earlier, later)| extend(earlier, later));
        }
        *waiting_rows += rows;
        let bytes = || waiting.iter().flat_map(runs_of).map(<[u8]>::len).sum::<usize>();
        if *waiting_rows >= Self::SEGMENT_ROWS || bytes() >= Self::SEGMENT_BYTES {
            self.write_segment()?;
        }
        Ok(())
    }

    fn write_segment(&mut self) -> Result<()> {
        let (parts, rows @ 1..) = std::mem::take(&mut self.waiting) else { return Ok(()) };
        let mut slices: Vec<IoSlice> =
            parts.iter().flat_map(padded_bytes).map(IoSlice::new).collect();
        let mut checksum = Xxh3Default::new();
        slices.iter().for_each(|slice| checksum.update(slice));
        let bytes = slices.iter().map(|slice| slice.len()).sum();
        self.segments.push(Segment { rows, bytes, checksum: checksum.digest() });
        Ok(write_all_vectored(&mut self.out, &mut slices)?)
    }

    /// If the levels take too much memory, the columns that have more than their share.
    pub fn crowded_columns(&self) -> Vec<usize> {
        let sizes = || self.dictionaries.iter().map(Dictionary::bytes);
        if sizes().sum::<usize>() <= Self::DICTIONARY_BYTES {
            return Vec::new();
        }
        let share = Self::DICTIONARY_BYTES / sizes().filter(|&bytes| bytes > 0).count();
        sizes().zip(0..).filter(|&(bytes, _)| bytes > share).map(|(_, column)| column).collect()
    }

    /// The columns in which ids that differ only in spelling have become one level.
    pub fn columns_with_merged_ids(&self, names: &[String]) -> impl Iterator<Item = usize> {
        let columns = self.dictionaries.iter().zip(names).enumerate();
        columns.filter(|(_, (levels, name))| levels.has_merged_ids(name)).map(|(column, _)| column)
    }

    /// A warning for each column in which spellings became one level.
    pub fn merge_warnings<'a>(
        &self,
        name_of: impl Fn(usize) -> &'a str,
    ) -> impl Iterator<Item = Warning> {
        self.dictionaries.iter().enumerate().filter_map(move |(column, dictionary)| {
            let ([one, other], name) = (dictionary.merged()?, name_of(column));
            let message =
                format!("In `{name}`, spellings such as `{one}` and `{other}` are one level.");
            Some(Warning::new("levels_merged", message).in_column(name))
        })
    }

    /// Ends the file. A column without a name is left out of the table.
    pub fn finish(
        mut self,
        columns: impl Iterator<Item = (Option<String>, Decision)>,
    ) -> Result<W> {
        self.write_segment()?;
        let mut dictionaries = self.dictionaries.into_iter();
        let describe = |(name, decision): (_, Decision)| {
            let dictionary = dictionaries.next().unwrap_or_default();
            let storage = match decision.reading {
                Reading::Numbers(_) | Reading::Times(_) => ChunkKind::Numbers,
                Reading::Codes => ChunkKind::Codes(dictionary.into_levels()),
                Reading::Strings => ChunkKind::Strings,
            };
            StoredColumn { name, kind: decision.kind, storage }
        };
        let columns = columns.map(describe).collect();
        let footer = Footer { version: VERSION, columns, segments: self.segments };
        let mut tail = serde_json::to_vec(&footer).map_err(Problem::internal)?;
        let trailer = [tail.len() as u64, xxh3_64(&tail)];
        tail.extend_from_slice(bytemuck::cast_slice(&trailer));
        self.out.write_all(&tail)?;
        Ok(self.out)
    }
}

/// The bytes of a part, as they are stored.
fn runs_of(part: &ColumnPart) -> [&[u8]; 2] {
    match part {
        ColumnPart::Numbers(values) => [bytemuck::cast_slice(values), &[]],
        ColumnPart::Codes { codes, .. } => [bytemuck::cast_slice(codes), &[]],
        ColumnPart::Strings { offsets, text } => [bytemuck::cast_slice(offsets), text.as_bytes()],
    }
}

/// The bytes of a part, each run of them followed by its padding.
pub(super) fn padded_bytes(part: &ColumnPart) -> impl Iterator<Item = &[u8]> {
    let padding = |run: &[u8]| &[0; ALIGNMENT][..run.len().wrapping_neg() % ALIGNMENT];
    runs_of(part).into_iter().flat_map(move |run| [run, padding(run)]).filter(|run| !run.is_empty())
}

/// Joins two parts of a column, whose codes are those of its dictionary.
fn extend(earlier: &mut ColumnPart, later: ColumnPart) {
    match (earlier, later) {
        (ColumnPart::Numbers(values), ColumnPart::Numbers(more)) => values.extend(more),
        (ColumnPart::Codes { codes, .. }, ColumnPart::Codes { codes: more, .. }) => {
            codes.extend(more)
        }
        (
            ColumnPart::Strings { offsets, text },
            ColumnPart::Strings { offsets: ends, text: more },
        ) => {
            offsets.extend(ends[1..].iter().map(|end| end + text.len() as i32));
            text.push_str(&more);
        }
        _ => unreachable!("a column is read in one way throughout a file"),
    }
}

fn write_all_vectored(out: &mut impl Write, mut slices: &mut [IoSlice<'_>]) -> io::Result<()> {
    while !slices.is_empty() {
        match out.write_vectored(slices) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut slices, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
