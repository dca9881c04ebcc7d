//! The JSON documents in the database, each with the version of its form.
//!
//! A document is stored as `{"format_version":2,"document":…}`. Format 1 stored it bare.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use sqlx::{Row, any::AnyRow};

use crate::{
    compute::{Point, Progress},
    model::FORMAT_VERSION,
    problem::{Code, Problem, Result},
    table::{Description, RowSet},
    train::{Evidence, KeptSettings, Outcome, Report, Request, Trial},
};

/// No document of format 1 starts so.
const VERSIONED: &[u8] = br#"{"format_version":"#;

/// What may be stored as JSON. The fixtures hold each released form, and fail if it stops reading.
pub(super) trait Document: Serialize + DeserializeOwned {
    /// Reads the form of an earlier version. A type whose form or meaning has changed overrides it.
    fn upgrade(_version: u32, json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }
}

impl Document for Description {}
impl Document for RowSet {}
impl Document for Request {}
impl Document for Progress {}
impl Document for Problem {}
impl Document for Vec<Point> {}
impl Document for Trial {}
impl Document for Outcome {}
impl Document for KeptSettings {}
impl Document for Evidence {}

impl Document for Report {
    fn upgrade(_version: u32, json: &[u8]) -> serde_json::Result<Self> {
        let mut old: Self = serde_json::from_slice(json)?;
        old.metrics.fill_in_losses();
        Ok(old)
    }
}

impl<T: Document> Document for Option<T> {
    fn upgrade(version: u32, json: &[u8]) -> serde_json::Result<Self> {
        (json != b"null").then(|| T::upgrade(version, json)).transpose()
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format_version: u32,
    document: T,
}

pub(super) fn to_json(document: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&Envelope { format_version: FORMAT_VERSION, document })
        .map_err(Problem::internal)
}

/// Reads a column that holds a document. NULL reads as `None`.
pub(super) fn json<T: Document>(row: &AnyRow, column: &str) -> Result<T> {
    let bytes: Option<&[u8]> = row.try_get(column)?;
    read(bytes.unwrap_or(b"null")).map_err(|why| {
        // This reaches the log, and serde quotes the value that it could not take.
        let why = why.to_string();
        let why = why.split(['"', '`']).next().unwrap_or_default().trim_end();
        Problem::new(Code::Damaged, format!("A stored `{column}` could not be read: {why}."))
    })
}

fn read<T: Document>(bytes: &[u8]) -> serde_json::Result<T> {
    if !bytes.starts_with(VERSIONED) {
        return T::upgrade(1, bytes);
    }
    let Envelope::<&RawValue> { format_version, document } = serde_json::from_slice(bytes)?;
    match format_version {
        FORMAT_VERSION => serde_json::from_str(document.get()),
        ..FORMAT_VERSION => T::upgrade(format_version, document.get().as_bytes()),
        _ => Err(serde::de::Error::custom(format_args!(
            "a newer fitd wrote it in format {format_version}"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_version_up_to_its_own() {
        let request = Request { dataset: "houses".into(), ..Request::default() };
        let stored = String::from_utf8(to_json(&request).unwrap()).unwrap();
        assert_eq!(stored, r#"{"format_version":2,"document":{"dataset":"houses"}}"#);
        assert_eq!(read::<Request>(stored.as_bytes()).unwrap(), request);
        assert_eq!(read::<Option<Request>>(br#"{"dataset":"houses"}"#).unwrap(), Some(request));
        assert_eq!(read::<Option<Request>>(b"null").unwrap(), None);
        let newer = read::<Request>(stored.replace('2', "3").as_bytes()).unwrap_err();
        assert!(newer.to_string().contains("a newer fitd"), "{newer}");
    }
}
