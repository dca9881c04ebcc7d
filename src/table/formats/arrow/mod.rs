//! The batches that Arrow and Parquet files are read as, turned into cells.

pub mod ipc;
mod schema;
mod temporal;

use std::sync::Arc;

use arrow_array::{
    Array, ArrowPrimitiveType, RecordBatch, cast::AsArray, downcast_integer_array, types::*,
};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{ArrowError, DataType, Schema};
use foldhash::HashMap;

pub use self::schema::MEANING_KEY;
use self::schema::{FieldMeaning, meanings};
use super::{Emitter, PieceSink, ReadContext, ReadSummary, damaged};
use crate::{
    problem::{Result, Warning},
    table::{Cell, cells::LONG_WHOLE_NUMBER, grid::Grid, names::Header},
};

/// `schema` is that of the batches, and `written` the one that the file's writer had.
pub fn read_batches(
    schema: Arc<Schema>,
    written: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let is_format_1 = context.is_format_1();
    let meanings = Meanings {
        by_name: if is_format_1 { HashMap::default() } else { meanings(written) },
        otherwise: FieldMeaning { is_format_1, ..FieldMeaning::default() },
    };
    let mut names = Vec::new();
    for (name, getter) in columns_of(&RecordBatch::new_empty(schema), &meanings) {
        if getter.is_some() {
            names.push(name);
        } else {
            let message =
                format!("`{name}` holds lists or other values that fit no cell, and was left out.");
            summary.warnings.push(Warning::new("column_left_out", message).in_column(name));
        }
    }
    let mut header = Header::new(&names)?;
    header.schema = names.iter().map(|name| meanings.of(name).declared).collect();
    let mut emitter = Emitter::new(header, context.limits, sink);
    for batch in batches {
        let batch = batch.map_err(damaged)?;
        let getters: Vec<Getter> =
            columns_of(&batch, &meanings).into_iter().filter_map(|(_, getter)| getter).collect();
        let doubles = doubles_of(&batch).filter(|doubles| doubles.len() == getters.len());
        let doubles = doubles.unwrap_or_else(|| vec![None; getters.len()]);
        emitter.push_rows(batch.num_rows(), |row, column, grid| match doubles[column] {
            Some(values) => grid.push(Cell::Number(values[row])),
            None => getters[column](row, grid),
        })?;
    }
    emitter.finish()
}

struct Meanings {
    by_name: HashMap<String, FieldMeaning>,
    otherwise: FieldMeaning,
}

impl Meanings {
    fn of(&self, name: &str) -> &FieldMeaning {
        self.by_name.get(name).unwrap_or(&self.otherwise)
    }
}

/// The values of each column that is `f64` without nulls, which are the commonest and need no
/// getter. `None` if there is a struct, whose fields shift the columns.
fn doubles_of(batch: &RecordBatch) -> Option<Vec<Option<&[f64]>>> {
    let arrays = batch.columns().iter().map(|array| {
        let doubles = array.as_primitive_opt::<Float64Type>().filter(|_| array.null_count() == 0);
        array.as_struct_opt().is_none().then(|| doubles.map(|doubles| &doubles.values()[..]))
    });
    arrays.collect()
}

/// Puts a row's cell in a grid.
type Getter<'a> = Box<dyn Fn(usize, &mut Grid) -> Result<()> + 'a>;

/// The fields of a struct become columns named `struct.field`.
fn columns_of<'a>(
    batch: &'a RecordBatch,
    meanings: &Meanings,
) -> Vec<(String, Option<Getter<'a>>)> {
    fn flatten<'a>(
        name: String,
        array: &'a dyn Array,
        meanings: &Meanings,
    ) -> Vec<(String, Option<Getter<'a>>)> {
        let Some(parent) = array.as_struct_opt() else {
            let getter = getter(array, meanings.of(&name));
            return vec![(name, getter)];
        };
        let members = parent.fields().iter().zip(parent.columns());
        let columns = members.flat_map(|(field, member)| {
            flatten(format!("{name}.{}", field.name()), member, meanings)
        });
        columns
            .map(|(name, getter)| (name, getter.map(|getter| unless_null(array, getter))))
            .collect()
    }
    let fields = batch.schema_ref().fields().iter().zip(batch.columns());
    fields.flat_map(|(field, array)| flatten(field.name().clone(), array, meanings)).collect()
}

fn unless_null<'a>(array: &'a dyn Array, getter: Getter<'a>) -> Getter<'a> {
    match array.nulls() {
        Some(nulls) => {
            Box::new(
                move |row, grid| {
                    if nulls.is_null(row) { grid.push(Cell::Gap) } else { getter(row, grid) }
                },
            )
        }
        None => getter,
    }
}

fn getter<'r>(array: &'r dyn Array, meaning: &FieldMeaning) -> Option<Getter<'r>> {
    fn cells<'a>(cell: impl Fn(usize) -> Cell<'a> + 'a) -> Getter<'a> {
        Box::new(move |row, grid| grid.push(cell(row)))
    }
    fn bytes<'a>(value: impl Fn(usize) -> &'a [u8] + 'a) -> Getter<'a> {
        Box::new(move |row, grid| match str::from_utf8(value(row)) {
            Ok(text) => grid.push(Cell::Text(text)),
            Err(_) => grid.push(Cell::Text(&value(row).escape_ascii().to_string())),
        })
    }
    fn decimals<T: DecimalType>(array: &dyn Array) -> Getter<'_> {
        let array = array.as_primitive::<T>();
        Box::new(move |row, grid| {
            let text = array.value_as_string(row);
            let is_no_id = |value: &f64| array.scale() != 0 || value.abs() < LONG_WHOLE_NUMBER;
            grid.push(text.parse().ok().filter(is_no_id).map_or(Cell::Text(&text), Cell::Number))
        })
    }
    if let Some(times) = temporal::getter(array, meaning) {
        return Some(unless_null(array, Box::new(times)));
    }
    let getter: Getter = downcast_integer_array! {
        array => Box::new(move |row, grid| match array.value(row).to_i64() {
            Some(value) if (value as f64).abs() < LONG_WHOLE_NUMBER => grid.push(Cell::Number(value as f64)),
            _ => grid.push(Cell::Text(&array.value(row).to_string())),
        }),
        DataType::Null => cells(|_| Cell::Gap),
        DataType::Boolean => cells(|row| Cell::Text(if array.as_boolean().value(row) { "true" } else { "false" })),
        DataType::Float16 => floats::<Float16Type>(array),
        DataType::Float32 => floats::<Float32Type>(array),
        DataType::Float64 => floats::<Float64Type>(array),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array),
        DataType::Decimal128(..) => decimals::<Decimal128Type>(array),
        DataType::Decimal256(..) => decimals::<Decimal256Type>(array),
        DataType::Utf8 if meaning.is_decimal => cells(|row| numeral(array.as_string::<i32>().value(row))),
        DataType::Utf8 => cells(|row| Cell::Text(array.as_string::<i32>().value(row))),
        DataType::LargeUtf8 => cells(|row| Cell::Text(array.as_string::<i64>().value(row))),
        DataType::Utf8View => cells(|row| Cell::Text(array.as_string_view().value(row))),
        DataType::Binary => bytes(|row| array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => bytes(|row| array.as_binary::<i64>().value(row)),
        DataType::BinaryView => bytes(|row| array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => bytes(|row| array.as_fixed_size_binary().value(row)),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let level = getter(dictionary.values(), meaning)?;
            let keys = if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
            Box::new(move |row, grid| match keys.get(row) {
                Some(&key) => level(key, grid),
                None => grid.push(Cell::Gap),
            })
        },
        _ => return None,
    };
    Some(unless_null(array, getter))
}

/// The number that `text` spells, unless it is an id: a long integer, or one with a leading zero.
fn numeral(text: &str) -> Cell<'_> {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let is_plain = matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..]);
    let is_no_id = |value: &f64| {
        value.abs() < LONG_WHOLE_NUMBER || value.is_finite() && text.contains(['.', 'e'])
    };
    let value = fast_float2::parse(text).ok().filter(|value| is_plain && is_no_id(value));
    value.map_or(Cell::Text(text), Cell::Number)
}

fn floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> Getter<'_> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row, grid| grid.push(Cell::Number(values[row].into())))
}
