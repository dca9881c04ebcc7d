//! Raw cells to a column's values: the one path, for uploads and for predictions.

use std::ops::Range;

use arrow_array::StringArray;
use arrow_buffer::OffsetBuffer;
use indexmap::IndexMap;

use super::{Evidence, Reading};
use crate::table::{
    Cell, DateOrder, Decimal, MISSING_CODE,
    cells::{Gaps, Meaning, parse_plain, time_from_number},
    grid::{Grid, Slot},
};

/// Each spelling of a level, in the order of first use, with its count.
pub type Spellings = IndexMap<Box<str>, u64, foldhash::fast::RandomState>;

/// One column of one grid.
#[derive(Debug)]
pub enum Part {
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

impl Part {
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

/// Converts the first `rows` of the given columns of `grid`, each by its reading.
pub fn convert(
    grid: &Grid,
    rows: usize,
    columns: impl IntoIterator<Item = (usize, Reading)>,
    gaps: &Gaps,
) -> Vec<(Part, Evidence)> {
    let start = |(column, reading)| Converter {
        grid,
        column,
        reading,
        gaps,
        part: Part::new(reading, rows),
        evidence: Evidence::default(),
        first_rows: Vec::new(),
    };
    let mut converters: Vec<Converter> = columns.into_iter().map(start).collect();
    // A band of rows stays in the fastest cache while each column takes its cells from it.
    let band = (1024 / grid.width.max(1)).max(32);
    for first in (0..rows).step_by(band) {
        for converter in &mut converters {
            converter.extend(first..rows.min(first + band));
        }
    }
    converters.into_iter().map(Converter::finish).collect()
}

struct Converter<'a> {
    grid: &'a Grid,
    column: usize,
    reading: Reading,
    gaps: &'a Gaps,
    part: Part,
    evidence: Evidence,
    /// The row in which each spelling of a level first stands.
    first_rows: Vec<usize>,
}

impl<'a> Converter<'a> {
    fn extend(&mut self, mut rows: Range<usize>) {
        match self.reading {
            Reading::Numbers(mark) => loop {
                rows.start += self.push_plain_numbers(rows.clone(), mark);
                let Some(row) = rows.next() else { break };
                self.push_value(row, |meaning| match meaning {
                    Meaning::Number(number) => Some(number.value(mark)),
                    _ => None,
                });
            },
            Reading::Times(order) => {
                rows.for_each(|row| self.push_value(row, |meaning| time_of(meaning, order)));
            }
            Reading::Codes | Reading::Strings => rows.for_each(|row| self.push_label(row)),
        }
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'a> {
        self.gaps.applied_to(self.grid.cell(row, self.column))
    }

    /// Takes cells until one needs a closer look, and gives how many it took.
    fn push_plain_numbers(&mut self, rows: Range<usize>, mark: Decimal) -> usize {
        let Part::Numbers(values) = &mut self.part else { return 0 };
        let (text, mark_byte) = (self.grid.text.as_bytes(), b".,"[mark as usize]);
        let before = values.len();
        let (mut gaps, mut marked, mut ambiguous) = (0, 0, 0);
        for row in rows {
            values.push(match self.grid.slot(row, self.column) {
                Slot::Text { start, end } => {
                    let plain = parse_plain(text, start as usize, end as usize, mark_byte);
                    let Some(plain) = plain else { break };
                    marked += u64::from(plain.has_mark);
                    ambiguous += u64::from(plain.is_ambiguous);
                    plain.value
                }
                Slot::Number(value) if value.is_finite() => value,
                Slot::Gap | Slot::Absent => {
                    gaps += 1;
                    f64::NAN
                }
                _ => break,
            });
        }
        let taken = values.len() - before;
        self.evidence.numbers += taken as u64 - gaps;
        self.evidence.marks.only[mark as usize] += marked - ambiguous;
        self.evidence.marks.ambiguous += ambiguous;
        self.evidence.has_doubtful_comma |= ambiguous > 0 && mark == Decimal::Comma;
        taken
    }

    fn push_value(&mut self, row: usize, read: impl Fn(Meaning) -> Option<f64>) {
        let cell = self.cell(row);
        let meaning =
            if cell == Cell::Gap { Meaning::Gap } else { self.evidence.observe(cell, row, 1) };
        let value = read(meaning);
        if value.is_none() && meaning != Meaning::Gap {
            self.evidence.note_unread(cell, row);
        }
        self.part.push(value.map_or(Cell::Gap, Cell::Number));
    }

    #[inline]
    fn push_label(&mut self, row: usize) {
        let cell = self.cell(row);
        if !self.part.push(cell) {
            return;
        }
        if self.reading == Reading::Codes {
            self.first_rows.push(row);
        } else {
            self.evidence.observe(cell, row, 1);
            self.evidence.observe_label(&cell.to_text(), 1);
        }
    }

    fn finish(mut self) -> (Part, Evidence) {
        match &mut self.part {
            Part::Numbers(values) if matches!(self.reading, Reading::Numbers(_)) => {
                self.gaps.blank_out(values);
                self.evidence.observe_values(values);
            }
            Part::Codes { spellings, .. } => {
                for ((text, &count), &row) in spellings.iter().zip(&self.first_rows) {
                    self.evidence.observe(self.grid.cell(row, self.column), row, count);
                    self.evidence.observe_label(text, count);
                }
            }
            _ => {}
        }
        (self.part, self.evidence)
    }
}

fn time_of(meaning: Meaning, order: DateOrder) -> Option<f64> {
    match meaning {
        Meaning::Date(date) => date.by_order[order as usize],
        Meaning::Number(number) => time_from_number(number.value(Decimal::Point)),
        Meaning::Gap | Meaning::Other => None,
    }
}
