//! What the cells of a column say about its type.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    lists::ListEvidence, notation_counts::NotationCounts, short_months::ShortMonths, votes::Votes,
};
use crate::{
    problem::{Code, Problem, Result},
    table::{
        ColumnType,
        cells::{
            Annotated, Cell, DAY, Decimal, Meaning, Notation, TimeNumber, WrittenDate,
            WrittenNumber, Zone, excerpt, level_key,
        },
        distinct::Distinct,
    },
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnreadCell {
    /// Counted from 1 without the header.
    pub row: u64,
    pub value: String,
}

/// The least and the greatest of some times.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeRange(Option<(f64, f64)>);

impl TimeRange {
    fn merge(&mut self, other: Self) {
        let both = self.0.zip(other.0).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        self.0 = both.or(self.0).or(other.0);
    }

    pub fn years(self) -> f64 {
        self.0.map_or(0.0, |(first, last)| (last - first) / (365.25 * 86_400.0))
    }
}

#[derive(Clone, Debug, Default)]
pub struct CellEvidence {
    pub numbers: u64,
    pub marks: Votes,
    /// Whether a number like `1,234` was met.
    pub has_doubtful_comma: bool,
    /// Numbers with a leading zero, and whole numbers of too many digits.
    pub codes: u64,
    /// Whether a cell is like `+4712345678` or `12E3`, which an id is more often than an amount.
    pub has_id_spelling: bool,
    /// Whether a number lies outside the whole numbers up to 20, which are often levels.
    pub is_varied: bool,
    pub has_fractions: bool,
    /// The greatest number. It is kept up only where `time_numbers` or a limit needs it.
    pub greatest: f64,
    /// Each unit beside a number, with its count.
    pub units: Vec<(&'static str, u64)>,
    pub with_unit: u64,
    /// The numbers that the file itself holds as numbers.
    pub typed_numbers: u64,
    /// The numbers that are plausible times of each `TimeNumber`, and those such as 0 and 99999999
    /// that stand for no time. The quick path for plain numbers leaves these uncounted.
    pub time_numbers: [u64; 5],
    pub placeholders: u64,
    /// Texts of digits alone, and their lengths as a set of bits. The quick path skips these too.
    pub digit_strings: u64,
    pub digit_lengths: u32,
    pub notations: NotationCounts,
    pub lists: ListEvidence,
    pub dates: u64,
    pub orders: Votes,
    /// Dates that only a two-digit year in front can explain, and those that it cannot.
    pub year_first: u64,
    pub year_last: u64,
    /// The first and the last date, with the year read from the end and from the front.
    pub ranges: [TimeRange; 2],
    /// A date that could start with its year, as well as end with it.
    pub short_date: Option<UnreadCell>,
    /// A date whose order neither it nor custom tells.
    pub doubtful_date: Option<UnreadCell>,
    pub short_months: ShortMonths,
    /// The zones that follow times, each with the first row that has it.
    pub zones: Vec<(Zone, u64)>,
    pub has_time_of_day: bool,
    /// A time that could not be put on the column's clock.
    pub unconverted: Option<UnreadCell>,
    pub missing_words: u64,
    pub others: u64,
    /// The first different ones of those, each as its `level_key`.
    pub other_words: Vec<String>,
    /// Those that are like `V57` or `85123A`, and whether one starts with its letter.
    pub lettered_codes: u64,
    pub has_letter_first_code: bool,
    /// Gathered from the cells of category and text columns only, like `distinct`.
    pub half_words: u64,
    pub distinct: Distinct,
    /// Cells that the reading in use turned into gaps, and the first few of them.
    pub unread: u64,
    pub unread_cells: Vec<UnreadCell>,
    /// The first different ones of those, each as its `level_key`.
    pub unread_words: Vec<String>,
}

impl CellEvidence {
    const SHOWN_CELLS: usize = 10;
    const KEPT_WORDS: usize = 10;
    /// More than there are offsets in use.
    const KEPT_ZONES: usize = 64;

    pub fn filled(&self) -> u64 {
        self.numbers + self.notations.total() + self.dates + self.missing_words + self.others
    }

    /// The dates, without those like `Mar-24` unless the column shows that they are months.
    pub fn sure_dates(&self) -> u64 {
        self.dates - if self.short_months.are_months() { 0 } else { self.short_months.cells }
    }

    /// Whether the cells besides these `values` are slips (a tenth, or just one), or else a phrase,
    /// such as `not measured`, that stands for a gap. Among fractions there may be two phrases.
    pub fn is_mostly(&self, values: u64) -> bool {
        let rest = self.filled() - self.missing_words - values;
        let are_gaps = rest == self.others
            && self.other_words.len() <= 1 + usize::from(self.has_fractions)
            && values >= 10
            && values * 4 >= rest
            && (self.is_varied || self.numbers == 0);
        values > 0 && (rest * 9 <= values || rest == 1 && values >= 3) || are_gaps
    }

    /// Text has several words to a cell, and the fewer, the more seldom a cell may repeat.
    pub fn is_prose(&self) -> bool {
        let words = self.half_words as f64 / 2.0 / self.filled() as f64;
        let distinct = self.distinct.estimate();
        let variety = distinct as f64 / self.filled() as f64;
        words >= 4.0 && (distinct > 30 || variety > 0.5 && distinct > 2)
            || words >= 3.0 && distinct > 100 && variety > 0.1
            || words >= 2.0 && distinct > 30 && variety > 0.5
    }

    /// Refuses the first cell that was neither a gap nor a value of the column's type.
    pub fn check_all_read(&self, name: &str, kind: ColumnType) -> Result<()> {
        let Some(cell) = self.unread_cells.first() else { return Ok(()) };
        let allowed = match kind {
            ColumnType::Datetime => "a date such as 2024-01-31",
            _ => "a finite number",
        };
        let (value, row) = (&cell.value, cell.row);
        let detail =
            format!("`{name}` is `{value}` in row {row}, but must be {allowed}, or empty.");
        Err(Problem::new(Code::InvalidValue, detail).in_row(row).in_column(name))
    }

    /// Takes note of `count` cells like this one, which is no gap and stands first in `row`.
    pub fn observe(
        &mut self,
        cell: Cell<'_>,
        row: usize,
        count: u64,
    ) -> (Meaning, Option<Annotated>) {
        let meaning = cell.meaning();
        match meaning {
            Meaning::Gap => self.missing_words += count,
            Meaning::Number(number) => self.observe_number(number, cell, row, count),
            Meaning::Date(date) => self.observe_date(date, cell, row, count),
            Meaning::Other if let Some(annotated) = cell.annotated() => {
                self.observe_annotated(annotated, count);
                return (meaning, Some(annotated));
            }
            Meaning::Other => self.observe_other(&cell.to_text(), count),
        }
        (meaning, None)
    }

    fn observe_other(&mut self, text: &str, count: u64) {
        self.others += count;
        add_word(&mut self.other_words, text);
        if is_lettered_code(text) {
            self.lettered_codes += count;
            self.has_letter_first_code |= text.starts_with(|c: char| c.is_ascii_uppercase());
        }
    }

    fn observe_number(&mut self, number: WrittenNumber, cell: Cell<'_>, row: usize, count: u64) {
        let value = number.value(Decimal::Point);
        self.numbers += count;
        self.observe_digits(number, count);
        self.codes += if number.is_code { count } else { 0 };
        self.observe_values(&[number.value(Decimal::Comma)]);
        self.greatest = self.greatest.max(value);
        match cell {
            _ if number.unit.is_some() => return self.with_unit += count,
            Cell::Text(text) if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                self.digit_strings += count;
                self.digit_lengths |= 1 << text.len().min(31);
            }
            Cell::Text(text) => self.has_id_spelling |= is_spelled_like_id(text),
            _ => self.typed_numbers += count,
        }
        match TimeNumber::read(value) {
            Some((kind, time)) => {
                self.time_numbers[kind as usize] += if kind.is_plausible(time) { count } else { 0 };
                self.observe_time(time, kind.zone(), row);
            }
            None if [0.0, -1.0, 999_999.0, 99_999_999.0].contains(&value) => {
                self.placeholders += count
            }
            None => {}
        }
    }

    fn observe_annotated(&mut self, cell: Annotated, count: u64) {
        self.notations.add(cell, count);
        if let Annotated::Number(number, notation) = cell {
            self.observe_digits(number, count);
            if matches!(notation, Notation::Flag { .. } | Notation::Credit | Notation::Debit) {
                self.observe_values(&[number.value(Decimal::Comma)]);
            }
        }
    }

    /// Takes note of a number's decimal mark and its unit.
    fn observe_digits(&mut self, number: WrittenNumber, count: u64) {
        let [point, comma] = number.by_mark;
        self.marks.cast(point, comma, count);
        self.has_doubtful_comma |=
            point.zip(comma).is_some_and(|(point, comma)| point.abs() > comma.abs());
        number.unit.into_iter().for_each(|unit| self.add_unit(unit, count));
    }

    pub fn observe_values(&mut self, values: &[f64]) {
        let is_fraction = |&value: &f64| value.abs() < 1e15 && value != value as i64 as f64;
        self.has_fractions = self.has_fractions || values.iter().any(is_fraction);
        self.is_varied =
            self.is_varied || self.has_fractions || values.iter().any(|value| value.abs() > 20.0);
    }

    fn add_unit(&mut self, unit: &'static str, count: u64) {
        match self.units.iter_mut().find(|(known, _)| *known == unit) {
            Some((_, total)) => *total += count,
            None => self.units.push((unit, count)),
        }
    }

    fn observe_time(&mut self, time: f64, zone: Option<Zone>, row: usize) {
        self.has_time_of_day = self.has_time_of_day || time % DAY != 0.0;
        zone.into_iter().for_each(|zone| self.add_zone(zone, row as u64 + 1));
    }

    fn add_zone(&mut self, zone: Zone, row: u64) {
        if self.zones.len() < Self::KEPT_ZONES && self.zones.iter().all(|&(known, _)| known != zone)
        {
            self.zones.push((zone, row));
        }
    }

    fn observe_date(&mut self, date: WrittenDate, cell: Cell<'_>, row: usize, count: u64) {
        let [day_first, month_first, year_first] = date.by_order;
        self.observe_time(day_first.or(month_first).or(year_first).unwrap_or(0.0), date.zone, row);
        self.dates += count;
        date.short_month.into_iter().for_each(|month| self.short_months.add(month, count));
        self.year_last += if year_first.is_none() { count } else { 0 };
        self.orders.cast(day_first, month_first, count);
        let year_last = day_first.or(month_first);
        if year_first.is_some() && year_first != year_last {
            for (range, time) in self.ranges.iter_mut().zip([year_last, year_first]) {
                range.merge(TimeRange(time.zip(time)));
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
        add_word(&mut self.unread_words, &cell.to_text());
    }

    pub fn note_unconverted(&mut self, cell: Cell<'_>, row: usize) {
        self.unconverted.get_or_insert_with(|| shown(cell, row));
    }

    /// Adds the evidence of later rows, which follow `rows_before` others.
    pub fn merge(&mut self, later: Self, rows_before: u64) {
        let place = |cell: UnreadCell| UnreadCell { row: cell.row + rows_before, ..cell };
        self.numbers += later.numbers;
        self.marks.merge(later.marks);
        self.has_doubtful_comma |= later.has_doubtful_comma;
        self.codes += later.codes;
        self.has_id_spelling |= later.has_id_spelling;
        self.is_varied |= later.is_varied;
        self.has_fractions |= later.has_fractions;
        self.greatest = self.greatest.max(later.greatest);
        later.units.into_iter().for_each(|(unit, count)| self.add_unit(unit, count));
        self.with_unit += later.with_unit;
        self.typed_numbers += later.typed_numbers;
        self.time_numbers.iter_mut().zip(later.time_numbers).for_each(|(sum, count)| *sum += count);
        self.placeholders += later.placeholders;
        self.digit_strings += later.digit_strings;
        self.digit_lengths |= later.digit_lengths;
        self.notations.merge(&later.notations);
        self.lists.merge(later.lists);
        self.dates += later.dates;
        self.short_months.merge(later.short_months);
        self.orders.merge(later.orders);
        self.year_first += later.year_first;
        self.year_last += later.year_last;
        self.doubtful_date = self.doubtful_date.take().or(later.doubtful_date.map(place));
        self.ranges.iter_mut().zip(later.ranges).for_each(|(range, later)| range.merge(later));
        self.short_date = self.short_date.take().or(later.short_date.map(place));
        later.zones.into_iter().for_each(|(zone, row)| self.add_zone(zone, row + rows_before));
        self.has_time_of_day |= later.has_time_of_day;
        self.unconverted = self.unconverted.take().or(later.unconverted.map(place));
        later.other_words.iter().for_each(|word| add_word(&mut self.other_words, word));
        later.unread_words.iter().for_each(|word| add_word(&mut self.unread_words, word));
        self.lettered_codes += later.lettered_codes;
        self.has_letter_first_code |= later.has_letter_first_code;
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

fn add_word(words: &mut Vec<String>, text: &str) {
    if words.len() < CellEvidence::KEPT_WORDS {
        let key = level_key(&text[..text.floor_char_boundary(80)]);
        if !words.iter().any(|word| *word == key) {
            words.push(key.into_owned());
        }
    }
}

/// For a cell that is a number. R writes the id 100000 as `1e+05`, so a signed exponent does not count.
fn is_spelled_like_id(number: &str) -> bool {
    let digits = number.strip_prefix('+').unwrap_or(number);
    digits.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Whether this is one word of digits and capitals, or of digits and one small letter. In `12O` the
/// letter is a slip for a digit.
fn is_lettered_code(text: &str) -> bool {
    if text.len() > 24 {
        return false;
    }
    let (mut digits, mut capitals, mut small, mut like_digits, mut allowed) = (0, 0, 0, 0, 0);
    for byte in text.bytes() {
        digits += usize::from(byte.is_ascii_digit());
        capitals += usize::from(byte.is_ascii_uppercase());
        small += usize::from(byte.is_ascii_lowercase());
        like_digits += usize::from(matches!(byte, b'O' | b'o' | b'l' | b'I'));
        allowed +=
            usize::from(byte.is_ascii_alphanumeric() | matches!(byte, b'-' | b'.' | b'/' | b'_'));
    }
    let is_slip = like_digits == capitals + small && text.starts_with(|c: char| c.is_ascii_digit());
    allowed == text.len()
        && digits > 0
        && matches!((capitals, small), (1.., 0) | (0, 1))
        && !is_slip
}
