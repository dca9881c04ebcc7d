//! Parquet, which is read as Arrow batches.

mod inspect;

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::{Findings, Settings, Sink, arrow::read_batches, damaged};
use crate::{
    problem::Result,
    table::{grid::Grid, limits::check_bytes},
};

pub fn read(
    file: Bytes,
    settings: Settings<'_>,
    findings: &mut Findings,
    sink: &mut Sink<'_>,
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
    check_bytes(total(&mut chunks.map(|chunk| chunk.uncompressed_size())), settings.limits.bytes)?;
    let width = metadata.schema().fields().len();
    settings.limits.check_shape(rows, width)?;
    for group in groups {
        inspect::check_pages(&file, group, settings.limits)?;
    }
    // Views point into a dictionary, where plain strings would be copied out of it for every row.
    let as_view = |field: &Arc<Field>| match field.data_type() {
        DataType::Utf8 => Field::clone(field).with_data_type(DataType::Utf8View),
        DataType::Binary => Field::clone(field).with_data_type(DataType::BinaryView),
        _ => Field::clone(field),
    };
    let schema =
        Arc::new(Schema::new(metadata.schema().fields().iter().map(as_view).collect::<Fields>()));
    let viewed = ArrowReaderOptions::new().with_schema(schema.clone());
    let metadata =
        ArrowReaderMetadata::try_new(metadata.metadata().clone(), viewed).map_err(damaged)?;
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    let batches =
        builder.with_batch_size(Grid::rows_for(width).min(8192)).build().map_err(damaged)?;
    read_batches(schema, batches, settings, findings, sink)
}
