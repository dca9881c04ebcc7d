//! Parquet, which is read as Arrow batches.

mod inspect;
mod thrift;

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use foldhash::HashSet;
use parquet::{
    arrow::{
        ARROW_SCHEMA_META_KEY, ProjectionMask,
        arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
    },
    basic::Type,
};

use super::{PieceSink, ReadContext, ReadSummary, arrow::read_batches, damaged};
use crate::{
    problem::Result,
    table::{grid::Grid, limits::check_bytes},
};

pub fn read(
    file: Bytes,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    inspect::check_schema(&file)?;
    let plain = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::load(&file, plain).map_err(damaged)?;
    let groups = metadata.metadata().row_groups();
    let total = |sizes: &mut dyn Iterator<Item = i64>| {
        sizes.fold(0u64, |sum, size| sum.saturating_add(size.max(0) as u64))
    };
    let rows = total(&mut groups.iter().map(|group| group.num_rows()));
    let chunks = groups.iter().flat_map(|group| group.columns());
    check_bytes(total(&mut chunks.map(|chunk| chunk.uncompressed_size())), context.limits.bytes)?;
    let width = metadata.schema().fields().len();
    context.limits.check_shape(rows, width)?;
    let mut batch_rows = Grid::rows_for(width).min(8192);
    for group in groups {
        let row_bytes = inspect::check_pages(&file, group, context.limits)?;
        batch_rows = batch_rows.min((context.limits.held_bytes() / row_bytes.max(1)) as usize);
    }
    let (schema, written) =
        (Arc::new(decoded_schema(&metadata, context)), written_schema(&metadata));
    let viewed = ArrowReaderOptions::new().with_schema(schema.clone());
    let metadata =
        ArrowReaderMetadata::try_new(metadata.metadata().clone(), viewed).map_err(damaged)?;
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    // Lists fit no cell, and one row of them can be of any size, so they are not even decoded.
    let leaves = builder.parquet_schema();
    let flat = (0..leaves.num_columns()).filter(|&leaf| leaves.column(leaf).max_rep_level() == 0);
    let flat = ProjectionMask::leaves(leaves, flat);
    let batches =
        builder.with_projection(flat).with_batch_size(batch_rows).build().map_err(damaged)?;
    read_batches(schema, &written, batches, context, summary, sink)
}

/// The types to decode the columns as.
fn decoded_schema(metadata: &ArrowReaderMetadata, context: ReadContext<'_>) -> Schema {
    let leaves = metadata.parquet_schema().columns().iter();
    let int96: HashSet<String> = leaves
        .filter(|leaf| leaf.physical_type() == Type::INT96 && !context.is_format_1())
        .map(|leaf| leaf.path().string())
        .collect();
    let fields = metadata.schema().fields().iter();
    Schema::new(fields.map(|field| decoded_field(field, field.name(), &int96)).collect::<Fields>())
}

fn decoded_field(field: &Field, path: &str, int96: &HashSet<String>) -> Field {
    field.clone().with_data_type(match field.data_type() {
        // Views point into a dictionary, where plain strings would be copied out of it for every row.
        DataType::Utf8 => DataType::Utf8View,
        DataType::Binary => DataType::BinaryView,
        // Nanoseconds overflow after 2262, and warehouses write an open end as 9999-12-31.
        DataType::Timestamp(..) if int96.contains(path) => {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        }
        DataType::Struct(members) => {
            let decoded = |member: &Arc<Field>| {
                decoded_field(member, &format!("{path}.{}", member.name()), int96)
            };
            DataType::Struct(members.iter().map(decoded).collect())
        }
        other => other.clone(),
    })
}

/// The Arrow schema that the writer left in the footer, or else Parquet's own. Only the former tells
/// a category from a column whose pages happen to have a dictionary.
fn written_schema(metadata: &ArrowReaderMetadata) -> Schema {
    let notes = metadata.metadata().file_metadata().key_value_metadata();
    let note = |key: &str| notes?.iter().find(|note| note.key == key)?.value.as_deref();
    let bytes = note(ARROW_SCHEMA_META_KEY).and_then(|text| BASE64_STANDARD.decode(text).ok());
    let written =
        bytes.and_then(|bytes| arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok());
    let pandas = note("pandas").map(|text| ("pandas".to_owned(), text.to_owned()));
    let schema = written.unwrap_or_else(|| Schema::clone(metadata.schema()));
    schema.with_metadata(std::collections::HashMap::from_iter(pandas))
}
