//! The values that stand for a gap in one column.

use std::sync::Arc;

use super::{
    cell::Cell,
    level::level_key,
    number::{Decimal, parse_number},
};

#[derive(Clone, Debug, Default)]
pub struct Gaps {
    /// The values that the user declared to be gaps, each as its `level_key`.
    keys: Vec<String>,
    /// Those that are numbers, under each decimal mark.
    numbers: [Vec<f64>; 2],
    /// What an earlier file of the table had in place of numbers and dates.
    words: Arc<[String]>,
    /// Whether those words are gaps even where they can be read as values.
    words_come_first: bool,
}

impl Gaps {
    pub fn new(values: &[String]) -> Self {
        let number = |value: &String, mark| {
            let mark = if value.contains(',') { mark } else { Decimal::Point };
            Some(parse_number(value)?.value(mark))
        };
        let numbers = [Decimal::Point, Decimal::Comma]
            .map(|mark| values.iter().filter_map(|value| number(value, mark)).collect());
        let keys = values.iter().map(|value| level_key(value).into_owned()).collect();
        Self { keys, numbers, ..Self::default() }
    }

    pub(in crate::table) fn with_words(self, words: Arc<[String]>, words_come_first: bool) -> Self {
        Self { words, words_come_first, ..self }
    }

    /// Also matches what `f32` makes of each number: −999.9 is −999.9000244140625 there. A whole
    /// number below 10^15 is left alone, since it could turn into an ordinary value.
    pub(in crate::table) fn with_float32(mut self) -> Self {
        for numbers in &mut self.numbers {
            let long =
                numbers.iter().filter(|number| number.fract() != 0.0 || number.abs() >= 1e15);
            let narrowed = long.map(|&number| f64::from(number as f32));
            // pandas writes JSON with ten decimals, and a spreadsheet keeps fifteen digits.
            let written = narrowed.flat_map(|twin| {
                let rounded = [format!("{twin:.10}"), format!("{twin:.14e}")];
                rounded.into_iter().flat_map(|text| text.parse()).chain([twin])
            });
            let twins: Vec<f64> =
                written.filter(|twin| twin.is_normal() && !numbers.contains(twin)).collect();
            numbers.extend(twins);
        }
        self
    }

    /// Whether an earlier file had this cell, which is no value, and it became a gap there.
    pub fn had(&self, cell: Cell<'_>) -> bool {
        !self.words.is_empty() && self.words.contains(&level_key(&cell.to_text()).into_owned())
    }

    /// Whether the cell is a gap in a number or date column, whatever else it could mean.
    #[inline]
    pub fn overrules(&self, cell: Cell<'_>) -> bool {
        self.words_come_first && self.had(cell)
    }

    #[inline]
    pub fn applied_to<'a>(&self, cell: Cell<'a>) -> Cell<'a> {
        let is_listed = |key: &str| self.keys.iter().any(|gap| gap == key);
        if !self.keys.is_empty() && is_listed(&level_key(&cell.to_text())) {
            Cell::Gap
        } else {
            cell
        }
    }

    /// Those that a number column can hold.
    pub fn numbers(&self) -> &[f64] {
        &self.numbers[Decimal::Point as usize]
    }

    #[inline]
    pub fn blank_out(&self, values: &mut [f64], mark: Decimal) {
        for gap in &self.numbers[mark as usize] {
            for value in &mut *values {
                *value = if value == gap { f64::NAN } else { *value };
            }
        }
    }
}
