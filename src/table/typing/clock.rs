//! The clock that a column's times are put on, from which their hours and weekdays are read.
//!
//! It is a zone if one is stated, or if the file names one. Otherwise each time stays as it is
//! written, whatever offset follows it. Later rows are put on the same clock, or refused.

use super::{facts::ColumnFacts, reading::TimeReading};
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        ColumnType,
        cells::{DAY, DateOrder, Zone},
        name_hints::is_named_like_birth,
    },
};

impl ColumnFacts<'_> {
    /// Format 1 kept every time in UTC, and so does a job that reads another type as dates.
    fn earlier_clock(&self) -> Option<Zone> {
        match self.earlier {
            Some(earlier) if earlier.kind == Some(ColumnType::Datetime) => earlier.timezone,
            earlier => (earlier.is_some() || self.file.is_format_1()).then_some(Zone::Utc),
        }
    }

    fn earlier_offsets(&self) -> &[Zone] {
        self.earlier.map_or(&[], |earlier| &earlier.offsets)
    }

    /// The zones that the file gives the column's times.
    fn zones(&self) -> impl Iterator<Item = Zone> {
        self.declared.zone.into_iter().chain(self.evidence.zones.iter().map(|&(zone, _)| zone))
    }

    fn is_all_utc(&self) -> bool {
        self.zones().next().is_some()
            && self.zones().all(|zone| matches!(zone, Zone::Utc | Zone::Offset(0)))
    }

    /// One row at midnight does not make a column of times into one of dates.
    pub(super) fn has_time_of_day(&self) -> bool {
        self.evidence.has_time_of_day || self.earlier.is_some_and(|earlier| earlier.time_of_day)
    }

    /// Programs write a plain date as midnight UTC, which must not move to the day before.
    fn is_plain_dates_in_utc(&self) -> bool {
        self.is_all_utc() && !self.has_time_of_day()
    }

    fn stated_zone(&self) -> Option<Zone> {
        self.stated.timezone.or(self.file.stated.timezone.filter(|_| !self.is_plain_dates_in_utc()))
    }

    /// The zone that all of the column's times are in, if the file names one.
    fn own_zone(&self) -> Option<Zone> {
        match (self.declared.zone, &self.evidence.zones[..]) {
            (Some(zone), _) | (None, &[(zone @ Zone::Named(_), _)]) if !self.is_all_utc() => {
                Some(zone)
            }
            _ => None,
        }
    }

    fn is_past(&self) -> bool {
        self.stated.past.unwrap_or_else(|| match self.earlier {
            Some(earlier) if earlier.kind == Some(ColumnType::Datetime) => {
                earlier.past == Some(true)
            }
            _ => !self.file.is_format_1() && is_named_like_birth(self.name),
        })
    }

    pub(super) fn time_format(&self, order: DateOrder) -> TimeReading {
        let clock = if self.earlier.is_some() || self.file.is_format_1() {
            self.earlier_clock().or(self.stated_zone()).or(self.own_zone())
        } else {
            let utc = (self.is_all_utc() && self.has_time_of_day()).then_some(Zone::Utc);
            self.stated.timezone.or(self.own_zone()).or(self.stated_zone()).or(utc)
        };
        // Arrow holds the times of a column with a zone as UTC.
        let assumed = self.declared.zone.map(|_| Zone::Utc);
        let stated = self.stated_zone().filter(|_| self.has_time_of_day());
        TimeReading {
            order,
            is_past: self.is_past(),
            assumed: assumed.or(stated).filter(|&zone| clock.is_some_and(|c| c != zone)),
            clock,
        }
    }

    /// The column's clock and offsets, as later files need to know them.
    pub(super) fn kept_clock(&self, format: &TimeReading) -> (Option<Zone>, Vec<Zone>) {
        // New rows do not settle in which zone the earlier ones were, unless the user says so.
        let clock = match self.earlier {
            Some(_) => self.earlier_clock().or(self.stated_zone()),
            None => format.clock,
        };
        let mut offsets = self.earlier_offsets().to_vec();
        if self.earlier.is_none() && !self.is_plain_dates_in_utc() || !offsets.is_empty() {
            let new = self.evidence.zones.iter().map(|&(zone, _)| zone);
            offsets.extend(new.filter(|zone| !self.earlier_offsets().contains(zone)));
        }
        (clock, if clock.is_some() { Vec::new() } else { offsets })
    }

    /// Whether a time in `zone` can be taken as written beside earlier ones that had offsets.
    fn fits_earlier_offsets(&self, zone: Zone) -> bool {
        let earlier = self.earlier_offsets();
        match (zone, earlier) {
            _ if earlier.contains(&zone) => true,
            // A zone fits if it has one of the offsets in January or in July 2024.
            (Zone::Named(_), _) => [19_737.0, 19_919.0].iter().any(|day| {
                zone.offset(day * DAY).is_some_and(|at| earlier.contains(&Zone::Offset(at)))
            }),
            (Zone::Utc | Zone::Offset(0), _) => false,
            // Times from many places are each on their own clock.
            (_, [_, _, _, ..]) => true,
            // Earlier times of one season lack the other's offset.
            (Zone::Offset(offset), &[Zone::Offset(known)]) => (offset - known).abs() == 3600,
            (Zone::Offset(_), [Zone::Abbreviation(_)]) | (Zone::Abbreviation(_), [_]) => true,
            _ => false,
        }
    }

    /// Refuses times that cannot be put on the column's clock, and reports those that had to be
    /// taken on trust.
    pub(super) fn check_clock(&self, format: &TimeReading) -> Result<Option<Warning>> {
        let name = self.name;
        let refusal =
            |detail| Problem::new(Code::InvalidValue, detail).in_field("timezone").in_column(name);
        if let Some((cell, clock)) = self.evidence.unconverted.as_ref().zip(format.clock) {
            let detail = format!(
                "`{}` in row {} of `{name}` ends in an abbreviation that several zones use, but not \
                 the column's `timezone`, {clock}. Write an offset such as -06:00 in its place.",
                cell.value, cell.row
            );
            return Err(refusal(detail).in_row(cell.row));
        }
        let is_placed = self.earlier_clock().or(self.stated_zone()).is_some();
        if is_placed || self.evidence.dates + self.evidence.numbers == 0 {
            return Ok(None);
        }
        if !self.earlier_offsets().is_empty() {
            let Some(zone) = self.zones().find(|&zone| !self.fits_earlier_offsets(zone)) else {
                return Ok(None);
            };
            let had: Vec<String> =
                self.earlier_offsets().iter().take(4).map(Zone::to_string).collect();
            let problem = refusal(format!(
                "`{name}` has a time in {zone}, but the dataset has local times in {}, of a zone that \
                 it does not name. Name that zone with `timezone`, as in `timezone=Europe/Berlin`, \
                 or write the local time without an offset.",
                had.join(" and ")
            ));
            let first = self.evidence.zones.iter().find(|&&(found, _)| found == zone);
            return Err(first.into_iter().fold(problem, |problem, &(_, row)| problem.in_row(row)));
        }
        // pandas writes times without a zone as numbers too, so those say nothing.
        let has_utc = self.zones().any(|zone| zone == Zone::Utc) && self.evidence.dates > 0;
        let others = match self.earlier {
            _ if !has_utc || !self.has_time_of_day() => return Ok(None),
            Some(_) => "the dataset's have no zone",
            None if format.clock.is_none() => "others have an offset",
            None => return Ok(None),
        };
        let message = format!(
            "Times of `{name}` are in UTC, but {others}. Each was taken as it is written. To put them \
             on one clock, name it with `timezone`."
        );
        Ok(Some(Warning::new("mixed_clocks", message).in_column(name)))
    }
}
