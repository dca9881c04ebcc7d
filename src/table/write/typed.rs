//! Rows as Parquet or Arrow.

use std::{collections::HashMap, sync::Arc};

use arrow_array::{
    ArrayRef, RecordBatch,
    builder::{
        BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMicrosecondBuilder,
    },
};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{Field, Schema, SchemaRef};
use parquet::{
    arrow::ArrowWriter,
    basic::Compression,
    file::properties::{EnabledStatistics, WriterProperties},
};

use crate::{
    problem::{Code, Problem, Result},
    table::{Cell, formats::MEANING_KEY},
};

/// Parquet holds a row group in memory, and a description of each of its columns until the end.
const ROW_GROUP_BYTES: usize = 16 << 20;
const MOST_COLUMN_CHUNKS: usize = 50_000;
/// The writer of each Parquet column takes tens of kilobytes.
const MOST_PARQUET_COLUMNS: usize = 4000;
/// Each column's dictionary and compressor take memory of their own, so wider tables have none.
const MOST_PACKED_COLUMNS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypedFormat {
    Parquet,
    ArrowFile,
    ArrowStream,
}

impl TypedFormat {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Parquet => "application/vnd.apache.parquet",
            Self::ArrowFile => "application/vnd.apache.arrow.file",
            Self::ArrowStream => "application/vnd.apache.arrow.stream",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    Boolean,
    Integer,
    Float,
    /// With the name of a zone, its cells are instants. Otherwise they are what a clock shows.
    Time(Option<&'static str>),
    Text,
    /// Text that fitd reads back as levels, whatever they look like.
    Category,
    /// Numerals of any length and precision, which fitd reads back as numbers.
    Decimal,
}

enum Builder {
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Float(Float64Builder),
    Time(TimestampMicrosecondBuilder),
    Text(StringBuilder),
}

impl Builder {
    fn new(kind: FieldType, rows: usize) -> Self {
        match kind {
            FieldType::Boolean => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            FieldType::Integer => Self::Integer(Int64Builder::with_capacity(rows)),
            FieldType::Float => Self::Float(Float64Builder::with_capacity(rows)),
            FieldType::Time(zone) => {
                Self::Time(TimestampMicrosecondBuilder::with_capacity(rows).with_timezone_opt(zone))
            }
            FieldType::Text | FieldType::Category | FieldType::Decimal => {
                Self::Text(StringBuilder::with_capacity(rows, 0))
            }
        }
    }

    /// Text that is no value of the column's type, such as `NA`, is a gap.
    #[inline]
    fn push(&mut self, cell: Cell<'_>) {
        match (self, cell) {
            (Self::Boolean(flags), _) => {
                let text = cell.to_text();
                let flag = ["false", "true"].iter().position(|it| text.eq_ignore_ascii_case(it));
                flags.append_option(flag.map(|flag| flag == 1));
            }
            (Self::Integer(numbers), Cell::Number(value)) => numbers.append_value(value as i64),
            (Self::Integer(numbers), _) => numbers.append_option(cell.to_text().parse().ok()),
            (Self::Float(numbers), Cell::Number(value)) => {
                numbers.append_option((!value.is_nan()).then_some(value));
            }
            (Self::Float(numbers), _) => {
                numbers.append_option(cell.to_text().parse().ok().filter(|x: &f64| x.is_finite()));
            }
            (Self::Time(times), Cell::Time(time)) => {
                times.append_value((time * 1e6).round() as i64)
            }
            (Self::Time(times), _) => times.append_null(),
            (Self::Text(texts), _) => {
                texts.append_option((cell != Cell::Gap).then(|| cell.to_text()))
            }
        }
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Boolean(mut cells) => Arc::new(cells.finish()),
            Self::Integer(mut cells) => Arc::new(cells.finish()),
            Self::Float(mut cells) => Arc::new(cells.finish()),
            Self::Time(mut cells) => Arc::new(cells.finish()),
            Self::Text(mut cells) => Arc::new(cells.finish()),
        }
    }
}

/// Rows that are being gathered for [`TypedWriter::write`].
pub struct TypedBatch(Vec<Builder>);

impl TypedBatch {
    #[inline]
    pub fn push(&mut self, column: usize, cell: Cell<'_>) {
        self.0[column].push(cell);
    }
}

enum Encoder {
    Parquet(ArrowWriter<Vec<u8>>),
    ArrowFile(FileWriter<Vec<u8>>),
    ArrowStream(StreamWriter<Vec<u8>>),
}

/// Writes a table batch by batch, and hands its bytes on as they are ready.
pub struct TypedWriter {
    kinds: Vec<FieldType>,
    schema: SchemaRef,
    encoder: Encoder,
}

impl TypedWriter {
    pub fn new(format: TypedFormat, names: Vec<String>, kinds: Vec<FieldType>) -> Result<Self> {
        let field = |(name, kind): (String, &FieldType)| {
            let data_type = Builder::new(*kind, 0).finish().data_type().clone();
            let meaning = match kind {
                FieldType::Category => Some("category"),
                FieldType::Decimal => Some("decimal"),
                _ => None,
            };
            let metadata = meaning.map(|meaning| (MEANING_KEY.to_owned(), meaning.to_owned()));
            Field::new(name, data_type, true).with_metadata(HashMap::from_iter(metadata))
        };
        let schema =
            Arc::new(Schema::new(Vec::from_iter(names.into_iter().zip(&kinds).map(field))));
        let encoder = match format {
            TypedFormat::Parquet if kinds.len() > MOST_PARQUET_COLUMNS => {
                return Err(too_wide(kinds.len()));
            }
            TypedFormat::Parquet => {
                let properties = Some(parquet_properties(kinds.len() <= MOST_PACKED_COLUMNS));
                let writer = ArrowWriter::try_new(Vec::new(), schema.clone(), properties);
                Encoder::Parquet(writer.map_err(Problem::internal)?)
            }
            TypedFormat::ArrowFile => Encoder::ArrowFile(
                FileWriter::try_new(Vec::new(), &schema).map_err(Problem::internal)?,
            ),
            TypedFormat::ArrowStream => Encoder::ArrowStream(
                StreamWriter::try_new(Vec::new(), &schema).map_err(Problem::internal)?,
            ),
        };
        Ok(Self { kinds, schema, encoder })
    }

    /// Adds `rows` rows, and moves the bytes that are ready to `out`. `row_cells` gives the cells
    /// of a row, one for each column.
    pub fn add(
        &mut self,
        rows: usize,
        row_cells: impl Fn(usize, &mut dyn FnMut(Cell<'_>)),
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut batch = self.batch(rows);
        for row in 0..rows {
            let mut columns = batch.0.iter_mut();
            row_cells(row, &mut |cell| columns.next().expect("it has a column").push(cell));
        }
        self.write(batch, out)
    }

    /// An empty batch with room for `rows`.
    pub fn batch(&self, rows: usize) -> TypedBatch {
        TypedBatch(self.kinds.iter().map(|&kind| Builder::new(kind, rows)).collect())
    }

    /// Adds the batch's rows, and moves the bytes that are ready to `out`.
    pub fn write(&mut self, batch: TypedBatch, out: &mut Vec<u8>) -> Result<()> {
        let arrays = batch.0.into_iter().map(Builder::finish).collect();
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(Problem::internal)?;
        out.append(match &mut self.encoder {
            Encoder::Parquet(writer) => {
                if writer.flushed_row_groups().len() * self.kinds.len() > MOST_COLUMN_CHUNKS {
                    return Err(too_wide(self.kinds.len()));
                }
                writer.write(&batch).map_err(Problem::internal)?;
                if writer.in_progress_size() > ROW_GROUP_BYTES {
                    writer.flush().map_err(Problem::internal)?;
                }
                writer.inner_mut()
            }
            Encoder::ArrowFile(writer) => {
                writer.write(&batch).map_err(Problem::internal)?;
                writer.get_mut()
            }
            Encoder::ArrowStream(writer) => {
                writer.write(&batch).map_err(Problem::internal)?;
                writer.get_mut()
            }
        });
        Ok(())
    }

    /// The bytes that are left.
    pub fn finish(self) -> Result<Vec<u8>> {
        match self.encoder {
            Encoder::Parquet(writer) => writer.into_inner().map_err(Problem::internal),
            Encoder::ArrowFile(writer) => writer.into_inner().map_err(Problem::internal),
            Encoder::ArrowStream(writer) => writer.into_inner().map_err(Problem::internal),
        }
    }
}

fn too_wide(columns: usize) -> Problem {
    let detail = format!(
        "With {columns} columns, the answer is too large to write as Parquet. Ask for Arrow or CSV."
    );
    Problem::new(Code::TooLarge, detail)
}

fn parquet_properties(is_packed: bool) -> WriterProperties {
    WriterProperties::builder()
        .set_compression(if is_packed { Compression::SNAPPY } else { Compression::UNCOMPRESSED })
        .set_dictionary_enabled(is_packed)
        .set_dictionary_page_size_limit(64 << 10)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .build()
}
