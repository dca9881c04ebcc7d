//! Reads rows to predict, with a model's types in place of fresh guesses.

mod batch;
mod converter;
mod ready;
mod schema;
mod stored;

use std::{fs::File, io::Seek};

use bytes::Bytes;

pub use self::batch::Batch;
pub(super) use self::{batch::OwnCells, ready::View};
use self::{converter::BatchConverter, schema::InputSchema};
use super::{
    ColumnType, Format, Input, Limits, ReadAs, ReadOptions, Table,
    formats::{self, EarlierFile, FileSource, JsonKeys, Piece, ReadContext, Seekable},
    grid::{Grid, locate},
    limits::MAX_ROW_BYTES,
    mapping::map,
    names::Header,
    oddities::Oddities,
};
use crate::problem::{Result, Warning};

/// Prepared once for a model. Its tables have the model's inputs as their columns, in order: numbers
/// and dates as `Numbers`, categories as `Codes`, text as `Strings`.
#[derive(Clone, Debug)]
pub struct InputReader {
    schema: InputSchema,
    are_all_numbers: bool,
    keys: JsonKeys,
    is_prediction: bool,
}

impl FileSource<'_> {
    /// A file on disk, from its start. Only a format that needs seeking is mapped into memory.
    pub fn of_file(mut file: &File) -> Result<Self> {
        file.rewind()?;
        let (head, _) = formats::peek(file, formats::HEAD_BYTES)?;
        file.rewind()?;
        Ok(if formats::needs_whole(&head) {
            Self::Held(Bytes::from_owner(map(file)?))
        } else {
            Self::Arriving(Box::new(file.try_clone()?))
        })
    }
}

impl InputReader {
    pub fn new(inputs: &[Input], trained: &ReadAs) -> Self {
        let schema = InputSchema::new(inputs, trained);
        Self {
            are_all_numbers: !inputs.is_empty()
                && schema.inputs.iter().all(|&(_, kind)| kind == ColumnType::Number),
            keys: JsonKeys::new(inputs.iter().map(|input| input.name.as_str())),
            is_prediction: true,
            schema,
        }
    }

    /// Rows to evaluate are owed no answer each, so totals and empty rows are left out of them.
    pub fn for_evaluation(self) -> Self {
        Self { is_prediction: false, ..self }
    }

    /// The names of the inputs, in order.
    pub fn names(&self) -> &[String] {
        self.schema.names()
    }

    /// Whether a column of this name could be one of the inputs.
    pub(super) fn needs(&self, name: &str) -> bool {
        self.schema.wanted.has(name)
    }

    /// Reads a whole file of any format.
    pub fn read(
        &self,
        body: &[u8],
        options: &ReadOptions,
        limits: &Limits,
    ) -> Result<(Table, Vec<Warning>)> {
        let is_plain = options.format.is_none_or(|format| format == Format::Json)
            && options.encoding.is_none();
        if is_plain
            && body.len() as u64 <= limits.bytes.min(MAX_ROW_BYTES as u64)
            && matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
            && let Some(read) = self.read_known(body, options)
        {
            return Ok(read);
        }
        let mut tables = Vec::new();
        let warnings =
            self.stream(FileSource::Arriving(Box::new(body)), options, limits, |batch| {
                tables.push(batch.table);
                Ok(())
            })?;
        Ok((Table::concatenate(tables), warnings))
    }

    /// Reads cells that a protocol has already taken apart, in columns of these `names`.
    pub(super) fn read_cells(
        &self,
        names: &[String],
        cells: View<'_>,
    ) -> Result<(Table, Vec<Warning>)> {
        let is_in_order = std::ptr::eq(names, self.names()) || names == self.names();
        let positions =
            (!is_in_order).then(|| self.schema.wanted.find_in(&Header::new(names)?)).transpose()?;
        let cells = View { positions: positions.as_deref(), ..cells };
        match self.schema.ready_table(cells, &self.schema.gaps) {
            Some(table) => Ok((table, Vec::new())),
            None => self
                .convert_grid(&cells.to_grid(self.schema.inputs.len())?, &ReadOptions::default()),
        }
    }

    /// Reads JSON objects that spell the inputs exactly. It leaves any fault to be explained.
    fn read_known(&self, body: &[u8], options: &ReadOptions) -> Option<(Table, Vec<Warning>)> {
        let text = simdutf8::basic::from_utf8(body).ok()?;
        let has_options =
            options.missing.is_some() || options.columns.is_some() || options.timezone.is_some();
        if self.are_all_numbers
            && !has_options
            && let Some(numbers) = formats::read_known_numbers(text, &self.keys)
        {
            return Some((self.schema.table_of_numbers(numbers), Vec::new()));
        }
        let grid = formats::read_known(text, &self.keys)?;
        if !has_options
            && let Some(table) = self.schema.ready_table(View::of(&grid), &self.schema.gaps)
        {
            return Some((table, Vec::new()));
        }
        self.convert_grid(&grid, options).ok()
    }

    fn convert_grid(&self, grid: &Grid, options: &ReadOptions) -> Result<(Table, Vec<Warning>)> {
        let mut converter = BatchConverter::new(&self.schema, options)?;
        let table = converter.convert(
            grid,
            &Vec::from_iter(0..self.schema.inputs.len()),
            &Header::default(),
            None,
        )?;
        Ok((table, converter.warnings))
    }

    /// Reads a file of any format in bounded memory, and hands on its rows batch by batch: at least
    /// one, which may be empty.
    pub fn stream(
        &self,
        source: FileSource<'_>,
        options: &ReadOptions,
        limits: &Limits,
        mut take: impl FnMut(Batch) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let is_lone_text = matches!(self.schema.inputs[..], [(_, ColumnType::Text)]);
        let expected = EarlierFile {
            wanted: &self.schema.wanted,
            read_as: &self.schema.trained,
            is_prediction: self.is_prediction,
            is_lone_text,
        };
        let mut converter = BatchConverter::new(&self.schema, options)?;
        let mut oddities = Oddities::default();
        let mut shown = None;
        let mut take_piece = |piece: Piece| {
            let (header, delimiter) = (piece.header.clone(), piece.delimiter());
            let (first_row, sample_rate) = (converter.rows, piece.sample_rate);
            let grid = piece.into_grid().map_err(|problem| locate(problem, first_row))?;
            oddities.merge(&grid.oddities, first_row);
            if grid.rows == 0 && shown.is_some() {
                return Ok(());
            }
            limits.check_shape(first_row + grid.rows as u64, header.names.len())?;
            // An empty array has no keys to match.
            let is_void = grid.rows == 0 && header.names.is_empty();
            let positions = if is_void {
                vec![0; self.schema.inputs.len()]
            } else {
                self.schema.wanted.find_in(&header)?
            };
            let table = converter.read(&grid, &positions, &header, delimiter)?;
            let shown = *shown.get_or_insert(header.names.len());
            let own = OwnCells::File { header, shown, grid, delimiter };
            take(Batch { table, first_row, sample_rate, positions, own })
        };
        let context = ReadContext { options, limits, expected: Some(expected), whole: None };
        let summary = match source {
            FileSource::Held(file) => {
                let context = ReadContext { whole: Some(Seekable::Memory(&file)), ..context };
                formats::read(&mut &file[..], context, &mut take_piece)
            }
            FileSource::Arriving(mut stream) => {
                formats::read(&mut stream, context, &mut take_piece)
            }
        }?;
        Ok(summary
            .warnings
            .into_iter()
            .chain(oddities.warnings())
            .chain(converter.warnings)
            .collect())
    }
}
