//! An inference request of the Open Inference Protocol, with Triton's binary tensors.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    Datatype, RequestCells,
    cells::{CellBuffer, ColumnNames, Extent},
    field, invalid, members, read_object,
};
use crate::{
    problem::{Problem, Result},
    table::{
        cells::excerpt,
        formats::{ScanError, ScanResult, Scanner},
        grid::Slot,
        limits::{check_columns, unreadable},
    },
};

#[derive(Debug)]
pub struct TensorRequest {
    pub id: Option<String>,
    /// With the `content_type` of an input, if the request has none of its own.
    pub parameters: TensorParameters,
    pub outputs: Vec<RequestedOutput>,
    pub cells: RequestCells,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct RequestedOutput {
    #[schema(example = "predict")]
    pub name: String,
    pub parameters: Option<TensorParameters>,
}

/// The parameters of a request, an input or an output. Others are passed over.
#[derive(Debug, Default, Deserialize, ToSchema)]
pub struct TensorParameters {
    /// The name of an MLServer codec. An input of `pd_json` has each cell written as JSON.
    pub content_type: Option<String>,
    /// Of an input: how many of the bytes after the JSON are its data.
    pub binary_data_size: Option<usize>,
    /// Of an output: whether it is answered as bytes.
    pub binary_data: Option<bool>,
    /// Of a request: whether outputs are answered as bytes, unless they say otherwise.
    pub binary_data_output: Option<bool>,
    /// Of a request: the probability from which the positive one of two classes is predicted.
    pub threshold: Option<f64>,
}

/// Takes a body apart. If binary tensors follow its JSON, `json_length` says where they begin.
pub fn parse_tensors(body: &[u8], json_length: Option<usize>) -> Result<TensorRequest> {
    let json_length = json_length.unwrap_or(body.len());
    let (json, binary) = body.split_at_checked(json_length).ok_or_else(|| {
        let allowed = format_args!("at most the body's {} bytes", body.len());
        Problem::invalid("Inference-Header-Content-Length", json_length, allowed)
    })?;
    let mut inputs = InputTensors { binary, ..InputTensors::default() };
    let (mut id, mut parameters, mut outputs) = (None, None::<TensorParameters>, None);
    read_object(json, |scanner, key| {
        match key {
            "id" => id = field(scanner, key)?,
            "parameters" => parameters = field(scanner, key)?,
            "outputs" => outputs = field(scanner, key)?,
            "inputs" if scanner.peek() == Some(b'[') => {
                scanner.items(|scanner, _| inputs.read(scanner))?;
            }
            "inputs" => return Err(ScanError::Expected("a list of inputs")),
            _ => drop(scanner.skip_value(1)?),
        }
        Ok(())
    })?;
    if !inputs.binary.is_empty() {
        let left = inputs.binary.len();
        return Err(unreadable(format!("{left} bytes after the JSON belong to no input.")));
    }
    let mut parameters = parameters.unwrap_or_default();
    parameters.content_type = parameters.content_type.or(inputs.content_type);
    let cells = match &mut inputs.arrays[..] {
        [] => return Err(invalid("inputs", "`inputs` must list at least one tensor.")),
        [(name, extent @ Extent { width: None | Some(1), .. })] => RequestCells::of_rows(
            inputs.cells.0,
            *extent,
            ColumnNames::Labels(vec![std::mem::take(name)]),
        ),
        _ => RequestCells::of_arrays(inputs.cells.0, inputs.arrays),
    }?;
    Ok(TensorRequest { id, parameters, outputs: outputs.unwrap_or_default(), cells })
}

#[derive(Default)]
struct InputTensors<'a> {
    /// What the inputs so far have left of the bytes after the JSON.
    binary: &'a [u8],
    cells: CellBuffer,
    arrays: Vec<(String, Extent)>,
    content_type: Option<String>,
}

impl InputTensors<'_> {
    fn read(&mut self, scanner: &mut Scanner<'_>) -> ScanResult<()> {
        let (position, first_cell) = (self.arrays.len(), self.cells.count());
        check_columns(position + 1)?;
        let (mut name, mut shape, mut datatype) = (None::<String>, None::<Vec<usize>>, None);
        let (mut parameters, mut found) = (None::<TensorParameters>, None);
        members(scanner, |scanner, key| {
            let path = format_args!("inputs[{position}].{key}");
            match key {
                "name" => name = field(scanner, path)?,
                "shape" => shape = field(scanner, path)?,
                "datatype" => datatype = field(scanner, path)?,
                "parameters" => parameters = field(scanner, path)?,
                "data" if found.is_none() => found = Some(self.cells.read(scanner)?),
                "data" => return Err(ScanError::Expected("one `data` in an input")),
                _ => drop(scanner.skip_value(3)?),
            }
            Ok(())
        })?;
        let required = |key| {
            let path = format!("inputs[{position}].{key}");
            invalid(&path, format!("`{path}` is required."))
        };
        let name = name.ok_or_else(|| required("name"))?;
        let shape = shape.ok_or_else(|| required("shape"))?;
        let datatype: Datatype = datatype.ok_or_else(|| required("datatype"))?;
        let parameters = parameters.unwrap_or_default();
        let in_input = |problem: Problem| {
            let detail = format!("Input `{}`: {}", excerpt(&name), problem.detail);
            Problem { detail, ..problem }
        };
        let extent = declared(&shape).map_err(in_input)?;
        match (found, parameters.binary_data_size) {
            (Some(found), None) => check_extent(found, extent),
            (None, Some(size)) => self.read_binary(datatype, extent, size),
            (Some(_), Some(_)) => Err(unreadable("It has both `data` and `binary_data_size`.")),
            (None, None) => return Err(required("data").into()),
        }
        .map_err(in_input)?;
        if parameters.content_type.as_deref() == Some("pd_json") {
            self.decode_json_cells(first_cell).map_err(in_input)?;
        }
        self.content_type = self.content_type.take().or(parameters.content_type);
        self.arrays.push((name, extent));
        Ok(())
    }

    fn read_binary(&mut self, datatype: Datatype, extent: Extent, size: usize) -> Result<()> {
        let bytes = self.binary.split_off(..size).ok_or_else(|| {
            let left = self.binary.len();
            unreadable(format!("`binary_data_size` is {size}, but only {left} bytes are left."))
        })?;
        self.cells.read_binary(datatype, extent.cells(), bytes)
    }

    /// Replaces each text from `first` on by the cell that it spells in JSON.
    fn decode_json_cells(&mut self, first: usize) -> Result<()> {
        for (row, slot) in self.cells.0.slots.split_off(first).into_iter().enumerate() {
            if !matches!(slot, Slot::Text { .. }) {
                self.cells.0.slots.push(slot);
                continue;
            }
            let text = self.cells.0.resolve(slot).to_text().into_owned();
            let mut scanner = Scanner::new(&text);
            if self.cells.read_cell(&mut scanner).is_err() || scanner.peek().is_some() {
                let detail = format!("`{}` is not one cell written as JSON.", excerpt(&text));
                return Err(unreadable(detail).in_row(row as u64 + 1));
            }
        }
        Ok(())
    }
}

fn declared(shape: &[usize]) -> Result<Extent> {
    match *shape {
        [] => Ok(Extent { rows: 1, width: None }),
        [rows] => Ok(Extent { rows, width: None }),
        [rows, width] if width > 0 => Ok(Extent { rows, width: Some(width) }),
        _ => Err(unreadable("The shape must be [rows], or [rows, columns] with a column or more.")),
    }
}

fn check_extent(found: Extent, declared: Extent) -> Result<()> {
    let (cells, width) = (found.cells(), declared.width.unwrap_or(1));
    let detail = match found.width {
        _ if cells != declared.cells() => {
            format!("`data` has {cells} cells, but the shape has {} × {width}.", declared.rows)
        }
        Some(nested) if nested != width => {
            format!("A row of `data` has {nested} cells, but one of the shape has {width}.")
        }
        _ => return Ok(()),
    };
    Err(unreadable(detail))
}
