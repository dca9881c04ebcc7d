//! What the cells of a column say about its type.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::table::{
    Cell,
    cells::{Date, Meaning, Number, excerpt},
    distinct::Distinct,
    level_key,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnreadCell {
    /// Counted from 1 without the header.
    pub row: u64,
    pub value: String,
}

/// The cells that speak for one of two conventions: point or comma, day or month first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Votes {
    /// Cells that can be read only in the first way, and only in the second.
    pub only: [u64; 2],
    /// Cells that can be read in both ways, to different values.
    pub ambiguous: u64,
}

impl Votes {
    fn cast(&mut self, first: Option<f64>, second: Option<f64>, count: u64) {
        match (first, second) {
            (Some(_), None) => self.only[0] += count,
            (None, Some(_)) => self.only[1] += count,
            _ if first != second => self.ambiguous += count,
            _ => {}
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.only = [self.only[0] + other.only[0], self.only[1] + other.only[1]];
        self.ambiguous += other.ambiguous;
    }

    pub fn winner<T>(self, [first, second]: [T; 2]) -> Option<T> {
        (self.only != [0, 0]).then_some(if self.only[0] >= self.only[1] { first } else { second })
    }

    /// The cells to which the convention matters.
    pub fn count(self) -> u64 {
        self.only[0] + self.only[1] + self.ambiguous
    }

    pub fn is_split(self) -> bool {
        self.only[0] > 0 && self.only[1] > 0
    }
}

/// The least and the greatest of some times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span(Option<(f64, f64)>);

impl Span {
    fn merge(&mut self, other: Self) {
        let both = self.0.zip(other.0).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        self.0 = both.or(self.0).or(other.0);
    }

    pub fn years(self) -> f64 {
        self.0.map_or(0.0, |(first, last)| (last - first) / (365.25 * 86_400.0))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub numbers: u64,
    pub marks: Votes,
    /// Whether a number like `1,234` was met.
    pub has_doubtful_comma: bool,
    /// Numbers with a leading zero, and whole numbers of too many digits.
    pub codes: u64,
    /// Whether a number lies outside the whole numbers up to 20, which are often levels.
    pub is_varied: bool,
    pub has_fractions: bool,
    /// The first two different units beside numbers.
    pub units: [Option<&'static str>; 2],
    pub with_unit: u64,
    pub dates: u64,
    pub orders: Votes,
    /// Dates that only a two-digit year in front can explain, and those that it cannot.
    pub year_first: u64,
    pub year_last: u64,
    /// The first and the last date, with the year read from the end and from the front.
    pub spans: [Span; 2],
    /// A date that could start with its year, as well as end with it.
    pub short_date: Option<UnreadCell>,
    /// A date whose order neither it nor custom tells.
    pub doubtful_date: Option<UnreadCell>,
    pub missing_words: u64,
    pub others: u64,
    /// The first different ones of those, each as its `level_key`.
    pub other_words: Vec<String>,
    /// Gathered from the cells of category and text columns only, like `distinct`.
    pub half_words: u64,
    pub distinct: Distinct,
    /// Cells that the reading in use turned into gaps, and the first few of them.
    pub unread: u64,
    pub unread_cells: Vec<UnreadCell>,
}

impl Evidence {
    const SHOWN_CELLS: usize = 10;
    const KEPT_WORDS: usize = 10;

    pub fn filled(&self) -> u64 {
        self.numbers + self.dates + self.missing_words + self.others
    }

    /// Takes note of `count` cells like this one, which is no gap and stands first in `row`.
    pub fn observe(&mut self, cell: Cell<'_>, row: usize, count: u64) -> Meaning {
        let meaning = cell.meaning();
        match meaning {
            Meaning::Gap => self.missing_words += count,
            Meaning::Number(number) => self.observe_number(number, count),
            Meaning::Date(date) => self.observe_date(date, cell, row, count),
            Meaning::Other => {
                self.others += count;
                self.add_word(&cell.to_text());
            }
        }
        meaning
    }

    fn add_word(&mut self, text: &str) {
        if self.other_words.len() < Self::KEPT_WORDS {
            let key = level_key(&text[..text.floor_char_boundary(80)]);
            if !self.other_words.iter().any(|word| *word == key) {
                self.other_words.push(key.into_owned());
            }
        }
    }

    fn observe_number(&mut self, number: Number, count: u64) {
        let [point, comma] = number.by_mark;
        self.numbers += count;
        self.marks.cast(point, comma, count);
        self.has_doubtful_comma |=
            point.zip(comma).is_some_and(|(point, comma)| point.abs() > comma.abs());
        self.codes += if number.is_code { count } else { 0 };
        self.observe_values(comma.or(point).as_slice());
        self.add_unit(number.unit);
        self.with_unit += if number.unit.is_some() { count } else { 0 };
    }

    pub fn observe_values(&mut self, values: &[f64]) {
        let is_fraction = |&value: &f64| value.abs() < 1e15 && value != value as i64 as f64;
        self.has_fractions = self.has_fractions || values.iter().any(is_fraction);
        self.is_varied =
            self.is_varied || self.has_fractions || values.iter().any(|value| value.abs() > 20.0);
    }

    fn add_unit(&mut self, unit: Option<&'static str>) {
        if unit != self.units[0] {
            let free = usize::from(self.units[0].is_some());
            self.units[free] = self.units[free].or(unit);
        }
    }

    fn observe_date(&mut self, date: Date, cell: Cell<'_>, row: usize, count: u64) {
        let [day_first, month_first, year_first] = date.by_order;
        self.dates += count;
        self.year_last += if year_first.is_none() { count } else { 0 };
        self.orders.cast(day_first, month_first, count);
        let year_last = day_first.or(month_first);
        if year_first.is_some() && year_first != year_last {
            for (span, time) in self.spans.iter_mut().zip([year_last, year_first]) {
                span.merge(Span(time.zip(time)));
            }
            self.short_date.get_or_insert_with(|| shown(cell, row));
        }
        match (day_first, month_first) {
            (None, None) => self.year_first += count,
            (Some(one), Some(other)) if one != other && !date.is_dotted => {
                self.doubtful_date.get_or_insert_with(|| shown(cell, row));
            }
            _ => {}
        }
    }

    /// Takes note of the length and identity of a level or a text.
    pub fn observe_label(&mut self, text: &str, count: u64) {
        // Chinese and Japanese have no spaces, and about two characters to a word.
        let start = &text.as_bytes()[..text.len().min(96)];
        let is_ideograph = |byte: u8| (0xe3..=0xe9).contains(&byte);
        let weigh = |&byte: &u8| 2 * u8::from(byte == b' ') + u8::from(is_ideograph(byte));
        let halves = start.iter().map(weigh).sum::<u8>() + 2 * u8::from(start[0] < 0xe3);
        self.half_words += count * u64::from(halves);
        self.distinct.add(text.as_bytes(), count);
    }

    pub fn note_unread(&mut self, cell: Cell<'_>, row: usize) {
        self.unread += 1;
        if self.unread_cells.len() < Self::SHOWN_CELLS {
            self.unread_cells.push(shown(cell, row));
        }
    }

    /// Adds the evidence of later rows, which follow `rows_before` others.
    pub fn merge(&mut self, later: Self, rows_before: u64) {
        let place = |cell: UnreadCell| UnreadCell { row: cell.row + rows_before, ..cell };
        self.numbers += later.numbers;
        self.marks.merge(later.marks);
        self.has_doubtful_comma |= later.has_doubtful_comma;
        self.codes += later.codes;
        self.is_varied |= later.is_varied;
        self.has_fractions |= later.has_fractions;
        later.units.into_iter().for_each(|unit| self.add_unit(unit));
        self.with_unit += later.with_unit;
        self.dates += later.dates;
        self.orders.merge(later.orders);
        self.year_first += later.year_first;
        self.year_last += later.year_last;
        self.doubtful_date = self.doubtful_date.take().or(later.doubtful_date.map(place));
        self.spans.iter_mut().zip(later.spans).for_each(|(span, later)| span.merge(later));
        self.short_date = self.short_date.take().or(later.short_date.map(place));
        later.other_words.iter().for_each(|word| self.add_word(word));
        self.missing_words += later.missing_words;
        self.others += later.others;
        self.half_words += later.half_words;
        self.distinct.merge(&later.distinct);
        self.unread += later.unread;
        let room = Self::SHOWN_CELLS - self.unread_cells.len();
        self.unread_cells.extend(later.unread_cells.into_iter().take(room).map(place));
    }
}

fn shown(cell: Cell<'_>, row: usize) -> UnreadCell {
    UnreadCell { row: row as u64 + 1, value: excerpt(&cell.to_text()) }
}
