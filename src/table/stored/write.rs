//! Writes columns segment by segment.

use std::io::{self, IoSlice, Write};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::{ALIGNMENT, Footer, MAGIC, Segment, Storage, StoredColumn, VERSION};
use crate::{
    problem::{Problem, Result},
    table::typing::{Decision, Dictionary, Part, Reading},
};

pub struct Writer<W> {
    out: W,
    segments: Vec<Segment>,
    dictionaries: Vec<Dictionary>,
}

impl<W: Write> Writer<W> {
    /// What the levels of all categories together may take in memory.
    const DICTIONARY_BYTES: usize = 48 << 20;

    pub fn new(mut out: W) -> Result<Self> {
        out.write_all(MAGIC)?;
        Ok(Self { out, segments: Vec::new(), dictionaries: Vec::new() })
    }

    /// Adds `rows` rows, with one part for each column.
    pub fn append(&mut self, rows: usize, mut parts: Vec<Part>) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        self.dictionaries.resize_with(parts.len(), Dictionary::default);
        let mut runs: Vec<&[u8]> = Vec::with_capacity(parts.len());
        for (part, dictionary) in parts.iter_mut().zip(&mut self.dictionaries) {
            match part {
                Part::Numbers(values) => runs.push(bytemuck::cast_slice(values)),
                Part::Codes { codes, spellings } => {
                    dictionary.absorb(codes, std::mem::take(spellings));
                    runs.push(bytemuck::cast_slice(codes));
                }
                Part::Strings { offsets, text } => {
                    runs.extend([bytemuck::cast_slice(offsets), text.as_bytes()]);
                }
            }
        }
        let padding = |run: &[u8]| &[0; ALIGNMENT][..run.len().wrapping_neg() % ALIGNMENT];
        let padded = runs.into_iter().flat_map(|run| [run, padding(run)]);
        let mut slices: Vec<IoSlice> =
            padded.filter(|run| !run.is_empty()).map(IoSlice::new).collect();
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

    /// For each column in which spellings became one level, its position and two of them.
    pub fn merged_levels(&self) -> impl Iterator<Item = (usize, [String; 2])> {
        let merged = self.dictionaries.iter().map(Dictionary::merged);
        merged.enumerate().filter_map(|(column, spellings)| Some((column, spellings?)))
    }

    /// Ends the file. A column without a name is left out of the table.
    pub fn finish(
        mut self,
        columns: impl Iterator<Item = (Option<String>, Decision)>,
    ) -> Result<W> {
        let mut dictionaries = self.dictionaries.into_iter();
        let describe = |(name, decision): (_, Decision)| {
            let dictionary = dictionaries.next().unwrap_or_default();
            let storage = match decision.reading {
                Reading::Numbers(_) | Reading::Times(_) => Storage::Numbers,
                Reading::Codes => Storage::Codes(dictionary.into_levels()),
                Reading::Strings => Storage::Strings,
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
