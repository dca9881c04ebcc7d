//! The request bodies of other servers' protocols, taken apart into cells.
//!
//! Each parser is a pure function over bytes. Memory is taken only for cells that are really there,
//! never for a shape that a request declares.

mod binary;
mod cells;
mod mlflow;
mod tensors;

use std::fmt::Display;

use serde::de::DeserializeOwned;

pub use self::{
    binary::Datatype,
    cells::RequestCells,
    mlflow::{MlflowRequest, parse_kserve, parse_mlflow},
    tensors::{RequestedOutput, TensorParameters, TensorRequest, parse_tensors},
};
use super::{
    formats::{ScanError, ScanResult, Scanner},
    limits::oversized,
};
use crate::{
    fields,
    problem::{Code, Problem, Result},
};

/// For a field that holds names or settings, and no cells.
const MAX_FIELD_BYTES: usize = 4 << 20;

/// Calls `visit` at the value of each member of the one object that `body` holds.
fn read_object<'a>(
    body: &'a [u8],
    visit: impl FnMut(&mut Scanner<'a>, &str) -> ScanResult<()>,
) -> Result<()> {
    let malformed = |detail| Problem::new(Code::MalformedRequest, detail);
    let text = simdutf8::compat::from_utf8(body)
        .map_err(|error| malformed(format!("The body is not JSON in UTF-8: {error}.")))?;
    let mut scanner = Scanner::new(text.trim_start_matches('\u{feff}'));
    match members(&mut scanner, visit) {
        Ok(()) if scanner.peek().is_none() => Ok(()),
        Ok(()) => Err(scanner.malformed("the end of the body")),
        Err(ScanError::Expected(what)) => Err(scanner.malformed(what)),
        Err(ScanError::Refused(problem)) => Err(*problem),
    }
}

fn members<'a>(
    scanner: &mut Scanner<'a>,
    mut visit: impl FnMut(&mut Scanner<'a>, &str) -> ScanResult<()>,
) -> ScanResult<()> {
    if scanner.peek() != Some(b'{') {
        return Err(ScanError::Expected("an object"));
    }
    scanner.items(|scanner, key| visit(scanner, &key.unwrap_or_default()))
}

/// Reads the value of the field at `path`.
fn field<T: DeserializeOwned>(scanner: &mut Scanner<'_>, path: impl Display) -> ScanResult<T> {
    let text = scanner.skip_value(2)?;
    if text.len() > MAX_FIELD_BYTES {
        return Err(oversized(&format!("`{path}`"), MAX_FIELD_BYTES).into());
    }
    // Keeping track of the path costs time, so it is done only to explain a failure.
    let explained =
        |_| fields::parse(&mut serde_json::Deserializer::from_str(text), &path.to_string());
    Ok(serde_json::from_str(text).or_else(explained)?)
}

fn invalid(field: impl Into<String>, detail: impl Into<String>) -> Problem {
    Problem::new(Code::InvalidField, detail).in_field(field)
}
