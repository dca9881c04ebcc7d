//! Times that are not written as dates: periods, which stand for their first day, and numbers.

use jiff::civil::{ISOWeekDate, Weekday};

use super::{
    date::{DAY, midnight, parse_date},
    zone::Zone,
};

/// The start of the month that is so many after January 1970.
pub fn month_start(months: i64) -> Option<f64> {
    let year = i32::try_from(1970 + months.div_euclid(12)).ok()?;
    midnight(year, months.rem_euclid(12) as i32 + 1, 1)
}

/// Reads `1998 Q1`, `Q1 1998`, `1Q98`, `2024-H2`, `2024M03`, `2024-W07`, `2024-W07-3`, and a week as
/// pandas writes it, `2024-02-12/2024-02-18`.
pub fn parse_period(text: &str) -> Option<f64> {
    if let (21, Some((first, last))) = (text.len(), text.split_once('/')) {
        let day = |text| parse_date(text)?.by_order[0];
        return day(first).filter(|first| day(last) == Some(first + 6.0 * DAY));
    }
    let at = text.find(|c: char| c.is_ascii_alphabetic()).filter(|_| text.len() <= 10)?;
    let letter = text.as_bytes()[at].to_ascii_uppercase();
    let is_separator = |c| matches!(c, ' ' | '-' | '/' | '_' | '.' | ':' | '\'');
    let (before, after) = (text[..at].trim_end_matches(is_separator), &text[at + 1..]);
    let (year, number, weekday) = match (before.len(), after.split_once(is_separator)) {
        (4, Some((week, weekday))) if letter == b'W' => (before, week, weekday),
        (4, None) => (before, after, "1"),
        (0, Some((number, year))) => (year.trim_start_matches(is_separator), number, "1"),
        (1, _) if letter == b'Q' => (after.trim_start_matches(is_separator), before, "1"),
        _ => return None,
    };
    let whole = |text: &str| text.parse::<i16>().ok().filter(|_| !text.starts_with(['+', '-']));
    // A survey's questions are named `Q1_10`, so a short year needs the quarter's number in front,
    // a space or an apostrophe.
    let has_short_year = letter == b'Q' && (before.len() == 1 || text.contains(['\'', ' ']));
    let year = match (year.len(), whole(year)?) {
        (4, year @ 1700..2200) => year,
        (2, year) if has_short_year => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let number = whole(number).filter(|&value| number.len() <= 2 && value > 0)?;
    let months = match letter {
        b'M' if before.len() == 4 => 1,
        b'Q' => 3,
        b'H' | b'S' => 6,
        b'W' => {
            let weekday = Weekday::from_monday_one_offset(whole(weekday)?.try_into().ok()?).ok()?;
            let day = ISOWeekDate::new(year, number as i8, weekday).ok()?.date();
            return midnight(day.year().into(), day.month().into(), day.day().into());
        }
        _ => return None,
    };
    midnight(year.into(), i32::from((number - 1) * months + 1), 1)
}

/// How a number stands for a time. The ranges do not overlap for times from 1974 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeNumber {
    Year,
    /// `202403`
    CompactMonth,
    /// `20240315` or `20240315183000`
    CompactDate,
    /// A spreadsheet's days since 30 December 1899.
    SerialDay,
    /// Seconds since 1970 UTC, or thousandths, millionths or billionths of them.
    Epoch,
}

impl TimeNumber {
    /// The time that a number would be in a date column.
    pub fn read(value: f64) -> Option<(Self, f64)> {
        let whole = (value.fract() == 0.0).then_some(value as i64);
        let compact = |digits: i64| {
            midnight((digits / 10_000) as i32, (digits / 100 % 100) as i32, (digits % 100) as i32)
        };
        Some(match value {
            1000.0..3000.0 => (Self::Year, midnight(whole? as i32, 1, 1)?),
            1e4..8e4 => (Self::SerialDay, ((value - 25_569.0) * DAY * 1e3).round() / 1e3),
            17e4..22e4 => (Self::CompactMonth, compact(whole? * 100 + 1)?),
            1e7..1e8 => (Self::CompactDate, compact(whole?)?),
            1e8..1e10 => (Self::Epoch, value),
            1e11..1e13 => (Self::Epoch, value / 1e3),
            17e12..22e12 => {
                let [hour, minute, second] = [10_000, 100, 1].map(|size| value as i64 / size % 100);
                let clock = (3600 * hour + 60 * minute + second) as f64;
                let day =
                    compact(whole? / 1_000_000).filter(|_| hour < 24 && minute.max(second) < 60);
                (Self::CompactDate, day? + clock)
            }
            1e14..1e16 => (Self::Epoch, value / 1e6),
            1e17..1e19 => (Self::Epoch, value / 1e9),
            _ => return None,
        })
    }

    pub fn zone(self) -> Option<Zone> {
        (self == Self::Epoch).then_some(Zone::Utc)
    }

    /// Whether a time of this kind is likely enough to turn a column of numbers into dates.
    pub fn is_plausible(self, time: f64) -> bool {
        let year = 1970.0 + time / (365.2425 * DAY);
        match self {
            Self::Year => false,
            Self::CompactMonth | Self::CompactDate => {
                (1800.0..2200.0).contains(&year) || year > 9999.0
            }
            Self::SerialDay => (1930.0..2080.0).contains(&year),
            Self::Epoch => (1980.0..2080.0).contains(&year),
        }
    }
}
