//! A model's stored form, apart from the types that train and predict.
//!
//! A file of any version is parsed as that version's types, upgraded to the latest, held against
//! the format's `limits`, converted to the working types, and checked. So a working type can be
//! renamed, or a limit of training lowered, without harm to what users have stored.

mod anomaly;
mod convert;
mod forecast;
mod limits;
mod recommend;
mod tree_bytes;
mod v1;
mod v2;

use convert::Stores;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::value::RawValue;
use v2 as latest;

use super::Model;
use crate::problem::{Code, Problem, Result};

/// The version of all that this release stores: models, and the documents in the database.
pub const FORMAT_VERSION: u32 = 2;

/// Why a stored model was refused, as the end of a sentence.
type Fault = &'static str;

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a model has only string keys")
    }

    /// The model is checked in full, so the bytes may come from an untrusted file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        read(bytes).map_err(|why| {
            Problem::new(Code::UnreadableFile, format!("The model cannot be read: {why}."))
        })
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        latest::Model::store(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read(<&RawValue>::deserialize(deserializer)?.get().as_bytes()).map_err(D::Error::custom)
    }
}

fn read(json: &[u8]) -> Result<Model, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let stored: latest::Model = match parse::<Versioned>(json)?.format_version {
        1 => parse::<v1::Model>(json)?.into(),
        2 => parse(json)?,
        other => {
            return Err(format!(
                "its format version is {other}, but this fitd reads 1 to {FORMAT_VERSION}"
            ));
        }
    };
    limits::check(&stored)?;
    let model = stored.load()?;
    model.check()?;
    Ok(model)
}

/// Tracking the path slows parsing, so it is done only to name the field at fault.
fn parse<'de, T: Deserialize<'de>>(json: &'de [u8]) -> Result<T, String> {
    serde_json::from_slice(json).map_err(|error| {
        let mut again = serde_json::Deserializer::from_slice(json);
        let with_path = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        with_path.map_or(error.to_string(), |error| error.to_string())
    })
}
