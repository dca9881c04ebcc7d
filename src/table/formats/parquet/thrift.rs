//! Just enough of Thrift's compact protocol to read the integers of a Parquet header.

use crate::table::limits::MAX_NESTING;

/// The bytes that have not been read yet.
pub struct Thrift<'a>(pub &'a [u8]);

impl<'a> Thrift<'a> {
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn take(&mut self, bytes: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(bytes).ok()?)
    }

    pub fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// Takes a struct, and gives the size of the integer at each path of field numbers, or 0.
    pub fn integers<const N: usize>(&mut self, paths: [&[u64]; N]) -> Option<[u64; N]> {
        let mut found = [0; N];
        self.walk(&mut Vec::new(), &mut |path, value| {
            if let Some(index) = paths.iter().position(|wanted| *wanted == path) {
                found[index] = value;
            }
        })?;
        Some(found)
    }

    fn walk(&mut self, path: &mut Vec<u64>, visit: &mut impl FnMut(&[u64], u64)) -> Option<()> {
        let mut number = 0u64;
        while let tag @ 1.. = self.byte()? {
            number = match tag >> 4 {
                0 => self.varint()? >> 1,
                step => number.checked_add(step.into())?,
            };
            path.push(number);
            match tag & 15 {
                1 | 2 => {}
                3 => _ = self.take(1)?,
                4..=6 => visit(path, self.varint()?.div_ceil(2)),
                7 => _ = self.take(8)?,
                8 => _ = self.varint().and_then(|length| self.take(length))?,
                12 if path.len() < MAX_NESTING => self.walk(path, visit)?,
                _ => return None,
            }
            path.pop();
        }
        Some(())
    }
}
