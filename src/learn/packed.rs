//! Long arrays inside a model's JSON.

use std::ops::{Deref, DerefMut};

use base64::{Engine, engine::general_purpose::PAD};
use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

const _: () = assert!(cfg!(target_endian = "little"), "stored arrays are little-endian");

/// A vector that is saved as base64 of its little-endian bytes: exact, and many times quicker than
/// a list of numbers. Loaded floats may be anything, so `Predictor::check` must look at them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packed<T>(pub Vec<T>);

impl<T> Packed<T> {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl<T> From<Vec<T>> for Packed<T> {
    fn from(values: Vec<T>) -> Self {
        Self(values)
    }
}

impl<T> FromIterator<T> for Packed<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<T> Deref for Packed<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Packed<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

fn base64() -> impl Engine {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(PAD);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, PAD)
}

impl<T: Pod> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&base64().encode(bytemuck::cast_slice::<T, u8>(&self.0)))
    }
}

impl<'de, T: Pod> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes =
            base64().decode(String::deserialize(deserializer)?).map_err(D::Error::custom)?;
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(D::Error::custom("the array ends in the middle of a value"));
        }
        Ok(Self(bytemuck::pod_collect_to_vec(&bytes)))
    }
}
