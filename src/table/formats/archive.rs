//! Zip archives: an xlsx or ODS workbook, or one zipped file of any format.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use super::{Findings, Settings, Sink, damaged, read_packed, unsupported, workbook};
use crate::{
    problem::Result,
    table::{Format, Limits, cells::excerpt},
};

pub const MAGIC: &[u8] = b"PK\x03\x04";

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub fn read(
    file: &[u8],
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let mut archive = Archive::new(Cursor::new(file)).map_err(damaged)?;
    let has = |name| archive.index_for_name(name).is_some();
    findings.read_as.format = if has("content.xml") {
        Format::Ods
    } else if has("xl/workbook.xml") || has("xl\\workbook.xml") {
        Format::Xlsx
    } else if has("xl/workbook.bin") {
        return Err(unsupported("an xlsb workbook, which Excel can save as xlsx"));
    } else {
        let index = lone_file(&mut archive, findings.read_as.zip)?;
        let entry = archive.by_index(index).map_err(damaged)?;
        findings.read_as.zip = true;
        return read_packed(entry, settings, findings, sink);
    };
    check_size(&mut archive, settings.limits)?;
    if findings.read_as.format == Format::Ods {
        let content = archive.by_name("content.xml").map_err(damaged)?;
        workbook::check_repeats(&io::read_to_string(content).map_err(damaged)?, settings.limits)?;
    }
    workbook::read(file, settings, findings, sink)
}

/// The only file that is neither a folder nor hidden, as those are that macOS adds.
fn lone_file(archive: &mut Archive<'_>, is_nested: bool) -> Result<usize> {
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let path = String::from_utf8_lossy(entry.name_raw());
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        if !name.is_empty() && !name.starts_with('.') {
            files.push((index, excerpt(name)));
        }
    }
    match &files[..] {
        _ if is_nested => Err(unsupported("a zip archive inside another")),
        [] => Err(unsupported("a zip archive without a file")),
        [(index, _)] => Ok(*index),
        _ => {
            let names: Vec<&str> = files.iter().take(5).map(|(_, name)| name.as_str()).collect();
            let (count, names) = (files.len(), names.join("`, `"));
            Err(unsupported(&format!("a zip archive of {count} files, such as `{names}`")))
        }
    }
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
