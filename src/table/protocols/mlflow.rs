//! The JSON of MLflow's scoring protocol and of KServe's V1, which both extend TensorFlow Serving's.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::{
    RequestCells,
    cells::{CellBuffer, ColumnNames, Extent, check_cells},
    field, invalid, members, read_object,
};
use crate::{
    problem::{Code, Problem, Result},
    table::{
        Limits,
        cells::excerpt,
        formats::{RowBuilder, ScanError, ScanResult, Scanner},
        limits::{check_columns, unreadable},
    },
};

#[derive(Debug)]
pub struct MlflowRequest {
    pub params: Map<String, Value>,
    pub cells: RequestCells,
}

pub fn parse_mlflow(body: &[u8], limits: &Limits) -> Result<MlflowRequest> {
    let not_one = || {
        let detail = "The body must have exactly one of `dataframe_split`, `dataframe_records`, \
                      `instances` and `inputs`.";
        Problem::new(Code::MalformedRequest, detail)
    };
    let (mut cells, mut params) = (None, None);
    read_object(body, |scanner, key| {
        let read = match key {
            "dataframe_split" => split(scanner)?,
            "dataframe_records" => rows(scanner, limits)?,
            "instances" | "inputs" if scanner.peek() == Some(b'{') => columns(scanner)?,
            "instances" | "inputs" => rows(scanner, limits)?,
            "params" => return field(scanner, key).map(|given| params = given),
            _ => return scanner.skip_value(1).map(drop),
        };
        cells.replace(read).map_or(Ok(()), |_| Err(not_one().into()))
    })?;
    Ok(MlflowRequest { params: params.unwrap_or_default(), cells: cells.ok_or_else(not_one)? })
}

/// KServe's own servers also take instances that are small tables, and join them.
pub fn parse_kserve(body: &[u8], limits: &Limits) -> Result<RequestCells> {
    let not_one = || {
        let detail = "The body must have exactly one of `instances` and `inputs`.";
        Problem::new(Code::MalformedRequest, detail)
    };
    let mut cells = None;
    read_object(body, |scanner, key| {
        let read = match key {
            "instances" | "inputs" if scanner.opens(b"{") => columns(scanner)?,
            "instances" | "inputs" if scanner.opens(b"[[{") => records(scanner, true, limits)?,
            "instances" | "inputs" if has_columns(*scanner) => joined_columns(scanner)?,
            "instances" | "inputs" => rows(scanner, limits)?,
            _ => return scanner.skip_value(1).map(drop),
        };
        cells.replace(read).map_or(Ok(()), |_| Err(not_one().into()))
    })?;
    cells.ok_or_else(not_one)
}

/// Whether a list starts with an object whose values are all lists.
fn has_columns(mut scanner: Scanner<'_>) -> bool {
    let skip_list = |scanner: &mut Scanner<'_>, _: &str| match scanner.peek() {
        Some(b'[') => scanner.skip_value(3).map(drop),
        _ => Err(ScanError::Expected("a list")),
    };
    scanner.eat(b'[') && !scanner.opens(b"{}") && members(&mut scanner, skip_list).is_ok()
}

/// `[{"a": [1], "b": [2]}, {"a": [3, 5], "b": [4, 6]}]`
fn joined_columns(scanner: &mut Scanner<'_>) -> ScanResult<RequestCells> {
    let (mut cells, mut names) = (CellBuffer::default(), IndexSet::<String>::new());
    let mut extent = Extent { rows: 0, width: None };
    let uneven =
        || unreadable("Each instance must have the first one's columns, all of one length.");
    scanner.items(|scanner, _| {
        let (first, mut columns, mut length) = (cells.count(), Vec::new(), None);
        members(scanner, |scanner, name| {
            check_columns(columns.len() + 1)?;
            let read = cells.read(scanner)?;
            if read.width.is_some() || *length.get_or_insert(read.rows) != read.rows {
                return Err(uneven().into());
            }
            columns.push((names.insert_full(name.to_owned()).0, cells.count() - read.rows - first));
            Ok(())
        })?;
        columns.sort_unstable();
        if !columns.iter().map(|column| column.0).eq(0..*extent.width.get_or_insert(names.len())) {
            return Err(uneven().into());
        }
        let by_column = cells.0.slots.split_off(first);
        for row in 0..length.unwrap_or(0) {
            cells.0.slots.extend(columns.iter().map(|(_, start)| by_column[start + row]));
            extent.rows += 1;
        }
        Ok(())
    })?;
    Ok(RequestCells::of_rows(cells.0, extent, ColumnNames::Names(names.into_iter().collect()))?)
}

/// `{"columns": [...], "data": [[...], ...]}`
fn split(scanner: &mut Scanner<'_>) -> ScanResult<RequestCells> {
    let (mut cells, mut extent, mut names) = (CellBuffer::default(), None, None::<Vec<Value>>);
    members(scanner, |scanner, key| {
        match key {
            "columns" => names = field(scanner, "dataframe_split.columns")?,
            "data" if extent.is_none() => extent = Some(cells.read(scanner)?),
            "index" => drop(scanner.skip_value(2)?),
            _ => {
                let detail = format!(
                    "`dataframe_split` may have `columns`, `index` and `data` once each, not `{}`.",
                    excerpt(key)
                );
                return Err(invalid("dataframe_split", detail).into());
            }
        }
        Ok(())
    })?;
    let extent = extent
        .ok_or_else(|| invalid("dataframe_split.data", "`dataframe_split.data` is required."))?;
    let names = names.unwrap_or_default();
    check_columns(names.len())?;
    // pandas numbers the columns of a frame that was made from a bare array.
    let are_numbered = names.iter().enumerate().all(|(position, name)| *name == position);
    let text = |name: &Value| name.as_str().map_or_else(|| name.to_string(), str::to_owned);
    let kind = if are_numbered { ColumnNames::Labels } else { ColumnNames::Names };
    Ok(RequestCells::of_rows(cells.0, extent, kind(names.iter().map(text).collect()))?)
}

/// A list of objects, or cells without names.
fn rows(scanner: &mut Scanner<'_>, limits: &Limits) -> ScanResult<RequestCells> {
    if scanner.opens(b"[{") {
        return records(scanner, false, limits);
    }
    let mut cells = CellBuffer::default();
    let extent = cells.read(scanner)?;
    Ok(RequestCells::of_rows(cells.0, extent, ColumnNames::Labels(Vec::new()))?)
}

/// As in pandas, a key that only some of the objects have is a gap in the others.
fn records(
    scanner: &mut Scanner<'_>,
    are_in_lists: bool,
    limits: &Limits,
) -> ScanResult<RequestCells> {
    /// A cell's slot, with room to spare, and its number in the table.
    const CELL_BYTES: u64 = 48;
    // The gaps take memory that the body's length does not show.
    let check =
        |cells| check_cells(cells).and_then(|()| limits.make_room(CELL_BYTES * cells as u64));
    let mut builder = RowBuilder::new(None).within(&check);
    let mut list =
        |scanner: &mut Scanner<'_>| scanner.items(|scanner, _| builder.objects(scanner, true));
    if are_in_lists { scanner.items(|scanner, _| list(scanner)) } else { list(scanner) }?;
    let piece = builder.take_piece()?;
    let names = piece.header.names.clone();
    Ok(RequestCells::of_grid(piece.into_grid()?, names))
}

/// An object of columns, of one row's cells, or of one array that is the whole table.
fn columns(scanner: &mut Scanner<'_>) -> ScanResult<RequestCells> {
    let (mut cells, mut arrays) = (CellBuffer::default(), Vec::<(String, Extent)>::new());
    members(scanner, |scanner, name| {
        check_columns(arrays.len() + 1)?;
        arrays.push((name.to_owned(), cells.read(scanner)?));
        Ok(())
    })?;
    RequestCells::of_arrays(cells.0, arrays).map_err(ScanError::from)
}
