//! Some rows of a column, as they are gathered.

use arrow_array::StringArray;
use arrow_buffer::OffsetBuffer;
use indexmap::IndexMap;

use super::reading::Reading;
use crate::table::{Cell, MISSING_CODE};

/// Each spelling of a level, in the order of first use, with its count.
pub type Spellings = IndexMap<Box<str>, u64, foldhash::fast::RandomState>;

/// One column of one grid.
#[derive(Debug)]
pub enum ColumnPart {
    Numbers(Vec<f64>),
    /// Positions in `spellings`.
    Codes {
        codes: Vec<u32>,
        spellings: Spellings,
    },
    /// Cell `i` is `text[offsets[i]..offsets[i + 1]]`.
    Strings {
        offsets: Vec<i32>,
        text: String,
    },
}

impl ColumnPart {
    pub fn new(reading: Reading, rows: usize) -> Self {
        match reading {
            Reading::Numbers(_) | Reading::Times(_) => Self::Numbers(Vec::with_capacity(rows)),
            Reading::Codes => {
                Self::Codes { codes: Vec::with_capacity(rows), spellings: Spellings::default() }
            }
            Reading::Strings => Self::Strings { offsets: vec![0], text: String::new() },
        }
    }

    /// Adds a cell as it is. Gives whether its spelling is new, which that of a text always is.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>) -> bool {
        match (self, cell) {
            (Self::Numbers(values), Cell::Number(value) | Cell::Time(value)) => values.push(value),
            (Self::Numbers(values), _) => values.push(f64::NAN),
            (Self::Codes { codes, .. }, Cell::Gap) => codes.push(MISSING_CODE),
            (Self::Codes { codes, spellings }, _) => {
                let text = cell.to_text();
                if let Some((code, _, count)) = spellings.get_full_mut(&*text) {
                    *count += 1;
                    codes.push(code as u32);
                } else {
                    codes.push(spellings.insert_full(text.into(), 1).0 as u32);
                    return true;
                }
            }
            (Self::Strings { offsets, text }, _) => {
                text.push_str(&cell.to_text());
                offsets.push(text.len() as i32);
                return cell != Cell::Gap;
            }
        }
        false
    }

    pub fn string_array(offsets: Vec<i32>, text: String) -> StringArray {
        StringArray::new(OffsetBuffer::new(offsets.into()), text.into_bytes().into(), None)
    }
}
