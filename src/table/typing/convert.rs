//! Raw cells to a column's values: the one path, for uploads and for predictions.

use std::ops::Range;

use foldhash::HashMap;

use super::{
    evidence::CellEvidence,
    lists::ListEvidence,
    part::ColumnPart,
    reading::{NumberReading, Reading, TimeReading},
};
use crate::table::{
    cells::{Annotated, BATCH, Cell, Counts, Decimal, Gaps, Meaning, NumberBatch},
    chunked::runs,
    grid::{Grid, Slot},
};

/// Converts the first `rows` of the given columns of `grid`, each by its reading and its gaps.
pub fn convert<'a>(
    grid: &'a Grid,
    rows: usize,
    columns: impl IntoIterator<Item = (usize, Reading, &'a Gaps)>,
) -> Vec<(ColumnPart, CellEvidence)> {
    let start = |(column, reading, gaps)| Converter {
        grid,
        column,
        reading,
        gaps,
        part: ColumnPart::new(reading, rows),
        evidence: CellEvidence::default(),
        first_rows: Vec::new(),
        known: HashMap::default(),
    };
    let mut converters: Vec<Converter> = columns.into_iter().map(start).collect();
    let mut batch = NumberBatch::new();
    // A band of rows stays in the cache while each column takes its cells from it.
    for band in runs(rows, BATCH) {
        for converter in &mut converters {
            converter.extend(band.clone(), &mut batch);
        }
    }
    converters.into_iter().map(|converter| converter.finish(rows)).collect()
}

struct Converter<'a> {
    grid: &'a Grid,
    column: usize,
    reading: Reading,
    gaps: &'a Gaps,
    part: ColumnPart,
    evidence: CellEvidence,
    /// The row in which each spelling of a level first stands.
    first_rows: Vec<usize>,
    /// The codes of short cells, by their bytes as they stand.
    known: HashMap<u128, u32>,
}

impl<'a> Converter<'a> {
    fn extend(&mut self, band: Range<usize>, batch: &mut NumberBatch) {
        match self.reading {
            Reading::Numbers(format) if format.negates() => {
                for row in band {
                    let number = self.number(row, &format);
                    self.part.push(Cell::Number(number));
                }
            }
            Reading::Numbers(format) => self.push_numbers(band, &format, batch),
            Reading::Times(format) => {
                for row in band {
                    let time = self.time(row, &format);
                    self.part.push(Cell::Time(time));
                }
            }
            Reading::Codes => band.for_each(|row| self.push_code(row)),
            Reading::Strings => band.for_each(|row| self.push_string(row)),
        }
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'a> {
        self.gaps.applied_to(self.grid.cell(row, self.column))
    }

    /// Takes the plainest cells all at once, and then looks at the others one by one.
    fn push_numbers(
        &mut self,
        band: Range<usize>,
        format: &NumberReading,
        batch: &mut NumberBatch,
    ) {
        let mark = format.mark;
        let (grid, column, mark_byte) = (self.grid, self.column, b".,"[mark as usize]);
        let (text, mut values) = (grid.text.as_bytes(), [f64::NAN; BATCH]);
        let rows =
            grid.slots[band.start * grid.width..band.end * grid.width].chunks_exact(grid.width);
        let slots = rows.map(|row| row[column]);
        let first = slots.clone().find(|slot| !matches!(slot, Slot::Gap | Slot::Absent));
        let (mut counts, mut typed) = (Counts::default(), 0);
        if let Some(Slot::Text { end: some_end, .. }) = first {
            for (index, slot) in (0..BATCH).zip(slots.clone()) {
                match slot {
                    Slot::Text { start, end } => batch.set(index, start, end),
                    _ => batch.set(index, some_end, some_end),
                }
            }
            counts = batch.parse::<true>(band.len(), text, mark_byte, &mut values);
        }
        let values = &mut values[..band.len()];
        if counts.read < values.len() as u64 {
            let cells = values.iter_mut().zip(slots).zip(band);
            for ((value, slot), row) in cells.filter(|((value, _), _)| value.is_nan()) {
                *value = match slot {
                    Slot::Number(number) if number.is_finite() => {
                        typed += 1;
                        number
                    }
                    Slot::Gap | Slot::Absent => f64::NAN,
                    Slot::Text { start, end }
                        if let Some(number) =
                            counts.read(text, start as usize, end as usize, mark_byte) =>
                    {
                        number
                    }
                    _ => self.number(row, format),
                };
            }
        }
        self.evidence.numbers += counts.read + typed;
        self.evidence.typed_numbers += typed;
        self.evidence.marks.only[mark as usize] += counts.marked - counts.ambiguous;
        self.evidence.marks.ambiguous += counts.ambiguous;
        self.evidence.has_doubtful_comma |= counts.ambiguous > 0 && mark == Decimal::Comma;
        if let ColumnPart::Numbers(numbers) = &mut self.part {
            numbers.extend_from_slice(values);
        }
    }

    /// What `read` makes of a cell. One that it declines becomes a gap, and is noted.
    fn value<T>(
        &mut self,
        row: usize,
        read: impl Fn(Meaning, Option<Annotated>) -> Option<T>,
    ) -> Option<T> {
        let cell = self.cell(row);
        if cell == Cell::Gap || self.gaps.overrules(cell) {
            return None;
        }
        let (meaning, annotated) = self.evidence.observe(cell, row, 1);
        let value = read(meaning, annotated);
        if value.is_none() && meaning != Meaning::Gap && !self.gaps.had(cell) {
            self.evidence.note_unread(cell, row);
        }
        value
    }

    /// Kept out of line, so that the loop over plain numbers stays small.
    #[inline(never)]
    fn number(&mut self, row: usize, format: &NumberReading) -> f64 {
        let read = |meaning, annotated: Option<_>| match meaning {
            Meaning::Number(number) => Some(format.plain(number)),
            _ => format.annotated(annotated?),
        };
        let finite =
            |meaning, annotated| read(meaning, annotated).filter(|value| value.is_finite());
        self.value(row, finite).unwrap_or(f64::NAN)
    }

    fn time(&mut self, row: usize, format: &TimeReading) -> f64 {
        let Some((time, zone)) = self.value(row, |meaning, _| format.written(meaning)) else {
            return f64::NAN;
        };
        format.on_clock(time, zone).unwrap_or_else(|| {
            self.evidence.note_unconverted(self.cell(row), row);
            f64::NAN
        })
    }

    #[inline]
    fn push_code(&mut self, row: usize) {
        let key = self.short_key(row);
        if let Some(&code) = key.and_then(|key| self.known.get(&key))
            && let ColumnPart::Codes { codes, spellings } = &mut self.part
            && let Some((_, count)) = spellings.get_index_mut(code as usize)
        {
            *count += 1;
            return codes.push(code);
        }
        if self.part.push(self.cell(row)) {
            self.first_rows.push(row);
        } else if let (Some(key), ColumnPart::Codes { codes, .. }) = (key, &self.part) {
            self.known.insert(key, codes[codes.len() - 1]);
        }
    }

    /// The bytes of a text of up to 15, and its length, as one number.
    #[inline(always)]
    fn short_key(&self, row: usize) -> Option<u128> {
        let Slot::Text { start, end } = self.grid.slot(row, self.column) else { return None };
        let bytes = self.grid.text.as_bytes().get(start as usize..)?.first_chunk()?;
        let length = Some(end - start).filter(|length| (1..16).contains(length))?;
        Some(u128::from_le_bytes(*bytes) << (128 - 8 * length) | u128::from(length))
    }

    #[inline]
    fn push_string(&mut self, row: usize) {
        let cell = self.cell(row);
        if self.part.push(cell) {
            self.evidence.observe(cell, row, 1);
            self.evidence.observe_label(&cell.to_text(), 1);
        }
    }

    fn finish(mut self, rows: usize) -> (ColumnPart, CellEvidence) {
        match &mut self.part {
            ColumnPart::Numbers(values) if let Reading::Numbers(format) = self.reading => {
                self.gaps.blank_out(values, format.mark);
                self.evidence.observe_values(values);
                if self.evidence.notations.limits > 0 {
                    self.evidence.greatest =
                        values.iter().copied().fold(self.evidence.greatest, f64::max);
                }
            }
            ColumnPart::Codes { spellings, .. } => {
                for ((text, &count), &row) in spellings.iter().zip(&self.first_rows) {
                    self.evidence.observe(self.grid.cell(row, self.column), row, count);
                    self.evidence.observe_label(text, count);
                }
            }
            _ => {}
        }
        let has_commas = self.evidence.marks.only[Decimal::Comma as usize] > 0;
        if has_commas || self.evidence.numbers > 0 && self.evidence.others > 0 {
            self.evidence.lists = ListEvidence::of((0..rows).map(|row| self.cell(row)));
        }
        (self.part, self.evidence)
    }
}
