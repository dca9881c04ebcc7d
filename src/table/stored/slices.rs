//! One table from rows of several files, which is how a dataset shares rows with the one it extends.
//!
//! Cells are used where they lie if that is possible. The rest, such as codes that another file
//! numbers differently, are converted into a temporary file, so no table needs to fit in memory.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use indexmap::IndexMap;

use super::{
    ChunkKind, RowSet,
    read::{ColumnChunks, Rest, Stored, map_buffer},
    write::{Writer, padded_bytes},
};
use crate::{
    problem::{Problem, Result},
    table::{
        Column, MISSING_CODE, Table, Values,
        grid::Grid,
        level_key,
        typing::{ColumnPart, Decision, Reading},
    },
};

/// How many cells of a column are converted at a time.
const BATCH_ROWS: usize = 1024;

/// The rows of one file that belong to a table.
#[derive(Clone, Debug)]
pub struct Slice {
    pub file: Stored,
    pub rows: RowSet,
}

impl Slice {
    /// Readers pay for each run of rows, so runs that average less than this are copied together.
    const SHORTEST_RUN: usize = 256;

    pub fn whole(file: Stored) -> Self {
        Self { rows: RowSet::all(file.table.rows), file }
    }

    fn is_fragmented(&self) -> bool {
        self.rows.runs().len() > 1 + self.rows.len() / Self::SHORTEST_RUN
    }

    /// Writes a file of columns that has these rows alone.
    pub fn write<W: Write>(&self, out: W) -> Result<W> {
        let as_it_is = |column: &Column| {
            let decision = Decision { kind: column.kind, reading: column.values.reading() };
            (column.name.to_string(), decision)
        };
        let columns: Vec<_> = self.file.table.columns.iter().map(as_it_is).collect();
        let mut writer = Writer::new(out)?;
        self.append_to(&mut writer, &columns)?;
        writer.finish(columns.into_iter().map(|(name, decision)| (Some(name), decision)))
    }

    /// Adds the rows to a file whose `columns` are named, in the order of this one's.
    pub(in crate::table) fn append_to<W: Write>(
        &self,
        writer: &mut Writer<W>,
        columns: &[(String, Decision)],
    ) -> Result<()> {
        let table = &self.file.table;
        let (window, mut unreleased) = (self.file.window(table.rows), 0);
        for rows in self.rows.batches(Grid::rows_for(columns.len()).min(BATCH_ROWS)) {
            let part = |(column, (_, decision)): (&Column, &(String, Decision))| {
                column.part(decision.reading, rows.iter().copied())
            };
            writer.append(rows.len(), table.columns.iter().zip(columns).map(part).collect())?;
            unreleased += rows.len();
            if unreleased >= window {
                self.file.release();
                unreleased = 0;
            }
        }
        Ok(())
    }
}

/// The rows of `slices` in order. Their files have the same columns, whose types are those of the
/// last. A temporary file may be made in `scratch`.
pub fn join(slices: &[Slice], scratch: &Path) -> Result<Stored> {
    let last = slices.last().ok_or_else(|| Problem::internal("a table has no files"))?;
    if slices.len() == 1 && last.rows.len() == last.file.table.rows {
        return Ok(last.file.clone());
    }
    let mut converted = BufWriter::with_capacity(1 << 18, tempfile::tempfile_in(scratch)?);
    let mut plans = Vec::new();
    for (position, column) in last.file.table.columns.iter().enumerate() {
        let mut plan = ColumnPlan::new(column);
        for slice in slices {
            plan.add(slice, &slice.file.table.columns[position], &mut converted)?;
        }
        plans.push(plan);
    }
    let (bytes, mapping) =
        map_buffer(&converted.into_inner().map_err(std::io::IntoInnerError::into_error)?)?;
    let mut converted = Rest(bytes);
    let columns = plans.into_iter().map(|plan| plan.assemble(&mut converted));
    let table = Table {
        rows: slices.iter().map(|slice| slice.rows.len()).sum(),
        columns: columns.collect::<Result<_>>()?,
    };
    let mappings = slices.iter().flat_map(|slice| slice.file.mappings.iter().cloned());
    let joined = Stored { table, mappings: mappings.chain([mapping]).collect() };
    joined.release();
    Ok(joined)
}

/// Where the cells of one joined column are.
struct ColumnPlan<'a> {
    /// It has the name, type and layout of the joined column.
    last: &'a Column,
    sources: Vec<RowSource<'a>>,
    /// Each level's spelling by its key. They are in the order of first use, as in a single file,
    /// so the table is the same however its rows are spread over files.
    levels: IndexMap<String, &'a str, foldhash::fast::RandomState>,
}

enum RowSource<'a> {
    InPlace(&'a Values, &'a RowSet),
    /// The next chunk of the temporary file.
    Converted {
        rows: usize,
    },
}

impl<'a> ColumnPlan<'a> {
    fn new(last: &'a Column) -> Self {
        Self { last, sources: Vec::new(), levels: IndexMap::default() }
    }

    fn add(
        &mut self,
        slice: &'a Slice,
        column: &'a Column,
        converted: &mut BufWriter<File>,
    ) -> Result<()> {
        let layout = self.last.values.reading();
        let recoding =
            if layout == Reading::Codes { self.recode(column, &slice.rows) } else { Vec::new() };
        let keeps_codes =
            recoding.iter().zip(0..).all(|(new, old)| new.is_none_or(|new| new == old));
        if column.values.reading() == layout && keeps_codes && !slice.is_fragmented() {
            self.sources.push(RowSource::InPlace(&column.values, &slice.rows));
            return Ok(());
        }
        for rows in slice.rows.batches(BATCH_ROWS) {
            let part = match &column.values {
                Values::Codes { codes, .. } if layout == Reading::Codes => {
                    let recoded = |&row: &usize| {
                        let code = recoding.get(codes.get(row) as usize);
                        code.copied().flatten().unwrap_or(MISSING_CODE)
                    };
                    let codes = rows.iter().map(recoded).collect();
                    ColumnPart::Codes { codes, spellings: IndexMap::default() }
                }
                // A column turns into codes only while it is empty, so no level is lost here.
                _ => column.part(layout, rows.iter().copied()),
            };
            padded_bytes(&part).try_for_each(|bytes| converted.write_all(bytes))?;
            self.sources.push(RowSource::Converted { rows: rows.len() });
        }
        Ok(())
    }

    /// The joined column's code for each of `column`'s levels that `rows` use.
    fn recode(&mut self, column: &'a Column, rows: &RowSet) -> Vec<Option<u32>> {
        let Values::Codes { codes, levels } = &column.values else { return Vec::new() };
        let (mut recoding, mut unseen) = (vec![None; levels.len()], levels.len());
        for &code in rows.runs().flat_map(|run| codes.pieces(run)).flatten() {
            if let Some(new @ None) = recoding.get_mut(code as usize) {
                let spelling = &*levels[code as usize];
                let level = self.levels.entry(level_key(spelling).into_owned());
                *new = Some(level.index() as u32);
                level.or_insert(spelling);
                unseen -= 1;
            }
            if unseen == 0 {
                break;
            }
        }
        recoding
    }

    fn assemble(self, converted: &mut Rest) -> Result<Column> {
        let storage = match self.last.values {
            Values::Numbers(_) => ChunkKind::Numbers,
            Values::Codes { .. } => {
                ChunkKind::Codes(self.levels.into_values().map(str::to_owned).collect())
            }
            Values::Strings(_) => ChunkKind::Strings,
        };
        let mut chunks = ColumnChunks::default();
        for source in self.sources {
            match source {
                RowSource::InPlace(values, rows) => {
                    rows.runs().for_each(|run| chunks.push_shared(values, run));
                }
                RowSource::Converted { rows } => {
                    let chunk = converted.chunk(&storage, rows);
                    chunks.push(chunk.ok_or_else(|| Problem::internal("a chunk was not written"))?);
                }
            }
        }
        Ok(Column { values: chunks.into_values(storage), ..self.last.clone() })
    }
}
