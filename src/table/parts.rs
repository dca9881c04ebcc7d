//! A table in runs of rows, so that work on it needs memory for one run only.

use std::ops::Range;

use super::{Chunked, Column, Strings, Table, Values, grid::Grid};

impl Table {
    /// Tables that share this one's cells. Each has at most `most_rows`, and fewer if they hold
    /// much text.
    pub fn parts(&self, most_rows: usize) -> impl Iterator<Item = Self> {
        let texts = self.columns.iter().filter_map(|column| match &column.values {
            Values::Strings(cells) => Some(cells),
            _ => None,
        });
        let (texts, mut start) = (texts.collect::<Vec<_>>(), 0);
        std::iter::from_fn(move || {
            let (mut end, mut bytes) = (start, 0);
            while end < self.rows.min(start + most_rows) && bytes < Grid::TEXT_BYTES {
                bytes += texts.iter().map(|cells| cells.get(end).len()).sum::<usize>();
                end += 1;
            }
            (end > start).then(|| self.part(std::mem::replace(&mut start, end)..end))
        })
    }

    fn part(&self, rows: Range<usize>) -> Self {
        let cut = |column: &Column| {
            let values = match &column.values {
                Values::Numbers(cells) => Values::Numbers(Chunked::new(cells.shared(rows.clone()))),
                Values::Codes { codes, levels } => Values::Codes {
                    codes: Chunked::new(codes.shared(rows.clone())),
                    levels: levels.clone(),
                },
                Values::Strings(cells) => Values::Strings(Strings::new(cells.shared(rows.clone()))),
            };
            Column { values, ..column.clone() }
        };
        Self { rows: rows.len(), columns: self.columns.iter().map(cut).collect() }
    }
}
