//! The JSON of MLflow's scoring protocol.

use serde_json::{Map, Value};

use super::{
    Cells,
    cells::{Arrivals, Extent, Heading, check_cells},
    field, invalid, members, read_object,
};
use crate::{
    problem::{Code, Problem, Result},
    table::{
        cells::excerpt,
        formats::{RowBuilder, Scanned, Scanner, Stop},
        limits::check_columns,
    },
};

#[derive(Debug)]
pub struct MlflowRequest {
    pub params: Map<String, Value>,
    pub cells: Cells,
}

pub fn parse_mlflow(body: &[u8]) -> Result<MlflowRequest> {
    let not_one = || {
        let detail = "The body must have exactly one of `dataframe_split`, `dataframe_records`, \
                      `instances` and `inputs`.";
        Problem::new(Code::MalformedRequest, detail)
    };
    let (mut cells, mut params) = (None, None);
    read_object(body, |scanner, key| {
        let read = match key {
            "dataframe_split" => split,
            "dataframe_records" => rows,
            "instances" | "inputs" if scanner.peek() == Some(b'{') => columns,
            "instances" | "inputs" => rows,
            "params" => return field(scanner, key).map(|given| params = given),
            _ => return scanner.skip_value(1).map(drop),
        };
        if cells.is_some() {
            return Err(not_one().into());
        }
        cells = Some(read(scanner)?);
        Ok(())
    })?;
    Ok(MlflowRequest { params: params.unwrap_or_default(), cells: cells.ok_or_else(not_one)? })
}

/// `{"columns": [...], "data": [[...], ...]}`
fn split(scanner: &mut Scanner<'_>) -> Scanned<Cells> {
    let (mut cells, mut extent, mut names) = (Arrivals::default(), None, None::<Vec<Value>>);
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
    let heading = if are_numbered { Heading::Labels } else { Heading::Names };
    Ok(Cells::of_rows(cells.0, extent, heading(names.iter().map(text).collect()))?)
}

/// A list of objects, or cells without names.
fn rows(scanner: &mut Scanner<'_>) -> Scanned<Cells> {
    let mut ahead = *scanner;
    if ahead.eat(b'[') && ahead.eat(b'{') {
        return records(scanner);
    }
    let mut cells = Arrivals::default();
    let extent = cells.read(scanner)?;
    Ok(Cells::of_rows(cells.0, extent, Heading::Labels(Vec::new()))?)
}

/// As in pandas, a key that only some of the objects have is a gap in the others.
fn records(scanner: &mut Scanner<'_>) -> Scanned<Cells> {
    let mut builder = RowBuilder::new(None).within(check_cells);
    scanner.items(|scanner, _| builder.objects(scanner, true))?;
    let piece = builder.take_piece()?;
    let names = piece.header.names.clone();
    Ok(Cells::of_grid(piece.into_grid()?, names))
}

/// An object of columns, of one row's cells, or of one array that is the whole table.
fn columns(scanner: &mut Scanner<'_>) -> Scanned<Cells> {
    let (mut cells, mut arrays) = (Arrivals::default(), Vec::<(String, Extent)>::new());
    members(scanner, |scanner, name| {
        check_columns(arrays.len() + 1)?;
        arrays.push((name.to_owned(), cells.read(scanner)?));
        Ok(())
    })?;
    Cells::of_arrays(cells.0, arrays).map_err(Stop::from)
}
