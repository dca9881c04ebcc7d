//! Parquet, which is read as Arrow batches.

mod inspect;
mod thrift;

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema};
use bytes::Bytes;
use parquet::arrow::{
    ProjectionMask,
    arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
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
    let mut batch_rows = Grid::rows_for(width).min(8192);
    for group in groups {
        let row_bytes = inspect::check_pages(&file, group, settings.limits)?;
        batch_rows = batch_rows.min((settings.limits.held_bytes() / row_bytes.max(1)) as usize);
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
    // Lists fit no cell, and one row of them can be of any size, so they are not even decoded.
    let leaves = builder.parquet_schema();
    let flat = (0..leaves.num_columns()).filter(|&leaf| leaves.column(leaf).max_rep_level() == 0);
    let flat = ProjectionMask::leaves(leaves, flat);
    let batches =
        builder.with_projection(flat).with_batch_size(batch_rows).build().map_err(damaged)?;
    read_batches(schema, batches, settings, findings, sink)
}
