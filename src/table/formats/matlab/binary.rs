//! Level 5 MAT-files, which MATLAB's `-v6` and `-v7`, Octave and SciPy write.
//!
//! The matfile crate would inflate without limit, and drop text and structs without a word.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::variable::{MatrixCells, SavedMatrix, SavedVariable};
use crate::{
    problem::Result,
    table::{
        Limits,
        formats::damaged,
        limits::{check_columns, unreadable},
    },
};

const HEADER_BYTES: usize = 128;
// The types of data elements.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;
// The classes of arrays, and a flag beside them.
const CELL_CLASS: u32 = 1;
const CHAR_CLASS: u32 = 4;
const NUMERIC_CLASSES: std::ops::RangeInclusive<u32> = 6..=15;
const OBJECT_CLASS: u32 = 17;
const COMPLEX: u32 = 0x800;

pub fn has_signature(head: &[u8]) -> bool {
    matches!(head.get(124..HEADER_BYTES), Some([0, 1 | 2, b'I', b'M'] | [1 | 2, 0, b'M', b'I']))
}

pub fn variables(file: &[u8], limits: &Limits) -> Result<Vec<SavedVariable>> {
    if !has_signature(file) {
        return Err(damaged("it has no MATLAB 5 header"));
    }
    if file[124..126].contains(&2) {
        return Err(unreadable(
            "The file is in MATLAB's v7.3 format, which is HDF5. Save it with `save -v7`.",
        ));
    }
    let malformed = || damaged("a variable is malformed or cut off");
    let mut elements =
        DataElements { rest: &file[HEADER_BYTES..], is_big_endian: file[126] == b'M' };
    let (mut variables, mut held) = (Vec::new(), 0);
    while !elements.rest.is_empty() {
        let (mut kind, mut content) = elements.next().ok_or_else(malformed)?;
        let mut inflated = Vec::new();
        if kind == COMPRESSED {
            let mut decoder = ZlibDecoder::new(content.rest);
            decoder.by_ref().take(8).read_to_end(&mut inflated).map_err(damaged)?;
            let declared =
                DataElements { rest: &inflated, ..content }.word(1).ok_or_else(malformed)?;
            limits.check_held(held + u64::from(declared))?;
            // One byte more is asked for, so that the checksum is reached.
            decoder.take(u64::from(declared) + 1).read_to_end(&mut inflated).map_err(damaged)?;
            (kind, content) =
                DataElements { rest: &inflated, ..content }.next().ok_or_else(malformed)?;
        }
        if kind == MATRIX && !content.rest.is_empty() {
            let array = Array::parse(content).ok_or_else(malformed)?;
            // A cell of one byte takes eight in memory.
            let cells =
                array.shape.iter().fold(1u64, |cells, &size| cells.saturating_mul(size as u64));
            held += (content.rest.len() as u64).max(8 * cells.min(content.rest.len() as u64));
            limits.check_held(held)?;
            check_columns(variables.len())?;
            variables.push(SavedVariable { matrix: array.matrix(), name: array.name });
        }
    }
    // MATLAB keeps the internal data of its objects in a variable without a name.
    variables.retain(|variable| !variable.name.is_empty());
    Ok(variables)
}

/// A run of tagged data elements, or the content of one.
#[derive(Clone, Copy)]
struct DataElements<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
}

impl DataElements<'_> {
    fn word(self, index: usize) -> Option<u32> {
        let bytes = *self.rest.get(4 * index..)?.first_chunk()?;
        Some(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    /// The next element's type and content. One of up to four bytes has its size in its type's
    /// word.
    fn next(&mut self) -> Option<(u32, Self)> {
        let (kind, start, size) = match self.word(0)? {
            word @ 0x1_0000.. => (word & 0xffff, 4, word >> 16),
            kind => (kind, 8, self.word(1)?),
        };
        let end = start + size as usize;
        let content = Self { rest: self.rest.get(start..end)?, ..*self };
        let padded = if kind == COMPRESSED { end } else { end.next_multiple_of(8) };
        self.rest = self.rest.get(padded..).unwrap_or_default();
        Some((kind, content))
    }

    /// The content as numbers of the type `kind`, which may be narrower than the array's class.
    fn numbers(self, kind: u32) -> Option<Vec<f64>> {
        macro_rules! all_as {
            ($type:ty) => {{
                let decode = if self.is_big_endian {
                    <$type>::from_be_bytes
                } else {
                    <$type>::from_le_bytes
                };
                self.rest.as_chunks().0.iter().map(|&bytes| decode(bytes) as f64).collect()
            }};
        }
        Some(match kind {
            1 => all_as!(i8),
            2 => all_as!(u8),
            3 => all_as!(i16),
            4 | 17 => all_as!(u16),
            5 => all_as!(i32),
            6 | 18 => all_as!(u32),
            7 => all_as!(f32),
            9 => all_as!(f64),
            12 => all_as!(i64),
            13 => all_as!(u64),
            _ => return None,
        })
    }
}

struct Array<'a> {
    flags: u32,
    shape: Vec<usize>,
    name: String,
    data: DataElements<'a>,
}

impl<'a> Array<'a> {
    fn parse(mut data: DataElements<'a>) -> Option<Self> {
        let flags = data.next()?.1.word(0)?;
        let mut shape = Vec::new();
        if flags & 0xff != OBJECT_CLASS {
            let sizes = data.next()?.1;
            shape.extend((0..32).map_while(|index| Some(sizes.word(index)? as usize)));
        }
        let name = String::from_utf8_lossy(data.next()?.1.rest).chars().take(100).collect();
        Some(Self { flags, shape, name, data })
    }

    fn matrix(&self) -> Option<SavedMatrix> {
        let ([rows, columns], mut data) = (self.shape[..].try_into().ok()?, self.data);
        match self.flags & (0xff | COMPLEX) {
            CHAR_CLASS => SavedMatrix::new(rows, 1, MatrixCells::Texts(self.lines()?)),
            CELL_CLASS => {
                let mut text = |_| {
                    let cell = Array::parse(data.next()?.1)?;
                    if cell.shape.contains(&0) { Some(String::new()) } else { cell.lines()?.pop() }
                };
                let texts =
                    (0..rows.checked_mul(columns)?).map(&mut text).collect::<Option<_>>()?;
                SavedMatrix::new(rows, columns, MatrixCells::Texts(texts))
            }
            class if NUMERIC_CLASSES.contains(&class) => {
                let (kind, content) = data.next()?;
                SavedMatrix::new(rows, columns, MatrixCells::Numbers(content.numbers(kind)?))
            }
            _ => None,
        }
    }

    /// The rows of a character array.
    fn lines(&self) -> Option<Vec<String>> {
        let rows = *self.shape.first().filter(|_| self.flags & 0xff == CHAR_CLASS)?;
        let (kind, content) = { self.data }.next()?;
        let characters: Vec<char> = match kind {
            UTF8 => String::from_utf8_lossy(content.rest).chars().collect(),
            _ => content
                .numbers(kind)?
                .iter()
                .map(|&code| char::from_u32(code as u32).unwrap_or('\u{fffd}'))
                .collect(),
        };
        let line =
            |row| characters.iter().skip(row).step_by(rows).filter(|&&c| c != '\0').collect();
        (rows <= characters.len()).then(|| (0..rows).map(line).collect())
    }
}
