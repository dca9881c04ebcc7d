//! Zip archives: an xlsx or ODS workbook, or one table of any format beside its notes.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use super::{ReadSummary, damaged, delimited, unsupported, workbook};
use crate::{
    problem::{Result, Warning},
    table::{Format, Limits, cells::excerpt, limits::unreadable},
};

pub const MAGIC: &[u8] = b"PK\x03\x04";

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub enum Contents<'a> {
    Workbook,
    /// The table is the file at this position.
    Table(Archive<'a>, usize),
}

/// Finds out what `file` holds, and refuses a workbook that would unpack to too much.
pub fn open<'a>(
    file: &'a [u8],
    limits: &Limits,
    summary: &mut ReadSummary,
) -> Result<Contents<'a>> {
    let mut archive = Archive::new(Cursor::new(file)).map_err(damaged)?;
    let has = |name| archive.index_for_name(name).is_some();
    summary.read_as.format = if has("content.xml") {
        Format::Ods
    } else if has("xl/workbook.xml") || has("xl\\workbook.xml") {
        Format::Xlsx
    } else if has("xl/workbook.bin") {
        return Err(unsupported("an xlsb workbook, which Excel can save as xlsx"));
    } else {
        let index = lone_table(&mut archive, summary)?;
        summary.read_as.zip = true;
        return Ok(Contents::Table(archive, index));
    };
    check_size(&mut archive, limits)?;
    if summary.read_as.format == Format::Ods {
        let content = archive.by_name("content.xml").map_err(damaged)?;
        workbook::check_repeats(&io::read_to_string(content).map_err(damaged)?, limits)?;
    }
    Ok(Contents::Workbook)
}

/// How much of a file shows whether it is a table. A file of this size can be a note on any table.
const SAMPLE_BYTES: u64 = 64 << 10;
const MOST_FILES: usize = 100;

struct ArchivedFile {
    index: usize,
    name: String,
    size: u64,
}

/// The position of the archive's one table. The other files must be notes on it.
fn lone_table(archive: &mut Archive<'_>, summary: &mut ReadSummary) -> Result<usize> {
    if summary.read_as.zip {
        return Err(unsupported("a zip archive inside another"));
    }
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let path = String::from_utf8_lossy(entry.name_raw());
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        // A folder has no name here, and macOS adds hidden files.
        if !name.is_empty() && !name.starts_with('.') {
            files.push(ArchivedFile { index, name: name.to_owned(), size: entry.size() });
        }
    }
    if (2..=MOST_FILES).contains(&files.len()) {
        let notes = take_notes(archive, &mut files);
        if let [table] = &files[..] {
            let message = format!(
                "Only `{}` was read from the archive. The others seem to be notes: {}.",
                excerpt(&table.name),
                listed(&notes)
            );
            summary.warnings.push(Warning::new("other_files", message));
        }
    }
    match &files[..] {
        [] => Err(unsupported("a zip archive without a file")),
        [table] => Ok(table.index),
        _ => Err(unreadable(format!(
            "The file is a zip archive of {} files that could each be the table, such as {}. Unpack \
             it, and send one.",
            files.len(),
            listed(&files)
        ))),
    }
}

/// Takes from `files` those that are no tables, and then those that are named like notes, as long
/// as another remains.
fn take_notes(archive: &mut Archive<'_>, files: &mut Vec<ArchivedFile>) -> Vec<ArchivedFile> {
    let mut notes = Vec::new();
    let mut take = |files: &mut Vec<ArchivedFile>,
                    is_note: &mut dyn FnMut(&ArchivedFile) -> bool| {
        let (taken, rest): (Vec<_>, Vec<_>) = files.drain(..).partition(|file| is_note(file));
        if rest.is_empty() {
            *files = taken;
        } else {
            *files = rest;
            notes.extend(taken);
        }
    };
    take(files, &mut |file| !is_table(archive, file));
    let sizes = files.iter().filter(|file| !is_named_like_notes(file)).map(|file| file.size);
    if let Some(largest) = sizes.max() {
        take(files, &mut |file| is_named_like_notes(file) && file.size < largest.max(SAMPLE_BYTES));
    }
    notes
}

/// A file's ending tells, or else its first lines do.
fn is_table(archive: &mut Archive<'_>, file: &ArchivedFile) -> bool {
    const ENDINGS: [&str; 14] = [
        "csv", "tsv", "jsonl", "ndjson", "parquet", "arrow", "feather", "xlsx", "xlsm", "xls",
        "ods", "mat", "wav", "gz",
    ];
    let ending = file.name.rsplit('.').next().unwrap_or_default().to_lowercase();
    if ENDINGS.contains(&&*ending) {
        return true;
    }
    let mut sample = Vec::new();
    if let Ok(entry) = archive.by_index(file.index) {
        // A damaged note does the table no harm.
        entry.take(SAMPLE_BYTES).read_to_end(&mut sample).ok();
    }
    match sample.trim_ascii_start().first() {
        Some(b'[' | b'{') => ending == "json",
        Some(b'<') => false,
        _ => !sample.contains(&0) && delimited::is_table(&String::from_utf8_lossy(&sample)),
    }
}

fn is_named_like_notes(file: &ArchivedFile) -> bool {
    const WORDS: [&str; 15] = [
        "readme",
        "licens",
        "licenc",
        "citation",
        "changelog",
        "notes",
        "metadata",
        "codebook",
        "dictionary",
        "descript",
        "schema",
        "manifest",
        "datapackage",
        "documentation",
        "variables",
    ];
    let name = file.name.to_lowercase().replace(['_', '-', ' '], "");
    WORDS.iter().any(|word| name.contains(word))
}

fn listed(files: &[ArchivedFile]) -> String {
    let names = files.iter().take(5).map(|file| format!("`{}`", excerpt(&file.name)));
    names.collect::<Vec<_>>().join(", ")
}

/// calamine would unpack without limit. Sizes are measured, since the declared ones may lie.
fn check_size(archive: &mut Archive<'_>, limits: &Limits) -> Result<()> {
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        limits.check_held(entry.size().saturating_add(unpacked))?;
        let mut entry = entry.take(limits.held_bytes() - unpacked + 1);
        unpacked += io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        limits.check_held(unpacked)?;
    }
    Ok(())
}
