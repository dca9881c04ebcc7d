//! Uploads into a temporary folder, and ways to look at what was read.

use std::io::{Cursor, Write};

use fitd::{
    problem::{Problem, Result, Warning},
    table::{
        self, Base, COLUMNS_FILE, ColumnType, Description, Input, InputReader, Limits, Profile,
        ReadAs, ReadOptions, Slice, Stored, Table, Uploaded,
    },
};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

/// A file that `tests/reference/tables.py` wrote.
pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/reference/tables/{name}")).unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn wav(channels: u16, sample_rate: u32, samples: &[i16]) -> Vec<u8> {
    let sample_format = hound::SampleFormat::Int;
    let spec = hound::WavSpec { channels, sample_rate, bits_per_sample: 16, sample_format };
    let mut file = Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut file, spec).unwrap();
    samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    file.into_inner()
}

/// A header, and the line that `row` gives for each number below `rows`.
pub fn lines(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    std::iter::once(header.to_owned()).chain((0..rows).map(row)).map(|line| line + "\n").collect()
}

pub fn options(query: &str) -> ReadOptions {
    serde_urlencoded::from_str(query).unwrap()
}

#[derive(Debug)]
pub struct Dataset {
    pub table: Table,
    pub description: Description,
    /// Empty unless it came from `upload`.
    pub slices: Vec<Slice>,
}

/// Also checks that a refusal leaves no file behind.
pub fn upload(
    file: &[u8],
    query: &str,
    base: Option<Base<'_>>,
    limits: &Limits,
) -> Result<Dataset> {
    let folder = tempfile::tempdir().unwrap();
    let outcome = table::upload(file, &options(query), base, limits, folder.path());
    let Uploaded { description, inherited } = outcome.inspect_err(|problem| {
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{problem}");
    })?;
    let shared = base.iter().flat_map(|base| base.slices).zip(inherited);
    let mut slices: Vec<_> = shared.map(|(slice, rows)| Slice { rows, ..slice.clone() }).collect();
    slices.push(Slice::whole(Stored::open(&folder.path().join(COLUMNS_FILE))?));
    Ok(Dataset { table: table::join(&slices, folder.path())?.table, description, slices })
}

pub fn try_read(file: impl AsRef<[u8]>, query: &str) -> Result<Dataset> {
    let (table, description) = table::read_table(file.as_ref(), &options(query))?;
    Ok(Dataset { table, description, slices: Vec::new() })
}

#[track_caller]
pub fn read(file: impl AsRef<[u8]>) -> Dataset {
    read_with(file, "")
}

#[track_caller]
pub fn read_with(file: impl AsRef<[u8]>, query: &str) -> Dataset {
    match try_read(&file, query) {
        Ok(dataset) => dataset,
        Err(problem) => panic!("{problem}\n{:.300}", String::from_utf8_lossy(file.as_ref())),
    }
}

/// Reads `file` with the layout that `read_as` showed for it, sent back as options.
#[track_caller]
pub fn read_again(file: impl AsRef<[u8]>, earlier: &Dataset) -> Dataset {
    let read_as = json!(earlier.description.read_as);
    let names = ["sheet", "skip_rows", "header", "header_rows", "units_row", "totals_row"];
    let shown: Vec<_> = names.iter().filter_map(|name| Some((name, read_as.get(name)?))).collect();
    read_with(file, &serde_urlencoded::to_string(shown).unwrap())
}

/// A file whose column `v` has these cells.
pub fn file(cells: &[&str]) -> String {
    lines("n\tv", cells.len(), |row| format!("{row}\t{}", cells[row]))
}

#[track_caller]
pub fn reads(cells: &[&str], kind: ColumnType, values: Value) -> Dataset {
    let dataset = read_with(file(cells), "units_row=false");
    assert_eq!((dataset.profile("v").kind, dataset.column("v")), (kind, values), "{cells:?}");
    dataset
}

/// The options in backticks that a message gives, as queries.
pub fn advice(message: &str) -> Vec<String> {
    let options = message.split('`').skip(1).step_by(2).filter_map(|text| text.split_once('='));
    options.map(|pair| serde_urlencoded::to_string([pair]).unwrap()).collect()
}

/// The problem, which must be the client's and say `cause`.
#[track_caller]
pub fn refusal<T>(outcome: Result<T>, cause: &str) -> Problem {
    let Err(problem) = outcome else { panic!("no refusal that says `{cause}`") };
    assert!(problem.status < 500 && problem.detail.contains(cause), "{problem:?}");
    problem
}

/// The names, and then each row.
pub fn cells(table: &Table) -> Value {
    cells_on_clocks(table, &ReadAs::default())
}

fn cells_on_clocks(table: &Table, read_as: &ReadAs) -> Value {
    let names = table.columns.iter().map(|column| json!(&*column.name)).collect();
    let rows =
        table.objects(0..table.rows, read_as).into_iter().map(|row| row.into_values().collect());
    Value::Array(std::iter::once(names).chain(rows).collect())
}

pub fn codes(warnings: &[Warning]) -> Vec<&str> {
    warnings.iter().map(|warning| warning.code.as_str()).collect()
}

impl Dataset {
    pub fn cells(&self) -> Value {
        cells_on_clocks(&self.table, &self.description.read_as)
    }

    pub fn column(&self, name: &str) -> Value {
        let rows = self.table.objects(0..self.table.rows, &self.description.read_as);
        rows.into_iter().map(|row| row[name].clone()).collect()
    }

    pub fn profile(&self, name: &str) -> &Profile {
        self.description.columns.iter().find(|column| column.name == name).unwrap()
    }

    pub fn warnings(&self) -> Vec<&str> {
        codes(&self.description.warnings)
    }

    /// The values of one column, as a model of this dataset reads them from `file`.
    pub fn later(&self, name: &str, file: impl AsRef<[u8]>, query: &str) -> Result<Value> {
        let (table, _) =
            self.reader(&[name]).read(file.as_ref(), &options(query), &Limits::default())?;
        let rows = table.objects(0..table.rows, &self.description.read_as);
        Ok(rows.into_iter().map(|row| row[name].clone()).collect())
    }

    /// The dataset as release 0.1.0 would have described it.
    pub fn in_format_1(mut self) -> Self {
        self.description.read_as.columns = None;
        self
    }

    pub fn options(&self, name: &str) -> Value {
        json!(self.description.read_as.column(name))
    }

    /// The reader of a model that takes these columns.
    pub fn reader(&self, names: &[&str]) -> InputReader {
        let input = |name: &&str| Input { name: (*name).to_owned(), kind: self.profile(name).kind };
        InputReader::new(&names.iter().map(input).collect::<Vec<_>>(), &self.description.read_as)
    }
}
