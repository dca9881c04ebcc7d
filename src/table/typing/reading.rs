//! How a column's cells become values.

use crate::table::{
    cells::{
        Annotated, DateOrder, Decimal, DurationForm, Meaning, Notation, SECONDS, TimeNumber,
        UNIT_LETTERS, WrittenNumber, Zone, convert_unit, rounded,
    },
    options::{BelowLimit, Unmarked},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Numbers(NumberReading),
    Times(TimeReading),
    Codes,
    Strings,
}

/// A cell in a notation that is not switched on here is no number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NumberReading {
    pub mark: Decimal,
    /// What other units are converted to.
    pub unit: Option<&'static str>,
    pub duration: Option<DurationForm>,
    pub magnitudes: bool,
    pub flags: bool,
    pub limits: Option<BelowLimit>,
    /// Set where amounts are marked `CR` or `DR`.
    pub unmarked: Option<Unmarked>,
}

impl NumberReading {
    /// Whether a number without a mark is negative, so that no cell can be taken as it stands.
    pub fn negates(&self) -> bool {
        self.unmarked == Some(Unmarked::Debit)
    }

    pub(super) fn plain(&self, number: WrittenNumber) -> f64 {
        let value = self.in_unit(number.value(self.mark), number.unit);
        if self.negates() { 0.0 - value.abs() } else { value }
    }

    pub(super) fn annotated(&self, cell: Annotated) -> Option<f64> {
        let (number, notation) = match cell {
            Annotated::Number(number, notation) => (number, notation),
            Annotated::Duration(duration) => {
                return Some(self.in_unit(duration.seconds(self.duration?), Some(SECONDS)));
            }
        };
        let value = number.value(self.mark);
        let value = match notation {
            Notation::Magnitude { power, .. } if self.magnitudes => {
                rounded(value * 10f64.powi(power))
            }
            Notation::UnitLetter(letter) => {
                return convert_unit(value, UNIT_LETTERS[letter], self.unit?);
            }
            Notation::TimeLetter { seconds: 60.0 } if self.converts("m") => {
                return convert_unit(value, "m", self.unit?);
            }
            Notation::TimeLetter { seconds } if self.duration.is_some() => {
                return Some(self.in_unit(value * seconds, Some(SECONDS)));
            }
            Notation::TimeLetter { seconds: 60.0 } if self.magnitudes => rounded(value * 1e6),
            Notation::Flag { .. } if self.flags => value,
            Notation::Below if self.limits == Some(BelowLimit::Half) && value > 0.0 => value / 2.0,
            Notation::Below | Notation::Above if self.limits.is_some() => value,
            Notation::Credit if self.unmarked.is_some() => value.abs(),
            Notation::Debit if self.unmarked.is_some() => 0.0 - value.abs(),
            _ => return None,
        };
        Some(self.in_unit(value, number.unit))
    }

    /// Whether numbers in `unit` can be converted to the column's.
    pub(super) fn converts(&self, unit: &str) -> bool {
        self.unit.is_some_and(|own| convert_unit(1.0, unit, own).is_some())
    }

    /// A unit that does not convert is left for the column's checks to refuse.
    fn in_unit(&self, value: f64, unit: Option<&str>) -> f64 {
        unit.zip(self.unit).and_then(|(from, to)| convert_unit(value, from, to)).unwrap_or(value)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeReading {
    pub order: DateOrder,
    pub is_past: bool,
    /// The zone of cells that name none. Without it they are on the column's clock already.
    pub assumed: Option<Zone>,
    /// The column's clock. Without it, each time stays as it is written.
    pub clock: Option<Zone>,
}

impl TimeReading {
    /// The time that a cell gives, and its zone.
    pub(super) fn written(&self, meaning: Meaning) -> Option<(f64, Option<Zone>)> {
        match meaning {
            Meaning::Date(date) => Some((date.seconds(self.order, self.is_past)?, date.zone)),
            Meaning::Number(number) => {
                let (kind, time) = TimeNumber::read(number.value(Decimal::Point))?;
                Some((time, kind.zone()))
            }
            Meaning::Gap | Meaning::Other => None,
        }
    }

    /// Fails for an abbreviation whose offset is unknown.
    pub(super) fn on_clock(&self, time: f64, zone: Option<Zone>) -> Option<f64> {
        match zone.or(self.assumed).zip(self.clock) {
            Some((zone, clock)) => zone.convert(time, clock),
            None => Some(time),
        }
    }
}
