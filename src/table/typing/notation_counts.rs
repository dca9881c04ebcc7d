//! How many of a column's cells are written in each notation, and what they say about it.

use super::reading::NumberReading;
use crate::table::cells::{Annotated, Decimal, Duration, DurationForm, Notation, UNIT_LETTERS};

#[derive(Clone, Copy, Debug, Default)]
pub struct NotationCounts {
    pub durations: u64,
    /// Of those, cells such as `12:30`, and the greatest of their first parts.
    pub two_parts: u64,
    pub greatest_first_part: f64,
    /// Whether other cells suggest each `DurationForm` for them.
    pub suggested_forms: [bool; 2],
    /// Cells such as `45s`, `2h` and `3d`; and such as `12m`, which may be minutes, metres or millions.
    pub time_letters: u64,
    pub letters_m: u64,
    /// Cells such as `300g`, for each of `UNIT_LETTERS`.
    pub unit_letters: [u64; UNIT_LETTERS.len()],
    pub magnitudes: u64,
    /// As a set of bits, their powers of ten.
    pub powers: u16,
    pub has_certain_magnitude: bool,
    /// Whether a number before a magnitude is below 1,000, as that of a lamp's `2700K` is not.
    pub has_short_magnitude: bool,
    pub flags: u64,
    pub has_certain_flag: bool,
    pub limits: u64,
    pub has_fractional_limit: bool,
    /// The least positive `x` of the cells `<x`.
    pub least_limit: Option<f64>,
    pub credits: u64,
    pub debits: u64,
}

impl NotationCounts {
    pub fn add(&mut self, cell: Annotated, count: u64) {
        let (number, notation) = match cell {
            Annotated::Number(number, notation) => (number, notation),
            Annotated::Duration(duration) => return self.add_duration(duration, count),
        };
        let value = number.value(Decimal::Point);
        match notation {
            Notation::Magnitude { power, is_certain } => {
                self.magnitudes += count;
                self.powers |= 1 << power;
                self.has_certain_magnitude |= is_certain;
                self.has_short_magnitude |= value.abs() < 1000.0;
            }
            Notation::TimeLetter { seconds: 60.0 } => self.letters_m += count,
            Notation::TimeLetter { .. } => self.time_letters += count,
            Notation::UnitLetter(letter) => self.unit_letters[letter] += count,
            Notation::Flag { is_certain } => {
                self.flags += count;
                self.has_certain_flag |= is_certain;
            }
            Notation::Below => {
                self.has_fractional_limit |= value.fract() != 0.0;
                self.limits += count;
                self.least_limit =
                    least(self.least_limit, Some(value).filter(|&limit| limit > 0.0));
            }
            Notation::Above => self.limits += count,
            Notation::Credit => self.credits += count,
            Notation::Debit => self.debits += count,
        }
    }

    fn add_duration(&mut self, duration: Duration, count: u64) {
        self.durations += count;
        match duration {
            Duration::Exact(_, Some(form)) => self.suggested_forms[form as usize] = true,
            Duration::Exact(_, None) => {}
            Duration::TwoParts(sixtieths) => {
                self.two_parts += count;
                self.greatest_first_part =
                    self.greatest_first_part.max((sixtieths / 60.0).abs().floor());
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.durations += other.durations;
        self.two_parts += other.two_parts;
        self.greatest_first_part = self.greatest_first_part.max(other.greatest_first_part);
        self.suggested_forms =
            [0, 1].map(|form| self.suggested_forms[form] | other.suggested_forms[form]);
        self.time_letters += other.time_letters;
        self.letters_m += other.letters_m;
        self.unit_letters.iter_mut().zip(other.unit_letters).for_each(|(sum, count)| *sum += count);
        self.magnitudes += other.magnitudes;
        self.powers |= other.powers;
        self.has_certain_magnitude |= other.has_certain_magnitude;
        self.has_short_magnitude |= other.has_short_magnitude;
        self.flags += other.flags;
        self.has_certain_flag |= other.has_certain_flag;
        self.limits += other.limits;
        self.has_fractional_limit |= other.has_fractional_limit;
        self.least_limit = least(self.least_limit, other.least_limit);
        self.credits += other.credits;
        self.debits += other.debits;
    }

    pub fn suggests(&self, form: DurationForm) -> bool {
        self.suggested_forms[form as usize]
    }

    /// The cells that end in a letter, as a code might.
    pub fn lettered(&self) -> u64 {
        self.time_letters + self.letters_m + self.unit_letters.iter().sum::<u64>() + self.magnitudes
    }

    pub fn total(&self) -> u64 {
        self.durations + self.lettered() + self.flags + self.limits + self.credits + self.debits
    }

    /// The letters that touch numbers and may be units other than those of time, with their counts.
    pub fn unit_letters(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let letters =
            UNIT_LETTERS.into_iter().zip(self.unit_letters).chain([("m", self.letters_m)]);
        letters.filter(|&(_, count)| count > 0)
    }

    pub fn lettered_read_by(&self, format: &NumberReading) -> u64 {
        let has_durations = format.duration.is_some();
        let is_read = |unit: &str| {
            format.converts(unit) || unit == "m" && (has_durations || format.magnitudes)
        };
        let units = self.unit_letters().filter(|(unit, _)| is_read(unit)).map(|(_, count)| count);
        u64::from(has_durations) * self.time_letters
            + u64::from(format.magnitudes) * self.magnitudes
            + units.sum::<u64>()
    }

    /// How many of the cells are numbers in this format.
    pub fn read_by(&self, format: &NumberReading) -> u64 {
        self.lettered_read_by(format)
            + u64::from(format.duration.is_some()) * self.durations
            + u64::from(format.flags) * self.flags
            + u64::from(format.limits.is_some()) * self.limits
            + u64::from(format.unmarked.is_some()) * (self.credits + self.debits)
    }
}

fn least(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::min)
}
