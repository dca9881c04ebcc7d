//! Tensors as bytes: little-endian, and each element of `BYTES` after its length as a `u32`.

use arrow_array::{ArrowPrimitiveType, types::Float16Type};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cells::{CellBuffer, check_cells};
use crate::{
    problem::Result,
    table::{Cell, cells::LONG_WHOLE_NUMBER, limits::unreadable},
};

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Datatype {
    Bool,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Int8,
    Int16,
    Int32,
    Int64,
    Bf16,
    Fp16,
    Fp32,
    Fp64,
    Bytes,
}

type Half = <Float16Type as ArrowPrimitiveType>::Native;

impl CellBuffer {
    /// Reads `bytes`, which must be exactly `count` elements.
    pub fn read_binary(&mut self, datatype: Datatype, count: usize, bytes: &[u8]) -> Result<()> {
        check_cells(self.count().saturating_add(count))?;
        self.reserve(count.min(bytes.len()));
        macro_rules! each {
            ($push:ident, $read:expr) => {
                elements(bytes, count)?.iter().try_for_each(|&bytes| self.$push($read(bytes)))
            };
        }
        match datatype {
            Datatype::Bool => {
                each!(push, |[byte]: [u8; 1]| Cell::Text(if byte == 0 { "false" } else { "true" }))
            }
            Datatype::Uint8 => each!(push_number, u8::from_le_bytes),
            Datatype::Uint16 => each!(push_number, u16::from_le_bytes),
            Datatype::Uint32 => each!(push_number, u32::from_le_bytes),
            Datatype::Uint64 => each!(push_whole, u64::from_le_bytes),
            Datatype::Int8 => each!(push_number, i8::from_le_bytes),
            Datatype::Int16 => each!(push_number, i16::from_le_bytes),
            Datatype::Int32 => each!(push_number, i32::from_le_bytes),
            Datatype::Int64 => each!(push_whole, i64::from_le_bytes),
            Datatype::Bf16 => {
                each!(push_number, |[low, high]: [u8; 2]| f32::from_le_bytes([0, 0, low, high]))
            }
            Datatype::Fp16 => each!(push_number, Half::from_le_bytes),
            Datatype::Fp32 => each!(push_number, f32::from_le_bytes),
            Datatype::Fp64 => each!(push_number, f64::from_le_bytes),
            Datatype::Bytes => self.read_strings(count, bytes),
        }
    }

    fn push_number(&mut self, value: impl Into<f64>) -> Result<()> {
        self.push(Cell::Number(value.into()))
    }

    /// A number too long for `f64` stays text, as it does in JSON.
    fn push_whole(&mut self, value: impl Into<i128>) -> Result<()> {
        let value = value.into();
        match value as f64 {
            number if number.abs() < LONG_WHOLE_NUMBER => self.push(Cell::Number(number)),
            _ => self.push(Cell::Text(itoa::Buffer::new().format(value))),
        }
    }

    fn read_strings(&mut self, count: usize, mut bytes: &[u8]) -> Result<()> {
        for element in 1..=count {
            let split = bytes.split_first_chunk().and_then(|(&length, rest)| {
                rest.split_at_checked(u32::from_le_bytes(length) as usize)
            });
            let refuse = |why| unreadable(format!("Element {element} of {count} is {why}."));
            let (text, rest) = split.ok_or_else(|| refuse("cut off"))?;
            self.push(Cell::Text(str::from_utf8(text).map_err(|_| refuse("not UTF-8"))?))?;
            bytes = rest;
        }
        if bytes.is_empty() {
            return Ok(());
        }
        Err(unreadable(format!("{} bytes are left after {count} elements.", bytes.len())))
    }
}

fn elements<const SIZE: usize>(bytes: &[u8], count: usize) -> Result<&[[u8; SIZE]]> {
    match bytes.as_chunks() {
        (elements, []) if elements.len() == count => Ok(elements),
        _ => Err(unreadable(format!(
            "`binary_data_size` is {}, but {count} elements of this type take {} bytes.",
            bytes.len(),
            count * SIZE
        ))),
    }
}
