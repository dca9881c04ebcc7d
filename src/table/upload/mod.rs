//! From a file as it arrives to stored columns and their description.

mod extend;
mod keys;
mod pass;
mod pipeline;
mod report;
mod spec;
mod synced;

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

pub use self::extend::Base;
use self::{
    pass::ReadPlan,
    spec::UploadSpec,
    synced::{Caching, SyncedFile},
};
use super::{
    Description, Limits, ReadOptions, Table,
    formats::{self, Seekable},
    limits::check_bytes,
    stored::{RowSet, Stored},
};
use crate::problem::Result;

/// The bytes as they were uploaded.
pub const ORIGINAL_FILE: &str = "original";
/// The typed columns, for [`open`](super::open).
pub const COLUMNS_FILE: &str = "columns";

#[derive(Debug)]
pub struct Uploaded {
    pub description: Description,
    /// For the first slices of the base, the rows that come before those of [`COLUMNS_FILE`].
    pub inherited: Vec<RowSet>,
}

/// Reads `source` as it arrives, and leaves [`ORIGINAL_FILE`] and [`COLUMNS_FILE`] in `folder`, both
/// synced; or, on failure, neither.
pub fn upload(
    mut source: impl Read,
    options: &ReadOptions,
    base: Option<Base<'_>>,
    limits: &Limits,
    folder: &Path,
) -> Result<Uploaded> {
    let (original, columns) = (folder.join(ORIGINAL_FILE), folder.join(COLUMNS_FILE));
    store(&mut source, &UploadSpec::new(options, limits, base)?, &original, &columns).inspect_err(
        |_| {
            // The first failure is the one to report.
            fs::remove_file(&original).ok();
            fs::remove_file(&columns).ok();
        },
    )
}

fn store(
    source: &mut dyn Read,
    spec: &UploadSpec<'_>,
    original: &Path,
    columns: &Path,
) -> Result<Uploaded> {
    let (head, source) = formats::peek(source, formats::HEAD_BYTES)?;
    // What is parsed as it arrives is seldom read again, and would push columns out of the cache.
    let caching = if formats::needs_whole(&head) { Caching::Keep } else { Caching::Forget };
    let copy = SyncedFile::create(original, caching)?;
    let mut copying = CopyingReader { source, copy, bytes: 0, limit: spec.limits.bytes };
    let (whole, create) =
        (Some(Seekable::File(original)), || SyncedFile::create(columns, Caching::Keep));
    let pass = spec.pass(&mut copying, whole, create()?, ReadPlan::default())?;
    // A reader may stop before the last byte, and only the end shows that nothing was cut off.
    io::copy(&mut copying, &mut io::sink())?;
    let original_synced = copying.copy.finish();
    let read_again = |plan| spec.pass(&mut File::open(original)?, whole, create()?, plan);
    let (file, mut report) = pass.settle(read_again)?;
    let mut columns_synced = file.finish();
    let mut written = Stored::mapped(columns, false)?;
    let mut description = report.clone().describe(&written, &written.table, None);
    if let Some(plan) = ReadPlan::without_totals(spec, &written.table, &description) {
        let file;
        (file, report) = read_again(plan)?.settle(read_again)?;
        (columns_synced, written) = (file.finish(), Stored::mapped(columns, false)?);
        description = report.clone().describe(&written, &written.table, None);
    }
    let (mut inherited, mut replaced_times) = (Vec::new(), Vec::new());
    if let Some(base) = spec.base {
        if base.key.is_some() {
            spec.limits.make_room(keys::BYTES_PER_KEY * written.table.rows as u64)?;
        }
        let file;
        (file, inherited) =
            base.extend(written, create()?, (&mut report.warnings, &mut replaced_times))?;
        columns_synced = file.finish();
        let joined =
            base.join(&inherited, Stored::mapped(columns, false)?, &spec.limits.scratch)?;
        description = report.describe(&joined, &joined.table, spec.base);
        if let Some(key) = base.key {
            keys::check_times(key, &description.read_as, replaced_times)?;
        }
    }
    original_synced.wait()?;
    columns_synced.wait()?;
    Ok(Uploaded { description, inherited })
}

/// Reads a file that is in memory, as [`upload`] would.
pub fn read_table(bytes: &[u8], options: &ReadOptions) -> Result<(Table, Description)> {
    let limits = Limits::default();
    let spec = UploadSpec::new(options, &limits, None)?;
    let read = |plan| spec.pass(&mut { bytes }, None, Vec::new(), plan);
    let read_by = |plan| -> Result<(Table, Description)> {
        let (file, report) = read(plan)?.settle(read)?;
        let file = Stored::held(&file)?;
        let description = report.describe(&file, &file.table, None);
        Ok((file.table, description))
    };
    let (table, description) = read_by(ReadPlan::default())?;
    ReadPlan::without_totals(&spec, &table, &description).map_or(Ok((table, description)), read_by)
}

/// Keeps a copy of what is read through it.
struct CopyingReader<R> {
    source: R,
    copy: SyncedFile,
    bytes: u64,
    limit: u64,
}

impl<R: Read> Read for CopyingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.bytes += count as u64;
        check_bytes(self.bytes, self.limit)?;
        io::Write::write_all(&mut self.copy, &buffer[..count])?;
        Ok(count)
    }
}
